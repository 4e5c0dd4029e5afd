//! A machine's detail.

use itertools::Itertools;

use super::finding_panel::write_advice;
use crate::actions::Target;
use crate::estate::words::{age, counted, size};
use crate::estate::{CloudKind, Detail, Estate, MaasMachine, Machine, Server, label};
use crate::text::page::Page;
use crate::text::words::few;
use crate::ui::app::App;
use crate::ui::words::owner_word;

impl Page<'_> {
    pub(in crate::ui) fn machine(&mut self, app: &App, target: &Target) {
        let Some((machine, analysis)) = app.machine(target).zip(app.analysis(target.source)) else {
            return self.say(self.theme.dim, "The cloud no longer lists this machine.");
        };
        let (estate, now) = (&analysis.estate, app.data.overview.sources[target.source].cloud_time(app.now));
        for (rank, finding) in analysis.review.on(&machine.id).enumerate() {
            self.evidence(finding);
            if rank == 0 {
                write_advice(self, app, target.source, finding);
            }
        }
        self.gap();
        let duration = machine.since.map(|since| format!(" for {}", age(since, now))).unwrap_or_default();
        let stuck = if machine.is_stuck(now) { ", stuck" } else { "" };
        let locked = if machine.locked { ", locked" } else { "" };
        self.field("status", format!("{}{duration}{stuck}{locked}", machine.status));
        self.field("fault", machine.fault.as_deref().unwrap_or_default());
        self.field("id", &machine.id);
        self.field("place", estate.place_of(machine));
        if machine.maas().is_some() && label(machine) != estate.place_of(machine) {
            self.field("labelled", label(machine));
        }
        let obstacle =
            estate.host_of(machine).and_then(|host| host.state.obstacle()).map(|obstacle| format!(", {obstacle}"));
        let no_host = if machine.is_metal() { "none (bare metal)" } else { "" };
        self.field("host", format!("{}{}", machine.host.as_deref().unwrap_or(no_host), obstacle.unwrap_or_default()));
        if let Some(host) = estate.host_on(machine) {
            self.field("is VM host", &host.name);
        }
        let about = if machine.is_summary() { "about " } else { "" };
        self.field("size", format!("{}, {about}{} RAM", counted(machine.cores, "core"), size(machine.memory_mib)));
        self.field(owner_word(estate.kind()), estate.owner_of(machine).map_or("nobody", |owner| owner));
        if let Some(claim) = analysis.claims.get(&machine.id) {
            self.field(if claim.is_tracked() { "tracked by" } else { "created by" }, claim);
            self.field("runs", claim.workloads().iter().join(", "));
            self.field("asked for", claim.requirements().map(ToString::to_string).unwrap_or_default());
        }
        self.gap();
        match &machine.detail {
            Detail::Maas(maas) => self.hardware(maas),
            Detail::Nova(server) => self.server(machine, server, estate),
        }
        self.field("addresses", machine.addresses.iter().join(", "));
        self.field("tags", machine.tags.iter().sorted().join(", "));
        let label = match estate.kind() {
            CloudKind::Maas => "annotations",
            CloudKind::OpenStack => "metadata",
        };
        if machine.is_summary() {
            ["disks", "spaces", label].into_iter().for_each(|label| self.field(label, "not read yet"));
        }
        self.fields(label, machine.marks.iter().map(|(key, value)| format!("{key}={value}")));
    }

    fn hardware(&mut self, machine: &MaasMachine) {
        self.field("arch", &machine.architecture);
        self.field(
            "power",
            [&machine.power_state, &machine.power_type].iter().filter(|word| !word.is_empty()).join(", "),
        );
        self.field("disks", machine.disks.iter().map(|disk| format!("{} GB", disk.bytes / 1_000_000_000)).join(", "));
        let spaces = machine.interfaces.iter().filter_map(|interface| Some(&interface.vlan.as_ref()?.space));
        self.field("spaces", spaces.unique().join(", "));
    }

    fn server(&mut self, machine: &Machine, server: &Server, estate: &Estate) {
        self.field("flavor", &server.shape.name);
        self.field("specs", server.shape.specs.iter().map(|(key, value)| format!("{key}={value}")).join(", "));
        self.field("pinned to", server.pinned_zone.as_deref().unwrap_or_default());
        self.field("task", server.task.as_deref().unwrap_or_default());
        self.field("lock reason", server.lock_reason.as_deref().unwrap_or_default());
        let groups = estate.nova().into_iter().flat_map(|nova| &nova.groups);
        for group in groups.filter(|group| group.members.contains(&machine.id)) {
            let peers = group.members.iter().filter(|id| **id != machine.id).filter_map(|id| estate.machine(id));
            let names = few(peers.map(|peer| &peer.name));
            let names = if names.is_empty() { "no other server" } else { &names };
            self.field("group", format!("{}, {}, with {names}", group.name, group.policy.name()));
        }
    }
}
