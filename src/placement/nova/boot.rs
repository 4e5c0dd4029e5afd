//! A request with its names looked up, and with the checks that Nova's API makes before it schedules.

use std::sync::Arc;

use itertools::Itertools;

use super::flavor;
use super::needs::{Need, needs};
use crate::estate::{Aggregate, Estate, Group, Host, Missing, Nova, PCPU, Policy, Scheduler, Shape, Text, VCPU};
use crate::placement::builder::AnswerBuilder;
use crate::placement::note::Note;
use crate::placement::outcome::Outcome;
use crate::placement::query::PlacementQuery;
use crate::placement::reasons::{Invalid, NoFit, Noun, QuotaLimit, QuotaResource, Unchecked, Unknown};
use crate::request::{Choice, Directive, Spread};

#[derive(Clone)]
pub(super) struct Boot {
    /// The flavor, with the request's own traits among its specs.
    pub shape: Shape,
    pub needs: Vec<Need>,
    pub project: Option<Text>,
    /// The zones that the scheduler may use. Empty when it may use any.
    pub zones: Vec<Text>,
    /// Nova cannot be asked for a pool. These only decide whether the result is as asked.
    pub pools: Choice,
    pub group_members: Option<GroupMembers>,
    pub group_id: Option<Text>,
    /// The name of the host asked for, and whether the filters are skipped.
    pub host: Option<(Text, bool)>,
    /// The position of the host that it is migrating from.
    pub leaving: Option<usize>,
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
    pub fn of(group: &Group, estate: &Estate, except: Option<&Text>) -> GroupMembers {
        let members = group.members.iter().filter(|id| Some(*id) != except).filter_map(|id| estate.machine(id));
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

/// The project's name, unless another has the same.
pub(in crate::placement) fn project_name_or_id(nova: &Nova, id: &Text) -> Text {
    let name = nova.project_name(id);
    if nova.projects.values().filter(|other| *other == name).count() > 1 { id } else { name }.clone()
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
        let mut shape = (*flavor::choose(query, nova, member_of, builder)?.shape).clone();
        flavor::unpredictable_specs(&shape).for_each(|spec| builder.unchecked(spec));
        let threads = match shape.specs.get("hw:cpu_thread_policy").map(Text::as_str) {
            Some("require") => Choice::of(["HW_CPU_HYPERTHREADING"]),
            Some("isolate") => Choice::of(["^HW_CPU_HYPERTHREADING"]),
            _ => Choice::default(),
        };
        for traits in [&requirements.traits, &threads] {
            let specs = traits
                .wanted
                .iter()
                .zip(["required"].iter().cycle())
                .chain(traits.shunned.iter().zip(["forbidden"].iter().cycle()));
            shape.specs.extend(specs.map(|(name, kind)| (format!("trait:{name}").into(), Text::from(*kind))));
        }
        let reservation = requirements.reservation.as_ref().filter(|_| nova.sees_hosts);
        let mut needs = needs(&shape, requirements.root_on_volume);
        let lacks_pcpu = || estate.hosts.iter().all(|host| host.inventories_of(PCPU).next().is_none());
        // If no host has PCPU, Nova uses hosts with no cpu_dedicated_set. Those pin any core, and report only VCPU.
        if shape.specs.get("hw:cpu_policy").is_some_and(|policy| policy == "dedicated") && lacks_pcpu() {
            needs.iter_mut().filter(|need| need.class == PCPU).for_each(|need| need.class = VCPU.into());
            builder.unchecked(Unchecked::PinningWithoutPcpu);
        }
        Ok(Boot {
            needs,
            zones: enforced_zones(query, nova, settings, builder),
            pools: requirements.pools.clone(),
            group_members: group.map(|group| GroupMembers::of(group, estate, None)),
            group_id: group.map(|group| group.id.clone()),
            host: find_host(query, nova)?,
            leaving: None,
            reservation: reservation.map(|id| find_reservation(id, nova, project.as_ref())).transpose()?,
            shape,
            project,
        })
    }

    /// The tightest limit of the project's quota. `None` when the quota sets no limit or was not read.
    pub fn quota(&self, nova: &Nova, builder: &mut AnswerBuilder) -> Option<QuotaLimit> {
        let Some((project, quota)) =
            self.project.as_ref().and_then(|id| Some((nova.project_name(id), nova.quotas.get(id)?)))
        else {
            builder.note(Note::QuotaNotChecked);
            return None;
        };
        if quota.in_doubt {
            builder.unchecked(Unchecked::ZeroQuota { project: project.clone() });
        }
        let Shape { vcpus, ram_mib, .. } = self.shape;
        let limit = |resource, left: Option<u64>, needed: u64| {
            let allowed = (left? / needed.max(1)).try_into().unwrap_or(usize::MAX);
            Some(QuotaLimit { project: project.clone(), resource, left: left?, needed, allowed })
        };
        let limits = [
            limit(QuotaResource::Servers, quota.servers, 1),
            limit(QuotaResource::Cores, quota.cores, vcpus),
            limit(QuotaResource::RamMib, quota.ram_mib, ram_mib),
        ];
        let tightest = limits.into_iter().flatten().min_by_key(|limit| limit.allowed)?;
        builder.note(Note::Quota(tightest.clone()));
        Some(tightest)
    }
}

fn find_project(word: &Text, nova: &Nova, estate: &Estate) -> Result<Text, Outcome> {
    let named = nova.projects.iter().filter(|(id, name)| *id == word || *name == word).map(|(id, _)| id);
    match named.collect_vec()[..] {
        [id] => Ok(id.clone()),
        [] if estate.account.project.as_ref() == Some(word) => Ok(word.clone()),
        [] if !estate.account.admin || nova.projects.is_empty() => {
            Err(Unknown::NameNotVisible { noun: Noun::Project, name: word.clone() }.into())
        }
        [] => Err(match estate.gap(Missing::Projects) {
            Some(gap) => Unknown::PartUnread { error: gap.clone() }.into(),
            None => Invalid::no_such(Noun::Project, word, nova.projects.values()).into(),
        }),
        _ => Err(Invalid::AmbiguousName { noun: Noun::Project, name: word.clone() }.into()),
    }
}

fn find_group<'a>(word: &Text, nova: &'a Nova, member_of: Option<&Text>) -> Result<&'a Group, Invalid> {
    let named = nova.groups.iter().filter(|group| group.id == *word || group.name == *word);
    let (own, foreign): (Vec<_>, Vec<_>) =
        named.partition(|group| member_of.is_none_or(|project| group.project == *project));
    match (&own[..], foreign.first()) {
        ([group], _) => Ok(group),
        ([], Some(group)) => {
            Err(Invalid::OtherProjectsGroup { group: word.clone(), project: nova.project_name(&group.project).clone() })
        }
        ([], None) => Err(Invalid::no_such(Noun::ServerGroup, word, nova.groups.iter().map(|group| &group.name))),
        _ => Err(Invalid::AmbiguousName { noun: Noun::ServerGroup, name: word.clone() }),
    }
}

pub(super) fn is_called(host: &Host, name: &Text) -> bool {
    host.name == *name || host.compute().is_some_and(|compute| compute.service == *name || compute.node == *name)
}

fn find_host(query: &PlacementQuery, nova: &Nova) -> Result<Option<(Text, bool)>, Invalid> {
    let hosts = &query.estate.hosts;
    for directive in query.new_machines.iter().flatten() {
        match directive {
            Directive::Hostname(word) | Directive::SystemId(word) => {
                return Err(Invalid::UnknownDirective { directive: word.clone() });
            }
            Directive::ComputeHost { host, forced, .. } => {
                if nova.sees_hosts && !hosts.iter().any(|other| is_called(other, host)) {
                    return Err(Invalid::no_such(Noun::Host, host, hosts.iter().map(|host| &host.name)));
                }
                return Ok(Some((host.clone(), *forced)));
            }
            _ => {}
        }
    }
    Ok(None)
}

fn find_reservation(id: &Text, nova: &Nova, project: Option<&Text>) -> Result<Arc<Aggregate>, Outcome> {
    let reserved = nova.aggregates.iter().filter(|aggregate| aggregate.is_reservation());
    let found = reserved.clone().find(|aggregate| aggregate.name == *id);
    let aggregate =
        found.ok_or_else(|| Invalid::no_such(Noun::Reservation, id, reserved.map(|aggregate| &aggregate.name)))?;
    match aggregate.metadata.get("blazar:owner").filter(|owner| project.is_some_and(|project| project != *owner)) {
        Some(owner) => {
            Err(NoFit::OtherProjectsReservation { reservation: id.clone(), project: nova.project_name(owner).clone() }
                .into())
        }
        None => Ok(aggregate.clone()),
    }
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
