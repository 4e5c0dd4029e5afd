//! Repeats the request that a machine was made for.

use super::nova;
use crate::estate::{Detail, Estate, Machine, Phase, Text};
use crate::intent::Claims;
use crate::request::{Choice, Directive, Requirements};

/// The machine's imported request, with what Nova remembers of it. A MAAS machine with no imported request gives
/// its own size, zone and pool.
pub fn like(machine: &Machine, estate: &Estate, claims: &Claims) -> Requirements {
    let imported = claims.get(&machine.id).and_then(|claim| claim.requirements());
    let mut requirements = Requirements { count: None, ..imported.cloned().unwrap_or_default() };
    if let (Some(server), Some(nova)) = (machine.server(), estate.nova()) {
        let shape = &server.shape;
        let listed = nova.flavors.iter().any(|flavor| flavor.shape.name == shape.name);
        requirements.flavor = listed.then(|| shape.name.clone());
        (requirements.cores, requirements.mem_mib) = (!listed).then_some((shape.vcpus, shape.ram_mib)).unzip();
        (requirements.root_disk_mib, requirements.root_on_volume) = (None, server.boots_from_volume);
        (requirements.image, requirements.root_volume_gib) = (nova::image_name_or_id(server, nova), None);
        requirements.project = machine.owner.as_ref().map(|id| nova::project_name_or_id(nova, id));
        let group = nova.groups.iter().find(|group| group.members.contains(&machine.id));
        let is_unique = |name| nova.groups.iter().filter(|other| other.name == name).count() == 1;
        requirements.group =
            group.map(|group| if is_unique(group.name.clone()) { &group.name } else { &group.id }.clone());
        // For a server with no host, Nova reports the zone that was asked for.
        let unplaced = machine.zone.as_ref().filter(|_| estate.place_of(machine).zone.is_none());
        if requirements.directives.is_empty() && requirements.zones.is_empty() {
            requirements.directives.extend(server.pinned_zone.as_ref().or(unplaced).cloned().map(Directive::Zone));
        }
    } else if let (Some(maas), None) = (machine.maas(), imported) {
        let place = estate.place_of(machine);
        requirements.directives.extend(place.zone.cloned().map(Directive::Zone));
        requirements.pools = Choice::of(place.pools);
        requirements.arch = maas.architecture.split('/').next().filter(|arch| !arch.is_empty()).map(Into::into);
        requirements.cores = Some(machine.cores).filter(|cores| *cores > 0);
        requirements.mem_mib = Some(machine.memory_mib).filter(|mib| *mib > 0);
    }
    requirements
}

/// How a machine failed.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// Repeating the request may explain this.
    Fault { machine: Text, fault: Text },
    /// It got a host or an owner first, so placement is not the cause.
    AfterPlacement { machine: Text, fault: Text },
}

pub fn failure(machine: &Machine) -> Option<Failure> {
    let (name, fault) = (machine.name.clone(), machine.fault.clone());
    let was_placed = match machine.detail {
        Detail::Maas(_) => machine.owner.is_some(),
        Detail::Nova(_) => machine.host.is_some(),
    };
    Some(match machine.phase == Phase::Failed && was_placed {
        true => Failure::AfterPlacement { machine: name, fault: fault.unwrap_or_else(|| machine.status.clone()) },
        false => Failure::Fault { machine: name, fault: fault? },
    })
}
