//! Hosts and zones that a scenario treats as out of service.

use std::borrow::Cow;

use itertools::Itertools;

use super::scenario::Scenario;
use crate::estate::{Estate, HostState, Phase, Text};
use crate::placement::nova;
use crate::placement::outcome::Outcome;
use crate::placement::query::Context;
use crate::placement::reasons::{Invalid, Noun, Unknown};
use crate::request::Outage;

/// It is stored where the cloud's own words would be: as a host's reason, and as a machine's status.
const ASSUMED_OUT: &str = "assumed out of service";

/// The estate with these out of service. Its hosts and machines keep their positions.
pub(in crate::placement) fn without<'a>(
    outages: &[Outage],
    estate: &'a Estate,
    context: &Context,
) -> Result<Cow<'a, Estate>, Outcome> {
    if outages.is_empty() {
        return Ok(Cow::Borrowed(estate));
    }
    let mut scenario = Scenario::new(estate, *context);
    outages.iter().try_for_each(|outage| scenario.take_out(outage))?;
    Ok(Cow::Owned(scenario.estate))
}

/// The positions of the hosts, and of the MAAS machines that are named or are bare metal in the zone.
pub(super) fn find(outage: &Outage, estate: &Estate) -> Result<(Vec<usize>, Vec<usize>), Outcome> {
    let hosts = estate.hosts.iter();
    let machines = estate.maas().iter().flat_map(|_| &estate.machines).collect_vec().into_iter();
    match outage {
        Outage::Zone(zone) if !estate.zones.contains(zone) => {
            Err(Invalid::no_such(Noun::Zone, zone, &estate.zones).into())
        }
        Outage::Zone(zone) => Ok((
            hosts.positions(|host| host.zone == *zone).collect(),
            machines
                .positions(|machine| estate.host_position(machine).is_none() && machine.zone.as_ref() == Some(zone))
                .collect(),
        )),
        Outage::Host(name) => {
            let named = hosts.clone().positions(|host| {
                nova::is_called(host, name)
                    || estate.machine_under(host).is_some_and(|machine| machine.answers_to(name))
            });
            let found = (named.collect_vec(), machines.positions(|machine| machine.answers_to(name)).collect_vec());
            match found.0.is_empty() && found.1.is_empty() {
                false => Ok(found),
                true if estate.nova().is_some_and(|nova| !nova.sees_hosts) => Err(Unknown::HostsNotVisible.into()),
                true => Err(Invalid::no_such(Noun::Host, name, hosts.map(|host| &host.name)).into()),
            }
        }
    }
}

impl Scenario<'_> {
    /// No later step uses the host or zone. What runs there stays there. An error says that the name is not known.
    pub fn take_out(&mut self, outage: &Outage) -> Result<(), Outcome> {
        let (hosts, machines) = find(outage, &self.estate)?;
        self.take_out_positions(hosts, machines);
        Ok(())
    }

    pub(in crate::placement) fn take_out_positions(&mut self, hosts: Vec<usize>, mut machines: Vec<usize>) {
        for host in hosts {
            self.take_host_out(host);
            machines.extend(self.estate.maas().iter().flat_map(|_| self.estate.guests(host)));
        }
        machines.retain(|&position| self.estate.machines[position].phase == Phase::Ready);
        for position in machines {
            self.edit_machine(position, |machine| {
                (machine.phase, machine.status) = (Phase::Preparing, ASSUMED_OUT.into())
            });
        }
    }

    /// The host at this position takes no new VM.
    pub fn take_host_out(&mut self, host: usize) {
        self.edit_host(host, |host, _| host.state = HostState::Disabled(Some(Text::from(ASSUMED_OUT))));
    }
}
