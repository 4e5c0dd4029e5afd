//! What the planner says about a rollout.

use serde::Serialize;

use super::cells::CellChange;
use crate::estate::Text;
use crate::placement::answer::{Answer, HostRow, Pick};
use crate::placement::note::Note;
use crate::placement::outcome::{Location, Outcome, Verdict};
use crate::placement::reasons::Unknown;
use crate::request::Outage;
use crate::rollout;

#[derive(Clone, Debug, PartialEq)]
pub struct PlanAnswer {
    pub format: rollout::Format,
    pub verdict: Verdict,
    /// One for each source that gets a step.
    pub answers: Vec<SourcePlan>,
    /// The names of the steps that suit no source.
    pub without_source: Vec<Text>,
    pub outages: Vec<Outage>,
    pub notes: Vec<rollout::Note>,
}

/// The part of a rollout that one source gets.
#[derive(Clone, Debug, PartialEq)]
pub struct SourcePlan {
    pub source: Text,
    pub verdict: Verdict,
    pub outcome: PlanOutcome,
    /// From a run that fits, if there is one. In the order of the file.
    pub picks: Vec<PlanPick>,
    pub removals: Vec<Removal>,
    /// From a run that does not fit, if there is one.
    pub failures: Vec<StepFailure>,
    /// Each could change the verdict.
    pub doubts: Vec<Remark<Doubt>>,
    pub orders: Orders,
    /// Each was tried, and makes the whole plan fit.
    pub fixes: Vec<Fix>,
    /// Every cell of the grid, in its order. Empty if nothing could be planned.
    pub cells: Vec<CellChange>,
    pub room_left: Vec<RoomLeft>,
    pub notes: Vec<Remark<Note>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Amount {
    /// New machines and resized servers.
    pub machines: usize,
    pub containers: usize,
}

impl Amount {
    pub fn total(self) -> usize {
        self.machines + self.containers
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum PlanOutcome {
    AllFit {
        wanted: Amount,
        removed: usize,
    },
    SomeMisplaced {
        misplaced: Amount,
        wanted: Amount,
    },
    SomeFail {
        failed: Amount,
        wanted: Amount,
    },
    SomeInvalid {
        invalid: Amount,
        wanted: Amount,
    },
    /// `failed` is from the worst run.
    DependsOnOrder {
        failed: Amount,
        wanted: Amount,
    },
    /// The doubts decide. Without them, `failed` would fail.
    InDoubt {
        failed: Amount,
        wanted: Amount,
    },
    /// No step was tried.
    NotPlanned {
        reason: Box<Outcome>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlanPick {
    /// A resource address, a unit or a line.
    pub request: Text,
    /// The resource, application or deployment that it is a replica of.
    pub set: Option<Text>,
    pub action: PickAction,
    #[serde(flatten)]
    pub pick: Pick,
    /// The host that it has in this run. `hosts` has those that the cloud may choose in its place.
    pub host: Option<Text>,
    /// Where it really is in this run, whatever its label says.
    pub location: Location,
    pub flavor: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PickAction {
    Create,
    AddContainer,
    Resize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Removal {
    pub request: Text,
    pub machine: Text,
    pub name: Text,
    pub host: Option<Text>,
    pub location: Location,
}

/// Steps that ask for the same, and that fail or are misplaced.
#[derive(Clone, Debug, PartialEq)]
pub struct StepFailure {
    pub requests: Vec<Text>,
    pub verdict: Verdict,
    /// How many of their machines are not placed as asked.
    pub machines: usize,
    /// For the first of them, at its turn. `None` for containers whose machine fails.
    pub answer: Option<Answer>,
    pub rows: Vec<HostRow>,
}

/// Something that holds for some of the steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark<T> {
    pub requests: Vec<Text>,
    pub about: T,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Doubt {
    /// The cloud lacks the machine that the step removes or resizes, or several have its name.
    MachineNotFound,
    /// The resize fits only on the server's own host, and no API shows whether Nova allows that.
    ResizeOnSameHost,
    /// The plan has steps for several clouds or regions, and they were all planned on this source.
    SeveralTargets { targets: Vec<Text> },
    #[serde(untagged)]
    InFile(rollout::Unknown),
    #[serde(untagged)]
    InCloud(Unknown),
}

/// An order is one sequence of the steps, with one way of breaking the cloud's ties.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Orders {
    pub tried: usize,
    pub fit: usize,
    /// Whether those that were not tried are known to end in the same way.
    pub complete: bool,
    /// The names of the steps in an order that fits. Empty unless the order matters.
    pub working: Vec<Text>,
    /// Even that order fits only with some of the cloud's random choices.
    pub working_needs_luck: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Fix {
    ChangeRequests {
        changes: Vec<RequestChange>,
    },
    FewerReplicas {
        sets: Vec<FewerReplicas>,
    },
    /// Empty hosts with the size, zone and pools of an existing one.
    MoreHosts {
        hosts: Vec<Copies>,
    },
    /// Ready machines with the hardware, tags, zone and pool of an existing physical one.
    MoreMachines {
        machines: Vec<Copies>,
    },
}

/// The words are in the syntax of the request's own tool.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RequestChange {
    pub requests: Vec<Text>,
    pub set: Vec<Text>,
    pub remove: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FewerReplicas {
    /// The set, or else the step.
    pub name: Text,
    pub wanted: usize,
    pub fit: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Copies {
    pub like: Text,
    pub zone: Text,
    pub count: usize,
}

/// How many more of a request would fit after the plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RoomLeft {
    /// The set, or else the step.
    pub name: Text,
    pub flavor: Option<Text>,
    pub more: usize,
}

impl SourcePlan {
    pub(super) fn not_planned(source: &Text, reason: Outcome) -> SourcePlan {
        SourcePlan {
            source: source.clone(),
            verdict: reason.verdict(),
            outcome: PlanOutcome::NotPlanned { reason: reason.into() },
            picks: Vec::new(),
            removals: Vec::new(),
            failures: Vec::new(),
            doubts: Vec::new(),
            orders: Orders::default(),
            fixes: Vec::new(),
            cells: Vec::new(),
            room_left: Vec::new(),
            notes: Vec::new(),
        }
    }
}
