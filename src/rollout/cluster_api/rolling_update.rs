//! The order in which Cluster API adds and removes the machines of one control plane or deployment.

use std::cmp::Reverse;

use crate::estate::Text;
use crate::intent::ClusterMachine;

/// How far the number of machines may differ from the number that is wanted.
#[derive(Clone, Copy)]
pub struct Limits {
    pub surge: usize,
    pub unavailable: usize,
}

pub struct Update<'a> {
    pub wanted: usize,
    pub limits: Limits,
    /// The machines that already match the manifest, oldest first.
    pub current: Vec<&'a ClusterMachine>,
    pub outdated: Vec<&'a ClusterMachine>,
    /// The zones of a control plane. If there are none, no zone is chosen here.
    pub zones: Vec<Text>,
}

pub enum Move<'a> {
    Add { zone: Option<Text> },
    Remove(&'a ClusterMachine),
}

impl<'a> Update<'a> {
    /// Each move, and the positions of the moves that it waits for.
    pub fn moves(mut self) -> Vec<(Move<'a>, Vec<usize>)> {
        let at_start = self.current.len() + self.outdated.len();
        let to_add = self.wanted.saturating_sub(self.current.len());
        let most = self.wanted + self.limits.surge;
        let least = self.wanted.saturating_sub(self.limits.unavailable);
        let (mut moves, mut adds, mut removals) = (Vec::new(), Vec::<usize>::new(), Vec::<usize>::new());
        let mut added_zones = Vec::new();
        // The move that makes `count` of them. Moves of one kind wait for each other, so it implies the earlier ones.
        let nth = |moves: &[usize], count: usize| moves.get(count.checked_sub(1)?).copied();
        loop {
            let (position, now) = (moves.len(), at_start + adds.len() - removals.len());
            if adds.len() < to_add && (now < most || self.outdated.is_empty()) {
                let room_made = nth(&removals, (at_start + adds.len() + 1).saturating_sub(most));
                let zone = self.emptiest_zone(&added_zones);
                added_zones.extend(zone.clone());
                moves.push((Move::Add { zone }, adds.last().copied().into_iter().chain(room_made).collect()));
                adds.push(position);
            } else if let Some(machine) = self.take_next(&added_zones) {
                let replaced = nth(&adds, (least + removals.len() + 1).saturating_sub(at_start));
                moves.push((Move::Remove(machine), removals.last().copied().into_iter().chain(replaced).collect()));
                removals.push(position);
            } else {
                return moves;
            }
        }
    }

    /// How many machines of the zone are up to date, and how many it has in all.
    fn count_in(&self, zone: &Text, added: &[Text]) -> (usize, usize) {
        let count =
            |machines: &[&ClusterMachine]| machines.iter().filter(|it| it.origin.zone.as_ref() == Some(zone)).count();
        let up_to_date = count(&self.current) + added.iter().filter(|added| *added == zone).count();
        (up_to_date, up_to_date + count(&self.outdated))
    }

    fn emptiest_zone(&self, added: &[Text]) -> Option<Text> {
        self.zones.iter().min_by_key(|zone| self.count_in(zone, added)).cloned()
    }

    /// Outdated machines go first: those outside the zones, then the oldest in the fullest zone.
    fn take_next(&mut self, added: &[Text]) -> Option<&'a ClusterMachine> {
        let is_outdated = !self.outdated.is_empty();
        if !is_outdated && self.current.len() <= self.wanted {
            return None;
        }
        let candidates = if is_outdated { &self.outdated } else { &self.current };
        let fullness = |position: &usize| {
            let zone = candidates[*position].origin.zone.as_ref().filter(|zone| self.zones.contains(zone));
            Reverse(zone.map_or(usize::MAX, |zone| self.count_in(zone, added).1))
        };
        let position = if self.zones.is_empty() { 0 } else { (0..candidates.len()).min_by_key(fullness)? };
        Some(if is_outdated { self.outdated.remove(position) } else { self.current.remove(position) })
    }
}
