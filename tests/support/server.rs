//! A loopback server that answers from a closure.

use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::HeaderMap;
use axum::response::Response;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use url::Url;

#[derive(Clone, Debug)]
pub struct Asked {
    pub method: String,
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

/// It runs on the caller's runtime until it is dropped.
pub struct Server {
    pub url: Url,
    asked: Arc<Mutex<Vec<Asked>>>,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start(answer: impl Fn(&Asked) -> Response + Send + Sync + 'static) -> Server {
        Server::on(TcpListener::bind("127.0.0.1:0").await.unwrap(), answer)
    }

    pub fn on(listener: TcpListener, answer: impl Fn(&Asked) -> Response + Send + Sync + 'static) -> Server {
        let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
        let (answer, asked) = (Arc::new(answer), Arc::new(Mutex::new(Vec::new())));
        let log = asked.clone();
        let handler = move |method: axum::http::Method, uri: axum::http::Uri, headers, body| {
            let asked = Asked { method: method.to_string(), path: uri.to_string(), headers, body };
            log.lock().unwrap().push(asked.clone());
            std::future::ready(answer(&asked))
        };
        let task = tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(handler)).await.unwrap() });
        Server { url, asked, task }
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub fn reply(status: u16, body: impl Into<Body>) -> Response {
    Response::builder().status(status).body(body.into()).unwrap()
}
