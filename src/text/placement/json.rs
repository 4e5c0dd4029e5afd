//! An answer as JSON. Each sentence has its value beside it.

use std::fmt::Display;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::placement::{Answer, Funnel, FunnelKind, HostRow, Note, RowDetail};

pub fn answer_json(answer: &Answer, rows: impl Iterator<Item = HostRow>) -> Value {
    json!({
        "source": answer.source,
        "verdict": answer.verdict,
        "headline": answer.headline.to_string(),
        "outcome": answer.headline,
        "culprit": answer.invalid_word(),
        "machines": answer.machines,
        "hosts": answer.hosts,
        "picks": answer.picks,
        "more": answer.more,
        "room_by_zone": answer.room_by_zone,
        "funnels": answer.funnels.iter().map(funnel).collect_vec(),
        "notes": answer.notes.iter().map(note_json).collect_vec(),
        "nearest": answer.alternatives.iter().map(ToString::to_string).collect_vec(),
        "alternatives": answer.alternatives,
        "commands": answer.commands,
        "reasons": rows.map(row).collect_vec(),
    })
}

fn funnel(funnel: &Funnel) -> Value {
    let label = match funnel.kind {
        FunnelKind::ReadyMachines => "Ready machines",
        FunnelKind::VmHosts => "VM hosts",
        FunnelKind::ComputeHosts => "Compute hosts",
    };
    let steps = funnel.steps.iter().map(|(condition, left)| {
        (condition.constraint().map_or_else(|| condition.to_string(), ToString::to_string), left)
    });
    json!({
        "label": label,
        "kind": funnel.kind,
        "start": funnel.start,
        "steps": steps.collect_vec(),
        "conditions": funnel.steps.iter().map(|(condition, _)| condition).collect_vec(),
    })
}

pub(in crate::text) fn note_json(note: &Note) -> Value {
    joined(with_text(note), json!({"warning": note.is_warning()}))
}

pub(in crate::text) fn with_text(value: &(impl Serialize + Display)) -> Value {
    joined(json!(value), json!({"text": value.to_string()}))
}

pub(in crate::text) fn joined(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}

fn row(row: HostRow) -> Value {
    let (room, refusal) = match &row.detail {
        RowDetail::ReadyMachine { .. } => (1, None),
        RowDetail::UncertainHost { room } => (*room, None),
        RowDetail::Host { room, refusal } => (*room, refusal.as_ref()),
    };
    json!({
        "name": row.name,
        "place": row.place(),
        "zone": row.location.zone,
        "pools": row.location.pools,
        "fit": row.fit,
        "text": row.detail.to_string(),
        "room": room,
        "refusal": refusal,
    })
}
