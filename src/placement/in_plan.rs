//! What a prediction is told when its request is one step of a plan.

use super::ties::Ties;
use crate::estate::Text;

#[derive(Clone, Default)]
pub(super) struct InPlan {
    pub ties: Ties,
    /// The request is sent this many times, one after another. One prediction for all of them is much quicker.
    pub repeats: Option<usize>,
    /// The zones of the other machines that count in its spread.
    pub peer_zones: Vec<Text>,
    /// Nova's answer has its notes and doubts, but not each host and zone. That halves the time of a step that fits.
    pub lists_no_hosts: bool,
}
