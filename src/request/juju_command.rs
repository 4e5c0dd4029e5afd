//! A pasted `juju` command. The rules are those of Juju 2.9 to 4.0.

use itertools::Itertools;

use super::error::{Problem, Warning};
use super::juju::{self, Constraints, Value, Verb};
use super::juju_options::{self, JUJU};
use super::kinds::{JujuCommand, Request, RequestKind};
use super::options::{Arguments, WordError};
use super::requirements::{Directive, Requirements};
use super::{bundle, line};
use crate::estate::Text;
use crate::estate::words::shell;

const CONSTRAINTS: [&str; 2] = ["--constraints", "--bootstrap-constraints"];
const CONTROLLER_MEMORY_MIB: u64 = 3584;

pub(super) fn parse(words: &[&str]) -> Result<Request, WordError> {
    let unsupported = || (String::new(), Problem::UnsupportedCommand);
    // Other verbs have other options, so the verb is found before any option is judged.
    words.iter().find_map(|word| word.parse::<Verb>().ok()).ok_or_else(unsupported)?;
    let arguments = Arguments::of(words, &JUJU)?;
    let (verb, rest) = arguments.plain.split_first().ok_or_else(unsupported)?;
    let verb: Verb = verb.parse().map_err(|_| unsupported())?;
    juju_options::check(verb, &arguments, rest)?;

    let model = arguments.last(&["-m", "--model"]).and_then(|model| model.rsplit([':', '/']).next()).map(Text::from);
    let mut request = match verb {
        Verb::Deploy => bundle::deploy(&arguments, rest, model.clone())?,
        Verb::AddMachine | Verb::AddUnit | Verb::Bootstrap => RequestKind::Juju(Requirements::default()).into(),
    };
    if let RequestKind::Juju(requirements) = &mut request.kind {
        *requirements = Requirements { model, ..read_requirements(verb, &arguments, rest)? };
        let unused = requirements.directives.split_off(requirements.directives.len().min(requirements.count()));
        let directives = unused.iter().map(|directive| directive.to_string().into()).collect_vec();
        request.warnings.extend((!unused.is_empty()).then_some(Warning::UnusedDirectives { directives }));
        request.juju = Some(without_placement(verb, &arguments, rest));
    }
    let sizes = arguments.all(&CONSTRAINTS).flat_map(str::split_whitespace).filter_map(|word| word.split_once('='));
    request.warnings.extend(sizes.filter_map(|(key, value)| line::lacks_unit(key, value)));
    let unmodelled = arguments.unmodelled(&["--storage", "--attach-storage", "--disks", "--device", "--map-machines"]);
    request.unmodelled.extend(unmodelled);
    Ok(arguments.with_unknown_options(request))
}

fn read_requirements(verb: Verb, arguments: &Arguments, rest: &[&str]) -> Result<Requirements, WordError> {
    let mut constraints = read_constraints(arguments, "--constraints")?;
    if verb == Verb::Bootstrap {
        constraints = for_controller(constraints, read_constraints(arguments, "--bootstrap-constraints")?);
    }
    let mut requirements = Requirements::from_juju(constraints);
    requirements.count = arguments.count(&["-n", "--num-units"])?;
    if requirements.count() > 1 && arguments.has("--attach-storage") {
        return Err(("--attach-storage".into(), Problem::OptionsClash { one: "--attach-storage", other: "-n" }));
    }
    requirements.directives = read_directives(verb, arguments, rest, requirements.count())?;
    requirements.base = read_base(verb, arguments)?;
    requirements.app = rest.first().filter(|_| verb == Verb::AddUnit).map(|app| (*app).into());
    requirements.default_arch = (verb == Verb::Deploy).then(|| juju::DEFAULT_ARCHITECTURE.into());
    let bindings = arguments.all(&["--bind"]).flat_map(str::split_whitespace);
    requirements.bind(bindings.filter_map(|binding| binding.rsplit('=').next()));
    Ok(requirements)
}

fn refusal(text: &str, error: juju::Error) -> WordError {
    let word = text.get(error.span.clone()).unwrap_or_default();
    let is_separator = word.split_once('=').is_some_and(|(key, value)| line::has_wrong_separator(key, value));
    (word.to_owned(), if is_separator { Problem::WrongSeparator } else { Problem::Juju(error) })
}

fn read_constraints(arguments: &Arguments, option: &str) -> Result<Constraints, WordError> {
    let text = arguments.all(&[option]).join(" ");
    juju::constraints(&text).map_err(|error| refusal(&text, error))
}

/// The model's constraints, replaced by the controller's own, with Juju's minimums for a controller.
fn for_controller(mut constraints: Constraints, own: Constraints) -> Constraints {
    let is_size = |key: &str| matches!(key, "mem" | "cores");
    // A flavor and a size conflict, so the controller's one removes the model's other.
    let (has_flavor, has_size) = (own.contains_key("instance-type"), own.keys().any(|key| is_size(key)));
    constraints.retain(|key, _| if is_size(key) { !has_flavor } else { *key != "instance-type" || !has_size });
    constraints.extend(own);

    let is_set = |key: &str| {
        constraints.get(key).is_some_and(|value| ![Value::Number(0), Value::Text(Text::default())].contains(value))
    };
    let needs_memory = !["mem", "instance-type", "cores", "cpu-power"].into_iter().any(is_set);
    let needs_cores = !is_set("cores") && constraints.get("virt-type") == Some(&Value::Text("virtual-machine".into()));
    constraints.extend(needs_memory.then_some(("mem", Value::Number(CONTROLLER_MEMORY_MIB))));
    constraints.extend(needs_cores.then_some(("cores", Value::Number(2))));
    constraints
}

fn read_directives(
    verb: Verb,
    arguments: &Arguments,
    rest: &[&str],
    count: usize,
) -> Result<Vec<Directive>, WordError> {
    let text = if verb == Verb::AddMachine { rest.first().copied() } else { arguments.last(&["--to"]) };
    let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(Vec::new()) };
    if text.starts_with("ssh:") || text.starts_with("winrm:") {
        return Err((text.into(), Problem::ManualMachine));
    }
    let read = |word: &str| match word {
        "" => Err((text.into(), Problem::EmptyDirective)),
        _ => juju::directive(word).map_err(|error| refusal(word, error)),
    };
    let refuse = |problem| Err((text.into(), problem));
    match verb {
        Verb::Deploy | Verb::AddUnit => text.split(',').map(read).collect(),
        _ if text.contains(',') => refuse(Problem::SeveralDirectives { verb }),
        Verb::Bootstrap => match read(text)? {
            Directive::Machine(_) | Directive::Container { .. } => refuse(Problem::DirectiveNotForVerb { verb }),
            directive => Ok(vec![directive]),
        },
        Verb::AddMachine => match read(text)? {
            Directive::Machine(_) => refuse(Problem::DirectiveNotForVerb { verb }),
            on_new_machine @ Directive::Container { host: None, .. } => Ok(vec![on_new_machine; count]),
            _ if count > 1 => Err(("-n".into(), Problem::CountWithDirective)),
            directive => Ok(vec![directive]),
        },
    }
}

fn read_base(verb: Verb, arguments: &Arguments) -> Result<Option<Text>, WordError> {
    let base = arguments.last(&["--base", "--bootstrap-base"]).filter(|base| !base.is_empty());
    if let Some(base) = base.filter(|base| !base.contains(['@', '$'])) {
        return Err((base.into(), Problem::BadBase));
    }
    let settings = arguments.all(&["--config"]).filter(|_| verb == Verb::Bootstrap);
    let default =
        settings.filter_map(|pair| pair.strip_prefix("default-base=").or(pair.strip_prefix("default-series=")));
    let base = base.or(arguments.last(&["--series", "--bootstrap-series"])).or(default.last());
    Ok(base.and_then(|base| Text::from(base).filled()))
}

fn without_placement(verb: Verb, arguments: &Arguments, rest: &[&str]) -> JujuCommand {
    let start = |plain: &[&str]| {
        let words = [shell(["juju", verb.into()].iter().chain(plain))].into_iter();
        words.chain(arguments.quoted(&JUJU, &["-n", "--num-units", "--to"])).join(" ").into()
    };
    if verb == Verb::AddMachine { JujuCommand::AddMachine(start(&[])) } else { JujuCommand::WithTo(start(rest)) }
}
