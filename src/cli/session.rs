//! One run of one command.

use super::args::Options;
use crate::disk::Place;
use crate::hosts::Host;
use crate::model::{Error, ErrorCode, Finding, Plan, words};
use crate::project::{Project, World};
use crate::report::json::{Detail, Report};
use crate::report::{Printer, Screen};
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
}

impl<'a> Session<'a> {
    /// A path from the command line, taken from `-C`.
    pub fn path(&self, path: &Path) -> PathBuf {
        self.options
            .folder
            .as_ref()
            .map_or_else(|| path.to_path_buf(), |folder| folder.join(path))
    }

    pub fn place(&self) -> Result<Place, Error> {
        if let Some(home) = &self.world.home {
            return Ok(Place {
                start: home.top().to_owned(),
                root: home.folder.clone(),
                has_project: true,
            });
        }
        Place::around(
            self.options.folder.as_deref().unwrap_or(Path::new(".")),
            &self.world.env,
        )
    }

    /// The project at `root`, which must have been set up.
    pub fn project(&self, root: &Path) -> Result<Project<'a>, Error> {
        let project = Project::open(self.world, root)?;
        if project.exists {
            Ok(project)
        } else {
            Err(Error::new(
                ErrorCode::NoProject,
                if self.options.global {
                    "you have no set-up of your own yet; run `agentlay init --global`"
                } else {
                    "there is no agentlay project here; run `agentlay init` to set one up"
                },
            ))
        }
    }

    pub fn host(&self, id: &str) -> Result<&'static dyn Host, Error> {
        let ids = self.world.host_ids();
        let unknown = || {
            format!(
                "unknown host \"{id}\"{} (valid: {})",
                words::suggestion(id, ids.iter().copied()),
                ids.join(", ")
            )
        };
        self.world.host(id).ok_or_else(|| Error::usage(unknown()))
    }

    /// A plan as it is shown. It can no longer be applied.
    pub fn shown(&self, mut plan: Plan) -> Plan {
        self.world
            .home
            .iter()
            .for_each(|home| crate::report::home::respell_plan(home, &mut plan));
        plan
    }

    pub fn report(&self, plan: &Plan, detail: Detail) -> Report {
        Report {
            detail,
            dry_run: self.options.dry_run,
            ..Report::new(&self.command, plan, &self.world.env)
        }
    }

    pub fn findings<'f>(&self, findings: impl IntoIterator<Item = &'f Finding>) -> Screen {
        crate::report::plan::findings(findings, self.options.verbose)
    }

    /// Prints the result of a command that changes nothing.
    pub fn answer(&self, findings: Vec<Finding>, screen: &Screen, detail: Detail) -> Exit {
        let mut plan = Plan {
            findings,
            ..Plan::default()
        };
        plan.tidy();
        if self.options.json {
            self.printer.raw(&self.report(&plan, detail).to_bytes());
        } else {
            self.printer
                .result(screen.clone().section(self.findings(&plan.findings)));
        }
        Exit::of(&plan.findings)
    }

    /// Prints bytes that are meant for a file.
    pub fn print_file(&self, bytes: &[u8]) -> Exit {
        if self.options.json {
            return self.answer(
                Vec::new(),
                &Screen::default(),
                Detail::Text {
                    text: String::from_utf8_lossy(bytes).into_owned(),
                },
            );
        }
        self.printer.raw(bytes);
        Exit::Done
    }
}
