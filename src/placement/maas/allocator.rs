//! A run of allocate calls against one snapshot.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::clauses::Clauses;
use super::compose::{self, Vm};
use super::ready::{self, Candidate};
use crate::estate::words::few;
use crate::estate::{Estate, Extent, Host, MAAS_DEFAULT, Maas, Phase, Text};
use crate::placement::sieve::{Failures, HostSieve, Sieve, sort_hosts};
use crate::placement::spread::{Aim, Allocator};
use crate::placement::{Draft, Fit, Halt, Pick, Query, Refusal, Spot, Subject, stock};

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
    /// Whether some call found nothing Ready.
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

impl<'a> Allocation<'a> {
    pub fn new(query: &Query<'a>, maas: &'a Maas, clauses: &'a Clauses) -> Result<Self, Halt> {
        let (estate, by_juju) = (query.estate, query.wish.must_be_vm);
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

    /// The next Ready machine for `aim`, or else a host with room and the VM on it.
    fn next(&mut self, aim: Aim<'a>) -> Option<Result<usize, (usize, &Pick)>> {
        if !self.offers.contains_key(&aim) {
            self.offers.insert(aim, self.offer(aim));
        }
        let offer = self.offers.get_mut(&aim)?;
        while offer.machines.pop_if(|index| self.taken[*index]).is_some() {}
        while offer.hosts.pop_if(|at| self.room[*at] == 0).is_some() {}
        self.composes |= offer.machines.is_empty();
        offer.machines.last().map(|index| Ok(*index)).or(offer.hosts.last().map(|at| Err((*at, &offer.vm))))
    }

    /// Fills in all of the answer but its picks and verdict.
    pub fn describe(&mut self, draft: &mut Draft) {
        let (estate, answer) = (self.estate, &mut draft.answer);
        let matching = self.ready_failures.iter().positions(|failures| *failures == 0).collect_vec();
        answer.machines = matching.iter().map(|&index| estate.machines[self.ready[index]].id.clone()).collect();
        let new_vm = answer.picks.iter().find(|pick| pick.machine.is_none());
        answer.hosts = new_vm.map(|pick| pick.hosts.to_vec()).unwrap_or_default();
        // Whether a zone that the spread only looked at has anything Ready is of no interest.
        self.composes = self.may_compose()
            && (new_vm.is_some() || (self.composes && answer.verdict != crate::placement::Verdict::Fits));

        if !self.by_juju {
            answer.funnels.push(self.ready_sieve.funnel("Ready machines", &self.ready_failures));
        }
        let place = self.ready_sieve.bits(&["zone", "not_in_zone", "pool", "not_in_pool"]);
        for (&at, &failures) in
            self.ready.iter().zip(&self.ready_failures).filter(|(_, failures)| *failures & !place == 0)
        {
            let fit = if failures == 0 { Fit::Fits } else { Fit::No };
            answer.spots.push(Spot { subject: Subject::Machine(at), fit, room: 1, refusal: None });
        }
        answer.more = matching.iter().filter(|&&index| !self.taken[index]).count();
        if !self.may_compose() || estate.hosts.is_empty() {
            return;
        }
        if self.composes {
            answer.funnels.push(self.host_sieve.funnel("VM hosts", &self.host_failures));
        }
        let room = |at: usize| self.vm.times(&estate.hosts[at]).unwrap_or(0);
        let mut hosts =
            self.host_sieve.spots(&self.host_failures, room, |at| self.astray(&estate.hosts[at], Aim::Anywhere));
        if hosts.iter().all(|spot| spot.fit != Fit::Elsewhere) {
            let left = self.host_failures.iter().positions(|failures| *failures == 0).map(|at| self.room[at]);
            answer.more = answer.more.saturating_add(stock::total(left));
        }
        sort_hosts(&mut hosts, &self.host_failures, self.host_sieve.bits(&["zone"]), |_| 0);
        answer.spots.extend(hosts);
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
        Some(match self.next(aim)?.map_err(|(at, vm)| (at, vm.clone())) {
            Ok(index) => {
                self.taken[index] = true;
                let machine = &self.estate.machines[self.ready[index]];
                Pick::existing(machine, machine.zone.as_ref(), machine.pool.as_slice(), true)
            }
            Err((at, vm)) => {
                self.room[at] -= 1;
                vm
            }
        })
    }

    fn peek(&mut self, aim: Aim<'a>) -> Option<bool> {
        self.next(aim).map(|next| next.err().is_none_or(|(_, vm)| vm.as_asked))
    }

    fn tell(&self, pick: &Pick) -> String {
        let Some(name) = &pick.name else {
            let who = if self.by_juju { "Juju" } else { "MAAS" };
            let hosts = match &*pick.hosts {
                few @ ([_] | [_, _]) => few.join(" or "),
                many => format!("one of {} hosts", many.len()),
            };
            let (pools, zone) = (pick.pools.iter().take(4).join(" or "), pick.zone.clone().unwrap_or_default());
            let more = if pick.pools.len() > 4 { " or another" } else { "" };
            return format!("{who} would compose a VM on {hosts}, in pool {pools}{more}, labelled zone {zone}");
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
