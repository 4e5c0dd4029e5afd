//! A finding's remedy, spelled out.

use crate::estate::words::shell;
use crate::estate::{Machine, Phase};
use crate::findings::{Finding, Remedy};
use crate::live::Picture;
use crate::placement;

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub text: String,
    pub command: Option<String>,
}

impl Advice {
    pub fn on(finding: &Finding, picture: &Picture) -> Advice {
        let words = |text: &str| Advice { text: text.into(), command: None };
        let ours = |verb: &str| Some(shell(["placewatch", verb, "--source", &finding.source, &finding.id]));
        match (finding.remedy, picture.estate.machine(&finding.id), picture.claims.get(&finding.id)) {
            (Remedy::Relabel, ..) => {
                Advice { command: ours("relabel"), ..words("A relabel mends it while it keeps running.") }
            }
            (Remedy::Release, ..) => Advice { command: ours("release"), ..words("Release it.") },
            (Remedy::Migrate, Some(server), _) => migration(server, picture),
            (Remedy::Orchestrator, _, Some(claim)) => Advice {
                text: format!("Leave it to {}, which tracks it.", claim.orchestrator()),
                command: claim.command(),
            },
            (Remedy::Orchestrator, ..) => words("Mend it in the orchestrator that tracks it."),
            _ => words("No write mends this; it is here to be looked into."),
        }
    }
}

fn migration(server: &Machine, picture: &Picture) -> Advice {
    let Some(host) = placement::migration_target(server, &picture.estate) else {
        return Advice { text: "Migration would mend it, but no known host can take it now.".into(), command: None };
    };
    let service = host.compute().map_or(&host.name, |compute| &compute.service);
    // From 2.56 a named host is still checked by the scheduler, for live and cold moves alike.
    let start = ["openstack", "--os-compute-api-version", "2.56", "server", "migrate"];
    let live = (server.phase == Phase::Running).then_some("--live-migration");
    let command = shell(start.into_iter().chain(live).chain(["--host", service, &server.id]));
    Advice {
        text: format!("Migrate it: {} in {} has room and suits it.", host.name, host.zone),
        command: Some(command),
    }
}
