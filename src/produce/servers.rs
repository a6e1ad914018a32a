//! Each chosen host's settings file, with the catalog's MCP servers merged into it key by key.

use super::privacy::leak;
use super::{Edit, OnEdit, Output, Ownership, Pair, Producer, Production, Rewrite, Wanted};
use crate::catalog::servers::{Converted, Skip, convert};
use crate::catalog::{Body, Entry};
use crate::disk::Order;
use crate::hosts::{BASELINE_FILE, Format, Host, Settings};
use crate::model::{
    Bytes, Claim, Code, Created, Finding, Kind, Merged, Original, Part, Privacy, Problem, RelPath,
    Server, Transport, words,
};
use crate::patch::settings::SettingsFile;
use crate::patch::text::{Text, is_blank};
use crate::project::{Files, Inputs};
use serde_json::Value;

pub struct Servers<'a> {
    entries: &'a [Entry],
    files: Vec<HostFile>,
    /// Whether a settings file that was deleted comes back.
    restores: bool,
}

/// The settings file that one host uses.
struct HostFile {
    host: &'static dyn Host,
    settings: &'static Settings,
    path: RelPath,
    is_wanted: bool,
    /// The file before any server went in or out.
    before: Option<Text>,
}

fn canonical(entry: &Value) -> String {
    let mut sorted = entry.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// The files that the catalog's servers come from.
fn sources(inputs: &Inputs) -> Vec<(&'static dyn Host, RelPath)> {
    let files_of = |host: &'static dyn Host| {
        host.facts()
            .settings
            .iter()
            .flat_map(|s| s.files)
            .map(move |file| (host, RelPath::from_trusted(file)))
    };
    inputs
        .project
        .world
        .catalog_hosts()
        .flat_map(files_of)
        .collect()
}

fn settings_file(settings: &Settings, text: String) -> SettingsFile<'static> {
    SettingsFile {
        format: settings.format,
        key: settings.servers_key.unwrap_or_default(),
        text,
    }
}

impl<'a> Servers<'a> {
    pub fn new(inputs: &Inputs, entries: &'a [Entry], restores: bool) -> Self {
        let in_use = |host: &'static dyn Host| {
            let settings = host
                .facts()
                .settings
                .as_ref()
                .filter(|_| !host.facts().reads_catalog)?;
            let paths = || settings.files.iter().copied().map(RelPath::from_trusted);
            let existing = || {
                paths()
                    .filter(|path| inputs.draft.is_link(path) || inputs.draft.node(path).is_some())
            };
            let path = existing()
                .find(|path| inputs.lock.settings.contains_key(path))
                .or(existing().next())
                .or(paths().next_back())?;
            let is_wanted = inputs.is_chosen(host) && !inputs.is_excluded(&path);
            Some(HostFile {
                host,
                settings,
                is_wanted,
                before: inputs.text(&path).ok().flatten(),
                path,
            })
        };
        Self {
            entries,
            files: inputs
                .project
                .world
                .hosts
                .iter()
                .copied()
                .filter_map(in_use)
                .collect(),
            restores,
        }
    }

    /// A broken or git-ignored source does not mean that the server is unwanted.
    fn is_source_unknown(&self, inputs: &Inputs, name: &str) -> bool {
        let is_broken = |entry: &Entry| {
            entry.kind == Kind::Mcp
                && entry.problem().is_some()
                && (entry.name == name || entry.name == entry.path.name())
        };
        let is_elsewhere = |(_, path): &(_, RelPath)| {
            !inputs.draft.is_file(path) && inputs.project.tree.is_ignored(path)
        };
        self.entries.iter().any(is_broken) || sources(inputs).iter().any(is_elsewhere)
    }

    fn produce_file(
        &self,
        inputs: &Inputs,
        file: &HostFile,
        production: &mut Production,
    ) -> Result<(), Finding> {
        let HostFile {
            host,
            settings,
            path,
            is_wanted,
            ..
        } = file;
        let others = settings
            .files
            .iter()
            .filter(|other| **other != path.as_str() && inputs.lock.settings.contains_key(**other));
        production.outputs.extend(others.map(|other| {
            Output::released(
                inputs.target(&RelPath::from_trusted(other), Part::Skeleton),
                None,
            )
        }));
        let wanted = if *is_wanted {
            wanted_servers(inputs, &mut production.findings, *host, self.entries, path)
        } else {
            Vec::new()
        };
        let locked = inputs.lock.settings.get(path);
        if wanted.is_empty() && locked.is_none() && !(*is_wanted && settings.always) {
            return Ok(());
        }
        let text = inputs.text(path)?.map(|text| text.lf);
        let ours = locked
            .map(|merged| merged.servers.clone())
            .unwrap_or_default();
        let has_servers = !wanted.is_empty() || !ours.is_empty();
        production
            .outputs
            .extend(self.skeleton(inputs, file, text.as_deref(), has_servers));
        production
            .findings
            .extend(text.as_deref().and_then(|text| missing_step(file, text)));
        if !has_servers {
            return Ok(());
        }
        let parsed = settings_file(settings, text.clone().unwrap_or_default());
        let present = parsed
            .servers()
            .map_err(|problem| problem.in_file(Code::ServerSkipped, path))?;
        let created = if text.is_none() {
            Created::File
        } else if present.is_none() {
            Created::Key
        } else {
            Created::Nothing
        };
        let sources: Vec<RelPath> = sources(inputs).into_iter().map(|(_, path)| path).collect();
        let output = |name: &str, wanted: Option<&Value>| {
            let current = present.as_ref().and_then(|servers| servers.get(name));
            // Rewriting the entry would lose a comment in it, so that counts as an edit.
            let comment = if current.is_some() && current != wanted && parsed.is_annotated(name) {
                " (and a comment)"
            } else {
                ""
            };
            let actual: Option<Bytes> =
                current.map(|current| (canonical(current) + comment).as_bytes().into());
            let wanted = wanted.map_or(Wanted::Absent, |value| Wanted::text(&canonical(value)));
            Output {
                sources: sources.clone(),
                claim: Claim::Settings(created),
                ..Output::new(
                    inputs.target(path, Part::Server(name.to_owned())),
                    wanted,
                    actual,
                    OnEdit::Refuse,
                )
            }
        };
        for (entry, value) in &wanted {
            let output = output(&entry.name, Some(value));
            if output.actual.is_none() || ours.contains(&entry.name) {
                production.outputs.push(output);
            } else if !output.is_in_step() {
                let message = format!(
                    "your server \"{}\" here takes the place of the one in {}",
                    entry.name, entry.path
                );
                production.findings.push(Finding::new(
                    Code::Shadowed,
                    path,
                    message,
                    "delete it here to get that one",
                ));
            }
        }
        let stays = |name: &str| {
            wanted.iter().any(|(entry, _)| entry.name == name)
                || *is_wanted && text.is_some() && self.is_source_unknown(inputs, name)
        };
        // Last in, first out: that gives the file's own layout back.
        production.outputs.extend(
            ours.iter()
                .rev()
                .filter(|name| !stays(name))
                .map(|name| output(name, None)),
        );
        Ok(())
    }

    /// The file itself, apart from its servers.
    fn skeleton(
        &self,
        inputs: &Inputs,
        file: &HostFile,
        text: Option<&str>,
        has_servers: bool,
    ) -> Option<Output> {
        let (settings, locked) = (file.settings, inputs.lock.settings.get(&file.path));
        let output = |wanted, actual: Option<&str>| Output {
            claim: Claim::Settings(Created::File),
            ..Output::new(
                inputs.target(&file.path, Part::Skeleton),
                wanted,
                actual.map(|text| text.as_bytes().into()),
                OnEdit::Refuse,
            )
        };
        let lost_its_lock = inputs.project.exists && inputs.project.lock.release.is_none();
        let is_needed = file.is_wanted && settings.always;
        match text {
            Some(text)
                if lost_its_lock && text == settings.skeleton && (is_needed || has_servers) =>
            {
                Some(output(Wanted::text(text), Some(text)))
            }
            _ if has_servers => None,
            None if is_needed => (locked.is_none() || self.restores)
                .then(|| output(Wanted::text(settings.skeleton), None)),
            Some(_) if is_needed && locked != Some(&Merged::default()) => None,
            Some(text) if locked?.created == Created::File => {
                let is_bare = is_blank(text) || text == settings.skeleton || text.trim() == "{}";
                let wanted = if is_bare {
                    Wanted::Absent
                } else {
                    Wanted::Released(Some("it has settings of yours"))
                };
                Some(Output {
                    ownership: Ownership::Pinned(vec![text.to_owned()]),
                    ..output(wanted, Some(text))
                })
            }
            _ => Some(output(Wanted::Released(None), None)),
        }
    }

    fn with_server(
        &self,
        inputs: &Inputs,
        file: &HostFile,
        name: &str,
        text: &mut SettingsFile,
    ) -> Result<Rewrite, Finding> {
        let path = &file.path;
        let converted = self.entries.iter().find_map(|entry| match &entry.body {
            Body::Server { server, .. } if entry.name == name => {
                Some((entry, convert(file.host, server).ok()?.entry))
            }
            _ => None,
        });
        let (entry, value) = converted.unzip();
        text.edit(&[text.key, name], value.as_ref())
            .map_err(|problem| problem.in_file(Code::ServerSkipped, path))?;
        let is_first = inputs
            .project
            .lock
            .settings
            .get(path)
            .is_none_or(|merged| merged.servers.is_empty());
        Ok(Rewrite {
            original: file
                .before
                .as_ref()
                .filter(|_| is_first)
                .map(|before| Original::new(&before.bytes(), &text.text)),
            message: entry.map(announcement),
            ..file.rewrite(&text.text)
        })
    }
}

impl HostFile {
    fn rewrite(&self, text: &str) -> Rewrite {
        let bytes = self.before.clone().unwrap_or_default().encode(text);
        Rewrite {
            privacy: Privacy::MayHoldSecrets,
            ..Rewrite::new(&self.path, bytes, Order::Derived, "MCP servers")
        }
    }

    /// With the last of our servers go the key that we made for them, and any trace in the layout.
    fn without_server(
        &self,
        inputs: &Inputs,
        name: &str,
        text: &mut SettingsFile,
    ) -> Result<Rewrite, Finding> {
        let skipped = |problem: Problem| problem.in_file(Code::ServerSkipped, &self.path);
        let last = inputs
            .lock
            .settings
            .get(&self.path)
            .filter(|merged| merged.servers.len() == 1);
        text.edit(&[text.key, name], None).map_err(skipped)?;
        if last.is_some_and(|merged| merged.created > Created::Nothing)
            && text.servers().map_err(skipped)? == Some(serde_json::json!({}))
        {
            text.edit(&[text.key], None).map_err(skipped)?;
        }
        let original = last
            .and(self.before.as_ref())
            .and_then(|before| inputs.project.record().original(&self.path, &before.lf));
        let rewrite = self.rewrite(&text.text);
        let message = inputs
            .wants_core
            .then(|| format!("The MCP server \"{name}\" is taken out of other hosts' settings."));
        Ok(Rewrite {
            bytes: original.or(rewrite.bytes.clone()),
            message,
            ..rewrite
        })
    }
}

/// For a file that is never edited, and that was there before the profile.
fn missing_step(file: &HostFile, text: &str) -> Option<Finding> {
    let HostFile {
        host,
        settings,
        path,
        ..
    } = file;
    (settings.format == Format::Opaque && file.is_wanted && !text.contains(BASELINE_FILE)).then(
        || {
            let message = format!(
                "{path} is yours, and does not make {} read the instructions",
                host.facts().name
            );
            Finding::new(
                Code::ProfileStep,
                path,
                message,
                format!("add `{}` to it", settings.skeleton.trim()),
            )
        },
    )
}

impl Producer for Servers<'_> {
    fn stale_code(&self) -> Code {
        Code::OutOfDate
    }

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding> {
        let mut production = Production::default();
        for file in &self.files {
            if let Err(finding) = self.produce_file(inputs, file, &mut production) {
                let message = format!(
                    "{} is left as it is, without the project's servers: {}",
                    file.path, finding.message
                );
                production.findings.push(Finding {
                    code: Code::ServerSkipped,
                    message,
                    ..finding
                });
            }
        }
        Ok(production)
    }

    fn rewrite(
        &self,
        inputs: &Inputs,
        output: &Output,
        edit: Edit,
    ) -> Result<Option<Rewrite>, Finding> {
        let path = &output.target.path;
        let Some(file) = self.files.iter().find(|file| file.path == *path) else {
            return Ok(None);
        };
        let text = || {
            Ok(settings_file(
                file.settings,
                inputs
                    .text(path)?
                    .map_or(file.settings.skeleton.to_owned(), |text| text.lf),
            ))
        };
        match (&output.target.part, edit) {
            (Part::Server(name), Edit::Put(_)) => {
                self.with_server(inputs, file, name, &mut text()?).map(Some)
            }
            (Part::Server(name), Edit::TakeOut) => {
                file.without_server(inputs, name, &mut text()?).map(Some)
            }
            (_, Edit::Put(bytes)) => {
                Ok(Some(Rewrite::new(path, bytes, Order::Derived, "settings")))
            }
            (_, Edit::TakeOut) => Ok(Some(Rewrite {
                privacy: Privacy::MayHoldSecrets,
                ..Rewrite::removal(path, "settings")
            })),
            _ => Ok(None),
        }
    }

    fn recall(&self, inputs: &Inputs, files: Files, output: &Output) -> Pair {
        let file = self
            .files
            .iter()
            .find(|file| file.path == output.target.path);
        let (Some(file), Part::Server(name)) = (file, &output.target.part) else {
            return Pair::default();
        };
        let entry_in = |path: &RelPath, settings: &Settings| {
            settings_file(settings, Text::lf_of(&files.read(path).ok()??)?)
                .servers()
                .ok()??
                .get(name)
                .cloned()
        };
        let server = sources(inputs).iter().find_map(|(host, path)| {
            host.catalog_reader()?
                .server(name, &entry_in(path, host.facts().settings.as_ref()?)?)
                .ok()
        });
        let expected = server
            .and_then(|server| convert(file.host, &server).ok())
            .map(|converted| canonical(&converted.entry));
        Pair {
            copy: entry_in(&file.path, file.settings).as_ref().map(canonical),
            expected,
        }
    }
}

fn wanted_servers<'e>(
    inputs: &Inputs,
    findings: &mut Vec<Finding>,
    host: &dyn Host,
    entries: &'e [Entry],
    target: &RelPath,
) -> Vec<(&'e Entry, Value)> {
    let mut wanted = Vec::new();
    let host_name = host.facts().name;
    for entry in entries.iter().filter(|_| {
        host.facts()
            .settings
            .as_ref()
            .is_some_and(|settings| settings.servers_key.is_some())
    }) {
        let Body::Server {
            server,
            denied_tools,
        } = &entry.body
        else {
            continue;
        };
        let is_locked = inputs
            .lock
            .settings
            .get(target)
            .is_some_and(|merged| merged.servers.contains(&entry.name));
        if let Some(leak) = leak(inputs, &entry.path, target, is_locked) {
            findings.push(leak);
            continue;
        }
        let name = &entry.name;
        let mut report = |code, message: String, fix: &str| {
            findings.push(Finding::new(code, &entry.path, message, fix))
        };
        match convert(host, server) {
            Ok(Converted {
                entry: value,
                lost,
                withheld,
            }) => {
                if !withheld.is_empty() {
                    let message = format!(
                        "the server \"{name}\" spells out {}; other hosts read it from the environment instead",
                        words::list(&withheld)
                    );
                    report(
                        Code::SecretNotCopied,
                        message,
                        "set the variable, and write ${NAME} here too",
                    );
                }
                if !lost.is_empty() {
                    report(
                        Code::TranslationLossy,
                        format!(
                            "of the server \"{name}\", not carried over to {host_name}: {}",
                            lost.join(", ")
                        ),
                        "nothing, unless you need it there",
                    );
                }
                if !denied_tools.is_empty() {
                    let message = format!(
                        "other hosts do not deny {} of the server \"{name}\"",
                        words::list(denied_tools)
                    );
                    let fix = format!(
                        "deny that in each host's settings, or add \"mcp:{name}\" to `exclude`"
                    );
                    report(Code::RestrictionLost, message, &fix);
                }
                wanted.push((entry, value));
            }
            Err(Skip::Secret) => report(
                Code::SecretNotCopied,
                format!(
                    "the server \"{name}\" spells out a secret, so it is not copied for other hosts"
                ),
                "write ${NAME} in its place",
            ),
            Err(Skip::Unsupported(cause)) => report(
                Code::ServerSkipped,
                format!("{host_name} does not get the server \"{name}\": {cause}"),
                "add it to that host's settings by hand",
            ),
        }
    }
    wanted
}

/// A host will run or call it, so the reader of the plan must see what it is.
fn announcement(entry: &Entry) -> String {
    let what = match &entry.body {
        Body::Server {
            server:
                Server {
                    transport: Transport::Stdio { command, args, .. },
                    ..
                },
            ..
        } => {
            format!(
                "runs `{}`",
                [command.as_str(), &args.join(" ")].join(" ").trim_end()
            )
        }
        Body::Server {
            server:
                Server {
                    transport: Transport::Http { url, .. },
                    ..
                },
            ..
        } => format!("calls {url}"),
        _ => String::new(),
    };
    format!(
        "The MCP server \"{}\" from {} is given to other hosts: it {what}.",
        entry.name, entry.path
    )
}
