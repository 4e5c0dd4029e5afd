//! Sorts things that wait for each other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::steps::{Action, Step};

/// Positions in an order where each comes after those that it waits for, and otherwise as early as it was.
/// If there is no such order, the error holds the positions that are left.
pub fn sorted(waits_for: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let mut followers = vec![Vec::new(); waits_for.len()];
    for (position, earlier) in waits_for.iter().enumerate() {
        earlier.iter().for_each(|&earlier| followers[earlier].push(position));
    }
    let mut unmet: Vec<usize> = waits_for.iter().map(Vec::len).collect();
    let mut ready: BinaryHeap<_> = (0..unmet.len()).filter(|&position| unmet[position] == 0).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(position)) = ready.pop() {
        order.push(position);
        for &follower in &followers[position] {
            unmet[follower] -= 1;
            ready.extend((unmet[follower] == 0).then_some(Reverse(follower)));
        }
    }
    let left: Vec<usize> = (0..unmet.len()).filter(|&position| unmet[position] > 0).collect();
    if left.is_empty() { Ok(order) } else { Err(left) }
}

/// The steps in a working order, without the waits that order nothing. The error is a step that waits for ever.
pub fn in_order(steps: Vec<Step>) -> Result<Vec<Step>, Box<Step>> {
    let is_wait = |step: &Step| step.action == Action::Wait;
    let order = sorted(&steps.iter().map(|step| step.after.clone()).collect::<Vec<_>>())
        .map_err(|left| Box::new(steps[left[0]].clone()))?;
    let mut is_needed: Vec<bool> = steps.iter().map(|step| !is_wait(step)).collect();
    for &position in order.iter().rev() {
        if is_needed[position] {
            steps[position].after.iter().for_each(|&earlier| is_needed[earlier] = true);
        }
    }

    let mut steps: Vec<Option<Step>> = steps.into_iter().map(Some).collect();
    // The new position of each step. A wait for a single step is replaced by that step.
    let mut moved_to: Vec<Option<usize>> = vec![None; steps.len()];
    let mut kept = Vec::new();
    for position in order.into_iter().filter(|&position| is_needed[position]) {
        let Some(mut step) = steps[position].take() else { continue };
        step.after = step.after.iter().filter_map(|&earlier| moved_to[earlier]).collect();
        step.after.sort_unstable();
        step.after.dedup();
        if is_wait(&step) && step.after.len() < 2 {
            moved_to[position] = step.after.first().copied();
            continue;
        }
        if let Action::AddContainer { host, .. } = &mut step.action {
            *host = moved_to[*host].unwrap_or(*host);
        }
        moved_to[position] = Some(kept.len());
        kept.push(step);
    }
    Ok(kept)
}
