//! Adding the rules to a mirror: the text of those that always apply, and a list of those for some paths.

use super::super::rendered::TextBuilder;
use super::{RULE_INDEX, Renderer};
use crate::catalog::place_of;
use crate::document::blocks;
use crate::hosts::Host;
use crate::model::{Code, Definition, Finding, Kind, RelPath, Rule, Trigger, words};
use crate::project::Revision;
use crate::text::merge::GrowingTally;
use crate::text::{Text, is_blank, normalized_text};
use std::collections::HashSet;

impl Renderer<'_> {
    /// Adds the rules to the mirror. If the mirror is in the source itself, `beside` is the source's text.
    pub(super) fn rules(
        &self,
        out: &mut TextBuilder,
        beside: &str,
        readers: &[&str],
    ) -> Result<(), Finding> {
        let (mut index, mut names, mut paths) = (Vec::new(), HashSet::new(), Vec::new());
        let (mut tally, mut tally_beside) = (GrowingTally::default(), GrowingTally::default());
        for (folder, _) in &self.layout.rules {
            paths.extend(self.files.entries_below(folder)?);
        }
        // A mirror at an earlier revision has the rules that the config chose at that revision.
        let then = paths
            .first()
            .and_then(|_| self.inputs.as_chosen_in(self.files));
        let chosen = then.as_ref().unwrap_or(self.inputs);
        paths.retain(|path| {
            !self.inputs.is_derived_in(self.files, path) && !chosen.is_excluded(path)
        });
        for path in paths {
            let Some((host, _, name)) = place_of(&self.inputs.project.world.hosts, &path) else {
                continue;
            };
            let Ok(real) = self.files.draft.resolve(&path) else {
                continue;
            };
            let source = out.rendered.files.first().map_or(&real, |file| &file.path);
            let is_private = self.files.privacy(&real, source).is_some();
            if chosen.excludes_entry(Kind::Rule, name)
                || crate::catalog::policy::switches_off_rule(self.files, host, &path)
                || chosen
                    .config
                    .choice_for(Kind::Rule, name)
                    .is_some_and(|choice| !choice.gives_through_one_file(readers))
            {
                continue;
            }
            if is_private {
                if let Some(pack) = self
                    .inputs
                    .pack_of(&path)
                    .filter(|_| self.inputs.is_private(&path))
                {
                    out.rendered.findings.push(ignored_rule_of_a_pack(
                        &path,
                        host.facts().id,
                        pack,
                    ));
                }
                continue;
            }
            let bytes = match self.files.read(&real) {
                Ok(Some(bytes)) => bytes,
                Err(error) if error.may_hide_a_file() => return Err(error.finding(&path)),
                _ => continue,
            };
            let Some(rule) = self.read_rule(host, name, (&path, &real), &bytes)? else {
                continue;
            };
            // People often copy a rule, or the source itself, by hand for several hosts. Such duplicates are left out.
            let words: String = rule.text.split_whitespace().collect();
            let is_a_copy = !names.insert((name.to_owned(), words))
                || !host.facts().is_main_profile()
                    && rule.trigger == Trigger::Always
                    && !is_blank(&rule.text)
                    && (tally.survives_in(&rule.text, &out.text)
                        || tally_beside.survives_in(&rule.text, beside));
            let globs = match rule.trigger {
                Trigger::Always if !is_a_copy => Vec::new(),
                Trigger::Paths(globs) if !is_a_copy => globs,
                _ => continue,
            };
            let path = self.inputs.project.tree.show(&path);
            match globs.is_empty() {
                _ if out.rendered.named.contains(&real) => {}
                true => self.inline(out, real, 1, None)?,
                _ if !blocks::can_name(&path) => {
                    let message = "no mirror can name this rule, as its path has a quote, a backtick or a control character";
                    let finding = Finding::new(Code::EntryBroken, path, message, "rename it");
                    out.rendered.findings.push(finding);
                }

                _ => index.push(format!(
                    "- `{}`: `{path}`",
                    globs.join("`, `").replace(char::is_control, " ")
                )),
            }
        }
        if !index.is_empty() {
            out.break_paragraph();
            for line in RULE_INDEX.lines().chain(index.iter().map(String::as_str)) {
                out.push(line, None, out.rendered.end);
            }
        }
        Ok(())
    }

    /// Reads a rule for a mirror. A damaged rule holds up only a mirror that has its text, which would be lost.
    fn read_rule(
        &self,
        host: &dyn Host,
        name: &str,
        (path, real): (&RelPath, &RelPath),
        bytes: &[u8],
    ) -> Result<Option<Rule>, Finding> {
        let read = |text: Text| {
            let rule = host
                .dialect()
                .map(|dialect| dialect.read(Kind::Rule, name, text.lf.as_bytes()));
            Ok((is_blank(&text.lf), rule.transpose()?))
        };
        match Text::decode(bytes).and_then(read) {
            // An emptied rule stays a source of the mirror, so that the engine sees the damage.
            Ok((true, Some(Definition::Rule(rule)))) => Ok(Some(Rule {
                trigger: Trigger::Always,
                ..rule
            })),
            Ok((_, Some(Definition::Rule(rule)))) => Ok(Some(rule)),
            Err(problem)
                if self.files.revision == Revision::Draft && self.is_in_a_mirror(real, bytes) =>
            {
                Err(problem.in_file(Code::FileRefused, path))
            }
            _ => Ok(None),
        }
    }

    /// Whether a mirror names a damaged rule, or has a line of it as it is now or was last committed.
    fn is_in_a_mirror(&self, real: &RelPath, bytes: &[u8]) -> bool {
        let git = &self.inputs.project.tree.git;
        let committed = git
            .head()
            .and_then(|head| git.read_at(head, real))
            .unwrap_or_default();
        let versions = [bytes, &committed].map(String::from_utf8_lossy);
        let lines = versions.iter().flat_map(|text| text.lines()).map(str::trim);
        let lines =
            HashSet::<&str>::from_iter(lines.filter(|line| line.contains(char::is_alphanumeric)));
        self.layout.names.iter().any(|name| {
            let file = self.files.draft.get(&self.folder.child(name));
            let text = file
                .map(|file| normalized_text(&file.bytes).into_owned())
                .unwrap_or_default();
            let mirror = text
                .split_once("agentlay:begin mirror")
                .unwrap_or_default()
                .1;
            mirror.contains(real.as_str()) || mirror.lines().any(|line| lines.contains(line.trim()))
        })
    }
}

/// A committed mirror cannot hold such a rule, because a clone that lacks the file would take the rule out again.
fn ignored_rule_of_a_pack(path: &RelPath, host: &str, pack: &str) -> Finding {
    let message = "git ignores this rule of a pack, so clones lack it, and it is left out of the mirrors for other hosts";
    let force = format!(
        "`git add -f {}` and `agentlay sync`",
        words::shell_word(path.as_str())
    );
    let fix = match host {
        "claude" => {
            format!(
                "run `agentlay add {pack}` to move it to a folder that git shows, or run {force}"
            )
        }
        _ => format!("run {force}"),
    };
    Finding::new(Code::PrivateSkipped, path, message, fix)
}
