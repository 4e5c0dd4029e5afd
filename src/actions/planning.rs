//! Makes a plan from a fresh read.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::guard::ComputeHosts;
use super::{Actions, Deed, Effect, Item, Label, Plan, Refusal, Target, Verb, effects};
use crate::estate::{CloudKind, Estate, MAAS_DEFAULT, Machine, Text};
use crate::intent::Claim;
use crate::live::Picture;

pub const MAX_BATCH: usize = 500;

pub(super) struct Fresh {
    pub picture: Picture,
    pub handovers: HashMap<Text, u64>,
}

impl Actions {
    pub async fn plan(&self, verb: Verb, targets: Vec<Target>) -> Plan {
        let mut plan = Plan { verb, items: Vec::new(), refused: Vec::new(), warnings: Vec::new() };
        let world = self.live.world();
        let too_many = targets.len() > MAX_BATCH;
        let by_source = targets.into_iter().unique().into_group_map_by(|target| target.source);
        for (source, targets) in by_source.into_iter().sorted() {
            let state = &world.sources[source];
            let ids = targets.iter().map(|target| target.id.clone()).collect_vec();
            let fresh = match () {
                () if too_many => Err((format!("a batch has at most {MAX_BATCH} machines"), false)),
                () if state.read_only => Err((format!("{} is read-only", state.name), false)),
                () => self
                    .read_afresh(source, &ids)
                    .await
                    .map_err(|error| (format!("it could not be read again: {error}"), true)),
            };
            let on_metal = verb == Verb::Release && state.kind == CloudKind::Maas && fresh.is_ok();
            let compute = if on_metal { self.compute_hosts(None).await } else { Vec::new() };
            for target in targets {
                let seen = fresh.iter().map(|fresh| &fresh.picture).chain(state.picture.as_deref());
                let name = seen
                    .filter_map(|picture| picture.estate.machine(&target.id))
                    .next()
                    .map_or(&target.id, |machine| &machine.name)
                    .clone();
                let item = fresh.as_ref().map_err(Clone::clone);
                match item.and_then(|fresh| self.item(verb, &target, fresh, &compute).map_err(|reason| (reason, false)))
                {
                    Ok(item) => plan.items.push(item),
                    Err((reason, error)) => {
                        plan.refused.push(Refusal { target, source: state.name.clone(), name, reason, error })
                    }
                }
            }
            if let (Verb::Release, Ok(fresh)) = (verb, fresh) {
                spare_peers(&mut plan);
                effects::describe_releases(&mut plan, source, &fresh.picture);
            }
        }
        plan
    }

    pub(super) async fn read_afresh(&self, source: usize, ids: &[Text]) -> Result<Fresh, crate::cloud::Error> {
        let unready = |reason: &str| crate::cloud::Error::new(crate::cloud::ErrorKind::Settings, reason);
        let world = self.live.world();
        // What an unread export tracks would look untracked.
        if let Some(intent) = world.intents.iter().find(|intent| intent.import.is_none()) {
            return Err(unready(&format!("the intent {} has not been read", intent.name)));
        }
        let client = self.live.client(source).filter(|client| client.estate().is_some());
        let reading = client.ok_or_else(|| unready("the cloud has not answered yet"))?.reread(ids).await?;
        let picture =
            self.live.judge(source, reading.estate).await.ok_or_else(|| unready("the program is stopping"))?;
        Ok(Fresh { picture, handovers: reading.handovers })
    }

    /// The machine and what would be done to it, if it passes every guard.
    pub(super) fn item(
        &self,
        verb: Verb,
        target: &Target,
        fresh: &Fresh,
        compute: &[ComputeHosts],
    ) -> Result<Item, String> {
        let (picture, estate) = (&fresh.picture, &fresh.picture.estate);
        let machine: &Arc<Machine> = estate.machine(&target.id).ok_or("it is gone")?;
        if let Some(reason) = self.refusal(verb, machine, picture) {
            return Err(reason);
        }
        let cautions: Vec<_> = compute.iter().map(|hosts| hosts.judge(machine)).try_collect()?;
        let deed = match verb {
            Verb::Release => Deed::Release,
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
            findings: picture.review.on(&machine.id).cloned().collect(),
            tracked: picture.claims.get(&machine.id).is_some_and(Claim::is_tracked),
            fate: effects::fate(&deed, machine),
            deed,
            effects: cautions.into_iter().flatten().map(Effect::Caution).chain(unharmed).collect(),
            command: None,
            handover: fresh.handovers.get(&machine.id).copied(),
        })
    }
}

fn relabelling(machine: &Machine, estate: &Estate) -> Option<Deed> {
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
    let deed = if other == record { Deed::Relabel(record) } else { Deed::RelabelEither { record, machine: other } };
    (!deed.leaves_as_is(machine)).then_some(deed)
}

/// Releasing one server of a broken group mends its peers, so a batch never takes both.
fn spare_peers(plan: &mut Plan) {
    let mut mended_by: HashMap<Text, Text> = HashMap::new();
    let mut seen = HashSet::new();
    plan.set_apart(|item| {
        seen.insert(item.target.id.clone());
        if let Some(peer) = mended_by.get(&item.target.id) {
            return Some(format!("releasing {peer} mends its finding; if you want both gone, release it on its own"));
        }
        let peers = item.findings.iter().flat_map(|finding| &finding.peers).filter(|peer| !seen.contains(*peer));
        mended_by.extend(peers.map(|peer| (peer.clone(), item.machine.name.clone())));
        None
    });
}
