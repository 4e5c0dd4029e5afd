//! Pasted `maas`, `juju` and `openstack` command lines.

use itertools::Itertools;

use super::error::{ParseError, Problem, Warning};
use super::keys::ALLOCATE_KEYS;
use super::kinds::{Outage, Request, RequestKind};
use super::options::{Arguments, MAAS, OPENSTACK, WordError};
use super::program::{is_preamble, program};
use super::server_create::server_create;
use super::{juju_command, line};
use crate::estate::Text;
use crate::estate::words::closest;

const WITHOUT: &str = "without=";

pub(super) fn parse(query: &str) -> Result<Request, ParseError> {
    let whole = 0..query.len();
    let words = shlex::split(&query.replace("\r\n", "\n").replace("\\\n", ""))
        .ok_or_else(|| ParseError { problem: Problem::UnclosedQuote, span: whole.clone() })?;
    let ends = |word: &str| word.starts_with(['|', '&', '>']) || word.starts_with("2>");
    let words: Vec<&str> = words.iter().map(String::as_str).take_while(|word| !ends(word)).collect();
    // No tool has `without=`. It is ours, and may follow any command.
    let (outages, words): (Vec<&str>, Vec<&str>) = words.into_iter().partition(|word| word.starts_with(WITHOUT));
    let outage = |word: &&str| Outage::list(&word[WITHOUT.len()..]).map_err(|problem| (word.to_string(), problem));
    let without: Result<Vec<Outage>, WordError> = outages.iter().map(outage).flatten_ok().collect();
    let (preamble, command) = words.split_at(words.iter().take_while(|word| is_preamble(word)).count());
    let parsed = match command.split_first().map(|(first, rest)| (program(first), rest)) {
        Some(("maas", arguments)) if arguments.contains(&"allocate") => allocate(arguments),
        Some(("juju", arguments)) => juju_command::parse(arguments),
        Some(("openstack", arguments)) if arguments.windows(2).any(|pair| pair == ["server", "create"]) => {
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
            && !Arguments::of(&[option], &MAAS)?.unknown.is_empty()
        {
            return Err((option.into(), Problem::UnknownOption { tool: "maas", option: option.into(), suggestion }));
        }
    }
    let options = Arguments::of(&options, &MAAS)?;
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
    let warnings = small.filter_map(|(key, value)| {
        let suggestion = (value.parse::<f64>().ok()? * 1024.0).to_string().into();
        Some(Warning::SmallSize { key: key.clone(), value: value.clone(), suggestion })
    });
    let warnings = warnings.collect();
    Ok(options.with_unknown_options(Request {
        warnings,
        ..RequestKind::Allocate { profile: (*profile).into(), params }.into()
    }))
}
