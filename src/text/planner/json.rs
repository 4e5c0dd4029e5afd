//! A plan's answer and `capacity` as JSON. Each sentence has its value beside it.

use std::fmt::Display;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::estate::Text;
use crate::placement::planner::{
    Capacity, CellChange, CellFigures, PlanAnswer, Remark, SizeRoom, SourcePlan, StepFailure,
};
use crate::placement::{Answer, Outcome};
use crate::text::placement::{answer_json, joined, note_json, with_text};

pub fn plan_json(answer: &PlanAnswer) -> Value {
    json!({
        "verdict": answer.verdict,
        "format": answer.format,
        "without": answer.outages,
        "without_source": answer.without_source,
        "notes": answer.notes.iter().map(with_text).collect_vec(),
        "answers": answer.answers.iter().map(source_plan).collect_vec(),
    })
}

fn remark(remark: &Remark<impl Serialize + Display>) -> Value {
    joined(with_text(&remark.about), json!({"requests": remark.requests}))
}

/// It has every field of a query's answer. Those that explain a failure are about the first one.
fn source_plan(plan: &SourcePlan) -> Value {
    let first = plan.failures.iter().find_map(|failure| Some((failure.answer.as_ref()?, &failure.rows)));
    let as_for_query = match first {
        Some((answer, rows)) => answer_json(answer, rows.iter().cloned()),
        None => answer_json(&Answer::unread(&plan.source, None), [].into_iter()),
    };
    let notes = plan.notes.iter().map(|note| joined(note_json(&note.about), json!({"requests": note.requests})));
    let existing = plan.picks.iter().filter(|pick| pick.pick.name.is_some());
    let new = plan.picks.iter().filter(|pick| pick.pick.name.is_none());
    let own = json!({
        "verdict": plan.verdict,
        "headline": plan.outcome.to_string(),
        "outcome": plan.outcome,
        "machines": existing.filter_map(|pick| pick.pick.machine.as_ref()).unique().collect_vec(),
        "hosts": new.filter_map(|pick| pick.host.as_ref()).unique().collect_vec(),
        "picks": plan.picks,
        "more": plan.room_left.iter().map(|room| room.more).min().filter(|_| plan.failures.is_empty()).unwrap_or(0),
        "notes": notes.collect_vec(),
        "nearest": plan.fixes.iter().map(ToString::to_string).collect_vec(),
        "fixes": plan.fixes,
        "removals": plan.removals,
        "failures": plan.failures.iter().map(failure).collect_vec(),
        "doubts": plan.doubts.iter().map(remark).collect_vec(),
        "orders": plan.orders,
        "room_left": plan.room_left,
        "cells": plan.cells.iter().filter(|cell| cell.has_changed()).map(cell).collect_vec(),
    });
    joined(as_for_query, own)
}

fn failure(failure: &StepFailure) -> Value {
    json!({
        "requests": failure.requests,
        "verdict": failure.verdict,
        "machines": failure.machines,
        "text": failure.reason(),
        "outcome": failure.answer.as_ref().map(|answer| &answer.headline),
    })
}

fn cell(cell: &CellChange) -> Value {
    let figures = |figures: &CellFigures| {
        let gauges = figures.gauges.iter();
        let resources =
            gauges.map(|gauge| (gauge.class.to_string(), json!({"used": gauge.used, "capacity": gauge.capacity})));
        json!({"resources": resources.collect::<Map<_, _>>(), "vms": figures.vms, "ready": figures.ready})
    };
    json!({"zone": cell.zone, "pool": cell.pool, "before": figures(&cell.before), "after": figures(&cell.after)})
}

/// `capacity` is an error if the source could not be counted.
pub fn capacity_json(source: &Text, capacity: &Result<Capacity, Outcome>) -> Value {
    let capacity = match capacity {
        Ok(capacity) => capacity,
        Err(reason) => return json!({"source": source, "error": with_text(reason)}),
    };
    let size = |size: &SizeRoom| {
        let within_quota = size.quota.as_ref().map(|quota| quota.allowed.min(size.more));
        joined(json!(size), json!({"within_quota": within_quota, "doubt": size.doubt.as_ref().map(with_text)}))
    };
    json!({
        "source": source,
        "error": null,
        "project": capacity.project,
        "without": capacity.outages,
        "sizes": capacity.sizes.iter().map(size).collect_vec(),
        "stranded": capacity.stranded,
        "losses": capacity.losses.as_ref().ok(),
        "losses_not_checked": capacity.losses.as_ref().err().map(with_text),
    })
}
