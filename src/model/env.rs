//! The environment variables of a run.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The process environment, read once so that the layers below `cli` stay testable.
#[derive(Clone, Debug, Default)]
pub struct Env(BTreeMap<OsString, OsString>);

impl Env {
    pub fn new(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let fold = |(name, value): (OsString, OsString)| match cfg!(windows) {
            true => (name.to_ascii_uppercase(), value),
            false => (name, value),
        };
        let set = variables.into_iter().filter(|(_, value)| !value.is_empty());
        Self(set.map(fold).collect())
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str()
    }

    pub fn without<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Self {
        let mut rest = self.clone();
        for name in names {
            rest.0.remove(OsStr::new(name));
        }
        rest
    }

    pub fn with(&self, variables: impl IntoIterator<Item = (String, PathBuf)>) -> Self {
        let mut all = self.clone();
        all.0.extend(
            variables
                .into_iter()
                .map(|(name, path)| (name.into(), path.into())),
        );
        all
    }

    /// Returns the folder of agentlay's personal config. The XDG specification says to ignore a relative path.
    pub fn config_folder(&self) -> Option<PathBuf> {
        let named = self
            .path("XDG_CONFIG_HOME")
            .filter(|path| path.is_absolute());
        Some(
            named
                .or_else(|| Some(self.home()?.join(".config")))?
                .join("agentlay"),
        )
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(OsStr::new(name)).map(PathBuf::from)
    }

    /// Returns the home folder as hosts see it. On Windows they ignore `HOME`, which a shell may have set.
    pub fn home(&self) -> Option<PathBuf> {
        let profile = || self.path("USERPROFILE");
        let on_windows = cfg!(windows).then(profile).flatten();
        on_windows.or_else(|| self.path("HOME")).or_else(profile)
    }

    /// The folder that `variable` names, else `fallback` under home.
    pub fn folder(&self, variable: &str, fallback: &str) -> Option<PathBuf> {
        self.path(variable)
            .or_else(|| Some(self.home()?.join(fallback)))
    }

    /// A path outside the project, as output shows it.
    pub fn shorten(&self, path: &Path) -> String {
        match self.home().and_then(|home| path.strip_prefix(home).ok()) {
            Some(rest) => format!("~/{}", with_slashes(rest)),
            None => with_slashes(path),
        }
    }
}

/// Returns a path with forward slashes, so that output is the same on every platform.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
