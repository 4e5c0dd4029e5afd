//! `placewatch metrics`.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use strum::VariantArray;

use super::output;
use super::setup::Setup;
use super::status::Status;
use crate::cloud::Need;
use crate::estate::{HostRow, HostStatus, Text};
use crate::findings::{Axis, Kind};
use crate::history::usage;
use crate::live::{Analysis, SourceState};
use crate::request::Requirements;
use crate::text::{Metric, Metrics};

/// A source that cannot be read is a figure like any other, and so no error.
pub async fn run(setup: Setup) -> Result<Status> {
    setup.live.read(&Need::Everything).await;
    let (overview, mut metrics) = (setup.live.overview(), Metrics::default());
    for source in &overview.sources {
        SourceMetrics { metrics: &mut metrics, name: &source.name }.add_all(source);
    }
    if setup.output.json {
        setup.output.document(&metrics.json())?;
    } else {
        output::print(metrics.to_string().as_bytes())?;
    }
    setup.output.warn_about(&overview);
    Ok(Status::Clean)
}

struct SourceMetrics<'a> {
    metrics: &'a mut Metrics,
    name: &'a Text,
}

impl SourceMetrics<'_> {
    fn add(&mut self, metric: Metric, labels: &[(&'static str, &str)], value: u64) {
        self.metrics.add(metric, &[&[("source", self.name.as_str())], labels].concat(), value);
    }

    /// What is not known is left out, because a zero would read as a fact.
    fn add_all(&mut self, source: &SourceState) {
        let analysis = source.analysis.as_ref().filter(|_| source.is_synced() && source.failure().is_none());
        self.add(Metric::SourceUp, &[], analysis.is_some().into());
        self.add(Metric::SourceComplete, &[], source.is_complete().into());
        let Some((analysis, read_at)) = analysis.zip(source.read_at) else { return };
        let seconds = |seconds: i64| seconds.try_into().unwrap_or(0);
        self.add(Metric::SourceReadTimestampSeconds, &[], seconds(read_at.as_second()));
        self.add(Metric::SourceAgeSeconds, &[], seconds(Timestamp::now().duration_since(read_at).as_secs()));
        self.add_findings(analysis);
        self.add_hosts(analysis);
        self.add_usage(analysis);
        self.add_room(analysis);
        for (status, count) in analysis.estate.machines.iter().counts_by(|machine| &machine.status) {
            self.add(Metric::Machines, &[("status", status)], count as u64);
        }
    }

    fn add_findings(&mut self, analysis: &Analysis) {
        let counts = analysis.review.findings.iter().counts_by(|finding| (finding.kind, finding.rule));
        for kind in Kind::VARIANTS {
            let of_kind = counts.iter().filter(|((own, _), _)| own == kind).map(|(_, count)| *count as u64);
            self.add(Metric::Findings, &[("kind", kind.word())], of_kind.sum());
        }
        for ((kind, rule), count) in counts {
            self.add(Metric::RuleFindings, &[("kind", kind.word()), ("rule", rule.name())], count as u64);
        }
    }

    fn add_hosts(&mut self, analysis: &Analysis) {
        for host in HostRow::all(&analysis.estate) {
            for status in HostStatus::VARIANTS {
                let labels = [("host", host.name.as_str()), ("zone", &host.zone), ("state", &status.to_string())];
                self.add(Metric::HostState, &labels, (*status == host.status()).into());
            }
        }
    }

    fn add_usage(&mut self, analysis: &Analysis) {
        for (axis, label, used, capacity) in [
            (Axis::Zone, "zone", Metric::ZoneUsed, Metric::ZoneCapacity),
            (Axis::Pool, "pool", Metric::PoolUsed, Metric::PoolCapacity),
        ] {
            for (place, levels) in usage(&analysis.estate, axis).unwrap_or_default() {
                for (class, level) in levels {
                    let labels = [(label, place.as_str()), ("resource", &class)];
                    self.add(used, &labels, level.used);
                    self.add(capacity, &labels, level.capacity);
                }
            }
        }
    }

    fn add_room(&mut self, analysis: &Analysis) {
        let Ok(capacity) = analysis.capacity(&Requirements::default(), &[]) else { return };
        for room in capacity.sizes.iter().filter(|room| room.doubt.is_none()) {
            for zone in &room.zones {
                self.add(Metric::Room, &[("zone", &zone.zone), ("flavor", &room.size.to_string())], zone.more as u64);
            }
        }
    }
}
