//! Reading the host file in which a team or a user declares a custom host. A file is rejected if it is invalid or names
//! paths outside those allowed.

mod bounds;

use super::schema::Schemas;
use super::{BASELINE_FILE, Facts, Hosts, registry};
use crate::document::json::members;
use crate::document::toml;
use crate::model::{Problem, RelPath, words};
use crate::text::line_at;
use serde::Deserialize;
use serde_json::Value;

/// The folder of a project's host files.
pub const HOST_FILES: &str = ".agents/hosts";
/// The schema of a host file. It omits the keys that only built-in hosts have, so validation also rejects those.
const SCHEMA: &str = concat!(
    "{\"Host\":",
    include_str!("../../schemas/host.schema.json"),
    "}"
);

/// Returns the path of a project's file for this host.
pub fn file_of(id: &str) -> RelPath {
    RelPath::from_trusted(HOST_FILES).child(&format!("{id}.toml"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// Anyone who could commit to the repository.
    Project,
    User,
}

/// What is wrong with the value under these keys.
struct Fault {
    keys: Vec<String>,
    cause: String,
    fix: String,
}

impl Fault {
    /// `keys` is a dotted path, such as `servers.files`.
    fn new(keys: &str, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            keys: keys.split('.').map(str::to_owned).collect(),
            cause: cause.into(),
            fix: fix.into(),
        }
    }
}

/// Returns the line of the innermost of `keys` that the file has.
pub fn line_of(text: &str, keys: &[impl AsRef<str>]) -> usize {
    let Ok(document) = toml::parse_document(text) else {
        return 1;
    };
    let (mut item, mut line) = (document.as_item(), 1);
    for key in keys {
        let Some((key, inner)) = item
            .as_table_like()
            .and_then(|table| table.get_key_value(key.as_ref()))
        else {
            break;
        };
        line = key.span().map_or(line, |span| line_at(text, span.start));
        item = inner;
    }
    line
}

/// Finds the first key that is not in the schema, or the first text with a control character such as a line break.
fn stray(schema: &Value, data: &Value) -> Option<Fault> {
    let known = Vec::from_iter(members(&schema["properties"]).map(|(key, _)| key.as_str()));
    members(data).find_map(|(key, value)| {
        let fault = |cause: String, fix: String| {
            Some(Fault {
                keys: vec![key.clone()],
                cause,
                fix,
            })
        };
        if schema["additionalProperties"] == false && !known.contains(&key.as_str()) {
            let hint = words::suggestion(key, known.iter().copied());
            return fault(
                format!("unknown key \"{key}\"{hint}"),
                format!("use one of: {}", known.join(", ")),
            );
        }
        let mut texts = super::guards::strings(value)
            .into_iter()
            .chain([key.as_str()]);
        if texts.any(|text| text.contains(char::is_control)) {
            return fault(
                format!("`{key}` has a line break or another control character"),
                "remove that character".into(),
            );
        }
        let mut inner = stray(&schema["properties"][key], value)?;
        inner.keys.insert(0, key.clone());
        Some(inner)
    })
}

fn facts_of(id: &str, data: Value, author: Author, others: &Hosts) -> Result<Facts, Fault> {
    bounds::check_id(id, author, others)?;
    let schemas = Schemas::parse(SCHEMA);
    if let Some(fault) = schemas.get("Host").and_then(|schema| stray(schema, &data)) {
        return Err(fault);
    }
    if let Some(mismatch) = schemas.check("Host", &data) {
        return Err(Fault {
            cause: mismatch.describe(),
            keys: mismatch.path,
            fix: "correct that line".into(),
        });
    }
    let data: &'static Value = Box::leak(Box::new(data));
    let mut facts = Facts::deserialize(data).map_err(|cause| {
        Fault::new("", cause.to_string(), "correct that value in the host file")
    })?;
    (facts.id, facts.is_custom) = (id.to_owned().leak(), true);
    // A host that reads AGENTS.md needs no mirror.
    if facts.instructions.own.contains(&BASELINE_FILE) {
        facts.instructions.first_of = std::mem::take(&mut facts.instructions.own);
    }
    bounds::check(&facts, author, others)?;
    let mut pointers = facts.settings.iter().flat_map(|settings| settings.rules_at);
    if let Some(pointer) = pointers.find(|pointer| !pointer.starts_with('/')) {
        let cause = format!("\"{pointer}\" is not a JSON pointer");
        let fix = "put `/` before each key, as in \"/permissions/deny\"";
        return Err(Fault::new("servers.rules_at", cause, fix));
    }
    let folder: &str = format!(".{id}").leak();
    facts.own_paths = [facts.instructions.own, &[folder]].concat().leak();
    facts.policy_files = facts.settings.map_or(&[], |settings| settings.files);
    registry::complete(&mut facts);
    Ok(facts)
}

/// Parses the host that the file `ID.toml` declares. The result is leaked, so it is `'static` like the built-in hosts.
pub fn parse(
    id: &str,
    text: &str,
    author: Author,
    others: &Hosts,
) -> Result<&'static Facts, Problem> {
    match facts_of(id, toml::parse(text)?, author, others) {
        Ok(facts) => Ok(Box::leak(Box::new(facts))),
        Err(Fault { keys, cause, fix }) => Err(Problem::new(line_of(text, &keys), cause, fix)),
    }
}

/// Returns each project path that agentlay may write for the host, with the dotted key that names it in the host file.
pub fn written_paths(facts: &Facts) -> Vec<(&'static str, &'static str)> {
    let mut paths = bounds::instruction_files(facts);
    paths.extend(bounds::places(facts));
    paths
}
