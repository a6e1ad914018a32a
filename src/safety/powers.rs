//! Checks that no host gets a power that the source denies. Each output in the finished draft is parsed the way its
//! hosts would parse it.

mod servers;
mod skills;
mod subagents;

pub use skills::skills_left_unlimited;

use crate::catalog::policy::Policy;
use crate::catalog::{Body, Entry};
use crate::hosts::{Dialect, Host};
use crate::model::{Code, Finding, Kind, RelPath, ServerLimits, Target};
use crate::produce::Output;
use crate::project::Inputs;
use serde_json::Value;
use std::cell::{LazyCell, OnceCell};
use std::collections::HashMap;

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
    /// Why the run must write nothing, if withholding an output cannot mend the draft.
    pub refusal: Option<Finding>,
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
    own_agents: OnceCell<Vec<(String, Value)>>,
}

impl<'a> Reader<'a> {
    fn new(inputs: &'a Inputs<'a>, host: &'static dyn Host) -> Self {
        Self {
            inputs,
            host,
            policy: LazyCell::new(Box::new(move || Policy::read(&inputs.draft, host, None))),
            in_a_clone: OnceCell::new(),
            settings: HashMap::new(),
            own_agents: OnceCell::new(),
        }
    }

    /// Returns the first limit that one of the user's agents lifts, with that agent's name. `lost_under` names the limit
    /// that an agent lacks.
    fn lifted_by_an_agent(
        &self,
        lost_under: impl Fn(&dyn Dialect, &Value) -> Option<String>,
    ) -> Option<String> {
        let dialect = self.host.dialect()?;
        let mut agents = self
            .own_agents
            .get_or_init(|| self.policy.own_agents(self.inputs))
            .iter();
        agents.find_map(|(name, agent)| {
            let lost = lost_under(dialect, agent)?;
            Some(format!(
                "{lost}, because an allow rule of its agent \"{name}\" comes last"
            ))
        })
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
}

pub fn review(inputs: &Inputs, entries: &[Entry]) -> Review {
    let mut review = Review::default();
    subagents::review_subagents(inputs, entries, &mut review);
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
                    let server = entry.server_for(host);
                    server
                        .and_then(|server| reader.review_server(entry, &server.limits, &mut review))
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
