//! The constraints of `juju add-unit`.

use itertools::Itertools;

use super::builder::AnswerBuilder;
use super::note::Note;
use crate::estate::Estate;
use crate::intent::{Claim, Claims};
use crate::request::{Request, RequestKind, Requirements, juju};

/// A new unit gets its application's constraints. An export shows those only on the machines of existing units.
pub(super) fn with_app_constraints(
    request: &Request,
    estate: &Estate,
    claims: &Claims,
    builder: &mut AnswerBuilder,
) -> Option<Request> {
    let RequestKind::Juju(requirements @ Requirements { app: Some(app), .. }) = &request.kind else { return None };
    // A machine that hosts containers has its own constraints, not the application's.
    let has_no_container = |claim: &&Claim| !claim.workloads().iter().any(|workload| juju::is_machine_number(workload));
    let with_requirements = |id| Some((estate.machine(id)?, claims.get(id).filter(has_no_container)?.requirements()?));
    let Some((machine, own)) =
        claims.units_of(requirements.model.as_deref(), app).into_iter().sorted().find_map(|id| with_requirements(id))
    else {
        builder.note(Note::AppConstraintsUnknown { app: app.clone() });
        return None;
    };
    let constraints = Requirements { directives: Vec::new(), count: None, app: None, model: None, ..own.clone() };
    builder.note(Note::AppConstraints { machine: machine.name.clone(), constraints: constraints.to_string().into() });
    let Requirements { directives, count, app, model, .. } = requirements.clone();
    Some(Request {
        kind: RequestKind::Juju(Requirements { directives, count, app, model, ..constraints }),
        ..request.clone()
    })
}
