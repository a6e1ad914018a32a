//! Finding the deny and ask rules that people wrote in hosts' project files. Personal files are never read.

use super::policy::Policy;
use crate::disk::Commit;
use crate::document::paragraphs;
use crate::hosts::guards::HAS_EXCEPTIONS;
use crate::hosts::guards::{GuardDialect, Stated, Unread};
use crate::hosts::guards::{Setting, Speller, Spelling};
use crate::hosts::{Host, Hosts};
use crate::model::Kind;
use crate::model::guard::Ruling;
use crate::model::guard::{Guard, Subject};
use crate::model::pack::{GUARD_HOST, GUARDS};
use crate::model::{Code, Finding, Part, RelPath, Target};
use crate::project::Inputs;
use crate::text::{Text, conflict};
use std::collections::HashMap;

pub struct Declared {
    pub guard: Guard,
    /// The rule as it is written in its file.
    pub quote: String,
    pub path: RelPath,
    pub line: usize,
    /// The host in whose dialect it is written.
    pub owner: &'static dyn Host,
    /// Whether the rule is in a pack's file, which no host reads directly.
    pub is_from_pack: bool,
}

impl Declared {
    pub fn is_of(&self, host: &dyn Host) -> bool {
        !self.is_from_pack && self.owner.facts().id == host.facts().id
    }

    /// Returns the settings that express the rule in a host. A pack's rule that cannot be translated is copied verbatim
    /// to the host for which it was written.
    pub fn spelling(&self, host: &dyn Host, spell: &Speller) -> Spelling {
        let is_its_dialect = self.is_from_pack && self.owner.facts().id == host.facts().id;
        let file = host.guards().and_then(|dialect| dialect.files().pop());
        match (&self.guard.subject, file) {
            (Subject::Other(_), Some(file)) if is_its_dialect => {
                let keys = ["permissions", self.guard.ruling.name()];
                Spelling::of(
                    vec![Setting::item(
                        &RelPath::from_trusted(file),
                        &keys,
                        &self.quote,
                    )],
                    None,
                )
            }
            _ => spell(&self.guard),
        }
    }

    /// Describes the rule for a message.
    pub fn name(&self) -> String {
        format!("the {} rule \"{}\"", self.guard.ruling.name(), self.quote)
    }
}

#[derive(Default)]
pub struct Rules {
    /// The rules, with deny rules before ask rules.
    pub declared: Vec<Declared>,
    /// The rules and files that cannot be understood.
    pub findings: Vec<Finding>,
    /// The files and folders whose rules are not all known.
    pub unknown: Vec<RelPath>,
}

impl Rules {
    /// Returns the rules of the hosts in `from`, and the rules of packs.
    pub fn shared(inputs: &Inputs) -> Self {
        Self::of(inputs, &inputs.sources().collect::<Vec<_>>()).with_packs(inputs)
    }

    /// Returns the rules that are written for every chosen host. A pack's rules are included even if `guards` is off.
    pub fn carried(inputs: &Inputs) -> Self {
        match inputs.config.guards {
            true => Self::shared(inputs),
            false => Self::default().with_packs(inputs),
        }
    }

    pub fn with_packs(mut self, inputs: &Inputs) -> Self {
        let own = self.declared.len();
        for path in pack_rule_files(inputs) {
            if let Some(host) = inputs.project.world.host(GUARD_HOST)
                && let Some(dialect) = host.guards()
            {
                self.read(inputs, host, dialect, path);
            }
        }
        self.declared[own..]
            .iter_mut()
            .for_each(|rule| rule.is_from_pack = true);
        self.declared.sort_by_key(|rule| rule.guard.ruling);
        self
    }

    /// Like `shared`, but for the hook, which must not let a call through because a file is broken. A file with a merge
    /// conflict gives the rules of both sides. Any other broken file gives the rules from its last valid commit.
    pub fn to_enforce(inputs: &Inputs) -> Self {
        let mut rules = Self::shared(inputs);
        let git = &inputs.project.tree.git;
        for host in inputs.sources() {
            let Some(dialect) = host.guards() else {
                continue;
            };
            let is_blank_file = |path: &RelPath| {
                inputs
                    .draft
                    .get(path)
                    .is_some_and(|file| file.bytes.trim_ascii().is_empty())
            };
            let all = Vec::from_iter(
                dialect
                    .files()
                    .iter()
                    .flat_map(|pattern| Self::default().files(inputs, pattern)),
            );
            for path in all {
                if !rules.unknown.contains(&path) && !is_blank_file(&path) {
                    continue;
                }
                let read = |text: &str| {
                    dialect
                        .read_guards(&path, &paragraphs::users_part(text))
                        .ok()
                };
                let is_whole = |stated: &Vec<Stated>| {
                    !stated
                        .iter()
                        .any(|rule| matches!(rule.guard, Err(Unread::List(_))))
                };
                let text = inputs.text(&path).ok().flatten().unwrap_or_default().lf;
                let sides = conflict::first_line(&text)
                    .map(|_| conflict::sides(&text).map(|side| read(&side).filter(is_whole)));
                let mut versions = Vec::from_iter(sides.into_iter().flatten().flatten());
                if versions.len() < 2
                    && let Ok(real) = inputs.draft.resolve(&path)
                {
                    for tip in git.head().into_iter().chain(git.merge_head()) {
                        let commits = git.commits_touching(tip, std::slice::from_ref(&real));
                        let committed = |commit: &Commit| {
                            read(&Text::lf_of(&git.read_at(&commit.id, &real)?)?).filter(is_whole)
                        };
                        versions.extend(commits.iter().find_map(committed));
                    }
                }
                if !versions.is_empty() {
                    rules.unknown.retain(|unknown| *unknown != path);
                }
                for stated in versions {
                    rules.add(inputs, host, &path, stated);
                }
            }
        }
        rules.declared.sort_by_key(|rule| rule.guard.ruling);
        rules
    }

    pub fn of(inputs: &Inputs, hosts: &Hosts) -> Self {
        let mut rules = Self::default();
        for host in hosts {
            let Some(dialect) = host.guards() else {
                continue;
            };
            for pattern in dialect.files() {
                for path in rules.files(inputs, pattern) {
                    rules.read(inputs, *host, dialect, path);
                }
            }
        }
        rules.declared.sort_by_key(|rule| rule.guard.ruling);
        rules
    }

    /// Returns the rules without duplicates. Among equal rules, the one in `host`'s own config is preferred.
    pub fn distinct_for(&self, host: &dyn Host) -> Vec<&Declared> {
        let (mut distinct, mut places) = (Vec::<&Declared>::new(), HashMap::new());
        for rule in &self.declared {
            let place = match &rule.guard.subject {
                Subject::Other(_) => distinct.len(),
                subject => *places.entry(subject).or_insert(distinct.len()),
            };
            match distinct.get_mut(place) {
                Some(earlier)
                    if rule.is_of(host) && !earlier.is_of(host) && earlier.guard == rule.guard =>
                {
                    *earlier = rule
                }
                Some(_) => {}
                None => distinct.push(rule),
            }
        }
        distinct
    }

    fn give_up(&mut self, path: RelPath, which: &str, finding: Finding) {
        self.findings.push(Finding {
            code: Code::EntryBroken,
            message: format!(
                "{which} deny and ask rules are not known: {}",
                finding.message
            ),
            ..finding
        });
        self.unknown.push(path);
    }

    fn files(&mut self, inputs: &Inputs, pattern: &str) -> Vec<RelPath> {
        let Some((folder, ending)) = pattern.split_once("/*") else {
            return vec![RelPath::from_trusted(pattern)];
        };
        let folder = RelPath::from_trusted(folder);
        let names = inputs.draft.files_below(&folder).unwrap_or_else(|finding| {
            self.give_up(folder.clone(), "its", finding);
            Vec::new()
        });
        let is_read = |name: &&String| name.ends_with(ending) && !name.contains('/');
        names
            .iter()
            .filter(is_read)
            .map(|name| folder.child(name))
            .collect()
    }

    fn read(
        &mut self,
        inputs: &Inputs,
        owner: &'static dyn Host,
        dialect: &dyn GuardDialect,
        path: RelPath,
    ) {
        let stated = inputs.text(&path).and_then(|text| match text {
            None => Ok(Vec::new()),
            Some(text) => dialect
                .read_guards(&path, &paragraphs::users_part(&text.lf))
                .map_err(|problem| problem.in_file(Code::EntryBroken, &path)),
        });
        match stated {
            Ok(stated) => self.add(inputs, owner, &path, stated),
            Err(finding) => self.give_up(path, "its", finding),
        }
    }

    fn add(
        &mut self,
        inputs: &Inputs,
        owner: &'static dyn Host,
        path: &RelPath,
        stated: Vec<Stated>,
    ) {
        // Rules that agentlay wrote are copies. If they counted as sources, they would stay after the original is
        // deleted.
        let is_ours = |slot| {
            inputs
                .ledger
                .get(&Target::new(path, Part::Guard(slot)))
                .is_some()
        };
        let policy = std::cell::LazyCell::new(|| Policy::as_written(inputs, owner));
        let with_exceptions = |guard: Guard| match &guard.subject {
            Subject::Mcp { server, tool }
                if tool == "*" && guard.ruling == Ruling::Deny && policy.reopens(server) =>
            {
                Guard {
                    subject: Subject::Other(HAS_EXCEPTIONS),
                    ..guard
                }
            }
            _ => guard,
        };
        for Stated {
            line,
            quote,
            slot,
            guard,
        } in stated
        {
            if slot.is_some_and(is_ours) {
                continue;
            }

            match guard {
                Ok(guard) => self.declared.push(Declared {
                    guard: with_exceptions(guard),
                    quote,
                    path: path.clone(),
                    line,
                    owner,
                    is_from_pack: false,
                }),
                Err(Unread::List(problem)) => {
                    let finding = problem.in_file(Code::EntryBroken, path);
                    self.give_up(path.clone(), "some of its", finding);
                }
                Err(Unread::Rule(cause)) => {
                    let message = format!("the rule \"{quote}\" reaches no other host: {cause}");
                    self.findings.push(
                        Finding::new(Code::EntryBroken, path, message, "correct or delete it")
                            .at(line),
                    );
                }
            }
        }
    }
}

/// Returns the installed files that hold packs' deny and ask rules.
pub fn pack_rule_files(inputs: &Inputs) -> Vec<RelPath> {
    let after = inputs
        .ledger
        .pins
        .files
        .range(Target::file(&RelPath::from_trusted(GUARDS))..);
    let files = after.take_while(|(target, _)| target.path.as_str().starts_with(GUARDS));
    let in_use = files.filter(|(Target { path, .. }, pin)| {
        let name = pin.entry().and_then(|id| id.strip_prefix("guard:"));
        name.is_some_and(|name| {
            !inputs.excludes_entry(Kind::Guard, name) && !inputs.is_excluded(path)
        })
    });
    in_use.map(|(target, _)| target.path.clone()).collect()
}
