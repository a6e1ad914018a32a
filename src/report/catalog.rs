//! The catalog, for people.

use super::{Screen, Tone};
use crate::inspect::listing::{Listed, Reason};
use std::collections::BTreeMap;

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
            (Tone::Plain, entry.origin.name().into()),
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
