//! The real update loop on a test backend.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use futures_util::FutureExt;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use placewatch::actions::{Actions, Audit};
use placewatch::config::Source;
use placewatch::intent::Import;
use placewatch::live::{Live, Tasks};
use placewatch::placement::Verdict;
use placewatch::sim::maas::{Machine, VmHost};
use placewatch::sim::openstack::{Flavor, Host, Server};
use placewatch::sim::{Demo, MaasState, OpenStackState, Sim};
use placewatch::text::Colours;
use placewatch::ui::{Dashboard, Message, Preferences, TerminalRequest};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;
use ratatui::style::Style;
use tempfile::TempDir;
use unicode_width::UnicodeWidthStr;

use crate::support::{key, preferences};
use placewatch::config::LocalMachine;

/// How the title line of a panel starts.
const PANEL: &str = " ─ ";

/// The words that are whole numbers.
pub fn figures(line: &str) -> Vec<usize> {
    line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

pub struct Screen {
    dashboard: Dashboard,
    terminal: Terminal<TestBackend>,
    pub live: Live,
    pub requests: Vec<TerminalRequest>,
    pub folder: TempDir,
    /// How far the dashboard's clock is ahead of the real one.
    pub ahead: SignedDuration,
    _polling: Tasks,
}

/// One host in east / prod, with a mislabelled VM and two correct ones, and Ready metal in west.
pub async fn small_maas() -> Sim<MaasState> {
    let mut world = MaasState::default();
    world.add_host(VmHost::new("lxd-1").at("east", "prod").size(32, 64));
    world.add(Machine::vm("wolf", "lxd-1").composed().deployed("capi"));
    world.add(Machine::vm("node-10", "lxd-1").at("east", "prod").deployed("juju"));
    world.add(Machine::vm("node-2", "lxd-1").at("east", "prod").deployed("juju"));
    world.add(Machine::metal("spare").at("west", "dev").size(16, 64));
    Sim::maas(world).await.unwrap()
}

/// Two hosts with 16G each. Project web uses 12G of the one in az1, and the one in az2 is empty.
pub async fn small_openstack() -> Sim<OpenStackState> {
    let mut world = OpenStackState::default();
    for (name, zone) in [("cmp-1", "az1"), ("cmp-2", "az2")] {
        world.add_host(Host::new(name).with("VCPU", 32, 1.0).with("MEMORY_MB", 16 * 1024, 1.0), zone, &[]);
    }
    world.add_flavor(Flavor::new("small", 1, 2, 10));
    world.boot(Server::new("db-1").on("cmp-1").of("web").flavor(Flavor::new("large", 2, 8, 10)).pinned("az1"));
    world.boot(Server::new("web-1").on("cmp-1").of("web").flavor(Flavor::new("retired", 1, 4, 10)));
    world.flavors.retain(|flavor| flavor.name != "retired");
    Sim::openstack(world).await.unwrap()
}

impl Screen {
    pub async fn demo() -> (Screen, Demo) {
        let demo = Demo::start().await.unwrap();
        let live = Live::connect(demo.sources.iter().cloned().map(Ok).collect(), None);
        let import = |(name, text, complete): &(String, String, bool)| {
            Arc::new(Import::parse(name, text, *complete, Timestamp::now()).unwrap())
        };
        live.import(demo.imports.iter().map(import).collect()).await;
        (Screen::start(live, |_| {}).synced().await, demo)
    }

    pub async fn on(source: Source) -> Screen {
        Screen::with(source, |_| {}).await
    }

    pub async fn with(source: Source, change: impl FnOnce(&mut Preferences)) -> Screen {
        Screen::start(Live::connect(vec![Ok(source)], None), change).synced().await
    }

    /// It polls only when `R` is pressed.
    pub fn start(live: Live, change: impl FnOnce(&mut Preferences)) -> Screen {
        let folder = TempDir::new().unwrap();
        let mut preferences = preferences(folder.path(), Colours::True);
        change(&mut preferences);
        let polling = live.watch(Duration::from_secs(600), Vec::new());
        let local = LocalMachine { user: "operator".into(), ..LocalMachine::default() };
        let dashboard =
            Dashboard::new(Actions::new(live.clone(), Audit::temporary(), local), preferences, Timestamp::now());
        let terminal = Terminal::new(TestBackend::new(80, 24)).unwrap();
        Screen {
            dashboard,
            terminal,
            live,
            requests: Vec::new(),
            folder,
            ahead: SignedDuration::ZERO,
            _polling: polling,
        }
    }

    async fn synced(mut self) -> Screen {
        // The symbol of a source that is loading, and its ASCII form.
        self.run_until(false, |screen| !screen.top_line().contains(['◐', '~'])).await;
        self
    }

    pub fn send(&mut self, message: Message) -> &mut Screen {
        self.requests.extend(self.dashboard.handle(message, Timestamp::now() + self.ahead));
        self
    }

    /// Sends keys at once, as a terminal without bracketed paste does. Returns how many updates they took.
    pub fn burst(&mut self, keys: &str) -> usize {
        let (keys, handled) = (keys.chars().map(|letter| Message::Key(key(letter))).collect(), Cell::new(0));
        let clock = || {
            handled.update(|count| count + 1);
            Timestamp::now()
        };
        self.requests.extend(self.dashboard.handle_all(keys, clock));
        handled.get()
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Screen {
        self.terminal.backend_mut().resize(width, height);
        self.send(Message::Resize(Size::new(width, height)))
    }

    pub fn key(&mut self, code: KeyCode) -> &mut Screen {
        self.send(Message::Key(code.into()))
    }

    pub fn control(&mut self, letter: char) -> &mut Screen {
        self.send(Message::Key(KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)))
    }

    /// A line feed is Enter, a tab is Tab, and an escape is Esc.
    pub fn keys(&mut self, keys: &str) -> &mut Screen {
        for letter in keys.chars() {
            self.send(Message::Key(key(letter)));
        }
        self
    }

    pub fn pass(&mut self, seconds: i64) -> &mut Screen {
        self.ahead += SignedDuration::from_secs(seconds);
        self.send(Message::Tick)
    }

    pub fn buffer(&mut self) -> Buffer {
        self.terminal.draw(|frame| self.dashboard.draw(frame)).unwrap().buffer.clone()
    }

    pub fn text(&mut self) -> String {
        let buffer = self.buffer();
        let line = |cells: &[ratatui::buffer::Cell]| {
            let mut text = String::new();
            for (column, cell) in cells.iter().enumerate() {
                // The cell after a wide character is under it.
                text.push_str(if text.width() > column { "" } else { cell.symbol() });
            }
            text.trim_end().to_owned() + "\n"
        };
        buffer.content.chunks(usize::from(buffer.area.width).max(1)).map(line).collect()
    }

    pub fn top_line(&mut self) -> String {
        self.text().lines().next().unwrap().trim().into()
    }

    /// The first line that has this name or symbol.
    #[track_caller]
    pub fn line_with(&mut self, name: &str) -> String {
        let text = self.text();
        text.lines().find(|line| line.contains(name)).unwrap_or_else(|| panic!("no '{name}' in:\n{text}")).trim().into()
    }

    /// The screen from the title of its first panel on, without the bottom line.
    pub fn panels(&mut self) -> String {
        let text = self.text();
        let lines: Vec<_> = text.lines().skip_while(|line| !line.starts_with(PANEL)).collect();
        lines[..lines.len() - 1].join("\n").trim_end().into()
    }

    /// The lines of the open dialog, with its borders.
    pub fn dialog(&mut self) -> Option<String> {
        let text = self.text();
        let lines = text.lines().skip_while(|line| !line.contains("╭─ "));
        Some(lines.take_while_inclusive(|line| !line.contains("╰─ ")).join("\n")).filter(|dialog| !dialog.is_empty())
    }

    /// From the title of the list: how many rows there are, after how many match if there is a filter.
    pub fn counts(&mut self) -> Vec<usize> {
        figures(self.panels().lines().next().unwrap().split("  ").next().unwrap())
    }

    #[track_caller]
    pub fn counts_are(&mut self, counts: &[usize]) -> &mut Screen {
        assert_eq!(self.counts(), counts, "{}", self.text());
        self
    }

    /// The verdict of the query's answer, and the figures on its line.
    pub fn answer(&mut self) -> Option<(Verdict, Vec<usize>)> {
        let text = self.text();
        let verdicts = [Verdict::Fits, Verdict::Misplaced, Verdict::NoFit, Verdict::Invalid, Verdict::Unknown];
        let of_line = |line: &str| Some((verdicts.into_iter().find(|it| line.contains(it.label()))?, figures(line)));
        text.lines().find_map(of_line)
    }

    #[track_caller]
    pub fn answers(&mut self, verdict: Verdict) -> &mut Screen {
        assert_eq!(self.answer().map(|(verdict, _)| verdict), Some(verdict), "{}", self.text());
        self
    }

    /// `machines` is how many the plan has. If some would fail, their number comes first.
    #[track_caller]
    pub fn plans(&mut self, verdict: Verdict, machines: &[usize]) -> &mut Screen {
        assert_eq!(self.answer(), Some((verdict, machines.into())), "{}", self.text());
        self
    }

    /// Checks for a value in the text layer's own words, which may be wrapped over several lines.
    #[track_caller]
    pub fn says(&mut self, value: impl ToString) -> &mut Screen {
        let [text, wanted] = [self.text(), value.to_string()].map(|text| text.split_whitespace().join(" "));
        assert!(text.contains(&wanted), "no '{wanted}' in:\n{}", self.text());
        self
    }

    /// The hints, or the latest message.
    pub fn bottom_line(&mut self) -> String {
        self.text().lines().last().unwrap().trim().into()
    }

    /// The line that the cursor is on, in a list.
    pub fn cursor_line(&mut self) -> String {
        let text = self.text();
        text.lines().rfind(|line| line.starts_with(" ▸")).unwrap_or_else(|| panic!("no cursor in:\n{text}")).into()
    }

    /// For names, figures, symbols and what was typed. Sentences are checked by snapshots, or with `says`.
    #[track_caller]
    pub fn shows(&mut self, words: &str) -> &mut Screen {
        let text = self.text();
        assert!(text.contains(words), "no '{words}' in:\n{text}");
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, words: &str) -> &mut Screen {
        let text = self.text();
        assert!(!text.contains(words), "'{words}' in:\n{text}");
        self
    }

    /// Of the first place on screen that has these words.
    pub fn style_of(&mut self, words: &str) -> Style {
        let text = self.text();
        let place = |(y, line): (usize, &str)| Some((line[..line.find(words)?].width() as u16, y as u16));
        self.buffer()[text.lines().enumerate().find_map(place).unwrap()].style()
    }

    /// Whether a panel's title says that its result is being worked out in the background.
    pub fn is_working(&mut self) -> bool {
        self.text().lines().any(|line| line.starts_with(PANEL) && line.contains('◐'))
    }

    pub async fn settled(&mut self) -> &mut Screen {
        self.run_until(false, |screen| !screen.is_working()).await
    }

    /// Waits for the plan of a write.
    pub async fn planned(&mut self) -> &mut Screen {
        loop {
            let message = self.dashboard.next().await;
            let is_plan = matches!(message, Message::Planned(..));
            self.send(message);
            if is_plan {
                return self;
            }
        }
    }

    /// Takes the messages that are waiting.
    pub async fn drain(&mut self) {
        tokio::task::yield_now().await;
        while let Some(message) = self.dashboard.next().now_or_never() {
            self.send(message);
        }
    }

    pub async fn until(&mut self, done: impl Fn(&str) -> bool) -> &mut Screen {
        self.run_until(false, |screen| done(&screen.text())).await
    }

    pub async fn polls_until(&mut self, done: impl Fn(&mut Screen) -> bool) -> &mut Screen {
        self.run_until(true, done).await
    }

    pub async fn polls_for(&mut self, words: &str) -> &mut Screen {
        self.polls_until(|screen| screen.text().contains(words)).await
    }

    async fn run_until(&mut self, polling: bool, done: impl Fn(&mut Screen) -> bool) -> &mut Screen {
        for _ in 0..2000 {
            if done(self) {
                return self;
            }
            match tokio::time::timeout(Duration::from_millis(30), self.dashboard.next()).await {
                Ok(message) => drop(self.send(message)),
                Err(_) if polling => self.live.wake(),
                Err(_) => {}
            }
        }
        panic!("it never came:\n{}", self.text())
    }
}
