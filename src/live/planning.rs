//! Puts a plan, or the question of capacity, to the sources. Both can take a second, so a screen calls them on a worker.

use super::analysis::Analysis;
use super::overview::{Overview, SourceState};
use crate::placement::planner::{self, Capacity, PlanAnswer, PlanSource};
use crate::placement::{Context, Outcome};
use crate::request::{Outage, Requirements};
use crate::rollout::Rollout;

impl Overview {
    /// A source whose last read failed is not planned on, because its estate may be out of date.
    pub fn plan(&self, rollout: &Rollout, outages: &[Outage]) -> PlanAnswer {
        let has_finding = |source: &SourceState| {
            let analysis = source.analysis.clone();
            move |id: &str| analysis.as_ref().is_some_and(|analysis| analysis.finding(id).is_some())
        };
        let has_finding: Vec<_> = self.sources.iter().map(has_finding).collect();
        let sources = self.sources.iter().zip(&has_finding).map(|(source, has_finding)| PlanSource {
            name: &source.name,
            kind: source.kind,
            estate: match (source.failure(), &source.analysis) {
                (None, Some(analysis)) => Ok((&analysis.estate, Context { claims: &analysis.claims, has_finding })),
                (failure, _) => Err(failure.map(|failure| failure.reason.to_string().into())),
            },
        });
        planner::plan(rollout, &sources.collect::<Vec<_>>(), outages)
    }
}

impl Analysis {
    pub fn capacity(&self, asked: &Requirements, outages: &[Outage]) -> Result<Capacity, Outcome> {
        planner::capacity(asked, outages, &self.estate, &Context { claims: &self.claims, has_finding: &|_| false })
    }
}
