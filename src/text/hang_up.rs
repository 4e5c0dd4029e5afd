//! Whether anyone still reads standard output.

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// A dropped SSH connection does not always bring SIGHUP, as under sudo or nohup.
pub fn hung_up() -> bool {
    let mut screen = [PollFd::from_borrowed_fd(rustix::stdio::stdout(), PollFlags::empty())];
    poll(&mut screen, Some(&Timespec::default())).is_ok()
        && screen[0].revents().intersects(PollFlags::HUP | PollFlags::ERR)
}
