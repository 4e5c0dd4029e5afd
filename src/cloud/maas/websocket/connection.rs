//! Requests and pushes on the websocket.
//!
//! For an admin, a VM host's frame holds its private key. So no frame is logged or kept, and no error quotes one.

use std::pin::pin;
use std::time::Instant;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::cloud::http::Websocket;
use crate::cloud::{Error, WebsocketProblem};
use crate::estate::Text;

const REQUEST: u8 = 0;
const REPLY: u8 = 1;
const PUSH: u8 = 2;
const SUCCESS: u8 = 0;

pub struct Connection<'a> {
    socket: Websocket,
    last_request: u64,
    on_push: &'a (dyn Fn(Push) + Sync),
}

/// What has changed, by id.
pub enum Push {
    Machine(Text),
    /// It is deleted, or this account may no longer see it.
    MachineGone(Text),
    Host(Text),
}

#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(rename = "type")]
    kind: u8,
    request_id: Option<u64>,
    rtype: Option<u8>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    name: Option<Text>,
    action: Option<Text>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct PushedMachine {
    system_id: Text,
}

#[derive(Deserialize)]
struct PushedHost {
    id: Text,
}

impl<'a> Connection<'a> {
    pub fn new(socket: Websocket, on_push: &'a (dyn Fn(Push) + Sync)) -> Connection<'a> {
        Connection { socket, last_request: 0, on_push }
    }

    /// MAAS ends the connection if it does not know the method.
    pub async fn call<T: DeserializeOwned>(&mut self, method: &'static str, params: Value) -> Result<T, Error> {
        self.last_request += 1;
        let (started, time_limit) = (Instant::now(), pin!(self.socket.time_limit()));
        let result = tokio::select! {
            result = self.exchange(method, params) => result,
            error = time_limit => Err(error),
        };
        let ms = started.elapsed().as_millis();
        tracing::info!(ms, "websocket {method}: {}", if result.is_ok() { "answered" } else { "failed" });
        result
    }

    async fn exchange<T: DeserializeOwned>(&mut self, method: &'static str, params: Value) -> Result<T, Error> {
        let request = json!({"type": REQUEST, "request_id": self.last_request, "method": method, "params": params});
        self.socket.send(request.to_string()).await?;
        loop {
            let bytes = self.socket.receive().await?;
            match decode_frame(&bytes)? {
                Frame { kind: REPLY, request_id, rtype, result, .. } if request_id == Some(self.last_request) => {
                    let refusal = WebsocketProblem::Refused { method };
                    return if rtype == Some(SUCCESS) { decode(result) } else { Err(refusal.into()) };
                }
                other => self.pass_on(other)?,
            }
        }
    }

    /// Passes on pushes until the connection fails. It can be cancelled without losing one.
    pub async fn wait_for_pushes(&mut self) -> Result<(), Error> {
        loop {
            let bytes = self.socket.receive().await?;
            self.pass_on(decode_frame(&bytes)?)?;
        }
    }

    fn pass_on(&self, Frame { kind, name, action, data, .. }: Frame) -> Result<(), Error> {
        // The data of a deletion is the bare id.
        let push = match (kind, name.as_deref(), action.as_deref()) {
            (PUSH, Some("machine"), Some("delete")) => Push::MachineGone(decode(data)?),
            (PUSH, Some("machine"), _) => Push::Machine(decode::<PushedMachine>(data)?.system_id),
            (PUSH, Some("pod"), Some("delete")) => Push::Host(decode(data)?),
            (PUSH, Some("pod"), _) => Push::Host(decode::<PushedHost>(data)?.id),
            // MAAS also pushes domains, subnets, tags and more, without being asked.
            (PUSH, ..) => return Ok(()),
            _ => return Err(WebsocketProblem::BadFrame.into()),
        };
        (self.on_push)(push);
        Ok(())
    }
}

fn decode_frame(bytes: &[u8]) -> Result<Frame<'_>, WebsocketProblem> {
    serde_json::from_slice(bytes).map_err(|_| WebsocketProblem::BadFrame)
}

fn decode<T: DeserializeOwned>(json: Option<&RawValue>) -> Result<T, Error> {
    json.and_then(|json| serde_json::from_str(json.get()).ok()).ok_or(WebsocketProblem::BadFrame.into())
}
