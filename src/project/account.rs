//! Which account's personal set-up a run works on, and which places that account shares with another.

mod folders;
mod further;
mod host_texts;

pub use further::is_same_place;
pub use host_texts::Texts;

use crate::disk::{Home, real_path};
use crate::hosts::personal::{self, Place};
use crate::hosts::{BASELINE_SKILLS, Host, Hosts};
use crate::model::{Env, Error, RecordFile, with_slashes, words};
use folders::{HostFolders, variables_in, with_only};
use further::Variables;
use host_texts::HostTexts;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The name by which `--account` selects the first account, which is the one that was made without that option.
pub const FIRST: &str = "default";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The run may make an account, or add the folders that the variables name to one.
    SetUp,
    Use,
    /// The run to take back may be the one that removed the account, which the variables then identify.
    Undo,
    /// A host started the run, and passed on few or none of the user's environment variables.
    Launch,
}

#[derive(Clone)]
pub struct Account {
    /// The account's name, or `None` for the first account.
    pub further_name: Option<String>,
    pub has_siblings: bool,
    /// The places that another account uses too. They are neither read nor written.
    pub shared: Vec<Place>,
    /// The real paths of the other accounts' places.
    pub foreign: Vec<PathBuf>,
    /// The environment variables that `launch` needs to find this set-up.
    pub locating_variables: Vec<(String, String)>,
    file: PathBuf,
    is_stored: bool,
    /// The folders in which the set-up was made on this machine.
    pub own: HostFolders,
    pub current: HostFolders,
    pub host_texts: HostTexts,
}

/// The environment, hosts and home as one account sees them.
pub struct Entered {
    pub env: Env,
    pub hosts: Vec<&'static dyn Host>,
    pub home: Home,
    pub account: Account,
}

/// Returns the variables under which the first account was made on this machine, or `None` if it was not made here.
fn variables_of_first(env: &Env) -> Result<Option<Variables>, Error> {
    Ok(
        HostFolders::stored(env, &Home::new(env, Vec::new(), None)?)?
            .map(|stored| stored.variables),
    )
}

/// Returns the variables that a further account has after `init`: the stored ones, and each variable that is set to a
/// folder which no other account uses.
fn claimed(env: &Env, hosts: &Hosts, stored: Option<&Variables>, others: &[Env]) -> Variables {
    let is_taken = |variable: &str, folder: &PathBuf| {
        let homes = hosts
            .iter()
            .map(|host| host.facts().home)
            .filter(|home| home.account_variable() == Some(variable));
        let mut theirs =
            homes.flat_map(|home| others.iter().filter_map(move |other| home.folder(other)));
        theirs.any(|other| is_same_place(&other, folder))
    };
    let mut variables = stored.cloned().unwrap_or_default();
    variables.extend(
        variables_in(env)
            .into_iter()
            .filter(|(variable, folder)| !is_taken(variable, folder)),
    );
    variables
}

fn unknown(name: &str, accounts: &BTreeMap<String, Variables>) -> Error {
    let hint = words::suggestion(name, accounts.keys().map(String::as_str).chain([FIRST]));
    Error::usage(format!(
        "there is no account \"{name}\"{hint} (`agentlay init --global --account NAME` makes one)"
    ))
}

/// Refuses to launch a server of the first account for a host that runs under another account. This can happen because
/// some hosts read their default folder under every account, and find the first account's `launch` calls there.
fn refuse_a_stranger(
    env: &Env,
    hosts: &Hosts,
    accounts: &BTreeMap<String, Variables>,
) -> Result<(), Error> {
    let callers = hosts
        .iter()
        .map(|host| host.facts())
        .filter(|facts| facts.markers.iter().any(|marker| env.is_on(marker)));
    for (facts, (variable, _)) in callers.filter_map(|facts| Some((facts, facts.home.inner?))) {
        let is_in_use = |folders: &Variables| {
            folders
                .get(variable)
                .zip(env.path(variable))
                .is_some_and(|(own, set)| is_same_place(own, &set))
        };
        if let Some((other, _)) = accounts.iter().find(|(_, folders)| is_in_use(folders)) {
            return Err(Error::usage(format!(
                "{} runs under the account {other}, so it does not get a server of the account {FIRST}",
                facts.name
            )));
        }
    }
    Ok(())
}

pub fn enter(
    env: &Env,
    hosts: &Hosts,
    texts: Texts,
    asked: Option<&str>,
    purpose: Purpose,
) -> Result<Entered, Error> {
    let mut accounts = further::all(env)?;
    let name = match asked {
        Some(name) if !further::is_a_name(name) => {
            return Err(Error::usage(
                "an account's name has only lower-case letters, digits, `-` and `_`",
            ));
        }
        Some(name) => Some(name).filter(|name| *name != FIRST),
        None => further::picked(env, &accounts, &variables_in(env))?,
    };
    if purpose == Purpose::Launch && name.is_none() {
        refuse_a_stranger(env, hosts, &accounts)?;
    }
    let Some(name) = name.map(str::to_owned) else {
        let env =
            match asked.is_some() || purpose == Purpose::Launch && variables_in(env).is_empty() {
                true => with_only(env, &variables_of_first(env)?.unwrap_or_default()),
                false => env.clone(),
            };
        let mut entered = Entered::new(env, hosts, texts, None, !accounts.is_empty())?;
        // The shell's variables may pick another account, so a suggested command must name this one too.
        if asked.is_some() && !accounts.is_empty() {
            entered.home.flags += &format!(" --account {FIRST}");
        }
        return Ok(entered);
    };
    let may_be_gone =
        purpose == Purpose::SetUp || purpose == Purpose::Undo && !variables_in(env).is_empty();
    if !may_be_gone && !accounts.contains_key(&name) {
        return Err(unknown(&name, &accounts));
    }
    let (stored, first) = (
        accounts.remove(&name),
        variables_of_first(env)?.unwrap_or_default(),
    );
    let others = Vec::from_iter(
        accounts
            .values()
            .chain([&first])
            .map(|variables| with_only(env, variables)),
    );
    let variables = match stored {
        Some(stored) if purpose != Purpose::SetUp => stored,
        stored => claimed(env, hosts, stored.as_ref(), &others),
    };
    if variables.is_empty() {
        let names = personal::account_variables().join(", ");
        return Err(Error::usage(format!(
            "the account {name} needs a host folder that no other account uses; set one of {names} to such a folder"
        )));
    }
    let mut entered = Entered::new(with_only(env, &variables), hosts, texts, Some(name), true)?;
    entered.keep_apart_from(&others);
    Ok(entered)
}

impl Entered {
    fn new(
        env: Env,
        hosts: &Hosts,
        texts: Texts,
        further_name: Option<String>,
        has_siblings: bool,
    ) -> Result<Self, Error> {
        let file = folders::file_of(&env, &Home::new(&env, Vec::new(), further_name.as_deref())?);
        let host_texts = HostTexts::load(file.with_file_name("hosts.json"), texts);
        let (hosts, places) =
            personal::registry(&env, &host_texts.with_former(hosts), further_name.is_some());
        let home = Home::new(
            &env,
            places
                .iter()
                .filter_map(|place| place.mount(&env))
                .collect(),
            further_name.as_deref(),
        )?;
        let (stored, mut current) = (
            HostFolders::stored(&env, &home)?,
            HostFolders::of(&env, &home),
        );
        let is_stored = stored.is_some();
        let usual = || {
            further_name
                .is_none()
                .then(|| HostFolders::usual_if_used(&env, &home))?
        };
        let own = stored.or_else(usual).unwrap_or_else(|| current.clone());
        current.identity.clone_from(&own.identity);
        let moved = |(variable, usual): (&str, &str)| {
            let folder = env.path(variable).filter(|folder| {
                folder.is_absolute()
                    && Some(folder) != env.home().map(|home| home.join(usual)).as_ref()
            })?;
            Some((variable.to_owned(), with_slashes(&folder)))
        };
        // The first account stores its host folders in the state folder, and any other account
        // stores them in its config.
        let usual = with_only(&env, &Variables::new());
        let needs_the_state = further_name.is_none()
            && places
                .iter()
                .any(|place| place.under(&env) != place.under(&usual));
        let state = needs_the_state.then_some(("XDG_STATE_HOME", ".local/state"));
        let locating_variables = [("XDG_CONFIG_HOME", ".config")]
            .into_iter()
            .chain(state)
            .filter_map(moved)
            .collect();
        let shared = if further_name.is_some() {
            places
        } else {
            Vec::new()
        };
        let account = Account {
            further_name,
            has_siblings,
            shared,
            foreign: Vec::new(),
            locating_variables,
            file,
            is_stored,
            own,
            current,
            host_texts,
        };
        Ok(Self {
            env,
            hosts,
            home,
            account,
        })
    }

    /// Narrows `shared` to the places that no variable of the account moves, or that a link leads into another account.
    fn keep_apart_from(&mut self, others: &[Env]) {
        let (env, account) = (&self.env, &mut self.account);
        let real = |path: PathBuf| real_path(&path).unwrap_or(path);
        let movable = Vec::from_iter(
            account
                .shared
                .iter()
                .filter(|place| place.host.home.account_variable().is_some()),
        );
        let theirs = others
            .iter()
            .flat_map(|other| movable.iter().filter_map(move |place| place.under(other)));
        let foreign = Vec::from_iter(
            theirs
                .chain(env.home().map(|home| home.join(BASELINE_SKILLS)))
                .map(real),
        );
        let is_moved = |place: &Place| {
            place
                .host
                .home
                .account_variable()
                .is_some_and(|variable| env.path(variable).is_some())
        };
        let is_own = |place: &Place| {
            is_moved(place)
                && place
                    .under(env)
                    .map(real)
                    .is_some_and(|path| !foreign.iter().any(|other| path.starts_with(other)))
        };
        let own = Vec::from_iter(
            account
                .shared
                .iter()
                .filter(|place| is_own(place))
                .map(|place| place.path.clone()),
        );
        account.shared.retain(|place| !own.contains(&place.path));
        account.foreign = foreign;
    }
}

impl Account {
    pub fn name(&self) -> &str {
        self.further_name.as_deref().unwrap_or(FIRST)
    }

    /// Whether this machine has not run the account's set-up yet.
    pub fn is_new_here(&self) -> bool {
        !self.is_stored
    }

    /// Returns the value for the config's `folders`. Paths below home start with `~`, so that they suit any machine.
    pub fn folders_to_store(&self, env: &Env) -> BTreeMap<String, String> {
        let variables = self
            .current
            .variables
            .iter()
            .filter(|_| self.further_name.is_some());
        variables
            .map(|(name, folder)| (name.clone(), env.shorten(folder)))
            .collect()
    }

    /// Returns the write that records the current folders as the set-up's own, or `None` if they are recorded already.
    pub fn remembered(&self) -> Option<RecordFile> {
        let bytes = serde_json::to_vec(&self.current)
            .ok()
            .filter(|_| !self.is_stored || self.own != self.current)?;
        Some(RecordFile {
            path: self.file.clone(),
            bytes: Some(bytes.into()),
        })
    }

    pub fn forgotten(&self) -> RecordFile {
        RecordFile {
            path: self.file.clone(),
            bytes: None,
        }
    }
}
