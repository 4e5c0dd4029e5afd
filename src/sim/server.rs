//! Serves a simulated cloud on a loopback port.

use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Request, WebSocketUpgrade};
use axum::response::Response;
use axum::serve::ListenerExt;
use jiff::SignedDuration;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::exchange::{Call, Logged, Outcome, Reply, SOCKET_HEADER};
use super::fault::{hang_up, respond};
use super::{Clock, Fault};
use crate::config::{Login, Network, Proxy, Source};

/// What nginx allows in a request line by default.
const URL_LIMIT: usize = 8192;
const BODY_LIMIT: usize = 1 << 20;

/// A simulated cloud's state and API.
pub trait SimulatedCloud: Send + Sized + 'static {
    fn clock(&mut self) -> &mut Clock;

    /// Takes a release that is under way to its end. `None` when there is none.
    fn finish_release(&mut self, id: &str) -> Option<()>;

    /// One random change, of any kind that a real cloud sees. The estate stays about the same size.
    fn churn(&mut self);

    #[doc(hidden)]
    fn answer(&mut self, call: &Call) -> Outcome;

    /// The frames that a websocket has not been sent yet. `None` closes it.
    #[doc(hidden)]
    fn pushes(&mut self, _socket: u64) -> Option<Vec<String>> {
        None
    }

    /// Takes every release that is under way to its end.
    fn finish_releases(&mut self) {
        for id in self.clock().take_due(jiff::Timestamp::MAX) {
            self.finish_release(&id);
        }
    }

    /// Makes an edit as if this many minutes ago.
    fn ago<T>(&mut self, minutes: i64, edit: impl FnOnce(&mut Self) -> T) -> T {
        self.clock().skew -= SignedDuration::from_mins(minutes);
        let result = edit(self);
        self.clock().skew += SignedDuration::from_mins(minutes);
        result
    }
}

/// A handle on a running server, which lasts until `stop` or the end of its runtime.
pub struct Sim<W>(pub(super) Arc<Server<W>>);

pub(super) struct Server<W> {
    pub url: Url,
    pub state: Mutex<W>,
    /// Tells the open websockets that the state may have changed.
    pub edited: watch::Sender<()>,
    traffic: Mutex<Traffic>,
    pub workers: OnceLock<Semaphore>,
    pub stopped: CancellationToken,
}

#[derive(Default)]
struct Traffic {
    unlogged: bool,
    log: Vec<Logged>,
    faults: Vec<Fault>,
    in_flight: usize,
    tally: Tally,
}

/// The load so far. `GET /sim/tally` gives it as JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub requests: u64,
    /// What a real server would have spent, whether or not this one waits that long.
    pub server_time: Duration,
    pub most_in_flight: usize,
    pub longest_url: usize,
}

struct InFlight<W>(Sim<W>);

impl<W> Drop for InFlight<W> {
    fn drop(&mut self) {
        lock(&self.0.0.traffic).in_flight -= 1;
    }
}

impl<W> Clone for Sim<W> {
    fn clone(&self) -> Self {
        Sim(self.0.clone())
    }
}

impl<W: SimulatedCloud> Sim<W> {
    pub(super) async fn start(state: W) -> io::Result<Sim<W>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let sim = Sim(Arc::new(Server {
            url: Url::parse(&format!("http://{}", listener.local_addr()?)).map_err(io::Error::other)?,
            state: Mutex::new(state),
            edited: watch::Sender::new(()),
            traffic: Mutex::default(),
            workers: OnceLock::new(),
            stopped: CancellationToken::new(),
        }));
        let served = sim.clone();
        let routes = axum::Router::new().fallback(move |upgrade, request| served.clone().receive(upgrade, request));
        // Without this, a reply in several parts waits 40 ms for an acknowledgement.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let stopped = sim.0.stopped.clone().cancelled_owned();
        tokio::spawn(axum::serve(listener, routes).with_graceful_shutdown(stopped).into_future());
        Ok(sim)
    }

    pub fn url(&self, path: &str) -> Url {
        let mut url = self.0.url.clone();
        url.set_path(path);
        url
    }

    /// Reads or changes the state, between two requests.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut W) -> T) -> T {
        let mut state = lock(&self.0.state);
        let now = state.clock().now();
        for id in state.clock().take_due(now) {
            state.finish_release(&id);
        }
        self.0.edited.send_replace(());
        edit(&mut state)
    }

    /// Of the faults that match a request, the one injected first applies.
    pub fn inject(&self, fault: Fault) {
        self.traffic().faults.push(fault);
    }

    /// Ends all faults.
    pub fn heal(&self) {
        self.traffic().faults.clear();
    }

    pub fn requests(&self) -> Vec<Logged> {
        self.traffic().log.clone()
    }

    pub fn writes(&self) -> Vec<Logged> {
        self.traffic().log.iter().filter(|request| request.is_write()).cloned().collect()
    }

    pub fn tally(&self) -> Tally {
        self.traffic().tally
    }

    /// Empties the log of requests and the tally.
    pub fn forget(&self) {
        let mut traffic = self.traffic();
        traffic.log.clear();
        traffic.tally = Tally::default();
    }

    /// Keeps no log of requests from now on, so that a long run does not grow.
    pub fn stop_logging(&self) {
        self.traffic().unlogged = true;
    }

    /// From now on each request occupies one of `workers` for as long as it would on a real server.
    /// Only the first call counts.
    pub fn charge_real_costs(&self, workers: usize) {
        self.0.workers.get_or_init(|| Semaphore::new(workers));
    }

    /// Closes the port.
    pub fn stop(&self) {
        self.0.stopped.cancel();
    }

    pub(super) fn source_with(&self, name: &str, login: Login) -> Source {
        let network = Network { proxy: Proxy::Direct, ..Network::default() };
        Source { name: name.into(), read_only: false, network, login }
    }

    fn traffic(&self) -> MutexGuard<'_, Traffic> {
        lock(&self.0.traffic)
    }

    async fn receive(self, upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>, request: Request) -> Response {
        let url_length = request.uri().to_string().len();
        let Some(call) = self.read(request).await else { return hang_up() };
        if call.request.path == "/sim/tally" {
            let Tally { requests, server_time, most_in_flight, longest_url } = self.tally();
            return respond(Reply::ok(json!({
                "requests": requests, "server_seconds": server_time.as_secs_f64(),
                "most_in_flight": most_in_flight, "longest_url": longest_url,
            })));
        }
        let response = self.clone().exchange(call, url_length).await;
        match (upgrade, socket_number(&response)) {
            (Ok(upgrade), Some(number)) => upgrade.on_upgrade(move |socket| self.serve_websocket(socket, number)),
            _ => response,
        }
    }

    /// Logs a request or a frame, and answers it with any fault that applies.
    pub(super) async fn exchange(self, call: Call, url_length: usize) -> Response {
        let kind = {
            let mut traffic = self.traffic();
            traffic.note(&call.request, url_length);
            let line = call.request.to_string();
            traffic.faults.iter_mut().find_map(|fault| fault.apply_to(&line))
        };
        let _in_flight = InFlight(self.clone());
        if url_length > URL_LIMIT {
            return respond(Reply::page(414, "Request-URI Too Large"));
        }
        // A real server goes on with a request whose client has left.
        let work = tokio::spawn(async move {
            match kind {
                Some(kind) => kind.apply(call, |call| self.act(call)).await,
                None => respond(self.act(call).await),
            }
        });
        work.await.unwrap_or_else(|_| hang_up())
    }

    async fn read(&self, request: Request) -> Option<Call> {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, BODY_LIMIT).await.ok()?;
        let pairs = |bytes: &[u8]| form_urlencoded::parse(bytes).into_owned().collect();
        let is_form = head.headers.get("content-type").is_some_and(|kind| kind == "application/x-www-form-urlencoded");
        let request = Logged {
            method: head.method.to_string(),
            path: head.uri.path().to_owned(),
            query: pairs(head.uri.query().unwrap_or_default().as_bytes()),
            form: if is_form { pairs(&body) } else { Vec::new() },
        };
        Some(Call {
            request,
            headers: head.headers,
            body,
            origin: self.0.url.origin().ascii_serialization(),
            socket: None,
        })
    }

    async fn act(self, call: Call) -> Reply {
        let worker = match self.0.workers.get() {
            Some(workers) => workers.acquire().await.ok(),
            None => None,
        };
        let (Ok(reply) | Err(reply), now) = self.edit(|state| (state.answer(&call), state.clock().now()));
        self.traffic().tally.server_time += reply.cost;
        if worker.is_some() {
            tokio::time::sleep(reply.cost).await;
        }
        let date = (now + if worker.is_some() { reply.cost } else { Duration::ZERO }).strftime("%a, %d %b %Y %T GMT");
        reply.with_header("date", date.to_string())
    }
}

impl Traffic {
    fn note(&mut self, request: &Logged, url_length: usize) {
        self.in_flight += 1;
        self.tally.requests += 1;
        self.tally.most_in_flight = self.tally.most_in_flight.max(self.in_flight);
        self.tally.longest_url = self.tally.longest_url.max(url_length);
        if !self.unlogged {
            self.log.push(request.clone());
        }
    }
}

fn socket_number(response: &Response) -> Option<u64> {
    response.headers().get(SOCKET_HEADER)?.to_str().ok()?.parse().ok()
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
