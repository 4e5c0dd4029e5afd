//! Makes a plan from a fresh read.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::audit::{Audit, PastMoves};
use super::compute_hosts::{self, ComputeHosts, IsStale};
use super::effect::Effect;
use super::move_planning::{MovePlanner, servers_of};
use super::operation::{Fate, GuardedVerb, Label, Operation, Target, Verb};
use super::plan::{Item, Plan};
use super::reading::{self, Fresh};
use super::refusal::{Reason, Unread};
use super::request::PlanRequest;
use super::{consequences, guard};
use crate::cloud::Refresh;
use crate::config::LocalMachine;
use crate::estate::{CloudKind, Estate, MAAS_DEFAULT, Machine, Text};
use crate::live::{DataOrigin, Live, SourceState, on_worker_thread};

pub const MAX_BATCH: usize = 500;

#[derive(Clone)]
pub struct Actions {
    pub(super) live: Live,
    /// OpenStack sources that `--source` left out. They still say which machines are compute hosts.
    unwatched: Live,
    pub(super) audit: Arc<Audit>,
    pub(super) local: Arc<LocalMachine>,
}

/// The part of a request that is about one source.
struct OfSource<'a> {
    source: usize,
    state: &'a SourceState,
    targets: &'a [Target],
    refresh: Refresh,
}

impl Actions {
    pub fn new(live: Live, audit: Audit, local: LocalMachine) -> Actions {
        let actions = Actions { unwatched: live.clone(), live, audit: Arc::new(audit), local: Arc::new(local) };
        actions.also_guarding(Live::connect(Vec::new(), None))
    }

    pub fn also_guarding(self, unwatched: Live) -> Actions {
        let names = unwatched.overview().sources.into_iter().map(|source| source.name).collect();
        self.live.set_guarded(self.local.clone(), names);
        Actions { unwatched, ..self }
    }

    pub fn live(&self) -> &Live {
        &self.live
    }

    pub fn audit(&self) -> &Arc<Audit> {
        &self.audit
    }

    pub async fn plan(&self, request: PlanRequest) -> Plan {
        self.plan_after(Refresh::WithAllHosts, request).await
    }

    pub async fn plan_after(&self, refresh: Refresh, request: PlanRequest) -> Plan {
        let targets = request.targets.iter().unique().cloned().collect_vec();
        let is_too_large = targets.len() > MAX_BATCH && !request.verb.is_about_hosts();
        let too_many = is_too_large.then_some(Reason::BatchTooLarge { limit: MAX_BATCH });
        let mut plan = Plan::new(request);
        for (source, targets) in targets.into_iter().into_group_map_by(|target| target.source).into_iter().sorted() {
            let state = self.live.overview().sources.swap_remove(source);
            let read_only = state.read_only.then(|| Reason::ReadOnly { source: state.name.clone() });
            let of_source = OfSource { source, state: &state, targets: &targets, refresh };
            let planned = match (plan.request.verb, read_only, too_many.clone()) {
                (_, _, Some(reason)) | (Verb::Release | Verb::Relabel, Some(reason), _) => Err(reason),
                (Verb::Release, None, None) => self.add_machines(GuardedVerb::Release, &mut plan, of_source).await,
                (Verb::Relabel, None, None) => self.add_machines(GuardedVerb::Relabel, &mut plan, of_source).await,
                (Verb::Migrate | Verb::Drain | Verb::Enable, read_only, None) => {
                    plan.preview = plan.preview.or(read_only);
                    self.add_moves(&mut plan, of_source).await
                }
            };
            if let Err(reason) = planned {
                targets.iter().for_each(|target| refuse(&mut plan, &state, target, reason.clone()));
            }
        }
        plan
    }

    async fn add_machines(&self, verb: GuardedVerb, plan: &mut Plan, of_source: OfSource<'_>) -> Result<(), Reason> {
        let OfSource { source, state, targets, refresh } = of_source;
        let ids = targets.iter().map(|target| target.id.clone()).collect_vec();
        let is_stale = |_: &Estate| refresh != Refresh::Nothing;
        let (fresh, compute) = tokio::join!(
            reading::for_plan(&self.live, source, &ids, refresh),
            self.compute_hosts(verb, state.kind, &is_stale)
        );
        let (fresh, client) = (fresh?, self.live.client(source).ok_or(Unread::Snapshot)?);
        let first_item = plan.items.len();
        for target in targets {
            match self.item(verb, target, &fresh, &compute) {
                Ok(item) => plan.items.push(item),
                Err(reason) => refuse(plan, state, target, reason),
            }
        }
        match verb {
            GuardedVerb::Release => {
                refuse_peers_of_released(plan);
                let (items, overview) = (&mut plan.items[first_item..], self.live.overview());
                plan.warnings.extend(consequences::of_releases(items, client, &fresh.analysis, &overview).await);
            }
            GuardedVerb::Relabel => {
                consequences::of_relabels(&mut plan.items[first_item..], client, &fresh.analysis.estate).await
            }
        }
        Ok(())
    }

    /// A snapshot is planned on as it is, and so is a MAAS, which gets no write from this.
    async fn add_moves(&self, plan: &mut Plan, of_source: OfSource<'_>) -> Result<(), Reason> {
        let OfSource { source, state, targets, refresh } = of_source;
        let mut ids = targets.iter().map(|target| target.id.clone()).collect_vec();
        let analysis = match state.analysis.clone() {
            Some(saved) if state.origin == DataOrigin::Snapshot || state.kind == CloudKind::Maas => saved,
            known => {
                if let Some(failure) = state.failure().filter(|_| plan.request.verb == Verb::Drain) {
                    // Servers may have come to the hosts since the last read.
                    return Err(Unread::Source(failure.reason.clone()).into());
                }
                if plan.request.verb.is_about_hosts() {
                    let estate = known.as_ref().map(|it| &it.estate).filter(|_| plan.request.verb.moves_servers());
                    let hosts = ids.iter().filter_map(|name| estate?.position_of_host(name)).collect_vec();
                    ids = estate.iter().flat_map(|it| servers_of(it, &hosts)).map(|it| it.id.clone()).collect();
                }
                Arc::new(reading::for_plan(&self.live, source, &ids, refresh).await?.analysis)
            }
        };
        let (mut extended, targets, audit) = (plan.clone(), targets.to_vec(), self.audit.clone());
        let work = move || {
            MovePlanner { plan: &mut extended, source, analysis: &analysis, past: &PastMoves::of(&audit) }
                .add(&targets);
            extended
        };
        *plan = on_worker_thread(work).await.ok_or(Unread::Stopping)?;
        Ok(())
    }

    /// The hosts of every OpenStack, where this write could take one of them down.
    pub(super) async fn compute_hosts(
        &self,
        verb: GuardedVerb,
        on: CloudKind,
        is_stale: IsStale<'_>,
    ) -> Vec<ComputeHosts> {
        match on {
            CloudKind::Maas if verb == GuardedVerb::Release => {
                compute_hosts::read_all(&self.live, &self.unwatched, is_stale).await
            }
            CloudKind::Maas | CloudKind::OpenStack => Vec::new(),
        }
    }

    /// The machine and what would be done to it, if it passes every guard.
    pub(super) fn item(
        &self,
        verb: GuardedVerb,
        target: &Target,
        fresh: &Fresh,
        compute: &[ComputeHosts],
    ) -> Result<Item, Reason> {
        let (analysis, estate) = (&fresh.analysis, &fresh.analysis.estate);
        let machine = estate.machine(&target.id).ok_or(Reason::Gone)?;
        let local_machine_refusal = || {
            self.local
                .sign_on(machine)
                .filter(|_| verb == GuardedVerb::Release)
                .map(|same| Reason::ThisMachine { same })
        };
        if let Some(reason) = guard::refusal(verb, machine, analysis).or_else(local_machine_refusal) {
            return Err(reason);
        }
        let empty_in: Vec<_> = compute.iter().map(|hosts| hosts.judge(machine)).try_collect()?;
        let operation = match verb {
            GuardedVerb::Release => Operation::Release(Fate::of(machine)),
            GuardedVerb::Relabel => relabelling(machine, estate).ok_or(Reason::AlreadyLabelled)?,
        };
        Ok(Item {
            effects: empty_in.into_iter().flatten().map(|it| Effect::EmptyComputeHost { source: it.clone() }).collect(),
            handover: fresh.handovers.get(&machine.id).copied(),
            ..Item::of(verb.into(), target, analysis, operation).ok_or(Reason::Gone)?
        })
    }
}

fn refuse(plan: &mut Plan, state: &SourceState, target: &Target, reason: Reason) {
    plan.refuse_target(target, (&state.name, state.kind), state.analysis.as_ref().map(|it| &*it.estate), reason);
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
fn refuse_peers_of_released(plan: &mut Plan) {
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
