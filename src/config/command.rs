//! Runs a user's shell command, within limits of time and size.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::error::{Error, ErrorOutput, Problem};
use super::input::text_of;
use crate::estate::{printable, without_secrets_in};

const MAX_STDERR_BYTES: u64 = 64 << 10;
const MAX_SHOWN_CHARS: usize = 200;

/// The output of `sh -c LINE`. At the time limit, the command and everything that it started are killed.
pub fn run(line: &str, limit: Duration, limit_bytes: usize) -> Result<String, Error> {
    // A program may repeat a secret from its arguments alone, where nothing shows that it is one.
    let stderr = if has_secret(line) { Stdio::null() } else { Stdio::piped() };
    Ok(execute(line, limit, limit_bytes, stderr)?)
}

/// Like `run`, for a command that prints a secret. Its standard error is never shown.
pub(super) fn run_for_secret(line: &str, limit: Duration, limit_bytes: usize) -> Result<String, Problem> {
    execute(line, limit, limit_bytes, Stdio::null())
}

fn execute(line: &str, limit: Duration, limit_bytes: usize, stderr: Stdio) -> Result<String, Problem> {
    let started = Instant::now();
    let left = || limit.saturating_sub(started.elapsed());
    let mut command = Command::new("sh");
    command.args(["-c", line]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr).process_group(0);
    let mut child = command.spawn().map_err(|error| Problem::ShellDidNotStart(error.kind()))?;
    let stdout = child.stdout.take().map(|pipe| in_background(move || text_of(pipe, limit_bytes)));
    let stderr = child.stderr.take().map(|pipe| in_background(|| error_output(pipe)));

    let problem = match stdout.and_then(|stdout| stdout.recv_timeout(left()).ok()) {
        Some(Err(problem)) => Problem::BadCommandOutput(Box::new(problem)),
        stdout => match (stdout, exit_within(&mut child, left)) {
            (Some(Ok(text)), Some(status)) if status.success() => return Ok(text),
            (_, Some(status)) if !status.success() => {
                let output = stderr.map_or(ErrorOutput::Hidden, |stderr| {
                    stderr.recv_timeout(Duration::from_secs(1)).ok().flatten().unwrap_or(ErrorOutput::Empty)
                });
                return Err(Problem::CommandFailed { status, output });
            }
            _ => Problem::CommandTimedOut(limit),
        },
    };
    // These two fail only if the command has already ended.
    kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
    child.wait().ok();
    Err(problem)
}

fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(work()).ok());
    receiver
}

fn exit_within(child: &mut Child, left: impl Fn() -> Duration) -> Option<ExitStatus> {
    loop {
        match child.try_wait() {
            Ok(None) if !left().is_zero() => thread::sleep(Duration::from_millis(2)),
            status => return status.ok().flatten(),
        }
    }
}

fn error_output(mut pipe: impl Read) -> Option<ErrorOutput> {
    let mut bytes = Vec::new();
    pipe.by_ref().take(MAX_STDERR_BYTES).read_to_end(&mut bytes).ok()?;
    let is_cut = io::copy(&mut pipe, &mut io::sink()).ok()? > 0;
    let text = String::from_utf8_lossy(&bytes);
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    if is_cut {
        // Half of a line may hold half of a secret, which we would not recognise.
        lines.next_back();
    }
    let last = lines.next_back()?;
    // A secret that starts on an earlier line, such as a private key, may go on into the last one.
    if lines.any(has_secret) {
        return Some(ErrorOutput::Hidden);
    }
    Some(ErrorOutput::LastLine(without_secrets_in(last).chars().take(MAX_SHOWN_CHARS).collect::<String>().into()))
}

fn has_secret(text: &str) -> bool {
    without_secrets_in(text) != *printable(text)
}
