//! Whether one call of a tool is what a guard is about.

use crate::catalog::guards::Declared;
use crate::disk::real_path;
use crate::document::Document;
use crate::guards::glob;
use crate::guards::shell::{self, Simple};
use crate::hosts::guards::{mcp_pattern, strings};
use crate::hosts::hooks::{Call, patch_calls, tool_names};
use crate::model::RelPath;
use crate::model::guard::{Base, Paths, Ruling, Subject};
use crate::project::{Project, World};
use std::path::{Component, Path, PathBuf};

/// Programs that may name a file without reading it.
const BLIND: &[&str] = &[
    "[", "basename", "cd", "dirname", "echo", "just", "ls", "make", "mkdir", "npm", "pnpm",
    "printf", "pushd", "stat", "test", "yarn",
];
const BLIND_IN_GIT: &[&str] = &["check-attr", "check-ignore", "ls-files", "status"];
/// Options whose value is what a program is to leave out.
const EXCLUSIONS: &[&str] = &["--exclude", "--exclude-dir", "--ignore-dir"];
/// Programs that change each file that they name, and those that change the last.
const CHANGE_ALL: &[&str] = &[
    "chmod", "mv", "rm", "rmdir", "shred", "tee", "touch", "truncate", "unlink",
];
const CHANGE_LAST: &[&str] = &["cp", "install", "ln", "rsync"];
/// Programs whose first argument is a pattern or a script.
const SCRIPTED: &[&str] = &["awk", "grep", "jq", "rg", "sed"];

const MAX_FOLDERS: usize = 8;

pub struct Surroundings<'a> {
    pub root: &'a Path,
    /// What a relative path counts from.
    pub folder: &'a Path,
    pub home: Option<PathBuf>,
}

/// What a call does, as far as its text shows. Each path is there as written, and without its links.
#[derive(Default)]
struct Effects {
    commands: Vec<String>,
    reads: Vec<PathBuf>,
    writes: Vec<PathBuf>,
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            Component::CurDir => {}
            other => plain.push(other),
        }
    }
    plain
}

/// The host of each address in `text`.
fn domains(text: &str) -> impl Iterator<Item = String> {
    text.split("://").skip(1).map(|rest| {
        let authority = rest
            .split(|c: char| "/\\?#".contains(c) || c.is_whitespace())
            .next()
            .unwrap_or(rest);
        let host = authority.rsplit('@').next().unwrap_or(authority);
        let name = host
            .split(|c: char| !c.is_alphanumeric() && !".-_".contains(c))
            .next()
            .unwrap_or(host);
        name.trim_end_matches('.').to_lowercase()
    })
}

impl Surroundings<'_> {
    pub fn absolute(&self, path: &str) -> PathBuf {
        self.seen_from(self.folder, path)
    }

    fn seen_from(&self, folder: &Path, path: &str) -> PathBuf {
        let below = |starts: &[&str]| starts.iter().find_map(|start| path.strip_prefix(start));
        without_dots(&match (below(&["~/", "$HOME/", "${HOME}/"]), &self.home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => folder.join(below(&["$PWD/", "${PWD}/"]).unwrap_or(path)),
        })
    }

    fn covers(&self, paths: &Paths, path: &Path) -> bool {
        let base = match paths.base {
            Base::Project => Some(self.root),
            Base::Home => self.home.as_deref(),
            Base::FileSystem => path.ancestors().last(),
        };
        let rest = base.and_then(|base| path.strip_prefix(base).ok());
        rest.is_some_and(|rest| {
            glob::covers(
                &paths.glob,
                &rest
                    .to_string_lossy()
                    .replace(std::path::MAIN_SEPARATOR, "/"),
            )
        })
    }

    /// Returns the folder that the command changes to.
    fn add_command(
        &self,
        command: &Simple,
        folder: &Path,
        effects: &mut Effects,
    ) -> Option<PathBuf> {
        let program = command.program();
        let arguments = command.words.get(1..).unwrap_or(&[]);
        let by_name = [&[program.to_owned()], arguments].concat();
        effects
            .commands
            .extend([command.words.join(" "), by_name.join(" ")]);
        let operands: Vec<&String> = arguments
            .iter()
            .zip(&command.words)
            .filter(|(word, before)| {
                !word.starts_with('-') && !EXCLUSIONS.contains(&before.as_str())
            })
            .map(|(word, _)| word)
            .collect();
        let is_blind = match (program, arguments.first()) {
            ("git", Some(action)) => BLIND_IN_GIT.contains(&action.as_str()),
            _ => BLIND.contains(&program),
        };
        let has_script = SCRIPTED.contains(&program)
            && !arguments.iter().any(|word| {
                ["-f", "--files"].contains(&word.as_str())
                    || ["-e", "--regexp=", "--expression="]
                        .iter()
                        .any(|option| word.len() > option.len() && word.starts_with(option))
            });
        let files = operands.get(usize::from(has_script)..).unwrap_or(&[]);
        let is_in_place = |word: &String| {
            let letters = word.strip_prefix('-').unwrap_or_default();
            word.starts_with("--in-place")
                || letters
                    .trim_start_matches(['E', 'n', 'p', 'r', 's', 'z', '0'])
                    .starts_with('i')
        };
        let changed = match program {
            _ if CHANGE_ALL.contains(&program) => files,
            _ if CHANGE_LAST.contains(&program) => &files[files.len().saturating_sub(1)..],
            "sed" | "perl" if arguments.iter().any(is_in_place) => files,
            _ => &[],
        };
        let path = |word: &String| self.seen_from(folder, word);
        // A word is taken for a file only if there is one, or if the shell would look for some.
        let is_a_file =
            |word: &&&String| word.contains(['*', '?']) || path(word).symlink_metadata().is_ok();
        let read = files.iter().filter(|_| !is_blind).filter(is_a_file);
        effects
            .reads
            .extend(read.copied().chain(&command.reads).map(path));
        effects
            .writes
            .extend(changed.iter().copied().chain(&command.writes).map(path));
        match (program, &operands[..]) {
            ("cd" | "pushd", [target]) => Some(path(target)),
            _ => None,
        }
    }

    fn effects(&self, call: &Call) -> Effects {
        let (mut effects, input) = (Effects::default(), &call.input);
        let named = ["file_path", "path", "paths"]
            .into_iter()
            .flat_map(|key| strings(&input[key]));
        let named = named.map(|path| self.absolute(path));
        match (call.tool.as_str(), input["command"].as_str()) {
            ("Bash", Some(line)) => {
                let mut folders = vec![self.absolute(input["workdir"].as_str().unwrap_or("."))];
                // After a subshell or a way back, the folder may be any of the earlier ones.
                let may_return = ["(", "`", "cd -", "popd", "sh -"]
                    .iter()
                    .any(|sign| line.contains(sign));
                let piped: Vec<&str> = line.split('|').map(str::trim).collect();
                effects
                    .commands
                    .extend([line.trim().to_owned(), piped.join(" | ")]);
                // Codex also takes a patch as a shell command.
                if line.contains("apply_patch") {
                    let in_folder = |call: &Call| {
                        Some(self.seen_from(folders.first()?, call.input["file_path"].as_str()?))
                    };
                    effects
                        .writes
                        .extend(patch_calls(line).iter().filter_map(in_folder));
                }
                for command in shell::commands(line) {
                    let moved = folders
                        .iter()
                        .filter_map(|folder| self.add_command(&command, folder, &mut effects));
                    let moved: Vec<PathBuf> = moved.collect();
                    if !moved.is_empty() {
                        folders.truncate(if may_return { MAX_FOLDERS } else { 0 });
                        folders.extend(moved.into_iter().rev().take(MAX_FOLDERS).rev());
                    }
                }
            }
            ("Read" | "Grep", _) => effects.reads.extend(named),
            ("Edit" | "Write", _) => effects.writes.extend(named),
            _ => {}
        }
        for paths in [&mut effects.reads, &mut effects.writes] {
            let real: Vec<PathBuf> = paths
                .iter()
                .filter_map(|path| real_path(path).ok())
                .collect();
            paths.extend(real);
        }
        effects
    }

    fn matches(&self, subject: &Subject, call: &Call, effects: &Effects) -> bool {
        let any_of =
            |paths, touched: &[PathBuf]| touched.iter().any(|path| self.covers(paths, path));
        match subject {
            Subject::Whole(ability) => tool_names(*ability).any(|name| name == call.tool),
            Subject::Command(pattern) => effects
                .commands
                .iter()
                .any(|command| glob::matches_command(pattern, command)),
            Subject::Read(paths) => any_of(paths, &effects.reads),
            Subject::Edit(paths) => any_of(paths, &effects.writes),
            Subject::Domain(pattern) => {
                let texts = ["url", "prompt"]
                    .into_iter()
                    .filter_map(|key| call.input[key].as_str());
                call.tool == "WebFetch"
                    && texts
                        .flat_map(domains)
                        .any(|domain| glob::matches(pattern, &domain))
            }
            Subject::Mcp { server, tool } => {
                {
                    // A host may have spelled a hyphen as an underscore.
                    let pattern = mcp_pattern(&format!("mcp__{server}__{tool}"));
                    glob::matches(&pattern.replace('-', "_"), &call.tool.replace('-', "_"))
                }
            }
            Subject::Other(_) => false,
        }
    }

    pub fn is_about(&self, subject: &Subject, call: &Call) -> bool {
        self.matches(subject, call, &self.effects(call))
    }

    pub fn first_broken<'r>(
        &self,
        mut rules: impl Iterator<Item = &'r Declared>,
        calls: &[Call],
    ) -> Option<&'r Declared> {
        let calls: Vec<_> = calls
            .iter()
            .map(|call| (call, self.effects(call)))
            .collect();
        rules.find(|rule| {
            let also = match (&rule.guard.subject, rule.guard.ruling) {
                (Subject::Read(paths), Ruling::Deny) => Some(Subject::Edit(paths.clone())),
                _ => None,
            };
            let mut subjects = also.iter().chain([&rule.guard.subject]);
            subjects.any(|subject| {
                calls
                    .iter()
                    .any(|(call, effects)| self.matches(subject, call, effects))
            })
        })
    }
}

/// The servers in any host's project settings, to tell where a server's name ends in the name of its tool.
pub fn server_names(world: &World, root: &Path) -> Vec<String> {
    let (project, mut names) = (Project::bare(world, root), Vec::new());
    for settings in world
        .hosts
        .iter()
        .filter_map(|host| host.facts().settings.as_ref())
    {
        for path in settings.files.iter().copied().map(RelPath::from_trusted) {
            let file = project
                .text(&path)
                .and_then(|text| Document::parse(&path, text).ok());
            let servers = file
                .as_ref()
                .and_then(|file| file.data[settings.servers_key?].as_object());
            names.extend(
                servers
                    .into_iter()
                    .flat_map(|servers| servers.keys().cloned()),
            );
        }
    }
    names
}
