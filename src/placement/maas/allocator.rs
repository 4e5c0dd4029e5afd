//! Simulates several allocate calls in a row. Each call sees what the earlier ones took.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::images::WantedImage;
use super::parameters::Parameters;
use super::ready::{self, MachineWithDetail};
use super::vm::Vm;
use super::{compose, composed, why_not};
use crate::estate::{Estate, Host, MAAS_DEFAULT, Maas, Machine, Missing, Phase, Text};
use crate::placement::answer::{Candidate, Fit, Pick, Position, host_names};
use crate::placement::builder::AnswerBuilder;
use crate::placement::filter::{Failures, Filters, HostFilters, sort_hosts};
use crate::placement::funnel::{Constraint, FunnelKind};
use crate::placement::inventory;
use crate::placement::outcome::{Allocation, Verdict};
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{Invalid, NoFit, Unknown};
use crate::placement::refusal::Refusal;
use crate::placement::spread::{Allocator, Target};
use crate::placement::ties::Ties;

pub(super) struct MaasAllocator<'a> {
    pub estate: &'a Estate,
    pub maas: &'a Maas,
    pub parameters: &'a Parameters,
    pub vm: Rc<Vm>,
    /// Juju composes it, and labels it with the zone that it wanted.
    pub by_juju: bool,
    pub ready_filters: Filters<'a, MachineWithDetail<'a>, ()>,
    /// The positions of the Ready machines in MAAS's order, and what each fails.
    pub ready: Vec<usize>,
    pub ready_failures: Vec<Failures>,
    pub host_filters: HostFilters<'a>,
    pub host_failures: Vec<Failures>,
    /// Whether any call found no Ready machine. This includes a zone that a spread then skipped.
    pub ready_ran_out: bool,
    /// Whether composing affects the verdict.
    pub composes: bool,
    pub unchecked: Vec<Constraint>,
    /// By host name, a constraint that a VM on that host may break.
    broken: HashMap<&'a Text, Constraint>,
    default_zone: Text,
    taken: Vec<bool>,
    /// By host, how many more VMs it can take.
    room: Vec<usize>,
    available_by_target: HashMap<Target<'a>, Available>,
}

/// The machines and hosts that match one target.
struct Available {
    /// Indexes into `ready`, the cheapest last.
    machines: Vec<usize>,
    hosts: Vec<usize>,
    /// MAAS fills hosts in an order that cannot be read, so each VM may be on any of them.
    vm: Pick,
}

enum Next {
    Ready(usize),
    Compose { host: usize, vm: Pick },
}

fn cost(machine: &Machine) -> u64 {
    machine.cores.saturating_mul(1024).saturating_add(machine.memory_mib)
}

impl<'a> MaasAllocator<'a> {
    pub fn new(query: &PlacementQuery<'a>, maas: &'a Maas, parameters: &'a Parameters) -> Result<Self, Invalid> {
        let (estate, by_juju) = (query.estate, query.requirements.must_be_vm);
        let (ready_filters, unchecked) = ready::filters(parameters, estate, maas)?;
        let available =
            estate.machines.iter().enumerate().filter(|(_, m)| m.phase == Phase::Ready && !m.locked && !by_juju);
        let mut by_cost = Vec::new();
        for (at, machine) in available {
            by_cost.extend(machine.maas().map(|detail| (cost(machine), at, ready_filters.failures((machine, detail)))));
        }
        by_cost.sort_unstable();
        let (ready, ready_failures): (Vec<_>, _) = by_cost.into_iter().map(|(_, at, failures)| (at, failures)).unzip();
        let vm = Rc::new(Vm::of(parameters, maas)?);
        let host_filters = compose::filters(query, maas, parameters, vm.clone())?;
        Ok(MaasAllocator {
            host_failures: (0..estate.hosts.len()).map(|at| host_filters.failures(at)).collect(),
            room: estate.hosts.iter().map(|host| vm.how_many_fit(host).unwrap_or(0)).collect(),
            broken: composed::broken_constraints(estate, maas, parameters, &vm)?,
            taken: vec![false; ready.len()],
            ready_ran_out: false,
            composes: false,
            default_zone: MAAS_DEFAULT.into(),
            available_by_target: HashMap::new(),
            estate,
            maas,
            parameters,
            vm,
            by_juju,
            ready_filters,
            ready,
            ready_failures,
            host_filters,
            unchecked,
        })
    }

    pub fn may_compose(&self) -> bool {
        self.parameters.get("system_id").is_none()
    }

    /// Why a VM on this host would be wrong, even if its zone label were fixed.
    pub fn wrong_host(&self, host: &Host) -> Option<Refusal> {
        let lacked_tag = || {
            self.parameters.values("tags").iter().find(|tag| host.vm_host().is_some_and(|vm| !vm.tags.contains(tag)))
        };
        if !self.parameters.admit("zone", "not_in_zone", &host.zone) {
            Some(Refusal::OtherZone { zone: host.zone.clone() })
        } else if !host.pools.iter().all(|pool| self.parameters.admit("pool", "not_in_pool", pool)) {
            Some(Refusal::OtherPool)
        } else {
            let broken = || self.broken.get(&host.name).cloned().map(|constraint| Refusal::MayBreak { constraint });
            lacked_tag().filter(|_| self.by_juju).cloned().map(|tag| Refusal::LacksTag { tag }).or_else(broken)
        }
    }

    /// Why a VM on the host would not be what was asked for.
    fn misplacement(&self, host: &Host, target: Target) -> Option<Refusal> {
        let named = matches!(target, Target::Hostname(_)) || self.parameters.get("name").is_some();
        let zone = if let Target::Zone(zone) = target { Some(zone) } else { None };
        let label_passes = self.parameters.admit("zone", "not_in_zone", &self.default_zone)
            && zone.is_none_or(|zone| zone == MAAS_DEFAULT);
        self.wrong_host(host).or_else(|| match self.by_juju {
            true => zone.is_some_and(|zone| host.zone != *zone).then(|| Refusal::OtherZone { zone: host.zone.clone() }),
            false if named => Some(Refusal::NewName),
            false => (!label_passes).then_some(Refusal::DefaultZoneLabel),
        })
    }

    fn find_available(&self, target: Target) -> Available {
        let estate = self.estate;
        let ignored =
            if target.zone().is_none() && target != Target::Anywhere { self.ready_filters.bits(&["zone"]) } else { 0 };
        let matches_target = |index: &usize| {
            let machine = &estate.machines[self.ready[*index]];
            match target {
                Target::Anywhere => true,
                Target::Zone(zone) | Target::SpreadZone(zone) => machine.zone.as_ref() == Some(zone),
                Target::Hostname(name) => ready::is_named(machine, name),
                Target::SystemId(id) => machine.id == *id,
            }
        };
        let machines =
            self.ready_failures.iter().positions(|failures| failures & !ignored == 0).filter(matches_target).rev();
        let composes = self.may_compose() && !matches!(target, Target::SystemId(_));
        let in_zone = |at: &usize| self.by_juju || target.zone().is_none_or(|zone| estate.hosts[*at].zone == *zone);
        let hosts =
            self.host_failures.iter().positions(|failures| composes && *failures == 0).filter(in_zone).collect_vec();
        let records = hosts.iter().map(|&at| &estate.hosts[at]).collect_vec();
        let label = target.zone().filter(|_| self.by_juju).unwrap_or(&self.default_zone);
        let vm =
            Pick::new_vm(&records, Some(label), records.iter().all(|host| self.misplacement(host, target).is_none()));
        Available { machines: machines.collect(), hosts, vm }
    }

    fn next(&mut self, target: Target<'a>) -> Option<Next> {
        if !self.available_by_target.contains_key(&target) {
            self.available_by_target.insert(target, self.find_available(target));
        }
        let available = self.available_by_target.get_mut(&target)?;
        while available.machines.pop_if(|index| self.taken[*index]).is_some() {}
        while available.hosts.pop_if(|at| self.room[*at] == 0).is_some() {}
        self.ready_ran_out |= available.machines.is_empty();
        let compose = || available.hosts.last().map(|&host| Next::Compose { host, vm: available.vm.clone() });
        available.machines.last().map(|&index| Next::Ready(index)).or_else(compose)
    }

    /// Lets `ties` choose what comes next: among the cheapest Ready machines, or else among the hosts with room.
    fn break_tie(&mut self, target: Target<'a>, ties: &Ties) -> Option<()> {
        self.next(target)?;
        let Available { machines, hosts, .. } = self.available_by_target.get_mut(&target)?;
        let cost_of = |index: &usize| cost(&self.estate.machines[self.ready[*index]]);
        let (lowest, mut tied) = (machines.last().map(cost_of), Vec::new());
        let chosen = ties.choose(|| {
            tied = match lowest {
                Some(lowest) => machines.iter().positions(|at| !self.taken[*at] && cost_of(at) == lowest).collect(),
                None => hosts.iter().positions(|at| self.room[*at] > 0).collect(),
            };
            tied.len()
        })?;
        let list = if lowest.is_some() { machines } else { hosts };
        list[*tied.get(chosen)?..].rotate_left(1);
        Some(())
    }

    /// The hosts with room that are where the request wants its machine, whether or not MAAS would try them.
    pub fn suitable_hosts(&self) -> impl Iterator<Item = &'a Host> {
        let (zone, wanted) =
            (self.host_filters.bits(&["zone"]), self.composes && self.parameters.get("name").is_none());
        let with_room = self.host_failures.iter().positions(move |failures| wanted && failures & !zone == 0);
        with_room.map(|at| &self.estate.hosts[at]).filter(|host| self.wrong_host(host).is_none())
    }

    /// Why VM hosts that might take the VM cannot be seen.
    pub fn hidden_hosts(&self) -> Option<Unknown> {
        let (estate, network) = (self.estate, self.host_filters.bits(&["interfaces"]));
        let is_hidden = |at: &usize| self.host_filters.reason(*at, network) == Some(Refusal::HiddenMachine);
        let hidden = self.host_failures.iter().positions(|failures| *failures == network).filter(is_hidden);
        let hosts = hidden.map(|at| estate.hosts[at].name.clone()).collect_vec();
        let unread = estate.gap(Missing::Hosts).map(|error| Unknown::PartUnread { error: error.clone() });
        (!hosts.is_empty()).then_some(Unknown::NetworksNotVisible { hosts }).or(unread).filter(|_| self.may_compose())
    }

    /// Adds the matching machines and hosts, and the room left. Call it after the picks are made.
    pub fn count_matches(&mut self, query: &PlacementQuery, image: Option<&WantedImage>, builder: &mut AnswerBuilder) {
        let (estate, answer) = (self.estate, &mut builder.answer);
        let matching = self.ready_failures.iter().positions(|failures| *failures == 0).collect_vec();
        let eligible =
            self.host_failures.iter().positions(|failures| self.may_compose() && *failures == 0).collect_vec();
        answer.machines = matching.iter().map(|&index| estate.machines[self.ready[index]].id.clone()).collect();
        let new_vm = answer.picks.iter().find(|pick| pick.machine.is_none());
        answer.hosts = match new_vm {
            // A spread may start in any of its zones, so every eligible host is possible.
            Some(_) if query.new_machines.iter().all_equal() => {
                host_names(eligible.iter().map(|&at| &estate.hosts[at]))
            }
            pick => pick.map(|pick| pick.hosts.to_vec()).unwrap_or_default(),
        };

        self.composes =
            self.may_compose() && (new_vm.is_some() || (self.ready_ran_out && answer.verdict != Verdict::Fits));
        let as_asked = eligible.iter().all(|&at| self.misplacement(&estate.hosts[at], Target::Anywhere).is_none());
        // MAAS does not skip a machine that has no image, so the count ends at the first one.
        let deploys =
            |architecture: Option<&Text>| image.zip(architecture).is_none_or(|(image, own)| image.check(own).is_ok());
        let free =
            matching.iter().filter(|&&index| !self.taken[index]).map(|&index| &estate.machines[self.ready[index]]);
        let usable =
            free.clone().take_while(|machine| deploys(machine.maas().map(|detail| &detail.architecture))).count();
        let vms_count = as_asked
            && usable == free.count()
            && eligible.iter().all(|&at| deploys(self.vm.architecture_on(&estate.hosts[at])));
        answer.more = inventory::total(eligible.iter().filter(|_| vms_count).map(|&at| self.room[at]).chain([usable]));
        builder.suitable_hosts = host_names(self.suitable_hosts());
    }

    /// Adds the funnels and the candidates to the answer.
    pub fn list_candidates(&self, builder: &mut AnswerBuilder) {
        let (hosts, answer) = (&self.estate.hosts, &mut builder.answer);
        if !self.by_juju {
            answer.funnels.push(self.ready_filters.funnel(FunnelKind::ReadyMachines, &self.ready_failures));
        }
        let place = self.ready_filters.bits(&["zone", "not_in_zone", "pool", "not_in_pool"]);
        let suitable = self.ready.iter().zip(&self.ready_failures).filter(|(_, failures)| *failures & !place == 0);
        answer.candidates.extend(suitable.map(|(&at, &failures)| {
            let fit = if failures == 0 { Fit::Fits } else { Fit::No };
            Candidate { position: Position::Machine(at), fit, room: 1, refusal: None }
        }));
        if !self.may_compose() || hosts.is_empty() {
            return;
        }
        if self.composes {
            answer.funnels.push(self.host_filters.funnel(FunnelKind::VmHosts, &self.host_failures));
        }
        let room = |at: usize| self.vm.how_many_fit(&hosts[at]).unwrap_or(0);
        let mut candidates = self
            .host_filters
            .candidates(&self.host_failures, room, |at| self.misplacement(&hosts[at], Target::Anywhere));
        sort_hosts(&mut candidates, &self.host_failures, self.host_filters.bits(&["zone"]), |_| 0);
        answer.candidates.extend(candidates);
    }
}

impl<'a> Allocator<'a> for MaasAllocator<'a> {
    fn take(&mut self, target: Target<'a>, ties: &Ties) -> Option<Pick> {
        self.break_tie(target, ties);
        Some(match self.next(target)? {
            Next::Ready(index) => {
                self.taken[index] = true;
                let machine = &self.estate.machines[self.ready[index]];
                Pick::existing(machine, machine.zone.as_ref(), machine.pool.as_slice(), true)
            }
            Next::Compose { host, vm } => {
                self.room[host] -= 1;
                Pick { assumed_host: Some(self.estate.hosts[host].name.clone()), ..vm }
            }
        })
    }

    fn peek(&mut self, target: Target<'a>) -> Option<bool> {
        self.next(target).map(|next| !matches!(next, Next::Compose { vm, .. } if !vm.as_asked))
    }

    fn allocation(&self, pick: &Pick) -> Allocation {
        match pick.name.clone() {
            Some(machine) => Allocation::ReadyMachine { machine, location: pick.location() },
            None => {
                Allocation::ComposedVm { by_juju: self.by_juju, hosts: pick.hosts.clone(), location: pick.location() }
            }
        }
    }

    fn why_not(&self) -> NoFit {
        let estate = self.estate;
        let tries_hosts = self.by_juju || (self.may_compose() && !estate.hosts.is_empty());
        let is_in_place =
            |host: &Host| !matches!(self.wrong_host(host), Some(Refusal::OtherZone { .. } | Refusal::OtherPool));
        NoFit::NothingToAllocate {
            ready: (!self.by_juju)
                .then(|| why_not::no_ready_machine(estate, &self.ready_filters, &self.ready, &self.ready_failures)),
            compose: tries_hosts
                .then(|| why_not::no_vm_host(estate, &self.host_filters, &self.host_failures, is_in_place)),
        }
    }
}
