//! A thread for slow work that changes nothing.
//!
//! On the worker thread such work would hold up the polls, and in a task it would hold up quitting.

use std::sync::mpsc::{self, Sender};

type Job = Box<dyn FnOnce() + Send>;

/// It runs its jobs one after another, and ends when this is dropped.
pub struct Background(Sender<Job>);

impl Background {
    pub fn start() -> Background {
        let (sender, jobs) = mpsc::channel::<Job>();
        std::thread::spawn(|| jobs.into_iter().for_each(|job| job()));
        Background(sender)
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        self.0.send(Box::new(job)).ok();
    }
}
