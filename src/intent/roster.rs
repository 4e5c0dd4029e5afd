//! The machines that an export lists for one model or cluster, compared with the cloud.

use itertools::Itertools;

use super::export::{Entry, Export, Health, Role, State, Tracker};
use super::marks::JujuMark;
use crate::estate::{CloudKind, Estate, Machine, Phase, Text};

pub struct Roster<'a> {
    pub export: &'a Export,
    pub model_or_cluster: Text,
    /// `None` in a snapshot that did not keep it.
    pub state: Option<&'a State>,
    pub entries: Vec<&'a Entry>,
    /// The entries that the cloud agrees with, and their machines.
    pub found: Vec<(&'a Entry, &'a Machine)>,
    /// The name or id of a listed machine that the cloud lacks, or has given to someone else.
    pub contradiction: Option<&'a Text>,
    /// The one model UUID in the marks of the found machines. A Juju status does not have it.
    pub uuid: Option<&'a Text>,
    /// Whether that UUID is surely this model's, and not that of a later model with the same name and machines.
    pub is_uuid_certain: bool,
    /// Whether there are signs that the marks on its machines are those of such a later model.
    pub may_be_replaced: bool,
}

impl<'a> Roster<'a> {
    /// One for each model or cluster that has a machine in the estate.
    pub fn all(export: &'a Export, estate: &'a Estate) -> Vec<Roster<'a>> {
        let entries = export.entries.iter().map(AsRef::as_ref).filter(|entry: &&Entry| entry.may_be_on(estate.kind()));
        let by_name = entries.filter_map(|entry| Some((entry.tracker.model_or_cluster()?, entry))).into_group_map();
        let is_here = |entry: &&Entry| entry.id().is_some_and(|id| estate.position(id).is_some());
        let here = by_name.into_iter().filter(|(_, entries)| entries.iter().any(is_here));
        here.map(|(name, entries)| Roster::of(export, name, entries, estate)).collect()
    }

    fn of(export: &'a Export, model_or_cluster: Text, entries: Vec<&'a Entry>, estate: &'a Estate) -> Roster<'a> {
        let (mut found, mut contradiction, mut is_reused) = (Vec::new(), None, false);
        for &entry in &entries {
            let Some(id) = entry.id() else { continue };
            let machine = estate.machine(id);
            let has_other_marks = machine.and_then(|it| JujuMark::on(it)).is_some_and(|mark| mark.contradicts(entry));
            let is_held = |machine: &&_| is_held(machine, estate.kind()) && !has_other_marks;
            match machine.map(AsRef::as_ref).filter(is_held) {
                Some(machine) => found.push((entry, machine)),
                None if entry.is_leaving => {}
                None => contradiction = contradiction.or(Some(machine.map_or(id, |machine| &machine.name))),
            }
            is_reused |= has_other_marks;
        }
        let marked = || found.iter().filter_map(|(entry, machine)| Some((entry, JujuMark::on(machine)?.uuid?)));
        let state = export.states.get(&model_or_cluster);
        let is_model = matches!(entries[0].tracker, Tracker::Juju { .. });
        let uuid = marked().map(|(_, uuid)| uuid).all_equal_value().ok().filter(|_| is_model);
        // MAAS hands out machines in a fixed order, so a new model can get the same ones under the same numbers.
        // The old model then shows their agents as down.
        let has_live_agent = marked().any(|(entry, _)| entry.health == Health::Up);
        let endings = || state.into_iter().flat_map(|state| &state.uuid_endings);
        let marks_agree =
            uuid.map_or(marked().next().is_none(), |uuid| endings().all(|end| uuid.ends_with(end.as_str())));
        let is_uuid_certain = uuid.is_some() && marks_agree && has_live_agent && !is_reused;
        let looks_dead = !has_live_agent && (is_reused || found.iter().any(|(entry, _)| entry.health == Health::Down));
        let may_be_replaced = is_model && (!marks_agree || (looks_dead && uuid.is_some()));
        Roster {
            export,
            model_or_cluster,
            state,
            entries,
            found,
            contradiction,
            uuid,
            is_uuid_certain,
            may_be_replaced,
        }
    }

    /// The UUID, if a printed command may rely on it.
    pub fn certain_uuid(&self) -> Option<&'a Text> {
        self.uuid.filter(|_| self.is_uuid_certain)
    }

    /// The ids of the control-plane machines that are up and are not being removed. An unread one may be up.
    pub fn control_plane(&self, estate: &Estate) -> impl Iterator<Item = &'a Text> {
        let is_up = |id: &&Text| estate.machine(id).map_or(!estate.is_complete(), |it| it.phase == Phase::Running);
        let members = self.entries.iter().filter(|it| it.tracker.role() == Some(Role::ControlPlane));
        let members = members.filter(|entry| !entry.is_leaving && entry.health != Health::Down);
        members.filter_map(|entry| entry.id()).filter(is_up)
    }
}

fn is_held(machine: &Machine, cloud: CloudKind) -> bool {
    match cloud {
        CloudKind::Maas => machine.owner.is_some() && machine.phase != Phase::Releasing,
        CloudKind::OpenStack => machine.phase != Phase::Releasing,
    }
}
