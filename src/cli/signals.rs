//! The signals that end a command.

use std::task::Poll;

use tokio::signal::unix::{SignalKind, signal};

/// Ends at the next interrupt, termination or hang-up.
pub async fn interrupted() {
    signalled(&[SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()]).await;
}

/// The same, but it does not catch a hang-up, so that `nohup` works.
pub fn stopped() -> impl Future<Output = ()> {
    signalled(&[SignalKind::interrupt(), SignalKind::terminate()])
}

/// Listens from the call on, not from the first poll.
fn signalled(kinds: &[SignalKind]) -> impl Future<Output = ()> + use<> {
    let mut signals: Vec<_> = kinds.iter().filter_map(|kind| signal(*kind).ok()).collect();
    std::future::poll_fn(move |context| {
        let has_come = signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
        if has_come { Poll::Ready(()) } else { Poll::Pending }
    })
}
