//! Starting the programs that take over this process's terminal or streams: a server, and the user's pager.

use crate::model::Env;
use std::io::Write;
use std::process::{Command, Stdio};

/// A shell's exit status for "command not found".
const NOT_FOUND: i32 = 127;

pub struct Program {
    pub command: String,
    pub arguments: Vec<String>,
    /// The environment variables to set. A variable without a value is removed from the environment.
    pub variables: Vec<(String, Option<String>)>,
    pub folder: Option<String>,
}

impl Program {
    /// Whether the command names an executable file, as seen from the program's folder and with its `PATH`.
    pub fn exists(&self, env: &Env) -> bool {
        let own = self
            .variables
            .iter()
            .find(|(name, _)| name == "PATH")
            .and_then(|(_, value)| value.as_ref());
        let path = own.map(std::path::PathBuf::from).or(env.path("PATH"));
        which::which_in(&self.command, path, self.folder.as_deref().unwrap_or(".")).is_ok()
    }

    /// Lets the program take this process's place, with its streams, its signals and its exit status. This returns only
    /// if the program could not be started. On Windows, this process waits and then ends with the program's status.
    pub fn hand_over(self, env: &Env) -> std::io::Error {
        // Windows starts a script such as npx.cmd only if it is given the name with the extension.
        let found = if cfg!(windows) {
            super::find_program(&self.command, env)
        } else {
            None
        };
        let mut command = Command::new(found.unwrap_or_else(|| self.command.into()));
        command.args(self.arguments);
        for (name, value) in self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = self.folder {
            command.current_dir(folder);
        }
        #[cfg(unix)]
        return std::os::unix::process::CommandExt::exec(&mut command);
        #[cfg(not(unix))]
        match command.status() {
            Ok(status) => std::process::exit(status.code().unwrap_or(1)),
            Err(error) => error,
        }
    }
}

/// Shows a text in the pager that `PAGER` names, or in `less`, and waits. Returns whether a pager was started.
pub fn page(text: &str, env: &Env) -> bool {
    let (shell, flag, usual) = if cfg!(windows) {
        ("cmd", "/C", "more")
    } else {
        ("sh", "-c", "less")
    };
    let Some(pager) = env
        .get("PAGER")
        .or_else(|| super::find_program(usual, env).map(|_| usual))
    else {
        return false;
    };
    // The pager keeps stderr, from which `more` reads its keys.
    let mut command = Command::new(shell);
    command.args([flag, pager]).stdin(Stdio::piped());
    // These are git's settings for `less`: it shows colours, and leaves the text on the screen.
    command.env(
        "LESS",
        env.get("LESS")
            .map_or("FRX".into(), |own| format!("-R {own}")),
    );
    let Ok(mut pager) = command.spawn() else {
        return false;
    };
    // Ctrl-C is meant for the pager, which would otherwise go on reading the terminal behind the shell's prompt.
    _ = ctrlc::set_handler(|| {});
    // The user may quit the pager before the end, so a failed write is ignored.
    _ = pager
        .stdin
        .take()
        .map(|mut input| input.write_all(text.as_bytes()));
    pager
        .wait()
        .is_ok_and(|status| status.code() != Some(NOT_FOUND))
}
