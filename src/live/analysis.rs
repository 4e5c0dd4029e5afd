//! An estate with all that follows from it, worked out once.

use std::collections::BTreeSet;
use std::ops::AddAssign;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use serde_json::json;

use crate::estate::{Estate, Extent, Grid};
use crate::findings::{Finding, History, Kind, Review};
use crate::history::{MOST_FINDINGS_COMPARED, Reviewed};
use crate::intent::{Absent, Claims, Import, Orchestrator};
use crate::placement::planner::moves::FixPlan;
use crate::placement::{self, Answer, Context};
use crate::request::Request;

pub struct Analysis {
    pub estate: Arc<Estate>,
    pub claims: Claims,
    pub review: Review,
    pub grid: Grid,
    pub tally: Tally,
    /// In the order of the grid's cells, and of the estate's hosts.
    pub cell_tallies: Vec<Tally>,
    pub host_tallies: Vec<Tally>,
    imports: Vec<Arc<Import>>,
    /// What the exports list and the estate lacks, with what may be in another cloud.
    absent: Vec<Absent>,
    history: History,
    /// Worked out when it is first needed.
    pub(super) fixes: OnceLock<FixPlan>,
}

/// The other sources of the same kind. `None` stands for one that has not been read in full.
#[derive(Default)]
pub struct OtherClouds(pub Vec<Option<Arc<Estate>>>);

impl OtherClouds {
    /// A Juju model is in one cloud. Other exports can span several.
    fn lack(&self, absent: &Absent) -> bool {
        let lacks = |other: &Option<Arc<Estate>>| other.as_ref().is_some_and(|it| it.position(&absent.id).is_none());
        absent.tracker.orchestrator() == Orchestrator::Juju || self.0.iter().all(lacks)
    }
}

/// How many machines have a finding of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tally {
    pub misplaced: usize,
    pub stray: usize,
    pub advisory: usize,
}

impl Analysis {
    /// `before` is the analysis that this one follows, which shows loops and pools that are running out.
    pub fn of(
        estate: Arc<Estate>,
        imports: &[Arc<Import>],
        others: &OtherClouds,
        before: Option<&Analysis>,
        now: Timestamp,
    ) -> Analysis {
        let mut history = before.map(|before| before.history.clone()).unwrap_or_default();
        if let Some(before) = before.filter(|before| before.estate.extent == Extent::Whole) {
            history.observe((&before.estate, &before.claims, &before.review.findings), &estate, now);
        }
        let mut claims = Claims::of(imports, &estate);
        let absent = claims.absent().to_vec();
        claims.retain_absent(|absent| others.lack(absent));
        let review = Review::of(&estate, &claims, &history, now);
        let grid = Grid::of(&estate);
        let mut tally = Tally::default();
        let mut cell_tallies = vec![tally; grid.cells.len()];
        let mut host_tallies = vec![tally; estate.hosts.len()];
        let is_first_of_kind = |finding: &&Finding| {
            review
                .on(&finding.id)
                .find(|other| other.kind == finding.kind)
                .is_some_and(|first| first.rule == finding.rule)
        };
        for finding in review.findings.iter().filter(is_first_of_kind) {
            tally += finding.kind;
            let Some(machine) = estate.machine(&finding.id) else { continue };
            estate.host_position(machine).into_iter().for_each(|host| host_tallies[host] += finding.kind);
            grid.cells_at(estate.place_of(machine)).for_each(|cell| cell_tallies[cell] += finding.kind);
        }
        let imports = imports.to_vec();
        Analysis {
            estate,
            claims,
            review,
            grid,
            tally,
            cell_tallies,
            host_tallies,
            imports,
            absent,
            history,
            fixes: OnceLock::new(),
        }
    }

    /// Whether the findings would be the same now. Some, such as `stuck`, open as time passes.
    pub(super) fn holds_at(&self, now: Timestamp) -> bool {
        Review::of(&self.estate, &self.claims, &self.history, now) == self.review
    }

    pub(super) fn used_imports(&self, imports: &[Arc<Import>]) -> bool {
        self.imports.iter().map(Arc::as_ptr).eq(imports.iter().map(Arc::as_ptr))
    }

    pub(super) fn agrees_with(&self, others: &OtherClouds) -> bool {
        let gone = self.absent.iter().filter(|absent| others.lack(absent));
        gone.map(|absent| &absent.id).eq(self.claims.absent().iter().map(|absent| &absent.id))
    }

    /// The worst finding on a machine.
    pub fn finding(&self, id: &str) -> Option<&Finding> {
        self.review.on(id).next()
    }

    /// The findings about the host at `position`. A VM host has those of its machine too.
    pub fn host_findings(&self, position: usize) -> impl Iterator<Item = &Finding> {
        let host = &self.estate.hosts[position];
        let machine = self.estate.machine_under(host).map(|machine| &machine.id);
        [&host.id].into_iter().chain(machine).flat_map(|id| self.review.on(id))
    }

    /// Stands for the files that its findings were judged by. Findings can be compared only where this is equal.
    /// `None` if there are too many to compare.
    pub fn findings_basis(&self) -> Option<String> {
        let names: BTreeSet<_> = self.imports.iter().map(|import| &import.name).collect();
        let has_settings = self.estate.nova().is_some_and(|nova| nova.scheduler.is_some());
        (self.review.findings.len() <= MOST_FINDINGS_COMPARED).then(|| json!([names, has_settings]).to_string())
    }

    pub fn reviewed(&self) -> Reviewed<'_> {
        (&self.estate, &self.review)
    }

    pub fn answer(&self, request: &Request) -> Answer {
        let has_finding = |id: &str| self.finding(id).is_some();
        placement::answer(request, &self.estate, &Context { claims: &self.claims, has_finding: &has_finding })
    }
}

impl Tally {
    pub fn worst(self) -> Option<Kind> {
        self.counts().next().map(|(kind, _)| kind)
    }

    /// Those above zero, worst first.
    pub fn counts(self) -> impl Iterator<Item = (Kind, usize)> {
        let counts = [(Kind::Misplaced, self.misplaced), (Kind::Stray, self.stray), (Kind::Advisory, self.advisory)];
        counts.into_iter().filter(|(_, count)| *count > 0)
    }
}

impl AddAssign<Kind> for Tally {
    fn add_assign(&mut self, kind: Kind) {
        *match kind {
            Kind::Misplaced => &mut self.misplaced,
            Kind::Stray => &mut self.stray,
            Kind::Advisory => &mut self.advisory,
        } += 1;
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(tallies: I) -> Tally {
        tallies.fold(Tally::default(), |sum, tally| Tally {
            misplaced: sum.misplaced + tally.misplaced,
            stray: sum.stray + tally.stray,
            advisory: sum.advisory + tally.advisory,
        })
    }
}
