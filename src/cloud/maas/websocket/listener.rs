//! Lists every machine on the websocket, which also subscribes to it, and then marks each pushed one as stale.

use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::connection::{Connection, Push};
use super::session::Session;
use crate::cloud::lock::locked;
use crate::cloud::maas::reader::Reader;
use crate::cloud::maas::wire::{MachineCount, Named, Summary, SummaryPage};
use crate::cloud::{Error, Heard, WebsocketProblem};
use crate::config::WebLogin;
use crate::estate::Text;

const PAGE_SIZE: usize = 1000;
const MOST_PAGES: usize = 200;
/// The count also keeps the connection open through a proxy that closes idle ones.
const LONGEST_PAUSE_BETWEEN_COUNTS: Duration = Duration::from_secs(30);
const LONGEST_WAIT_FOR_LIST: Duration = Duration::from_secs(10);

pub struct Listener {
    reader: Reader,
    session: Session,
    /// Held until the connection has listed every machine, or has failed.
    opening: tokio::sync::Mutex<()>,
    /// The machines whose changes MAAS pushes on this connection.
    subscribed: Mutex<HashSet<Text>>,
}

impl Listener {
    pub fn new(reader: Reader, login: WebLogin) -> Listener {
        let session = Session::new(reader.api.clone(), login);
        Listener { reader, session, opening: Default::default(), subscribed: Mutex::default() }
    }

    /// Runs until the connection fails.
    pub async fn listen(&self, interval: Duration, on_heard: &(dyn Fn(Heard) + Sync)) -> Error {
        let Err(error) = self.follow(interval.min(LONGEST_PAUSE_BETWEEN_COUNTS), on_heard).await;
        self.reader.mirror().gets_pushes = false;
        error
    }

    /// Lists from API 2.0 keep MAAS's workers busy, and would slow the websocket's list. So they wait for it.
    pub async fn wait_for_list(&self) {
        timeout(LONGEST_WAIT_FOR_LIST, self.opening.lock()).await.ok();
    }

    /// Logs in, counts the machines, and logs out.
    pub async fn try_out(&self) -> Result<usize, Error> {
        let counted = async { count(&mut self.connect(&|_| ()).await?).await }.await;
        let logged_out = self.log_out().await;
        counted.and_then(|machines| logged_out.map(|()| machines))
    }

    pub async fn log_out(&self) -> Result<(), Error> {
        self.session.log_out().await
    }

    async fn connect<'a>(&self, on_push: &'a (dyn Fn(Push) + Sync)) -> Result<Connection<'a>, Error> {
        // This also keeps the password from a server that is not MAAS.
        self.reader.read_version_and_account().await?;
        // Another user would be shown other machines.
        let key_user = self.reader.mirror().account.user.clone();
        if key_user != self.session.login.username {
            return Err(WebsocketProblem::OtherUser { key_user }.into());
        }
        Ok(Connection::new(self.session.open_websocket().await?, on_push))
    }

    async fn follow(&self, pause: Duration, on_heard: &(dyn Fn(Heard) + Sync)) -> Result<Infallible, Error> {
        let opening = self.opening.lock().await;
        let on_push = |push| {
            self.mark_stale(push);
            on_heard(Heard::Change);
        };
        let mut connection = self.connect(&on_push).await?;
        self.list_all(&mut connection).await?;
        self.reader.mirror().gets_pushes = true;
        drop(opening);
        on_heard(Heard::Opened);
        let mut unexplained = 0;
        loop {
            tokio::select! {
                result = connection.wait_for_pushes() => result?,
                () = sleep(pause) => {}
            }
            if self.subscribe_to_new_machines(&mut connection, &mut unexplained).await? {
                on_heard(Heard::Change);
            }
        }
    }

    fn mark_stale(&self, push: Push) {
        match push {
            Push::Machine(id) => self.reader.mirror().machines.mark_stale(id),
            Push::MachineGone(id) => {
                locked(&self.subscribed).remove(&id);
                self.reader.mirror().machines.mark_stale(id);
            }
            Push::Host(id) => self.reader.mirror().hosts.mark_stale(id),
        }
    }

    async fn list_all(&self, connection: &mut Connection<'_>) -> Result<(), Error> {
        locked(&self.subscribed).clear();
        let tags: Vec<Named> = connection.call("tag.list", json!({})).await?;
        let tags: HashMap<_, _> = tags.into_iter().map(|tag| (tag.id, tag.name)).collect();
        let mut rows = Vec::new();
        for page_number in 1..=MOST_PAGES {
            let (page, pages) =
                self.list(connection, json!({"page_size": PAGE_SIZE, "page_number": page_number})).await?;
            rows.extend(page.into_iter().map(|summary| summary.into_row(&tags)));
            if page_number >= pages {
                self.reader.mirror().store_summaries(rows.into_iter().collect());
                return Ok(());
            }
        }
        Err(WebsocketProblem::BadFrame.into())
    }

    /// Gives the rows, and how many pages the list has.
    async fn list(&self, connection: &mut Connection<'_>, params: Value) -> Result<(Vec<Summary>, usize), Error> {
        let SummaryPage { groups, num_pages } = connection.call("machine.list", params).await?;
        let rows = groups.into_iter().flat_map(|group| group.items).collect_vec();
        locked(&self.subscribed).extend(rows.iter().map(|row| row.system_id.clone()));
        Ok((rows, num_pages))
    }

    /// MAAS never pushes a new machine, so only the count shows that there is one. Returns whether it listed any.
    /// `unexplained` is how far the count was off after the last try, so that a lasting difference causes no more lists.
    async fn subscribe_to_new_machines(
        &self,
        connection: &mut Connection<'_>,
        unexplained: &mut isize,
    ) -> Result<bool, Error> {
        let surplus = |count: usize| count as isize - locked(&self.subscribed).len() as isize;
        let new = surplus(count(connection).await?) - *unexplained;
        if new == 0 {
            return Ok(false);
        }
        let before = locked(&self.subscribed).clone();
        if new > 0 {
            let newest = json!({"page_size": PAGE_SIZE.min(new.unsigned_abs()), "sort_key": "id", "sort_direction": "descending"});
            self.list(connection, newest).await?;
        }
        // An old machine can also come into view, when another user releases it.
        if surplus(count(connection).await?) != *unexplained {
            self.list_all(connection).await?;
            *unexplained = surplus(count(connection).await?);
        }
        // A poll may have read them already, but an edit since then was not pushed.
        let added = locked(&self.subscribed).difference(&before).cloned().collect_vec();
        added.into_iter().for_each(|id| self.reader.mirror().machines.mark_stale(id));
        Ok(true)
    }
}

async fn count(connection: &mut Connection<'_>) -> Result<usize, Error> {
    Ok(connection.call::<MachineCount>("machine.count", json!({})).await?.count)
}
