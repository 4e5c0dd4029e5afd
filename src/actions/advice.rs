//! A finding's remedy, spelled out.

use crate::estate::words::{few, shell};
use crate::estate::{Machine, Phase};
use crate::findings::{Finding, Kind, Remedy, Rule};
use crate::live::Analysis;
use crate::placement::{self, Context, Migration};

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub text: String,
    pub command: Option<String>,
    /// What to know before running the command.
    pub caution: Option<String>,
}

fn words(text: impl Into<String>) -> Advice {
    Advice { text: text.into(), command: None, caution: None }
}

impl Advice {
    pub fn on(finding: &Finding, analysis: &Analysis) -> Advice {
        let ours = |verb: &str| Some(shell(["placewatch", verb, "--source", &finding.source, &finding.id]));
        match (finding.remedy, analysis.estate.machine(&finding.id), analysis.claims.get(&finding.id)) {
            (Remedy::Relabel, ..) => {
                Advice { command: ours("relabel"), ..words("A relabel mends it while it keeps running.") }
            }
            (Remedy::Release, ..) => Advice { command: ours("release"), ..words("Release it.") },
            (Remedy::Migrate, Some(server), _) => migration(server, analysis),
            (Remedy::Orchestrator, machine, Some(claim)) => {
                let command = claim.command();
                let replaced = machine.filter(|_| finding.kind == Kind::Misplaced && command.is_some());
                let stray =
                    replaced.and_then(|old| placement::failing_replacement(old, &analysis.estate, &analysis.claims));
                let caution = stray.map(|answer| match answer.verdict {
                    placement::Verdict::Misplaced => {
                        format!("A replacement would be misplaced too: {}.", answer.headline)
                    }
                    _ => format!("A replacement would fail: {}.", answer.headline),
                });
                Advice { command, caution, ..words(format!("Leave it to {}, which tracks it.", claim.orchestrator())) }
            }
            (Remedy::Orchestrator, ..) => words("Mend it in the orchestrator that tracks it."),
            _ => words("No write mends this; it is here to be looked into."),
        }
    }
}

fn migration(server: &Machine, analysis: &Analysis) -> Advice {
    let is_its_own = |finding: &&Finding| {
        finding.remedy == Remedy::Migrate && !matches!(finding.rule, Rule::GroupPolicy | Rule::SoftPolicy)
    };
    let must_move = |id: &str| analysis.review.on(id).any(|finding| is_its_own(&finding));
    let known = Context { claims: &analysis.claims, has_finding: &must_move };
    let host = match placement::migration(server, &analysis.estate, &known) {
        Migration::To(host) => host,
        Migration::Instead(movers) => {
            return words(format!("Migrating {} mends this.", few(movers.iter().map(|mover| &mover.name))));
        }
        Migration::Nowhere if analysis.estate.nova().is_some_and(|nova| !nova.sees_hosts) => {
            return words("Ask an admin to migrate it: this account cannot see the hosts.");
        }
        Migration::Nowhere => return words("Migration would mend it, but no known host can take it now."),
    };
    let service = host.compute().map_or(&host.name, |compute| &compute.service);
    // From 2.56 a named host is still checked by the scheduler, for live and cold moves alike.
    let start = ["openstack", "--os-compute-api-version", "2.56", "server", "migrate"];
    let live = (server.phase == Phase::Running).then_some("--live-migration");
    let command = shell(start.into_iter().chain(live).chain(["--host", service, &server.id]));
    let text = format!("Migrate it: {} in {} has room and suits it.", host.name, host.zone);
    Advice { command: Some(command), ..words(text) }
}
