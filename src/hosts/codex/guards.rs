//! Codex's command rules, and the switches in its config for web search and MCP tools.

use super::{CONFIG, Codex};
use crate::document::{json, toml};
use crate::guards::{glob, shell};
use crate::hosts::guards::{
    self, GuardDialect, Scene, Setting, Speller, Spelling, Stated, strings,
};
use crate::model::guard::{Base, Guard, Ruling, Slot, Subject};
use crate::model::{Ability, Problem, RelPath, words};
use crate::text::{LineIndex, conflict};
use serde_json::Value;

const OUR_RULES: &str = ".codex/rules/agentlay.rules";
const CALL: &str = "prefix_rule(";
const BARRED: [&str; 2] = ["mcp_servers", "disabled_tools"];
const MAX_ALTERNATIVES: usize = 256;
const MAX_BRACKETS: usize = 64;

/// Parses the arguments of a call from `rest`, the text after its `(`. Literal arguments have the same syntax as a TOML
/// inline table.
fn arguments(rest: &str) -> Option<Value> {
    let mut ends = rest.match_indices(')').take(MAX_BRACKETS);
    ends.find_map(|(end, _)| toml::parse(&format!("call = {{{}}}", &rest[..end])).ok())
        .map(|mut data| data["call"].take())
}

/// Returns each command prefix that a pattern matches. A nested list gives the alternatives for one word.
fn prefixes(pattern: &Value) -> Option<Vec<String>> {
    let words = pattern.as_array().filter(|words| !words.is_empty())?;
    words.iter().try_fold(vec![String::new()], |starts, word| {
        let choices = strings(word);
        let longer = |start: &String| {
            let spell = |word: &&str| match word.contains(char::is_whitespace) {
                true => format!("{start}{} ", words::shell_word(word)),
                false => format!("{start}{word} "),
            };
            choices.iter().map(spell).collect::<Vec<_>>()
        };
        let all: Vec<String> = starts.iter().flat_map(longer).collect();
        (1..=MAX_ALTERNATIVES).contains(&all.len()).then_some(all)
    })
}

fn read_rules(text: &str) -> Result<Vec<Stated>, Problem> {
    conflict::as_cause(text).map_or(Ok(()), Err)?;
    let mut stated = Vec::new();
    for (number, (range, line)) in (1..).zip(crate::text::lines(text)) {
        let Some(at) = line.find(CALL).filter(|at| !line[..*at].contains('#')) else {
            continue;
        };
        let call = arguments(&text[range.start + at + CALL.len()..]).filter(|_| at == 0);
        let ruling = match call.as_ref().map(|call| call["decision"].as_str()) {
            Some(None | Some("allow")) => continue,
            Some(Some("forbidden")) => Some(Ruling::Deny),
            Some(Some("prompt")) => Some(Ruling::Ask),
            _ => None,
        };
        let Some((ruling, prefixes)) = ruling.zip(call.and_then(|call| prefixes(&call["pattern"])))
        else {
            let cause = "it is not a plain call with a literal pattern and decision";
            stated.push(Stated::broken(number, line.trim(), cause));
            continue;
        };
        for prefix in prefixes {
            let subject = Subject::Command(format!("{}*", glob::escape(&prefix, "")));
            let quote = format!("{CALL}{})", prefix.trim_end());
            stated.push(Stated::new(number, quote, ruling, subject));
        }
    }
    Ok(stated)
}

/// Finds the commonest mistakes in a Starlark file, which are brackets and quotes that do not match.
fn syntax_error(text: &str) -> Option<(usize, &'static str)> {
    let (mut open, mut rest) = (Vec::new(), text);
    while let Some(c) = rest.chars().next() {
        let here = text.len() - rest.len();
        let triple = rest
            .get(..3)
            .filter(|start| ["\"\"\"", "'''"].contains(start));
        let quote = triple.unwrap_or(&rest[..c.len_utf8()]);
        rest = &rest[quote.len()..];
        match c {
            '#' => rest = rest.split_once('\n').unwrap_or_default().1,
            '"' | '\'' => {
                let is_escaped =
                    |at: usize| (at - rest[..at].trim_end_matches('\\').len()) % 2 == 1;
                match rest.match_indices(quote).find(|(at, _)| !is_escaped(*at)) {
                    Some((end, _))
                        if triple.is_some() || !rest[..end].replace("\\\n", "").contains('\n') =>
                    {
                        rest = &rest[end + quote.len()..]
                    }
                    _ => return Some((here, "a quote is never closed")),
                }
            }
            '(' => open.push((here, ')')),
            '[' => open.push((here, ']')),
            '{' => open.push((here, '}')),
            ')' | ']' | '}' if open.pop().is_none_or(|(_, closer)| closer != c) => {
                return Some((here, "its brackets do not match"));
            }
            _ => {}
        }
    }
    Some((open.last()?.0, "a bracket is never closed"))
}

fn unknown_decision(text: &str) -> Option<(usize, &'static str)> {
    let is_unknown = |at: usize| {
        let call = arguments(&text[at + CALL.len()..]).unwrap_or_default();
        call["decision"]
            .as_str()
            .is_some_and(|word| !["allow", "prompt", "forbidden"].contains(&word))
    };
    let mut calls = crate::text::lines(text).filter(|(_, line)| line.starts_with(CALL));
    let (line, _) = calls.find(|(range, _)| is_unknown(range.start))?;
    Some((
        line.start,
        "a decision must be \"allow\", \"prompt\" or \"forbidden\"",
    ))
}

fn read_config(text: &str) -> Result<Vec<Stated>, Problem> {
    let (document, lines) = (toml::parse_document(text)?, LineIndex::of(text));
    let data = toml::data_of(document.as_item());
    let line_of = |keys: &[&str]| {
        let root = document.as_item();
        let item = keys.iter().try_fold(root, |item, key| item.get(key));
        let span = item.and_then(|item| item.span());
        span.map_or(1, |span| lines.at(span.start))
    };
    let mut stated = guards::barred_tools(&data, BARRED, line_of);
    if data["web_search"] == "disabled" {
        let subject = Subject::Whole(Ability::WebSearch);
        let line = line_of(&["web_search"]);
        let rule = Stated::new(line, "web_search = disabled", Ruling::Deny, subject);
        stated.push(rule.in_slot(Slot::key(&["web_search"])));
    }
    let profile = data["default_permissions"].as_str().unwrap_or_default();
    let keys = ["permissions", profile, "filesystem", ":workspace_roots"];
    for (pattern, access) in json::members(keys.iter().fold(&data, |data, key| &data[key])) {
        let kind = match access.as_str() {
            Some("deny" | "none") => Subject::Read,
            Some("read") if pattern != "." => Subject::Edit,
            _ => continue,
        };
        let line = line_of(&[&keys[..], &[pattern]].concat());
        let quote = format!("{pattern} = {}", strings(access).concat());
        let subject = glob::paths(Base::Project, pattern, true).map(kind);
        stated.push(Stated::or_broken(line, quote, Ruling::Deny, subject));
    }
    Ok(stated)
}

fn command(guard: &Guard, pattern: &str) -> Spelling {
    const GAP: &str = "a command with a redirection, a wildcard or `NAME=value` gets past it";
    let (start, gap) = match (pattern.strip_suffix(" *"), pattern.strip_suffix('*')) {
        (Some(start), _) => (start, GAP.to_owned()),
        (_, Some(start)) if glob::literal(pattern).is_none() => (
            start,
            format!("its last word matches only as a whole word, and {GAP}"),
        ),
        _ => (
            pattern,
            format!("{GAP}; it also stops longer commands that start the same way"),
        ),
    };
    let commands = glob::literal(start).map(|text| shell::split(&text));
    let first_word = start.split(' ').next().unwrap_or_default();
    let is_plain = |one: &shell::Simple| {
        one.reads.is_empty() && one.writes.is_empty() && !one.words.is_empty()
    };
    let words = match commands.as_deref() {
        Some([one]) if is_plain(one) && !first_word.contains('=') => &one.words,
        _ => return Spelling::none("its rules match only the first words of one command"),
    };
    let quoted = |word: &String| Value::from(word.as_str()).to_string();
    let words = Vec::from_iter(words.iter().map(quoted)).join(", ");
    // Without a decision the rule would allow the command, outside the sandbox.
    let decision = match guard.ruling {
        Ruling::Deny => "forbidden",
        Ruling::Ask => "prompt",
    };
    let statement = format!("{CALL}pattern = [{words}], decision = \"{decision}\")");
    let setting = Setting::paragraph(OUR_RULES, guard, &statement);
    Spelling::of(vec![setting], Some(&gap))
}

/// Writes rules only for servers that the file defines, since keys under any other server would stop Codex.
fn mcp(server: &str, tool: &str, ruling: Ruling, scene: &Scene) -> Spelling {
    let path = &scene.settings_path;
    let servers = scene.servers.matching(server).into_iter();
    let settings: Vec<Setting> = match glob::literal(tool) {
        Some(tool) if ruling == Ruling::Ask => servers
            .map(|name| {
                Setting::key(
                    path,
                    &[BARRED[0], name, "tools", &tool, "approval_mode"],
                    "prompt",
                )
            })
            .collect(),
        None if ruling == Ruling::Ask && tool == "*" => servers
            .map(|name| {
                Setting::key(
                    path,
                    &[BARRED[0], name, "default_tools_approval_mode"],
                    "prompt",
                )
            })
            .collect(),
        Some(tool) => servers
            .map(|name| Setting::item(path, &[BARRED[0], name, BARRED[1]], &tool))
            .collect(),
        None if tool == "*" => servers
            .map(|name| Setting::key(path, &[BARRED[0], name, "enabled"], false))
            .collect(),
        None => return Spelling::none("it accepts only exact tool names, without wildcards"),
    };
    match (settings.is_empty(), tool) {
        (true, "*") => Spelling::of(settings, Some(guards::PERSONAL_SERVER)),
        (true, _) => Spelling::none("the project does not give it that server"),
        _ if server.contains('*') => Spelling::of(settings, Some(guards::PERSONAL_SERVER)),
        _ => Spelling::of(settings, None),
    }
}

fn spell(guard: &Guard, scene: &Scene) -> Spelling {
    match (&guard.subject, guard.ruling) {
        (Subject::Other(reason), _) => Spelling::none(reason),
        (Subject::Command(pattern), _) => command(guard, pattern),
        (Subject::Read(_) | Subject::Edit(_), _) => Spelling::none(
            "a path needs a permission profile, which would override a person's read-only sandbox",
        ),
        // Codex opens web pages with its search tool, so one setting covers both abilities.
        (Subject::Whole(Ability::Fetch | Ability::WebSearch), Ruling::Deny) => {
            let setting = Setting::key(&scene.settings_path, &["web_search"], "disabled");
            Spelling::of(vec![setting], None)
        }
        (Subject::Mcp { server, tool }, ruling) => mcp(server, tool, ruling, scene),
        _ => Spelling::none(guards::NO_SUCH_RULE),
    }
}

impl GuardDialect for Codex {
    fn files(&self) -> Vec<&'static str> {
        vec![".codex/rules/*.rules", CONFIG]
    }

    fn read_guards(&self, path: &RelPath, text: &str) -> Result<Vec<Stated>, Problem> {
        match path.as_str() {
            CONFIG => read_config(text),
            _ => read_rules(text),
        }
    }

    fn spoils_the_others(&self, path: &RelPath, text: &str) -> Option<Problem> {
        (path.extension() == Some("rules")).then_some(())?;
        let (at, cause) = syntax_error(text).or_else(|| unknown_decision(text))?;
        Some(Problem::new(
            crate::text::line_at(text, at),
            cause,
            "correct that line",
        ))
    }

    fn speller<'s>(&self, scene: &'s Scene) -> Speller<'s> {
        Box::new(|guard| spell(guard, scene))
    }
}
