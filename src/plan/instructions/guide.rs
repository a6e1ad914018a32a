//! The guide block: when to use which skill, and to run `check`.

use super::folder::{Folder, Slot};
use super::holder::{reach_of, target_of};
use super::layout::Layout;
use super::retire;
use crate::disk::Order;
use crate::model::{Code, Finding, RelPath, digest};
use crate::patch::blocks::{self, Block, Document, Kind};
use crate::patch::text::{splice, trim_blank_lines};
use crate::plan::{Goal, Planner};

const KEY: &str = "\0guide";

/// The guide that the project should have, and how to tell ours from the user's lines in one.
struct Guide {
    /// `None` where the project has another release's payload, and no copy of its guide is left.
    wanted: Option<String>,
    installed_digest: Option<String>,
    /// Every line that a guide of ours could hold. `None` if the installed one is not known.
    known_lines: Option<String>,
}

impl Guide {
    /// The lines that somebody added or changed. `None` if that cannot be told.
    fn foreign_lines(&self, body: &str) -> Option<String> {
        if self.installed_digest.as_deref() == Some(&fingerprint(body)) {
            return Some(String::new());
        }
        let known = self.known_lines.as_ref()?;
        let lines = body
            .split_inclusive('\n')
            .filter(|line| line.trim().is_empty() || !known.lines().any(|ours| ours == line.trim_end()));
        let mut foreign = trim_blank_lines(&lines.collect::<String>());
        while foreign.contains("\n\n\n") {
            foreign = foreign.replace("\n\n\n", "\n\n");
        }
        Some(foreign)
    }
}

/// The same however a formatter wraps the lines.
fn fingerprint(body: &str) -> String {
    digest(body.split_whitespace().collect::<Vec<_>>().join(" ").as_bytes())
}

/// Returns whether any file's own text changed, as it does when the user's lines leave a guide.
pub fn sync(planner: &mut Planner, layout: &Layout, skills: &[&str]) -> Result<bool, Finding> {
    let root = Folder::read(planner, layout, &RelPath::ROOT)?;
    let guide = choose_text(planner, &root, skills);
    let mut wanted_in: Vec<&Slot> = Vec::new();
    let shifts_own_text = root
        .files()
        .filter_map(|slot| guide.foreign_lines(&slot.document.body(slot.document.block(Kind::Guide)?)))
        .any(|lines| !lines.is_empty());
    // A missing source is not brought back as a file with nothing but a guide.
    let is_source_lost =
        planner.plan.findings.iter().any(|finding| finding.code == Code::MirrorOrphaned && !finding.path.contains('/'));
    for audience in layout.chosen().filter(|_| planner.goal != Goal::Uninstall) {
        let reached = reach_of(planner, &root, audience);
        if !wanted_in.iter().any(|slot| reached.contains(&slot.real)) {
            wanted_in.extend(target_of(&root, audience).filter(|slot| slot.exists || !is_source_lost));
        }
    }
    for slot in root.files().filter(|slot| slot.is_writable && !wanted_in.iter().any(|wanted| wanted.real == slot.real))
    {
        if let Some(block) = slot.document.block(Kind::Guide) {
            remove(planner, slot, block, &guide)?;
        }
    }
    if let Some(text) = &guide.wanted {
        wanted_in.into_iter().try_for_each(|slot| place(planner, slot, text, &guide))?;
        if planner.lock.guide.replace(fingerprint(text)) != planner.lock.guide {
            planner.remember(KEY, text);
        }
    }
    Ok(shifts_own_text)
}

/// The guide is part of the payload, so it moves only when that does.
fn choose_text(planner: &Planner, root: &Folder, skills: &[&str]) -> Guide {
    let payload = &planner.project.world.payload;
    let (current, installed_digest) = (payload.guide(skills), planner.project.lock.guide.clone());
    let all_lines = payload.guide(&payload.skill_names());
    if installed_digest.is_none() || planner.project.lock.release.as_ref() == Some(payload.release()) {
        return Guide { wanted: Some(current), installed_digest, known_lines: Some(all_lines) };
    }
    let bodies = root.files().filter_map(|slot| Some(slot.document.body(slot.document.block(Kind::Guide)?)));
    let is_installed = |body: &String| installed_digest.as_deref() == Some(&fingerprint(body));
    let installed =
        bodies.chain([current.clone()]).find(is_installed).or_else(|| planner.past.written(KEY).filter(is_installed));
    let known_lines = installed.as_ref().map(|installed| format!("{installed}{all_lines}"));
    match planner.goal {
        Goal::Update => Guide { wanted: Some(current), installed_digest, known_lines: known_lines.or(Some(all_lines)) },
        _ => Guide { wanted: installed, installed_digest, known_lines },
    }
}

fn place(planner: &mut Planner, slot: &Slot, text: &str, guide: &Guide) -> Result<(), Finding> {
    let (document, block) = (&slot.document, blocks::guide(text));
    let edited = match document.block(Kind::Guide) {
        Some(old) if fingerprint(&document.body(old)) == fingerprint(text) => return Ok(()),
        Some(old) => match guide.foreign_lines(&document.body(old)).unwrap_or_default() {
            foreign if foreign.is_empty() => document.with_block(Kind::Guide, &block),
            foreign => {
                planner.plan.news.push(format!("Your lines in the guide block of {} now stand above it.", slot.path));
                splice(&document.text, vec![(old.range.clone(), format!("{foreign}\n{block}"))])
            }
        },
        None => document.with_block(Kind::Guide, &block),
    };
    let stale = Finding::new(
        Code::GuideStale,
        &slot.path,
        format!("the guide block in {} is missing or changed", slot.path),
        crate::plan::SYNC,
    );
    match planner.goal {
        Goal::Check => planner.report(stale),
        Goal::Follow if document.has_text_outside_blocks() => {
            planner.report(stale);
            return Ok(());
        }
        _ => {}
    }
    if Document::parse(edited.clone()).ok().is_none_or(|new| new.block(Kind::Guide).is_none()) {
        let fix = "close the code fence or HTML block that is open at the end of the file";
        return Err(Finding::new(
            Code::FileRefused,
            &slot.path,
            "the guide block would not read back from this file",
            fix,
        ));
    }
    if slot.exists && document.text.is_empty() {
        planner.remember_original(&slot.real, &slot.format.encode(""), "");
    }
    planner.draft.write(&slot.real, slot.format.encode(&edited), Order::Derived, "guide block").map(drop)
}

fn remove(planner: &mut Planner, slot: &Slot, block: &Block, guide: &Guide) -> Result<(), Finding> {
    let body = slot.document.body(block);
    let kept = guide.foreign_lines(&body).unwrap_or(body);
    if !kept.is_empty() {
        planner.keep(&slot.path, "your lines from its guide block are still in it");
    }
    planner.drift(Code::GuideStale, &slot.path, format!("{} has a guide block that no chosen host needs", slot.path));
    retire::write(planner, slot, &slot.document, &slot.document.unwrapped(block, &kept), "guide block removed")
}
