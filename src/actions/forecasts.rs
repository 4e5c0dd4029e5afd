//! Where the replacements of many machines would land. Each forecast is a pass over the estate, so few are made.

use std::collections::HashMap;
use std::sync::Arc;

use crate::estate::{Extent, Machine, Text};
use crate::live::Analysis;
use crate::placement::{self, Answer};

/// Machines that are alike share one forecast, and count as one here.
pub(super) const MOST_FORECASTS: usize = 30;

/// What to know about a machine's replacement before the machine is removed.
#[derive(Clone, Debug, PartialEq)]
pub enum Forecast {
    /// It would fail, or be misplaced too.
    Bad(Arc<Answer>),
    /// There were too many to make.
    NotMade { id: Text },
}

/// The source, the request, and what the machine's release frees: its host, its place and its size.
type Key = (Text, String, Option<Text>, [Option<Text>; 2], [u64; 2]);

#[derive(Default)]
pub struct Forecasts(HashMap<Key, Option<Forecast>>);

impl Forecasts {
    /// `None` if nothing speaks against the replacement.
    pub(super) fn of(&mut self, machine: &Machine, Analysis { estate, claims, .. }: &Analysis) -> Option<Forecast> {
        if estate.extent != Extent::Whole {
            return None;
        }
        let request = placement::like(machine, estate, claims).to_string();
        let (place, size) = ([machine.zone.clone(), machine.pool.clone()], [machine.cores, machine.memory_mib]);
        let key = (estate.source.clone(), request, machine.host.clone(), place, size);
        if self.0.len() >= MOST_FORECASTS && !self.0.contains_key(&key) {
            return Some(Forecast::NotMade { id: machine.id.clone() });
        }
        let make = || placement::failing_replacement(machine, estate, claims).map(|it| Forecast::Bad(it.into()));
        self.0.entry(key).or_insert_with(make).clone()
    }
}
