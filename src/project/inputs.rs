//! Everything that planning reads. Only the engine holds it mutably.

use super::{Files, Project, Revision};
use crate::disk::{Draft, Patterns};
use crate::hosts::Host;
use crate::model::{Code, Config, Edition, Finding, Kind, Lock, Part, RelPath, Root, Target};
use crate::text::Text;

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
            root: if project.tree.home.is_some() {
                Root::Home
            } else {
                Root::Project
            },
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

    /// Whether the host's own entries are shared with the others.
    pub fn is_source(&self, host: &dyn Host) -> bool {
        self.config.from.iter().any(|id| id == host.facts().id)
    }

    /// The hosts whose entries are shared, in the registry's order.
    pub fn sources(&self) -> impl Iterator<Item = &'static dyn Host> {
        self.project
            .world
            .hosts
            .iter()
            .copied()
            .filter(|host| self.is_source(*host))
    }

    /// Whether a profile writes entries of that kind for the host. Release 0.1 did so only for the main ones.
    pub fn serves(&self, host: &dyn Host, kind: Kind) -> bool {
        self.is_chosen(host)
            && host.facts().takes(kind)
            && (host.facts().is_main_profile() || self.lock.edition() == Edition::Current)
    }

    /// Whether the host gets an entry of `owner`'s with no file of its own: from the source, or from another profile.
    pub fn already_gets(&self, host: &dyn Host, owner: &dyn Host, kind: Kind) -> bool {
        let through = |other: &&dyn Host| {
            other.facts().id != host.facts().id
                && self.serves(*other, kind)
                && host.facts().reads_from(other.facts(), kind)
                && other.facts().is_main_profile()
        };
        host.facts().reads_from(owner.facts(), kind) || self.chosen.iter().any(through)
    }

    /// Whether `--local` rules out a change to this file.
    pub fn is_off_limits(&self, path: &RelPath) -> bool {
        self.config.local
            && self
                .draft
                .resolve(path)
                .is_ok_and(|real| self.project.tree.cannot_hide(&real))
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
