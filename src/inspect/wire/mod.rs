//! Building the shell commands that set up `check` to run automatically. agentlay prints them and never runs them.

mod ci;
pub mod guard;
pub mod pack_hooks;
mod quote;
mod render;
mod script;

use crate::document::json::Json;
use crate::document::toml;
use crate::hosts::{Host, Install};
use crate::model::{CONFIG_PATH, Code, Finding, RelPath};
use crate::project::Project;
use crate::text::{Encoding, Text};
use ci::Job;
use serde::Serialize;

const PRE_COMMIT_ID: &str = "pre-commit-framework";
const PRE_COMMIT_CONFIG: &str = ".pre-commit-config.yaml";
const GIT_CAVEAT: &str = "If core.hooksPath is set, the hook goes there. It checks the staged files, and must be installed in each clone.";

#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    Sh,
    Powershell,
}

impl Shell {
    pub const NATIVE: Self = if cfg!(windows) {
        Self::Powershell
    } else {
        Self::Sh
    };
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Channel {
    pub id: String,
    pub host: Option<&'static str>,
    pub title: String,
    /// The file that the command writes.
    pub path: &'static str,
    pub installed: bool,
    /// Whether what is installed differs from what the command would write now.
    pub outdated: bool,
    /// One sentence on what the command changes.
    pub effect: String,
    /// A shell command of several lines, to be run as a whole.
    pub command: String,
    /// The shell that the command is for.
    pub shell: Shell,
    /// What the user still has to do or know after running the command.
    pub note: Option<String>,
}

impl Channel {
    pub fn for_shell(mut self, shell: Shell) -> Self {
        if let (Shell::Sh, Shell::Powershell) = (self.shell, shell) {
            self.command = script::in_powershell(&self.command);
            self.shell = shell;
        }
        self
    }
}

pub struct Wiring<'a> {
    project: &'a Project<'a>,
    /// The project's root, relative to the top of the repository.
    prefix: RelPath,
    /// Shell lines that change to the top of the repository. Those in `enter_root` change to the project's root.
    enter_top: String,
    enter_root: String,
}

/// Whether a script or a config has a line that runs this command of agentlay.
fn runs(command: &str, text: &str) -> bool {
    let is_a_call = |line: &str| {
        let mut words = line.split(|c: char| !c.is_alphanumeric());
        line.contains("agentlay")
            && words.any(|word| word == command)
            && !line.contains("agentlay-update")
    };
    text.lines()
        .any(|line| !line.trim_start().starts_with('#') && is_a_call(line))
}

fn runs_check(text: &str) -> bool {
    runs("check", text)
}

impl<'a> Wiring<'a> {
    /// `start` is the subfolder in which the commands will be run. It matters only for a project without git.
    pub fn new(project: &'a Project<'a>, start: &RelPath) -> Self {
        let prefix = project.tree.prefix();
        let enter_top = match project.tree.git.top() {
            Some(_) => script::ENTER_TOP.to_owned(),
            None => script::enter(&RelPath::ROOT.seen_from(start)),
        };
        let down = script::enter(prefix.as_str());
        Self {
            project,
            prefix,
            enter_root: format!("{enter_top}{down}"),
            enter_top,
        }
    }

    /// Makes each command change to `folder` first, for a user whose shell is in another folder.
    pub fn start_in(&mut self, folder: &str) {
        for lines in [&mut self.enter_top, &mut self.enter_root] {
            lines.insert_str(0, &script::enter(folder));
        }
    }

    /// Returns an agentlay command to run from the top of the repository. `quote` quotes the project's folder.
    fn call(&self, command: &str, quote: fn(&str) -> String) -> String {
        if self.prefix.is_root() {
            format!("agentlay {command}")
        } else {
            format!("agentlay {command} -C {}", quote(self.prefix.as_str()))
        }
    }

    fn top(&self) -> Project<'a> {
        let Project { world, tree, .. } = self.project;
        Project::bare(world, tree.git.top().unwrap_or(tree.root()))
    }

    pub fn is_hook_installed(&self, host: &dyn Host) -> bool {
        let call = format!("--hook {}", host.facts().id);
        let Some(hook) = &host.facts().hook else {
            return false;
        };
        let calls_us = |text: &str| text.contains("agentlay") && text.contains(&call);
        let has_hook = |text: String| match hook.install {
            Install::File(_) => calls_us(&text),
            // The call must be in a group under this event. Anywhere else, it does not run at the end of a turn.
            Install::Merge { event, .. } | Install::List { event, .. } => {
                let json = Json::parse(&text).map(|json| json.value);
                let data = json.or_else(|_| toml::parse(&text)).unwrap_or_default();
                let mut groups = data["hooks"][event].as_array().into_iter().flatten();
                groups.any(|group| calls_us(&group[hook.install.key_of_calls()].to_string()))
            }
        };
        let mut files = hook.files.iter();
        files.any(|file| has_hook(text_of(self.project, file)))
    }

    pub fn host_channel(&self, host: &dyn Host) -> Option<Channel> {
        let facts = host.facts();
        let hook = facts.hook.as_ref()?;
        let (id, path) = (hook.id, *hook.files.first()?);
        let (effect, write) = match &hook.install {
            Install::Merge { event, .. } | Install::List { event, .. } => (
                format!(
                    "Adds one {event} hook to {path}, and keeps the rest of the file; the hook runs `{}`.",
                    facts.hook_command()
                ),
                script::merge(id, path),
            ),
            Install::File(text) => (
                format!("Creates {path} with the text shown, unless that file exists."),
                script::create(path, &text.replace("{command}", &facts.hook_command())),
            ),
        };
        Some(Channel {
            id: id.into(),
            host: Some(facts.id),
            title: format!("{}, at the end of each turn", facts.name),
            path,
            installed: self.is_hook_installed(host),
            outdated: false,
            effect,
            command: script::whole(&self.enter_root, &write),
            shell: Shell::Sh,
            note: hook.caveat.map(str::to_owned),
        })
    }

    pub fn neutral_channels(&self) -> Vec<Channel> {
        let top = self.top();
        let mut channels = vec![
            self.git_hook(),
            self.pre_commit_framework(&top),
            self.github(&top, Job::Check),
            self.gitlab(&top, Job::Check),
        ];
        if !self.project.config.packs.is_empty() {
            channels.extend([
                self.github(&top, Job::Update),
                self.gitlab(&top, Job::Update),
            ]);
        }
        channels
    }

    fn git_hook(&self) -> Channel {
        let hook = self.project.tree.git.pre_commit_hook();
        let config = quote::shell(self.prefix.child(CONFIG_PATH).as_str());
        let write = script::git_hook(&config, &self.call("check --staged", quote::shell));
        let text = String::from_utf8_lossy(&hook.unwrap_or_default()).into_owned();
        Channel {
            id: "git-pre-commit".into(),
            host: None,
            title: "git, before each commit".into(),
            path: ".git/hooks/pre-commit",
            installed: runs_check(&text),
            outdated: text.lines().any(|line| line.starts_with("  agentlay check") && line.contains(" --quiet || [") && !line.contains("--staged")),
            effect: "Puts `agentlay check --staged` at the top of git's pre-commit hook; an existing shell \
                script stays below the check, and any other program is renamed to pre-commit.before-agentlay and still runs."
                .into(),
            command: script::whole(&self.enter_top, &write),
            shell: Shell::Sh,
            note: Some(GIT_CAVEAT.into()),
        }
    }

    fn pre_commit_framework(&self, top: &Project) -> Channel {
        let write = script::merge(PRE_COMMIT_ID, PRE_COMMIT_CONFIG);
        Channel {
            id: PRE_COMMIT_ID.into(),
            host: None,
            title: "The pre-commit framework".into(),
            path: PRE_COMMIT_CONFIG,
            installed: runs_check(&text_of(top, PRE_COMMIT_CONFIG)),
            outdated: false,
            effect: format!(
                "Adds a local hook that runs `agentlay check` to {PRE_COMMIT_CONFIG}, and keeps the rest of the file."
            ),
            command: script::whole(&self.enter_top, &write),
            shell: Shell::Sh,
            note: Some("Then run `pre-commit install`.".into()),
        }
    }
}

fn text_of(project: &Project, path: &str) -> String {
    let text = project.text(&RelPath::from_trusted(path));
    text.unwrap_or_default()
}

/// Encodes `text` in the same format as an existing file. UTF-16 becomes UTF-8, because the result passes through a
/// shell variable.
fn encode_for_shell(format: &Text, text: &str) -> Vec<u8> {
    match format.encoding {
        Encoding::Utf8 => format.encode(text),
        _ => format.as_plain_utf8().encode(text),
    }
}

/// Reports the installed hooks for `uninstall`, which never removes a hook itself.
pub fn installed_hooks(project: &Project) -> Vec<Finding> {
    let wiring = Wiring::new(project, &RelPath::ROOT);
    let hosts = project.world.hosts.iter().copied();
    let mut channels = Vec::from_iter(hosts.clone().filter_map(|host| wiring.host_channel(host)));
    channels.extend(hosts.filter_map(|host| wiring.guard_channel(host)?.ok()));
    channels.extend(wiring.pack_hook_channels());
    channels.extend(wiring.neutral_channels());
    channels.retain(|channel| channel.installed);
    let kept = |Channel { path, id, .. }| {
        let message = format!("kept the hook {id} in {path}");
        let fix = "remove its agentlay entry by hand";
        Finding::new(Code::Kept, path, message, fix)
    };
    channels.into_iter().map(kept).collect()
}
