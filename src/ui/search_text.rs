//! The text that a filter searches, made once for each analysis.

use std::collections::HashMap;

use itertools::Itertools;

use super::filter::{Field, record};
use super::words::remedy_word;
use crate::estate::{CloudKind, Estate, Machine, Text};
use crate::findings::Finding;

use super::groups::NamedGroup;
use crate::live::Analysis;

/// The fields of all machines in one string. Each machine's findings follow its other fields.
pub struct SearchText {
    text: String,
    /// Where the text of each machine ends.
    ends: Vec<usize>,
}

impl SearchText {
    pub fn of(analysis: &Analysis, groups: &[NamedGroup]) -> SearchText {
        let memberships = groups.iter().flat_map(|named| {
            let names = [&named.group.name, &named.unique_name].into_iter().dedup();
            named.group.members.iter().cartesian_product(names)
        });
        let groups: HashMap<_, Vec<_>> = memberships.into_group_map();
        let (mut text, mut ends) = (String::new(), Vec::with_capacity(analysis.estate.machines.len()));
        for machine in &analysis.estate.machines {
            record_machine(&mut text, machine, analysis, groups.get(&machine.id).map_or(&[], Vec::as_slice));
            ends.push(text.len());
        }
        text.shrink_to_fit();
        SearchText { text, ends }
    }

    pub fn of_machine(&self, position: usize) -> &str {
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[position]]
    }

    /// The fields of the finding and of its machine, without the machine's other findings.
    pub fn of_finding(&self, finding: &Finding, estate: &Estate) -> String {
        let mut text = String::with_capacity(256);
        match estate.position(&finding.id) {
            Some(position) => text.extend(self.of_machine(position).split(char::from(Field::Finding as u8)).next()),
            None => {
                record(&mut text, Field::Name, &finding.name);
                record(&mut text, Field::Source, &finding.source);
                if let Some(host) = estate.host(&finding.name).filter(|host| host.id == finding.id) {
                    record(&mut text, Field::Host, &host.name);
                    record(&mut text, Field::Zone, &host.zone);
                    record_all(&mut text, Field::Pool, &host.pools);
                }
            }
        }
        record_finding(&mut text, finding, estate.kind());
        text
    }
}

fn record_machine(text: &mut String, machine: &Machine, analysis: &Analysis, groups: &[&Text]) {
    let estate = &analysis.estate;
    let place = estate.place_of(machine);
    record(text, Field::Name, &machine.name);
    record(text, Field::Id, &machine.id);
    record(text, Field::Source, &estate.source);
    record(text, Field::Status, &machine.status);
    record_all(text, Field::Zone, place.zone);
    record_all(text, Field::Pool, place.pools);
    record_all(text, Field::Host, machine.host.iter().chain(estate.host_of(machine).map(|host| &host.name)).dedup());
    record_all(text, Field::Owner, estate.owner_of(machine).into_iter().chain(&machine.owner).dedup());
    record_all(text, Field::Group, groups.iter().copied());
    record_all(text, Field::Tag, machine.tags.iter());
    record_all(text, Field::Flavor, machine.server().map(|server| &server.shape.name));
    record_all(text, Field::Address, machine.addresses.iter());
    if let Some(claim) = analysis.claims.get(&machine.id) {
        record(text, Field::Tracker, claim.orchestrator());
        record(text, Field::Tracker, claim.label());
        record_all(text, Field::Tracker, claim.workloads());
    }
    for finding in analysis.review.on(&machine.id) {
        record_finding(text, finding, estate.kind());
    }
}

fn record_finding(text: &mut String, finding: &Finding, cloud: CloudKind) {
    for word in [finding.kind.word(), finding.word(), finding.rule.name()] {
        record(text, Field::Finding, word);
    }
    // On OpenStack, both `remedy=release` and `remedy=delete` match.
    record(text, Field::Remedy, finding.remedy.word());
    record(text, Field::Remedy, &remedy_word(finding.remedy, cloud));
}

fn record_all<'a>(text: &mut String, field: Field, values: impl IntoIterator<Item = &'a Text>) {
    for value in values {
        record(text, field, value);
    }
}
