//! Lists that come in pages.

use std::collections::HashSet;
use std::convert::identity;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::request::ApiRequest;
use super::session::Session;
use crate::cloud::http::Listing;
use crate::cloud::{BadRecord, Cause, Error};
use crate::estate::Text;

pub const MAX_PAGES: usize = 2_000;
const MAX_RECORDS: usize = 250_000;
/// A page shorter than this is the last, whatever the cloud's limit on a page.
const SHORT_PAGE: usize = 50;

/// A place in a list.
#[derive(Clone)]
pub struct Pager {
    query: ApiRequest,
    key: &'static str,
    marker: Option<String>,
    markers: HashSet<String>,
    records: usize,
    pub pages: usize,
    pub done: bool,
}

impl Pager {
    pub fn new(query: ApiRequest, key: &'static str) -> Pager {
        Pager { query, key, marker: None, markers: HashSet::new(), records: 0, pages: 0, done: false }
    }

    pub async fn next<T: DeserializeOwned, U: Send + 'static>(
        &mut self,
        session: &Session,
        keep: impl FnMut(T) -> U + Send + 'static,
    ) -> Result<Listing<U>, Error> {
        let query = self.marker.iter().fold(self.query.clone(), |query, marker| query.with("marker", marker));
        let page = session.get(&query).await?.list(Some(self.key), keep).await?;
        let count = page.items.len() + page.bad.len();
        self.pages += 1;
        self.records += count;
        self.go_on_from(next_marker(&page.rest, self.key).filter(|_| count > 0))?;
        Ok(page)
    }

    /// Nova adds a link to the next page only if the page is full. But it first drops some records from the page: a server
    /// that is listed twice while it is scheduled, or a hypervisor with no service. So after a long page with no link,
    /// ask for one more.
    pub fn continue_if_long<T>(&mut self, page: &Listing<T>, id: impl Fn(&T) -> Option<&Text>) -> Result<(), Error> {
        match self.done && page.items.len() + page.bad.len() >= SHORT_PAGE {
            true => self.go_on_from(page.items.iter().rev().find_map(id).map(Text::to_string)),
            false => Ok(()),
        }
    }

    fn go_on_from(&mut self, marker: Option<String>) -> Result<(), Error> {
        (self.done, self.marker) = (marker.is_none(), marker);
        let repeats = self.marker.clone().is_some_and(|marker| !self.markers.insert(marker));
        if repeats || self.pages > MAX_PAGES || self.records > MAX_RECORDS {
            return Err(Cause::EndlessList { list: self.key, pages: self.pages }.into());
        }
        Ok(())
    }
}

/// Only the marker is taken from a link. Its host may be out of reach, or not one to send a token to.
fn next_marker(rest: &Map<String, Value>, key: &str) -> Option<String> {
    let novas =
        || rest.get(&format!("{key}_links"))?.as_array()?.iter().find(|link| link["rel"] == "next")?.get("href");
    let keystones = || rest.get("links")?.get("next");
    let glances = || rest.get("next");
    let query = novas().or_else(keystones).or_else(glances)?.as_str()?.split_once('?')?.1;
    form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "marker").map(|(_, marker)| marker.into_owned())
}

/// The records of a list, and an error if any could not be decoded.
pub type Records<T> = (Vec<T>, Result<(), Error>);

pub fn require_all_decoded(bad: &[BadRecord]) -> Result<(), Error> {
    bad.first().map_or(Ok(()), |bad| Err(Cause::BadRecord(bad.clone()).into()))
}

impl Session {
    pub async fn all<T: DeserializeOwned + Send + 'static>(
        &self,
        query: ApiRequest,
        key: &'static str,
    ) -> Result<Records<T>, Error> {
        self.all_by(query, key, |_| None).await
    }

    /// For a list that Nova may cut short without a link: `id` gives the marker to go on from.
    pub async fn all_by<T: DeserializeOwned + Send + 'static>(
        &self,
        query: ApiRequest,
        key: &'static str,
        id: fn(&T) -> Option<&Text>,
    ) -> Result<Records<T>, Error> {
        let (mut pager, mut items, mut bad) = (Pager::new(query, key), Vec::new(), Vec::new());
        while !pager.done {
            let page = pager.next(self, identity::<T>).await?;
            pager.continue_if_long(&page, id)?;
            // With list_limit set, an older Keystone cuts the list short and sends no link.
            if pager.done && page.rest.get("truncated") == Some(&Value::Bool(true)) {
                items.extend(page.items);
                return Ok((items, Err(Cause::ListTruncated { records: pager.records }.into())));
            }
            items.extend(page.items);
            bad.extend(page.bad);
        }
        Ok((items, require_all_decoded(&bad)))
    }

    /// Runs the reads a few at a time, so that other requests do not queue behind them all.
    pub async fn each<T>(&self, reads: Vec<impl Future<Output = Result<T, Error>>>) -> Result<Vec<T>, Error> {
        stream::iter(reads).buffered(self.http.network().max_requests.max(1)).try_collect().await
    }
}
