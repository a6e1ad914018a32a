//! What a person sees in a terminal of 80 by 24.

use crate::packs::{pack_of, project};
use crate::sandbox::Sandbox;
use rexpect::process::PtyProcess;
use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const DOWN: &str = "\x1b[B";

struct Terminal {
    _process: PtyProcess,
    keyboard: File,
    screen: Arc<Mutex<vt100::Parser>>,
}

impl Terminal {
    fn start(sandbox: &Sandbox, script: &str) -> Self {
        let mut command = sandbox.command("sh");
        command
            .args([
                "-c",
                &format!("stty rows 24 cols 80; {script}; echo \"exit $?\"; sleep 60"),
            ])
            .env("TERM", "xterm")
            .stdin(std::process::Stdio::inherit());
        let process = PtyProcess::new(command).unwrap();
        let screen = Arc::new(Mutex::new(vt100::Parser::new(
            24.try_into().unwrap(),
            80.try_into().unwrap(),
            0,
        )));
        let (mut output, drawn) = (process.get_file_handle().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                drawn.lock().unwrap().process(&bytes[..count]);
            }
        });
        Self {
            keyboard: process.get_file_handle().unwrap(),
            _process: process,
            screen,
        }
    }

    /// Waits until the screen shows all of these texts, and returns its contents.
    #[track_caller]
    fn shows(&self, words: &[&str]) -> String {
        let started = Instant::now();
        loop {
            let text = Vec::from_iter(self.screen.lock().unwrap().screen().rows(0, 80)).join("\n");
            if words.iter().all(|word| text.contains(word)) {
                return text;
            }
            assert!(
                started.elapsed() < Duration::from_secs(50),
                "no {words:?} in:\n{text}"
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn press(&mut self, keys: &str) {
        let takes_lines = |keyboard: &File| {
            rustix::termios::tcgetattr(keyboard)
                .unwrap()
                .local_modes
                .contains(rustix::termios::LocalModes::ICANON)
        };
        let started = Instant::now();
        while takes_lines(&self.keyboard) && started.elapsed() < Duration::from_secs(50) {
            std::thread::sleep(Duration::from_millis(5));
        }
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }
}

#[test]
fn the_picker_keeps_its_question_and_its_cursor_on_the_screen() {
    let text = |n: usize| {
        format!(
            "---\nname: practice-number-{n:02}\ndescription: {}\n---\n\nDo it.\n",
            ["Use it for a large change. ", "大きな変更に使います。"][n % 2].repeat(9)
        )
    };
    let files = Vec::from_iter(
        (0..40).map(|n| (format!("skills/practice-number-{n:02}/SKILL.md"), text(n))),
    );
    let (_pack, url) = pack_of(&Vec::from_iter(
        files
            .iter()
            .map(|(path, text)| (path.as_str(), text.as_str())),
    ));
    let project = project();
    let mut terminal = Terminal::start(&project, &format!("agentlay add {url}"));
    terminal.shows(&["Which entries?", "> [ ] skill:practice-number-00"]);
    for n in 1..=25 {
        terminal.press(DOWN);
        let screen = terminal.shows(&[
            "Which entries?",
            &format!("> [ ] skill:practice-number-{n:02}"),
        ]);
        assert_eq!(
            (
                screen.matches("> [").count(),
                screen.matches("Which entries?").count()
            ),
            (1, 1)
        );
    }
    terminal.press(" \r");
    terminal.shows(&["exit 0"]);
    assert!(project.has(".agents/skills/practice-number-25/SKILL.md"));
}

#[test]
fn each_question_of_the_wizard_fits_and_its_diff_goes_through_the_pager() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Text.\n")]);
    let mut terminal = Terminal::start(&sandbox, "PAGER='cat > ~/paged' agentlay init");
    terminal.shows(&[
        "Found CLAUDE.md",
        "Which agents",
        "> [ ] Claude Code",
        "[ ] OpenCode",
    ]);
    terminal.press(" \r");
    terminal.shows(&["> Full,", "workflow skills\n  Minimal,", "in AGENTS.md\n"]);
    terminal.press("\r");
    terminal.shows(&["Write these changes?", "> Yes"]);
    terminal.press(DOWN);
    terminal.shows(&["> Show the diff"]);
    terminal.press("\r");
    terminal.shows(&["> Yes"]);
    terminal.press("\r");
    assert!(!terminal.shows(&["exit 0"]).contains("+++"));
    assert_eq!(sandbox.count("~/paged", "+++ b/AGENTS.md"), 1);
}

#[test]
fn a_long_dry_run_is_paged_for_a_person_alone() {
    for (setting, is_paged) in [
        ("", true),
        ("CLAUDECODE=1", false),
        ("CI=true", false),
        ("PAGER=absent-pager", false),
    ] {
        let sandbox = Sandbox::new(&[]);
        let terminal = Terminal::start(
            &sandbox,
            &format!("export PAGER='cat > ~/paged'; {setting} agentlay init --yes --dry-run"),
        );
        let screen = terminal.shows(&["exit 0"]);
        assert_eq!(
            (sandbox.has("~/paged"), screen.contains("Dry run:")),
            (is_paged, !is_paged),
            "{setting}"
        );
    }
}

#[test]
fn a_run_that_takes_over_a_second_says_so_until_it_ends() {
    let sandbox = Sandbox::new(&[]);
    sandbox.sh("mkdir ~/bin; printf '#!/bin/sh\\nuntil [ -e ~/go ]; do sleep 0.1; done; exec %s \"$@\"\\n' $(command -v git) > ~/bin/git; chmod +x ~/bin/git");
    let terminal = Terminal::start(&sandbox, "PATH=~/bin:$PATH agentlay init --yes --minimal");
    terminal.shows(&["agentlay init is working ("]);
    sandbox.write("~/go", "");
    assert!(
        !terminal
            .shows(&["Changed", "exit 0"])
            .contains("is working")
    );
}

#[test]
fn a_long_message_breaks_between_words_and_a_command_stays_whole() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", "Use tabs.\n")]);
    let terminal = Terminal::start(&sandbox, "stty cols 55; agentlay check");
    terminal.shows(&["here; run\n    `agentlay init` to set one up", "exit 2"]);
}
