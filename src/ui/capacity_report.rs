//! The figures of the Capacity view. They can take seconds, so they are worked out in the background.

use itertools::Itertools;

use super::filter::{Field, record};
use super::ticket::Ticket;
use crate::estate::{Estate, Text};
use crate::live::Analysis;
use crate::placement::Outcome;
use crate::placement::planner::{Capacity, Loss};
use crate::request::CapacityQuery;

/// The position of a source, and what it is asked.
pub type CapacityTicket = Ticket<(usize, CapacityQuery)>;

#[derive(Default)]
pub struct CapacityState {
    pub running: Option<CapacityTicket>,
    pub answered: Option<(CapacityTicket, CapacityReport)>,
    /// Whether the view has been closed since the figures were current. They may then be very old.
    pub was_closed: bool,
}

pub struct CapacityReport {
    pub capacity: Result<Capacity, Outcome>,
    /// The harmful ones first.
    pub failures: Vec<FailureLine>,
    /// Some of the cloud was not read.
    pub is_partial: bool,
    /// The project that was asked about, if its quota is not known.
    pub unread_quota: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum FailureKind {
    Host,
    Zone,
}

/// A host or a zone that could fail.
pub struct FailureLine {
    pub kind: FailureKind,
    /// Its position in the capacity's losses of that kind.
    at: usize,
    pub search_text: String,
}

impl CapacityReport {
    pub fn of(query: &CapacityQuery, analysis: &Analysis) -> CapacityReport {
        let capacity = analysis.capacity(&query.asked, &query.outages);
        let losses = capacity.iter().flat_map(|capacity| &capacity.losses);
        let lists = losses.flat_map(|losses| [(FailureKind::Host, &losses.hosts), (FailureKind::Zone, &losses.zones)]);
        let failures = lists
            .flat_map(|(kind, losses)| losses.iter().enumerate().map(move |(at, loss)| (kind, at, loss)))
            .sorted_by_key(|(kind, _, loss)| (!is_harmful(loss), is_harmful(loss) == (*kind == FailureKind::Zone)))
            .map(|(kind, at, loss)| FailureLine { kind, at, search_text: search_text(kind, loss) })
            .collect();
        let unread_quota = query.asked.project.clone().filter(|project| lacks_quota(&analysis.estate, project));
        CapacityReport { capacity, failures, is_partial: !analysis.estate.is_complete(), unread_quota }
    }

    pub fn failure(&self, line: usize) -> Option<(FailureKind, &Loss)> {
        let (line, losses) = (self.failures.get(line)?, self.capacity.as_ref().ok()?.losses.as_ref().ok()?);
        let all = match line.kind {
            FailureKind::Host => &losses.hosts,
            FailureKind::Zone => &losses.zones,
        };
        Some((line.kind, all.get(line.at)?))
    }
}

pub fn is_harmful(loss: &Loss) -> bool {
    !loss.stuck.is_empty() || !loss.groups.is_empty()
}

/// It holds the machines' names too, so that a filter finds the failures that one machine would not survive.
fn search_text(kind: FailureKind, loss: &Loss) -> String {
    let mut text = String::new();
    record(&mut text, Field::Name, &loss.name);
    record(&mut text, Field::Detail, &kind.to_string());
    let groups = loss.groups.iter().map(|group| &group.name);
    for name in loss.stuck.iter().map(|server| &server.name).chain(&loss.lost).chain(groups) {
        record(&mut text, Field::Name, name);
    }
    text
}

fn lacks_quota(estate: &Estate, project: &Text) -> bool {
    estate.nova().is_some_and(|nova| !nova.quotas.keys().any(|id| id == project || nova.project_name(id) == project))
}
