//! Checks that no host gets a power that the source denies. Each output in the finished draft is parsed the way its
//! hosts would parse it.

use crate::catalog::policy::{Policy, is_off};
use crate::catalog::{Body, Entry};
use crate::document::json::members;
use crate::guards::powers::{excess_tools, lost_server_limit};
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{BASELINE_SKILLS, Host, describe, settings_of};
use crate::model::ServerLimits;
use crate::model::{
    Callers, Code, Definition, Finding, Kind, Part, Provenance, RelPath, Subagent, Target,
};
use crate::produce::Output;
use crate::produce::entries::{read_copy, verbatim};
use crate::produce::narrowing::name_in;
use crate::produce::narrowing::{
    copies_for, file_with_server, is_manual_in, limited_skill, source_for,
};
use crate::produce::servers::settings_path;
use crate::project::Inputs;
use serde_json::Value;
use std::cell::{LazyCell, OnceCell};
use std::collections::{HashMap, HashSet};

/// The outputs that must not be written, each with the reasons. A whole skill is keyed by its folder.
#[derive(Clone, Default)]
pub struct Withheld(HashMap<Target, Vec<Finding>>);

impl Withheld {
    pub fn of(&self, output: &Output) -> Option<&[Finding]> {
        if self.0.is_empty() {
            return None;
        }
        let skill = Target::file(&crate::catalog::skills::folder_of(&output.target.path));
        self.0
            .get(&output.target)
            .or_else(|| self.0.get(&skill))
            .map(Vec::as_slice)
    }

    pub fn add(&mut self, target: Target, finding: Finding) {
        self.0.entry(target).or_default().push(finding);
    }

    /// Adds the outputs in `more`, and returns whether any of them was not withheld yet.
    pub fn take_in(&mut self, more: Self) -> bool {
        let before = self.0.len();
        self.0.extend(more.0);
        self.0.len() > before
    }
}

#[derive(Default)]
pub struct Review {
    pub withheld: Withheld,
    /// The findings that need no further change to the draft.
    pub findings: Vec<Finding>,
}

fn withheld(entry: &Entry, host: &dyn Host, limit: &str) -> Finding {
    let facts = host.facts();
    let kind = entry.kind.noun();
    let message = format!(
        "the {kind} \"{}\" is withheld from {}, where it would run without {limit}",
        entry.name, facts.name
    );
    let key = Value::from(format!("{}:{}", entry.kind.name(), entry.name));
    let fix = format!(
        "to share it anyway, put `accept_weaker = [\"{}\"]` under `[entries.{key}]` in {}",
        facts.id,
        crate::model::CONFIG_PATH
    );
    Finding::new(Code::Withheld, &entry.path, message, fix)
}

fn read_without(entry: &Entry, host: &dyn Host, effect: &str) -> Finding {
    let (host, kind) = (host.facts().name, entry.kind.noun());
    let message =
        format!("{host} reads this {kind} itself, and {effect} although its own host does not");
    Finding::new(
        Code::RestrictionLost,
        &entry.path,
        message,
        format!("limit it in the settings of {host}, or delete the file"),
    )
}

/// One host, with the files that it reads.
struct Reader<'a> {
    inputs: &'a Inputs<'a>,
    host: &'static dyn Host,
    policy: LazyCell<Policy<'a>, Box<dyn Fn() -> Policy<'a> + 'a>>,
    /// See `Policy::in_a_clone`.
    in_a_clone: OnceCell<Option<(Policy<'a>, RelPath)>>,
    settings: HashMap<RelPath, Value>,
}

impl<'a> Reader<'a> {
    fn new(inputs: &'a Inputs<'a>, host: &'static dyn Host) -> Self {
        Self {
            inputs,
            host,
            policy: LazyCell::new(Box::new(move || Policy::read(&inputs.draft, host, None))),
            in_a_clone: OnceCell::new(),
            settings: HashMap::new(),
        }
    }

    fn is_the_users(&self, target: &Target) -> bool {
        let receipt = self.inputs.ledger.get(target);
        receipt.is_none_or(|receipt| receipt.is_adopted() || receipt.provenance.is_switched_off())
    }

    /// Withholds an output that every clone gets if its limit is in a file that git ignores. `lost_under` names the
    /// limit that the output lacks under a policy.
    fn review_in_a_clone(
        &self,
        entry: &Entry,
        (target, file): (Target, &RelPath),
        lost_under: impl Fn(&Policy) -> Option<String>,
        review: &mut Review,
    ) -> Option<()> {
        let (policy, ignored) = self
            .in_a_clone
            .get_or_init(|| self.policy.in_a_clone(self.inputs))
            .as_ref()?;
        let lost = lost_under(policy).filter(|_| !self.inputs.is_private(file))?;
        let mut finding = withheld(
            entry,
            self.host,
            &format!("{lost} in a fresh clone, because git ignores {ignored}"),
        );
        finding.fix = format!(
            "make git show {ignored}, or ignore {} too; or, {}",
            target.path, finding.fix
        );
        review.withheld.add(target, finding);
        None
    }

    fn server_entry(&mut self, path: &RelPath, name: &str) -> Option<Value> {
        let inputs = self.inputs;
        let key = settings_of(&inputs.project.world.hosts, path)?
            .1
            .servers_key?;
        let read = || {
            inputs
                .document(path)
                .ok()
                .flatten()
                .map_or(Value::Null, |(_, document)| document.data)
        };
        self.settings.entry(path.clone()).or_insert_with(read)[key]
            .get(name)
            .cloned()
    }

    fn review_server(
        &mut self,
        entry: &Entry,
        meant: &ServerLimits,
        review: &mut Review,
    ) -> Option<()> {
        let (facts, name) = (self.host.facts(), &entry.name);
        let owner = entry.owner.filter(|owner| owner.facts().id != facts.id)?;
        let given = file_with_server(self.inputs, self.host, name);
        let path = given.clone().or_else(|| {
            let own = facts
                .settings
                .and_then(|settings| settings_path(self.inputs, &settings));
            own.filter(|path| facts.takes(Kind::Mcp) && self.server_entry(path, name).is_some())
                .or_else(|| {
                    facts
                        .reads_from(owner.facts(), Kind::Mcp)
                        .then(|| entry.path.clone())
                })
        })?;
        let target = Target::new(&path, Part::Server(name.clone()));
        // What is left of a removed server, such as a timeout that the user added, starts nothing.
        let can_start = |entry: &Value| {
            members(entry).any(|(key, _)| {
                ["command", "url"]
                    .iter()
                    .any(|word| key.to_lowercase().contains(word))
            })
        };
        let written = self
            .server_entry(&path, name)
            .filter(|entry| given.is_some() || can_start(entry))?;
        let asks_first = facts.settings?.limits.asks_first;
        let mut limits = match facts.settings?.limits.policy_is_partial {
            true => crate::hosts::limits::of_entry(&written),
            false => self.policy.server_limits(name, &written),
        };
        let writer = settings_of(&self.inputs.project.world.hosts, &path)?.1;
        if !facts.settings?.files.contains(&path.as_str())
            && writer.limits.scopes != facts.settings?.limits.scopes
        {
            // A host that reads another host's file ignores the scopes there, unless it spells them the same way.
            limits.scopes = None;
        }
        let is_shut_out = |setting: crate::hosts::guards::Setting| {
            self.inputs
                .is_output(&Target::new(&setting.path, Part::Guard(setting.slot)))
        };
        if is_off(&limits) && !self.inputs.config.gives(Kind::Mcp, name, facts.id) {
            return None;
        }
        if is_off(&limits) && self.host.shut_out_server(name).is_some_and(is_shut_out) {
            review.findings.push(withheld(
                entry,
                self.host,
                &lost_server_limit(&Default::default(), meant, asks_first)?,
            ));
            return None;
        }
        let Some(lost) = lost_server_limit(&limits, meant, asks_first) else {
            given.filter(|_| !self.is_the_users(&target))?;
            let lost_under = |policy: &Policy| {
                lost_server_limit(&policy.server_limits(name, &written), meant, asks_first)
            };
            return self.review_in_a_clone(entry, (target, &path), lost_under, review);
        };
        if given.is_none() || self.is_the_users(&target) {
            let message = format!(
                "{} reads this file itself, and runs the server \"{name}\" without {lost}",
                facts.name
            );
            review.findings.push(Finding::new(
                Code::RestrictionLost,
                &path,
                message,
                "limit the server in that host's own settings",
            ));
        } else {
            let mut finding = withheld(entry, self.host, &lost);
            if let Body::Server {
                limited_in: Some(file),
                ..
            } = &entry.body
                && self.inputs.is_private(file)
                && !self.inputs.config.local
            {
                finding.fix = format!(
                    "commit {file}, so that its rule can be shared; or, {}",
                    finding.fix
                );
            }
            let others =
                settings_of(&self.inputs.project.world.hosts, &path).map(|(host, _)| host.facts());
            if let Some(other) = others.filter(|_| {
                facts
                    .settings
                    .is_some_and(|own| !own.files.contains(&path.as_str()))
            }) {
                finding.message += &format!(
                    "; it reads {}'s {path}, so {} does not get the server either",
                    other.name, other.name
                );
            }
            review.withheld.add(target, finding);
        }
        None
    }

    fn review_banned_subagent(&self, entry: &Entry, review: &mut Review) -> Option<()> {
        let (facts, owner) = (self.host.facts(), entry.owner?.facts());
        let mut agent = Subagent {
            name: entry.name.clone(),
            ..Subagent::default()
        };
        (facts.id != owner.id
            && facts.reads_from(owner, Kind::Subagent)
            && self.inputs.is_chosen(self.host))
        .then_some(())?;
        self.policy.confine(&mut agent);
        if !agent.is_switched_off {
            review
                .findings
                .push(read_without(entry, self.host, "offers it"));
        }
        None
    }

    fn review_skill(&self, entry: &Entry, review: &mut Review) -> Option<()> {
        const LIMIT: &str = "the limit that only a person may start it";
        let (name, meant) = limited_skill(entry)?;
        let facts = self.host.facts();
        // A host that reads the source gains nothing from a copy, unless it switches only the source off.
        let source = source_for(self.host, entry);
        let reads_the_source = source
            .as_ref()
            .is_some_and(|folder| !self.policy.switches_off(&name, folder));
        let callers_under = |policy: &Policy, folder: &RelPath| {
            let by_settings = policy.callers_in(&name_in(self.inputs, self.host, folder), folder);
            match is_manual_in(self.inputs, self.host, folder) {
                true => by_settings.min(Callers::Person),
                false => by_settings,
            }
        };
        let callers_in = |folder: &RelPath| callers_under(&self.policy, folder);
        // `check` reports a limit that is in the skill's own files, together with this host's key for it.
        let is_in_its_files = |folder: &RelPath| {
            self.inputs
                .project
                .world
                .hosts
                .iter()
                .any(|host| is_manual_in(self.inputs, *host, folder))
        };
        if source.is_some_and(|folder| {
            callers_in(&folder) == Callers::Anyone && !is_in_its_files(&folder)
        }) {
            review
                .findings
                .push(read_without(entry, self.host, "lets its model start it"));
        }
        let was_there = |file: &RelPath| {
            let tree = &self.inputs.project.tree;
            matches!(
                tree.resolve(file).and_then(|real| tree.read(&real)),
                Ok(Some(_))
            )
        };
        for folder in copies_for(self.inputs, self.host, &name) {
            let given = callers_in(&folder);
            let limit = if meant == Callers::Nobody {
                "the setting that switches it off"
            } else {
                LIMIT
            };
            let main = folder.child(SKILL_FILE);
            let is_ours_alone = !reads_the_source && !self.is_the_users(&Target::file(&main));
            // A host does not start while its settings are broken, so a copy that other hosts read can stay.
            if self.policy.unknown.is_some() && !facts.configs.runs_without_them && was_there(&main)
            {
                continue;
            }
            if given <= meant && is_ours_alone {
                let lost_under = |policy: &Policy| {
                    (callers_under(policy, &folder) > meant).then(|| limit.to_owned())
                };
                self.review_in_a_clone(entry, (Target::file(&folder), &main), lost_under, review);
            }
            if given > meant && is_ours_alone {
                let mut finding = withheld(entry, self.host, limit);
                if folder.inside(BASELINE_SKILLS).is_some() && !facts.is_baseline {
                    finding.message += &format!(
                        "; it reads {BASELINE_SKILLS}, so the other hosts that read that folder lack it too"
                    );
                }
                review.withheld.add(Target::file(&folder), finding);
            } else if given < meant && self.inputs.config.gives(entry.kind, &entry.name, facts.id) {
                review.findings.push(withheld(entry, self.host, limit));
            }
        }
        None
    }
}

/// Returns a limit of the subagent that its translation neither enforces nor states in its prompt.
fn lost_subagent_limit(inputs: &Inputs, source: &Subagent, path: &RelPath) -> Option<String> {
    if let Some(limit) = source.unportable {
        return Some(limit.to_owned());
    }
    // A translation that this run does not change was already checked when it was written.
    let draft = &inputs.draft;
    let file = draft.get(path).filter(|file| {
        source.is_restricted()
            && draft
                .resolve(path)
                .and_then(|real| draft.tree.read(&real))
                .ok()
                .flatten()
                .as_ref()
                != Some(file)
    })?;
    match read_copy(&inputs.project.world.hosts, path, &file.bytes) {
        Some((_, Some(_))) => None,
        Some((Definition::Subagent(copy), None)) => Some(format!(
            "the ban on {}",
            describe(excess_tools(&copy, source).first()?)
        )),
        _ => Some("its list of tools".into()),
    }
}

fn review_subagents(inputs: &Inputs, entries: &[Entry], review: &mut Review) {
    let limited: HashMap<&RelPath, (&Entry, &Subagent)> = entries
        .iter()
        .filter_map(|entry| match &entry.body {
            Body::Defined(Definition::Subagent(agent))
                if agent.is_restricted() || agent.unportable.is_some() =>
            {
                Some((&entry.path, (entry, agent)))
            }
            _ => None,
        })
        .collect();
    for (target, receipt) in inputs
        .ledger
        .iter()
        .filter(|(_, receipt)| !limited.is_empty() && !receipt.is_adopted())
    {
        if let Provenance::Translation { of, .. } = &receipt.provenance
            && let Some((entry, agent)) = limited.get(of)
            && !verbatim::is_copy(&inputs.project.world.hosts, of, &target.path)
            && let Some(limit) = lost_subagent_limit(inputs, agent, &target.path)
            && let Some((host, ..)) =
                crate::catalog::place_of(&inputs.project.world.hosts, &target.path)
            && !inputs
                .config
                .accepts_weaker(entry.kind, &entry.name, host.facts().id)
        {
            review
                .withheld
                .add(target.clone(), withheld(entry, host, &limit));
        }
    }
}

pub fn review(inputs: &Inputs, entries: &[Entry]) -> Review {
    let mut review = Review::default();
    review_subagents(inputs, entries, &mut review);
    super::audience::review_uncovered(inputs, &mut review);
    for host in &inputs.project.world.hosts {
        super::hidden::review(inputs, *host, &mut review);
    }
    let banned = ServerLimits {
        layers: vec![crate::hosts::limits::ban()],
        ..ServerLimits::default()
    };
    let hosts = inputs.project.world.hosts.iter().copied();
    for host in hosts.filter(|host| host.facts().is_baseline || inputs.is_chosen(*host)) {
        let mut reader = Reader::new(inputs, host);
        let mut servers = std::collections::HashSet::new();
        for entry in entries.iter().filter(|entry| {
            !inputs
                .config
                .accepts_weaker(entry.kind, &entry.name, host.facts().id)
        }) {
            match &entry.body {
                Body::Server { server, .. }
                    if servers.insert(&entry.name) && !server.limits.is_empty() =>
                {
                    reader.review_server(entry, &server.limits, &mut review)
                }
                Body::SwitchedOff if entry.kind == Kind::Mcp && servers.insert(&entry.name) => {
                    reader.review_server(entry, &banned, &mut review)
                }
                Body::SwitchedOff if entry.kind == Kind::Subagent => {
                    reader.review_banned_subagent(entry, &mut review)
                }
                _ => reader.review_skill(entry, &mut review),
            };
        }
    }
    review
}

/// Returns an error for each copy of a limited skill that `uninstall` would keep, since it removes the copy's limits.
pub fn skills_left_unlimited(inputs: &Inputs, entries: &[Entry]) -> Vec<Finding> {
    let limited = entries
        .iter()
        .filter(|entry| limited_skill(entry).is_some());
    let limited = HashSet::<&RelPath>::from_iter(limited.map(|entry| &entry.path));
    let made = inputs.project.ledger().iter().filter(|(target, receipt)| {
        let is_limited = receipt
            .provenance
            .source()
            .is_some_and(|source| limited.contains(source));
        is_limited && !receipt.is_adopted() && target.path.name() == SKILL_FILE
    });
    let kept = made.filter(|(target, _)| inputs.draft.is_file(&target.path));
    let message =
        "this copy of a skill would stay without the settings that keep a model from starting it";
    let fix = "run `agentlay sync` to carry its edit back, or delete the copy; then run this again";
    kept.map(|(target, _)| Finding::new(Code::FileRefused, &target.path, message, fix))
        .collect()
}
