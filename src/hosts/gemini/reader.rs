//! Reading Gemini CLI's subagents, commands and servers.

use super::{Gemini, NUMBERED_ARGUMENTS, TOOLS};
use crate::document::toml;
use crate::hosts::reading::{self, replace_between};
use crate::hosts::{Dialect, skills};
use crate::model::{Ability, Definition, Kind, Problem, Server, Subagent, Tool};
use crate::text::Text;
use crate::text::front_matter::Page;
use crate::text::imports;
use serde_json::Value;

fn tool(name: &str) -> Tool {
    match (
        TOOLS.iter().find(|(_, known)| *known == name),
        name.strip_prefix("mcp_"),
    ) {
        (Some((ability, _)), _) => Tool::Whole(*ability),
        _ if name == "search_file_content" => Tool::Whole(Ability::Search),
        (_, Some(rest)) => {
            let (server, tool) = rest.split_once('_').unwrap_or((rest, "*"));
            Tool::Mcp {
                server: server.to_owned(),
                tool: (tool != "*").then(|| tool.to_owned()),
            }
        }
        _ => Tool::Other(name.to_owned()),
    }
}

fn subagent(page: &Page) -> Result<Definition, Problem> {
    if let Some((line, cause)) = page
        .defect()
        .or_else(|| skills::lacks(page, &["name", "description"]))
    {
        return Err(Problem::new(
            line,
            cause,
            "start the file with front matter that has `name` and `description`",
        ));
    }
    let carried = ["name", "description", "tools", "max_turns", "kind"];
    let (other_keys, other_limits) = reading::other_keys(&page.fields, &carried, &["timeout_mins"]);
    let names = page
        .list("tools")
        .filter(|names| !names.iter().any(|name| name == "*"));
    Ok(Definition::Subagent(Subagent {
        name: page.string("name").unwrap_or_default(),
        description: page.string("description").unwrap_or_default(),
        prompt: page.body().to_owned(),
        allowed: names.map(|names| names.iter().map(|name| tool(name)).collect()),
        denied: Vec::new(),
        max_turns: page.fields.get("max_turns").and_then(Value::as_u64),
        other_keys,
        other_limits,
    }))
}

/// Each `!{command}` as a call in backticks. Braces inside it come in pairs.
fn with_shell_calls(prompt: &str) -> String {
    let mut parts = prompt.split("!{");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let mut depth = 1;
        let end = part.find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        });
        match end.map(|end| (&part[..end], &part[end + 1..])) {
            Some((script, rest)) if !script.contains(['`', '\n']) => {
                format!("{text}!`{script}`{rest}")
            }
            Some((script, rest)) => format!("{text}\n```!\n{script}\n```\n{rest}"),
            None => format!("{text}!{{{part}"),
        }
    })
}

pub fn neutral_prompt(prompt: &str) -> String {
    let prompt = prompt
        .replace("$ARGUMENTS", "\\$ARGUMENTS")
        .replace("{{args}}", "$ARGUMENTS");
    let prompt = match prompt.split_once(NUMBERED_ARGUMENTS) {
        Some((above, below)) => format!("{above}{below}"),
        None => reading::with_literal_dollars(&prompt),
    };
    replace_between(&with_shell_calls(&prompt), "@{", '}', |path| {
        Some(imports::spell(path))
    })
}

impl Dialect for Gemini {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        if kind == Kind::Subagent {
            return subagent(&Page::parse(bytes));
        }
        let fields = toml::parse(&Text::decode(bytes)?.lf)?
            .as_object()
            .cloned()
            .unwrap_or_default();
        let prompt = fields.get("prompt").and_then(Value::as_str);
        let prompt = neutral_prompt(prompt.unwrap_or_default());
        reading::command(name, &fields, prompt, &["prompt"], &[])
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let mut shared = entry.as_object().cloned().unwrap_or_default();
        match shared.shift_remove("httpUrl") {
            Some(url) => _ = shared.insert("url".into(), url),
            None if shared.contains_key("url") => _ = shared.entry("type").or_insert("sse".into()),
            None => {}
        }
        reading::server(name, &shared.into(), &[], |text| {
            Ok(reading::with_braces(text))
        })
    }
}
