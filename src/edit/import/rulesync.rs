//! rulesync's sources: pages with front matter in `.rulesync`, one folder for each kind.

use super::Tool;
use super::sources::{PERSON_ONLY, SkillFile, Sources, is_personal, page_with, strings};
use crate::document::json::Json;
use crate::document::json::{items, members};
use crate::guards::powers::ToolAccess;
use crate::hosts::skills::SKILL_FILE;
use crate::model::Code;
use crate::model::{Definition, Finding, Kind, RelPath, Rule, Server, Trigger};
use crate::produce::entries::translate;
use crate::project::Inputs;
use crate::text::front_matter::Page;
use serde_json::{Map, Value};

const CONFIG: &str = "rulesync.jsonc";

/// Whether this line is part of the preamble that older versions of rulesync put in a root file.
pub fn is_preamble(line: &str) -> bool {
    line.trim() == "# Additional Conventions Beyond the Built-in Functions"
        || line.starts_with("As this project's AI coding tool, you must follow the additional")
}

/// Reads rulesync's config. An unreadable config is an error, since it may switch the servers off.
fn config(inputs: &Inputs) -> Result<Value, Finding> {
    let text = inputs
        .text(&RelPath::from_trusted(CONFIG))?
        .unwrap_or_default();
    Ok(Json::parse(&text.lf)
        .map_err(|problem| problem.in_file(Code::FileRefused, CONFIG))?
        .value)
}

pub fn targets(inputs: &Inputs) -> Vec<String> {
    match &config(inputs).unwrap_or_default()["targets"] {
        Value::Object(features_by_host) => features_by_host.keys().cloned().collect(),
        list => strings(list),
    }
}

/// Whether a list or a table of features turns this one on.
fn has_feature(features: &Value, feature: &str) -> bool {
    let is_on = |name: &str| {
        strings(features).iter().any(|listed| listed == name)
            || features.get(name).is_some_and(|own| own != false)
    };
    is_on(feature) || is_on("*")
}

/// Returns the table that gives each host its own features, if the config has one.
fn features_by_host<'c>(config: &'c Value, feature: &str) -> Option<&'c Value> {
    let is_by_host = |table: &&Value| {
        table.is_object()
            && !has_feature(table, feature)
            && members(table).all(|(_, own)| !own.is_boolean())
    };
    [&config["targets"], &config["features"]]
        .into_iter()
        .find(is_by_host)
}

/// Whether any host gets this feature, such as `skills`.
fn is_on(config: &Value, feature: &str) -> bool {
    match features_by_host(config, feature) {
        Some(by_host) => members(by_host).any(|(_, features)| has_feature(features, feature)),
        None => config["features"].is_null() || has_feature(&config["features"], feature),
    }
}

fn add_servers(sources: &mut Sources, inputs: &Inputs, path: &RelPath) -> Result<(), Finding> {
    let config = config(inputs)?;
    let by_host = features_by_host(&config, "mcp")
        .into_iter()
        .flat_map(members);
    let without = by_host.filter(|(_, features)| !has_feature(features, "mcp"));
    sources
        .hosts_without_servers
        .extend(without.map(|(name, _)| name.clone()));
    sources.add_servers_in_json(inputs, path, is_on(&config, "mcp"))
}

/// Returns a generated root file without the list of further rules that it may start with.
pub fn without_index(text: &str) -> &str {
    let Some(rest) = text.strip_prefix("Please also reference the following") else {
        return text;
    };
    let is_index = |line: &&str| {
        let is_import = line.starts_with('@') && line.contains(" description: ");
        let starts = [" ", "rules[", "<Documents>", "</Documents>"];
        line.trim().is_empty() || is_import || starts.iter().any(|start| line.starts_with(start))
    };
    let mut lines = rest.split_inclusive('\n');
    let opening = lines.next().map_or(0, str::len);
    let index: usize = lines.take_while(is_index).map(str::len).sum();
    &rest[opening + index..]
}

fn is_for_one_host(key: &str, value: &Value) -> bool {
    value.is_object() && key != "metadata"
}

/// Notes the page's host-specific keys as left over, apart from those for the hosts in `used`. Also notes the page as
/// widened if it was for some hosts only.
fn note_hosts(sources: &mut Sources, path: &RelPath, page: &Page, used: &[&str]) {
    for (key, value) in &page.fields {
        if is_for_one_host(key, value) && !used.contains(&key.as_str()) {
            sources.left.push(format!("the keys for {key} in {path}"));
        }
    }
    let targets = page.list("targets");
    if targets.is_some_and(|hosts| hosts.iter().all(|host| host != "*")) {
        sources.widened.push(path.to_string());
    }
}

/// Returns the page's shared keys, with the keys for Claude Code lifted to the top level.
fn fields(page: &Page) -> Map<String, Value> {
    let mut fields = page.fields.clone();
    fields.retain(|key, value| key != "targets" && !is_for_one_host(key, value));
    if let Some(Value::Object(lifted)) = page.fields.get("claudecode") {
        fields.extend(lifted.clone());
    }
    fields
}

fn add_rule(sources: &mut Sources, inputs: &Inputs, path: &RelPath, name: &str, page: &Page) {
    if page.is_on("localRoot") {
        return sources.add_personal(inputs, path);
    }
    note_hosts(sources, path, page, &["agentsmd", "cursor"]);
    let agentsmd = page.fields.get("agentsmd");
    let subproject = agentsmd.and_then(|own| RelPath::parse(own["subprojectPath"].as_str()?));
    let globs = page.list("globs").unwrap_or_default();
    let cursor = page.fields.get("cursor");
    let is_called = cursor.is_some_and(|own| own["alwaysApply"] == false) && globs.is_empty();
    let trigger = match page.string("description") {
        Some(_) if is_called => Trigger::Model,
        None if is_called => Trigger::Manual,
        _ if globs.is_empty() || globs.iter().any(|glob| glob == "**/*" || glob == "**") => {
            Trigger::Always
        }
        _ => Trigger::Paths(globs),
    };
    let rule = Rule {
        name: name.to_owned(),
        description: page.string("description"),
        trigger,
        text: page.body().to_owned(),
        other_keys: Vec::new(),
    };
    match subproject {
        _ if page.is_on("root") => sources.add_instructions(&RelPath::ROOT, page.body()),
        Some(folder) => sources.add_instructions(&folder, page.body()),
        None => sources.entries.push((Definition::Rule(rule), None)),
    }
}

/// Records an entry's host-specific keys. An entry that did not target Claude Code has no limits for that host, so
/// it takes the limits of a host that it did target.
fn add_host_keys(sources: &mut Sources, inputs: &Inputs, index: usize, page: &Page) {
    let for_all = |hosts: &Vec<String>| hosts.is_empty() || hosts.iter().any(|host| host == "*");
    // A page for all hosts is for those that the project has.
    let targets = page
        .list("targets")
        .filter(|hosts| !for_all(hosts))
        .unwrap_or_else(|| targets(inputs));
    let is_for_others = !for_all(&targets) && !targets.iter().any(|host| host == "claudecode");
    for (host, keys) in page
        .fields
        .iter()
        .filter_map(|(host, keys)| Some((host, keys.as_object()?)))
    {
        sources.host_keys.push((index, host.clone(), keys.clone()));
        if is_for_others
            && targets.contains(host)
            && let (source, Some(_)) = &sources.entries[index]
            && let Some((.., restricted)) = super::limits::restricted_in(inputs, host, source, keys)
        {
            sources.entries[index] = match restricted {
                // Other hosts can only state a command's limits, so its own host also keeps a file that enforces them.
                Definition::Command(_) => {
                    let owner = inputs.project.world.host(super::sources::DIALECT);
                    let page = owner.and_then(|owner| translate(owner, &restricted));
                    (source.clone(), page.map(|(_, page)| page.text))
                }
                _ => (restricted, None),
            };
        }
    }
}

/// Whether a skill's keys for any host say that only a person may start the skill.
fn is_person_only(page: &Page) -> bool {
    page.fields.values().any(|keys| {
        keys["policy"]["allow_implicit_invocation"] == false || keys[PERSON_ONLY] == true
    })
}

/// Whether a subagent's keys for any host switch it off.
fn is_switched_off(page: &Page) -> bool {
    page.fields
        .values()
        .any(|keys| keys["disable"] == true || keys["disabled"] == true || keys["enabled"] == false)
}

pub fn read(inputs: &Inputs) -> Result<Sources, Finding> {
    let (mut sources, home) = (Sources::default(), Tool::Rulesync.folder());
    let has = |name: &str| inputs.draft.is_file(&RelPath::from_trusted(name));
    sources.own_paths.push(home.to_string());
    if has(CONFIG) {
        sources.own_paths.push(CONFIG.to_owned());
    }
    if has(".rulesyncignore") {
        sources.left.push(".rulesyncignore".to_owned());
    }
    let names = inputs.draft.files_below(&home)?;
    let config = config(inputs)?;
    // The other files of a skill follow its page.
    let is_for_no_host = |file: &str| {
        let skill = file.split('/').next().unwrap_or(file);
        let page = inputs
            .draft
            .page(&home.child(&format!("skills/{skill}/{SKILL_FILE}")));
        page.is_some_and(|page| page.list("targets") == Some(Vec::new()))
    };
    for name in &names {
        let path = home.child(name);
        let page = || {
            let text = inputs.text(&path)?.unwrap_or_default();
            Ok::<_, Finding>(Page::parse(text.lf.as_bytes()))
        };
        let parts = name.split_once('/');
        match parts.map(|(kind, file)| (kind, file, file.strip_suffix(".md"))) {
            _ if name.contains(".curated/") => {
                let folder = name.split_inclusive(".curated").next().unwrap_or(name);
                let fetched = format!("{}, which rulesync fetched", home.child(folder));
                if !sources.left.contains(&fetched) {
                    sources.left.push(fetched);
                }
            }
            _ if is_personal(inputs, &path) => sources.add_personal(inputs, &path),
            Some(("rules" | "subagents" | "commands", _, Some(_)))
                if page()?.list("targets") == Some(Vec::new()) =>
            {
                sources.left.push(format!("{path}, which is for no host"))
            }
            Some((kind @ ("skills" | "subagents" | "commands"), file, _))
                if !is_on(&config, kind) || kind == "skills" && is_for_no_host(file) =>
            {
                sources.left.push(format!("{path}, which is switched off"))
            }
            Some(("subagents", _, Some(_))) if is_switched_off(&page()?) => sources
                .left
                .push(format!("{path}, which is switched off in a host")),
            Some(("skills", file, _)) => {
                let page = (path.name() == SKILL_FILE).then(page).transpose()?;
                page.iter()
                    .for_each(|page| note_hosts(&mut sources, &path, page, &["claudecode"]));
                let text = page.and_then(|page| {
                    let mut fields = fields(&page);
                    if is_person_only(&page) {
                        fields.insert(PERSON_ONLY.into(), true.into());
                    }
                    (fields != page.fields).then(|| page_with(&fields, page.body()))
                });
                sources.skill_files.push(SkillFile {
                    name: file.to_owned(),
                    path,
                    place: RelPath::ROOT,
                    text,
                });
            }
            Some(("rules", _, Some(name))) => add_rule(&mut sources, inputs, &path, name, &page()?),
            Some((folder @ ("subagents" | "commands"), _, Some(name))) => {
                let kind = match folder {
                    "commands" => Kind::Command,
                    _ => Kind::Subagent,
                };
                let page = page()?;
                note_hosts(&mut sources, &path, &page, &["claudecode"]);
                let text = page_with(&fields(&page), page.body());
                let index = sources.entries.len();
                sources.add_entry(inputs, kind, &path, name, text);
                if sources.entries.len() > index {
                    add_host_keys(&mut sources, inputs, index, &page);
                }
            }
            None if name == "mcp.jsonc"
                || name == "mcp.json" && !names.iter().any(|other| other == "mcp.jsonc") =>
            {
                add_servers(&mut sources, inputs, &path)?
            }
            _ => sources.left.push(path.to_string()),
        }
    }
    limit_servers(&mut sources, inputs)?;
    Ok(sources)
}

/// Gives each server the rules that rulesync has on its tools. Claude Code cannot enforce a list of allowed tools, so a
/// server with such a list goes into its file only if it is there already.
fn limit_servers(sources: &mut Sources, inputs: &Inputs) -> Result<(), Finding> {
    let mut rules = serde_json::json!({ "permissions": { "deny": [], "ask": [] } });
    for name in ["permissions.json", "permissions.jsonc"] {
        let path = Tool::Rulesync.folder().child(name);
        let json = Json::parse(&inputs.text(&path)?.unwrap_or_default().lf)
            .map_err(|problem| problem.in_file(Code::FileRefused, &path))?;
        for (tool, rule) in
            members(&json.value["permission"]).filter(|(tool, _)| tool.starts_with("mcp__"))
        {
            let action = rule.get("*").unwrap_or(rule).as_str().unwrap_or_default();
            if let Some(Value::Array(list)) = rules["permissions"].get_mut(action) {
                list.push(tool.as_str().into());
            }
        }
    }
    // A hook that checks a server's tool is not converted, so the tool needs a person's approval instead.
    let path = Tool::Rulesync.folder().child("hooks.json");
    let hooks = Json::parse(&inputs.text(&path)?.unwrap_or_default().lf)
        .map_err(|problem| problem.in_file(Code::FileRefused, &path))?
        .value;
    let tables = [&hooks]
        .into_iter()
        .chain(members(&hooks).map(|(_, of_one_host)| of_one_host));
    let vetting = tables.flat_map(|table| items(&table["hooks"]["preToolUse"]));
    rules["hooks"]["PreToolUse"] = vetting
        .map(|hook| serde_json::json!({ "matcher": hook["matcher"], "hooks": [hook] }))
        .collect();
    let dialect = super::sources::dialect(inputs);
    let of_one_host = sources
        .overrides
        .iter_mut()
        .filter_map(|own| own.server.as_mut());
    for server in sources.servers.iter_mut().chain(of_one_host) {
        server.limits.add(
            dialect
                .map(|dialect| dialect.tool_rules(&server.name, &Value::Null, &[&rules]))
                .unwrap_or_default(),
        );
    }
    let written = inputs.document(&RelPath::from_trusted(".mcp.json"))?;
    let written = written
        .map(|(_, document)| document.data)
        .unwrap_or_default();
    let is_new_with_a_list = |server: &Server| {
        written["mcpServers"].get(&server.name).is_none()
            && ToolAccess::of(&server.limits).only().is_some()
    };
    let why = "which goes only to hosts that have a key for its list of allowed tools";
    sources.set_apart(why, is_new_with_a_list);
    Ok(())
}
