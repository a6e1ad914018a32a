//! Gemini CLI's policy files.

use super::{Gemini, SETTINGS, TOOLS};
use crate::document::json::{Json, items};
use crate::document::toml;
use crate::guards::glob::{self, Token};
use crate::hosts::guards::{
    self, GuardDialect, Scene, Setting, Speller, Spelling, Stated, strings,
};
use crate::hosts::translation::{ability_named, tool_name};
use crate::model::guard::{Base, Guard, Paths, Ruling, Slot, Subject};
use crate::model::{Ability, Problem, RelPath};
use crate::text::LineIndex;
use serde_json::{Value, json};
use toml_edit::Item;

const FOLDER: &str = ".gemini/policies";
const OUR_POLICY: &str = ".gemini/policies/agentlay.toml";
/// Setting `policyPaths` drops the user's own folder unless it is listed too. The project's folder is not listed,
/// since other files in it may allow things.
const POLICY_PATHS: [&str; 2] = ["~/.gemini/policies", OUR_POLICY];
const SHELL: &str = "run_shell_command";
const WRITERS: [&str; 2] = ["write_file", "replace"];
const READERS: [&str; 2] = ["read_file", "grep_search"];
/// Gemini drops a rule whose pattern is longer than 2048 characters, counting the few that it adds itself.
const MAX_PATTERN: usize = 2000;

// Gemini matches a pattern against the call's arguments as JSON, with a NUL around each argument. It drops a pattern in
// which a quantifier follows a closing bracket. So an optional part is written as `(|a)`, and literal brackets as hex
// escapes.
const ANY_TEXT: &str = r"[^\x00]*";
const SLASH: &str = r"[/\\]+";

fn literal(c: char) -> String {
    let json = Value::from(c.to_string()).to_string();
    let spell = |c: char| match c {
        '(' | ')' | '{' | '\'' => format!("\\x{:02x}", u32::from(c)),
        _ if r"\.+*?|[]}^$".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    json[1..json.len() - 1].chars().map(spell).collect()
}

/// Converts the glob for a command or a domain to a regular expression, in which a wildcard matches `character`.
fn text_regex(glob: &str, character: &str) -> String {
    let spell = |token| match token {
        Token::Literal(c) => literal(c),
        Token::One | Token::Class(_) => character.to_owned(),
        _ => format!("{character}*"),
    };
    glob::tokens(glob).into_iter().map(spell).collect()
}

/// The project's location is not known here, so in an absolute path any folder is accepted as its root.
fn path_regex(paths: &Paths) -> Option<String> {
    let spell = |token: &Token| match token {
        Token::Literal('/') => SLASH.to_owned(),
        Token::Literal(c) => literal(*c),
        Token::Any => r"[^/\\\x00]*".to_owned(),
        Token::Class(class) if is_plain_class(class) => {
            format!("[{}]", class.replacen('!', "^", 1))
        }
        Token::One | Token::Class(_) => r"[^/\\\x00]".to_owned(),
        Token::Folders => format!("(|{ANY_TEXT}{SLASH})"),
        Token::Rest => ANY_TEXT.to_owned(),
    };
    let tokens = glob::tokens(glob::stem(&paths.glob).0);
    let is_in_a_name = |token: &Token| matches!(token, Token::Literal(c) if *c != '/');
    let absolute = format!("(/|[A-Za-z]:)(|{ANY_TEXT}{SLASH})");
    let upwards = format!(r"{ANY_TEXT}\.\.{SLASH}");
    let start = match paths.base {
        Base::Project if tokens.first() == Some(&Token::Folders) => String::new(),
        Base::Project => format!(r"(|\.{SLASH}|{absolute}|{upwards})"),
        Base::Home if tokens.iter().any(is_in_a_name) => format!("(~/|{absolute}|{upwards})"),
        Base::Home => return None,
        Base::FileSystem => format!("({SLASH}|{upwards})"),
    };
    let glob: String = tokens.iter().map(spell).collect();
    Some(format!(
        r#"\x00"(file|dir)_path":"{start}{glob}("\x00|[/\\])"#
    ))
}

/// Whether a regular expression reads these characters and ranges as a glob does.
fn is_plain_class(class: &str) -> bool {
    let members = class.strip_prefix(['!', '^']).unwrap_or(class).as_bytes();
    let is_in_order = |range: &[u8]| range[1] != b'-' || range[0] <= range[2];
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    !members.is_empty() && members.iter().all(is_plain) && members.windows(3).all(is_in_order)
}

/// Returns the keys that select the calls to which a rule applies, and a note on the calls that get past it.
fn condition(guard: &Guard, scene: &Scene) -> Result<(Value, Option<&'static str>), &'static str> {
    let on_paths = |tools: Vec<&str>, paths| {
        let pattern = path_regex(paths).ok_or("it cannot tell the home folder from the project")?;
        let keys = json!({ "toolName": tools, "argsPattern": pattern });
        Ok((keys, Some(guards::ONLY_FILE_TOOLS)))
    };
    match &guard.subject {
        Subject::Whole(Ability::Edit) => Ok((json!({ "toolName": WRITERS }), None)),
        Subject::Whole(ability) => {
            let name = tool_name(TOOLS, *ability).ok_or(guards::NO_SUCH_RULE)?;
            Ok((json!({ "toolName": name }), None))
        }
        Subject::Command(pattern) => {
            let regex = |glob| text_regex(glob, r"[^\x00]");
            let (key, value) = match pattern.strip_suffix(" *") {
                Some(start) if let Some(words) = glob::literal(start) => ("commandPrefix", words),
                Some(start) => ("commandRegex", format!(r#"{}("\x00| )"#, regex(start))),
                None => ("commandRegex", format!(r#"{}"\x00"#, regex(pattern))),
            };
            let keys = json!({ "toolName": SHELL, key: value });
            Ok((keys, Some(guards::NOT_AFTER_A_VARIABLE)))
        }
        Subject::Read(paths) if guard.ruling == Ruling::Ask => on_paths(READERS.into(), paths),
        Subject::Read(paths) => on_paths([READERS, WRITERS].concat(), paths),
        Subject::Edit(paths) => on_paths(WRITERS.into(), paths),
        Subject::Domain(domain) => {
            let host = text_regex(domain, "[a-z0-9.-]");
            let pattern = format!(r"(?i)://(|[^/\s]*@){host}(|\.)[^a-z0-9.@-]");
            let keys = json!({ "toolName": "web_fetch", "argsPattern": pattern });
            Ok((keys, None))
        }
        Subject::Mcp { server, tool } => {
            let whole = |glob: &str| glob::literal(glob).or((glob == "*").then(|| glob.to_owned()));
            let (name, tool) = match (whole(server), whole(tool)) {
                (Some(name), Some(whole)) if server != "*" || tool == "*" => (name, whole),
                _ => return Err("it accepts only exact names of servers and tools"),
            };
            let known = scene.servers.matching(server).first().copied();
            let name = known.filter(|_| name != "*").unwrap_or(&name);
            Ok((json!({ "mcpName": name, "toolName": tool }), None))
        }
        Subject::Other(reason) => Err(reason),
    }
}

fn whole_tool(name: &str) -> Subject {
    if let Some(rest) = name.strip_prefix("mcp_") {
        let (server, tool) = rest.split_once('_').unwrap_or((rest, "*"));
        return Subject::Mcp {
            server: glob::escape(server, "*"),
            tool: glob::escape(tool, "*"),
        };
    }
    let other = Subject::Other("only Gemini CLI has that tool");
    ability_named(TOOLS, name).map_or(other, Subject::Whole)
}

/// Returns each subject of one `[[rule]]`, with the text by which messages quote it.
fn subjects(rule: &Value, allowing: &[&Value]) -> Vec<(String, Subject)> {
    const CONDITIONS: [&str; 6] = [
        "argsPattern",
        "commandRegex",
        "subagent",
        "modes",
        "interactive",
        "toolAnnotations",
    ];
    let tools = strings(&rule["toolName"]);
    let prefixes = strings(&rule["commandPrefix"]);
    let is_exception = |other: &Value| {
        let extends = |prefix: &&str| prefixes.iter().any(|start| prefix.starts_with(start));
        other["priority"].as_u64() > rule["priority"].as_u64()
            && other["mcpName"] == rule["mcpName"]
            && strings(&other["toolName"])
                .iter()
                .any(|tool| tools.contains(tool) || tools == ["*"])
            && (prefixes.is_empty() || strings(&other["commandPrefix"]).iter().any(extends))
    };
    let quote = tools.join(", ");
    if let Some(key) = CONDITIONS.iter().find(|key| rule.get(key).is_some()) {
        let quote = format!("{quote} with {key} {}", strings(&rule[key]).join(", "));
        let reason = "only Gemini CLI can evaluate its condition";
        return vec![(quote, Subject::Other(reason))];
    }
    if allowing.iter().copied().any(is_exception) {
        return vec![(quote, Subject::Other(guards::HAS_EXCEPTIONS))];
    }
    let command = |prefix: &&str| {
        let pattern = format!("{} *", glob::escape(prefix.trim(), ""));
        (format!("{SHELL}({prefix})"), Subject::Command(pattern))
    };
    let tool = |name: &&str| match rule["mcpName"].as_str() {
        Some(server) => {
            let [server, tool] = [server, name].map(|name| glob::escape(name, "*"));
            (format!("{server}: {name}"), Subject::Mcp { server, tool })
        }
        None => ((*name).to_owned(), whole_tool(name)),
    };
    if prefixes.is_empty() {
        tools.iter().map(tool).collect()
    } else {
        prefixes.iter().map(command).collect()
    }
}

fn read_policy(text: &str) -> Result<Vec<Stated>, Problem> {
    let (document, index) = (toml::parse_document(text)?, LineIndex::of(text));
    let tables = document.get("rule").and_then(Item::as_array_of_tables);
    let spans = tables.into_iter().flatten().map(|table| table.span());
    let mut lines = spans.map(|span| span.map_or(1, |span| index.at(span.start)));
    let data = toml::data_of(document.as_item());
    let rules = items(&data["rule"]);
    let mut stated = Vec::new();
    let allows = |rule: &&Value| rule["decision"] == "allow";
    let allowing: Vec<&Value> = rules.iter().filter(allows).collect();
    let numbered = rules.iter().map(|rule| (rule, lines.next().unwrap_or(1)));
    for (rule, line) in numbered.filter(|(rule, _)| !allows(rule)) {
        let subjects = subjects(rule, &allowing);
        let ruling = match rule["decision"].as_str() {
            Some("deny") if !subjects.is_empty() => Ruling::Deny,
            Some("ask_user") if !subjects.is_empty() => Ruling::Ask,
            _ => {
                let cause = "it lacks a `toolName`, or a known `decision`";
                stated.push(Stated::broken(line, "[[rule]]", cause));
                continue;
            }
        };
        for (quote, subject) in subjects {
            stated.push(Stated::new(line, quote, ruling, subject));
        }
    }
    Ok(stated)
}

fn read_settings(text: &str) -> Result<Vec<Stated>, Problem> {
    let json = Json::parse(text)?;
    let line_of = json.key_lines();
    let mut stated = guards::barred_tools(&json.value, ["mcpServers", "excludeTools"], &line_of);
    for (key, ruling) in [
        ("exclude", Ruling::Deny),
        ("confirmationRequired", Ruling::Ask),
    ] {
        stated.extend(strings(&json.value["tools"][key]).into_iter().map(|name| {
            let line = line_of(&["tools", key]);
            match name.contains('(') {
                true => Stated::broken(
                    line,
                    name,
                    "that list accepts only tool names, without arguments",
                ),
                false => Stated::new(line, name, ruling, whole_tool(name)),
            }
        }));
    }
    Ok(stated)
}

/// Whether a rule of the project may allow a call that one of agentlay's rules is meant to stop.
fn overrules(rule: &Value, condition: &Value, decision: &Value) -> bool {
    let overlaps = |key: &str, meet: fn(&str, &str) -> bool| {
        let (ours, theirs) = (strings(&condition[key]), strings(&rule[key]));
        ours.is_empty()
            || theirs.is_empty()
            || ours
                .iter()
                .any(|one| theirs.iter().any(|other| meet(one, other)))
    };
    let same_name: fn(&str, &str) -> bool = |one, other| one == other || one == "*" || other == "*";
    rule["decision"] == "allow"
        && rule["priority"].as_u64().unwrap_or(0) >= decision["priority"].as_u64().unwrap_or(0)
        && (condition.get("mcpName").is_some() == rule.get("mcpName").is_some()
            || rule["toolName"] == "*" && rule.get("mcpName").is_none())
        && overlaps("toolName", same_name)
        && overlaps("mcpName", same_name)
        && overlaps("commandPrefix", |one, other| {
            one.starts_with(other) || other.starts_with(one)
        })
}

fn spell(guard: &Guard, scene: &Scene) -> Spelling {
    let (condition, gap) = match condition(guard, scene) {
        Ok((condition, _)) if condition.to_string().len() > MAX_PATTERN => {
            return Spelling::none("its pattern would be too long");
        }
        Ok(found) => found,
        Err(reason) => return Spelling::none(reason),
    };
    // These rules share a priority tier with the user's. An ask rule must not outrank the user's deny rules, or those
    // of plan mode.
    let decision = match guard.ruling {
        Ruling::Deny => json!({ "decision": "deny", "priority": 999 }),
        Ruling::Ask => {
            json!({ "decision": "ask_user", "priority": 0, "modes": ["default", "autoEdit", "yolo"] })
        }
    };
    let mut rules = scene.later.iter().flat_map(|file| items(&file["rule"]));
    let is_overruled = rules.any(|rule| overrules(rule, &condition, &decision));
    let (condition, decision) = (toml::pairs(&condition), toml::pairs(&decision));
    let statement = format!("[[rule]]\n{condition}{decision}");
    let mut settings = vec![Setting::paragraph(OUR_POLICY, guard, &statement)];
    let listed = |path| Setting::item(&scene.settings_path, &["policyPaths"], path);
    settings.extend(POLICY_PATHS.map(listed));
    let overruled = is_overruled
        .then_some("a policy of the project allows it, with at least the same priority");
    Spelling {
        is_overruled,
        ..Spelling::of(settings, overruled.or(gap))
    }
}

impl GuardDialect for Gemini {
    fn fault_in(&self, path: &RelPath, text: &str) -> Option<Problem> {
        (path.extension() == Some("toml")).then(|| self.read_guards(path, text).err())?
    }

    fn files(&self) -> Vec<&'static str> {
        vec![".gemini/policies/*.toml", SETTINGS]
    }

    fn read_guards(&self, path: &RelPath, text: &str) -> Result<Vec<Stated>, Problem> {
        match path.as_str() {
            SETTINGS => read_settings(text),
            _ => read_policy(text),
        }
    }

    fn speller<'s>(&self, scene: &'s Scene) -> Speller<'s> {
        Box::new(|guard| spell(guard, scene))
    }

    fn further_files(&self, settings: &Value) -> Vec<RelPath> {
        strings(&settings["policyPaths"])
            .into_iter()
            .filter(|path| !path.starts_with('~'))
            .filter_map(RelPath::parse)
            .collect()
    }

    fn must_stay(&self, slot: &Slot, data: &Value) -> Option<&'static str> {
        let listed = strings(&data["policyPaths"]);
        let has_others = listed.iter().any(|path| !POLICY_PATHS.contains(path));
        (*slot == Slot::item(&["policyPaths"], POLICY_PATHS[0]) && has_others)
            .then_some("without it, your `policyPaths` would switch off each person's own policies")
    }

    fn ignores(&self, path: &RelPath, _quote: &str, scene: &Scene) -> Option<String> {
        let names_it = |listed: &&str| {
            RelPath::parse(listed)
                .is_some_and(|listed| listed == *path || listed.as_str() == FOLDER)
        };
        (path.as_str() != SETTINGS && !strings(&scene.settings["policyPaths"]).iter().any(names_it))
            .then(|| format!("`policyPaths` in {SETTINGS} does not name this file"))
    }
}
