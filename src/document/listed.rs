//! Servers that a TOML file keeps as a list of named tables, as Mistral Vibe does. They are read as a map by name, and
//! edited by the splicers for tables.

use super::toml::{self, Form};
use crate::model::Problem;
use crate::text::splice;
use serde_json::{Map, Value};

const KEY: &str = "mcp_servers";
pub const NAME: &str = "name";
/// The path of the table that stands for a server while it is edited.
const STAND_IN: [&str; 2] = ["agentlay_edit", "server"];

/// Replaces the list of servers with a map, if each server has a name of its own.
pub fn with_map(mut data: Value) -> Value {
    let by_name = |list: &Vec<Value>| {
        let named = list
            .iter()
            .filter_map(|entry| Some((entry[NAME].as_str()?.to_owned(), entry.clone())));
        Some(Map::from_iter(named)).filter(|map| map.len() == list.len())
    };
    if let Some(map) = data[KEY].as_array().and_then(by_name) {
        data[KEY] = map.into();
    }
    data
}

/// Whether the servers under `key` are a list, or become one through `new`, the file's first server.
pub fn is_a_list(text: &str, key: &str, new: Option<&Value>) -> bool {
    let holder = || Some(toml::parse(text).ok()?[KEY].clone());
    key == KEY
        && new.is_none_or(|entry| entry.get(NAME).is_some())
        && holder().is_some_and(|holder| holder.is_array() || holder.is_null() && new.is_some())
}

/// Applies `change`, which gets a text and the path of a table in it, to the server `name`.
pub fn edit(
    text: &str,
    name: &str,
    change: impl FnOnce(&str, &[&str]) -> Result<String, Problem>,
) -> Result<String, Problem> {
    let data = toml::parse(text)?;
    let list = super::json::items(&data[KEY]);
    let index = list.iter().position(|entry| entry[NAME] == name);
    let statements = toml::statements(text)?;
    let inline = statements
        .iter()
        .find_map(|statement| match &statement.form {
            Form::Pair { span, .. } if statement.under.is_none() && statement.key == [KEY] => {
                Some(span.clone())
            }
            _ => None,
        });
    if let Some(span) = inline {
        let old = index
            .map(|at| toml::set_table("", &STAND_IN, &list[at]))
            .transpose()?;
        let new = toml::parse(&change(&old.unwrap_or_default(), &STAND_IN)?)?;
        let array = with_item(
            &text[span.clone()],
            index,
            new[STAND_IN[0]].get(STAND_IN[1]),
        );
        let array = array.ok_or_else(|| {
            Problem::new(
                1,
                format!("`{KEY}` cannot be edited"),
                format!("write each server as a [[{KEY}]] section"),
            )
        })?;
        return Ok(splice(text, vec![(span, array)]));
    }
    // A header below `[[KEY]]` belongs to the server that was opened last.
    let (mut opened, mut edits) = (0, Vec::new());
    for header in statements
        .iter()
        .filter(|it| it.is_header() && it.key[0] == KEY)
    {
        opened += usize::from(header.key.len() == 1);
        if index.is_some_and(|at| at + 1 == opened) {
            let brackets = usize::from(header.key.len() == 1);
            let key = STAND_IN
                .into_iter()
                .chain(header.key[1..].iter().map(String::as_str));
            let range = header.key_span.start - brackets..header.key_span.end + brackets;
            edits.push((range, toml::spell_key(&Vec::from_iter(key))));
        }
    }
    let changed = change(&splice(text, edits), &STAND_IN)?;
    let headers = toml::statements(&changed)?
        .into_iter()
        .filter(|it| it.is_header() && it.key[0] == STAND_IN[0]);
    let restored = headers.map(|header| match header.key.get(STAND_IN.len()..) {
        Some(rest @ [_, ..]) => (
            header.key_span.clone(),
            format!("{KEY}.{}", toml::spell_key(rest)),
        ),
        _ => (header.key_span, format!("[{KEY}]")),
    });
    let edited = splice(&changed, restored.collect());
    toml::parse(&edited).map(|_| edited)
}

/// Replaces, removes or appends one item of an inline list.
fn with_item(list: &str, index: Option<usize>, entry: Option<&Value>) -> Option<String> {
    let mut list: toml_edit::Value = list.parse().ok()?;
    let items = list.as_array_mut()?;
    let item = entry
        .map(|entry| toml::spell(entry).parse::<toml_edit::Value>())
        .transpose()
        .ok()?;
    match (index, item) {
        (Some(at), Some(item)) => _ = items.replace(at, item),
        (Some(at), None) => _ = items.remove(at),
        (None, Some(item)) => items.push(item),
        (None, None) => {}
    }
    Some(list.to_string())
}

#[cfg(test)]
mod tests {
    use crate::document::{Document, Format, Splice};
    use crate::model::guard::Slot;
    use serde_json::json;

    #[test]
    fn a_listed_server_is_added_changed_and_removed_beside_the_users_own() {
        let own = "[[mcp_servers]]\nname = 'own' # Mine.\n\n[mcp_servers.auth]\ntype = 'oauth'\n\n[tools]\nx = 1\n";
        for text in [
            "",
            "model = 'm'\n",
            "mcp_servers = []\n",
            "mcp_servers = [{ name = 'own' }]\n",
            own,
        ] {
            let mut file = Document::of(Format::Toml, text.into()).unwrap();
            let before = file.data["mcp_servers"]["own"].clone();
            let apply = |file: &mut Document, splice: &dyn Fn(&str) -> Splice| {
                let edits = ["a", "b", "c", "d"]
                    .map(|name| (Slot::key(&["mcp_servers", name]), splice(name)));
                assert!(file.apply(&edits).iter().all(Result::is_ok), "{text}");
            };
            let old = |name: &str| json!({ "name": name, "args": ["x"] });
            let new = |name: &str| json!({ "name": name, "env": { "K": name } });
            apply(&mut file, &|name| Splice::SetEntry(old(name)));
            apply(&mut file, &|name| Splice::PatchEntry {
                old: old(name),
                new: new(name),
            });
            assert!(super::toml::parse(&file.text).unwrap()["mcp_servers"].is_array());
            assert_eq!(file.data["mcp_servers"]["b"], new("b"), "{}", file.text);
            assert_eq!(file.data["mcp_servers"]["own"], before);
            apply(&mut file, &|_| Splice::RemoveEntry(1));
            assert_eq!(file.text, text);
        }
    }
}
