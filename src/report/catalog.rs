//! The text output of `list`.

use super::{Screen, Tone};
use crate::inspect::listing::{Listed, Reason, Unavailable};
use crate::model::pack::short_commit;
use std::collections::BTreeMap;
use std::iter::once;

/// Formats a pack as `NAME@COMMIT`, or as `NAME` if it has no commit.
pub fn pack_at(name: &str, commit: Option<&str>) -> String {
    match commit {
        Some(commit) => format!("{name}@{}", short_commit(commit)),
        None => name.to_owned(),
    }
}

pub fn entries(entries: &[Listed]) -> Screen {
    if entries.is_empty() {
        return Screen::of_lines(Tone::Plain, ["No entries."]);
    }
    let header = ["kind", "name", "origin", "path", "hosts"];
    let header = header.map(|title| (Tone::Strong, title.to_owned()));
    let row = |entry: &Listed| {
        let available = entry.hosts.iter().filter(|host| host.available);
        let hosts: Vec<&str> = available.map(|host| host.host).collect();
        let origin = match &entry.pack {
            Some(pack) => format!("pack {}", pack_at(pack, entry.commit.as_deref())),
            None => entry.origin.name().into(),
        };
        let hosts = if hosts.is_empty() {
            (Tone::Wary, "none".to_owned())
        } else {
            (Tone::Good, hosts.join(" "))
        };
        vec![
            (Tone::Plain, entry.kind.name().into()),
            (Tone::Strong, entry.name.clone()),
            (Tone::Plain, origin),
            (Tone::Faint, entry.path.clone()),
            hosts,
        ]
    };
    let mut screen = Screen::default();
    screen.table("", once(header.to_vec()).chain(entries.iter().map(row)));
    let mut remarks = Screen::default();
    let mut general: BTreeMap<&str, &str> = BTreeMap::new();
    for entry in entries {
        let mut causes: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for host in &entry.hosts {
            let Some(Unavailable { reason, detail }) = &host.unavailable else {
                continue;
            };
            match reason {
                Reason::OtherHost => {}
                Reason::Shadowed if entry.shadowed_by.is_some() => {}
                Reason::KindUnsupported | Reason::ProfileNotChosen => {
                    general.insert(detail, host.host);
                }
                _ => {
                    let reason = serde_json::to_value(reason).unwrap_or_default();
                    let cause = format!("{}: {detail}", reason.as_str().unwrap_or_default());
                    causes.entry(cause).or_default().push(host.host);
                }
            }
        }
        let (kind, origin) = (entry.kind.name(), entry.origin.name());
        let title = format!("{kind} {} ({origin})", entry.name);
        if let Some(winner) = &entry.shadowed_by {
            let remark = format!(" is shadowed by {winner}");
            remarks.put(Tone::Wary, &title).line(Tone::Plain, remark);
        }
        let models = entry
            .hosts
            .iter()
            .filter_map(|host| Some(format!("{} in {}", host.model.as_ref()?, host.host)));
        let models = crate::model::words::list(models);
        if !models.is_empty() {
            remarks.line(Tone::Plain, format!("{title} runs on {models}"));
        }
        for (cause, hosts) in causes {
            let remark = format!(" in {}: {cause}", hosts.join(", "));
            remarks.put(Tone::Wary, &title).line(Tone::Plain, remark);
        }
    }
    for (detail, host) in general {
        remarks.line(Tone::Faint, format!("{host}: {detail}"));
    }
    screen.section(remarks);
    screen.into_prose()
}
