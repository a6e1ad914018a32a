//! Everything that planning reads. Only the engine holds it mutably.

use super::{Files, Project, Revision};
use crate::disk::{Draft, Patterns};
use crate::hosts::Host;
use crate::model::{Code, Config, Finding, Kind, Lock, Part, RelPath, Root, Target};
use crate::patch::text::Text;

pub struct Inputs<'a> {
    pub root: Root,
    pub project: &'a Project<'a>,
    /// The choices to end up with.
    pub config: Config,
    pub chosen: Vec<&'static dyn Host>,
    /// False while agentlay is taken out. Then not even the neutral core is wanted.
    pub wants_core: bool,
    pub excluded: Patterns,
    pub draft: Draft<'a>,
    pub lock: Lock,
}

impl<'a> Inputs<'a> {
    pub fn new(project: &'a Project<'a>, config: &Config) -> Self {
        Self {
            root: Root::Project,
            project,
            config: config.clone(),
            chosen: project.hosts_of(config),
            wants_core: true,
            excluded: Patterns::parse(config.exclude.join("\n").as_bytes()),
            draft: Draft::new(&project.tree),
            lock: project.lock.clone(),
        }
    }

    /// The project with the choices that it has stored.
    pub fn stored(project: &'a Project<'a>) -> Self {
        Self::new(project, &project.config)
    }

    pub fn files(&self) -> Files<'_> {
        self.files_at(Revision::Draft)
    }

    pub fn files_at<'r>(&'r self, revision: Revision<'r>) -> Files<'r> {
        Files {
            draft: &self.draft,
            revision,
        }
    }

    pub fn target(&self, path: &RelPath, part: Part) -> Target {
        Target {
            root: self.root,
            path: path.clone(),
            part,
        }
    }

    pub fn is_chosen(&self, host: &dyn Host) -> bool {
        self.chosen
            .iter()
            .any(|chosen| chosen.facts().id == host.facts().id)
    }

    pub fn is_excluded(&self, path: &RelPath) -> bool {
        self.excluded.covers(path, false)
    }

    pub fn excludes_entry(&self, kind: Kind, name: &str) -> bool {
        let verdict = |pattern: &str| self.excluded.verdict(pattern, true);
        !self.config.exclude.is_empty()
            && verdict(&format!("{}:{name}", kind.name())).or_else(|| verdict(name)) == Some(true)
    }

    pub fn text(&self, path: &RelPath) -> Result<Option<Text>, Finding> {
        let content = self.draft.read(path).map_err(|error| error.finding(path))?;
        let text = content
            .map(|content| Text::decode(&content.bytes))
            .transpose();
        text.map_err(|problem| problem.in_file(Code::FileRefused, path))
    }
}
