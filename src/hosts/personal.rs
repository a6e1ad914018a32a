//! The hosts as `--global` sees them: the same dialects, with personal files in place of project files.
//!
//! A file is identified by its default path relative to the home folder, so that a lock works on any machine. Its
//! `Place` gives the real location.

use super::guards::Setting;
use super::*;
use crate::guards::powers::ToolAccess;
use crate::model::Ability;
use crate::model::pack::{SKILLS_APART, folder_apart};
use crate::model::{Env, RelPath, SERVERS_PATH};
use std::path::PathBuf;
use std::sync::LazyLock;

/// One personal file or folder of a host.
#[derive(Clone)]
pub struct Place {
    /// The default path, relative to the home folder.
    pub path: RelPath,
    pub host: &'static Facts,
    /// The path as it is written in the host's file.
    spelled: &'static str,
}

impl Place {
    pub fn under(&self, env: &Env) -> Option<PathBuf> {
        self.host.personal_path(env, self.spelled)
    }

    /// Returns the default path and the real one, if an environment variable has moved this place.
    pub fn mount(&self, env: &Env) -> Option<(RelPath, PathBuf)> {
        let usual = env.home().map(|home| self.path.under(&home));
        Some((
            self.path.clone(),
            self.under(env)
                .filter(|real| Some(real) != usual.as_ref())?,
        ))
    }
}

/// Returns the environment variables that switch a host to another account.
pub fn account_variables() -> Vec<&'static str> {
    super::registry()
        .into_iter()
        .filter_map(|host| host.facts().home.account_variable())
        .collect()
}

struct Personal {
    host: &'static dyn Host,
    facts: Facts,
}

/// Converts one host's personal paths to paths relative to the home folder, and records each as a `Place`.
struct HomePathMapper<'a> {
    facts: &'static Facts,
    env: &'a Env,
    places: &'a mut Vec<Place>,
    /// Whether a skills folder that the host reads is outside the current account.
    is_foreign: &'a dyn Fn(&str) -> bool,
}

impl HomePathMapper<'_> {
    fn path(&mut self, personal: &'static str) -> &'static str {
        let usual = match personal.strip_prefix("~/") {
            Some(rest) => RelPath::from_trusted(rest),
            None => RelPath::from_trusted(self.facts.home.default).child(personal),
        };
        self.places.push(Place {
            path: usual.clone(),
            host: self.facts,
            spelled: personal,
        });
        usual.as_str().to_owned().leak()
    }

    fn paths(&mut self, personal: &[&'static str]) -> &'static [&'static str] {
        Vec::from_iter(personal.iter().map(|path| self.path(path))).leak()
    }

    fn entries<F>(&mut self, folder: Option<EntryFolder<F>>) -> Option<EntryFolder<F>> {
        let folder = folder.filter(|folder| !folder.personal.is_empty())?;
        Some(EntryFolder {
            folder: self.path(folder.personal),
            alias: "",

            ..folder
        })
    }

    fn facts(&mut self) -> Facts {
        let facts = self.facts;
        let is_moved = facts.leaves_neutral_home
            && self.env.folder(facts.home.variable, facts.home.default)
                != self.env.home().map(|home| home.join(facts.home.default));
        let mut skills = facts.skills.personal.to_vec();
        skills.retain(|folder| {
            !(is_moved && folder.ends_with(BASELINE_SKILLS) || (self.is_foreign)(folder))
        });
        let folders = self.paths(&skills);
        let own = self.paths(facts.instructions.personal.get(..1).unwrap_or_default());
        let mut unshared = facts.instructions.unshared.to_vec();
        unshared.retain(|path| path.starts_with("~/"));
        let unshared = self.paths(&unshared);
        let (servers, key) = facts.personal_servers();
        let settings = facts.settings.filter(|_| !servers.is_empty());
        let settings = settings.map(|settings| Settings {
            files: self.paths(servers),
            servers_key: Some(key),
            always: false,
            ..settings
        });
        let subagents = self.entries(facts.subagents);
        let commands = self.entries(facts.commands);
        let rules = self.entries(facts.rules);
        let is_beside =
            |folder: &str, file: &&str| RelPath::split(folder).0 == RelPath::split(file).0;
        let is_its_own = |folder: &&&str| {
            **folder != BASELINE_SKILLS
                && (folders.len() == 1 || own.iter().any(|file| is_beside(folder, file)))
        };
        let mut own_paths = own.to_vec();
        own_paths.extend(folders.iter().filter(is_its_own));
        own_paths.extend(settings.iter().flat_map(|settings| settings.files));
        let entry_folders = [
            subagents.map(|it| it.folder),
            commands.map(|it| it.folder),
            rules.map(|it| it.folder),
        ];
        own_paths.extend(entry_folders.into_iter().flatten());
        let configs = self.paths(facts.configs.personal);
        let beside = facts
            .policy_files
            .iter()
            .filter(|file| file.starts_with("./"));
        let mut policy_files = Vec::new();
        if !facts.policy_files.is_empty() {
            let own = self.paths(facts.personal_settings().as_slice());
            policy_files.extend(own);
            let files = settings
                .filter(|_| configs.is_empty() && facts.personal_policy.is_none())
                .map_or(configs, |settings| settings.files);
            policy_files.extend(files.iter().chain(beside).copied());
        }
        Facts {
            policy_files: policy_files.leak(),
            personal_policy: None,
            fallback_settings: None,
            own_paths: own_paths.leak(),
            instructions: Instructions {
                own,
                imports: facts.instructions.imports,
                outranks_baseline: facts.instructions.outranks_baseline,
                personal: facts.instructions.personal,
                unshared,
                ..Instructions::BASE
            },
            skills: Skills {
                folders: match folders {
                    [] => Skills::BASE.folders,
                    _ => folders,
                },
                ..facts.skills
            },
            subagents,
            commands,
            rules,
            settings,
            configs: Configs {
                project: configs,
                ..facts.configs
            },
            is_baseline: false,
            also_reads: &[],
            only_read: &[],
            hook: None,
            guards: None,
            with_personal_kinds: None,
            first_step: None,
            ..*facts
        }
    }
}

/// Returns the pseudo-host for the sources beside agentlay's personal config. The file of servers is in Claude Code's
/// dialect, so Claude Code's rules on servers apply to it.
fn own_sources(claude: &Personal, is_a_further_account: bool) -> Personal {
    let settings = claude.facts.settings.map(|settings| Settings {
        files: &[SERVERS_PATH],
        personal: &[],
        ..settings
    });
    let facts = Facts {
        id: "agentlay",
        name: "agentlay",
        code: claude.facts.code,
        is_internal: true,
        only_read: &[Kind::Mcp],
        policy_files: claude.facts.policy_files,
        settings,
        skills: match is_a_further_account {
            true => Skills::BASE,
            false => Skills {
                folders: &[SKILLS_APART],
                ..Skills::BASE
            },
        },
        ..Facts::default()
    };
    Personal {
        host: claude.host,
        facts,
    }
}

/// Returns the pseudo-host for the entries in `folder_apart`, which are in Claude Code's dialect and under its rules.
pub fn packs_apart() -> &'static dyn Host {
    fn apart<F>(entries: Option<EntryFolder<F>>, kind: Kind) -> Option<EntryFolder<F>> {
        Some(EntryFolder {
            folder: folder_apart(kind)?,
            alias: "",
            personal: "",
            config_keys: &[],
            ..entries?
        })
    }
    static HOST: LazyLock<Personal> = LazyLock::new(|| {
        let host: &dyn Host = &claude::Claude;
        let own = host.facts();
        let facts = Facts {
            id: "agentlay",
            name: own.name,
            code: own.code,
            is_internal: true,
            only_read: &[Kind::Subagent, Kind::Command, Kind::Rule],
            policy_files: own.policy_files,
            subagents: apart(own.subagents, Kind::Subagent),
            commands: apart(own.commands, Kind::Command),
            rules: apart(own.rules, Kind::Rule),
            ..Facts::default()
        };
        Personal { host, facts }
    });
    &*HOST
}

/// Returns the personal version of each host, and all their places. The hosts are leaked, so that they are `'static`
/// like the built-in ones. An additional account does not use the shared `~/.agents/skills`.
pub fn registry(
    env: &Env,
    hosts: &super::Hosts,
    is_a_further_account: bool,
) -> (Vec<&'static dyn Host>, Vec<Place>) {
    // A host that reads another host's skills looks in their default location, even if a variable has moved them.
    let is_moved_by_its_owner = |folder: &str| {
        let owns = |home: &HomeFolder| {
            folder
                .strip_prefix("~/")
                .and_then(|rest| rest.strip_prefix(home.default))
                .is_some_and(|rest| rest.starts_with('/'))
        };
        let mut homes = hosts.iter().map(|host| host.facts().home);
        homes.any(|home| {
            owns(&home)
                && home.account_variable().is_some()
                && home.folder(env) != env.home().map(|top| top.join(home.default))
        })
    };
    let is_foreign = |folder: &str| {
        is_a_further_account && folder.ends_with(BASELINE_SKILLS) || is_moved_by_its_owner(folder)
    };
    let (mut all, mut places) = (Vec::new(), Vec::new());
    for host in hosts.iter().copied() {
        let facts = HomePathMapper {
            facts: host.facts().whole(),
            env,
            places: &mut places,
            is_foreign: &is_foreign,
        }
        .facts();
        let personal = Personal { host, facts };
        if facts.code == Some(super::registry::Code::Claude) {
            all.insert(0, own_sources(&personal, is_a_further_account));
        }
        all.push(personal);
    }
    let all: &[Personal] = all.leak();
    (all.iter().map(|host| host as &dyn Host).collect(), places)
}

impl Host for Personal {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn load(&self, context: &mut Context) {
        self.host.load(context)
    }

    fn extensions(&self, start: &super::context::Start) -> Vec<RelPath> {
        self.host.extensions(start)
    }

    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        self.host.rejects_skill(page)
    }

    fn rejects_entry(&self, kind: Kind, file: &ConfigFile) -> Option<Rejection> {
        self.host.rejects_entry(kind, file)
    }

    fn remarks_on(&self, kind: Kind, page: &Page) -> Vec<super::Remark> {
        self.host.remarks_on(kind, page)
    }

    fn rejects_server(&self, name: &str, entry: &Value) -> Option<String> {
        self.host.rejects_server(name, entry)
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        self.host.dialect()
    }

    fn write_rule(&self, rule: &Rule) -> Option<Translation> {
        self.host.write_rule(rule)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        self.host.write_subagent(agent)
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        self.host.write_command(command)
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        self.host.write_personal_server(server)
    }

    fn narrow_server(&self, path: &RelPath, name: &str, access: &ToolAccess) -> Vec<Setting> {
        self.host.narrow_server(path, name, access)
    }

    fn hide_skill(&self, path: &RelPath, name: &str, callers: Callers) -> Option<Setting> {
        self.host.hide_skill(path, name, callers)
    }

    fn knows_no_tool_of(&self, subagent: &Page) -> bool {
        self.host.knows_no_tool_of(subagent)
    }

    fn second_tools(&self) -> &'static [(Ability, &'static str)] {
        self.host.second_tools()
    }

    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        self.host.mend(file)
    }
}
