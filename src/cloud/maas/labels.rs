//! The names of zones and pools, by id. A rename leaves no event, and machines are read again only over minutes.
//! So the newest name that any reply gives is put on every machine and host at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::wire::{LabelIds, Named};
use crate::cloud::store::{Sequence, Store};
use crate::estate::{Host, Machine, Text, label};

#[derive(Default)]
pub struct Labels {
    pub zones: Names,
    pub pools: Names,
}

#[derive(Default)]
pub struct Names {
    by_id: Store<Text>,
    /// The old and new names of those that were renamed, until they are taken.
    renames: Vec<(Text, Text)>,
}

impl Names {
    fn learn(&mut self, sequence: Sequence, id: Option<&Text>, name: Option<&Text>) {
        let Some((id, name)) = id.zip(name) else { return };
        let old = self.by_id.get(id).cloned();
        if self.by_id.set(sequence, id.clone(), Some(name.clone())) {
            self.renames.extend(old.map(|old| (old, name.clone())));
        }
    }

    /// Takes MAAS's whole list.
    pub fn learn_all(&mut self, sequence: Sequence, listed: &[Named]) {
        for Named { id, name } in listed {
            self.learn(sequence, id.clone().filled().as_ref(), Some(name));
        }
        self.by_id.drop_if(sequence, |_| true);
    }

    /// Puts the new names in a sorted list. Returns whether there were any.
    pub fn take_renames(&mut self, names: &mut [Text]) -> bool {
        let renames = std::mem::take(&mut self.renames);
        for name in names.iter_mut() {
            if let Some((_, new)) = renames.iter().find(|(old, _)| old == name) {
                *name = new.clone();
            }
        }
        names.sort();
        !renames.is_empty()
    }

    pub fn by_id(&self) -> Arc<BTreeMap<Text, Text>> {
        Arc::new(self.by_id.iter().map(|(id, name)| (id.clone(), name.clone())).collect())
    }

    fn of(&self, id: Option<&Text>) -> Option<&Text> {
        self.by_id.get(id?)
    }
}

impl Labels {
    pub fn learn_from_machine(&mut self, sequence: Sequence, ids: &LabelIds, machine: &Machine) {
        self.zones.learn(sequence, ids.zone.as_ref(), machine.zone.as_ref());
        self.pools.learn(sequence, ids.pool.as_ref(), machine.pool.as_ref());
    }

    pub fn learn_from_host(&mut self, sequence: Sequence, ids: &LabelIds, host: &Host) {
        self.zones.learn(sequence, ids.zone.as_ref(), Some(&host.zone));
        self.pools.learn(sequence, ids.pool.as_ref(), host.pools.first());
    }

    pub fn update_machine(&self, ids: &LabelIds, machine: &mut Arc<Machine>) {
        let own = label(machine);
        let zone = self.zones.of(ids.zone.as_ref()).or(own.zone);
        let pool = self.pools.of(ids.pool.as_ref()).or(own.pools.first());
        if (zone, pool) != (own.zone, own.pools.first()) {
            *machine = Arc::new(Machine { zone: zone.cloned(), pool: pool.cloned(), ..Machine::clone(machine) });
        }
    }

    pub fn update_host(&self, ids: &LabelIds, host: &mut Host) {
        if let Some(zone) = self.zones.of(ids.zone.as_ref()) {
            host.zone = zone.clone();
        }
        if let Some(pool) = self.pools.of(ids.pool.as_ref()) {
            host.pools = vec![pool.clone()];
        }
    }
}
