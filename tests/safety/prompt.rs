//! The question that `release` and `relabel` ask on a real terminal.

use std::io::{Read, Write};

use placewatch::sim::{Fault, FaultKind, Gate};
use portable_pty::{Child, PtySize, native_pty_system};
use tokio::sync::watch;

use crate::clouds::{maas, written};
use crate::program::Program;
use crate::rig::PATIENCE;

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    shown: watch::Receiver<String>,
}

impl Terminal {
    fn start(program: &Program, line: &str) -> Terminal {
        let pty = native_pty_system().openpty(PtySize { rows: 40, cols: 120, ..PtySize::default() }).unwrap();
        let command = program.shell.terminal_command(line);
        let (sender, shown) = watch::channel(String::new());
        let (mut screen, mut bytes) = (pty.master.try_clone_reader().unwrap(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = screen.read(&mut bytes) {
                sender.send_modify(|shown| shown.push_str(&String::from_utf8_lossy(&bytes[..length])));
            }
        });
        Terminal { child: pty.slave.spawn_command(command).unwrap(), keys: pty.master.take_writer().unwrap(), shown }
    }

    async fn expect(&mut self, words: &str) {
        let seen = tokio::time::timeout(PATIENCE, self.shown.wait_for(|shown| shown.contains(words))).await;
        let seen = seen.is_ok_and(|seen| seen.is_ok());
        assert!(seen, "no '{words}' in:\n{}", *self.shown.borrow());
    }

    /// Key by key, each after the last has been shown.
    async fn answer(&mut self, question: &str, keys: &str) {
        self.expect(question).await;
        for key in keys.chars() {
            let length = self.shown.borrow().len();
            self.keys.write_all(key.to_string().as_bytes()).unwrap();
            tokio::time::timeout(PATIENCE, self.shown.wait_for(|shown| shown.len() > length)).await.unwrap().unwrap();
            tokio::time::sleep(std::time::Duration::from_millis(40)).await;
        }
    }

    async fn paste(&mut self, question: &str, text: &str) {
        self.expect(question).await;
        self.keys.write_all(text.as_bytes()).unwrap();
    }

    async fn status(mut self) -> u32 {
        self.expect("\x1b[?2004l").await;
        tokio::task::spawn_blocking(move || self.child.wait().unwrap().exit_code()).await.unwrap()
    }
}

#[tokio::test]
async fn only_the_typed_name_confirms() {
    let maas = maas(0).await;
    let program = Program::on(&maas);
    let pasted = ["\x1b[200~plain\r\x1b[201~", "\x1b[200~plain\x1b[201~\r", "\x1b[200~\rplain\r\x1b[201~"];
    for keys in ["\r", "y\r", "\x03", "\x04", "plain\r", "plain\nls\n"].into_iter().chain(pasted) {
        let mut terminal = Terminal::start(&program, "release plain");
        terminal.paste("Type plain", keys).await;
        assert_eq!((terminal.status().await, maas.writes()), (1, Vec::new()), "{keys:?}");
    }
    let mut terminal = Terminal::start(&program, "release plain");
    terminal.paste("Type plain", "plain").await;
    terminal.expect("ahead: plain").await;
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    terminal.answer("", "\r").await;
    assert_eq!((terminal.status().await, maas.writes()), (1, Vec::new()));

    let mut terminal = Terminal::start(&program, "release plain");
    terminal.answer("Type plain", "plx\x7fain\r").await;
    assert_eq!((terminal.status().await, written(&maas)), (0, vec!["plain".into()]));
}

#[tokio::test]
async fn what_was_typed_before_the_question_is_no_answer() {
    let maas = maas(0).await;
    let (program, loading) = (Program::on(&maas), Gate::default());
    maas.inject(Fault::new(FaultKind::HoldRequest(loading.clone())).on("whoami"));
    let mut terminal = Terminal::start(&program, "relabel wolf");
    terminal.paste("", "y\ry\r").await;
    terminal.expect("y\r\ny\r\n").await;
    loading.open();
    terminal.answer("[y/N]", "\r").await;
    assert_eq!((terminal.status().await, maas.writes()), (1, Vec::new()));
}

#[tokio::test]
async fn a_change_while_the_question_waits_stops_the_write() {
    let maas = maas(0).await;
    let program = Program::on(&maas);
    let mut terminal = Terminal::start(&program, "release plain");
    terminal.expect("Type plain").await;
    maas.edit(|state| {
        state.release("plain").and(state.allocate("plain", "alice"));
        state.set_status("plain", placewatch::sim::maas::Status::DEPLOYED)
    });
    terminal.answer("Type plain", "plain\r").await;
    terminal.expect("allocated again").await;
    assert_eq!((terminal.status().await, maas.writes()), (1, Vec::new()));
}

#[tokio::test]
async fn a_relabel_asks_which_place_and_then_asks_again() {
    let maas = maas(0).await;
    maas.edit(|state| state.relabel("lxd-1", "west", "prod"));
    let program = Program::on(&maas);
    let mut terminal = Terminal::start(&program, "relabel wolf");
    terminal.answer("Which is right", "2\r").await;
    terminal.answer("[y/N]", "y\r").await;
    assert_eq!((terminal.status().await, maas.writes()[0].param("zone")), (0, Some("west")));
}
