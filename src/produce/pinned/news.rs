//! The report on a fetched pack: which entries are installed, which are offered, and what is left out.

use crate::catalog::pack::{Delivery, Offered};
use crate::model::pack::{PackChoice, short_commit};
use crate::model::{Finding, Kind, PackPin, Pins, RelPath, words};
use std::collections::{BTreeSet, HashSet};

pub struct News<'a> {
    pub name: &'a str,
    pub choice: &'a PackChoice,
    pub delivery: &'a Delivery,
    pub before: &'a Pins,
    pub after: &'a Pins,
}

fn label(pin: &PackPin) -> Option<&str> {
    pin.version
        .as_deref()
        .or(pin.commit.as_deref().map(short_commit))
}

impl News<'_> {
    /// Whether the user is choosing entries from this pack in this run, rather than just updating it.
    fn is_choosing(&self) -> bool {
        self.before.packs.get(self.name).is_none_or(|pin| {
            pin.choice != self.choice.digest() && pin.origin == self.choice.origin()
                || pin.seal.is_none()
        })
    }

    /// Returns a test of whether a path in the pack is relevant to what was chosen. A user who installs one plugin need
    /// not hear about the others.
    fn concerns(&self) -> impl Fn(&str) -> bool {
        let plugins = |entries: &mut dyn Iterator<Item = &Offered>| {
            HashSet::<RelPath>::from_iter(entries.map(|entry| entry.plugin.clone()))
        };
        let all = plugins(&mut self.delivery.offer.entries.iter());
        let chosen = plugins(&mut self.delivery.chosen.iter().map(|(entry, _)| entry));
        move |path| {
            let nearest = RelPath::from_trusted(path)
                .ancestors()
                .into_iter()
                .rfind(|outer| all.contains(outer));
            self.choice.all || nearest.is_some_and(|plugin| chosen.contains(&plugin))
        }
    }

    pub fn messages(&self) -> Vec<String> {
        let (name, delivery) = (self.name, self.delivery);
        let mut messages = Vec::new();
        if let Some((old, new)) = self.before.packs.get(name).zip(self.after.packs.get(name)) {
            match (label(old), label(new)) {
                (Some(from), Some(to)) if old.commit != new.commit => {
                    messages.push(format!("The pack {name} moves from {from} to {to}."))
                }
                (Some(own), _) if new.commit != delivery.commit && delivery.broken.is_empty() => {
                    messages.push(format!("The pack {name} stays at {own}, since its later commits change no entry that is installed here."));
                }
                _ => {}
            }
        }
        let (had, has) = (self.before.entries_of(name), self.after.entries_of(name));
        let earlier = delivery
            .earlier
            .as_ref()
            .map(|earlier| BTreeSet::from_iter(earlier.entries.iter().map(Offered::id)));
        let (concerns, is_choosing) = (self.concerns(), self.is_choosing());
        let is_news = |entry: &&Offered| {
            let is_new = earlier
                .as_ref()
                .is_some_and(|earlier| !earlier.contains(&entry.id()));
            let is_easily_missed = entry.kind.runs_by_itself() || entry.kind == Kind::Guard;
            is_new || is_choosing && is_easily_missed && concerns(entry.path.as_str())
        };
        let unchosen = Vec::from_iter(
            delivery
                .offer
                .entries
                .iter()
                .filter(|entry| !entry.is_chosen(self.choice) && !entry.is_internal),
        );
        let (named, rest): (Vec<&Offered>, Vec<_>) = unchosen.into_iter().partition(is_news);
        let offered = BTreeSet::from_iter(delivery.offer.entries.iter().map(Offered::id));
        let gone = had
            .iter()
            .filter(|id| !offered.contains(**id) && !has.contains(*id));
        for (title, ids) in [
            (
                format!("New from {name}"),
                words::some_of(has.difference(&had).map(|id| (*id).to_owned())),
            ),
            (
                format!(
                    "Offered by {name}, and installed only by `agentlay add {name} --only NAME`"
                ),
                words::list(named.iter().map(|entry| entry.id())),
            ),
            (
                format!("Not chosen from {name}"),
                words::some_of(rest.iter().filter(|_| is_choosing).map(|entry| entry.id())),
            ),
            (format!("Gone from {name}"), words::list(gone)),
        ] {
            if !ids.is_empty() {
                messages.push(format!("{title}: {ids}."));
            }
        }
        messages
    }

    /// Returns findings for the parts of the pack that cannot be installed. An update reports only the new ones.
    pub fn left_out(&self) -> Vec<Finding> {
        let Delivery {
            offer,
            earlier,
            broken,
            ..
        } = self.delivery;
        let mut findings = offer.findings.clone();
        if self.is_choosing() {
            let concerns = self.concerns();
            findings.retain(|finding| concerns(&finding.path));
            findings.extend(
                offer
                    .external
                    .iter()
                    .filter(|_| self.choice.all)
                    .map(|plugin| plugin.finding()),
            );
        } else {
            let known = earlier.as_ref().map(|earlier| {
                HashSet::<_>::from_iter(
                    earlier
                        .findings
                        .iter()
                        .map(|finding| (&finding.path, &finding.message)),
                )
            });
            findings.retain(|finding| {
                self.choice.all
                    && known
                        .as_ref()
                        .is_some_and(|known| !known.contains(&(&finding.path, &finding.message)))
            });
        }
        let explained = HashSet::<String>::from_iter(broken.values().map(Finding::place));
        findings.retain(|finding| !explained.contains(&finding.place()));
        findings.extend(broken.values().cloned());
        findings
    }
}
