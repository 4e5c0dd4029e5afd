//! Keeps MAAS's websocket open, and starts a poll for each change that it pushes.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::sources::Live;
use crate::cloud::{Client, ErrorKind, Heard, WebsocketFailure};

const LONGEST_BACKOFF: Duration = Duration::from_secs(300);

impl Live {
    /// Polls and sweeps go on whether or not the websocket works, so its failure is a notice and no gap.
    pub(super) async fn follow_websocket(&self, source: usize, client: &Arc<dyn Client>, interval: Duration) {
        let on_heard = |heard| {
            if heard == Heard::Opened {
                self.report_websocket(source, None);
            }
            self.0.connections[source].pushed.notify_one();
        };
        let mut pause = interval;
        loop {
            let started = Instant::now();
            let Some(error) = client.listen(interval, &on_heard).await else { return };
            // A refused password or a frame that we do not understand would be the same next time.
            let is_final = matches!(error.kind, ErrorKind::Login | ErrorKind::Reply | ErrorKind::Settings);
            self.report_websocket(source, Some(WebsocketFailure(error)));
            if is_final {
                return;
            }
            if started.elapsed() > LONGEST_BACKOFF {
                pause = interval;
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_BACKOFF);
        }
    }

    fn report_websocket(&self, source: usize, failure: Option<WebsocketFailure>) {
        let notice = failure.map(|failure| failure.to_string().into());
        self.0.overview.send_modify(|overview| overview.sources[source].websocket_failure = notice);
    }
}
