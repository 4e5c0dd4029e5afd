//! The commands that repair Nova's and Placement's own records. placewatch only prints them.

use serde::Serialize;

use crate::estate::words::shell;
use crate::estate::{Estate, HostState, Machine, Nova, Phase, Text};
use crate::findings::{Facts, Finding};

/// From this microversion on, a live migration can be aborted before it runs.
const ABORT_QUEUED_VERSION: u16 = 65;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Repair {
    DeleteAllocation {
        consumer: Text,
    },
    UnsetAllocation {
        server: Text,
        providers: Vec<Text>,
        is_host_down: bool,
    },
    /// Nova heals only a server that holds nothing at all, so `other_providers` are removed first.
    HealAllocation {
        server: Text,
        other_providers: Vec<Text>,
    },
    /// For a server with devices, whose allocation `heal_allocations` cannot make.
    AllocateByHand,
    AwaitReclaim,
    ForceDelete {
        server: Text,
    },
    DiscoverHosts,
    /// `service` is given if the host is still enabled.
    RenameProvider {
        provider: Text,
        new_name: Text,
        service: Option<Text>,
    },
    RestartCompute {
        host: Text,
    },
    /// While its host is up, Nova ignores a second request to delete a server, unless its state is reset first.
    DeleteAgain {
        server: Text,
        is_host_up: bool,
    },
    AbortMigration {
        server: Text,
        migration: u64,
        is_running: bool,
    },
    ConfirmResize {
        server: Text,
    },
    RevertResize {
        server: Text,
    },
}

impl Repair {
    /// The least destructive first. Empty when no command is known to be safe.
    pub fn of(finding: &Finding, estate: &Estate) -> Vec<Repair> {
        let Some(nova) = estate.nova() else { return Vec::new() };
        let (server, machine) = (finding.id.clone(), estate.machine(&finding.id));
        match (&*finding.facts, machine) {
            (Facts::Allocation { .. }, _) => vec![Repair::DeleteAllocation { consumer: server }],
            (Facts::OldAllocation { host, providers, .. }, _) => {
                vec![Repair::UnsetAllocation {
                    server,
                    providers: providers.clone(),
                    is_host_down: is_down(estate, host),
                }]
            }
            (Facts::NoAllocation { .. }, Some(machine)) if has_devices(machine) => vec![Repair::AllocateByHand],
            (Facts::NoAllocation { other_providers, .. }, _) => {
                vec![Repair::HealAllocation { server, other_providers: other_providers.clone() }]
            }
            (Facts::SoftDeleted { .. }, _) => vec![Repair::AwaitReclaim, Repair::ForceDelete { server }],
            (Facts::UnmappedHost { .. }, _) => vec![Repair::DiscoverHosts],
            (Facts::StaleProvider { host, provider, .. }, _) => Vec::from_iter(rename(estate, host, provider)),
            (Facts::Stuck { .. }, Some(machine)) if machine.phase == Phase::Releasing => deletion(estate, machine),
            (Facts::Stuck { .. }, Some(machine)) => migration(estate, nova, machine),
            _ => Vec::new(),
        }
    }

    /// In the order in which to run them.
    pub fn commands(&self) -> Vec<String> {
        // `start` has only our own words. Each of `values` is one word, whatever it holds.
        let command = |start: &str, values: &[&str]| shell(start.split(' ').chain(values.iter().copied()));
        let unset = |server: &Text, providers: &[Text]| {
            let options = providers.iter().flat_map(|provider| ["--provider", provider]);
            // From 1.28, Placement refuses the change if the allocation has changed in the meantime.
            let start = "openstack --os-placement-api-version 1.28 resource provider allocation unset";
            command(start, &Vec::from_iter(options.chain([server.as_str()])))
        };
        match self {
            Repair::AllocateByHand | Repair::AwaitReclaim | Repair::RestartCompute { .. } => Vec::new(),
            Repair::DeleteAllocation { consumer } => {
                vec![command("openstack resource provider allocation delete", &[consumer])]
            }
            Repair::UnsetAllocation { server, providers, .. } => vec![unset(server, providers)],
            Repair::HealAllocation { server, other_providers } => {
                let first = (!other_providers.is_empty()).then(|| unset(server, other_providers));
                let heal = command("nova-manage placement heal_allocations --verbose --instance", &[server]);
                first.into_iter().chain([heal]).collect()
            }
            Repair::ForceDelete { server } => vec![command("openstack server delete --force", &[server])],
            Repair::DiscoverHosts => vec![command("nova-manage cell_v2 discover_hosts --verbose", &[])],
            Repair::RenameProvider { provider, new_name, service } => {
                let disable = |host: &Text| command("openstack compute service set --disable", &[host, "nova-compute"]);
                let rename = command("openstack resource provider set --name", &[new_name, provider]);
                service.iter().map(disable).chain([rename]).collect()
            }
            Repair::DeleteAgain { server, is_host_up } => {
                let reset = is_host_up.then(|| command("openstack server set --state error", &[server]));
                reset.into_iter().chain([command("openstack server delete", &[server])]).collect()
            }
            Repair::AbortMigration { server, migration, is_running } => {
                let version = if *is_running { 24 } else { ABORT_QUEUED_VERSION };
                let start = format!("openstack --os-compute-api-version 2.{version} server migration abort");
                vec![command(&start, &[server, &migration.to_string()])]
            }
            Repair::ConfirmResize { server } => vec![command("openstack server resize confirm", &[server])],
            Repair::RevertResize { server } => vec![command("openstack server resize revert", &[server])],
        }
    }
}

fn is_down(estate: &Estate, host: &str) -> bool {
    estate.host(host).is_some_and(|host| host.state == HostState::Down)
}

/// `heal_allocations` refuses vGPUs and accelerators, and leaves out PCI devices.
fn has_devices(machine: &Machine) -> bool {
    let is_device =
        |key: &Text| key.ends_with(":VGPU") || *key == "accel:device_profile" || *key == "pci_passthrough:alias";
    machine.server().is_some_and(|server| server.shape.specs.keys().any(is_device))
}

fn rename(estate: &Estate, host: &str, provider: &Text) -> Option<Repair> {
    let host = estate.host(host)?;
    let compute = host.compute()?;
    // A service with several nodes is named apart from them. Disabling it would stop them all.
    let service =
        (compute.service == host.name && !matches!(host.state, HostState::Disabled(_))).then(|| host.name.clone());
    Some(Repair::RenameProvider {
        provider: provider.clone(),
        new_name: format!("{}.old", compute.node).into(),
        service,
    })
}

fn deletion(estate: &Estate, machine: &Machine) -> Vec<Repair> {
    // Only an admin sees whether the host is up, and Nova would let an admin delete a locked server.
    let Some(host) = estate.host_of(machine).filter(|_| !machine.locked) else { return Vec::new() };
    let is_host_up = host.state != HostState::Down;
    // At its start, nova-compute finishes a deletion, but not a soft deletion.
    let resumes = is_host_up && machine.server().is_some_and(|server| server.task.as_deref() == Some("deleting"));
    let restart = resumes.then(|| Repair::RestartCompute { host: host.name.clone() });
    restart.into_iter().chain([Repair::DeleteAgain { server: machine.id.clone(), is_host_up }]).collect()
}

fn migration(estate: &Estate, nova: &Nova, machine: &Machine) -> Vec<Repair> {
    let (server, open) = (machine.id.clone(), nova.open_migrations.get(&machine.id));
    let task = machine.server().and_then(|server| server.task.as_deref());
    // Each of these commands needs the compute services of the hosts concerned.
    let hosts = open.map(|open| &open.from).into_iter().chain(&machine.host);
    if machine.locked || hosts.into_iter().any(|host| is_down(estate, host)) {
        return Vec::new();
    }
    match (machine.status.as_str(), task, open) {
        ("VERIFY_RESIZE", None, _) => {
            vec![Repair::ConfirmResize { server: server.clone() }, Repair::RevertResize { server }]
        }
        (_, Some("migrating"), Some(open)) if open.is_live => {
            let is_running = open.status == "running";
            let is_queued = matches!(open.status.as_str(), "queued" | "preparing");
            let can_abort = is_running || is_queued && nova.microversion >= ABORT_QUEUED_VERSION;
            Vec::from_iter(can_abort.then_some(Repair::AbortMigration { server, migration: open.id, is_running }))
        }
        _ => Vec::new(),
    }
}
