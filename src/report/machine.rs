//! Hosts on this machine and their hooks, for people.

use super::{Screen, Tone};
use crate::hosts::Detection;
use crate::inspect::wire::Channel;
use serde::Serialize;

/// One host on this machine.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Machine {
    pub id: &'static str,
    pub name: &'static str,
    /// Its program on PATH.
    pub path: Option<String>,
    pub on_path: bool,
    pub configs: Vec<UserConfig>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UserConfig {
    pub path: String,
    pub healthy: bool,
}

/// Where sentences are broken. Commands come with their own line breaks.
const PROSE_WIDTH: usize = 100;

/// `text` in lines, the first of which has `used` columns before it.
fn wrapped(text: &str, mut used: usize) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), Vec::new());
    for word in text.split(' ') {
        let width = word.chars().count();
        if used + width > PROSE_WIDTH && !line.is_empty() {
            lines.push(std::mem::take(&mut line).join(" "));
            used = 0;
        }
        line.push(word);
        used += width + 1;
    }
    lines.push(line.join(" "));
    lines
}

pub fn prose(tone: Tone, text: &str) -> Screen {
    let mut screen = Screen::default();
    for line in wrapped(text, 0) {
        screen.line(tone, line);
    }
    screen
}

pub fn detection(detection: &Detection) -> Screen {
    const LABEL: &str = "Host: ";
    let mut screen = Screen::default();
    let name = detection.host.map_or("unknown", |host| host.facts().name);
    screen.put(Tone::Plain, LABEL).put(Tone::Strong, name);
    let why = format!(" ({}: {})", detection.source, detection.reason);
    for line in wrapped(&why, LABEL.len() + name.len()) {
        screen.line(Tone::Plain, line);
    }
    screen
}

pub fn hosts(hosts: &[Machine]) -> Screen {
    let row = |host: &Machine| {
        let configs = host.configs.iter().map(|config| {
            format!(
                "{} {}",
                config.path,
                if config.healthy {
                    "is healthy"
                } else {
                    "has problems"
                }
            )
        });
        let health = if host.configs.iter().all(|config| config.healthy) {
            Tone::Good
        } else {
            Tone::Bad
        };
        let program = host
            .path
            .clone()
            .map_or((Tone::Faint, "not on PATH".into()), |path| {
                (Tone::Plain, path)
            });
        vec![
            (Tone::Strong, host.name.to_owned()),
            program,
            (health, configs.collect::<Vec<_>>().join("; ")),
        ]
    };
    let (present, absent): (Vec<_>, Vec<_>) = hosts
        .iter()
        .partition(|host| host.on_path || !host.configs.is_empty());
    let mut screen = Screen::default();
    screen.table("  ", &present.into_iter().map(row).collect::<Vec<_>>());
    if !absent.is_empty() {
        screen.line(
            Tone::Faint,
            format!(
                "  Not on PATH: {}",
                absent
                    .iter()
                    .map(|host| host.name)
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        );
    }
    screen
}

pub fn channels(channels: &[Channel]) -> Screen {
    let mut screen = Screen::default();
    for Channel {
        id,
        title,
        installed,
        outdated,
        effect,
        command,
        note,
        ..
    } in channels
    {
        screen
            .gap()
            .put(Tone::Strong, title)
            .put(Tone::Faint, format!(" [{id}]: "));
        screen.line(
            if *installed && !outdated {
                Tone::Good
            } else {
                Tone::Plain
            },
            if *outdated {
                "installed, but out of date"
            } else if *installed {
                "installed"
            } else {
                "not installed"
            },
        );
        for sentence in [effect].into_iter().chain(note) {
            screen.append(prose(Tone::Plain, sentence));
        }
        screen.end();
        // An indented here-document would not end when it is pasted.
        for line in command.lines() {
            screen.line(Tone::Info, line);
        }
    }
    screen
}
