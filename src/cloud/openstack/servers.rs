//! Reading servers: all of them, those that changed, or a few.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::mirror::ServerScan;
use super::paging::Pager;
use super::reader::Reader;
use super::request::ApiRequest;
use super::request::Service::Compute;
use super::schedule::{Outcome, Part, ROUND};
use super::server::{ServerRecord, ServerState, WireServer};
use crate::cloud::lock::locked;
use crate::cloud::store::Sequence;
use crate::cloud::{Cause, Error, ServerProblem};
use crate::estate::{Machine, Phase, Text};

/// A change is stamped before it is committed, by a clock that may differ a little from the API's.
const OVERLAP: SignedDuration = SignedDuration::from_secs(10);
/// A sweep spreads the pages of the whole list over this time.
const SCAN_TIME: Duration = Duration::from_secs(120);
/// How many servers are read one by one, to learn whether their cell is up or their records are usable again.
const SAMPLE: usize = 4;

#[derive(Deserialize)]
struct One {
    server: WireServer,
}

#[derive(Deserialize)]
struct Summary {
    id: Text,
    #[serde(default)]
    name: Text,
    status: Text,
}

pub fn changed_since(query: ApiRequest, time: Timestamp) -> ApiRequest {
    query.with("changes-since", time.checked_sub(OVERLAP).unwrap_or(time).strftime("%Y-%m-%dT%H:%M:%SZ"))
}

fn all_projects() -> ApiRequest {
    Compute.at("servers/detail").with("all_tenants", 1)
}

impl Reader {
    fn list(&self) -> ApiRequest {
        if self.mirror().account.admin { all_projects() } else { Compute.at("servers/detail") }
    }

    /// Policy can give any role the right to see all servers, so only asking tells.
    pub async fn read_rights(&self) -> Result<(), Error> {
        let outcome = Pager::new(all_projects().with("limit", 1), "servers")
            .next(&self.session, drop::<IgnoredAny>)
            .await
            .map(drop);
        if outcome.as_ref().err().is_none_or(|error| error.status() == Some(403)) {
            let admin = outcome.is_ok();
            let dependents = [Part::Servers, Part::Groups, Part::Flavors];
            self.edit(&dependents, |mirror| std::mem::replace(&mut mirror.account.admin, admin) != admin);
        }
        outcome
    }

    async fn page(&self, pager: &mut Pager) -> Result<(Arc<Sequence>, Vec<ServerRecord>), Error> {
        let (sequence, interner) = (self.mirror().in_flight.begin(), self.interner.clone());
        let page =
            pager.next(&self.session, move |server: WireServer| server.into_record(&mut locked(&interner))).await;
        // The role may have been taken away.
        let page = page.inspect_err(|error| self.edit(&[Part::Rights], |_| error.status() == Some(403)))?;
        // A server in a cell that is down cannot be a marker.
        pager.continue_if_long(&page, |last| (!matches!(last.state, ServerState::Unusable(_))).then_some(&last.id))?;
        let bad = page.bad.into_iter().map(|bad| ServerRecord {
            id: bad.id.unwrap_or_default(),
            node: None,
            state: ServerState::Unusable(ServerProblem::Malformed(bad.reason)),
        });
        Ok((sequence, page.items.into_iter().chain(bad).collect()))
    }

    fn store_servers(&self, sequence: Arc<Sequence>, records: impl IntoIterator<Item = ServerRecord>) {
        let mut mirror = self.mirror();
        records.into_iter().for_each(|record| mirror.store_server(*sequence, record));
    }

    /// Returns whether any server has changed.
    pub async fn read_changes(&self, since: Timestamp) -> Result<bool, Error> {
        let (began, mut any) = (Timestamp::now(), false);
        let mut pager = Pager::new(changed_since(self.list(), since), "servers");
        // Store nothing until the list ends, because a list that never ends cannot be trusted.
        let mut pages = Vec::new();
        while !pager.done {
            pages.push(self.page(&mut pager).await?);
        }
        for (sequence, records) in pages {
            any |= !records.is_empty();
            self.mirror().changed_nodes.extend(records.iter().filter_map(|record| record.node.clone()));
            self.store_servers(sequence, records);
        }
        let mut mirror = self.mirror();
        mirror.changes_read_at = Some(self.session.in_nova_time(began));
        let oldest = mirror.in_flight.oldest();
        if any {
            mirror.servers.forget_removals(oldest);
        }
        Ok(any)
    }

    fn begin_scan(&self) {
        locked(&self.interner).forget_unused();
        let pager = Pager::new(self.list(), "servers");
        let mut mirror = self.mirror();
        let may_be_short = mirror.hosts_in_down_cells().next().is_some();
        let is_catching_up = mirror.schedule.is_stale(Part::Servers);
        let start = Sequence::next();
        mirror.scan = Some(ServerScan { start, pager, servers: 0, may_be_short, is_catching_up });
    }

    pub async fn read_servers(&self, on_page: &(dyn Fn() + Sync)) -> Result<(), Error> {
        self.begin_scan();
        self.continue_scan(usize::MAX, on_page).await
    }

    /// The share of the whole list that is due after `elapsed`.
    pub async fn sweep_servers(&self, elapsed: Duration) -> Result<(), Error> {
        let (is_due, in_scan, pages) = {
            let mirror = self.mirror();
            (mirror.schedule.is_due(Part::Servers), mirror.scan.is_some(), mirror.pages_in_last_scan)
        };
        let begins = is_due && (!in_scan || elapsed >= ROUND);
        if begins {
            self.begin_scan();
        } else if !in_scan {
            return Ok(());
        }
        let share = match elapsed < SCAN_TIME {
            true => (elapsed.div_duration_f64(SCAN_TIME) * pages as f64) as usize + 1,
            false => usize::MAX,
        };
        let (start, outcome) = (Sequence::next(), self.continue_scan(share, &|| ()).await);
        let (is_finished, earlier) = {
            let mirror = self.mirror();
            (mirror.scan.is_none(), mirror.schedule.outcome(Part::Servers).clone())
        };
        // A round is timed from the start of one scan to the start of the next. A failure counts until a scan ends well.
        if outcome.is_err() || is_finished && (begins || earlier != Outcome::Read) {
            return self.run_and_record(Part::Servers, start, std::future::ready(outcome).boxed()).await;
        }
        if begins {
            self.mirror().schedule.record(Part::Servers, start, Duration::ZERO, earlier);
        }
        Ok(())
    }

    async fn continue_scan(&self, pages: usize, on_page: &(dyn Fn() + Sync)) -> Result<(), Error> {
        let Some(mut scan) = self.mirror().scan.clone() else { return Ok(()) };
        for _ in 0..pages {
            let (sequence, records) = self.page(&mut scan.pager).await.inspect_err(|_| self.mirror().scan = None)?;
            scan.servers += records.len();
            scan.may_be_short |=
                records.iter().any(|record| matches!(record.state, ServerState::Unusable(ServerProblem::CellDown)));
            scan.may_be_short |= self.mirror().hosts_in_down_cells().next().is_some();
            self.store_servers(sequence, records);
            if scan.pager.done {
                return self.end_scan(scan).await;
            }
            self.mirror().scan = Some(scan.clone());
            on_page();
        }
        Ok(())
    }

    async fn end_scan(&self, scan: ServerScan) -> Result<(), Error> {
        // A list of several pages silently leaves out the servers of a cell that is down. So check a few missing ones.
        let unseen = self.mirror().servers.unseen_since(scan.start).cloned().filter_map(Text::filled).collect_vec();
        let sample = fastrand::choose_multiple(unseen, if scan.may_be_short { 0 } else { SAMPLE });
        let asked = self.read_by_id(&sample).await;
        self.edit(&[Part::Groups, Part::Quotas], |mirror| {
            (mirror.scan, mirror.pages_in_last_scan) = (None, scan.pager.pages);
            let is_whole = !scan.may_be_short && asked.is_ok() && !sample.iter().any(|id| mirror.is_in_down_cell(id));
            is_whole && mirror.servers.drop_unseen_since(scan.start)
        });
        asked
    }

    pub async fn exists(&self, id: &Text) -> Result<bool, Error> {
        Ok(self.session.find::<IgnoredAny>(Compute.record("servers", id, "")).await?.is_some())
    }

    /// By id. No other list has these servers, but they keep their allocations.
    pub async fn soft_deleted_names(&self) -> Result<HashMap<Text, Text>, Error> {
        const STATUS: &str = "SOFT_DELETED";
        let query = all_projects().with("deleted", true).with("status", STATUS);
        let (servers, _undecodable) = self.session.all::<Summary>(query, "servers").await?;
        Ok(servers.into_iter().filter(|it| it.status == STATUS).map(|it| (it.id, it.name)).collect())
    }

    async fn read_one(&self, id: &Text) -> Result<(), Error> {
        let sequence = self.mirror().in_flight.begin();
        let record = match self.session.find::<One>(Compute.record("servers", id, "")).await? {
            Some(one) => ServerRecord { id: id.clone(), ..one.server.into_record(&mut locked(&self.interner)) },
            None => ServerRecord { id: id.clone(), node: None, state: ServerState::Deleted },
        };
        self.store_servers(sequence, [record]);
        Ok(())
    }

    pub async fn read_by_id(&self, ids: &[Text]) -> Result<(), Error> {
        self.session.each(ids.iter().map(|id| self.read_one(id)).collect()).await.map(drop)
    }

    /// The mirror's record. It fails if Nova's last record of the server could not be used.
    pub fn usable_server(&self, id: &Text) -> Result<Option<Arc<Machine>>, Error> {
        let mirror = self.mirror();
        match mirror.servers.get(id).and_then(|row| row.problem.clone()) {
            None => Ok(mirror.machine(id).cloned()),
            Some(problem) => Err(Cause::UnusableServer { id: id.clone(), problem }.into()),
        }
    }

    pub async fn read_unusable_servers(&self) -> Result<(), Error> {
        let ids = self.mirror().unusable_servers().map(|(id, _)| id.clone()).filter_map(Text::filled).collect_vec();
        self.read_by_id(&fastrand::choose_multiple(ids, SAMPLE)).await
    }

    /// Reads the server with this id, or else all with this name.
    pub async fn read_named(&self, word: &Text) -> Result<(), Error> {
        self.read_one(word).await?;
        if self.usable_server(word)?.is_some() {
            return Ok(());
        }
        // The filter is a regular expression. Nova escapes a bar itself for some databases, so a dot stands in for one.
        let escaped = |c: char| match c {
            '|' => ".".to_owned(),
            c if r"\^$.?*+()[]{}".contains(c) => format!("\\{c}"),
            c => c.to_string(),
        };
        let pattern: String = word.chars().map(escaped).collect();
        let ids =
            self.search(self.list().with("name", format!("^{pattern}$")), |machine| machine.name == *word).await?;
        // A server that cannot be read may have the same name, and make it ambiguous.
        ids.iter().try_for_each(|id| self.usable_server(id).map(drop))
    }

    /// It takes two requests. Given both statuses at once, Nova drops its filter on tasks and lists every active server.
    pub async fn read_building(&self) -> Result<(), Error> {
        let with = |status| self.search(self.list().with("status", status), |it| it.phase == Phase::Deploying);
        tokio::try_join!(with("BUILD"), with("REBUILD")).map(drop)
    }

    /// Stores the wanted servers of a filtered list. Returns their ids.
    async fn search(&self, query: ApiRequest, is_wanted: impl Fn(&Machine) -> bool) -> Result<Vec<Text>, Error> {
        let (mut pager, mut ids) = (Pager::new(query, "servers"), Vec::new());
        while !pager.done {
            let (sequence, mut records) = self.page(&mut pager).await?;
            records.retain(|record| !matches!(&record.state, ServerState::Usable(machine) if !is_wanted(machine)));
            ids.extend(records.iter().map(|record| record.id.clone()));
            self.store_servers(sequence, records);
        }
        Ok(ids)
    }
}
