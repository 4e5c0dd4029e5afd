//! Themes, simple terminals, odd names and odd sizes.

use std::path::Path;

use crossterm::event::KeyCode;
use placewatch::config::Environment;
use placewatch::sim::maas::Machine;
use placewatch::text::{Colours, Palette, THEMES, Theme, ThemeError, ThemeProblem};
use placewatch::ui::Message;
use ratatui::style::{Color, Modifier};
use unicode_width::UnicodeWidthStr;

use crate::screen::{Screen, small_maas};

fn own_theme(name: &str, text: &str) -> Result<Theme, ThemeError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(format!("{name}.toml")), text).unwrap();
    Theme::load(name, folder.path())
}

#[test]
fn every_file_in_themes_is_built_in_and_loads() {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("themes").read_dir().unwrap();
    assert_eq!(files.count(), THEMES.len());
    for (name, _) in THEMES {
        let theme = Theme::load(name, Path::new("none")).unwrap();
        assert!(theme.misplaced.0.fg.is_some() && theme.misplaced.0.fg != theme.good.0.fg, "{name}");
    }
}

#[test]
fn a_theme_file_changes_only_what_it_names() {
    let dark = Theme::load("dark", Path::new("none")).unwrap();
    for mine in [
        own_theme("mine", "base = 'dark'\ngood = 'bold #010203 on blue'"),
        own_theme("dark", "\u{feff}good = 'bold #010203 on blue'\r\n"),
    ] {
        let mine = mine.unwrap();
        assert_eq!((mine.good.0.fg, mine.good.0.bg), (Some(Color::Rgb(1, 2, 3)), Some(Color::Blue)));
        assert_eq!(mine.stray, dark.stray);
    }
}

#[test]
fn a_bad_theme_is_reported_with_its_cause() {
    let problem = |text| match own_theme("mine", text) {
        Err(ThemeError::Invalid { path, problem }) if path.ends_with("mine.toml") => problem,
        other => panic!("{other:?}"),
    };
    assert!(matches!(problem("mispaced = 'red'"), ThemeProblem::UnknownRole { role, .. } if role == "mispaced"));
    assert_eq!(problem("good = 'gren'"), ThemeProblem::BadStyle { role: "good", word: "gren".into() });
    assert_eq!(problem("base = 'drak'"), ThemeProblem::UnknownBase("drak".into()));
    assert!(matches!(problem("good = 'red'\nstray red"), ThemeProblem::Syntax { line: 2, .. }));
    assert!(matches!(Theme::load("drak", Path::new("none")), Err(ThemeError::Unknown(name)) if name == "drak"));
    assert!(matches!(Theme::load("none/mine.toml", Path::new("none")), Err(ThemeError::Unreadable(_))));
    insta::assert_snapshot!(problem("mispaced = 'red'"), @"no role named 'mispaced'; did you mean misplaced?");
}

#[test]
fn in_sixteen_colours_each_state_keeps_its_hue() {
    let palette = Palette { colours: Colours::Sixteen, ascii: false };
    let reduced = |name| {
        let theme = Theme::load(name, Path::new("none")).unwrap();
        [theme.good, theme.warning, theme.misplaced, theme.stray].map(|style| palette.colour(style.0.fg.unwrap()))
    };
    assert_eq!(reduced("dark"), [Color::LightGreen, Color::LightYellow, Color::LightRed, Color::LightMagenta]);
    assert_eq!(reduced("light"), [Color::Green, Color::Yellow, Color::Red, Color::Magenta]);
    assert_eq!(reduced("colour-blind"), [Color::LightCyan, Color::LightYellow, Color::LightRed, Color::LightMagenta]);
    assert_eq!([9, 46].map(|index| palette.colour(Color::Indexed(index))), [Color::LightRed, Color::Green]);
}

#[test]
fn the_terminal_is_judged_by_its_variables() {
    let detect = |variables: &[(&str, &str)]| {
        let palette = Palette::detect(&Environment::new(variables.iter().copied(), "", ""), None);
        (palette.colours, palette.ascii)
    };
    assert_eq!(detect(&[("TERM", "tmux-256color"), ("LANG", "en_GB.UTF-8")]), (Colours::Indexed, false));
    assert_eq!(detect(&[("TERM", "screen"), ("LANG", "C.UTF-8"), ("LC_ALL", "C")]), (Colours::Sixteen, true));
    assert_eq!(detect(&[("COLORTERM", "truecolor")]), (Colours::True, false));
    assert_eq!(detect(&[("COLORTERM", "truecolor"), ("NO_COLOR", "1")]), (Colours::None, false));
}

#[tokio::test]
async fn colours_are_reduced_to_what_the_terminal_has() {
    let sim = small_maas().await;
    for (colours, red) in
        [(Colours::Indexed, Color::Indexed(203)), (Colours::Sixteen, Color::LightRed), (Colours::None, Color::Reset)]
    {
        let mut screen = Screen::with(sim.source("dc1"), |preferences| {
            (preferences.theme, preferences.palette.colours) =
                (Theme::load("dark", Path::new("none")).unwrap(), colours);
        })
        .await;
        let cells = screen.buffer().content;
        let cross = cells.iter().find(|cell| cell.symbol() == "✖").unwrap();
        assert_eq!((cross.fg, cross.modifier), (red, Modifier::BOLD));
        assert!(cells.iter().flat_map(|cell| [cell.fg, cell.bg]).all(|colour| !matches!(colour, Color::Rgb(..))));
    }
}

#[tokio::test]
async fn every_view_has_an_ascii_form() {
    let (mut unicode, _demo) = Screen::demo().await;
    let plain = Palette { colours: Colours::None, ascii: true };
    for keys in [
        "1",
        "\t",
        "\tn",
        "\n",
        "\x1b ",
        "2",
        "3",
        "4",
        "5",
        "6",
        "7",
        "8",
        "\n",
        "\x1b",
        "?",
        "\x1bpzone=east cores=4 count=9",
        "\x1bpcores=1",
    ] {
        let text = unicode.keys(keys).text();
        assert_eq!(plain.text(&text).matches('?').count(), text.matches('?').count(), "{text}");
    }
    let mut screen = Screen::with(small_maas().await.source("dc1"), |preferences| preferences.palette = plain).await;
    assert!(screen.shows("X 1 ").text().is_ascii());
}

#[tokio::test]
async fn wide_combining_and_hostile_names_keep_the_columns() {
    let sim = small_maas().await;
    for name in ["東京の機械", "cafe\u{301}-e\u{301}", "evil\x1b]0;owned\x07\x1b[2J", &"長".repeat(60)] {
        sim.edit(|world| world.add(Machine::metal(name).deployed("juju")));
    }
    let text = Screen::on(sim.source("dc1"))
        .await
        .keys("3/status=deployed\n")
        .shows("東京の機械")
        .shows("cafe\u{301}-e\u{301}")
        .text();
    let columns: Vec<_> = text.lines().filter_map(|line| Some(line[..line.find("Deployed")?].width())).collect();
    assert_eq!(columns, [columns[0]; 7], "{text}");
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
}

#[tokio::test]
async fn any_keys_at_any_size_draw_a_frame_that_names_the_program() {
    let (mut screen, demo) = Screen::demo().await;
    let (mut random, mut script) = (fastrand::Rng::with_seed(7), demo.script());
    let keys: Vec<_> = "12345678hjklgGnNpP/sSv auzfcxr?\n\n\n\t\x1b\x1b\x1b=東".chars().collect();
    for step in 0..1200 {
        match random.u8(..20) {
            0 => screen.resize(random.u16(1..60), random.u16(1..16)),
            1 => screen.resize(random.u16(30..220), random.u16(8..50)),
            2 => screen.key(
                [KeyCode::PageDown, KeyCode::PageUp, KeyCode::BackTab, KeyCode::Up, KeyCode::Backspace]
                    [random.usize(..5)],
            ),
            4 => screen.send(Message::Paste("cores=2; zone=west cores=8 count=3".into())),
            3 => screen.send(Message::Paste("zone=east 長長 cores=\"8\n".repeat(random.usize(1..9)))),
            // In a query, a slash would start the name of a file outside the test's folder.
            _ => screen.keys(&keys[random.usize(..keys.len())].to_string().replace('/', "\x1b/")),
        };
        if step % 100 == 0 {
            (0..3).for_each(|_| script.tick());
            screen.live.wake();
        }
        screen.drain().await;
        assert!(screen.text().trim_start().starts_with('p'), "step {step}");
    }
}
