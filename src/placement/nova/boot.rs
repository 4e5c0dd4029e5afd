//! A request with its names looked up, and with the checks that Nova's API makes before it schedules.

use std::sync::Arc;

use super::blazar::{self, BLAZAR_FILTER};
use super::devices::{self, Devices};
use super::hints::{DIFFERENT_HOST_FILTER, HostHint, SAME_HOST_FILTER};
use super::image::{self, RootDisk};
use super::image_meta::ImageMeta;
use super::names::{find_group, find_host, find_project, user_id};
use super::needs::{Need, needs};
use super::platform::Platform;
use super::{flavor, hardware, image_filters};
use crate::estate::{Aggregate, Estate, Group, Host, Nova, PCPU, Policy, Scheduler, Server, Shape, Text, VCPU};
use crate::placement::builder::AnswerBuilder;
use crate::placement::note::Note;
use crate::placement::outcome::Outcome;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{Invalid, NoFit, Noun, Unchecked};
use crate::placement::specs;
use crate::request::{Choice, RequestKind, Spread};

#[derive(Clone, Default)]
pub(super) struct Boot {
    /// The flavor. The image's traits and `hw_` properties, and the request's own traits, are among its specs.
    pub shape: Shape,
    pub needs: Vec<Need>,
    pub on_volume: bool,
    pub image: ImageMeta,
    pub platform: Platform,
    /// The traits that the prefilters require of the host itself.
    pub host_traits: Vec<Text>,
    pub project: Option<Text>,
    /// The id of the user who boots. `None` if it may be any member of the project.
    pub user: Option<Text>,
    /// The zones that the scheduler may use. Empty when it may use any.
    pub zones: Vec<Text>,
    /// A host must meet each of these. Nova cannot be asked for a pool, so they only decide whether a boot is as asked.
    pub pools: Vec<Choice>,
    pub same_host: Option<HostHint>,
    pub different_host: Option<HostHint>,
    /// The API accepts the request, and it then fails on every host.
    pub certain_failure: Option<NoFit>,
    pub group_members: Option<GroupMembers>,
    pub group_id: Option<Text>,
    /// The name of the host asked for, and whether the filters are skipped.
    pub host: Option<(Text, bool)>,
    /// The aggregate of a Blazar reservation.
    pub reservation: Option<Arc<Aggregate>>,
}

/// Where the members of a server group are.
#[derive(Clone)]
pub(super) struct GroupMembers {
    pub name: Text,
    pub policy: Policy,
    /// By host position, the number of members. Empty while none has a host.
    pub hosts: Vec<usize>,
}

impl GroupMembers {
    pub fn of(group: &Group, estate: &Estate) -> GroupMembers {
        let members = group.members.iter().filter_map(|id| estate.machine(id));
        let mut hosts = Vec::new();
        for at in members.filter_map(|member| estate.host_position(member)) {
            hosts.resize(estate.hosts.len(), 0);
            hosts[at] += 1;
        }
        GroupMembers { name: group.name.clone(), policy: group.policy, hosts }
    }

    pub fn on(&self, host: usize) -> usize {
        self.hosts.get(host).copied().unwrap_or(0)
    }
}

impl Boot {
    pub fn of(
        query: &PlacementQuery,
        nova: &Nova,
        settings: &Scheduler,
        builder: &mut AnswerBuilder,
    ) -> Result<Boot, Outcome> {
        let (requirements, estate) = (query.requirements, query.estate);
        let project = match &requirements.project {
            Some(word) => Some(find_project(word, nova, estate)?),
            None => estate.account.project.clone(),
        };
        // A request that names a project is checked with the rights of that project's members.
        let member_of = project.as_ref().filter(|_| requirements.project.is_some() || !estate.account.admin);
        let mut pools = requirements.pools.wanted.iter().chain(&requirements.pools.shunned);
        if let Some(pool) = pools.find(|pool| nova.sees_hosts && !estate.pools.contains(pool)) {
            return Err(Invalid::no_such(Noun::Pool, pool, &estate.pools).into());
        }
        let group = requirements.group.as_ref().map(|word| find_group(word, nova, member_of)).transpose()?;
        if let Some(group) =
            group.filter(|group| requirements.group_is_hint && requirements.group.as_ref() != Some(&group.id))
        {
            return Err(Invalid::GroupHintNeedsId { group: group.name.clone(), id: group.id.clone() }.into());
        }
        let root = RootDisk::of(query, nova, member_of, builder)?;
        let flavor = &flavor::choose(query, nova, &root, member_of, builder)?.shape;
        if let Some(invalid) = root.too_small(flavor) {
            return Err(invalid.into());
        }
        root.check_zero_disk(flavor, member_of, estate, builder)?;
        let mut shape = hardware::with_image(flavor, &root.meta)?;
        for (names, kind) in [(&requirements.traits.wanted, "required"), (&requirements.traits.shunned, "forbidden")] {
            shape.specs.extend(names.iter().map(|name| (format!("trait:{name}").into(), Text::from(kind))));
        }
        let default_architecture =
            settings.image_properties_default_architecture.as_ref().filter(|_| !root.meta.is_unread);
        let is_own_login = requirements.has_own_login || !estate.account.admin || project == estate.account.project;
        let mut hint = |hint, filter| HostHint::of(hint, filter, query, settings, builder);
        let mut boot = Boot {
            same_host: hint(("same_host", &requirements.same_host), SAME_HOST_FILTER)?,
            different_host: hint(("different_host", &requirements.different_host), DIFFERENT_HOST_FILTER)?,
            zones: enforced_zones(query, nova, settings, builder),
            pools: vec![requirements.pools.clone()],
            group_members: group.map(|group| GroupMembers::of(group, estate)),
            group_id: group.map(|group| group.id.clone()),
            host: find_host(query, nova)?,
            platform: Platform::of(&root.meta, requirements.arch.as_ref().or(default_architecture).map(Text::as_str)),
            certain_failure: group
                .and_then(|group| unsupported_policy(group, settings))
                .or(root.fails_to_build(flavor)),
            user: (requirements.user.as_ref().map(|word| user_id(word, nova)))
                .or(nova.user_id.clone().filter(|_| is_own_login)),
            on_volume: root.on_volume,
            image: root.meta,
            shape,
            project,
            ..Boot::default()
        };
        boot.add_hardware(estate, settings, builder)?;
        boot.add_reservation(query, nova, settings, builder)?;
        Ok(boot)
    }

    /// What an existing server asks of a host, by its flavor and its image.
    pub fn of_server(server: &Server, nova: &Nova) -> Boot {
        let image = image::meta_of_server(server, nova);
        let shape = hardware::with_image(&server.shape, &image).unwrap_or_else(|_| (*server.shape).clone());
        let (on_volume, settings) = (server.boots_from_volume, nova.scheduler.as_ref());
        let mut needs = needs(&shape, on_volume);
        if let Some(Ok(Devices::Tracked(devices))) = settings.map(|settings| devices::of(&shape, settings)) {
            needs.extend(devices);
        }
        let host_traits = settings.map(|settings| image_filters::prefilter_traits(&image, on_volume, settings));
        Boot { shape, needs, on_volume, host_traits: host_traits.unwrap_or_default(), image, ..Boot::default() }
    }

    pub fn is_in_pools(&self, host: &Host) -> bool {
        self.pools.iter().all(|choice| choice.admits(&host.pools))
    }

    pub fn has_dedicated_policy(&self) -> bool {
        self.shape.specs.get("hw:cpu_policy").is_some_and(|policy| policy == "dedicated")
    }

    pub fn is_forced(&self) -> bool {
        matches!(self.host, Some((_, true)))
    }

    /// Adds what the flavor's specs and the image ask of a host's hardware.
    fn add_hardware(
        &mut self,
        estate: &Estate,
        settings: &Scheduler,
        builder: &mut AnswerBuilder,
    ) -> Result<(), Invalid> {
        hardware::unpredictable_specs(&self.shape).for_each(|spec| builder.unchecked(spec));
        hardware::limited_properties(&self.shape, &self.image).for_each(|property| builder.unchecked(property));
        for (key, value, name) in hardware::feature_traits(&self.shape) {
            // An older Nova does not ask for the trait, and its hosts do not report it.
            match estate.hosts.iter().filter_map(Host::compute).any(|host| host.has_trait(name)) {
                true => self.host_traits.push(name.into()),
                false => builder.unchecked(Unchecked::ExtraSpec { key: key.clone(), value: value.clone() }),
            }
        }
        let is_forbidden = |name: &&Text| specs::traits(&self.shape).any(|spec| !spec.required && **name == spec.name);
        self.host_traits.extend(self.image.traits.iter().filter(is_forbidden).cloned());
        self.host_traits.extend(image_filters::prefilter_traits(&self.image, self.on_volume, settings));

        self.needs = needs(&self.shape, self.on_volume);
        // If no host has PCPU, Nova uses hosts with no cpu_dedicated_set. Those pin any core, and report only VCPU.
        if self.has_dedicated_policy() && estate.hosts.iter().all(|host| host.inventories_of(PCPU).next().is_none()) {
            self.needs.iter_mut().filter(|need| need.class == PCPU).for_each(|need| need.class = VCPU.into());
            builder.unchecked(Unchecked::PinningWithoutPcpu);
        }
        match devices::of(&self.shape, settings)? {
            Devices::Tracked(needs) => self.needs.extend(needs),
            Devices::Untracked(devices) => builder.unchecked(devices),
        }
        Ok(())
    }

    fn add_reservation(
        &mut self,
        query: &PlacementQuery,
        nova: &Nova,
        settings: &Scheduler,
        builder: &mut AnswerBuilder,
    ) -> Result<(), Invalid> {
        let Some(id) = query.requirements.reservation.as_ref().filter(|_| nova.sees_hosts) else { return Ok(()) };
        let is_enforced = settings.runs(BLAZAR_FILTER) && !self.is_forced();
        let failure = match blazar::find_reservation(id, nova, &settings.blazar) {
            Err(invalid) if !matches!(query.request.kind, RequestKind::ServerCreate(_)) => return Err(invalid),
            _ if !is_enforced => {
                builder.note(Note::HintNotEnforced { hint: "reservation", filter: BLAZAR_FILTER });
                None
            }
            // Nova's API accepts any word as the hint.
            Err(_) => Some(NoFit::NoSuchReservation { reservation: id.clone() }),
            Ok(found) => {
                let found = self.reservation.insert(found);
                self.project.as_ref().and_then(|project| blazar::check_owner(found, project, nova, &settings.blazar))
            }
        };
        self.certain_failure = failure.or(self.certain_failure.take());
        Ok(())
    }
}

/// Nova fails the build if the scheduler has no filter or weigher for the group's policy.
fn unsupported_policy(group: &Group, settings: &Scheduler) -> Option<NoFit> {
    let needs = match group.policy {
        Policy::Affinity => "ServerGroupAffinityFilter",
        Policy::AntiAffinity { .. } => "ServerGroupAntiAffinityFilter",
        Policy::SoftAffinity => "ServerGroupSoftAffinityWeigher",
        Policy::SoftAntiAffinity => "ServerGroupSoftAntiAffinityWeigher",
    };
    let is_supported = settings.runs(needs) || (needs.ends_with("Weigher") && settings.has_weigher(needs));
    (!is_supported).then(|| NoFit::PolicyNotSupported { group: group.name.clone(), needs })
}

fn enforced_zones(query: &PlacementQuery, nova: &Nova, settings: &Scheduler, builder: &mut AnswerBuilder) -> Vec<Text> {
    let mut zones = query.zones().to_vec();
    let free = zones.is_empty() && query.spread() == Spread::None;
    if let Some(zone) = settings.default_schedule_zone.as_ref().filter(|_| free) {
        builder.note(Note::DefaultScheduleZone { zone: zone.clone() });
        zones.push(zone.clone());
    }
    if let Some(zone) = zones.iter().find(|zone| !nova.zone_binds(zone)) {
        builder.note(Note::ZoneHasNoAggregate { zone: zone.clone() });
        zones.clear();
    }
    zones
}
