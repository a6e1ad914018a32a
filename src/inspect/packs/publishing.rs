//! `check --pack`: whether each entry of a pack would be installed completely.

use crate::catalog::pack::{self, Contents, Offered, Reader};
use crate::disk::Snapshot;
use crate::document::{blocks::Markdown, links};
use crate::hosts::why_unmatched;
use crate::model::words;
use crate::model::{Code, Definition, Error, Finding, Kind, RelPath, Root, Rule, Target, Trigger};
use crate::produce::pinned::shortcomings;
use crate::project::World;
use crate::text::Text;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

const MEND_IT: &str = "correct the file in the pack, and run `agentlay check --pack` again";

const INSIDE: &str = "put the file into the entry's own folder, and refer to it by a relative path";

pub struct Verdict {
    pub entries: Vec<Offered>,
    pub findings: Vec<Finding>,
}

/// Maps the path of an installed file back to its path in the pack.
fn in_pack(entry: &Offered, installed: &str) -> RelPath {
    let after = |depth: usize| Vec::from_iter(installed.split('/').skip(depth)).join("/");
    match entry.kind {
        Kind::Skill => entry.path.parent().child(&after(3)),
        Kind::Hook if after(4) != pack::HOOKS_FILE => entry.plugin.child(&after(4)),
        _ => entry.path.clone(),
    }
}

/// Says why a rule would not apply to the files that one of its patterns is meant for.
fn unmatched_pattern(entry: &Offered, contents: &Contents) -> Option<String> {
    let dialect = entry
        .host
        .filter(|host| entry.kind == Kind::Rule && host.facts().id == "claude")?
        .dialect()?;
    let read = dialect.read(
        entry.kind,
        &entry.name,
        &contents.files.values().next()?.bytes,
    );
    let Ok(Definition::Rule(Rule {
        trigger: Trigger::Paths(patterns),
        ..
    })) = read
    else {
        return None;
    };
    patterns.iter().find_map(|pattern| {
        let (cause, _) = why_unmatched(pattern)?;
        Some(format!(
            "has the pattern \"{pattern}\", which matches no file: {cause}"
        ))
    })
}

/// Returns a link from a skill's main file to a file in its own folder that the pack lacks, as when git ignores it.
fn dead_link(entry: &Offered, contents: &Contents) -> Option<String> {
    let mut files = contents.files.iter().filter(|_| entry.kind == Kind::Skill);
    let (main, content) =
        files.find(|(target, _)| in_pack(entry, target.path.as_str()) == entry.path)?;
    let (folder, page) = (
        main.path.parent(),
        Markdown::plain(Text::lf_of(&content.bytes)?),
    );
    let is_dead = |link: &&str| {
        folder.join(link).is_some_and(|path| {
            path.extension().is_some()
                && path.inside(folder.as_str()).is_some()
                && !contents.files.contains_key(&Target::file(&path))
        })
    };
    let links = links::paths(&page)
        .into_iter()
        .map(|range| &page.text[range]);
    // A link with other signs is a placeholder, or is encoded.
    let mut plain = links.filter(|link| words::is_alphanumeric_or(link, "-_./"));
    plain
        .find(is_dead)
        .map(|link| format!("links to {link}, which is not in the pack"))
}

fn faults(
    entry: &Offered,
    contents: &Contents,
    installed: &HashSet<&Target>,
    large: &[RelPath],
) -> Vec<Finding> {
    let mut findings = contents.findings.clone();
    for (target, content) in &contents.files {
        let path = &target.path;
        findings.extend(shortcomings(target, content, contents, &|path| {
            installed.contains(&Target::file(path))
        }));
        if large.contains(&in_pack(entry, path.as_str())) {
            findings.push(Finding::new(
                Code::PackIncomplete,
                path,
                "git stores this file in LFS, so a project gets only a pointer",
                "store it in git itself",
            ));
        }
    }
    for finding in &mut findings {
        finding.path = in_pack(entry, &finding.path).to_string();
    }
    let lacks = |cause: String, fix| {
        Finding::new(
            Code::PackIncomplete,
            &entry.path,
            format!("{} {cause}", entry.id()),
            fix,
        )
    };
    findings.extend(
        contents
            .defect
            .iter()
            .map(|defect| lacks(format!("cannot be installed: {defect}"), MEND_IT)),
    );
    findings.extend(
        unmatched_pattern(entry, contents).map(|cause| lacks(cause, "correct the pattern")),
    );
    findings.extend(
        dead_link(entry, contents)
            .map(|cause| lacks(cause, "commit that file, or correct the link")),
    );
    findings.extend(entry.needs.iter().map(|file| {
        lacks(
            format!("needs {file}, which is not installed with it"),
            INSIDE,
        )
    }));
    findings
}

pub fn judge(world: &World, folder: &Path) -> Result<Verdict, Error> {
    let (snapshot, large) = Snapshot::of_work_tree(folder, &world.env)?;
    let reader = Reader::new(&snapshot, &world.hosts, Root::Project, "")?;
    let offer = pack::offer(&reader, &BTreeMap::new())?;
    let contents_of = |entry| {
        reader.start_counting();
        reader.contents("pack", entry)
    };
    let all = offer
        .entries
        .iter()
        .map(contents_of)
        .collect::<Result<Vec<_>, _>>()?;
    let installed = HashSet::from_iter(all.iter().flat_map(|contents| contents.files.keys()));
    let mut findings = offer.findings;
    for (entry, contents) in offer.entries.iter().zip(&all) {
        findings.extend(faults(entry, contents, &installed, &large));
    }
    if offer.entries.is_empty() && offer.external.is_empty() {
        let fix = "put skills in skills/, subagents in agents/, commands in commands/ and rules in rules/";
        findings.push(Finding::new(
            Code::PackIncomplete,
            ".",
            "this folder has no entry that a project could install",
            fix,
        ));
    }
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.fix.contains(pack::TELL_MAINTAINERS))
    {
        finding.fix = MEND_IT.into();
    }
    // A marketplace may list the plugins of other repositories.
    findings.extend(offer.external.iter().map(|plugin| Finding {
        code: Code::NotShared,
        ..plugin.finding()
    }));
    Ok(Verdict {
        entries: offer.entries,
        findings,
    })
}
