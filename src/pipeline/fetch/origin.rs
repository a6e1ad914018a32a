//! Where a pack comes from, and which commit its ref means.

use crate::disk::{Refs, Remote, Snapshot, is_a_full_commit};
use crate::model::pack::PackChoice;
use crate::model::{Env, Error, ErrorCode, PackPin, pack_version, words};
use std::cell::OnceCell;
use std::path::PathBuf;

pub enum Origin<'a> {
    Folder(PathBuf),
    Repository(Remote<'a>, OnceCell<Refs>),
}

/// One revision of a pack. A plain folder has no commit.
#[derive(Clone, Default)]
pub struct Revision {
    pub commit: Option<String>,
    /// The commit's tag, if that tag is a version number.
    pub version: Option<String>,
}

impl Revision {
    pub fn of(pin: &PackPin) -> Self {
        Self {
            commit: pin.commit.clone(),
            version: pin.version.clone(),
        }
    }
}

pub fn unavailable(message: String) -> Error {
    Error::new(ErrorCode::PackUnavailable, message)
}

fn tags(refs: &Refs) -> impl Iterator<Item = &str> {
    refs.keys()
        .filter_map(|name| name.strip_prefix("refs/tags/"))
}

fn tagged(refs: &Refs, tag: &str) -> Option<Revision> {
    let commit = refs.get(&format!("refs/tags/{tag}"))?;
    Some(Revision {
        commit: Some(commit.clone()),
        version: pack_version::of_tag(tag).map(|_| tag.to_owned()),
    })
}

/// A commit, with the highest version that it is tagged as.
fn at(refs: &Refs, commit: &str) -> Revision {
    let is_its_tag = |tag: &&str| refs[&format!("refs/tags/{tag}")].starts_with(commit);
    let version = pack_version::newest(tags(refs).filter(is_its_tag), |_| true);
    Revision {
        commit: Some(commit.to_owned()),
        version: version.map(str::to_owned),
    }
}

fn not_found(refs: &Refs, choice: &PackChoice) -> Error {
    let what = match &choice.reference {
        None => "commit on its default branch".into(),
        Some(name) if pack_version::range(name).is_some() => {
            match pack_version::newest(tags(refs), |_| true) {
                Some(newest) => format!("tag in the range {name}; its newest version is {newest}"),
                None => format!(
                    "tag in the range {name}, since none of its tags is a version such as v1.2.0"
                ),
            }
        }
        Some(name) => {
            let names = refs.keys().filter_map(|name| name.splitn(3, '/').nth(2));
            format!("branch or tag \"{name}\"{}", words::suggestion(name, names))
        }
    };
    unavailable(format!("{} has no {what}", choice.source))
}

impl Origin<'_> {
    fn refs(&self) -> Result<Option<&Refs>, Error> {
        let Self::Repository(remote, refs) = self else {
            return Ok(None);
        };
        if refs.get().is_none() {
            _ = refs.set(remote.refs()?);
        }
        Ok(refs.get())
    }

    /// Splits `REF/PATH` after the longest branch or tag name that the remote has. If none matches, the first segment
    /// is taken as a commit.
    pub fn split_tree<'t>(&self, tree: &'t str) -> Result<(&'t str, &'t str), Error> {
        let refs = self.refs()?;
        let is_a_ref = |name: &str| {
            refs.is_some_and(|refs| {
                ["heads", "tags"]
                    .iter()
                    .any(|kind| refs.contains_key(&format!("refs/{kind}/{name}")))
            })
        };
        let ends = tree
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([tree.len()]);
        Ok(tree.split_at(
            ends.clone()
                .rfind(|end| is_a_ref(&tree[..*end]))
                .or(ends.min())
                .unwrap_or(0),
        ))
    }

    /// Resolves the pack's ref to a revision. If a tag has been moved or deleted since it was `pinned`, the pinned
    /// revision stays.
    pub(super) fn resolve(
        &self,
        choice: &PackChoice,
        pinned: Option<Revision>,
    ) -> Result<Revision, Error> {
        let name = choice.reference.as_deref().unwrap_or("HEAD");
        let is_a_commit = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_a_full_commit(name)
            && let Some(pinned) = pinned
        {
            return Ok(pinned);
        }
        let Some(refs) = self.refs()? else {
            return match &choice.reference {
                None => Ok(Revision::default()),
                Some(name) => Err(unavailable(format!(
                    "{} is not a git repository, so it has no ref {name}",
                    choice.source
                ))),
            };
        };
        let branch = refs.get(&format!("refs/heads/{name}")).or(refs.get(name));
        let found = match (tagged(refs, name), branch, pack_version::range(name)) {
            (Some(tag), ..) => pinned.or(Some(tag)),
            (_, Some(commit), _) => Some(at(refs, commit)),
            (.., Some(range)) => {
                let newest = pack_version::newest(tags(refs), |version| range.matches(version));
                let version = |tag: Option<&str>| tag.and_then(pack_version::of_tag);
                let stays = pinned.filter(|pinned| {
                    newest.is_some() && version(pinned.version.as_deref()) >= version(newest)
                });
                stays.or_else(|| tagged(refs, newest?))
            }
            _ if is_a_commit => pinned.or_else(|| Some(at(refs, &name.to_lowercase()))),
            _ => None,
        };
        found.ok_or_else(|| not_found(refs, choice))
    }

    /// The newest release, if that is newer than `version`.
    pub(super) fn release_after(&self, version: Option<&str>) -> Result<Option<Revision>, Error> {
        let (Some(version), Some(refs)) = (version.and_then(pack_version::of_tag), self.refs()?)
        else {
            return Ok(None);
        };
        let newest =
            pack_version::newest(tags(refs), |other| other.pre.is_empty() && *other > version);
        Ok(newest.and_then(|tag| tagged(refs, tag)))
    }

    /// Whether the pack follows new revisions without a change to the config, as it does for a branch, a range or
    /// a plain folder.
    pub(super) fn follows(&self, choice: &PackChoice) -> Result<bool, Error> {
        let (Some(name), Some(refs)) = (&choice.reference, self.refs()?) else {
            return Ok(true);
        };
        let is_a_branch = refs.contains_key(&format!("refs/heads/{name}")) || name == "HEAD";
        Ok(tagged(refs, name).is_none() && (is_a_branch || pack_version::range(name).is_some()))
    }

    pub(super) fn snapshot(
        &self,
        commit: Option<&str>,
        path: &str,
        env: &Env,
    ) -> Result<Snapshot, Error> {
        match (self, commit.unwrap_or_default()) {
            (Self::Folder(folder), _) => Snapshot::of_folder(folder, env),
            (Self::Repository(remote, _), commit) if is_a_full_commit(commit) => {
                remote.fetch(commit, commit.len(), path)
            }
            // An abbreviated commit id does not show which hash algorithm the repository uses, but the ids
            // of its refs do.
            (Self::Repository(remote, _), commit) => {
                let full = self.refs()?.and_then(|refs| refs.values().next());
                remote.fetch(commit, full.map_or(0, String::len), path)
            }
        }
    }
}
