//! The files beside a host's entries that ban or limit them, such as `.claude/settings.json`.

mod personal;
mod switches;

pub use personal::personal_data;
pub use switches::switches_off_rule;

use crate::disk::{Draft, ReadError};
use crate::document::json::members;
use crate::document::{Document, paragraphs};
use crate::guards::powers::ToolAccess;
use crate::hosts::{ConfigFile, Host, Hosts, MAIN_AGENT_KEY, limits};
use crate::ledger::Ledger;
use crate::model::guard::Slot;
use crate::model::pack::GUARD_HOST;
use crate::model::{Code, Part, RelPath, Root, ServerLimits, Subagent};
use crate::project::Inputs;
use crate::text::front_matter::Page;
use crate::text::{Text, is_blank};
use serde_json::Value;

/// A policy file whose rules are not known.
pub struct Unknown {
    pub path: RelPath,
    /// `Code::FileRefused` if it cannot be read, and `Code::EntryBroken` if it does not parse.
    pub code: Code,
    pub cause: String,
    text: Option<String>,
}

impl Unknown {
    fn broken(path: RelPath, cause: String, text: Option<String>) -> Self {
        Self {
            path,
            code: Code::EntryBroken,
            cause,
            text,
        }
    }
}

const EMPTY: &str = "is empty, and may have lost its contents";

pub struct Policy<'a> {
    draft: &'a Draft<'a>,
    host: &'static dyn Host,
    /// The path and contents of each policy file. A personal file has no path here.
    files: Vec<(Option<RelPath>, Value)>,
    /// Packs' rules and the dialect that reads them, if it is not the host's. They then count only for servers.
    of_packs: Option<(&'static dyn Host, Vec<Value>)>,
    pub unknown: Option<Unknown>,
    /// Whether the host ignores one of the files because of a fault in it, so that its bans have no effect.
    pub lacks_a_dropped_file: bool,
}

fn paths_of(draft: &Draft, host: &dyn Host) -> Vec<RelPath> {
    let names = host.facts().policy_files;
    let paths = |name: &&str| {
        let (folder, rest) = match name.strip_prefix("./") {
            Some(rest) => (
                draft.tree.place(&RelPath::from_trusted(names[0])).parent(),
                rest,
            ),
            None => (RelPath::default(), *name),
        };
        let Some((inner, ending)) = rest.split_once("/*") else {
            return vec![folder.child(rest)];
        };
        let folder = folder.child(inner);
        let listing = draft.list(&folder).unwrap_or_default();
        listing
            .iter()
            .filter(|(name, _)| name.ends_with(ending))
            .map(|(name, _)| folder.child(name))
            .collect()
    };
    names.iter().flat_map(paths).collect()
}

/// Whether an empty file has text in the last commit. Personal files have no git history, so they are assumed to have
/// had text. An empty TOML file never counts.
fn was_emptied(draft: &Draft, path: &RelPath) -> bool {
    let git = &draft.tree.git;
    let committed = || git.read_at(git.head()?, &draft.resolve(path).ok()?);
    path.extension() != Some("toml")
        && (draft.tree.home.is_some()
            || committed().is_some_and(|bytes| !bytes.trim_ascii().is_empty()))
}

/// Returns the key of permission rules that are not in a list. They must not be read as no rules.
fn misshapen_rules(path: &RelPath, data: &Value) -> Option<&'static str> {
    let rules = data
        .get("permissions")
        .filter(|_| path.extension() == Some("json"))?;
    let is_no_list = |key| {
        rules
            .get(key)
            .is_some_and(|list| !list.is_array() && !list.is_null())
    };
    [
        (
            "permissions",
            !rules.is_object() && has_a_value(rules) && !rules.is_null(),
        ),
        ("permissions.deny", is_no_list("deny")),
        ("permissions.ask", is_no_list("ask")),
    ]
    .into_iter()
    .find_map(|(key, is_wrong)| is_wrong.then_some(key))
}

/// Whether broken settings may hold a rule on the entry `name`. A word in a command, or a part of a word, is no such rule.
fn may_name(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let (before, after) = (text[..at].trim_end_matches(' '), &text[at + name.len()..]);
        let is_bare_key = before.is_empty() || before.ends_with('\n');
        (is_bare_key || before.ends_with(['"', '\'', '(', '/', '.', '{', ',']))
            && !before.ends_with("Bash(")
            && !after.starts_with(|c: char| c.is_alphanumeric() || "-_".contains(c))
    })
}

/// Whether settings hold more than empty lists and tables.
pub fn has_a_value(data: &Value) -> bool {
    match data {
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => members.values().any(has_a_value),
        _ => true,
    }
}

/// Whether a source's policy file is empty, and held settings of the user's in the last commit. Writing anything into
/// it would hide that its bans are gone.
pub fn has_lost_settings(inputs: &Inputs, path: &RelPath) -> bool {
    let git = &inputs.draft.tree.git;
    let committed = || Document::parse(path, Text::lf_of(&git.read_at(git.head()?, path)?)?).ok();
    inputs.root == Root::Project
        && inputs
            .sources()
            .any(|host| host.facts().policy_files.contains(&path.as_str()))
        && inputs
            .draft
            .get(path)
            .is_some_and(|file| file.bytes.trim_ascii().is_empty())
        && was_emptied(&inputs.draft, path)
        && committed()
            .is_some_and(|old| has_a_value(&without_our_rules(&inputs.ledger, path, old.data)))
}

/// Removes the rules that agentlay wrote, since they are not the user's. Rules on built-in tools can stay, because they
/// do not affect entries.
pub fn without_our_rules(ledger: &Ledger, path: &RelPath, mut data: Value) -> Value {
    for (target, _) in ledger.in_file(path) {
        match &target.part {
            Part::Guard(Slot::Item(keys, item))
                if keys.first().is_some_and(|key| key == "permissions")
                    && !["mcp", "agent(", "task(", "skill("]
                        .iter()
                        .any(|start| item.to_lowercase().starts_with(start)) => {}
            Part::Guard(slot) => slot.remove_from(&mut data),
            _ => {}
        }
    }
    data
}

impl<'a> Policy<'a> {
    pub fn empty(draft: &'a Draft<'a>, host: &'static dyn Host) -> Self {
        Self {
            draft,
            host,
            files: Vec::new(),
            of_packs: None,
            unknown: None,
            lacks_a_dropped_file: false,
        }
    }

    /// Reads the host's policy files as the host does. If `ledger` is given, the rules that agentlay wrote are left
    /// out.
    pub fn read(draft: &'a Draft<'a>, host: &'static dyn Host, ledger: Option<&Ledger>) -> Self {
        let mut policy = Self::empty(draft, host);
        for path in paths_of(draft, host) {
            if let Err(mut unknown) = policy.add(&path, ledger) {
                // The last commit shows which entries an empty or unreadable file limits.
                if unknown.text.is_none() {
                    let git = &draft.tree.git;
                    let committed = || Text::lf_of(&git.read_at(git.head()?, &path)?);
                    unknown.text = committed().filter(|_| draft.tree.home.is_none());
                }
                policy.unknown.get_or_insert(unknown);
            }
        }
        if let (None, Some(dialect)) = (ledger, host.dialect()) {
            policy
                .files
                .iter_mut()
                .for_each(|(_, data)| dialect.drop_skipped_rules(data));
        }
        let main_agent = policy.main_agent_file();
        policy.files.extend(main_agent);
        policy
    }

    fn subagent_folders(&self) -> impl Iterator<Item = RelPath> {
        let entries = self.host.facts().subagents.into_iter();
        let folders = entries.flat_map(|entries| [entries.folder, entries.alias]);
        folders
            .filter(|folder| !folder.is_empty())
            .map(RelPath::from_trusted)
    }

    fn main_agent_file(&self) -> Option<(Option<RelPath>, Value)> {
        let name = format!("{}.md", self.host.dialect()?.main_agent(&self.data())?);
        self.subagent_folders().find_map(|folder| {
            let path = folder.join(&name)?;
            let fields = Page::parse(&self.draft.get(&path)?.bytes).fields;
            Some((Some(path), serde_json::json!({ MAIN_AGENT_KEY: fields })))
        })
    }

    pub fn as_written(inputs: &'a Inputs<'a>, host: &'static dyn Host) -> Self {
        Self::read(&inputs.draft, host, Some(&inputs.ledger))
    }

    fn add(&mut self, path: &RelPath, ledger: Option<&Ledger>) -> Result<(), Unknown> {
        let unknown = |code, cause: String, text: Option<&String>| Unknown {
            path: path.clone(),
            code,
            cause,
            text: text.cloned(),
        };
        let text = match self.draft.read(path) {
            Ok(Some(file)) => {
                Text::decode(&file.bytes)
                    .map_err(|problem| {
                        unknown(
                            Code::FileRefused,
                            format!("cannot be read: {}", problem.cause),
                            None,
                        )
                    })?
                    .lf
            }
            Ok(None) | Err(ReadError::Outside | ReadError::Blocked(_)) => return Ok(()),
            Err(error) => return Err(unknown(Code::FileRefused, error.to_string(), None)),
        };
        if is_blank(&text) && was_emptied(self.draft, path) {
            return Err(unknown(Code::EntryBroken, EMPTY.into(), None));
        }
        let file = ConfigFile::alone(path.as_str(), Root::Project, text.as_bytes());
        if ledger.is_none()
            && self.host.facts().configs.runs_without_them
            && file.refusal(self.host).is_some()
        {
            self.lacks_a_dropped_file = true;
            return Ok(());
        }
        let own = if ledger.is_some() && path.extension() == Some("toml") {
            paragraphs::users_part(&text).to_string()
        } else {
            text.clone()
        };
        let document = Document::parse(path, own).map_err(|problem| {
            unknown(
                Code::EntryBroken,
                format!("cannot be read: {}", problem.cause),
                Some(&text),
            )
        })?;
        if let Some(key) = misshapen_rules(path, &document.data).filter(|_| ledger.is_some()) {
            let cause = format!("has a `{key}` of the wrong type");
            return Err(unknown(Code::EntryBroken, cause, Some(&text)));
        }
        let data = match ledger {
            Some(ledger) => without_our_rules(ledger, path, document.data),
            None => document.data,
        };
        self.files.push((Some(path.clone()), data));
        Ok(())
    }

    /// Adds the deny and ask rules in packs' `files`, which limit an entry as the project's own rules do. The producer
    /// of guards reports a broken file.
    pub fn with_pack_rules(mut self, hosts: &Hosts, files: &[RelPath]) -> Self {
        let Some(reader) = hosts.iter().find(|host| host.facts().id == GUARD_HOST) else {
            return self;
        };
        let mut packs = Self::empty(self.draft, *reader);
        for path in files {
            _ = packs.add(path, None);
        }
        if reader.facts().code == self.host.facts().code {
            self.files.extend(packs.files);
        } else {
            self.of_packs = Some((
                *reader,
                packs.files.into_iter().map(|(_, data)| data).collect(),
            ));
        }
        self
    }

    /// Returns the policy as a fresh clone has it, with the first file that a clone lacks. Returns `None` if a clone
    /// has every file.
    pub fn in_a_clone(&self, inputs: &Inputs) -> Option<(Self, RelPath)> {
        let is_ignored = |path: &&RelPath| {
            inputs.root == Root::Project && !inputs.config.local && inputs.is_private(path)
        };
        let ignored = self
            .files
            .iter()
            .find_map(|(path, _)| path.as_ref().filter(is_ignored))?;
        let shown = self
            .files
            .iter()
            .filter(|(path, _)| path.as_ref().filter(is_ignored).is_none());
        let policy = Self {
            files: shown.cloned().collect(),
            ..Self::empty(self.draft, self.host)
        };
        Some((policy, ignored.clone()))
    }

    pub fn data(&self) -> Vec<&Value> {
        self.files.iter().map(|(_, data)| data).collect()
    }

    /// Returns the policy file whose rules are not known, unless its text shows that it does not name this entry.
    pub fn unknown_for(&self, name: &str) -> Option<&Unknown> {
        self.unknown.as_ref().filter(|unknown| {
            unknown
                .text
                .as_ref()
                .map_or(unknown.code == Code::EntryBroken, |text| {
                    may_name(text, name)
                })
        })
    }

    /// Returns a server's limits, from both its own entry and the policy files.
    pub fn server_limits(&self, name: &str, entry: &Value) -> ServerLimits {
        let keys = self.host.facts().settings.map(|settings| settings.limits);
        let mut limits = limits::of_entry_under(keys.unwrap_or_default(), entry);
        // A host file may leave out a key that its host obeys.
        if self.host.facts().code.is_none()
            && let Some(key) = limits::unknown_list(keys.unwrap_or_default(), entry)
        {
            limits.unportable = Some(format!("its `{key}`, which may limit its tools"));
        }
        if let Some(dialect) = self.host.dialect() {
            limits.add(dialect.tool_rules(name, entry, &self.data()));
        }
        if let Some((reader, rules)) = &self.of_packs
            && let Some(dialect) = reader.dialect()
        {
            limits.add(dialect.tool_rules(name, entry, &Vec::from_iter(rules)));
        }
        if let Some(pointer) =
            crate::hosts::setting_with_a_rule(self.host.facts(), name, entry, &self.data())
        {
            limits.unportable = Some(format!(
                "the rule on it in `{}`",
                pointer.trim_start_matches('/').replace('/', ".")
            ));
        }
        limits
    }

    /// Whether a server that is off for the host's main agent is on for one of its subagents.
    pub fn reopens(&self, name: &str) -> bool {
        let agents = || {
            let files = self.subagent_folders().flat_map(|folder| {
                Vec::from_iter(
                    self.draft
                        .files_below(&folder)
                        .unwrap_or_default()
                        .iter()
                        .map(|name| folder.child(name)),
                )
            });
            files
                .filter_map(|path| Some(Page::parse(&self.draft.get(&path)?.bytes).fields.into()))
                .collect()
        };
        self.host
            .dialect()
            .is_some_and(|dialect| dialect.reopens_server(name, &self.data(), &agents))
    }

    /// Returns the name and the settings of each agent that the user defined, in the host's config or in a file.
    pub fn own_agents(&self, inputs: &Inputs) -> Vec<(String, Value)> {
        let in_config = self
            .files
            .iter()
            .flat_map(|(_, data)| members(&data["agent"]));
        let mut agents =
            Vec::from_iter(in_config.map(|(name, agent)| (name.clone(), agent.clone())));
        for folder in self.subagent_folders() {
            for name in self.draft.files_below(&folder).unwrap_or_default() {
                let path = folder.child(&name);
                if let Some(file) = self.draft.get(&path).filter(|_| !inputs.is_derived(&path)) {
                    let fields = Page::parse(&file.bytes).fields;
                    agents.push((name.trim_end_matches(".md").to_owned(), fields.into()));
                }
            }
        }
        agents.retain(|(_, agent)| agent["disable"] != true);
        agents
    }

    /// The first of the project's files that limits a server.
    pub fn file_limiting(&self, name: &str, entry: &Value) -> Option<RelPath> {
        let dialect = self.host.dialect()?;
        let limits = |data: &Value| !dialect.tool_rules(name, entry, &[data]).is_empty();
        self.files
            .iter()
            .find_map(|(path, data)| path.clone().filter(|_| limits(data)))
    }

    pub fn switches_subagent_off(&self, name: &str) -> bool {
        let mut agent = Subagent {
            name: name.to_owned(),
            ..Subagent::default()
        };
        self.confine(&mut agent);
        agent.is_switched_off || self.has_subagents_off()
    }

    pub fn confine(&self, agent: &mut Subagent) {
        if let Some(dialect) = self.host.dialect() {
            dialect.confine(agent, &self.data());
        }
    }
}

pub fn is_off(limits: &ServerLimits) -> bool {
    !limits.layers.is_empty() && ToolAccess::of(limits).is_off()
}
