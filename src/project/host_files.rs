//! Finding the host files of a project and of its user.

use super::Files;
use super::account::Texts;
use crate::disk::RECORD_FOLDER;
use crate::disk::{Node, ReadError, Tree, names_in_user_folder, read_user_file};
use crate::document::blocks::{Kind, Markdown};
use crate::hosts::custom::{self, Author, HOST_FILES};
use crate::hosts::{BASELINE_SKILLS, Facts, Host, Hosts};
use crate::model::LOCK_PATH;
use crate::model::{Bytes, Env, Error, ErrorCode, Problem, RelPath};
use crate::text::Text;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

/// Each host adds to the cost of every run, so a clone must not bring thousands.
const MAX_HOSTS: usize = 64;
const MAX_FILE_BYTES: usize = 64 << 10;

fn refusal(shown: &str, Problem { line, cause, fix }: Problem) -> Error {
    Error::new(
        ErrorCode::ConfigInvalid,
        format!("{shown}:{line}: {cause} ({fix})"),
    )
}

fn unreadable(shown: &str, error: &ReadError) -> Error {
    Error::new(ErrorCode::ConfigInvalid, format!("{shown} {error}"))
}

/// Returns the id of the host that a file of this name declares, or `None` if it is not a host file.
fn id_of(name: &str) -> Option<&str> {
    let (id, extension) = name.rsplit_once('.')?;
    (extension.eq_ignore_ascii_case("toml") && !id.starts_with('.')).then_some(id)
}

fn parse(
    id: &str,
    bytes: &[u8],
    author: Author,
    others: &Hosts,
) -> Result<(&'static Facts, String), Problem> {
    if bytes.len() > MAX_FILE_BYTES
        || others.iter().filter(|host| host.facts().is_custom).count() >= MAX_HOSTS
    {
        let cause = format!(
            "the limit is {MAX_HOSTS} host files, of {} KiB each",
            MAX_FILE_BYTES >> 10
        );
        return Err(Problem::new(
            1,
            cause,
            "remove the host files or settings that you do not use",
        ));
    }
    let text = Text::decode(bytes)?.lf;
    Ok((custom::parse(id, &text, author, others)?, text))
}

/// Adds the hosts declared in the user's config folder. If the project declares the same id, the project's file wins.
pub fn add_personal(env: &Env, hosts: &mut Vec<&'static dyn Host>) -> Result<Texts, Error> {
    let mut texts = Texts::new();
    let Some(folder) = env.config_folder().map(|folder| folder.join("hosts")) else {
        return Ok(texts);
    };
    for name in
        names_in_user_folder(&folder).map_err(|error| unreadable(&env.shorten(&folder), &error))?
    {
        let is_the_projects = |id: &&str| {
            hosts
                .iter()
                .any(|host| host.facts().is_custom && host.facts().id == *id)
        };
        let Some(id) = id_of(&name).filter(|id| !is_the_projects(id)) else {
            continue;
        };
        let (path, shown) = (folder.join(&name), env.shorten(&folder.join(&name)));
        if let Some((_, content)) =
            read_user_file(&path).map_err(|error| unreadable(&shown, &error))?
        {
            let (facts, text) = parse(id, &content.bytes, Author::User, hosts)
                .map_err(|problem| refusal(&shown, problem))?;
            hosts.push(facts);
            texts.insert(id.to_owned(), text);
        }
    }
    Ok(texts)
}

/// Finds the first link at or below `path` that would lead a write outside the places where the host may write.
fn stray_link(tree: &Tree, facts: &Facts, path: &RelPath, hosts: &Hosts) -> Option<RelPath> {
    let is_within = |real: &RelPath| {
        let mut names = hosts
            .iter()
            .flat_map(|host| host.facts().reads())
            .chain(facts.instructions.own);
        let is_a_page = facts.instructions.own.contains(&path.as_str())
            && names.any(|name| *name == real.as_str());
        // A skills folder may link to the neutral skills, and then the host needs no copies.
        let is_a_skill = facts
            .skills
            .folders
            .iter()
            .any(|folder| path.inside(folder).is_some())
            && real.inside(BASELINE_SKILLS).is_some();
        real == path || real.inside(&format!(".{}", facts.id)).is_some() || is_a_page || is_a_skill
    };
    match tree.resolve(path) {
        Ok(real) if !is_within(&real) => Some(path.clone()),
        Err(ReadError::Outside) => Some(path.clone()),
        Ok(real) if real == *path && tree.node(path) == Some(Node::Folder) => {
            let listing = tree.list(path).ok()?;
            let mut below = listing.iter().filter(|(_, node)| *node != Node::File);
            below.find_map(|(name, _)| stray_link(tree, facts, &path.child(name), hosts))
        }
        // The folder behind a link may have links of its own.
        Ok(real)
            if real.inside(BASELINE_SKILLS).is_none()
                && real != *path
                && path.inside(real.as_str()).is_none()
                && tree.node(&real) == Some(Node::Folder) =>
        {
            Some(path.clone())
        }
        _ => None,
    }
}

/// Adds the hosts in `.agents/hosts`.
pub fn add_projects(tree: &Tree, hosts: &mut Vec<&'static dyn Host>) -> Result<(), Error> {
    let folder = RelPath::from_trusted(HOST_FILES);
    // The listing of `.agents` is needed anyway, and saves a look-up of a folder that few projects have.
    let above = tree
        .resolve(&folder.parent())
        .and_then(|real| tree.list(&real));
    if above.is_ok_and(|listing| listing.iter().all(|(name, _)| name != folder.name())) {
        return Ok(());
    }
    let listing = match tree.resolve(&folder).and_then(|real| tree.list(&real)) {
        Err(error) if error.may_hide_a_file() || error == ReadError::Outside => {
            return Err(unreadable(HOST_FILES, &error));
        }
        listing => listing.unwrap_or_default(),
    };
    for (id, path) in listing
        .iter()
        .filter_map(|(name, _)| Some((id_of(name)?, folder.child(name))))
    {
        let content = tree.resolve(&path).and_then(|real| tree.read(&real));
        let Some(content) = content.map_err(|error| unreadable(path.as_str(), &error))? else {
            continue;
        };
        let (facts, text) = parse(id, &content.bytes, Author::Project, hosts)
            .map_err(|problem| refusal(path.as_str(), problem))?;
        for (keys, place) in custom::written_paths(facts) {
            if let Some(link) = stray_link(tree, facts, &RelPath::from_trusted(place), hosts) {
                let line = custom::line_of(&text, &Vec::from_iter(keys.split('.')));
                let cause =
                    format!("a link leads {link} to another place, where this host may not write");
                return Err(refusal(
                    path.as_str(),
                    Problem::new(line, cause, "replace the link with a plain file or folder"),
                ));
            }
        }
        hosts.push(facts);
    }
    Ok(())
}

/// The versions of the project's host files that were read from git, by their text. A version that is invalid is `None`.
#[derive(Default)]
pub struct PastHosts(Mutex<HashMap<(&'static str, Bytes), Option<&'static Facts>>>);

impl PastHosts {
    /// Returns `hosts` as the project's host files declared them at the revision of `files`.
    pub fn at(&self, files: Files, hosts: &Hosts) -> Vec<&'static dyn Host> {
        let mut then = Vec::new();
        for host in hosts {
            let id = host.facts().id;
            let past = || {
                let bytes = files.read(&custom::file_of(id)).ok()??;
                let read = || Some(parse(id, &bytes, Author::Project, &then).ok()?.0);
                let mut known = self.0.lock().ok()?;
                *known.entry((id, bytes.clone())).or_insert_with(read)
            };
            match host.facts().is_custom.then(past).flatten() {
                Some(facts) => then.push(facts),
                None => then.push(*host),
            }
        }
        then
    }
}

/// Gives the last custom host the root's mirrors that no host reads, as `unread`. An earlier version of a host file
/// named those mirrors, and `sync` must remove them.
pub fn add_former_mirrors(tree: &Tree, hosts: &mut [&'static dyn Host]) {
    let Some(last) = hosts.iter().rposition(|host| host.facts().is_custom) else {
        return;
    };
    let is_known = |name: &str| {
        let mut all = hosts.iter().map(|host| host.facts());
        all.any(|facts| {
            [
                facts.reads(),
                facts.instructions.unread,
                facts.instructions.sources,
            ]
            .concat()
            .contains(&name)
        })
    };
    let is_a_mirror = |name: &str| {
        let text = tree
            .read(&RelPath::ROOT.child(name))
            .ok()
            .flatten()
            .and_then(|file| Text::lf_of(&file.bytes));
        let has_the_block = |text| {
            Markdown::parse(text)
                .is_ok_and(|page| page.blocks.iter().any(|block| block.kind == Kind::Mirror))
        };
        text.filter(|text| text.contains("agentlay:begin mirror "))
            .is_some_and(has_the_block)
    };
    let listing = tree.list(&RelPath::ROOT).unwrap_or_default();
    let pages = listing
        .iter()
        .filter(|(name, node)| *node == Node::File && name.ends_with(".md"));
    let former = Vec::from_iter(
        pages
            .filter(|(name, _)| !is_known(name) && is_a_mirror(name))
            .map(|(name, _)| &*name.clone().leak()),
    );
    if !former.is_empty() {
        let mut facts = *hosts[last].facts();
        facts.instructions.unread = former.leak();
        hosts[last] = &*Box::leak(Box::new(facts));
    }
}

/// Adds each host whose file is gone while the lock or the local record still names outputs in its folder.
pub fn add_former(tree: &Tree, hosts: &mut Vec<&'static dyn Host>) {
    // Read past the tree, which would take a later write of the record for somebody else's change. A failed read is
    // ignored here, because the ledger reports it.
    let read = |path: &str| Some(read_user_file(&tree.root().join(path)).ok()??.1);
    let files = Vec::from_iter(
        [LOCK_PATH, &format!("{RECORD_FOLDER}/receipts")]
            .into_iter()
            .filter_map(read),
    );
    let lines = files
        .iter()
        .filter_map(|file| std::str::from_utf8(&file.bytes).ok())
        .flat_map(str::lines);
    let ids: BTreeSet<&str> = lines
        .flat_map(|line| line.split("\".").skip(1))
        .filter_map(|path| Some(path.split_once('/')?.0))
        .collect();
    for id in ids.into_iter().take(MAX_HOSTS) {
        let is_known = id == "agents" || hosts.iter().any(|host| host.facts().id == id);
        if !is_known
            && let Ok(facts) = custom::parse(
                id,
                &format!("name = {}", Value::from(id)),
                Author::Project,
                hosts,
            )
        {
            let is_linked = stray_link(
                tree,
                facts,
                &RelPath::from_trusted(&format!(".{id}")),
                hosts,
            )
            .is_some();
            let former = Box::leak(Box::new(Facts {
                is_former: true,
                ..*facts
            }));
            if !is_linked {
                hosts.push(former);
            }
        }
    }
}
