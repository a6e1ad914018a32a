//! The interface for reading and writing a host's deny and ask rules, and the helpers that its implementations share.

use crate::document::json::{self, Json};
use crate::guards::glob;
use crate::model::guard::{Guard, Ruling, Slot, Strength, Subject};
use crate::model::{Problem, RelPath};
use serde_json::Value;
use std::collections::HashMap;

/// The first line of a file of rules that agentlay creates.
const HEADER: &str = "# The project's deny and ask rules. `agentlay sync` rewrites those under a comment of its own.\n";

/// Bounds the search for the end of a server's name, however long the tool's name is.
const MAX_SERVER_NAME: usize = 256;

pub trait GuardDialect: Sync {
    /// Returns the project's files that may hold rules. `FOLDER/*.EXTENSION` stands for each such file in the folder.
    fn files(&self) -> Vec<&'static str>;

    fn has_file(&self, path: &RelPath) -> bool {
        let mut patterns = self.files().into_iter();
        patterns.any(|pattern| glob::matches(pattern, path.as_str()))
    }

    /// Reads the rules in one of `files`. An error means that none of the file's rules could be read.
    fn read_guards(&self, path: &RelPath, text: &str) -> Result<Vec<Stated>, Problem>;

    /// Returns a function that translates a guard into settings. Those must never override a stricter setting that the
    /// user wrote.
    fn speller<'s>(&self, scene: &'s Scene) -> Speller<'s>;

    /// Returns the initial text of a file that is created for a guard. A file that `files` names without a wildcard is
    /// a settings file, and starts empty.
    fn skeleton(&self, path: &RelPath) -> &'static str {
        let is_settings = self.files().contains(&path.as_str());
        if is_settings { "" } else { HEADER }
    }

    /// Returns why a setting that agentlay wrote must stay after the guards are removed. This happens when the user has
    /// added to a list that agentlay created.
    fn must_stay(&self, _slot: &Slot, _data: &Value) -> Option<&'static str> {
        None
    }

    /// Returns a mistake that makes the host drop one of its files of rules.
    fn fault_in(&self, path: &RelPath, text: &str) -> Option<Problem> {
        self.spoils_the_others(path, text)
    }

    /// Returns a mistake in one of `files` that makes the host drop the rules of the other files too.
    fn spoils_the_others(&self, _path: &RelPath, _text: &str) -> Option<Problem> {
        None
    }

    /// Returns the project's files and folders of rules that the host's settings load.
    fn further_files(&self, _settings: &Value) -> Vec<RelPath> {
        Vec::new()
    }

    /// Returns why the host ignores a rule in its own file.
    fn ignores(&self, _path: &RelPath, _quote: &str, _scene: &Scene) -> Option<String> {
        None
    }

    /// Describes the ways in which the project's settings weaken the user's personal config, whose data is `personal`.
    fn overrides(&self, _personal: &Value, _scene: &Scene) -> Vec<String> {
        Vec::new()
    }
}

pub type Speller<'s> = Box<dyn Fn(&Guard) -> Spelling + 's>;

/// One rule in a host's file.
pub struct Stated {
    pub line: usize,
    /// The rule as it is written in the file.
    pub quote: String,
    /// The rule's position in the file, if agentlay could have written it there.
    pub slot: Option<Slot>,
    pub guard: Result<Guard, Unread>,
}

/// Why a part of a file could not be read as a guard.
pub enum Unread {
    Rule(String),
    /// A whole list is unreadable. It may have held any rule, so none of the file's rules counts as removed.
    List(Problem),
}

impl Stated {
    pub fn new(line: usize, quote: impl Into<String>, ruling: Ruling, subject: Subject) -> Self {
        let guard = Guard { ruling, subject };
        // A guard's name is written into comments, and a line break would end the comment.
        if guard.to_string().contains(char::is_control) {
            let cause = "it has a line break or another control character";
            return Self::broken(line, quote, cause);
        }
        Self::of(line, quote.into(), Ok(guard))
    }

    pub fn or_broken(
        line: usize,
        quote: impl Into<String>,
        ruling: Ruling,
        subject: Result<Subject, &str>,
    ) -> Self {
        match subject {
            Ok(subject) => Self::new(line, quote, ruling, subject),
            Err(cause) => Self::broken(line, quote, cause),
        }
    }

    fn of(line: usize, quote: String, guard: Result<Guard, Unread>) -> Self {
        Self {
            line,
            quote,
            slot: None,
            guard,
        }
    }

    pub fn broken(line: usize, quote: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::of(line, quote.into(), Err(Unread::Rule(cause.into())))
    }

    pub fn in_slot(mut self, slot: Slot) -> Self {
        self.slot = Some(slot);
        self
    }
}

/// Everything other than the guard itself that affects how the guard is written for a host.
#[derive(Default)]
pub struct Scene {
    /// The project's root, relative to the top of the repository.
    pub prefix: RelPath,
    /// The file of `Facts::settings` that is in use, and its data.
    pub settings_path: RelPath,
    pub settings: Value,
    /// The MCP servers that this file has, and will keep.
    pub servers: ServerNames,
    /// The data of the project's own files that the host may read after the settings file: other settings, and
    /// subagents.
    pub later: Vec<Value>,
}

/// The names of MCP servers, indexed also by the form that they take inside tool names.
#[derive(Default)]
pub struct ServerNames {
    pub all: Vec<String>,
    /// Maps each form of a name to indexes in `all`.
    by_spelling: HashMap<String, Vec<usize>>,
}

impl FromIterator<String> for ServerNames {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        let all = Vec::from_iter(names);
        let mut by_spelling = HashMap::<_, Vec<_>>::new();
        for (place, name) in all.iter().enumerate() {
            let changed = Some(in_tool_name(name)).filter(|spelled| spelled != name);
            for spelling in changed.into_iter().chain([name.clone()]) {
                by_spelling.entry(spelling).or_default().push(place);
            }
        }
        Self { all, by_spelling }
    }
}

impl ServerNames {
    /// Returns the real names of the servers that a guard's pattern matches.
    pub fn matching(&self, pattern: &str) -> Vec<&str> {
        if let Some(name) = glob::literal(pattern) {
            let places = self.by_spelling.get(&name).into_iter().flatten();
            return places.map(|place| self.all[*place].as_str()).collect();
        }
        let is_named = |name: &&str| {
            glob::matches(pattern, name) || glob::matches(pattern, &in_tool_name(name))
        };
        let names = self.all.iter().map(String::as_str);
        names.filter(is_named).collect()
    }

    /// Splits a name into the server and the tool, which are joined by `sign`. Either part may also contain `sign`, so
    /// the longest known server name wins.
    pub(super) fn split<'n>(&self, name: &'n str, sign: char) -> Option<(&'n str, &'n str)> {
        let is_known =
            |server: &str| server.len() <= MAX_SERVER_NAME && self.by_spelling.contains_key(server);
        let mut splits = name.rmatch_indices(sign);
        match splits.find(|(at, _)| is_known(&name[..*at])) {
            Some((at, sign)) => Some((&name[..at], &name[at + sign.len()..])),
            None => name.split_once(sign),
        }
    }
}

/// Returns a server's name in the form that hosts use inside tool names.
pub fn in_tool_name(server: &str) -> String {
    server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Like `in_tool_name`, for a glob. Every wildcard becomes `*`.
pub fn mcp_pattern(glob: &str) -> String {
    let parts: Vec<String> = glob.split(['*', '?']).map(in_tool_name).collect();
    parts.join("*")
}

pub struct Setting {
    pub path: RelPath,
    pub slot: Slot,
    pub value: Value,
}

impl Setting {
    pub fn key(path: &RelPath, keys: &[&str], value: impl Into<Value>) -> Self {
        Self {
            path: path.clone(),
            slot: Slot::key(keys),
            value: value.into(),
        }
    }

    pub fn item(path: &RelPath, keys: &[&str], item: &str) -> Self {
        Self {
            path: path.clone(),
            slot: Slot::item(keys, item),
            value: item.into(),
        }
    }

    pub fn paragraph(path: &str, guard: &Guard, statement: &str) -> Self {
        Self {
            path: RelPath::from_trusted(path),
            slot: Slot::Paragraph(guard.to_string()),
            value: statement.trim_end().into(),
        }
    }
}

/// A guard in one host's terms.
pub struct Spelling {
    pub settings: Vec<Setting>,
    /// An extra line for the host's ignore file. The host's own rule works without it.
    pub beside: Option<Setting>,
    /// How well the host enforces the guard once the settings are written.
    pub strength: Strength,
    /// Whether an allow rule in the project overrides the guard.
    pub is_overruled: bool,
}

impl Spelling {
    /// `gap` describes what the settings fail to block, if anything.
    pub fn of(settings: Vec<Setting>, gap: Option<&str>) -> Self {
        Self {
            settings,
            beside: None,
            is_overruled: false,
            strength: gap.map_or(Strength::Enforced, |gap| Strength::Weaker(gap.into())),
        }
    }

    pub fn none(reason: &str) -> Self {
        Self {
            settings: Vec::new(),
            beside: None,
            is_overruled: false,
            strength: Strength::Missing(reason.into()),
        }
    }
}

pub const NO_SUCH_RULE: &str = "it has no rule of that kind";
pub const NOT_AFTER_A_VARIABLE: &str = "a command that starts with `NAME=value` gets past it";
pub const PERSONAL_SERVER: &str = "a server in a user's personal config gets past it";
pub const HAS_EXCEPTIONS: &str =
    "the rule has exceptions in its own host, and agentlay never copies allow rules";
pub const ONLY_FILE_TOOLS: &str = "it applies to the file tools, but not to the shell or a search";

/// Reads a JSON list of rules in the form `Tool(argument)`. `subject` interprets the tool and the argument.
pub(super) fn read_list(
    json: &Json,
    keys: [&str; 2],
    ruling: Ruling,
    subject: impl Fn(&str, Option<&str>) -> Result<Subject, &'static str>,
) -> Vec<Stated> {
    let items = match json.get(&keys) {
        None => return Vec::new(),
        Some(Value::Array(items)) => items,
        Some(_) => {
            let cause = format!("`{}` is not a list", keys.join("."));
            let line = json.line_of(&keys);
            let unread = Unread::List(Problem::new(line, cause, "make it a list"));
            return vec![Stated::of(line, keys.join("."), Err(unread))];
        }
    };
    let lines = json.item_lines(&keys);
    let stated = |(item, line): (&Value, usize)| {
        let Some(rule) = item.as_str() else {
            return Stated::broken(line, item.to_string(), "it is not a string");
        };
        let subject = split_call(rule).and_then(|(tool, argument)| subject(tool, argument));
        Stated::or_broken(line, rule, ruling, subject).in_slot(Slot::item(&keys, rule))
    };
    items.iter().zip(lines).map(stated).collect()
}

pub(super) fn split_call(rule: &str) -> Result<(&str, Option<&str>), &'static str> {
    let (tool, argument) = match rule.trim().split_once('(') {
        None => (rule.trim(), None),
        Some((tool, rest)) => {
            let argument = rest.strip_suffix(')').ok_or("it does not end in `)`")?;
            (tool, Some(argument.trim()))
        }
    };
    let is_a_name = |c: char| c.is_alphanumeric() || "_-*.".contains(c);
    match argument {
        _ if tool.is_empty() || !tool.chars().all(is_a_name) => Err("it names no tool"),
        Some("") => Err("there is nothing between its brackets"),
        _ => Ok((tool, argument.filter(|argument| *argument != "*"))),
    }
}

/// Returns the strings in a list. A single string counts as a list of one.
pub fn strings(value: &Value) -> Vec<&str> {
    let items = json::one_or_many(value).iter();
    items.filter_map(Value::as_str).collect()
}

/// Returns a deny rule for each tool that a server's entry lists under `key`.
pub(super) fn barred_tools(
    data: &Value,
    [servers, key]: [&str; 2],
    line_of: impl Fn(&[&str]) -> usize,
) -> Vec<Stated> {
    let mut stated = Vec::new();
    for (server, entry) in json::members(&data[servers]) {
        for tool in strings(&entry[key]) {
            let subject = Subject::Mcp {
                server: glob::escape(server, ""),
                tool: glob::escape(tool, ""),
            };
            let quote = format!("{server}.{key}: {tool}");
            let keys = [servers, server, key];
            let rule = Stated::new(line_of(&keys), quote, Ruling::Deny, subject);
            stated.push(rule.in_slot(Slot::item(&keys, tool)));
        }
    }
    stated
}
