//! What hosts would silently get wrong, once the plan is applied.

mod fallback;
mod invocation;
mod references;
mod sharing;
mod skills;

pub use fallback::fallback;
pub use sharing::not_shared;

use crate::disk::map_in_parallel;
use crate::document::blocks::{self, Markdown};
use crate::hosts::context::{Loaded, Start, Why};
use crate::hosts::{ConfigFile, Context, Facts, Host, Rejection};
use crate::model::{Arrangement, Code, Content, Finding, Kind, Problem, RelPath, Root};
use crate::produce::instructions::folder::read_file;
use crate::project::Inputs;
use crate::text::Text;
use crate::text::imports::{self, Syntax};
use crate::text::secrets;

const ORDINARY_BYTES: usize = 1 << 20;

/// What is wrong in the text of these instruction files and imports.
pub fn texts(inputs: &Inputs, paths: &[RelPath]) -> Vec<Finding> {
    let in_file = |path: &RelPath| {
        let is_prose = path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
        // A personal file speaks of any project.
        let may_refer = is_prose
            && inputs.root == Root::Project
            && inputs
                .draft
                .get(path)
                .is_some_and(|content| references::may_refer(&content.bytes));
        let (_, document) = may_refer
            .then(|| read_file(inputs.files(), path).ok()?)
            .flatten()?;
        let findings = references::stale_references(&inputs.draft, path, &document);
        Some(findings).filter(|findings| {
            !findings.is_empty()
                && !inputs.is_excluded(path)
                && !inputs.project.tree.is_private(path)
        })
    };
    map_in_parallel(paths, |path| {
        [
            in_file(path).unwrap_or_default(),
            Vec::from_iter(secret_in(inputs, path)),
        ]
        .concat()
    })
    .concat()
}

pub fn hosts(inputs: &Inputs, folders: &[RelPath]) -> Vec<Finding> {
    let all = &inputs.project.world.hosts;
    let in_use: Vec<&dyn Host> = all
        .iter()
        .copied()
        .filter(|host| host.facts().is_baseline || inputs.is_chosen(*host))
        .collect();
    let in_folder = |folder: &RelPath| {
        in_use
            .iter()
            .filter(|host| may_go_wrong(inputs, **host, folder))
            .flat_map(|host| instructions(inputs, *host, folder))
            .collect::<Vec<_>>()
    };
    let mut findings = map_in_parallel(folders, in_folder).concat();
    // A hidden file is worth knowing of even for a host without a profile, since it reads the neutral core.
    let others = all
        .iter()
        .filter(|host| host.facts().is_main && !inputs.is_chosen(**host));
    findings.extend(
        others
            .flat_map(|host| instructions(inputs, *host, &RelPath::ROOT))
            .filter(|finding| finding.code == Code::FileHidden),
    );
    findings.extend(skills::check(inputs, &in_use));
    findings.extend(
        inputs
            .chosen
            .iter()
            .flat_map(|host| rejected_entries(inputs, *host)),
    );
    // One cut shows on every chain that passes through its file.
    findings.sort_unstable();
    findings.dedup_by(|a, b| a.code == Code::BudgetCut && (a.code, &a.path) == (b.code, &b.path));
    findings
}

/// A host without a budget loads a nested file of ordinary size as it is. In a monorepo, that is nearly all of them.
fn may_go_wrong(inputs: &Inputs, host: &dyn Host, folder: &RelPath) -> bool {
    let rules = &host.facts().instructions;
    let is_ordinary = |content: Content| {
        let has_imports = || {
            !std::str::from_utf8(&content.bytes)
                .is_ok_and(|text| imports::find_in(text, rules.imports).is_empty())
        };
        (1..ORDINARY_BYTES).contains(&content.bytes.trim_ascii().len())
            && (rules.imports != Syntax::Bare || !has_imports())
    };
    let own = || {
        host.facts()
            .reads()
            .first()
            .and_then(|name| inputs.draft.get(&folder.child(name)))
    };
    folder.is_root() || rules.budget.is_some() || !own().is_some_and(is_ordinary)
}

fn start<'a>(inputs: &'a Inputs, folder: &RelPath, ceiling: RelPath) -> Start<'a> {
    Start {
        files: &inputs.draft,
        folder: folder.clone(),
        repository: Some(RelPath::ROOT),
        ceiling,
        env: None,
    }
}

fn instructions(inputs: &Inputs, host: &dyn Host, folder: &RelPath) -> Vec<Finding> {
    let (facts, name) = (host.facts(), host.facts().name);
    // Without a shared budget, a parent's files have the same faults here as in their own folder.
    let ceiling = if facts.instructions.budget.is_some() {
        RelPath::ROOT
    } else {
        folder.clone()
    };
    let env = Some(&inputs.project.world.env).filter(|_| inputs.root == Root::Home);
    let mut context = Context::new(Start {
        env,
        ..start(inputs, folder, ceiling)
    });
    host.load(&mut context);
    let cuts = context.files.iter().filter_map(|file| {
        let (line, budget) = (file.cut_line()?, context.budget?);
        let what = if file.loaded_bytes == 0 { "none of this file" } else { "nothing from this line on" };
        let message = format!(
            "{name} reads {budget} bytes of instructions from the root down, so it gets {what} ({} bytes are cut)",
            file.bytes.len() - file.loaded_bytes
        );
        Some(
            Finding::new(
                Code::BudgetCut,
                &file.path,
                message,
                "shorten this file or those above it: move detail into skills, or into files that you link to",
            )
            .at(line),
        )
    });
    let skips = context.skipped.iter().filter_map(|skipped| {
        let (code, fix) = match skipped.why {
            Why::Passed => return None,
            // `fallback` has the whole answer.
            Why::Hidden
                if facts.instructions.falls_back && inputs.config.layout == Arrangement::Single =>
            {
                return None;
            }
            Why::Hidden if facts.instructions.own.is_empty() => (
                Code::FileHidden,
                "merge the two files, or delete the one that hides it".to_owned(),
            ),
            Why::Hidden => (
                Code::FileHidden,
                format!("add {} to `tools`, which gives it a mirror", facts.id),
            ),
            Why::TooLarge => (Code::BudgetCut, "split the file".to_owned()),
            Why::Mangled => (
                Code::ImportMangled,
                "put it in backticks, or a backslash before the @".to_owned(),
            ),
        };
        let message = match skipped.line {
            Some(_) => format!("in {name}, {}", skipped.reason),
            None => format!("{name} does not load {}: {}", skipped.path, skipped.reason),
        };
        Some(Finding {
            line: skipped.line.or(Some(1)),
            ..Finding::new(code, &skipped.path, message, fix)
        })
    });
    // Hosts without a profile of their own may read every name, which no project can help.
    let may_double = env.is_none() && folder.is_root() && facts.is_main_profile();
    cuts.chain(skips)
        .chain(
            may_double
                .then(|| doubled_by_a_mirror(&context, facts))
                .flatten(),
        )
        .collect()
}

fn doubled_by_a_mirror(context: &Context, facts: &Facts) -> Option<Finding> {
    let source_of = |file: &Loaded| {
        let document = Markdown::parse(Text::lf_of(&file.bytes)?).ok()?;
        Some(
            document
                .block(blocks::Kind::Mirror)
                .map_or(file.path.to_string(), |block| block.label.from.clone()),
        )
    };
    let named = context
        .files
        .iter()
        .filter(|file| file.imported_by.is_none());
    let (usual, extras): (Vec<&Loaded>, Vec<_>) =
        named.partition(|file| facts.reads().contains(&file.path.as_str()));
    if extras.is_empty() {
        return None;
    }
    let usual: Vec<_> = usual
        .iter()
        .filter_map(|file| Some((source_of(file)?, &file.path)))
        .collect();
    let (usual, extra) = extras.iter().find_map(|extra| {
        let source = source_of(extra)?;
        Some((usual.iter().find(|(of, _)| *of == source)?.1, &extra.path))
    })?;
    let message = format!(
        "{} gets this text twice: from {usual} and from {extra}",
        facts.name
    );
    Some(
        Finding::new(
            Code::TextDoubled,
            extra,
            message,
            format!("take {extra} out of {}'s settings", facts.name),
        )
        .at(1),
    )
}

/// The user's own subagents and commands that their host does not take.
fn rejected_entries(inputs: &Inputs, host: &dyn Host) -> Vec<Finding> {
    let (draft, name, mut findings) = (&inputs.draft, host.facts().name, Vec::new());
    for (kind, entries) in [Kind::Subagent, Kind::Command]
        .into_iter()
        .filter_map(|kind| Some((kind, host.facts().entry_folder(kind)?)))
    {
        let folders = [entries.folder, entries.alias]
            .into_iter()
            .filter(|folder| !folder.is_empty())
            .map(RelPath::from_trusted);
        let paths =
            folders.flat_map(|folder| inputs.files().files_below(&folder).unwrap_or_default());
        let is_theirs = |path: &RelPath| {
            path.extension() == Some(entries.extension)
                && !inputs.is_derived(path)
                && !inputs.is_excluded(path)
        };
        for (content, path) in paths
            .filter(is_theirs)
            .filter_map(|path| Some((draft.get(&path)?, path)))
        {
            let file = ConfigFile {
                name: path.name(),
                root: inputs.root,
                bytes: &content.bytes,
                exists: &|_| true,
            };
            let (code, cause, problem) = match host.rejects_entry(kind, &file) {
                Some(Rejection::Fatal(problem)) => (
                    Code::HostConfigRefused,
                    format!("{}, which stops {name} from starting", problem.cause),
                    problem,
                ),
                Some(Rejection::Dropped(problem)) => (
                    Code::EntryDropped,
                    format!("{name} drops this {}: {}", kind.name(), problem.cause),
                    problem,
                ),
                None => continue,
            };
            findings.push(Problem { cause, ..problem }.in_file(code, &path));
        }
    }
    findings
}

fn secret_in(inputs: &Inputs, path: &RelPath) -> Option<Finding> {
    let bytes = inputs.draft.get(path)?.bytes;
    let at = secrets::find_in_prose(&bytes)
        .filter(|_| !inputs.is_excluded(path) && !inputs.project.tree.is_private(path))?;
    // The source has the finding, and its mirrors follow.
    let (_, document) = read_file(inputs.files(), path).ok()??;
    let line = memchr::memchr_iter(b'\n', &bytes[..at]).count() + 1;
    let is_in_mirror = |block: &blocks::Block| {
        (document.line_at(block.range.start)..document.line_at(block.range.end)).contains(&line)
    };
    let message = "this looks like a real token or key, and every host's model gets it";
    (!document
        .block(blocks::Kind::Mirror)
        .is_some_and(is_in_mirror))
    .then(|| {
        Finding::new(
            Code::SecretInText,
            path,
            message,
            "revoke it, and name a variable here instead",
        )
        .at(line)
    })
}
