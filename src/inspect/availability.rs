//! Deciding whether an entry is available in a host, judged by the files that the host would read now.

mod rules;
mod servers;

use super::listing::{Reason, Unavailable, because};
use crate::catalog::policy::{Policy, is_off};
use crate::catalog::servers::convert;
use crate::catalog::verdicts::rejection;
use crate::catalog::{Body, Entry, place_of};
use crate::catalog::{launch, server_secrets::doubtful_value};
use crate::hosts::{ConfigFile, Host, Rejection};
use crate::model::{Callers, Definition, Kind, Origin, Problem, Provenance, RelPath};
use crate::produce::entries::model;
use crate::produce::entries::translate;
use crate::project::Inputs;
use crate::text::front_matter::Page;
use serde_json::Value;
use std::cell::OnceCell;
use std::collections::HashMap;

/// One host, with what it reads in the project.
pub struct Reader<'a> {
    inputs: &'a Inputs<'a>,
    pub host: &'static dyn Host,
    pub policy: Policy<'a>,
    /// Each MCP config file that the host reads, in order of precedence, with its servers and any reason why the host
    /// refuses the file.
    server_files: OnceCell<Vec<(RelPath, Value, Option<String>)>>,
    translations: OnceCell<HashMap<&'a RelPath, Vec<&'a RelPath>>>,
    /// The instruction text that the host loads at startup.
    instructions: OnceCell<String>,
    stopped_by: OnceCell<Option<(RelPath, Problem)>>,
}

impl<'a> Reader<'a> {
    pub fn new(inputs: &'a Inputs<'a>, host: &'static dyn Host) -> Self {
        let policy = Policy::read(&inputs.draft, host, None)
            .with_personal_file()
            .with_home(&inputs.project.world.env);
        Self::under(policy, inputs, host)
    }

    /// Returns the host as every clone has it. A personal settings file counts only if git tracks it.
    pub fn in_every_clone(inputs: &'a Inputs<'a>, host: &'static dyn Host) -> Self {
        let mut policy = Policy::read(&inputs.draft, host, None);
        let personal = host.facts().personal_policy.map(RelPath::from_trusted);
        if personal.is_some_and(|file| inputs.project.tree.git.tracks(&file)) {
            policy = policy.with_personal_file();
        }
        Self::under(policy, inputs, host)
    }

    fn under(policy: Policy<'a>, inputs: &'a Inputs<'a>, host: &'static dyn Host) -> Self {
        Self {
            inputs,
            host,
            policy,
            server_files: OnceCell::new(),
            translations: OnceCell::new(),
            instructions: OnceCell::new(),
            stopped_by: OnceCell::new(),
        }
    }

    /// Returns the config file in a folder that keeps the host from starting there, with its fault.
    pub fn stopping_config(&self, folder: &RelPath) -> Option<(RelPath, Problem)> {
        let configs = self.host.facts().configs;
        // A host skips a faulty file of hooks.
        let fatal = configs
            .project
            .iter()
            .filter(|name| !configs.runs_without_them && !name.ends_with("hooks.json"));
        fatal.map(|name| folder.child(name)).find_map(|path| {
            let bytes = self.inputs.draft.get(&path)?.bytes;
            let exists = |named: &str| {
                named.starts_with(['~', '/'])
                    || path
                        .parent()
                        .join(named)
                        .is_none_or(|file| self.inputs.draft.read(&file) != Ok(None))
            };
            let file = ConfigFile {
                exists: &exists,
                ..ConfigFile::alone(path.as_str(), self.inputs.root, &bytes)
            };
            let problem = file
                .refusal(self.host)
                .or_else(|| self.host.lacks_in_this_checkout(&file))?;
            Some((path, problem))
        })
    }

    /// Returns the file in the project's root that keeps the host from starting, with its fault.
    pub fn stopped_by(&self) -> Option<&(RelPath, Problem)> {
        let in_entries = |kind| {
            let entries = self.host.facts().entry_folder(kind)?;
            let folders = [entries.folder, entries.alias]
                .into_iter()
                .filter(|folder| !folder.is_empty());
            let files = folders.filter_map(|folder| {
                self.inputs
                    .files()
                    .files_below(&RelPath::from_trusted(folder))
                    .ok()
            });
            let mut own = files
                .flatten()
                .filter(|path| path.extension() == Some(entries.extension));
            own.find_map(
                |path| match rejection(self.inputs, self.host, kind, &path)? {
                    Rejection::Fatal(problem) => Some((path, problem)),
                    Rejection::Dropped(_) => None,
                },
            )
        };
        let find = || {
            self.stopping_config(&RelPath::ROOT).or_else(|| {
                [Kind::Subagent, Kind::Command]
                    .into_iter()
                    .find_map(in_entries)
            })
        };
        self.stopped_by.get_or_init(find).as_ref()
    }

    pub fn show(&self, path: &RelPath) -> String {
        self.inputs.project.tree.show(path)
    }

    fn switched_off(&self) -> Option<Unavailable> {
        because(Reason::SwitchedOff, "this host's settings switch it off")
    }

    pub fn switched_off_skill(&self, name: &str) -> Option<Unavailable> {
        self.switched_off().filter(|_| {
            self.policy.skill_callers(name) == Callers::Nobody || self.policy.has_skills_off()
        })
    }

    fn switches_subagent_off(&self, entry: &Entry) -> bool {
        entry.kind == Kind::Subagent && self.policy.switches_subagent_off(&entry.name)
    }

    fn is_off_in_a_source(&self, entry: &Entry) -> bool {
        let mut sources = self.inputs.sources();
        sources.any(|host| Self::in_every_clone(self.inputs, host).switches_subagent_off(entry))
    }

    pub fn not_there(&self) -> Option<Unavailable> {
        // A host with no files of its own reads another host's, so that host's profile is the one to choose.
        let host = match self.host.facts().also_reads.first() {
            Some((_, id)) if !self.host.facts().has_files() => {
                self.inputs.project.world.host(id).unwrap_or(self.host)
            }
            _ => self.host,
        };
        if self.inputs.is_chosen(host) || !host.facts().has_files() {
            return because(
                Reason::NotSynced,
                "it is not in this host's folders; run `agentlay sync`, and if it stays out, see `exclude` and `agentlay check --verbose`",
            );
        }
        because(
            Reason::ProfileNotChosen,
            format!("add {} to `tools`", host.facts().id),
        )
    }

    fn translations_of(&self, source: &RelPath) -> &[&'a RelPath] {
        let index = || {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (target, receipt) in self.inputs.ledger.iter() {
                if let Provenance::Translation { of, .. } = &receipt.provenance {
                    index.entry(of).or_default().push(&target.path);
                }
            }
            index
        };
        self.translations
            .get_or_init(index)
            .get(source)
            .map_or(&[], Vec::as_slice)
    }

    /// Returns whether a file-based entry is unavailable, and why. The outer `None` means that the host reads neither
    /// the entry's file nor a translation of it.
    fn file(&self, entry: &Entry, payload_files: &[RelPath]) -> Option<Option<Unavailable>> {
        let (inputs, facts, kind) = (self.inputs, self.host.facts(), entry.kind);
        let is_read = |path: &&RelPath| {
            let is_in_its_folders = match place_of(&inputs.project.world.hosts, path) {
                Some((owner, ..)) => facts.reads_from(owner.facts(), kind),
                None if *path == &entry.path => entry
                    .owner
                    .is_some_and(|owner| owner.facts().id == facts.id),
                // A rule that is invoked on demand is translated into a skill.
                None => facts
                    .skills
                    .folders
                    .iter()
                    .any(|folder| path.inside(folder).is_some()),
            };
            is_in_its_folders && inputs.draft.is_file(path) && self.host.overlooks(path).is_none()
        };
        let mut files = self
            .translations_of(&entry.path)
            .iter()
            .copied()
            .chain([&entry.path])
            .chain(payload_files)
            .filter(is_read)
            .peekable();
        let first = *files.peek()?;
        if first.name() == crate::hosts::skills::SKILL_FILE
            && let Some(off) = self.switched_off_skill(first.parent().name())
        {
            return Some(Some(off));
        }
        let fault = |path: &RelPath| {
            place_of(&inputs.project.world.hosts, path)
                .and_then(|_| rejection(inputs, self.host, kind, path))
        };
        let is_its_own = entry
            .owner
            .is_some_and(|owner| owner.facts().id == facts.id);
        Some(
            match files
                .map(fault)
                .collect::<Option<Vec<_>>>()
                .and_then(|faults| faults.into_iter().next())
            {
                Some(Rejection::Dropped(problem) | Rejection::Fatal(problem)) => {
                    because(Reason::Broken, problem.cause)
                }
                None if kind == Kind::Subagent
                    && inputs.draft.get(first).is_some_and(|file| {
                        self.host.knows_no_tool_of(&Page::parse(&file.bytes))
                    }) =>
                {
                    because(
                        Reason::Broken,
                        "this host knows none of its tools, and refuses to start it",
                    )
                }
                None if is_its_own
                    && matches!(entry.body, Body::SwitchedOff)
                    && !self.policy.lacks_a_dropped_file
                    || self.switches_subagent_off(entry) =>
                {
                    self.switched_off()
                }
                None if is_its_own
                    && !entry
                        .path
                        .as_str()
                        .ends_with(facts.entry_folder(kind)?.extension)
                    && let Body::Broken(problem) = &entry.body =>
                {
                    because(Reason::Broken, &problem.cause)
                }
                None => None,
            },
        )
    }

    /// Returns the subagent's model, as stated in the file that this host reads.
    pub fn model_of(&self, entry: &Entry) -> Option<String> {
        let (hosts, facts) = (&self.inputs.project.world.hosts, self.host.facts());
        let files = self
            .translations_of(&entry.path)
            .iter()
            .copied()
            .chain([&entry.path]);
        let placed = files.filter_map(|path| Some((place_of(hosts, path)?.0.facts(), path)));
        let (_, path) = placed
            .filter(|(owner, _)| facts.reads_from(owner, Kind::Subagent))
            .min_by_key(|(owner, _)| owner.id != facts.id)?;
        model::stated_in(self.inputs.files(), path)
    }

    /// Returns why the host lacks an entry, or `None` if it has the entry. This does not handle skills.
    pub fn lacks(&self, entry: &Entry, payload_files: &[RelPath]) -> Option<Unavailable> {
        let (inputs, facts, kind) = (self.inputs, self.host.facts(), entry.kind);
        let is_its_own = entry
            .owner
            .is_some_and(|owner| owner.facts().id == facts.id);
        let elsewhere = || because(Reason::OtherHost, "it is in another host's folder");
        if entry.origin == Origin::User {
            let is_banned =
                kind == Kind::Mcp && is_off(&self.policy.server_limits(&entry.name, &Value::Null));
            return if is_its_own {
                self.switched_off().filter(|_| is_banned)
            } else {
                elsewhere()
            };
        }
        if kind == Kind::Rule && self.policy.hides_rule(&entry.path) {
            return self.switched_off();
        }
        let found = if kind == Kind::Mcp {
            self.server(entry)
        } else {
            self.file(entry, payload_files)
        };
        if let Some(verdict) = found {
            return verdict;
        }
        let is_payload = entry.origin == Origin::Payload;
        let is_borrowed = entry
            .owner
            .is_some_and(|owner| facts.reads_from(owner.facts(), kind));
        match (&entry.body, kind) {
            (_, Kind::Command) if is_payload && !facts.takes_payload_commands => because(
                Reason::KindUnsupported,
                format!(
                    "{} needs none of agentlay's commands, because it starts the skill of the same name",
                    facts.name
                ),
            ),
            (_, Kind::Subagent) if is_payload && !facts.is_main => because(
                Reason::KindUnsupported,
                "only the main hosts get agentlay's own subagent",
            ),
            (_, Kind::Subagent) if is_payload && self.is_off_in_a_source(entry) => because(
                Reason::SwitchedOff,
                "the settings of a source host switch it off",
            ),
            _ if is_payload => self.not_there(),
            (Body::Defined(Definition::Rule(rule)), _)
                if !inputs.is_private(&entry.path) && self.is_told_of(entry, rule) =>
            {
                None
            }
            _ if is_borrowed && let Some(cause) = self.host.overlooks(&entry.path) => {
                because(Reason::NotTranslatable, cause)
            }
            _ if let Some(cause) = self
                .translations_of(&entry.path)
                .iter()
                .find_map(|path| self.host.overlooks(path)) =>
            {
                because(Reason::NotTranslatable, cause)
            }
            _ if !entry.owner.is_some_and(|owner| inputs.is_source(owner)) => elsewhere(),
            (Body::Broken(problem), _) => because(Reason::Broken, &problem.cause),
            (Body::Unreadable(finding), _) => because(Reason::Broken, &finding.message),
            (Body::SwitchedOff, _) => {
                because(Reason::SwitchedOff, "its source marks it as switched off")
            }
            (Body::File | Body::Skill(_), _) => because(
                Reason::OtherHost,
                "it is defined in a way that only its own host supports",
            ),
            _ if inputs.is_private(&entry.path) && inputs.is_chosen(self.host) => because(
                Reason::NotTranslatable,
                "git ignores its file, so it is not shared",
            ),
            (Body::Defined(definition @ Definition::Rule(rule)), _) => {
                match translate(self.host, definition) {
                    Some((path, _)) if inputs.draft.is_file(&path) => {
                        because(Reason::Shadowed, format!("by {path}"))
                    }
                    _ => self.lacks_rule(entry, rule),
                }
            }
            _ if !facts.takes(kind)
                && !facts
                    .also_reads
                    .iter()
                    .any(|(borrowed, _)| *borrowed == kind) =>
            {
                because(
                    Reason::KindUnsupported,
                    format!(
                        "agentlay has no place for a project's {} entries in {}",
                        kind.name(),
                        facts.name
                    ),
                )
            }
            (Body::Server { server, .. }, _) => match launch::call_for(inputs, server).map_or_else(
                || {
                    (
                        doubtful_value(inputs.root, server),
                        convert(self.host, server),
                    )
                },
                |call| (None, convert(self.host, &call)),
            ) {
                (Some(value), _) => because(
                    Reason::NotTranslatable,
                    format!("it may have a secret in {value}"),
                ),
                (_, Err(cause)) => because(Reason::NotTranslatable, cause),
                _ if let Some(why) = self.takes_no_server() => Some(why),
                _ if !server.limits.is_empty() && inputs.is_chosen(self.host) => because(
                    Reason::NotTranslatable,
                    "this host has no copy that keeps the server's limits; `agentlay check` says why",
                ),
                _ => self.not_there(),
            },
            (Body::Defined(definition), _) => match translate(self.host, definition) {
                Some((path, _)) if inputs.is_excluded(&path) => {
                    because(Reason::KeptFromHost, format!("{path} is in `exclude`"))
                }
                Some((path, _)) if inputs.draft.is_file(&path) && facts.takes(kind) => {
                    because(Reason::Shadowed, format!("by {path}"))
                }
                _ => self.not_there(),
            },
        }
    }
}
