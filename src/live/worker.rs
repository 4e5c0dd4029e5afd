//! One thread for all work that passes over a whole estate.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};

use tokio::sync::oneshot;

type Job = Box<dyn FnOnce() + Send>;

/// The memory allocator keeps freed memory per thread, so with a pool each thread would end up holding as much as a
/// whole estate takes. One thread also leaves a core free for the keys on a small jump host.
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
