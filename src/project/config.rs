//! Reading and editing `.agents/agentlay.toml`.

use crate::document::toml::{self, Form};
use crate::model::pack::PackChoice;
use crate::model::pack_source;
use crate::model::{Arrangement, Code, Config, Kind, Problem, RelPath, Severity, words};
use crate::text::{line_at, splice};
use serde_json::Value;

const TEMPLATE: &str = include_str!("../../templates/agentlay.toml");
const KEYS: [&str; 13] = [
    "tools", "from", "source", "layout", "guide", "exclude", "host", "phases", "work_dir",
    "ignore", "local", "packs", "guards",
];

pub fn parse(text: &str, host_ids: &[&str]) -> Result<Config, Problem> {
    let document = toml::parse_document(text)?;
    let mut config = Config::default();
    for (key, item) in document.iter() {
        let line = document
            .key(key)
            .and_then(toml_edit::Key::span)
            .map_or(1, |span| line_at(text, span.start));
        let wrong = |wanted: &str| {
            Problem::new(
                line,
                format!("`{key}` must be {wanted}"),
                "correct that line",
            )
        };
        let unknown = |what: &str, word: &str, known: &[&str]| {
            let cause = format!(
                "unknown {what} \"{word}\"{}",
                words::suggestion(word, known.iter().copied())
            );
            Problem::new(line, cause, format!("use one of: {}", known.join(", ")))
        };
        let string = || item.as_str().ok_or_else(|| wrong("a string"));
        let switch = || item.as_bool().ok_or_else(|| wrong("true or false"));
        let strings = || {
            let items = item.as_array().and_then(|items| {
                items
                    .iter()
                    .map(|item| item.as_str())
                    .collect::<Option<Vec<_>>>()
            });
            items.ok_or_else(|| wrong("a list of strings, such as [\"a\", \"b\"]"))
        };
        let path = || {
            let path = RelPath::parse(&string()?.replace('\\', "/")).filter(|path| !path.is_root());
            path.filter(|path| crate::document::blocks::can_name(path.as_str()))
                .ok_or_else(|| wrong("a relative path inside the project and outside .git"))
        };
        let host = |id: &str| {
            if host_ids.contains(&id) {
                Ok(id.to_owned())
            } else {
                Err(unknown("host", id, host_ids))
            }
        };
        let code = |name: &str| {
            let silenceable = || Code::ALL.iter().copied().filter(|code| can_silence(*code));
            silenceable()
                .find(|code| code.name() == name)
                .ok_or_else(|| {
                    let hint = words::suggestion(name, silenceable().map(Code::name));
                    Problem::new(
                        line,
                        format!("\"{name}\" is not a finding code that can be ignored{hint}"),
                        "see the table of codes in the manual",
                    )
                })
        };
        let pattern = |pattern: &str| {
            let kinds = Kind::ALL.map(Kind::name);
            match pattern.trim_start_matches('!').split_once(':') {
                Some((kind, _))
                    if kind.chars().all(char::is_alphabetic) && !kinds.contains(&kind) =>
                {
                    Err(unknown("kind of entry", kind, &kinds))
                }
                _ => Ok(pattern.to_owned()),
            }
        };
        match key {
            "tools" => config.tools = strings()?.into_iter().map(host).collect::<Result<_, _>>()?,
            "from" => config.from = strings()?.into_iter().map(host).collect::<Result<_, _>>()?,
            "source" => config.source = Some(path()?),
            "exclude" => {
                config.exclude = strings()?
                    .into_iter()
                    .map(pattern)
                    .collect::<Result<_, _>>()?
            }
            "host" => config.host = Some(host(string()?)?),
            "layout" => {
                let name = string()?;
                let found = Arrangement::ALL
                    .into_iter()
                    .find(|layout| layout.name() == name);
                config.layout = found.ok_or_else(|| {
                    unknown("layout", name, &Arrangement::ALL.map(Arrangement::name))
                })?;
            }
            "local" => config.local = switch()?,
            "guide" => config.guide = switch()?,
            "guards" => config.guards = switch()?,
            "phases" => config.phases = switch()?,
            "work_dir" => config.work_dir = path()?,
            "ignore" => {
                config.ignore = strings()?.into_iter().map(code).collect::<Result<_, _>>()?
            }
            "packs" => {
                for (name, entry) in item
                    .as_table_like()
                    .ok_or_else(|| wrong("a table of packs"))?
                    .iter()
                {
                    let line = entry.span().map_or(line, |span| line_at(text, span.start));
                    let wrong = |cause: String| {
                        Problem::new(
                            line,
                            format!("in the pack \"{name}\": {cause}"),
                            "correct that line",
                        )
                    };
                    let choice: PackChoice = serde_json::from_value(toml::data_of(entry))
                        .map_err(|cause| wrong(cause.to_string()))?;
                    pack_source::check_name(name)
                        .and_then(|()| pack_source::check(&choice))
                        .map_err(wrong)?;
                    config.packs.insert(name.to_owned(), choice);
                }
            }
            _ => return Err(unknown("key", key, &KEYS)),
        }
    }
    Ok(config)
}

/// Drift and refusals cannot be silenced: `check` would pass while `sync` has work to do or cannot do it.
fn can_silence(code: Code) -> bool {
    code.severity() != Severity::Error
        || matches!(
            code,
            Code::HostConfigBroken | Code::HostConfigRefused | Code::MirrorOrphaned
        )
}

/// The file with the choices that `init` makes, changed only where `old` and `new` differ.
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
        ]
    };
    let changed = choices(new)
        .into_iter()
        .zip(choices(old))
        .filter(|(new, old)| new != old)
        .map(|(new, _)| new);
    let mut text = existing.unwrap_or(TEMPLATE).to_owned();
    for (key, value) in changed {
        text = set(&text, &[key], &value)?;
    }
    for name in old
        .packs
        .keys()
        .filter(|name| !new.packs.contains_key(*name))
    {
        let statements = toml::statements(&text)?;
        text = match statements
            .iter()
            .find(|statement| statement.key == ["packs", name] && !statement.is_header())
        {
            Some(line) => splice(&text, vec![(line.lines.clone(), String::new())]),
            None => toml::remove_table(&text, &["packs", name])?,
        };
    }
    for (name, choice) in new
        .packs
        .iter()
        .filter(|(name, choice)| old.packs.get(*name) != Some(choice))
    {
        text = set(&text, &["packs", name], &serde_json::json!(choice))?;
    }
    Ok(text)
}

/// A new key goes on one line above every table, where a key that a person appends is still a key of the file.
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
        _ if text.is_empty() || text.ends_with('\n') => (text.len()..text.len(), line),
        _ => (text.len()..text.len(), format!("\n{line}")),
    };
    let edited = splice(text, vec![edit]);
    toml::parse(&edited).map(|_| edited)
}

pub fn has_users_comments(text: &str) -> bool {
    text.lines().any(|line| {
        line.trim_start().starts_with('#') && !TEMPLATE.lines().any(|ours| ours == line)
    })
}
