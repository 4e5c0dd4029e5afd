//! The keys and symbols.

use itertools::Itertools;

use super::card::IN_SEVERAL_POOLS;
use super::parts::{Spans, left_and_right};
use crate::actions::Verb;
use crate::estate::{HostStatus, Phase};
use crate::findings::Kind;
use crate::text::page::Page;
use crate::text::{PLAIN, TextStyle};
use crate::ui::app::App;
use crate::ui::keys::{Action, Binding, SECTIONS};

const COLUMN: usize = 37;

pub fn write(page: &mut Page, app: &App) {
    let theme = page.theme;
    let writable = app.data.overview.sources.iter().positions(|source| !source.read_only).collect_vec();
    let help = |binding: &Binding| match binding.action {
        Action::Write(verb @ (Verb::Drain | Verb::Enable)) => format!("{} {}", verb.word(), binding.help),
        Action::Write(verb) => format!("{} {}", app.verb_word(verb, writable.iter().copied()), binding.help),
        _ => binding.help.into(),
    };
    let column = |sections: &[(&str, &[Binding])]| {
        let mut lines: Vec<Spans> = Vec::new();
        for (title, bindings) in sections {
            lines.push(vec![theme.title.of(title)]);
            let shown = bindings.iter().filter(|binding| {
                !binding.help.is_empty() && (!writable.is_empty() || !binding.action.needs_write_access())
            });
            lines.extend(
                shown.map(|binding| vec![theme.accent.of(format!(" {:6}", binding.shown_as)), PLAIN.of(help(binding))]),
            );
        }
        lines
    };
    let (left, right) = (column(&SECTIONS[..2]), column(&SECTIONS[2..]));
    if page.width < COLUMN * 2 {
        for line in left.into_iter().chain(right) {
            page.line(line);
        }
    } else {
        for pair in left.into_iter().zip_longest(right) {
            let (left, right) = pair.or_default();
            page.line(left_and_right(left, Vec::new(), COLUMN).into_iter().chain(right));
        }
    }
    page.gap();
    let legend =
        |((style, symbol), word): ((TextStyle, &str), &str)| [style.of(symbol), PLAIN.of(format!(" {word}  "))];
    let kinds = [Kind::Misplaced, Kind::Stray, Kind::Advisory].map(|kind| (theme.kind(kind), kind.word()));
    let others = [((theme.changed, "●"), "just changed"), ((theme.accent, "◆"), "selected")];
    page.line(kinds.into_iter().chain(others).flat_map(legend));
    let phases = [
        (Phase::Running, "in use"),
        (Phase::Ready, "Ready"),
        (Phase::Deploying, "under way"),
        (Phase::Failed, "failed"),
        (Phase::Stopped, "stopped"),
        (Phase::Preparing, "other"),
    ];
    page.line(phases.into_iter().map(|(phase, word)| (theme.phase_symbol(phase), word)).flat_map(legend));
    let hosts = [(HostStatus::Down, "host down"), (HostStatus::Disabled, "host disabled")];
    let hosts = hosts.map(|(status, word)| (theme.host_status(status), word));
    let others = [((theme.accent, IN_SEVERAL_POOLS), "in two pools"), ((theme.dim, "n/a"), "no host suits it")];
    page.line(hosts.into_iter().chain(others).flat_map(legend));
    page.say(theme.dim, "cpu 28/64 (32×2): 28 of 64 are in use. 32 real cores count twice each.");
}
