//! A plugin's deny and ask rules, gathered from each host's settings into one entry. Allow rules are never installed.

use super::manifests::{EXTENSION, Plugin};
use super::naming::Candidate;
use super::{Form, Offer, Offered, Reader, TELL_MAINTAINERS};
use crate::document::json::{Json, members};
use crate::document::{paragraphs, toml};
use crate::hosts::Host;
use crate::hosts::guards::{Scene, Stated, Unread};
use crate::model::guard::{Guard, Ruling, Subject};
use crate::model::pack::{GUARD_HOST, entry_id};
use crate::model::{Code, Error, Finding, Kind, Problem, RelPath, digest, words};
use crate::text::Text;
use serde_json::{Value, json};
use std::collections::HashSet;

const CLAUDE_SETTINGS: &str = ".claude/settings.json";
const GEMINI_POLICY: &str = ".gemini/policies/pack.toml";

/// One file of rules. `read_as` is the path at which its host would read it in a project.
struct RuleFile {
    path: RelPath,
    host: &'static dyn Host,
    read_as: RelPath,
    text: Result<String, Problem>,
}

/// Converts a Gemini CLI extension's `excludeTools` into an equivalent policy file.
fn excluded_tools(plugin: &Plugin) -> Option<(&RelPath, String)> {
    let rule = |name: &str| {
        let (tool, command) = name
            .strip_suffix(')')
            .and_then(|call| call.split_once('('))
            .unzip();
        let mut keys = json!({ "toolName": tool.unwrap_or(name), "decision": "deny" });
        if let Some(command) = command {
            keys["commandPrefix"] = command.into();
        }
        format!("[[rule]]\n{}", toml::pairs(&keys))
    };
    let mut names = plugin.values("excludeTools").peekable();
    let path = names.peek()?.0;
    Some((
        path,
        names
            .filter_map(|(_, name)| name.as_str())
            .map(rule)
            .collect(),
    ))
}

fn files(reader: &Reader, plugin: &Plugin) -> Result<Vec<RuleFile>, Error> {
    let mut patterns = Vec::new();
    // The personal variants of the hosts have no rules, but the pack's rules must still be named as left out.
    let hosts = match reader.root {
        crate::model::Root::Project => reader.hosts.to_vec(),
        crate::model::Root::Home => crate::hosts::registry(),
    };
    let by_id = |id: &str| hosts.iter().copied().find(|host| host.facts().id == id);
    for host in hosts.iter().copied() {
        let own = host
            .guards()
            .map(|dialect| dialect.files())
            .unwrap_or_default();
        // An ignore file only hides clutter in the pack's own repository, so it is not a source of deny rules.
        patterns.extend(
            own.into_iter()
                .filter(|file| !file.ends_with("ignore"))
                .map(|file| (host, file, None)),
        );
    }
    let (claude, gemini) = (by_id("claude"), by_id("gemini"));
    patterns.extend(claude.map(|host| (host, "settings.json", Some(CLAUDE_SETTINGS))));
    if plugin
        .manifests
        .iter()
        .any(|(path, _)| path.name() == EXTENSION)
    {
        patterns.extend(gemini.map(|host| (host, "policies/*.toml", Some(GEMINI_POLICY))));
    }
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for (host, pattern, read_as) in patterns {
        for path in reader.matching(&plugin.folder, pattern) {
            let Some(bytes) = reader.file(&path)?.filter(|_| seen.insert(path.clone())) else {
                continue;
            };
            let read_as = RelPath::from_trusted(
                read_as
                    .or(path.inside(plugin.folder.as_str()))
                    .unwrap_or_default(),
            );
            files.push(RuleFile {
                path,
                host,
                read_as,
                text: Text::decode(&bytes).map(|text| text.lf),
            });
        }
    }
    if let Some(((path, text), host)) = excluded_tools(plugin).zip(gemini) {
        files.push(RuleFile {
            path: path.clone(),
            host,
            read_as: RelPath::from_trusted(GEMINI_POLICY),
            text: Ok(text),
        });
    }
    Ok(files)
}

/// Lists the settings in a file other than deny rules, ask rules and hooks. They are not installed.
fn left_out(text: &str) -> Option<String> {
    let data = Json::parse(text).map(|json| json.value).unwrap_or_default();
    let is_taken = |key: &&String| {
        [
            "$schema",
            "permissions",
            "permission",
            "hooks",
            "deny",
            "ask",
        ]
        .contains(&key.as_str())
    };
    let keys = members(&data)
        .chain(members(&data["permissions"]))
        .map(|(key, _)| key);
    let mut rest = Vec::from_iter(
        keys.filter(|key| !is_taken(key) && *key != "allow")
            .map(|key| format!("`{key}`")),
    );
    if text.contains("\"allow\"") || text.contains("'allow'") {
        rest.insert(0, "allow rules".into());
    }
    (!rest.is_empty()).then(|| words::list(rest))
}

/// Finds a misspelt key such as `Deny`, whose rules no host would read.
fn misspelt_list(text: &str, file: &RuleFile) -> Option<Problem> {
    let json = Json::parse(text).ok()?;
    let is_near = |key: &str, meant: &str| {
        key != meant
            && (!words::suggestion(&key.to_lowercase(), [meant]).is_empty()
                || meant == "deny" && key == "denied")
    };
    let has_lists = ["claude", "cursor", "qwen"].contains(&file.host.facts().id);
    let top = members(&json.value).find_map(|(key, _)| match key.as_str() {
        "deny" if has_lists => Some((vec![key.as_str()], "permissions.deny")),
        "ask" if has_lists => Some((vec![key.as_str()], "permissions.ask")),
        "permission" if !has_lists => None,
        key => is_near(key, "permissions").then(|| (vec![key], "permissions")),
    });
    let inner = || {
        members(&json.value["permissions"]).find_map(|(key, _)| {
            Some((
                vec!["permissions", key.as_str()],
                ["deny", "ask"]
                    .into_iter()
                    .find(|meant| is_near(key, meant))?,
            ))
        })
    };
    let (keys, meant) = top.or_else(inner)?;
    Some(Problem::new(
        json.line_of(&keys),
        format!(
            "`{}` is not read, and may be a misspelling of `{meant}`",
            keys.join(".")
        ),
        TELL_MAINTAINERS,
    ))
}

/// Returns the rule in Claude Code's syntax.
fn spelled(
    reader: &Reader,
    file: &RuleFile,
    quote: &str,
    guard: &Guard,
) -> Result<String, &'static str> {
    match guard.subject {
        _ if file.host.facts().id == GUARD_HOST => Ok(quote.to_owned()),
        Subject::Other(reason) => Err(reason),
        _ => {
            let scene = Scene::default();
            let dialect = reader.host(GUARD_HOST).and_then(|host| host.guards());
            let setting = dialect.and_then(|dialect| dialect.speller(&scene)(guard).settings.pop());
            let rule = setting.and_then(|setting| Some(setting.value.as_str()?.to_owned()));
            rule.filter(|rule| !rule.is_empty())
                .ok_or("only its own host has that tool")
        }
    }
}

pub fn find(
    reader: &Reader,
    plugin: &Plugin,
    offer: &mut Offer,
) -> Result<Option<Candidate>, Error> {
    let name = plugin
        .name(reader)
        .filter(|_| plugin.folder != reader.base)
        .unwrap_or_else(|| "permissions".into());
    let (mut rules, mut seen, mut first, mut is_flawed) = (Vec::new(), HashSet::new(), None, false);
    for file in files(reader, plugin)? {
        let Some(dialect) = file.host.guards() else {
            continue;
        };
        if let Some(rest) = file
            .text
            .as_deref()
            .ok()
            .and_then(left_out)
            .filter(|_| file.path.name() != EXTENSION)
        {
            offer.note(&file.path, format!("only deny and ask rules are installed from a pack's settings, so this is left out: {rest}"));
        }
        let stated = file
            .text
            .clone()
            .and_then(|text| dialect.read_guards(&file.read_as, &paragraphs::users_part(&text)));
        let mut flaws = Vec::from_iter(stated.as_ref().err().cloned());
        flaws.extend(
            file.text
                .as_deref()
                .ok()
                .and_then(|text| misspelt_list(text, &file)),
        );
        if file.path.extension() == Some("json")
            && file.text.as_deref().is_ok_and(crate::text::is_blank)
        {
            flaws.push(Problem::new(
                1,
                "this file is empty, and may have lost its rules",
                TELL_MAINTAINERS,
            ));
        }
        for Stated {
            line, quote, guard, ..
        } in stated.unwrap_or_default()
        {
            match guard.map(|guard| (guard.ruling, spelled(reader, &file, &quote, &guard))) {
                Ok((ruling, Ok(rule))) if seen.insert((ruling, rule.clone())) => {
                    first.get_or_insert_with(|| file.path.clone());
                    rules.push((ruling, rule));
                }
                Ok((_, Ok(_))) => {}
                Ok((_, Err(reason))) => {
                    let message = format!("the rule \"{quote}\" is left out: {reason}");
                    let finding =
                        Finding::new(Code::PackIncomplete, &file.path, message, TELL_MAINTAINERS);
                    offer.refuse(entry_id(Kind::Guard, &name), finding.at(line));
                    is_flawed = true;
                }
                Err(Unread::List(problem)) => flaws.push(problem),
                Err(Unread::Rule(cause)) => flaws.push(Problem::new(
                    line,
                    format!("the rule \"{quote}\" is left out: {cause}"),
                    TELL_MAINTAINERS,
                )),
            }
        }
        is_flawed |= !flaws.is_empty();
        for flaw in flaws {
            offer.refuse(
                entry_id(Kind::Guard, &name),
                flaw.in_file(Code::EntryBroken, &file.path),
            );
        }
    }
    let list = |ruling: Ruling| {
        let own = rules.iter().filter(|(own, _)| *own == ruling);
        (
            ruling.name(),
            Vec::from_iter(own.map(|(_, rule)| rule.clone())),
        )
    };
    let lists = Vec::from_iter(
        [Ruling::Deny, Ruling::Ask]
            .map(list)
            .into_iter()
            .filter(|(_, rules)| !rules.is_empty()),
    );
    let description = words::list(
        lists
            .iter()
            .map(|(name, rules)| words::count(rules.len(), &format!("{name} rule"))),
    );
    let data = json!({ "permissions": Value::from_iter(lists) });
    Ok(first.map(|path| {
        let digest = digest(data.to_string().as_bytes());
        let entry = Offered::new(Kind::Guard, name, &path, &plugin.folder);
        (
            Offered {
                description: Some(description),
                form: Form::Data(data),
                is_flawed,
                ..entry
            },
            digest,
        )
    }))
}
