//! What a write will do, and how it went.

use itertools::Itertools;

use crate::actions::{Effect, Ending, Item, Operation, Plan, Stage, Verb};
use crate::estate::words::counted;
use crate::findings::Remedy;
use crate::text::PLAIN;
use crate::text::page::{Page, abridge, fit, widest};

impl Plan {
    pub fn question(&self) -> String {
        let verb = self.verb.title();
        match self.items() {
            [] => format!("{verb} refused"),
            [item] => format!("{verb} {} ({}) on {}?", item.machine.name, item.machine.id, item.source),
            items => format!(
                "{verb} {} on {}?",
                counted(items.len(), "machine"),
                items.iter().map(|item| &item.source).unique().join(", ")
            ),
        }
    }
}

impl Page<'_> {
    pub fn plan(&mut self, plan: &Plan) {
        let theme = self.theme;
        for warning in &plan.warnings {
            self.bullet((theme.misplaced, "▲"), warning);
        }
        match plan.items() {
            [] => {}
            [item] => self.item(item),
            items => self.batch(items),
        }
        if !plan.refused.is_empty() && !plan.items().is_empty() {
            self.gap();
            self.say(theme.title, &format!("Left alone: {}", plan.refused.len()));
        }
        for refusal in &plan.refused {
            self.reason(&refusal.name, &refusal.reason);
        }
        if plan.items().len() > 1 && plan.verb == Verb::Release {
            for item in plan.items() {
                self.gap();
                self.say(theme.title, &format!("{} ({})", item.machine.name, item.machine.id));
                if let Some(finding) = item.findings.first() {
                    self.evidence(finding);
                }
                for effect in &item.effects {
                    self.effect(effect);
                }
            }
        }
    }

    fn item(&mut self, item: &Item) {
        for finding in item.findings.iter().take(2) {
            self.evidence(finding);
        }
        let (owner, host) = (item.owner.as_deref().unwrap_or("nobody"), item.machine.host.as_ref());
        let host = host.map(|host| format!(" on {host}")).unwrap_or_default();
        self.say(
            self.theme.dim,
            &format!("{}{host} in {}, owned by {owner}, read afresh.", item.machine.status, item.place),
        );
        self.gap();
        match &item.operation {
            Operation::Release => {}
            Operation::Relabel(_) => self.say(self.theme.title, &item.fate),
            Operation::RelabelEither { record, machine } => {
                self.say(PLAIN, &format!("Its host's record says {record}; the host's own machine says {machine}."));
            }
        }
        for effect in &item.effects {
            self.effect(effect);
        }
    }

    fn batch(&mut self, items: &[Item]) {
        let theme = self.theme;
        let gentler = |item: &Item| {
            let mut remedies =
                item.findings.iter().map(|finding| finding.remedy).filter(|_| item.operation == Operation::Release);
            remedies.find(|remedy| matches!(remedy, Remedy::Relabel | Remedy::Migrate))
        };
        let needless = items.iter().filter_map(gentler).count();
        let tracked = items.iter().filter(|item| item.tracked && item.operation == Operation::Release).count();
        for (count, what) in [(needless, "can be mended without a release"), (tracked, "an orchestrator still tracks")]
        {
            if count > 0 {
                self.bullet((theme.misplaced, "▲"), &format!("Includes {count} that {what}."));
            }
        }
        let name_width = widest(items.iter().map(|item| &item.machine.name)).min(self.width / 3);
        let status_width = widest(items.iter().map(|item| &item.machine.status)).min(11);
        let fate_width = widest(items.iter().map(|item| &item.fate));
        for item in items {
            let (ink, symbol) = item.findings.first().map_or((theme.dim, " "), |finding| theme.kind(finding.kind));
            let mut spans = vec![
                ink.of(format!("{symbol} ")),
                theme.title.of(fit(&abridge(&item.machine.name, name_width), name_width)),
            ];
            if item.operation == Operation::Release {
                let word = item.findings.first().map_or("no finding", |finding| finding.word());
                spans.extend([
                    PLAIN.of(format!("  {}", fit(&item.machine.status, status_width))),
                    ink.of(format!("  {word:11}")),
                ]);
            }
            spans.push(PLAIN.of(format!("  {}  ", fit(&item.fate, fate_width))));
            if let Some(remedy) = gentler(item) {
                spans.push(theme.warning.of(format!("{} would do", remedy.word())));
            } else if item.tracked && item.operation == Operation::Release {
                spans.push(theme.warning.of("tracked"));
            }
            self.line(spans);
        }
    }

    fn effect(&mut self, effect: &Effect) {
        match effect {
            Effect::Loss(text) => self.hang([self.theme.misplaced.of("! ")], self.theme.title, text),
            Effect::Caution(text) => self.bullet((self.theme.warning, "▲"), text),
            Effect::Fact(text) => self.bullet((self.theme.dim, "·"), text),
            Effect::Command(command) => self.command(command),
        }
    }

    pub fn stage(&mut self, name: &str, name_width: usize, stage: &Stage) {
        let theme = self.theme;
        let (ink, symbol, word, detail) = match stage {
            Stage::Waiting => (theme.dim, "·", "waiting", ""),
            Stage::Checking => (theme.busy, "◐", "checking", ""),
            Stage::Following(state) => (theme.busy, "◐", "sent", state.as_str()),
            Stage::Ended(outcome) => {
                let (ink, symbol) = match outcome.ending {
                    Ending::Done => (theme.good, "✔"),
                    Ending::Sent => (theme.busy, "◐"),
                    Ending::Cancelled => (theme.dim, "·"),
                    Ending::Refused | Ending::Failed => (theme.failed, "✖"),
                    Ending::Unknown => (theme.warning, "?"),
                };
                (ink, symbol, outcome.ending.word(), outcome.detail.as_str())
            }
        };
        self.hang(
            [ink.of(format!("{symbol} ")), theme.title.of(fit(name, name_width)), ink.of(format!("  {word:9} "))],
            PLAIN,
            detail,
        );
    }
}
