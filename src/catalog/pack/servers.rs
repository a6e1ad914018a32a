//! A plugin's MCP servers, as entries of `.mcp.json`.

use super::manifests::{EXTENSION, Plugin};
use super::naming::Candidate;
use super::{Form, Offer, Offered, ROOT_VARIABLES, Reader};
use crate::document::json::{members, strings_in};
use crate::document::keys::canonical;
use crate::model::pack::entry_id;
use crate::model::{Code, Error, Finding, Kind, RelPath, digest};
use serde_json::Value;

/// The other values that only a host's own plugin system fills in.
const PLUGIN_VALUES: [&str; 3] = ["PLUGIN_DATA}", "${user_config.", "${workspacePath}"];
const CODEX_KEYS: [&str; 4] = [
    "bearer_token_env_var",
    "http_headers",
    "env_http_headers",
    "env_vars",
];

/// The programs that run a project from the current folder, with the file that they look for there.
const RUNNERS: [(&[&str], &str); 5] = [
    (&["npm", "pnpm", "yarn", "bun"], "package.json"),
    (&["uv", "poetry", "pdm"], "pyproject.toml"),
    (&["deno"], "deno.json"),
    (&["cargo"], "Cargo.toml"),
    (&["go"], "go.mod"),
];

/// Returns the plugin's code that a server runs without naming its file, as `python -m server` and `npm start` do.
fn implied_code(reader: &Reader, plugin: &Plugin, entry: &Value) -> Option<RelPath> {
    let (command, args) = (
        entry["command"].as_str()?,
        Vec::from_iter(strings_in(&entry["args"])),
    );
    let modules = args
        .windows(2)
        .filter(|pair| pair[0] == "-m")
        .filter_map(|pair| pair[1].split('.').next());
    let modules =
        modules.flat_map(|name| [name.to_owned(), format!("{name}.py"), format!("src/{name}")]);
    let runs_a_project = args
        .first()
        .is_some_and(|verb| ["run", "start", "task"].contains(verb))
        && !args.iter().any(|arg| {
            ["--with", "--directory", "--project", "--prefix"].contains(arg) || arg.contains('@')
        });
    let manifests = RUNNERS
        .iter()
        .filter(|(programs, _)| runs_a_project && programs.contains(&command));
    let names = modules.chain(manifests.map(|(_, file)| (*file).to_owned()));
    let mut paths = names.filter_map(|name| plugin.folder.join(&name));
    paths.find(|path| *path != plugin.folder && (reader.has_file(path) || reader.has_folder(path)))
}

/// Why a server can start only as a part of its plugin.
fn tie_to_plugin(reader: &Reader, plugin: &Plugin, entry: &Value) -> Option<String> {
    let text = entry.to_string();
    if let Some(word) = ROOT_VARIABLES
        .iter()
        .chain(&PLUGIN_VALUES)
        .find(|word| text.contains(**word))
    {
        let word = word.trim_matches(['$', '{', '}', '.']);
        return Some(format!(
            "it uses {word}, which a host fills in only for an installed plugin"
        ));
    }
    let words = entry["command"]
        .as_str()
        .into_iter()
        .chain(strings_in(&entry["args"]));
    let mut paths = words
        .filter(|word| word.contains(['/', '.']))
        .filter_map(|word| plugin.folder.join(word));
    if let Some(path) = paths
        .find(|path| reader.has_file(path))
        .or_else(|| implied_code(reader, plugin, entry))
    {
        return Some(format!(
            "it runs {path} from the pack, which is not installed"
        ));
    }
    let folder = entry["cwd"].as_str()?;
    (!folder.starts_with(['/', '$']))
        .then(|| "it starts in its plugin's folder, which is not installed".into())
}

/// Converts a server to Claude Code's format. One that is already in that format stays as it is.
fn for_claude(
    reader: &Reader,
    plugin: &Plugin,
    file: &RelPath,
    name: &str,
    entry: &Value,
) -> Result<Value, String> {
    let has = |key: &&str| entry.get(key).is_some();
    let dialect = match plugin.dialect {
        _ if file.name() == EXTENSION || has(&"httpUrl") => "gemini",
        _ if CODEX_KEYS.iter().any(has) => "codex",
        "cursor" => "cursor",
        _ => "claude",
    };
    let (Some(claude), Some(own)) = (
        reader.host("claude"),
        reader.host(dialect).and_then(|host| host.dialect()),
    ) else {
        return Err("no host here has a place to install it".into());
    };
    if has(&"auth") {
        return Err("only Cursor can log in with its `auth`".into());
    }
    let is_known_type = entry.get("type").is_none_or(|kind| {
        ["stdio", "http", "sse", "ws"]
            .iter()
            .any(|known| kind == known)
    });
    if dialect == "claude" && is_known_type && claude.rejects_server(name, entry).is_none() {
        return Ok(entry.clone());
    }
    let server = own.read_server(name, entry)?;
    if !server.limits.is_empty() {
        return Err("its limits on its own tools cannot be written in .mcp.json".into());
    }
    Ok(claude.write_server(&server)?.0)
}

pub fn find(reader: &Reader, plugin: &Plugin, offer: &mut Offer) -> Result<Vec<Candidate>, Error> {
    let mut files = Vec::new();
    for path in plugin.places(reader, Kind::Mcp) {
        let data = reader.json(&path, &mut offer.findings)?;
        files.push((path, data));
    }
    files.extend(
        plugin
            .values("mcpServers")
            .map(|(path, servers)| (path.clone(), servers.clone())),
    );
    let mut found = Vec::new();
    for (file, data) in &files {
        // A plugin's file may list its servers at the top level, without `mcpServers`.
        let wrapped = data.get("mcpServers").or(data.get("servers"));
        for (name, entry) in members(wrapped.unwrap_or(data)) {
            let is_a_server = ["command", "url", "httpUrl"]
                .iter()
                .any(|key| entry.get(key).is_some());
            if wrapped.is_none() && !is_a_server || entry["type"] == "git" {
                continue;
            }
            let tie = tie_to_plugin(reader, plugin, entry);
            match tie.map_or_else(|| for_claude(reader, plugin, file, name, entry), Err) {
                Ok(server) => {
                    let digest = digest(canonical(&server).as_bytes());
                    let entry = Offered::new(Kind::Mcp, name, file, &plugin.folder);
                    found.push((
                        Offered {
                            host: reader.host("claude"),
                            form: Form::Data(server),
                            ..entry
                        },
                        digest,
                    ));
                }
                Err(cause) => {
                    let message = format!("the server \"{name}\" is not offered: {cause}");
                    let fix = "install the plugin in its own host, or define the server yourself";
                    offer.refuse(
                        entry_id(Kind::Mcp, name),
                        Finding::new(Code::PackIncomplete, file, message, fix),
                    );
                }
            }
        }
    }
    Ok(found)
}
