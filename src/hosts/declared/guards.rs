//! The deny and ask rules of a host, as its host file declares them: a built-in rule format that is selected by name,
//! and an ignore file of paths to hide from the model.

use crate::guards::glob;
use crate::hosts::guards::{self, GuardDialect, Scene, Setting, Speller, Spelling, Stated};
use crate::hosts::{claude, codex, cursor, droid, gemini, kilo, opencode, qwen};
use crate::model::guard::{Base, Guard, Ruling, Slot, Strength, Subject};
use crate::model::{Problem, RelPath};
use serde::Deserialize;
use serde_json::Value;

const ONLY_HIDES: &str =
    "its ignore file hides the path from its search or its file tools, but not from its shell";

#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct GuardFiles {
    #[cfg_attr(test, schemars(skip))]
    spelling: Option<NamedSpelling>,
    /// An ignore file in the syntax of `.gitignore`, at the project's root. The host hides the listed paths from its
    /// model.
    pub ignore_file: Option<&'static str>,
    /// Whether the lines that the user wrote in the ignore file count as deny rules. In most hosts they only exclude
    /// files from an index.
    pub ignore_file_is_source: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum NamedSpelling {
    Claude,
    Codex,
    Cursor,
    Droid,
    Gemini,
    Kilo,
    Opencode,
    Qwen,
}

impl GuardFiles {
    /// Returns the file that gets the rules in the host's own format.
    #[cfg(test)]
    pub fn own_file(&self) -> Option<&'static str> {
        let folder_or_file = self.own()?.files().into_iter().next()?;
        folder_or_file.split("/*").next()
    }

    /// Whether the host's own format has rules on a server's tools.
    pub fn spells_tools(&self) -> bool {
        !matches!(self.spelling, None | Some(NamedSpelling::Droid))
    }

    fn own(&self) -> Option<&'static dyn GuardDialect> {
        Some(match self.spelling? {
            NamedSpelling::Claude => &claude::Claude,
            NamedSpelling::Codex => &codex::Codex,
            NamedSpelling::Cursor => &cursor::Cursor,
            NamedSpelling::Droid => &droid::Droid,
            NamedSpelling::Gemini => &gemini::Gemini,
            NamedSpelling::Kilo => &kilo::Kilo,
            NamedSpelling::Opencode => &opencode::OpenCode,
            NamedSpelling::Qwen => &qwen::Qwen,
        })
    }

    fn own_for(&self, path: &RelPath) -> Option<&'static dyn GuardDialect> {
        self.own()
            .filter(|_| self.ignore_file != Some(path.as_str()))
    }

    fn line_for(&self, guard: &Guard) -> Option<Setting> {
        let (Ruling::Deny, Subject::Read(paths)) = (guard.ruling, &guard.subject) else {
            return None;
        };
        // Each line starts with `/` or `**/`, so that no path can be a comment or an exception.
        let anchor = if paths.glob.starts_with("**/") {
            ""
        } else {
            "/"
        };
        let line = format!("{anchor}{}", paths.glob);
        Some(Setting::paragraph(
            self.ignore_file.filter(|_| paths.base == Base::Project)?,
            guard,
            &line,
        ))
    }
}

/// Returns the line with `!` that lifts a statement of an ignore file, wholly or in part.
pub fn exception_to<'t>(statement: &str, text: &'t str) -> Option<&'t str> {
    let below = text
        .lines()
        .map(str::trim_end)
        .skip_while(|line| *line != statement);
    let anywhere = |pattern: &str| match pattern.trim_end_matches('/').contains('/') {
        true => pattern.trim_matches('/').to_owned(),
        false => format!("**/{}", pattern.trim_end_matches('/')),
    };
    let overlaps = |exception: &str| {
        let [ours, theirs] = [statement, exception].map(anywhere);
        glob::covers(&ours, &theirs) || glob::covers(&theirs, &ours)
    };
    below
        .into_iter()
        .find(|line| line.strip_prefix('!').is_some_and(overlaps))
}

fn read_ignore_file(text: &str) -> Vec<Stated> {
    let lines = Vec::from_iter(text.lines().map(str::trim_end));
    let paths_of = |line: &str| {
        let stem = line.strip_suffix('/');
        let pattern = stem.map_or_else(|| line.to_owned(), |folder| format!("{folder}/**"));
        glob::paths(Base::Project, &pattern, stem.unwrap_or(line).contains('/'))
    };
    let exceptions = lines
        .iter()
        .enumerate()
        .filter_map(|(index, line)| Some((index, line.strip_prefix('!')?.trim_matches('/'))));
    let exceptions = Vec::from_iter(exceptions);
    let is_a_rule = |(_, line): &(usize, &&str)| !line.is_empty() && !line.starts_with(['#', '!']);
    let rule = |(index, line): (usize, &&str)| {
        let subject = paths_of(line).map(|paths| {
            // `.env*` is worth sharing although that also denies `.env.example`. `*` or `src/` is not.
            let is_by_name = !line.ends_with('/')
                && RelPath::split(line).1.contains(|c| !"*?".contains(c))
                && line.contains('*');
            let is_lifted = |(at, name): &(usize, &str)| {
                *at > index && glob::covers(&paths.glob, name) && !is_by_name
            };
            match exceptions.iter().any(is_lifted) {
                true => Subject::Other(guards::HAS_EXCEPTIONS),
                false => Subject::Read(paths),
            }
        });
        Stated::or_broken(index + 1, *line, Ruling::Deny, subject)
    };
    lines
        .iter()
        .enumerate()
        .filter(is_a_rule)
        .map(rule)
        .collect()
}

impl GuardDialect for GuardFiles {
    fn files(&self) -> Vec<&'static str> {
        let mut files = self.own().map(|own| own.files()).unwrap_or_default();
        files.extend(self.ignore_file);
        files
    }

    fn read_guards(&self, path: &RelPath, text: &str) -> Result<Vec<Stated>, Problem> {
        match self.own_for(path) {
            Some(own) => own.read_guards(path, text),
            None if self.ignore_file_is_source => crate::text::conflict::as_cause(text)
                .map_or_else(|| Ok(read_ignore_file(text)), Err),
            None => Ok(Vec::new()),
        }
    }

    fn speller<'s>(&self, scene: &'s Scene) -> Speller<'s> {
        let (files, own) = (*self, self.own().map(|own| own.speller(scene)));
        Box::new(move |guard| {
            let spelling = match (&own, &guard.subject) {
                (Some(spell), _) => spell(guard),
                (None, Subject::Other(reason)) => Spelling::none(reason),
                (None, _) => Spelling::none(
                    "agentlay writes only this host's ignore file, which cannot express the rule",
                ),
            };
            match (files.line_for(guard), &spelling.strength) {
                (Some(line), Strength::Missing(_)) => Spelling::of(vec![line], Some(ONLY_HIDES)),
                (line, _) => Spelling {
                    beside: line,
                    ..spelling
                },
            }
        })
    }

    fn skeleton(&self, path: &RelPath) -> &'static str {
        self.own_for(path).map_or("", |own| own.skeleton(path))
    }

    fn must_stay(&self, slot: &Slot, data: &Value) -> Option<&'static str> {
        self.own()?.must_stay(slot, data)
    }

    fn fault_in(&self, path: &RelPath, text: &str) -> Option<Problem> {
        self.own_for(path)?.fault_in(path, text)
    }

    fn spoils_the_others(&self, path: &RelPath, text: &str) -> Option<Problem> {
        self.own_for(path)?.spoils_the_others(path, text)
    }

    fn further_files(&self, settings: &Value) -> Vec<RelPath> {
        self.own()
            .map(|own| own.further_files(settings))
            .unwrap_or_default()
    }

    fn ignores(&self, path: &RelPath, quote: &str, scene: &Scene) -> Option<String> {
        self.own_for(path)?.ignores(path, quote, scene)
    }

    fn overrides(&self, personal: &Value, scene: &Scene) -> Vec<String> {
        self.own()
            .map(|own| own.overrides(personal, scene))
            .unwrap_or_default()
    }
}
