//! What a flavor asks of Placement, and whether a host's providers have it.

use itertools::Itertools;

use crate::estate::{ComputeHost, DISK, Host, Inventory, MEMORY, Nova, PCPU, Shape, Text, VCPU};
use crate::placement::refusal::Refusal;
use crate::placement::{inventory, specs};

/// An amount that must come from one provider.
#[derive(Clone)]
pub(in crate::placement) struct Need {
    pub class: Text,
    pub amount: u64,
    /// The traits that its provider must have (true) or lack (false).
    traits: Vec<(Text, bool)>,
    /// Whether a filter makes the scheduler choose the provider anew for each server of a request.
    pub is_chosen_anew: bool,
}

pub(in crate::placement) fn needs(shape: &Shape, on_volume: bool) -> Vec<Need> {
    let need = |group: &str, class: &str, amount| {
        // In the unnamed group, any provider may be the one with a required trait.
        let own = specs::traits(shape).filter(|spec| spec.group == group && !(spec.required && group.is_empty()));
        let traits = own.map(|spec| (spec.name.into(), spec.required)).collect();
        Need { class: class.into(), amount, traits, is_chosen_anew: false }
    };
    let written = shape.specs.iter().filter_map(|(key, value)| {
        let (group, class) = specs::grouped(key, "resources")?;
        Some(need(group, class, value.trim().parse().ok()?))
    });
    let written = written.collect_vec();
    let is_written = |classes: &[&str]| written.iter().any(|need| classes.contains(&need.class.as_str()));
    let spec_is = |key: &str, value: &str| shape.specs.get(key).is_some_and(|own| own == value);
    let cpu = match spec_is("hw:cpu_policy", "dedicated") {
        true => need("", PCPU, shape.vcpus.saturating_add(spec_is("hw:emulator_threads_policy", "isolate").into())),
        false => need("", VCPU, shape.vcpus),
    };
    let root = if on_volume { 0 } else { shape.root_gb };
    let disk = root.saturating_add(shape.ephemeral_gb).saturating_add(shape.swap_mib.div_ceil(1024));
    let implied = [
        (!is_written(&[VCPU, PCPU])).then_some(cpu),
        (!is_written(&[MEMORY])).then(|| need("", MEMORY, shape.ram_mib)),
        (!is_written(&[DISK])).then(|| need("", DISK, disk)),
    ];
    implied.into_iter().flatten().chain(written).filter(|need| need.amount > 0).collect()
}

impl Need {
    pub(super) fn device(class: Text, traits: Vec<Text>, is_chosen_anew: bool) -> Need {
        Need { class, amount: 1, traits: traits.into_iter().map(|name| (name, true)).collect(), is_chosen_anew }
    }

    /// Whether the host's own providers must supply it, because no shared disk can.
    pub(super) fn is_local(&self, host: &Host, nova: &Nova) -> bool {
        self.class != DISK || nova.shared_disk(host).is_none()
    }

    fn providers<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = &'a Inventory> {
        let has = move |inventory: &Inventory, name: &Text| match inventory.traits.is_empty() {
            true => host.compute().is_some_and(|compute| compute.has_trait(name)),
            false => inventory.traits.contains(name),
        };
        host.inventories_of(&self.class)
            .filter(move |inventory| self.traits.iter().all(|(name, wanted)| has(inventory, name) == *wanted))
    }

    /// The positions of its providers among the host's inventories.
    pub(super) fn provider_positions(&self, host: &Host) -> Vec<usize> {
        self.providers(host).filter_map(|provider| host.inventories.element_offset(provider)).collect()
    }

    /// Why it would not fit the host even if that were empty.
    pub(super) fn never_fits(&self, host: &Host) -> Option<Refusal> {
        let mut refusal = None;
        for inventory in self.providers(host) {
            // An inventory that is wholly reserved may be given back.
            refusal = Some(inventory::never_fits(inventory, self.amount).filter(|_| inventory.capacity > 0)?);
        }
        refusal.or_else(|| Some(self.no_provider(host)))
    }

    fn no_provider(&self, host: &Host) -> Refusal {
        let required = self.traits.iter().filter(|(_, wanted)| *wanted).map(|(name, _)| name.clone());
        let traits = required.filter(|_| host.inventories_of(&self.class).next().is_some()).collect_vec();
        let class = self.class.clone();
        if traits.is_empty() { Refusal::NoInventory { class } } else { Refusal::NoProviderWithTraits { class, traits } }
    }

    fn refusal_of(&self, provider: &Inventory, host: &Host) -> Option<Refusal> {
        let is_node = host.compute().is_some_and(ComputeHost::is_ironic);
        match (provider.capacity, provider.used) {
            (_, 1..) if is_node && provider.free() == 0 => Some(Refusal::NodeInUse),
            (0, _) if is_node => Some(Refusal::NodeReserved),
            (0, _) => Some(Refusal::AllReserved { class: self.class.clone() }),
            _ => inventory::how_many_fit(provider, self.amount).err(),
        }
    }

    fn room(&self, host: &Host) -> Result<Room, Refusal> {
        let fitting = self.providers(host).filter_map(|inventory| inventory::how_many_fit(inventory, self.amount).ok());
        let add =
            |room: Room, times| Room { total: room.total.saturating_add(times), at_once: room.at_once.max(times) };
        match fitting.fold(Room::default(), add) {
            Room { total: 0, .. } => {
                let roomiest = self.providers(host).max_by_key(|inventory| inventory::most_free(inventory));
                let refusal = roomiest.and_then(|inventory| self.refusal_of(inventory, host));
                Err(refusal.unwrap_or_else(|| self.no_provider(host)))
            }
            room if self.is_chosen_anew => Ok(Room { at_once: room.total, ..room }),
            room => Ok(room),
        }
    }
}

/// How many servers fit on a host.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    pub total: usize,
    /// Within one request the scheduler claims the same providers for every server.
    pub at_once: usize,
}

/// The room on each host. If a host has none, the error says why.
pub(super) fn rooms(needs: &[Need], hosts: &[Host]) -> Vec<Result<Room, Refusal>> {
    // Needs of one class share its inventories. Those that ask for the same traits, or for more, share some of them.
    let sharing = needs.iter().filter(|need| needs.iter().filter(|other| other.class == need.class).count() > 1);
    let classes = sharing.clone().map(|need| &need.class).unique();
    let any_provider = classes.map(|class| Need::device(class.clone(), Vec::new(), false));
    let with_traits = sharing.filter(|need| !need.traits.is_empty()).unique_by(|need| (&need.class, &need.traits));
    let sum_of_sharers = |pool: Need| {
        let shares = |need: &&Need| need.class == pool.class && pool.traits.iter().all(|own| need.traits.contains(own));
        let amounts = needs.iter().filter(shares).map(|need| need.amount).collect_vec();
        (amounts.len() > 1).then(|| Need { amount: amounts.into_iter().fold(0, u64::saturating_add), ..pool.clone() })
    };
    let shared = any_provider.chain(with_traits.cloned()).filter_map(sum_of_sharers).collect_vec();
    let room = |host: &Host| {
        let together = shared.iter().map(|pool| {
            let sum = |figure: fn(&Inventory) -> u64| pool.providers(host).map(figure).fold(0, u64::saturating_add);
            let (free, capacity) = (sum(Inventory::free), sum(|inventory| inventory.capacity));
            match (free / pool.amount) as usize {
                0 => Err(Refusal::NotEnoughFree { class: pool.class.clone(), free, capacity, needed: pool.amount }),
                times => Ok(Room { total: times, at_once: times }),
            }
        });
        let least = |a: Room, b: Room| Room { total: a.total.min(b.total), at_once: a.at_once.min(b.at_once) };
        let unlimited = Room { total: usize::MAX, at_once: usize::MAX };
        needs.iter().map(|need| need.room(host)).chain(together).fold_ok(unlimited, least)
    };
    hosts.iter().map(room).collect()
}
