//! Roles and hooks in shapes that older installers wrote.

use super::config::{CodexConfig, Fix, Found};
use super::keys::KEYS;
use crate::document::toml::{Form, Statement, spell_key};
use serde_json::Value;

const TURNS_ON: &str = "this turns the hook on, once you trust it in Codex";

pub fn old_shape(config: &CodexConfig) -> Found {
    for (index, header) in config
        .statements
        .iter()
        .enumerate()
        .filter(|(_, statement)| statement.is_header())
    {
        let member = |name: &str| {
            config
                .members(index)
                .find(|statement| statement.key == [name])
        };
        let string = |name: &str| {
            member(name)
                .and_then(|statement| Some((statement, statement.value().and_then(Value::as_str)?)))
        };
        let fix = |fault: &str, remedy: String, edits| {
            Ok(Some(Fix {
                at: header.lines.start,
                fault: fault.into(),
                remedy,
                edits,
            }))
        };
        let key: Vec<&str> = header.key.iter().map(String::as_str).collect();
        match (&header.form, key.as_slice()) {
            (Form::ArrayTable, ["agents"]) => {
                let cause = "[[agents]] is an old shape, and this role has no `name`".to_owned();
                let (statement, name) = string("name")
                    .ok_or_else(|| config.refuse(header, cause, "write it as [agents.NAME]"))?;
                let role = format!("[{}]", spell_key(&["agents", name]));
                return fix(
                    "[[agents]] is an old shape",
                    format!("rewrote it as {role}"),
                    vec![(brackets(header), role), config.deletion(statement)],
                );
            }
            (Form::ArrayTable, ["hooks"]) => {
                let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
                let event = string("event").and_then(|(statement, event)| {
                    Some((
                        statement,
                        KEYS.hook_events()
                            .find(|known| plain(known) == plain(event))?,
                    ))
                });
                let Some(((statement, event), _)) = event.zip(string("command")) else {
                    let cause = "[[hooks]] is an old shape, and this one lacks a known `event` or a `command` string"
                        .to_owned();
                    return Err(config.refuse(
                        header,
                        cause,
                        "write it as [[hooks.EVENT]], with its handler under [[hooks.EVENT.hooks]]",
                    ));
                };
                let edits = [
                    as_group(config, index, event),
                    vec![config.deletion(statement)],
                ]
                .concat();
                return fix(
                    "[[hooks]] is an old shape",
                    format!("rewrote it as [[hooks.{event}]]; {TURNS_ON}"),
                    edits,
                );
            }
            (Form::Table, ["hooks", event]) if KEYS.hook_events().any(|known| known == *event) => {
                let edits = match string("command") {
                    Some(_) => as_group(config, index, event),
                    None => vec![(brackets(header), format!("[[hooks.{event}]]"))],
                };
                return fix(
                    "a hook event is a table, not a list",
                    format!("rewrote it as [[hooks.{event}]]; {TURNS_ON}"),
                    edits,
                );
            }
            (Form::ArrayTable, ["hooks", _, "hooks"])
                if member("type").is_none() && string("command").is_some() =>
            {
                let edits = vec![config.insertion(header.lines.end, "type = \"command\"\n".into())];
                return fix(
                    "a hook handler has no `type`",
                    format!("added type = \"command\"; {TURNS_ON}"),
                    edits,
                );
            }
            _ => {}
        }
    }
    Ok(None)
}

fn brackets(header: &Statement) -> std::ops::Range<usize> {
    let width = if header.form == Form::ArrayTable {
        2
    } else {
        1
    };
    header.key_span.start - width..header.key_span.end + width
}

/// Splits a flat hook into a group, which keeps the matcher, and its one handler.
fn as_group(
    config: &CodexConfig,
    index: usize,
    event: &str,
) -> Vec<(std::ops::Range<usize>, String)> {
    let header = &config.statements[index];
    let matcher = config
        .members(index)
        .find(|statement| statement.key == ["matcher"]);
    let kind = if config
        .members(index)
        .any(|statement| statement.key == ["type"])
    {
        ""
    } else {
        "type = \"command\"\n"
    };
    let group = matcher
        .map(|matcher| config.lines(matcher.with_comments()))
        .unwrap_or_default();
    let handler = config.insertion(
        header.lines.end,
        format!("{group}\n[[hooks.{event}.hooks]]\n{kind}"),
    );
    let moved = matcher.map(|matcher| (matcher.with_comments(), String::new()));
    [(brackets(header), format!("[[hooks.{event}]]")), handler]
        .into_iter()
        .chain(moved)
        .collect()
}
