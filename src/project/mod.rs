//! A project as it is stored, and the view of it that planning reads.

pub mod account;
pub mod config;
mod files;
mod host_files;
mod inputs;
pub mod payload;
pub mod policy;

pub use files::{Files, Revision};
pub use inputs::Inputs;
pub use payload::Payload;

use crate::disk::{Home, State, Tree};
use crate::document::blocks::Markdown;
use crate::document::json::strings_in;
use crate::hosts::{self, Detection, Host};
use crate::ledger::{Checkout, Ledger, Lock, Record, lock};

use crate::model::Kind;
use crate::model::pack::SKILLS_APART;
use crate::model::pack::folder_apart;
use crate::model::{
    CONFIG_PATH, Config, Env, Error, ErrorCode, LOCK_PATH, Part, Problem, Receipt, RelPath, Target,
};
use crate::text::{Text, is_blank};
use std::path::Path;
use std::sync::OnceLock;

/// Everything that does not depend on the project. Tests put a stub host or another payload here.
#[derive(Clone)]
pub struct World {
    pub env: Env,
    pub hosts: Vec<&'static dyn Host>,
    pub payload: Payload,
    /// Set under `--global`, where the user's own set-up is the project and `hosts` have their personal paths.
    pub home: Option<Home>,
    pub account: Option<account::Account>,
    /// The ids in the config whose host files are gone, and that this run takes out of the config.
    pub leaving: Vec<&'static str>,
}

impl World {
    /// Makes one account's personal set-up the project. `asked` names the account. Without it, the environment decides.
    pub fn go_home(&mut self, asked: Option<&str>, purpose: account::Purpose) -> Result<(), Error> {
        let texts = host_files::add_personal(&self.env, &mut self.hosts)?;
        let entered = account::enter(&self.env, &self.hosts, texts, asked, purpose)?;
        (self.env, self.hosts) = (entered.env, entered.hosts);
        (self.home, self.account) = (Some(entered.home), Some(entered.account));
        Ok(())
    }

    /// Returns this world with the hosts that the project and the user declare. A new world is leaked.
    fn with_hosts_of(&self, tree: &Tree) -> Result<&Self, Error> {
        let mut hosts = self.hosts.clone();
        if self.home.is_none() && !hosts.iter().any(|host| host.facts().is_internal) {
            host_files::add_projects(tree, &mut hosts)?;
            host_files::add_personal(&self.env, &mut hosts)?;
            host_files::add_former(tree, &mut hosts);
            host_files::add_former_mirrors(tree, &mut hosts);
            hosts.push(crate::hosts::personal::packs_apart());
        }
        if hosts.len() == self.hosts.len() {
            return Ok(self);
        }
        Ok(Box::leak(Box::new(Self {
            hosts,
            ..self.clone()
        })))
    }

    pub fn at(&self, root: &Path) -> Result<&Self, Error> {
        self.with_hosts_of(&Tree::new(root, &self.env))
    }

    pub fn state(&self, root: &Path) -> State {
        State::new(
            &self.env,
            self.account
                .as_ref()
                .map_or(root, |account| &account.own.identity),
        )
    }

    pub fn host(&self, id: &str) -> Option<&'static dyn Host> {
        self.hosts
            .iter()
            .copied()
            .find(|host| host.facts().id == id)
    }

    pub fn host_ids(&self) -> Vec<&'static str> {
        let all = self.hosts.iter().map(|host| host.facts());
        all.filter(|facts| !facts.is_former && !facts.is_internal)
            .map(|facts| facts.id)
            .chain(self.leaving.iter().copied())
            .collect()
    }

    /// Like `at`, and accepts each unknown host in the config that the run `drops`, so that deleting a host file does
    /// not block the command that removes the host.
    pub fn dropping(&self, root: &Path, drops: impl Fn(&str) -> bool) -> Result<&Self, Error> {
        let world = self.at(root)?;
        let text = Project::bare(world, root).text(&RelPath::from_trusted(CONFIG_PATH));
        // Opening the project reports a config that does not parse.
        let stored = crate::document::toml::parse(&text.unwrap_or_default()).unwrap_or_default();
        let known = world.host_ids();
        let named = ["tools", "from"]
            .into_iter()
            .flat_map(|key| strings_in(&stored[key]));
        let gone = named.filter(|id| !known.contains(id) && drops(id));
        let leaving = Vec::from_iter(gone.map(|id| &*id.to_owned().leak()));
        if leaving.is_empty() {
            return Ok(world);
        }
        Ok(Box::leak(Box::new(Self {
            leaving,
            ..world.clone()
        })))
    }
}

pub struct Project<'a> {
    pub world: &'a World,
    pub tree: Tree,
    pub state: State,
    /// Whether there is a config. Without one, the config is the default.
    pub exists: bool,
    pub config: Config,
    pub lock: Option<Lock>,
    ledger: OnceLock<Ledger>,
    past_hosts: host_files::PastHosts,
}

impl<'a> Project<'a> {
    /// Opens a folder without reading its config, for commands that must work while the config is broken.
    pub fn bare(world: &'a World, root: &Path) -> Self {
        let tree = world.home.as_ref().map_or_else(
            || Tree::new(root, &world.env),
            |home| Tree::of_home(home, &world.env),
        );
        let state = world.state(root);
        Self {
            world,
            tree,
            state,
            exists: false,
            config: Config::default(),
            lock: None,
            ledger: OnceLock::new(),
            past_hosts: host_files::PastHosts::default(),
        }
    }

    pub fn open(world: &'a World, root: &Path) -> Result<Self, Error> {
        Self::read_stores(Self::bare(world, root))
    }

    /// Opens the project as git's index has it.
    pub fn staged(world: &'a World, root: &Path) -> Result<Self, Error> {
        Self::read_stores(Self {
            tree: Tree::staged(root, &world.env)?,
            ..Self::bare(world, root)
        })
    }

    fn read_stores(mut bare: Self) -> Result<Self, Error> {
        // One cached listing of the root answers the dozens of later look-ups of hosts' files.
        _ = bare.tree.list(&RelPath::ROOT);
        let world = bare.world.with_hosts_of(&bare.tree)?;
        bare.world = world;
        let config = bare.read(CONFIG_PATH, ErrorCode::ConfigInvalid, |text| {
            Ok((config::parse(text, &world.host_ids())?, is_blank(text)))
        })?;
        let exists = config.is_some();
        let (config, is_emptied) = config.unwrap_or_default();
        let lock = bare.read(LOCK_PATH, ErrorCode::LockInvalid, |text| {
            lock::parse(text, bare.checkout(&config))
        })?;
        let project = Self {
            exists,
            config,
            lock,
            ..bare
        };
        if is_emptied {
            project.refuse_emptied_config()?;
        }
        Ok(project)
    }

    /// Returns the folder in which the skills of packs are installed.
    pub fn pack_skills(&self) -> RelPath {
        let account = self.world.account.as_ref();
        let is_first = account.filter(|account| account.further_name.is_none());
        let mut pinned = self
            .lock
            .iter()
            .flat_map(|lock| lock.ledger.pins.files.keys());
        let is_apart = is_first.is_some_and(|account| {
            account.has_siblings || pinned.any(|file| file.path.inside(SKILLS_APART).is_some())
        });
        RelPath::from_trusted(if is_apart {
            SKILLS_APART
        } else {
            hosts::BASELINE_SKILLS
        })
    }

    /// Refuses an empty config if hosts or packs have files here. It chooses none of them, so a run
    /// would remove those files.
    fn refuse_emptied_config(&self) -> Result<(), Error> {
        let is_of_a_host = |(target, receipt): (&Target, &Receipt)| {
            target.path.inside(hosts::BASELINE_SKILLS).is_none() && !receipt.is_adopted()
        };
        if !self.ledger().iter().any(is_of_a_host) && self.ledger().pins.packs.is_empty() {
            return Ok(());
        }
        let path = self.tree.show(&RelPath::from_trusted(CONFIG_PATH));
        let fix = "restore it from version control, or write `tools = []` in it if you want no host-specific files";
        let message =
            format!("{path}:1: it is empty, which may mean that the file is damaged ({fix})");
        Err(Error::new(ErrorCode::ConfigInvalid, message))
    }

    fn read<T>(
        &self,
        path: &str,
        code: ErrorCode,
        parse: impl Fn(&str) -> Result<T, Problem>,
    ) -> Result<Option<T>, Error> {
        let file = RelPath::from_trusted(path);
        let path = self.tree.show(&file);
        let content = self
            .tree
            .resolve(&file)
            .and_then(|real| self.tree.read(&real));
        let Some(content) = content.map_err(|fault| Error::new(code, format!("{path} {fault}")))?
        else {
            return Ok(None);
        };
        let parsed = Text::decode(&content.bytes).and_then(|text| parse(&text.lf));
        parsed.map(Some).map_err(|Problem { line, cause, fix }| {
            Error::new(code, format!("{path}:{line}: {cause} ({fix})"))
        })
    }

    /// Returns what the lock and the local record need to know about this checkout under `config`.
    pub fn checkout<'c>(&'c self, config: &'c Config) -> Checkout<'c> {
        Checkout {
            tree: &self.tree,
            hosts: &self.world.hosts,
            from: &config.from,
            is_local: config.local,
        }
    }

    /// Returns the pins and receipts as they are stored, for a command that writes nothing.
    pub fn ledger(&self) -> &Ledger {
        self.ledger.get_or_init(|| {
            let local = Record::peek(self.checkout(&self.config), &self.state);
            Ledger::for_reading(&self.lock.clone().unwrap_or_default(), local)
        })
    }

    /// Returns the hosts that `config` chooses, in the registry's order.
    pub fn hosts_of(&self, config: &Config) -> Vec<&'static dyn Host> {
        self.world
            .hosts
            .iter()
            .copied()
            .filter(|host| config.tools.iter().any(|id| id == host.facts().id))
            .collect()
    }

    pub fn text(&self, path: &RelPath) -> Option<String> {
        let content = self.tree.read(&self.tree.resolve(path).ok()?).ok()??;
        Text::lf_of(&content.bytes)
    }

    pub fn detect_host(&self, flag: Option<&str>) -> Detection {
        let World { hosts, env, .. } = self.world;
        hosts::detect(hosts, flag, self.config.host.as_deref(), env, |path| {
            self.is_users(path)
        })
    }

    pub fn hosts_with_own_files(&self) -> Vec<&'static dyn Host> {
        let hosts = self.world.hosts.iter().copied();
        hosts
            .filter(|host| {
                host.facts()
                    .own_paths
                    .iter()
                    .any(|path| self.is_users(path))
            })
            .collect()
    }

    /// Whether a file or folder holds anything that agentlay did not write.
    fn is_users(&self, path: &str) -> bool {
        let is_users_file = |path: &RelPath| {
            let is_made = |(target, receipt): (&Target, &Receipt)| match target.part {
                Part::File => receipt.provenance.is_derived(),
                _ => receipt.made_the_file() && receipt.provenance.is_derived(),
            };
            // A host may put a `.gitignore` beside agentlay's files.
            path.name() != ".gitignore" && !self.ledger().in_file(path).any(is_made)
        };
        let path = RelPath::from_trusted(path);
        match self.text(&path).map(Markdown::parse) {
            Some(document) => {
                is_users_file(&path)
                    && document.ok().is_none_or(|found| {
                        found.blocks.is_empty() || found.has_text_outside_blocks()
                    })
            }
            None => self.tree.resolve(&path).is_ok_and(|real| {
                self.tree
                    .files_below(&real)
                    .iter()
                    .flatten()
                    .any(is_users_file)
            }),
        }
    }
}

impl Project<'_> {
    /// Returns the path in `folder_apart` at which a pack's entry is installed instead of `usual`, which is in Claude
    /// Code's folder. Once an entry is there, it stays there.
    pub fn pack_path_apart(&self, kind: Kind, usual: &RelPath) -> Option<RelPath> {
        let folder = self
            .world
            .host("claude")?
            .facts()
            .entry_folder(kind)?
            .folder;
        let apart = RelPath::from_trusted(folder_apart(kind)?).child(usual.inside(folder)?);
        let is_private = |path: &RelPath| self.tree.is_private(path);
        let is_pinned = |path: &RelPath| self.ledger().pins.files.contains_key(&Target::file(path));
        let is_needed = || {
            !self.config.local
                && is_private(&RelPath::from_trusted(folder).child("-.md"))
                && is_private(usual)
                && !is_private(&apart)
                // A clone first gets a missing file back where it was, with any edit that its copies hold.
                && (self.tree.node(usual).is_some() || !is_pinned(usual))
        };
        (self.world.home.is_none() && (is_pinned(&apart) || is_needed())).then_some(apart)
    }
}
