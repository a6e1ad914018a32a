//! The project's choices.

use super::{Code, RelPath};

pub const CONFIG_PATH: &str = ".agents/agentlay.toml";

/// The choices in `.agents/agentlay.toml`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
pub struct Config {
    /// The hosts that get a profile.
    #[cfg_attr(test, schemars(default))]
    pub tools: Vec<String>,
    /// The hosts whose own rules, subagents, commands and servers are sources.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    pub from: Vec<String>,
    /// The instruction file that the others mirror.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub source: Option<RelPath>,
    /// Paths (as in .gitignore) and catalog entries (`skill:NAME`) that agentlay leaves alone.
    #[cfg_attr(test, schemars(default))]
    pub exclude: Vec<String>,
    /// The host that `wire` and `doctor` assume.
    pub host: Option<String>,
    /// Whether the phase skills and the reviewer are installed.
    #[cfg_attr(test, schemars(with = "Option<bool>"))]
    pub phases: bool,
    /// The folder of work items.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub work_dir: RelPath,
    /// Finding codes that are not reported.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    pub ignore: Vec<Code>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            tools: Vec::new(),
            from: vec!["claude".into()],
            source: None,
            exclude: Vec::new(),
            host: None,
            phases: true,
            work_dir: RelPath::from_trusted("docs/work"),
            ignore: Vec::new(),
        }
    }
}
