//! A reply, decoded as it arrives so that it is never held whole.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::rc::Rc;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio_util::io::{StreamReader, SyncIoBridge};
use url::Url;

use super::http::Http;
use super::{Error, ErrorKind, failure};
use crate::estate::Text;

const MAX_DOCUMENT_BYTES: usize = 64 << 20;
const MAX_LIST_BYTES: usize = 1 << 30;
const MAX_RECORD_BYTES: usize = 16 << 20;
const MAX_RECORDS: usize = 200_000;
const MAX_ERROR_BYTES: usize = 64 << 10;

/// It holds its request's slot until it is read or dropped.
pub struct Reply {
    http: Http,
    response: reqwest::Response,
    slots: Vec<OwnedSemaphorePermit>,
}

#[derive(Debug)]
pub struct Listing<T> {
    pub items: Vec<T>,
    pub odd: Vec<Odd>,
    /// The fields beside the list, such as the link to the next page.
    pub rest: Map<String, Value>,
}

/// A record that could not be decoded.
#[derive(Clone, Debug, PartialEq)]
pub struct Odd {
    pub id: Option<Text>,
    pub reason: Text,
}

type Json = serde_json::Deserializer<serde_json::de::IoRead<BufReader<Metered>>>;

impl Reply {
    pub(super) fn new(http: Http, response: reqwest::Response, slots: Vec<OwnedSemaphorePermit>) -> Reply {
        Reply { http, response, slots }
    }

    pub(super) fn http(&self) -> &Http {
        &self.http
    }

    pub fn url(&self) -> &Url {
        self.response.url()
    }

    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    /// As much of the body as an error needs.
    pub(super) async fn start(mut self) -> String {
        let mut bytes = Vec::new();
        while bytes.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = self.response.chunk().await
        {
            bytes.extend(chunk);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub async fn json<T: DeserializeOwned + Send + 'static>(self) -> Result<T, Error> {
        self.decode(MAX_DOCUMENT_BYTES, MAX_DOCUMENT_BYTES, |json, _| T::deserialize(json)).await
    }

    /// Decodes a list record by record: the whole body, or the field `key` of it. `keep` turns each into what is kept.
    pub async fn list<T: DeserializeOwned, U: Send + 'static>(
        self,
        key: Option<&'static str>,
        mut keep: impl FnMut(T) -> U + Send + 'static,
    ) -> Result<Listing<U>, Error> {
        let http = self.http.clone();
        let decode = move |json: &mut Json, in_record: &Cell<usize>| {
            let (mut items, mut odd, mut rest) = (Vec::new(), Vec::new(), Map::new());
            let mut each = |raw: &RawValue| {
                in_record.set(0);
                match serde_json::from_str(raw.get()) {
                    Ok(record) => items.push(keep(record)),
                    Err(error) => odd.push(Odd { id: id_of(raw), reason: http.without_secrets(reason(&error)).into() }),
                }
            };
            match key {
                Some(key) => json.deserialize_map(Envelope { key, each: &mut each, rest: &mut rest })?,
                None => Records(&mut each).deserialize(json)?,
            }
            Ok(Listing { items, odd, rest })
        };
        self.decode(MAX_LIST_BYTES, MAX_RECORD_BYTES, decode).await
    }

    async fn decode<T: Send + 'static>(
        self,
        limit: usize,
        record_limit: usize,
        decode: impl FnOnce(&mut Json, &Cell<usize>) -> serde_json::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let Reply { http, response, slots: _slots } = self;
        let url = response.url().clone();
        let declared = response.content_length().unwrap_or(0);
        // Dropping this future ends the stream, and so frees the thread.
        let (_wanted, dropped) = oneshot::channel::<()>();
        let stream = response.bytes_stream().map_err(io::Error::other).take_until(dropped);
        let body = Box::new(SyncIoBridge::new(StreamReader::new(Box::pin(stream))));
        let work = move || -> io::Result<T> {
            if declared > limit as u64 {
                return Err(too_big("it", limit));
            }
            let in_record = Rc::new(Cell::new(0));
            let mut reader =
                BufReader::new(Metered { body, read: 0, limit, in_record: in_record.clone(), record_limit });
            if failure::is_page(reader.fill_buf()?) {
                return Err(io::Error::other("it is a web page; check the address, and any proxy"));
            }
            let mut json = serde_json::Deserializer::from_reader(reader);
            let value = decode(&mut json, &in_record)?;
            json.end()?;
            Ok(value)
        };
        let outcome = tokio::task::spawn_blocking(work).await.map_err(io::Error::other).flatten();
        outcome
            .map_err(|error| unreadable(&http, &url, &error))
            .inspect_err(|error| tracing::warn!("{}: {error}", url.path()))
    }
}

fn unreadable(http: &Http, url: &Url, error: &io::Error) -> Error {
    let server = failure::server(url);
    if let Some(error) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
        return failure::of_transport(http, url, error);
    }
    if error.kind() == io::ErrorKind::UnexpectedEof {
        return Error::new(ErrorKind::Interrupted, format!("the reply from {server} was cut off"));
    }
    let why = http.without_secrets(reason(error));
    Error::new(ErrorKind::Reply, format!("cannot use the reply from {server}{}: {why}", url.path()))
}

/// A decoding error without its position, which means nothing to someone who cannot see the reply.
fn reason(error: &impl fmt::Display) -> String {
    let text = error.to_string();
    let text = text.rsplit_once(" at line ").map_or(text.as_str(), |(reason, _)| reason);
    // The message quotes the offending value, which may be of any length.
    match text.split_once('"').zip(text.rsplit_once('"')) {
        Some(((before, _), (_, after))) => format!("{}{after}", before.trim_end()),
        None => text.to_owned(),
    }
}

fn id_of(raw: &RawValue) -> Option<Text> {
    #[derive(Deserialize)]
    struct Ids {
        system_id: Option<Text>,
        uuid: Option<Text>,
        id: Option<Text>,
    }
    serde_json::from_str(raw.get()).ok().and_then(|ids: Ids| ids.system_id.or(ids.uuid).or(ids.id))
}

fn too_big(what: &str, limit: usize) -> io::Error {
    io::Error::other(format!("{what} is over the limit of {} MiB", limit >> 20))
}

/// Counts bytes after decompression.
struct Metered {
    body: Box<dyn Read>,
    read: usize,
    limit: usize,
    in_record: Rc<Cell<usize>>,
    record_limit: usize,
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.body.read(buffer)?;
        self.read += count;
        self.in_record.update(|read| read + count);
        match (self.read > self.limit, self.in_record.get() > self.record_limit) {
            (true, _) => Err(too_big("it", self.limit)),
            (_, true) => Err(too_big("a record", self.record_limit)),
            _ => Ok(count),
        }
    }
}

struct Records<'a>(&'a mut dyn FnMut(&RawValue));

impl<'de> DeserializeSeed<'de> for Records<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Records<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut records: A) -> Result<(), A::Error> {
        for _ in 0..=MAX_RECORDS {
            match records.next_element::<Box<RawValue>>()? {
                Some(raw) => self.0(&raw),
                None => return Ok(()),
            }
        }
        Err(de::Error::custom(format!("it is over the limit of {MAX_RECORDS} records")))
    }
}

struct Envelope<'a> {
    key: &'static str,
    each: &'a mut dyn FnMut(&RawValue),
    rest: &'a mut Map<String, Value>,
}

impl<'de> Visitor<'de> for Envelope<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "an object with {}", self.key)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut found = false;
        while let Some(name) = fields.next_key::<String>()? {
            if name == self.key {
                fields.next_value_seed(Records(self.each))?;
                found = true;
            } else {
                self.rest.insert(name, fields.next_value()?);
            }
        }
        if found { Ok(()) } else { Err(de::Error::missing_field(self.key)) }
    }
}

/// For `#[serde(default, deserialize_with = "or_default")]`: null counts as missing.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
