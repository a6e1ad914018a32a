//! Fetching a pack's commit and reading its entries. This happens before planning, and is the only step that
//! uses the network.

mod origin;
mod standing;

pub use origin::{Origin, Revision};

use crate::catalog::pack::{self, Delivery, Offer, Reader, TELL_MAINTAINERS};
use crate::disk::{Place, Remote, Snapshot, is_a_full_commit};
use crate::model::pack::PackChoice;
use crate::model::pack_source::{self, Location};
use crate::model::{Code, Config, Error, Finding, PackPin, Pin, Pins, Root, Target, words};
use crate::produce::pinned::Deliveries;
use crate::project::Project;
use origin::unavailable;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

pub struct Fetcher<'a> {
    pub project: &'a Project<'a>,
    /// Whether fetched commits are kept in the cache. This is false in a dry run.
    pub keeps: bool,
    pub progress: &'a dyn Fn(&str),
}

/// A pack that is in the config, or is about to be added to it.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub name: &'a str,
    pub choice: &'a PackChoice,
    pub origin: &'a Origin<'a>,
}

/// One revision of a pack, with what it offers.
pub struct Fetched {
    snapshot: Snapshot,
    version: Option<String>,
    pub offer: Offer,
}

impl Fetched {
    pub fn commit(&self) -> Option<&str> {
        self.snapshot.commit.as_deref()
    }
}

impl<'a> Fetcher<'a> {
    pub fn origin(&self, choice: &PackChoice, login: Option<&'a str>) -> Result<Origin<'a>, Error> {
        let root = self.project.tree.root();
        let location =
            pack_source::check(choice).and_then(|()| pack_source::locate(&choice.source));
        let url = match location.map_err(Error::usage)? {
            Location::Url(url) => url,
            Location::Folder(folder) => match Place::exactly(&root.join(folder))
                .map_err(|error| unavailable(error.message))?
                .root
            {
                folder if Snapshot::is_a_repository(&folder) => {
                    folder.to_string_lossy().into_owned()
                }
                folder => return Ok(Origin::Folder(folder)),
            },
        };
        let remote = Remote {
            url,
            login,
            env: &self.project.world.env,
            project: root,
            keeps: self.keeps,
            progress: self.progress,
            settings: OnceCell::new(),
        };
        Ok(Origin::Repository(remote, OnceCell::new()))
    }

    /// Returns a fetcher that stores nothing in the cache, for a command that writes nothing.
    pub fn without_cache(&self) -> Self {
        Self {
            keeps: false,
            ..*self
        }
    }

    fn pins(&self) -> &'a Pins {
        &self.project.ledger().pins
    }

    fn locked(&self, name: &str) -> Option<&'a PackPin> {
        self.pins().packs.get(name)
    }

    /// Returns the installed revision, if the config still names the same source and ref.
    fn pinned(&self, pack: Wanted) -> Option<Revision> {
        let locked = self.locked(pack.name)?;
        (locked.origin == pack.choice.origin() && locked.commit.is_some())
            .then(|| Revision::of(locked))
    }

    fn reader<'s>(&self, snapshot: &'s Snapshot, choice: &PackChoice) -> Result<Reader<'s>, Error>
    where
        'a: 's,
    {
        let root = if self.project.world.home.is_some() {
            Root::Home
        } else {
            Root::Project
        };
        let mut reader = Reader::new(snapshot, &self.project.world.hosts, root, &choice.path)?;
        reader.skills = self.project.pack_skills();
        reader.project = Some(self.project);
        Ok(reader)
    }

    fn examine(
        &self,
        pack: Wanted,
        snapshot: Snapshot,
        version: Option<String>,
    ) -> Result<Fetched, Error> {
        let known = self.locked(pack.name).map(|locked| &locked.entries);
        let offer = pack::offer(
            &self.reader(&snapshot, pack.choice)?,
            known.unwrap_or(&BTreeMap::new()),
        )?;
        Ok(Fetched {
            snapshot,
            version,
            offer,
        })
    }

    fn fetch(&self, pack: Wanted, revision: Revision) -> Result<Fetched, Error> {
        self.examine(
            pack,
            pack.origin.snapshot(
                revision.commit.as_deref(),
                &pack.choice.path,
                &self.project.world.env,
            )?,
            revision.version,
        )
    }

    /// Fetches a pack for `add`. A pack that is already installed stays at its pinned commit.
    pub fn open(&self, pack: Wanted) -> Result<Fetched, Error> {
        self.fetch(
            pack,
            self.pinned(pack)
                .map_or_else(|| pack.origin.resolve(pack.choice, None), Ok)?,
        )
    }

    /// Fetches the newest commit, if it differs from the pinned one but changes no installed entry. `update` does not
    /// move the pin to such a commit, so `add` needs this to reach the new entries in it.
    pub fn newer_with_same_entries(&self, pack: Wanted) -> Result<Option<Fetched>, Error> {
        let Some(pinned) = self.pinned(pack) else {
            return Ok(None);
        };
        let newest = pack.origin.resolve(pack.choice, Some(pinned.clone()))?;
        if newest.commit == pinned.commit {
            return Ok(None);
        }
        let fetched = self.fetch(pack, newest)?;
        let delivery = self.read(pack, &fetched)?;
        Ok(delivery
            .altered(self.pins(), pack.name)
            .is_empty()
            .then_some(fetched))
    }

    /// Returns the installed entries that the pack still has but cannot offer because they are broken, each
    /// with a finding.
    fn broken(
        &self,
        pack: Wanted,
        Fetched {
            snapshot, offer, ..
        }: &Fetched,
    ) -> BTreeMap<String, Finding> {
        let mut installed = self.pins().entries_of(pack.name);
        installed.retain(|id| pack.choice.wants(id));
        for entry in offer.entries.iter().filter(|entry| !entry.is_flawed) {
            installed.remove(entry.id().as_str());
        }
        let fault_of = |id: &str| {
            let path = self
                .locked(pack.name)
                .and_then(|locked| locked.entries.get(id));
            let is_its_file = |finding: &Finding| {
                path.is_some_and(|path| {
                    finding.path.eq_ignore_ascii_case(path.as_str())
                        || finding.path == path.parent().as_str()
                }) && !id.starts_with("mcp:")
            };
            let own = offer
                .refused
                .iter()
                .find(|(refused, finding)| refused == id || is_its_file(finding));
            // A manifest that cannot be read hides every entry that it lists.
            let is_unread = |finding: &&Finding| {
                finding.code == Code::PackIncomplete
                    && finding.line.is_some()
                    && finding.path.ends_with(".json")
            };
            let is_still_there = path.is_none_or(|path| snapshot.files.contains_key(path));
            let cause = own.map(|(_, finding)| finding).or_else(|| {
                offer
                    .findings
                    .iter()
                    .find(is_unread)
                    .filter(|_| is_still_there)
            })?;
            let message = format!(
                "{id} stays as it is installed, because it is broken in the pack {}: {}",
                pack.name, cause.message
            );
            Some(Finding {
                message,
                fix: TELL_MAINTAINERS.into(),
                ..cause.clone()
            })
        };
        installed
            .into_iter()
            .filter_map(|id| Some((id.to_owned(), fault_of(id)?)))
            .collect()
    }

    fn read(&self, pack: Wanted, fetched: &Fetched) -> Result<Delivery, Error> {
        let reader = self.reader(&fetched.snapshot, pack.choice)?;
        let chosen = fetched
            .offer
            .entries
            .iter()
            .filter(|entry| entry.is_chosen(pack.choice));
        let chosen = chosen.map(|entry| Ok((entry.clone(), reader.contents(pack.name, entry)?)));
        let mut delivery = Delivery {
            commit: fetched.snapshot.commit.clone(),
            version: fetched.version.clone(),
            offer: fetched.offer.clone(),
            chosen: chosen.collect::<Result<_, Error>>()?,
            broken: self.broken(pack, fetched),
            ..Delivery::default()
        };
        delivery.hold_defective(self.pins(), pack.name);
        delivery.excuse_unchanged(self.pins(), pack.name);
        Ok(delivery)
    }

    /// Reads the chosen entries, together with their installed versions, which serve as merge bases.
    pub fn deliver(&self, pack: Wanted, fetched: &Fetched) -> Result<Delivery, Error> {
        let mut delivery = self.read(pack, fetched)?;
        let Some(locked) = self.locked(pack.name) else {
            return Ok(delivery);
        };
        // A git-ignored file in this checkout can come from a different commit than the one that the lock pins.
        let received = self
            .project
            .ledger()
            .iter()
            .filter_map(|(_, receipt)| receipt.provenance.pin());
        let installed = received.filter(|pin| pin.pack() == Some(pack.name));
        let mut commits: BTreeSet<&String> = installed
            .filter_map(Pin::commit)
            .chain(&locked.commit)
            .collect();
        commits
            .retain(|commit| is_a_full_commit(commit) && Some(commit.as_str()) != fetched.commit());
        for commit in commits {
            let earlier = self.fetch(
                pack,
                Revision {
                    commit: Some(commit.clone()),
                    version: None,
                },
            );
            // If the pack's history was rewritten, only the merge base is lost. A file that then cannot be
            // merged is reported.
            if let Ok(earlier) = earlier.and_then(|earlier| self.read(pack, &earlier)) {
                delivery.take_in(earlier, Some(commit) == locked.commit.as_ref());
            }
        }
        Ok(delivery)
    }

    /// Whether every file of a pack already matches `revision` and the config.
    fn is_settled(&self, pack: Wanted, revision: &Revision) -> bool {
        let checkout = self.project.checkout(&self.project.config);
        // Two kinds of file must be checked on disk: a managed file, which is restored if it was edited, and a
        // git-ignored file, which may never have reached this checkout.
        let is_in_place = |(target, pin): (&Target, &Pin)| {
            let must_match = pack.choice.managed || checkout.hides(&target.path);
            let must_move = || {
                let place = crate::catalog::place_of(&self.project.world.hosts, &target.path);
                place.is_some_and(|(_, kind, _)| {
                    self.project.pack_path_apart(kind, &target.path).is_some()
                })
            };
            pin.commit() == revision.commit.as_ref()
                && (!must_match || checkout.holds(target, pin))
                && !must_move()
        };
        let is_current = |locked: &PackPin| {
            revision.commit.is_some()
                && locked.commit == revision.commit
                && locked.choice == pack.choice.digest()
                && locked.seal == self.pins().seal(pack.name)
                && locked.entries.len() == self.pins().entries_of(pack.name).len()
        };
        self.locked(pack.name).is_some_and(is_current)
            && self.pins().of_pack(pack.name).all(is_in_place)
    }

    /// Fetches the packs that `update` may need to change. Also returns a message for each pack whose ref rules out
    /// a newer release.
    pub fn newest(
        &self,
        config: &Config,
        only: Option<&str>,
    ) -> Result<(Deliveries, Vec<String>), Error> {
        let (mut deliveries, mut messages) = (Deliveries::new(), Vec::new());
        for (name, choice) in config
            .packs
            .iter()
            .filter(|(name, _)| only.is_none_or(|only| only == *name))
        {
            let pack = Wanted {
                name,
                choice,
                origin: &self.origin(choice, None)?,
            };
            let revision = pack.origin.resolve(choice, self.pinned(pack))?;
            if let Some(reference) = &choice.reference
                && let Some(Revision {
                    version: Some(newest),
                    ..
                }) = pack.origin.release_after(revision.version.as_deref())?
            {
                messages.push(format!("The pack {name} is limited to {reference}, and its newest version is {newest}. To move to it, run `{}`.", moving(name, &newest)));
            }
            if !self.is_settled(pack, &revision) {
                deliveries.insert(
                    name.clone(),
                    self.deliver(pack, &self.fetch(pack, revision)?)?,
                );
            }
        }
        Ok((deliveries, messages))
    }

    /// Reads the installed commits from the cache, for `repair`, which does not use the network.
    pub fn cached(&self) -> Deliveries {
        let in_cache = |(name, choice): (&String, &PackChoice)| {
            let pack = Wanted {
                name,
                choice,
                origin: &self.origin(choice, None).ok()?,
            };
            let snapshot = match pack.origin {
                Origin::Repository(remote, _) => {
                    remote.cached(&self.pinned(pack)?.commit?, &choice.path)?
                }
                folder => folder
                    .snapshot(None, &choice.path, &self.project.world.env)
                    .ok()?,
            };
            Some((
                name.clone(),
                self.read(pack, &self.examine(pack, snapshot, None).ok()?)
                    .ok()?,
            ))
        };
        self.project
            .config
            .packs
            .iter()
            .filter_map(in_cache)
            .collect()
    }
}

fn moving(pack: &str, reference: &str) -> String {
    format!(
        "agentlay update {pack} --to {}",
        words::shell_word(reference)
    )
}
