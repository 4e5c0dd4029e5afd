//! Records events, and serves `events/?op=query`.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Event, Level, MaasState};
use crate::sim::exchange::{Logged, Outcome, Reply};

const PAGE_LIMIT: usize = 1000;
const RESERVED_IDS: u64 = 12;
pub(super) const TIME_FORMAT: &str = "%a, %d %b. %Y %T";
const COST_PER_EVENT: Duration = Duration::from_micros(150);

/// Event ids that a slow request has taken, and not yet committed.
#[derive(Clone, Debug)]
pub struct ReservedIds(Range<u64>);

impl MaasState {
    /// Oldest first.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.events.by_id.values()
    }

    /// Makes an edit that leaves no event.
    pub fn silently<T>(&mut self, edit: impl FnOnce(&mut MaasState) -> T) -> T {
        self.with_event_ids(ReservedIds(0..0), edit)
    }

    /// Sets ids aside for `with_event_ids`.
    pub fn reserve_event_ids(&mut self) -> ReservedIds {
        let first = self.events.last_id + 1;
        self.events.last_id += RESERVED_IDS;
        ReservedIds(first..first + RESERVED_IDS)
    }

    /// Makes an edit whose events take the reserved ids. They are lower than ids that a client may already have seen.
    pub fn with_event_ids<T>(&mut self, reserved: ReservedIds, edit: impl FnOnce(&mut MaasState) -> T) -> T {
        let last_id = self.events.last_id;
        let result = edit(self);
        let new = self.events.by_id.split_off(&(last_id + 1));
        self.events.by_id.extend(reserved.0.zip(new.into_values()));
        self.events.last_id = last_id;
        result
    }

    pub(super) fn add_event(
        &mut self,
        id: &str,
        level: Level,
        kind: &str,
        user: Option<&str>,
        description: String,
    ) -> Option<()> {
        let time = self.clock.now();
        let machine = self.machine_mut(id)?;
        if level >= Level::Info {
            machine.message = Some(kind.into());
        }
        let (node, hostname) = (machine.id.clone(), machine.name.clone());
        self.events.push(Event {
            node,
            hostname,
            level,
            kind: kind.into(),
            user: user.map(Into::into),
            description,
            time,
        });
        Some(())
    }
}

pub(super) fn query(state: &MaasState, request: &Logged, user: &str) -> Outcome {
    let number = |key: &str| {
        let parsed = request.param(key).map(str::parse::<u64>).transpose();
        parsed.map_err(|_| Reply::text(400, format!("Invalid {key}: Please enter an integer value")))
    };
    let (after, before, limit) = (number("after")?, number("before")?, number("limit")?.unwrap_or(100) as usize);
    let level = request.param("level").unwrap_or("INFO");
    let level = level.parse::<Level>().map_err(|_| Reply::text(400, format!("Unrecognised log level: {level}")))?;
    if limit > PAGE_LIMIT {
        return Err(Reply::text(
            400,
            format!("Requested number of events {limit} is greater than limit: {PAGE_LIMIT}"),
        ));
    }
    let nodes: HashSet<&str> = request.params("id").collect();
    let is_elsewhere = |zone: &str| request.param("zone").is_some_and(|wanted| wanted != zone);
    let left_out = state.machines.iter().filter(|machine| !state.shows(machine, user) || is_elsewhere(&machine.zone));
    let left_out: HashSet<&str> = left_out.map(|machine| machine.id.as_str()).collect();
    let wanted = |(_, event): &(&u64, &Event)| {
        let node = event.node.as_str();
        let at_level = if level == Level::Audit { event.level == level } else { event.level >= level };
        at_level && (nodes.is_empty() || nodes.contains(node)) && !left_out.contains(node)
    };
    let log = &state.events.by_id;
    let page: Vec<_> = match (after, before) {
        (Some(_), Some(_)) => {
            return Err(Reply::text(
                400,
                "There is undetermined behaviour when both `after` and `before` are specified.",
            ));
        }
        (Some(after), None) => {
            let oldest: Vec<_> = log.range(after.saturating_add(1)..).filter(wanted).take(limit).collect();
            oldest.into_iter().rev().collect()
        }
        (None, before) => log.range(..before.unwrap_or(u64::MAX)).rev().filter(wanted).take(limit).collect(),
    };
    let link = |key: &str, id: u64| request.link(&["after", "before"], Some((key, &id.to_string())));
    let newest = page.first().map(|(id, _)| **id).or(before.map(|id| id.saturating_sub(1)));
    let oldest = page.last().map(|(id, _)| **id).or(after.map(|id| id.saturating_add(1)));
    let reply = Reply::ok(json!({
        "count": page.len(),
        "events": page.iter().map(|(id, event)| render(**id, event)).collect::<Vec<_>>(),
        "next_uri": newest.map_or_else(|| request.link(&["after"], None), |id| link("after", id)),
        "prev_uri": oldest.map(|id| link("before", id)),
    }));
    Ok(reply.costing(COST_PER_EVENT, page.len()))
}

fn render(id: u64, event: &Event) -> Value {
    json!({
        "id": id, "node": event.node, "hostname": event.hostname, "level": event.level.to_string(), "type": event.kind,
        "username": event.user.as_deref().unwrap_or("unknown"), "description": event.description,
        "created": event.time.strftime(TIME_FORMAT).to_string(),
    })
}
