//! What one host loads when it is started in one folder.

use super::availability::Reader;
use super::guards::Level;
use crate::disk::{Draft, Git, Place, Tree};
use crate::hosts::context::{Loaded, Skipped, Start, Why};
use crate::hosts::skills::{self, Fate};
use crate::hosts::{Context, Duplicates, Host};
use crate::model::Callers;
use crate::model::{Env, RelPath};
use crate::project::Inputs;
use crate::project::{Project, World};
use crate::text::{Encoding, encoding_of};
use serde::Serialize;
use std::collections::HashMap;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Explanation {
    pub host: &'static str,
    /// The host version that this behaviour was tested with, or null if it is known only from the host's docs.
    pub tested_with: Option<&'static str>,
    /// The file that keeps the host from starting. The other fields then say what it loads once that is mended.
    pub stopped_by: Option<Left>,
    /// The host's limit on the combined size of the project's instruction files, in bytes.
    pub budget: Option<usize>,
    /// The loaded files, in the order in which the model gets them.
    pub files: Vec<File>,
    pub hidden: Vec<Left>,
    pub skills: Vec<Skill>,
    pub dropped_skills: Vec<Left>,
    /// The project's deny and ask rules, and how well the host enforces each.
    pub guards: Vec<super::guards::Standing>,
    pub cost: super::cost::Cost,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct File {
    pub path: String,
    pub bytes: usize,
    pub loaded_bytes: usize,
    pub imported_by: Option<String>,
    /// The first line that does not reach the model whole.
    pub cut_at_line: Option<usize>,
    /// An earlier file whose text this one repeats.
    pub doubles: Option<String>,
    /// Whether it is UTF-16, which reaches the model as garbage.
    pub unreadable: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Left {
    pub path: String,
    pub line: Option<usize>,
    pub reason: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Skill {
    pub name: String,
    pub path: String,
}

pub fn explain(world: &World, place: &Place, hosts: &[&'static dyn Host]) -> Vec<Explanation> {
    let tree = Tree::around(&place.start, &world.env);
    let files = Draft::new(&tree);
    let below = |path| RelPath::below(tree.root(), path);
    let git = Git::at(&place.start, &world.env);
    let folder = below(&place.start).unwrap_or_default();
    let repository = git.top().and_then(below);
    let start = Start {
        files: &files,
        folder,
        repository,
        ceiling: RelPath::ROOT,
        env: Some(&world.env),
    };
    let namer = Namer {
        tree: &tree,
        root: below(&place.root).filter(|_| world.home.is_none()),
        env: &world.env,
    };
    let project =
        Project::open(world, &place.root).unwrap_or_else(|_| Project::bare(world, &place.root));
    let inputs = Inputs::stored(&project);
    let entries = crate::catalog::project_entries(&inputs);
    let subfolder = if world.home.is_some() {
        RelPath::ROOT
    } else {
        place.subfolder()
    };
    let guards_in = |host: &'static dyn Host| {
        let unread = if host.distrusts(&start) {
            Some("your config marks this project as untrusted")
        } else {
            (host.facts().configs.rules_only_at_root && !subfolder.is_root()).then_some(
                "this host reads the project's rules only when it is started in the root",
            )
        };
        let mut standings = super::guards::standings(&project, host);
        for standing in standings
            .iter_mut()
            .filter(|it| unread.is_some() && it.strength != Level::Missing)
        {
            (standing.strength, standing.how) = (Level::Missing, unread.map(str::to_owned));
        }
        standings
    };
    let explain_one = |host: &&'static dyn Host| {
        let reader = Reader::new(&inputs, *host);
        Explanation {
            stopped_by: stopped_in(&reader, &subfolder),
            guards: guards_in(*host),
            cost: super::cost::of(&inputs, &entries, *host, &subfolder),
            ..explain_host(world, &reader, &start, &namer)
        }
    };
    hosts.iter().map(explain_one).collect()
}

/// Returns the file that keeps a host from starting in a folder of the project.
fn stopped_in(reader: &Reader, folder: &RelPath) -> Option<Left> {
    let found = if folder.is_root() {
        reader.stopped_by().cloned()
    } else {
        reader.stopping_config(folder)
    };
    match found {
        Some((path, problem)) => Some(Left {
            path: reader.show(&path),
            line: Some(problem.line),
            reason: problem.cause,
        }),
        None if folder.is_root() || reader.host.facts().configs.rules_only_at_root => None,
        None => stopped_in(reader, &folder.parent()),
    }
}

struct Namer<'a> {
    tree: &'a Tree,
    /// The project's root, or `None` outside any project.
    root: Option<RelPath>,
    env: &'a Env,
}

impl Namer<'_> {
    fn name(&self, path: &RelPath) -> String {
        let is_near = |root: &&RelPath| {
            path.inside(root.as_str()).is_some() || root.inside(path.parent().as_str()).is_some()
        };
        self.root.as_ref().filter(is_near).map_or_else(
            || self.env.shorten(&path.under(self.tree.root())),
            |root| path.seen_from(root),
        )
    }
}

/// Records the instruction files that this host ignores, such as those of other hosts or with the wrong letter case.
fn skip_unread(world: &World, host: &dyn Host, start: &Start, context: &mut Context) {
    let all = world.hosts.iter().map(|other| other.facts());
    for name in all.flat_map(|facts| facts.reads().iter().chain(facts.instructions.unread)) {
        for folder in start.repository_parents() {
            let listing = start.files.list(&folder).unwrap_or_default();
            let found = listing.iter().map(|(found, _)| found.as_str());
            let spelled = found.filter(|found| found.eq_ignore_ascii_case(name) && found != name);
            for path in spelled.chain([*name]).map(|name| folder.child(name)) {
                let reason = || match start.files.get(&path) {
                    Some(content) if content.bytes.trim_ascii().is_empty() => "it is empty".into(),
                    _ => format!("{} does not read it", host.facts().name),
                };
                if !context.skipped.iter().any(|skipped| skipped.path == path) {
                    context.skip(&path, Why::Passed, reason);
                }
            }
        }
    }
}

fn explain_host(world: &World, reader: &Reader, start: &Start, namer: &Namer) -> Explanation {
    let host = reader.host;
    let mut context = Context::new(start.clone());
    host.load(&mut context);
    skip_unread(world, host, start, &mut context);
    let file = |(loaded, doubles): (&Loaded, Option<usize>)| File {
        path: namer.name(&loaded.path),
        bytes: loaded.bytes.len(),
        loaded_bytes: loaded.loaded_bytes,
        imported_by: loaded.imported_by.as_ref().map(|path| namer.name(path)),
        cut_at_line: loaded.cut_line(),
        doubles: doubles.map(|index| namer.name(&context.files[index].path)),
        unreadable: encoding_of(&loaded.bytes) != Encoding::Utf8,
    };
    let hidden = |skipped: &Skipped| Left {
        path: namer.name(&skipped.path),
        line: skipped.line,
        reason: skipped.reason.clone(),
    };
    let (mut skills, mut dropped_skills) = (Vec::new(), Vec::new());
    for found in skills::find(host, start) {
        let bytes = |path| start.files.get(path).map(|content| content.bytes);
        let path = namer.name(&found.path);
        let (line, reason) = match &found.fate {
            Fate::Offered | Fate::ManualOnly
                if reader.switched_off_skill(&found.name).is_some() =>
            {
                (None, "the host's settings switch it off".into())
            }
            Fate::Offered if reader.policy.skill_callers(&found.name) == Callers::Person => {
                (None, "only a person can call it".into())
            }
            Fate::Offered => {
                let name = found.name;
                skills.push(Skill { name, path });
                continue;
            }
            Fate::ShadowedBy(other) if bytes(other) == bytes(&found.path) => continue,
            Fate::ShadowedBy(other) => {
                let mut reason = format!("{} has the same name", namer.name(other));
                if host.facts().skills.duplicates == Duplicates::AnyWins {
                    reason += ", and the host picks one at random";
                }
                (None, reason)
            }
            Fate::Dropped(line, reason) => (Some(*line), reason.clone()),
            Fate::ManualOnly => (None, "only a person can call it".into()),
        };
        dropped_skills.push(Left { path, line, reason });
    }
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    let files = context.files.iter().zip(doubled(&context.files));
    Explanation {
        host: host.facts().id,
        tested_with: host.facts().tested_with,
        stopped_by: None,
        budget: context.budget,
        files: files.map(file).collect(),
        hidden: context.skipped.iter().map(hidden).collect(),
        skills,
        dropped_skills,
        guards: Vec::new(),
        cost: Default::default(),
    }
}

/// For each file, returns the index of an earlier file that it duplicates. Two files are duplicates if they share most
/// of the shorter one's lines.
fn doubled(files: &[Loaded]) -> Vec<Option<usize>> {
    let mut first_in: HashMap<&[u8], usize> = HashMap::new();
    let mut sizes = Vec::new();
    let mut doubles = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let is_a_mark = |byte: &u8| byte.is_ascii_punctuation() || *byte == b' ';
        let says_something = |line: &&[u8]| {
            !line.iter().all(is_a_mark)
                && !line.starts_with(b"#")
                && !line.starts_with(b"```")
                && !line.starts_with(b"<!--")
        };
        let lines: Vec<&[u8]> = file.bytes[..file.loaded_bytes]
            .split(|byte| *byte == b'\n')
            .map(<[u8]>::trim_ascii)
            .filter(says_something)
            .collect();
        let mut shared = vec![0; index + 1];
        lines
            .iter()
            .for_each(|line| shared[*first_in.entry(line).or_insert(index)] += 1);
        sizes.push(lines.len());
        let is_doubled = |earlier: &usize| shared[*earlier] * 2 > sizes[*earlier].min(lines.len());
        doubles.push((0..index).find(is_doubled));
    }
    doubles
}
