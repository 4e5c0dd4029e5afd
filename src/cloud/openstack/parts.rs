//! Reads any one part of the cloud.

use futures_util::FutureExt;

use super::reader::{Reader, as_gap};
use super::schedule::Part;
use crate::cloud::store::Sequence;
use crate::cloud::{Call, Error};

impl Reader {
    /// A part that is hidden from the account is not a failure.
    pub async fn read(&self, part: Part) -> Result<(), Error> {
        if self.mirror().schedule.is_forbidden(part) {
            return Ok(());
        }
        let start = Sequence::next();
        self.run_and_record(part, start, self.work(part, start)).await
    }

    /// Most failures become gaps and are not returned.
    pub async fn try_read(&self, part: Part) -> Result<(), Error> {
        let outcome = self.read(part).await;
        // Glance is optional, so not even its request to slow down stops the rest.
        if part == Part::Images { Ok(()) } else { as_gap(outcome) }
    }

    fn work(&self, part: Part, sequence: Sequence) -> Call<'_, ()> {
        match part {
            Part::Rights => self.read_rights().boxed(),
            Part::Services => self.read_services(sequence).boxed(),
            Part::Aggregates => self.read_aggregates(sequence).boxed(),
            Part::Hypervisors => self.read_hypervisors(sequence).boxed(),
            Part::Cells => self.read_node_numbers(sequence).boxed(),
            Part::Zones => self.read_zones(sequence).boxed(),
            Part::Usage => self.read_usage(sequence).boxed(),
            Part::Providers => self.read_providers(sequence).boxed(),
            Part::UnsummarisedUsage => self.read_unsummarised(true).boxed(),
            Part::Inventories => self.read_inventories().boxed(),
            Part::AggregateMembers => self.read_members(sequence).boxed(),
            Part::Projects => self.read_projects(sequence).boxed(),
            Part::Flavors => self.read_flavors(sequence).boxed(),
            Part::Groups => self.read_groups(sequence).boxed(),
            Part::UnusableServers => self.read_unusable_servers().boxed(),
            Part::Servers => self.read_servers(&|| ()).boxed(),
            Part::Migrations => self.read_migrations(sequence).boxed(),
            Part::Quotas => self.read_quotas(sequence).boxed(),
            Part::Images => self.read_images(sequence).boxed(),
            Part::Allocations => self.read_allocations(sequence).boxed(),
        }
    }
}
