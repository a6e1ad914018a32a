//! Each chosen host's settings file, with the catalog's MCP servers merged into it key by key.

use super::registry::{Body, Entry};
use super::servers::{convert, wanted_servers};
use super::sheet::Sheet;
use crate::disk::Order;
use crate::hosts::{Format, Host, Settings};
use crate::model::{Code, Created, Finding, Kind, Merged, Problem, RelPath, Server, Transport};
use crate::patch::conflict;
use crate::patch::merge::Side;
use crate::patch::text::{Text, is_blank};
use crate::plan::past::{History, Pair, Snapshot, Trail};
use crate::plan::{Goal, Planner};
use serde_json::Value;

fn canonical(entry: &Value) -> String {
    let mut sorted = entry.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// Two branches that each add a server conflict in every host's settings, though only in our own entries.
pub fn resolve_conflicts(planner: &mut Planner) -> Result<(), Finding> {
    let all = planner.project.world.hosts.iter().filter_map(|host| host.facts().settings.as_ref());
    for (settings, file) in all.flat_map(|settings| settings.files.iter().map(move |file| (settings, file))) {
        let (Some((path, merged)), Some(key)) =
            (planner.project.lock.settings.get_key_value(*file), settings.servers_key)
        else {
            continue;
        };
        let Ok(Some(text)) = planner.text(path) else { continue };
        let Some(line) = conflict::first_line(&text.lf) else { continue };
        let sheet = Sheet { format: settings.format, key, text: text.lf.clone() };
        if let Some(resolved) = sheet.resolved(&merged.servers).filter(|_| !planner.is_excluded(path)) {
            planner.draft.write(path, text.encode(&resolved), Order::Derived, "the servers of both branches")?;
            planner.draft.mask_secrets_in(path);
            planner.conflict_to_sync(path, line);
        }
    }
    Ok(())
}

pub fn sync(planner: &mut Planner, entries: &[Entry]) -> Result<(), Finding> {
    for host in planner.project.world.hosts.iter().copied().filter(|host| !host.facts().reads_catalog) {
        let Some(settings) = &host.facts().settings else { continue };
        let paths: Vec<RelPath> = settings.files.iter().copied().map(RelPath::known).collect();
        let existing = || paths.iter().filter(|path| planner.draft.is_link(path) || planner.draft.node(path).is_some());
        let in_use = existing()
            .find(|path| planner.lock.settings.contains_key(*path))
            .or(existing().next())
            .or(paths.last())
            .cloned();
        let Some(path) = in_use else { continue };
        planner.lock.settings.retain(|other, _| *other == path || !paths.contains(other));
        let is_wanted = planner.is_chosen(host) && !planner.is_excluded(&path);
        let wanted = if is_wanted { wanted_servers(planner, host, entries, &path) } else { Vec::new() };
        if wanted.is_empty() && !planner.lock.settings.contains_key(&path) && !(is_wanted && settings.always) {
            continue;
        }
        let mut merger = Merger {
            host,
            settings,
            path: &path,
            entries,
            is_wanted,
            merged: planner.lock.settings.get(&path).cloned().unwrap_or_default(),
        };
        if let Err(finding) = merger.merge(planner, &wanted) {
            let message = format!("{path} is left as it is, without the project's servers: {}", finding.message);
            planner.report(Finding { code: Code::ServerSkipped, message, ..finding });
        }
    }
    Ok(())
}

struct Merger<'a> {
    host: &'static dyn Host,
    settings: &'a Settings,
    path: &'a RelPath,
    entries: &'a [Entry],
    is_wanted: bool,
    merged: Merged,
}

impl Merger<'_> {
    fn merge(&mut self, planner: &mut Planner, wanted: &[(&Entry, Value)]) -> Result<(), Finding> {
        let (path, settings) = (self.path, self.settings);
        let file = planner.text(path)?;
        let was_deleted = file.is_none() && planner.lock.settings.contains_key(path) && planner.goal != Goal::Repair;
        if file.is_none() && wanted.is_empty() && (was_deleted || !self.is_wanted || !settings.always) {
            self.merged.servers.clear();
            self.record(planner, self.is_wanted && settings.always);
            return Ok(());
        }
        let before = file.as_ref().map(|file| file.lf.clone());
        let text = before.clone().unwrap_or_else(|| settings.skeleton.to_owned());
        let mut sheet = Sheet { format: settings.format, key: settings.servers_key.unwrap_or_default(), text };
        let is_first = self.merged.servers.is_empty();
        let lost_its_lock = planner.project.exists && planner.project.lock.release.is_none();
        if file.is_none() || lost_its_lock && sheet.text == settings.skeleton {
            self.merged.created = Created::File;
        }
        let mut news = Vec::new();
        if !wanted.is_empty() || !is_first {
            news = self
                .merge_servers(planner, &mut sheet, wanted)
                .map_err(|problem| problem.in_file(Code::ServerSkipped, path))?;
        }
        let is_needed = !self.merged.servers.is_empty() || self.is_wanted && settings.always;
        let is_bare = is_blank(&sheet.text) || sheet.text == settings.skeleton || sheet.text.trim() == "{}";
        let original = before
            .as_ref()
            .filter(|_| !is_first && self.merged.servers.is_empty())
            .and_then(|before| planner.past.original(path, before));
        let why = if news.is_empty() { "settings".to_owned() } else { news.join("; ") };
        let changed = match original {
            _ if !is_needed && is_bare && self.merged.created == Created::File => planner.draft.remove(path, why)?,
            Some(bytes) => planner.draft.write(path, bytes, Order::Derived, why)?,
            None => {
                planner.draft.write(path, file.clone().unwrap_or_default().encode(&sheet.text), Order::Derived, why)?
            }
        };
        if let Some(file) = file.filter(|_| changed && is_first) {
            planner.remember_original(path, &file.bytes(), &sheet.text);
        }
        if changed {
            planner.draft.mask_secrets_in(path);
            self.report_drift(planner);
        }
        if !is_needed && !is_bare && self.merged.created == Created::File {
            planner.keep(path, "it has settings of yours");
        }
        if settings.format == Format::Opaque && self.is_wanted && !sheet.text.contains(crate::hosts::BASELINE_FILE) {
            let message =
                format!("{path} is yours, and does not make {} read the instructions", self.host.facts().name);
            planner.report(Finding::new(
                Code::ProfileStep,
                path,
                message,
                format!("add `{}` to it", settings.skeleton.trim()),
            ));
        }
        self.record(planner, is_needed && self.merged != Merged::default());
        Ok(())
    }

    fn report_drift(&self, planner: &mut Planner) {
        planner.drift(Code::OutOfDate, self.path, format!("{} does not match the project's servers", self.path));
    }

    fn record(&self, planner: &mut Planner, is_ours: bool) {
        if is_ours {
            planner.lock.settings.insert(self.path.clone(), self.merged.clone());
        } else {
            planner.lock.settings.remove(self.path);
        }
    }

    /// Returns what was done, for the list of changes.
    fn merge_servers(
        &mut self,
        planner: &mut Planner,
        sheet: &mut Sheet,
        wanted: &[(&Entry, Value)],
    ) -> Result<Vec<String>, Problem> {
        let (path, key, present) = (self.path, sheet.key, sheet.servers()?);
        let current = |name: &str| present.as_ref().and_then(|servers| servers.get(name));
        let mut news = Vec::new();
        for (entry, value) in wanted {
            let name = entry.name.as_str();
            match current(name) {
                Some(current) if current == value => continue,
                Some(_) if !self.merged.servers.contains(name) => {
                    let message = format!("your server \"{name}\" here takes the place of the one in {}", entry.path);
                    planner.report(Finding::new(Code::Shadowed, path, message, "delete it here to get that one"));
                    continue;
                }
                Some(current)
                    if planner.prefer != Some(Side::Source)
                        && let history @ (History::Edited | History::Unknown) =
                            self.history(planner, sheet, name, current) =>
                {
                    if planner.prefer == Some(Side::Copy) {
                        self.merged.servers.remove(name);
                    } else if history == History::Unknown && planner.goal == Goal::Check {
                        self.report_drift(planner);
                    } else {
                        let message = format!(
                            "the server \"{name}\" here {}, and an edit cannot be carried back to {}",
                            history.claim(),
                            entry.path
                        );
                        let fix = "`agentlay sync --prefer source` overwrites it; `--prefer copy` keeps it as yours";
                        planner.report(Finding::new(Code::CopyConflict, path, message, fix));
                    }
                    continue;
                }
                Some(_) => news.push(format!("updates the server {name}")),
                None => {
                    news.push(format!("adds the server {name}"));
                    planner.plan.news.push(announcement(entry));
                }
            }
            sheet.edit(&[key, name], Some(value))?;
            self.merged.created =
                self.merged.created.max(if present.is_none() { Created::Key } else { Created::Nothing });
            self.merged.servers.insert(name.to_owned());
            planner.remember(format!("{path}#{name}"), &canonical(value));
        }
        let unwanted = self.merged.servers.iter().filter(|name| !wanted.iter().any(|(entry, _)| entry.name == **name));
        for name in unwanted.rev().cloned().collect::<Vec<_>>() {
            if self.is_wanted && self.source_is_unknown(planner, &name) {
                continue;
            }
            self.merged.servers.remove(&name);
            match current(&name) {
                Some(current) if self.history(planner, sheet, &name, current) == History::Unedited => {
                    sheet.edit(&[key, &name], None)?;
                    news.push(format!("removes the server {name}"));
                }
                Some(_) => planner.keep(path, &format!("its server \"{name}\" was edited")),
                None => {}
            }
        }
        if self.merged.servers.is_empty()
            && self.merged.created > Created::Nothing
            && sheet.servers()? == Some(serde_json::json!({}))
        {
            sheet.edit(&[key], None)?;
        }
        Ok(news)
    }

    fn sources(planner: &Planner) -> Vec<(&'static dyn Host, RelPath)> {
        let readers = planner.project.world.catalog_hosts();
        readers
            .flat_map(|host| {
                host.facts().settings.iter().flat_map(|s| s.files).map(move |file| (host, RelPath::known(file)))
            })
            .collect()
    }

    /// A broken or git-ignored source does not mean that the server is unwanted.
    fn source_is_unknown(&self, planner: &Planner, name: &str) -> bool {
        let is_broken = |entry: &Entry| {
            entry.kind == Kind::Mcp
                && entry.problem().is_some()
                && (entry.name == name || entry.name == entry.path.name())
        };
        let is_elsewhere =
            |(_, path): &(_, RelPath)| !planner.draft.is_file(path) && planner.project.tree.is_ignored(path);
        self.entries.iter().any(is_broken) || Self::sources(planner).iter().any(is_elsewhere)
    }

    fn history(&self, planner: &Planner, sheet: &Sheet, name: &str, current: &Value) -> History {
        if sheet.is_annotated(name) {
            return History::Edited;
        }
        let (sources, copy) = (Self::sources(planner), canonical(current));
        let entry_in = |snapshot: Snapshot, path: &RelPath, settings: &Settings| {
            let text = Text::lf_of(&snapshot.get(path)?)?;
            Sheet { format: settings.format, key: settings.servers_key?, text }.servers().ok()??.get(name).cloned()
        };
        let expected_in = |snapshot: Snapshot| {
            let server = sources.iter().find_map(|(host, path)| {
                host.catalog_reader()?.server(name, &entry_in(snapshot, path, host.facts().settings.as_ref()?)?).ok()
            })?;
            convert(self.host, &server).ok().map(|converted| canonical(&converted.entry))
        };
        let pair_in = |snapshot: Snapshot| {
            Some(Pair {
                copy: canonical(&entry_in(snapshot, self.path, self.settings)?),
                expected: expected_in(snapshot),
            })
        };
        let sources = sources.iter().map(|(_, path)| path.clone()).collect();
        let trail =
            Trail { key: format!("{}#{name}", self.path), copy: &copy, file: self.path, sources, pair_in: &pair_in };
        planner.past.history(&planner.draft, &trail)
    }
}

/// A host will run or call it, so the reader of the plan must see what it is.
fn announcement(entry: &Entry) -> String {
    let what = match &entry.body {
        Body::Server { server: Server { transport: Transport::Stdio { command, args, .. }, .. }, .. } => {
            format!("runs `{}`", [command.as_str(), &args.join(" ")].join(" ").trim_end())
        }
        Body::Server { server: Server { transport: Transport::Http { url, .. }, .. }, .. } => format!("calls {url}"),
        _ => String::new(),
    };
    format!("The MCP server \"{}\" from {} is added for other hosts: it {what}.", entry.name, entry.path)
}
