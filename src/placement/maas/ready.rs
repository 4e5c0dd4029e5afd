//! Step one of allocate: checks that the constraints are valid, and tests Ready machines against them.

use itertools::Itertools;

use super::network::{self, Interfaces};
use super::parameters::{Parameter, Parameters};
use super::storage;
use crate::estate::{Estate, Interface, Maas, MaasMachine, Machine, Text};
use crate::placement::filter::Filters;
use crate::placement::funnel::Constraint;
use crate::placement::reasons::{Invalid, Noun};

pub(super) type MachineWithDetail<'a> = (&'a Machine, &'a MaasMachine);
type Test<'a> = Box<dyn Fn(&Machine, &MaasMachine) -> bool + 'a>;

const POWER_STATES: [&str; 4] = ["on", "off", "unknown", "error"];

/// The filters, and the constraints that cannot be checked because the API does not show enough.
pub(super) fn filters<'a>(
    parameters: &'a Parameters,
    estate: &Estate,
    maas: &Maas,
) -> Result<(Filters<'a, MachineWithDetail<'a>, ()>, Vec<Constraint>), Invalid> {
    let (mut filters, mut unchecked) = (Filters::new(), Vec::new());
    for parameter in &parameters.constraints {
        let Some(test) = test(parameter, estate, maas)? else {
            unchecked.push(parameter.constraint());
            continue;
        };
        let negated = parameter.key.starts_with("not_");
        let fails = move |(machine, detail): MachineWithDetail| (test(machine, detail) == negated).then_some(());
        filters.add_constraint(parameter.key, parameter.written.clone(), fails);
    }
    Ok((filters, unchecked))
}

/// For a `not_` parameter, the test of what is excluded.
pub(super) fn test<'a>(parameter: &'a Parameter, estate: &Estate, maas: &Maas) -> Result<Option<Test<'a>>, Invalid> {
    let values = &parameter.values;
    let among = move |name: &Option<Text>| name.as_ref().is_some_and(|name| values.contains(name));
    let on_any_interface = |test: Box<dyn Fn(&Interface) -> bool + 'a>| -> Test<'a> {
        Box::new(move |_, detail| detail.interfaces.iter().any(&test))
    };
    Ok(Some(match parameter.key {
        "zone" | "not_in_zone" => {
            all_known(Noun::Zone, values, &estate.zones)?;
            Box::new(move |machine, _| among(&machine.zone))
        }
        "pool" | "not_in_pool" => {
            all_known(Noun::Pool, values, &estate.pools)?;
            Box::new(move |machine, _| among(&machine.pool))
        }
        "tags" => {
            let words = values.iter().flat_map(|value| value.split([',', ' ']));
            let tags = words.filter_map(|word| Text::from(word).filled()).collect_vec();
            maas.tags.iter().try_for_each(|known| all_known(Noun::Tag, &tags, known))?;
            Box::new(move |machine, _| tags.iter().all(|tag| machine.tags.contains(tag)))
        }
        "not_tags" => Box::new(move |machine, _| values.iter().any(|tag| machine.tags.contains(tag))),
        "arch" => {
            let wanted = architectures(values, maas)?;
            Box::new(move |_, detail| wanted.iter().any(|wanted| covers(wanted, &detail.architecture)))
        }
        "not_arch" => Box::new(move |_, detail| values.contains(&detail.architecture)),
        "name" => Box::new(move |machine, _| values.iter().all(|name| is_named(machine, name))),
        "system_id" => Box::new(move |machine, _| values.contains(&machine.id)),
        "pod" | "not_pod" => Box::new(move |machine, _| among(&machine.host)),
        "pod_type" | "not_pod_type" => Box::new(move |_, detail| values.contains(&detail.power_type)),
        "owner" | "not_owner" => Box::new(move |machine, _| among(&machine.owner)),
        "power_state" | "not_power_state" => {
            all_known(Noun::PowerState, values, &POWER_STATES.map(Text::from))?;
            Box::new(move |_, detail| values.contains(&detail.power_state))
        }
        "cpu_count" | "mem" | "cpu_speed" | "link_speed" => {
            let least = least(parameter)?;
            match parameter.key {
                "cpu_count" => Box::new(move |machine, _| machine.cores as f64 >= least),
                "mem" => Box::new(move |machine, _| machine.memory_mib as f64 >= least),
                "cpu_speed" => Box::new(move |_, detail| detail.cpu_mhz as f64 >= least),
                _ => on_any_interface(Box::new(move |interface| interface.link_speed as f64 >= least)),
            }
        }
        "fabrics" | "not_fabrics" => {
            on_any_interface(Box::new(move |nic| nic.vlan.as_ref().is_some_and(|vlan| values.contains(&vlan.fabric))))
        }
        "vlans" | "not_vlans" => {
            let Some(vids) = values.iter().map(|value| network::vid(value)).collect::<Option<Vec<_>>>() else {
                return Ok(None);
            };
            on_any_interface(Box::new(move |nic| nic.vlan.as_ref().is_some_and(|vlan| vids.contains(&vlan.vid))))
        }
        "subnets" | "not_subnets" => {
            let Some(ids) = network::subnets(values, maas)? else { return Ok(None) };
            if ids.is_empty() {
                return Err(Invalid::NoMatchingSubnet { key: parameter.key, specifiers: values.clone() });
            }
            let linked = |detail: &MaasMachine, id| detail.interfaces.iter().any(|nic| nic.subnets.contains(&id));
            match parameter.key {
                "subnets" => Box::new(move |_, detail| ids.iter().all(|id| linked(detail, *id))),
                _ => Box::new(move |_, detail| ids.iter().any(|id| linked(detail, *id))),
            }
        }
        "interfaces" => match Interfaces::parse(parameter.last(), maas)? {
            Some(wanted) => Box::new(move |_, detail| wanted.unmet(&detail.interfaces).is_none()),
            None => return Ok(None),
        },
        "storage" => match storage::parse(parameter.last())? {
            wanted if wanted.iter().any(storage::Volume::is_partition) => return Ok(None),
            wanted => Box::new(move |_, detail| storage::is_met(&wanted, &detail.disks)),
        },
        _ => return Ok(None),
    }))
}

fn all_known(noun: Noun, names: &[Text], known: &[Text]) -> Result<(), Invalid> {
    names.iter().find(|name| !known.contains(name)).map_or(Ok(()), |name| Err(Invalid::no_such(noun, name, known)))
}

pub(super) fn is_named(machine: &Machine, name: &str) -> bool {
    machine.answers_to(name) && (machine.id != name || machine.name == name)
}

/// Of several minimums, MAAS uses the smallest.
pub(super) fn least(parameter: &Parameter) -> Result<f64, Invalid> {
    let number = |value: &Text| {
        let parsed = value.trim().parse().ok().filter(|number: &f64| number.is_finite());
        parsed.ok_or_else(|| Invalid::NotANumber { key: parameter.key, value: value.clone() })
    };
    parameter.values.iter().try_fold(f64::MAX, |least, value| Ok(least.min(number(value)?)))
}

/// `amd64` covers every `amd64/…`.
pub(super) fn covers(wanted: &str, architecture: &str) -> bool {
    architecture.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The matching architectures that have a boot image. If the images could not be listed, the values themselves.
pub(super) fn architectures(values: &[Text], maas: &Maas) -> Result<Vec<Text>, Invalid> {
    let Some(usable) = &maas.architectures else { return Ok(values.to_vec()) };
    let mut wanted = Vec::new();
    for value in values {
        let family = if value == "arm" { "armhf" } else { value };
        let before = wanted.len();
        wanted.extend(usable.iter().filter(|architecture| covers(family, architecture)).cloned());
        if wanted.len() == before {
            return Err(Invalid::NoBootImage { architecture: value.clone() });
        }
    }
    Ok(wanted)
}
