//! A server that people wrote into the files of several source hosts. The first file defines it, and the other hosts get
//! it with the limits of all those files.

use super::{Body, Entry};
use crate::hosts::Host;
use crate::model::{Kind, Server, ServerLimits};
use crate::project::Inputs;
use std::borrow::Cow;
use std::collections::HashMap;

/// What a server's limits were before its namesakes added theirs.
pub struct Tightened {
    own: ServerLimits,
    /// The hosts that have such a namesake.
    by: Vec<&'static str>,
}

impl Entry {
    pub fn is_tightened_by(&self, host: &dyn Host) -> bool {
        matches!(&self.body, Body::Server { tightened: Some(it), .. } if it.by.contains(&host.facts().id))
    }

    /// Returns the server as a host should have it. A host's own limits are not written back into its file, since they
    /// would then count as agentlay's.
    pub fn server_for(&self, host: &dyn Host) -> Option<Cow<'_, Server>> {
        let Body::Server {
            server, tightened, ..
        } = &self.body
        else {
            return None;
        };
        Some(match tightened {
            Some(Tightened { own, .. }) if self.is_tightened_by(host) => Cow::Owned(Server {
                limits: own.clone(),
                ..server.clone()
            }),
            _ => Cow::Borrowed(server),
        })
    }
}

/// Returns the limits that an entry puts on its server, unless they are one person's own.
fn limits_of(inputs: &Inputs, entry: &Entry) -> Option<ServerLimits> {
    let (limits, file) = match &entry.body {
        Body::SwitchedOff => {
            let name = entry.owner?.facts().name;
            let unportable = Some(format!("the setting that switches it off in {name}"));
            (
                ServerLimits {
                    unportable,
                    ..ServerLimits::default()
                },
                None,
            )
        }
        Body::Server {
            server, limited_in, ..
        } if !server.limits.is_empty() => (server.limits.clone(), limited_in.as_ref()),
        _ => return None,
    };
    let is_private = [&entry.path]
        .into_iter()
        .chain(file)
        .any(|path| inputs.is_private(path));
    (inputs.config.local || !is_private).then_some(limits)
}

/// Adds the limits of each server's namesakes to its first entry. `adopted` are the servers that the user wrote, and that
/// agentlay keeps in step with another file's.
pub(super) fn add_their_limits(inputs: &Inputs, entries: &mut [Entry], adopted: &[Entry]) {
    let mut firsts = HashMap::new();
    let mut added = Vec::new();
    for (index, entry) in entries.iter().chain(adopted).enumerate() {
        if entry.kind != Kind::Mcp || matches!(entry.body, Body::File) {
            continue;
        }
        let (at, owner) = *firsts
            .entry(&entry.name)
            .or_insert((index, entry.owner.map(|host| host.facts().id)));
        if let Some(host) = entry
            .owner
            .map(|host| host.facts().id)
            .filter(|id| owner != Some(*id))
            && let Some(limits) = limits_of(inputs, entry)
        {
            added.push((at, host, limits));
        }
    }
    for (at, host, more) in added {
        let Some(Body::Server {
            server, tightened, ..
        }) = entries.get_mut(at).map(|entry| &mut entry.body)
        else {
            continue;
        };
        let limits = &mut server.limits;
        tightened
            .get_or_insert_with(|| Tightened {
                own: limits.clone(),
                by: Vec::new(),
            })
            .by
            .push(host);
        limits.layers.extend(more.layers);
        limits.unportable = limits.unportable.take().or(more.unportable);
        match (&mut limits.scopes, more.scopes) {
            (Some(own), Some(scopes)) => own.retain(|scope| scopes.contains(scope)),
            (own @ None, scopes) => *own = scopes,
            _ => {}
        }
    }
}
