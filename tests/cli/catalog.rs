//! Skills, translations, rules and servers.

use crate::sandbox::{Sandbox, assert_same, skill};
use serde_json::{Value, json};

const MINE: &str = ".claude/skills/mine/SKILL.md";
const COPY: &str = ".agents/skills/mine/SKILL.md";
const AGENT: &str = "---\nname: scout\ndescription: Finds things\ntools: Read, Grep\ncolor: blue\n---\n\nLook around.\n";
const SERVERS: &str =
    r#"{"mcpServers": {"notes": {"command": "notes-mcp", "env": {"TOKEN": "${TOKEN}"}}}}"#;

#[test]
fn a_skill_is_copied_whole_and_edits_and_deletions_follow() {
    let sandbox = Sandbox::new(&[
        (MINE, &skill("mine", "One.")),
        (".claude/skills/mine/bin/run.sh", "#!/bin/sh\n"),
    ]);
    sandbox.sh("chmod +x .claude/skills/mine/bin/run.sh");
    sandbox.settle("init --tools claude");
    assert_ne!(sandbox.mode(".agents/skills/mine/bin/run.sh") & 0o100, 0);
    sandbox.edit(COPY, "One.", "Two.");
    sandbox.write(".agents/skills/mine/new.md", "New.\n");
    sandbox.settle("sync").says("carried back");
    assert_eq!(
        (
            sandbox.read(MINE),
            sandbox.read(".claude/skills/mine/new.md")
        ),
        (skill("mine", "Two."), "New.\n".into())
    );
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.sh("rm -r .claude/skills/mine");
    clone.run("check").exits(1).says("copy-stale");
    clone.append(COPY, "Late.\n");
    clone.untouched(|| clone.run("sync").exits(1).says("copy-conflict"));
    clone.sh("git checkout -q .agents");
    clone.settle("sync");
    assert!(!clone.has(".agents/skills/mine"));
}

#[test]
fn a_run_bit_set_in_a_copy_is_carried_back_and_one_that_it_lost_is_restored() {
    let (source, copy) = (".claude/skills/mine/run.sh", ".agents/skills/mine/run.sh");
    let files = [(MINE, &*skill("mine", "One.")), (source, "#!/bin/sh\n")];
    let settles_as = |sandbox: &Sandbox, script: &str, executable: bool| {
        sandbox.sh(script);
        sandbox.run("check").exits(1).says("copy-stale");
        sandbox.settle("sync");
        assert_eq!(
            [source, copy].map(|path| sandbox.mode(path) & 0o100 != 0),
            [executable; 2],
            "{script}"
        );
    };
    for sandbox in [Sandbox::without_git(&files), Sandbox::set_up(&files)] {
        sandbox.settle("init --tools claude");
        settles_as(&sandbox, &format!("chmod +x {copy}"), true);
        settles_as(&sandbox, &format!("chmod -x {copy}"), true);
        settles_as(&sandbox, &format!("chmod -x {source}"), false);
        settles_as(
            &sandbox,
            &format!("chmod +x {copy}; echo true >> {source}"),
            true,
        );
    }
    let sandbox = Sandbox::set_up(&files);
    sandbox.sh(&format!("chmod +x {copy}"));
    sandbox.commit();
    settles_as(&sandbox.cloned(""), "true", true);
    // Both changes to the executable bit arrived through git, so what agentlay last wrote here is out of date.
    sandbox.sh(&format!("chmod +x {source}"));
    sandbox.commit();
    sandbox.sh(&format!("chmod -x {source}"));
    sandbox.commit();
    settles_as(&sandbox.cloned(""), "true", false);
    settles_as(&sandbox, "true", false);
}

#[test]
fn copies_stay_when_their_whole_source_folder_is_missing() {
    for tools in ["none", "claude"] {
        let sandbox = Sandbox::new(&[(MINE, &skill("mine", "One."))]);
        sandbox.settle(&format!("init --tools {tools}"));
        sandbox.write(".gitignore", ".claude/\n");
        sandbox.commit();
        let clone = sandbox.cloned("");
        clone.settle("sync");
        clone.run("uninstall").exits(0);
        assert!(clone.has(COPY), "{tools}");
    }
}

#[test]
fn an_identical_pair_syncs_both_ways_and_survives_and_a_differing_one_is_left() {
    let sandbox = Sandbox::set_up(&[
        (MINE, &skill("mine", "One.")),
        (COPY, &skill("mine", "One.")),
    ]);
    sandbox.edit(MINE, "One.", "Two.");
    sandbox.settle("sync");
    sandbox.run("uninstall").exits(0);
    assert_eq!(
        (sandbox.read(MINE), sandbox.read(COPY)),
        (skill("mine", "Two."), skill("mine", "Two."))
    );
    sandbox.edit(MINE, "Two.", "Three.");
    sandbox.settle("init --tools all").says("name-clash");
    assert_eq!(
        (sandbox.count(MINE, "Three."), sandbox.count(COPY, "Two.")),
        (1, 1)
    );
}

#[test]
fn linked_skill_folders_are_one_entry() {
    let sandbox = Sandbox::new(&[
        (COPY, &skill("mine", "One.")),
        (".claude/skills", "-> ../.agents/skills"),
    ]);
    let before = sandbox.snapshot();
    sandbox.settle("init --tools all");
    assert_eq!(
        sandbox.json("list mine")["entries"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    sandbox.run("uninstall").exits(0);
    assert_same(&before, &sandbox.snapshot());
}

#[test]
fn the_projects_entry_shadows_the_payloads_and_personal_ones_are_only_listed() {
    let sandbox = Sandbox::set_up(&[
        (".claude/skills/work/SKILL.md", &skill("work", "Mine.")),
        ("~/.claude/skills/own/SKILL.md", &skill("own", "Own.")),
    ]);
    assert_eq!(
        sandbox.read(".agents/skills/work/SKILL.md"),
        skill("work", "Mine.")
    );
    assert!(!sandbox.has(".opencode/commands/work.md") && !sandbox.has(".agents/skills/own"));
    let entries = sandbox.json("list")["entries"].as_array().unwrap().clone();
    let entry = |name: &str, origin: &str| {
        entries
            .iter()
            .find(|entry| entry["name"] == name && entry["origin"] == origin)
            .unwrap()
    };
    assert_eq!(
        entry("work", "payload")["shadowed_by"],
        ".claude/skills/work/SKILL.md"
    );
    assert_eq!(
        entry("own", "user")["path"],
        "~/.claude/skills/own/SKILL.md"
    );
}

#[test]
fn translations_follow_their_source_and_never_overwrite_anybodys_text() {
    let sandbox = Sandbox::set_up(&[
        (".claude/agents/scout.md", AGENT),
        (".claude/agents/broken.md", "No front matter.\n"),
        (".gemini/agents/scout.md", "Mine.\n"),
    ]);
    assert_eq!(
        (
            sandbox.read(".gemini/agents/scout.md"),
            sandbox.count(".opencode/agents/scout.md", "blue")
        ),
        ("Mine.\n".into(), 0)
    );
    assert_eq!(
        sandbox.findings("check"),
        [
            "entry-broken .claude/agents/broken.md:1",
            "restriction-lost .claude/agents/scout.md:1",
            "target-taken .gemini/agents/scout.md:1",
            "entry-dropped .gemini/agents/scout.md:1",
            "translation-lossy .claude/agents/scout.md:1"
        ]
    );
    let clone = sandbox.cloned("");
    clone.edit(".claude/agents/scout.md", "Read, Grep", "Read, Edit");
    clone.settle("sync").says("restriction-lost");
    clone.append(".opencode/agents/scout.md", "Edited.\n");
    clone.sh("rm .claude/agents/scout.md");
    clone.settle("sync");
    assert!(clone.has(".opencode/agents/scout.md") && !clone.has(".codex/agents/scout.toml"));
}

#[test]
fn rules_reach_the_hosts_that_lack_them_whichever_file_is_the_source() {
    for source in ["CLAUDE.md", "AGENTS.md"] {
        let sandbox = Sandbox::set_up(&[
            (source, "Text.\n"),
            (".claude/rules/all.md", "Always.\n"),
            (
                ".claude/rules/api.md",
                "---\npaths: [\"api/**\"]\n---\nScoped.\n",
            ),
        ]);
        for (words, counts) in [
            ("Always.", [1, 0, 1]),
            ("Scoped.", [0; 3]),
            ("- `api/**`: `.claude/rules/api.md`", [1, 0, 1]),
        ] {
            assert_eq!(
                ["AGENTS.md", "CLAUDE.md", "GEMINI.md"].map(|file| sandbox.count(file, words)),
                counts,
                "{source} {words}"
            );
        }
        sandbox.edit("AGENTS.md", "Always.", "Nearly always.");
        sandbox.settle("sync");
        assert_eq!(sandbox.read(".claude/rules/all.md"), "Nearly always.\n");
        sandbox.run("uninstall").exits(0);
        assert_eq!(sandbox.read(source), "Text.\n");
    }
}

#[test]
fn servers_are_merged_by_key_and_uninstall_gives_the_bytes_back() {
    let sandbox = Sandbox::new(&[
        (".mcp.json", SERVERS),
        (
            ".codex/config.toml",
            "# mine\r\n[mcp_servers.own]\r\ncommand = 'own'",
        ),
        (
            ".gemini/settings.json",
            "{\n\t\"mcpServers\": {\n\t\t\"own\": {\"command\": \"own\"} // mine\n\t}\n}",
        ),
        ("opencode.jsonc", "{ /* mine */ \"n\": 1.50, }\n"),
    ]);
    let before = sandbox.snapshot();
    sandbox
        .settle("init --tools all")
        .says("The MCP server \"notes\"");
    assert!(!sandbox.has("opencode.json"));
    assert_eq!(
        (
            sandbox.count("opencode.jsonc", "{env:TOKEN}"),
            sandbox.count(".codex/config.toml", "env_vars = [\"TOKEN\"]\r\n")
        ),
        (1, 1)
    );
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.edit(".mcp.json", "notes-mcp", "notes-two");
    clone.settle("sync");
    assert_eq!(clone.count(".gemini/settings.json", "notes-two"), 1);
    clone.write(".mcp.json", SERVERS);
    clone.run("uninstall").exits(0);
    assert_same(&before, &clone.snapshot());
}

#[test]
fn a_literal_secret_is_not_copied() {
    let servers = json!({ "mcpServers": {
        "a": { "command": "a", "env": { "API_KEY": "s3cr3t-value" } },
        "b": { "type": "http", "url": "https://localhost", "headers": { "Authorization": "Bearer s3cr3t-value" } },
        "c": { "command": "c", "args": ["--token", "s3cr3t-value"] },
    }});
    let sandbox = Sandbox::new(&[(".mcp.json", &servers.to_string())]);
    assert!(
        !sandbox
            .settle("init --tools all")
            .says("secret-not-copied")
            .stdout
            .contains("s3cr3t")
    );
    assert_eq!(sandbox.sh("grep -rl s3cr3t .").stdout, "./.mcp.json\n");
}

#[test]
fn list_gives_typed_reasons() {
    let sandbox = Sandbox::set_up(&[
        (".mcp.json", SERVERS),
        (".claude/commands/zoom.md", "Go.\n"),
        ("~/bin/notes-mcp", ""),
    ]);
    let reason = |script: &str, host: usize| {
        sandbox.sh(script).json()["entries"][0]["hosts"][host]["unavailable"]["reason"].clone()
    };
    assert_eq!(
        reason("agentlay list notes --json", 0),
        "command-not-on-path"
    );
    assert_eq!(
        reason(
            "chmod +x ~/bin/*; PATH=~/bin:$PATH agentlay list notes --json",
            1
        ),
        "variable-not-set"
    );
    assert_eq!(
        reason("TOKEN=x PATH=~/bin:$PATH agentlay list notes --json", 1),
        Value::Null
    );
    assert_eq!(reason("agentlay list zoom --json", 1), "kind-unsupported");
}

#[test]
fn hosts_from_docs_get_only_what_they_lack() {
    let sandbox = Sandbox::new(&[]);
    sandbox
        .settle("init --tools copilot,kiro,aider")
        .says("Copilot CLI needs no files of its own");
    assert!(sandbox.has(".kiro/skills/work/SKILL.md") && sandbox.has(".aider.conf.yml"));
    sandbox.run("uninstall").exits(0);
    assert!(sandbox.snapshot().is_empty());
}

#[test]
fn a_file_renamed_in_a_copy_is_renamed_everywhere() {
    let main = skill("s", "Body.");
    let sandbox = Sandbox::new(&[
        (".agents/skills/s/SKILL.md", &main),
        (".agents/skills/s/old.md", "Notes.\n"),
    ]);
    sandbox.settle("init --tools claude,kiro");
    sandbox.sh("cd .kiro/skills/s && mkdir ref && mv old.md ref/new.md");
    sandbox.run("check").exits(1);
    sandbox.settle("sync").says("renamed to ref/new.md");
    for root in [".agents", ".claude", ".kiro"] {
        assert!(!sandbox.has(&format!("{root}/skills/s/old.md")));
        assert_eq!(
            sandbox.read(&format!("{root}/skills/s/ref/new.md")),
            "Notes.\n"
        );
    }
    // The new name is ignored and never copied. If the copy were deleted, the text would be left in only one place.
    sandbox.write(".gitignore", "*.bak\n");
    sandbox.sh("cd .claude/skills/s/ref && mv new.md new.bak");
    sandbox.settle("sync");
    assert!(sandbox.has(".agents/skills/s/ref/new.md"));
}

#[test]
fn a_server_that_the_team_switched_off_stays_off() {
    let servers = r#"{"mcpServers": {"a": {"command": "sh"}, "b": {"command": "sh"}, "c": {"command": "sh"}, "cd": {"command": "sh"}}}"#;
    let sandbox = Sandbox::set_up(&[(".mcp.json", servers)]);
    let settings =
        r#"{"disabledMcpjsonServers": ["a"], "permissions": {"deny": ["mcp__b", "mcp__c__drop"]}}"#;
    sandbox.write(".claude/settings.json", settings);
    sandbox.settle("sync");
    let merged: serde_json::Value =
        serde_json::from_str(&sandbox.read(".gemini/settings.json")).unwrap();
    assert_eq!(
        merged["mcpServers"]
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["c", "cd"]
    );
    assert_eq!(sandbox.findings("check"), [""; 0]);
    let listed = sandbox.json("list");
    let server = listed["entries"]
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["name"] == "a")
        .unwrap();
    assert!(
        server["hosts"]
            .as_array()
            .unwrap()
            .iter()
            .all(
                |host| host["unavailable"]["reason"] == "switched-off" || host["host"] == "copilot"
            ),
        "{server}"
    );
}

#[test]
fn a_misspelt_kind_in_exclude_gets_a_suggestion() {
    let sandbox = Sandbox::set_up(&[]);
    sandbox.write(".agents/agentlay.toml", "exclude = [\"skills:work\"]\n");
    sandbox
        .untouched(|| sandbox.run("sync"))
        .exits(2)
        .says("agentlay.toml:1")
        .says("\"skill\"");
}

const SHELL_AGENT: &str = "---\nname: x\ndescription: d\ntools: Read, Bash\n---\n\nOne.\n";

#[test]
fn a_shallow_clone_accuses_nobody_of_an_edit() {
    let sandbox = Sandbox::set_up(&[
        (".claude/agents/x.md", SHELL_AGENT),
        (".mcp.json", r#"{"mcpServers":{"a":{"command":"one"}}}"#),
    ]);
    sandbox.edit(".claude/agents/x.md", "One", "Two");
    sandbox.edit(".mcp.json", "one", "two");
    sandbox.commit();
    let clone = sandbox.cloned("--depth 1");
    assert!(!clone.run("check").exits(1).stdout.contains("edited"));
    clone.untouched(|| clone.run("sync").exits(1).says("there is no record"));
    clone.settle("sync --prefer source");
}

#[test]
fn a_translation_grants_nothing_and_yields_to_a_file_in_the_hosts_other_folder() {
    let sandbox = Sandbox::set_up(&[(".claude/agents/x.md", SHELL_AGENT)]);
    assert_eq!(
        ["allow", "edit: deny", "bash"].map(|words| sandbox.count(".opencode/agents/x.md", words)),
        [0, 1, 0]
    );
    sandbox.write(".opencode/agent/x.md", "Mine.\n");
    sandbox
        .settle("sync")
        .says("shadowed] .opencode/agent/x.md");
    assert!(!sandbox.has(".opencode/agents/x.md"));
}

#[test]
fn servers_in_a_file_that_its_host_ignores_reach_no_other() {
    let sandbox = Sandbox::new(&[(".mcp.json", r#"{"mcpServers":{"a":{"command":"sh"} "b"}}"#)]);
    sandbox
        .run("init --tools codex")
        .exits(0)
        .says("entry-broken");
    assert!(!sandbox.has(".codex/config.toml"));
}

#[test]
fn a_copy_that_outlives_its_source_is_listed_and_raises_no_alarm() {
    let sandbox = Sandbox::new(&[(".claude/skills/solo/SKILL.md", &skill("solo", "Body."))]);
    sandbox.settle("init --tools codex");
    sandbox.sh("rm -r .claude");
    sandbox.run("check --strict").exits(0);
    assert_eq!(
        sandbox.json("list solo")["entries"][0]["path"],
        ".agents/skills/solo/SKILL.md"
    );
}

#[test]
fn a_price_in_a_command_is_no_argument() {
    let sandbox = Sandbox::new(&[(".claude/commands/c.md", "Buy $0 for under $100.\n")]);
    sandbox
        .settle("init --tools opencode --verbose")
        .says("a literal `$` before a number");
    assert_eq!(
        sandbox.count(".opencode/commands/c.md", "Buy $1 for under $100."),
        1
    );
    sandbox
        .run("list reviewer")
        .says("copilot: add claude to `tools`");
}

#[test]
fn each_host_loads_the_text_and_the_skills_that_its_real_profile_writes() {
    let usage = Sandbox::new(&[]).run("init --tools nope").stderr;
    let ids: Vec<&str> = usage
        .split("valid: ")
        .nth(1)
        .unwrap()
        .split(", ")
        .take_while(|id| *id != "all")
        .collect();
    assert!(ids.len() > 10);
    for id in ids {
        let sandbox = Sandbox::new(&[("GEMINI.md", "Use tabs.\n"), (MINE, &skill("mine", "One."))]);
        sandbox.run(&format!("init --tools {id}")).exits(0);
        let explained = sandbox.json(&format!("explain {id}"));
        let loaded = explained["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| sandbox.read(file["path"].as_str().unwrap()));
        let loaded: String = loaded.collect();
        assert!(
            loaded.contains("Use tabs.") && loaded.contains("agentlay:begin guide"),
            "{id}"
        );
        let offers = |name: &str| {
            explained["skills"]
                .as_array()
                .unwrap()
                .iter()
                .any(|skill| skill["name"] == name)
        };
        assert_eq!(["mine", "work"].map(offers), [id != "aider"; 2], "{id}");
    }
}

#[test]
fn the_last_entry_of_a_folder_can_be_deleted_with_git() {
    let sandbox = Sandbox::new(&[
        (
            ".claude/agents/a.md",
            "---\nname: a\ndescription: D\n---\n\nGo.\n",
        ),
        (".claude/skills/n/SKILL.md", &skill("n", "Body.")),
    ]);
    sandbox.settle("init --tools claude,codex --minimal");
    assert_eq!(sandbox.findings("check"), [""; 0]);
    sandbox.commit();
    let copies = [".codex/agents/a.toml", ".agents/skills/n/SKILL.md"];
    assert_eq!(copies.map(|path| sandbox.has(path)), [true; 2]);
    sandbox.sh("git rm -rq .claude");
    sandbox.settle("sync");
    assert_eq!(copies.map(|path| sandbox.has(path)), [false; 2]);
    assert!(!sandbox.has(".claude"));
}

#[test]
fn a_skills_deleted_file_stays_deleted_whatever_its_name_or_successor() {
    for (file, replace) in [
        (".env", "rm .env"),
        ("ref/a.md", "rm -r ref && echo new > ref"),
        ("ref", "rm ref && mkdir ref && echo new > ref/b"),
    ] {
        let (source, copy) = (
            format!(".claude/skills/s/{file}"),
            format!(".agents/skills/s/{file}"),
        );
        let sandbox = Sandbox::new(&[
            (".claude/skills/s/SKILL.md", &skill("s", "Body.")),
            (&source, "Stale.\n"),
        ]);
        sandbox.commit();
        sandbox.settle("init --tools claude");
        assert!(sandbox.has(&copy));
        sandbox.sh(&format!(
            "(cd .claude/skills/s && {replace}) && agentlay sync"
        ));
        sandbox.commit();
        sandbox.settle("sync");
        sandbox.sh("! grep -r Stale .claude .agents && diff -r .claude/skills/s .agents/skills/s");
    }
}

#[test]
fn no_entry_is_left_out_in_silence_and_an_index_line_never_reaches_the_source() {
    let scoped = "---\npaths: [\"a/**\", \"b/**\"]\n---\nScoped.\n";
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Text.\n"),
        (".claude/commands/review.md", "One.\n"),
        (".claude/commands/review-custom.md", "Two.\n"),
        (".claude/rules/r.md", scoped),
        (".claude/rules/a`b.md", scoped),
        (".claude/rules/c`d.md", "Always.\n"),
    ]);
    sandbox
        .run("check")
        .says("is the translation of")
        .says("no mirror can name");
    assert_eq!(sandbox.count("AGENTS.md", "Always."), 1);
    sandbox.edit("AGENTS.md", "- `a/**`", "* `a/**`");
    sandbox.settle("sync");
    assert_eq!(sandbox.before_guide("CLAUDE.md"), "Text.\n");
    sandbox.edit("AGENTS.md", "`b/**`", "`typed/**`");
    sandbox
        .run("sync")
        .exits(1)
        .says("instead of changing .claude/rules/r.md");
    assert_eq!(sandbox.count("AGENTS.md", "typed/**"), 1);
    sandbox.settle("sync --prefer source");
    sandbox.settle("init --tools +cursor");
    sandbox.edit(".cursor/rules/r.mdc", "a/**", "z/**");
    sandbox.settle("sync");
    assert_eq!(sandbox.count(".claude/rules/r.md", "z/**"), 1);
}

#[test]
fn a_skill_that_is_not_copied_for_its_byte_order_mark_is_named() {
    let text = format!("\u{feff}{}", skill("deploy", "Run it."));
    let sandbox = Sandbox::new(&[(".claude/skills/deploy/SKILL.md", &text)]);
    sandbox.run("init --yes --tools claude").exits(0);
    sandbox
        .run("check")
        .says("dropped by Codex")
        .says("agentlay repair");
    sandbox.run("repair").exits(0);
    assert!(sandbox.has(".agents/skills/deploy/SKILL.md"));
}

#[test]
fn list_gives_a_rule_of_links_only_to_the_hosts_that_load_it() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "# Shop\n"),
        (
            ".cursor/rules/query.mdc",
            "---\nalwaysApply: true\n---\nFetch data with @tanstack/react-query.\n",
        ),
    ]);
    sandbox.settle("init --yes --tools codex,cursor");
    sandbox.sh(
        "agentlay list | grep query.mdc > ~/row && grep -q codex ~/row && ! grep -q claude ~/row",
    );
}

#[test]
fn each_kind_of_entry_that_a_host_lacks_has_a_note() {
    let sandbox = Sandbox::new(&[
        ("AGENTS.md", "# Shop\n"),
        (
            ".cursor/mcp.json",
            r#"{"mcpServers":{"shopdb":{"command":"git"}}}"#,
        ),
        (".cursor/commands/ship.md", "Ship it.\n"),
    ]);
    sandbox.settle("init --yes --tools cursor,copilot");
    sandbox
        .run("check --verbose")
        .says("lacks mcp:shopdb")
        .says("lacks command:ship");
}

#[test]
fn a_settings_file_that_its_host_drops_switches_nothing_off() {
    let settings =
        r#"{"claudeMdExcludes":["**/legacy.md"],"permissions":{"deny":["Agent(deploy)"]}}"#;
    let sandbox = Sandbox::set_up(&[
        (
            ".claude/agents/deploy.md",
            "---\nname: deploy\ndescription: Deploys.\n---\nDeploy.\n",
        ),
        (".claude/rules/legacy.md", "An old rule.\n"),
        (".claude/settings.json", settings),
    ]);
    let counts = "agentlay list | grep -c 'in claude: switched-off'; agentlay explain claude | grep -c claudeMdExcludes";
    sandbox.try_sh(counts).says("2\n1\n");
    for broken in [
        settings.replace("}}", "},}"),
        settings.replacen('{', r#"{"cleanupPeriodDays":"x","#, 1),
    ] {
        sandbox.write(".claude/settings.json", broken);
        sandbox.try_sh(counts).says("0\n0\n");
    }
}

#[test]
fn a_file_that_a_copilot_rule_names_is_found_from_each_copy() {
    let rule = ".github/instructions/style.instructions.md";
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "# Shop\n"),
        ("docs/style.md", "Tabs.\n"),
        (
            rule,
            "---\napplyTo: \"**\"\n---\nFollow #file:../../docs/style.md, not `#file:../../docs/style.md`.\n",
        ),
    ]);
    assert_eq!(
        sandbox.count(
            "AGENTS.md",
            "Follow #file:docs/style.md, not `#file:../../docs"
        ),
        1
    );
    sandbox.sh("agentlay list | grep '^rule *style .*codex'");
    sandbox.sh("sed -i 's/^Follow #/Obey #/' AGENTS.md");
    sandbox.settle("sync");
    assert_eq!(
        sandbox.count(rule, "Obey #file:../../docs/style.md, not"),
        1
    );
}

#[test]
fn list_advises_a_sync_only_if_it_has_something_to_write() {
    let agent = |body: &str| format!("---\nname: aide\ndescription: Helps.\n---\n\n{body}\n");
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Top.\n")]);
    sandbox.write(".claude/agents/aide.md", agent("Look."));
    sandbox.run("list aide").says("not-synced");
    let token = concat!("ghp_", "qwZE75muKI23xoVP96", "baNS40cdRF8gtHYj1L");
    sandbox.write(".claude/agents/aide.md", agent(token));
    sandbox.settle("sync");
    let listed = sandbox.run("list aide").says("does not give it").stdout;
    assert!(!listed.contains("not-synced"), "{listed}");
}

#[test]
fn list_blames_a_broken_config_for_a_server_that_its_host_lacks() {
    let sandbox = Sandbox::set_up(&[(".mcp.json", r#"{"mcpServers":{"db":{"command":"git"}}}"#)]);
    sandbox.write(".codex/config.toml", "[broken\n");
    assert!(
        !sandbox
            .run("list db")
            .says("in codex: broken")
            .stdout
            .contains("not-synced")
    );
}

#[test]
fn list_tells_two_servers_of_one_name_apart() {
    let server = |command| format!(r#"{{"mcpServers":{{"gh":{{"command":"{command}"}}}}}}"#);
    let sandbox = Sandbox::new(&[
        (".mcp.json", &server("cat")),
        (".kiro/settings/mcp.json", &server("ls")),
    ]);
    sandbox.settle("init --yes --tools claude,codex,kiro");
    sandbox.sh("agentlay list | grep '^mcp .*.kiro/settings/mcp.json  *kiro$'");
}

#[test]
fn a_command_that_copilot_passes_over_is_named_with_a_fix_that_runs() {
    let sandbox = Sandbox::new(&[(".gemini/commands/db/seed.toml", "prompt = \"Seed.\"\n")]);
    sandbox
        .run("init --yes --tools claude,gemini,copilot")
        .says("Copilot CLI lacks command:db/seed");
    sandbox
        .run("list")
        .says("in copilot: not-translatable: it finds no command in a subfolder");
    sandbox
        .run("check")
        .says("agentlay rename command:db/seed db-seed");
    sandbox.sh("agentlay rename command:db/seed db-seed && ! agentlay check | grep lacks");
}

#[test]
fn explain_says_that_opencode_does_not_start_without_a_file_that_its_config_names() {
    let config = r#"{"provider":{"p":{"options":{"apiKey":"{file:./.secrets/key}"}}}}"#;
    let sandbox = Sandbox::set_up(&[("opencode.json", config)]);
    sandbox.run("check").exits(0);
    assert!(!sandbox.json("explain opencode")["stopped_by"].is_null());
    sandbox.write(".secrets/key", "k");
    assert!(sandbox.json("explain opencode")["stopped_by"].is_null());
}

#[test]
fn no_skill_is_offered_while_the_tool_that_starts_skills_is_denied() {
    let sandbox = Sandbox::set_up(&[(
        ".claude/settings.json",
        r#"{"permissions":{"deny":["Skill"]}}"#,
    )]);
    sandbox.run("explain claude").says("Skills not offered");
}
