//! A request with its names looked up, refused where Nova's API would refuse it.

use std::sync::Arc;

use itertools::Itertools;

use super::flavor;
use super::needs::{Need, needs};
use crate::estate::words::{counted, size};
use crate::estate::{Aggregate, Estate, Group, Missing, Nova, PCPU, Policy, Scheduler, Shape, Text, VCPU};
use crate::placement::{Draft, Halt, Query};
use crate::request::{Choice, Directive, Spread};

#[derive(Clone)]
pub(super) struct Boot {
    /// The flavor, with the request's own traits among its specs.
    pub shape: Shape,
    pub needs: Vec<Need>,
    pub project: Option<Text>,
    /// The zones that the scheduler is held to. Empty when it is free.
    pub zones: Vec<Text>,
    /// Nova knows nothing of these.
    pub pools: Choice,
    pub peers: Option<Peers>,
    /// The name of the host asked for, and whether the filters are skipped.
    pub host: Option<(Text, bool)>,
    /// The position of the host that it is migrating from.
    pub leaving: Option<usize>,
    /// The aggregate of a Blazar reservation.
    pub reservation: Option<Arc<Aggregate>>,
}

/// A server group.
#[derive(Clone)]
pub(super) struct Peers {
    pub name: Text,
    pub policy: Policy,
    /// By host position, the number of members. Empty while none has a host.
    pub hosts: Vec<usize>,
}

impl Peers {
    pub fn of(group: &Group, estate: &Estate, except: Option<&Text>) -> Peers {
        let members = group.members.iter().filter(|id| Some(*id) != except).filter_map(|id| estate.machine(id));
        let mut hosts = Vec::new();
        for at in members.filter_map(|member| estate.host_position(member)) {
            hosts.resize(estate.hosts.len(), 0);
            hosts[at] += 1;
        }
        Peers { name: group.name.clone(), policy: group.policy, hosts }
    }

    pub fn on(&self, host: usize) -> usize {
        self.hosts.get(host).copied().unwrap_or(0)
    }
}

/// The project's name, unless another has the same.
pub(in crate::placement) fn project_word(nova: &Nova, id: &Text) -> Text {
    let name = nova.project_name(id);
    if nova.projects.values().filter(|other| *other == name).count() > 1 { id } else { name }.clone()
}

impl Boot {
    pub fn of(query: &Query, nova: &Nova, settings: &Scheduler, draft: &mut Draft) -> Result<Boot, Halt> {
        let (requirements, estate) = (query.requirements, query.estate);
        let project = match &requirements.project {
            Some(word) => Some(find_project(word, nova, estate)?),
            None => estate.account.project.clone(),
        };
        // A project that is named is asked for as its members would ask.
        let member_of = project.as_ref().filter(|_| requirements.project.is_some() || !estate.account.admin);
        let mut pools = requirements.pools.wanted.iter().chain(&requirements.pools.shunned);
        if let Some(pool) = pools.find(|pool| nova.sees_hosts && !estate.pools.contains(pool)) {
            return Err(Halt::no_such("pool", pool, &estate.pools));
        }
        let group = requirements.group.as_ref().map(|word| find_group(word, nova, member_of)).transpose()?;
        let mut shape = (*flavor::choose(query, nova, member_of, draft)?.shape).clone();
        flavor::opaque_specs(&shape).for_each(|spec| draft.unchecked(spec));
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
        // Nova falls back on hosts that set no cpu_dedicated_set. They pin any core, and report only VCPU.
        if shape.specs.get("hw:cpu_policy").is_some_and(|policy| policy == "dedicated") && lacks_pcpu() {
            needs.iter_mut().filter(|need| need.class == PCPU).for_each(|need| need.class = VCPU.into());
            draft.unchecked("pinning on hosts that report no PCPU");
        }
        Ok(Boot {
            needs,
            zones: binding_zones(query, nova, settings, draft),
            pools: requirements.pools.clone(),
            peers: group.map(|group| Peers::of(group, estate, None)),
            host: find_host(query, nova)?,
            leaving: None,
            reservation: reservation.map(|id| find_reservation(id, nova, project.as_ref())).transpose()?,
            shape,
            project,
        })
    }

    /// How many servers the project's quota allows, and the reason. `None` when it sets no limit or was not read.
    pub fn quota(&self, nova: &Nova, draft: &mut Draft) -> Option<(usize, String)> {
        let Some((project, quota)) =
            self.project.as_ref().and_then(|id| Some((nova.project_name(id), nova.quotas.get(id)?)))
        else {
            draft.note("the project's quota was not checked");
            return None;
        };
        if quota.in_doubt {
            draft.unchecked(format!("whether project {project}'s quota of 0 cores or RAM is enforced"));
        }
        let Shape { vcpus, ram_mib, .. } = self.shape;
        let limits = [
            quota.servers.map(|left| (left, format!("{} left", counted(left, "server")))),
            quota
                .cores
                .map(|left| (left / vcpus.max(1), format!("{} left, and each needs {vcpus}", counted(left, "core")))),
            quota.ram_mib.map(|left| {
                (left / ram_mib.max(1), format!("{} RAM left, and each needs {}", size(left), size(ram_mib)))
            }),
        ];
        let (allowed, left) = limits.into_iter().flatten().min_by_key(|(allowed, _)| *allowed)?;
        draft.note(format!("the quota of project {project} allows {allowed} of these"));
        Some((allowed.try_into().unwrap_or(usize::MAX), format!("project {project} has {left}")))
    }
}

fn find_project(word: &Text, nova: &Nova, estate: &Estate) -> Result<Text, Halt> {
    let named = nova.projects.iter().filter(|(id, name)| *id == word || *name == word).map(|(id, _)| id);
    match named.collect_vec()[..] {
        [id] => Ok(id.clone()),
        [] if estate.account.project.as_ref() == Some(word) => Ok(word.clone()),
        [] if !estate.account.admin || nova.projects.is_empty() => {
            Err(Halt::unknown(format!("this account cannot see a project named '{word}'")))
        }
        [] => Err(match estate.gap(Missing::Projects) {
            Some(gap) => Halt::unknown(gap.as_str()),
            None => Halt::no_such("project", word, nova.projects.values()),
        }),
        _ => Err(Halt::invalid(format!("several projects are named '{word}': give an id"), word)),
    }
}

fn find_group<'a>(word: &Text, nova: &'a Nova, member_of: Option<&Text>) -> Result<&'a Group, Halt> {
    let named = nova.groups.iter().filter(|group| group.id == *word || group.name == *word);
    let (own, foreign): (Vec<_>, Vec<_>) =
        named.partition(|group| member_of.is_none_or(|project| group.project == *project));
    match (&own[..], foreign.first()) {
        ([group], _) => Ok(group),
        ([], Some(group)) => Err(Halt::invalid(
            format!("server group {word} belongs to project {}", nova.project_name(&group.project)),
            word,
        )),
        ([], None) => Err(Halt::no_such("server group", word, nova.groups.iter().map(|group| &group.name))),
        _ => Err(Halt::invalid(format!("several server groups are named '{word}': give an id or a project"), word)),
    }
}

fn find_host(query: &Query, nova: &Nova) -> Result<Option<(Text, bool)>, Halt> {
    let hosts = &query.estate.hosts;
    for directive in query.new_machines.iter().flatten() {
        match directive {
            Directive::Hostname(word) | Directive::SystemId(word) => {
                return Err(Halt::invalid(
                    format!("unknown placement directive '{word}': OpenStack takes only zone="),
                    word,
                ));
            }
            Directive::ComputeHost { host, forced, .. } => {
                if nova.sees_hosts && !hosts.iter().any(|other| super::filters::is_called(other, host)) {
                    return Err(Halt::no_such("host", host, hosts.iter().map(|host| &host.name)));
                }
                return Ok(Some((host.clone(), *forced)));
            }
            _ => {}
        }
    }
    Ok(None)
}

fn find_reservation(id: &Text, nova: &Nova, project: Option<&Text>) -> Result<Arc<Aggregate>, Halt> {
    let reserved = nova.aggregates.iter().filter(|aggregate| aggregate.is_reservation());
    let found = reserved.clone().find(|aggregate| aggregate.name == *id);
    let aggregate = found.ok_or_else(|| Halt::no_such("reservation", id, reserved.map(|aggregate| &aggregate.name)))?;
    match aggregate.metadata.get("blazar:owner").filter(|owner| project.is_some_and(|project| project != *owner)) {
        Some(owner) => Err(Halt::no_fit(format!("reservation {id} belongs to project {}", nova.project_name(owner)))),
        None => Ok(aggregate.clone()),
    }
}

fn binding_zones(query: &Query, nova: &Nova, settings: &Scheduler, draft: &mut Draft) -> Vec<Text> {
    let mut zones = query.zones().to_vec();
    let free = zones.is_empty() && query.spread() == Spread::None;
    if let Some(zone) = settings.default_schedule_zone.as_ref().filter(|_| free) {
        draft.note(format!("default_schedule_zone sends it to {zone}"));
        zones.push(zone.clone());
    }
    if let Some(zone) = zones.iter().find(|zone| !nova.zone_binds(zone)) {
        draft.warn(format!("zone {zone} has no aggregate, so asking for it constrains nothing"));
        zones.clear();
    }
    zones
}
