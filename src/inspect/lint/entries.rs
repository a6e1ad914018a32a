//! The user's own subagents, commands, rules and skills that a chosen host drops, or ignores in part.

use crate::catalog::Entry;
use crate::catalog::verdicts::{owner_of, rejection, remarks_on};
use crate::disk::map_in_parallel;
use crate::hosts::{Host, Rejection};
use crate::model::{Code, Finding, Kind, Origin, RelPath};
use crate::project::Inputs;
use crate::text::front_matter::{Page, Syntax};

fn rejected(inputs: &Inputs, host: &dyn Host, kind: Kind, path: &RelPath) -> Option<Finding> {
    let name = host.facts().name;
    Some(match rejection(inputs, host, kind, path)? {
        Rejection::Fatal(mut problem) => {
            problem.cause += &format!(", which stops {name} from starting");
            problem.in_file(Code::HostConfigRefused, path)
        }
        Rejection::Dropped(mut problem) => {
            problem.cause = format!("{name} drops this {}: {}", kind.name(), problem.cause);
            problem.in_file(Code::EntryDropped, path)
        }
    })
}

fn of_entry(inputs: &Inputs, entry: &Entry) -> Vec<Finding> {
    let Entry { kind, path, .. } = entry;
    let Some(host) = owner_of(inputs, path) else {
        return Vec::new();
    };
    if let Some(finding) = rejected(inputs, host, *kind, path) {
        return vec![finding];
    }
    let bytes = inputs
        .draft
        .get(path)
        .map(|file| file.bytes)
        .unwrap_or_default();
    let remarks = remarks_on(inputs, *kind, path, &Page::parse(&bytes));
    remarks
        .into_iter()
        .map(|remark| remark.into_finding(path.as_str()))
        .collect()
}

/// A symlink can make a host read another host's folder, whose files it may not understand.
fn behind_links(inputs: &Inputs, host: &dyn Host) -> Vec<Finding> {
    let mut findings = Vec::new();
    for kind in [Kind::Subagent, Kind::Command] {
        let Some(entries) = host.facts().entry_folder(kind) else {
            continue;
        };
        let folder = RelPath::from_trusted(entries.folder);
        if inputs.draft.is_link(&folder) {
            let files = inputs.draft.files_below(&folder).unwrap_or_default();
            let paths = files
                .iter()
                .filter(|name| name.ends_with(entries.extension))
                .map(|name| folder.child(name));
            findings.extend(
                paths
                    .filter(|path| !inputs.is_excluded(path))
                    .filter_map(|path| rejected(inputs, host, kind, &path)),
            );
        }
    }
    findings
}

/// Reports files that look like entries, but that the host ignores because of their names.
fn strays(inputs: &Inputs, host: &dyn Host) -> Vec<Finding> {
    let facts = host.facts();
    let is_meant_as_one = |path: &RelPath, kind: Kind| {
        let has_a_description = |page: Page| {
            page.syntax != Syntax::Absent
                && (kind == Kind::Rule || page.fields.contains_key("description"))
        };
        matches!(path.extension(), Some("md" | "mdc"))
            && !inputs.is_excluded(path)
            && !path.name().eq_ignore_ascii_case("README.md")
            && inputs
                .draft
                .get(path)
                .is_some_and(|file| has_a_description(Page::parse(&file.bytes)))
    };
    let stray = |path: &RelPath, kind: Kind, fix: String| {
        let code = if kind == Kind::Skill {
            Code::SkillDropped
        } else {
            Code::EntryDropped
        };
        Finding::new(
            code,
            path,
            format!(
                "{} does not recognise this file as a {}",
                facts.name,
                kind.name()
            ),
            fix,
        )
        .at(1)
    };
    let mut findings = Vec::new();
    for (kind, entries) in Kind::ALL
        .into_iter()
        .filter_map(|kind| Some((kind, facts.entry_folder(kind)?)))
    {
        let folder = RelPath::from_trusted(entries.folder);
        let files = inputs.draft.files_below(&folder).unwrap_or_default();
        let others = files
            .iter()
            .filter(|name| {
                !name.ends_with(entries.extension) && (kind == Kind::Rule || !name.contains('/'))
            })
            .map(|name| folder.child(name));
        let fix = format!(
            "write it as a file whose name ends in .{}",
            entries.extension
        );
        // Without front matter, a page may be a note beside the entries, so it is only named.
        let may_be_one = |path: &RelPath| {
            matches!(path.extension(), Some("md" | "mdc"))
                && path.parent() == folder
                && !path.name().eq_ignore_ascii_case("README.md")
                && !inputs.is_excluded(path)
        };
        for path in others {
            if is_meant_as_one(&path, kind) {
                findings.push(stray(&path, kind, fix.clone()));
            } else if may_be_one(&path) {
                let fix = format!("if it is one, {fix}");
                findings.push(Finding {
                    code: Code::NotShared,
                    line: None,
                    ..stray(&path, kind, fix)
                });
            }
        }
    }
    for folder in facts
        .skills
        .folders
        .iter()
        .take(1)
        .map(|folder| RelPath::from_trusted(folder))
    {
        let listing = inputs.draft.list(&folder).unwrap_or_default();
        for (name, _) in listing.iter().filter(|(name, _)| {
            name.ends_with(".md") && is_meant_as_one(&folder.child(name), Kind::Skill)
        }) {
            let stem = name
                .strip_suffix(".md")
                .filter(|stem| !stem.eq_ignore_ascii_case("skill"))
                .unwrap_or("NAME");
            findings.push(stray(
                &folder.child(name),
                Kind::Skill,
                format!("move it to {folder}/{stem}/SKILL.md"),
            ));
        }
    }
    findings
}

pub fn entries(inputs: &Inputs, entries: &[Entry]) -> Vec<Finding> {
    let own = Vec::from_iter(entries.iter().filter(|entry| {
        entry.origin != Origin::Payload && !matches!(entry.kind, Kind::Skill | Kind::Mcp)
    }));
    let mut findings = map_in_parallel(&own, |entry| of_entry(inputs, entry)).concat();
    let mut seen: std::collections::HashSet<String> = findings
        .iter()
        .map(|finding| finding.path.clone())
        .collect();
    findings.extend(
        inputs
            .chosen
            .iter()
            .flat_map(|host| [strays(inputs, *host), behind_links(inputs, *host)].concat())
            .filter(|finding| seen.insert(finding.path.clone())),
    );
    findings
}
