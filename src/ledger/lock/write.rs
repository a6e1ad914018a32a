//! Writing a ledger in the lock's format.

use super::{
    Created, FORMAT, HEADER, Lock, OLDEST_WRITER, StoredFile, StoredGuard, StoredOrigin,
    StoredPack, StoredPackFile, StoredSettings, created_of,
};
use crate::document::toml;
use crate::ledger::Ledger;
use crate::model::{Part, Pin, Provenance, Receipt, Release, Supplier, Target, is_newer};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Returns the text of a lock that holds `ledger`. The required release is never lowered.
pub fn render(ledger: &Ledger, stored: &Lock) -> String {
    let requires = match &stored.requires {
        Some(version) if is_newer(version, OLDEST_WRITER) => version,
        _ => OLDEST_WRITER,
    };
    let head = json!({ "format": FORMAT, "requires": requires });
    format!("{HEADER}{}{}", toml::pairs(&head), render_entries(ledger))
}

/// The text of the local record's receipts.
pub fn render_local(ledger: &Ledger) -> String {
    format!("format = {FORMAT}\n{}", render_entries(ledger))
}

pub fn render_entries(ledger: &Ledger) -> String {
    let pins = &ledger.pins;
    let mut text = String::new();
    if let Some(Release { version, digest }) = &pins.release {
        text += &toml::pairs(&json!({ "payload": { "version": version, "digest": digest } }));
    }
    if let Some(digest) = &pins.guide {
        text += &toml::pairs(&json!({ "guide": digest }));
    }
    let mut sections = Sections::default();
    for (name, pin) in &pins.packs {
        let pack = sections.packs.entry(name).or_default();
        pack.from.clone_from(&pin.origin);
        pack.commit.clone_from(&pin.commit);
        pack.choice.clone_from(&pin.choice);
        pack.version.clone_from(&pin.version);
        pack.seal.clone_from(&pin.seal);
        pack.scripts.clone_from(&pin.scripts);
        pack.flawed.clone_from(&pin.flawed);
        pack.entries.clone_from(&pin.entries);
    }
    for (target, pin) in &pins.files {
        sections.add_pin(target, pin, None);
    }
    for (target, receipt) in ledger.iter() {
        sections.add(target, receipt);
    }
    let mut add = |keys: &[&str], entries: Value| {
        if entries != json!({}) {
            text += &format!("\n[{}]\n{}", toml::spell_key(keys), toml::pairs(&entries));
        }
    };
    add(&["files"], json!(sections.files));
    add(&["settings"], json!(sections.settings));
    for (path, slots) in sections.guards {
        add(&["guards", path], Value::from_iter(slots));
    }
    for (name, pack) in sections.packs {
        add(&["packs", name], json!(pack));
        add(&["packs", name, "entries"], json!(pack.entries));
    }
    text
}

#[derive(Default)]
struct Sections<'a> {
    files: BTreeMap<&'a str, StoredFile>,
    settings: BTreeMap<&'a str, StoredSettings>,
    guards: BTreeMap<&'a str, Vec<(String, Value)>>,
    packs: BTreeMap<&'a str, StoredPack>,
}

impl<'a> Sections<'a> {
    fn add_file(&mut self, target: &'a Target, origin: StoredOrigin, adopted: bool) {
        let file = StoredFile {
            origin,
            adopted,
            model: false,
        };
        self.files.insert(target.path.as_str(), file);
    }

    fn add_pin(&mut self, target: &'a Target, pin: &'a Pin, created: Option<Created>) {
        let Supplier::Pack {
            name,
            entry,
            commit,
        } = &pin.supplier
        else {
            return self.add_file(target, StoredOrigin::Payload(pin.digest.clone()), false);
        };
        let pack = self.packs.entry(name).or_default();
        let (key, created) = match &target.part {
            Part::Server(server) => (format!("{}#{server}", target.path), created),
            _ => (target.path.to_string(), None),
        };
        let file = StoredPackFile {
            entry: entry.clone(),
            digest: pin.digest.clone(),
            commit: commit.clone().filter(|_| *commit != pack.commit),
            created,
        };
        pack.files.insert(key, json!(file));
    }

    fn add(&mut self, target: &'a Target, receipt: &'a Receipt) {
        let path = target.path.as_str();
        let adopted = receipt.is_adopted();
        match (&receipt.provenance, &target.part) {
            (Provenance::Pinned(pin), _) => self.add_pin(target, pin, created_of(receipt.found)),
            (Provenance::Copy { of }, _) => {
                self.add_file(target, StoredOrigin::Copy(of.clone()), adopted);
            }
            (Provenance::Translation { of, sets_model }, _) => {
                let origin = StoredOrigin::Translation(of.clone());
                self.files.insert(
                    path,
                    StoredFile {
                        origin,
                        adopted,
                        model: *sets_model,
                    },
                );
            }
            (Provenance::Skeleton, _) => {
                self.settings.entry(path).or_default().created = Some(Created::File);
            }
            (Provenance::Server { of, keys, is_off }, Part::Server(name)) => {
                let file = self.settings.entry(path).or_default();
                file.created = file.created.max(created_of(receipt.found));
                file.servers.insert(name.clone());
                file.keys.insert(name.clone(), keys.clone());
                file.from.insert(name.clone(), of.clone());
                if adopted {
                    file.adopted.insert(name.clone());
                }
                if *is_off {
                    file.off.insert(name.clone());
                }
            }
            (Provenance::Guard { of, digest }, Part::Guard(slot)) => {
                let guard = StoredGuard {
                    from: of.clone(),
                    digest: digest.clone(),
                    found: receipt.found.containers(),
                };
                let slots = self.guards.entry(path).or_default();
                slots.push((slot.id(), json!(guard)));
            }
            (Provenance::Server { .. } | Provenance::Guard { .. }, _) => {}
        }
    }
}
