//! The shell text of each kind of command.
//!
//! Users may paste a command into an interactive shell. So a command has no comments, which an interactive zsh would
//! try to run. It also stops with `|| exit`, since a shell ignores `set -e` in a subshell that is followed by `&&`.

use super::quote;

pub const ENTER_TOP: &str = "top=$(git rev-parse --show-toplevel) && cd \"$top\" || exit\n";
/// Replaces each `{name}` in a template. Inserted values are not searched again, since a folder's name may contain
/// braces.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut parts = template.split('{');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let known = part.split_once('}').and_then(|(name, rest)| {
            let (_, value) = values.iter().find(|(known, _)| *known == name)?;
            Some([*value, rest])
        });
        filled.extend(known.unwrap_or(["{", part]));
    }
    filled
}

/// Wraps the command in a subshell, so that a paste is read completely before it runs, and does not change the
/// variables or working folder of the user's shell.
pub fn whole(enter: &str, write: &str) -> String {
    format!("(\n{enter}{write})")
}

/// Wraps a command for PowerShell, which hands it to the sh that comes with git. The command is passed in a variable,
/// since PowerShell 5.1 converts piped text to ASCII and drops the quotes inside an argument.
pub fn in_powershell(command: &str) -> String {
    let template = include_str!("../../../templates/channels/powershell.ps1");
    fill(template.trim_end(), &[("command", command)])
}

pub fn enter(folder: &str) -> String {
    match folder {
        "" => String::new(),
        _ if std::path::Path::new(folder).is_absolute() => {
            format!("cd {} || exit\n", quote::shell(folder))
        }
        // Without a leading dot, `cd` looks in CDPATH first.
        _ => format!("cd {} || exit\n", quote::shell(&format!("./{folder}"))),
    }
}

/// The file is rewritten only after the whole result is known. It is written in place, to keep its mode and any link.
pub fn merge(id: &str, file: &str) -> String {
    let template = include_str!("../../../templates/channels/merge.sh");
    fill(template, &[("id", id), ("file", file)])
}

pub fn create(file: &str, text: &str) -> String {
    let template = include_str!("../../../templates/channels/create.sh");
    fill(template, &[("file", file), ("text", text.trim_end())])
}

pub fn unless_a_workflow_runs(call: &str) -> String {
    format!("grep -qs '^[^#]*agentlay {call}' .github/workflows/* && exit 0\n")
}

/// Appends the job `name`, unless the file already has that job or another one that makes the same call.
pub fn append(file: &str, name: &str, call: &str, text: &str) -> String {
    let template = include_str!("../../../templates/channels/append.sh");
    fill(
        template,
        &[
            ("file", file),
            ("name", name),
            ("call", call),
            ("text", text.trim_end()),
        ],
    )
}

/// Returns the script that adds the check to git's pre-commit hook.
///
/// - The check goes first, since a hook may end in `exit` or `exec`.
/// - The hook tests that the config exists, since other repositories may share the hooks folder.
/// - The script ignores git config from the environment, which Gemini CLI uses to blank `core.hooksPath`.
/// - Husky points `core.hooksPath` at a folder named `_`, but keeps the user's hooks in its parent.
/// - Git skips a hook that is not executable, so making it executable must not activate its old contents.
pub fn git_hook(config: &str, check: &str) -> String {
    let template = include_str!("../../../templates/channels/git-hook.sh");
    fill(template, &[("config", config), ("check", check)])
}
