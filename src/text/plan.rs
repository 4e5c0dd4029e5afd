//! A plan, as it is shown before the question.

use itertools::Itertools;

use super::page::{Page, abridge, capitalised, fit, widest};
use super::theme::PLAIN;
use super::words::few;
use crate::actions::{Item, Operation, Plan, Severity, Verb};
use crate::estate::CloudKind;
use crate::estate::words::counted;
use crate::findings::Remedy;

impl Plan {
    pub fn question(&self) -> String {
        let verb = capitalised(self.verb_word());
        let hosts = self.hosts().iter().map(|it| (&it.host.name, &it.source)).collect_vec();
        let lost = self
            .refused_hosts
            .iter()
            .filter(|it| it.cloud == CloudKind::Maas && self.request.verb == Verb::Drain)
            .map(|it| &it.name)
            .collect_vec();
        match self.items() {
            _ if !lost.is_empty() => format!("The loss of {}", few(lost)),
            _ if let [(name, source)] = hosts[..] => format!("{verb} {name} on {source}?"),
            _ if let [(one, source), (other, _)] = hosts[..] => format!("{verb} {one} and {other} on {source}?"),
            _ if let [(_, source), ..] = hosts[..] => format!("{verb} {} hosts on {source}?", hosts.len()),
            [] => format!("{verb} refused"),
            [item] => format!("{verb} {} ({}) on {}?", item.machine.name, item.machine.id, item.source),
            items => {
                let are_servers = items.iter().all(|item| item.machine.cloud() == CloudKind::OpenStack);
                let machines = counted(items.len(), if are_servers { "server" } else { "machine" });
                format!("{verb} {machines} on {}?", items.iter().map(|item| &item.source).unique().join(", "))
            }
        }
    }
}

impl Page<'_> {
    pub fn plan(&mut self, plan: &Plan) {
        self.plan_warnings(plan);
        match plan.request.verb {
            Verb::Release | Verb::Relabel => self.machine_plan(plan),
            Verb::Migrate | Verb::Drain | Verb::Enable => self.move_plan(plan),
        }
    }

    fn machine_plan(&mut self, plan: &Plan) {
        let theme = self.theme;
        match plan.items() {
            [] => {}
            [item] => self.item(item),
            items => self.batch(plan.request.verb, items),
        }
        if !plan.refused.is_empty() && !plan.items().is_empty() {
            self.gap();
            self.say(theme.title, &format!("Left alone: {}", plan.refused.len()));
        }
        for refusal in &plan.refused {
            self.reason(&refusal.name, &refusal.reason);
        }
        let has_loss = |item: &&Item| item.effects.iter().any(|effect| effect.severity() == Severity::Loss);
        for item in plan.items().iter().filter(|_| plan.items().len() > 1).filter(has_loss) {
            self.gap();
            self.say(theme.title, &format!("{} ({})", item.machine.name, item.machine.id));
            item.findings.iter().take(1).for_each(|finding| self.evidence(finding));
            item.effects.iter().for_each(|effect| self.effect(effect));
        }
    }

    pub fn plan_warnings(&mut self, plan: &Plan) {
        for warning in &plan.warnings {
            self.bullet((self.theme.misplaced, "▲"), &warning.to_string());
        }
    }

    fn item(&mut self, item: &Item) {
        item.findings.iter().take(2).for_each(|finding| self.evidence(finding));
        let Item { machine, location, owner, .. } = item;
        let place = match (&location.host, &location.zone) {
            (Some(host), _) => format!("On {host} in {}", location.place()),
            (None, Some(_)) => format!("In {}", location.place()),
            (None, None) => "No host".into(),
        };
        let holder = match machine.cloud() {
            CloudKind::Maas => "Owner",
            CloudKind::OpenStack => "Project",
        };
        let owner = owner.as_ref().map_or("No owner".into(), |owner| format!("{holder} {owner}"));
        self.say(self.theme.dim, &format!("Status {}. {place}. {owner}. Checked just now.", machine.status));
        self.gap();
        match &item.operation {
            Operation::Release(_) | Operation::Migrate(_) | Operation::FinishMigration(_) => {}
            Operation::Relabel(_) => self.say(self.theme.title, &item.fate()),
            Operation::RelabelEither { record, machine } => {
                self.say(PLAIN, &format!("Its VM host record says {record}, but the host's machine says {machine}."));
            }
        }
        item.effects.iter().for_each(|effect| self.effect(effect));
    }

    fn batch(&mut self, verb: Verb, items: &[Item]) {
        let theme = self.theme;
        let gentler = |item: &Item| {
            let mut remedies = item.findings.iter().map(|finding| finding.remedy).filter(|_| verb.destroys());
            remedies.find(|remedy| matches!(remedy, Remedy::Relabel | Remedy::Migrate))
        };
        let is_tracked = |item: &&Item| item.tracked && verb.destroys();
        for (count, what) in [
            (items.iter().filter_map(gentler).count(), "can be fixed without removing it"),
            (items.iter().filter(is_tracked).count(), "an orchestrator still tracks"),
            (items.iter().filter_map(Item::certificate_at_risk).count(), "may change its host's certificate"),
        ] {
            if count > 0 {
                self.bullet((theme.misplaced, "▲"), &format!("Includes {count} that {what}."));
            }
        }
        let name_width = widest(items.iter().map(|item| &item.machine.name)).min(self.width / 3);
        let status_width = widest(items.iter().map(|item| &item.machine.status)).min(11);
        let fate_width = widest(items.iter().map(Item::fate));
        for item in items {
            let (style, symbol) = item.findings.first().map_or((theme.dim, " "), |finding| theme.kind(finding.kind));
            let name = fit(&abridge(&item.machine.name, name_width), name_width);
            let mut spans = vec![style.of(format!("{symbol} ")), theme.title.of(name)];
            if verb.destroys() {
                let word = item.findings.first().map_or("no finding", |finding| finding.word());
                spans.push(PLAIN.of(format!("  {}", fit(&item.machine.status, status_width))));
                spans.push(style.of(format!("  {word:11}")));
            }
            spans.push(PLAIN.of(format!("  {}  ", fit(&item.fate(), fate_width))));
            if let Some(remedy) = gentler(item) {
                spans.push(theme.warning.of(format!("{} would do", remedy.word())));
            } else if is_tracked(&item) {
                spans.push(theme.warning.of("tracked"));
            }
            self.line(spans);
        }
    }
}
