//! `watch --exec`: runs a command for each change, one at a time and in order.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::output::Output;
use crate::live::Listener;

pub struct Exec {
    command: String,
    limit: Duration,
    entries: Listener,
    is_running: bool,
}

/// When it is dropped, it ends a command that is still running, with all that the command has started.
struct Running(Child);

impl Exec {
    pub fn new(command: String, limit: Duration, entries: Listener) -> Exec {
        Exec { command, limit, entries, is_running: false }
    }

    /// Ends when the listener does. The messages leave the command out, because it may hold a token.
    pub async fn run_all(&mut self, output: &Output) -> io::Result<()> {
        while let Some(entry) = self.entries.next().await {
            let line = serde_json::to_string(&entry)?;
            self.is_running = true;
            let result = tokio::time::timeout(self.limit, self.run(&line)).await;
            self.is_running = false;
            let problem = match result {
                Ok(Ok(status)) if status.success() => continue,
                Ok(Ok(status)) => format!("failed ({status})"),
                Ok(Err(error)) => format!("could not start ({error})"),
                Err(_) => format!("was stopped after {:?}", self.limit),
            };
            output.warn(&format!("the --exec command {problem} on this change: {line}"));
        }
        Ok(())
    }

    /// How many changes the command has not dealt with.
    pub fn unfinished(&self) -> usize {
        self.entries.waiting() + usize::from(self.is_running)
    }

    async fn run(&self, line: &str) -> io::Result<ExitStatus> {
        let mut command = Command::new("sh");
        // What it prints goes to standard error, so that standard output has only changes.
        command.args(["-c", &self.command]).stdin(Stdio::piped()).stdout(io::stderr()).process_group(0);
        let mut running = Running(command.spawn()?);
        if let Some(mut input) = running.0.stdin.take() {
            // A command is free not to read it.
            input.write_all(format!("{line}\n").as_bytes()).await.ok();
        }
        running.0.wait().await
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            kill_process_group(group, Signal::KILL).ok();
        }
    }
}
