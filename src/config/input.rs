//! Text from files and commands, within limits.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use url::Url;

use super::Error;

/// The most that a config file, a clouds.yaml or a nova.conf may hold. Nova's fully commented sample is 0.2 MiB.
pub(super) const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_COMPLAINT_BYTES: u64 = 64 << 10;
const MAX_COMPLAINT_CHARS: usize = 200;

pub fn read_text(path: &Path, limit_bytes: usize) -> Result<String, Error> {
    let text = File::open(path).map_err(|error| cause(&error)).and_then(|file| text_of(file, limit_bytes));
    text.map_err(|problem| Error::in_file(path, None, problem))
}

/// The output of `sh -c LINE`. At the limit, the command and all that it started are killed.
pub fn run(line: &str, limit: Duration, limit_bytes: usize) -> Result<String, Error> {
    execute(line, limit, limit_bytes, Stdio::piped())
}

/// Like `run`, for a command that handles a secret: what it says on standard error is dropped.
pub(super) fn run_quietly(line: &str, limit: Duration, limit_bytes: usize) -> Result<String, Error> {
    execute(line, limit, limit_bytes, Stdio::null())
}

fn execute(line: &str, limit: Duration, limit_bytes: usize, errors: Stdio) -> Result<String, Error> {
    let started = Instant::now();
    let left = || limit.saturating_sub(started.elapsed());
    let mut command = Command::new("sh");
    command.args(["-c", line]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors).process_group(0);
    let mut child = command.spawn().map_err(|error| Error::new(format!("cannot start sh: {}", cause(&error))))?;
    let output = child.stdout.take().map(|pipe| in_background(move || text_of(pipe, limit_bytes)));
    let complaint = child.stderr.take().map(|pipe| in_background(|| last_line(pipe)));

    let problem = match output.and_then(|output| output.recv_timeout(left()).ok()) {
        Some(Err(problem)) => format!("the command's output: {problem}"),
        output => match (output, exit_within(&mut child, left)) {
            (Some(Ok(text)), Some(status)) if status.success() => return Ok(text),
            (_, Some(status)) if !status.success() => {
                let complaint = complaint.and_then(|line| line.recv_timeout(Duration::from_secs(1)).ok()).flatten();
                let complaint = complaint.map(|line| format!(": {line}")).unwrap_or_default();
                return Err(Error::new(format!("the command failed ({status}){complaint}")));
            }
            _ => format!("the command did not end within {limit:?}"),
        },
    };
    // Either fails only if the command has ended by now.
    kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
    child.wait().ok();
    Err(Error::new(problem))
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

fn last_line(mut pipe: impl Read) -> Option<String> {
    let mut bytes = Vec::new();
    pipe.by_ref().take(MAX_COMPLAINT_BYTES).read_to_end(&mut bytes).ok()?;
    io::copy(&mut pipe, &mut io::sink()).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.lines().map(str::trim).rfind(|line| !line.is_empty())?.chars().take(MAX_COMPLAINT_CHARS).collect())
}

fn text_of(reader: impl Read, limit_bytes: usize) -> Result<String, String> {
    let mut bytes = Vec::new();
    reader.take((limit_bytes as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(|error| cause(&error))?;
    if bytes.len() > limit_bytes {
        return Err(match limit_bytes >> 20 {
            0 => format!("it is over the limit of {limit_bytes} bytes"),
            mib => format!("it is over the limit of {mib} MiB"),
        });
    }
    let mut text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text; save it as UTF-8")?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

fn cause(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file".into(),
        _ => error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase(),
    }
}

/// A server's address. Errors leave the text out, in case a secret was put in its place.
pub(super) fn web_address(setting: &str, text: &str) -> Result<Url, Error> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| Error::new(format!("{setting} is not an address such as https://host:port/")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::new(format!("{setting} has a user name or password in it; give the address alone")));
    }
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

/// The spellings that both YAML and OpenStack's INI files have for a switch.
pub(super) fn switch(setting: &str, text: &str) -> Result<bool, Error> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(Error::new(format!("{setting} must be true or false"))),
    }
}
