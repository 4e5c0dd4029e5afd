//! Joins the app to the clouds: runs its side effects in tasks, and returns their results as messages.

use std::collections::VecDeque;
use std::path::PathBuf;

use jiff::Timestamp;
use ratatui::Frame;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::app::App;
use super::capacity_report::CapacityReport;
use super::files::{self, FileVersion};
use super::index::IndexedOverview;
use super::message::{Message, SideEffect};
use super::paste::take_paste;
use super::question::Question;
use super::{history, views};
use crate::actions::{Actions, Stage};
use crate::estate::Text;
use crate::live::{Background, Snapshot, on_worker_thread};
use crate::text::{Palette, Theme};

pub struct Preferences {
    pub theme: Theme,
    pub palette: Palette,
    pub bell: bool,
    /// Where queries are remembered.
    pub history: Option<PathBuf>,
    /// Where snapshots are written, and where the names of plan files start from.
    pub folder: PathBuf,
    /// Writes that an earlier run left without an outcome.
    pub interrupted: Vec<Text>,
}

/// A side effect that only the terminal can carry out.
#[derive(Debug, PartialEq)]
pub enum TerminalRequest {
    Copy(String),
    Bell,
    Suspend,
    Quit,
}

pub struct Dashboard {
    app: App,
    palette: Palette,
    history: Option<PathBuf>,
    folder: PathBuf,
    actions: Actions,
    cancel: CancellationToken,
    sender: mpsc::UnboundedSender<Message>,
    messages: mpsc::UnboundedReceiver<Message>,
    updates: mpsc::Receiver<IndexedOverview>,
    tasks: JoinSet<()>,
    /// Each kind of slow work has a thread, so that none of them waits for another.
    planning: Background,
    counting: Background,
    files: Background,
    freeing: Background,
}

impl Dashboard {
    pub fn new(actions: Actions, preferences: Preferences, now: Timestamp) -> Dashboard {
        let Preferences { theme, palette, bell, history, folder, interrupted } = preferences;
        let mut overviews = actions.live().subscribe();
        let mut data = IndexedOverview::of(overviews.borrow_and_update().clone(), &IndexedOverview::default());
        let mut app = App::new(theme, now);
        app.history = history.as_deref().map(history::load).unwrap_or_default();
        app.interrupted = interrupted;
        app.update(Message::Data(data.clone()), now);
        // Set last, so that it does not ring for what happened before the start.
        app.bell = bell;

        let (sender, messages) = mpsc::unbounded_channel();
        let (update_sender, updates) = mpsc::channel(1);
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            while overviews.changed().await.is_ok() {
                let overview = overviews.borrow_and_update().clone();
                let Some(next) = on_worker_thread(move || IndexedOverview::of(overview, &data)).await else { return };
                data = next;
                update_sender.send(data.clone()).await.ok();
            }
        });
        let cancel = CancellationToken::new();
        let mut dashboard = Dashboard {
            app,
            palette,
            history,
            folder,
            actions,
            cancel,
            sender,
            messages,
            updates,
            tasks,
            planning: Background::start(),
            counting: Background::start(),
            files: Background::start(),
            freeing: Background::start(),
        };
        let audit = dashboard.actions.audit().clone();
        dashboard.run_in_background(move || Message::Audit(audit.recent()));
        dashboard
    }

    /// The next message from the clouds or from a side effect.
    pub async fn next(&mut self) -> Message {
        tokio::select! {
            Some(message) = self.messages.recv() => message,
            Some(data) = self.updates.recv() => Message::Data(data),
            else => Message::Tick,
        }
    }

    pub fn handle(&mut self, message: Message, now: Timestamp) -> Vec<TerminalRequest> {
        while self.tasks.try_join_next().is_some() {}
        let effects = self.app.update(message, now);
        if let Some(Ok(Question::Request(request))) = self.app.query().map(|query| &query.question) {
            self.actions.live().want_quotas(request.requirements());
        }
        effects.into_iter().filter_map(|effect| self.perform(effect)).collect()
    }

    /// Handles messages that arrived together. `clock` is read for each, so that their real spacing is known.
    pub fn handle_all(
        &mut self,
        mut waiting: VecDeque<Message>,
        clock: impl Fn() -> Timestamp,
    ) -> Vec<TerminalRequest> {
        let mut requests = Vec::new();
        loop {
            let paste = if self.app.is_typing() { take_paste(&mut waiting) } else { None };
            let Some(message) = paste.or_else(|| waiting.pop_front()) else { return requests };
            requests.extend(self.handle(message, clock()));
        }
    }

    pub fn draw(&self, frame: &mut Frame) {
        views::draw(frame, &self.app);
        self.palette.reduce(frame.buffer_mut());
    }

    fn perform(&mut self, effect: SideEffect) -> Option<TerminalRequest> {
        let (actions, sender) = (self.actions.clone(), self.sender.clone());
        let send = move |message| drop(sender.send(message));
        match effect {
            SideEffect::Plan(plan_number, request) => {
                self.tasks.spawn(async move { send(Message::Planned(plan_number, actions.plan(request).await)) });
            }
            SideEffect::Run(plan_number, confirmed) => {
                self.cancel = CancellationToken::new();
                let cancel = self.cancel.clone();
                self.tasks.spawn(async move {
                    let plan = confirmed.plan().clone();
                    let report = |position, stage: Stage| send(Message::Progress(plan_number, position, stage));
                    send(Message::Finished(plan_number, plan, actions.run(confirmed, &cancel, &report).await));
                    let audit = actions.audit().clone();
                    if let Ok(records) = tokio::task::spawn_blocking(move || audit.recent()).await {
                        send(Message::Audit(records));
                    }
                });
            }
            SideEffect::TickIn(pause) => {
                self.tasks.spawn(async move {
                    tokio::time::sleep(pause).await;
                    send(Message::Tick);
                });
            }
            SideEffect::Answer(query) => {
                let (overview, folder) = (self.app.data.overview.clone(), self.folder.clone());
                self.planning
                    .run(move || send(Message::Answered(query.answer(actions.live(), &overview, &folder).into())));
            }
            SideEffect::CountCapacity(query, analysis) => {
                actions.live().want_quotas([&query.asked]);
                self.counting.run(move || send(Message::Counted(CapacityReport::of(&query, &analysis).into())));
            }
            SideEffect::CheckFiles(files) => self.files.run(move || {
                if files.iter().any(FileVersion::has_changed) {
                    send(Message::FilesChanged(files));
                }
            }),
            SideEffect::ListFiles(typed) => {
                let folder = self.folder.clone();
                self.files.run(move || send(Message::FileNames(typed.clone(), files::completions(&typed, &folder))));
            }
            SideEffect::Free(data) => self.freeing.run(move || drop(data)),
            SideEffect::Cancel => self.cancel.cancel(),
            SideEffect::Refresh => actions.live().wake(),
            SideEffect::SaveSnapshot => {
                let snapshot = Snapshot::of_overview(&self.app.data.overview, self.app.now);
                let name = self.app.now.strftime("placewatch-%Y%m%d-%H%M%S.json").to_string();
                let path = self.folder.join(&name);
                self.run_in_background(move || {
                    Message::Notify(match snapshot.save(&path) {
                        Ok(()) => format!("To open it: placewatch --snapshot {name}"),
                        Err(error) => format!("Could not save {name}: {error}"),
                    })
                });
            }
            SideEffect::SaveHistory => {
                if let Some(path) = &self.history
                    && let Err(error) = history::save(path, &self.app.history)
                {
                    tracing::warn!("the query history was not saved: {error}");
                }
            }
            SideEffect::Copy(text) => return Some(TerminalRequest::Copy(text)),
            SideEffect::Bell => return Some(TerminalRequest::Bell),
            SideEffect::Suspend => return Some(TerminalRequest::Suspend),
            SideEffect::Quit => return Some(TerminalRequest::Quit),
        }
        None
    }

    fn run_in_background(&mut self, work: impl FnOnce() -> Message + Send + 'static) {
        let sender = self.sender.clone();
        self.tasks.spawn_blocking(move || drop(sender.send(work())));
    }
}
