//! The README says what the binary does.

use crate::sandbox::{REPOSITORY, Sandbox};

#[test]
fn the_readmes_examples_print_what_it_shows() {
    let readme = std::fs::read_to_string(format!("{REPOSITORY}/README.md")).unwrap();
    let sandbox = Sandbox::new(&[]);
    let sessions = readme
        .split("```console\n")
        .skip(1)
        .map(|block| format!("\n{}", block.split("```").next().unwrap()));
    let mut ran = 0;
    for session in sessions {
        for (command, shown) in session
            .split("\n$ ")
            .skip(1)
            .map(|step| step.split_once('\n').unwrap_or((step, "")))
        {
            assert_eq!(
                sandbox.try_sh(command).stdout.trim_end(),
                shown.trim_end(),
                "{command}"
            );
            ran += 1;
        }
    }
    assert!(ran >= 4);
}
