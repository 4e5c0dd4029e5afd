//! One copy of each value that many machines or hosts have in common. It halves the memory of a large estate.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::de::{Deserializer, SeqAccess, Visitor};

use super::{Detail, MaasMachine, Machine, Shape, Text, without_secrets, without_secrets_in};

#[derive(Default)]
pub struct Interner {
    texts: HashSet<Text>,
    shapes: HashSet<Arc<Shape>>,
    hardware: HashSet<Arc<MaasMachine>>,
    trait_lists: HashSet<Arc<[Text]>>,
    /// By id, the machines that are on screen and have not been read again.
    cached: HashMap<Text, Arc<Machine>>,
}

fn share<T: Clone + Eq + Hash>(known: &mut HashSet<T>, value: &mut T) {
    match known.get(value) {
        Some(first) => *value = first.clone(),
        None => drop(known.insert(value.clone())),
    }
}

impl Interner {
    /// From now on, a machine that is read and equals one of these takes no more memory.
    pub fn start_from(&mut self, machines: &[Arc<Machine>]) {
        self.shapes.extend(machines.iter().filter_map(|machine| Some(machine.server()?.shape.clone())));
        self.cached = machines.iter().map(|machine| (machine.id.clone(), machine.clone())).collect();
    }

    pub fn machine(&mut self, mut machine: Machine) -> Arc<Machine> {
        if let Some(same) = self.cached.remove(&machine.id).filter(|cached| **cached == machine) {
            return same;
        }
        let Machine { status, zone, pool, host, owner, fault, tags, marks, detail, .. } = &mut machine;
        *fault = fault.as_deref().map(without_secrets_in);
        self.texts([zone, pool, host, owner, fault].into_iter().flatten().chain([status]).chain(tags));
        let shared_mark = |(mut key, mut value)| {
            self.texts([&mut key, &mut value]);
            (key, value)
        };
        *marks = std::mem::take(marks).into_iter().map(shared_mark).collect();
        match detail {
            Detail::Maas(hardware) => self.hardware(hardware),
            Detail::Nova(server) => {
                let names = [&mut server.pinned_zone, &mut server.node, &mut server.host_key, &mut server.task];
                self.texts(names.into_iter().flatten().chain(&mut server.security_groups));
                self.texts([&mut server.image, &mut server.user_id].into_iter().flatten());
                share(&mut self.shapes, &mut server.shape);
                server.security_groups.shrink_to_fit();
            }
        }
        machine.tags.shrink_to_fit();
        machine.addresses.shrink_to_fit();
        Arc::new(machine)
    }

    /// Frees the values that nothing uses any more. The others stay, so that old and new machines still share them.
    pub fn forget_unused(&mut self) {
        self.cached.retain(|_, machine| Arc::strong_count(machine) > 1);
        self.cached.shrink_to_fit();
        self.shapes.retain(|shape| Arc::strong_count(shape) > 1);
        self.hardware.retain(|hardware| Arc::strong_count(hardware) > 1);
        self.trait_lists.retain(|list| Arc::strong_count(list) > 1);
        // Last, because the values above hold texts.
        self.texts.retain(Text::is_shared);
    }

    /// Sorted.
    pub fn traits(&mut self, mut names: Vec<Text>) -> Arc<[Text]> {
        names.sort();
        self.texts(&mut names);
        let mut list = names.into();
        share(&mut self.trait_lists, &mut list);
        list
    }

    fn hardware(&mut self, hardware: &mut Arc<MaasMachine>) {
        let MaasMachine { domain, architecture, power_type, power_state, interfaces, disks, .. } =
            Arc::make_mut(hardware);
        self.texts([domain, architecture, power_type, power_state]);
        self.texts(disks.iter_mut().flat_map(|disk| &mut disk.tags));
        for interface in interfaces {
            let vlan = interface.vlan.iter_mut().flat_map(|vlan| [&mut vlan.fabric, &mut vlan.space]);
            self.texts(vlan.chain([&mut interface.name, &mut interface.kind]).chain(&mut interface.tags));
        }
        share(&mut self.hardware, hardware);
    }

    fn texts<'a>(&mut self, texts: impl IntoIterator<Item = &'a mut Text>) {
        texts.into_iter().for_each(|text| share(&mut self.texts, text));
    }
}

/// A file has each machine in full. Values are shared as they are read, so the copies are never all in memory.
pub(super) fn read_machines<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Arc<Machine>>, D::Error> {
    deserializer.deserialize_seq(Interner::default())
}

impl<'de> Visitor<'de> for Interner {
    type Value = Vec<Arc<Machine>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of machines")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut machines: A) -> Result<Self::Value, A::Error> {
        // An earlier release hid fewer secrets.
        let cleaned = |machine: Machine| Machine { marks: without_secrets(machine.marks), ..machine };
        std::iter::from_fn(|| machines.next_element().transpose()).map(|it| Ok(self.machine(cleaned(it?)))).collect()
    }
}
