//! Reading and editing `.agents/agentlay.toml`.

use crate::document::toml::{self, Form, Statement};
use crate::model::EntryChoice;
use crate::model::Finding;
use crate::model::pack::PackChoice;
use crate::model::pack_source;
use crate::model::{Arrangement, Code, Config, Kind, Problem, RelPath, Severity, words};
use crate::text::{delete, insertion, line_at, splice};
use serde_json::Value;
use std::collections::BTreeMap;
use toml_edit::Item;

const TEMPLATE: &str = include_str!("../../templates/agentlay.toml");
const KEYS: [&str; 17] = [
    "tools",
    "from",
    "source",
    "layout",
    "guide",
    "exclude",
    "host",
    "phases",
    "work_dir",
    "ignore",
    "local",
    "packs",
    "guards",
    "entries",
    "token_budget",
    "models",
    "folders",
];

pub fn parse(text: &str, host_ids: &[&str]) -> Result<Config, Problem> {
    let document = toml::parse_document(text)?;
    let mut config = Config::default();
    for (key, item) in document.iter() {
        let span = document.key(key).and_then(toml_edit::Key::span);
        let line = span.map_or(1, |span| line_at(text, span.start));
        let setting = Setting { key, item, line };
        let host = |id: &str| setting.host(id, host_ids);
        match key {
            "tools" => config.tools = setting.list(host)?,
            "from" => config.from = setting.list(host)?,
            "source" => config.source = Some(setting.path()?),
            "exclude" => config.exclude = setting.list(|pattern| setting.pattern(pattern))?,
            "host" => config.host = Some(host(setting.string()?)?),
            "layout" => config.layout = setting.layout()?,
            "local" => config.local = setting.switch()?,
            "guide" => config.guide = setting.switch()?,
            "guards" => config.guards = setting.switch()?,
            "phases" => config.phases = setting.switch()?,
            "token_budget" => config.token_budget = Some(setting.count()?),
            "work_dir" => config.work_dir = setting.path()?,
            "ignore" => config.ignore = setting.list(|item| setting.ignored(item))?,
            "entries" => config.entries = setting.entries(text, host_ids)?,
            "models" => {
                for model in setting.members(text)? {
                    let names = model.strings(text, |name| name.host(name.key, host_ids))?;
                    config.models.insert(model.key.to_owned(), names);
                }
            }
            "folders" => config.folders = setting.folders(text)?,
            "packs" => {
                let packs = item.as_table_like();
                let packs = packs.ok_or_else(|| setting.wrong("a table of packs"))?;
                for (name, entry) in packs.iter() {
                    let line = entry.span().map_or(line, |span| line_at(text, span.start));
                    let choice = pack_choice(name, entry).map_err(|cause| {
                        let cause = format!("in the pack \"{name}\": {cause}");
                        Problem::new(line, cause, "correct that line")
                    })?;
                    config.packs.insert(name.to_owned(), choice);
                }
            }
            _ => return Err(setting.unknown("key", key, &KEYS)),
        }
    }
    Ok(config)
}

fn pack_choice(name: &str, entry: &Item) -> Result<PackChoice, String> {
    let choice = serde_json::from_value(toml::data_of(entry)).map_err(|cause| cause.to_string())?;
    pack_source::check_name(name)?;
    pack_source::check(&choice)?;
    Ok(choice)
}

/// One key of the file. Each method reads its value as one type, or says what is wrong with it.
pub(super) struct Setting<'a> {
    pub key: &'a str,
    pub item: &'a Item,
    pub line: usize,
}

impl Setting<'_> {
    pub fn wrong(&self, wanted: &str) -> Problem {
        let cause = format!("`{}` must be {wanted}", self.key);
        Problem::new(self.line, cause, "correct that line")
    }

    pub fn unknown(&self, what: &str, word: &str, known: &[&str]) -> Problem {
        let hint = words::suggestion(word, known.iter().copied());
        let fix = format!("use one of: {}", known.join(", "));
        Problem::new(self.line, format!("unknown {what} \"{word}\"{hint}"), fix)
    }

    pub fn string(&self) -> Result<&str, Problem> {
        self.item.as_str().ok_or_else(|| self.wrong("a string"))
    }

    fn count(&self) -> Result<std::num::NonZeroUsize, Problem> {
        let count = self
            .item
            .as_integer()
            .and_then(|number| usize::try_from(number).ok()?.try_into().ok());
        count.ok_or_else(|| self.wrong("a whole number above zero, such as 8000"))
    }

    fn switch(&self) -> Result<bool, Problem> {
        self.item
            .as_bool()
            .ok_or_else(|| self.wrong("true or false"))
    }

    pub fn list<T>(&self, read: impl Fn(&str) -> Result<T, Problem>) -> Result<Vec<T>, Problem> {
        let items = self.item.as_array();
        let strings: Vec<&str> = items
            .and_then(|items| items.iter().map(|item| item.as_str()).collect())
            .ok_or_else(|| self.wrong("a list of strings, such as [\"a\", \"b\"]"))?;
        strings.into_iter().map(read).collect()
    }

    fn path(&self) -> Result<RelPath, Problem> {
        RelPath::parse(&self.string()?.replace('\\', "/"))
            .filter(|path| !path.is_root() && crate::document::blocks::can_name(path.as_str()))
            .ok_or_else(|| self.wrong("a relative path inside the project and outside .git"))
    }

    /// Returns the settings in a table, each with its own line number.
    pub fn members<'m>(&'m self, text: &str) -> Result<Vec<Setting<'m>>, Problem> {
        let table = self
            .item
            .as_table_like()
            .ok_or_else(|| self.wrong("a table"))?;
        let member = |(key, item)| {
            let span = table.key(key).and_then(toml_edit::Key::span);
            Setting {
                key,
                item,
                line: span.map_or(self.line, |span| line_at(text, span.start)),
            }
        };
        Ok(table.iter().map(member).collect())
    }

    /// Reads a table of one-line strings. `read_key` checks each key.
    fn strings(
        &self,
        text: &str,
        read_key: impl Fn(&Setting) -> Result<String, Problem>,
    ) -> Result<BTreeMap<String, String>, Problem> {
        let pair = |member: &Setting| match member.string()?.trim() {
            value if value.is_empty() || value.contains(char::is_control) => {
                Err(member.wrong("one line of text"))
            }
            value => Ok((read_key(member)?, value.to_owned())),
        };
        self.members(text)?.iter().map(pair).collect()
    }

    pub fn folders(&self, text: &str) -> Result<BTreeMap<String, String>, Problem> {
        let known = crate::hosts::personal::account_variables();
        self.strings(text, |folder| match folder.string()? {
            _ if !known.contains(&folder.key) => {
                Err(folder.unknown("variable", folder.key, &known))
            }
            path if path.starts_with("~/") || std::path::Path::new(path).is_absolute() => {
                Ok(folder.key.to_owned())
            }
            _ => Err(folder.wrong("an absolute path, or one that starts with ~/")),
        })
    }

    fn entries(
        &self,
        text: &str,
        host_ids: &[&str],
    ) -> Result<BTreeMap<String, EntryChoice>, Problem> {
        let kinds = Kind::names();
        let mut entries = BTreeMap::new();
        for entry in self.members(text)? {
            let Some((kind, _)) = entry.key.split_once(':') else {
                let cause = format!("\"{}\" does not name an entry", entry.key);
                return Err(Problem::new(
                    entry.line,
                    cause,
                    "write it as KIND:NAME, such as \"mcp:docs\"",
                ));
            };
            if !kinds.contains(&kind) {
                return Err(entry.unknown("kind of entry", kind, &kinds));
            }
            let mut choice = EntryChoice::default();
            for setting in entry.members(text)? {
                let hosts = || setting.list(|id| setting.host(id, host_ids));
                match setting.key {
                    "accept_weaker" => choice.accept_weaker = hosts()?,
                    "only" | "except" if !Kind::ALL.iter().any(|own| own.name() == kind) => {
                        return Err(Problem::new(
                            setting.line,
                            format!("`only` and `except` do not apply to a {kind}"),
                            "remove that line",
                        ));
                    }
                    "only" => choice.only = Some(hosts()?),
                    "except" => choice.except = hosts()?,
                    key => {
                        return Err(setting.unknown(
                            "key",
                            key,
                            &["only", "except", "accept_weaker"],
                        ));
                    }
                }
                if choice.only.is_some() && !choice.except.is_empty() {
                    let cause = format!("\"{}\" has both `only` and `except`", entry.key);
                    return Err(Problem::new(setting.line, cause, "keep one of them"));
                }
            }
            entries.insert(entry.key.to_owned(), choice);
        }
        Ok(entries)
    }

    fn layout(&self) -> Result<Arrangement, Problem> {
        let name = self.string()?;
        let all = Arrangement::ALL;
        let found = all.into_iter().find(|layout| layout.name() == name);
        found.ok_or_else(|| self.unknown("layout", name, &all.map(Arrangement::name)))
    }

    fn host(&self, id: &str, known: &[&str]) -> Result<String, Problem> {
        if !known.contains(&id) {
            let mut problem = self.unknown("host", id, known);
            problem.fix += &format!(
                "; or declare it in {}/{id}.toml; or delete it from this line",
                crate::hosts::custom::HOST_FILES
            );
            return Err(problem);
        }
        Ok(id.to_owned())
    }

    fn ignored(&self, item: &str) -> Result<(Code, Option<String>), Problem> {
        match item
            .split_once(':')
            .map(|(name, path)| (name.trim(), path.trim().replace('\\', "/")))
        {
            None => Ok((self.code(item)?, None)),
            Some((_, path)) if path.is_empty() => {
                Err(self.wrong("a list of `CODE` or `CODE:PATH`"))
            }
            Some((name, path)) => Ok((
                self.code(name)?,
                Some(path.trim_start_matches("./").to_owned()),
            )),
        }
    }

    fn code(&self, name: &str) -> Result<Code, Problem> {
        let silenceable = || Code::ALL.iter().copied().filter(|code| can_silence(*code));
        let found = silenceable().find(|code| code.name() == name);
        found.ok_or_else(|| {
            let hint = words::suggestion(name, silenceable().map(Code::name));
            let cause = format!("\"{name}\" is not a finding code that can be ignored{hint}");
            Problem::new(self.line, cause, "use the code of a warning or note; docs/findings.md lists the codes, and `agentlay explain CODE` describes one")
        })
    }

    fn pattern(&self, pattern: &str) -> Result<String, Problem> {
        let kinds = Kind::names();
        match pattern.trim_start_matches('!').split_once(':') {
            Some((kind, _)) if kind.chars().all(char::is_alphabetic) && !kinds.contains(&kind) => {
                Err(self.unknown("kind of entry", kind, &kinds))
            }
            _ => Ok(pattern.to_owned()),
        }
    }
}

/// Whether `ignore` may name this code. Drift and refusals cannot be silenced, since `check` would then pass while
/// `sync` has work to do or cannot do it.
fn can_silence(code: Code) -> bool {
    code.severity() != Severity::Error
        || matches!(
            code,
            Code::HostConfigBroken | Code::HostConfigRefused | Code::MirrorOrphaned
        )
}

/// Removes the findings that `ignore` names. A path in `ignore` is relative to the root, and may be a folder or a glob.
pub fn drop_ignored(config: &Config, findings: &mut Vec<Finding>) {
    let names = |pattern: &str, path: &str| {
        let pattern = pattern.trim_start_matches("~/").trim_matches('/');
        pattern == path || crate::guards::glob::covers(pattern, path.trim_start_matches("~/"))
    };
    findings.retain(|finding| {
        !config.ignore.iter().any(|(code, path)| {
            *code == finding.code && path.as_ref().is_none_or(|path| names(path, &finding.path))
        })
    });
}

/// Returns the config's text, or the template, edited only where `old` and `new` differ in a choice that commands make.
pub fn update(existing: Option<&str>, old: &Config, new: &Config) -> Result<String, Problem> {
    let choices = |config: &Config| {
        let source = config.source.as_ref().map(RelPath::as_str);
        [
            ("tools", Value::from(config.tools.clone())),
            ("from", config.from.clone().into()),
            ("source", source.into()),
            ("layout", config.layout.name().into()),
            ("guide", config.guide.into()),
            ("local", config.local.then_some(true).into()),
            ("exclude", config.exclude.clone().into()),
            ("guards", config.guards.into()),
            ("phases", config.phases.into()),
            (
                "folders",
                (!config.folders.is_empty())
                    .then(|| serde_json::json!(config.folders))
                    .into(),
            ),
        ]
    };
    let mut text = existing.unwrap_or(TEMPLATE).to_owned();
    for ((key, value), (_, before)) in choices(new).into_iter().zip(choices(old)) {
        if value != before {
            text = set(&text, &[key], &value)?;
        }
    }
    let is_removed = |name: &&String| !new.packs.contains_key(*name);
    for name in old.packs.keys().filter(is_removed) {
        let is_its_line = |pair: &Statement| pair.key == ["packs", name] && !pair.is_header();
        text = match toml::statements(&text)?.into_iter().find(is_its_line) {
            Some(line) => delete(&text, [line.lines]),
            None => toml::remove_table(&text, &["packs", name])?,
        };
    }
    for (name, choice) in &new.packs {
        if old.packs.get(name) != Some(choice) {
            text = set(&text, &["packs", name], &serde_json::json!(choice))?;
        }
    }
    for (id, choice) in new
        .entries
        .iter()
        .filter(|(id, choice)| old.entries.get(*id) != Some(choice))
    {
        // `rename` has moved the table already, with its comments.
        if !choice.except.is_empty()
            && toml::parse(&text)?["entries"][id]["except"] != Value::from(choice.except.clone())
        {
            text = with_entry(&text, id, choice)?;
        }
    }
    Ok(text)
}

/// Returns the config's text with a table for one entry.
pub fn with_entry(text: &str, id: &str, choice: &EntryChoice) -> Result<String, Problem> {
    let lists = [
        ("accept_weaker", &choice.accept_weaker),
        ("except", &choice.except),
    ];
    let stated = lists.into_iter().filter(|(_, hosts)| !hosts.is_empty());
    let table = stated.chain(choice.only.iter().map(|hosts| ("only", hosts)));
    set(
        text,
        &["entries", id],
        &Value::from_iter(table.map(|(key, hosts)| (key, hosts.clone()))),
    )
}

/// Sets a key in the config's text, or removes it if `value` is null. A new key goes on one line above every table, so
/// that a key which a person appends after it is still a top-level key.
fn set(text: &str, key: &[&str], value: &Value) -> Result<String, Problem> {
    let (name, statements) = (toml::spell_key(key), toml::statements(text)?);
    let line = format!("{name} = {}\n", toml::spell(value));
    let stated = statements
        .iter()
        .find(|statement| statement.key == key && statement.under.is_none());
    let example =
        crate::text::lines(text).find(|(_, line)| line.starts_with(&format!("# {name} = ")));
    let header = statements.iter().find(|statement| statement.is_header());
    let edit = match (stated.map(|statement| &statement.form), example, header) {
        (Some(Form::Table), ..) if value.is_object() => return toml::set_table(text, key, value),
        _ if value.is_null() => (
            stated.map_or(0..0, |statement| statement.lines.clone()),
            String::new(),
        ),
        (Some(Form::Pair { span, .. }), ..) => (span.clone(), toml::spell(value)),
        (_, _, Some(_)) if key.len() > 1 => return toml::set_table(text, key, value),
        (_, Some((range, _)), _)
            if header.is_none_or(|header| range.start < header.lines.start) =>
        {
            (range, line)
        }
        (_, _, Some(header)) => (header.lead..header.lead, line),
        _ => insertion(text, text.len(), &line),
    };
    let edited = splice(text, vec![edit]);
    toml::parse(&edited).map(|_| edited)
}

pub fn has_users_comments(text: &str) -> bool {
    text.lines().any(|line| {
        line.trim_start().starts_with('#') && !TEMPLATE.lines().any(|ours| ours == line)
    })
}
