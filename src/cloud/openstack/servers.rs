//! Reading servers: all of them, those that changed, or a few.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::ledger::Ticket;
use super::mirror::Pass;
use super::paging::Pager;
use super::reader::{Reader, locked};
use super::schedule::{Outcome, Part, ROUND};
use super::server::{Flaw, Seen, Sighting, WireServer};
use super::session::Query;
use super::session::Service::Compute;
use crate::cloud::{Error, ErrorKind};
use crate::estate::{Interner, Machine, Phase, Text};

/// A change is stamped before it is committed, by a clock that may differ a little from the API's.
const OVERLAP: SignedDuration = SignedDuration::from_secs(10);
/// A sweep spreads the pages of the whole list over this time.
const PASS_TIME: Duration = Duration::from_secs(120);
/// How many servers are asked after to learn whether their cell is up, or their records have mended.
const SAMPLE: usize = 4;

#[derive(Deserialize)]
struct One {
    server: WireServer,
}

pub fn changed_since(query: Query, time: Timestamp) -> Query {
    query.with("changes-since", time.checked_sub(OVERLAP).unwrap_or(time).strftime("%Y-%m-%dT%H:%M:%SZ"))
}

fn everyone() -> Query {
    Compute.at("servers/detail").with("all_tenants", 1)
}

impl Reader {
    fn list(&self) -> Query {
        if self.mirror().account.admin { everyone() } else { Compute.at("servers/detail") }
    }

    /// Policy can give any role the right to see all servers, so only asking tells.
    pub async fn read_rights(&self) -> Result<(), Error> {
        let outcome =
            Pager::new(everyone().with("limit", 1), "servers").next(&self.session, drop::<IgnoredAny>).await.map(drop);
        if outcome.as_ref().err().is_none_or(|error| error.status() == Some(403)) {
            let admin = outcome.is_ok();
            let dependents = [Part::Servers, Part::Groups, Part::Flavors];
            self.edit(&dependents, |mirror| std::mem::replace(&mut mirror.account.admin, admin) != admin);
        }
        outcome
    }

    async fn page(&self, pager: &mut Pager) -> Result<(Ticket, Vec<Sighting>), Error> {
        let (ticket, common) = (Ticket::take(), self.interner.clone());
        let page = pager.next(&self.session, move |server: WireServer| server.sighting(&mut locked(&common))).await;
        // The role may have been taken away.
        let page = page.inspect_err(|error| self.edit(&[Part::Rights], |_| error.status() == Some(403)))?;
        // A server in a cell that is down cannot be a marker.
        pager.doubt_the_end(&page, |last| (!matches!(last.seen, Seen::Flawed(_))).then_some(&last.id))?;
        let odd = page.odd.into_iter().map(|odd| Sighting {
            id: odd.id.unwrap_or_default(),
            node: None,
            seen: Seen::Flawed(Flaw::Odd(odd.reason)),
        });
        Ok((ticket, page.items.into_iter().chain(odd).collect()))
    }

    fn take_in(&self, ticket: Ticket, sightings: impl IntoIterator<Item = Sighting>) {
        let mut mirror = self.mirror();
        sightings.into_iter().for_each(|sighting| mirror.take_in(ticket, sighting));
    }

    /// Whether any server has changed lately.
    pub async fn read_changes(&self, since: Timestamp) -> Result<bool, Error> {
        let (began, mut any) = (Timestamp::now(), false);
        let mut pager = Pager::new(changed_since(self.list(), since), "servers");
        // Nothing is believed of a list that never ends.
        let mut pages = Vec::new();
        while !pager.done {
            pages.push(self.page(&mut pager).await?);
        }
        for (ticket, sightings) in pages {
            any |= !sightings.is_empty();
            self.mirror().touched.extend(sightings.iter().filter_map(|sighting| sighting.node.clone()));
            self.take_in(ticket, sightings);
        }
        self.mirror().looked_at = Some(self.session.in_nova_time(began));
        Ok(any)
    }

    fn begin_pass(&self) {
        // What no server has any more is forgotten here, and what they still have stays shared among them.
        *locked(&self.interner) = Interner::default();
        let pager = Pager::new(self.list(), "servers");
        let mut mirror = self.mirror();
        let short = mirror.hosts_in_down_cells().next().is_some();
        let is_catching_up = mirror.schedule.is_hinted(Part::Servers);
        mirror.pass = Some(Pass { start: Ticket::take(), pager, servers: 0, short, is_catching_up });
    }

    pub async fn read_servers(&self, on_page: &(dyn Fn() + Sync)) -> Result<(), Error> {
        self.begin_pass();
        self.continue_pass(usize::MAX, on_page).await
    }

    /// The share of the whole list that is due after `elapsed`.
    pub async fn sweep_servers(&self, elapsed: Duration) -> Result<(), Error> {
        let (is_due, in_pass, pages) = {
            let mirror = self.mirror();
            (mirror.schedule.is_due(Part::Servers), mirror.pass.is_some(), mirror.pages_in_last_pass)
        };
        let begins = is_due && (!in_pass || elapsed >= ROUND);
        if begins {
            self.begin_pass();
        } else if !in_pass {
            return Ok(());
        }
        let share = match elapsed < PASS_TIME {
            true => (elapsed.div_duration_f64(PASS_TIME) * pages as f64) as usize + 1,
            false => usize::MAX,
        };
        let (start, outcome) = (Ticket::take(), self.continue_pass(share, &|| ()).await);
        let (is_finished, earlier) = {
            let mirror = self.mirror();
            (mirror.pass.is_none(), mirror.schedule.outcome(Part::Servers).clone())
        };
        // A round is timed from the start of one pass to the start of the next. A failure counts until a pass ends well.
        if outcome.is_err() || is_finished && (begins || earlier != Outcome::Read) {
            return self.recorded(Part::Servers, start, std::future::ready(outcome).boxed()).await;
        }
        if begins {
            self.mirror().schedule.record(Part::Servers, start, Duration::ZERO, earlier);
        }
        Ok(())
    }

    async fn continue_pass(&self, pages: usize, on_page: &(dyn Fn() + Sync)) -> Result<(), Error> {
        let Some(mut pass) = self.mirror().pass.clone() else { return Ok(()) };
        for _ in 0..pages {
            let (ticket, sightings) = self.page(&mut pass.pager).await.inspect_err(|_| self.mirror().pass = None)?;
            pass.servers += sightings.len();
            pass.short |= sightings.iter().any(|sighting| matches!(sighting.seen, Seen::Flawed(Flaw::CellDown)));
            pass.short |= self.mirror().hosts_in_down_cells().next().is_some();
            self.take_in(ticket, sightings);
            if pass.pager.done {
                return self.end_pass(pass).await;
            }
            self.mirror().pass = Some(pass.clone());
            on_page();
        }
        Ok(())
    }

    async fn end_pass(&self, pass: Pass) -> Result<(), Error> {
        // A list of several pages leaves out the servers of a cell that is down without a word, so ask after a few.
        let unseen = self.mirror().servers.unseen_since(pass.start).cloned().filter_map(Text::filled).collect_vec();
        let sample = fastrand::choose_multiple(unseen, if pass.short { 0 } else { SAMPLE });
        let asked = self.read_these(&sample).await;
        self.edit(&[Part::Groups, Part::Quotas], |mirror| {
            (mirror.pass, mirror.pages_in_last_pass) = (None, pass.pager.pages);
            let is_whole = !pass.short && asked.is_ok() && !sample.iter().any(|id| mirror.is_cut_off(id));
            is_whole && mirror.servers.drop_unseen_since(pass.start)
        });
        asked
    }

    pub async fn exists(&self, id: &Text) -> Result<bool, Error> {
        Ok(self.session.find::<IgnoredAny>(Compute.about("servers", id, "")).await?.is_some())
    }

    async fn read_one(&self, id: &Text) -> Result<(), Error> {
        let ticket = Ticket::take();
        let sighting = match self.session.find::<One>(Compute.about("servers", id, "")).await? {
            Some(one) => Sighting { id: id.clone(), ..one.server.sighting(&mut locked(&self.interner)) },
            None => Sighting { id: id.clone(), node: None, seen: Seen::Gone },
        };
        self.take_in(ticket, [sighting]);
        Ok(())
    }

    pub async fn read_these(&self, ids: &[Text]) -> Result<(), Error> {
        self.session.each(ids.iter().map(|id| self.read_one(id)).collect()).await.map(drop)
    }

    /// The mirror's record, unless it is one that Nova could not confirm.
    pub fn confirmed(&self, id: &Text) -> Result<Option<Arc<Machine>>, Error> {
        let mirror = self.mirror();
        let reason = match mirror.servers.get(id).and_then(|row| row.flaw.as_ref()) {
            None => return Ok(mirror.machine(id).cloned()),
            Some(Flaw::CellDown) => "its Nova cell is down",
            Some(Flaw::Odd(reason)) => reason,
        };
        Err(Error::new(ErrorKind::Reply, format!("cannot read server {id}: {reason}")))
    }

    pub async fn read_flawed(&self) -> Result<(), Error> {
        let ids = self.mirror().flawed().map(|(id, _)| id.clone()).filter_map(Text::filled).collect_vec();
        self.read_these(&fastrand::choose_multiple(ids, SAMPLE)).await
    }

    /// Reads the server with this id, or else all with this name.
    pub async fn read_named(&self, word: &Text) -> Result<(), Error> {
        self.read_one(word).await?;
        if self.confirmed(word)?.is_some() {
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
        // One that cannot be read may be the very namesake that makes the name ambiguous.
        ids.iter().try_for_each(|id| self.confirmed(id).map(drop))
    }

    /// Asked for both at once, Nova drops the filter on tasks that tells a rebuild apart, and lists every active server.
    pub async fn read_building(&self) -> Result<(), Error> {
        let with = |status| self.search(self.list().with("status", status), |it| it.phase == Phase::Deploying);
        tokio::try_join!(with("BUILD"), with("REBUILD")).map(drop)
    }

    /// Takes in the servers of a filtered list, but for those that turn out not to be wanted. Returns their ids.
    async fn search(&self, query: Query, is_wanted: impl Fn(&Machine) -> bool) -> Result<Vec<Text>, Error> {
        let (mut pager, mut ids) = (Pager::new(query, "servers"), Vec::new());
        while !pager.done {
            let (ticket, mut sightings) = self.page(&mut pager).await?;
            sightings.retain(|sighting| !matches!(&sighting.seen, Seen::Whole(machine) if !is_wanted(machine)));
            ids.extend(sightings.iter().map(|sighting| sighting.id.clone()));
            self.take_in(ticket, sightings);
        }
        Ok(ids)
    }
}
