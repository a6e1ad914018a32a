//! `check --policy`, and the organisation guide on forty repositories.

use crate::packs::{pack_of, project};
use crate::sandbox::{REPOSITORY, Sandbox, skill};

const CHECK: &str = "check --policy ../home/policy.toml";

fn standards() -> (Sandbox, String) {
    let (pack, url) = pack_of(&[
        ("rules/security.md", "Never log customer data.\n"),
        ("skills/release/SKILL.md", &skill("release", "Tag it.")),
        ("agents/auditor.md", &skill("auditor", "Audit.")),
        ("commands/ship.md", "Ship it.\n"),
        (
            ".claude/settings.json",
            r#"{"permissions": {"deny": ["Bash(terraform apply:*)"]}}"#,
        ),
    ]);
    pack.sh("git tag v1.0.0 && echo 'Rotate keys.' >> rules/security.md && git commit -qam more && git tag v1.1.0");
    (pack, url)
}

fn policy(url: &str) -> String {
    format!(
        "allowed_sources = [\"https://git.example.com/platform/*\"]\nhosts = [\"claude\"]\n\n[require.standards]\nsource = \"{url}\"\nversion = \">=1.1\"\n"
    )
}

#[test]
fn no_slip_of_a_project_passes() {
    let ((pack, url), project) = (standards(), project());
    project.settle(&format!("init --pack {url}#^1 --managed"));
    project.commit();
    let first = |line: &str| {
        format!(
            "sed -i '/^{}/d; 1i {line}' .agents/agentlay.toml",
            &line[..4]
        )
    };
    let other = pack.root.with_file_name("other");
    pack.sh("cp -r . ../other");
    for (slip, cause) in [
        ("true".to_owned(), ""),
        ("agentlay remove project".into(), "is not installed"),
        ("cd .agents/skills/release; mkdir agents; printf 'policy:\\n  allow_implicit_invocation: false\\n' > agents/openai.yaml; agentlay sync".into(), "is not in the pack"),
        ("agentlay remove rule:security".into(), "has removed"),
        ("agentlay update project --to v1.0.0".into(), "asks for >=1.1"),
        ("agentlay update project --to v1.0.0; sed -i 's/^version = .*/version = \"v1.1.0\"/' .agents/agentlay.lock".into(), "lines in the lock that differ"),
        ("sed -i 's/, managed = true//; /^managed/d' .agents/agentlay.toml; agentlay update".into(), "is not managed"),
        (first("exclude = [\"security\"]"), "is excluded"),
        (first("exclude = [\"guard:permissions\"]") + "; agentlay update", "is excluded"),
        (first("exclude = [\".claude/rules/\"]"), "is excluded"),
        (first("exclude = [\"AGENTS.md\"]"), "does not reach Codex"),
        (first("exclude = [\".claude/skills\"]"), "does not reach Claude Code"),
        (first("exclude = [\".codex/rules\"]"), "not in force in Codex"),
        (first("from = []"), "reaches no other host"),
        ("rm .claude/rules/security.md; sed -i /security/d .agents/agentlay.lock".into(), "lines in the lock that differ"),
        ("echo Or not. >> .claude/rules/security.md".into(), "differs from the version in the required pack"),
        ("echo .agents/guards > .gitignore; git rm -rq --cached .agents/guards".into(), "git ignores"),
        ("mkdir -p .cursor/agents; cp .claude/agents/auditor.md .cursor/agents".into(), "is displaced"),
        ("sed -i '1a \"skillOverrides\": {\"release\": \"off\"},' .claude/settings.json".into(), "switched off"),
        ("agentlay remove project; mkdir -p .claude/rules; echo Mine. > .claude/rules/security.md; agentlay add $URL#^1 --all --managed".into(), "is displaced"),
        (format!("agentlay remove project; agentlay add file://{} --as standards --all --managed", other.display()), "must come from"),
        (format!("agentlay add {} --as more --only guard:permissions", other.display()), "does not allow"),
        ("agentlay uninstall".into(), "is not set up here"),
        ("echo Mine. > AGENTS.override.md".into(), "is not loaded by Codex"),
        ("sed -i '1a \"claudeMdExcludes\": [\"**/security.md\"],' .claude/settings.json".into(), "is switched off in the project's settings"),
        ("sed -i 's/\"terraform apply \\*\": \"deny\"/&, \"terraform *\": \"allow\"/' opencode.json".into(), "not in force in OpenCode"),
        ("echo '{\"permission\": {\"bash *\": \"allow\"}}' > .opencode/opencode.json".into(), "not in force in OpenCode"),
        ("printf -- '---\\npermission: {bash: allow}\\n---\\n' > .opencode/agents/build.md".into(), "not in force in OpenCode"),
        ("echo .codex > .gitignore; git rm -rq --cached .codex".into(), "git ignores .codex/rules"),
        ("mkdir .agents/skills/ship; cp .agents/skills/release/SKILL.md .agents/skills/ship".into(), "is displaced"),
        ("echo '{\"permission\": \"allow\"}' > opencode.json".into(), "not in force in OpenCode"),
        ("printf -- '---\\ntools: {bash: true}\\n---\\n' > .opencode/agents/build.md".into(), "not in force in OpenCode"),
        ("echo '{\"permission\": {\"bash\": \"ask\"}}' > .opencode/opencode.json".into(), "not in force in OpenCode"),
        ("echo '{\"skills\": {\"enabled\": false}}' > .gemini/settings.json".into(), "switched off"),
        ("echo '{\"tools\": {\"skill\": false}}' > .opencode/opencode.json".into(), "switched off"),
        (first("tools = []"), "are not enforced"),
        (first("tools = [\"codex\"]"), "asks for the host claude"),
    ] {
        let clone = project.cloned("");
        clone.write("~/policy.toml", policy(&url));
        clone.try_sh(&format!("URL={url}; {slip}; agentlay sync"));
        let ran = clone.untouched(|| clone.run(CHECK)).says(cause);
        assert_eq!((ran.status, ran.stdout.contains("policy-violated")), (i32::from(!cause.is_empty()), !cause.is_empty()), "{slip}: {}", ran.stdout);
    }
    project.write("~/policy.toml", policy(&url));
    project.sh(&first("ignore = [\"policy-violated\"]"));
    project.run(CHECK).exits(2);
}

#[test]
fn the_fix_of_a_missing_pack_satisfies_the_policy_with_the_source_gone() {
    let ((pack, url), project) = (standards(), project());
    project.write(
        "~/policy.toml",
        format!("\u{feff}{}", policy(&url).replace('\n', "\r\n")),
    );
    project.sh(project.json(CHECK)["next"][0]["command"].as_str().unwrap());
    pack.sh("rm -rf .git");
    project.run(CHECK).exits(0);
}

#[test]
fn a_source_is_allowed_by_its_host_and_its_path() {
    let project = project();
    project.write(
        "~/policy.toml",
        "allowed_sources = [\"https://*.example.com/platform/*\", \"acme/*\"]\n",
    );
    let config = project.read(".agents/agentlay.toml");
    for (source, is_allowed) in [
        ("git@git.example.com:platform/a/b.git", true),
        ("https://github.com/acme/rules", true),
        ("https://evil.test/x.example.com/platform/a", false),
        ("https://git.example.com/platform/../other/a", false),
        ("https://git.example.com/platform-fork/a", false),
        ("http://git.example.com/platform/a", false),
        ("./platform/a", false),
    ] {
        project.write(
            ".agents/agentlay.toml",
            format!("{config}\n[packs.a]\nsource = \"{source}\"\n"),
        );
        assert_eq!(
            project.run(CHECK).status,
            i32::from(!is_allowed),
            "{source}"
        );
    }
}

#[test]
fn a_mistake_in_the_policy_is_an_error_with_its_line() {
    let project = project();
    project.run(CHECK).exits(2).says("no such policy file");
    for (text, said) in [
        ("", "policy.toml:1: the policy has no rule"),
        (
            "# Ours.\nallowed_source = []\n",
            ":2: unknown key \"allowed_source\"; did you mean",
        ),
        (
            "allowed_sources = \"a/b\"\n",
            ":1: `allowed_sources` must be a list",
        ),
        (
            "\nallowed_sources = [\"platform\"]\n",
            ":2: `allowed_sources` has \"platform\"",
        ),
        (
            "[require.a]\nversion = \"^1\"\n",
            ":1: the required pack a has no `source`",
        ),
        (
            "[require.a]\nsource = \"a/b\"\nversion = \"new\"\n",
            ":3: `version` must be a range",
        ),
        (
            "[require.a]\nsource = \"a/b\"\nversion = \"\"\n",
            ":3: `version` must be a range",
        ),
        (
            "[require.a]\nsource = \"a/b#v1\"\n",
            ":2: `source` must be one repository",
        ),
        (
            "[require.a]\nsource = \"a/b\"\nversions = \"^1\"\n",
            ":3: unknown key",
        ),
        (
            "[[require]]\nsource = \"a/b\"\n",
            ":1: `require` must be a table",
        ),
        ("[require.a\n", ":1: "),
    ] {
        project.write("~/policy.toml", text);
        project.run(CHECK).exits(2).says(said);
        assert_eq!(project.json(CHECK)["error"]["code"], "policy-invalid");
    }
}

#[test]
fn the_organisation_guide_works_on_forty_repositories() {
    let guide =
        std::fs::read_to_string(format!("{REPOSITORY}/docs/guides/organisation.md")).unwrap();
    let blocks = |language: &str| {
        Vec::from_iter(
            guide
                .split(&format!("```{language}\n"))
                .skip(1)
                .map(|block| block.split("```").next().unwrap()),
        )
    };
    let office = Sandbox::without_git(&[
        ("policy.toml", blocks("toml")[0]),
        ("standards/.claude/settings.json", blocks("json")[0]),
        ("standards/rules/security.md", "Never log customer data.\n"),
    ]);
    office.sh(r#"git config --global "url.file://$HOME/.insteadOf" https://git.example.com/
        git init -qb main --bare ~/platform/standards && cd standards && git init -qb main && git add -A && git commit -qm first
        git remote add origin https://git.example.com/platform/standards && git push -q origin main && cd ..
        for name in shop $(seq 39); do git init -q repos/$name && echo "Be $name." > repos/$name/CLAUDE.md
        git -C repos/$name add -A && git -C repos/$name commit -qm first; done"#);
    let [publish, install, report, update] = blocks("sh")[..] else {
        panic!("the guide has other steps")
    };
    office.sh(&format!("set -e\n{publish}\n{install}"));
    let tally = || {
        let lines = office.sh(report).stdout;
        ["passes\tcurrent", "passes\tbehind", "fails\t"].map(|state| lines.matches(state).count())
    };
    assert_eq!(tally(), [40, 0, 0]);
    assert_eq!(
        office.count("repos/39/.codex/rules/agentlay.rules", "\"terraform\""),
        1
    );
    office.sh("agentlay -C repos/7 remove rule:security && cd standards && echo More. >> rules/security.md
        git commit -qam more && git tag v1.2.0 && git push -q origin v1.2.0");
    office.sh(&format!("set -e\n{update}"));
    assert_eq!(tally(), [1, 38, 1]);
}

#[test]
fn a_packs_server_is_checked_for_secrets_reviewed_in_full_and_never_required() {
    let servers =
        |env: &str| format!(r#"{{"mcpServers": {{"db": {{"command": "db", "env": {env}}}}}}}"#);
    let sandbox = Sandbox::set_up(&[
        (
            "~/pack/.mcp.json",
            &servers(r#"{"API_KEY": "hunter2hunter2"}"#),
        ),
        ("~/pack/rules/style.md", "Use tabs.\n"),
        ("~/policy.toml", "[require.pack]\nsource = \"./pack\"\n"),
    ]);
    sandbox
        .try_sh("agentlay check --pack ~/pack")
        .exits(1)
        .says("spells out a secret");
    sandbox.untouched(|| {
        sandbox
            .try_sh("agentlay add ~/pack --only mcp:db --dry-run")
            .exits(1)
            .says("spells out a secret")
    });
    sandbox.write("~/pack/.mcp.json", servers(r#"{"READ_ONLY": "false"}"#));
    sandbox.sh("agentlay check --pack ~/pack && agentlay add ~/pack --all --managed");
    sandbox
        .sh("agentlay add pack --only mcp:db")
        .says(r#""READ_ONLY":"false""#);
    sandbox.sh("agentlay remove mcp:db && agentlay check --policy ~/policy.toml");
}

#[test]
fn a_packs_check_sees_what_a_fetch_would_deliver_and_what_a_mirror_would_refuse() {
    let token = "TOKEN=ghp_aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5\n";
    for (path, text, code) in [
        ("skills/ok/.env", token, "a real token"),
        ("skills/ok/out/log.txt", token, "a real token"),
        (
            "skills/ok/SKILL.md",
            &crate::sandbox::skill("ok", "See [it](out/a.md)."),
            "links to out/a.md",
        ),
        (
            ".claude/settings.json",
            r#"{"permission": {"deny": ["Bash(rm:*)"]}}"#,
            "misspelling",
        ),
        (
            ".claude/settings.json",
            r#"{"deny": ["Bash(rm:*)"]}"#,
            "misspelling",
        ),
        (
            ".claude/settings.json",
            r#"{"permissions": {"denied": ["Bash(rm:*)"]}}"#,
            "misspelling",
        ),
        ("skills/ok/prod.env", "DB_PASSWORD=walrus\n", "a real token"),
        (
            "rules/a.md",
            "---\npaths: [\n---\nGood.\n",
            "matches no file",
        ),
        (
            "rules/a.md",
            "Good.\n\n<!-- agentlay:begin unshared -->\nMine.\n",
            "entry-broken",
        ),
    ] {
        let pack = Sandbox::new(&[
            (
                "skills/ok/SKILL.md",
                "---\nname: ok\ndescription: Works.\n---\n\nGo.\n",
            ),
            (".gitignore", "out/\n"),
        ]);
        pack.run("check --pack").exits(0);
        pack.write(path, text);
        pack.sh("git add -f .");
        pack.run("check --pack").exits(1).says(code);
    }
}

#[test]
fn a_required_pack_is_not_slipped_by_a_run_bit_an_exception_or_a_codex_setting() {
    for (slip, cause) in [
        (
            "chmod -x .agents/skills/ship/run.sh && agentlay sync",
            "no longer executable",
        ),
        ("echo '!.env' >> .cursorignore", "`!.env`"),
        ("echo '!*' >> .cursorignore", "`!*`"),
        ("echo .claude/skills/ > .gitignore", "in a clone"),
        (
            "mkdir -p .codex && printf '[skills]\\ninclude_instructions = false\\n' > .codex/config.toml",
            "switched off",
        ),
    ] {
        let sandbox = Sandbox::new(&[
            (
                "~/pack/skills/ship/SKILL.md",
                &crate::sandbox::skill("ship", "Go."),
            ),
            ("~/pack/skills/ship/run.sh", "#!/bin/sh\n"),
            (
                "~/pack/.claude/settings.json",
                r#"{"permissions": {"deny": ["Read(./.env)"]}}"#,
            ),
            ("~/policy.toml", "[require.pack]\nsource = \"./pack\"\n"),
        ]);
        let check = "agentlay check --policy ~/policy.toml";
        sandbox.sh(
            "chmod +x ~/pack/skills/ship/run.sh && agentlay init -y --tools claude,codex,cursor",
        );
        sandbox.sh(&format!(
            "agentlay add ~/pack --all --managed && echo '!docs/a.md' >> .cursorignore && {check}"
        ));
        sandbox.sh(slip);
        sandbox
            .try_sh(check)
            .exits(1)
            .says("policy-violated")
            .says(cause);
    }
}

#[test]
fn an_entry_that_gains_a_secret_upstream_stays_as_installed_and_its_pack_is_behind() {
    let sandbox = Sandbox::set_up(&[(
        "~/pack/skills/ship/SKILL.md",
        &crate::sandbox::skill("ship", "Go."),
    )]);
    sandbox.sh("agentlay add ~/pack --all && agentlay outdated");
    sandbox.write("~/pack/skills/ship/prod.env", "DB_PASSWORD=walrus\n");
    sandbox
        .run("outdated")
        .exits(1)
        .says("behind in skill:ship")
        .says("stays as it is installed");
    let updated = sandbox
        .run("update pack")
        .exits(0)
        .says("stays as it is installed");
    assert!(!updated.stdout.contains("walrus") && !sandbox.has(".agents/skills/ship/prod.env"));
    assert!(sandbox.has(".agents/skills/ship/SKILL.md"));
}

#[test]
fn a_server_that_its_pack_limits_is_not_installed_at_home_without_the_limit() {
    let sandbox = Sandbox::new(&[
        (
            "~/pack/.mcp.json",
            r#"{"mcpServers": {"db": {"command": "db"}, "docs": {"command": "docs"}}}"#,
        ),
        (
            "~/pack/.claude/settings.json",
            r#"{"permissions": {"deny": ["mcp__db__drop"]}}"#,
        ),
    ]);
    sandbox.run("init --global --yes --tools claude").exits(0);
    let refused = sandbox
        .try_sh("agentlay add ~/pack --global --only mcp:db")
        .says("the pack limits it");
    assert!(refused.status != 0 && !sandbox.has("~/.claude.json"));
    sandbox.sh("agentlay add ~/pack --global --only mcp:docs");
}

#[test]
fn a_gemini_policy_that_overrules_a_required_rule_is_a_violation() {
    let sandbox = Sandbox::set_up(&[
        (
            "~/pack/.claude/settings.json",
            r#"{"permissions": {"ask": ["Bash(git push:*)"]}}"#,
        ),
        ("~/policy.toml", "[require.pack]\nsource = \"./pack\"\n"),
    ]);
    sandbox.sh("agentlay add ~/pack --all --managed");
    sandbox.edit(
        ".gemini/settings.json",
        "\"~/.gemini/policies\",",
        "\"~/.gemini/policies\", \".gemini/more\",",
    );
    for (prefix, status) in [("npm test", 0), ("git", 1)] {
        let rule = format!(
            "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"{prefix}\"\ndecision = \"allow\"\npriority = 100\n"
        );
        sandbox.write(".gemini/more/z.toml", rule);
        sandbox
            .try_sh("agentlay sync && agentlay check --policy ~/policy.toml")
            .exits(status);
    }
}

#[test]
fn a_pack_is_behind_once_the_name_of_an_entry_that_was_left_out_is_free() {
    let sandbox = Sandbox::set_up(&[
        (".claude/rules/b.md", "Mine.\n"),
        ("~/pack/rules/a.md", "A.\n"),
        ("~/pack/rules/b.md", "B.\n"),
    ]);
    sandbox.sh("cd ~/pack && git init -q && git add -A && git commit -qm one");
    sandbox.sh("agentlay add file://$HOME/pack --all && agentlay outdated && git mv .claude/rules/b.md .claude/rules/own.md");
    sandbox.run("outdated").exits(1).says("behind in rule:b");
    sandbox.sh("agentlay update pack && agentlay outdated");
}

#[test]
fn a_required_pack_whose_rules_are_broken_or_not_loaded_is_a_violation() {
    let settings = "~/pack/.claude/settings.json";
    let sandbox = Sandbox::set_up(&[
        (settings, r#"{"permissions": {"deny": ["Bash(rm:*)"]}"#),
        ("~/pack/rules/a.md", "A.\n"),
        ("~/policy.toml", "[require.pack]\nsource = \"./pack\"\n"),
    ]);
    let check = "agentlay check --policy ~/policy.toml";
    sandbox.sh("agentlay add ~/pack --all --managed");
    sandbox
        .try_sh(check)
        .exits(1)
        .says("lacks all or part of guard:permissions");
    sandbox.append(settings, "}");
    sandbox.write(".codex/rules/team.rules", "# It's ours (really.\nprefix_rule(pattern = [\"a\\\")\"], justification = \"\"\"x\n\"\"\")\n");
    sandbox.sh(&format!("agentlay update pack && {check}"));
    sandbox.append(
        ".codex/rules/team.rules",
        "prefix_rule(pattern = [\"ls\"]\n",
    );
    sandbox
        .try_sh(check)
        .exits(1)
        .says("team.rules has a syntax error");
}

#[test]
fn an_update_names_a_lifted_switch_and_holds_back_a_hook_whose_script_is_renamed() {
    let hooks = r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/hooks/vet.sh"}]}]}}"#;
    let sandbox = Sandbox::set_up(&[
        ("~/pack/hooks/hooks.json", hooks),
        ("~/pack/hooks/vet.sh", "exit 2\n"),
        (
            "~/pack/skills/c/SKILL.md",
            &crate::sandbox::skill("c", "Go."),
        ),
        (
            "~/pack/skills/c/agents/openai.yaml",
            "policy:\n  allow_implicit_invocation: false\n",
        ),
    ]);
    sandbox.sh("agentlay add ~/pack --only skill:c,hook:hooks");
    sandbox.sh("cd ~/pack && mv hooks/vet.sh hooks/new.sh && sed -i s/vet/new/ hooks/hooks.json");
    for lift in ["sed -i s/false/true/", "rm"] {
        sandbox.sh(&format!("{lift} ~/pack/skills/c/agents/openai.yaml"));
        sandbox
            .run("update pack --dry-run")
            .says("skill:c has a changed limit");
    }
    sandbox.run("update pack").exits(0).says("pack-held-back");
    assert!(sandbox.has(".agents/hooks/pack/hooks/hooks/vet.sh"));
    sandbox
        .run("outdated")
        .exits(1)
        .says("agentlay add pack --only hook:hooks");
    sandbox.sh("agentlay add pack --only hook:hooks && agentlay outdated");
}

#[test]
fn an_opencode_agent_that_allows_something_is_installed_only_by_name() {
    let agent =
        "---\ndescription: Builds.\npermission:\n  bash:\n    \"git *\": allow\n---\nBuild.\n";
    let sandbox = Sandbox::set_up(&[("~/pack/.opencode/agents/maker.md", agent)]);
    sandbox.try_sh("agentlay add ~/pack --all");
    assert!(!sandbox.has(".opencode/agents/maker.md"));
    sandbox
        .sh("agentlay add ~/pack --only subagent:maker")
        .says(r#"permission: {"bash":{"git *":"allow"}}"#);
}

#[test]
fn an_installed_entry_is_not_replaced_by_its_namesake_in_another_plugin() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "# Shop\n")]);
    for name in ["a", "b"] {
        sandbox.write(
            &format!("~/pack/plugins/{name}/.claude-plugin/plugin.json"),
            format!(r#"{{"name": "{name}"}}"#),
        );
        sandbox.write(
            &format!("~/pack/plugins/{name}/.mcp.json"),
            format!(r#"{{"mcpServers": {{"db": {{"command": "of-{name}"}}}}}}"#),
        );
    }
    sandbox.sh("agentlay add ~/pack --only mcp:db && echo '{' > ~/pack/plugins/a/.mcp.json && agentlay update pack");
    assert_eq!(sandbox.count(".mcp.json", "of-a"), 1);
    sandbox.sh(
        "rm -r ~/pack/plugins/a && agentlay update pack && agentlay update pack && ! grep -r of-b . --exclude-dir=.git",
    );
}

#[test]
fn a_local_settings_file_counts_against_a_policy_only_if_git_tracks_it() {
    let sandbox = Sandbox::set_up(&[
        ("~/pack/rules/safe.md", "Be safe.\n"),
        ("~/policy.toml", "[require.pack]\nsource = \"./pack\"\n"),
    ]);
    sandbox.write(
        ".claude/settings.local.json",
        r#"{"claudeMdExcludes": ["**/safe.md"]}"#,
    );
    sandbox.sh("agentlay add ~/pack --all --managed && agentlay check --policy ~/policy.toml");
    sandbox.commit();
    sandbox
        .try_sh("agentlay check --policy ~/policy.toml")
        .exits(1)
        .says("is not loaded by Claude Code");
}

#[test]
fn what_a_pack_runs_or_cannot_deliver_is_named() {
    let sandbox = Sandbox::set_up(&[
        ("~/pack/commands/g.toml", "prompt = \"!{echo gem}\"\n"),
        (
            "~/pack/skills/s/SKILL.md",
            &crate::sandbox::skill("s", "Go."),
        ),
        ("~/pack/skills/s/.mcp.json", "{}"),
        ("~/pack/rules/safe.md", "See [the list](../docs/list.md).\n"),
        ("~/pack/docs/list.md", "List.\n"),
        ("~/pack/rules/license.md", "Use only MIT.\n"),
        ("~/policy.toml", "[require.pack]\nsource = \"./pack\"\n"),
    ]);
    sandbox
        .sh("agentlay add ~/pack --all --managed")
        .says("`echo gem`")
        .says("rule:license")
        .says("cannot bring servers or hooks");
    sandbox
        .try_sh("agentlay check --policy ~/policy.toml")
        .exits(1)
        .says("part of rule:safe");
}
