//! Commands that ask for the same, and cannot stray.

use itertools::Itertools;

use super::allocator::Allocation;
use crate::estate::words::shell;
use crate::estate::{Host, MAAS_DEFAULT, Machine, Text};
use crate::placement::{Draft, Query, inventory};
use crate::request::{Directive, JujuCommand, RequestKind};

/// `machines` are asked for by id, and the rest as new VMs on the `right` hosts.
pub(super) fn give(query: &Query, allocation: &Allocation, machines: &[&Machine], right: &[&Host], draft: &mut Draft) {
    let wanted = query.new_machines.len();
    let room = inventory::total(right.iter().map(|host| allocation.vm.times(host).unwrap_or(0)));
    let (commands, vms) = match &query.request.juju {
        Some(command) => (for_juju(query, command, machines), 0),
        None => {
            let vms = wanted.saturating_sub(machines.len()).min(room);
            (for_maas(query, allocation, machines, right, vms), vms)
        }
    };
    let covered = machines.len() + vms;
    if !commands.is_empty() && covered < wanted {
        draft.warn(format!("the strict commands get only {covered} of the {wanted} machines"));
    }
    draft.answer.commands = commands.into_iter().map(Text::from).collect();
}

fn for_juju(query: &Query, command: &JujuCommand, machines: &[&Machine]) -> Vec<String> {
    // Juju cannot be told which new machine to put a container on.
    let has_containers = query.new_machines.iter().flatten().any(|to| matches!(to, Directive::Container { .. }));
    if machines.is_empty() || has_containers {
        return Vec::new();
    }
    let ids = machines.iter().map(|machine| format!("system-id={}", machine.id));
    match command {
        JujuCommand::AddMachine(start) => ids.map(|id| format!("{start} {}", shell([id]))).collect(),
        JujuCommand::WithTo(start) => {
            let targets = query.on_existing.iter().map(ToString::to_string).chain(ids).collect_vec();
            let count = if targets.len() > 1 { format!(" -n {}", targets.len()) } else { String::new() };
            vec![format!("{start}{count} --to {}", targets.iter().map(|target| shell([target])).join(","))]
        }
    }
}

fn for_maas(query: &Query, allocation: &Allocation, machines: &[&Machine], right: &[&Host], vms: usize) -> Vec<String> {
    let clauses = allocation.clauses;
    let profile = match query.ask {
        RequestKind::Allocate { profile, .. } => Some(profile),
        _ => allocation.maas.profile.as_ref(),
    };
    // A pasted `$PROFILE` is a variable, and has to stay one.
    let is_variable = |word: &str| {
        word.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
    };
    let profile =
        profile.map_or("$PROFILE".into(), |name| if is_variable(name) { name.to_string() } else { shell([name]) });
    let allocate = |words: Vec<String>| {
        format!("maas {profile} machines allocate {}", shell(words.iter().chain(&clauses.options)))
    };
    let mut commands = machines.iter().map(|machine| allocate(vec![format!("system_id={}", machine.id)])).collect_vec();

    // Of several zones MAAS would heed only the last, and the hosts already say where.
    let kept = clauses
        .constraints
        .iter()
        .filter(|clause| clause.key != "pod" && (clause.key != "zone" || clause.values.len() == 1));
    let params = kept.flat_map(|clause| clause.values.iter().map(|value| format!("{}={value}", clause.key)));
    let compose = allocate(right.iter().map(|host| format!("pod={}", host.name)).chain(params).collect());
    let relabel = match right.iter().map(|host| &host.zone).all_equal_value() {
        Ok(zone) if zone == MAAS_DEFAULT => None,
        Ok(zone) => Some(format!("maas {profile} machine update $SYSTEM_ID {}", shell([format!("zone={zone}")]))),
        Err(_) => Some("placewatch relabel $SYSTEM_ID".into()),
    };
    match (vms, relabel) {
        (0, _) => {}
        (1, relabel) => commands.extend([compose].into_iter().chain(relabel)),
        (_, None) => commands.push(format!("for n in $(seq {vms}); do {compose}; done")),
        (_, Some(relabel)) => commands
            .push(format!("for n in $(seq {vms}); do SYSTEM_ID=$({compose} | jq -er .system_id) && {relabel}; done")),
    }
    commands
}
