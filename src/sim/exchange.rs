//! One request and its reply, as plain values.

use std::fmt;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::HeaderMap;
use itertools::Itertools;
use serde_json::Value;

/// The `method` of a request on a websocket. Its `path` is then the frame's method, such as `machine.list`.
pub const FRAME: &str = "FRAME";

/// A cloud accepts a websocket by answering the handshake with this header, which holds a number for it.
pub const SOCKET_HEADER: &str = "x-sim-socket";

/// A request as the server received it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Logged {
    pub method: String,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub form: Vec<(String, String)>,
}

impl Logged {
    /// The last value of a query or form parameter.
    pub fn param(&self, key: &str) -> Option<&str> {
        self.params(key).last()
    }

    pub fn params(&self, key: &str) -> impl Iterator<Item = &str> {
        self.query.iter().chain(&self.form).filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Anything but a read, a login or a logout.
    pub fn is_write(&self) -> bool {
        let is_login = self.path.ends_with("/auth/tokens") || self.path.starts_with("/MAAS/accounts/");
        let is_read_frame = self.method == FRAME && (self.path.ends_with(".list") || self.path.ends_with(".count"));
        self.method != "GET" && !is_login && !is_read_frame
    }

    /// Its path and query, with the parameters in `dropped` left out and `added` at the end.
    pub(super) fn link(&self, dropped: &[&str], added: Option<(&str, &str)>) -> String {
        let kept = self.query.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let pairs = kept.filter(|(key, _)| !dropped.contains(key)).chain(added);
        format!("{}?{}", self.path, form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
    }
}

/// `POST /MAAS/api/2.0/machines/4x7bqp/?op=release`, not percent-encoded.
impl fmt::Display for Logged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let query = self.query.iter().map(|(key, value)| format!("{key}={value}")).join("&");
        write!(f, "{} {}{}{query}", self.method, self.path, if query.is_empty() { "" } else { "?" })
    }
}

pub struct Call {
    pub request: Logged,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// `http://127.0.0.1:PORT`.
    pub origin: String,
    /// The number of the websocket that it came on.
    pub socket: Option<u64>,
}

impl Call {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub content: Content,
    /// The time that a real server spends on it.
    pub cost: Duration,
}

pub enum Content {
    Whole(String),
    /// Made as it is sent, so that a long list is never in memory.
    Parts(Box<dyn Iterator<Item = String> + Send>),
}

/// `Err` holds an error reply, so that a route can use `?`. Both are sent.
pub type Outcome = Result<Reply, Reply>;

impl Reply {
    pub fn new(status: u16, kind: &str, content: Content) -> Reply {
        Reply { status, headers: vec![("content-type", kind.to_owned())], content, cost: Duration::ZERO }
    }

    pub fn text(status: u16, text: impl Into<String>) -> Reply {
        Reply::new(status, "text/plain; charset=utf-8", Content::Whole(text.into()))
    }

    pub fn json(status: u16, body: &Value) -> Reply {
        Reply::new(status, "application/json", Content::Whole(body.to_string()))
    }

    pub fn ok(body: Value) -> Reply {
        Reply::json(200, &body)
    }

    pub fn page(status: u16, title: &str) -> Reply {
        let page =
            format!("<html>\n<head><title>{status} {title}</title></head>\n<body><h1>{title}</h1></body>\n</html>\n");
        Reply::new(status, "text/html", Content::Whole(page))
    }

    /// A JSON array of rows that are already JSON.
    pub fn array(rows: impl Iterator<Item = String> + Send + 'static) -> Reply {
        let rows = rows.enumerate().map(|(index, row)| if index == 0 { row } else { format!(",{row}") });
        let parts = ["[".to_owned()].into_iter().chain(rows).chain(["]".to_owned()]);
        Reply::new(200, "application/json", Content::Parts(Box::new(parts)))
    }

    pub fn with_header(mut self, name: &'static str, value: impl Into<String>) -> Reply {
        self.headers.push((name, value.into()));
        self
    }

    pub fn costing(mut self, each: Duration, count: usize) -> Reply {
        self.cost += each * count as u32;
        self
    }
}

impl Content {
    pub fn into_text(self) -> String {
        match self {
            Content::Whole(text) => text,
            Content::Parts(parts) => parts.collect(),
        }
    }
}

/// Adds the fields of one JSON object to another.
pub fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

/// The string, or an empty one.
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn maybe_text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

pub fn items(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn texts(value: &Value) -> Vec<String> {
    items(value).map(text).collect()
}

pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn text_fields<T: FromIterator<(String, String)>>(value: &Value) -> T {
    fields(value).map(|(key, value)| (key.clone(), text(value))).collect()
}

pub fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}
