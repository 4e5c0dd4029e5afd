//! The real binary, started beside simulated clouds that run on the test's own thread.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use placewatch::sim::SECRET;
use serde_json::Value;
use tokio::process::{Child, Command};

use crate::clouds::{Maas, Nova, id, juju_status};
use crate::shell::Shell;

pub const WITH_JUJU: &str = "--intent status.json --intent-complete";

pub struct Program {
    pub shell: Shell,
}

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Program {
    pub fn on(maas: &Maas) -> Program {
        let program = Program { shell: Shell::with(maas.variables()).set("USER", "carol").set("TERM", "xterm") };
        program.file("status.json", &juju_status(maas));
        program
    }

    pub fn and(mut self, nova: &Nova) -> Program {
        for (name, value) in nova.variables() {
            self.shell = self.shell.set(&name, value);
        }
        self
    }

    pub fn file(&self, name: &str, text: &str) {
        self.shell.write(name, text);
    }

    pub fn script(&self, name: &str, line: &str) {
        self.file(name, &format!("#!/bin/sh\n{line}\n"));
        std::fs::set_permissions(self.shell.home().join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn audit_path(&self) -> PathBuf {
        self.shell.home().join(".local/state/placewatch/audit.jsonl")
    }

    pub fn start(&self, line: &str) -> Child {
        let mut command = Command::from(self.shell.command(line));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
    }

    pub async fn run(&self, line: &str) -> Ran {
        Ran::of(self.start(line)).await
    }
}

impl Ran {
    pub async fn of(child: Child) -> Ran {
        let output = child.wait_with_output().await.unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(![&out, &err].iter().any(|text| text.contains(SECRET) || text.contains('\x1b')), "{out}{err}");
        Ran { status: output.status.code().unwrap(), out, err }
    }

    /// One machine's entry in the output of `--json`.
    pub fn result(&self, name: &str) -> Value {
        let document: Value = serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{}{}", self.out, self.err));
        document["results"].as_array().unwrap().iter().find(|result| result["id"] == id(name)).unwrap().clone()
    }
}
