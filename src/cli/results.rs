//! How each machine and host of a write ended, for the exit status and for `--json`.

use itertools::Itertools;
use serde_json::{Value, json};

use super::status::Status;
use crate::actions::{Detail, Effect, Ending, Item, Outcome, Plan, Reason, Refusal, Target, Warning};
use crate::estate::Text;

/// How one planned machine or host ended.
#[derive(Clone)]
pub struct Ended {
    pub outcome: &'static str,
    pub detail: String,
    pub status: Status,
    refusal: Option<Reason>,
}

#[derive(Clone)]
pub struct Row {
    pub target: Target,
    pub name: Text,
    pub ended: Ended,
    json: Value,
}

/// Of one plan, or of several in turn.
#[derive(Default)]
pub struct Results {
    pub machines: Vec<Row>,
    pub hosts: Vec<Row>,
    warnings: Vec<Warning>,
}

impl Ended {
    pub fn unsent(outcome: &'static str, detail: &str, status: Status) -> Ended {
        Ended { outcome, detail: detail.into(), status, refusal: None }
    }

    fn of_refusal(refusal: &Refusal) -> Ended {
        let (ending, reason) = (refusal.ending(), refusal.reason.clone());
        Ended { outcome: ending.word(), detail: reason.explanation(), status: status_of(ending), refusal: Some(reason) }
    }
}

impl From<Outcome> for Ended {
    fn from(outcome: Outcome) -> Ended {
        let (ending, detail) = (outcome.ending, outcome.to_string());
        let refusal = if let Detail::NotSent(reason) = outcome.detail { Some(reason) } else { None };
        Ended { outcome: ending.word(), detail, status: status_of(ending), refusal }
    }
}

fn status_of(ending: Ending) -> Status {
    match ending {
        Ending::Done => Status::Clean,
        Ending::Refused | Ending::Cancelled => Status::Wrong,
        Ending::Sent | Ending::Failed | Ending::Unknown => Status::Error,
    }
}

impl Row {
    fn new(
        (target, source, name): (&Target, &Text, &Text),
        ended: Ended,
        more: impl IntoIterator<Item = Value>,
    ) -> Row {
        let mut json = json!({
            "source": source, "id": target.id, "name": name, "outcome": ended.outcome, "detail": ended.detail,
            "refusal": ended.refusal,
        });
        for (key, value) in more.into_iter().filter_map(|it| it.as_object().cloned()).flatten() {
            json[key] = value;
        }
        Row { target: target.clone(), name: name.clone(), ended, json }
    }

    fn of_item(item: &Item, ended: Ended) -> Row {
        let planned = json!({"finding": item.findings.first(), "fate": item.fate(), "command": item.command()});
        let route = item.operation.route().map(|(from, to, how)| {
            let cautions = item.operation.planned_move().map_or(&[][..], |it| &it.cautions);
            json!({"from": from, "to": to, "how": how, "restarts": item.operation.restarts(), "cautions": cautions})
        });
        Row::new(
            (&item.target, &item.source, &item.machine.name),
            ended,
            [planned, effects(&item.effects)].into_iter().chain(route),
        )
    }

    fn of_refusal(refusal: &Refusal, is_move: bool) -> Row {
        let route =
            is_move.then(|| [json!({"from": refusal.host, "to": null, "how": null}), effects(&refusal.effects)]);
        Row::new(
            (&refusal.target, &refusal.source, &refusal.name),
            Ended::of_refusal(refusal),
            route.into_iter().flatten(),
        )
    }
}

fn effects(effects: &[Effect]) -> Value {
    let lines = effects.iter().flat_map(Effect::lines).collect_vec();
    json!({"effects": lines, "effect_facts": effects.iter().map(Effect::json).collect_vec()})
}

impl Results {
    /// `ended` is in the order of the plan's names.
    pub fn of(plan: &Plan, ended: Vec<Ended>) -> Results {
        let mut ended = ended.into_iter();
        let items = plan.items().iter().zip(&mut ended).map(|(item, ended)| Row::of_item(item, ended));
        let refused = plan.refused.iter().map(|it| Row::of_refusal(it, plan.request.verb.moves_servers()));
        let machines = items.chain(refused).collect();
        let hosts = plan
            .hosts()
            .iter()
            .zip(ended)
            .map(|(it, ended)| Row::new((&it.target, &it.source, &it.host.name), ended, []));
        let hosts = hosts.chain(plan.refused_hosts.iter().map(|it| Row::of_refusal(it, false))).collect();
        Results { machines, hosts, warnings: plan.warnings.clone() }
    }

    /// Adds the results of a later plan. They replace the earlier ones of their machines, unless `keeps_earlier`.
    pub fn extend(&mut self, mut later: Results, keeps_earlier: bool) {
        let targets =
            |rows: &[Row]| rows.iter().map(|row| row.target.clone()).collect::<std::collections::HashSet<_>>();
        let (superseded, known) = if keeps_earlier {
            (&mut later.machines, targets(&self.machines))
        } else {
            (&mut self.machines, targets(&later.machines))
        };
        superseded.retain(|row| !known.contains(&row.target));
        self.machines.extend(later.machines);
        for host in later.hosts {
            // If the hosts could not be read again, it is not known that they are empty.
            let replaces = |earlier: &Row| match keeps_earlier {
                true => host.ended.status == Status::Error,
                false => earlier.ended.status != Status::Clean,
            };
            let earlier = self.hosts.iter_mut().filter(|it| it.target == host.target && replaces(it));
            earlier.for_each(|it| *it = host.clone());
        }
    }

    pub fn status(&self) -> Status {
        let is_incomplete = self.warnings.iter().any(|warning| matches!(warning, Warning::Incomplete { .. }));
        let statuses = self.machines.iter().chain(&self.hosts).map(|row| row.ended.status);
        statuses.fold(if is_incomplete { Status::Error } else { Status::Clean }, Status::max)
    }

    pub fn document(&self, plan: &Plan) -> Value {
        let rows = |rows: &[Row]| rows.iter().map(|row| row.json.clone()).collect::<Value>();
        let mut document = json!({
            "action": plan.request.verb, "warnings": self.warnings.iter().map(ToString::to_string).collect_vec(),
            "warning_facts": self.warnings, "results": rows(&self.machines),
        });
        if plan.request.verb.is_about_hosts() {
            document["hosts"] = rows(&self.hosts);
        }
        document
    }
}
