//! Hooks that start a script of the project which cannot be run.

use crate::guards::shell;
use crate::hosts::hooks::{SOURCE_FILE, SOURCE_HOST, declared, project_script};
use crate::model::{Code, Finding, RelPath, Root, words};
use crate::project::Inputs;

/// Reports each script that a hook starts directly, and that is not executable.
pub fn unrunnable(inputs: &Inputs) -> Vec<Finding> {
    let is_in_use = inputs
        .chosen
        .iter()
        .any(|host| host.facts().id == SOURCE_HOST);
    if !cfg!(unix) || inputs.root == Root::Home || !is_in_use {
        return Vec::new();
    }
    let Ok(Some((_, settings))) = inputs.document(&RelPath::from_trusted(SOURCE_FILE)) else {
        return Vec::new();
    };
    let finding = |command: &str| {
        let script = RelPath::parse(&project_script(command)?)?;
        let is_the_program = shell::commands(command)
            .first()?
            .words
            .first()?
            .ends_with(script.as_str());
        (is_the_program && !inputs.draft.get(&script)?.executable).then(|| {
            let message = format!("a hook in {SOURCE_FILE} runs this script, which is not executable, so the hook fails and blocks nothing");
            let fix = format!("run `chmod +x {}`", words::shell_path(script.as_str()));
            Finding::new(Code::HostConfigIgnored, &script, message, fix)
        })
    };
    declared(&settings.data)
        .iter()
        .filter_map(|hook| finding(&hook.command))
        .collect()
}
