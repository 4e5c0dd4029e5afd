//! The answer to a placement query.

use super::page::{Page, abridge, fit, widest};
use super::placement::picks_summary;
use super::{PLAIN, TextStyle, Theme};
use crate::placement::{Answer, Fit, Funnel, HostRow, Verdict};

const LEADING_ROWS: usize = 8;

impl Theme {
    pub fn verdict(&self, verdict: Verdict) -> (TextStyle, &'static str) {
        match verdict {
            Verdict::Fits => (TextStyle(self.good.0.bold()), "✔"),
            Verdict::Misplaced | Verdict::NoFit => (self.misplaced, "✖"),
            Verdict::Invalid => (self.warning, "!"),
            Verdict::Unknown => (self.warning, "?"),
        }
    }
}

impl Page<'_> {
    /// With at most `most_rows` of its hosts and machines.
    pub fn answer(&mut self, answer: &Answer, mut rows: impl Iterator<Item = HostRow>, most_rows: usize) {
        let theme = self.theme;
        let (style, symbol) = theme.verdict(answer.verdict);
        self.hang([style.of(format!("{symbol} {}  ", answer.verdict.label()))], PLAIN, &answer.headline.to_string());
        if answer.picks.len() > 1 && answer.verdict != Verdict::Unknown {
            for picks in &picks_summary(&answer.picks) {
                self.hang([PLAIN.of("  ")], PLAIN, picks);
            }
        }
        for note in answer.notes.iter().filter(|note| note.is_warning()) {
            self.hang([theme.warning.of("  ▲ ")], PLAIN, &note.to_string());
        }
        for (rank, alternative) in answer.alternatives.iter().enumerate() {
            self.hang([theme.good.of(if rank == 0 { "  Try  " } else { "       " })], PLAIN, &alternative.to_string());
        }

        self.gap();
        answer.funnels.iter().for_each(|funnel| self.funnel(funnel));
        let shown: Vec<_> = rows.by_ref().take(most_rows).collect();
        // A long list is split, so that the commands and notes stay in view.
        let (first, rest) = shown.split_at(if shown.len() > LEADING_ROWS + 2 { LEADING_ROWS } else { shown.len() });
        self.host_rows(first);

        if !answer.commands.is_empty() {
            self.gap();
            self.say(theme.title, "  To get only what you asked for, run:");
            for command in &answer.commands {
                self.command(command);
            }
        }
        self.gap();
        for note in answer.notes.iter().filter(|note| !note.is_warning()) {
            self.hang([theme.dim.of("  · ")], theme.dim, &note.to_string());
        }
        if !rest.is_empty() {
            self.gap();
            self.say(theme.title, "  Other machines and hosts");
            self.host_rows(rest);
        }
        if rows.next().is_some() {
            self.say(
                theme.dim,
                &format!("    Only the first {most_rows} are listed. To see all, use placewatch place --json."),
            );
        }
    }

    /// `16 hosts → 12 in service → 11 with room`.
    pub(super) fn funnel(&mut self, funnel: &Funnel) {
        let theme = self.theme;
        let count = |left: usize| if left == 0 { theme.misplaced.of(left) } else { theme.title.of(left) };
        let plural = if funnel.start == 1 { "" } else { "s" };
        let start = vec![count(funnel.start), theme.title.of(format!(" {}{plural}", funnel.kind.noun()))];
        let steps = funnel
            .steps
            .iter()
            .map(|(condition, left)| vec![theme.dim.of("→ "), count(*left), PLAIN.of(format!(" {condition}"))]);
        self.flow(PLAIN.of("  "), [start].into_iter().chain(steps));
    }

    fn host_rows(&mut self, rows: &[HostRow]) {
        let theme = self.theme;
        let name_width = widest(rows.iter().map(|row| &row.name)).min(self.width / 3);
        let place_width = widest(rows.iter().map(HostRow::place)).min(self.width / 4);
        for row in rows {
            let (mark, style) = match row.fit {
                Fit::Fits => (theme.good.of("    ✔ "), PLAIN),
                Fit::Elsewhere => (theme.misplaced.of("    ✖ "), PLAIN),
                Fit::Unknown => (theme.warning.of("    ? "), PLAIN),
                Fit::No => (theme.dim.of("    · "), theme.dim),
            };
            let columns =
                format!("{}  {}  ", fit(&abridge(&row.name, name_width), name_width), fit(&row.place(), place_width));
            self.hang([mark, style.of(columns)], PLAIN, &row.detail.to_string());
        }
    }
}
