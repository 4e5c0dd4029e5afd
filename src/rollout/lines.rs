//! Queries and commands, one a line or joined as in a shell. Each runs after the one before it.

use itertools::Itertools;

use super::bundle;
use super::error::{Cause, Error, MAX_MACHINES, Position};
use super::file::{Context, PlanFile};
use super::steps::{Action, Create, Format, Rollout, Step};
use crate::estate::Text;
use crate::request::{Request, RequestKind, split};

pub fn parse(file: PlanFile, context: Context) -> Result<Rollout, Error> {
    let text = file.content()?;
    let parts = split(text);
    let parts_in_line = parts.iter().counts_by(|(line, _)| *line);
    let (mut rollout, mut machines) = (Rollout::new(Format::Lines, Vec::new()), 0);
    for ((line, part), nth) in
        parts.iter().chunk_by(|(line, _)| *line).into_iter().flat_map(|(_, parts)| parts.zip(1..))
    {
        let error = |cause: Cause, offset| cause.at(file.name, Some(position(text, *line, part, offset)));
        let request = Request::parse(part).map_err(|wrong| error(Cause::Query(wrong.clone()), wrong.span.start))?;
        let added = match &request.kind {
            RequestKind::Bundle { path, overlays, .. } => deploy(&request, path, overlays, context)?,
            RequestKind::Line(_)
            | RequestKind::Juju(_)
            | RequestKind::ServerCreate(_)
            | RequestKind::Allocate { .. } => {
                let name = if parts_in_line[line] > 1 { format!("line {line}.{nth}") } else { format!("line {line}") };
                Rollout::new(Format::Lines, vec![Step::new(name, Create::from(request).into())])
            }
        };
        machines += added.machines().max(added.steps.len());
        if machines > MAX_MACHINES {
            return Err(error(Cause::TooManyMachines, 0));
        }
        if parts.len() == 1 {
            return Ok(added);
        }
        append(&mut rollout, added);
    }
    if parts.is_empty() { Err(file.error(Cause::Empty)) } else { Ok(rollout) }
}

/// Where the byte at `offset` of a part is. For a part that goes on in further lines, it is where the part starts.
fn position(text: &str, line: usize, part: &str, offset: usize) -> Position {
    let whole = text.lines().nth(line - 1).unwrap_or_default();
    let before = whole.rfind(part).and_then(|start| whole.get(..start + offset)).unwrap_or_default();
    (line as u64, before.chars().count() as u64 + 1)
}

/// `juju deploy` of a bundle's file, or of the folder that holds it.
fn deploy(request: &Request, path: &Text, overlays: &[Text], context: Context) -> Result<Rollout, Error> {
    let read = |name: &Text| {
        let text = (context.read)(name).or_else(|error| (context.read)(&format!("{name}/bundle.yaml")).or(Err(error)));
        text.map_err(|error| Cause::Unreadable { reason: error.to_string().into() }.at(name, None))
    };
    let names = || std::iter::once(path).chain(overlays);
    let texts: Vec<String> = names().map(read).try_collect()?;
    let files = names().zip(&texts).map(|(name, text)| PlanFile { name, text }).collect_vec();
    let mut rollout = bundle::parse(&files, context.imports)?;
    for step in &mut rollout.steps {
        if let Action::Create(create) = &mut step.action {
            create.request.unmodelled.extend(request.unmodelled.iter().cloned());
        }
    }
    Ok(rollout)
}

/// Afterwards the last step waits for all others, so the next part need only wait for that one.
fn append(rollout: &mut Rollout, added: Rollout) {
    let start = rollout.steps.len();
    for mut step in added.steps {
        step.after = step.after.iter().map(|earlier| start + earlier).chain(start.checked_sub(1)).collect();
        if let Action::AddContainer { host, .. } = &mut step.action {
            *host += start;
        }
        rollout.steps.push(step);
    }
    if rollout.steps.len() > start + 1 {
        rollout.steps.push(Step { after: (start..rollout.steps.len()).collect(), ..Step::new("", Action::Wait) });
    }
    for note in added.notes {
        rollout.note(note);
    }
}
