//! What would happen if a machine were released and then asked for again.

use std::borrow::Cow;

use foldhash::HashSet;
use itertools::Itertools;

use super::answer::Answer;
use super::builder::AnswerBuilder;
use super::like::like;
use super::outcome::Verdict;
use super::planner::Scenario;
use super::predict::{attempt, with_best_flavor};
use super::query::Context;
use super::spread;
use crate::estate::{CloudKind, Estate, Extent, Host, Machine, Phase};
use crate::intent::Claims;
use crate::request::{Directive, Requirements, Spread};

/// In the unit of `Scenario::prediction_cost`. It is enough for a MAAS with 2,000 machines and 100 VM hosts.
const MOST_WORK: usize = 1_000_000;
/// More than most hosts carry.
const FEWEST_REPLACEMENTS: usize = 100;

/// The answer to the machine's own request, after its release. The answer has no `rows`.
pub fn replacement(machine: &Machine, estate: &Estate, claims: &Claims) -> Answer {
    let requirements = like(machine, estate, claims);
    let part = needed_part(machine, &requirements, estate, claims);
    let (request, context) = (requirements.into(), without_findings(claims));
    let mut after = Scenario::new(&part, context);
    after.remove(&machine.id);
    with_best_flavor(&request, after.estate(), &context).finish(&request, after.estate()).without_rows()
}

/// The answers for machines that are lost together with the hosts at these positions. Each sees the room that the
/// earlier ones take. Each is a pass over the estate, so of very many machines only the first get one.
pub fn replacements(machines: &[&Machine], hosts: &[usize], estate: &Estate, claims: &Claims) -> Vec<Answer> {
    let mut after = Scenario::new(estate, without_findings(claims));
    machines.iter().for_each(|machine| _ = after.remove(&machine.id));
    // A machine can carry several VM hosts, which are lost together.
    let machine_under = |host: &Host| after.estate().position(&estate.machine_under(host)?.id);
    let under: HashSet<_> = hosts.iter().filter_map(|&host| machine_under(&estate.hosts[host])).collect();
    let beside = estate.hosts.iter().positions(|host| machine_under(host).is_some_and(|it| under.contains(&it)));
    let lost_hosts = beside.chain(hosts.iter().copied()).unique().collect();
    after.take_out_positions(lost_hosts, under.into_iter().collect());
    let most = (MOST_WORK / after.prediction_cost()).max(FEWEST_REPLACEMENTS);
    let replace =
        |machine: &&Machine| after.create(&like(machine, estate, claims).into(), &machine.name).without_rows();
    machines.iter().take(most).map(replace).collect()
}

/// The answer for the machine's replacement, if it would be misplaced, would not fit or is invalid.
pub fn failing_replacement(machine: &Machine, estate: &Estate, claims: &Claims) -> Option<Answer> {
    if !estate.has_peers() || fits_even_before_release(machine, estate, claims) {
        return None;
    }
    let answer = replacement(machine, estate, claims);
    matches!(answer.verdict, Verdict::Misplaced | Verdict::NoFit | Verdict::Invalid).then_some(answer)
}

fn without_findings(claims: &Claims) -> Context<'_> {
    Context { claims, has_finding: &|_| false }
}

/// A shortcut that needs no copy of the estate. It applies only where more room cannot make the verdict worse.
fn fits_even_before_release(machine: &Machine, estate: &Estate, claims: &Claims) -> bool {
    let requirements = like(machine, estate, claims);
    let more_room_is_harmless = match estate.kind() {
        // The freed room may be on a VM host in the wrong place, which MAAS could then use.
        CloudKind::Maas => false,
        CloudKind::OpenStack => {
            requirements.pools.is_empty()
                && requirements.group.is_none()
                && requirements.spread != Some(Spread::ClusterApi)
        }
    };
    let context = without_findings(claims);
    more_room_is_harmless
        && attempt(&requirements.into(), estate, &context, AnswerBuilder::trial()).verdict() == Verdict::Fits
}

/// The estate with only the machines that can affect the answer. A small copy is much quicker to index.
fn needed_part<'a>(
    machine: &Machine,
    requirements: &Requirements,
    estate: &'a Estate,
    claims: &Claims,
) -> Cow<'a, Estate> {
    let names_machine = requirements.directives.iter().any(|directive| !matches!(directive, Directive::Zone(_)));
    let needs_all = match estate.kind() {
        CloudKind::Maas => names_machine || (requirements.app.is_none() && requirements.model.is_some()),
        // The scheduler counts the servers on every host.
        CloudKind::OpenStack => true,
    };
    if needs_all || estate.extent != Extent::Whole {
        return Cow::Borrowed(estate);
    }
    let model = requirements.model.as_deref();
    let peers = requirements.app.iter().flat_map(|app| spread::machines_of_app(app, model, estate, claims));
    let vm_hosts = estate.hosts.iter().filter_map(|host| estate.machine_under(host)).map(|machine| &machine.id);
    let in_use = peers.chain([machine]).map(|machine| &machine.id).chain(vm_hosts).filter_map(|id| estate.position(id));
    let ready = estate.machines.iter().positions(|machine| machine.phase == Phase::Ready);

    let mut part = Estate::new(estate.source.clone(), estate.account.clone(), estate.cloud.clone());
    part.machines = ready.chain(in_use).sorted().dedup().map(|at| estate.machines[at].clone()).collect();
    (part.zones, part.pools, part.hosts) = (estate.zones.clone(), estate.pools.clone(), estate.hosts.clone());
    (part.gaps, part.extent) = (estate.gaps.clone(), Extent::Part);
    Cow::Owned(part)
}
