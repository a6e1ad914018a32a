//! Everything that planning reads. Only the engine holds it mutably.

use super::{Files, Project, Revision};
use crate::disk::{Draft, Patterns};
use crate::document::Document;
use crate::hosts::{Host, Hosts};
use crate::ledger::Checkout;
use crate::ledger::Ledger;
use crate::model::Audience;
use crate::model::Target;
use crate::model::{CONFIG_PATH, Code, Config, Finding, Kind, Provenance, RelPath, Root};
use crate::text::Text;
use std::borrow::Cow;

pub struct Inputs<'a> {
    pub root: Root,
    pub project: &'a Project<'a>,
    /// The config as it will be after this run.
    pub config: Config,
    pub chosen: Vec<&'static dyn Host>,
    /// False during `uninstall`, when not even the neutral core is wanted.
    pub wants_core: bool,
    pub excluded: Patterns,
    pub draft: Draft<'a>,
    /// The catalog needs this to tell sources from outputs. A producer asks only whether something is an output.
    pub ledger: Ledger,
}

/// Returns the patterns of `exclude`, followed by the places that another account uses. Those come last so that no `!`
/// pattern can bring them back.
fn exclusions(project: &Project, config: &Config) -> Patterns {
    let shared = project
        .world
        .account
        .iter()
        .flat_map(|account| &account.shared);
    let lines = config
        .exclude
        .iter()
        .cloned()
        .chain(shared.map(|place| format!("/{}", place.path)));
    Patterns::parse(Vec::from_iter(lines).join("\n").as_bytes())
}

impl<'a> Inputs<'a> {
    pub fn new(project: &'a Project<'a>, config: &Config, ledger: Ledger) -> Self {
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
            excluded: exclusions(project, config),
            draft: Draft::new(&project.tree),
            ledger,
        }
    }

    /// Returns the inputs for the project's stored config and ledger.
    pub fn stored(project: &'a Project<'a>) -> Self {
        Self::new(project, &project.config, project.ledger().clone())
    }

    pub fn checkout(&self) -> Checkout<'_> {
        self.project.checkout(&self.config)
    }

    pub fn files(&self) -> Files<'_> {
        self.files_at(Revision::Draft)
    }

    pub fn files_at<'r>(&'r self, revision: Revision<'r>) -> Files<'r> {
        Files {
            draft: &self.draft,
            revision,
            ignores_filters: false,
        }
    }

    /// Returns the inputs under another revision's config, or `None` if that config chooses the
    /// same hosts, entries and models.
    pub fn as_chosen_in(&self, files: Files) -> Option<Self> {
        let config = match files.revision {
            Revision::Draft => return None,
            Revision::Disk => self.project.config.clone(),
            Revision::Index | Revision::Commit(_) => {
                let bytes = files.read(&RelPath::from_trusted(CONFIG_PATH)).ok()??;
                super::config::parse(&Text::lf_of(&bytes)?, &self.project.world.host_ids()).ok()?
            }
        };
        let now = &self.config;
        let differs = (&config.from, &config.tools) != (&now.from, &now.tools)
            || (&config.exclude, &config.entries, &config.models)
                != (&now.exclude, &now.entries, &now.models);
        differs.then(|| Self::new(self.project, &config, Ledger::default()))
    }

    /// Returns the hosts as they were at the revision of `files`, since a team's host file changes like any source.
    pub fn hosts_in(&self, files: Files) -> Cow<'_, Hosts> {
        let hosts = &self.project.world.hosts;
        let is_in_git = matches!(files.revision, Revision::Index | Revision::Commit(_));
        if is_in_git && hosts.iter().any(|host| host.facts().is_custom) {
            return self.project.past_hosts.at(files, hosts).into();
        }
        hosts.into()
    }

    /// Whether agentlay set the `model` in a translation, as opposed to a person adding it.
    pub fn sets_model(&self, path: &RelPath) -> bool {
        matches!(
            self.ledger.of_file(path),
            Some(Provenance::Translation {
                sets_model: true,
                ..
            })
        )
    }

    /// Whether the hosts of another account read the neutral folder of skills too.
    pub fn shares_neutral_skills(&self) -> bool {
        self.project
            .world
            .account
            .as_ref()
            .is_some_and(|account| account.has_siblings)
    }

    /// Like `is_derived`, and for an earlier revision also counts the outputs that this run has removed.
    pub fn is_derived_in(&self, files: Files, path: &RelPath) -> bool {
        let before = || self.project.ledger().of_file(path);
        self.is_derived(path)
            || files.revision != Revision::Draft && before().is_some_and(Provenance::is_derived)
    }

    /// Whether a whole file is an output, and therefore no source.
    pub fn is_derived(&self, path: &RelPath) -> bool {
        self.ledger
            .of_file(path)
            .is_some_and(Provenance::is_derived)
    }

    pub fn is_output(&self, target: &Target) -> bool {
        self.ledger.get(target).is_some()
    }

    /// Whether the payload or a pack supplies this file.
    pub fn is_pinned(&self, path: &RelPath) -> bool {
        self.ledger.pins.files.contains_key(&Target::file(path))
    }

    /// The pack that installed a file.
    pub fn pack_of(&self, path: &RelPath) -> Option<&str> {
        self.ledger.pins.files.get(&Target::file(path))?.pack()
    }

    /// Whether agentlay has put anything into a settings file.
    pub fn has_output_in(&self, path: &RelPath) -> bool {
        self.ledger.in_file(path).next().is_some()
    }

    pub fn is_chosen(&self, host: &dyn Host) -> bool {
        self.chosen
            .iter()
            .any(|chosen| chosen.facts().id == host.facts().id)
    }

    /// Whether the host's own entries are shared with the others.
    pub fn is_source(&self, host: &dyn Host) -> bool {
        host.facts().is_internal || self.config.from.iter().any(|id| id == host.facts().id)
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

    /// Whether a profile writes entries of that kind for the host.
    pub fn serves(&self, host: &dyn Host, kind: Kind) -> bool {
        self.is_chosen(host) && host.facts().takes(kind)
    }

    /// Whether `host` gets an entry of `owner` without a translation of its own, by reading the source or the
    /// translation for another host.
    pub fn already_gets(&self, host: &dyn Host, owner: &dyn Host, kind: Kind, name: &str) -> bool {
        let through = |other: &&dyn Host| {
            other.facts().id != host.facts().id
                && self.serves(*other, kind)
                && self.config.gives(kind, name, other.facts().id)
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

    /// Adds patterns to the config's `exclude`.
    pub fn exclude(&mut self, patterns: Vec<String>) {
        self.config.exclude.extend(patterns);
        self.excluded = exclusions(self.project, &self.config);
    }

    pub fn is_excluded(&self, path: &RelPath) -> bool {
        self.excluded.covers(path, false)
    }

    pub fn excludes_entry(&self, kind: Kind, name: &str) -> bool {
        let verdict = |pattern: &str| self.excluded.verdict_on_name(pattern);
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

    /// Returns `name` as a path or, for `FOLDER/*.EXTENSION`, each such file below the folder.
    pub fn files_named(&self, name: &str) -> Vec<RelPath> {
        let Some((folder, ending)) = name.split_once("/*") else {
            return vec![RelPath::from_trusted(name)];
        };
        let mut files = self
            .files()
            .files_below(&RelPath::from_trusted(folder))
            .unwrap_or_default();
        files.retain(|path| path.as_str().ends_with(ending));
        files
    }

    /// Reads and parses a settings file. The `Text` keeps the encoding in which the file is saved.
    pub fn document(&self, path: &RelPath) -> Result<Option<(Text, Document)>, Finding> {
        let Some(text) = self.text(path)? else {
            return Ok(None);
        };
        match Document::parse(path, text.lf.clone()) {
            Ok(document) => Ok(Some((text, document))),
            Err(problem) => Err(problem.in_file(Code::FileRefused, path)),
        }
    }

    /// Returns who can read the file that a path resolves to. A path that leads out of the project counts as private.
    pub fn audience(&self, path: &RelPath) -> Audience {
        let real = self.draft.resolve(path);
        real.map_or(Audience::Checkout, |real| self.project.tree.audience(&real))
    }

    /// Returns the audience of `source` if its text must stay out of `target`.
    pub fn keeps_out_of(&self, source: &RelPath, target: &RelPath) -> Option<Audience> {
        // A path that leads out of the project is read by nobody who has only the project.
        let target = self.draft.resolve(target).ok()?;
        match self.draft.resolve(source) {
            Ok(source) => self.project.tree.keeps_out_of(&source, &target),
            Err(_) => (!self.project.tree.is_private(&target)).then_some(Audience::Checkout),
        }
    }

    /// Whether the file that a path leads to is kept out of version control.
    pub fn is_private(&self, path: &RelPath) -> bool {
        let real = self.draft.resolve(path);
        real.is_ok_and(|real| self.project.tree.is_private(&real))
    }
}
