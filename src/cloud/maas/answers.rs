//! Reads what the answer to one request needs. MAAS narrows the list, and the rest is read only to explain a failure.

use futures_util::future::try_join_all;
use futures_util::try_join;
use itertools::Itertools;

use super::api::refuses_filter;
use super::filter::{Filter, ZONE};
use super::mirror::host_machines;
use super::needs;
use super::reader::Reader;
use crate::cloud::Error;
use crate::estate::{Estate, Text};
use crate::intent::Claims;
use crate::placement::{self, Answer, Context, Verdict};
use crate::request::Request;

impl Reader {
    pub async fn read_for_answer(&self, request: &Request) -> Result<(), Error> {
        self.mirror().catalog.part = Default::default();
        let (named, matching) = (needs::named_machines(request), needs::matching_machines(request));
        let ready = async {
            self.read_zones_and_pools().await?;
            match &matching {
                Some(filter) => self.read_matching(filter).await.map(|ids| self.keep_order(ids)),
                None => self.read_all_ready(request).await,
            }
        };
        let hosts = async {
            self.read_hosts().await?;
            if matching.is_none() || needs::is_about_networks(request) {
                self.read_all_host_machines().await
            } else {
                Ok(())
            }
        };
        try_join!(ready, hosts, self.read_named(&named), self.read_catalog())?;
        let Some(filter) = matching else { return Ok(()) };

        let estate = self.mirror().as_part();
        let answer =
            placement::answer(request, &estate, &Context { claims: &Claims::default(), has_finding: &|_| false });
        if answer.verdict != Verdict::Fits {
            return try_join!(self.read_all_ready(request), self.read_all_host_machines()).map(drop);
        }
        {
            let part = &mut self.mirror().catalog.part;
            (part.has_only_matching, part.ready_zones) = (true, filter.values(ZONE.is).cloned().collect());
        }
        self.read_host_machines(&hosts_under(&answer, &estate)).await
    }

    /// If MAAS refuses the filter, nothing matches. The request then fails, and every Ready machine is read.
    pub async fn read_matching(&self, filter: &Filter) -> Result<Vec<Text>, Error> {
        self.read_machines(filter)
            .await
            .or_else(|error| if refuses_filter(&error) { Ok(Vec::new()) } else { Err(error) })
    }

    /// The answer to a request that fails says how many machines each constraint rules out, and what would fit.
    pub async fn read_all_ready(&self, request: &Request) -> Result<(), Error> {
        let parts = needs::ready_parts(request, &self.mirror());
        let lists = try_join_all(parts.iter().map(|part| self.read_machines(part))).await;
        self.or_plain_list(lists.map(|lists| self.keep_order(lists.concat()))).await?;
        Ok(())
    }

    pub async fn read_all_host_machines(&self) -> Result<(), Error> {
        let ids = self.mirror().host_machine_ids();
        self.read_host_machines(&ids).await
    }

    /// Reads those of these machines and controllers that have not been read yet.
    async fn read_host_machines(&self, ids: &[Text]) -> Result<(), Error> {
        let unread = ids.iter().filter(|id| !self.mirror().machines.contains(id)).cloned().collect_vec();
        self.or_plain_list(self.read_few(&unread).await).await?;
        self.read_controllers(&unread).await
    }

    fn keep_order(&self, ids: Vec<Text>) {
        self.mirror().order = ids.into_iter().zip(0..).collect();
    }
}

/// The machines under the VMs that the answer picks or composes. A VM's findings depend on them.
fn hosts_under(answer: &Answer, estate: &Estate) -> Vec<Text> {
    let of_picks = answer.picks.iter().filter_map(|pick| estate.host_of(estate.machine(pick.machine.as_ref()?)?));
    let for_new_vms = answer.hosts.iter().filter_map(|name| estate.host(name));
    host_machines(of_picks.chain(for_new_vms)).cloned().collect()
}
