//! Serves one websocket. Each frame is handled as a request, so that it is logged, has a cost, and can be given a fault.

use std::time::Duration;

use axum::body::{Bytes, to_bytes};
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use serde_json::Value;

use super::exchange::{Call, FRAME, Logged, text};
use super::server::{Sim, SimulatedCloud, lock};

/// How often a real MAAS looks for changes to push.
const REAL_PUSH_EVERY: Duration = Duration::from_millis(500);
const QUICK_PUSH_EVERY: Duration = Duration::from_millis(5);

impl<W: SimulatedCloud> Sim<W> {
    pub(super) async fn serve_websocket(self, mut socket: WebSocket, number: u64) {
        let mut edits = self.0.edited.subscribe();
        let every = if self.0.workers.get().is_some() { REAL_PUSH_EVERY } else { QUICK_PUSH_EVERY };
        let mut turns = tokio::time::interval(every);
        loop {
            let messages = tokio::select! {
                () = self.0.stopped.cancelled() => None,
                frame = socket.recv() => match frame {
                    Some(Ok(Message::Text(frame))) => self.answer_frame(frame.into(), number).await.map(|it| vec![it]),
                    Some(Ok(Message::Ping(_) | Message::Pong(_))) => Some(Vec::new()),
                    _ => None,
                },
                _ = turns.tick() => match edits.has_changed() {
                    Ok(true) => {
                        edits.mark_unchanged();
                        lock(&self.0.state).pushes(number).map(|frames| frames.into_iter().map(Message::text).collect())
                    }
                    _ => Some(Vec::new()),
                },
            };
            let Some(messages) = messages else { return };
            for message in messages {
                if socket.send(message).await.is_err() {
                    return;
                }
            }
        }
    }

    /// `None` drops the connection. A reply with an error status closes it, and gives the body as the reason.
    async fn answer_frame(&self, body: Bytes, number: u64) -> Option<Message> {
        let method = text(&serde_json::from_slice::<Value>(&body).ok()?["method"]);
        let request = Logged { method: FRAME.into(), path: method, ..Logged::default() };
        let origin = self.0.url.origin().ascii_serialization();
        let call = Call { request, headers: Default::default(), body, origin, socket: Some(number) };
        let (head, body) = self.clone().exchange(call, 0).await.into_parts();
        let text = String::from_utf8(to_bytes(body, usize::MAX).await.ok()?.into()).ok()?;
        Some(match head.status.is_success() {
            true => Message::text(text),
            false => Message::Close(Some(CloseFrame { code: close_code::PROTOCOL, reason: text.into() })),
        })
    }
}
