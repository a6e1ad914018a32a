//! An edit of a merged server as an edit of its source. Only the edited keys change.

use super::edits::Parsed;
use super::file::{replace_keys, settings_file};
use super::keys::canonical;
use super::wanted::announcement;
use crate::catalog::servers::convert;
use crate::disk::Order;
use crate::hosts::Host;
use crate::model::{Edition, Part, Privacy, Server, Transport};
use crate::produce::{Carry, Output, Rewrite, Wanted};
use crate::project::Inputs;
use crate::text::respell;
use crate::text::{diff, normalized_text};

type Pairs = Vec<(String, String)>;

/// What was not edited keeps the source's spelling. `None` if the edit would cost a variable that has a default.
fn taken(source: &str, before: &str, after: &str) -> Option<String> {
    let is_replaceable = !source.contains(":-") || after.contains("${");
    respell::exactly(before, after, source).or(is_replaceable.then(|| after.to_owned()))
}

fn taken_pairs(mut source: Pairs, before: Pairs, after: Pairs) -> Option<Pairs> {
    let is_in = |pairs: &Pairs, name: &str| pairs.iter().any(|(other, _)| other == name);
    source.retain(|(name, _)| is_in(&after, name) || !is_in(&before, name));
    for pair in after.into_iter().filter(|pair| !before.contains(pair)) {
        match source.iter_mut().find(|(name, _)| *name == pair.0) {
            Some((name, value)) => {
                let shown = before.iter().find(|(other, _)| other == name);
                *value = taken(value, shown.map_or(&*value, |(_, shown)| shown), &pair.1)?;
            }
            None => source.push(pair),
        }
    }
    Some(source)
}

/// Each argument is held against the one that stood in its place, or from which it has moved.
fn taken_args(source: &[String], before: &[String], after: &[String]) -> Option<Vec<String>> {
    let [old, new] = [before, after].map(|args| Vec::from_iter(args.iter().map(String::as_str)));
    let mut args = Vec::new();
    for op in diff(&old, &new) {
        for (step, arg) in new[op.new_range()].iter().enumerate() {
            let in_place = op.old_range().nth(step);
            let at = in_place
                .filter(|at| old[*at] == *arg)
                .or_else(|| old.iter().position(|other| other == arg))
                .or(in_place);
            args.push(match at.and_then(|at| Some((source.get(at)?, old[at]))) {
                Some((own, shown)) => taken(own, shown, arg)?,
                None => (*arg).to_owned(),
            });
        }
    }
    Some(args)
}

fn edited(source: Transport, before: Transport, after: Transport) -> Option<Transport> {
    use Transport::{Http, Stdio};
    Some(match (source, before, after) {
        (
            Stdio { command, args, env },
            Stdio {
                command: c0,
                args: a0,
                env: e0,
            },
            Stdio {
                command: c1,
                args: a1,
                env: e1,
            },
        ) => Stdio {
            command: taken(&command, &c0, &c1)?,
            args: taken_args(&args, &a0, &a1)?,
            env: taken_pairs(env, e0, e1)?,
        },
        (
            Http { url, headers, sse },
            Http {
                url: u0,
                headers: h0,
                sse: s0,
            },
            Http {
                url: u1,
                headers: h1,
                sse: s1,
            },
        ) => Http {
            url: taken(&url, &u0, &u1)?,
            headers: taken_pairs(headers, h0, h1)?,
            sse: if s0 == s1 { sse } else { s1 },
        },
        (.., after) => after,
    })
}

/// `None` unless the source can be made to give just what was typed. So a launcher's script is never carried, and
/// neither is a secret.
pub fn to_source(
    inputs: &Inputs,
    parsed: &Parsed,
    host: &dyn Host,
    output: &Output,
    merged: &str,
) -> Option<Carry> {
    let (Part::Server(name), Wanted::Content(wanted), source) =
        (&output.target.part, &output.wanted, output.sources.first()?)
    else {
        return None;
    };
    let read = |text: &str| {
        Some(
            host.dialect()?
                .read_server(name, &serde_json::from_str(text).ok()?)
                .ok()?
                .transport,
        )
    };
    let (owner, entry) = parsed.entry(inputs, inputs.files(), source, name)?;
    let old = owner.dialect()?.read_server(name, &entry).ok()?;
    let before = read(&normalized_text(wanted))?;
    let is_launched = matches!((&old.transport, &before), (Transport::Stdio { command, .. }, Transport::Stdio { command: shown, .. }) if shown == "sh" && command != shown);
    let new = Server {
        transport: edited(old.transport.clone(), before, read(merged)?)?,
        ..old.clone()
    };
    if is_launched || canonical(&convert(host, &new, Edition::Current).ok()?.entry) != merged {
        return None;
    }
    let text = inputs.text(source).ok()??;
    let mut file = settings_file(owner.facts().settings.as_ref()?, text.lf.clone());
    replace_keys(
        &mut file,
        name,
        &owner.write_server(&old).ok()?.0,
        &owner.write_server(&new).ok()?.0,
    )
    .ok()?;
    let copy = &output.target.path;
    let rewrite = Rewrite::new(
        source,
        text.encode(&file.text),
        Order::Source,
        format!("edit carried back from {copy}"),
    );
    Some(Carry {
        rewrites: vec![Rewrite {
            privacy: Privacy::MayHoldSecrets,
            alert: Some(announcement(source, &new)),
            ..rewrite
        }],
        messages: vec![format!(
            "The edit of the server \"{name}\" in {copy} is carried back to {source}."
        )],
        ..Carry::default()
    })
}
