//! How a host says deny and ask rules: the seam, and what its implementations share.

use crate::model::guard::{Guard, Ruling, Slot, Strength, Subject};
use crate::model::{Problem, RelPath};
use serde_json::Value;

/// The first line of a file of rules that agentlay creates.
pub const HEADER: &str = "# The project's deny and ask rules. `agentlay sync` rewrites those under a comment of its own.\n";

pub trait GuardDialect: Sync {
    /// The project's files that may hold rules. `FOLDER/*.EXTENSION` stands for each such file in the folder.
    fn files(&self) -> &'static [&'static str];

    fn has_file(&self, path: &RelPath) -> bool {
        self.files()
            .iter()
            .any(|pattern| crate::patch::glob::matches(pattern, path.as_str()))
    }

    /// The rules in one of those files. An error costs the whole file.
    fn read_guards(&self, path: &RelPath, text: &str) -> Result<Vec<Stated>, Problem>;

    /// The settings that say `guard`. None of them may override a stricter setting of the user's.
    fn write_guard(&self, guard: &Guard, scene: &Scene) -> Spelling;

    /// The text of a file that is created for a guard.
    fn skeleton(&self, path: &RelPath) -> &'static str;

    /// Why a setting of ours must outlive the guards, now that the user has added to a list that agentlay made.
    fn must_stay(&self, _slot: &Slot, _data: &Value) -> Option<&'static str> {
        None
    }

    /// Why the host passes over a rule in its own file.
    fn ignores(&self, _path: &RelPath, _quote: &str, _scene: &Scene) -> Option<String> {
        None
    }

    /// What the project's settings take away from the user's own config, which has `personal` in it.
    fn overrides(&self, _personal: &Value, _scene: &Scene) -> Vec<String> {
        Vec::new()
    }
}

/// One rule in a host's file.
pub struct Stated {
    pub line: usize,
    /// As that file spells it.
    pub quote: String,
    /// Where it stands, if agentlay could have put it there.
    pub slot: Option<Slot>,
    /// The guard, or why the rule cannot be understood.
    pub guard: Result<Guard, String>,
}

impl Stated {
    pub fn new(line: usize, quote: impl Into<String>, ruling: Ruling, subject: Subject) -> Self {
        let guard = Guard { ruling, subject };
        // A guard's name stands in comments, which a line break would end.
        if guard.to_string().contains(char::is_control) {
            return Self::broken(
                line,
                quote,
                "it has a line break or another control character",
            );
        }
        Self {
            line,
            quote: quote.into(),
            slot: None,
            guard: Ok(guard),
        }
    }

    pub fn broken(line: usize, quote: impl Into<String>, cause: impl Into<String>) -> Self {
        Self {
            line,
            quote: quote.into(),
            slot: None,
            guard: Err(cause.into()),
        }
    }

    pub fn in_slot(self, slot: Slot) -> Self {
        Self {
            slot: Some(slot),
            ..self
        }
    }
}

/// What a host's spelling of a guard depends on, apart from the guard.
pub struct Scene {
    /// The project's root from the top of the repository.
    pub prefix: RelPath,
    /// The file of `Facts::settings` that is in use, and its data.
    pub settings_path: RelPath,
    pub settings: Value,
    /// The MCP servers that this file has, and will keep.
    pub servers: Vec<String>,
}

impl Scene {
    /// The servers that a guard's pattern names, by their own names.
    pub fn servers_named(&self, pattern: &str) -> impl Iterator<Item = &str> {
        let is_named = move |name: &&str| {
            [(*name).to_owned(), in_tool_name(name)]
                .iter()
                .any(|name| crate::patch::glob::matches(pattern, name))
        };
        self.servers.iter().map(String::as_str).filter(is_named)
    }
}

/// A server's name as hosts put it into the names of its tools.
pub fn in_tool_name(server: &str) -> String {
    server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// The same for a pattern, in which every wildcard becomes a star.
pub fn mcp_pattern(glob: &str) -> String {
    let parts: Vec<String> = glob.split(['*', '?']).map(in_tool_name).collect();
    parts.join("*")
}

/// The server and the tool in a name that joins them with `sign`, which either may hold too.
pub(super) fn split_mcp<'n>(
    name: &'n str,
    sign: char,
    servers: &[String],
) -> Option<(&'n str, &'n str)> {
    let known = servers
        .iter()
        .map(|server| in_tool_name(server))
        .filter_map(|server| {
            let tool = name.strip_prefix(&server)?.strip_prefix(sign)?;
            Some((&name[..server.len()], tool))
        });
    known
        .max_by_key(|(server, _)| server.len())
        .or(name.split_once(sign))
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
    /// What the host makes of the guard once the settings are there.
    pub strength: Strength,
}

impl Spelling {
    /// `gap` says what gets past the settings.
    pub fn of(settings: Vec<Setting>, gap: Option<&str>) -> Self {
        Self {
            settings,
            strength: gap.map_or(Strength::Enforced, |gap| Strength::Weaker(gap.into())),
        }
    }

    pub fn none(reason: &str) -> Self {
        Self {
            settings: Vec::new(),
            strength: Strength::Missing(reason.into()),
        }
    }
}

pub const NO_SUCH_RULE: &str = "it has no rule of that kind";
pub const NOT_AFTER_A_VARIABLE: &str = "a command that starts with `NAME=value` gets past it";
pub const PERSONAL_SERVER: &str = "a server in a person's own config gets past it";
pub const HAS_EXCEPTIONS: &str =
    "its own host makes exceptions to it, and what allows is never carried";
pub const ONLY_FILE_TOOLS: &str = "it binds the file tools, but not the shell or a search";

/// The items of a JSON list of rules in the form `Tool(argument)`, which `subject` reads.
pub(super) fn read_list(
    json: &crate::patch::json::Json,
    keys: [&str; 2],
    ruling: Ruling,
    subject: impl Fn(&str, Option<&str>) -> Result<Subject, &'static str>,
) -> Result<Vec<Stated>, Problem> {
    let items = match json.get(&keys) {
        None => return Ok(Vec::new()),
        Some(Value::Array(items)) => items,
        Some(_) => {
            let cause = format!("`{}` is not a list", keys.join("."));
            return Err(Problem::new(json.line_of(&keys), cause, "make it a list"));
        }
    };
    let lines = json.item_lines(&keys);
    let stated = |(item, line): (&Value, usize)| {
        let Some(rule) = item.as_str() else {
            return Stated::broken(line, item.to_string(), "it is not a string");
        };
        match split_call(rule).and_then(|(tool, argument)| subject(tool, argument)) {
            Ok(subject) => Stated::new(line, rule, ruling, subject),
            Err(cause) => Stated::broken(line, rule, cause),
        }
        .in_slot(Slot::item(&keys, rule))
    };
    Ok(items.iter().zip(lines).map(stated).collect())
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

/// The strings in a list, or the one string that stands in its place.
pub fn strings(value: &Value) -> Vec<&str> {
    let items = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).collect()
}

/// The tools that each server's entry lists under `key`.
pub(super) fn barred_tools(
    data: &Value,
    [servers, key]: [&str; 2],
    line_of: impl Fn(&str) -> usize,
) -> Vec<Stated> {
    let mut stated = Vec::new();
    for (server, entry) in data[servers].as_object().into_iter().flatten() {
        for tool in strings(&entry[key]) {
            let subject = Subject::Mcp {
                server: crate::patch::glob::escape(server, ""),
                tool: crate::patch::glob::escape(tool, ""),
            };
            let quote = format!("{server}.{key}: {tool}");
            let rule = Stated::new(line_of(key), quote, Ruling::Deny, subject);
            stated.push(rule.in_slot(Slot::item(&[servers, server, key], tool)));
        }
    }
    stated
}

/// The line on which `words` first stand.
pub(super) fn line_with(text: &str, words: &str) -> usize {
    text.find(words)
        .map_or(1, |at| crate::patch::text::line_at(text, at))
}
