//! Lists that come in pages.

use std::collections::HashSet;
use std::convert::identity;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::session::{Query, Session};
use crate::cloud::http::{Listing, Odd};
use crate::cloud::{Error, ErrorKind};
use crate::estate::Text;

pub const MAX_PAGES: usize = 2_000;
const MAX_RECORDS: usize = 250_000;
/// A page shorter than this is the last, whatever the cloud's limit on a page.
const SHORT_PAGE: usize = 50;

/// A place in a list.
#[derive(Clone)]
pub struct Pager {
    query: Query,
    key: &'static str,
    marker: Option<String>,
    markers: HashSet<String>,
    records: usize,
    pub pages: usize,
    pub done: bool,
}

impl Pager {
    pub fn new(query: Query, key: &'static str) -> Pager {
        Pager { query, key, marker: None, markers: HashSet::new(), records: 0, pages: 0, done: false }
    }

    pub async fn next<T: DeserializeOwned, U: Send + 'static>(
        &mut self,
        session: &Session,
        keep: impl FnMut(T) -> U + Send + 'static,
    ) -> Result<Listing<U>, Error> {
        let query = self.marker.iter().fold(self.query.clone(), |query, marker| query.with("marker", marker));
        let page = session.get(&query).await?.list(Some(self.key), keep).await?;
        let count = page.items.len() + page.odd.len();
        self.pages += 1;
        self.records += count;
        self.go_on_from(next_marker(&page.rest, self.key).filter(|_| count > 0))?;
        Ok(page)
    }

    /// Nova links to the next page only from a full one, and counts after it has dropped a server that is listed twice
    /// while it is scheduled, or a hypervisor with no service. So a long page with no link may not be the last.
    pub fn doubt_the_end<T>(&mut self, page: &Listing<T>, id: impl Fn(&T) -> Option<&Text>) -> Result<(), Error> {
        match self.done && page.items.len() + page.odd.len() >= SHORT_PAGE {
            true => self.go_on_from(page.items.iter().rev().find_map(id).map(Text::to_string)),
            false => Ok(()),
        }
    }

    fn go_on_from(&mut self, marker: Option<String>) -> Result<(), Error> {
        (self.done, self.marker) = (marker.is_none(), marker);
        let repeats = self.marker.clone().is_some_and(|marker| !self.markers.insert(marker));
        if repeats || self.pages > MAX_PAGES || self.records > MAX_RECORDS {
            return Err(endless(self.key, self.pages));
        }
        Ok(())
    }
}

pub fn endless(key: &str, pages: usize) -> Error {
    Error::new(ErrorKind::Reply, format!("the list of {key} does not end; gave up after {pages} pages"))
}

/// Only the marker is taken from a link. Its host may be out of reach, or not one to send a token to.
fn next_marker(rest: &Map<String, Value>, key: &str) -> Option<String> {
    let novas =
        || rest.get(&format!("{key}_links"))?.as_array()?.iter().find(|link| link["rel"] == "next")?.get("href");
    let keystones = || rest.get("links")?.get("next");
    let query = novas().or_else(keystones)?.as_str()?.split_once('?')?.1;
    form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "marker").map(|(_, marker)| marker.into_owned())
}

/// The records of a list, and the complaint about those that could not be decoded.
pub type Records<T> = (Vec<T>, Result<(), Error>);

pub fn complaint(odd: &[Odd]) -> Result<(), Error> {
    let Some(Odd { id, reason }) = odd.first() else { return Ok(()) };
    let which = id.as_ref().map_or("a record".into(), |id| format!("record {id}"));
    Err(Error::new(ErrorKind::Reply, format!("{which} is odd: {reason}")))
}

impl Session {
    pub async fn all<T: DeserializeOwned + Send + 'static>(
        &self,
        query: Query,
        key: &'static str,
    ) -> Result<Records<T>, Error> {
        self.all_by(query, key, |_| None).await
    }

    /// For a list that Nova may cut short without a link: `id` gives the marker to go on from.
    pub async fn all_by<T: DeserializeOwned + Send + 'static>(
        &self,
        query: Query,
        key: &'static str,
        id: fn(&T) -> Option<&Text>,
    ) -> Result<Records<T>, Error> {
        let (mut pager, mut items, mut odd) = (Pager::new(query, key), Vec::new(), Vec::new());
        while !pager.done {
            let page = pager.next(self, identity::<T>).await?;
            pager.doubt_the_end(&page, id)?;
            // With list_limit set, a Keystone that has no paging only says so.
            if pager.done && page.rest.get("truncated") == Some(&Value::Bool(true)) {
                let message = format!("the list is cut off at {}; raise Keystone's list_limit", pager.records);
                items.extend(page.items);
                return Ok((items, Err(Error::new(ErrorKind::Reply, message))));
            }
            items.extend(page.items);
            odd.extend(page.odd);
        }
        Ok((items, complaint(&odd)))
    }

    /// Runs the reads a few at a time, so that other requests do not queue behind them all.
    pub async fn each<T>(&self, reads: Vec<impl Future<Output = Result<T, Error>>>) -> Result<Vec<T>, Error> {
        stream::iter(reads).buffered(self.http.network().max_requests.max(1)).try_collect().await
    }
}
