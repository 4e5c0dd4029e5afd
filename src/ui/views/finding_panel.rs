//! The finding under the cursor, in full and with its advice.

use ratatui::layout::Rect;

use super::parts::Panel;
use crate::findings::Finding;

use crate::text::page::Page;
use crate::ui::app::App;

/// With fewer lines than this, the list keeps them all.
const LEAST_HEIGHT: u16 = 10;

/// Takes its room from the bottom of `area`.
pub fn cut(area: &mut Rect, app: &App) -> Option<Panel> {
    let (source, finding) = app.finding().filter(|_| area.height >= LEAST_HEIGHT)?;
    let mut page = Page::on_screen(&app.theme, area.width);
    page.evidence(finding);
    write_advice(&mut page, app, source, finding);
    Some(Panel::cut(area, app.theme.title.of(&finding.name), page.lines))
}

/// If `f` can start the fix, it says so in place of the placewatch command.
pub fn write_advice(page: &mut Page, app: &App, source: usize, finding: &Finding) {
    let Some(advice) = app.advice_on(source, finding) else { return };
    page.advice_with(advice, app.write_that_fixes(source, finding).map(|_| "Press f to see the plan."));
}
