//! A reply whose body has not been read yet.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::decode::{self, Body, Listing};
use super::failure::{self, host_and_port};
use super::secrets::Secrets;
use crate::cloud::{Cause, Error, ErrorBody, ReplyProblem};

const MAX_ERROR_BYTES: usize = 64 << 10;

pub struct Reply {
    pub(super) response: reqwest::Response,
    pub(super) secrets: Arc<Secrets>,
    pub(super) timeout: Duration,
    /// The request counts against the limit on requests in flight until its reply is read or dropped.
    pub(super) _slots: Vec<OwnedSemaphorePermit>,
}

impl Reply {
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    /// For a status that is not a success.
    pub(super) async fn into_error(mut self, skew_seconds: i64) -> Error {
        let (url, code) = (self.response.url().clone(), self.status().as_u16());
        let server = host_and_port(&url);
        if code == 401 {
            return Cause::Unauthorized { server }.into();
        }
        let retry_after = self.headers().get(RETRY_AFTER).and_then(|header| failure::retry_after(header, skew_seconds));
        let location = self.headers().get(LOCATION).and_then(|header| url.join(header.to_str().ok()?).ok());
        let body = match (code, location) {
            (300..400, Some(to)) => {
                let to = self.secrets.mask(format!("{}://{}{}", to.scheme(), host_and_port(&to), to.path()));
                ErrorBody::Redirect { to: to.into() }
            }
            // A proxy that wants a password may echo the one that it got.
            (407, _) => ErrorBody::Nothing,
            _ => failure::error_body(&self.start_of_body().await, &self.secrets),
        };
        Cause::Status { server, code, retry_after, body }.into()
    }

    async fn start_of_body(&mut self) -> String {
        let mut bytes = Vec::new();
        while bytes.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = self.response.chunk().await
        {
            bytes.extend(chunk);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub async fn json<T: DeserializeOwned + Send + 'static>(self) -> Result<T, Error> {
        self.decode(Body::document).await
    }

    /// Decodes a list record by record. The list is the whole body, or its field `key`. `keep` converts each record.
    pub async fn list<T: DeserializeOwned, U: Send + 'static>(
        self,
        key: Option<&'static str>,
        keep: impl FnMut(T) -> U + Send + 'static,
    ) -> Result<Listing<U>, Error> {
        let secrets = self.secrets.clone();
        self.decode(move |body| body.list(key, keep, &secrets)).await
    }

    async fn decode<T: Send + 'static>(
        self,
        decode: impl FnOnce(Body) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let Reply { response, secrets, timeout, _slots } = self;
        let (url, declared_length) = (response.url().clone(), response.content_length().unwrap_or(0));
        // Dropping this future ends the stream, and so frees the thread.
        let (_wanted, dropped) = oneshot::channel::<()>();
        let stream = response.bytes_stream().map_err(io::Error::other).take_until(dropped);
        let body = Body { bytes: Box::new(SyncIoBridge::new(StreamReader::new(Box::pin(stream)))), declared_length };
        let outcome = tokio::task::spawn_blocking(|| decode(body)).await.map_err(io::Error::other).flatten();
        let explain = |error: io::Error| {
            let (server, inner) = (host_and_port(&url), error.get_ref());
            if let Some(error) = inner.and_then(|inner| inner.downcast_ref()) {
                return failure::of_transport(&url, timeout, error);
            }
            if error.kind() == io::ErrorKind::UnexpectedEof {
                return Cause::CutOff { server, detail: None }.into();
            }
            let problem = inner.and_then(|inner| inner.downcast_ref().cloned());
            let problem =
                problem.unwrap_or_else(|| ReplyProblem::Malformed(secrets.mask(decode::reason(&error)).into()));
            Cause::BadReply { server, path: url.path().into(), problem }.into()
        };
        outcome.map_err(explain).inspect_err(|error| tracing::warn!("{}: {error}", url.path()))
    }
}
