//! The checks that keep a recognised secret in the file where it was typed.

use crate::catalog::launch;
use crate::catalog::server_secrets::doubtful_value;
use crate::catalog::servers::spelled_out_secrets;
use crate::catalog::{Body, Entry};
use crate::document::blocks::Markdown;
use crate::hosts::{settings_of, variables};
use crate::model::{Code, Finding, Part, RelPath, Root, Server, Target, Transport, digest};
use crate::produce::{Carry, Output};
use crate::project::Inputs;
use crate::text::secrets::{IfUnsure, holds_secret, in_file, tokens_in};
use crate::text::{Encoding, Text, encoding_of, normalized_text};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

const NAME_A_VARIABLE: &str =
    "replace the secret with a variable, and change the secret if others have seen it";

fn tokens(bytes: &[u8]) -> HashSet<&[u8]> {
    tokens_in(bytes)
        .into_iter()
        .map(|range| &bytes[range])
        .collect()
}

/// Like `tokens`, but in a data file a value also counts by its name.
fn secrets_of<'b>(file: &RelPath, bytes: &'b [u8]) -> HashSet<&'b [u8]> {
    in_file(file.name(), bytes)
        .into_iter()
        .map(|range| &bytes[range])
        .collect()
}

/// Returns the bytes in which to look for secrets. A script from Windows may be UTF-16.
pub fn searchable(bytes: &[u8]) -> Cow<'_, [u8]> {
    let is_utf16 = encoding_of(bytes) != Encoding::Utf8;
    let decoded = is_utf16.then(|| Text::lf_of(bytes)).flatten();
    decoded.map_or(bytes.into(), |text| text.into_bytes().into())
}

fn finding(holder: &RelPath, bytes: &[u8], token: &[u8], consequence: &str) -> Finding {
    let at = memchr::memmem::find(bytes, token).unwrap_or_default();
    let message =
        format!("this line holds what looks like a real token, key or password, so {consequence}");
    Finding::new(Code::SecretNotCopied, holder, message, NAME_A_VARIABLE).at(memchr::memchr_iter(
        b'\n',
        &bytes[..at],
    )
    .count()
        + 1)
}

/// Whether a file is unchanged from its version in a pack or the payload, which makes its text public.
fn is_public(inputs: &Inputs, path: &RelPath, bytes: &[u8]) -> bool {
    let pin = inputs
        .ledger
        .of_file(path)
        .and_then(|provenance| provenance.pin());
    pin.is_some_and(|pin| pin.digest == digest(bytes))
}

/// The secrets that an output's text would take from its sources.
pub struct Secrets {
    pub tokens: HashSet<Vec<u8>>,
    pub finding: Finding,
}

/// Finds an `unshared` block in the source of a file. Only a mirror can leave the block out, since every other copy
/// must carry edits back line for line.
fn unshared_block(inputs: &Inputs, output: &Output, wanted: &[u8]) -> Option<Secrets> {
    memchr::memmem::find(wanted, b"unshared").filter(|_| output.block.is_none())?;
    output.sources.iter().find_map(|source| {
        let file = inputs.draft.get(source).filter(|file| !is_public(inputs, source, &file.bytes))?;
        let document = Markdown::plain(crate::text::normalized_text(&file.bytes).into_owned());
        let start = document.unshared_comments().next()?;
        let marker = document.text[start..].lines().next()?;
        let message = "this file has an `unshared` block, which only a mirror can leave out, so the file is not copied for other hosts";
        Some(Secrets {
            tokens: HashSet::from([marker.as_bytes().to_vec()]),
            finding: Finding::new(Code::SecretNotCopied, source, message, "move the block's text into a file that git ignores").at(document.line_at(start)),
        })
    })
}

pub fn in_text(inputs: &Inputs, output: &Output, wanted: &[u8]) -> Option<Secrets> {
    if let Some(found) = unshared_block(inputs, output, wanted) {
        return Some(found);
    }
    let wanted = searchable(wanted);
    let in_output = secrets_of(&output.target.path, &wanted);
    if in_output.is_empty() {
        return None;
    }
    let consequence = match output.block {
        Some(_) => "it is left out of the mirrors",
        None => "this file is not copied for other hosts",
    };
    let mut found: Option<Secrets> = None;
    for source in &output.sources {
        let Some(file) = inputs
            .draft
            .get(source)
            .filter(|file| !is_public(inputs, source, &file.bytes))
        else {
            continue;
        };
        let bytes = searchable(&file.bytes);
        let all = in_file(source.name(), &bytes)
            .into_iter()
            .map(|range| &bytes[range]);
        // A private key's line endings can differ between the two files.
        for token in all.filter(|token| in_output.contains(token) || token.contains(&b'\n')) {
            let first = || Secrets {
                tokens: HashSet::new(),
                finding: finding(source, &bytes, token, consequence),
            };
            let secrets = found.get_or_insert_with(first);
            secrets
                .tokens
                .insert(crate::text::normalized_text(token).as_bytes().to_vec());
        }
    }
    found
}

/// Returns a finding if carrying an edit back would put a secret into a source that does not have it.
pub fn in_carry(inputs: &Inputs, copy: &RelPath, carry: &Carry) -> Option<Finding> {
    let typed = inputs.draft.get(copy)?.bytes;
    let gains_a_secret = |source: &RelPath, before: &[u8], after: &[u8]| {
        let [before, after] = [before, after].map(searchable);
        let known = secrets_of(source, &before);
        let new = secrets_of(source, &after).into_iter();
        let token = new.filter(|token| !known.contains(token)).min()?;
        let consequence = format!("this file is not kept in step with {source}");
        Some(finding(copy, &searchable(&typed), token, &consequence))
    };
    if let Some(patch) = &carry.patch {
        let [old, new] = [&patch.old, &patch.new].map(|entry| entry.to_string());
        return gains_a_secret(&patch.source, old.as_bytes(), new.as_bytes());
    }
    let mut sources = carry.rewrites.iter().filter(|new| new.path != *copy);
    sources.find_map(|new| {
        let before = inputs.draft.get(&new.path).map(|file| file.bytes);
        gains_a_secret(&new.path, &before.unwrap_or_default(), new.bytes.as_ref()?)
    })
}

fn read_entry(inputs: &Inputs, target: &Target, entry: &str) -> Option<Server> {
    let Part::Server(name) = &target.part else {
        return None;
    };
    let (host, _) = settings_of(&inputs.project.world.hosts, &target.path)?;
    host.dialect()?
        .read_server(name, &serde_json::from_str(entry).ok()?)
        .ok()
}

/// Whether a server's entry in a host's file has a value that must not be copied from there.
pub fn is_in_entry(inputs: &Inputs, target: &Target, entry: &str) -> bool {
    read_entry(inputs, target, entry).is_some_and(|server| {
        !launch::is_a_call(&server) && doubtful_value(inputs.root, &server).is_some()
    })
}

/// Returns a finding if writing `wanted` would send a secret header that the user typed into the copy to another site.
pub fn sent_elsewhere(inputs: &Inputs, target: &Target, wanted: &[u8]) -> Option<Finding> {
    let Part::Server(name) = &target.part else {
        return None;
    };
    let remote = |entry: &str| match read_entry(inputs, target, entry)?.transport {
        Transport::Http { url, headers, .. } => {
            let site = Vec::from_iter(url.split(['/', '?', '#']).take(3)).join("/");
            Some((site.to_lowercase(), headers))
        }
        Transport::Stdio { .. } => None,
    };
    let (new_site, shared) = remote(&normalized_text(wanted))?;
    let key = settings_of(&inputs.project.world.hosts, &target.path)?
        .1
        .servers_key?;
    let (_, document) = inputs.document(&target.path).ok()??;
    let (site, headers) = remote(&document.data[key].get(name)?.to_string())?;
    let is_typed_secret = |header: &&(String, String)| {
        !shared.contains(header) && holds_secret(&header.0, &header.1, IfUnsure::Pass)
    };
    let (header, _) = headers
        .iter()
        .find(is_typed_secret)
        .filter(|_| site != new_site)?;
    let message = format!(
        "the server \"{name}\" is left as it is here, because its source now names another site, which would get your {header} header"
    );
    let fix = "if that site may have the secret, type its address here too; otherwise delete the header and run `agentlay sync`";
    Some(Finding::new(
        Code::SecretNotCopied,
        &target.path,
        message,
        fix,
    ))
}

/// Whether a server's entry in a host's file only calls `agentlay launch`.
pub fn is_a_call(inputs: &Inputs, target: &Target, entry: &str) -> bool {
    inputs.root == Root::Home
        && read_entry(inputs, target, entry).is_some_and(|server| launch::is_a_call(&server))
}

/// Returns the fix that tells the user how to replace a server's secret with a variable.
fn variable_to_set(root: Root, entry: &Entry, server: &Server) -> String {
    let upper = |text: &str| {
        text.to_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    };
    let header = match &server.transport {
        Transport::Http { headers, .. } => headers.iter().find(|(name, _)| {
            doubtful_value(root, server).is_some_and(|value| value.ends_with(&format!(" {name}")))
        }),
        Transport::Stdio { .. } => None,
    };
    let ending = match header {
        Some((name, _)) if !name.eq_ignore_ascii_case("authorization") => {
            upper(name.trim_start_matches(['x', 'X', '-']))
        }
        _ => "TOKEN".into(),
    };
    let variable = format!(
        "{}_{ending}",
        upper(
            server
                .name
                .trim_start_matches(|c: char| !c.is_ascii_alphabetic())
        )
    );
    let scheme = header.and_then(|(_, value)| {
        ["Bearer ", "Basic "]
            .into_iter()
            .find(|scheme| value.starts_with(scheme))
    });
    let scheme = scheme.unwrap_or_default();
    let step = match (entry.owner.map(|owner| owner.facts().id), header) {
        (Some("codex"), Some(_)) if scheme == "Bearer " => {
            format!("replace that header with `bearer_token_env_var = \"{variable}\"`")
        }
        (Some("codex"), Some((name, _))) => format!(
            "replace that header with `env_http_headers = {{ \"{name}\" = \"{variable}\" }}`"
        ),
        (Some("codex"), None) => format!(
            "pass it in the environment, with `env_vars` or `env_http_headers`, as {variable}"
        ),
        (Some("opencode" | "kilo"), _) => format!("write {scheme}{{env:{variable}}} in its place"),
        _ if entry
            .path
            .inside(".vscode")
            .or(entry.path.inside(".cursor"))
            .is_some() =>
        {
            format!("write {scheme}${{env:{variable}}} in its place")
        }
        _ => format!("write {scheme}${{{variable}}} in its place"),
    };
    format!("{step}, and set the variable {variable} to the secret")
}

/// The servers that may not be copied, by file and name.
pub struct SecretServers<'e>(HashMap<(&'e RelPath, &'e str), Finding>);

impl<'e> SecretServers<'e> {
    pub fn among(root: Root, entries: &'e [Entry]) -> Self {
        let servers = entries.iter().filter_map(|entry| match &entry.body {
            Body::Server { server, .. } => Some((entry, server)),
            _ => None,
        });
        let mut meanings: HashMap<&str, HashSet<&str>> = HashMap::new();
        for (_, server) in servers.clone() {
            for (name, value) in spelled_out_secrets(server) {
                meanings.entry(name).or_default().insert(value);
            }
            for variable in server.strings().into_iter().flat_map(variables) {
                meanings.entry(variable.name).or_default().insert("");
            }
        }
        let finding_of = |entry: &Entry, server: &Server| {
            let is_ambiguous = |(name, _): &(&str, &str)| {
                meanings.get(name).is_some_and(|values| values.len() > 1)
            };
            let cause = match (
                doubtful_value(root, server),
                spelled_out_secrets(server).find(is_ambiguous),
            ) {
                (Some(value), _) if root == Root::Home => format!("may have a secret in {value}"),
                (Some(value), _) => format!("spells out a secret in {value}"),
                (None, Some((name, _))) => {
                    format!(
                        "spells out {name}, and another server uses that name for a different value"
                    )
                }
                (None, None) => return None,
            };
            let message = format!(
                "the server \"{}\" {cause}, so it is not copied for other hosts",
                entry.name
            );
            let fix = variable_to_set(root, entry, server);
            Some(Finding::new(
                Code::SecretNotCopied,
                &entry.path,
                message,
                fix,
            ))
        };
        let found = servers.filter_map(|(entry, server)| {
            Some((
                (&entry.path, entry.name.as_str()),
                finding_of(entry, server)?,
            ))
        });
        Self(found.collect())
    }

    pub fn get(&self, source: &RelPath, name: &str) -> Option<Finding> {
        self.0.get(&(source, name)).cloned()
    }
}

/// Returns an error if a file that is about to become visible to git holds a secret.
pub fn in_file_to_show(inputs: &Inputs, path: &RelPath) -> Option<Finding> {
    let bytes = inputs.draft.get(path)?.bytes;
    let token = secrets_of(path, &bytes).into_iter().min()?;
    Some(Finding {
        code: Code::FileRefused,
        ..finding(
            path,
            &bytes,
            token,
            "this file must stay hidden from git, and nothing is written",
        )
    })
}

pub fn is_taken_out(old: &[u8], new: &[u8]) -> bool {
    let had = tokens(old);
    !had.is_empty() && !had.is_subset(&tokens(new))
}

/// Returns the finding for a file from which this run removes a secret that agentlay had copied there.
pub fn taken_out(target: &Target) -> Finding {
    let message = format!(
        "{target} held a copy of what may be a secret, which agentlay takes out when it writes the file"
    );
    let fix = "change the secret if this file was committed, shared or backed up";
    Finding::new(Code::SecretInText, &target.path, message, fix)
}

/// Confirms that the finished draft copies no secret into another file. A secret may move together with its text,
/// unless the run `moves_the_source` to a file that other hosts read.
/// `moved_in` is the folder of the tool whose sources this run takes over. `typed_into` is the personal file to which
/// the user's own command line adds a server.
pub fn confirm(
    inputs: &Inputs,
    moved_in: Option<RelPath>,
    typed_into: Option<&RelPath>,
    moves_the_source: bool,
) -> Result<(), Finding> {
    let draft = &inputs.draft;
    let tree = draft.tree;
    let before = |path: &RelPath| {
        tree.read(path)
            .ok()
            .flatten()
            .map(|file| file.bytes)
            .unwrap_or_default()
    };
    let after = |path: &RelPath| draft.get(path).map(|file| file.bytes).unwrap_or_default();
    let allowed = std::cell::LazyCell::new(|| {
        let mut allowed: HashSet<Vec<u8>> = HashSet::new();
        for path in draft.changed().filter(|_| !moves_the_source) {
            allowed.extend(
                tokens(&before(path))
                    .difference(&tokens(&after(path)))
                    .map(|token| token.to_vec()),
            );
        }
        for (target, _) in inputs
            .ledger
            .iter()
            .filter(|(_, receipt)| receipt.provenance.pin().is_some())
        {
            allowed.extend(
                tokens(&after(&target.path))
                    .iter()
                    .map(|token| token.to_vec()),
            );
        }
        allowed
    });
    let typed_into = typed_into.and_then(|path| draft.resolve(path).ok());
    for path in draft
        .planned()
        .filter(|path| Some(*path) != typed_into.as_ref())
    {
        let new = after(path);
        let mut added = tokens(&new);
        if added.is_empty() {
            continue;
        }
        // A secret in the file's committed version is allowed, because `uninstall` can restore that version.
        let committed = tree
            .git
            .head()
            .and_then(|head| tree.git.read_at(head, path));
        for old in [before(path), committed.unwrap_or_default()] {
            let known = tokens(&old);
            added.retain(|token| !known.contains(*token) && !allowed.contains(*token));
        }
        if let Some(token) = added.into_iter().min() {
            let mut origins = moved_in
                .iter()
                .flat_map(|folder| inputs.files().files_below(folder).unwrap_or_default())
                .chain(draft.changed().cloned());
            let origin = origins.find(|origin| tokens(&before(origin)).contains(token));
            let (origin, text) = origin.map_or((path.clone(), after(path)), |origin| {
                let text = before(&origin);
                (origin, text)
            });
            let refusal = finding(&origin, &text, token, "nothing is written");
            let message = format!(
                "this run would copy what looks like a real token or key into {path}, so nothing is written"
            );
            let fix =
                "replace the secret with a variable in the file that it comes from, then run this again"
                    .into();
            return Err(Finding {
                code: Code::FileRefused,
                message,
                fix,
                ..refusal
            });
        }
    }
    Ok(())
}
