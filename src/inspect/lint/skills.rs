//! Skills that a host drops, that break the Agent Skills rules, or that rely on their own host.

use crate::catalog::policy::Policy;
use crate::catalog::{Body, Entry};
use crate::document::blocks::Markdown;
use crate::document::links;
use crate::hosts::skills::Found;
use crate::hosts::skills::{self, Fate};
use crate::hosts::{BASELINE_SKILLS, Host, adapt};
use crate::inspect::cost::findings::listing_cut;
use crate::model::{Callers, Kind};
use crate::model::{Code, Finding, Provenance, RelPath, words};
use crate::project::Inputs;
use crate::text::front_matter::{Page, Syntax};
use std::collections::{BTreeMap, BTreeSet};

pub fn check(inputs: &Inputs, in_use: &[&'static dyn Host], entries: &[Entry]) -> Vec<Finding> {
    let start = super::start(inputs, &RelPath::ROOT, RelPath::ROOT);
    let mut findings = Vec::new();
    let mut dropped: BTreeMap<RelPath, BTreeMap<(usize, String), Vec<&str>>> = BTreeMap::new();

    for host in in_use {
        let found = skills::find(*host, &start);
        if inputs.is_chosen(*host) || inputs.chosen.is_empty() {
            findings.extend(listing_cut(inputs, *host, &found));
        }
        findings.extend(offered_all_the_same(inputs, *host, &found, entries));
        for skill in found {
            // Faults in a copy are reported on its source.
            let path = match inputs.ledger.of_file(&skill.path) {
                Some(Provenance::Copy { of }) if inputs.draft.is_file(of) => of.clone(),
                _ => inputs
                    .draft
                    .resolve(&skill.path.parent())
                    .map_or(skill.path, |folder| folder.child(skills::SKILL_FILE)),
            };

            let reasons = dropped.entry(path).or_default();
            if let Fate::Dropped(line, reason) = skill.fate {
                let hosts = reasons.entry((line, reason)).or_default();
                hosts.extend(Some(host.facts().name).filter(|name| !hosts.contains(name)));
            }
        }
    }
    dropped.retain(|path, _| {
        !inputs.is_excluded(path) && !inputs.excludes_entry(Kind::Skill, path.parent().name())
    });
    let copies = inputs.ledger.copies();
    let made = copies.filter(|(.., receipt)| !receipt.is_adopted());
    let copied: BTreeSet<&RelPath> = made.map(|(_, of, _)| of).collect();
    let hosts = &inputs.project.world.hosts;
    for (path, mut reasons) in dropped {
        let Some(page) = inputs.draft.page(&path) else {
            continue;
        };
        if !inputs.is_derived(&path) {
            let remarks = crate::catalog::verdicts::remarks_on(inputs, Kind::Skill, &path, &page);
            let is_new = |remark: &crate::hosts::Remark| {
                reasons.keys().all(|(line, _)| *line != remark.problem.line)
            };
            findings.extend(
                remarks
                    .into_iter()
                    .filter(is_new)
                    .map(|remark| remark.into_finding(path.as_str())),
            );
        }
        if copied.contains(&path) {
            findings.extend(left_to_its_own_host(inputs, &path, &page));
        }
        if !copied.contains(&path) && (page.bom || page.defect().is_some()) {
            // Such a skill is not copied, so the hosts that would drop the copy have not found it.
            let would_get_it =
                |host: &&&dyn Host| inputs.is_chosen(**host) || host.facts().is_baseline;
            for host in hosts.iter().filter(would_get_it) {
                if let Some(reason) = host.rejects_skill(&page).filter(|_| host.facts().is_main) {
                    let name = host.facts().name;
                    if !reasons.values().flatten().any(|known| *known == name) {
                        reasons.entry(reason).or_default().push(name);
                    }
                }
            }
        }
        if reasons.is_empty() && inputs.chosen.is_empty() {
            // If the project has chosen no host, check every main host, since any of them may read the neutral folder.
            for host in hosts.iter().filter(|host| host.facts().is_main) {
                if let Some(reason) = host.rejects_skill(&page) {
                    reasons.entry(reason).or_default().push(host.facts().name);
                }
            }
        }
        let fix = if page.bom {
            "agentlay repair"
        } else if page.syntax == Syntax::NotUtf8 {
            "save it as UTF-8; if it is UTF-16 with a byte order mark, run `agentlay repair`"
        } else {
            "correct the skill's front matter or location"
        };
        if reasons.is_empty() {
            findings.extend(breach(&path, &page));
        }
        for ((line, reason), hosts) in reasons {
            let message = format!("this skill is dropped by {}: {reason}", words::list(hosts));
            findings.push(Finding::new(Code::SkillDropped, &path, message, fix).at(line));
        }
    }
    findings.extend(misspelt_files(inputs, in_use));
    findings
}

/// Reports skills that only a person may start, but that a host offers to its model. This happens when the host reads
/// the source directly and does not understand how the limit is written there.
fn offered_all_the_same<'a>(
    inputs: &'a Inputs,
    host: &'static dyn Host,
    found: &'a [Found],
    entries: &[Entry],
) -> Vec<Finding> {
    let limited = entries
        .iter()
        .filter(|entry| matches!(entry.body, Body::Skill(Callers::Person)));
    let limited = BTreeSet::from_iter(limited.map(|entry| &entry.path));
    if limited.is_empty() || !inputs.is_chosen(host) {
        return Vec::new();
    }
    let (facts, policy) = (host.facts(), Policy::read(&inputs.draft, host, None));
    let source_of = |skill: &'a Found| match inputs.ledger.of_file(&skill.path) {
        Some(Provenance::Copy { of }) => of,
        _ => &skill.path,
    };
    let is_offered = |skill: &&'a Found| {
        skill.fate == Fate::Offered
            && limited.contains(source_of(skill))
            && policy.skill_callers(&skill.name) == Callers::Anyone
            && !inputs
                .config
                .accepts_weaker(Kind::Skill, skill.path.parent().name(), facts.id)
    };
    let fix = match facts.skills.manual {
        Some(manual) => format!("also set {}", manual.spelling()),
        None => "move the skill to the folder of a host that supports this limit, and that this host does not read; agentlay then limits its copies".into(),
    };
    let message = format!(
        "only a person is meant to start this skill, but {} reads it here and offers it to its model",
        facts.name
    );
    found
        .iter()
        .filter(is_offered)
        .map(|skill| Finding::new(Code::RestrictionLost, source_of(skill), &message, &fix).at(1))
        .collect()
}

fn misspelt_files(inputs: &Inputs, in_use: &[&dyn Host]) -> Vec<Finding> {
    let draft = &inputs.draft;
    let roots: BTreeSet<RelPath> = in_use
        .iter()
        .flat_map(|host| host.facts().skills.folders)
        .filter_map(|root| draft.resolve(&RelPath::from_trusted(root)).ok())
        .collect();
    let folders = |root: &RelPath| {
        let listing = draft.list(root).unwrap_or_default();
        Vec::from_iter(listing.iter().map(|(name, _)| root.child(name)))
    };
    let misspelt = |folder: RelPath| {
        let listing = draft.list(&folder).unwrap_or_default();
        let mut names = listing.iter().map(|(name, _)| name);
        let name = names.find(|name| name.eq_ignore_ascii_case(skills::SKILL_FILE))?;
        let path = folder.child(name);
        (*name != skills::SKILL_FILE && !inputs.is_excluded(&path)).then(|| {
            Finding::name_case(
                &path,
                skills::SKILL_FILE,
                inputs.project.tree.git.tracks(&path),
            )
            .at(1)
        })
    };
    let folders = roots.iter().flat_map(folders);
    folders.filter_map(misspelt).collect()
}

fn breach(path: &RelPath, page: &Page) -> Option<Finding> {
    let name = page.string("name")?;
    let folder = path.parent().name().to_owned();
    let is_plain = |c: char| c.is_alphanumeric() && !c.is_uppercase();
    let is_word = |part: &str| !part.is_empty() && part.chars().all(is_plain);
    let cause = if !name.split('-').all(is_word) {
        "is not lower-case letters and digits with single hyphens between".to_owned()
    } else if name != folder {
        format!("differs from its folder's name, \"{folder}\", so hosts call it by different names")
    } else {
        return None;
    };
    let message = format!("the skill's name \"{name}\" {cause}");
    let fix = "rename the skill or its folder";
    Some(Finding::new(Code::SkillInvalid, path, message, fix).at(page.line_of("name")))
}

/// Reports the features of a copied skill that work only in its original host.
fn left_to_its_own_host(inputs: &Inputs, path: &RelPath, page: &Page) -> Vec<Finding> {
    if path.inside(BASELINE_SKILLS).is_some() {
        return Vec::new();
    }
    let (body, folder) = (page.body(), path.parent());
    let mut lost = adapt::host_only_variables(body);
    let starts_a_word = |at: usize| at == 0 || body[..at].ends_with(char::is_whitespace);
    if body.match_indices("!`").any(|(at, _)| starts_a_word(at)) {
        lost.push("running its shell calls".to_owned());
    }
    if body.contains("$ARGUMENTS") {
        lost.push("`$ARGUMENTS`".to_owned());
    }
    if body.contains("../../") {
        let document = Markdown::plain(body.to_owned());
        let copy = RelPath::from_trusted(BASELINE_SKILLS).child(folder.name());
        let is_there = |target: RelPath| inputs.draft.node(&target).is_some();
        let leads = |link, from: &RelPath| from.join(link).is_some_and(is_there);
        let ranges = links::paths(&document).into_iter();
        let mut links = ranges.map(|range| &document.text[range]);
        let broken = links.find(|link| leads(*link, &folder) && !leads(*link, &copy));
        lost.extend(broken.map(|link| format!("the link to {link}")));
    }
    let mut findings = Vec::new();
    if !lost.is_empty() {
        let lost = words::list(lost);
        let message = format!("in other hosts, this skill goes without {lost}");
        let fix = "use paths relative to the skill's folder or the project's root, and replace the rest with plain instructions";
        findings.push(Finding::new(Code::TranslationLossy, path, message, fix));
    }
    let limits = crate::hosts::front_matter_keys::limits_of_a_skill(page).into_iter();
    let limits = words::list(limits.map(|key| format!("`{key}`")));
    if !limits.is_empty() {
        let message = format!("other hosts run this skill without its {limits}");
        let fix = "if that is not acceptable, add the skill to `exclude`";
        findings.push(Finding::new(Code::RestrictionLost, path, message, fix));
    }
    findings
}
