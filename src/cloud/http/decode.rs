//! Decodes JSON as it arrives, record by record and within limits.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::rc::Rc;

use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::failure::is_page;
use super::secrets::Secrets;
use crate::cloud::{BadRecord, ReplyProblem};
use crate::estate::Text;

pub(super) const MAX_DOCUMENT_MIB: usize = 64;
const MAX_LIST_MIB: usize = 1024;
const MAX_RECORD_MIB: usize = 16;
const MAX_RECORDS: usize = 200_000;

#[derive(Debug)]
pub struct Listing<T> {
    pub items: Vec<T>,
    pub bad: Vec<BadRecord>,
    /// The fields beside the list, such as the link to the next page.
    pub rest: Map<String, Value>,
}

impl<T> Listing<T> {
    pub fn of(items: Vec<T>) -> Listing<T> {
        Listing { items, bad: Vec::new(), rest: Map::new() }
    }
}

pub struct Body {
    pub bytes: Box<dyn Read + Send>,
    /// Its `Content-Length`, or 0.
    pub declared_length: u64,
}

type Json = serde_json::Deserializer<serde_json::de::IoRead<BufReader<LimitedBody>>>;

impl Body {
    pub fn document<T: DeserializeOwned>(self) -> io::Result<T> {
        let mut json = self.open(MAX_DOCUMENT_MIB, MAX_DOCUMENT_MIB, Rc::default())?;
        let value = T::deserialize(&mut json)?;
        json.end()?;
        Ok(value)
    }

    pub fn list<T: DeserializeOwned, U>(
        self,
        key: Option<&'static str>,
        mut keep: impl FnMut(T) -> U,
        secrets: &Secrets,
    ) -> io::Result<Listing<U>> {
        let record_bytes = Rc::new(Cell::new(0));
        let mut json = self.open(MAX_LIST_MIB, MAX_RECORD_MIB, record_bytes.clone())?;
        let mut listing = Listing::of(Vec::new());
        let mut each = |raw: &RawValue| {
            record_bytes.set(0);
            match serde_json::from_str(raw.get()) {
                Ok(record) => listing.items.push(keep(record)),
                Err(error) => {
                    listing.bad.push(BadRecord { id: id_of(raw), reason: secrets.mask(reason(&error)).into() })
                }
            }
        };
        let outcome = match key {
            Some(key) => json.deserialize_map(Envelope { key, each: &mut each, rest: &mut listing.rest }),
            None => Records(&mut each).deserialize(&mut json),
        };
        if listing.items.len() + listing.bad.len() > MAX_RECORDS {
            return Err(io::Error::other(ReplyProblem::TooManyRecords { limit: MAX_RECORDS }));
        }
        outcome.and_then(|()| json.end())?;
        Ok(listing)
    }

    fn open(self, limit_mib: usize, record_limit_mib: usize, record_bytes: Rc<Cell<usize>>) -> io::Result<Json> {
        if self.declared_length > (limit_mib as u64) << 20 {
            return Err(io::Error::other(ReplyProblem::TooLarge { limit_mib }));
        }
        let mut reader =
            BufReader::new(LimitedBody { body: self.bytes, bytes: 0, limit_mib, record_bytes, record_limit_mib });
        if is_page(reader.fill_buf()?) {
            return Err(io::Error::other(ReplyProblem::WebPage));
        }
        Ok(serde_json::Deserializer::from_reader(reader))
    }
}

/// A decoding error without its position, which means nothing to someone who cannot see the reply.
pub fn reason(error: &impl fmt::Display) -> String {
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

/// Counts bytes after decompression.
struct LimitedBody {
    body: Box<dyn Read + Send>,
    bytes: usize,
    limit_mib: usize,
    /// The bytes read since the last record ended.
    record_bytes: Rc<Cell<usize>>,
    record_limit_mib: usize,
}

impl Read for LimitedBody {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.body.read(buffer)?;
        self.bytes += count;
        self.record_bytes.update(|bytes| bytes + count);
        if self.bytes > self.limit_mib << 20 {
            return Err(io::Error::other(ReplyProblem::TooLarge { limit_mib: self.limit_mib }));
        }
        if self.record_bytes.get() > self.record_limit_mib << 20 {
            return Err(io::Error::other(ReplyProblem::RecordTooLarge { limit_mib: self.record_limit_mib }));
        }
        Ok(count)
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
        Err(de::Error::custom(ReplyProblem::TooManyRecords { limit: MAX_RECORDS }))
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
