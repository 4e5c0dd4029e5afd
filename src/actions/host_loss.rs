//! What the loss of MAAS hosts would mean. MAAS cannot migrate, so this is all that a drain can give there.

use std::collections::HashSet;

use itertools::Itertools;

use super::consequences::{groups_taken, tracking, workloads};
use super::effect::{Effect, Warning};
use super::operation::Target;
use super::plan::{Plan, Refusal};
use super::refusal::Reason;
use crate::live::Analysis;
use crate::placement;

pub(super) fn add_to(plan: &mut Plan, source: usize, analysis: &Analysis, hosts: &[Target]) {
    let estate = &*analysis.estate;
    let hosts = hosts.iter().filter_map(|host| estate.position_of_host(&host.id)).collect_vec();
    let guests = hosts.iter().flat_map(|&at| estate.guests(at));
    let lost = guests.map(|&at| &*estate.machines[at]).filter(|machine| machine.phase.in_use()).collect_vec();
    let mut answers = placement::replacements(&lost, &hosts, estate, &analysis.claims).into_iter();
    if answers.len() < lost.len() {
        plan.warnings.push(Warning::SomeReplacementsUnknown { predicted: answers.len(), lost: lost.len() });
    }
    for machine in &lost {
        let replacement = answers.next().map(|it| Effect::Replacement { verdict: it.verdict, answer: Box::new(it) });
        let effects = workloads(machine, analysis).into_iter().chain(tracking(machine, analysis)).chain(replacement);
        let refusal = Refusal::of(source, estate, machine, Reason::MaasCannotMigrate);
        plan.refused.push(Refusal { effects: effects.collect(), ..refusal });
    }
    plan.warnings.extend(groups_taken(&lost.iter().map(|machine| &machine.id).collect::<HashSet<_>>(), analysis));
}
