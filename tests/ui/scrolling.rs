//! Scrolling is decided by the keys and the window's size alone. No frame is drawn between the keys here.

use crossterm::event::KeyCode;

use crate::screen::Screen;

#[tokio::test]
async fn a_list_scrolls_only_when_the_cursor_would_leave_the_screen() {
    let (mut screen, _demo) = Screen::demo().await;
    for (width, height, keys) in [(80, 24, "3"), (200, 30, "3"), (80, 24, "5"), (80, 12, "2")] {
        // The list's lines, without the column of the cursor.
        let first_rows = |screen: &mut Screen| -> Vec<String> {
            screen.text().lines().take(7).map(|line| line.chars().skip(2).take(60).collect()).collect()
        };
        let at_end = first_rows(screen.resize(width, height).keys(keys).keys("G"));
        assert_eq!(first_rows(screen.keys("gGk")), at_end, "{keys}");
        assert_ne!(first_rows(screen.keys("g")), at_end, "{keys}");
    }
}

#[tokio::test]
async fn a_text_stops_at_its_end_so_the_next_key_goes_back_at_once() {
    let (mut screen, _demo) = Screen::demo().await;
    screen.resize(80, 12);
    for keys in ["?", "\x1b2\n", "\x1b6", "pzone=east pool=dev cores=8 mem=16G"] {
        let top = screen.keys(keys).text();
        let page_down = |screen: &mut Screen| {
            for _ in 0..20 {
                screen.key(KeyCode::PageDown);
            }
        };
        page_down(&mut screen);
        let end = screen.text();
        page_down(&mut screen);
        assert!(end != top && end != screen.key(KeyCode::PageUp).text(), "{end}");
    }
}
