//! The config, the lock and the local record: opening them for a run, and storing them as the run leaves them.

use super::decide::Decision;
use super::round::{Judged, Round};
use super::{Engine, case::Case};
use crate::catalog::skills;
use crate::disk::{Order, RECORD_FOLDER, Stamp};
use crate::hosts::skills::SKILL_FILE;
use crate::ledger::record::{Details, RecordKey, Recorded};
use crate::ledger::recovery::Survivors;
use crate::ledger::{LOCK_PATH, Ledger, Lock, Record, lock, recovery};
use crate::model::Kind;
use crate::model::Root;
use crate::model::digest;
use crate::model::{CONFIG_PATH, Code, Finding, Part, Provenance, Receipt, RelPath};
use crate::produce::{OnEdit, Rewrite};
use crate::project::{Inputs, config};
use crate::text::{Text, normalized_text};
use std::collections::{BTreeSet, HashSet};

const LOCK_REASON: &str = "record of agentlay's files";
const MAX_OVERWRITTEN: usize = 3;

impl Engine<'_> {
    /// Finds out which outputs are agentlay's in this checkout.
    pub fn open_ledger(&mut self) -> Result<(), Finding> {
        let project = self.inputs.project;
        let checkout = project.checkout(&project.config);
        self.lock = project.lock.clone().unwrap_or_default();
        if let Some(version) = self.lock.needs_release() {
            let ours = env!("CARGO_PKG_VERSION");
            let message =
                format!("this set-up needs agentlay {version} or later, and this is {ours}");
            return Err(Finding::new(
                Code::Downgrade,
                LOCK_PATH,
                message,
                "upgrade agentlay",
            ));
        }
        self.record = Record::load(checkout, &project.state, &self.lock)?;
        if project.exists && project.lock.is_none() {
            let text = self
                .record
                .get(&RecordKey::Lock)
                .and_then(|last| Text::lf_of(&last.bytes));
            self.lock = text
                .and_then(|text| lock::parse(&text, checkout).ok())
                .unwrap_or_default();
        }
        if self.record.is_distrusted {
            let message = format!(
                "{RECORD_FOLDER} is tracked by git or is not a plain folder, so agentlay does not use it"
            );
            let fix =
                format!("remove it with `git rm -r {RECORD_FOLDER}`; it belongs to one checkout");
            self.report(Finding::new(Code::TargetTaken, RECORD_FOLDER, message, fix));
        }
        self.inputs.ledger = Ledger::of_checkout(&self.lock, &self.record, checkout);
        // `check` skips this recovery. It fails after such a reset anyway, and so avoids reading the record's texts.
        if !self.is_checking() && project.exists {
            let mut ledger = std::mem::take(&mut self.inputs.ledger);
            recovery::after_reset(&mut ledger, checkout, self.record_of_writes());
            self.inputs.ledger = ledger;
        }
        for (target, receipt) in &self.survivors.receipts {
            if self.inputs.ledger.get(target).is_none() {
                self.inputs.ledger.put(target, receipt.clone());
            }
        }
        if project.exists {
            self.recover_from_merges();
            self.recover_skill_copies();
        }
        if !self.is_checking() && project.exists {
            let kept = recovery::of_kept_outputs(&mut self.inputs.ledger, checkout, &self.record);
            if !kept.is_empty() {
                self.survivors.in_doubt.extend(kept);
                self.sources_changed();
            }
        }
        Ok(())
    }

    /// Returns the record, or the journal's copy of its texts if the record is gone.
    pub(super) fn record_of_writes(&self) -> &Record {
        let read = || self.record.before_a_clean(&self.inputs.project.state);
        let cleaned = self.cleaned_record.get_or_init(read);
        cleaned.as_ref().unwrap_or(&self.record)
    }

    /// Looks for lost receipts in git history before two identical skills are adopted as a new pair, because their
    /// contents do not show which one is the copy.
    fn recover_skill_copies(&mut self) {
        let entries = self.entries();
        let mut names = HashSet::new();
        let mut skills = entries.iter().filter(|entry| entry.kind == Kind::Skill);
        if skills.all(|entry| names.insert(&entry.name)) {
            return;
        }
        let project = self.inputs.project;
        let ledger = &self.inputs.ledger;
        let mut pairs = skills::find(&self.inputs).unwrap_or_default().copies;
        pairs.retain(|pair| pair.adopted && ledger.below(&pair.copy).next().is_none());
        for folder in pairs.iter().flat_map(|pair| [&pair.source, &pair.copy]) {
            recovery::of_skill(
                &mut self.inputs.ledger,
                project.checkout(&project.config),
                folder,
            );
            self.sources_changed();
        }
    }

    /// Looks for receipts that a merge commit dropped. A run that may be idle does so only if two entries have the same
    /// name, since one of them may then be a copy.
    fn recover_from_merges(&mut self) {
        let project = self.inputs.project;
        let entries = self.entries();
        let mut names = HashSet::new();
        let has_twins = !entries
            .iter()
            .all(|entry| names.insert((entry.kind.name(), &entry.name)));
        if (has_twins || !project.tree.git.is_deferred())
            && recovery::after_merges(&mut self.inputs.ledger, project.checkout(&project.config))
        {
            self.sources_changed();
        }
    }

    /// Finds the files from which the draft would make a deleted source again.
    pub fn find_survivors(&self) -> Survivors {
        let Inputs {
            project,
            draft,
            ledger,
            root,
            ..
        } = &self.inputs;
        let is_new = |path: &&RelPath| {
            project.tree.node(path).is_none() && self.lock.ledger.of_file(path).is_none()
        };
        let with_source = |path| {
            let source = ledger.of_file(path)?.source()?;
            let is_main = path.name() == SKILL_FILE
                || !matches!(ledger.of_file(path)?, Provenance::Copy { .. });
            let is_the_users =
                project.tree.node(source).is_some() && ledger.of_file(source).is_none();
            (is_main && is_the_users).then_some((path, source))
        };
        let planned = Vec::from_iter(draft.planned().filter(is_new).filter_map(with_source));
        if planned.is_empty() || !project.exists || *root == Root::Home {
            return Survivors::default();
        }
        recovery::survivors(&planned, project.checkout(&project.config))
    }

    /// Records each output that is in step with its source, as the base for later edits.
    pub(super) fn remember(&mut self, round: &Round) {
        if self.is_checking() {
            return;
        }
        for Judged { case, decision, .. } in &round.decisions {
            if matches!(
                decision,
                Decision::Keep | Decision::Adopt | Decision::StayDeleted
            ) && let Some(entry) = self.entry_for(case)
            {
                if let Some(Provenance::Copy { of }) = case.provenance()
                    && entry.details.source_stamp.is_none()
                    && self.inputs.ledger.of_file(of).is_none()
                    && self.inputs.draft.get(of).map(|file| file.bytes) == case.wanted
                {
                    self.plan
                        .unstamped
                        .push((case.output.target.clone(), of.clone()));
                }
                let target = &case.output.target;
                self.forget(RecordKey::Removed(target.clone()));
                self.record_changes
                    .texts
                    .insert(RecordKey::Output(target.clone()), Some(entry));
            }
        }
    }

    /// Records that a translation or a server is removed, so that another version of it is recognised after a rebase.
    pub(super) fn remember_removal(&mut self, case: &Case) {
        let target = &case.output.target;
        if let Some(content) = case.content()
            && case.receipt.as_ref().is_some_and(Receipt::is_translated)
            && !self.inputs.checkout().hides(&target.path)
        {
            let entry = Recorded::of(digest(content).into_bytes().into(), Details::default());
            self.record_changes
                .texts
                .insert(RecordKey::Removed(target.clone()), Some(entry));
        }
    }

    /// Records the text that this run replaces in a hidden output, since git history cannot supply it later.
    pub(super) fn remember_overwritten(&mut self, case: &Case) {
        let target = &case.output.target;
        let key = RecordKey::Overwritten(target.clone());
        let Some(old) = case.content().map(|bytes| normalized_text(bytes)) else {
            return;
        };
        if self.is_checking()
            || case.output.on_edit != OnEdit::CarryBack
            || case.wanted.is_none()
            || crate::safety::secrets::is_in_entry(&self.inputs, target, &old)
            || target.part == Part::RunBit
            || old.contains('\0')
            || self.record_changes.texts.contains_key(&key)
            || !self.inputs.checkout().hides(&target.path)
        {
            return;
        }
        let mut texts = vec![old.to_string()];
        // An edit shows that the user has had the newer text open since.
        if self
            .record
            .last_write(target)
            .is_some_and(|last| last.is(&old))
        {
            texts.extend(self.record.overwritten(target));
        }
        let masked = |text: String| {
            Recorded::of(text.into_bytes().into(), Details::default())
                .bytes
                .to_vec()
        };
        let texts = Vec::from_iter(texts.into_iter().take(MAX_OVERWRITTEN).map(masked));
        let entry = Recorded {
            bytes: texts.join(&0).into(),
            details: Details::default(),
        };
        self.record_changes.texts.insert(key, Some(entry));
    }

    /// See `Case::is_taken_back`. A copy whose whole folder is gone was cleaned away, and is written again.
    pub(super) fn is_taken_back(&self, case: &Case) -> bool {
        let (draft, target) = (&self.inputs.draft, &case.output.target);
        let came_from_the_copy = |last: Recorded| {
            let text = normalized_text(&last.bytes);
            let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
            let carried = &last.details.carried.added;
            !carried.is_empty() && lines.all(|line| carried.contains(line))
        };
        target.part == Part::File
            && matches!(
                case.receipt.as_ref().map(|old| &old.provenance),
                Some(Provenance::Copy { .. })
            )
            && draft.read(&target.path) == Ok(None)
            && draft.is_file(&skills::folder_of(&target.path).child(SKILL_FILE))
            && self
                .record
                .last_write(target)
                .is_some_and(came_from_the_copy)
    }

    pub(super) fn forget(&mut self, key: RecordKey) {
        if !self.is_checking() && self.record.has(&key) {
            self.record_changes.texts.insert(key, None);
        }
    }

    /// Returns the new record entry for an output, or `None` if the old entry can stay. An unchanged text is recorded
    /// again only if this run wrote it, because a second run must change nothing.
    fn entry_for(&self, case: &Case) -> Option<Recorded> {
        let target = &case.output.target;
        let bytes = case.wanted.as_ref()?;
        let text = normalized_text(bytes);
        let last = self.record.last_write(target);
        let carried_now = self.carried.get(target).map(|(_, carried)| carried);
        let is_touched = carried_now.is_some() || self.written.contains(target);
        if let Some(last) = last.as_ref().filter(|last| !is_touched && last.is(&text)) {
            let old = last.details.source_stamp?;
            let mut entry = last.clone();
            entry.details.source_stamp = self.source_stamp(case);
            return (entry.details.source_stamp != Some(old)).then_some(entry);
        }
        let head = self.inputs.project.tree.git.head();
        let mut carried = last
            .as_ref()
            .map(|last| last.details.carried.clone())
            .unwrap_or_default();
        if last
            .as_ref()
            .is_some_and(|last| last.details.head.as_deref() != head)
        {
            carried.replaced.clear();
        }
        if let Some(now) = carried_now {
            carried.added.extend(now.added.iter().cloned());
            carried.replaced.extend(now.replaced.iter().cloned());
        }
        if !carried.is_empty() {
            let lines: HashSet<&str> = text.lines().map(str::trim).collect();
            carried.added.retain(|line| lines.contains(line.as_str()));
            carried
                .replaced
                .retain(|line| !lines.contains(line.as_str()));
        }
        let details = Details {
            head: head.map(str::to_owned),
            superseded: last.as_ref().map(Recorded::superseded).unwrap_or_default(),
            earlier: last.map(|last| last.earlier_on(head)).unwrap_or_default(),
            carried,
            source_stamp: self.source_stamp(case),
            ..Details::default()
        };
        let stored = match text {
            std::borrow::Cow::Borrowed(_) => bytes.clone(),
            std::borrow::Cow::Owned(text) => text.into_bytes().into(),
        };
        Some(Recorded::of(stored, details))
    }

    /// Returns the stamp of the source of a byte-identical copy. Only the stamp can later tell a deleted source from
    /// one that was moved onto the copy.
    fn source_stamp(&self, case: &Case) -> Option<Stamp> {
        let output = &case.output;
        if output.target.part != Part::File || output.on_edit != OnEdit::CarryBack {
            return None;
        }
        let tree = &self.inputs.project.tree;
        let source = tree.resolve(output.sources.first()?).ok()?;
        let on_disk = tree.read(&source).ok()??;
        let stays = self.inputs.draft.get(&source).as_ref() == Some(&on_disk);
        (stays && Some(&on_disk.bytes) == case.wanted.as_ref()).then(|| tree.stamp(&source))?
    }

    /// Reports the `not-shared` notes. Unless `all` is set, it skips those that were already reported in this checkout,
    /// and marks the repeated warnings about a host's lasting limits.
    pub fn name_what_is_not_shared(&mut self, mut notes: Vec<Finding>, all: bool) {
        if !self.is_checking() {
            let id = |note: &Finding| digest(format!("{}\n{}", note.path, note.message).as_bytes());
            let before = self.record.get(&RecordKey::Named).unwrap_or_default().bytes;
            let before = normalized_text(&before);
            let known: BTreeSet<String> = before.lines().map(str::to_owned).collect();
            let mut now: BTreeSet<String> = notes.iter().map(id).collect();
            let has_a_new_note = !now.is_subset(&known);
            let lasting = self
                .plan
                .findings
                .iter()
                .filter(|finding| finding.code == Code::RestrictionLost);
            now.extend(lasting.clone().map(id));
            self.plan.repeated = lasting
                .filter(|finding| !all && known.contains(&id(finding)))
                .cloned()
                .collect();
            notes.retain(|note| all || !known.contains(&id(note)));
            // A run with nothing else to do must not write the record only because a note no longer applies.
            let has_other_changes = !self.record_changes.texts.is_empty();
            if has_a_new_note || has_other_changes && now != known {
                let ids = Vec::from_iter(now).join("\n");
                let entry = (!ids.is_empty())
                    .then(|| Recorded::of(ids.into_bytes().into(), Details::default()));
                self.record_changes.texts.insert(RecordKey::Named, entry);
            }
        }
        self.plan.findings.extend(notes);
    }

    /// Records which entries this machine has, and returns those that it had at the last run.
    pub fn exchange_known_entries(&mut self, known: &BTreeSet<String>) -> BTreeSet<String> {
        let before = self
            .record
            .get(&RecordKey::Entries)
            .unwrap_or_default()
            .bytes;
        let before = BTreeSet::from_iter(normalized_text(&before).lines().map(str::to_owned));
        if *known != before {
            let now = Vec::from_iter(known.iter().map(String::as_str));
            let entry = Recorded::of(now.join("\n").into_bytes().into(), Details::default());
            self.record_changes
                .texts
                .insert(RecordKey::Entries, Some(entry));
        }
        before
    }

    pub fn write_records(&mut self) -> Result<(), Finding> {
        self.write_config()?;
        let path = RelPath::from_trusted(LOCK_PATH);
        let project = self.inputs.project;
        let (shared, local) = self
            .inputs
            .ledger
            .split(project.checkout(&self.inputs.config));
        self.record_changes
            .local
            .get_or_insert_with(|| self.record.local.clone())
            .receipts = local;
        let is_as_stored = |stored: &Lock| {
            stored.conflict_line.is_none()
                && !stored.is_from_older_release()
                && (stored.ledger == shared
                    || lock::render_entries(&stored.ledger) == lock::render_entries(&shared))
        };
        if let Some(line) = self.lock.conflict_line {
            self.drift(Finding::merge_conflict(&path, line));
        }
        // If the outputs are right, `check` does not fail merely because an older release wrote the lock.
        let is_excused = |stored: &Lock| {
            self.is_checking() && stored.is_from_older_release() && stored.conflict_line.is_none()
        };
        if !project
            .lock
            .as_ref()
            .is_some_and(|stored| is_excused(stored) || is_as_stored(stored))
        {
            let bytes = self
                .inputs
                .text(&path)?
                .unwrap_or_default()
                .encode(&lock::render(&shared, &self.lock));
            self.put(Rewrite::new(&path, bytes, Order::Record, LOCK_REASON))?;
        }
        if !self.is_checking()
            && let Some(file) = self.inputs.draft.get(&path)
            && self
                .record
                .get(&RecordKey::Lock)
                .is_none_or(|last| last.bytes != file.bytes)
        {
            self.record_changes.texts.insert(
                RecordKey::Lock,
                Some(Recorded::of(file.bytes, Details::default())),
            );
        }
        Ok(())
    }

    fn write_config(&mut self) -> Result<(), Finding> {
        let path = RelPath::from_trusted(CONFIG_PATH);
        let before = &self.inputs.project.config;
        let stored = self.inputs.text(&path)?;
        if stored.is_some() && self.inputs.config == *before {
            return Ok(());
        }
        let text = config::update(
            stored.as_ref().map(|text| text.lf.as_str()),
            before,
            &self.inputs.config,
        )
        .map_err(|problem| problem.in_file(Code::FileRefused, CONFIG_PATH))?;
        let bytes = stored.unwrap_or_default().encode(&text);
        self.put(Rewrite::new(&path, bytes, Order::Record, "your choices"))
            .map(drop)
    }

    pub fn remove_records(&mut self) -> Result<(), Finding> {
        let removal = |path: &str, why| Rewrite {
            order: Order::Record,
            ..Rewrite::removal(&RelPath::from_trusted(path), why)
        };
        let path = RelPath::from_trusted(CONFIG_PATH);
        if self
            .inputs
            .text(&path)?
            .is_some_and(|text| config::has_users_comments(&text.lf))
        {
            self.report(Finding::kept(&path, "it has your comments"));
        } else {
            self.put(removal(CONFIG_PATH, "choices"))?;
        }
        self.record_changes.removes_all = true;
        self.put(removal(LOCK_PATH, LOCK_REASON)).map(drop)
    }
}
