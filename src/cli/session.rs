//! The state and the output helpers for one run of a command.

use super::args::{Colour, Options};
use crate::disk::Place;
use crate::hosts::{Facts, Host};
use crate::model::{Error, ErrorCode, Finding, Part, Plan, RelPath, Target, words};
use crate::project::{Project, World};
use crate::report::json::{Detail, Report};
use crate::report::{Printer, Screen, Step, Style, Tone};
use dialoguer::console::Term;
use is_terminal::IsTerminal;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Findings = 1,
    Failed = 2,
}

impl Exit {
    pub fn of(findings: &[Finding]) -> Self {
        if findings.iter().any(Finding::is_error) {
            Self::Findings
        } else {
            Self::Done
        }
    }
}

pub struct Session<'a> {
    pub world: &'a World,
    pub options: Options,
    pub printer: Printer,
    pub command: String,
    /// The folder that `init PATH` sets up, as a path from the user's current folder.
    pub named_folder: Option<PathBuf>,
}

/// Makes each answer repeat the `init` command. A refused `init` has stored none of its choices, so `sync` could not
/// carry them out.
fn answer_with_init(findings: &mut [Finding]) {
    let questions = Vec::from_iter(findings.iter_mut().filter(|it| !it.asked_about.is_empty()));
    let again = format!("{} --prefer", init_as_typed());
    let reach = match questions.len() {
        ..2 => "",
        _ => ", and gives the same answer to every other question",
    };
    for finding in questions {
        let answers = finding.fix.split("; ");
        let answers =
            answers.map(|answer| answer.replace("agentlay sync --prefer", &again) + reach);
        finding.fix = Vec::from_iter(answers).join("; ");
    }
}

/// Returns this run's `init` command. It leaves out the flags about output, and those that are added to every fix.
fn init_as_typed() -> String {
    let mut typed = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned());
    let mut kept = vec!["agentlay init".to_owned()];
    let mut has_the_command = false;
    while let Some(word) = typed.next() {
        match word.split('=').next().unwrap_or_default() {
            "-C" | "--account" | "--prefer" if !word.contains('=') => _ = typed.next(),
            "--account" | "--prefer" | "--global" | "--json" | "--compact" | "--dry-run" => {}
            "init" if !has_the_command => has_the_command = true,
            flag if flag.starts_with("-C") => {}
            // A pack's address may hold a password.
            _ if word.contains("://") && word.contains('@') => {
                kept.push(
                    if word.starts_with("--") {
                        "--pack SOURCE"
                    } else {
                        "SOURCE"
                    }
                    .into(),
                );
            }
            _ => kept.push(words::shell_word(&word)),
        }
    }
    kept.join(" ")
}

fn unknown(what: &str, name: &str, valid: &[&str]) -> Error {
    let hint = words::suggestion(name, valid.iter().copied());
    let valid = valid.join(", ");
    Error::usage(format!("unknown {what} \"{name}\"{hint} (valid: {valid})"))
}

pub fn check_known(what: &str, name: &str, valid: &[&str]) -> Result<(), Error> {
    if !valid.contains(&name) {
        return Err(unknown(what, name, valid));
    }
    Ok(())
}

impl<'a> Session<'a> {
    pub fn new(world: &'a World, options: Options, command: String) -> Self {
        let env = &world.env;
        let allows_colour = env.get("NO_COLOR").is_none() && env.get("TERM") != Some("dumb");
        let style = |is_terminal: bool, terminal: fn() -> Term| Style {
            in_colour: match options.color {
                Colour::Auto => is_terminal && allows_colour,
                colour => colour == Colour::Always,
            },
            // An agent may read from a terminal too, and expects each message on one line.
            columns: (is_terminal && !crate::hosts::is_run_by_an_agent(&world.hosts, env))
                .then(|| Some(terminal().size_checked()?.1.into()))
                .flatten(),
        };
        let printer = Printer {
            results: style(std::io::stdout().is_terminal(), Term::stdout),
            logs: style(std::io::stderr().is_terminal(), Term::stderr),
        };
        Self {
            world,
            options,
            printer,
            command,
            named_folder: None,
        }
    }

    /// The facts of every host, in the registry's order.
    pub fn facts(&self) -> impl Iterator<Item = &'static Facts> {
        self.world.hosts.iter().map(|&host| host.facts())
    }

    /// Prints a plain line on stderr.
    pub fn log(&self, text: impl AsRef<str>) {
        self.printer.log_line(Tone::Plain, text);
    }

    /// Resolves a path from the command line against the `-C` folder.
    pub fn path(&self, path: &Path) -> PathBuf {
        let folder = self.options.folder.as_ref();
        folder.map_or_else(|| path.to_path_buf(), |folder| folder.join(path))
    }

    pub fn place(&self) -> Result<Place, Error> {
        if let Some(home) = &self.world.home {
            return Ok(Place {
                start: home.top().to_owned(),
                root: home.folder.clone(),
                has_project: true,
            });
        }
        let folder = self.options.folder.as_deref().unwrap_or(Path::new("."));
        Place::around(folder, &self.world.env)
    }

    /// The project at `root`, which must have been set up.
    pub fn project(&self, root: &Path) -> Result<Project<'a>, Error> {
        let project = Project::open(self.world, root)?;
        if project.exists {
            return Ok(project);
        }
        let message = if self.options.global {
            "you have no personal set-up yet; run `agentlay init --global`"
        } else if crate::pipeline::is_local_in_another_worktree(&project) {
            "this worktree has no set-up yet, and another worktree has a local one; run `agentlay init --local`"
        } else if super::setup::has_a_first_account(&self.world.env) {
            "there is no agentlay project here; add --global to work on your own set-up, or run `agentlay init` in a project"
        } else {
            "there is no agentlay project here; run `agentlay init` to set one up"
        };
        Err(Error::new(ErrorCode::NoProject, message))
    }

    /// Returns a copy of the session that also knows the hosts declared by the user and by the project at `root`.
    pub fn at(&self, root: &Path) -> Result<Self, Error> {
        Ok(Self::new(
            self.world.at(root)?,
            self.options.clone(),
            self.command.clone(),
        ))
    }

    /// Like `at`, for a run that removes the hosts that it `drops`.
    pub fn dropping(&self, root: &Path, drops: impl Fn(&str) -> bool) -> Result<Self, Error> {
        let world = self.world.dropping(root, drops)?;
        Ok(Self::new(world, self.options.clone(), self.command.clone()))
    }

    pub fn host(&self, id: &str) -> Result<&'static dyn Host, Error> {
        let host = self.world.host(id);
        host.ok_or_else(|| unknown("host", id, &self.world.host_ids()))
    }

    /// Rewrites a plan's paths and commands for display. The result can no longer be applied.
    pub fn shown(&self, mut plan: Plan) -> Plan {
        match self.command.as_str() {
            "init" => answer_with_init(&mut plan.findings),
            _ => self.narrow_answers(&mut plan.findings),
        }
        for text in plan.messages.iter_mut().chain(&mut plan.alerts) {
            *text = self.as_typed_here(text);
        }
        if let Some(home) = &self.world.home {
            crate::report::home::respell_plan(home, &mut plan);
        }
        plan
    }

    /// If there are several questions, makes the commands in each fix answer only that fix's question.
    fn narrow_answers(&self, findings: &mut [Finding]) {
        if findings
            .iter()
            .filter(|finding| !finding.asked_about.is_empty())
            .count()
            < 2
        {
            return;
        }
        let here = self
            .place()
            .ok()
            .filter(|_| self.world.home.is_none())
            .and_then(|place| RelPath::below(&place.root, &place.start))
            .unwrap_or(RelPath::ROOT);
        let name = |target: &Target| {
            let file = words::shell_path(&target.path.seen_from(&here));
            match &target.part {
                Part::Server(name) => {
                    format!("{file} {}", words::shell_word(&format!("mcp:{name}")))
                }
                _ => file,
            }
        };
        for finding in findings.iter_mut().filter(|it| !it.asked_about.is_empty()) {
            let subject = Vec::from_iter(finding.asked_about.iter().map(name)).join(" ");
            finding.fix = finding.fix.replace(
                "agentlay sync --prefer",
                &format!("agentlay sync {subject} --prefer"),
            );
        }
    }

    pub fn report(&self, plan: &Plan, detail: Detail) -> Report {
        Report {
            detail,
            dry_run: self.options.dry_run,
            ..Report::new(&self.command, plan, &self.world.env, !self.options.compact)
        }
    }

    /// Returns the flags that select this run's personal set-up, with a leading space. In a project it is empty.
    pub fn flags(&self) -> String {
        self.world
            .home
            .as_ref()
            .map_or(String::new(), |home| format!(" {}", home.flags))
    }

    /// Adds `-C` to the commands in `text`, so that they work on this run's project from the user's current folder.
    fn as_typed_here(&self, text: &str) -> String {
        if self.options.global {
            return text.to_owned();
        }
        // An answer repeats `init` with its path.
        let named = self
            .named_folder
            .as_ref()
            .filter(|_| !text.contains(" --prefer "));
        let folder = named
            .or(self.options.folder.as_ref())
            .cloned()
            .unwrap_or_default();
        // The paths in a git command start at the project's root.
        let root = || match self.place().map(|place| place.subfolder()) {
            Ok(below) if named.is_none() && !below.is_root() => {
                folder.join(RelPath::ROOT.seen_from(&below))
            }
            _ => folder.clone(),
        };
        crate::report::with_folder(text, |program| {
            let folder = if program == "git" {
                root()
            } else {
                folder.clone()
            };
            (folder != Path::new("")).then(|| words::shell_path(&folder.to_string_lossy()))
        })
    }

    /// Makes the commands in an error's message work on what this run was about.
    pub fn with_its_flags(&self, message: &str) -> String {
        match &self.world.home {
            Some(home) => crate::report::home::with_flags(home, message),
            None => self.as_typed_here(message),
        }
    }

    pub fn steps(&self, steps: &[Step]) -> Screen {
        let runnable = steps
            .iter()
            .map(|step| Step::advice(self.as_typed_here(&step.message)));
        Step::show(&Vec::from_iter(runnable))
    }

    pub fn print_report(&self, mut report: Report) {
        let steps = report
            .next
            .iter_mut()
            .flat_map(|step| step.command.iter_mut().chain([&mut step.message]));
        for text in steps.chain(report.findings.iter_mut().map(|finding| &mut finding.fix)) {
            *text = self.as_typed_here(text);
        }
        self.printer.raw(&report.to_bytes(self.options.compact));
    }

    /// Returns the default next step for a run that has changes and no more specific advice.
    pub fn step_after_changes(&self) -> Step {
        match &self.world.home {
            _ if self.options.dry_run => {
                Step::advice("To make these changes, run the same command without --dry-run.")
            }
            Some(home) if self.command != "undo" => Step::advice(format!(
                "Nothing more is needed. If the changes are wrong, `agentlay undo {}` takes them back.",
                home.flags
            )),
            Some(_) => Step::advice("Nothing more is needed."),
            None => Step::with_command(
                "Review the changes with `git status`, and commit those that it shows.",
            ),
        }
    }

    pub fn findings<'f>(&self, findings: impl IntoIterator<Item = &'f Finding>) -> Screen {
        let is_verbose = self.options.verbose;
        let shown = findings
            .into_iter()
            .filter(|finding| is_verbose || !finding.is_quiet());
        let runnable = Vec::from_iter(shown.map(|finding| Finding {
            fix: self.as_typed_here(&finding.fix),
            ..finding.clone()
        }));
        crate::report::plan::findings(&runnable, is_verbose)
    }

    /// Prints the result of a command that changes nothing.
    pub fn answer(&self, findings: Vec<Finding>, screen: &Screen, detail: Detail) -> Exit {
        self.answer_with_steps(findings, screen, detail, Vec::new())
    }

    /// Like `answer`, and adds `steps` to `next` in the JSON. For text output, `screen` must already give that advice.
    pub fn answer_with_steps(
        &self,
        findings: Vec<Finding>,
        screen: &Screen,
        detail: Detail,
        steps: Vec<Step>,
    ) -> Exit {
        let mut plan = Plan {
            findings,
            ..Plan::default()
        };
        plan.tidy();
        if self.options.json {
            let mut report = self.report(&plan, detail);
            report.next.extend(steps);
            self.print_report(report);
        } else {
            self.printer
                .result(screen.clone().section(self.findings(&plan.findings)));
        }
        Exit::of(&plan.findings)
    }

    /// Prints the contents of a file unchanged, so that they can be redirected. With `--json`, they go in `text`.
    pub fn print_file(&self, bytes: &[u8]) -> Exit {
        if self.options.json {
            let text = String::from_utf8_lossy(bytes).into_owned();
            return self.answer(Vec::new(), &Screen::default(), Detail::Text { text });
        }
        self.printer.raw(bytes);
        Exit::Done
    }
}
