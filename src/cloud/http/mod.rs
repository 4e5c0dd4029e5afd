//! HTTP for both clouds: limits on requests, TLS, decoding, and errors that hold no secret.

mod client;
mod decode;
mod failure;
mod reply;
mod secrets;
mod tls;
mod websocket;

pub use client::Http;
pub use decode::{Listing, or_default};
pub use failure::host_and_port;
pub use reply::Reply;
pub use websocket::Websocket;
