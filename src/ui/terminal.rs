//! The real terminal: raw mode, signals, suspending, and the loop that draws.

use std::collections::VecDeque;
use std::io::{self, BufWriter, Stdout};
use std::task::Poll;
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, Event, EventStream, KeyEventKind};
use crossterm::style::Print;
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use futures_util::{FutureExt, StreamExt};
use jiff::Timestamp;
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Size;

use rustix::process::{Signal, kill_current_process_group};
use tokio::signal::unix::{SignalKind, signal};

use super::dashboard::{Dashboard, TerminalRequest};
use super::message::Message;
use crate::text::hung_up;

type Terminal = ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>;

const PANIC_STATUS: i32 = 101;
/// Holds a whole frame, so that SSH sends it in one piece.
const FRAME_BYTES: usize = 1 << 16;

/// Returns the exit status.
pub async fn run(mut dashboard: Dashboard) -> io::Result<u8> {
    if std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        return Err(io::Error::other(
            "the dashboard cannot be drawn with TERM=dumb; set TERM to your terminal's name, such as xterm, \
             or use `placewatch check` or `placewatch watch`",
        ));
    }
    let print_panic = std::panic::take_hook();
    // A panic in any task would leave its part of the screen frozen and looking live.
    std::panic::set_hook(Box::new(move |panic| {
        leave();
        print_panic(panic);
        std::process::exit(PANIC_STATUS);
    }));
    let result = event_loop(&mut dashboard).await;
    leave();
    result
}

async fn event_loop(dashboard: &mut Dashboard) -> io::Result<u8> {
    let signal_streams = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::CONT].map(|number| {
        let mut stream = signal(SignalKind::from_raw(number.as_raw()))?;
        Ok(futures_util::stream::poll_fn(move |context| stream.poll_recv(context)).map(move |()| number))
    });
    let mut signals = futures_util::stream::select_all(signal_streams.into_iter().collect::<io::Result<Vec<_>>>()?);
    // Dropping ratatui's terminal prints when the terminal has gone, and that print would panic.
    let mut terminal = std::mem::ManuallyDrop::new(enter()?);
    let mut events = EventStream::new();
    let mut ticks = tokio::time::interval(Duration::from_secs(1));
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    dashboard.handle(Message::Resize(terminal.size()?), Timestamp::now());
    loop {
        terminal.draw(|frame| dashboard.draw(frame))?;
        let first = tokio::select! {
        biased;
        Some(number) = signals.next() => match number {
            // While the program was stopped, the shell had the terminal.
            Signal::CONT => {
                leave();
                *terminal = enter()?;
                Message::Resize(terminal.size()?)
            }
            _ => return Ok(status_after(number)),
        },
        event = events.next() => message(event)?,
        _ = ticks.tick() => {
            if hung_up() {
                return Ok(status_after(Signal::HUP));
            }
            Message::Tick
        }
        message = dashboard.next() => message, };
        // Waiting keys are handled before the next frame. Drawing between them would make a paste look like typing.
        let mut waiting = VecDeque::from([first]);
        while let Some(event) = waiting_event(&mut events).await {
            waiting.push_back(message(event)?);
        }
        for request in dashboard.handle_all(waiting, Timestamp::now) {
            match request {
                TerminalRequest::Copy(text) => execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?,
                TerminalRequest::Bell => execute!(io::stdout(), Print('\x07'))?,
                TerminalRequest::Quit => return Ok(0),
                TerminalRequest::Suspend => {
                    leave();
                    // As the terminal itself would do. The kernel ignores it if no shell could resume the program.
                    kill_current_process_group(Signal::TSTP)?;
                    *terminal = enter()?;
                    dashboard.handle(Message::Resize(terminal.size()?), Timestamp::now());
                }
            }
        }
    }
}

/// The status that a shell reports for a program that the signal ended.
fn status_after(signal: Signal) -> u8 {
    128 + signal.as_raw() as u8
}

/// An event that has already arrived. It polls with this task's waker, because the stream wakes that one at the next key.
async fn waiting_event(events: &mut EventStream) -> Option<Option<io::Result<Event>>> {
    std::future::poll_fn(|context| match events.next().poll_unpin(context) {
        Poll::Ready(event) => Some(event).into(),
        Poll::Pending => None.into(),
    })
    .await
}

fn message(event: Option<io::Result<Event>>) -> io::Result<Message> {
    Ok(match event.ok_or(io::ErrorKind::UnexpectedEof)?? {
        Event::Key(key) if key.kind == KeyEventKind::Press => Message::Key(key),
        Event::Paste(text) => Message::Paste(text),
        Event::Resize(width, height) => Message::Resize(Size::new(width, height)),
        _ => Message::Tick,
    })
}

fn enter() -> io::Result<Terminal> {
    enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, Clear(ClearType::All))?;
    Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, io::stdout())))
}

/// Ignores errors, because the terminal may be gone.
fn leave() {
    disable_raw_mode().ok();
    execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).ok();
}
