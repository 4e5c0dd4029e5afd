//! The lines of `placewatch doctor`.

use itertools::Itertools;
use serde::Serialize;

use super::PLAIN;
use super::cloud_error::{Explanation, explain, says};
use super::page::Page;
use super::words::few;
use crate::cloud::{GapCause, Health, Observation, Step};
use crate::estate::Text;
use crate::estate::words::counted;

const USE_NOVA_ADMIN: &str = "log in to a project with the admin role, or open a --snapshot that an admin made";
const GRANT_ALL_POOLS: &str =
    "let this user view every resource pool (with RBAC, grant the Auditor role on all of them)";

/// One step, as it is printed and as `--json` gives it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DoctorLine {
    pub name: &'static str,
    pub health: Health,
    pub found: Text,
    #[serde(rename = "mend")]
    pub fix: Option<Text>,
}

impl DoctorLine {
    fn new(name: &'static str, health: Health, Explanation { what, fix }: Explanation) -> DoctorLine {
        DoctorLine { name, health, found: what.into(), fix: fix.map(Into::into) }
    }

    pub fn of_step(step: &Step) -> DoctorLine {
        let explanation = step.result.as_ref().map_or_else(|error| explain(&error.cause), describe);
        DoctorLine::new(step.check.into(), step.health(), explanation)
    }

    pub fn bad_settings(reason: &impl ToString) -> DoctorLine {
        DoctorLine::new("settings", Health::Failed, says(reason.to_string()))
    }

    pub fn snapshot() -> DoctorLine {
        DoctorLine::new("snapshot", Health::Good, says("no cloud is contacted"))
    }

    pub fn intent_read(name: &str, summary: &str) -> DoctorLine {
        DoctorLine::new("read", Health::Good, says(format!("{name}: {summary}")))
    }

    pub fn intent_unread(reason: &impl ToString) -> DoctorLine {
        DoctorLine::new("read", Health::Failed, says(reason.to_string()))
    }
}

impl Page<'_> {
    pub fn doctor_line(&mut self, line: &DoctorLine) {
        let theme = self.theme;
        let (style, symbol) = match line.health {
            Health::Good => (theme.good, "✔"),
            Health::Limited => (theme.warning, "▲"),
            Health::Failed => (theme.misplaced, "✖"),
        };
        self.hang([style.of(format!("  {symbol} {:10}", line.name))], PLAIN, &line.found);
        if let Some(fix) = &line.fix {
            self.hang([theme.accent.of(format!("{:>14}", "→ "))], PLAIN, fix);
        }
    }
}

fn describe(observation: &Observation) -> Explanation {
    use Observation::*;
    match observation {
        Answered { server, after } => says(format!("{server} answered in {} ms", after.as_millis())),
        ImagesReadable => says("images can be read"),
        ImagesUnread(error) => Explanation {
            what: format!("a query that names an image cannot be checked: {}", explain(&error.cause).what),
            fix: Some("if Glance has another address, set image in [openstack.endpoints]".into()),
        },
        Connected { server } => says(format!("{server} accepted the connection")),
        TlsVerified { ca_file: None } => says("verified against the system's CAs"),
        TlsVerified { ca_file: Some(path) } => says(format!("verified against {}", path.display())),
        TlsNotVerified => says("the certificate is not verified")
            .fix("set cacert to the file of the CA that signed it, and turn verify on"),
        NoTlsOnLoopback => says("not used, which is safe on a loopback address"),
        NoTls => says("not used, so credentials are sent unencrypted").fix("use https:// or an SSH tunnel"),
        ClockAgrees { within_seconds } => says(format!("within {within_seconds} s of the server's clock")),
        ClockDiffers { seconds } => {
            let side = if *seconds > 0 { "behind" } else { "ahead of" };
            says(format!("{} s {side} the server's clock", seconds.unsigned_abs())).fix("run NTP on both machines")
        }
        Gap(cause) => says(cause.to_string()).fix(fix_for(cause)),

        MaasVersion(version) => says(format!("MAAS {version}").trim_end()),
        OldMaasVersion(version) => {
            says(format!("MAAS {version}, which may allocate by other rules and be slow to read"))
                .fix("upgrade to MAAS 3.3 or later")
        }
        MaasUser(user) => says(format!("the key belongs to {user}")),
        MaasAdmin => says("admin"),
        ExternalMaasAdmin => {
            says("admin, through Candid or RBAC. With RBAC, MAAS shows only the pools granted to this user")
                .fix(GRANT_ALL_POOLS)
        }
        VmHosts(count) => says(counted(count, "VM host")),
        NoVmHostSupport => says("this MAAS does not support VM hosts, so it never composes a VM"),
        EventsReadable => says("readable, so changes show within one interval"),
        NoMaasPassword => says("not used, because no username and password are set").fix(
            "optional: with them, the dashboard shows every machine about 10 times sooner, and edits within a second. \
             Set MAAS_USERNAME and MAAS_PASSWORD, or username and password_file in the config file",
        ),
        WebsocketWorks { machines } => {
            says(format!("follows {}, so edits show within a second", counted(machines, "machine")))
        }
        WebsocketUnusable(error) => {
            let Explanation { what, fix } = explain(&error.cause);
            Explanation { what: format!("cannot be used, so changes show later: {what}"), fix }
        }
        NoHiddenPools => says("no sign that any resource pool is hidden from this account"),
        ListsWithheld(lists) => {
            says(format!("cannot read {}, so a query is not checked against them", lists.iter().join(", ")))
                .fix("use a key that may read them")
        }
        OnlyBareMetal => says("there is only bare metal, so give --intent to find misplaced machines"),
        AllMaasChecks { on_every_machine: true } => says("all available"),
        AllMaasChecks { on_every_machine: false } => says("all available, on the machines that this account sees"),

        OpenStackUser { user, project: Some(project) } => says(format!("as {user}, in project {project}")),
        OpenStackUser { user, project: None } => says(format!("as {user}, with no project")),
        NovaApi { version, server, shows_pinned_zones: true } => says(format!("API 2.{version} at {server}")),
        NovaApi { version, server, shows_pinned_zones: false } => {
            says(format!("API 2.{version} at {server}, which does not show the zone that a server asked for"))
                .fix("give the zones in an --intent file, or upgrade to OpenStack 2024.1")
        }
        PlacementApi { version, server } => says(format!("API 1.{version} at {server}")),
        Roles { names, sees_all_projects, sees_hosts } => {
            let roles = if names.is_empty() { "no role".into() } else { few(names) };
            match (sees_all_projects, sees_hosts) {
                (true, true) => says(format!("{roles}: sees every project and host")),
                (true, false) => says(format!("{roles}: sees every project, but no hosts")).fix(USE_NOVA_ADMIN),
                (false, _) => says(format!("{roles}: sees only this project's servers")).fix(USE_NOVA_ADMIN),
            }
        }
        SchedulerUnknown => says("the scheduler's settings are unknown, so its filters are inferred")
            .fix("pass --nova-conf, or set nova_conf in the config file"),
        AllNovaChecks { filters } => {
            says(format!("hosts, groups and the scheduler's settings ({})", counted(filters, "filter")))
        }
    }
}

fn fix_for(cause: &GapCause) -> &'static str {
    use GapCause::*;
    match cause {
        NotMaasAdmin { .. } => "use an admin's key to see every machine and to relabel",
        MachinesInHiddenPools | HostsInHiddenPools => GRANT_ALL_POOLS,
        OnlyOwnProject { .. } | ComputeHostsHidden | OtherProjectsGroupsHidden | GroupsHidden | FlavorsHidden => {
            USE_NOVA_ADMIN
        }
        FromCache(_) => "wait until they have been read",
        Unread { .. } | BadRecords { .. } | CellDown { .. } | UnusableServers { .. } => {
            "check this account's rights and the server's log"
        }
    }
}
