//! One thread for all work that passes over a whole estate.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};

use tokio::sync::oneshot;

type Job = Box<dyn FnOnce() + Send>;

/// The allocator keeps freed memory for each thread apart, so on a pool of threads each comes to hold an estate's
/// worth. One thread also leaves a small jump host a core for the keys.
static JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::channel::<Job>();
    std::thread::spawn(|| jobs.into_iter().for_each(|job| job()));
    sender
});

/// `None` if the thread has ended.
pub async fn on_worker_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, result) = oneshot::channel();
    let job = move || {
        if !sender.is_closed() {
            sender.send(work()).ok();
        }
    };
    JOBS.send(Box::new(job)).ok()?;
    result.await.ok()
}
