//! What a fetched pack adds, changes and takes away.

use super::admission::Owners;
use super::review::{Changed, some_of};
use crate::catalog::pack::{Delivery, Offered};
use crate::model::pack::{LICENCE_ENTRY, LockedFile, PackChoice, PackPlace, short_commit};
use crate::model::{Content, RelPath, digest, words};
use crate::produce::payload::version_with_digest;
use crate::project::Inputs;
use std::collections::BTreeSet;

use super::{Deliveries, Due, PackFiles, choice_of, holds, is_excluded, place, review};

impl<'a> PackFiles<'a> {
    pub(super) fn restore(&mut self, inputs: &Inputs, deliveries: &Deliveries) {
        for (pack, locked) in &inputs.lock.packs {
            let Some(choice) = choice_of(inputs, pack) else {
                continue;
            };
            let is_damaged = |(place, file): &(&PackPlace, &LockedFile)| {
                choice.wants(&file.entry)
                    && !inputs.is_excluded(&place.path)
                    && if choice.managed {
                        !holds(inputs, place, file)
                    } else {
                        place::read(inputs, place) == Ok(None)
                    }
            };
            for (place, file) in locked.files.iter().filter(is_damaged) {
                let delivered = deliveries
                    .get(pack)
                    .into_iter()
                    .flat_map(|delivery| &delivery.chosen)
                    .find_map(|(_, contents)| {
                        contents.files.get(place).or(contents.licences.get(place))
                    });
                let content = delivered
                    .filter(|content| digest(&content.bytes) == file.digest)
                    .cloned()
                    .or_else(|| {
                        let bytes = version_with_digest(
                            inputs,
                            &inputs.target(&place.path, place.part()),
                            &file.digest,
                        )?;
                        Some(Content {
                            executable: bytes.starts_with(b"#!"),
                            bytes,
                        })
                    });
                self.due.extend(content.map(|content| {
                    (
                        place.clone(),
                        Due {
                            pack: pack.clone(),
                            file: file.clone(),
                            content,
                        },
                    )
                }));
            }
        }
    }

    pub(super) fn receive(
        &mut self,
        inputs: &Inputs,
        owners: &mut Owners,
        (pack, choice): (&str, &PackChoice),
        delivery: &Delivery,
    ) {
        let locked = inputs.lock.packs.get(pack);
        let locked_file = |place: &PackPlace| locked?.files.get(place);
        let mut admitted = Vec::new();
        for chosen in delivery
            .chosen
            .iter()
            .filter(|chosen| !is_excluded(inputs, chosen))
        {
            match owners.admit(inputs, (pack, choice), delivery, chosen) {
                Ok(()) => admitted.push(chosen),
                Err(finding) => {
                    self.held.insert((pack.to_owned(), chosen.0.id()));
                    self.findings.push(finding);
                }
            }
        }
        for (entry, contents) in &admitted {
            let files = contents.files.iter().map(|file| (entry.id(), file));
            for (entry, (place, content)) in files
                .chain(
                    contents
                        .licences
                        .iter()
                        .map(|file| (LICENCE_ENTRY.to_owned(), file)),
                )
                .filter(|(_, (place, _))| !inputs.is_excluded(&place.path))
            {
                let file = LockedFile {
                    entry,
                    digest: digest(&content.bytes),
                    commit: None,
                };
                self.due.insert(
                    place.clone(),
                    Due {
                        pack: pack.to_owned(),
                        file,
                        content: content.clone(),
                    },
                );
            }
        }
        for (entry, contents) in &admitted {
            let is_changed = |(place, _): &(&PackPlace, &Content)| {
                self.due.get(place).is_some_and(|due| {
                    locked_file(place).is_none_or(|file| file.digest != due.file.digest)
                })
            };
            let changed: Vec<Changed> = contents
                .files
                .iter()
                .chain(&contents.licences)
                .filter(is_changed)
                .map(|(place, content)| Changed {
                    place,
                    content,
                    before: locked_file(place).map(|_| {
                        place::read(inputs, place)
                            .ok()
                            .flatten()
                            .unwrap_or_default()
                            .to_vec()
                    }),
                })
                .collect();
            let exists = |path: &RelPath| {
                inputs.draft.is_file(path) || self.due.contains_key(&PackPlace::file(path.clone()))
            };
            self.findings.extend(
                changed
                    .iter()
                    .flat_map(|file| review::findings(file, contents, &exists)),
            );
            self.findings.extend(
                contents
                    .findings
                    .iter()
                    .filter(|_| !changed.is_empty())
                    .cloned(),
            );
            self.alerts.extend(review::alerts(entry, &changed));
        }
        let had: BTreeSet<String> = locked
            .into_iter()
            .flat_map(|pack| pack.files.values())
            .map(|file| file.entry.clone())
            .collect();
        let (has, offered): (BTreeSet<String>, BTreeSet<String>) = (
            admitted.iter().map(|(entry, _)| entry.id()).collect(),
            delivery.offer.entries.iter().map(Offered::id).collect(),
        );
        let unchosen = delivery
            .offer
            .entries
            .iter()
            .filter(|entry| !entry.is_chosen(choice) && !entry.is_internal)
            .map(Offered::id);
        let is_news = |id: &String| {
            delivery
                .earlier_ids
                .as_ref()
                .map_or(locked.is_none() && choice.all, |earlier| {
                    !earlier.contains(id)
                })
        };
        let commits = locked
            .and_then(|pack| pack.commit.as_deref())
            .zip(delivery.commit.as_deref())
            .filter(|(old, new)| old != new);
        self.messages.extend(commits.map(|(old, new)| {
            format!(
                "The pack {pack} moves from {} to {}.",
                short_commit(old),
                short_commit(new)
            )
        }));
        let lists = [
            (format!("Installed from {pack}"), some_of(&has - &had)),
            (
                format!(
                    "Offered by {pack}, and installed only by `agentlay add {pack} --only NAME`"
                ),
                words::list(unchosen.filter(is_news)),
            ),
            (
                format!("Gone from {pack}"),
                words::list(
                    (&had - &offered)
                        .into_iter()
                        .filter(|id| id != LICENCE_ENTRY),
                ),
            ),
        ];
        self.messages.extend(
            lists
                .into_iter()
                .filter(|(_, ids)| !ids.is_empty())
                .map(|(title, ids)| format!("{title}: {ids}.")),
        );
        self.findings.extend(
            delivery
                .offer
                .findings
                .iter()
                .filter(|_| locked.is_none() && choice.all)
                .cloned(),
        );
    }
}
