//! The answer to a placement query.

use crate::placement::{Answer, Fit, HostRow, Verdict};
use crate::text::page::{Page, abridge, fit, widest};
use crate::text::{PLAIN, TextStyle, Theme};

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
        let (ink, symbol) = theme.verdict(answer.verdict);
        self.hang([ink.of(format!("{symbol} {}  ", answer.verdict.label()))], PLAIN, &answer.headline);
        if answer.picks.len() > 1 {
            for picks in &answer.picks_summary() {
                self.hang([PLAIN.of("  ")], PLAIN, picks);
            }
        }
        for note in answer.notes.iter().filter(|note| note.warning) {
            self.hang([theme.warning.of("  ▲ ")], PLAIN, &note.text);
        }
        for (rank, nearest) in answer.nearest.iter().enumerate() {
            self.hang([theme.good.of(if rank == 0 { "  Nearest fit  " } else { "               " })], PLAIN, nearest);
        }

        self.gap();
        let label_width = widest(answer.funnels.iter().map(|funnel| &funnel.label));
        for funnel in &answer.funnels {
            let count = |left: usize| if left == 0 { theme.misplaced.of(left) } else { theme.title.of(left) };
            let step = |(condition, left): &(_, usize)| {
                vec![theme.dim.of("→ "), PLAIN.of(format!("{condition} ")), count(*left)]
            };
            let label = theme.title.of(format!("  {}  ", fit(&funnel.label, label_width)));
            self.flow(label, [vec![count(funnel.start)]].into_iter().chain(funnel.steps.iter().map(step)));
        }
        let shown: Vec<_> = rows.by_ref().take(most_rows).collect();
        // A long list must not bury what stands after it.
        let (first, rest) = shown.split_at(if shown.len() > LEADING_ROWS + 2 { LEADING_ROWS } else { shown.len() });
        self.host_rows(first);

        if !answer.commands.is_empty() {
            self.gap();
            self.say(theme.title, "  To ask so that it cannot stray:");
            for command in &answer.commands {
                self.command(command);
            }
        }
        self.gap();
        for note in answer.notes.iter().filter(|note| !note.warning) {
            self.hang([theme.dim.of("  · ")], theme.dim, &note.text);
        }
        if !rest.is_empty() {
            self.gap();
            self.say(theme.title, "  The others");
            self.host_rows(rest);
        }
        if rows.next().is_some() {
            self.say(theme.dim, &format!("    only the first {most_rows} are listed; placewatch place --json has all"));
        }
    }

    fn host_rows(&mut self, rows: &[HostRow]) {
        let theme = self.theme;
        let name_width = widest(rows.iter().map(|row| &row.name)).min(self.width / 3);
        let place_width = widest(rows.iter().map(|row| &row.place)).min(self.width / 4);
        for row in rows {
            let (mark, ink) = match row.fit {
                Fit::Fits => (theme.good.of("    ✔ "), PLAIN),
                Fit::Elsewhere => (theme.misplaced.of("    ✖ "), PLAIN),
                Fit::No => (theme.dim.of("    · "), theme.dim),
            };
            let columns =
                format!("{}  {}  ", fit(&abridge(&row.name, name_width), name_width), fit(&row.place, place_width));
            self.hang([mark, ink.of(columns)], PLAIN, &row.text);
        }
    }
}
