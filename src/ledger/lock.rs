//! Reading and writing `.agents/agentlay.lock`: TOML, sorted, an entry a line.

use crate::document::toml;
use crate::model::guard::Slot;
use crate::model::pack::{LockedFile, LockedPack, PackPlace};
use crate::model::{Created, Lock, Merged, Owned, OwnedServer, Problem, RelPath, Release};
use crate::text::conflict;
use crate::text::line_at;
use serde_json::{Map, Value, json};

const FORMAT: i64 = 1;
const HEADER: &str =
    "# Written by agentlay: which files are its own, and from what. Commit it; do not edit it.";

/// `allows` says where our files can be, so that a hostile lock cannot claim others.
pub fn parse(text: &str, allows: &dyn Fn(&RelPath) -> bool) -> Result<Lock, Problem> {
    let Some(line) = conflict::first_line(text) else {
        return parse_plain(text, allows);
    };
    let [ours, theirs] = conflict::sides(text).map(|side| parse_plain(&side, allows).ok());
    let joined = ours
        .zip(theirs)
        .and_then(|(ours, theirs)| ours.joined_with(theirs));
    joined
        .map(|lock| Lock {
            conflict_line: Some(line),
            ..lock
        })
        .ok_or_else(|| {
            let fix = "keep the lines of both sides, each path once, then run `agentlay sync`";
            Problem::new(line, "git left a merge conflict here", fix)
        })
}

fn parse_plain(text: &str, allows: &dyn Fn(&RelPath) -> bool) -> Result<Lock, Problem> {
    const FIX: &str = "restore it from version control, or delete it and run `agentlay init`";
    let data = toml::parse(text).map_err(|problem| Problem {
        fix: FIX.into(),
        ..problem
    })?;
    match data["format"].as_i64() {
        Some(FORMAT) => {}
        Some(format) if format > FORMAT => {
            return Err(Problem::new(
                1,
                "a newer agentlay wrote it",
                "upgrade agentlay",
            ));
        }
        _ => return Err(Problem::new(1, "it names no format", FIX)),
    }
    let path = |path: &str| RelPath::parse(path).filter(&allows);
    let bad = |key: &str| {
        let line = text.find(key).map_or(1, |at| line_at(text, at));
        Problem::new(
            line,
            format!(
                "the entry for {key} is damaged, or names a place where agentlay keeps no files"
            ),
            FIX,
        )
    };
    let owned = |entry: &Value| match (
        entry["payload"].as_str(),
        entry["copy"].as_str(),
        entry["translation"].as_str(),
    ) {
        (Some(digest), None, None) => Some(Owned::Payload(digest.to_owned())),
        (None, Some(of), None) => Some(Owned::Copy {
            of: path(of)?,
            adopted: entry["adopted"] == true,
        }),
        (None, None, Some(of)) => Some(Owned::Translation {
            of: path(of)?,
            adopted: entry["adopted"] == true,
        }),
        _ => None,
    };
    let merged = |entry: &Value| Merged {
        created: match entry["created"].as_str() {
            Some("file") => Created::File,
            Some("key") => Created::Key,
            _ => Created::Nothing,
        },
        servers: strings(&entry["servers"])
            .map(|name| {
                let is_among = |list: &str| strings(&entry[list]).any(|other| other == name);
                let server = OwnedServer {
                    keys: strings(&entry["keys"][&name]).collect(),
                    adopted: is_among("adopted"),
                    is_off: is_among("off"),
                };
                (name, server)
            })
            .collect(),
    };
    let section = |name: &str| data[name].as_object().into_iter().flatten();
    let string = |value: &Value| value.as_str().map(str::to_owned);
    let pack_file = |(key, entry): (&String, &Value)| {
        let file: LockedFile = serde_json::from_value(entry.clone()).map_err(|_| bad(key))?;
        let server = file.entry.strip_prefix("mcp:").map(str::to_owned);
        let spelled = if server.is_some() {
            key.split('#').next().unwrap_or(key)
        } else {
            key
        };
        Ok((
            PackPlace {
                path: path(spelled).ok_or_else(|| bad(key))?,
                server,
            },
            file,
        ))
    };
    let pack = |(name, entry): (&String, &Value)| {
        let files = entry
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| value.is_object());
        Ok((
            name.clone(),
            LockedPack {
                commit: string(&entry["commit"]),
                origin: string(&entry["from"]).unwrap_or_default(),
                choice: string(&entry["choice"]).unwrap_or_default(),
                files: files.map(pack_file).collect::<Result<_, _>>()?,
            },
        ))
    };
    let guards = |(key, slots): (&String, &Value)| {
        let slot = |(id, owned): (&String, &Value)| {
            Some((
                Slot::from_id(id),
                serde_json::from_value(owned.clone()).ok()?,
            ))
        };
        let slots = slots
            .as_object()
            .and_then(|slots| slots.iter().map(slot).collect());
        path(key).zip(slots).ok_or_else(|| bad(key))
    };
    let release = string(&data["payload"]["version"]).zip(string(&data["payload"]["digest"]));
    Ok(Lock {
        release: release.map(|(version, digest)| Release { version, digest }),
        guide: string(&data["guide"]),
        conflict_line: None,
        guards: section("guards").map(guards).collect::<Result<_, _>>()?,
        packs: section("packs").map(pack).collect::<Result<_, _>>()?,
        files: section("files")
            .map(|(key, entry)| path(key).zip(owned(entry)).ok_or_else(|| bad(key)))
            .collect::<Result<_, _>>()?,
        settings: section("settings")
            .map(|(key, entry)| Ok((path(key).ok_or_else(|| bad(key))?, merged(entry))))
            .collect::<Result<_, _>>()?,
    })
}

pub fn render(lock: &Lock) -> String {
    let release = lock
        .release
        .as_ref()
        .map(|release| json!({ "version": release.version, "digest": release.digest }));
    let head = [
        ("format", Some(FORMAT.into())),
        ("payload", release),
        ("guide", lock.guide.as_deref().map(Value::from)),
    ];
    let head: Map<_, _> = head
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)))
        .collect();
    let files = lock.files.iter().map(|(path, owned)| match owned {
        Owned::Payload(digest) => (path, json!({ "payload": digest })),
        Owned::Copy { of, adopted: true } => {
            (path, json!({ "copy": of.as_str(), "adopted": true }))
        }
        Owned::Copy { of, .. } => (path, json!({ "copy": of.as_str() })),
        Owned::Translation { of, adopted: true } => {
            (path, json!({ "translation": of.as_str(), "adopted": true }))
        }
        Owned::Translation { of, .. } => (path, json!({ "translation": of.as_str() })),
    });
    let settings = lock
        .settings
        .iter()
        .map(|(path, merged)| (path, settings_entry(merged)));
    let guards = lock.guards.iter().map(|(path, slots)| {
        let slots = slots.iter().map(|(slot, owned)| (slot.id(), json!(owned)));
        format!(
            "\n[{}]\n{}",
            toml::spell_key(&["guards", path.as_str()]),
            toml::pairs(&slots.collect())
        )
    });
    format!(
        "{HEADER}\n{}{}{}{}{}",
        toml::pairs(&head.into()),
        section("files", files),
        section("settings", settings),
        guards.collect::<String>(),
        lock.packs.iter().map(pack_section).collect::<String>()
    )
}

fn section<'a>(name: &str, entries: impl Iterator<Item = (&'a RelPath, Value)>) -> String {
    let lines = toml::pairs(
        &entries
            .map(|(path, entry)| (path.as_str(), entry))
            .collect(),
    );
    if lines.is_empty() {
        lines
    } else {
        format!("\n[{name}]\n{lines}")
    }
}

fn pack_section((name, pack): (&String, &LockedPack)) -> String {
    let head = [
        ("from", Some(&pack.origin)),
        ("commit", pack.commit.as_ref()),
        ("choice", Some(&pack.choice)),
    ];
    let head = head
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), json!(value?))));
    let files = pack.files.iter().map(|(PackPlace { path, server }, file)| {
        (
            server
                .as_ref()
                .map_or(path.to_string(), |name| format!("{path}#{name}")),
            json!(file),
        )
    });
    format!(
        "\n[{}]\n{}",
        toml::spell_key(&["packs", name]),
        toml::pairs(&head.chain(files).collect())
    )
}

fn strings(list: &Value) -> impl Iterator<Item = String> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(str::to_owned)
}

fn settings_entry(Merged { created, servers }: &Merged) -> Value {
    let created = match created {
        Created::File => Some("file"),
        Created::Key => Some("key"),
        Created::Nothing => None,
    };
    let names_where = |holds: fn(&OwnedServer) -> bool| {
        let names = servers.keys().filter(|name| holds(&servers[*name]));
        Some(names.cloned().collect::<Value>()).filter(|names| *names != json!([]))
    };
    let keys: Map<_, _> = servers
        .iter()
        .filter(|(_, server)| !server.keys.is_empty())
        .map(|(name, server)| (name.clone(), json!(server.keys)))
        .collect();
    let members = [
        ("created", created.map(Value::from)),
        ("servers", Some(servers.keys().cloned().collect())),
        ("adopted", names_where(|server| server.adopted)),
        ("off", names_where(|server| server.is_off)),
        ("keys", (!keys.is_empty()).then(|| keys.into())),
    ];
    members
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}
