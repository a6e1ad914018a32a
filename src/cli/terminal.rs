//! Deciding whether to prompt the user, and restoring the terminal afterwards.

use super::session::Session;
use crate::report::progress;
use crate::report::{Printer, Screen, Tone};
use dialoguer::console::{Term, truncate_str};
use is_terminal::IsTerminal;
#[cfg(unix)]
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const FIRST_KEY_PATIENCE: Duration = Duration::from_secs(60);
const INTERRUPTED: i32 = 130;

/// Whether a person is watching. Some agents run commands in a real pty, so a terminal alone does not prove that.
fn is_attended(session: &Session) -> bool {
    let env = &session.world.env;
    !session.options.json
        && std::io::stderr().is_terminal()
        && env.get("TERM") != Some("dumb")
        && !env.is_on("CI")
        && !crate::hosts::is_run_by_an_agent(&session.world.hosts, env)
}

pub fn may_prompt(session: &Session) -> bool {
    !session.options.yes && std::io::stdin().is_terminal() && is_attended(session)
}

/// Restores the terminal however the prompts end: with an answer, with Ctrl-C, or with a timeout because nobody is
/// there.
pub struct Guard {
    pub got_a_key: Arc<AtomicBool>,
    is_asking: Arc<AtomicBool>,
}

impl Guard {
    pub fn start(printer: Printer) -> Self {
        progress::pause();
        let got_a_key = Arc::new(AtomicBool::new(false));
        let is_asking = Arc::new(AtomicBool::new(true));
        #[cfg(unix)]
        let modes = tcgetattr(std::io::stdin()).ok();
        let leave = Arc::new(move |message: &str, status| {
            #[cfg(unix)]
            if let Some(modes) = &modes {
                _ = tcsetattr(std::io::stdin(), OptionalActions::Now, modes);
            }
            _ = Term::stderr().show_cursor();
            printer.log(Screen::default().end().line(Tone::Plain, message));
            std::process::exit(status)
        });
        let (on_interrupt, asking, answered) =
            (leave.clone(), is_asking.clone(), got_a_key.clone());
        // Ctrl-C is ignored once writing has begun, because finishing is quicker and cleaner than stopping.
        _ = ctrlc::set_handler(move || {
            if asking.load(Ordering::SeqCst) {
                on_interrupt("Cancelled. Nothing was written.", INTERRUPTED);
            }
        });
        _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(FIRST_KEY_PATIENCE);
            if !answered.load(Ordering::SeqCst) {
                leave("error: no key was pressed in 60 seconds. Nothing was written; with `--yes`, agentlay never asks.", 2);
            }
        });
        Self {
            got_a_key,
            is_asking,
        }
    }

    /// Shows `screen` in the pager, which handles Ctrl-C itself while it runs.
    pub fn page(&self, session: &Session, screen: &Screen) {
        self.is_asking.store(false, Ordering::SeqCst);
        page(session, screen);
        self.is_asking.store(true, Ordering::SeqCst);
    }

    /// Returns the answer to a prompt, or `None` if the user pressed Esc or the terminal was closed.
    pub fn answer<T>(&self, answer: dialoguer::Result<Option<T>>) -> Option<T> {
        self.got_a_key.store(true, Ordering::SeqCst);
        if matches!(&answer, Err(dialoguer::Error::IO(cause)) if cause.kind() == std::io::ErrorKind::Interrupted)
        {
            // The user pressed Ctrl-C. Wait for the handler's thread, which is about to end the process.
            std::thread::sleep(Duration::from_secs(2));
        }
        answer.ok().flatten()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.got_a_key.store(true, Ordering::SeqCst);
        self.is_asking.store(false, Ordering::SeqCst);
        progress::resume();
        _ = Term::stderr().show_cursor();
    }
}

/// Shows a progress line if the run takes over a second and a person is watching.
pub fn show_progress(session: &Session) {
    if !session.options.quiet && is_attended(session) {
        progress::start(format!("agentlay {}", session.command));
    }
}

/// Prints a result that has diffs. A person gets it in their pager if it is longer than the terminal.
pub fn page(session: &Session, screen: &Screen) {
    let rows = || {
        Term::stdout()
            .size_checked()
            .map_or(usize::MAX, |(rows, _)| rows.into())
    };
    if is_attended(session) && std::io::stdout().is_terminal() && screen.lines() >= rows() {
        progress::pause();
        if crate::disk::page(&screen.render(session.printer.results), &session.world.env) {
            return;
        }
    }
    session.printer.result(screen);
}

/// Truncates `text` so that it fits on one terminal row, of which `margin` columns are already used.
pub fn fitted(text: &str, margin: usize) -> String {
    let (_, columns) = Term::stderr().size();
    truncate_str(text, usize::from(columns).saturating_sub(margin + 1), "...").into_owned()
}
