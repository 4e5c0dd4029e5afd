//! What goes into the update step, and what comes out of it.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyEvent;
use ratatui::layout::Size;

use super::capacity_report::CapacityReport;
use super::files::FileVersion;
use super::index::IndexedOverview;
use super::query_result::{SlowAnswer, SlowQuery};
use crate::actions::audit::Record;
use crate::actions::{Confirmed, Outcome, Plan, PlanRequest, Stage};
use crate::estate::Text;
use crate::live::Analysis;
use crate::request::CapacityQuery;

/// A `u64` is the number of the plan that the message is about.
pub enum Message {
    Key(KeyEvent),
    Paste(String),
    Resize(Size),
    Tick,
    Data(IndexedOverview),
    Planned(u64, Plan),
    Progress(u64, usize, Stage),
    Finished(u64, Plan, Vec<Outcome>),
    Audit(Vec<Record>),
    Notify(String),
    Answered(Box<SlowAnswer>),
    Counted(Box<CapacityReport>),
    /// One of these files is no longer as it was.
    FilesChanged(Vec<FileVersion>),
    /// The start of a path, and the paths that complete it.
    FileNames(String, Vec<Text>),
}

/// Work that the update step asks for, because it does no input or output itself.
pub enum SideEffect {
    Plan(u64, PlanRequest),
    Run(u64, Confirmed),
    Cancel,
    TickIn(Duration),
    Answer(SlowQuery),
    CountCapacity(Box<CapacityQuery>, Arc<Analysis>),
    CheckFiles(Vec<FileVersion>),
    ListFiles(String),
    Free(IndexedOverview),
    Refresh,
    SaveSnapshot,
    SaveHistory,
    Copy(String),
    Bell,
    Suspend,
    Quit,
}
