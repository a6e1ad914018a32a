//! What hosts would silently get wrong, once the plan is applied.

mod entries;
mod fallback;
pub mod hooks;
mod inventory;
mod invocation;
mod references;
mod sharing;
mod skills;
pub mod stale;
mod subfolders;
mod unread;

pub use entries::entries;
pub use fallback::fallback;
pub use sharing::not_shared;

use crate::catalog::Entry;
use crate::disk::map_in_parallel;
use crate::document::blocks::{self, Markdown};
use crate::hosts::context::{Loaded, Start, Why};
use crate::hosts::{Context, Facts, Host};
use crate::model::{Arrangement, Code, Content, Finding, RelPath, Root};
use crate::produce::instructions::folder::read_file;
use crate::project::Inputs;
use crate::text::Text;
use crate::text::imports::{self, Syntax};
use crate::text::secrets;
use std::collections::HashSet;

const ORDINARY_BYTES: usize = 1 << 20;

/// Removes findings that repeat the cause of another finding on the same line.
pub fn drop_repeats(findings: &mut Vec<Finding>) {
    let broken = findings
        .iter()
        .filter(|finding| finding.code == Code::EntryBroken);
    let broken: HashSet<String> = broken.map(Finding::place).collect();
    // Two hosts that read one file often fail on the same line of it.
    let mut faults = HashSet::new();
    findings.retain(|finding| match finding.code {
        Code::EntryDropped => !broken.contains(&finding.place()),
        Code::HostConfigIgnored | Code::HostConfigBroken => {
            let cause = finding
                .message
                .split_once(" the server ")
                .map_or(finding.message.as_str(), |(_host, cause)| cause);
            faults.insert((finding.place(), cause.to_owned()))
        }
        _ => true,
    });
}

/// What is wrong in the text of these instruction files and imports.
pub fn texts(inputs: &Inputs, paths: &[RelPath]) -> Vec<Finding> {
    let in_file = |path: &RelPath| {
        let mut findings = stale::in_instructions(inputs, path).unwrap_or_default();
        findings.extend(secret_in(inputs, path));
        findings
    };
    map_in_parallel(paths, in_file).concat()
}

fn is_shared(inputs: &Inputs, path: &RelPath) -> bool {
    !inputs.is_excluded(path) && !inputs.project.tree.is_private(path)
}

pub fn hosts(inputs: &Inputs, folders: &[RelPath], entries: &[Entry]) -> Vec<Finding> {
    let all = &inputs.project.world.hosts;
    let mut in_use = all.clone();
    in_use.retain(|host| host.facts().is_baseline || inputs.is_chosen(*host));
    let in_folder = |folder: &RelPath| {
        in_use
            .iter()
            .filter(|host| may_go_wrong(inputs, **host, folder))
            .flat_map(|host| instructions(inputs, *host, folder))
            .collect::<Vec<_>>()
    };
    let mut findings = map_in_parallel(folders, in_folder).concat();
    // If the project has chosen no host, check every main host, since any of them may read the neutral core.
    for host in all {
        if host.facts().is_main && inputs.chosen.is_empty() {
            let found = instructions(inputs, *host, &RelPath::ROOT).into_iter();
            findings.extend(found.filter(|finding| finding.code == Code::FileHidden));
        }
    }
    findings.extend(skills::check(inputs, &in_use, entries));
    for host in &inputs.chosen {
        findings.extend(broken_server_files(inputs, *host));
        findings.extend(subfolders::broken_configs(inputs, *host, folders));
    }

    // A truncated file is found again from every folder below it, so report it only once.
    findings.sort_unstable();
    findings.dedup_by(|a, b| a.code == Code::BudgetCut && (a.code, &a.path) == (b.code, &b.path));
    findings
}

/// Reports a chosen host's file of servers that does not parse, if agentlay neither shares nor writes that file.
fn broken_server_files(inputs: &Inputs, host: &dyn Host) -> Vec<Finding> {
    let facts = host.facts();
    let unused = facts
        .settings
        .filter(|_| facts.only_read.contains(&crate::model::Kind::Mcp) && !inputs.is_source(host));
    let paths = unused
        .iter()
        .flat_map(|settings| settings.files)
        .map(|file| RelPath::from_trusted(file));
    let broken = |path: RelPath| {
        let finding = inputs
            .document(&path)
            .err()
            .filter(|_| !inputs.is_excluded(&path))?;
        Some(
            Finding::new(
                Code::HostConfigIgnored,
                &path,
                format!("no host gets the servers in this file: {}", finding.message),
                finding.fix,
            )
            .at(finding.line.unwrap_or(1)),
        )
    };
    paths.filter_map(broken).collect()
}

/// Whether the folder needs a full check. A host without a size budget loads an ordinary nested file unchanged, so
/// nearly all folders of a monorepo can be skipped.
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
        let name = host.facts().reads().first()?;
        inputs.draft.get(&folder.child(name))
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
    // Unless the files share a size budget, a parent folder's files have the same faults here as in their own folder,
    // so they are not checked again.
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
        let fix = "shorten this file or those above it: move detail into skills, or into files that you link to";
        Some(Finding::new(Code::BudgetCut, &file.path, message, fix).at(line))
    });
    // The `fallback` lint reports hidden files for these hosts.
    let falls_back = facts.instructions.falls_back && inputs.config.layout == Arrangement::Single;
    let skips = context.skipped.iter().filter_map(|skipped| {
        let add_profile = format!("add {} to `tools`, which gives it a mirror", facts.id);
        let (code, fix) = match skipped.why {
            Why::Passed => return None,
            Why::Hidden if falls_back => return None,
            Why::Hidden if facts.instructions.own.is_empty() => (
                Code::FileHidden,
                "merge the two files, or delete the one that hides it",
            ),
            Why::Hidden => (Code::FileHidden, add_profile.as_str()),
            Why::TooLarge => (Code::BudgetCut, "split the file"),
            Why::Mangled => (
                Code::ImportMangled,
                "put it in backticks, or a backslash before the @",
            ),
        };
        let message = match skipped.line {
            Some(_) => format!("in {name}, {}", skipped.reason),
            None => format!("{name} does not load {}: {}", skipped.path, skipped.reason),
        };
        Some(Finding::new(code, &skipped.path, message, fix).at(skipped.line.unwrap_or(1)))
    });
    let mut findings: Vec<Finding> = cuts.chain(skips).collect();
    // A host without a profile of its own may read every instruction file name, and a project cannot prevent that.
    if env.is_none() && folder.is_root() && facts.is_main_profile() {
        findings.extend(doubled_by_a_mirror(&context, facts));
    }
    findings
}

fn doubled_by_a_mirror(context: &Context, facts: &Facts) -> Option<Finding> {
    let source_of = |file: &Loaded| {
        let document = Markdown::parse(Text::lf_of(&file.bytes)?).ok()?;
        let mirror = document.block(blocks::Kind::Mirror);
        Some(mirror.map_or(file.path.to_string(), |block| block.label.from.clone()))
    };
    let files = context.files.iter();
    let named = files.filter(|file| file.imported_by.is_none());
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
    let name = facts.name;
    let message = format!("{name} gets this text twice: from {usual} and from {extra}");
    let fix = format!("take {extra} out of {name}'s settings");
    Some(Finding::new(Code::TextDoubled, extra, message, fix).at(1))
}

fn secret_in(inputs: &Inputs, path: &RelPath) -> Option<Finding> {
    let bytes = inputs.draft.get(path)?.bytes;
    let at = secrets::find_in_prose(&bytes).filter(|_| is_shared(inputs, path))?;
    // A secret in a mirror is reported only in the source. Fixing the source fixes the mirrors.
    let (_, document) = read_file(inputs.files(), path).ok()??;
    let line = memchr::memchr_iter(b'\n', &bytes[..at]).count() + 1;
    let is_in_mirror = |block: &blocks::Block| {
        (document.line_at(block.range.start)..document.line_at(block.range.end)).contains(&line)
    };
    let mirror = document.block(blocks::Kind::Mirror);
    if mirror.is_some_and(is_in_mirror) {
        return None;
    }
    let message = "this looks like a real token or key, and each host that reads this file sends it to its model";
    let fix = "revoke it, and refer to an environment variable here instead";
    Some(Finding::new(Code::SecretInText, path, message, fix).at(line))
}
