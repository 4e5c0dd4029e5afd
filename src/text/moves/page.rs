//! The plan of a migration, of a drain or of `enable`, as it is shown before the question.

use std::collections::HashMap;

use itertools::Itertools;

use crate::actions::{HostItem, Item, Operation, Plan, Reason, Refusal, Verb};
use crate::estate::words::{counted, size};
use crate::estate::{CloudKind, HostState};
use crate::placement::planner::moves::Method;
use crate::text::PLAIN;
use crate::text::page::{Page, abridge, fit, widest};
use crate::text::words::few;

/// With less room than this, the sizes of the servers are left out.
const WIDTH_FOR_SIZES: usize = 70;

impl Page<'_> {
    pub(in crate::text) fn move_plan(&mut self, plan: &Plan) {
        if plan.refused.iter().chain(&plan.refused_hosts).any(|it| it.cloud == CloudKind::Maas)
            && plan.request.verb == Verb::Drain
        {
            return self.host_loss(plan);
        }
        self.summary(plan);
        if !plan.refused_hosts.is_empty() {
            self.gap();
            self.refusals(&plan.refused_hosts);
        }
        // These come first, because the end of a long plan is off the screen.
        if !plan.refused.is_empty() {
            self.gap();
            if !plan.items().is_empty() {
                self.say(self.theme.title, "Cannot move");
            }
            self.refusals(&plan.refused);
        }
        if !plan.items().is_empty() {
            self.gap();
            self.moves(plan.items());
        }
    }

    fn summary(&mut self, plan: &Plan) {
        let (theme, moving, all) = (self.theme, plan.items().len(), plan.items().len() + plan.refused.len());
        let servers = match (plan.request.verb, moving) {
            (Verb::Drain, _) if all == 0 && !plan.hosts().is_empty() => "No server is there.".into(),
            (Verb::Enable, _) => String::new(),
            (_, 0) if all > 1 && !plan.hosts().is_empty() => format!("None of the {all} servers can move."),
            (_, 0) => String::new(),
            (Verb::Drain, 1) if all == 1 => "The only server can move.".into(),
            _ if all == 1 => String::new(),
            _ if moving == all => format!("All {all} servers can move."),
            _ => format!("{moving} of {all} servers can move."),
        };
        let switched = plan.hosts_to_switch().map(|it| &it.host.name).collect_vec();
        let hosts = match (plan.request.verb, &switched[..]) {
            (Verb::Drain, []) if let [only] = plan.hosts() => format!("{} is already disabled.", only.host.name),
            (Verb::Drain, []) if !plan.hosts().is_empty() => "The hosts are already disabled.".into(),
            (Verb::Drain, [name]) => format!("{name} is disabled first."),
            (Verb::Drain, [_, _, ..]) => format!("{} are disabled first.", few(&switched)),
            _ => String::new(),
        };
        let summary = [servers, hosts].iter().filter(|it| !it.is_empty()).join(" ");
        if !summary.is_empty() {
            self.say(PLAIN, &summary);
        }
        plan.hosts().iter().filter(|_| plan.request.verb == Verb::Enable).for_each(|host| self.host_to_enable(host));
        let restarted =
            plan.items().iter().filter(|item| item.operation.restarts()).map(|item| &item.machine.name).collect_vec();
        if !restarted.is_empty() {
            let text = format!(
                "This restarts {}: {}.",
                counted(restarted.len(), "running server"),
                restarted.iter().join(", ")
            );
            self.hang([theme.misplaced.of("! ")], theme.title, &text);
        }
        let is_one_way = |item: &&Item| {
            item.operation.planned_move().is_some_and(|it| it.to_newer_hypervisor && item.machine.status != "SHUTOFF")
        };
        let one_way = plan.items().iter().filter(is_one_way).map(|item| &item.machine.name).collect_vec();
        if !one_way.is_empty() {
            let text =
                format!("{} will be on a newer hypervisor, and can move back only with a restart.", few(one_way));
            self.bullet((theme.warning, "▲"), &text);
        }
        if let ([item], Verb::Migrate) = (plan.items(), plan.request.verb) {
            item.findings.iter().take(2).for_each(|finding| self.evidence(finding));
        }
    }

    fn host_to_enable(&mut self, HostItem { host, .. }: &HostItem) {
        let state = match &host.state {
            _ if !host.is_disabled() => "It is already enabled.".into(),
            HostState::Disabled(Some(reason)) => format!("It was disabled for this reason: {reason}"),
            HostState::Down => "It is disabled and down. It takes servers only when it is up again.".into(),
            HostState::Disabled(None) | HostState::Up | HostState::Reserved => {
                "It was disabled with no reason given.".into()
            }
        };
        self.hang([self.theme.title.of(format!("{}  ", host.name))], PLAIN, &state);
    }

    /// Those with the same reason share one entry.
    pub fn refusals(&mut self, refusals: &[Refusal]) {
        let mut groups: Vec<Vec<&Refusal>> = Vec::new();
        let mut positions = HashMap::new();
        for refusal in refusals {
            let key = (refusal.reason.explanation(), (!refusal.effects.is_empty()).then_some(&refusal.target));
            let at = *positions.entry(key).or_insert(groups.len());
            groups.resize(groups.len().max(at + 1), Vec::new());
            groups[at].push(refusal);
        }
        for group in groups {
            match &group[..] {
                [only] => self.reason(&only.name, &only.reason),
                several => {
                    let names = several.iter().map(|it| &it.name).join(", ");
                    self.hang([self.theme.failed.of("✖ ")], self.theme.title, &names);
                    self.hang([PLAIN.of("  ")], PLAIN, &format!("Each: {}", group[0].reason.explanation()));
                }
            }
            self.indented(|page| group[0].effects.iter().for_each(|effect| page.effect(effect)));
        }
    }

    fn moves(&mut self, items: &[Item]) {
        let theme = self.theme;
        let routes = items.iter().filter_map(|item| Some((item, item.operation.route()?))).collect_vec();
        let number_width = items.len().to_string().len();
        let name_width = widest(items.iter().map(|item| &item.machine.name)).min(self.width / 4);
        let [from_width, to_width] = [widest(routes.iter().map(|it| it.1.0)), widest(routes.iter().map(|it| it.1.1))]
            .map(|it| it.min(self.width / 5));
        let sized = |text: &str, width| fit(&abridge(text, width), width);
        for (number, (item, (from, to, how))) in (1..).zip(routes) {
            let machine = &item.machine;
            let mut lead = vec![
                theme.dim.of(format!("{number:>number_width$}  ")),
                theme.title.of(sized(&machine.name, name_width)),
            ];
            if self.width >= WIDTH_FOR_SIZES {
                lead.push(theme.dim.of(format!(" {:>3}c {:>4}", machine.cores, size(machine.memory_mib))));
            }
            lead.push(PLAIN.of(format!("  {} → {}  ", sized(from, from_width), sized(to, to_width))));
            let planned = item.operation.planned_move();
            let (style, mut text) = match (&item.operation, how) {
                (Operation::FinishMigration(_), Method::Live) => (theme.busy, "live, under way".to_owned()),
                (Operation::FinishMigration(_), Method::Cold) => (theme.busy, "cold, begun earlier; to confirm".into()),
                (_, Method::Live) => (PLAIN, "live".into()),
                (operation, Method::Cold) if operation.restarts() => (theme.misplaced, "cold, restarts it".into()),
                (_, Method::Cold) => (PLAIN, "cold, already stopped".into()),
            };
            if let Some(planned) = planned.filter(|it| item.location.zone.as_ref() != Some(&it.zone)) {
                text += &format!(", to zone {}", planned.zone);
            }
            if let Some(planned) = planned.filter(|it| item.location.pools != it.pools) {
                text += &match &planned.pools[..] {
                    [] => ", to no pool".into(),
                    [pool] => format!(", to pool {pool}"),
                    pools => format!(", to pools {}", few(pools)),
                };
            }
            self.hang(lead, style, &text);
            for caution in planned.iter().flat_map(|it| &it.cautions) {
                self.hang(
                    [PLAIN.of(" ".repeat(number_width + 2)), theme.warning.of("▲ ")],
                    PLAIN,
                    &caution.to_string(),
                );
            }
        }
    }

    fn host_loss(&mut self, plan: &Plan) {
        let theme = self.theme;
        let (on_maas, others): (Vec<_>, Vec<_>) =
            plan.refused_hosts.iter().cloned().partition(|it| it.reason == Reason::MaasCannotMigrate);
        let hosts = few(on_maas.iter().map(|it| &it.name));
        self.say(
            PLAIN,
            &match plan.refused.len() {
                0 => format!("MAAS cannot migrate. No VM on {hosts} is in use."),
                lost => format!("MAAS cannot migrate. Losing {hosts} takes down {} in use.", counted(lost, "VM")),
            },
        );
        self.refusals(&others);
        for Refusal { name, target, host, effects, .. } in &plan.refused {
            self.gap();
            let host = host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
            self.line([theme.title.of(name), theme.dim.of(format!(" ({}){host}", target.id))]);
            effects.iter().for_each(|effect| self.effect(effect));
        }
    }
}
