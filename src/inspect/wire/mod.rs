//! The commands that would make `check` run by itself. They are only ever printed.

mod render;

use crate::hosts::{Hook, Host, Install};
use crate::model::words::{shell_path, shell_word};
use crate::model::{CONFIG_PATH, Code, Finding, RelPath};
use crate::patch::json::Json;
use crate::patch::toml;
use crate::project::Project;
use serde::Serialize;
use std::path::Path;

const PRE_COMMIT_ID: &str = "pre-commit-framework";
const PRE_COMMIT_CONFIG: &str = ".pre-commit-config.yaml";
const WORKFLOW: &str = ".github/workflows/agentlay.yml";
const GITLAB_CONFIG: &str = ".gitlab-ci.yml";
const CI_CAVEAT: &str = "agentlay is in no registry yet: set the CI variable AGENTLAY_GIT_URL to a git repository of its source.";

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Channel {
    pub id: &'static str,
    pub host: Option<&'static str>,
    pub title: String,
    /// The file that the command writes.
    pub path: &'static str,
    pub installed: bool,
    pub command: String,
    /// What is still to do, or to know, once the command has run.
    pub note: Option<String>,
}

pub struct Wiring<'a> {
    project: &'a Project<'a>,
    /// The project's root from the top of the repository.
    prefix: RelPath,
    /// Shell commands that enter the top of the repository, and the project's root.
    enter_top: String,
    enter_root: String,
}

fn runs_check(text: &str) -> bool {
    let is_a_call = |line: &str| {
        line.contains("agentlay")
            && line
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| word == "check")
    };
    text.lines()
        .any(|line| !line.trim_start().starts_with('#') && is_a_call(line))
}

/// A shell command that prints `text`.
fn printing(text: &str) -> String {
    format!(
        "printf '%s\\n' {}",
        text.lines().map(shell_word).collect::<Vec<_>>().join(" ")
    )
}

fn making_folder_of(file: &str) -> String {
    file.rsplit_once('/')
        .map(|(folder, _)| format!("mkdir -p {folder} && "))
        .unwrap_or_default()
}

/// The file is rewritten only after the whole result is known, and in place, so that its mode and any link stay.
fn merging(id: &str, file: &str) -> String {
    let write =
        format!("[ \"$new\" = \"$(cat {file} 2>/dev/null)\" ] || printf '%s\\n' \"$new\" > {file}");
    format!(
        "new=$(agentlay wire --render {id}) && {}{{ {write}; }}",
        making_folder_of(file)
    )
}

fn creating(file: &str, text: &str) -> String {
    let taken = format!("echo '{file} exists and does not run agentlay' >&2; false");
    format!(
        "{}if [ -e {file} ] || [ -L {file} ]; then grep -q agentlay {file} || {{ {taken}; }}; else {} > {file}; fi",
        making_folder_of(file),
        printing(text)
    )
}

impl<'a> Wiring<'a> {
    /// `start` is the subfolder in which the commands will be run, for a project without git.
    pub fn new(project: &'a Project<'a>, start: &RelPath) -> Self {
        let prefix = project.tree.prefix();
        let enter_top = match project.tree.git.top() {
            Some(_) => "top=$(git rev-parse --show-toplevel) && cd \"$top\" && ".to_owned(),
            None if start.is_root() => String::new(),
            None => format!("cd {} && ", RelPath::ROOT.seen_from(start)),
        };
        let down = if prefix.is_root() {
            String::new()
        } else {
            format!("cd {} && ", shell_path(prefix.as_str()))
        };
        Self {
            project,
            prefix,
            enter_root: format!("{enter_top}{down}"),
            enter_top,
        }
    }

    fn check(&self) -> String {
        if self.prefix.is_root() {
            "agentlay check".into()
        } else {
            format!("agentlay check -C {}", shell_path(self.prefix.as_str()))
        }
    }

    /// The same, as a YAML scalar.
    fn check_in_yaml(&self) -> String {
        crate::patch::front_matter::scalar(&self.check())
    }

    fn top(&self) -> Project<'a> {
        let top: &Path = self
            .project
            .tree
            .git
            .top()
            .unwrap_or(self.project.tree.root());
        Project::bare(self.project.world, top)
    }

    pub fn is_hook_installed(&self, host: &dyn Host) -> bool {
        let call = format!("--hook {}", host.facts().id);
        let Some(hook) = &host.facts().hook else {
            return false;
        };
        let calls_us = |text: &str| text.contains("agentlay") && text.contains(&call);
        let has_hook = |text: String| match hook.install {
            Install::File(_) => calls_us(&text),
            // Under another event, or outside a group, it does not run at the end of a turn.
            Install::Merge { event, .. } => {
                let data = Json::parse(&text)
                    .map(|json| json.value)
                    .or_else(|_| toml::parse(&text))
                    .unwrap_or_default();
                data["hooks"][event]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .any(|group| calls_us(&group["hooks"].to_string()))
            }
        };
        hook.files
            .iter()
            .filter_map(|file| self.project.text(&RelPath::from_trusted(file)))
            .any(has_hook)
    }

    pub fn host_channel(&self, host: &dyn Host) -> Option<Channel> {
        let facts = host.facts();
        let Hook {
            id,
            files,
            install,
            caveat,
            ..
        } = facts.hook.as_ref()?;
        let path = *files.first()?;
        let write = match install {
            Install::Merge { .. } => merging(id, path),
            Install::File(text) => {
                creating(path, &text.replace("{command}", &facts.hook_command()))
            }
        };
        let (title, command) = (
            format!("{}, at the end of each turn", facts.name),
            format!("({}{write})", self.enter_root),
        );
        Some(Channel {
            id,
            host: Some(facts.id),
            title,
            path,
            installed: self.is_hook_installed(host),
            command,
            note: caveat.map(str::to_owned),
        })
    }

    pub fn neutral_channels(&self) -> Vec<Channel> {
        let top = self.top();
        let text = |path: &str| top.text(&RelPath::from_trusted(path)).unwrap_or_default();
        let channel = |id, title: &str, path, installed, write: String, note: &str| Channel {
            id,
            host: None,
            title: title.into(),
            path,
            installed,
            command: format!("({}{write})", self.enter_top),
            note: Some(note.into()),
        };
        let hook = self
            .project
            .tree
            .git
            .pre_commit_hook()
            .is_some_and(|bytes| runs_check(&String::from_utf8_lossy(&bytes)));
        let workflows = top
            .tree
            .resolve(&RelPath::from_trusted(WORKFLOW).parent())
            .map(|folder| top.tree.files_below(&folder).unwrap_or_default())
            .unwrap_or_default();
        let workflow = include_str!("../../../templates/channels/github-workflow.yml")
            .replace("{command}", &self.check_in_yaml());
        let gitlab = text(GITLAB_CONFIG);
        let stages = serde_saphyr::from_str::<serde_json::Value>(&gitlab)
            .ok()
            .and_then(|config| config["stages"].as_array().cloned());
        let has_test_stage = stages.map_or(
            !gitlab.lines().any(|line| line.starts_with("stages:")),
            |stages| stages.contains(&"test".into()),
        );
        let job = include_str!("../../../templates/channels/gitlab-job.yml")
            .replace("{stage}", if has_test_stage { "test" } else { ".pre" });
        let job = printing(&job.replace("{command}", &self.check_in_yaml()));
        let append = format!(
            "f={GITLAB_CONFIG} && [ ! -L $f ] && {{ grep -qs -e '^agentlay:' -e '^[^#]*agentlay check' $f || {{ [ ! -s $f ] || echo >> $f; {job} >> $f; }}; }}"
        );
        vec![
            channel(
                "git-pre-commit",
                "git, before each commit",
                ".git/hooks/pre-commit",
                hook,
                self.git_hook(),
                "It goes where core.hooksPath points, if that is set. It checks the working tree, and each clone needs its own.",
            ),
            channel(
                PRE_COMMIT_ID,
                "The pre-commit framework",
                PRE_COMMIT_CONFIG,
                runs_check(&text(PRE_COMMIT_CONFIG)),
                merging(PRE_COMMIT_ID, PRE_COMMIT_CONFIG),
                "Then run `pre-commit install`.",
            ),
            channel(
                "github-actions",
                "GitHub Actions",
                WORKFLOW,
                workflows
                    .iter()
                    .any(|path| runs_check(&text(path.as_str()))),
                format!(
                    "{{ grep -qs '^[^#]*agentlay check' .github/workflows/* || {{ {}; }}; }}",
                    creating(WORKFLOW, &workflow)
                ),
                CI_CAVEAT,
            ),
            channel(
                "gitlab-ci",
                "GitLab CI",
                GITLAB_CONFIG,
                runs_check(&gitlab),
                append,
                CI_CAVEAT,
            ),
        ]
    }

    /// Our line goes first, since a hook may end in `exit` or `exec`. One in another language is moved aside and called.
    fn git_hook(&self) -> String {
        // The hooks folder may be shared with other repositories.
        let config = shell_path(self.prefix.child(CONFIG_PATH).as_str());
        let can_check = format!("[ -e {config} ] && command -v agentlay >/dev/null");
        let line = format!(
            "if {can_check}; then {} --quiet || [ $? -ne 1 ] || exit 1; fi",
            self.check()
        );
        let steps = [
            // Gemini CLI blanks core.hooksPath through the environment, and Husky keeps its hooks beside `_`.
            "d=$(GIT_CONFIG_COUNT=0 git rev-parse --git-path hooks) && own=$d d=${d%/_} && mkdir -p \"$d\" && h=$d/pre-commit &&".to_owned(),
            // Git skips a hook without a run bit, and setting that bit must not bring its text to life.
            "off= && { [ \"$own\" != \"$d\" ] || [ ! -s \"$h\" ] || [ -x \"$h\" ] || off='exit 0 # The rest had no run bit.'; } &&".to_owned(),
            "if [ -z \"$off\" ] && grep -qs '^[^#]*agentlay check' \"$h\"; then :; else top='#!/bin/sh' rest= && case $(head -n 1 \"$h\" 2>/dev/null) in".to_owned(),
            "'#!'*[/\\ ]sh|'#!'*[/\\ ]sh\\ *|'#!'*bash*|'#!'*dash*|'#!'*zsh*) top=$(head -n 1 \"$h\") rest=$(tail -n +2 \"$h\");;".to_owned(),
            "'#!'*|?ELF*) [ ! -e \"$h.before-agentlay\" ] && mv \"$h\" \"$h.before-agentlay\" && rest='exec \"$0.before-agentlay\" \"$@\"';;".to_owned(),
            "*) rest=$(cat \"$h\" 2>/dev/null) || :;; esac &&".to_owned(),
            format!("printf '%s\\n' \"$top\" {} ${{off:+\"$off\"}} \"$rest\" > \"$h\" && chmod +x \"$h\"; fi", shell_word(&line)),
        ];
        steps.join(" ")
    }
}

/// For `uninstall`, which never touches a hook.
pub fn installed_hooks(project: &Project) -> Vec<Finding> {
    let wiring = Wiring::new(project, &RelPath::ROOT);
    let channels = project
        .world
        .hosts
        .iter()
        .filter_map(|host| wiring.host_channel(*host))
        .chain(wiring.neutral_channels());
    let kept = |Channel { path, id, .. }| {
        Finding::new(
            Code::Kept,
            path,
            format!("kept the hook {id} in {path}"),
            "remove its agentlay entry by hand",
        )
    };
    channels
        .filter(|channel| channel.installed)
        .map(kept)
        .collect()
}
