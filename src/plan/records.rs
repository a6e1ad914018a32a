//! The config, the lock and the write record, as a run leaves them.

use super::{Engine, Mode};
use crate::disk::{Order, WriteRecord};
use crate::ledger::lock;
use crate::model::{Bytes, CONFIG_PATH, Carried, Code, Finding, LOCK_PATH, RelPath, StateUpdate};
use crate::produce::{Output, Rewrite};
use crate::project::Inputs;
use crate::project::config;
use crate::text::{Text, normalized_text};
use std::collections::HashSet;

const LOCK_REASON: &str = "record of agentlay's files";

impl Engine<'_> {
    /// Notes that an output holds `bytes`, in step with its source. Unless it `is_written`, the same text again
    /// is no news: a second run must change nothing.
    pub(super) fn record(&mut self, output: &Output, bytes: &[u8], is_written: bool) {
        self.inputs.lock.claim(&output.target, &output.claim);
        let is_first =
            !self.settled.contains(&output.target) && self.settled.insert(output.target.clone());
        if self.mode == Mode::Check
            || !(is_first || is_written || self.carried.contains_key(&output.target))
        {
            return;
        }
        let (key, text) = (output.key(), normalized_text(bytes));
        let (last, carried_now) = (
            self.inputs.project.record().last_write(&key),
            self.carried.get(&output.target),
        );
        let last = last.as_ref();
        if !is_written
            && carried_now.is_none()
            && last.is_some_and(|last| *last.bytes == *text.as_bytes())
        {
            return;
        }
        let mut carried = last
            .map(|last| last.details.carried.clone())
            .unwrap_or_default();
        if !carried.replaced.is_empty()
            && last.and_then(|last| last.details.head.as_deref())
                != self.inputs.project.tree.git.head()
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
        self.plan
            .state_updates
            .insert(key, StateUpdate::Written(text.as_bytes().into(), carried));
    }

    /// Git brings a lock that has dropped an output, but not the removal of one that it does not track. Such an
    /// output stays ours, or it would live on as the user's own and give its text back to the others.
    pub fn recall_lock(&mut self) {
        let (project, draft) = (self.inputs.project, &self.inputs.draft);
        let stored = draft.get(&RelPath::from_trusted(LOCK_PATH));
        let is_news = |last: &&Bytes| stored.as_ref().is_none_or(|now| now.bytes != **last);
        let last = project.last_lock().filter(|_| project.exists);
        let earlier = last.filter(is_news).and_then(|last| {
            lock::parse(&Text::lf_of(last)?, &|path| project.world.is_managed(path)).ok()
        });
        let is_left_here = |path: &RelPath| {
            draft.is_file(path) && (stored.is_none() || project.tree.is_unshared(path))
        };
        if let Some(earlier) = earlier {
            self.inputs.lock.recall(earlier, is_left_here);
        }
    }

    pub fn remember_lock(&mut self) {
        let Inputs {
            project,
            draft,
            lock,
            ..
        } = &self.inputs;
        if self.mode == Mode::Check {
            return;
        }
        let now = match draft.get(&RelPath::from_trusted(LOCK_PATH)) {
            Some(file) if *lock == project.lock => file.bytes,
            Some(_) => lock::render(lock).into_bytes().into(),
            None => Bytes::default(),
        };
        let is_known = |last: &Bytes| normalized_text(last) == normalized_text(&now);
        if !project.last_lock().is_some_and(is_known) {
            let update = StateUpdate::Written(now, Carried::default());
            let updates = &mut self.plan.state_updates;
            updates.insert(WriteRecord::LOCK_KEY.into(), update);
        }
    }

    pub fn write_records(&mut self) -> Result<(), Finding> {
        let (config_path, lock_path) = (
            RelPath::from_trusted(CONFIG_PATH),
            RelPath::from_trusted(LOCK_PATH),
        );
        let (project, stored) = (self.inputs.project, self.inputs.text(&config_path)?);
        if stored.is_none() || self.inputs.config != project.config {
            let text = config::update(
                stored.as_ref().map(|text| text.lf.as_str()),
                &project.config,
                &self.inputs.config,
            );
            let text = text.map_err(|problem| problem.in_file(Code::FileRefused, CONFIG_PATH))?;
            self.write(Rewrite::new(
                &config_path,
                stored.unwrap_or_default().encode(&text),
                Order::Record,
                "your choices",
            ))?;
        }
        if let Some(line) = self.inputs.lock.conflict_line.take() {
            self.drift(Finding::merge_conflict(&lock_path, line));
        }
        let is_unshared =
            |path: &RelPath| !project.tree.is_private(&lock_path) && project.tree.is_unshared(path);
        let (now, stored) = (&self.inputs.lock, &project.lock);
        if now != stored && now.as_shared(is_unshared) != stored.as_shared(is_unshared) {
            let bytes = self
                .inputs
                .text(&lock_path)?
                .unwrap_or_default()
                .encode(&lock::render(&self.inputs.lock));
            self.write(Rewrite::new(&lock_path, bytes, Order::Record, LOCK_REASON))?;
        }
        Ok(())
    }

    pub fn remove_records(&mut self) -> Result<(), Finding> {
        let config_path = RelPath::from_trusted(CONFIG_PATH);
        if self
            .inputs
            .text(&config_path)?
            .is_some_and(|text| config::has_users_comments(&text.lf))
        {
            self.report(Finding::kept(&config_path, "it has your comments"));
        } else {
            self.write(Rewrite {
                order: Order::Record,
                ..Rewrite::removal(&config_path, "choices")
            })?;
        }
        self.write(Rewrite {
            order: Order::Record,
            ..Rewrite::removal(&RelPath::from_trusted(LOCK_PATH), LOCK_REASON)
        })
        .map(drop)
    }
}
