//! The steps of `placewatch doctor` for OpenStack.

use itertools::Itertools;
use serde::de::IgnoredAny;
use tokio::join;

use super::keystone;
use super::reader::Reader;
use super::request::Service;
use super::schedule::Part;
use crate::cloud::doctor::check_connection;
use crate::cloud::http::host_and_port;
use crate::cloud::{Cause, Check, Error, ErrorKind, GapCause, Observation, Step};
use crate::estate::PINNED_ZONE_VERSION;

impl Reader {
    /// Adds each step that passes to `steps`. The error is the step that failed.
    pub async fn examine(&self, steps: &mut Vec<Step>) -> Result<(), Step> {
        check_connection(&self.session.http, &keystone::root(self.session.login()), steps).await?;
        let mut found = |check, observation| steps.push(Step::found(check, observation));

        let token = self.session.token().await.map_err(|error| Step::failed(Check::Login, error))?;
        let project = token.project.as_ref().map(|project| project.name.clone());
        found(Check::Login, Observation::OpenStackUser { user: token.user.name.clone(), project });

        let nova = self.session.compute().await.map_err(|error| self.failed_at(Check::Nova, "compute", error))?;
        let (server, shows_pinned_zones) = (host_and_port(&nova.root), nova.version >= PINNED_ZONE_VERSION);
        found(Check::Nova, Observation::NovaApi { version: nova.highest, server, shows_pinned_zones });

        let (rights, services) = join!(self.read(Part::Rights), self.read(Part::Services));
        rights
            .and(services)
            .and_then(|()| self.check_scope(&token))
            .map_err(|error| Step::failed(Check::Role, error))?;
        let names = token.roles.iter().sorted().cloned().collect();
        let sees_all_projects = self.mirror().account.admin;
        let sees_hosts = !self.mirror().hosts_are_hidden();
        found(Check::Role, Observation::Roles { names, sees_all_projects, sees_hosts });

        if sees_hosts {
            let failed = |error| self.failed_at(Check::Placement, "placement", error);
            let placement = self.session.placement().await.map_err(failed)?;
            self.read(Part::Usage).await.map_err(failed)?;
            let server = host_and_port(&placement.root);
            found(Check::Placement, Observation::PlacementApi { version: placement.highest, server });
        }
        // Glance is optional, so its failure does not end the steps.
        let images = self.session.json::<IgnoredAny>(Service::Image.at("images").with("limit", 1)).await;
        found(Check::Glance, images.map_or_else(Observation::ImagesUnread, |_| Observation::ImagesReadable));
        let checks = match (self.mirror().hosts_are_hidden(), &self.session.login().scheduler) {
            (true, _) => Observation::Gap(GapCause::ComputeHostsHidden),
            (false, None) => Observation::SchedulerUnknown,
            (false, Some(scheduler)) => Observation::AllNovaChecks { filters: scheduler.enabled_filters.len() },
        };
        found(Check::Checks, checks);
        Ok(())
    }

    /// Keystone answered. So if a service cannot be reached, the catalog's address is the likely cause, as happens
    /// through a tunnel.
    fn failed_at(&self, check: Check, service: &'static str, error: Error) -> Step {
        if error.kind != ErrorKind::Unreachable || self.session.login().endpoints.contains_key(service) {
            return Step::failed(check, error);
        }
        Step::failed(check, Cause::CatalogAddressUnreachable { service, cause: error.cause }.into())
    }
}
