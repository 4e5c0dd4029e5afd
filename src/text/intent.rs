//! Exports, policy files and what orchestrators track.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::words::no_such;
use crate::estate::words::counted;
use crate::intent::{Across, Cause, Claim, Doubt, Error, Import, Loss, Reaction, Summary, Tracker, Unused};

impl Display for Tracker {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Tracker::Juju { model, number: Some(number), .. } => write!(f, "machine {number} of Juju model {model}"),
            Tracker::Juju { model, .. } => write!(f, "a machine of Juju model {model}"),
            Tracker::ClusterApi { cluster, role, .. } => write!(f, "a {role} machine of Cluster API cluster {cluster}"),
            Tracker::Terraform { address, .. } => write!(f, "Terraform's {address}"),
        }
    }
}

impl Display for Claim {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.tracker().fmt(f)
    }
}

impl Across {
    pub fn noun(self) -> &'static str {
        match self {
            Across::Zones => "zone",
            Across::Hosts => "host",
        }
    }
}

impl Display for Loss {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Loss { across, name, lost, total, breaks_quorum } = self;
        write!(f, "If {} {name} fails, {lost} of {total} go down", across.noun())?;
        f.write_str(if *breaks_quorum { ", and the quorum is lost." } else { "." })
    }
}

impl Display for Reaction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Reaction::JujuKeepsItDown => {
                "Juju will not replace it. It stays in the model as down, and its units are lost."
            }
            Reaction::ClusterApiDeploysAgain => {
                "Cluster API will deploy it again, or take another machine, which may land wrongly too."
            }
            Reaction::ClusterApiDoesNotRebuild => "Cluster API will not rebuild it, but a health check may replace it.",
            Reaction::TerraformDoesNotNotice => {
                "Terraform may not notice. A later destroy would then release it again, whoever holds it."
            }
            Reaction::TerraformCreatesAgain => "If it is deleted, Terraform creates it again at the next apply.",
        })
    }
}

impl Display for Doubt {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Doubt::NotNamedLikeCluster => write!(f, "it is not named like the cluster's machines"),
            Doubt::MaybeAnotherModel => write!(f, "the export may be of another model with the same name"),
            Doubt::NotDeclaredComplete => write!(f, "the export was not declared complete"),
            Doubt::CutShort => write!(f, "the export looks filtered or cut short"),
            Doubt::Paused => write!(f, "its model or cluster is paused, or is being moved"),
            Doubt::Undated => write!(f, "nothing in the export says when it was made"),
            Doubt::ClockAhead => write!(f, "the times in the export are in the future"),
            Doubt::AgeUnknown => write!(f, "the cloud does not say since when it has been in use"),
            Doubt::MaybeNewerThanExport { held_since, made } => write!(
                f,
                "it may be newer than the export: it was taken at {held_since:.0}, and the export may be from {made:.0}"
            ),
            Doubt::CloudPartlyRead => write!(f, "some of the cloud's machines have not been read"),
            Doubt::Contradicted { machine } => {
                write!(f, "the export lists {machine}, which is gone, released or someone else's")
            }
            Doubt::UnknownApplication { application } => {
                write!(f, "the export never mentions {application}, so it may be filtered")
            }
            Doubt::LacksMany { lacking, total } => {
                write!(f, "the export lacks {lacking} of {total} machines, so it may be filtered")
            }
        }
    }
}

impl Doubt {
    pub fn next_step(&self) -> &'static str {
        match self {
            Doubt::NotNamedLikeCluster => "Someone probably added it to the security group on purpose. Ask its owner.",
            Doubt::NotDeclaredComplete => "If the export is not filtered, run again with --intent-complete.",
            Doubt::MaybeAnotherModel => "Export the model from the controller that runs it now.",
            Doubt::CutShort => "Export again, with no filter and no page limit.",
            Doubt::Paused => "Export again when it is running normally.",
            Doubt::ClockAhead => "Correct the orchestrator's clock, and export again.",
            Doubt::CloudPartlyRead => "Look again when the whole cloud can be read.",
            Doubt::Contradicted { .. } => {
                "Check that this is the right export. If it is, remove that machine from the orchestrator and export again."
            }
            Doubt::Undated
            | Doubt::AgeUnknown
            | Doubt::MaybeNewerThanExport { .. }
            | Doubt::UnknownApplication { .. }
            | Doubt::LacksMany { .. } => {
                "Export again, with no filter. If it is still not listed, check by hand that it is unused before you remove it."
            }
        }
    }
}

impl Import {
    pub fn summary(&self) -> String {
        self.summaries().iter().join("; ")
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let declared = |complete: &bool| if *complete { ", complete" } else { "" };
        match self {
            Summary::Policy { rules, ignores } => {
                write!(f, "policy, {}, {}", counted(rules, "rule"), counted(ignores, "ignore"))
            }
            Summary::Juju { model, machines, complete } => {
                write!(f, "Juju model {model}, {}{}", counted(machines, "machine"), declared(complete))
            }
            Summary::ClusterApi { machines, templates, complete } => {
                let (machines, templates) = (counted(machines, "machine"), counted(templates, "template"));
                write!(f, "Cluster API, {machines}, {templates}{}", declared(complete))
            }
            Summary::Terraform { machines } => write!(f, "Terraform, {}", counted(machines, "machine")),
        }
    }
}

impl Display for Unused {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Unused::OnlyManifests { file } => {
                write!(f, "{file} matches no machine, because it has no Machines; add `kubectl get machines`")
            }
            Unused::OnlyCreates { file } => write!(
                f,
                "{file} is a plan whose machines do not exist yet; to see if they fit, use `placewatch place --plan`"
            ),
            Unused::EmptyExport { file } => write!(f, "{file} matches no machine, because it lists none"),
            Unused::OtherMachines { file, listed, sources } => {
                let (listed, sources) = (counted(listed, "machine"), sources.iter().join(" or "));
                write!(f, "{file} matches no machine in {sources}; its {listed} may be in another cloud")
            }
            Unused::Rule { file, name } => write!(f, "{file}: rule '{name}' matches no machine"),
        }
    }
}

impl std::error::Error for Error {}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.problem.position {
            Some((line, column)) => write!(f, "{}, line {line}, column {column}: {}", self.file, self.problem.cause),
            None => write!(f, "{}: {}", self.file, self.problem.cause),
        }
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Cause::Empty => write!(f, "it is empty"),
            Cause::TooLarge { limit_mib } => write!(f, "it is over the limit of {limit_mib} MiB"),
            Cause::TooManyRules { limit } => write!(f, "it is over the limit of {limit} rules and ignores"),
            Cause::UnknownKind => {
                write!(f, "expected a policy file, or JSON or YAML from juju status, kubectl get or Terraform")
            }
            Cause::JujuTable => write!(f, "this is Juju's table; use `juju status --format json`"),
            Cause::JujuBundle => {
                write!(f, "this is a Juju bundle, which names no machines; use `juju status --format json`")
            }
            Cause::MixedTools => write!(f, "it mixes the exports of different tools; give each on its own"),
            Cause::EncryptedState => write!(f, "the state is encrypted; use `tofu show -json`"),
            Cause::OldState => write!(f, "the state is older than version 4; use `terraform show -json`"),
            Cause::ListWithoutKind => write!(f, "the list has no `kind`, so it may have been cut short"),
            Cause::TextBeforeDocument => write!(
                f,
                "this line comes before the export, and looks like a tool's warning; delete it, or export without `2>&1`"
            ),
            Cause::Json(reason) => write!(f, "bad JSON: {reason}"),
            Cause::Yaml(reason) => write!(f, "bad YAML: {reason}"),
            Cause::Toml(reason) => write!(f, "{reason}"),
            Cause::RuleAsksNothing => write!(f, "the rule asks for nothing; give it zones, pools or spread"),
            Cause::EmptyMatch => write!(f, "match is empty; for every machine, write match = {{ name = \"*\" }}"),
            Cause::UnknownMatchKey { key, known } => write!(f, "{}", no_such("match key", key, *known)),
            Cause::NotAGlob { key } => write!(f, "{key} takes a glob in quotes, or a list of them"),
            Cause::BadGlob { key, error } => write!(f, "bad glob for {key}: {error}"),
        }
    }
}
