//! Editing many servers of one file in linear time. Each server is cut out and edited as a small text of its own.

use super::Format;
use super::servers::ServerText;

use crate::document::json::Json;
use crate::document::toml;
use crate::text::splice;
use std::collections::HashMap;
use std::ops::Range;

/// The positions of the servers in a text. Each range includes the separator before the server.
struct Pieces {
    /// The range of each server. It is `None` for a server that cannot be cut out, because it comes first, is scattered
    /// over the file, or has a comment around it.
    servers: HashMap<String, Option<Range<usize>>>,
    /// The offset at which a new server goes.
    end: Option<usize>,
    /// `head` and `tail` wrap a piece to make it a whole file. `head` includes a dummy neighbour for the piece to
    /// follow.
    head: String,
    tail: String,
}

fn in_json(text: &str, key: &str) -> Option<Pieces> {
    let json = Json::parse(text).ok()?;
    let (members, closer) = json.members(key)?;
    let mut servers = HashMap::from_iter(members.first().map(|(name, _)| (name.clone(), None)));
    for ((_, previous), (name, range)) in members.iter().zip(members.iter().skip(1)) {
        let is_plain = text[previous.end..range.start].trim() == ","
            && text[range.end..].trim_start().starts_with([',', '}']);
        servers.insert(name.clone(), is_plain.then_some(previous.end..range.end));
    }
    let (last, unit) = (members.last()?.1.end, json.indent_unit());
    let tail = &text[last..closer];
    let is_usual = tail.strip_prefix('\n') == Some(unit);
    is_usual.then(|| Pieces {
        servers,
        end: Some(last),
        head: format!("{{\n{unit}\"{key}\": {{\n{unit}{unit}\"\": {{}}"),
        tail: format!("{tail}}}\n}}\n"),
    })
}

fn in_toml(text: &str, key: &str) -> Option<Pieces> {
    let statements = toml::statements(text).ok()?;
    let (mut servers, mut previous) = (HashMap::<String, Option<Range<usize>>>::new(), None);
    for statement in &statements {
        let header = statement
            .under
            .map_or(statement, |header| &statements[header]);
        let mut path = statement
            .under
            .iter()
            .flat_map(|_| &header.key)
            .chain(&statement.key);
        let name = (path.next()? == key).then(|| path.next()).flatten();
        if let Some(name) = name {
            let (lines, has_own_header) =
                (&statement.lines, header.is_header() && header.key.len() > 1);
            let start = lines.start - usize::from(text[..lines.start].ends_with("\n\n"));
            let piece = servers.entry(name.clone()).or_insert(Some(start..start));
            let goes_on = piece
                .as_ref()
                .is_some_and(|piece| piece.is_empty() || previous == Some(name));
            *piece = piece
                .take()
                .filter(|_| has_own_header && goes_on)
                .map(|piece| piece.start..lines.end);
        }
        previous = name;
    }
    Some(Pieces {
        servers,
        end: text.ends_with('\n').then_some(text.len()),
        head: "x = 0\n".into(),
        tail: String::new(),
    })
}

impl ServerText<'_> {
    /// Runs `edit` on each named server that can be cut out, and returns the results. The result is `None` for each
    /// server that was not edited.
    pub fn edit_apart<T>(
        &mut self,
        names: &[&str],
        mut edit: impl FnMut(usize, &mut Self) -> Option<T>,
    ) -> Vec<Option<T>> {
        let pieces = match self.format {
            _ if self.is_a_list(None) => None,
            Format::Toml => in_toml(&self.text, self.key),
            _ => in_json(&self.text, self.key),
        };
        let mut splices = Vec::new();
        let one = |(index, name): (usize, &&str)| {
            let Pieces {
                servers,
                end,
                head,
                tail,
            } = pieces.as_ref()?;
            let range = servers
                .get(*name)
                .map_or(end.map(|end| end..end), Clone::clone)?;
            let mut small = Self {
                text: format!("{head}{}{tail}", &self.text[range.clone()]),
                ..*self
            };
            let result = edit(index, &mut small)?;
            splices.push((
                range,
                small
                    .text
                    .strip_prefix(head)?
                    .strip_suffix(tail)?
                    .to_owned(),
            ));
            Some(result)
        };
        let mut results: Vec<Option<T>> = names.iter().enumerate().map(one).collect();
        let whole = Self {
            text: splice(&self.text, splices),
            ..*self
        };
        if whole.servers().is_ok() {
            *self = whole;
        } else {
            results.fill_with(|| None);
        }
        results
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn edits_made_apart_give_the_text_that_they_give_in_a_row() {
        let server = |word: &str| json!({ "command": word, "args": [word], "env": { "A": word } });
        for (format, start) in [
            (Format::Json, "{\n\t\"own\": 1\n}\n"),
            (Format::Json, "{}"),
            (Format::Toml, "# Mine.\nown = 1\n"),
        ] {
            let mut whole = ServerText {
                format,
                key: "servers",
                text: start.into(),
            };
            ["a", "b", "c", "d"]
                .iter()
                .for_each(|name| whole.edit(&["servers", name], Some(&server(name))).unwrap());
            let (mut apart, names) = (
                ServerText {
                    text: whole.text.clone(),
                    ..whole
                },
                ["b", "c", "e", "f"],
            );
            let edit = |index: usize, file: &mut ServerText| match names[index] {
                "b" => file.edit_key("b", "env.B", Some(&"new".into())),
                "c" => file.edit(&["servers", "c"], None),
                name => file.edit(&["servers", name], Some(&server(name))),
            };
            (0..names.len()).for_each(|index| edit(index, &mut whole).unwrap());
            assert_eq!(
                apart.edit_apart(&names, |index, small| edit(index, small).ok()),
                [Some(()); 4]
            );
            assert_eq!(apart.text, whole.text);
        }
    }
}
