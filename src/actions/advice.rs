//! What to do about a finding. A command here is one that someone will paste, so none is given that would be refused.

use serde::Serialize;

use super::forecasts::{Forecast, Forecasts};
use super::operation::{Fate, GuardedVerb, Verb};
use super::refusal::Reason;
use super::repair::Repair;
use super::{compute_hosts, guard};
use crate::estate::words::shell;
use crate::estate::{HostState, Machine, Text};
use crate::findings::{Facts, Finding, Kind, Remedy, Rule};
use crate::intent::{Claim, Orchestrator, Removal};
use crate::live::{Analysis, Overview};
use crate::placement::planner::moves::{Blocked, Caution, Method, Move};

const MOST_NAMED: usize = 4;

/// The ways to deal with a finding, the least destructive first. There is always one.
#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub ways: Vec<Way>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Way {
    Relabel {
        command: String,
    },
    Release {
        command: String,
        fate: Fate,
    },
    Migrate {
        command: String,
        host: Text,
        zone: Text,
        live: bool,
        cautions: Vec<Caution>,
    },
    /// The host takes it only after these servers have moved.
    MigrateLater {
        host: Text,
        after: Vec<Text>,
    },
    /// It can stay. These members of its group should move.
    MigrateOthers {
        /// The first few.
        names: Vec<Text>,
        count: usize,
    },
    CannotMigrate(Box<Blocked>),
    Orchestrator {
        orchestrator: Orchestrator,
        /// `None` when no command can name the machine beyond doubt.
        removal: Option<Removal>,
        #[serde(skip)]
        replacement: Option<Forecast>,
    },
    OnlyControlPlane,
    /// The write would fix it, but a guard forbids that.
    Refused {
        verb: Verb,
        reason: Reason,
    },
    /// For a server on a dead host.
    Evacuate {
        command: String,
        boots_from_volume: bool,
    },
    /// It corrects Nova's or Placement's own records.
    Repair {
        repair: Repair,
    },
    /// A server is moving, which may fix the finding.
    AwaitMove,
    /// A person has to act. What they should do follows from the finding's facts.
    ByHand {
        #[serde(skip)]
        finding: Box<Finding>,
    },
}

impl Way {
    pub fn command(&self) -> Option<String> {
        match self {
            Way::Relabel { command }
            | Way::Release { command, .. }
            | Way::Migrate { command, .. }
            | Way::Evacuate { command, .. } => Some(command.clone()),
            Way::Orchestrator { removal, .. } => removal.as_ref().map(Removal::command),
            Way::Repair { repair } => Some(repair.commands().join(" && ")).filter(|line| !line.is_empty()),
            Way::AwaitMove
            | Way::MigrateOthers { .. }
            | Way::MigrateLater { .. }
            | Way::CannotMigrate(_)
            | Way::OnlyControlPlane
            | Way::Refused { .. }
            | Way::ByHand { .. } => None,
        }
    }

    pub(super) fn evacuation(machine: &Machine) -> Option<Way> {
        let boots_from_volume = machine.server()?.boots_from_volume;
        Some(Way::Evacuate { command: shell(["openstack", "server", "evacuate", &machine.id]), boots_from_volume })
    }

    pub(super) fn through_orchestrator(claim: &Claim) -> Way {
        if claim.is_only_control_plane() {
            return Way::OnlyControlPlane;
        }
        Way::Orchestrator { orchestrator: claim.tracker().orchestrator(), removal: claim.removal(), replacement: None }
    }
}

impl Advice {
    pub fn on(finding: &Finding, analysis: &Analysis, overview: &Overview) -> Advice {
        Advice::among_many(finding, analysis, overview, &mut Forecasts::default())
    }

    /// `forecasts` is shared by all the findings of one list.
    pub fn among_many(
        finding: &Finding,
        analysis: &Analysis,
        overview: &Overview,
        forecasts: &mut Forecasts,
    ) -> Advice {
        let repairs = Repair::of(finding, &analysis.estate);
        let ways = match analysis.estate.machine(&finding.id) {
            _ if finding.awaits_move => vec![Way::AwaitMove],
            _ if !repairs.is_empty() => repairs.into_iter().map(|repair| Way::Repair { repair }).collect(),
            Some(machine) => Adviser { finding, machine, analysis, overview }.ways(forecasts),
            None => Vec::from_iter(analysis.claims.absent_machine(&finding.id).map(|absent| Way::Orchestrator {
                orchestrator: absent.tracker.orchestrator(),
                removal: absent.removal.clone(),
                replacement: None,
            })),
        };
        Advice { ways: if ways.is_empty() { vec![Way::ByHand { finding: Box::new(finding.clone()) }] } else { ways } }
    }

    /// The command of the least destructive way, if that way has one.
    pub fn command(&self) -> Option<String> {
        self.ways.first()?.command()
    }
}

struct Adviser<'a> {
    finding: &'a Finding,
    machine: &'a Machine,
    analysis: &'a Analysis,
    overview: &'a Overview,
}

impl Adviser<'_> {
    fn ways(&self, forecasts: &mut Forecasts) -> Vec<Way> {
        match self.finding.remedy {
            Remedy::Relabel => vec![self.write(GuardedVerb::Relabel, |command| Way::Relabel { command })],
            Remedy::Release => {
                vec![self.write(GuardedVerb::Release, |command| Way::Release { command, fate: Fate::of(self.machine) })]
            }
            Remedy::Migrate => {
                // A replacement is asked for as the orchestrator wants it, which fixes only this rule for sure.
                let replace = (self.finding.rule == Rule::WrongPlace).then(|| self.orchestrator(forecasts)).flatten();
                self.migration().into_iter().chain(replace).collect()
            }
            Remedy::Orchestrator => Vec::from_iter(self.orchestrator(forecasts)),
            Remedy::None => Vec::from_iter(self.obstacle()),
        }
    }

    fn claim(&self) -> Option<&Claim> {
        self.analysis.claims.get(&self.machine.id)
    }

    fn refused(&self, verb: GuardedVerb) -> Option<Way> {
        let by_other_guards = || {
            compute_hosts::known_refusal(self.machine, self.overview)
                .or_else(|| self.local_machine_refusal())
                .filter(|_| verb == GuardedVerb::Release)
        };
        let reason = guard::refusal(verb, self.machine, self.analysis).or_else(by_other_guards)?;
        Some(Way::Refused { verb: verb.into(), reason })
    }

    fn write(&self, verb: GuardedVerb, way: impl FnOnce(String) -> Way) -> Way {
        let Finding { id, source, .. } = self.finding;
        let with_id = self.overview.analyses().filter(|(_, other)| other.estate.position(id).is_some());
        let source = if with_id.count() > 1 { vec!["--source", source] } else { Vec::new() };
        let options = self.overview.source_options.iter().map(Text::as_str).chain(source);
        let command = shell(["placewatch", Verb::from(verb).word()].into_iter().chain(options).chain([id.as_str()]));
        self.refused(verb).unwrap_or_else(|| way(command))
    }

    fn local_machine_refusal(&self) -> Option<Reason> {
        self.overview.local.sign_on(self.machine).map(|same| Reason::ThisMachine { same })
    }

    fn orchestrator(&self, forecasts: &mut Forecasts) -> Option<Way> {
        let claim = self.claim()?;
        let (orchestrator, removal) = match (self.finding.rule, claim.outdated().first()) {
            (Rule::SharedInstance, Some(outdated)) => (outdated.tracker().orchestrator(), outdated.removal()),
            _ if claim.is_only_control_plane() => return Some(Way::OnlyControlPlane),
            (Rule::NotDeployed, _) => (claim.tracker().orchestrator(), claim.removal_of_record()),
            // The orchestrator's command would release it too.
            _ => match self
                .local_machine_refusal()
                .or_else(|| compute_hosts::strict_refusal(self.machine, self.overview))
            {
                Some(reason) => return Some(Way::Refused { verb: Verb::Release, reason }),
                None => (claim.tracker().orchestrator(), claim.removal()),
            },
        };
        let is_replaced = removal.as_ref().is_some_and(|it| it.destroys_machine() && !claim.is_deposed());
        let replacement = is_replaced.then(|| forecasts.of(self.machine, self.analysis)).flatten();
        Some(Way::Orchestrator { orchestrator, removal, replacement })
    }

    /// Why a finding that a write would usually fix has no remedy, where there is such a reason.
    fn obstacle(&self) -> Option<Way> {
        let is_certain = self.finding.kind != Kind::Advisory;
        match &*self.finding.facts {
            Facts::HostOut { state: HostState::Down, .. } => Way::evacuation(self.machine),
            Facts::Label { .. } if is_certain => self.refused(GuardedVerb::Relabel),
            Facts::Request { .. } | Facts::NotInExport { .. } if is_certain => {
                let is_last = self.claim().is_some_and(Claim::is_only_control_plane);
                is_last.then_some(Way::OnlyControlPlane).or_else(|| self.refused(GuardedVerb::Release))
            }
            _ => None,
        }
    }

    fn migration(&self) -> Option<Way> {
        let (fixes, id) = (self.analysis.fixes(), &self.machine.id);
        let names =
            |ids: &[Text]| ids.iter().filter_map(|id| Some(self.analysis.estate.machine(id)?.name.clone())).collect();
        Some(match (fixes.moves.get(id), fixes.instead.get(id)) {
            (Some(it), _) if it.needs_earlier_moves => {
                Way::MigrateLater { host: it.to.clone(), after: names(&it.waits_for) }
            }
            (Some(it), _) => Way::Migrate {
                command: migration_command(it),
                host: it.to.clone(),
                zone: it.zone.clone(),
                live: it.how == Method::Live,
                cautions: it.cautions.clone(),
            },
            (None, Some(ids)) => {
                Way::MigrateOthers { names: names(&ids[..ids.len().min(MOST_NAMED)]), count: ids.len() }
            }
            (None, None) => Way::CannotMigrate(Box::new(fixes.blocked.get(id)?.clone())),
        })
    }
}

/// It waits until the server has moved, so that the next command can follow.
pub(super) fn migration_command(planned: &Move) -> String {
    // From 2.56 a named host is still checked by the scheduler, for live and cold moves alike.
    let start = ["openstack", "--os-compute-api-version", "2.56", "server", "migrate"];
    let migrate = |how: &[&str]| shell([&start[..], how, &["--host", &planned.service, &planned.id]].concat());
    match planned.how {
        // The client's `--wait` would never end, because it waits for the status ACTIVE.
        Method::Live if planned.is_paused => {
            let status = shell(["openstack", "server", "show", "-f", "value", "-c", "status", &planned.id]);
            format!("{} && while {status} | grep -q MIGRATING; do sleep 5; done", migrate(&["--live-migration"]))
        }
        Method::Live => migrate(&["--wait", "--live-migration"]),
        Method::Cold => {
            let confirm = shell(["openstack", "server", "resize", "confirm", &planned.id]);
            format!("{} && {confirm}", migrate(&["--wait"]))
        }
    }
}
