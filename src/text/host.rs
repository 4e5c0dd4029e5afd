//! A host's state, the list of hosts, and the page about one.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use ratatui::text::Span;

use super::page::{Page, abridge, fit, widest};
use super::theme::{PLAIN, TextStyle, Theme};
use crate::estate::words::{counted, size};
use crate::estate::{
    ComputeHost, DISK, DownCause, Estate, Gauge, Host, HostDetail, HostHealth, HostRow, HostStatus, HypervisorVersion,
    Inventory, MEMORY, PCPU, VCPU, VmHost, class_label, figure,
};
use crate::live::Analysis;

impl Theme {
    pub fn host_status(&self, status: HostStatus) -> (TextStyle, &'static str) {
        match status {
            HostStatus::Down => (self.failed, "!"),
            HostStatus::Disabled => (self.warning, "-"),
            HostStatus::Up => (self.good, "✔"),
        }
    }
}

impl HostHealth {
    /// What there is to say beside its status.
    pub fn reason(&self) -> Option<String> {
        let disabled = match (self.down, &self.disabled_reason) {
            _ if !self.is_disabled => None,
            (None, reason) => reason.as_ref().map(ToString::to_string),
            (Some(_), Some(reason)) => Some(format!("also disabled: {reason}")),
            (Some(_), None) => Some("also disabled".into()),
        };
        let reserved = self.is_reserved.then(|| "reserved by Blazar".into());
        let parts = self.down.map(|cause| cause.to_string()).into_iter().chain(disabled).chain(reserved);
        Some(parts.collect_vec().join("; ")).filter(|reason| !reason.is_empty())
    }

    /// What to do about a host that is out of service.
    pub(super) fn next_step(&self, vms: usize) -> &'static str {
        match self.down {
            Some(_) if self.is_disabled && vms == 0 => "If this is planned, nothing is needed until the work is done.",
            Some(DownCause::PoweredOff) => "Power its machine on in MAAS. MAAS cannot move its VMs.",
            Some(DownCause::ForcedDown) => "When it is repaired, clear the forced-down flag of its compute service.",
            Some(DownCause::ServiceDown) => {
                "Check its power, its network and its nova-compute service. Its servers may still be running."
            }
            None => "When the work on it is done, enable its compute service again.",
        }
    }
}

/// `down (its machine is powered off)`.
impl Display for HostHealth {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", self.status())?;
        self.reason().map_or(Ok(()), |reason| write!(f, " ({reason})"))
    }
}

impl Display for DownCause {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            DownCause::ServiceDown => "nova-compute is not reporting",
            DownCause::ForcedDown => "an admin has forced it down",
            DownCause::PoweredOff => "its machine is powered off",
        })
    }
}

impl HypervisorVersion {
    /// `8.2.2`.
    pub fn number(&self) -> Option<String> {
        (!self.version.is_empty()).then(|| self.version.iter().join("."))
    }
}

/// `QEMU 8.2.2`.
impl Display for HypervisorVersion {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        self.number().map_or(Ok(()), |number| write!(f, " {number}"))
    }
}

fn fraction(class: &str, used: u64, capacity: u64) -> String {
    format!("{}/{}", figure(class, used), figure(class, capacity))
}

fn usage(inventory: &Inventory) -> String {
    let Inventory { class, used, capacity, limits, .. } = inventory;
    let overcommit = limits
        .filter(|limits| limits.ratio != 1.0)
        .map(|limits| format!(" ({} physical, overcommitted {} times)", figure(class, limits.physical), limits.ratio));
    let [used, capacity, free] = [*used, *capacity, inventory.free()].map(|amount| figure(class, amount));
    format!("{used} of {capacity} used, {free} free{}", overcommit.unwrap_or_default())
}

const HEADINGS: [&str; 9] = ["host", "state", "zone", "pools", "vms", "cpu", "ram", "disk", "hypervisor"];
/// The positions of the columns that a narrow terminal does without, the least needed first.
const OPTIONAL: [usize; 3] = [7, 8, 3];

fn cells(row: &HostRow, theme: &Theme) -> [Span<'static>; 9] {
    let gauge = |gauge: Option<&Gauge>| match gauge {
        Some(it) => theme.load_level(it.share()).of(fraction(&it.class, it.used, it.capacity)),
        None => theme.dim.of("-"),
    };
    [
        theme.title.of(&row.name),
        theme.host_status(row.status()).0.of(row.status()),
        PLAIN.of(&row.zone),
        if row.pools.is_empty() { theme.dim.of("-") } else { PLAIN.of(row.pools.join(",")) },
        PLAIN.of(row.vms),
        gauge(row.load.get(VCPU).or(row.load.get(PCPU))),
        gauge(row.load.get(MEMORY)),
        gauge(row.load.get(DISK)),
        theme.dim.of(&row.hypervisor),
    ]
}

impl Page<'_> {
    /// A line for each host. The reason for its state follows it, or has a line of its own.
    pub fn hosts(&mut self, rows: &[HostRow]) {
        let theme = self.theme;
        let lines = rows.iter().map(|row| cells(row, theme));
        let lines = [HEADINGS.map(|heading| theme.dim.of(heading))].into_iter().chain(lines).collect_vec();
        let mut widths: [usize; 9] = std::array::from_fn(|at| widest(lines.iter().map(|line| &line[at].content)) + 2);
        for optional in OPTIONAL {
            if widths.iter().sum::<usize>() > self.width + 2 {
                widths[optional] = 0;
            }
        }
        let room = self.width.saturating_sub(widths.iter().sum());
        for (line, reason) in
            lines.into_iter().zip([None].into_iter().chain(rows.iter().map(|row| row.health.reason())))
        {
            let padded = line.into_iter().zip(widths).map(|(cell, width)| {
                let text = fit(&cell.content, width);
                cell.content(text)
            });
            match reason {
                Some(reason) if widest([&reason]) > room => {
                    self.line(padded);
                    self.hang([PLAIN.of("  ")], theme.warning, &reason);
                }
                reason => self.line(padded.chain(reason.map(|reason| theme.warning.of(reason)))),
            }
        }
    }

    /// Everything about the host at `position`, except its name. At most `most_machines` of its VMs are listed.
    pub fn host(&mut self, analysis: &Analysis, position: usize, most_machines: usize) {
        let estate = &analysis.estate;
        let (host, row) = (&estate.hosts[position], HostRow::of(estate, position));
        for finding in analysis.host_findings(position) {
            self.evidence(finding);
        }
        self.gap();
        self.field("state", &row.health);
        self.field("id", &row.id);
        self.field("zone", &row.zone);
        self.field("pools", row.pools.join(", "));
        self.field("hypervisor", &row.hypervisor);
        if let Some(machine) = &row.machine {
            self.field("machine", format!("{} ({}), {}", machine.name, machine.id, machine.status));
        }
        self.gap();
        for Gauge { class, used, capacity, .. } in row.load.0 {
            let limits = host.inventories_of(&class).exactly_one().ok().and_then(|only| only.limits);
            self.field(&class_label(&class), usage(&Inventory { class, used, capacity, limits, traits: Vec::new() }));
        }
        match &host.detail {
            HostDetail::Maas(record) => self.vm_host(record),
            HostDetail::Nova(compute) => self.compute_host(estate, host, compute),
        }
        self.gap();
        self.guests(analysis, position, most_machines);
    }

    fn vm_host(&mut self, record: &VmHost) {
        let pools = record.storage.iter().map(|pool| {
            let default = if pool.default { " (the default)" } else { "" };
            format!("{}{default}: {} free", pool.name, size(pool.free_bytes >> 20))
        });
        self.fields("storage", pools);
        self.gap();
        self.field("architecture", record.architectures.join(", "));
        self.field("tags", record.tags.join(", "));
    }

    fn compute_host(&mut self, estate: &Estate, host: &Host, compute: &ComputeHost) {
        let disks = estate.nova().into_iter().flat_map(|nova| &nova.shared_disks);
        let disks = disks.filter(|disk| disk.hosts.contains(&host.id));
        self.fields("shared disk", disks.map(|disk| format!("{}: {}", disk.name, usage(&disk.inventory))));
        self.gap();
        for (label, name) in [("service", &compute.service), ("node", &compute.node)] {
            if *name != host.name {
                self.field(label, name);
            }
        }
        self.field("architecture", compute.architecture.as_deref().unwrap_or_default());
        let aggregates = compute.aggregates.iter().map(|aggregate| {
            let metadata = aggregate.metadata.iter().map(|(key, value)| format!("{key}={value}")).join(", ");
            if metadata.is_empty() { aggregate.name.to_string() } else { format!("{}: {metadata}", aggregate.name) }
        });
        self.fields("aggregates", aggregates);
        let providers = compute.child_providers.iter().flatten().map(|provider| {
            let levels = provider
                .inventories
                .iter()
                .map(|it| format!("{} {}", it.class, fraction(&it.class, it.used, it.capacity)));
            let traits = provider.inventories.iter().flat_map(|it| &it.traits).unique().map(ToString::to_string);
            let parts = levels.chain(traits).join(", ");
            if parts.is_empty() { provider.name.to_string() } else { format!("{}: {parts}", provider.name) }
        });
        self.fields("providers", providers);
        // Those that an operator has set matter most, and a host has some 60 others.
        let traits = compute.traits.iter().sorted_by_key(|name| !name.starts_with("CUSTOM_"));
        self.field("traits", traits.format(", "));
    }

    fn guests(&mut self, analysis: &Analysis, position: usize, most: usize) {
        let (theme, estate) = (self.theme, &analysis.estate);
        let worst = |id: &str| analysis.finding(id).map(|finding| finding.kind);
        let guests = estate.guests(position).iter().map(|&at| &estate.machines[at]);
        let guests = guests.sorted_by_key(|it| (worst(&it.id).is_none(), worst(&it.id), &it.name)).collect_vec();
        self.line([theme.title.of(counted(guests.len(), if estate.maas().is_some() { "VM" } else { "server" }))]);
        let shown = &guests[..guests.len().min(most)];
        let names = widest(shown.iter().map(|machine| &machine.name)).min(self.width / 3);
        let statuses = widest(shown.iter().map(|machine| &machine.status));
        for machine in shown {
            let finding = analysis.finding(&machine.id);
            let (style, symbol) = finding.map_or((PLAIN, " "), |finding| theme.kind(finding.kind));
            let lead = [
                style.of(format!("{symbol} {}  ", fit(&abridge(&machine.name, names), names))),
                theme.phase(machine.phase).0.of(fit(&machine.status, statuses + 2)),
            ];
            let parts = [
                Some(format!("{}c {}", machine.cores, size(machine.memory_mib))),
                machine.server().map(|server| server.shape.name.to_string()),
                estate.owner_of(machine).map(ToString::to_string),
                finding.map(|finding| finding.rule.to_string()),
                self.is_printed().then(|| machine.id.to_string()),
            ];
            self.hang(lead, theme.dim, &parts.into_iter().flatten().filter(|part| !part.is_empty()).join(", "));
        }
        if guests.len() > shown.len() {
            self.say(theme.dim, &format!("  And {} more.", guests.len() - shown.len()));
        }
    }
}
