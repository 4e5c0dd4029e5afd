//! Pasted `maas`, `juju` and `openstack` command lines.

use itertools::Itertools;

use super::options::{Arguments, JUJU, MAAS, OPENSTACK, Slip};
use super::{Directive, JujuCommand, ParseError, Request, RequestKind, Requirements, juju, line};
use crate::estate::Text;
use crate::estate::words::{shell, suggestion};

/// The constraints that MAAS's allocate call accepts.
pub const ALLOCATE_KEYS: [&str; 35] = [
    "zone",
    "pool",
    "cpu_count",
    "mem",
    "tags",
    "storage",
    "interfaces",
    "arch",
    "name",
    "system_id",
    "pod",
    "pod_type",
    "subnets",
    "fabrics",
    "vlans",
    "fabric_classes",
    "cpu_speed",
    "link_speed",
    "devices",
    "owner",
    "power_state",
    "deployment_target",
    "not_in_zone",
    "not_in_pool",
    "not_tags",
    "not_arch",
    "not_pod",
    "not_pod_type",
    "not_subnets",
    "not_fabrics",
    "not_vlans",
    "not_fabric_classes",
    "not_owner",
    "not_power_state",
    "not_deployment_target",
];

fn is_preamble(word: &str) -> bool {
    let variable = word.split_once('=').is_some_and(|(name, _)| name.starts_with("OS_") || name.starts_with("JUJU_"));
    variable || matches!(word, "$" | "sudo" | "env")
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

pub(super) fn is_command(query: &str) -> bool {
    let first = query.split_whitespace().find(|word| !is_preamble(word));
    first.is_some_and(|word| matches!(program(word), "maas" | "juju" | "openstack"))
}

pub(super) fn parse(query: &str) -> Result<Request, ParseError> {
    let whole = 0..query.len();
    let words = shlex::split(&query.replace("\r\n", "\n").replace("\\\n", ""))
        .ok_or_else(|| ParseError::new("a quote is not closed", whole.clone()))?;
    let ends = |word: &str| word.starts_with(['|', '&', ';', '>']) || word.starts_with("2>");
    let words: Vec<&str> = words.iter().map(String::as_str).take_while(|word| !ends(word)).collect();
    let (preamble, command) = words.split_at(words.iter().take_while(|word| is_preamble(word)).count());
    let parsed = match command.split_first().map(|(first, rest)| (program(first), rest)) {
        Some(("maas", arguments)) => allocate(arguments),
        Some(("juju", arguments)) => Arguments::of(arguments, &JUJU).and_then(|arguments| juju_command(&arguments)),
        Some((_, arguments)) => {
            Arguments::of(arguments, &OPENSTACK).and_then(|arguments| server_create(&arguments, preamble))
        }
        None => Err((String::new(), "expected a maas, juju or openstack command".into())),
    };
    parsed.map_err(|(word, message)| {
        let span = query.rfind(&word).filter(|_| !word.is_empty()).map(|start| start..start + word.len());
        ParseError::new(message, span.unwrap_or(whole))
    })
}

fn allocate(words: &[&str]) -> Result<Request, Slip> {
    let (options, words): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| word.starts_with('-'));
    for option in options.iter().filter_map(|option| option.split('=').next()) {
        let hint = suggestion(option.trim_start_matches('-'), ALLOCATE_KEYS.map(|key| format!("{key}=")));
        if option.len() > 4 && !hint.is_empty() && !Arguments::of(&[option], &MAAS)?.warnings.is_empty() {
            return Err((option.into(), format!("maas has no option {option}{hint}")));
        }
    }
    let mut warnings = Arguments::of(&options, &MAAS)?.warnings;
    let [profile, "machines", "allocate", params @ ..] = words.as_slice() else {
        return Err((String::new(), "expected maas PROFILE machines allocate …".into()));
    };
    let param = |word: &&str| match word.split_once('=') {
        Some((key, value)) => Ok((key.into(), value.into())),
        None => Err((word.to_string(), "the maas client takes only name=value here".into())),
    };
    let params: Vec<(Text, Text)> = params.iter().map(param).collect::<Result<_, _>>()?;
    let small = params.iter().filter(|(key, value)| *key == "mem" && line::lacks_unit(key, value).is_some());
    let sizes = small.filter_map(|(_, value)| value.parse::<f64>().ok());
    warnings.extend(sizes.map(|size| format!("mem={size} is {size} MiB; did you mean mem={}?", size * 1024.0).into()));
    Ok(Request { warnings, ..RequestKind::Allocate { profile: (*profile).into(), params }.into() })
}

fn juju_command(arguments: &Arguments) -> Result<Request, Slip> {
    let [verb @ ("add-machine" | "deploy" | "add-unit" | "bootstrap"), rest @ ..] = arguments.plain.as_slice() else {
        return Err((String::new(), "expected juju add-machine, deploy, add-unit or bootstrap".into()));
    };
    let refuse = |text: &str, error: juju::Error| {
        let word = text.get(error.span.clone()).unwrap_or_default();
        let runs_on = word.split_once('=').is_some_and(|(key, value)| line::runs_on(key, value));
        let reason = if runs_on { line::SEPARATE.into() } else { error.to_string() };
        (word.to_owned(), format!("Juju would refuse this: {reason}"))
    };
    let constraints = |option: &str| {
        let text = arguments.all(&[option]).collect::<Vec<_>>().join(" ");
        juju::constraints(&text).map_err(|error| refuse(&text, error))
    };
    let allowed = match *verb {
        "add-machine" => "--constraints -n -m --model --disks",
        "add-unit" => "--to -n --num-units -m --model",
        "bootstrap" => "--constraints --bootstrap-constraints --to",
        _ => "--constraints --to -n --num-units -m --model --bind --storage --device --overlay --map-machines",
    };
    if let Some(option) = arguments.foreign(&JUJU, allowed) {
        return Err((option.into(), format!("Juju would refuse this: {verb} takes no {option}")));
    }
    let mut merged = constraints("--constraints")?;
    merged.extend(constraints("--bootstrap-constraints")?);
    if *verb == "bootstrap"
        && !["mem", "instance-type", "cores", "cpu-power"].iter().any(|key| merged.contains_key(key))
    {
        // Juju's own floor for a controller.
        merged.insert("mem", juju::Value::Number(3584));
    }
    let mut requirements = Requirements::from_juju(merged);
    requirements.count = arguments.count(&["-n", "--num-units"])?;
    requirements.model =
        arguments.last(&["-m", "--model"]).and_then(|model| model.rsplit([':', '/']).next()).map(Text::from);
    requirements.app = match (*verb, rest) {
        ("add-unit", [app, ..]) => Some((*app).into()),
        ("deploy" | "add-unit", []) => return Err((verb.to_string(), format!("juju {verb} needs an application"))),
        _ => None,
    };
    let placements = if *verb == "add-machine" { rest.first().copied() } else { arguments.last(&["--to"]) };
    if let Some(word) = placements.filter(|word| word.starts_with("ssh:")) {
        return Err((word.into(), "this enlists an existing host: no cloud places it".into()));
    }
    for word in placements.into_iter().flat_map(|list| list.split(',')) {
        requirements.directives.push(juju::directive(word).map_err(|error| refuse(word, error))?);
    }
    let on_new_machines = matches!(requirements.directives[..], [] | [Directive::Container { host: None, .. }]);
    if *verb == "add-machine" && requirements.count() > 1 && !on_new_machines {
        return Err(("-n".into(), "Juju would refuse this: -n cannot go with a placement directive".into()));
    }
    match requirements.directives.first() {
        Some(container) if *verb == "add-machine" => {
            requirements.directives = vec![container.clone(); requirements.count()]
        }
        _ => requirements.directives.truncate(requirements.count()),
    }
    // An endpoint's binding is one more required space.
    let bound =
        arguments.all(&["--bind"]).flat_map(str::split_whitespace).filter_map(|binding| binding.rsplit('=').next());
    for space in bound.map(Text::from).filter(|space| *space != "alpha" && !space.is_empty()) {
        if !requirements.spaces.wanted.contains(&space) {
            requirements.spaces.wanted.push(space);
        }
    }
    let mut unmodelled = arguments.present(&["--storage", "--disks", "--device", "--overlay", "--map-machines"]);
    let bundle =
        rest.first().filter(|charm| *verb == "deploy" && (charm.ends_with(".yaml") || charm.ends_with(".yml")));
    unmodelled.extend(bundle.map(|file| format!("the bundle {file}").into()));
    let sizes = arguments.all(&["--constraints", "--bootstrap-constraints"]).flat_map(str::split_whitespace);
    let small = sizes.filter_map(|word| word.split_once('=')).filter_map(|(key, value)| line::lacks_unit(key, value));
    let warnings = arguments.warnings.iter().cloned().chain(small).collect();
    Ok(Request {
        ask: RequestKind::Juju(requirements),
        unmodelled,
        warnings,
        juju: Some(unplaced(arguments, verb, rest)),
    })
}

fn unplaced(arguments: &Arguments, verb: &str, rest: &[&str]) -> JujuCommand {
    let start = |plain: &[&str]| {
        let words = [shell(["juju", verb].iter().chain(plain))].into_iter();
        words.chain(arguments.written(&["-n", "--num-units", "--to"])).join(" ").into()
    };
    if verb == "add-machine" { JujuCommand::AddMachine(start(&[])) } else { JujuCommand::WithTo(start(rest)) }
}

fn server_create(arguments: &Arguments, preamble: &[&str]) -> Result<Request, Slip> {
    if !arguments.plain.starts_with(&["server", "create"]) {
        return Err((String::new(), "expected openstack server create …".into()));
    }
    let text = |names: &[&str]| arguments.last(names).and_then(|value| Text::from(value).filled());
    let from_variable = preamble.iter().find_map(|word| word.strip_prefix("OS_PROJECT_NAME="));
    let boot_device = |device: &str| device.split(',').any(|field| field == "boot_index=0");
    let mut requirements = Requirements {
        flavor: Some(text(&["--flavor"]).ok_or(("create".to_owned(), "server create needs --flavor".to_owned()))?),
        project: text(&["--os-project-id"]).or(text(&["--os-project-name"])).or(from_variable.map(Text::from)),
        group: text(&["--server-group"]),
        root_on_volume: text(&["--boot-from-volume", "--volume", "--snapshot"]).is_some()
            || arguments.all(&["--block-device"]).any(boot_device),
        count: arguments.count(&["--max"])?,
        min_count: arguments.count(&["--min"])?,
        ..Requirements::default()
    };
    if requirements.min_count.is_some_and(|least| least as usize > requirements.count()) {
        return Err((
            "--min".into(),
            "the client would refuse this: --min is more than --max, which defaults to 1".into(),
        ));
    }
    let mut unmodelled = arguments.present(&["--port"]);
    for hint in arguments.all(&["--hint"]) {
        match hint.split_once('=') {
            Some(("group", group)) => requirements.group = Some(group.into()),
            Some(("reservation", id)) => requirements.reservation = Some(id.into()),
            _ => unmodelled.push(format!("--hint {hint}").into()),
        }
    }
    let mut parts =
        arguments.last(&["--availability-zone"]).unwrap_or("").split(':').map(|part| Text::from(part).filled());
    let (zone, forced) = (parts.next().flatten(), parts.flatten().last());
    requirements.directives.extend(match (forced, text(&["--host"]).or(text(&["--hypervisor-hostname"]))) {
        (Some(host), _) => Some(Directive::ComputeHost { zone, host, forced: true }),
        (None, Some(host)) => Some(Directive::ComputeHost { zone, host, forced: false }),
        (None, None) => zone.map(Directive::Zone),
    });
    Ok(Request {
        ask: RequestKind::ServerCreate(requirements),
        unmodelled,
        warnings: arguments.warnings.clone(),
        juju: None,
    })
}
