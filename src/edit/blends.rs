//! Giving a pack one version again after a merge of two branches that each updated it. Git blends the two versions, and
//! the other version's lines would count as the user's edits from then on.

use crate::disk::Order;
use crate::ledger::{Branches, LOCK_PATH};
use crate::model::{Bytes, Finding, Pin, Pins, RelPath, Target, digest, words};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::text::merge::{Side, three_way};
use crate::text::{Text, normalized_text};

const WHY: &str = "the pinned version, in place of git's blend of two";

/// A file that nobody edited, and that the merge left in another version than the pinned one.
pub struct Blend {
    path: RelPath,
    merged: Option<Bytes>,
    /// `None` if the pinned version lacks the file.
    pinned: Option<Bytes>,
}

impl Blend {
    fn of(engine: &Engine, branches: &Branches, target: &Target) -> Option<Self> {
        let wanted = pinned_digest(&engine.lock.ledger.pins, target);
        let merged = engine.inputs.draft.read(&target.path).ok()?;
        let merged = merged.map(|file| file.bytes);
        if merged.as_deref().map(digest).as_deref() == wanted || !branches.is_unedited(target) {
            return None;
        }
        let mut versions = branches.versions(target).into_iter().flatten();
        let pinned = match wanted {
            Some(wanted) => Some(versions.find(|bytes| digest(bytes) == wanted)?),
            None => None,
        };
        Some(Self {
            path: target.path.clone(),
            merged,
            pinned,
        })
    }

    /// Writes the pinned version, with any edit that this run has carried into the file.
    pub fn replace(self, engine: &mut Engine) -> Result<(), Finding> {
        let Some(pinned) = self.pinned else {
            let why = "not in the version that the merge pins";
            return engine.write(Rewrite::removal(&self.path, why)).map(drop);
        };
        let now = engine.inputs.draft.get(&self.path).map(|file| file.bytes);
        let with_the_edit = |(merged, now): (&Bytes, &Bytes)| {
            let (text, base) = (Text::decode(now).ok()?, normalized_text(merged));
            let both = three_way(&base, &normalized_text(&pinned), &text.lf, Some(Side::Copy));
            Some(text.encode(&both.ok()?).into())
        };
        let bytes = match self.merged.as_ref().zip(now.as_ref()) {
            _ if now == self.merged => Some(pinned.clone()),
            versions => versions.and_then(with_the_edit),
        };
        match bytes {
            Some(bytes) => engine
                .write(Rewrite::new(&self.path, bytes, Order::Source, WHY))
                .map(drop),
            None => Ok(()),
        }
    }
}

fn pinned_digest<'p>(pins: &'p Pins, target: &Target) -> Option<&'p str> {
    Some(&pins.files.get(target)?.digest)
}

/// Replaces the blends that no edit can reach, and returns the others. Git has blended their copies too, so an edit in a
/// copy must be carried back first, while the copy and its source still agree on the rest.
pub fn settle(engine: &mut Engine) -> Result<Vec<Blend>, Finding> {
    let project = engine.inputs.project;
    let checkout = project.checkout(&project.config);
    let mut waiting = Vec::new();
    let (git, pins) = (&project.tree.git, &engine.lock.ledger.pins);
    // The user may have resolved the lock's conflict already, by taking one side.
    let is_resolved = engine.lock.conflict_line.is_none();
    let is_under_way = !is_resolved
        || !pins.packs.is_empty()
            && git.awaits_a_commit()
            && !git
                .conflict_sides(&RelPath::from_trusted(LOCK_PATH))
                .is_empty();
    let branches = match is_under_way {
        true => Branches::of(checkout),
        false if git.is_deferred() => None,
        false => Branches::of_past_merge(checkout, pins),
    };
    let Some(branches) = branches else {
        return Ok(waiting);
    };
    let pins = pins.clone();
    for (pack, pin) in &pins.packs {
        let Some(choice) = project.config.packs.get(pack) else {
            continue;
        };
        if is_resolved && !branches.chose_between(pack, &pins) {
            continue;
        }
        let mut files = branches.files_of(pack);
        files.retain(|target| {
            let entry = pins.files.get(*target).and_then(Pin::entry);
            entry.is_none_or(|entry| choice.wants(entry))
                && !(is_resolved && branches.was_picked(target))
        });
        for target in &files {
            match Blend::of(engine, &branches, target) {
                Some(blend)
                    if choice.managed || blend.merged.is_none() || blend.pinned.is_none() =>
                {
                    blend.replace(engine)?
                }
                blend => waiting.extend(blend),
            }
        }
        if !is_resolved
            && let Some(([newer, _], version)) = branches.by_version(pack).zip(pin.version.as_ref())
        {
            let is_whole = |target: &&Target| {
                pinned_digest(&pins, target) == pinned_digest(&newer.pins, target)
            };
            let mut said = format!(
                "The merged branches had two versions of the pack {pack}, so it is pinned to {version}."
            );
            if !files.iter().all(is_whole) {
                said += &format!(
                    " Run `agentlay update {}` to bring all of its parts to that version.",
                    words::shell_word(pack)
                );
            }
            engine.plan.alerts.push(said);
        }
    }
    Ok(waiting)
}
