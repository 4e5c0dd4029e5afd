//! Putting a query, and reading its answer.

use std::sync::{Arc, LazyLock};

use placewatch::estate::{Estate, Text};
use placewatch::intent::Claims;
use placewatch::placement::{self, Answer, Context, Verdict};
use placewatch::request::Request;

use crate::support;

pub static MAAS: LazyLock<Arc<Estate>> = LazyLock::new(support::recorded_maas);
pub static NOVA: LazyLock<Arc<Estate>> = LazyLock::new(|| support::recorded_nova("filters"));

pub fn ask(estate: &Estate, query: &str) -> Answer {
    ask_knowing(estate, &Claims::of(&[], estate), query)
}

pub fn ask_knowing(estate: &Estate, claims: &Claims, query: &str) -> Answer {
    let request = Request::parse(query).unwrap_or_else(|error| panic!("{query}: {error}"));
    placement::answer(&request, estate, &Context { claims, has_finding: &|_| false })
}

/// The answer, which must have this verdict and say all these things.
#[track_caller]
pub fn expect(estate: &Estate, query: &str, verdict: Verdict, phrases: &[&str]) -> Answer {
    let answer = ask(estate, query);
    let text = text(&answer, estate);
    assert_eq!(answer.verdict, verdict, "{query}\n{text}");
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "{query}: no '{phrase}' in\n{text}"));
    answer
}

/// All that the user would be shown.
pub fn text(answer: &Answer, estate: &Estate) -> String {
    let mut lines = vec![format!("{} {}", answer.verdict.label(), answer.headline)];
    lines.extend(answer.picks_summary().iter().map(Text::to_string));
    lines.extend(answer.funnels.iter().map(|funnel| format!("{} {funnel}", funnel.label)));
    lines.extend(answer.rows(estate).map(|row| format!("  {} ({}) {}", row.name, row.place, row.text)));
    lines.extend(
        answer.notes.iter().map(|note| format!("{}: {}", if note.warning { "warning" } else { "note" }, note.text)),
    );
    lines.extend(answer.nearest.iter().map(|fix| format!("nearest: {fix}")));
    lines.extend(answer.commands.iter().map(|command| format!("$ {command}")));
    lines.join("\n")
}

pub fn sorted<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut names: Vec<_> = names.into_iter().map(|name| name.as_ref().to_owned()).collect();
    names.sort();
    names
}

/// The zone of each pick, sorted.
pub fn zones(answer: &Answer) -> Vec<String> {
    sorted(answer.picks.iter().map(|pick| pick.zone.clone().unwrap()))
}
