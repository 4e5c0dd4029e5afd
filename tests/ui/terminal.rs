//! The binary in a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use placewatch::placement::Verdict;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use crate::shell::Shell;

const PATIENCE: Duration = Duration::from_secs(60);

struct Session {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    raw: Vec<u8>,
    settings_before: String,
    shell: Shell,
}

fn parser() -> vt100::Parser {
    vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 0)
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn shell() -> Shell {
    Shell::new().set("TERM", "xterm-256color")
}

impl Session {
    fn start() -> Session {
        Session::running(|shell| shell.terminal_command("--demo"))
    }

    fn running(command: impl FnOnce(&Shell) -> CommandBuilder) -> Session {
        let (pair, shell) = (native_pty_system().openpty(size(80, 24)).unwrap(), shell());
        let settings_before = format!("{:?}", pair.master.get_termios());
        let child = pair.slave.spawn_command(command(&shell)).unwrap();
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                sender.send(chunk[..length].to_vec()).ok();
            }
        });
        let (keys, parser) = (pair.master.take_writer().unwrap(), parser());
        let mut session =
            Session { child, master: pair.master, keys, output, parser, raw: Vec::new(), settings_before, shell };
        session.wait_for("✖ 7");
        session
    }

    fn until(&mut self, done: impl Fn(&Session) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !done(self) {
            let left = deadline.checked_duration_since(Instant::now());
            let bytes = left
                .and_then(|left| self.output.recv_timeout(left).ok())
                .unwrap_or_else(|| panic!("{}", self.parser.screen().contents()));
            self.parser.process(&bytes);
            self.raw.extend(bytes);
        }
    }

    fn has_line(&self, test: impl Fn(&str) -> bool) -> bool {
        self.parser.screen().rows(0, 80).any(|line| test(&line))
    }

    fn wait_for(&mut self, words: &str) {
        self.until(|session| session.parser.screen().contents().contains(words));
    }

    fn press(&mut self, keys: &str) {
        self.keys.write_all(keys.as_bytes()).unwrap();
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.child.process_id().unwrap() as i32).unwrap(), signal).unwrap();
    }

    fn expect_restored(&mut self) {
        self.until(|session| {
            let screen = session.parser.screen();
            !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
        });
        assert_eq!(format!("{:?}", self.master.get_termios()), self.settings_before);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::KILL);
        }
    }
}

#[test]
fn the_demo_is_queried_and_released_from_and_leaves_nothing_behind() {
    let mut session = Session::start();
    session.press("p\x1b[200~zone=east pool=dev cores=8 mem=16G\x1b[201~");
    session.wait_for(Verdict::Misplaced.label());
    session.press("\x032/stray\rc");
    session.until(|session| session.raw.windows(7).any(|bytes| bytes == b"\x1b]52;c;"));
    session.press("f");
    session.until(|session| session.has_line(|line| line.contains('╰') && line.contains("enter")));
    // A person reads the plan, types the name, and then presses Enter.
    std::thread::sleep(Duration::from_millis(500));
    session.press("dusty-mole");
    session.until(|session| {
        session.has_line(|line| line.matches("dusty-mole").count() == 2 && line.contains(": dusty-mole"))
    });
    std::thread::sleep(Duration::from_millis(100));
    session.press("\r");
    session.wait_for("✔ dusty-mole");
    session.press("qq");
    session.expect_restored();
    assert!(session.child.wait().unwrap().success());
    assert_eq!(session.shell.home().read_dir().unwrap().count(), 0);
}

#[test]
fn a_signal_restores_the_terminal() {
    let mut session = Session::start();
    session.signal(Signal::TERM);
    session.expect_restored();
    assert_eq!(session.child.wait().unwrap().exit_code(), 143);
}

#[test]
fn under_a_shell_it_suspends_and_resumes() {
    let mut session = Session::running(|shell| {
        let mut command = shell.terminal_command("--demo");
        let script = ["sh", "-mc", r#""$@"; echo "status $?"; read line; fg"#, "sh"];
        command.get_argv_mut().splice(0..0, script.map(Into::into));
        command
    });
    session.press("\x1a");
    session.expect_restored();
    session.wait_for(&format!("status {}", 128 + Signal::TSTP.as_raw()));
    session.press("\n");
    session.wait_for("witty-wolf");
    session.press("q");
    assert!(session.child.wait().unwrap().success());
}

/// As under `ssh -t HOST placewatch`.
#[test]
fn with_no_shell_to_resume_it_ctrl_z_leaves_it_running() {
    let mut session = Session::start();
    session.press("\x1a3/dusty-mole\r");
    session.wait_for("/dusty-mole");
    session.master.resize(size(24, 5)).unwrap();
    session.wait_for("30x8");
}

#[test]
fn a_dumb_terminal_is_refused() {
    let (pair, shell) = (native_pty_system().openpty(size(80, 24)).unwrap(), shell().set("TERM", "dumb"));
    let mut child = pair.slave.spawn_command(shell.terminal_command("--demo")).unwrap();
    let (mut reader, mut output) = (pair.master.try_clone_reader().unwrap(), Vec::new());
    drop(pair.slave);
    reader.read_to_end(&mut output).ok();
    assert_eq!(child.wait().unwrap().exit_code(), 2);
    insta::assert_snapshot!(String::from_utf8(output).unwrap().trim(), @"placewatch: the dashboard cannot be drawn with TERM=dumb; set TERM to your terminal's name, such as xterm, or use `placewatch check` or `placewatch watch`");
}

#[test]
fn it_ends_when_its_terminal_goes_even_with_no_hang_up_signal() {
    let (pair, shell) = (native_pty_system().openpty(size(80, 24)).unwrap(), shell());
    let mut command = shell.terminal_command("--demo");
    command.set_controlling_tty(false);
    let mut child = pair.slave.spawn_command(command).unwrap();
    let mut reader = pair.master.try_clone_reader().unwrap();
    let (mut parser, mut chunk) = (parser(), [0; 8192]);
    while !parser.screen().contents().contains('✖') {
        let length = reader.read(&mut chunk).unwrap();
        parser.process(&chunk[..length]);
    }
    drop((reader, pair));
    let (sender, ended) = channel();
    let mut killer = child.clone_killer();
    std::thread::spawn(move || sender.send(child.wait().unwrap()));
    let status = ended.recv_timeout(PATIENCE).inspect_err(|_| drop(killer.kill())).unwrap();
    assert!([2, 129].contains(&status.exit_code()), "{status}");
}
