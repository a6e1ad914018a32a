//! When a person may be asked, and leaving their terminal as it was.

use super::session::Session;
use crate::report::{Printer, Screen, Tone};
use dialoguer::console::Term;
use is_terminal::IsTerminal;
#[cfg(unix)]
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const FIRST_KEY_PATIENCE: Duration = Duration::from_secs(60);
const INTERRUPTED: i32 = 130;

/// Some agents hand their children a real pty, so a terminal alone does not prove a person.
pub fn may_prompt(session: &Session) -> bool {
    let (options, env) = (&session.options, &session.world.env);
    let is_unattended = env.get("TERM") == Some("dumb")
        || env.is_on("CI")
        || crate::hosts::is_run_by_an_agent(&session.world.hosts, env);
    !options.yes
        && !options.json
        && !is_unattended
        && std::io::stdin().is_terminal()
        && std::io::stderr().is_terminal()
}

/// Restores the terminal however the questions end: by an answer, by Ctrl-C, or because nobody is there.
pub struct Guard {
    pub got_a_key: Arc<AtomicBool>,
    is_asking: Arc<AtomicBool>,
}

impl Guard {
    pub fn start(printer: Printer) -> Self {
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
        // Once writing has begun, it is quicker and cleaner to finish.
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

    /// `None` for Esc, and for a terminal that went away.
    pub fn answer<T>(&self, answer: dialoguer::Result<Option<T>>) -> Option<T> {
        self.got_a_key.store(true, Ordering::SeqCst);
        if matches!(&answer, Err(dialoguer::Error::IO(cause)) if cause.kind() == std::io::ErrorKind::Interrupted)
        {
            // Ctrl-C: the handler's thread is about to end the process.
            std::thread::sleep(Duration::from_secs(2));
        }
        answer.ok().flatten()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.got_a_key.store(true, Ordering::SeqCst);
        self.is_asking.store(false, Ordering::SeqCst);
        _ = Term::stderr().show_cursor();
    }
}

/// Git's progress on one line of a terminal, which is cleared at the end.
pub struct Progress(Option<Term>);

impl Progress {
    pub fn new(session: &Session) -> Self {
        let is_shown =
            !session.options.quiet && !session.options.json && std::io::stderr().is_terminal();
        Self(is_shown.then(Term::stderr))
    }

    pub fn show(&self, lines: &str) {
        if let Some(terminal) = &self.0
            && let Some(last) = lines.split(['\r', '\n']).rfind(|line| line.contains('%'))
        {
            let plain: String = last.chars().filter(|c| !c.is_control()).take(70).collect();
            _ = terminal
                .clear_line()
                .and_then(|()| terminal.write_str(&plain));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.iter().for_each(|terminal| _ = terminal.clear_line());
    }
}
