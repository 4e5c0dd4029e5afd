//! The binary with a password, and the progress that it shows on a terminal.

use std::io::Read;

use placewatch::sim::maas::PASSWORD;
use placewatch::sim::{Fault, FaultKind, Gate, SECRET};
use portable_pty::{PtySize, native_pty_system};
use rustix::process::Signal;

use super::*;
use crate::shell::Shell;

#[tokio::test(flavor = "multi_thread")]
async fn watch_follows_pushes_leaks_nothing_and_logs_out() {
    let sim = small().await;
    let shell = Shell::with([sim.variables(), sim.password_variables()].concat());
    let mut watch = shell.start("watch --json --interval 1h --log trace.log");
    watch.until(&["\"synced\""]);
    // This pushes the host's private key.
    sim.edit(|state| state.hosts[0].cores += 1);
    sim.edit(|state| state.relabel("idle", "west", "dev"));
    watch.until(&["\"relabelled\"", "idle01"]);
    assert_eq!(sim.edit(|state| state.open_sessions()), 1);

    watch.signal(Signal::TERM);
    assert_eq!((watch.status(), sim.edit(|state| state.open_sessions())), (Some(0), 0));
    let written = watch.seen.join("\n") + &shell.read("trace.log");
    assert!(!written.contains(SECRET) && !written.contains(PASSWORD));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_command_does_not_log_in() {
    let sim = small().await;
    Shell::with([sim.variables(), sim.password_variables()].concat()).run("check").exits(1);
    assert!(sim.requests().iter().all(|request| request.path.starts_with("/MAAS/api/2.0/")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_read_shows_a_line_that_is_erased_before_the_output() {
    let (sim, gate) = (small().await, Gate::default());
    sim.inject(Fault::new(FaultKind::HoldRequest(gate.clone())).on("machines/?"));
    let shell = Shell::with(sim.variables());
    let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut child = terminal.slave.spawn_command(shell.terminal_command("place zone=east")).unwrap();
    drop(terminal.slave);
    let (mut output, mut parser) = (terminal.master.try_clone_reader().unwrap(), vt100::Parser::default());
    let (mut buffer, mut progress) = ([0; 4096], String::new());
    while let Ok(count @ 1..) = output.read(&mut buffer) {
        parser.process(&buffer[..count]);
        if progress.is_empty() {
            progress = parser.screen().contents();
        }
        if !progress.is_empty() {
            gate.open();
        }
    }
    assert!(child.wait().unwrap().success());
    let screen = parser.screen().contents();
    assert!(screen.contains("idle") && !screen.contains(&progress), "{progress} in {screen}");
}
