//! The ways in which a request can be made to go wrong.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use futures_util::{StreamExt, future, stream};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::exchange::{Call, Content, Logged, Reply, extend};
use super::ids;

/// A way to fail, and the requests that it applies to. By default it applies to all.
#[derive(Clone)]
pub struct Fault {
    kind: FaultKind,
    words: Vec<String>,
    to_skip: usize,
    left: usize,
}

#[derive(Clone)]
pub enum FaultKind {
    /// The server does not act, and answers with this status and body.
    Status(u16, String),
    /// 429, with a `Retry-After` of this many seconds.
    Throttle(u64),
    /// The server does not act; a proxy answers with an HTML page.
    ProxyPage(u16),
    /// 302 to this address.
    Redirect(String),
    /// The server does not act, and never answers.
    Hang,
    /// The connection closes before the server acts.
    Reset,
    /// The server acts, and the connection closes before any reply.
    LoseReply,
    /// The server acts, and a proxy answers with this status.
    ActThenFail(u16),
    Delay(Duration),
    /// The server acts only once the gate is open.
    HoldRequest(Gate),
    /// The server acts at once, and its reply waits for the gate.
    HoldReply(Gate),
    /// The connection closes halfway through the body.
    CutOff,
    /// The body comes in ten pieces, with this pause before each.
    SlowBody(Duration),
    /// A JSON list that never ends.
    EndlessBody,
    /// Each page of a Nova list has new ids, and a link to another page.
    EndlessPaging,
    /// Runs just before the server acts, such as to edit its state.
    Before(Arc<dyn Fn() + Send + Sync>),
    Rewrite(Arc<dyn Fn(&mut Value) + Send + Sync>),
}

/// Where a held request waits until a test lets it go.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    reached: CancellationToken,
    opened: CancellationToken,
}

impl Fault {
    pub fn new(kind: FaultKind) -> Fault {
        Fault { kind, words: Vec::new(), to_skip: 0, left: usize::MAX }
    }

    /// Only requests whose line, such as `POST /MAAS/api/2.0/machines/4x7bqp/?op=release`, holds each of these words.
    pub fn on(mut self, words: &str) -> Fault {
        self.words.extend(words.split_whitespace().map(str::to_owned));
        self
    }

    /// Lets this many matching requests pass first.
    pub fn after(self, to_skip: usize) -> Fault {
        Fault { to_skip, ..self }
    }

    pub fn times(self, left: usize) -> Fault {
        Fault { left, ..self }
    }

    pub(super) fn apply_to(&mut self, line: &str) -> Option<FaultKind> {
        if !self.words.iter().all(|word| line.contains(word)) {
            return None;
        }
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return None;
        }
        self.left = self.left.checked_sub(1)?;
        Some(self.kind.clone())
    }
}

impl Gate {
    /// Waits until a request is held.
    pub async fn reached(&self) {
        self.reached.cancelled().await;
    }

    pub fn is_reached(&self) -> bool {
        self.reached.is_cancelled()
    }

    pub fn open(&self) {
        self.opened.cancel();
    }

    async fn pass(&self) {
        self.reached.cancel();
        self.opened.cancelled().await;
    }
}

impl FaultKind {
    pub fn status(status: u16) -> FaultKind {
        FaultKind::Status(status, format!("simulated failure {status}"))
    }

    pub fn before(action: impl Fn() + Send + Sync + 'static) -> FaultKind {
        FaultKind::Before(Arc::new(action))
    }

    pub fn rewrite(change: impl Fn(&mut Value) + Send + Sync + 'static) -> FaultKind {
        FaultKind::Rewrite(Arc::new(change))
    }

    /// Sets a field, or with `None` removes it, in the record that has this id or name.
    pub fn field(record: &str, key: &str, value: Option<Value>) -> FaultKind {
        let (record, key) = (record.to_owned(), key.to_owned());
        FaultKind::rewrite(move |body| set_field(body, &record, &key, &value))
    }

    /// Runs one exchange with this fault. `act` is the healthy server.
    pub(super) async fn apply(self, mut call: Call, act: impl AsyncFnOnce(Call) -> Reply) -> Response {
        match self {
            FaultKind::Status(status, body) => respond(Reply::text(status, body)),
            FaultKind::Throttle(seconds) => {
                respond(Reply::page(429, "Too Many Requests").with_header("retry-after", seconds.to_string()))
            }
            FaultKind::ProxyPage(status) => respond(Reply::page(status, "Proxy Error")),
            FaultKind::Redirect(address) => respond(Reply::page(302, "Found").with_header("location", address)),
            FaultKind::Hang => future::pending().await,
            FaultKind::Reset => hang_up(),
            FaultKind::LoseReply => {
                act(call).await;
                hang_up()
            }
            FaultKind::ActThenFail(status) => {
                act(call).await;
                respond(Reply::page(status, "Proxy Error"))
            }
            FaultKind::Delay(wait) => {
                tokio::time::sleep(wait).await;
                respond(act(call).await)
            }
            FaultKind::HoldRequest(gate) => {
                gate.pass().await;
                respond(act(call).await)
            }
            FaultKind::HoldReply(gate) => {
                let reply = act(call).await;
                gate.pass().await;
                respond(reply)
            }
            FaultKind::CutOff => trickle(act(call).await, Duration::from_millis(20), |body| {
                vec![Ok(body[..body.len() / 2].to_vec()), Err(io::ErrorKind::ConnectionReset.into())]
            }),
            FaultKind::SlowBody(pause) => trickle(act(call).await, pause, |body| {
                body.chunks(body.len() / 10 + 1).map(|piece| Ok(piece.to_vec())).collect()
            }),
            FaultKind::EndlessBody => respond(Reply::array(std::iter::repeat(json!("x".repeat(65_536)).to_string()))),
            FaultKind::EndlessPaging => {
                call.request.query.retain(|(key, _)| key != "marker" && key != "offset");
                let (origin, request) = (call.origin.clone(), call.request.clone());
                respond(rewritten(act(call).await, |body| add_page(body, &origin, &request)))
            }
            FaultKind::Before(action) => {
                action();
                respond(act(call).await)
            }
            FaultKind::Rewrite(change) => respond(rewritten(act(call).await, &*change)),
        }
    }
}

pub(super) fn respond(reply: Reply) -> Response {
    let body = match reply.content {
        Content::Whole(text) => Body::from(text),
        Content::Parts(parts) => Body::from_stream(stream::iter(parts.map(io::Result::Ok))),
    };
    response(reply.status, reply.headers, body)
}

fn response(status: u16, headers: Vec<(&'static str, String)>, body: Body) -> Response {
    let head =
        headers.into_iter().fold(Response::builder().status(status), |head, (key, value)| head.header(key, value));
    head.body(body).unwrap_or_else(|_| hang_up())
}

/// A body that fails at once closes the connection before the head is sent.
pub(super) fn hang_up() -> Response {
    Response::new(Body::from_stream(stream::iter([Err::<String, io::Error>(io::ErrorKind::ConnectionReset.into())])))
}

fn trickle(reply: Reply, pause: Duration, split: impl FnOnce(&[u8]) -> Vec<io::Result<Vec<u8>>>) -> Response {
    let pieces = stream::iter(split(reply.content.into_text().as_bytes())).then(move |piece| async move {
        tokio::time::sleep(pause).await;
        piece
    });
    response(reply.status, reply.headers, Body::from_stream(pieces))
}

fn rewritten(reply: Reply, change: impl FnOnce(&mut Value)) -> Reply {
    let mut text = reply.content.into_text();
    if let Ok(mut body) = serde_json::from_str::<Value>(&text) {
        change(&mut body);
        text = body.to_string();
    }
    Reply { content: Content::Whole(text), ..reply }
}

fn set_field(body: &mut Value, record: &str, key: &str, value: &Option<Value>) {
    let is_record = ["system_id", "hostname", "id", "uuid", "name"].iter().any(|name| body[name] == record);
    match (body, value) {
        (Value::Object(object), Some(value)) if is_record => drop(object.insert(key.to_owned(), value.clone())),
        (Value::Object(object), None) if is_record => drop(object.remove(key)),
        (Value::Object(object), _) => object.values_mut().for_each(|inner| set_field(inner, record, key, value)),
        (Value::Array(items), _) => items.iter_mut().for_each(|inner| set_field(inner, record, key, value)),
        _ => {}
    }
}

fn add_page(body: &mut Value, origin: &str, request: &Logged) {
    let Some((name, Value::Array(rows))) = body.as_object_mut().and_then(|lists| lists.iter_mut().next()) else {
        return;
    };
    let (mut rng, mut marker) = (fastrand::Rng::new(), String::new());
    for row in rows {
        marker = ids::uuid(&mut rng);
        extend(row, json!({"id": marker}));
    }
    let next = format!("{origin}{}", request.link(&[], Some(("marker", &marker))));
    let links = json!({format!("{name}_links"): [{"rel": "next", "href": next}]});
    extend(body, links);
}
