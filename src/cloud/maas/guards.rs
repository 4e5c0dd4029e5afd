//! Reads what the findings on some machines, and the guards on a write to them, depend on.

use futures_util::{FutureExt, TryFutureExt, try_join};
use itertools::Itertools;

use super::api::is_forbidden;
use super::mirror::host_machines;
use super::reader::Reader;
use super::wire::Event;
use crate::cloud::{Error, Refresh};
use crate::estate::Text;

impl Reader {
    pub async fn read_for_guards(&self, ids: &[Text], refresh: Refresh) -> Result<(), Error> {
        match refresh {
            // MAAS has no services.
            Refresh::Nothing | Refresh::Services => {}
            Refresh::WithOwnHosts => {
                for id in ids {
                    self.read_with_own_host(id).await?;
                }
            }
            Refresh::WithAllHosts => {
                // Every host, because any of these machines may have become one.
                try_join!(self.read_hosts(), self.read_erase_setting(), self.read_by_id(ids))?;
                self.read_host_machines_and_events(ids).await?;
            }
        }
        if self.mirror().has_unknown_hosts() {
            self.read_hosts().await?;
        }
        // A list leaves out a hidden machine just as it does a deleted one. Asking for it alone tells them apart.
        for id in ids {
            if refresh != Refresh::WithOwnHosts && self.mirror().machines.get(id).is_none() {
                self.read_machine(id).await?;
            }
        }
        self.require_decoded(ids)
    }

    /// Reads these machines' events, and the machines that their VM hosts run on.
    pub async fn read_host_machines_and_events(&self, ids: &[Text]) -> Result<(), Error> {
        let (host_machines, needs_time_zone) = {
            let mirror = self.mirror();
            let hosts = ids.iter().filter_map(|id| mirror.hosts.get(mirror.machines.get(id)?.host_id.as_ref()?));
            (
                host_machines(hosts).cloned().collect_vec(),
                mirror.has_local_event_times() && mirror.log.cursor().is_none(),
            )
        };
        // These machines' own events may be too old to show the time zone.
        if !ids.is_empty() && needs_time_zone {
            self.events("").await?;
        }
        let events = self.run_all(ids.iter().map(|id| self.read_events_of(id).map_ok(drop).boxed()).collect());
        try_join!(self.read_few(&host_machines), events)?;
        self.read_controllers(&host_machines).await
    }

    /// The host first and the events last, so that what matters most to a write is the newest.
    async fn read_with_own_host(&self, id: &Text) -> Result<(), Error> {
        let host = self.mirror().machines.get(id).and_then(|row| row.host_id.clone());
        if let Some(host) = host {
            let host_machine = host_machines(self.mirror().hosts.get(&host)).next().cloned();
            try_join!(self.read_host(host), self.read_if_visible(host_machine))?;
        }
        self.read_machine(id).await?;
        self.read_events_of(id).await.map(drop)
    }

    async fn read_if_visible(&self, id: Option<Text>) -> Result<(), Error> {
        let Some(id) = id else { return Ok(()) };
        self.read_machine(&id).await.or_else(|error| if is_forbidden(&error) { Ok(()) } else { Err(error) })
    }

    /// Each machine gets its own page, so that a busy machine cannot push out another's events.
    pub async fn read_events_of(&self, id: &Text) -> Result<Vec<Event>, Error> {
        let id = form_urlencoded::byte_serialize(id.as_bytes()).join("");
        let page = self.events(&format!("&id={id}")).await?;
        self.mirror().log.record(&page.items);
        Ok(page.items)
    }
}
