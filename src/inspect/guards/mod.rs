//! Judging and reporting how well each host enforces the project's deny and ask rules.

pub mod absolute;
mod files;
#[cfg(test)]
mod fuzz;
mod matching;
mod sharing;

pub use matching::{Surroundings, server_names};
pub use sharing::not_shared;

pub use files::unloadable_files;

use super::availability::Reader;
use super::wire::guard::{Adaptation, through_hook};
use crate::catalog::guards::{Declared, Rules};
use crate::catalog::policy::Policy;
use crate::catalog::{Body, Entry, project_entries};
use crate::guards::{glob, powers::lost_server_limit};
use crate::hosts::settings_of;
use crate::hosts::skills::SKILL_FILE;
use crate::model::{Access, ServerLimits};
use crate::model::{Callers, Kind};
use crate::produce::narrowing::file_with_server;
use crate::produce::narrowing::is_manual_in;
use files::spoilt_by_a_neighbour;
use std::cell::OnceCell;

use crate::document::Document;
use crate::hosts::exception_to;
use crate::hosts::guards::{NO_SUCH_RULE, Scene, Setting, Speller, Spelling};
use crate::hosts::{ConfigFile, Host};
use crate::model::guard::{Ruling, Strength, Subject};
use crate::model::{Code, Finding, Part, RelPath, Root, Target};
use crate::produce::guards::whole_scene;
use crate::project::{Inputs, Project};
use serde::Serialize;
use std::collections::BTreeMap;

/// How well one host enforces one rule.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Standing {
    /// The rule as it is written in its file.
    pub rule: String,
    pub ruling: Ruling,
    pub path: String,
    pub line: usize,
    pub strength: Level,
    /// What gets past a weaker rule, or why one is missing.
    pub how: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Enforced,
    Weaker,
    Missing,
}

struct Judge<'a> {
    inputs: &'a Inputs<'a>,
    host: &'static dyn Host,
    scene: &'a Scene,
    speller: Option<Speller<'a>>,
    is_hooked: bool,
    entries: OnceCell<Vec<Entry>>,
    files: BTreeMap<RelPath, Option<Document>>,
    /// For each file, the reason why the host refuses to load it, if there is one.
    refusals: BTreeMap<RelPath, Option<String>>,
}

/// Returns the server, subagent or skill that a rule bans by its name.
fn banned_by<'e>(rule: &Declared, entries: &'e [Entry]) -> Option<&'e Entry> {
    let (name, is_a_server) = match &rule.guard.subject {
        Subject::Other(_) => (
            rule.quote
                .trim_end_matches([')', '*', ' ', ':'])
                .rsplit(['(', ' '])
                .next()?,
            false,
        ),
        Subject::Mcp { server, .. } => (server.as_str(), true),
        _ => return None,
    };
    let is_banned = |entry: &&Entry| match entry.body {
        Body::Skill(callers) => callers != Callers::Anyone,
        _ => matches!(entry.body, Body::SwitchedOff),
    };
    entries
        .iter()
        .filter(|entry| entry.name == name && (entry.kind == Kind::Mcp) == is_a_server)
        .find(is_banned)
}

impl<'a> Judge<'a> {
    fn new(inputs: &'a Inputs<'a>, host: &'static dyn Host, scene: &'a Scene) -> Self {
        Self {
            scene,
            speller: host.guards().map(|dialect| dialect.speller(scene)),
            is_hooked: Adaptation::enforces_rules(inputs.project, host),
            entries: OnceCell::new(),
            files: BTreeMap::new(),
            refusals: BTreeMap::new(),
            inputs,
            host,
        }
    }

    fn holds(&mut self, setting: &Setting) -> bool {
        let read = || Some(self.inputs.document(&setting.path).ok()??.1);
        let file = self.files.entry(setting.path.clone()).or_insert_with(read);
        let held = file.as_ref().and_then(|file| file.get(&setting.slot));
        held.as_ref() == Some(&setting.value)
    }

    /// Describes a line of the host's ignore file that lifts what agentlay wrote there for a rule.
    fn exception_to(&self, spelling: &Spelling) -> Option<String> {
        let file = self.host.facts().guards?.ignore_file?;
        let mut settings = spelling.settings.iter().chain(&spelling.beside);
        let setting = settings.find(|setting| setting.path.as_str() == file)?;
        let text = self.inputs.text(&setting.path).ok()??.lf;
        let line = exception_to(setting.value.as_str()?, &text)?;
        Some(format!(
            "the line `{line}` in {file} makes an exception to it"
        ))
    }

    /// Why the host does not load one of its config files.
    fn refusal(&mut self, path: &RelPath) -> Option<String> {
        let (host, inputs) = (self.host, self.inputs);
        let refusal = || {
            if let Some(cause) = spoilt_by_a_neighbour(inputs, host, path) {
                return Some(cause);
            }
            let content = inputs
                .draft
                .get(path)
                .filter(|_| host.facts().configs.project.contains(&path.as_str()))?;
            Some(
                ConfigFile::alone(path.as_str(), Root::Project, &content.bytes)
                    .refusal(host)?
                    .cause,
            )
        };
        self.refusals
            .entry(path.clone())
            .or_insert_with(refusal)
            .clone()
    }

    /// Returns why the host ignores a rule in its own config.
    fn ignores(&mut self, rule: &Declared) -> Option<String> {
        self.refusal(&rule.path).or(self.host.guards()?.ignores(
            &rule.path,
            &rule.quote,
            self.scene,
        ))
    }

    /// Whether the rule is about a single MCP server, and the copy of that server which agentlay wrote for this host
    /// already includes the restriction.
    fn travels_with_its_server(&self, rule: &Declared) -> bool {
        let holds = || {
            let Subject::Mcp { server, tool } = &rule.guard.subject else {
                return None;
            };
            let name = glob::literal(server)?;
            let path = file_with_server(self.inputs, self.host, &name)?;
            let key = settings_of(&self.inputs.project.world.hosts, &path)?
                .1
                .servers_key?;
            let (_, document) = self.inputs.document(&path).ok()??;
            let given = Policy::read(&self.inputs.draft, self.host, None)
                .server_limits(&name, &document.data[key][&name]);
            let access = if rule.guard.ruling == Ruling::Deny {
                Access::Deny
            } else {
                Access::Ask
            };
            let meant = ServerLimits {
                layers: vec![vec![(tool.clone(), access)]],
                ..ServerLimits::default()
            };
            Some(lost_server_limit(&given, &meant, false).is_none())
        };
        // With `guards` on, the rule is also written in the host's own syntax, which is cheaper to look up.
        (!self.inputs.config.guards
            || !self
                .host
                .facts()
                .guards
                .is_some_and(|guards| guards.spells_tools()))
            && holds() == Some(true)
    }

    /// Whether the rule bans an entry that this host does not get, or does not offer to its model.
    fn bans_what_it_lacks(&self, rule: &Declared) -> bool {
        if !matches!(rule.guard.subject, Subject::Other(_) | Subject::Mcp { .. }) {
            return false;
        }
        let Some(entry) = banned_by(
            rule,
            self.entries.get_or_init(|| project_entries(self.inputs)),
        ) else {
            return false;
        };
        let reader = Reader::new(self.inputs, self.host);
        if entry.kind != Kind::Skill {
            return reader.lacks(entry, &[]).is_some();
        }
        let folders = self
            .host
            .facts()
            .skills
            .folders
            .iter()
            .map(|folder| RelPath::from_trusted(folder).child(&entry.name));
        folders
            .filter(|folder| self.inputs.draft.is_file(&folder.child(SKILL_FILE)))
            .all(|folder| {
                is_manual_in(self.inputs, self.host, &folder)
                    || reader.policy.callers_in(&entry.name, &folder) != Callers::Anyone
            })
    }

    /// Returns how well the host's own config enforces the rule, without agentlay's hook.
    fn natively(&mut self, rule: &Declared) -> Strength {
        if absolute::was_meant(self.inputs, rule) {
            return Strength::Missing(format!("{}; {}", absolute::CAUSE, absolute::FIX));
        }
        if rule.is_of(self.host) {
            let reason = self.ignores(rule);
            return reason.map_or(Strength::Enforced, Strength::Missing);
        }
        if self.travels_with_its_server(rule) {
            return Strength::Enforced;
        }
        let Some(spell) = &self.speller else {
            return Strength::Missing(match (&rule.guard.subject, self.host.hook_protocol()) {
                (Subject::Other(reason), _) => (*reason).into(),
                (_, Some(_)) => NO_SUCH_RULE.into(),
                (_, None) => "agentlay writes no rules for it".into(),
            });
        };
        let spelling = rule.spelling(self.host, spell);
        if let Some(how) = self.exception_to(&spelling) {
            return Strength::Weaker(how);
        }
        let mut settings = spelling.settings.iter();
        match settings.find(|setting| !self.holds(setting)) {
            None => spelling
                .settings
                .iter()
                .find_map(|setting| self.refusal(&setting.path))
                .map_or(spelling.strength, Strength::Missing),
            Some(_) if !self.inputs.config.guards && !rule.is_from_pack => {
                Strength::Missing("guards are off".into())
            }
            Some(_) if !self.inputs.is_chosen(self.host) => {
                Strength::Missing("this host is not listed in `tools`".into())
            }
            Some(setting) => Strength::Missing(self.why_not(rule, setting)),
        }
    }

    fn why_not(&self, rule: &Declared, Setting { path, slot, .. }: &Setting) -> String {
        let inputs = self.inputs;
        let file = self.files.get(path).and_then(Option::as_ref);
        let target = Target::new(path, Part::Guard(slot.clone()));
        let is_ours = inputs.ledger.get(&target).is_some();
        let is_private = |path| inputs.project.tree.is_private(path);
        if inputs.is_off_limits(path) {
            format!("git tracks {path}, and the set-up is local")
        } else if inputs.is_excluded(path) {
            format!("{path} is in `exclude`")
        } else if is_private(&rule.path) && !is_private(path) {
            format!("{} is not under version control", rule.path)
        } else if !is_ours && file.is_some_and(|file| file.get(slot).is_some()) {
            format!("{path} sets `{slot}` to another value; delete that setting")
        } else {
            format!("{path} does not have it")
        }
    }

    /// Why a rule that the host could follow is not in force in every clone, and the fix.
    fn lapse(&mut self, rule: &Declared) -> Option<(String, String)> {
        let spelling = rule.spelling(self.host, self.speller.as_ref()?);
        // The project's own settings may be what prevents the rule from being written, so also try without them.
        let bare = Scene {
            settings_path: self.scene.settings_path.clone(),
            servers: self.scene.servers.all.iter().cloned().collect(),
            ..Scene::default()
        };
        let possible = rule.spelling(self.host, &self.host.guards()?.speller(&bare));
        let path = &spelling
            .settings
            .first()
            .or(possible.settings.first())?
            .path;
        if let Some(how) = self.exception_to(&spelling) {
            return Some((how, "delete that line".into()));
        }
        match self.natively(rule) {
            Strength::Missing(why) => Some((why, "correct that, then run `agentlay sync`".into())),
            Strength::Weaker(how) if spelling.is_overruled => Some((
                how,
                format!(
                    "remove the overriding rule from {path} or from the agent that has it, or move it above the keys that agentlay wrote"
                ),
            )),
            _ if self.inputs.project.tree.is_private(path) => Some((
                format!("git ignores {path}, so a clone lacks it"),
                "take it out of .gitignore, and commit it".into(),
            )),
            _ => None,
        }
    }

    /// Returns how well the host enforces the rule, and whether installing the hook would improve that.
    fn strength(&mut self, rule: &Declared) -> (Strength, bool) {
        let native = match self.natively(rule) {
            Strength::Missing(_) if !rule.is_of(self.host) && self.bans_what_it_lacks(rule) => {
                Strength::Enforced
            }
            native => native,
        };
        let protocol = self.host.hook_protocol();
        match protocol.and_then(|protocol| through_hook(protocol.hook_facts(), &rule.guard)) {
            _ if native == Strength::Enforced || rule.is_of(self.host) => (native, false),
            Some(hooked) if self.is_hooked => (hooked, false),
            hooked => (native, hooked.is_some()),
        }
    }
}

/// Returns how well the host enforces each rule, for `explain`. This covers the rules of the hosts in `from`, of packs,
/// and of the host itself.
pub fn standings(project: &Project, host: &'static dyn Host) -> Vec<Standing> {
    let inputs = Inputs::stored(project);
    let own = Some(host).filter(|host| !inputs.is_source(*host));
    let rules =
        Rules::of(&inputs, &inputs.sources().chain(own).collect::<Vec<_>>()).with_packs(&inputs);
    if rules.declared.is_empty() {
        return Vec::new();
    }
    let scene = whole_scene(&inputs, host);
    let mut judge = Judge::new(&inputs, host, &scene);
    let standing = |rule: &Declared| {
        let (strength, how) = match judge.strength(rule).0 {
            Strength::Enforced => (Level::Enforced, None),
            Strength::Weaker(how) => (Level::Weaker, Some(how)),
            Strength::Missing(why) => (Level::Missing, Some(why)),
        };
        Standing {
            rule: rule.quote.clone(),
            ruling: rule.guard.ruling,
            path: rule.path.to_string(),
            line: rule.line,
            strength,
            how,
        }
    };
    rules.distinct_for(host).into_iter().map(standing).collect()
}

/// Summarises a host's rules in one line. The list of findings may be truncated, and a missing rule must not go unseen.
fn tally(name: &str, [enforced, weaker]: [usize; 2], missing: &[&str]) -> String {
    let counts = [
        (enforced, "enforced"),
        (weaker, "weaker"),
        (missing.len(), "missing"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts = Vec::from_iter(counts.map(|(count, word)| format!("{count} {word}")));
    let quoted = match missing {
        [] => String::new(),
        [first, second, _, ..] => format!(" ({first}, {second}, ...)"),
        _ => format!(" ({})", missing.join(", ")),
    };
    format!("Guards in {name}: {}{quoted}.", counts.join(", "))
}

/// Returns a finding for each rule that is missing or weaker in a chosen host, and a summary line for each host.
pub fn losses(inputs: &Inputs) -> (Vec<Finding>, Vec<String>) {
    let mut tallies = Vec::new();
    let (rules, mut findings) = (Rules::carried(inputs), Vec::new());
    for host in inputs.chosen.iter().filter(|_| !rules.declared.is_empty()) {
        let scene = whole_scene(inputs, *host);
        let (id, name) = (host.facts().id, host.facts().name);
        let mut judge = Judge::new(inputs, *host, &scene);
        let (mut counts, mut missing) = ([0, 0], Vec::new());
        for rule in rules.distinct_for(*host) {
            let (strength, hook_helps) = judge.strength(rule);
            let message = match strength {
                Strength::Enforced => {
                    counts[0] += 1;
                    continue;
                }
                Strength::Weaker(how) => {
                    counts[1] += 1;
                    format!("{} is weaker in {name}: {how}", rule.name())
                }
                Strength::Missing(why) => {
                    missing.push(rule.quote.as_str());
                    format!("{} is missing in {name}: {why}", rule.name())
                }
            };
            let fix = if hook_helps {
                format!("`agentlay wire --host {id}` prints a hook that enforces it too")
            } else if rule.is_of(*host) {
                format!("rewrite the rule in a form that {name} enforces")
            } else {
                format!("do not rely on it there; `agentlay explain {id}` lists every rule")
            };
            let finding = Finding::new(Code::RestrictionLost, &rule.path, message, fix);
            findings.push(finding.at(rule.line));
        }

        tallies.push(tally(name, counts, &missing));
    }
    (findings, tallies)
}

/// Reports, under `code`, each rule of a required pack that a chosen host could enforce but does not because of the
/// project's set-up.
pub fn kept_from_hosts(
    inputs: &Inputs,
    is_required: &dyn Fn(&RelPath) -> bool,
    code: Code,
) -> Vec<Finding> {
    let (rules, mut findings) = (Rules::default().with_packs(inputs), Vec::new());
    if let Some(rule) = rules.declared.iter().find(|rule| is_required(&rule.path))
        && inputs.chosen.iter().all(|host| host.guards().is_none())
    {
        let message = "the deny and ask rules of a required pack are not enforced, since no chosen host supports such rules";
        findings.push(Finding::new(
            code,
            &rule.path,
            message,
            "add the hosts that people use here with `agentlay init --tools +HOST`",
        ));
    }
    for host in inputs.chosen.iter().filter(|_| !rules.declared.is_empty()) {
        let scene = whole_scene(inputs, *host);
        let mut judge = Judge::new(inputs, *host, &scene);
        for rule in rules
            .distinct_for(*host)
            .into_iter()
            .filter(|rule| is_required(&rule.path))
        {
            if let Some((why, fix)) = judge.lapse(rule) {
                let message = format!(
                    "{} of a required pack is not in force in {}: {why}",
                    rule.name(),
                    host.facts().name
                );
                findings.push(Finding::new(code, &rule.path, message, fix).at(rule.line));
            }
        }
    }
    findings
}
