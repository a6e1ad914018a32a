//! `add`, `remove` and `update`.

use super::args::{Add, Prefer};
use super::session::{Exit, Session};
use super::{terminal, wizard, write};
use crate::catalog::pack::{Offer, Offered};
use crate::disk::{Place, Snapshot};
use crate::hosts::slug;
use crate::inspect::listing::Listed;
use crate::model::pack::{LICENCE_ENTRY, PackChoice};
use crate::model::pack_source::{self, Location, ParsedSource};
use crate::model::{Config, Error, Kind, RelPath, words};
use crate::pipeline::fetch::{Fetcher, Origin};
use crate::pipeline::{self, Goal, Request};
use crate::project::Project;
use crate::report::json::Detail;
use crate::report::{self, Screen};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

fn with_fetcher<T>(session: &Session, project: &Project, work: impl FnOnce(&Fetcher) -> T) -> T {
    let progress = terminal::Progress::new(session);
    work(&Fetcher {
        project,
        keeps: !session.options.dry_run,
        progress: &|line| progress.show(line),
    })
}

/// A folder that was typed from here, as the config must spell it.
fn from_the_root(session: &Session, project: &Project, source: &str) -> Result<String, Error> {
    let Ok(Location::Folder(typed)) = pack_source::locate(source) else {
        return Ok(source.to_owned());
    };
    let folder = Place::exactly(&session.path(Path::new(typed)))?.root;
    let top = folder.ancestors().last().unwrap_or(&folder);
    let paths = RelPath::below(top, &folder).zip(RelPath::below(top, project.tree.root()));
    Ok(
        match paths
            .filter(|_| Path::new(typed).is_relative() && !session.options.global)
            .map(|(folder, root)| folder.seen_from(&root))
        {
            Some(way) if way.starts_with("..") => way,
            Some(way) => format!("./{way}"),
            None => folder.to_string_lossy().into_owned(),
        },
    )
}

/// The name that this source has here, or the first of its own names that is free.
fn name_for(config: &Config, choice: &PackChoice, wanted: Option<&str>) -> Result<String, Error> {
    let plain = |source: &str| {
        source
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .to_owned()
    };
    let is_same = |other: &PackChoice| {
        (plain(&other.source), &other.path) == (plain(&choice.source), &choice.path)
    };
    if let Some(name) = wanted {
        pack_source::check_name(name).map_err(Error::usage)?;
        return match config.packs.get(name).filter(|other| !is_same(other)) {
            Some(other) => Err(Error::usage(format!(
                "the pack {name} is from {}; remove it first, or choose another name",
                other.source
            ))),
            None => Ok(name.to_owned()),
        };
    }
    let source = plain(&choice.source);
    let mut parts = source
        .rsplit(['/', ':', '\\'])
        .filter(|part| part.contains(char::is_alphanumeric));
    let (repository, owner) = (
        parts.next().unwrap_or("pack"),
        parts.next().unwrap_or_default(),
    );
    let names = [
        repository.to_owned(),
        format!("{repository}-{}", RelPath::split(&choice.path).1),
        format!("{owner}-{repository}"),
    ]
    .map(|name| slug(&name));
    let known = config
        .packs
        .iter()
        .find(|(_, other)| is_same(other))
        .map(|(name, _)| name.clone());
    let free = || {
        names
            .into_iter()
            .find(|name| !config.packs.contains_key(name) && pack_source::check_name(name).is_ok())
    };
    known
        .or_else(free)
        .ok_or_else(|| Error::usage("another pack has this one's name; give it one with --as NAME"))
}

struct Opened<'a> {
    name: String,
    choice: PackChoice,
    origin: Origin<'a>,
    snapshot: Snapshot,
    offer: Offer,
}

fn spelling_of(config: &Config, typed: &str) -> Result<ParsedSource, Error> {
    match config.packs.get(typed) {
        Some(PackChoice {
            source,
            reference,
            path,
            ..
        }) => Ok(ParsedSource {
            source: source.clone(),
            reference: reference.clone(),
            path: path.clone(),
            ..ParsedSource::default()
        }),
        None => pack_source::parse(typed).map_err(Error::usage),
    }
}

fn open<'a>(
    session: &Session,
    fetcher: &Fetcher<'a>,
    config: &Config,
    arguments: &Add,
    spelling: &'a ParsedSource,
) -> Result<Opened<'a>, Error> {
    let is_installed = config.packs.contains_key(&arguments.source);
    let source = if is_installed {
        spelling.source.clone()
    } else {
        from_the_root(session, fetcher.project, &spelling.source)?
    };
    let mut choice = PackChoice {
        source,
        reference: spelling.reference.clone(),
        path: spelling.path.clone(),
        ..PackChoice::default()
    };
    let origin = fetcher.origin(&choice, spelling.login.as_deref())?;
    if let Some(tree) = &spelling.tree {
        let (reference, path) = origin.split_tree(tree)?;
        (choice.reference, choice.path) =
            (Some(reference.to_owned()), pack_source::folder_of(path));
        pack_source::check(&choice).map_err(Error::usage)?;
    }
    let name = name_for(
        config,
        &choice,
        arguments
            .name
            .as_deref()
            .or(is_installed.then_some(&arguments.source)),
    )?;
    if let Some(known) = config.packs.get(&name) {
        choice = PackChoice {
            reference: choice.reference.or(known.reference.clone()),
            ..known.clone()
        };
    }
    let snapshot = fetcher.open(&origin, &name, &choice)?;
    Ok(Opened {
        offer: fetcher.offer(&snapshot, &choice)?,
        name,
        choice,
        origin,
        snapshot,
    })
}

fn is_called(id: &str, word: &str) -> bool {
    id.eq_ignore_ascii_case(word)
        || id
            .split_once(':')
            .is_some_and(|(_, name)| name.eq_ignore_ascii_case(word))
}

/// A bare name means each entry of that name, but a server only where nothing else has it.
fn named<'o>(offer: &'o Offer, word: &str) -> Result<Vec<&'o Offered>, Error> {
    let mut found: Vec<&Offered> = offer
        .entries
        .iter()
        .filter(|entry| is_called(&entry.id(), word))
        .collect();
    if found.len() > 1 {
        found.retain(|entry| entry.kind != Kind::Mcp);
    }
    let hint = || words::suggestion(word, offer.entries.iter().map(|entry| entry.name.as_str()));
    Some(found)
        .filter(|found| !found.is_empty())
        .ok_or_else(|| {
            Error::usage(format!(
                "the pack has no entry \"{word}\"{} (--list shows them)",
                hint()
            ))
        })
}

/// With neither `--only` nor `--all`: the one entry, or what a person picks.
fn ask<'o>(session: &Session, offer: &'o Offer) -> Result<Vec<&'o Offered>, Error> {
    let plain: Vec<&Offered> = offer
        .entries
        .iter()
        .filter(|entry| entry.powers.is_empty() && entry.kind != Kind::Mcp && !entry.is_internal)
        .collect();
    if plain.len() == 1 && offer.entries.len() == 1 {
        return Ok(plain);
    }
    if plain.is_empty() || !terminal::may_prompt(session) {
        let ids: String = offer
            .entries
            .iter()
            .filter(|entry| !entry.is_internal)
            .map(|entry| format!("\n  {}", entry.id()))
            .collect();
        return Err(Error::usage(format!(
            "choose with --only A,B or --all. The pack offers:{ids}"
        )));
    }
    let items: Vec<String> = plain
        .iter()
        .map(|entry| report::catalog::in_brief(entry))
        .collect();
    let picked = wizard::pick(
        session,
        "Which entries? (Space picks, Enter goes on, Esc quits)",
        &items,
    )
    .filter(|picked| !picked.is_empty());
    Ok(picked
        .ok_or_else(|| Error::usage("nothing was picked, so nothing was written"))?
        .into_iter()
        .map(|index| plain[index])
        .collect())
}

/// Fetches a pack, and adds it and its chosen entries to a request.
pub fn take(
    session: &Session,
    project: &Project,
    arguments: &Add,
    request: &mut Request,
) -> Result<(), Error> {
    let spelling = spelling_of(&request.config, &arguments.source)?;
    with_fetcher(session, project, |fetcher| {
        let Opened {
            name,
            mut choice,
            origin,
            snapshot,
            offer,
        } = open(session, fetcher, &request.config, arguments, &spelling)?;
        if offer.entries.is_empty() {
            let causes: String = offer
                .findings
                .iter()
                .map(|finding| format!("\n  {}: {}", finding.place(), finding.message))
                .collect();
            return Err(Error::usage(format!(
                "{} has no skills, subagents, commands or rules{causes}",
                choice.source
            )));
        }
        let words = arguments
            .only
            .iter()
            .chain(&spelling.entry)
            .map(|word| word.trim())
            .filter(|word| !word.is_empty());
        let mut entries = words
            .map(|word| named(&offer, word))
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        // `add NAME` alone installs what this checkout lacks of the pinned commit.
        let is_installed = request.config.packs.contains_key(&name);
        if entries.is_empty()
            && !arguments.all
            && !(is_installed && (arguments.managed || arguments.source == name))
        {
            entries = ask(session, &offer)?;
        }
        let named: BTreeSet<String> = entries.iter().map(|entry| entry.id()).collect();
        choice
            .allow
            .extend(entries.iter().flat_map(|entry| entry.consents()));
        choice.only.extend(named.iter().cloned());
        choice
            .except
            .retain(|id| !named.contains(id) && !arguments.all);
        (choice.all, choice.managed) = (
            choice.all || arguments.all,
            choice.managed || arguments.managed,
        );
        let mut delivery = fetcher.deliver(&origin, &snapshot, offer, &name, &choice)?;
        delivery.named = named;
        request.config.packs.insert(name.clone(), choice);
        Arc::get_mut(&mut request.packs).map(|packs| packs.insert(name, delivery));
        Ok(())
    })
}

fn list(session: &Session, arguments: &Add) -> Result<Exit, Error> {
    let project = Project::open(session.world, &session.place()?.root)?;
    let spelling = spelling_of(&project.config, &arguments.source)?;
    let (name, commit, mut offer) = with_fetcher(session, &project, |fetcher| {
        open(session, fetcher, &project.config, arguments, &spelling)
            .map(|opened| (opened.name, opened.snapshot.commit.clone(), opened.offer))
    })?;
    offer.entries.retain(|entry| !entry.is_internal);
    let mut screen = Screen::default();
    screen.append(report::catalog::offered(&offer.entries));
    let entries = offer
        .entries
        .iter()
        .map(|entry| Listed::offered(entry, &name, commit.as_deref()))
        .collect();
    Ok(session.answer(offer.findings, &screen, Detail::List { entries }))
}

pub fn add(session: &Session, arguments: &Add) -> Result<Exit, Error> {
    if arguments.list {
        return list(session, arguments);
    }
    write::run(session, &|project| {
        let mut request = Request::new(Goal::Sync, project);
        request.answer = arguments.settling.prefer.map(Prefer::to_all);
        take(session, project, arguments, &mut request)?;
        Ok(pipeline::make(project, &request))
    })
}

fn unknown_pack(config: &Config, what: &str, name: &str) -> Error {
    let names = || config.packs.keys().map(String::as_str);
    let installed = Some(words::list(names()))
        .filter(|list| !list.is_empty())
        .unwrap_or_else(|| "none".into());
    Error::usage(format!(
        "there is no {what} \"{name}\"{} (packs: {installed})",
        words::suggestion(name, names())
    ))
}

pub fn remove(session: &Session, word: &str) -> Result<Exit, Error> {
    write::run(session, &|project| {
        let mut request = Request::new(Goal::Sync, project);
        let packs = &mut request.config.packs;
        if packs.remove(word).is_none() {
            let pins = project.ledger().pins.files.values();
            let installed = pins.filter_map(|pin| pin.pack().zip(pin.entry()));
            let chosen = project.config.packs.iter().flat_map(|(pack, choice)| {
                choice
                    .only
                    .iter()
                    .map(move |id| (pack.as_str(), id.as_str()))
            });
            let found: BTreeSet<(&str, &str)> = installed
                .chain(chosen)
                .filter(|(_, id)| *id != LICENCE_ENTRY && is_called(id, word))
                .collect();
            let (pack, id) = match Vec::from_iter(found)[..] {
                [] => {
                    return Err(unknown_pack(
                        &project.config,
                        "pack or entry of one named",
                        word,
                    ));
                }
                [one] => one,
                ref several => {
                    return Err(Error::usage(format!(
                        "name one of {}",
                        words::list(several.iter().map(|(_, id)| id))
                    )));
                }
            };
            if let Some(choice) = packs.get_mut(pack) {
                choice.only.remove(id);
                choice
                    .allow
                    .retain(|consent| !consent.ends_with(&format!(" of {id}")));
                choice.except.extend(choice.all.then(|| id.to_owned()));
            }
            packs.retain(|name, choice| name != pack || choice.all || !choice.only.is_empty());
        }
        Ok(pipeline::make(project, &request))
    })
}

pub fn update(
    session: &Session,
    pack: Option<&str>,
    is_offline: bool,
    prefer: Option<Prefer>,
) -> Result<Exit, Error> {
    write::run(session, &|project| {
        if let Some(name) = pack.filter(|name| !project.config.packs.contains_key(*name)) {
            return Err(unknown_pack(&project.config, "pack", name));
        }
        let mut request = Request {
            answer: prefer.map(Prefer::to_all),
            ..Request::new(
                if pack.is_some() {
                    Goal::Sync
                } else {
                    Goal::Update
                },
                project,
            )
        };
        if !is_offline {
            request.packs = with_fetcher(session, project, |fetcher| fetcher.newest(pack))?.into();
        }
        Ok(pipeline::make(project, &request))
    })
}
