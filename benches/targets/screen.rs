//! The real dashboard in a pseudo-terminal, timed by what its screen shows.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::programs::{Account, PLACEWATCH, memory_mib};

const ROWS: u16 = 50;
const COLUMNS: u16 = 160;
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Screen {
    pub started: Instant,
    child: Box<dyn Child>,
    _terminal: Box<dyn MasterPty>,
    keyboard: Box<dyn Write>,
    output: Receiver<(Instant, Vec<u8>)>,
    parser: vt100::Parser,
    drawn_at: Instant,
}

/// How long after the start each thing was on screen.
pub struct Start {
    pub capacity: Duration,
    pub all_misplaced: Duration,
    pub whole: Duration,
}

impl Screen {
    pub fn open(account: &Account) -> Result<Screen> {
        Screen::with_options(account, &[])
    }

    pub fn with_options(account: &Account, options: &[&str]) -> Result<Screen> {
        let terminal = native_pty_system().openpty(PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() })?;
        let mut command = CommandBuilder::new(PLACEWATCH);
        command.arg("--read-only");
        command.args(options);
        command.env_clear();
        command.env("TERM", "xterm-256color");
        account.variables.iter().for_each(|(name, value)| command.env(name, value));
        let (mut reader, keyboard) = (terminal.master.try_clone_reader()?, terminal.master.take_writer()?);
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                sender.send((Instant::now(), buffer[..count].to_vec())).ok();
            }
        });
        let started = Instant::now();
        let child = terminal.slave.spawn_command(command)?;
        let parser = vt100::Parser::new(ROWS.try_into()?, COLUMNS.try_into()?, 0);
        Ok(Screen { started, child, _terminal: terminal.master, keyboard, output, parser, drawn_at: started })
    }

    /// Takes in the next bytes, and gives their count. `None` when none come in time.
    fn receive(&mut self, within: Duration) -> Option<usize> {
        let (time, bytes) = self.output.recv_timeout(within).ok()?;
        self.parser.process(&bytes);
        self.drawn_at = time;
        Some(bytes.len())
    }

    /// When the screen first passed the test, which is also told the time since the start.
    pub fn until(&mut self, mut test: impl FnMut(&str, Duration) -> bool) -> Result<Instant> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let text = self.parser.screen().contents();
            if test(&text, self.drawn_at - self.started) {
                return Ok(self.drawn_at);
            }
            let left = deadline.checked_duration_since(Instant::now());
            left.and_then(|left| self.receive(left)).with_context(|| format!("the dashboard stopped at:\n{text}"))?;
        }
    }

    /// Follows the screen until so many sources are live.
    pub fn start(&mut self, sources: usize) -> Result<Start> {
        let (mut capacity, mut counts) = (None, Vec::new());
        let whole = self.until(|text, time| {
            capacity = capacity.or(shows_capacity(text).then_some(time));
            let header = text.lines().next().unwrap_or_default();
            let misplaced = header.split_once(" misplaced").and_then(|(before, _)| before.rsplit(' ').next());
            counts.push((time, misplaced.map(str::to_owned)));
            header.matches("● live").count() == sources && header.contains(['✖', '◌', '▲', '✔'])
        })? - self.started;
        let last_change = counts.chunk_by(|(_, before), (_, after)| before == after).last().and_then(<[_]>::first);
        Ok(Start {
            capacity: capacity.unwrap_or(whole),
            all_misplaced: last_change.map_or(whole, |(time, _)| *time),
            whole,
        })
    }

    /// From a key to the first byte of its frame, which is written only once it is whole.
    pub fn press(&mut self, key: &str) -> Result<Duration> {
        while self.receive(Duration::from_millis(4)).is_some() {}
        let pressed = Instant::now();
        self.keyboard.write_all(key.as_bytes())?;
        self.receive(PATIENCE).context("the dashboard has ended")?;
        Ok(self.drawn_at.saturating_duration_since(pressed))
    }

    /// The share of a core that it uses, and the bytes that it writes a second, when left alone.
    pub fn idle(&mut self, time: Duration) -> Result<(f64, f64)> {
        while self.receive(Duration::from_millis(100)).is_some() {}
        let (before, bytes) = (self.cpu_seconds()?, self.read_for(time));
        Ok(((self.cpu_seconds()? - before) / time.as_secs_f64(), bytes as f64 / time.as_secs_f64()))
    }

    /// Gives the count of the bytes.
    pub fn read_for(&mut self, time: Duration) -> usize {
        let (end, mut bytes) = (Instant::now() + time, 0);
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            bytes += self.receive(left).unwrap_or(0);
        }
        bytes
    }

    pub fn memory_mib(&self) -> Result<f64> {
        memory_mib(self.process()?, "VmRSS")
    }

    pub fn peak_mib(&self) -> Result<f64> {
        memory_mib(self.process()?, "VmHWM")
    }

    fn process(&self) -> Result<u32> {
        self.child.process_id().context("the dashboard has ended")
    }

    pub fn cpu_seconds(&self) -> Result<f64> {
        // Fields 14 and 15 are user and system time, in hundredths of a second.
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.process()?))?;
        Ok(stat.split(' ').skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

pub fn shows_capacity(text: &str) -> bool {
    text.contains("cpu ")
}

/// Waits until the dashboard has saved so many sources.
pub fn await_cache(account: &Account, sources: usize) -> Result<()> {
    let (folder, started) = (account.home.path().join(".cache/placewatch"), Instant::now());
    let is_saved = |file: &std::fs::DirEntry| !file.file_name().to_string_lossy().starts_with('.');
    while std::fs::read_dir(&folder).into_iter().flatten().flatten().filter(is_saved).count() < sources {
        anyhow::ensure!(started.elapsed() < PATIENCE, "no cache was saved");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
