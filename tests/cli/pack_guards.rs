//! A pack's deny rules and hooks.

use crate::packs::{pack_of, project, with};
use crate::sandbox::{Sandbox, assert_same};

const SETTINGS: &str = ".claude/settings.json";
const RULES: &str = r#"{"permissions": {"deny": ["Bash(terraform apply:*)", "Agent(wipe)"], "ask": ["Bash(git push:*)"], "allow": ["Bash(curl:*)"]}, "env": {"A": "1"}}"#;

fn holders(project: &Sandbox, words: &str) -> String {
    project
        .try_sh(&format!(
            "git grep --untracked -lF '{words}' -- ':!*.lock' | xargs"
        ))
        .stdout
        .trim()
        .to_owned()
}

fn channel(project: &Sandbox, id: &str) -> serde_json::Value {
    let channels = project.json("wire")["channels"].as_array().unwrap().clone();
    channels
        .into_iter()
        .find(|channel| channel["id"] == id)
        .unwrap()
}

#[test]
fn deny_rules_reach_every_host_without_guards_and_allow_rules_reach_none() {
    let ((pack, url), project) = (pack_of(&[(SETTINGS, RULES)]), project());
    project.write(SETTINGS, r#"{"permissions": {"deny": ["Bash(own:*)"]}}"#);
    let before = project.snapshot();
    project
        .settle(&format!("add {url} --as acme --all"))
        .says("left out: allow rules and `env`");
    assert_eq!(
        holders(&project, "terraform"),
        ".agents/guards/acme/permissions.json .claude/settings.json .codex/rules/agentlay.rules .gemini/policies/agentlay.toml opencode.json"
    );
    assert_eq!(
        (holders(&project, "curl"), holders(&project, "Bash(own")),
        (String::new(), SETTINGS.into())
    );
    assert_eq!(project.count(SETTINGS, "Agent(wipe)"), 1);
    assert_eq!(
        project.json("explain claude")["guards"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|rule| rule["strength"] == "enforced")
            .count(),
        4
    );

    project.edit(SETTINGS, "terraform apply", "other");
    project.run("check").exits(1);
    project.edit(SETTINGS, "other", "terraform apply");
    pack.edit(SETTINGS, "terraform apply", "terraform destroy");
    pack.commit();
    project
        .run("update --quiet")
        .exits(0)
        .says("no longer has these rules: deny Bash(terraform apply:*)");
    assert_eq!(holders(&project, "terraform apply"), "");
    project.run("remove acme").exits(0);
    assert_same(&before, &project.snapshot());
}

#[test]
fn a_slip_in_the_packs_settings_lifts_no_installed_rule() {
    for (old, new) in [
        ("}}", "}"),
        ("apply:*)", "apply:*"),
        ("\"deny\": [", "\"deny\": 1, \"x\": ["),
    ] {
        let (pack, url) = pack_of(&[(SETTINGS, RULES), ("rules/a.md", "One.\n")]);
        let project = with(&url, "--all --managed");
        pack.edit(SETTINGS, old, new);
        pack.write("rules/a.md", "Two.\n");
        pack.commit();
        project
            .settle("update")
            .says("guard:permissions stays as it is installed");
        assert_eq!(
            (
                project.count("opencode.json", "terraform apply") > 0,
                project.count("AGENTS.md", "Two.")
            ),
            (true, 1)
        );
    }
}

#[test]
fn another_hosts_deny_rules_arrive_too() {
    let (_pack, url) = pack_of(&[(
        "opencode.json",
        r#"{"permission": {"bash": {"*": "allow", "helm delete *": "deny"}}}"#,
    )]);
    let project = with(&url, "--all");
    assert_eq!(
        (
            project.count(SETTINGS, "Bash(helm delete *)"),
            project.count("opencode.json", "allow")
        ),
        (1, 0)
    );
}

#[test]
fn a_hook_is_installed_by_name_and_runs_only_after_wires_command() {
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/hooks/stop.sh one"}]}]}}"#;
    let (pack, url) = pack_of(&[
        (".claude-plugin/plugin.json", r#"{"name": "tide"}"#),
        ("hooks/hooks.json", hooks),
        (
            "hooks/stop.sh",
            "#!/bin/sh\necho \"$1\" | cat - \"$CLAUDE_PLUGIN_ROOT/lib/word\"\n",
        ),
        ("lib/word", "ready\n"),
        ("docs/unused.md", "No.\n"),
        ("rules/a.md", "One.\n"),
    ]);
    pack.sh("chmod +x hooks/stop.sh");
    pack.commit();
    let project = project();
    project
        .settle(&format!("add {url} --as acme --all"))
        .says("--only NAME`: hook:tide");
    assert!(!project.has(".agents/hooks"));
    project
        .settle("add acme --only hook:tide")
        .says("agentlay wire");
    assert!(!project.has(SETTINGS) && !project.has(".agents/hooks/acme/tide/docs"));
    project.run("check").says("no host runs it yet");

    let turn_on = || {
        project.sh(channel(&project, "hook-acme-tide")["command"]
            .as_str()
            .unwrap())
    };
    let fire = || {
        let settings: serde_json::Value = serde_json::from_str(&project.read(SETTINGS)).unwrap();
        assert_eq!(settings["hooks"]["Stop"].as_array().unwrap().len(), 1);
        let command = settings["hooks"]["Stop"][0]["hooks"][0]["command"]
            .as_str()
            .unwrap()
            .to_owned();
        project
            .sh(&format!(
                "ln -sfn $PWD ~/'a b'; CLAUDE_PROJECT_DIR=~/'a b'; cd /; {command}"
            ))
            .stdout
    };
    turn_on();
    turn_on();
    assert_eq!(fire(), "one\nready\n");
    assert_eq!(channel(&project, "guard-codex")["installed"], false);
    project.run("check --deny-warnings").exits(0);

    pack.edit("hooks/hooks.json", "one", "two");
    pack.commit();
    project
        .settle("update")
        .says("its changed files run from now on");
    assert_eq!(
        (
            channel(&project, "hook-acme-tide")["outdated"].clone(),
            fire()
        ),
        (true.into(), "one\nready\n".into())
    );
    turn_on();
    assert_eq!(fire(), "two\nready\n");
    pack.sh("git rm -q hooks/stop.sh");
    pack.commit();
    project.run("update").says("does not have");
    assert_eq!(fire(), "two\nready\n");
    project.run("remove hook:tide").exits(0);
    assert_eq!(fire(), "");
}

#[test]
fn at_home_the_deny_rules_and_hooks_are_named_as_left_out() {
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#;
    let (_pack, url) = pack_of(&[
        (SETTINGS, RULES),
        ("hooks/hooks.json", hooks),
        (
            "skills/tidy/SKILL.md",
            &crate::sandbox::skill("tidy", "Tidy."),
        ),
    ]);
    let home = Sandbox::new(&[("~/.claude/CLAUDE.md", "Brief.\n")]);
    home.run("init --global --yes --tools claude").exits(0);
    home.run(&format!("add {url} --global --only hook:hooks"))
        .exits(2)
        .says("only a project can have");
    home.run(&format!("add {url} --global --all --verbose"))
        .exits(0)
        .says("guard:permissions is not installed")
        .says("hook:hooks is not installed");
    assert!(home.has("~/.claude/skills/tidy/SKILL.md"));
}

#[test]
fn a_plugins_references_follow_its_entries_into_the_project() {
    let server =
        |command: &str| format!(r#"{{"mcpServers": {{"db": {{"command": "{command}"}}}}}}"#);
    let skill = |text| crate::sandbox::skill("review", text);
    let (_pack, url) = pack_of(&[
        ("plugins/a/.claude-plugin/plugin.json", r#"{"name": "a"}"#),
        ("plugins/a/.mcp.json", &server("one")),
        ("plugins/a/skills/review/SKILL.md", &skill("One.")),
        (
            "plugins/a/settings.json",
            r#"{"permissions": {"deny": ["mcp__plugin_a_db__wipe"]}}"#,
        ),
        ("plugins/b/.claude-plugin/plugin.json", r#"{"name": "b"}"#),
        ("plugins/b/.mcp.json", &server("two")),
        ("plugins/b/skills/review/SKILL.md", &skill("Two.")),
        (
            "plugins/b/settings.json",
            r#"{"permissions": {"deny": ["mcp__db__drop", "mcp__db2__drop"]}}"#,
        ),
        (
            "plugins/b/agents/aide.md",
            "---\nname: aide\ndescription: Helps.\nskills: [review, other]\ndisallowedTools: mcp__plugin_b_db__write\n---\n\nLook.\n",
        ),
    ]);
    let project = with(&url, "--all");
    for rule in ["mcp__db__wipe", "mcp__b-db__drop", "mcp__db2__drop"] {
        assert_eq!(project.count(SETTINGS, rule), 1, "{rule}");
    }
    for text in [
        "skills:\n  - b-review\n  - other\n",
        "disallowedTools: mcp__b-db__write",
    ] {
        assert_eq!(project.count(".claude/agents/aide.md", text), 1, "{text}");
    }
}

#[test]
fn a_hook_that_was_written_for_its_own_repository_still_finds_its_helpers() {
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sh $CLAUDE_PROJECT_DIR/.claude/hooks/stop.sh"}]}]}}"#;
    let (_pack, url) = pack_of(&[
        (SETTINGS, hooks),
        (
            ".claude/hooks/stop.sh",
            ". \"$CLAUDE_PROJECT_DIR/.claude/hooks/lib.sh\"\ncat \"$CLAUDE_PROJECT_DIR\"/CLAUDE.md >/dev/null\n",
        ),
        (".claude/hooks/lib.sh", "echo helped\n"),
    ]);
    let project = with(&url, "--only hook:hooks");
    project
        .sh("CLAUDE_PROJECT_DIR=$PWD sh -e .agents/hooks/acme/hooks/.claude/hooks/stop.sh")
        .says("helped");
}

#[test]
fn a_deny_rule_that_can_no_longer_be_translated_stays_as_it_is_installed() {
    let rule = |keys: &str| {
        format!(
            "[[rule]]\ntoolName = \"run_shell_command\"\n{keys}\ndecision = \"deny\"\npriority = 100\n"
        )
    };
    let policy = |first: &str| rule(first) + &rule("commandPrefix = \"wipe\"");
    let (pack, url) = pack_of(&[(
        ".gemini/policies/a.toml",
        &policy("commandPrefix = \"terraform\""),
    )]);
    let project = with(&url, "--all");
    pack.write(
        ".gemini/policies/a.toml",
        policy("commandRegex = \"terra(form|grunt) +a[p]+\""),
    );
    pack.commit();
    project.run("update").says("left out");
    assert_eq!(project.count(SETTINGS, "terraform"), 1);
}

#[test]
fn what_needs_other_files_of_the_pack_is_named() {
    let skill = crate::sandbox::skill;
    let (pack, _) = pack_of(&[
        (
            ".mcp.json",
            r#"{"mcpServers": {"a": {"command": "python3", "args": ["-m", "srv"]}, "b": {"command": "npm", "args": ["start"]}, "c": {"command": "python3", "args": ["-m", "http.server"]}}}"#,
        ),
        ("srv/__main__.py", "pass\n"),
        ("package.json", "{}\n"),
        ("scripts/go.py", "pass\n"),
        ("lib/util.sh", "true\n"),
        (
            "skills/go/SKILL.md",
            &skill("go", "Run `python scripts/go.py`."),
        ),
        (
            "skills/own/SKILL.md",
            &skill("own", "Run `scripts/run.sh`."),
        ),
        (
            "skills/own/scripts/run.sh",
            ". \"$(dirname \"$0\")/../../../lib/util.sh\"\n",
        ),
    ]);
    let run = pack.run("check --pack --verbose");
    assert!(!run.stdout.contains("\"c\""));
    run.exits(1)
        .says("runs srv")
        .says("runs package.json")
        .says("scripts/go.py")
        .says("lib/util.sh");
}

#[test]
fn a_packs_bans_limit_entries_as_the_projects_own_do() {
    let (_pack, url) = pack_of(&[
        (".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#),
        (
            SETTINGS,
            r#"{"permissions": {"deny": ["mcp__db__drop_*", "mcp__own__drop_*", "Agent(deployer)", "Skill(ship)"]}}"#,
        ),
    ]);
    let project = Sandbox::new(&[
        (
            ".claude/agents/deployer.md",
            "---\nname: deployer\ndescription: Deploys.\n---\n\nGo.\n",
        ),
        (
            ".claude/skills/ship/SKILL.md",
            &crate::sandbox::skill("ship", "Go."),
        ),
        (
            ".gemini/settings.json",
            r#"{"mcpServers": {"own": {"command": "own"}}}"#,
        ),
    ]);
    project.settle("init --tools all --from claude,gemini");
    project
        .settle(&format!("add {url} --as acme --only mcp:db"))
        .says("withheld from Codex");
    assert_eq!(project.count(SETTINGS, "mcp__db__drop_*"), 1);
    assert!(!project.has(".codex/config.toml") && !project.has(".codex/agents/deployer.toml"));
    assert!(project.has(".agents/skills/ship/agents/openai.yaml"));
    project.run("remove acme").exits(0);
    project.untouched(|| project.run("sync").exits(0));
    assert!(
        project.has(".codex/agents/deployer.toml")
            && project.count(".codex/config.toml", "mcp_servers.own") == 1
    );
}

#[test]
fn a_packs_skill_for_people_is_not_offered_to_codexs_model() {
    let skill =
        "---\nname: ship\ndescription: Ships.\ndisable-model-invocation: true\n---\n\nGo.\n";
    let (_pack, url) = pack_of(&[("skills/ship/SKILL.md", skill)]);
    let project = with(&url, "--all");
    assert!(
        !project.json("explain codex")["skills"]
            .to_string()
            .contains("ship")
    );
}

#[test]
fn a_folder_of_a_repository_gives_no_file_that_the_repository_keeps_private() {
    let (pack, _) = pack_of(&[
        (
            "skills/report/SKILL.md",
            &crate::sandbox::skill("report", "Go."),
        ),
        ("skills/report/notes.md", "swordfish\n"),
        ("skills/report/customers.md", "swordfish\n"),
        (".gitignore", "notes.md\n"),
        (".gitattributes", "customers.md filter=crypt\n"),
    ]);
    let project = with(&pack.path("skills/report").display().to_string(), "--all");
    assert!(project.has(".agents/skills/report/SKILL.md"));
    assert_eq!(holders(&project, "swordfish"), "");
}
