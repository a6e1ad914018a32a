//! Tables and keys that are declared twice.

use super::repair::{Fix, Found, Sheet};
use crate::model::Problem;
use crate::patch::toml::{self, Form, Statement, spell_key};
use serde_json::Value;
use std::collections::HashMap;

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

pub fn next_fix(sheet: &Sheet) -> Found {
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
