//! Reading the quotas of projects, and those that single users have within a project.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use tokio::try_join;

use super::keystone::Entity;
use super::mirror::{Mirror, ProjectQuotas};
use super::reader::Reader;
use super::request::Service::{Compute, Identity};
use super::wire;
use crate::cloud::Error;
use crate::cloud::store::Sequence;
use crate::estate::{Extent, Quota, Text};

/// With more projects than this, only the quotas that someone needs are read.
const FEW_PROJECTS: usize = 20;

impl Mirror {
    /// Both are names or ids. `None` is the login's own.
    pub fn want_quotas(&mut self, project: Option<Text>, user: Option<Text>) {
        let is_own = project.is_none() && user.is_none();
        self.wants_new_quota |= !is_own && self.wanted_quotas.insert((project, user));
    }

    /// By project id, the ids of the users whose own quotas are read too.
    fn quotas_to_read(&self) -> BTreeMap<Text, BTreeSet<Text>> {
        let projects = self.projects.get().into_iter().flatten();
        let takes_all = self.extent != Some(Extent::Part) && projects.clone().count() <= FEW_PROJECTS;
        let readable = projects.filter(|(id, _)| self.account.admin || self.account.project.as_ref() == Some(id));
        let mut chosen: BTreeMap<Text, BTreeSet<Text>> =
            readable.clone().filter(|_| takes_all).map(|(id, _)| (id.clone(), BTreeSet::new())).collect();
        for (project, user) in self.wanted_quotas.iter().chain([&(None, None)]) {
            let user = user.as_ref().and_then(|word| Some(self.users.get(word)?.as_ref()?.id.clone()));
            let named = readable.clone().filter(|(id, name)| [Some(*id), Some(*name)].contains(&project.as_ref()));
            let own = self.account.project.iter().filter(|_| project.is_none());
            for id in named.map(|(id, _)| id).chain(own) {
                chosen.entry(id.clone()).or_default().extend(user.clone().or(self.user_id.clone()));
            }
        }
        chosen
    }
}

impl Reader {
    pub async fn read_quotas(&self, sequence: Sequence) -> Result<(), Error> {
        let new_users = {
            let mut mirror = self.mirror();
            mirror.wants_new_quota = false;
            let users = mirror.wanted_quotas.iter().filter_map(|(_, user)| user.clone());
            users.filter(|word| !mirror.users.contains_key(word)).unique().collect_vec()
        };
        let found = self.session.each(new_users.iter().map(|word| self.find_user(word)).collect()).await;
        let chosen = self.mirror().quotas_to_read();
        let reads = chosen.iter().map(|(project, users)| self.read_project_quotas(sequence, project, users));
        let outcome = self.session.each(reads.collect()).await;
        // An old figure is worse than "not checked".
        self.edit(&[], |mirror| mirror.quotas.drop_unseen_since(sequence));
        outcome.and(found).map(drop)
    }

    /// The word is a name or an id. Only an admin may look up other users.
    async fn find_user(&self, word: &Text) -> Result<(), Error> {
        let own = {
            let mirror = self.mirror();
            let own = mirror.user_id.clone().map(|id| Entity { id, name: mirror.account.user.clone() });
            own.filter(|own| [&own.id, &own.name].contains(&word))
        };
        let user = match own {
            Some(own) => Some(own),
            None => unless_refused(self.ask_for_user(word).await)?.flatten(),
        };
        self.edit(&[], |mirror| mirror.users.insert(word.clone(), user).is_none());
        Ok(())
    }

    async fn ask_for_user(&self, word: &Text) -> Result<Option<Entity>, Error> {
        let (named, _) = self.session.all::<Entity>(Identity.at("users").with("name", word), "users").await?;
        if named.is_empty() {
            return Ok(self.session.find::<wire::User>(Identity.record("users", word, "")).await?.map(|one| one.user));
        }
        // Users of different domains can have one name.
        Ok(named.into_iter().exactly_one().ok())
    }

    async fn read_project_quotas(
        &self,
        sequence: Sequence,
        project: &Text,
        users: &BTreeSet<Text>,
    ) -> Result<(), Error> {
        let of_users = self.session.each(users.iter().map(|user| self.read_quota(project, Some(user))).collect());
        let (whole, of_users) = try_join!(self.read_quota(project, None), of_users)?;
        let quotas = whole.map(|whole| {
            let read =
                users.iter().zip(of_users).filter_map(|(user, own)| Some((user.clone(), own_limits(own?, &whole))));
            ProjectQuotas { whole, users: read.collect() }
        });
        self.edit(&[], |mirror| mirror.quotas.set(sequence, project.clone(), quotas));
        Ok(())
    }

    async fn read_quota(&self, project: &Text, user: Option<&Text>) -> Result<Option<Quota>, Error> {
        let query = Compute.record("os-quota-sets", project, "detail");
        let query = user.into_iter().fold(query, |query, user| query.with("user_id", user));
        Ok(unless_refused(self.session.json::<wire::Quotas>(query).await)?.map(|quotas| quotas.headroom()))
    }
}

/// For a user with no quota of their own, Nova repeats the project's limits.
fn own_limits(user: Quota, project: &Quota) -> Quota {
    if user.limits == project.limits { Quota { group_members: user.group_members, ..Quota::default() } } else { user }
}

fn unless_refused<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(error) if matches!(error.status(), Some(400 | 403 | 404)) => Ok(None),
        outcome => outcome.map(Some),
    }
}
