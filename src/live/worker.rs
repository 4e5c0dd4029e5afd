//! Threads for slow work, and the one among them for all work that passes over a whole estate.

use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};

use tokio::sync::oneshot;

type Job = Box<dyn FnOnce() + Send>;

/// One thread leaves a core free for the keys on a small jump host.
static WORKER: LazyLock<Background> = LazyLock::new(Background::start);

/// A thread that runs its jobs one after another, and ends when this is dropped. In a task, they would hold up quitting.
pub struct Background(Sender<Job>);

impl Background {
    pub fn start() -> Background {
        let (sender, jobs) = mpsc::channel::<Job>();
        std::thread::spawn(|| {
            // Keys come first when every core is busy. Only on Linux does this apply to one thread.
            #[cfg(target_os = "linux")]
            rustix::process::nice(5).ok();
            jobs.into_iter().for_each(|job| job())
        });
        Background(sender)
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        self.0.send(Box::new(job)).ok();
    }
}

/// `None` if the thread has ended.
pub async fn on_worker_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, result) = oneshot::channel();
    WORKER.run(move || {
        if !sender.is_closed() {
            sender.send(work()).ok();
        }
    });
    result.await.ok()
}
