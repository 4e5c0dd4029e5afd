//! The sentences of a plan's answer.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use crate::estate::words::counted;
use crate::placement::planner::{
    Amount, Copies, Doubt, FewerReplicas, Fix, Orders, PlanOutcome, Remark, RequestChange, RoomLeft, StepFailure,
};
use crate::request::Outage;
use crate::text::page::sentence;
use crate::text::words::{few, with_and_without};

/// `2 of 3 machines and all 4 containers`. A kind of which there are none is left out.
fn some_of(some: Amount, all: Amount) -> String {
    let kinds = [(some.machines, all.machines, "machine"), (some.containers, all.containers, "container")];
    let share = |(some, all, noun)| match (some, all) {
        (1, 1) => format!("the {noun}"),
        _ if some == all => format!("all {all} {noun}s"),
        _ => format!("{some} of {}", counted(all, noun)),
    };
    let is_shown = |(count, _, noun): &(usize, usize, &str)| *count > 0 || (some.total() == 0 && *noun == "machine");
    kinds.into_iter().filter(is_shown).map(share).join(" and ")
}

impl Display for PlanOutcome {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match *self {
            PlanOutcome::AllFit { wanted, removed: 0 } if wanted.total() == 0 => {
                write!(f, "the plan creates and removes no machine")
            }
            PlanOutcome::AllFit { wanted, removed } if wanted.total() == 0 => {
                write!(f, "the plan removes {} and creates none", counted(removed, "machine"))
            }
            PlanOutcome::AllFit { wanted, removed } => {
                write!(f, "{} {}", some_of(wanted, wanted), if wanted.total() == 1 { "fits" } else { "fit" })?;
                if removed > 0 { write!(f, "; the plan also removes {removed}") } else { Ok(()) }
            }
            PlanOutcome::SomeMisplaced { misplaced, wanted } => {
                write!(f, "{} would be in the wrong place", some_of(misplaced, wanted))
            }
            PlanOutcome::SomeFail { failed, wanted } => write!(f, "{} would fail", some_of(failed, wanted)),
            PlanOutcome::SomeInvalid { invalid, wanted } => {
                write!(f, "the cloud would refuse the request for {}", some_of(invalid, wanted))
            }
            PlanOutcome::DependsOnOrder { failed, wanted } => write!(
                f,
                "it fits only in some orders; in the worst, {} would fail or be misplaced",
                some_of(failed, wanted)
            ),
            PlanOutcome::InDoubt { failed, .. } if failed.total() == 0 => {
                write!(f, "no step is known to fail, but not everything could be checked")
            }
            PlanOutcome::InDoubt { failed, wanted } => {
                write!(f, "{} may fail or be misplaced, and not everything could be checked", some_of(failed, wanted))
            }
            PlanOutcome::NotPlanned { ref reason } => reason.fmt(f),
        }
    }
}

impl Display for Orders {
    fn fmt(&self, f: &mut Formatter) -> Result {
        const WHATEVER: &str = "of the steps, whichever of its equal choices the cloud makes";
        let Orders { tried, fit, .. } = *self;
        match (fit, self.complete) {
            (0, true) => write!(f, "It fits in no order {WHATEVER}."),
            (0, false) => {
                write!(f, "It fits in none of the {tried} orders that were tried. They include the likely best.")
            }
            (_, true) if fit == tried => write!(f, "It fits in every order {WHATEVER}."),
            _ if fit == tried => {
                write!(f, "It fits in all {tried} orders that were tried. They include the likely worst.")
            }
            _ => write!(
                f,
                "It fits in {fit} of the {tried} orders that were tried. An order includes the cloud's choices among equal hosts."
            ),
        }
    }
}

impl Display for Doubt {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Doubt::MachineNotFound => {
                write!(f, "Its machine was not found in this cloud. The plan may be out of date, or for another cloud.")
            }
            Doubt::ResizeOnSameHost => write!(
                f,
                "The new size fits only on its own host. Nova allows that only with allow_resize_to_same_host, which no API shows."
            ),
            Doubt::SeveralTargets { targets } => write!(
                f,
                "The plan has steps for {}, and they were all planned on this source. Name each source after its entry in clouds.yaml, or plan one region at a time.",
                few(targets)
            ),
            Doubt::InFile(unknown) => unknown.fmt(f),
            Doubt::InCloud(unknown) => f.write_str(&sentence(&unknown.to_string())),
        }
    }
}

impl<T: Display> Remark<T> {
    /// It names the steps, unless it holds for all `steps` of the plan.
    pub(super) fn text(&self, steps: usize) -> String {
        match self.requests.len() {
            own if own == 0 || own >= steps => self.about.to_string(),
            1 | 2 => format!("{}: {}", self.requests.join(", "), self.about),
            own => format!("{} and {} more: {}", self.requests[0], own - 1, self.about),
        }
    }
}

impl StepFailure {
    pub(super) fn reason(&self) -> String {
        let reason = self.answer.as_ref().map(|answer| sentence(&answer.headline.to_string()));
        reason.unwrap_or_else(|| "There is no machine to put the container on.".into())
    }
}

impl Display for Fix {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let parts = match self {
            Fix::ChangeRequests { changes } => changes.iter().map(ToString::to_string).collect_vec(),
            Fix::FewerReplicas { sets } => sets.iter().map(ToString::to_string).collect(),
            Fix::MoreHosts { hosts } => hosts.iter().map(|hosts| hosts.text("more host")).collect(),
            Fix::MoreMachines { machines } => {
                machines.iter().map(|machines| machines.text("more Ready machine")).collect()
            }
        };
        match parts.len() {
            0..=3 => write!(f, "it fits {}", parts.join(", and ")),
            _ => write!(f, "it fits with all these changes: {}", few(parts)),
        }
    }
}

impl Display for RequestChange {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{} for {}", with_and_without(&self.set, &self.remove), few(&self.requests))
    }
}

impl Display for FewerReplicas {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self.fit {
            0 => write!(f, "without {}", self.name),
            fit => write!(f, "with {fit} of the {} machines of {}", self.wanted, self.name),
        }
    }
}

impl Copies {
    fn text(&self, noun: &str) -> String {
        format!("with {} like {} in {}", counted(self.count, noun), self.like, self.zone)
    }
}

impl Display for RoomLeft {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let flavor = self.flavor.as_ref().map(|flavor| format!(" ({flavor})")).unwrap_or_default();
        match self.more {
            0 => write!(f, "no room for another like {}{flavor}", self.name),
            more => write!(f, "room for {more} more like {}{flavor}", self.name),
        }
    }
}

/// `Assumed out of service: cmp-a01, zone rack-b.`
pub(super) fn outages(outages: &[Outage]) -> String {
    let name = |outage: &Outage| match outage {
        Outage::Host(host) => host.to_string(),
        Outage::Zone(zone) => format!("zone {zone}"),
    };
    format!("Assumed out of service: {}.", outages.iter().map(name).join(", "))
}
