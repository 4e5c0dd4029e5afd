//! Strict commands: they get what was asked for, or else fail.

use itertools::Itertools;

use super::allocator::MaasAllocator;
use crate::estate::words::shell;
use crate::estate::{Host, MAAS_DEFAULT, Machine, Text};
use crate::placement::builder::AnswerBuilder;
use crate::placement::inventory;
use crate::placement::note::Note;
use crate::placement::query::PlacementQuery;
use crate::request::{Directive, JujuCommand, RequestKind};

/// `machines` are asked for by id, and the rest as new VMs on the `suitable` hosts.
pub(super) fn add_to_answer(
    query: &PlacementQuery,
    allocator: &MaasAllocator,
    machines: &[&Machine],
    suitable: &[&Host],
    builder: &mut AnswerBuilder,
) {
    let wanted = query.new_machines.len();
    let room = inventory::total(suitable.iter().map(|host| allocator.vm.how_many_fit(host).unwrap_or(0)));
    let (commands, vms) = match &query.request.juju {
        Some(command) => (for_juju(query, command, machines), 0),
        None => {
            let vms = wanted.saturating_sub(machines.len()).min(room);
            (for_maas(query, allocator, machines, suitable, vms, builder), vms)
        }
    };
    let covered = machines.len() + vms;
    if !commands.is_empty() && covered < wanted {
        builder.note(Note::CommandsGetFewer { shortfall: wanted - covered, wanted });
    }
    builder.answer.commands = commands.into_iter().map(Text::from).collect();
}

fn for_juju(query: &PlacementQuery, command: &JujuCommand, machines: &[&Machine]) -> Vec<String> {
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

fn for_maas(
    query: &PlacementQuery,
    allocator: &MaasAllocator,
    machines: &[&Machine],
    suitable: &[&Host],
    vms: usize,
    builder: &mut AnswerBuilder,
) -> Vec<String> {
    let parameters = allocator.parameters;
    let profile = match &query.request.kind {
        RequestKind::Allocate { profile, .. } => Some(profile),
        RequestKind::Line(_) | RequestKind::Juju(_) | RequestKind::ServerCreate(_) | RequestKind::Bundle { .. } => {
            allocator.maas.profile.as_ref()
        }
    };
    // A pasted `$PROFILE` is a variable, and has to stay one.
    let is_variable = |word: &str| {
        word.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
    };
    let profile =
        profile.map_or("$PROFILE".into(), |name| if is_variable(name) { name.to_string() } else { shell([name]) });
    let allocate = |words: Vec<String>| {
        format!("maas {profile} machines allocate {}", shell(words.iter().chain(&parameters.options)))
    };
    let mut commands = machines.iter().map(|machine| allocate(vec![format!("system_id={}", machine.id)])).collect_vec();

    if vms == 0 {
        return commands;
    }
    // MAAS would use only the last of several zones. They can be left out, because the hosts are named.
    let kept = parameters
        .constraints
        .iter()
        .filter(|parameter| parameter.key != "pod" && (parameter.key != "zone" || parameter.values.len() == 1));
    let params = kept.flat_map(|parameter| parameter.values.iter().map(|value| format!("{}={value}", parameter.key)));
    let compose = allocate(suitable.iter().map(|host| format!("pod={}", host.name)).chain(params).collect());
    // MAAS gives the VM its host's pool, so only the zone needs a change. `set-zone` changes nothing else.
    let relabel = match suitable.iter().map(|host| &host.zone).all_equal_value() {
        Ok(zone) if zone == MAAS_DEFAULT => None,
        _ if !query.estate.account.admin => {
            builder.note(Note::RelabelNeedsAdmin);
            None
        }
        Ok(zone) => Some(format!("maas {profile} machines set-zone {} nodes=", shell([format!("zone={zone}")]))),
        Err(_) => Some("placewatch relabel ".into()),
    };
    match (vms, relabel) {
        (1, None) => commands.push(compose),
        (1, Some(relabel)) => {
            builder.note(Note::SetSystemId);
            commands.extend([compose, format!("{relabel}\"${{SYSTEM_ID:?}}\"")]);
        }
        (_, None) => commands.push(format!("for n in $(seq {vms}); do {compose} || break; done")),
        // The loop has a variable of its own, so that it leaves no old id in `SYSTEM_ID` for a later command.
        (_, Some(relabel)) => commands.push(format!(
            "for n in $(seq {vms}); do vm=$({compose} | jq -er .system_id) || break; {relabel}\"$vm\"; done"
        )),
    }
    commands
}
