//! The catalog, for people.

use super::{Screen, Tone};
use crate::catalog::pack::Offered;
use crate::inspect::listing::{Listed, Reason};
use crate::model::pack::short_commit;
use crate::model::{Kind, words};
use std::collections::BTreeMap;

const MAX_DESCRIPTION_CHARACTERS: usize = 60;

/// A pack with its commit, if it has one.
pub fn pack_at(name: &str, commit: Option<&str>) -> String {
    commit.map_or(name.to_owned(), |commit| {
        format!("{name}@{}", short_commit(commit))
    })
}

pub fn entries(entries: &[Listed]) -> Screen {
    let mut screen = Screen::default();
    let header = ["kind", "name", "origin", "path", "hosts"]
        .map(|title| (Tone::Strong, title.to_owned()))
        .to_vec();
    let row = |entry: &Listed| {
        let hosts: Vec<&str> = entry
            .hosts
            .iter()
            .filter(|host| host.available)
            .map(|host| host.host)
            .collect();
        let hosts = if hosts.is_empty() {
            (Tone::Wary, "none".to_owned())
        } else {
            (Tone::Good, hosts.join(" "))
        };
        vec![
            (Tone::Plain, entry.kind.name().into()),
            (Tone::Strong, entry.name.clone()),
            (
                Tone::Plain,
                entry
                    .pack
                    .as_ref()
                    .map_or(entry.origin.name().into(), |pack| {
                        format!("pack {}", pack_at(pack, entry.commit.as_deref()))
                    }),
            ),
            (Tone::Faint, entry.path.clone()),
            hosts,
        ]
    };
    if entries.is_empty() {
        screen.line(Tone::Plain, "No entries.");
        return screen;
    }
    screen.table(
        "",
        &std::iter::once(header)
            .chain(entries.iter().map(row))
            .collect::<Vec<_>>(),
    );
    let mut remarks = Screen::default();
    let mut general: BTreeMap<&str, &str> = BTreeMap::new();
    for entry in entries {
        let mut causes: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for (host, cause) in entry
            .hosts
            .iter()
            .filter_map(|host| Some((host.host, host.unavailable.as_ref()?)))
        {
            let reason = serde_json::to_value(cause.reason).unwrap_or_default();
            match cause.reason {
                Reason::OtherHost => {}
                Reason::KindUnsupported | Reason::ProfileNotChosen => {
                    _ = general.insert(&cause.detail, host)
                }
                _ => causes
                    .entry(format!(
                        "{}: {}",
                        reason.as_str().unwrap_or_default(),
                        cause.detail
                    ))
                    .or_default()
                    .push(host),
            }
        }
        let title = format!(
            "{} {} ({})",
            entry.kind.name(),
            entry.name,
            entry.origin.name()
        );
        entry.shadowed_by.iter().for_each(|winner| {
            _ = remarks
                .put(Tone::Wary, &title)
                .line(Tone::Plain, format!(" is shadowed by {winner}"))
        });
        for (cause, hosts) in causes
            .iter()
            .filter(|(cause, _)| entry.shadowed_by.is_none() || !cause.starts_with("shadowed"))
        {
            remarks
                .put(Tone::Wary, &title)
                .line(Tone::Plain, format!(" in {}: {cause}", hosts.join(", ")));
        }
    }
    general
        .iter()
        .for_each(|(detail, host)| _ = remarks.line(Tone::Faint, format!("{host}: {detail}")));
    screen.section(remarks);
    screen
}

fn first_words(entry: &Offered) -> String {
    let words = entry
        .description
        .as_deref()
        .unwrap_or_default()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let cut: String = words.chars().take(MAX_DESCRIPTION_CHARACTERS).collect();
    if cut.len() < words.len() {
        cut + "..."
    } else {
        cut
    }
}

/// One line of a picker.
pub fn in_brief(entry: &Offered) -> String {
    format!("{}  {}", entry.id(), first_words(entry))
}

/// What a pack offers.
pub fn offered(entries: &[Offered]) -> Screen {
    let row = |entry: &Offered| {
        let caution = match &entry.powers[..] {
            _ if entry.kind == Kind::Mcp => "only by name".to_owned(),
            [] => String::new(),
            powers => format!("only by name: brings {}", words::list(powers)),
        };
        vec![
            (Tone::Plain, entry.kind.name().into()),
            (Tone::Strong, entry.name.clone()),
            (Tone::Faint, first_words(entry)),
            (Tone::Wary, caution),
        ]
    };
    let mut screen = Screen::default();
    screen.table("", &entries.iter().map(row).collect::<Vec<_>>());
    screen.gap().line(
        Tone::Plain,
        if entries.is_empty() {
            "No entries."
        } else {
            "Install with --only A,B or --all."
        },
    );
    screen
}
