//! A run of allocate calls against one snapshot.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::clauses::Clauses;
use super::compose::{self, Vm};
use super::ready::{self, Candidate};
use crate::estate::words::few;
use crate::estate::{Estate, Extent, Host, MAAS_DEFAULT, Maas, Missing, Phase, Text};
use crate::placement::sieve::{Failures, HostSieve, Sieve, sort_hosts};
use crate::placement::spread::{Aim, Allocator};
use crate::placement::{Draft, Fit, Halt, Pick, Query, Refusal, Spot, Subject, Verdict, host_names, inventory};

pub(super) struct Allocation<'a> {
    pub estate: &'a Estate,
    pub maas: &'a Maas,
    pub clauses: &'a Clauses,
    pub vm: Rc<Vm>,
    /// Juju composes it, and labels it with the zone that it wanted.
    pub by_juju: bool,
    pub ready_sieve: Sieve<'a, Candidate<'a>, ()>,
    /// The positions of the Ready machines in MAAS's order, and what each fails.
    pub ready: Vec<usize>,
    pub ready_failures: Vec<Failures>,
    pub host_sieve: HostSieve<'a>,
    pub host_failures: Vec<Failures>,
    /// Whether some call found nothing Ready, if only in a zone that a spread passed over.
    pub ran_dry: bool,
    /// Whether composing bears on the verdict.
    pub composes: bool,
    pub unchecked: Vec<&'a Text>,
    default_zone: Text,
    taken: Vec<bool>,
    /// By host, how many more VMs it can take.
    room: Vec<usize>,
    offers: HashMap<Aim<'a>, Offer>,
}

/// What is there for one aim.
struct Offer {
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

impl<'a> Allocation<'a> {
    pub fn new(query: &Query<'a>, maas: &'a Maas, clauses: &'a Clauses) -> Result<Self, Halt> {
        let (estate, by_juju) = (query.estate, query.requirements.must_be_vm);
        let (ready_sieve, unchecked) = ready::sieve(clauses, estate, maas)?;
        let available =
            estate.machines.iter().enumerate().filter(|(_, m)| m.phase == Phase::Ready && !m.locked && !by_juju);
        let mut costed = Vec::new();
        for (at, machine) in available {
            let cost = machine.cores.saturating_mul(1024).saturating_add(machine.memory_mib);
            costed.extend(machine.maas().map(|detail| (cost, at, ready_sieve.failures((machine, detail)))));
        }
        costed.sort_unstable();
        let (ready, ready_failures): (Vec<_>, _) = costed.into_iter().map(|(_, at, failures)| (at, failures)).unzip();
        let vm = Rc::new(Vm::of(clauses)?);
        let host_sieve = compose::sieve(query, maas, clauses, vm.clone())?;
        Ok(Allocation {
            host_failures: (0..estate.hosts.len()).map(|at| host_sieve.failures(at)).collect(),
            room: estate.hosts.iter().map(|host| vm.times(host).unwrap_or(0)).collect(),
            taken: vec![false; ready.len()],
            ran_dry: false,
            composes: false,
            default_zone: MAAS_DEFAULT.into(),
            offers: HashMap::new(),
            estate,
            maas,
            clauses,
            vm,
            by_juju,
            ready_sieve,
            ready,
            ready_failures,
            host_sieve,
            unchecked,
        })
    }

    pub fn may_compose(&self) -> bool {
        self.clauses.get("system_id").is_none()
    }

    /// Why the host itself is not where the request wants its machine.
    pub fn wrong_place(&self, host: &Host) -> Option<Refusal> {
        let lacked_tag =
            || self.clauses.values("tags").iter().find(|tag| host.vm_host().is_some_and(|vm| !vm.tags.contains(tag)));
        if !self.clauses.admit("zone", "not_in_zone", &host.zone) {
            Some(Refusal::InZone(host.zone.clone()))
        } else if !host.pools.iter().all(|pool| self.clauses.admit("pool", "not_in_pool", pool)) {
            Some(Refusal::OutsidePool)
        } else {
            lacked_tag().filter(|_| self.by_juju).cloned().map(Refusal::LacksTag)
        }
    }

    /// Why a VM on the host would not be what was asked for.
    fn astray(&self, host: &Host, aim: Aim) -> Option<Refusal> {
        let named = matches!(aim, Aim::Hostname(_)) || self.clauses.get("name").is_some();
        let zone = if let Aim::Zone(zone) = aim { Some(zone) } else { None };
        let label_passes = self.clauses.admit("zone", "not_in_zone", &self.default_zone)
            && zone.is_none_or(|zone| zone == MAAS_DEFAULT);
        self.wrong_place(host).or_else(|| match self.by_juju {
            true => zone.is_some_and(|zone| host.zone != *zone).then(|| Refusal::InZone(host.zone.clone())),
            false if named => Some(Refusal::NewName),
            false => (!label_passes).then_some(Refusal::Mislabels),
        })
    }

    fn offer(&self, aim: Aim) -> Offer {
        let estate = self.estate;
        let excused = if aim.zone().is_none() && aim != Aim::Anywhere { self.ready_sieve.bits(&["zone"]) } else { 0 };
        let aimed_at = |index: &usize| {
            let machine = &estate.machines[self.ready[*index]];
            match aim {
                Aim::Anywhere => true,
                Aim::Zone(zone) | Aim::Turn(zone) => machine.zone.as_ref() == Some(zone),
                Aim::Hostname(name) => ready::is_named(machine, name),
                Aim::SystemId(id) => machine.id == *id,
            }
        };
        let machines = self.ready_failures.iter().positions(|failures| failures & !excused == 0).filter(aimed_at).rev();
        let composes = self.may_compose() && !matches!(aim, Aim::SystemId(_));
        let in_zone = |at: &usize| self.by_juju || aim.zone().is_none_or(|zone| estate.hosts[*at].zone == *zone);
        let hosts =
            self.host_failures.iter().positions(|failures| composes && *failures == 0).filter(in_zone).collect_vec();
        let records = hosts.iter().map(|&at| &estate.hosts[at]).collect_vec();
        let label = aim.zone().filter(|_| self.by_juju).unwrap_or(&self.default_zone);
        let vm = Pick::new_vm(&records, Some(label), records.iter().all(|host| self.astray(host, aim).is_none()));
        Offer { machines: machines.collect(), hosts, vm }
    }

    fn next(&mut self, aim: Aim<'a>) -> Option<Next> {
        if !self.offers.contains_key(&aim) {
            self.offers.insert(aim, self.offer(aim));
        }
        let offer = self.offers.get_mut(&aim)?;
        while offer.machines.pop_if(|index| self.taken[*index]).is_some() {}
        while offer.hosts.pop_if(|at| self.room[*at] == 0).is_some() {}
        self.ran_dry |= offer.machines.is_empty();
        let compose = || offer.hosts.last().map(|&host| Next::Compose { host, vm: offer.vm.clone() });
        offer.machines.last().map(|&index| Next::Ready(index)).or_else(compose)
    }

    /// The hosts with room that are where the request wants its machine, whether or not MAAS would try them.
    pub fn right_hosts(&self) -> impl Iterator<Item = &'a Host> {
        let (zone, wanted) = (self.host_sieve.bits(&["zone"]), self.composes && self.clauses.get("name").is_none());
        let with_room = self.host_failures.iter().positions(move |failures| wanted && failures & !zone == 0);
        with_room.map(|at| &self.estate.hosts[at]).filter(|host| self.wrong_place(host).is_none())
    }

    /// What hides VM hosts that might take it.
    pub fn blind_spot(&self) -> Option<String> {
        let (estate, network) = (self.estate, self.host_sieve.bits(&["interfaces"]));
        let is_hidden = |at: &usize| self.host_sieve.reason(*at, network) == Some(Refusal::HiddenMachine);
        let hidden = self.host_failures.iter().positions(|failures| *failures == network).filter(is_hidden);
        let hidden = Some(few(hidden.map(|at| &estate.hosts[at].name))).filter(|hosts| !hosts.is_empty());
        let unread = estate.gap(Missing::Hosts);
        let reason = hidden.map(|hosts| format!("this account cannot see the networks of {hosts}"));
        reason.or(unread.map(Text::to_string)).filter(|_| self.may_compose())
    }

    /// Fills in the candidates and the room left, once the picks are made.
    pub fn summarise(&mut self, query: &Query, draft: &mut Draft) {
        let (estate, answer) = (self.estate, &mut draft.answer);
        let matching = self.ready_failures.iter().positions(|failures| *failures == 0).collect_vec();
        let eligible =
            self.host_failures.iter().positions(|failures| self.may_compose() && *failures == 0).collect_vec();
        answer.machines = matching.iter().map(|&index| estate.machines[self.ready[index]].id.clone()).collect();
        let new_vm = answer.picks.iter().find(|pick| pick.machine.is_none());
        answer.hosts = match new_vm {
            // A spread may come to any of its zones first.
            Some(_) if query.new_machines.iter().all_equal() => {
                host_names(eligible.iter().map(|&at| &estate.hosts[at]))
            }
            pick => pick.map(|pick| pick.hosts.to_vec()).unwrap_or_default(),
        };

        self.composes = self.may_compose() && (new_vm.is_some() || (self.ran_dry && answer.verdict != Verdict::Fits));
        let as_asked = eligible.iter().all(|&at| self.astray(&estate.hosts[at], Aim::Anywhere).is_none());
        let new_vms = eligible.iter().filter(|_| as_asked).map(|&at| self.room[at]);
        answer.more = inventory::total(new_vms.chain([matching.iter().filter(|&&index| !self.taken[index]).count()]));
        draft.right_hosts = host_names(self.right_hosts());
    }

    /// Fills in the funnels, and what was found of each candidate.
    pub fn survey(&self, draft: &mut Draft) {
        let (hosts, answer) = (&self.estate.hosts, &mut draft.answer);
        if !self.by_juju {
            answer.funnels.push(self.ready_sieve.funnel("Ready machines", &self.ready_failures));
        }
        let place = self.ready_sieve.bits(&["zone", "not_in_zone", "pool", "not_in_pool"]);
        let suitable = self.ready.iter().zip(&self.ready_failures).filter(|(_, failures)| *failures & !place == 0);
        answer.spots.extend(suitable.map(|(&at, &failures)| {
            let fit = if failures == 0 { Fit::Fits } else { Fit::No };
            Spot { subject: Subject::Machine(at), fit, room: 1, refusal: None }
        }));
        if !self.may_compose() || hosts.is_empty() {
            return;
        }
        if self.composes {
            answer.funnels.push(self.host_sieve.funnel("VM hosts", &self.host_failures));
        }
        let room = |at: usize| self.vm.times(&hosts[at]).unwrap_or(0);
        let mut spots = self.host_sieve.spots(&self.host_failures, room, |at| self.astray(&hosts[at], Aim::Anywhere));
        sort_hosts(&mut spots, &self.host_failures, self.host_sieve.bits(&["zone"]), |_| 0);
        answer.spots.extend(spots);
    }

    fn why_nothing_is_ready(&self) -> String {
        let funnel = self.ready_sieve.funnel("", &self.ready_failures);
        let statuses =
            self.estate.machines.iter().map(|machine| {
                if machine.locked && machine.phase == Phase::Ready { "locked" } else { &machine.status }
            });
        match funnel.steps.iter().find(|(_, left)| *left == 0) {
            Some((condition, _)) if funnel.start > 0 => format!("no Ready machine is left after {condition}"),
            _ if self.estate.extent != Extent::Whole || self.estate.machines.is_empty() => "no machine is Ready".into(),
            _ => {
                let counts =
                    statuses.counts().into_iter().sorted_by_key(|(status, count)| (usize::MAX - count, *status));
                format!("no machine is Ready ({})", few(counts.map(|(status, count)| format!("{count} {status}"))))
            }
        }
    }
}

impl<'a> Allocator<'a> for Allocation<'a> {
    fn take(&mut self, aim: Aim<'a>) -> Option<Pick> {
        Some(match self.next(aim)? {
            Next::Ready(index) => {
                self.taken[index] = true;
                let machine = &self.estate.machines[self.ready[index]];
                Pick::existing(machine, machine.zone.as_ref(), machine.pool.as_slice(), true)
            }
            Next::Compose { host, vm } => {
                self.room[host] -= 1;
                vm
            }
        })
    }

    fn peek(&mut self, aim: Aim<'a>) -> Option<bool> {
        self.next(aim).map(|next| !matches!(next, Next::Compose { vm, .. } if !vm.as_asked))
    }

    fn tell(&self, pick: &Pick) -> String {
        let Some(name) = &pick.name else {
            let who = if self.by_juju { "Juju" } else { "MAAS" };
            let either = |names: &[Text], noun: &str| match names {
                [_] | [_, _] => names.join(" or "),
                many => format!("any of {} {noun}", many.len()),
            };
            let (hosts, pools) = (either(&pick.hosts, "hosts"), either(&pick.pools, "pools"));
            let (pool, zone) = (if pick.pools.len() > 2 { "" } else { "pool " }, pick.zone.clone().unwrap_or_default());
            return format!("{who} would compose a VM on {hosts}, in {pool}{pools}, labelled zone {zone}");
        };
        format!("MAAS would allocate {name}, in {}", pick.place())
    }

    fn why_not(&self) -> String {
        let no_host = match self.host_sieve.nearest_miss(&self.host_failures, self.estate) {
            Some(miss) => format!("no VM host can compose it: {miss}"),
            None if self.estate.hosts.is_empty() => "there is no VM host".into(),
            None => "there is no VM host in that zone".into(),
        };
        match (self.by_juju, self.may_compose() && !self.estate.hosts.is_empty()) {
            (true, _) => no_host,
            (false, true) => format!("{}, and {no_host}", self.why_nothing_is_ready()),
            (false, false) => self.why_nothing_is_ready(),
        }
    }
}
