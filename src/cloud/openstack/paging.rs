//! Lists that come in pages.

use std::collections::HashSet;
use std::convert::identity;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::session::{Query, Session};
use crate::cloud::http::{Listing, Odd};
use crate::cloud::{Error, ErrorKind};

pub const MAX_PAGES: usize = 2_000;
const MAX_RECORDS: usize = 250_000;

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
        self.marker = page.rest.get(&format!("{}_links", self.key)).and_then(next_marker).filter(|_| count > 0);
        self.done = self.marker.is_none();
        self.pages += 1;
        self.records += count;
        let repeats = self.marker.clone().is_some_and(|marker| !self.markers.insert(marker));
        if repeats || self.pages > MAX_PAGES || self.records > MAX_RECORDS {
            return Err(endless(self.key, self.pages));
        }
        Ok(page)
    }
}

pub fn endless(key: &str, pages: usize) -> Error {
    Error::new(ErrorKind::Reply, format!("the list of {key} does not end; gave up after {pages} pages"))
}

/// Only the marker is taken from a link. Its host may be out of reach, or not one to send a token to.
fn next_marker(links: &Value) -> Option<String> {
    let link = links.as_array()?.iter().find(|link| link["rel"] == "next")?;
    let query = link["href"].as_str()?.split_once('?')?.1;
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
        let (mut pager, mut items, mut odd) = (Pager::new(query, key), Vec::new(), Vec::new());
        while !pager.done {
            let page = pager.next(self, identity::<T>).await?;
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
