//! Makes a plan from a fresh read.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::compute::ComputeHosts;
use super::reading::Fresh;
use super::{Actions, Effect, Item, Label, Operation, Plan, Refusal, Reread, Target, Verb, effects};
use crate::estate::{CloudKind, Estate, Extent, MAAS_DEFAULT, Machine, Text};
use crate::intent::Claim;

pub const MAX_BATCH: usize = 500;

impl Actions {
    pub async fn plan(&self, verb: Verb, targets: Vec<Target>) -> Plan {
        self.plan_after(Reread::All, verb, targets).await
    }

    pub async fn plan_after(&self, reread: Reread, verb: Verb, targets: Vec<Target>) -> Plan {
        let mut plan = Plan { verb, items: Vec::new(), refused: Vec::new(), warnings: Vec::new() };
        let targets = targets.into_iter().unique().collect_vec();
        let too_many = (targets.len() > MAX_BATCH).then(|| format!("a batch has at most {MAX_BATCH} machines"));
        for (source, targets) in targets.into_iter().into_group_map_by(|target| target.source).into_iter().sorted() {
            let state = self.live.overview().sources.swap_remove(source);
            let refusal = |target: Target, reason: String, error: bool| {
                let shown = state.analysis.as_ref().and_then(|analysis| analysis.estate.machine(&target.id));
                let name = shown.map_or(&target.id, |machine| &machine.name).clone();
                Refusal { target, source: state.name.clone(), name, reason, error }
            };
            if let Some(bar) = state.read_only.then(|| format!("{} is read-only", state.name)).or(too_many.clone()) {
                plan.refused.extend(targets.into_iter().map(|target| refusal(target, bar.clone(), false)));
                continue;
            }
            let ids = targets.iter().map(|target| target.id.clone()).collect_vec();
            let compute = async {
                let may_be_hosts = verb == Verb::Release && state.kind == CloudKind::Maas;
                if may_be_hosts { self.compute_hosts(&|_| reread == Reread::All).await } else { Vec::new() }
            };
            let (fresh, compute) = tokio::join!(self.read_for_plan(source, &ids, reread), compute);
            for target in targets {
                match fresh.as_ref().map(|fresh| self.item(verb, &target, fresh, &compute)) {
                    Ok(Ok(item)) => plan.items.push(item),
                    Ok(Err(reason)) => plan.refused.push(refusal(target, reason, false)),
                    Err(cause) => plan.refused.push(refusal(target, format!("no plan was made: {cause}"), true)),
                }
            }
            if let (Verb::Release, Ok(Fresh { analysis, .. })) = (verb, fresh) {
                if analysis.estate.extent == Extent::Loading {
                    let unknown = "what is stray, what else this affects and where a replacement would land";
                    plan.warnings.push(format!("{} is still loading. Not yet known: {unknown}.", state.name));
                }
                spare_peers(&mut plan);
                effects::describe_releases(&mut plan, source, &analysis);
            }
        }
        if !plan.items.is_empty() {
            for intent in self.live.overview().intents.iter().filter(|intent| intent.failure.is_some()) {
                plan.warnings.push(format!("{} cannot be read now, so who tracks what may have changed.", intent.name));
            }
        }
        plan
    }

    /// The machine and what would be done to it, if it passes every guard.
    pub(super) fn item(
        &self,
        verb: Verb,
        target: &Target,
        fresh: &Fresh,
        compute: &[ComputeHosts],
    ) -> Result<Item, String> {
        let (analysis, estate) = (&fresh.analysis, &fresh.analysis.estate);
        let machine: &Arc<Machine> = estate.machine(&target.id).ok_or("it is gone")?;
        if let Some(reason) = self.refusal(verb, machine, analysis) {
            return Err(reason);
        }
        let cautions: Vec<_> = compute.iter().map(|hosts| hosts.judge(machine)).try_collect()?;
        let operation = match verb {
            Verb::Release => Operation::Release,
            Verb::Relabel => relabelling(machine, estate).ok_or("it already has its host's zone and pool")?,
        };
        let unharmed =
            (verb == Verb::Relabel).then(|| Effect::Fact("Only its labels change. It keeps running.".into()));
        Ok(Item {
            target: target.clone(),
            source: estate.source.clone(),
            machine: machine.clone(),
            owner: estate.owner_of(machine).cloned(),
            place: estate.place_of(machine).to_string(),
            findings: analysis.review.on(&machine.id).sorted_by_key(|finding| !verb.mends(finding)).cloned().collect(),
            tracked: analysis.claims.get(&machine.id).is_some_and(Claim::is_tracked),
            fate: effects::fate(&operation, machine),
            operation,
            effects: cautions.into_iter().flatten().map(Effect::Caution).chain(unharmed).collect(),
            command: None,
            handover: fresh.handovers.get(&machine.id).copied(),
        })
    }
}

fn relabelling(machine: &Machine, estate: &Estate) -> Option<Operation> {
    let host = estate.host_of(machine)?;
    let record = Label { zone: host.zone.clone(), pool: host.pools.first()?.clone() };
    let under = estate.machine_under(host);
    // `default` on the host's machine means that nobody has said, which contradicts nothing.
    let said =
        |name: Option<&Text>, otherwise: &Text| name.filter(|name| **name != MAAS_DEFAULT).unwrap_or(otherwise).clone();
    let other = Label {
        zone: said(under.and_then(|under| under.zone.as_ref()), &record.zone),
        pool: said(under.and_then(|under| under.pool.as_ref()), &record.pool),
    };
    let operation =
        if other == record { Operation::Relabel(record) } else { Operation::RelabelEither { record, machine: other } };
    (!operation.leaves_as_is(machine)).then_some(operation)
}

/// Releasing one server of a broken group mends its peers, so a batch never takes both.
fn spare_peers(plan: &mut Plan) {
    let mut mended_by: HashMap<Text, Text> = HashMap::new();
    plan.set_apart(|item| {
        if let Some(peer) = mended_by.get(&item.target.id) {
            return Some(format!("releasing {peer} may mend its finding; if both must go, release it afterwards"));
        }
        let peers = item.findings.iter().flat_map(|finding| &finding.peers);
        mended_by.extend(peers.map(|peer| (peer.clone(), item.machine.name.clone())));
        None
    });
}
