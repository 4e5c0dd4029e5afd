//! Someone at the dashboard, with a clock that the test moves.

use std::collections::VecDeque;
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use jiff::{SignedDuration, Timestamp};
use placewatch::actions::Plan;
use placewatch::cloud::Need;
use placewatch::text::Colours;
use placewatch::ui::{Dashboard, Message, TerminalRequest};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::layout::Size;
use tempfile::TempDir;

use crate::rig::{PATIENCE, Rig};
use crate::support::{key, preferences};

pub const ROOMY: Size = Size::new(100, 30);

pub struct Operator {
    rig: Rig,
    dashboard: Dashboard,
    terminal: Terminal<TestBackend>,
    now: Timestamp,
    /// What the clouds have answered, and the dashboard has not yet been told.
    inbox: VecDeque<Message>,
    /// The last plan that the dashboard received.
    pub plan: Option<Plan>,
    _folder: TempDir,
}

impl Operator {
    pub async fn at(rig: Rig) -> Operator {
        let (folder, now) = (TempDir::new().unwrap(), Timestamp::now());
        let dashboard = Dashboard::new(rig.0.clone(), preferences(folder.path(), Colours::None), now);
        let terminal = Terminal::new(TestBackend::new(0, 0)).unwrap();
        let mut operator =
            Operator { rig, dashboard, terminal, now, inbox: VecDeque::new(), plan: None, _folder: folder };
        operator.resize(ROOMY).await;
        operator
    }

    /// Sends a message `after_ms` since the last. A plan or a run that it starts goes to its end, into the inbox.
    pub async fn send(&mut self, after_ms: i64, message: Message) -> Vec<TerminalRequest> {
        self.now += SignedDuration::from_millis(after_ms);
        // A confirming key starts only a timer, and the test sends its own ticks in place of that.
        let may_confirm =
            matches!(message, Message::Key(KeyEvent { code: KeyCode::Enter | KeyCode::Char('y' | 'Y'), .. }));
        let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
        let before = tasks();
        let requests = self.dashboard.handle(message, self.now);
        if tasks() > before && !may_confirm {
            self.receive_until(|message| matches!(message, Message::Planned(..) | Message::Finished(..))).await;
        }
        requests
    }

    async fn receive_until(&mut self, is_awaited: impl Fn(&Message) -> bool) {
        loop {
            let message = tokio::time::timeout(PATIENCE, self.dashboard.next()).await.unwrap();
            let is_last = is_awaited(&message);
            self.inbox.extend(Some(message).filter(|message| !matches!(message, Message::Tick)));
            if is_last {
                return;
            }
        }
    }

    /// Empties the inbox into the dashboard, and says whether a plan was in it.
    pub fn deliver(&mut self) -> bool {
        let mut planned = false;
        for message in self.inbox.drain(..) {
            if let Message::Planned(_, plan) = &message {
                (self.plan, planned) = (Some(plan.clone()), true);
            }
            self.dashboard.handle(message, self.now);
        }
        planned
    }

    /// Reads the cloud again, and waits for the screen's copy of it.
    pub async fn poll(&mut self) {
        let live = self.rig.0.live().clone();
        live.read(&Need::Everything).await;
        let newest = live.overview().analysis(0).unwrap().clone();
        let is_newest = |message: &Message| matches!(message, Message::Data(data) if Arc::ptr_eq(data.overview.analysis(0).unwrap(), &newest));
        self.receive_until(is_newest).await;
    }

    pub async fn resize(&mut self, size: Size) {
        self.terminal = Terminal::new(TestBackend::new(size.width, size.height)).unwrap();
        self.send(0, Message::Resize(size)).await;
    }

    pub fn screen(&mut self) -> String {
        self.terminal.draw(|frame| self.dashboard.draw(frame)).unwrap();
        self.terminal.backend().to_string()
    }

    /// Presses keys `gap_ms` apart.
    pub async fn press(&mut self, gap_ms: i64, keys: &str) -> Vec<TerminalRequest> {
        let mut requests = Vec::new();
        for letter in keys.chars() {
            requests.extend(self.send(gap_ms, Message::Key(key(letter))).await);
            self.deliver();
        }
        requests
    }

    /// Types as a careful person does, then waits.
    pub async fn types(&mut self, keys: &str) -> Vec<TerminalRequest> {
        let requests = self.press(800, keys).await;
        self.wait().await;
        requests
    }

    pub async fn wait(&mut self) {
        self.send(1000, Message::Tick).await;
        self.deliver();
    }
}
