//! The files that are made from the types. `BLESS=1 cargo test generated` rewrites them.
#![allow(
    clippy::disallowed_methods,
    reason = "these tests read and write the repository's own files"
)]

use super::args::Cli;
use crate::model::{Code, Config};
use crate::report::json::Report;
use clap::CommandFactory;
use std::fs;
use std::path::Path;

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap_or_default()
}

fn assert_current(path: &str, text: &str) {
    if std::env::var_os("BLESS").is_some() {
        fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(path), text).unwrap();
    }
    assert_eq!(read(path), text, "{path} is out of date");
}

#[test]
fn the_schemas_are_current() {
    let output = schemars::generate::SchemaSettings::default()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<Report>();
    for (name, schema) in [
        ("output", output),
        ("config", schemars::schema_for!(Config)),
    ] {
        assert_current(
            &format!("schemas/{name}.schema.json"),
            &format!("{:#}\n", schema.as_value()),
        );
    }
}

#[test]
fn the_man_pages_are_current() {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    for command in std::iter::once(&cli).chain(cli.get_subcommands()) {
        let (manual, mut page) = (clap_mangen::Man::new(command.clone()), Vec::new());
        manual.render(&mut page).unwrap();
        assert_current(
            &format!("man/{}", manual.get_filename()),
            &String::from_utf8(page).unwrap(),
        );
    }
}

#[test]
fn the_manual_has_every_code_with_its_severity_and_every_host() {
    let (codes, hosts) = (read("docs/json.md"), read("docs/hosts.md"));
    for code in Code::ALL {
        let row = codes
            .lines()
            .find(|line| line.starts_with(&format!("| `{}` ", code.name())));
        assert!(
            row.is_some_and(|row| row.contains(&format!("| {} ", code.severity().name()))),
            "{}",
            code.name()
        );
    }
    for facts in crate::hosts::registry().iter().map(|host| host.facts()) {
        let row = hosts
            .lines()
            .find(|line| line.starts_with(&format!("| `{}` ", facts.id)));
        assert!(
            row.is_some_and(|row| row.contains(facts.tested_with.unwrap_or("from docs"))),
            "{}",
            facts.id
        );
    }
}
