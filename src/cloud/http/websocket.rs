//! A websocket on a connection that `Http` has made, so that it has the same proxy, CAs and limits.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{RequestBuilder, StatusCode, Upgraded};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Bytes, Message};

use super::client::Http;
use super::decode::MAX_DOCUMENT_MIB;
use super::failure::host_and_port;
use crate::cloud::{Cause, Error, WebsocketProblem};
use crate::estate::Text;

/// It does not count against the limit on requests in flight, because it is idle nearly all the time.
pub struct Websocket {
    stream: WebSocketStream<Upgraded>,
    server: Text,
    timeout: Duration,
}

impl Websocket {
    pub async fn open(http: &Http, request: RequestBuilder) -> Result<Websocket, Error> {
        let key = generate_key();
        let request = request.header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
        let reply = http.exchange(request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, &key)).await?;
        if reply.status() != StatusCode::SWITCHING_PROTOCOLS && !reply.status().is_success() {
            return Err(reply.into_error(http.skew_seconds()).await);
        }
        let accept = reply.headers().get(SEC_WEBSOCKET_ACCEPT);
        if accept.is_none_or(|accept| *accept != derive_accept_key(key.as_bytes())) {
            return Err(WebsocketProblem::NotUpgraded.into());
        }
        let server = host_and_port(reply.response.url());
        let connection = reply.response.upgrade().await.map_err(|_| WebsocketProblem::NotUpgraded)?;
        let limit = Some(MAX_DOCUMENT_MIB << 20);
        let limits = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        let stream = WebSocketStream::from_raw_socket(connection, Role::Client, Some(limits)).await;
        Ok(Websocket { stream, server, timeout: http.network().timeout })
    }

    pub async fn send(&mut self, text: String) -> Result<(), Error> {
        self.stream.send(Message::text(text)).await.map_err(failure)
    }

    /// Waits for as long as it takes. It can be cancelled without losing a message.
    pub async fn receive(&mut self) -> Result<Bytes, Error> {
        loop {
            match self.stream.next().await.transpose().map_err(failure)? {
                Some(message @ (Message::Text(_) | Message::Binary(_))) => return Ok(message.into_data()),
                Some(Message::Ping(_) | Message::Pong(_) | Message::Frame(_)) => {}
                Some(Message::Close(_)) | None => return Err(WebsocketProblem::Closed.into()),
            }
        }
    }

    /// Ends, with the error to report, when an answer that is asked for now has taken too long.
    pub fn time_limit(&self) -> impl Future<Output = Error> + use<> {
        let (end, server, after) = (tokio::time::sleep(self.timeout), self.server.clone(), self.timeout);
        async move {
            end.await;
            Cause::TimedOut { server, after }.into()
        }
    }
}

/// The library's own message is dropped, because it can quote a frame.
fn failure(error: tungstenite::Error) -> Error {
    match error {
        tungstenite::Error::Capacity(_) => WebsocketProblem::TooLarge { limit_mib: MAX_DOCUMENT_MIB }.into(),
        _ => WebsocketProblem::Closed.into(),
    }
}
