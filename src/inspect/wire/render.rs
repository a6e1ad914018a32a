//! `wire --render`: a settings file with agentlay's entry merged in, for a printed command to redirect.

use super::guard::Adaptation;
use super::{PRE_COMMIT_CONFIG, PRE_COMMIT_ID, Wiring, runs_check};
use crate::document::json::Json;
use crate::hosts::{Hook, Install};
use crate::model::words::shell_path;
use crate::model::{Code, Error, Finding, Problem, RelPath};
use crate::project::Project;
use crate::text::front_matter::scalar;
use crate::text::{Encoding, Text, line_end, lines};
use serde_json::json;

impl Wiring<'_> {
    /// The text of a channel's file with our entry merged in.
    pub fn render(&self, id: &str) -> Result<Result<Vec<u8>, Finding>, Error> {
        let hooks = self.project.world.hosts.iter().filter_map(|host| {
            match host.facts().hook.as_ref()? {
                Hook {
                    id,
                    files,
                    install: Install::Merge { event, timeout },
                    ..
                } => Some((*id, *host, *files.first()?, *event, *timeout)),
                _ => None,
            }
        });
        let mut ids = vec![PRE_COMMIT_ID];
        for (hook_id, host, file, event, timeout) in hooks {
            if hook_id == id {
                let handler = json!({ "hooks": [{ "type": "command", "command": host.facts().hook_command(), "timeout": timeout }] });
                let merge = |text: &str| match self.is_hook_installed(host) {
                    true => Ok(text.to_owned()),
                    false => Ok(Json::parse(text)?.push(&["hooks", event], &handler)?.text),
                };
                return Ok(merged(self.project, file, merge));
            }
            ids.push(hook_id);
        }
        for host in &self.project.world.hosts {
            let Some(guard_id) = host
                .hook_protocol()
                .map(|protocol| protocol.hook_facts().id)
            else {
                continue;
            };
            if guard_id == id {
                let project = Project::open(self.project.world, self.project.tree.root())?;
                if let Some(adaptation) = Adaptation::of(&project, *host) {
                    return Ok(adaptation.map(|adaptation| adaptation.render()));
                }
            }
            ids.push(guard_id);
        }
        if id != PRE_COMMIT_ID {
            return Err(Error::usage(format!(
                "\"{id}\" is not a channel that merges into a file; those are: {}",
                ids.join(", ")
            )));
        }
        Ok(merged(&self.top(), PRE_COMMIT_CONFIG, |text| {
            self.with_pre_commit_repo(text)
        }))
    }

    fn with_pre_commit_repo(&self, text: &str) -> Result<String, Problem> {
        if runs_check(text) {
            return Ok(text.to_owned());
        }
        let mut text = text.replace("repos: []", "repos:");
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        if !text.lines().any(|line| line.starts_with("repos:")) {
            text += "repos:\n";
        }
        let at = lines(&text)
            .find(|(_, line)| line.starts_with("repos:"))
            .map_or(0, |(range, _)| line_end(&text, range.start));
        let next = text[at..]
            .lines()
            .find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        let indent = next
            .filter(|line| line.trim_start().starts_with('-'))
            .map_or("  ", |line| &line[..line.len() - line.trim_start().len()]);
        let repo = include_str!("../../../templates/channels/pre-commit-repo.yml")
            .replace("{command}", &scalar(&self.check(shell_path)));
        let edited = format!(
            "{}{}{}",
            &text[..at],
            repo.lines()
                .map(|line| format!("{indent}{line}\n"))
                .collect::<String>(),
            &text[at..]
        );
        match serde_saphyr::from_str::<serde_json::Value>(&edited) {
            Ok(config) if config["repos"][0]["hooks"][0]["id"] == "agentlay" => Ok(edited),
            _ => Err(Problem::new(
                1,
                "`repos` is not a YAML list with one item a line",
                format!(
                    "add a local hook that runs `{}` by hand",
                    self.check(shell_path)
                ),
            )),
        }
    }
}

fn merged(
    project: &Project,
    file: &str,
    merge: impl Fn(&str) -> Result<String, Problem>,
) -> Result<Vec<u8>, Finding> {
    let tree = &project.tree;
    let content = tree
        .resolve(&RelPath::from_trusted(file))
        .and_then(|real| tree.read(&real))
        .map_err(|error| error.finding(file))?;
    let refuse = |problem: Problem| problem.in_file(Code::FileRefused, file);
    let text = content
        .map(|content| Text::decode(&content.bytes))
        .transpose()
        .map_err(refuse)?
        .unwrap_or_default();
    // The result passes through a shell variable, which cannot hold UTF-16.
    let format = if text.encoding == Encoding::Utf8 {
        text.clone()
    } else {
        text.as_plain_utf8()
    };
    Ok(format.encode(&merge(&text.lf).map_err(refuse)?))
}
