//! Puts a plan, migrations or the question of capacity to the sources. Each can take a second, so a screen calls them on a worker.

use super::analysis::Analysis;
use super::overview::{Overview, SourceState};
use super::sources::Live;
use crate::findings::{Finding, Remedy, Rule};
use crate::placement::planner::moves::{self, FixPlan, MovePlan, MoveRequest, Need};
use crate::placement::planner::{self, Capacity, PlanAnswer, PlanSource};
use crate::placement::{Context, Outcome};
use crate::request::{Outage, Requirements};
use crate::rollout::Rollout;

impl Live {
    /// From now on, every source also reads the quotas of the projects and users that these name.
    pub fn want_quotas<'a>(&self, asked: impl IntoIterator<Item = &'a Requirements>) {
        for asked in asked {
            (0..self.0.connections.len()).filter_map(|at| self.client(at)).for_each(|client| client.want_quotas(asked));
        }
    }
}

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
    pub fn moves(&self, request: &MoveRequest) -> MovePlan {
        moves::plan_moves(request, &self.estate, Context { claims: &self.claims, has_finding: &|_| false })
    }

    /// The migrations that fix the findings.
    pub fn fixes(&self) -> &FixPlan {
        self.fixes.get_or_init(|| {
            let ids = self.review.findings.iter().filter(|it| it.remedy == Remedy::Migrate).map(|it| &it.id);
            let needs = ids.filter_map(|id| Some((id, self.need_to_move(id)?))).collect();
            moves::plan_fixes(&needs, &self.estate, Context { claims: &self.claims, has_finding: &|_| false })
        })
    }

    /// `None` if no finding on the server is fixed by a migration.
    pub fn need_to_move(&self, id: &str) -> Option<Need> {
        let need = |finding: &Finding| match finding.rule {
            Rule::GroupPolicy | Rule::SoftPolicy => Need::Group,
            Rule::PolicySpread => Need::Spread,
            _ => Need::Leave,
        };
        self.review.on(id).filter(|finding| finding.remedy == Remedy::Migrate).map(need).max()
    }

    pub fn capacity(&self, asked: &Requirements, outages: &[Outage]) -> Result<Capacity, Outcome> {
        planner::capacity(asked, outages, &self.estate, &Context { claims: &self.claims, has_finding: &|_| false })
    }
}
