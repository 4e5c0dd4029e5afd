//! When each source is read: the first load, then polls and sweeps side by side, with back-off.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use super::cache::has_cached_machines;
use super::overview::{DataOrigin, Failure, ReadKind};
use super::sources::Live;
use crate::cloud::{Client, Error, ErrorKind, Need};
use crate::estate::CloudKind;

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(900);
const SHORTEST_REST: Duration = Duration::from_millis(100);
/// Analysing a large estate takes a while, so parts that arrive together are shown together.
const PAUSE_BETWEEN_PARTS: Duration = Duration::from_millis(100);
/// The pause grows with the time that an analysis takes. Otherwise a first read would cost the square of its size.
const PAUSE_PER_ANALYSIS: u32 = 15;

impl Live {
    pub(super) async fn follow(self, source: usize, interval: Duration) {
        let Some(client) = self.client(source).cloned() else { return };
        let read = async {
            let cache = self.read_cache(source, &*client).await;
            tokio::join!(self.show_cache(source, cache), self.load(source, &client, interval));
            tokio::join!(
                self.repeat(source, &client, ReadKind::Poll, interval),
                self.repeat(source, &client, ReadKind::Sweep, interval),
                self.keep_cache(source, &*client),
            );
        };
        tokio::join!(biased; self.follow_websocket(source, &client, interval), read);
    }

    async fn load(&self, source: usize, client: &Arc<dyn Client>, interval: Duration) {
        for failures in 0.. {
            let arrived = Notify::new();
            let show_parts = async {
                loop {
                    arrived.notified().await;
                    let (began, origin) = (Instant::now(), self.0.overview.borrow().sources[source].origin);
                    match origin {
                        DataOrigin::Cache => self.show_progress(source),
                        _ => self.publish(source).await,
                    }
                    sleep(PAUSE_BETWEEN_PARTS.max(began.elapsed() * PAUSE_PER_ANALYSIS)).await;
                }
            };
            let on_part = || arrived.notify_one();
            let result = tokio::select! {
                result = client.load(&Need::Everything, &on_part) => result,
                never = show_parts => never,
            };
            self.publish(source).await;
            match result {
                Ok(()) => return self.report(source, ReadKind::Poll, None),
                Err(error) => self.back_off(source, ReadKind::Poll, error, interval, failures).await,
            }
        }
    }

    async fn repeat(&self, source: usize, client: &Arc<dyn Client>, kind: ReadKind, interval: Duration) {
        let (mut started, mut failures) = (Instant::now(), 0);
        // The first sweep after a restart reads the cached machines again, so it does not wait.
        let mut is_due = kind == ReadKind::Sweep && has_cached_machines(&self.0.overview.borrow(), source);
        loop {
            if failures == 0 && !std::mem::take(&mut is_due) {
                self.wait_for_turn(source, kind, started, interval).await;
            }
            let paused_until = *self.0.connections[source].paused_until.borrow();
            if let Some(end) = paused_until {
                self.wait(source, sleep_until(end)).await;
            }
            // A sweep adds no load to a server that is in trouble.
            if kind == ReadKind::Sweep
                && self.0.overview.borrow().sources[source].failures[ReadKind::Poll as usize].is_some()
            {
                self.wait(source, sleep(interval)).await;
                continue;
            }
            let elapsed = std::mem::replace(&mut started, Instant::now()).elapsed();
            let result = match kind {
                ReadKind::Poll => client.poll().await,
                ReadKind::Sweep => client.sweep(elapsed).await,
            };
            self.publish(source).await;
            match result {
                Ok(()) => {
                    self.report(source, kind, None);
                    failures = 0;
                }
                Err(error) => {
                    self.back_off(source, kind, error, interval, failures).await;
                    failures += 1;
                }
            }
        }
    }

    /// `started` is when the last read of this kind began.
    async fn wait_for_turn(&self, source: usize, kind: ReadKind, started: Instant, interval: Duration) {
        // A server that is slower than the interval still gets a rest between polls.
        let (took, rest) = (started.elapsed(), interval / 5);
        let due = (started + interval).max(Instant::now() + rest);
        // Pushes that come during the rest are read together.
        let pushed = async {
            sleep(took.clamp(SHORTEST_REST.min(rest), rest)).await;
            self.0.connections[source].pushed.notified().await;
        };
        tokio::select! {
            () = self.wait(source, sleep_until(due)) => {}
            () = pushed, if kind == ReadKind::Poll => {}
        }
    }

    async fn back_off(&self, source: usize, kind: ReadKind, error: Error, interval: Duration, failures: u32) {
        let doubled = interval.saturating_mul(1 << failures.min(10)).min(LONGEST_BACKOFF.max(interval));
        let jittered = doubled.mul_f64(0.75 + fastrand::f64() / 2.0);
        // Keystone locks an account after a few wrong passwords. MAAS has no such lock.
        let may_lock = self.0.overview.borrow().sources[source].kind == CloudKind::OpenStack;
        let pause = match error.kind {
            ErrorKind::Login if may_lock => None,
            ErrorKind::Status { retry_after: Some(asked), .. } => {
                let asked = asked.min(LONGEST_RETRY_AFTER);
                self.0.connections[source].paused_until.send_replace(Some(Instant::now() + asked));
                Some(jittered.max(asked))
            }
            _ => Some(jittered),
        };
        let retry_at = pause.and_then(|pause| Timestamp::now().checked_add(pause).ok());
        self.report(source, kind, Some(Failure { reason: error.to_string().into(), retry_at }));
        match pause {
            Some(pause) => self.wait(source, sleep(pause)).await,
            None => self.wait(source, std::future::pending()).await,
        }
    }

    async fn wait(&self, source: usize, until: impl Future<Output = ()>) {
        tokio::select! {
            () = until => {}
            () = self.0.connections[source].wake.notified() => {}
        }
    }
}
