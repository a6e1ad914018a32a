//! Skills that a host drops, that break the Agent Skills rules, or that a copy puts in reach of a model.

use crate::document::blocks::Markdown;
use crate::document::links;
use crate::hosts::skills::{self, Fate};
use crate::hosts::{BASELINE_SKILLS, Facts, Host, Manual, adapt};
use crate::model::{Code, Finding, Provenance, RelPath, words};
use crate::project::Inputs;
use crate::text::front_matter::{Page, Syntax};
use std::collections::{BTreeMap, BTreeSet};

pub fn check(inputs: &Inputs, in_use: &[&dyn Host]) -> Vec<Finding> {
    let start = super::start(inputs, &RelPath::ROOT, RelPath::ROOT);
    let mut dropped: BTreeMap<RelPath, BTreeMap<(usize, String), Vec<&str>>> = BTreeMap::new();
    let mut offered: BTreeMap<RelPath, Vec<&Facts>> = BTreeMap::new();
    for host in in_use {
        for skill in skills::find(*host, &start) {
            // A copy's faults are its source's.
            let path = match inputs.ledger.of_file(&skill.path) {
                Some(Provenance::Copy { of }) if inputs.draft.is_file(of) => of.clone(),
                _ => inputs
                    .draft
                    .resolve(&skill.path.parent())
                    .map_or(skill.path, |folder| folder.child(skills::SKILL_FILE)),
            };
            if skill.fate == Fate::Offered {
                offered.entry(path.clone()).or_default().push(host.facts());
            }
            let reasons = dropped.entry(path).or_default();
            if let Fate::Dropped(line, reason) = skill.fate {
                let hosts = reasons.entry((line, reason)).or_default();
                hosts.extend(Some(host.facts().name).filter(|name| !hosts.contains(name)));
            }
        }
    }
    dropped.retain(|path, _| {
        !inputs.is_excluded(path)
            && !inputs.excludes_entry(crate::model::Kind::Skill, path.parent().name())
    });
    let made = inputs
        .ledger
        .copies()
        .filter(|(.., receipt)| !receipt.is_adopted());
    let copied: BTreeSet<&RelPath> = made.map(|(_, of, _)| of).collect();
    let mut findings = Vec::new();
    for (path, mut reasons) in dropped {
        let page = Page::parse(
            &inputs
                .draft
                .get(&path)
                .map(|content| content.bytes)
                .unwrap_or_default(),
        );
        findings.extend(
            offered
                .get(&path)
                .filter(|_| copied.contains(&path))
                .and_then(|hosts| no_longer_manual(inputs, &path, &page, hosts)),
        );
        findings.extend(left_to_its_own_host(inputs, &copied, &path, &page));
        if reasons.is_empty() {
            // Hosts that read the neutral folder get this skill without a profile.
            for host in inputs
                .project
                .world
                .hosts
                .iter()
                .filter(|host| host.facts().is_main)
            {
                host.rejects_skill(&page)
                    .into_iter()
                    .for_each(|reason| reasons.entry(reason).or_default().push(host.facts().name));
            }
        }
        let fix = if page.bom {
            "agentlay repair"
        } else if page.syntax == Syntax::NotUtf8 {
            "save it as UTF-8; `agentlay repair` does that for UTF-16 that has a byte order mark"
        } else {
            "correct the skill's front matter or place"
        };
        let drop = |((line, reason), hosts): (&(usize, String), &Vec<&str>)| {
            Finding::new(
                Code::SkillDropped,
                &path,
                format!("this skill is dropped by {}: {reason}", words::list(hosts)),
                fix,
            )
            .at(*line)
        };
        findings.extend(reasons.iter().map(drop));
        findings.extend(reasons.is_empty().then(|| breach(&path, &page)).flatten());
    }
    findings.extend(misspelt_files(inputs, in_use));
    findings
}

/// A copied skill that its author keeps from one host's model, while these hosts offer it to theirs.
fn no_longer_manual(
    inputs: &Inputs,
    path: &RelPath,
    page: &Page,
    offering: &[&Facts],
) -> Option<Finding> {
    let mut known = inputs
        .project
        .world
        .hosts
        .iter()
        .filter_map(|host| host.facts().skills.manual);
    let set = known.find(|manual| manual.is_set(&inputs.draft, &path.parent(), page))?;
    let mut names: Vec<&str> = offering.iter().map(|facts| facts.name).collect();
    names.dedup();
    let message = format!(
        "only a person should call this skill ({}), but the model can in {}",
        set.spelling(),
        words::list(&names)
    );
    let own_settings = offering
        .iter()
        .filter_map(|facts| Some((facts.name, facts.skills.manual?.spelling())));
    let mut ways: Vec<String> = own_settings
        .map(|(name, setting)| format!("for {name}, put {setting}"))
        .collect();
    ways.dedup();
    ways.push("add the skill to `exclude`, which stops its copies".to_owned());
    let line = if let Manual::Key(key) = set {
        page.line_of(key)
    } else {
        1
    };
    Some(Finding::new(Code::RestrictionLost, path, message, ways.join("; or ")).at(line))
}

fn misspelt_files(inputs: &Inputs, in_use: &[&dyn Host]) -> Vec<Finding> {
    let draft = &inputs.draft;
    let roots = in_use
        .iter()
        .flat_map(|host| host.facts().skills.folders)
        .filter_map(|root| draft.resolve(&RelPath::from_trusted(root)).ok());
    let folders = |root: RelPath| {
        draft
            .list(&root)
            .unwrap_or_default()
            .iter()
            .map(|(name, _)| root.child(name))
            .collect::<Vec<_>>()
    };
    let misspelt = |folder: RelPath| {
        let listing = draft.list(&folder).unwrap_or_default();
        let (name, _) = listing
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(skills::SKILL_FILE))?;
        let path = folder.child(name);
        (*name != skills::SKILL_FILE && !inputs.is_excluded(&path))
            .then(|| Finding::name_case(&path, skills::SKILL_FILE).at(1))
    };
    roots
        .collect::<BTreeSet<_>>()
        .into_iter()
        .flat_map(folders)
        .filter_map(misspelt)
        .collect()
}

fn breach(path: &RelPath, page: &Page) -> Option<Finding> {
    let (name, folder) = (page.string("name")?, path.parent());
    let is_word = |part: &str| {
        !part.is_empty()
            && part
                .chars()
                .all(|c| c.is_alphanumeric() && !c.is_uppercase())
    };
    let cause = match () {
        () if !name.split('-').all(is_word) => {
            "is not lower-case letters and digits with single hyphens between".to_owned()
        }
        () if name != folder.name() => {
            format!(
                "is not its folder's, \"{}\", so hosts call it by different names",
                folder.name()
            )
        }
        () => return None,
    };
    Some(
        Finding::new(
            Code::SkillInvalid,
            path,
            format!("the skill's name \"{name}\" {cause}"),
            "rename the skill or its folder",
        )
        .at(page.line_of("name")),
    )
}

/// What a copied skill relies on that only its own host does.
fn left_to_its_own_host(
    inputs: &Inputs,
    copied: &BTreeSet<&RelPath>,
    path: &RelPath,
    page: &Page,
) -> Vec<Finding> {
    if !copied.contains(path) || path.inside(BASELINE_SKILLS).is_some() {
        return Vec::new();
    }
    let (body, folder) = (page.body(), path.parent());
    let mut lost = adapt::host_only_variables(body);
    let has_shell_call = body.match_indices("!`").any(|(at, _)| {
        body[..at]
            .chars()
            .next_back()
            .is_none_or(char::is_whitespace)
    });
    lost.extend(has_shell_call.then(|| "running its shell calls".to_owned()));
    lost.extend(
        body.contains("$ARGUMENTS")
            .then(|| "`$ARGUMENTS`".to_owned()),
    );
    let document = Markdown::plain(if body.contains("../../") {
        body.to_owned()
    } else {
        String::new()
    });
    let breaks = |link: &&str| {
        let leads_from = |folder: &RelPath| {
            folder
                .join(link)
                .is_some_and(|target| inputs.draft.node(&target).is_some())
        };
        leads_from(&folder)
            && !leads_from(&RelPath::from_trusted(BASELINE_SKILLS).child(folder.name()))
    };
    lost.extend(
        links::paths(&document)
            .into_iter()
            .map(|range| &document.text[range])
            .find(breaks)
            .map(|link| format!("the link to {link}")),
    );
    let limits: Vec<String> = ["disallowed-tools", "hooks"]
        .iter()
        .filter(|key| page.fields.contains_key(**key))
        .map(|key| format!("`{key}`"))
        .collect();
    let fix =
        "spell paths from the skill's folder or the project's root, and say the rest in words";
    let lossy = (!lost.is_empty()).then(|| {
        Finding::new(
            Code::TranslationLossy,
            path,
            format!(
                "in other hosts, this skill goes without {}",
                words::list(lost)
            ),
            fix,
        )
    });
    let fix = "if that is not acceptable, add the skill to `exclude`";
    let loosened = (!limits.is_empty()).then(|| {
        Finding::new(
            Code::RestrictionLost,
            path,
            format!(
                "other hosts run this skill without its {}",
                words::list(limits)
            ),
            fix,
        )
    });
    lossy.into_iter().chain(loosened).collect()
}
