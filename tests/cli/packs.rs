//! `add`, `remove` and `update`, on packs that each test makes.

use crate::sandbox::{Sandbox, assert_same, skill};
use serde_json::json;

const STEPS: &str = "One.\n\nTwo.\n\nThree.\n\nFour.";
const KINDS: [(&str, &str); 4] = [
    ("skills/review/SKILL.md", ".agents/skills/review/SKILL.md"),
    ("agents/scout.md", ".claude/agents/scout.md"),
    ("commands/tidy.md", ".claude/commands/tidy.md"),
    ("rules/style.md", ".claude/rules/style.md"),
];

/// A repository with these files, and its address.
pub fn pack_of(files: &[(&str, &str)]) -> (Sandbox, String) {
    let pack = Sandbox::new(files);
    pack.commit();
    let url = format!("file://{}", pack.root.display());
    (pack, url)
}

fn pack() -> (Sandbox, String) {
    let (pack, url) = pack_of(&[
        (KINDS[0].0, &skill("review", STEPS)),
        (
            KINDS[1].0,
            &format!("---\nname: scout\ndescription: Looks\n---\n\n{STEPS}\n"),
        ),
        (KINDS[2].0, &format!("{STEPS}\n")),
        (KINDS[3].0, &format!("{STEPS}\n")),
        ("skills/review/run.sh", "#!/bin/sh\n"),
        ("skills/review/font.bin", "\0one"),
        ("AGENTS.md", "For contributors.\n"),
        ("LICENSE", "Terms.\n"),
        (
            ".mcp.json",
            r#"{"mcpServers": {"notes": {"command": "notes", "args": ["a"], "env": {"B": "1"}}}}"#,
        ),
    ]);
    pack.sh("chmod +x skills/review/run.sh");
    pack.commit();
    (pack, url)
}

pub fn project() -> Sandbox {
    Sandbox::set_up(&[("CLAUDE.md", "Text.\n")])
}

pub fn with(url: &str, options: &str) -> Sandbox {
    let project = project();
    project.settle(&format!("add {url} --as acme {options}"));
    project.commit();
    project
}

pub fn offered(project: &Sandbox, source: &str) -> Vec<String> {
    let entries = project.json(&format!("add {source} --list"))["entries"].clone();
    let id = |entry: &serde_json::Value| {
        format!(
            "{}:{}",
            entry["kind"].as_str().unwrap(),
            entry["name"].as_str().unwrap()
        )
    };
    entries.as_array().unwrap().iter().map(id).collect()
}

#[test]
fn every_kind_reaches_every_host_and_leaves_without_a_trace() {
    let ((pack, url), project) = (pack(), project());
    let before = project.snapshot();
    project
        .run(&format!("add {url}"))
        .exits(2)
        .says("\n  skill:review\n");
    project
        .settle(&format!("add {url} --all --as acme"))
        .says("new scripts: run.sh")
        .says("mcp:notes");
    for path in [
        ".claude/skills/review/SKILL.md",
        ".codex/agents/scout.toml",
        ".gemini/commands/tidy.toml",
        "GEMINI.md",
    ] {
        assert_eq!(project.count(path, "Three."), 1, "{path}");
    }
    assert!(project.mode(".agents/skills/review/run.sh") & 0o100 != 0 && !project.has(".mcp.json"));
    assert!(
        project.has(".agents/skills/review/LICENSE")
            && project.has(".agents/licenses/acme/LICENSE")
    );
    assert_eq!(project.count("AGENTS.md", "contributors"), 0);
    let (commit, entry) = (
        pack.sh("git rev-parse HEAD").stdout,
        project.json("list scout")["entries"][0].clone(),
    );
    assert_eq!(
        (&entry["pack"], &entry["commit"]),
        (&json!("acme"), &json!(commit.trim()))
    );
    assert_eq!(project.json("status")["packs"][0]["commit"], commit.trim());
    project.settle("add acme --only notes").says("will be run");
    assert_eq!(project.count(".codex/config.toml", "mcp_servers.notes"), 1);
    project.run("remove acme").exits(0);
    assert_same(&before, &project.snapshot());
    project.sh("agentlay undo && agentlay check && agentlay undo && agentlay undo");
    assert_same(&before, &project.snapshot());
}

#[test]
fn init_takes_a_pack_and_uninstall_gives_the_project_back() {
    let ((_pack, url), project) = (pack(), Sandbox::new(&[("CLAUDE.md", "Text.\n")]));
    let before = project.snapshot();
    project.settle(&format!("init --tools all --pack {url}"));
    assert!(project.has(".opencode/agents/scout.md"));
    project.run("uninstall").exits(0);
    assert_same(&before, &project.snapshot());
}

#[test]
fn update_merges_local_edits_of_every_kind_in_a_fresh_shallow_clone() {
    let (pack, url) = pack();
    let project = with(&url, "--all --only notes");
    KINDS
        .iter()
        .for_each(|(_, path)| project.edit(path, "One.", "Mine."));
    project.edit(".mcp.json", "\"a\"", "\"mine\"");
    project.write(".agents/skills/review/extra.md", "Added.\n");
    project.settle("sync");
    project.commit();
    KINDS
        .iter()
        .for_each(|(path, _)| pack.edit(path, "Four.", "Theirs."));
    pack.edit(".mcp.json", "\"1\"", "\"2\"");
    pack.write("skills/review/font.bin", "\0two");
    pack.commit();
    let clone = project.cloned("--depth 1");
    clone.edit(".codex/agents/scout.toml", "Two.", "Not synced.");
    clone.settle("update").says("moves from");
    for path in KINDS
        .iter()
        .map(|(_, path)| *path)
        .chain(["AGENTS.md", ".gemini/agents/scout.md"])
    {
        assert_eq!(
            ["Mine.", "Theirs."].map(|words| clone.count(path, words)),
            [1, 1],
            "{path}"
        );
    }
    assert_eq!(clone.count(KINDS[1].1, "Not synced."), 1);
    assert_eq!(
        ["\"mine\"", "\"2\""].map(|words| clone.count("opencode.json", words)),
        [1, 1]
    );
    assert!(
        clone.read(".claude/skills/review/font.bin") == "\0two"
            && clone.has(".agents/skills/review/extra.md")
    );
}

#[test]
fn a_collision_keeps_the_local_file_until_a_side_is_picked() {
    let (pack, url) = pack();
    let (project, (theirs, ours)) = (with(&url, "--only review"), KINDS[0]);
    project.edit(ours, "One.", "Mine.");
    project.write(".agents/skills/review/font.bin", "\0mine");
    pack.edit(theirs, "One.", "Theirs.");
    pack.write("skills/review/font.bin", "\0two");
    pack.commit();
    project.settle("update").says("pack-edited");
    project.commit();
    pack.edit(theirs, "Four.", "Later.");
    pack.commit();
    let clone = project.cloned("--depth 1");
    clone.settle("update").says("collides");
    assert_eq!(clone.count(ours, "Later."), 0);
    clone.settle("update acme --prefer copy");
    assert_eq!(
        ["Mine.", "Later."].map(|words| clone.count(ours, words)),
        [1, 1]
    );
    assert_eq!(clone.read(".agents/skills/review/font.bin"), "\0mine");
    assert_eq!(clone.findings("update"), [""; 0]);
}

#[test]
fn update_installs_only_what_was_chosen_and_points_out_what_changed() {
    let (pack, url) = pack();
    let (chosen, all) = (with(&url, "--only review,tidy"), with(&url, "--all"));
    all.run("remove scout").exits(0);
    pack.write("skills/fresh/SKILL.md", skill("fresh", "New."));
    pack.edit(KINDS[0].0, "name:", "allowed-tools: Bash(rm:*)\nname:");
    pack.sh(
        "git rm -q commands/tidy.md && echo Other. > LICENSE && echo x > skills/review/more.py",
    );
    pack.commit();
    chosen
        .run("update --offline")
        .exits(0)
        .says("Nothing to do");
    chosen
        .settle("update")
        .says("skill:fresh")
        .says("Gone from acme: command:tidy")
        .says("Bash(rm:*)")
        .says("more.py")
        .says("licence");
    assert!(!chosen.has(".agents/skills/fresh") && !chosen.has(".gemini/commands/tidy.toml"));
    all.settle("update acme");
    assert!(all.has(".claude/skills/fresh/SKILL.md") && !all.has(".codex/agents/scout.toml"));
}

#[test]
fn a_tag_or_a_commit_stays_pinned_and_a_branch_is_followed() {
    let (pack, url) = pack();
    let commit = pack
        .sh("git tag -am one v1 && git branch a/b && git rev-parse HEAD")
        .stdout;
    let projects = ["v1", commit.trim(), &commit[..9], "a/b"]
        .map(|name| with(&format!("{url}#{name}"), "--only review"));
    pack.edit(KINDS[0].0, "One.", "Moved.");
    pack.commit();
    pack.sh("git tag -fam two v1 && git branch -f a/b");
    let moved = projects.each_ref().map(|project| {
        project.settle("update");
        project.count(KINDS[0].1, "Moved.")
    });
    assert_eq!(moved, [0, 0, 0, 1]);
    projects[0]
        .run(&format!("add {url}#v2 --all"))
        .exits(2)
        .says("no branch or tag");
}

#[test]
fn a_managed_edit_fails_check_and_repair_puts_the_text_back() {
    let (pack, url) = pack();
    let (project, rule) = (with(&url, "--all --managed"), KINDS[3].1);
    pack.sh("mv .git ../away");
    project.edit("AGENTS.md", "Two.", "Mine.");
    project.untouched(|| project.run("sync").exits(1).says("managed-edited"));
    project.commit();
    let deep = project.cloned("");
    project.edit(rule, "Two.", "Mine.");
    project.edit("GEMINI.md", "Two.", "Mine.");
    project.commit();
    let shallow = project.cloned("--depth 1");
    for clone in [&project, &deep] {
        clone.run("check").exits(1).says("managed-edited");
        clone.settle("repair").says("is replaced by");
        assert_eq!(
            [rule, "GEMINI.md"].map(|path| clone.count(path, "Two.")),
            [1, 1]
        );
    }
    shallow.run("repair").exits(1).says("agentlay update acme");
    pack.sh("mv ../away .git");
    shallow.settle("update acme").says("is replaced by");
    assert_eq!(shallow.count(rule, "Two."), 1);
}

#[test]
fn what_brings_hooks_is_installed_only_by_name_and_held_back_when_it_gains_them() {
    let hooked = |name| skill(name, "Text.").replace("---\n\n", "hooks:\n  Stop: []\n---\n\n");
    let (pack, url) = pack_of(&[
        ("skills/a/SKILL.md", &skill("a", "Text.")),
        ("skills/b/SKILL.md", &hooked("b")),
        ("hooks/hooks.json", "{}"),
    ]);
    let project = with(&url, "--all --only a");
    assert!(!project.has(".agents/skills/b"));
    pack.write("skills/a/SKILL.md", hooked("a"));
    pack.commit();
    project
        .settle("update")
        .says("agentlay add acme --only skill:a");
    assert_eq!(project.count(".agents/skills/a/SKILL.md", "hooks"), 0);
    project.settle("add acme --only skill:a");
    assert_eq!(project.count(".claude/skills/a/SKILL.md", "hooks"), 1);
}

#[test]
fn links_and_names_stay_inside_and_hidden_text_is_reported() {
    let (pack, url) = pack_of(&[
        (
            "skills/a/SKILL.md",
            &skill("../../Up Here", "Plain\u{e0041}."),
        ),
        ("skills/a/out", "-> ../../../home/secret"),
        ("skills/a/absolute", "-> /etc/passwd"),
        ("skills/a/loop", "-> ."),
        ("skills/a/shared", "-> ../../shared"),
        ("skills/a/.claude-plugin/plugin.json", "{}"),
        ("shared/notes.md", "Notes.\n"),
        ("skills/b/SKILL.md", &skill("b", "Text.")),
        ("skills/b/aux.md", ""),
    ]);
    pack.write("~/secret", "Secret.");
    let folder = pack.cloned("");
    folder.sh("rm -rf .git");
    for source in [url, folder.root.display().to_string()] {
        let project = project();
        project
            .settle(&format!("add {source} --all"))
            .says("U+E0041")
            .says("Windows reserves");
        let installed = project
            .sh("cd .agents/skills/up-here && find . ! -type d | sort")
            .stdout;
        assert_eq!(installed, "./SKILL.md\n./shared/notes.md\n");
        project.run(&format!("add {source} --only b")).exits(1);
    }
}

#[test]
fn a_name_that_somebody_else_has_is_refused() {
    let (_pack, url) = pack();
    for (path, text) in [
        (".claude/skills/review/SKILL.md", skill("review", "Mine.")),
        (
            "skills-lock.json",
            r#"{"version": 1, "skills": {"review": {"source": "o/r"}}}"#.to_owned(),
        ),
        (
            "apm.lock.yaml",
            "dependencies:\n- deployed_files:\n  - .agents/skills/review/SKILL.md\n".to_owned(),
        ),
    ] {
        let project = Sandbox::set_up(&[(path, &text)]);
        let before = project.snapshot();
        project
            .run(&format!("add {url} --only review"))
            .exits(1)
            .says("name-taken");
        assert_same(&before, &project.snapshot());
        project
            .settle(&format!("add {url} --all"))
            .says("name-clash");
        assert!(
            project.read(path) == text
                && project.has(KINDS[1].1)
                && !project.has(".agents/skills/review/run.sh")
        );
    }
}

#[test]
fn remove_names_the_edited_files_that_stay() {
    let (_pack, url) = pack();
    let project = with(&url, "--all");
    project.append(KINDS[1].1, "Mine.\n");
    project.run("remove acm").exits(2).says("did you mean");
    project
        .run("remove acme")
        .exits(0)
        .says("kept .claude/agents/scout.md");
    project.run("check").exits(0);
    assert!(project.has(".codex/agents/scout.toml") && !project.has(KINDS[2].1));
    assert_eq!(
        project.count(".agents/agentlay.lock", "acme")
            + project.count(".agents/agentlay.toml", "acme"),
        0
    );
}

#[test]
fn entries_are_found_among_templates_fixtures_and_copies() {
    let named = |path: &'static str, name: &str| (path, skill(name, "Text."));
    let plain = |path: &'static str, text: &str| (path, text.to_owned());
    for (files, expected) in [
        (
            vec![
                named("skills/.curated/x/SKILL.md", "Two Words"),
                named("template/SKILL.md", "t"),
                named("tests/fixtures/SKILL.md", "f"),
                named(".claude/skills/u/SKILL.md", "u"),
            ],
            "skill:two-words",
        ),
        (
            vec![
                named("SKILL.md", "root"),
                named("top/SKILL.md", "top"),
                named("top/inner/SKILL.md", "inner"),
            ],
            "skill:root skill:top",
        ),
        (
            vec![
                named(".claude/skills/a/SKILL.md", "a"),
                named(".agents/skills/a/SKILL.md", "a"),
                named(".agents/skills/u/SKILL.md", "u"),
                plain("skills-lock.json", r#"{"skills": {"u": {}}}"#),
            ],
            "skill:a",
        ),
        (
            vec![
                plain("plugins/p/commands/go.md", "One."),
                plain("plugins/q/commands/go.md", "Two."),
                plain("plugins/r/commands/go.md", "One."),
                plain("plugins/p/commands/README.md", "About."),
            ],
            "command:go command:q/go",
        ),
        (
            vec![
                plain(
                    ".claude-plugin/plugin.json",
                    r#"{"skills": "./deep/s", "commands": ["./c/x.md", "../out"]}"#,
                ),
                named("deep/s/a/SKILL.md", "a"),
                plain("c/x.md", "X."),
                plain("commands/y.md", "Y."),
            ],
            "skill:a command:x",
        ),
    ] {
        let files: Vec<(&str, &str)> = files
            .iter()
            .map(|(path, text)| (*path, text.as_str()))
            .collect();
        let (_pack, url) = pack_of(&files);
        assert_eq!(
            offered(&Sandbox::without_git(&[]), &url).join(" "),
            expected
        );
    }
}

#[test]
fn a_skill_at_the_root_comes_with_its_scripts_and_without_the_repositorys_own_files() {
    let (_pack, url) = pack_of(&[
        ("SKILL.md", &skill("solo", "Text.")),
        ("bin/x.py", ""),
        ("AGENTS.md", "No."),
        (".github/x", ""),
        (".gitignore", "*.log"),
    ]);
    let project = with(&url, "");
    assert_eq!(
        project
            .sh("cd .agents/skills/solo && find . -type f | sort")
            .stdout,
        "./SKILL.md\n./bin/x.py\n"
    );
}

#[test]
fn a_plain_folder_is_a_pack_from_any_subfolder_and_its_edits_merge() {
    let project = project();
    project.write("../ours/rules/style.md", format!("{STEPS}\n"));
    project.sh("mkdir sub && cd sub && agentlay add ../../ours");
    assert_eq!(
        project.count(".agents/agentlay.toml", "source = \"../ours\""),
        1
    );
    project.edit(KINDS[3].1, "One.", "Mine.");
    project.edit("../ours/rules/style.md", "Four.", "Theirs.");
    project.settle("update");
    assert_eq!(
        ["Mine.", "Theirs."].map(|words| project.count("AGENTS.md", words)),
        [1, 1]
    );
}

#[test]
fn a_pack_past_a_limit_is_refused() {
    let project = project();
    project.write("../big/SKILL.md", skill("big", "Text."));
    project.sh("truncate -s 101M ../big/data");
    project.untouched(|| project.run("add ../big").exits(2).says("limit"));
}

#[test]
fn a_config_that_a_person_rewrote_as_tables_is_still_edited() {
    let ((_pack, url), project) = (pack(), project());
    project.write(
        ".agents/agentlay.toml",
        format!("tools = []\n\n[packs.acme]\nsource = \"{url}\"\nonly = [\"rule:style\"]\n"),
    );
    project.settle("sync").says("agentlay update acme");
    project.settle("update");
    project.settle("add acme --only review");
    project.settle("init --no-guide");
    assert!(project.has(KINDS[0].1) && project.has(KINDS[3].1));
    project.run("remove acme").exits(0);
    assert_eq!(project.count(".agents/agentlay.toml", "acme"), 0);
}

#[test]
fn a_new_file_of_the_pack_that_meets_one_of_the_users_stays_open_until_it_is_settled() {
    let file = ".agents/skills/review/notes.md";
    for options in ["--all", "--all --managed"] {
        let (pack, url) = pack();
        let project = with(&url, options);
        project.write(file, "Mine.\n");
        project.settle("sync");
        pack.write("skills/review/notes.md", "Theirs.\n");
        pack.commit();
        if options == "--all" {
            project.run("update").says(file);
            project.run("update").says("--prefer source");
            assert_eq!(project.read(file), "Mine.\n");
        }
        project
            .settle("update acme --prefer source")
            .says("is replaced by");
        assert_eq!(project.read(file), "Theirs.\n");
    }
}

#[test]
fn a_deleted_skill_stays_deleted_when_the_pack_adds_a_file_to_it() {
    let (pack, url) = pack();
    let project = with(&url, "--all");
    project.sh("rm -r .agents/skills/review && agentlay sync");
    pack.write("skills/review/notes.md", "New.\n");
    pack.commit();
    project.settle("update");
    assert!(!project.has(".agents/skills/review"));
    project.settle("repair");
    assert_eq!(project.read(".agents/skills/review/notes.md"), "New.\n");
}

#[test]
fn a_plain_folder_gives_what_a_clean_commit_of_it_would() {
    let folder = Sandbox::without_git(&[
        (
            "skills/z/SKILL.md",
            &format!("\u{feff}{}", skill("z", "Body.")),
        ),
        ("skills/z/.env", "TOKEN=1\n"),
        ("skills/z/out/log.txt", "Mine.\n"),
        (".gitignore", "out/\n"),
    ]);
    let project = with(folder.root.to_str().unwrap(), "--managed");
    assert_eq!(project.sh("ls -A .agents/skills/z").stdout, "SKILL.md\n");
    assert_eq!(
        project.read(".claude/skills/z/SKILL.md"),
        skill("z", "Body.")
    );
}

#[test]
fn removing_an_entry_leaves_nothing_for_an_update_to_do() {
    let (_pack, url) = pack();
    let project = with(&url, "--all");
    let removal = project.run("remove review").exits(0);
    assert!(!removal.stdout.contains("was deleted"));
    project.untouched(|| project.run("update").says("Nothing to do"));
}

#[test]
fn a_skill_that_one_branchs_update_dropped_stays_out_of_the_merged_lock() {
    for (here, there) in [("main", "topic"), ("topic", "main")] {
        let page = |name: &str| crate::sandbox::skill(name, "Go.");
        let pack = Sandbox::new(&[
            ("skills/a/SKILL.md", &page("a")),
            ("skills/b/SKILL.md", &page("b")),
        ]);
        pack.commit();
        let project = with(&format!("file://{}", pack.root.display()), "--all");
        project.sh("git add -A && git commit -qm pack --allow-empty && git branch -M main && git branch topic");
        pack.write("skills/c/SKILL.md", page("c"));
        pack.commit();
        project.sh("agentlay update && git add -A && git commit -qm two && git checkout -q topic");
        pack.sh("git rm -rq skills/b && git commit -qm three");
        project.sh("agentlay update && git add -A && git commit -qm three");
        project
            .try_sh(&format!("git checkout -q {here} && git merge {there}"))
            .exits(1);
        project.sh("agentlay sync && git add -A && git commit -qm merged && agentlay repair");
        assert!(!project.has(".agents/skills/b"), "{here}");
        assert_eq!(
            project.count(
                ".agents/agentlay.lock",
                pack.sh("git rev-parse HEAD").stdout.trim()
            ),
            1
        );
    }
}

#[test]
fn a_packs_entries_reach_every_host_although_git_ignores_claudes_folder() {
    let (pack, url) = pack_of(&[
        ("rules/security.md", "Never log tokens.\n"),
        (
            "agents/audit.md",
            "---\nname: audit\ndescription: Audits.\nmodel: opus\ncolor: red\n---\n\nAudit it.\n",
        ),
    ]);
    let project = Sandbox::set_up(&[("CLAUDE.md", "Top.\n"), (".gitignore", ".claude/\n")]);
    project.settle(&format!("add {url} --as acme --all"));
    assert_eq!(project.count(".codex/agents/audit.toml", "Audit it."), 1);
    project.commit();
    let clone = project.cloned("");
    clone.settle("sync");
    assert_eq!(clone.sh("git status --porcelain").stdout, "");
    let own = ".claude/agents/audit.md";
    assert_eq!(clone.read(own), pack.read("agents/audit.md"));
    project.edit(own, "color: red", "color: blue");
    project.settle("sync");
    pack.edit("rules/security.md", "tokens", "keys");
    pack.edit("agents/audit.md", "Audit it.", "Audit all.");
    pack.commit();
    project.settle("update");
    for file in ["AGENTS.md", "GEMINI.md", ".claude/rules/security.md"] {
        assert_eq!(
            (
                clone.count(file, "log tokens"),
                project.count(file, "log keys")
            ),
            (1, 1),
            "{file}"
        );
    }
    assert_eq!(
        (project.count(own, "blue"), project.count(own, "Audit all.")),
        (1, 1)
    );
    clone.sh("git clean -qxfd");
    clone.settle("update");
    assert_eq!(clone.count(".codex/agents/audit.toml", "Audit all."), 1);
    clone.run("remove acme").exits(0);
    for gone in [
        ".agents/pack-rules",
        ".claude/rules",
        own,
        ".codex/agents/audit.toml",
    ] {
        assert!(!clone.has(gone), "{gone}");
    }
}

#[test]
fn a_packs_rule_moves_out_of_a_folder_that_git_has_come_to_ignore() {
    let (_pack, url) = pack_of(&[("rules/security.md", "Never log tokens.\n")]);
    let project = with(&url, "--all");
    project.sh("echo .claude/ >> .gitignore && git rm -rq --cached --ignore-unmatch .claude");
    project.run("sync").says("git ignores this rule of a pack");
    project.settle("update");
    assert_eq!(
        (
            project.count("AGENTS.md", "log tokens"),
            project.count(".claude/rules/security.md", "log tokens")
        ),
        (1, 1)
    );
}

#[test]
fn a_rule_that_was_emptied_upstream_stays_as_it_is_installed() {
    let (pack, url) = pack_of(&[
        ("rules/security.md", "Never log tokens.\n"),
        ("rules/other.md", "Other.\n"),
    ]);
    let project = with(&url, "--all");
    pack.write("rules/security.md", "");
    pack.commit();
    pack.run("check --pack").exits(1).says("it is empty");
    project.run("update").says("it is empty");
    assert_eq!(project.count("AGENTS.md", "log tokens"), 1);
}

#[test]
fn an_entry_with_a_merge_conflict_upstream_stays_as_it_is_installed() {
    let (pack, url) = pack_of(&[("rules/a.md", "One.\n"), ("rules/b.md", "Old.\n")]);
    let project = with(&url, "--all");
    pack.write(
        "rules/a.md",
        format!(
            "{} HEAD\nTwo.\n{}\nThree.\n{} other\n",
            "<".repeat(7),
            "=".repeat(7),
            ">".repeat(7)
        ),
    );
    pack.write("rules/b.md", "New.\n");
    pack.commit();
    pack.run("check --pack").exits(1).says("merge conflict");
    project.run("update").exits(0).says("merge conflict");
    assert_eq!(
        (
            project.count("AGENTS.md", "One."),
            project.count("AGENTS.md", "New.")
        ),
        (1, 1)
    );
}

#[test]
fn a_hook_keeps_its_name_when_its_plugin_gets_one() {
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#;
    let (pack, url) = pack_of(&[("hooks/hooks.json", hooks)]);
    let project = with(&url, "--only hook:hooks");
    pack.write(".claude-plugin/plugin.json", r#"{"name": "std"}"#);
    pack.commit();
    project.run("update").exits(0);
    assert_eq!(project.sh("git status --porcelain").stdout, "");
}

#[test]
fn a_pack_does_not_become_managed_over_an_edit_without_a_question() {
    let (_pack, url) = pack_of(&[("rules/a.md", "One.\n")]);
    let project = with(&url, "--all");
    project.append(".claude/rules/a.md", "Mine.\n");
    project.settle("sync");
    project.untouched(|| {
        project
            .run("add acme --managed")
            .exits(1)
            .says("allows no edits")
    });
    project.run("add acme --managed --prefer source").exits(0);
    assert_eq!(project.count("AGENTS.md", "Mine."), 0);
}

#[test]
fn a_merge_of_two_updates_keeps_the_pin_whose_files_it_holds() {
    let (pack, url) = pack_of(&[
        ("rules/a.md", "One.\n"),
        ("rules/m.md", "Same.\n"),
        ("rules/z.md", "Old.\n"),
    ]);
    pack.sh("git tag v1.0.0");
    let project = with(&format!("{url}#^1"), "--all");
    project.sh("git branch -M main");
    for (branch, file, tag) in [("-b feature", "a", "v1.1.0"), ("main", "z", "v1.2.0")] {
        pack.sh(&format!(
            "echo New. > rules/{file}.md && git commit -qam new && git tag {tag}"
        ));
        project.sh(&format!(
            "git checkout -q {branch} && agentlay update && git commit -qam update"
        ));
    }
    project
        .try_sh("git checkout -q feature && git merge main")
        .exits(1);
    project.run("sync").exits(0);
    assert_eq!(project.count(".agents/agentlay.lock", "v1.2.0"), 1);
}

#[test]
fn a_squash_of_two_updates_gives_the_pinned_text() {
    let (pack, url) = pack_of(&[("rules/a.md", "First.\n\nMiddle.\n\nLast.\n")]);
    pack.sh("git tag v1.0.0");
    let project = with(&format!("{url}#^1"), "--all");
    project.sh("git branch -M main");
    for (branch, change, tag) in [
        ("-b feature", "s/First/Withdrawn/", "v1.1.0"),
        ("main", "s/Withdrawn/First/; s/Last/New/", "v1.2.0"),
    ] {
        pack.sh(&format!(
            "sed -i '{change}' rules/a.md && git commit -qam new && git tag {tag}"
        ));
        project.sh(&format!(
            "git checkout -q {branch} && agentlay update && git commit -qam update"
        ));
    }
    project.try_sh("git merge --squash feature").exits(1);
    project.settle("sync");
    assert_eq!(project.read(".claude/rules/a.md"), pack.read("rules/a.md"));
    assert_eq!(project.count("AGENTS.md", "Withdrawn"), 0);
}

#[test]
fn a_lock_that_was_taken_from_one_branch_brings_that_branchs_version_of_a_pack() {
    let agent = "---\nname: audit\ndescription: Audits.\ntools: Read\n---\n\nAudit.\n";
    let (pack, url) = pack_of(&[("agents/audit.md", agent), ("rules/a.md", "One.\n")]);
    pack.sh("git tag v1.0.0");
    let project = with(&format!("{url}#v1.0.0"), "--all");
    project.sh("git branch -M main");
    for (branch, tools, tag) in [
        ("-b feature", "Read, Bash", "v1.1.0"),
        ("main", "Read", "v1.2.0"),
    ] {
        pack.write("agents/audit.md", agent.replace("Read", tools));
        pack.sh(&format!(
            "echo {tag} > rules/a.md && git commit -qam new && git tag {tag}"
        ));
        project.sh(&format!(
            "git checkout -q {branch} && agentlay update acme --to {tag} && git commit -qam update"
        ));
    }
    project.sh("git tag before");
    let taking_ours =
        "! git merge feature && git checkout -q --ours $(git diff --name-only --diff-filter=U)";
    for merge in [
        taking_ours,
        &format!("{taking_ours} && git commit -qam merge"),
        "git merge --no-edit -X ours feature && git commit -q --allow-empty -m later",
    ] {
        project.sh(&format!("git reset -q --hard before && {merge}"));
        project.settle("sync");
        assert_eq!(project.sh("git diff --stat before").stdout, "", "{merge}");
    }
    project.sh("git reset -q --hard before && ! git merge feature");
    project.sh("git checkout -q --ours $(git diff --name-only --diff-filter=U)");
    project.sh("git checkout -q --theirs .claude/rules/a.md");
    for then in ["true", "git commit -qam merge"] {
        project.sh(&format!("{then} && agentlay sync && agentlay repair"));
        assert_eq!(project.read(".claude/rules/a.md"), "v1.1.0\n");
    }
}

#[test]
fn a_personal_ignore_rule_keeps_no_entry_from_the_team() {
    let (_pack, url) = pack_of(&[(
        "agents/audit.md",
        "---\nname: audit\ndescription: Audits.\n---\n\nAudit it.\n",
    )]);
    let project = Sandbox::set_up(&[("CLAUDE.md", "Top.\n")]);
    project.sh("echo .claude/ >> .git/info/exclude");
    project.settle(&format!("add {url} --all"));
    project.commit();
    let clone = project.cloned("");
    clone.run("sync").exits(0);
    assert_eq!(clone.count(".claude/agents/audit.md", "Audit it."), 1);
}

#[test]
fn an_edit_of_a_packs_entry_survives_when_git_comes_to_ignore_its_folder() {
    let agent = |end| {
        format!("---\nname: audit\ndescription: Audits.\n---\n\nUse npm.\n\nMiddle.\n\n{end}\n")
    };
    let (pack, url) = pack_of(&[("agents/audit.md", &agent("Old end."))]);
    let project = with(&url, "--all");
    project.sh("sed -i 's/Use npm/Use pnpm/' .claude/agents/audit.md && agentlay sync");
    project.commit();
    project.sh("echo .claude/ >> .gitignore && git rm -rq --cached .claude && agentlay sync");
    project.commit();
    let clone = project.cloned("");
    pack.write("agents/audit.md", agent("New end."));
    pack.commit();
    for checkout in [&project, &clone] {
        // A clone first gets the missing file back, and moves it in the second run.
        checkout.sh("agentlay sync && agentlay update && agentlay update && agentlay check");
        for file in [
            ".agents/pack-agents/audit.md",
            ".claude/agents/audit.md",
            ".codex/agents/audit.toml",
        ] {
            assert_eq!(
                ["pnpm", "New end."].map(|words| checkout.count(file, words)),
                [1, 1],
                "{file}"
            );
        }
    }
}

#[test]
fn a_merge_of_two_updates_does_not_bring_back_a_line_that_the_pack_withdrew() {
    let (pack, url) = pack_of(&[(
        "skills/s/SKILL.md",
        &skill("s", "One.\n\nTwo.\n\nThree.\n\nFour."),
    )]);
    pack.sh("git tag v1.0.0");
    let project = with(&format!("{url}#^1"), "--all");
    for (branch, edit, tag) in [
        ("-b side", "s/^One./&\\nForce-push./", "v1.1.0"),
        ("main", "/Force/d;s/Four/4/", "v1.2.0"),
    ] {
        pack.sh(&format!(
            "sed -i '{edit}' skills/s/SKILL.md && git commit -qam {tag} && git tag {tag}"
        ));
        project.sh(&format!("git checkout -q {branch} && agentlay update"));
        project.commit();
    }
    project.try_sh("git merge side").exits(1);
    project.sh("agentlay sync && agentlay check && ! grep -r Force .agents .claude");
}

#[test]
fn a_merge_of_two_updates_keeps_a_resolution_and_pins_the_version_of_an_edited_file() {
    let file = ".agents/skills/s/SKILL.md";
    let merged = |own_edit: &str, edits: [&str; 2]| {
        let (pack, url) = pack_of(&[(
            "skills/s/SKILL.md",
            &skill("s", "One.\n\nTwo.\n\nThree.\n\nFour."),
        )]);
        let project = with(&url, "--all");
        project.sh(&format!("sed -i '{own_edit}' {file} && agentlay sync && git commit -qam own --allow-empty && git branch side"));
        for (branch, edit) in ["main", "side"].into_iter().zip(edits) {
            pack.sh(&format!(
                "sed -i '{edit}' skills/s/SKILL.md && git commit -qam next"
            ));
            project.sh(&format!(
                "git checkout -q {branch} && agentlay update && git commit -qam update"
            ));
        }
        project
            .try_sh("git checkout -q main && git merge side")
            .exits(1);
        (pack, project)
    };
    let (pack, project) = merged(
        "s/^Four./Ours./",
        ["s/^One./1./", "s/^Two./&\\nForce-push./"],
    );
    pack.sh("sed -i /Force/d skills/s/SKILL.md && git commit -qam next");
    project.sh("agentlay sync && git commit -qam merge && agentlay update");
    assert_eq!(
        ["Force", "Ours."].map(|word| project.count(file, word)),
        [0, 1]
    );

    let (_pack, project) = merged("", ["s/^Two./Left./", "s/^Left./Right./"]);
    project.sh(&format!(
        "sed -i '/^[<=>]\\{{7\\}}/d' {file} && agentlay sync --prefer source"
    ));
    assert_eq!(
        ["Left.", "Right."].map(|word| project.count(file, word)),
        [1, 1]
    );
}
