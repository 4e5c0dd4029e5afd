//! Runs the real binary in an empty home, with no variables but those given.

#![allow(dead_code, reason = "each suite uses a part of it")]

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use itertools::Itertools;
use portable_pty::CommandBuilder;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_placewatch");
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Shell {
    home: TempDir,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

/// A command that runs until it is stopped or dropped.
pub struct Running {
    child: Child,
    lines: Receiver<String>,
    /// The lines of both streams that have been waited for or passed over.
    pub seen: Vec<String>,
}

impl Shell {
    pub fn new() -> Shell {
        Shell::with([])
    }

    pub fn with(variables: impl IntoIterator<Item = (String, String)>) -> Shell {
        Shell { home: TempDir::new().unwrap(), variables: variables.into_iter().collect() }
    }

    pub fn set(mut self, name: &str, value: impl ToString) -> Shell {
        self.variables.push((name.into(), value.to_string()));
        self
    }

    /// It is the working folder too.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Replaces the file in one step, as an editor does.
    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
        let (draft, path) = (self.home().join("draft"), self.home().join(name));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, text).unwrap();
        fs::rename(draft, &path).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.isolated(PROGRAM);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// The same command, for a pseudo-terminal.
    pub fn terminal_command(&self, arguments: &str) -> CommandBuilder {
        let plain = self.command(arguments);
        let mut command = CommandBuilder::new(PROGRAM);
        command.args(plain.get_args());
        command.cwd(self.home());
        command.env_clear();
        for (name, value) in plain.get_envs() {
            command.env(name, value.unwrap());
        }
        command
    }

    /// A line for `sh`, which finds `placewatch` on its path.
    pub fn script(&self, line: &str) -> Command {
        let mut command = self.isolated("/bin/sh");
        command.args(["-c", line]);
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn start(&self, arguments: &str) -> Running {
        Running::of(self.command(arguments))
    }

    fn isolated(&self, program: &str) -> Command {
        let path = format!("{}:/usr/bin:/bin", Path::new(PROGRAM).parent().unwrap().display());
        let mut command = Command::new(program);
        command.env_clear().env("PATH", path).env("HOME", self.home()).envs(self.variables.clone());
        command.current_dir(self.home()).stdin(Stdio::null());
        command
    }
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Ran {
        Ran { status: status.code(), out: String::from_utf8(stdout).unwrap(), err: String::from_utf8(stderr).unwrap() }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, Some(status), "\n{}{}", self.out, self.err);
        self
    }

    /// On standard output.
    #[track_caller]
    pub fn prints(self, text: &str) -> Ran {
        assert!(self.out.contains(text), "no '{text}' in:\n{}{}", self.out, self.err);
        self
    }

    /// On standard error.
    #[track_caller]
    pub fn warns(self, text: &str) -> Ran {
        assert!(self.err.contains(text), "no '{text}' in:\n{}", self.err);
        self
    }

    /// It ended with an error, and gave a script nothing to read.
    #[track_caller]
    pub fn fails(self, text: &str) -> Ran {
        assert_eq!(self.out, "");
        self.exits(2).warns(text)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}:\n{}{}", self.out, self.err))
    }
}

impl Running {
    pub fn of(mut command: Command) -> Running {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        forward(child.stdout.take().unwrap(), sender.clone());
        forward(child.stderr.take().unwrap(), sender);
        Running { child, lines, seen: Vec::new() }
    }

    /// Waits for the next line, on either stream, that has all of these.
    #[track_caller]
    pub fn until(&mut self, parts: &[&str]) -> String {
        let deadline = Instant::now() + PATIENCE;
        while let Ok(line) = self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            self.seen.push(line.clone());
            if parts.iter().all(|part| line.contains(part)) {
                return line;
            }
        }
        panic!("no line with {parts:?} in:\n{}", self.seen.join("\n"))
    }

    /// The same, but a line that has already gone by will do.
    #[track_caller]
    pub fn says(&mut self, parts: &[&str]) -> String {
        let earlier = self.seen.iter().find(|line| parts.iter().all(|part| line.contains(part))).cloned();
        match earlier {
            Some(line) => line,
            None => self.until(parts),
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for it to end by itself.
    pub fn status(&mut self) -> Option<i32> {
        eventually("the command ends", || self.child.try_wait().unwrap().is_some());
        self.seen.extend(self.lines.iter());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn forward(stream: impl Read + Send + 'static, lines: Sender<String>) {
    std::thread::spawn(move || BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|l| lines.send(l)));
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

/// One field of each item.
pub fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    items(list).iter().map(|item| item[key].as_str().unwrap_or_else(|| panic!("no {key} in {item}"))).collect_vec()
}
