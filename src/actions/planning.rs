//! Makes a plan from a fresh read.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::audit::Audit;
use super::compute::{self, ComputeHosts, IsStale};
use super::effect::Effect;
use super::local_machine::LocalMachine;
use super::operation::{Fate, Label, Operation, Target, Verb};
use super::plan::{Item, Plan, Refusal};
use super::reading::{self, Fresh};
use super::refusal::Reason;
use super::{consequences, guard};
use crate::cloud::Refresh;
use crate::estate::{CloudKind, Estate, MAAS_DEFAULT, Machine, Text};
use crate::findings::Location;
use crate::intent::Claim;
use crate::live::Live;

pub const MAX_BATCH: usize = 500;

#[derive(Clone)]
pub struct Actions {
    pub(super) live: Live,
    /// OpenStack sources that `--source` left out. They still say which machines are compute hosts.
    unwatched: Live,
    pub(super) audit: Arc<Audit>,
    pub(super) local: Arc<LocalMachine>,
}

impl Actions {
    pub fn new(live: Live, audit: Audit, local: LocalMachine) -> Actions {
        Actions { live, unwatched: Live::connect(Vec::new(), None), audit: Arc::new(audit), local: Arc::new(local) }
    }

    pub fn also_guarding(self, unwatched: Live) -> Actions {
        Actions { unwatched, ..self }
    }

    pub fn live(&self) -> &Live {
        &self.live
    }

    pub fn audit(&self) -> &Arc<Audit> {
        &self.audit
    }

    pub async fn plan(&self, verb: Verb, targets: Vec<Target>) -> Plan {
        self.plan_after(Refresh::WithAllHosts, verb, targets).await
    }

    pub async fn plan_after(&self, refresh: Refresh, verb: Verb, targets: Vec<Target>) -> Plan {
        let mut plan = Plan { verb, items: Vec::new(), refused: Vec::new(), warnings: Vec::new() };
        let targets = targets.into_iter().unique().collect_vec();
        let too_many = (targets.len() > MAX_BATCH).then_some(Reason::BatchTooLarge { limit: MAX_BATCH });
        for (source, targets) in targets.into_iter().into_group_map_by(|target| target.source).into_iter().sorted() {
            let state = self.live.overview().sources.swap_remove(source);
            let refusal = |target: Target, reason: Reason| {
                let shown = state.analysis.as_ref().and_then(|analysis| analysis.estate.machine(&target.id));
                let name = shown.map_or(&target.id, |machine| &machine.name).clone();
                Refusal { target, source: state.name.clone(), cloud: state.kind, name, reason }
            };
            if let Some(reason) =
                state.read_only.then(|| Reason::ReadOnly { source: state.name.clone() }).or(too_many.clone())
            {
                plan.refused.extend(targets.into_iter().map(|target| refusal(target, reason.clone())));
                continue;
            }
            let ids = targets.iter().map(|target| target.id.clone()).collect_vec();
            let is_stale = |_: &Estate| refresh != Refresh::Nothing;
            let (fresh, compute) = tokio::join!(
                reading::for_plan(&self.live, source, &ids, refresh),
                self.compute_hosts(verb, state.kind, &is_stale)
            );
            let first_item = plan.items.len();
            for target in targets {
                let fresh = fresh.as_ref().map_err(|unread| unread.clone().into());
                match fresh.and_then(|fresh| self.item(verb, &target, fresh, &compute)) {
                    Ok(item) => plan.items.push(item),
                    Err(reason) => plan.refused.push(refusal(target, reason)),
                }
            }
            let Some((Fresh { analysis, .. }, client)) = fresh.ok().zip(self.live.client(source)) else { continue };
            match verb {
                Verb::Release => {
                    spare_peers(&mut plan);
                    let (items, overview) = (&mut plan.items[first_item..], self.live.overview());
                    plan.warnings.extend(consequences::of_releases(items, client, &analysis, &overview).await);
                }
                Verb::Relabel => {
                    consequences::of_relabels(&mut plan.items[first_item..], client, &analysis.estate).await
                }
            }
        }
        plan
    }

    /// The hosts of every OpenStack, where this write could take one of them down.
    pub(super) async fn compute_hosts(&self, verb: Verb, on: CloudKind, is_stale: IsStale<'_>) -> Vec<ComputeHosts> {
        match on {
            CloudKind::Maas if verb.destroys() => compute::read_all(&self.live, &self.unwatched, is_stale).await,
            CloudKind::Maas | CloudKind::OpenStack => Vec::new(),
        }
    }

    /// The machine and what would be done to it, if it passes every guard.
    pub(super) fn item(
        &self,
        verb: Verb,
        target: &Target,
        fresh: &Fresh,
        compute: &[ComputeHosts],
    ) -> Result<Item, Reason> {
        let (analysis, estate) = (&fresh.analysis, &fresh.analysis.estate);
        let machine = estate.machine(&target.id).ok_or(Reason::Gone)?;
        let as_this_machine =
            || self.local.sign_on(machine).filter(|_| verb.destroys()).map(|same| Reason::ThisMachine { same });
        if let Some(reason) = guard::refusal(verb, machine, analysis).or_else(as_this_machine) {
            return Err(reason);
        }
        let empty_in: Vec<_> = compute.iter().map(|hosts| hosts.judge(machine)).try_collect()?;
        Ok(Item {
            target: target.clone(),
            source: estate.source.clone(),
            machine: machine.clone(),
            owner: estate.owner_of(machine).cloned(),
            location: Location::of(estate, machine),
            findings: analysis.review.on(&machine.id).sorted_by_key(|finding| !verb.fixes(finding)).cloned().collect(),
            tracked: analysis.claims.get(&machine.id).is_some_and(Claim::is_tracked),
            operation: match verb {
                Verb::Release => Operation::Release(Fate::of(machine)),
                Verb::Relabel => relabelling(machine, estate).ok_or(Reason::AlreadyLabelled)?,
            },
            effects: empty_in.into_iter().flatten().map(|it| Effect::EmptyComputeHost { source: it.clone() }).collect(),
            handover: fresh.handovers.get(&machine.id).copied(),
        })
    }
}

fn relabelling(machine: &Machine, estate: &Estate) -> Option<Operation> {
    let host = estate.host_of(machine)?;
    let mut record = Label { zone: host.zone.clone(), pool: host.pools.first()?.clone() };
    // Fixing one label must not reset the other to a `default` that nobody chose.
    match (record.zone == MAAS_DEFAULT, record.pool == MAAS_DEFAULT, machine.zone.clone()?, machine.pool.clone()?) {
        (false, true, zone, pool) if zone != record.zone => record.pool = pool,
        (true, false, zone, pool) if pool != record.pool => record.zone = zone,
        _ => {}
    }
    let under = estate.machine_under(host);
    // `default` on the host's machine means that nobody has set it, which contradicts nothing.
    let set_or =
        |name: Option<&Text>, other: &Text| name.filter(|name| **name != MAAS_DEFAULT).unwrap_or(other).clone();
    let other = Label {
        zone: set_or(under.and_then(|under| under.zone.as_ref()), &record.zone),
        pool: set_or(under.and_then(|under| under.pool.as_ref()), &record.pool),
    };
    let operation =
        if other == record { Operation::Relabel(record) } else { Operation::RelabelEither { record, machine: other } };
    (!operation.changes_nothing(machine)).then_some(operation)
}

/// Releasing one server of a broken group fixes its peers, so a batch never takes both.
fn spare_peers(plan: &mut Plan) {
    let mut fixed_by: HashMap<(usize, Text), Text> = HashMap::new();
    plan.refuse(|item| {
        let Target { source, id } = &item.target;
        if let Some(peer) = fixed_by.get(&(*source, id.clone())) {
            return Some(Reason::PeerIsPlanned { peer: peer.clone() });
        }
        let peers = item.findings.iter().flat_map(|finding| &finding.peers);
        fixed_by.extend(peers.map(|peer| ((*source, peer.clone()), item.machine.name.clone())));
        None
    });
}
