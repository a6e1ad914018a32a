//! The format of `.agents/agentlay.lock`: TOML, sorted, with one entry on each line. The local record stores its
//! receipts in the same format.

mod write;

pub use write::{render, render_entries, render_local};

use super::{Checkout, Ledger, merge, migrate};
use crate::document::toml;
use crate::hosts::{self, Hosts};
use crate::model::guard::Slot;
use crate::model::{
    Found, PackPin, Part, Pin, Problem, Provenance, Receipt, RelPath, Release, Supplier, Target,
    is_newer,
};
use crate::text::{conflict, line_at};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub use crate::model::LOCK_PATH;

const FORMAT: i64 = 2;
/// The oldest release that writes the same outputs as this one. Raise it only when a release changes an output.
const OLDEST_WRITER: &str = "0.3.0";
const HEADER: &str =
    "# Written by agentlay: which files are its own, and from what. Commit it; do not edit it.\n";
const FIX: &str = "restore it from version control, or delete it and run `agentlay init`";

/// The lock as it is stored.
#[derive(Clone, Debug, Default)]
pub struct Lock {
    /// The oldest release that may write in this project.
    pub requires: Option<String>,
    pub ledger: Ledger,
    /// The line of git's first conflict marker, if the lock was read by joining the two sides of a conflict.
    pub conflict_line: Option<usize>,
}

impl Lock {
    /// Whether this lock was written by an older release that produced different outputs.
    pub fn is_from_older_release(&self) -> bool {
        self.requires
            .as_ref()
            .is_none_or(|version| is_newer(OLDEST_WRITER, version))
    }

    /// The release that the project needs, if this binary is too old to write there.
    pub fn needs_release(&self) -> Option<&str> {
        let version = self.requires.as_deref()?;
        is_newer(version, env!("CARGO_PKG_VERSION")).then_some(version)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredLock {
    requires: Option<String>,
    payload: Option<Release>,
    guide: Option<String>,
    files: BTreeMap<String, Value>,
    settings: BTreeMap<String, Value>,
    guards: BTreeMap<String, BTreeMap<String, Value>>,
    packs: BTreeMap<String, StoredPack>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredOrigin {
    Payload(String),
    Copy(RelPath),
    Translation(RelPath),
}

#[derive(Serialize, Deserialize)]
struct StoredFile {
    #[serde(flatten)]
    origin: StoredOrigin,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    adopted: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    model: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Created {
    Key,
    File,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    created: Option<Created>,
    servers: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    adopted: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    off: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    keys: BTreeMap<String, BTreeSet<String>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    from: BTreeMap<String, RelPath>,
}

#[derive(Serialize, Deserialize)]
struct StoredGuard {
    from: RelPath,
    digest: String,
    found: usize,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredPack {
    #[serde(skip_serializing_if = "String::is_empty")]
    from: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    choice: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seal: Option<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    scripts: BTreeSet<RelPath>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    flawed: BTreeSet<String>,
    /// This is written as a table of its own, so that each entry has a line.
    #[serde(skip_serializing)]
    entries: BTreeMap<String, RelPath>,
    #[serde(flatten)]
    files: BTreeMap<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct StoredPackFile {
    entry: String,
    digest: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    created: Option<Created>,
}

fn found_of(created: Option<Created>) -> Found {
    Found::Containers(match created {
        Some(Created::File) => 0,
        Some(Created::Key) => 1,
        None => 2,
    })
}

fn created_of(found: Found) -> Option<Created> {
    match found.containers() {
        0 => Some(Created::File),
        1 => Some(Created::Key),
        _ => None,
    }
}

/// Parses a lock, even one in which git left a merge conflict.
pub fn parse(text: &str, checkout: Checkout) -> Result<Lock, Problem> {
    let mut lock = match conflict::first_line(text) {
        None => parse_plain(text, checkout.hosts)?,
        Some(line) => {
            let [Ok(ours), Ok(theirs)] =
                conflict::sides(text).map(|side| parse_plain(&side, checkout.hosts))
            else {
                let fix = "keep the lines of both sides, with each path only once, then run `agentlay sync`";
                return Err(Problem::new(line, "git left a merge conflict here", fix));
            };
            Lock {
                conflict_line: Some(line),
                ..merge::join(ours, theirs, checkout)
            }
        }
    };
    migrate::complete(&mut lock, checkout);
    Ok(lock)
}

pub fn parse_plain(text: &str, hosts: &Hosts) -> Result<Lock, Problem> {
    let data = toml::parse(text).map_err(|problem| Problem {
        fix: FIX.into(),
        ..problem
    })?;
    match data["format"].as_i64() {
        Some(1..=FORMAT) => {}
        Some(format) if format > FORMAT => {
            let cause = "a newer agentlay wrote it";
            return Err(Problem::new(1, cause, "upgrade agentlay"));
        }
        _ => return Err(Problem::new(1, "it has no valid `format` line", FIX)),
    }
    let stored: StoredLock = serde_json::from_value(data)
        .map_err(|cause| Problem::new(1, format!("it is damaged: {cause}"), FIX))?;
    let requires = stored.requires.clone();
    let ledger = ledger_of(stored, hosts).map_err(|key| {
        let line = text.find(&key).map_or(1, |at| line_at(text, at));
        let cause = format!(
            "the entry for {key} is damaged, or names a place where agentlay keeps no files"
        );
        Problem::new(line, cause, FIX)
    })?;
    Ok(Lock {
        requires,
        ledger,
        conflict_line: None,
    })
}

/// Builds the ledger from the stored form. The error is the key of the first invalid entry.
fn ledger_of(stored: StoredLock, hosts: &Hosts) -> Result<Ledger, String> {
    let mut reader = LedgerReader {
        ledger: Ledger::default(),
        places: hosts::OutputPlaces::of(hosts),
    };
    reader.ledger.pins.release = stored.payload;
    reader.ledger.pins.guide = stored.guide;
    for (key, entry) in stored.files {
        reader.file(&key, entry).ok_or(key)?;
    }
    for (key, entry) in stored.settings {
        reader.settings(&key, entry).ok_or(key)?;
    }
    for (key, slots) in stored.guards {
        reader.guards(&key, slots).ok_or(key)?;
    }
    for (name, pack) in stored.packs {
        let pin = PackPin {
            commit: pack.commit,
            origin: pack.from,
            choice: pack.choice,
            version: pack.version,
            entries: pack.entries,
            scripts: pack.scripts,
            flawed: pack.flawed,
            seal: pack.seal,
        };
        for (key, entry) in pack.files {
            reader.pack_file(&name, &pin, &key, entry).ok_or(key)?;
        }
        reader.ledger.pins.packs.insert(name, pin);
    }
    Ok(reader.ledger)
}

struct LedgerReader<'a> {
    ledger: Ledger,
    /// The places where outputs can be. A cloned repository is untrusted, so its lock may not claim any other path.
    places: hosts::OutputPlaces<'a>,
}

impl LedgerReader<'_> {
    fn allowed(&self, path: RelPath) -> Option<RelPath> {
        self.places.contains(&path).then_some(path)
    }

    fn path(&self, key: &str) -> Option<RelPath> {
        self.allowed(RelPath::parse(key)?)
    }

    fn add(&mut self, path: RelPath, part: Part, provenance: Provenance, found: Found) {
        let target = Target { path, part };
        if let Some(pin) = provenance.pin() {
            self.ledger.pins.files.insert(target.clone(), pin.clone());
        }
        let receipt = Receipt { provenance, found };
        self.ledger.receipts.insert(target, receipt);
    }

    fn file(&mut self, key: &str, entry: Value) -> Option<()> {
        let StoredFile {
            origin,
            adopted,
            model,
        } = serde_json::from_value(entry).ok()?;
        let provenance = match origin {
            StoredOrigin::Payload(digest) => Provenance::Pinned(Pin {
                supplier: Supplier::Payload,
                digest,
            }),
            StoredOrigin::Copy(of) => Provenance::Copy {
                of: self.allowed(of)?,
            },
            StoredOrigin::Translation(of) => Provenance::Translation {
                of: self.allowed(of)?,
                sets_model: model,
            },
        };
        let found = if adopted {
            Found::Adopted
        } else {
            Found::NOTHING
        };
        self.add(self.path(key)?, Part::File, provenance, found);
        Some(())
    }

    fn settings(&mut self, key: &str, entry: Value) -> Option<()> {
        let path = self.path(key)?;
        let mut stored: StoredSettings = serde_json::from_value(entry).ok()?;
        let found = found_of(stored.created);
        if stored.servers.is_empty() && found == Found::NOTHING {
            self.add(path.clone(), Part::Skeleton, Provenance::Skeleton, found);
        }
        for name in stored.servers {
            let provenance = Provenance::Server {
                of: match stored.from.remove(&name) {
                    Some(source) => self.allowed(source)?,
                    None => RelPath::ROOT,
                },
                keys: stored.keys.remove(&name).unwrap_or_default(),
                is_off: stored.off.contains(&name),
            };
            let found = if stored.adopted.contains(&name) {
                Found::Adopted
            } else {
                found
            };
            self.add(path.clone(), Part::Server(name), provenance, found);
        }
        Some(())
    }

    fn guards(&mut self, key: &str, slots: BTreeMap<String, Value>) -> Option<()> {
        let path = self.path(key)?;
        for (id, entry) in slots {
            let guard: StoredGuard = serde_json::from_value(entry).ok()?;
            let provenance = Provenance::Guard {
                of: guard.from,
                digest: guard.digest,
            };
            let part = Part::Guard(Slot::from_id(&id));
            self.add(
                path.clone(),
                part,
                provenance,
                Found::Containers(guard.found),
            );
        }
        Some(())
    }

    fn pack_file(&mut self, name: &str, pack: &PackPin, key: &str, entry: Value) -> Option<()> {
        let file: StoredPackFile = serde_json::from_value(entry).ok()?;
        let (path, part, found) = match file.entry.strip_prefix("mcp:") {
            Some(server) => (
                key.split('#').next()?,
                Part::Server(server.to_owned()),
                found_of(file.created),
            ),
            None => (key, Part::File, Found::NOTHING),
        };
        let pin = Pin {
            supplier: Supplier::Pack {
                name: name.to_owned(),
                entry: file.entry,
                commit: file.commit.or(pack.commit.clone()),
            },
            digest: file.digest,
        };
        self.add(self.path(path)?, part, Provenance::Pinned(pin), found);
        Some(())
    }
}
