//! Faults in where a key stands, and in how often.

use super::keys::{KEYS, Key, Type, is_features};
use super::repair::{Fix, Found, Sheet};
use crate::hosts::Scope;
use crate::model::Problem;
use crate::patch::text::line_end;
use crate::patch::toml::{self, Form, Statement, spell_key};
use serde_json::Value;
use std::collections::HashMap;

const PERMISSIONS: &[&str] = &[
    "sandbox_mode",
    "sandbox_workspace_write",
    "approval_policy",
    "approvals_reviewer",
    "default_permissions",
    "permissions",
    "shell_environment_policy",
    "allow_login_shell",
    "projects",
    "web_search",
];
const RUN_PROGRAMS: &[&str] = &["notify", "hooks", "codex_hooks", "mcp_servers"];

/// A repair never changes a permission or turns a hook on without saying so.
fn consequence(sheet: &Sheet, path: &[String]) -> &'static str {
    match () {
        () if path.first().is_some_and(|name| sheet.is_ignored(name)) => "; Codex takes it only from your own config",
        () if sheet.scope == Scope::User && matches!(path, [name] if PERMISSIONS.contains(&name.as_str())) => {
            "; this permission setting now takes effect, in every project"
        }
        () if path.iter().any(|name| PERMISSIONS.contains(&name.as_str())) => {
            "; this permission setting now takes effect"
        }
        () if path.iter().any(|name| RUN_PROGRAMS.contains(&name.as_str())) => {
            "; it now takes effect, and can turn on a hook or program"
        }
        () => "",
    }
}

fn as_boolean(value: &Value) -> Option<bool> {
    value.as_str()?.to_lowercase().parse().ok()
}

pub fn quoted_boolean(sheet: &Sheet) -> Found {
    let is_boolean = |path: &[String]| {
        let Some((name, table)) = path.split_last() else { return false };
        let own = KEYS.table(table);
        let is_root_boolean = KEYS.root.get(name.as_str()).is_some_and(|key| key.types == [Type::Bool]);
        (is_features(table) && KEYS.feature(name).is_some_and(|types| types.contains(&Type::Bool)))
            || KEYS.setting(table, name).is_some_and(Key::is_switch)
            || is_root_boolean && (is_features(table) || own.is_some_and(|t| !t.any_name.contains(&Type::String)))
    };
    let find = |statement: &Statement| {
        let Form::Pair { value, span } = &statement.form else { return None };
        let mut path = sheet.path_of(statement);
        let (inner, meant) = match value {
            Value::Object(_) => {
                let inline = toml_edit::Document::parse(format!("x = {}", &sheet.text[span.clone()])).ok()?;
                let is_quoted = |(name, item): &(&str, &toml_edit::Value)| {
                    as_boolean(&item.as_str().into()).is_some()
                        && is_boolean(&[path.as_slice(), &[(*name).to_owned()]].concat())
                };
                let (name, item) = inline["x"].as_inline_table()?.iter().find(is_quoted)?;
                path.push(name.to_owned());
                (
                    span.start + item.span()?.start - 4..span.start + item.span()?.end - 4,
                    as_boolean(&item.as_str().into())?,
                )
            }
            _ => (span.clone(), as_boolean(value).filter(|_| is_boolean(&path))?),
        };
        let remedy = format!("removed the quotes{}", if meant { consequence(sheet, &path) } else { "" });
        Some(Fix {
            at: inner.start,
            fault: format!("`{}` has a boolean in quotes", spell_key(&path)),
            remedy,
            edits: vec![(inner, meant.to_string())],
        })
    };
    Ok(sheet.statements.iter().find_map(find))
}

/// Whether someone who wrote this key under `[agents.NAME]` probably meant it for that role.
pub fn may_be_meant_for_a_role(sheet: &Sheet, statement: &Statement) -> bool {
    let (table, name) = (sheet.table_of(statement), statement.key[0].as_str());
    let is_old_shape = statement.under.is_some_and(|header| sheet.statements[header].form == Form::ArrayTable);
    let is_role = table.first().is_some_and(|first| first == "agents") && (table.len() == 2 || is_old_shape);
    is_role
        && (name.starts_with("model")
            || name.ends_with("instructions")
            || name == "personality"
            || PERMISSIONS.contains(&name))
}

/// Decided by name and type. A name or a table that the key list lacks is never moved.
fn is_trapped(sheet: &Sheet, statement: &Statement) -> bool {
    let Some(value) = statement.value().filter(|_| statement.under.is_some()) else { return false };
    let (table, name) = (sheet.table_of(statement), &statement.key[0]);
    let kind = if statement.key.len() > 1 { Type::Table } else { Type::of(value) };
    if !KEYS.root_takes(name, kind) {
        return false;
    }
    if is_features(table) {
        let is_a_switch = statement.key.get(1).is_some_and(|key| key == "enabled") || value.get("enabled").is_some();
        return KEYS.feature(name).is_none_or(|types| !types.contains(&kind) && !is_a_switch);
    }
    let names_an_entry = kind == Type::Table
        && matches!(table, [only] if ["mcp_servers", "model_providers", "permissions", "desktop"].contains(&only.as_str()));
    !names_an_entry
        && !may_be_meant_for_a_role(sheet, statement)
        && KEYS
            .table(table)
            .is_some_and(|own| !own.settings.contains_key(name.as_str()) && !own.any_name.contains(&kind))
}

pub fn trapped_key(sheet: &Sheet) -> Found {
    let Some(statement) = sheet.statements.iter().find(|statement| is_trapped(sheet, statement)) else {
        return Ok(None);
    };
    let (text, name, table) = (sheet.text, spell_key(&statement.key), spell_key(sheet.table_of(statement)));
    let mut root = sheet.statements.iter().take_while(|statement| !statement.is_header());
    let mut moved = sheet.lines(statement.with_comments());
    let at = match root.clone().last() {
        Some(last) => last.lines.end,
        None if text.starts_with("#:schema") => line_end(text, 0).max(sheet.statements[0].lead),
        None => sheet.statements[0].lead,
    };
    let at = sheet.past_block(at).or(sheet.block_at(at).map(|block| block.opener.start)).unwrap_or(at);
    let mut edits = vec![(statement.with_comments(), String::new())];
    // The blank line that set it apart goes along, rather than staying behind as a second one.
    let after = &text[statement.lines.end..];
    if text[..statement.lead].ends_with("\n\n") && (after.is_empty() || after.starts_with('\n')) {
        edits.push((statement.lead - 1..statement.lead, String::new()));
        moved = if text[at..].starts_with('\n') { format!("\n{moved}") } else { format!("{moved}\n") };
    }
    edits.push((at..at, moved));
    if root.any(|other| {
        other.key == statement.key && other.value() != statement.value() && !other.value().is_some_and(Value::is_object)
    }) {
        let cause = format!("`{name}` is trapped under [{table}], and an earlier line sets it to another value");
        return Err(sheet.refuse(
            statement,
            cause,
            "keep the one that you want above the first header, and delete the other",
        ));
    }
    let fault = format!("the root key `{name}` is trapped under [{table}]");
    Ok(Some(Fix {
        at: statement.lines.start,
        fault,
        remedy: format!("moved it above the first header{}", consequence(sheet, &statement.key)),
        edits,
    }))
}

/// A feature switch at the root, where the same name means a table.
pub fn misplaced_feature(sheet: &Sheet) -> Found {
    let is_misplaced = |statement: &&Statement| match (statement.under, statement.value(), statement.key.as_slice()) {
        (None, Some(Value::Bool(_)), [name]) => KEYS.root_takes(name, Type::Table) && KEYS.feature(name).is_some(),
        _ => false,
    };
    Ok(sheet.statements.iter().find(is_misplaced).map(|statement| Fix {
        at: statement.lines.start,
        fault: format!("the feature `{}` stands at the root, where that name means a table", statement.key[0]),
        remedy: format!("moved it into features{}", consequence(sheet, &statement.key)),
        edits: vec![(statement.key_span.start..statement.key_span.start, "features.".into())],
    }))
}

/// Each statement's full path, in which every element of an array of tables has a name of its own.
fn places(sheet: &Sheet) -> Vec<Vec<String>> {
    let mut counts: HashMap<Vec<String>, usize> = HashMap::new();
    let mut places: Vec<Vec<String>> = Vec::new();
    for statement in &sheet.statements {
        let mut place = statement.under.map(|header| places[header].clone()).unwrap_or_default();
        for (depth, name) in statement.key.iter().enumerate() {
            place.push(name.clone());
            if statement.form == Form::ArrayTable && depth + 1 == statement.key.len() {
                *counts.entry(place.clone()).or_default() += 1;
            }
            if let Some(count) = counts.get(&place).filter(|_| statement.is_header()) {
                place.splice(depth.., [format!("{name}\0{count}")]);
            }
        }
        places.push(place);
    }
    places
}

pub fn duplicate(sheet: &Sheet) -> Found {
    if toml::parse_document(sheet.text).is_ok() {
        return Ok(None);
    }
    let places = places(sheet);
    let mut first_at: HashMap<&[String], usize> = HashMap::new();
    for (index, place) in places.iter().enumerate() {
        if let Some(&first) = first_at.get(place.as_slice()) {
            return merge_twins(sheet, first, index).map(Some);
        }
        first_at.insert(place, index);
    }
    for (statement, place) in sheet.statements.iter().zip(&places) {
        let depth = sheet.table_of(statement).len();
        for (length, &outer) in
            (depth + 1..place.len()).rev().filter_map(|length| Some((length, first_at.get(&place[..length])?)))
        {
            match sheet.statements[outer].value() {
                Some(Value::Object(_)) => return Ok(Some(spread(sheet, &sheet.statements[outer]))),
                None if !statement.is_header() => return Ok(Some(move_under(sheet, statement, outer, length - depth))),
                _ => {}
            }
        }
    }
    Ok(None)
}

fn merge_twins(sheet: &Sheet, first_index: usize, second_index: usize) -> Result<Fix, Problem> {
    let (first, second) = (&sheet.statements[first_index], &sheet.statements[second_index]);
    let name = spell_key(&sheet.path_of(second));
    let fix =
        |fault: String, remedy: &str, edits| Ok(Fix { at: second.lines.start, fault, remedy: remedy.into(), edits });
    match (first.value(), second.value()) {
        (None, None) => {
            let (remedy, edits) =
                match (merge_table(sheet, second_index, first_index), merge_table(sheet, first_index, second_index)) {
                    (Ok(edits), _) | (Err(edits), Err(_)) => ("merged it into the first", edits),
                    (_, Ok(edits)) => ("merged the first into it", edits),
                };
            fix(format!("the table [{name}] is declared twice"), remedy, edits)
        }
        (a, b) if a == b => {
            fix(format!("`{name}` is set twice to the same value"), "removed the second", vec![sheet.deletion(second)])
        }
        (Some(Value::Object(_)), None | Some(Value::Object(_))) => Ok(spread(sheet, first)),
        (None, Some(Value::Object(_))) => Ok(spread(sheet, second)),
        _ => Err(sheet.refuse(
            second,
            format!("`{name}` is set twice, to different values"),
            "keep the one that you want, and delete the other",
        )),
    }
}

type Edits = Vec<(std::ops::Range<usize>, String)>;

/// Moves the members of the header `from` under the header `to`. `Err` where that puts them in an installer's block.
fn merge_table(sheet: &Sheet, from: usize, to: usize) -> Result<Edits, Edits> {
    let end = |header: usize| sheet.members(header).last().unwrap_or(&sheet.statements[header]).lines.end;
    let header = &sheet.statements[from];
    let (mut moved, mut staying) =
        (sheet.text[header.lead..header.lines.start].to_owned() + &sheet.deletion(header).1, String::new());
    let (mut at, body_end) = (header.lines.end, end(from));
    // A block that lies wholly among the members moves with them.
    let cut = sheet.blocks.iter().filter(|block| block.opener.start < header.lines.end || block.closer.end > body_end);
    for marker in cut
        .flat_map(|block| [&block.opener, &block.closer])
        .filter(|line| (header.lines.end..body_end).contains(&line.start))
    {
        moved += &sheet.text[at..marker.start];
        staying += &sheet.text[marker.clone()];
        at = marker.end;
    }
    if at < body_end {
        moved += &sheet.lines(at..body_end);
    }
    let is_set_apart = sheet.text[..header.lead].ends_with("\n\n") && header.lead != end(to) && staying.is_empty();
    let shares_a_block = sheet.block_at(end(to)).is_some_and(|block| block.holds(header.lines.start));
    let place = if shares_a_block { Some(end(to)) } else { sheet.past_block(end(to)) };
    let edits = vec![
        (header.lead - usize::from(is_set_apart)..body_end, staying),
        sheet.insertion(place.unwrap_or(end(to)), moved),
    ];
    if place.is_some() { Ok(edits) } else { Err(edits) }
}

/// Rewrites an inline table as dotted keys, which can be merged with the rest of that table.
fn spread(sheet: &Sheet, statement: &Statement) -> Fix {
    let key = &sheet.text[statement.key_span.clone()];
    let members = statement.value().map(toml::pairs).unwrap_or_default();
    let (range, comments) = sheet.deletion(statement);
    Fix {
        at: statement.lines.start,
        fault: format!("the inline table `{key}` is continued elsewhere"),
        remedy: "wrote it as one key a line".into(),
        edits: vec![(range, members.lines().fold(comments, |lines, member| format!("{lines}{key}.{member}\n")))],
    }
}

/// Moves a dotted key under the header that declares its first `shared` names.
fn move_under(sheet: &Sheet, statement: &Statement, header: usize, shared: usize) -> Fix {
    let (before, after) = (
        &sheet.text[statement.lead..statement.key_span.start],
        sheet.lines(statement.key_span.end..statement.lines.end),
    );
    let moved = format!("{before}{}{after}", spell_key(&statement.key[shared..]));
    let (table, end) = (spell_key(&sheet.statements[header].key), sheet.statements[header].lines.end);
    Fix {
        at: statement.lines.start,
        fault: format!("`{}` declares the table [{table}] a second time", spell_key(&statement.key)),
        remedy: "moved it under that header".into(),
        edits: vec![(statement.with_comments(), String::new()), sheet.insertion(end, moved)],
    }
}
