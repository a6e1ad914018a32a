//! An edit of a merged server as an edit of its source. Only the edited keys change.

use super::edits::Parsed;
use super::file::{replace_keys, settings_file};
use super::keys::canonical;
use super::wanted::announcement;
use crate::catalog::servers::convert;
use crate::disk::Order;
use crate::hosts::Host;
use crate::model::{Edition, Part, Privacy, Server, Transport};
use crate::patch::text::normalized_text;
use crate::produce::{Carry, Output, Rewrite, Wanted};
use crate::project::Inputs;

type Pairs = Vec<(String, String)>;

fn taken<T: PartialEq>(source: T, before: T, after: T) -> T {
    if before == after { source } else { after }
}

fn taken_pairs(mut source: Pairs, before: Pairs, after: Pairs) -> Pairs {
    let is_in = |pairs: &Pairs, name: &str| pairs.iter().any(|(other, _)| other == name);
    source.retain(|(name, _)| is_in(&after, name) || !is_in(&before, name));
    for pair in after.into_iter().filter(|pair| !before.contains(pair)) {
        match source.iter_mut().find(|(name, _)| *name == pair.0) {
            Some(old) => *old = pair,
            None => source.push(pair),
        }
    }
    source
}

fn edited(source: Transport, before: Transport, after: Transport) -> Transport {
    use Transport::{Http, Stdio};
    match (source, before, after) {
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
        ) => {
            // An argument that is as it was keeps the source's spelling of its variables.
            let spelled = |arg: String| {
                a0.iter()
                    .position(|old| *old == arg)
                    .and_then(|at| args.get(at).cloned())
                    .unwrap_or(arg)
            };
            Stdio {
                command: taken(command, c0, c1),
                env: taken_pairs(env, e0, e1),
                args: a1.into_iter().map(spelled).collect(),
            }
        }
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
            url: taken(url, u0, u1),
            headers: taken_pairs(headers, h0, h1),
            sse: taken(sse, s0, s1),
        },
        (.., after) => after,
    }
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
        transport: edited(old.transport.clone(), before, read(merged)?),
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
