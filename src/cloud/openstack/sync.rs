//! What is read when: at the start, at each poll, in a sweep, and before a write.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use itertools::Itertools;
use jiff::Timestamp;
use strum::IntoEnumIterator;
use tokio::try_join;

use super::keystone::Token;
use super::mirror::ImageKey;
use super::reader::{Reader, as_gap};
use super::schedule::Part::{self, *};
use crate::cloud::store::Sequence;
use crate::cloud::{Error, Need, SettingsProblem};
use crate::estate::{Extent, Group, Machine, Text};
use crate::request::{Request, Requirements};

/// With more hosts than this, a poll reads their usage only when servers are changing.
const MANY_HOSTS: usize = 500;

impl Reader {
    /// `slow` reads what must not hold up the server list.
    pub async fn load(&self, slow: &Reader, need: &Need, on_part: &(dyn Fn() + Sync)) -> Result<(), Error> {
        self.read_account().await?;
        let capacity = async {
            self.try_read(Usage).await.and(self.try_read(Providers).await)?;
            // No grid waits for this. So Placement can answer for each provider while Nova lists the hypervisors.
            if matches!(need, Need::Answer(_)) { slow.try_read(Inventories).await } else { Ok(()) }
        };
        try_join!(self.try_read(Hypervisors), self.try_read(Aggregates), capacity)?;
        self.try_read(Zones).await?;
        if self.mirror().extent.is_none() {
            // On a first read everything is new, which does not mean that it changed.
            self.mirror().schedule.clear_stale();
        }
        let is_whole = match need {
            Need::Everything | Need::Room => true,
            Need::Answer(request) => self.needs_every_server(request),
            Need::Machines(_) => false,
        };
        self.set_extent(if is_whole { Extent::Loading } else { Extent::Part });
        if let Need::Answer(request) = need {
            request.requirements().into_iter().for_each(|asked| self.want_quotas(asked));
        }
        on_part();

        let servers = async {
            if is_whole {
                self.run_and_record(Servers, Sequence::next(), self.read_servers(on_part).boxed()).await?;
            }
            // After the servers, so that none is newer than its group or its move.
            try_join!(self.try_read(Groups), self.read_wanted(need, is_whole))
        };
        let projects = async {
            slow.try_read(Projects).await?;
            if !is_whole && matches!(need, Need::Answer(_)) { self.try_read(Quotas).await } else { Ok(()) }
        };
        let lists = async { try_join!(projects, slow.try_read(Flavors)) };
        // These cost a request for each provider, and only a query or the grid needs them.
        let needs_room = !matches!(need, Need::Machines(_));
        let for_room = async |part| if needs_room { slow.try_read(part).await } else { Ok(()) };
        // Only findings need the allocations. They are read meanwhile, since Nova's list takes longer.
        let needs_audit = matches!(need, Need::Everything);
        let providers = async {
            for_room(Inventories).await?;
            if needs_audit { as_gap(slow.read_all_consumers().await) } else { Ok(()) }
        };
        let all_but_images = async {
            try_join!(servers, lists, for_room(AggregateMembers), providers)?;
            if is_whole {
                let audit = async { if needs_audit { self.try_read(Allocations).await } else { Ok(()) } };
                try_join!(self.try_read(Quotas), audit, self.try_read(Cells))?;
                self.set_extent(Extent::Whole);
            } else {
                self.read_by_id(&self.wanted_members(need)).await?;
            }
            on_part();
            Ok(())
        };
        if let Need::Machines(words) = need {
            // Which images are needed is known only from the servers.
            all_but_images.await?;
            let named = self.named(words);
            named.iter().for_each(|machine| self.mirror().want_quotas(machine.owner.clone(), None));
            let ids = named.iter().filter_map(|machine| machine.server()?.image.clone());
            self.mirror().wanted_images.extend(ids.map(ImageKey::Id));
            if !named.is_empty() {
                slow.try_read(Images).await?;
            }
        } else {
            if let Need::Answer(request) = need {
                let word = request.requirements().and_then(|requirements| requirements.image.clone());
                self.mirror().wanted_images.extend(word.map(ImageKey::IdOrName));
            }
            try_join!(all_but_images, slow.try_read(Images))?;
        }
        on_part();
        Ok(())
    }

    async fn read_account(&self) -> Result<(), Error> {
        let began = Timestamp::now();
        let (token, microversion) = (self.session.token().await?, self.session.compute().await?.version);
        self.edit(&[], |mirror| {
            mirror.microversion = microversion;
            mirror.has_admin_role = token.roles.iter().any(|role| role.eq_ignore_ascii_case("admin"));
            (mirror.account.user, mirror.user_id) = (token.user.name.clone(), token.user.id.clone().filled());
            (mirror.account.project, mirror.project_name) = token.project.clone().map(|of| (of.id, of.name)).unzip();
            true
        });
        try_join!(self.read(Rights), self.try_read(Services))?;
        self.check_scope(&token)?;
        self.mirror().changes_read_at.get_or_insert(self.session.in_nova_time(began));
        Ok(())
    }

    pub fn check_scope(&self, token: &Token) -> Result<(), Error> {
        let sees_some = token.project.is_some() || self.mirror().account.admin;
        if sees_some { Ok(()) } else { Err(SettingsProblem::NoProject.into()) }
    }

    /// A whole mirror stays whole.
    fn set_extent(&self, extent: Extent) {
        self.edit(&[], |mirror| mirror.extent != Some(Extent::Whole) && mirror.extent.replace(extent) != Some(extent));
    }

    fn needs_every_server(&self, request: &Request) -> bool {
        const WEIGHER: &str = "num_instances_weight_multiplier";
        let counts_servers = self.session.login().scheduler.as_ref().is_some_and(|scheduler| {
            scheduler.enabled_filters.iter().any(|filter| filter.ends_with("NumInstancesFilter"))
                || scheduler.multipliers.get(WEIGHER).is_some_and(|&weight| weight != 0.0)
        });
        counts_servers
            || self.mirror().aggregates.items().iter().any(|aggregate| aggregate.metadata.contains_key(WEIGHER))
            || request.builds_on_machines()
            || request.requirements().is_some_and(|requirements| requirements.app.is_some())
    }

    /// The servers that the caller needs, and the migrations that findings mention.
    async fn read_wanted(&self, need: &Need, is_whole: bool) -> Result<(), Error> {
        match need {
            _ if is_whole => self.try_read(Migrations).await,
            Need::Answer(request) => {
                let hints = request.requirements().into_iter().flat_map(|of| [&of.same_host, &of.different_host]);
                self.session.each(hints.flatten().map(|word| self.read_named(word)).collect()).await?;
                // The scheduler avoids a host that is busy building.
                let sees_hosts = self.mirror().sees_hosts();
                if sees_hosts { self.read_building().await } else { Ok(()) }
            }
            Need::Machines(words) if !words.is_empty() => {
                self.session.each(words.iter().map(|word| self.read_named(word)).collect()).await?;
                self.try_read(Migrations).await
            }
            _ => Ok(()),
        }
    }

    pub fn want_quotas(&self, asked: &Requirements) {
        self.mirror().want_quotas(asked.project.clone(), asked.user.clone());
    }

    /// The members of the server groups that the caller needs.
    fn wanted_members(&self, need: &Need) -> Vec<Text> {
        match need {
            Need::Everything | Need::Room => Vec::new(),
            Need::Answer(request) => {
                let word = request.requirements().and_then(|asked| asked.group.as_ref());
                self.members(|group| [&group.id, &group.name].map(Some).contains(&word))
            }
            Need::Machines(words) => self.peers(&self.named(words).iter().map(|it| it.id.clone()).collect_vec()),
        }
    }

    fn named(&self, words: &[Text]) -> Vec<Arc<Machine>> {
        let is_named = |machine: &&Arc<Machine>| words.iter().any(|word| machine.answers_to(word));
        self.mirror().machines().filter(is_named).cloned().collect()
    }

    fn members(&self, chosen: impl Fn(&Group) -> bool) -> Vec<Text> {
        let mirror = self.mirror();
        mirror.groups.items().iter().filter(|group| chosen(group)).flat_map(|group| group.members.clone()).collect()
    }

    fn peers(&self, ids: &[Text]) -> Vec<Text> {
        let mut members = self.members(|group| ids.iter().any(|id| group.members.contains(id)));
        members.retain(|member| !ids.contains(member));
        members
    }

    pub async fn poll(&self) -> Result<(), Error> {
        let Some(since) = self.mirror().changes_read_at else { return Ok(()) };
        let is_busy = self.read_changes(since).await?;
        {
            let mut mirror = self.mirror();
            mirror.schedule.mark_stale(&[Services, Aggregates]);
            if is_busy || mirror.hypervisors.items().len() <= MANY_HOSTS {
                mirror.schedule.mark_stale(&[Usage]);
            }
            if is_busy {
                mirror.schedule.mark_stale(&[Providers]);
                // A migration's own record ends a little after its server has moved.
                if mirror.migrations.iter().any(|(_, migration)| !migration.is_over()) {
                    mirror.schedule.mark_stale(&[Migrations]);
                }
            }
        }
        let urgent = async |parts: &[Part]| {
            for &part in parts {
                if self.mirror().schedule.is_urgent(part) {
                    self.try_read(part).await?;
                }
            }
            Ok::<_, Error>(())
        };
        let new_quotas = async {
            let is_wanted = self.mirror().wants_new_quota;
            if is_wanted { self.try_read(Quotas).await } else { Ok(()) }
        };
        try_join!(urgent(&[Services, Usage, Providers]), urgent(&[Aggregates, Groups, Migrations]), new_quotas)
            .map(drop)
    }

    pub async fn sweep(&self, elapsed: Duration) -> Result<(), Error> {
        let extent = self.mirror().extent;
        let Some(extent @ (Extent::Whole | Extent::Part)) = extent else { return Ok(()) };
        {
            let mut mirror = self.mirror();
            mirror.schedule.advance(elapsed);
            // Once a round, the whole list of migrations replaces what the polls collected.
            if mirror.schedule.is_due(UnsummarisedUsage) {
                mirror.migrations_read_at = None;
                mirror.schedule.mark_stale(&[Migrations]);
            }
        }
        for part in Part::iter() {
            let is_due = self.mirror().schedule.is_due(part);
            match part {
                Servers | Allocations if extent == Extent::Part => {}
                Servers => as_gap(self.sweep_servers(elapsed).await)?,
                _ if is_due => self.try_read(part).await?,
                _ => {}
            }
        }
        Ok(())
    }

    /// A write depends on it, so every failure counts.
    async fn read_strictly(&self, part: Part) -> Result<(), Error> {
        let is_hidden = self.mirror().schedule.is_hidden(part);
        if is_hidden { Ok(()) } else { self.read(part).await }
    }

    pub async fn read_with_all_hosts(&self, ids: &[Text]) -> Result<(), Error> {
        let strictly = |part| self.read_strictly(part);
        let hosts = async {
            try_join!(strictly(Services), strictly(Aggregates), strictly(Usage))?;
            strictly(Providers).await?;
            if self.mirror().lacks_a_hypervisor() { strictly(Hypervisors).await } else { Ok(()) }
        };
        let peers = async {
            if ids.is_empty() {
                return Ok(());
            }
            try_join!(strictly(Groups), strictly(Migrations))?;
            self.read_by_id(&self.peers(ids)).await
        };
        try_join!(hosts, peers)?;
        self.read_by_id(ids).await
    }

    pub async fn read_with_own_hosts(&self, id: &Text) -> Result<(), Error> {
        let ids = std::slice::from_ref(id);
        let peers = self.peers(ids);
        try_join!(self.read_strictly(Aggregates), self.read_by_id(&peers))?;
        // Last, so that the least time passes between this and the write.
        self.read_by_id(ids).await
    }
}
