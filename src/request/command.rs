//! Pasted `maas`, `juju` and `openstack` command lines.

use itertools::Itertools;

use super::error::{ParseError, Problem, Warning};
use super::keys::ALLOCATE_KEYS;
use super::kinds::{JujuCommand, Outage, Request, RequestKind, Unmodelled};
use super::options::{Arguments, JUJU, MAAS, OPENSTACK, WordError};
use super::program::{is_preamble, program};
use super::requirements::{Directive, Requirements};
use super::server_create::server_create;
use super::spelling::closest;
use super::{juju, line};
use crate::estate::Text;
use crate::estate::words::shell;

const WITHOUT: &str = "without=";

pub(super) fn parse(query: &str) -> Result<Request, ParseError> {
    let whole = 0..query.len();
    let words = shlex::split(&query.replace("\r\n", "\n").replace("\\\n", ""))
        .ok_or_else(|| ParseError { problem: Problem::UnclosedQuote, span: whole.clone() })?;
    let ends = |word: &str| word.starts_with(['|', '&', ';', '>']) || word.starts_with("2>");
    let words: Vec<&str> = words.iter().map(String::as_str).take_while(|word| !ends(word)).collect();
    // No tool has `without=`. It is ours, and may follow any command.
    let (outages, words): (Vec<&str>, Vec<&str>) = words.into_iter().partition(|word| word.starts_with(WITHOUT));
    let outage = |word: &&str| Outage::list(&word[WITHOUT.len()..]).map_err(|problem| (word.to_string(), problem));
    let without: Result<Vec<Outage>, WordError> = outages.iter().map(outage).flatten_ok().collect();
    let (preamble, command) = words.split_at(words.iter().take_while(|word| is_preamble(word)).count());
    let parsed = match command.split_first().map(|(first, rest)| (program(first), rest)) {
        Some(("maas", arguments)) => allocate(arguments),
        Some(("juju", arguments)) => Arguments::of(arguments, &JUJU).and_then(|arguments| juju_command(&arguments)),
        Some(("openstack", arguments)) => {
            Arguments::of(arguments, &OPENSTACK).and_then(|arguments| server_create(&arguments, preamble))
        }
        _ => Err((String::new(), Problem::UnsupportedCommand)),
    };
    parsed.and_then(|request| Ok(Request { without: without?, ..request })).map_err(|(word, problem)| {
        let span = query.rfind(&word).filter(|_| !word.is_empty()).map(|start| start..start + word.len());
        ParseError { problem, span: span.unwrap_or(whole) }
    })
}

fn allocate(words: &[&str]) -> Result<Request, WordError> {
    let (options, words): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| word.starts_with('-'));
    for option in options.iter().filter_map(|option| option.split('=').next()) {
        let parameter = closest(option.trim_start_matches('-'), ALLOCATE_KEYS.map(|key| format!("{key}=")));
        if let Some(suggestion) = parameter
            && option.len() > 4
            && !Arguments::of(&[option], &MAAS)?.warnings.is_empty()
        {
            return Err((option.into(), Problem::UnknownOption { tool: "maas", option: option.into(), suggestion }));
        }
    }
    let mut warnings = Arguments::of(&options, &MAAS)?.warnings;
    let [profile, "machines", "allocate", params @ ..] = words.as_slice() else {
        return Err((String::new(), Problem::UnsupportedCommand));
    };
    let param = |word: &&str| match word.split_once('=') {
        Some((key, value)) => Ok((key.into(), value.into())),
        None => Err((word.to_string(), Problem::NotAParameter)),
    };
    let params: Vec<(Text, Text)> = params.iter().map(param).collect::<Result<_, _>>()?;
    let small = params.iter().filter(|(key, value)| *key == "mem" && line::lacks_unit(key, value).is_some());
    // MAAS takes no unit, so the suggestion is in MiB too.
    warnings.extend(small.filter_map(|(key, value)| {
        let suggestion = (value.parse::<f64>().ok()? * 1024.0).to_string().into();
        Some(Warning::SmallSize { key: key.clone(), value: value.clone(), suggestion })
    }));
    Ok(Request { warnings, ..RequestKind::Allocate { profile: (*profile).into(), params }.into() })
}

fn juju_command(arguments: &Arguments) -> Result<Request, WordError> {
    let [verb @ ("add-machine" | "deploy" | "add-unit" | "bootstrap"), rest @ ..] = arguments.plain.as_slice() else {
        return Err((String::new(), Problem::UnsupportedCommand));
    };
    let refuse = |text: &str, error: juju::Error| {
        let word = text.get(error.span.clone()).unwrap_or_default();
        let is_separator = word.split_once('=').is_some_and(|(key, value)| line::has_wrong_separator(key, value));
        (word.to_owned(), if is_separator { Problem::WrongSeparator } else { Problem::Juju(error) })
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
    if let Some(option) = arguments.not_allowed(&JUJU, allowed) {
        return Err((option.into(), Problem::OptionNotForVerb { verb: (*verb).into(), option: option.into() }));
    }
    let mut merged = constraints("--constraints")?;
    merged.extend(constraints("--bootstrap-constraints")?);
    if *verb == "bootstrap"
        && !["mem", "instance-type", "cores", "cpu-power"].iter().any(|key| merged.contains_key(key))
    {
        // Juju's minimum for a controller.
        merged.insert("mem", juju::Value::Number(3584));
    }
    let mut requirements = Requirements::from_juju(merged);
    requirements.count = arguments.count(&["-n", "--num-units"])?;
    requirements.model =
        arguments.last(&["-m", "--model"]).and_then(|model| model.rsplit([':', '/']).next()).map(Text::from);
    requirements.app = match (*verb, rest) {
        ("add-unit", [app, ..]) => Some((*app).into()),
        ("deploy" | "add-unit", []) => {
            return Err((verb.to_string(), Problem::MissingApplication { verb: (*verb).into() }));
        }
        _ => None,
    };
    let placements = if *verb == "add-machine" { rest.first().copied() } else { arguments.last(&["--to"]) };
    if let Some(word) = placements.filter(|word| word.starts_with("ssh:")) {
        return Err((word.into(), Problem::ManualMachine));
    }
    for word in placements.into_iter().flat_map(|list| list.split(',')) {
        requirements.directives.push(juju::directive(word).map_err(|error| refuse(word, error))?);
    }
    let on_new_machines = matches!(requirements.directives[..], [] | [Directive::Container { host: None, .. }]);
    if *verb == "add-machine" && requirements.count() > 1 && !on_new_machines {
        return Err(("-n".into(), Problem::CountWithDirective));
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
    let mut unmodelled = arguments.unmodelled(&["--storage", "--disks", "--device", "--overlay", "--map-machines"]);
    let bundle =
        rest.first().filter(|charm| *verb == "deploy" && (charm.ends_with(".yaml") || charm.ends_with(".yml")));
    unmodelled.extend(bundle.map(|file| Unmodelled::Bundle { file: (*file).into() }));
    let sizes = arguments.all(&["--constraints", "--bootstrap-constraints"]).flat_map(str::split_whitespace);
    let small = sizes.filter_map(|word| word.split_once('=')).filter_map(|(key, value)| line::lacks_unit(key, value));
    let warnings = arguments.warnings.iter().cloned().chain(small).collect();
    Ok(Request {
        unmodelled,
        warnings,
        juju: Some(without_placement(arguments, verb, rest)),
        ..RequestKind::Juju(requirements).into()
    })
}

fn without_placement(arguments: &Arguments, verb: &str, rest: &[&str]) -> JujuCommand {
    let start = |plain: &[&str]| {
        let words = [shell(["juju", verb].iter().chain(plain))].into_iter();
        words.chain(arguments.quoted(&["-n", "--num-units", "--to"])).join(" ").into()
    };
    if verb == "add-machine" { JujuCommand::AddMachine(start(&[])) } else { JujuCommand::WithTo(start(rest)) }
}
