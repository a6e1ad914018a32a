//! A ban holds in the other hosts however it is spelled, and whatever happens to the file that states it.

use crate::sandbox::{Sandbox, skill};

const SETTINGS: &str = ".claude/settings.json";
const DB: (&str, &str) = (".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
const BAN: &str = r#"{"permissions": {"deny": ["mcp__db__drop"]}}"#;

fn agent(keys: &str) -> String {
    format!("---\nname: aide\ndescription: Helps.\n{keys}\n---\n\nLook.\n")
}

#[test]
fn a_joined_name_is_split_at_the_end_of_a_servers_name() {
    let copy = ".claude/agents/aide.md";
    for (server, ban, denied) in [
        ("my-mcp", "my-mcp*", "mcp__my-mcp"),
        ("prod_db", "prod_db_*", "mcp__prod_db"),
        ("prod_db", "prod_db_drop", "mcp__prod_db__drop"),
        ("prod.db", "prod_db_drop", "mcp__prod_db__drop"),
        ("db", "db_drop*", "mcp__db"),
        ("db", "d*_drop", "mcp__db"),
        ("db", "*delete*", "mcp__db"),
    ] {
        let config =
            format!(r#"{{"mcp": {{"{server}": {{"type": "local", "command": ["db"]}}}}}}"#);
        let source = agent(&format!("mode: subagent\ntools:\n  \"{ban}\": false"));
        let sandbox = Sandbox::new(&[
            ("opencode.json", &config),
            (".opencode/agents/aide.md", &source),
        ]);
        sandbox.settle("init --from opencode --tools opencode,claude,kilo");
        let line = format!("disallowedTools: {denied}\n");
        assert_eq!(
            sandbox.count(copy, &line),
            1,
            "{ban}: {}",
            sandbox.read(copy)
        );

        sandbox.commit();
        sandbox.edit(copy, "Look.", "Look twice.");
        sandbox.settle("sync");
        assert_eq!(
            sandbox.read(".opencode/agents/aide.md"),
            source.replace("Look.", "Look twice.")
        );
        sandbox.write("opencode.json", "{");
        sandbox.run("sync");
        assert_eq!(sandbox.count(copy, &line), 1, "{ban}");
    }
}

#[test]
fn a_listed_tool_is_given_only_if_its_own_host_gives_it() {
    let sandbox = Sandbox::new(&[
        (
            ".mcp.json",
            r#"{"mcpServers": {"prod_db": {"command": "db"}}}"#,
        ),
        (
            ".claude/agents/aide.md",
            &agent("tools: Read, mcp__*, mcp__prod_db__get*"),
        ),
        (
            ".gemini/agents/b.md",
            &agent("tools: [mcp_prod_db_get]").replace("aide", "b"),
        ),
    ]);
    sandbox.settle("init --from claude,gemini --tools claude,gemini,opencode");
    sandbox.run("check").says("so it allows nothing");
    assert_eq!(sandbox.count(".opencode/agents/aide.md", "allow"), 0);
    assert_eq!(sandbox.count(".gemini/agents/aide.md", "mcp_"), 0);
    assert_eq!(
        sandbox.count(".claude/agents/b.md", "tools: mcp__prod_db__get\n"),
        1
    );
}

#[test]
fn damage_to_personal_settings_lifts_no_ban_under_local() {
    for file in [".claude/settings.local.json", "~/.claude/settings.json"] {
        for damage in [
            "",
            &BAN[..30],
            r#"{"permissions": {"deny": "mcp__db__drop"}}"#,
        ] {
            let sandbox = Sandbox::new(&[DB]);
            sandbox.commit();
            sandbox.write(file, BAN);
            sandbox.settle("init --local --tools codex");
            sandbox.write(file, damage);
            sandbox.run("sync").says(file);
            assert_eq!(sandbox.count(".codex/config.toml", "drop"), 1, "{file}");
            sandbox.write(file, "{}");
            sandbox.settle("sync");
            assert_eq!(sandbox.count(".codex/config.toml", "drop"), 0, "{file}");
        }
    }
}

#[test]
fn check_fails_where_an_ignored_rule_makes_this_checkout_differ_from_a_clone() {
    let (subagent, page) = (agent("color: red"), skill("pour", "Pour."));
    for (entry, rule) in [
        (DB, "mcp__db__drop"),
        ((".claude/agents/aide.md", &subagent), "Agent(aide)"),
        ((".claude/skills/pour/SKILL.md", &page), "Skill(pour)"),
    ] {
        let ignored = format!("{SETTINGS}\n.claude/settings.local.json\n");
        let sandbox = Sandbox::new(&[entry, (".gitignore", &ignored)]);
        sandbox.write(SETTINGS, BAN.replace("mcp__db__drop", "Bash(rm:*)"));
        sandbox.settle("init --tools claude,codex");
        sandbox.write(SETTINGS, BAN.replace("mcp__db__drop", rule));
        sandbox
            .run("sync")
            .says("git ignores .claude/settings.json");
        sandbox.run("check").exits(1).says("personal-clash");

        sandbox.sh("git add -f .claude/settings.json");
        sandbox.settle("sync");
        sandbox.commit();
        sandbox.cloned("").run("check").exits(0);
    }
}

#[test]
fn a_secret_in_a_translation_does_not_keep_a_new_limit_from_it_unasked() {
    let (source, copy) = (".claude/agents/aide.md", ".opencode/agents/aide.md");
    let sandbox = Sandbox::set_up(&[(source, &agent("color: red"))]);
    sandbox.append(
        copy,
        &format!("Use ghp_{}.\n", "R8kq2LmZx7Vb4Nw9Tc3Yd6Hf1Js5Pa0UeGiK"),
    );
    sandbox.run("sync").says("holds a secret");
    sandbox.edit(source, "color: red", "tools: Read");
    sandbox.run("check").exits(1);
    sandbox.untouched(|| sandbox.run("sync").exits(1).says(copy));
    sandbox.settle("sync --prefer source");
    assert_eq!(sandbox.count(copy, "bash: deny"), 1);
}

#[test]
fn a_local_worktree_gets_the_personal_bans_of_the_main_checkout() {
    let sandbox = Sandbox::new(&[(
        ".mcp.json",
        r#"{"mcpServers": {"db": {"command": "db"}, "prod": {"command": "prod"}}}"#,
    )]);
    sandbox.commit();
    sandbox.write(".claude/settings.local.json", BAN);
    sandbox.sh(r#"printf '{"projects": {"%s": {"disabledMcpServers": ["prod"]}}}' "$(pwd -P)" > ~/.claude.json"#);
    sandbox.sh(
        "git worktree add -q ../side && cd ../side && agentlay init --local --yes --tools codex",
    );
    sandbox.sh("cd ../side && grep drop .codex/config.toml && ! grep prod .codex/config.toml");
}
