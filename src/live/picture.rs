//! An estate with all that follows from it, worked out once.

use std::collections::HashMap;
use std::ops::AddAssign;
use std::sync::Arc;

use jiff::Timestamp;

use crate::estate::{Estate, Extent, Grid, Place};
use crate::findings::{Finding, History, Kind, Review};
use crate::intent::{Claims, Import};
use crate::placement::{self, Answer, Known};
use crate::request::Request;

pub struct Picture {
    pub estate: Arc<Estate>,
    pub claims: Claims,
    pub review: Review,
    pub grid: Grid,
    pub tally: Tally,
    /// In the order of the grid's cells, and of the estate's hosts.
    pub cell_tallies: Vec<Tally>,
    pub host_tallies: Vec<Tally>,
    pub(super) imports: Vec<Arc<Import>>,
    pub(super) judged_at: Timestamp,
    history: History,
}

/// Machines and hosts with a finding, each counted under its worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tally {
    pub misplaced: usize,
    pub stray: usize,
    pub advisory: usize,
}

impl Picture {
    /// `before` is the picture that this one follows, from which it learns of loops and of pools running dry.
    pub fn of(estate: Arc<Estate>, imports: &[Arc<Import>], before: Option<&Picture>, now: Timestamp) -> Picture {
        let mut history = before.map(|before| before.history.clone()).unwrap_or_default();
        if let Some(before) = before.filter(|before| before.estate.extent == Extent::Whole) {
            history.observe((&before.estate, &before.claims, &before.review), &estate, now);
        }
        let claims = Claims::of(imports, &estate);
        let review = Review::of(&estate, &claims, &history, now);
        let grid = Grid::of(&estate);
        let mut tally = Tally::default();
        let mut cell_tallies = vec![tally; grid.cells.len()];
        let mut host_tallies = vec![tally; estate.hosts.len()];
        let hosts: HashMap<_, _> = estate.hosts.iter().map(|host| &host.id).zip(0..).collect();
        let is_worst = |finding: &&Finding| review.on(&finding.id).next().is_some_and(|worst| worst == *finding);
        for finding in review.findings.iter().filter(is_worst) {
            let machine = estate.machine(&finding.id);
            let host = match machine {
                Some(machine) => estate.host_position(machine),
                None => hosts.get(&finding.id).copied(),
            };
            let host_place =
                |host: usize| Place { zone: Some(&estate.hosts[host].zone), pools: &estate.hosts[host].pools };
            let place = machine.map(|machine| estate.place_of(machine)).or(host.map(host_place));
            tally += finding.kind;
            host.into_iter().for_each(|host| host_tallies[host] += finding.kind);
            place
                .into_iter()
                .flat_map(|place| grid.cells_at(place))
                .for_each(|cell| cell_tallies[cell] += finding.kind);
        }
        let imports = imports.to_vec();
        Picture { estate, claims, review, grid, tally, cell_tallies, host_tallies, imports, judged_at: now, history }
    }

    /// The worst finding on a machine or host.
    pub fn finding(&self, id: &str) -> Option<&Finding> {
        self.review.on(id).next()
    }

    pub fn answer(&self, request: &Request) -> Answer {
        let finding = |id: &str| self.finding(id).map(|finding| finding.evidence.clone());
        placement::answer(request, &self.estate, &Known { claims: &self.claims, finding: &finding })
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
