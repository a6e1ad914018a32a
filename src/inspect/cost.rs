//! Estimating what a project adds to a host's first request, including the text that the host wraps around it.

mod entries;
pub mod findings;
mod list;
mod tree;

use crate::catalog::Entry;
use crate::disk::ReadError;
use crate::hosts::context::{Loaded, Start};
use crate::hosts::skills::{self, SKILL_FILE};
use crate::hosts::{Context, Host, Wrapping};
use crate::model::{Kind, RelPath, Root};
use crate::project::Inputs;
use crate::text::{front_matter, normalized_text, tokens};
use list::{Item, Shown};
use serde::Serialize;

/// The assumed length of the project's path. With the real length, a token budget could pass on one machine and fail on
/// another.
const USUAL_ROOT_BYTES: usize = 32;
/// Hundredths of a token per byte of wrapping. Tags and paths take more tokens than prose does.
const HUNDREDTHS_PER_BYTE_OF_WRAPPING: usize = 28;

/// All that the project adds to a host's first request.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Cost {
    pub bytes: usize,
    /// An estimate for the host's usual model family.
    pub tokens: usize,
    /// The parts of the cost, largest first.
    pub parts: Vec<Part>,
    pub not_counted: Vec<NotCounted>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "CostPart"))]
pub struct Part {
    /// `instructions`, `rule`, `skill`, `subagent`, `command`, `tree` or `wrapping`.
    pub kind: &'static str,
    pub name: String,
    pub bytes: usize,
    pub tokens: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NotCounted {
    pub kind: &'static str,
    pub name: String,
    pub reason: String,
}

struct Counter<'a> {
    inputs: &'a Inputs<'a>,
    host: &'static dyn Host,
    start: Start<'a>,
    cost: Cost,
}

/// A project's cost must be the same for the whole team, so it leaves out the user's personal files.
fn start_in<'a>(inputs: &'a Inputs<'a>, folder: &RelPath) -> Start<'a> {
    Start {
        files: &inputs.draft,
        folder: folder.clone(),
        repository: Some(RelPath::ROOT),
        ceiling: RelPath::ROOT,
        env: Some(&inputs.project.world.env).filter(|_| inputs.root == Root::Home),
    }
}

fn without_comments(text: &str) -> String {
    let body =
        front_matter::locate(text).map_or(text, |_| text.splitn(3, "---").last().unwrap_or(text));
    let mut pieces = body.split("<!--");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |kept, piece| {
        kept + piece
            .split_once("-->")
            .map_or(piece, |(_, rest)| rest.trim_start_matches('\n'))
    })
}

impl Counter<'_> {
    fn show(&self, path: &RelPath) -> String {
        self.inputs.project.tree.show(path)
    }

    /// Counts a text and the `wrapping` bytes around it. The project's path occurs `roots` times in the wrapping.
    fn add(&mut self, kind: &'static str, name: String, text: &str, wrapping: usize, roots: usize) {
        let root = self.inputs.project.tree.root().as_os_str().len() + 1;
        let around = (wrapping + roots * USUAL_ROOT_BYTES) * HUNDREDTHS_PER_BYTE_OF_WRAPPING;
        let hundredths = tokens::hundredths(text.as_bytes()) + around;
        self.cost.parts.push(Part {
            kind,
            name,
            bytes: text.len() + wrapping + roots * root,
            tokens: (hundredths * self.host.facts().cost.token_percent).div_ceil(100 * 100),
        });
    }

    fn add_once(&mut self, wrapping: Wrapping, what: &str, is_needed: bool) {
        if is_needed && wrapping.once > 0 {
            self.add(
                "wrapping",
                format!("the host's own text around {what}"),
                "",
                wrapping.once,
                0,
            );
        }
    }

    fn leave_out(&mut self, kind: &'static str, name: String, reason: impl Into<String>) {
        if self
            .cost
            .not_counted
            .last()
            .is_some_and(|last| last.name == name)
        {
            return;
        }
        self.cost.not_counted.push(NotCounted {
            kind,
            name,
            reason: reason.into(),
        });
    }

    fn leave_out_if_unreadable(&mut self, kind: &'static str, path: &RelPath) {
        if let Err(error @ (ReadError::Unreadable(_) | ReadError::TooLarge)) =
            self.inputs.draft.read(path)
        {
            self.leave_out(kind, self.show(path), format!("it {error}"));
        }
    }

    fn add_file(&mut self, file: &Loaded) {
        let facts = &self.host.facts().cost;
        let mut text = normalized_text(&file.bytes[..file.loaded_bytes]).into_owned();
        if facts.drops_comments {
            text = without_comments(&text);
        }
        let is_a_rule =
            crate::catalog::place_of(&self.inputs.project.world.hosts, &file.path).is_some();
        let Wrapping { each, paths, .. } = facts.instructions;
        let kind = if is_a_rule { "rule" } else { "instructions" };
        self.add(
            kind,
            self.show(&file.path),
            &text,
            each + paths * file.path.as_str().len(),
            paths,
        );
    }

    fn add_instructions(&mut self) {
        let mut context = Context::new(self.start.clone());
        self.host.load(&mut context);
        let loaded = Vec::from_iter(context.files.iter().filter(|file| file.loaded_bytes > 0));
        self.add_once(
            self.host.facts().cost.instructions,
            "instructions",
            !loaded.is_empty(),
        );
        loaded.into_iter().for_each(|file| self.add_file(file));
        for path in &context.unread {
            self.leave_out_if_unreadable("instructions", path);
        }
        for folder in self.start.repository_parents() {
            for name in self.host.facts().reads() {
                self.leave_out_if_unreadable("instructions", &folder.child(name));
            }
        }
    }

    fn add_items<'i>(
        &mut self,
        wrapping: Wrapping,
        what: &str,
        items: impl Iterator<Item = (&'i Item, Shown)>,
    ) {
        let before = self.cost.parts.len();
        for (item, shown) in items {
            let (kind, name) = (item.kind.name(), item.name.clone());
            match shown {
                Shown::Whole => {
                    let description = if wrapping.descriptions {
                        item.description.as_str()
                    } else {
                        ""
                    };
                    let text = format!("{}{description}", item.name.repeat(wrapping.names));
                    self.add(
                        kind,
                        name,
                        &text,
                        wrapping.each + wrapping.paths * item.path.as_str().len(),
                        wrapping.paths,
                    );
                }
                Shown::ByName => self.add(kind, name, &item.name, list::AROUND_A_NAME, 0),
                Shown::Not => {}
            }
        }
        self.add_once(wrapping, what, self.cost.parts.len() > before);
    }

    fn add_lists(&mut self) {
        let (inputs, facts) = (self.inputs, self.host.facts());
        let listed = list::of(
            inputs,
            self.host,
            &self.start.folder,
            &skills::find(self.host, &self.start),
        );
        self.add_items(
            facts.cost.skills,
            "skills",
            listed.iter().zip(list::fit(&facts.cost, &listed)),
        );
        let mut subagents = entries::listed(inputs, self.host, Kind::Subagent);
        subagents.retain(|_| reads_the_root(self.host, &self.start.folder));
        self.add_items(
            facts.cost.subagents,
            "subagents",
            subagents.iter().map(|item| (item, Shown::Whole)),
        );
        if let Some(wrapping) = facts.cost.scoped_rules {
            let rules = entries::listed(inputs, self.host, Kind::Rule);
            self.add_items(
                wrapping,
                "rules for some paths",
                rules.iter().map(|item| (item, Shown::Whole)),
            );
        }
        for kind in [Kind::Subagent, Kind::Command, Kind::Rule] {
            for (path, reason) in entries::unread(inputs, self.host, kind) {
                self.leave_out(kind.name(), self.show(&path), reason);
            }
        }
        for root in facts
            .skills
            .folders
            .iter()
            .map(|folder| RelPath::from_trusted(folder))
        {
            let listing = inputs.draft.list(&root).unwrap_or_else(|finding| {
                self.leave_out("skill", self.show(&root), finding.message);
                Default::default()
            });
            for (name, _) in listing.iter() {
                self.leave_out_if_unreadable("skill", &root.child(name).child(SKILL_FILE));
            }
        }
    }
}

/// Whether a host that is started in `folder` reads its own folder in the project's root.
fn reads_the_root(host: &dyn Host, folder: &RelPath) -> bool {
    let skills = &host.facts().skills;
    folder.is_root() || skills.from_parents || skills.root_only
}

/// Returns what the project adds for a host that is started in `folder`. `entries` is the project's catalog.
pub fn of<'a>(
    inputs: &'a Inputs<'a>,
    entries: &[Entry],
    host: &'static dyn Host,
    folder: &RelPath,
) -> Cost {
    let mut counter = Counter {
        inputs,
        host,
        start: start_in(inputs, folder),
        cost: Cost::default(),
    };
    counter.add_instructions();
    counter.add_lists();
    let items = host.facts().cost.tree_items;
    if items > 0 && inputs.root == Root::Project {
        let (names, around) = tree::of(inputs, folder, items);
        counter.add(
            "tree",
            "the list of the project's files".into(),
            &names,
            around,
            0,
        );
    }
    let reader = std::cell::LazyCell::new(|| super::availability::Reader::new(inputs, host));
    let servers = entries
        .iter()
        .filter(|entry| entry.kind == Kind::Mcp && reads_the_root(host, folder));
    for entry in servers.filter(|entry| reader.lacks(entry, &[]).is_none()) {
        counter.leave_out(
            "mcp",
            entry.name.clone(),
            "its tools are known only once it runs",
        );
    }
    let mut cost = counter.cost;
    cost.parts.retain(|part| part.bytes > 0);
    cost.parts.sort_by(|one, other| {
        (other.tokens, one.kind, &one.name).cmp(&(one.tokens, other.kind, &other.name))
    });
    cost.bytes = cost.parts.iter().map(|part| part.bytes).sum();
    cost.tokens = cost.parts.iter().map(|part| part.tokens).sum();
    cost
}
