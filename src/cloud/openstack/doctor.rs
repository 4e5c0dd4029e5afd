//! The steps of `placewatch doctor` for OpenStack.

use tokio::join;

use super::gaps::NO_HOSTS;
use super::keystone;
use super::reader::Reader;
use super::schedule::Part;
use crate::cloud::{Error, ErrorKind, Health, Step, failure};
use crate::estate::{PINNED_ZONE_VERSION, words};

impl Reader {
    pub async fn examine(&self) -> Vec<Step> {
        let mut steps = self.session.http.examine(&keystone::root(self.session.login())).await;
        if steps.iter().all(|step| step.health != Health::Failed)
            && let Err((name, error)) = self.examine_services(&mut steps).await
        {
            steps.push(Step::failed(name, &error));
        }
        steps
    }

    async fn examine_services(&self, steps: &mut Vec<Step>) -> Result<(), (&'static str, Error)> {
        let token = self.session.token().await.map_err(|error| ("login", error))?;
        let project = token.project.as_ref().map_or("no project".into(), |project| format!("project {}", project.name));
        steps.push(Step::good("login", format!("as {}, in {project}", token.user)));

        let nova = self.session.compute().await.map_err(|error| ("Nova", self.located("compute", error)))?;
        let found = format!("API 2.{} at {}", nova.highest, failure::server(&nova.root));
        steps.push(match nova.version < PINNED_ZONE_VERSION {
            true => Step::limited(
                "Nova",
                format!("{found}, which does not show the zone that a server asked for"),
                "give the zones in an --intent file, or upgrade to 2024.1",
            ),
            false => Step::good("Nova", found),
        });

        let (rights, services) = join!(self.read(Part::Rights), self.read(Part::Services));
        rights.and(services).and_then(|()| self.check_scope(&token)).map_err(|error| ("role", error))?;
        let roles = if token.roles.is_empty() { "none".into() } else { words::few(itertools::sorted(&token.roles)) };
        let sees_all = self.mirror().account.admin;
        let hosts_hidden = self.mirror().hosts_are_hidden();
        let as_admin = "log in to a project with the admin role, or open an admin's --snapshot";
        steps.push(match (sees_all, hosts_hidden) {
            (true, false) => Step::good("role", format!("{roles}: sees every project and host")),
            (true, true) => Step::limited("role", format!("{roles}: sees every project, but no hosts"), as_admin),
            (false, _) => Step::limited("role", format!("{roles}: sees no other project's servers"), as_admin),
        });

        if !hosts_hidden {
            let failed = |error| ("Placement", self.located("placement", error));
            let placement = self.session.placement().await.map_err(failed)?;
            self.read(Part::Usage).await.map_err(failed)?;
            steps.push(Step::good(
                "Placement",
                format!("API 1.{} at {}", placement.highest, failure::server(&placement.root)),
            ));
        }
        let hosts_hidden = self.mirror().hosts_are_hidden();
        steps.push(match (hosts_hidden, &self.session.login().scheduler) {
            (true, _) => Step::limited("checks", NO_HOSTS, as_admin),
            (false, None) => Step::limited(
                "checks",
                "the scheduler's settings are unknown, so its filters are inferred",
                "pass --nova-conf, or set nova_conf in the config file",
            ),
            (false, Some(scheduler)) => {
                let filters = words::counted(scheduler.enabled_filters.len(), "filter");
                Step::good("checks", format!("hosts, groups and the scheduler's settings ({filters})"))
            }
        });
        Ok(())
    }

    /// Keystone answered, so an address that does not is the catalog's, as it is at the far end of a tunnel.
    fn located(&self, service: &str, error: Error) -> Error {
        if error.kind != ErrorKind::Unreachable || self.session.login().endpoints.contains_key(service) {
            return error;
        }
        let cause = error.message.rsplit_once("; ").map_or(error.message.as_str(), |(cause, _)| cause);
        Error::new(error.kind, format!("{cause}; try another interface, or set {service} in [openstack.endpoints]"))
    }
}
