//! Recordings of real servers, and estates read from them by the real clients.

#![allow(dead_code, unused_imports, clippy::unwrap_used)]

mod maas;
mod openstack;
mod server;

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use serde_json::Value;

pub use maas::*;
pub use openstack::*;
pub use server::*;

/// The rows of a JSON lines file under tests/recordings, which may be gzipped.
pub fn rows(name: &str) -> Vec<Value> {
    let file = File::open(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings").join(name)).unwrap();
    let reader: Box<dyn Read> = if name.ends_with(".gz") { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
    serde_json::Deserializer::from_reader(BufReader::new(reader)).into_iter().map(Result::unwrap).collect()
}

/// Runs `work` on a runtime and thread of its own, so that it can be called from any test.
pub fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> T {
    let run = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work);
    std::thread::scope(|scope| scope.spawn(run).join().unwrap())
}
