//! `add`, and `remove` for a pack or one of its entries.

mod versions;

pub use versions::{outdated, update};

use super::args::{Add, Prefer};
use super::session::{Exit, Session};
use super::{terminal, wizard, write};
use crate::catalog::pack::{Offer, Offered};
use crate::disk::Place;
use crate::hosts::slug;
use crate::inspect::listing::Listed;
use crate::model::pack::{LICENCE_ENTRY, PackChoice};
use crate::model::pack_source::{self, Location, ParsedSource};
use crate::model::{Config, Error, RelPath, words};
use crate::pipeline::fetch::{Fetched, Fetcher, Origin, Wanted};
use crate::pipeline::{self, Goal, Request};
use crate::project::Project;
use crate::report;
use crate::report::Step;
use crate::report::json::Detail;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

fn with_fetcher<T>(session: &Session, project: &Project, work: impl FnOnce(&Fetcher) -> T) -> T {
    let fetcher = Fetcher {
        project,
        keeps: !session.options.dry_run,
        progress: &report::progress::of_git,
    };
    let result = work(&fetcher);
    report::progress::of_git("");
    result
}

/// Rewrites a folder from the command line for the config: relative to the project's root if possible, else absolute.
fn from_the_root(session: &Session, project: &Project, source: &str) -> Result<String, Error> {
    let Ok(Location::Folder(typed)) = pack_source::locate(source) else {
        return Ok(source.to_owned());
    };
    let folder = Place::exactly(&session.path(Path::new(typed)))?.root;
    let top = folder.ancestors().last().unwrap_or(&folder);
    let paths = RelPath::below(top, &folder).zip(RelPath::below(top, project.tree.root()));
    let may_be_relative = Path::new(typed).is_relative() && !session.options.global;
    let way = paths.map(|(folder, root)| folder.seen_from(&root));
    Ok(match way {
        Some(way) if may_be_relative && way.starts_with("..") => way,
        Some(way) if may_be_relative => format!("./{way}"),
        _ => folder.to_string_lossy().into_owned(),
    })
}

/// Chooses the pack's name: `wanted` if given, else the name under which this source is already installed, else the
/// first free name that can be derived from the source.
fn name_for(config: &Config, choice: &PackChoice, wanted: Option<&str>) -> Result<String, Error> {
    fn plain(choice: &PackChoice) -> &str {
        choice.source.trim_end_matches('/').trim_end_matches(".git")
    }
    let is_same = |other: &PackChoice| plain(other) == plain(choice) && other.path == choice.path;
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
    if let Some((name, _)) = config.packs.iter().find(|(_, other)| is_same(other)) {
        return Ok(name.clone());
    }
    let parts = plain(choice).rsplit(['/', ':', '\\']);
    let mut parts = parts.filter(|part| part.contains(char::is_alphanumeric));
    let repository = parts.next().unwrap_or("pack");
    let owner = parts.next().unwrap_or_default();
    let names = [
        repository.to_owned(),
        format!("{repository}-{}", RelPath::split(&choice.path).1),
        format!("{owner}-{repository}"),
    ];
    names
        .iter()
        .map(|name| slug(name))
        .find(|name| !config.packs.contains_key(name) && pack_source::check_name(name).is_ok())
        .ok_or_else(|| {
            Error::usage(
                "another pack already has this name; choose a different one with --as NAME",
            )
        })
}

struct Opened<'a> {
    name: String,
    choice: PackChoice,
    origin: Origin<'a>,
    fetched: Fetched,
}

fn spelling_of(config: &Config, typed: &str) -> Result<ParsedSource, Error> {
    match config.packs.get(typed) {
        Some(installed) => Ok(ParsedSource {
            source: installed.source.clone(),
            reference: installed.reference.clone(),
            path: installed.path.clone(),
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
        choice.reference = Some(reference.to_owned());
        choice.path = pack_source::folder_of(path);
        pack_source::check(&choice).map_err(Error::usage)?;
    }
    let installed_as = is_installed.then_some(arguments.source.as_str());
    let name = name_for(config, &choice, arguments.name.as_deref().or(installed_as))?;
    if let Some(known) = config.packs.get(&name) {
        choice = PackChoice {
            reference: choice.reference.or(known.reference.clone()),
            ..known.clone()
        };
    }
    let pack = Wanted {
        name: &name,
        choice: &choice,
        origin: &origin,
    };
    let mut fetched = fetcher.open(pack)?;
    let is_offered = |word: &String| {
        fetched
            .offer
            .entries
            .iter()
            .any(|entry| is_called(&entry.id(), word.trim()))
    };
    if arguments.list || !arguments.only.iter().all(is_offered) {
        // Fall back on the pinned commit if the source cannot be reached.
        fetched = fetcher
            .newer_with_same_entries(pack)
            .ok()
            .flatten()
            .unwrap_or(fetched);
    }
    Ok(Opened {
        name,
        choice,
        origin,
        fetched,
    })
}

fn is_called(id: &str, word: &str) -> bool {
    let name = id.split_once(':').map_or(id, |(_, name)| name);
    id.eq_ignore_ascii_case(word) || name.eq_ignore_ascii_case(word)
}

/// Returns the entries that `word` names. A name without a kind matches every entry of that name, but it matches a
/// server or a hook only if no other entry has the name.
fn named<'o>(offer: &'o Offer, word: &str) -> Result<Vec<&'o Offered>, Error> {
    let is_meant = |entry: &&Offered| is_called(&entry.id(), word);
    let mut found: Vec<&Offered> = offer.entries.iter().filter(is_meant).collect();
    if found.iter().any(|entry| !entry.kind.runs_by_itself()) {
        found.retain(|entry| !entry.kind.runs_by_itself());
    } else if found.len() > 1 {
        return Err(Error::usage(format!(
            "several entries have that name; name one of {}",
            words::list(found.iter().map(|entry| entry.id()))
        )));
    }
    if found.is_empty() {
        let refused = offer
            .refused
            .iter()
            .find(|(id, _)| is_called(id, word))
            .map(|(_, finding)| finding.clone());
        let external = || {
            Some(
                offer
                    .external
                    .iter()
                    .find(|plugin| plugin.name.eq_ignore_ascii_case(word))?
                    .finding(),
            )
        };
        if let Some(finding) = refused.or_else(external) {
            return Err(Error::usage(format!(
                "{}: {}\n  fix: {}",
                finding.place(),
                finding.message,
                finding.fix
            )));
        }
        let hint = words::suggestion(word, offer.entries.iter().map(|entry| entry.name.as_str()));
        let message = format!("the pack has no entry \"{word}\"{hint} (--list shows them)");
        return Err(Error::usage(message));
    }
    Ok(found)
}

/// Chooses entries when neither `--only` nor `--all` is given: the pack's only entry, or those that the user picks.
fn ask<'o>(session: &Session, offer: &'o Offer) -> Result<Vec<&'o Offered>, Error> {
    let public = offer.entries.iter().filter(|entry| !entry.is_internal);
    let is_plain = |entry: &&Offered| entry.caution().is_none();
    let plain: Vec<&Offered> = public.clone().filter(is_plain).collect();
    if plain.len() == 1 && offer.entries.len() == 1 {
        return Ok(plain);
    }
    if plain.is_empty() || !terminal::may_prompt(session) {
        let ids: String = public.map(|entry| format!("\n  {}", entry.id())).collect();
        let message = format!(
            "agentlay cannot ask which entries to install, so run this again with `--only A,B` or `--all`. The pack offers:{ids}"
        );
        return Err(Error::usage(message));
    }
    let listed = plain
        .iter()
        .flat_map(|entry| [Some(&entry.name), entry.description.as_ref()])
        .flatten();
    let tokens = listed
        .map(|text| crate::text::tokens::hundredths(text.as_bytes()))
        .sum::<usize>()
        .div_ceil(100);
    session.log(format!(
        "The names and descriptions of all these would add about {tokens} tokens to each request."
    ));
    let items = Vec::from_iter(plain.iter().copied().map(report::packs::in_brief));
    let prompt = "Which entries? (Space picks, a picks all, Enter goes on, Esc quits)";
    let picked = wizard::pick(session, prompt, &items).unwrap_or_default();
    if picked.is_empty() {
        return Err(Error::usage("nothing was picked, so nothing was written"));
    }
    Ok(picked.into_iter().map(|index| plain[index]).collect())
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
            fetched,
        } = open(session, fetcher, &request.config, arguments, &spelling)?;
        let offer = &fetched.offer;
        if offer.entries.is_empty() {
            let mut message = format!(
                "{} has no skills, subagents, commands, rules, servers or hooks that can be installed",
                choice.source
            );
            for finding in &offer.findings {
                message += &format!("\n  {}: {}", finding.place(), finding.message);
            }
            for plugin in &offer.external {
                message += &format!(
                    "\n  The plugin {} is in another repository: {}",
                    plugin.name,
                    plugin.finding().fix
                );
            }
            return Err(Error::usage(message));
        }
        let mut entries = Vec::new();
        for word in arguments.only.iter().chain(&spelling.entry) {
            if !word.trim().is_empty() {
                entries.extend(named(offer, word.trim())?);
            }
        }
        // For an installed pack, a plain `add NAME` asks nothing. It installs the files of the pinned commit that this
        // checkout lacks.
        let is_installed = request.config.packs.contains_key(&name);
        if entries.is_empty()
            && !arguments.all
            && !(is_installed && (arguments.managed || arguments.source == name))
        {
            entries = ask(session, offer)?;
        }
        let is_needed = |guard: &&Offered| {
            !choice.except.contains(&guard.id()) && entries.iter().any(|entry| guard.limits(entry))
        };
        let guards = Vec::from_iter(offer.entries.iter().filter(is_needed).map(Offered::id));
        choice
            .only
            .extend(guards.into_iter().filter(|_| !choice.all && !arguments.all));
        let named: BTreeSet<String> = entries.iter().map(|entry| entry.id()).collect();
        let consents = entries.iter().flat_map(|entry| entry.consents());
        choice.allow.extend(consents);
        choice.only.extend(named.iter().cloned());
        let stays_out = |id: &String| !named.contains(id) && !arguments.all;
        choice.except.retain(stays_out);
        choice.all |= arguments.all;
        choice.managed |= arguments.managed;
        let mut delivery = fetcher.deliver(
            Wanted {
                name: &name,
                choice: &choice,
                origin: &origin,
            },
            &fetched,
        )?;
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
        open(session, fetcher, &project.config, arguments, &spelling).map(|opened| {
            (
                opened.name,
                opened.fetched.commit().map(str::to_owned),
                opened.fetched.offer,
            )
        })
    })?;
    offer.entries.retain(|entry| !entry.is_internal);
    let screen = report::packs::offered(&offer);
    let describe = |entry| Listed::offered(entry, &name, commit.as_deref());
    let entries = offer.entries.iter().map(describe).collect();
    // The text output already lists the external plugins in a table, so only JSON needs findings for them.
    if session.options.json {
        offer
            .findings
            .extend(offer.external.iter().map(|plugin| plugin.finding()));
    }
    let step = Step::advice(
        "To install entries, run this again with --only A,B or --all in place of --list.",
    );
    Ok(session.answer_with_steps(
        offer.findings,
        &screen,
        Detail::List { entries },
        vec![step],
    ))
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
    let hint = words::suggestion(name, names());
    let message = format!("there is no {what} \"{name}\"{hint} (packs: {installed})");
    Error::usage(message)
}

/// Returns the request that removes a pack, or one entry of a pack.
pub fn without(project: &Project, word: &str) -> Result<Request, Error> {
    let mut request = Request::new(Goal::Sync, project);
    let packs = &mut request.config.packs;
    if packs.remove(word).is_none() {
        let pins = project.ledger().pins.files.values();
        let installed = pins.filter_map(|pin| pin.pack().zip(pin.entry()));
        let chosen = project.config.packs.iter().flat_map(|(pack, choice)| {
            let ids = choice.only.iter();
            ids.map(move |id| (pack.as_str(), id.as_str()))
        });
        let found: BTreeSet<(&str, &str)> = installed
            .chain(chosen)
            .filter(|(_, id)| *id != LICENCE_ENTRY && is_called(id, word))
            .collect();
        let (pack, id) = match Vec::from_iter(found)[..] {
            [] => {
                let what = "pack or pack entry named";
                return Err(unknown_pack(&project.config, what, word));
            }
            [one] => one,
            ref several => {
                let ids = words::list(several.iter().map(|(_, id)| id));
                return Err(Error::usage(format!(
                    "several entries have that name; name one of {ids}"
                )));
            }
        };
        if let Some(choice) = packs.get_mut(pack) {
            choice.only.remove(id);
            let suffix = format!(" of {id}");
            choice.allow.retain(|consent| !consent.ends_with(&suffix));
            if choice.all {
                choice.except.insert(id.to_owned());
            }
        }
        packs.retain(|name, choice| name != pack || choice.all || !choice.only.is_empty());
    }
    Ok(request)
}
