//! What goes into the update step, and what comes out of it.

use std::time::Duration;

use crossterm::event::KeyEvent;
use ratatui::layout::Size;

use super::index::IndexedOverview;
use crate::actions::audit::Record;
use crate::actions::{Confirmed, Outcome, Plan, Stage, Target, Verb};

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
}

/// Work that the update step asks for, because it does no input or output itself.
pub enum SideEffect {
    Plan(u64, Verb, Vec<Target>),
    Run(u64, Confirmed),
    Cancel,
    TickIn(Duration),
    Refresh,
    SaveSnapshot,
    SaveHistory,
    Copy(String),
    Bell,
    Suspend,
    Quit,
}
