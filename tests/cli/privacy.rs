//! Private text stays private: audiences, secrets, accounts and `--local`.

use crate::sandbox::{Sandbox, skill};
use serde_json::json;

const TOKEN: &str = concat!("ghp_", "qwZE75muKI23xoVP96", "baNS40cdRF8gtHYj1L");
const TEXT: (&str, &str) = ("CLAUDE.md", "Top.\n\nMiddle.\n\nEnd.\n");
const AGENT: (&str, &str) = (
    ".claude/agents/aide.md",
    "---\nname: aide\ndescription: Helps.\n---\n\nLook.\n",
);

/// The files of the project that hold a text, apart from git's own.
fn holders(sandbox: &Sandbox, text: &str) -> Vec<String> {
    let found = sandbox.try_sh(&format!(
        "grep -rlF --exclude-dir=.git -- '{text}' . | sort"
    ));
    found
        .stdout
        .lines()
        .map(|line| line[2..].to_owned())
        .collect()
}

fn with_filter(files: &[(&str, &str)], attributes: &str) -> Sandbox {
    let sandbox = Sandbox::new(files);
    sandbox.write(".gitattributes", attributes);
    sandbox.sh("git config filter.crypt.clean 'tr a-z n-za-m' && git config filter.crypt.smudge 'tr a-z n-za-m'");
    sandbox
}

#[test]
fn text_under_a_git_filter_reaches_only_files_under_the_same_filter() {
    let files = [
        ("CLAUDE.md", "Top.\n\n@vault/ops.md\n"),
        ("vault/ops.md", "swordfish\n"),
        (".claude/rules/ops.md", "swordfish too\n"),
        (
            ".claude/agents/ops.md",
            "---\nname: ops\ndescription: Runs.\n---\n\nswordfish\n",
        ),
        (".claude/skills/s/SKILL.md", &skill("s", "Go.")),
        (".claude/skills/s/ops.md", "swordfish\n"),
    ];
    let sandbox = with_filter(&files, "ops.md filter=crypt\n");
    sandbox.settle("init --tools all").says("git filter");
    sandbox.commit();
    sandbox.try_sh("git grep swordfish HEAD").exits(1);
    assert!(
        sandbox.has(".gemini/agents/ops.md")
            && sandbox.has(".agents/skills/s/ops.md")
            && !sandbox.has(".codex/agents/ops.toml")
    );

    for attributes in ["*.md filter=crypt\n", "vault/** filter=lfs\n"] {
        let sandbox = with_filter(&files[..2], attributes);
        sandbox.settle("init --tools all");
        assert_eq!(sandbox.count("AGENTS.md", "swordfish"), 1, "{attributes}");
    }
    let sandbox = with_filter(&[TEXT], "[attr]secret filter=crypt\nCLAUDE.md secret\n");
    sandbox.settle("init --tools all");
    assert_eq!(holders(&sandbox, "Middle."), ["CLAUDE.md"]);
}

#[test]
fn a_diff_shows_no_unchanged_line_of_an_encrypted_file_or_an_unshared_block() {
    let unshared =
        "Top.\n<!-- agentlay:begin unshared -->\nswordfish\n<!-- agentlay:end unshared -->\n";
    for (source, attributes) in [
        ("Top.\n\nswordfish\n", "*.md filter=crypt\n"),
        (unshared, ""),
    ] {
        let sandbox = with_filter(&[("CLAUDE.md", source)], attributes);
        sandbox.settle("init");
        sandbox.commit();
        sandbox.edit("AGENTS.md", "Top.", "First.");
        for command in ["sync --dry-run", "sync --json", "undo --dry-run"] {
            let shown = sandbox.run(command).exits(0).says("First.").stdout;
            assert!(!shown.contains("swordfish"), "{command}: {shown}");
        }
    }
}

#[test]
fn an_import_that_a_personal_rule_begins_to_hide_leaves_the_mirrors_at_once() {
    for hide in [
        "mkdir -p ~/.config/git && echo notes.md > ~/.config/git/ignore",
        "echo notes.md > ~/mine && git config core.excludesFile ~/mine",
        "echo 'notes.md filter=crypt' > .git/info/attributes",
    ] {
        let sandbox = Sandbox::new(&[
            ("CLAUDE.md", "Top.\n\n@notes.md\n"),
            ("notes.md", "Salary.\n"),
        ]);
        sandbox.settle("init --tools all");
        sandbox.sh(hide);
        sandbox.settle("sync");
        assert_eq!(sandbox.count("AGENTS.md", "Salary."), 0, "{hide}");
    }
}

#[test]
fn notes_around_an_ignored_mirror_stay_and_a_value_in_an_ignored_config_is_a_question() {
    let servers = r#"{"mcpServers": {"db": {"command": "db", "env": {"HOST": "shared"}}}}"#;
    let sandbox = Sandbox::set_up(&[
        TEXT,
        (".mcp.json", servers),
        (".gitignore", ".codex/\nGEMINI.md\n"),
    ]);
    sandbox.append("GEMINI.md", "\nMine.\n");
    sandbox.edit("GEMINI.md", "Middle.", "Ours.");
    sandbox.settle("sync");
    assert_eq!(holders(&sandbox, "Mine."), ["GEMINI.md"]);
    assert_eq!(sandbox.count("CLAUDE.md", "Ours."), 1);
    sandbox.edit(".codex/config.toml", "shared", "laptop");
    sandbox.untouched(|| {
        sandbox
            .run("sync")
            .exits(1)
            .says("not under version control")
    });
    sandbox.settle("sync --prefer copy");
    assert_eq!(sandbox.count(".mcp.json", "laptop"), 1);
}

#[test]
fn a_secret_stays_in_its_source_and_the_rest_flows_both_ways() {
    let key = format!(
        "-----BEGIN RSA PRIVATE KEY-----\n{}\nQUJD\n-----END RSA PRIVATE KEY-----",
        "MIIEow".repeat(11)
    );
    for (secret, typed) in [(TOKEN, format!("Use _{TOKEN}_ here.")), ("MIIEow", key)] {
        let sandbox = Sandbox::set_up(&[
            TEXT,
            AGENT,
            (".claude/skills/s/SKILL.md", &skill("s", "Go.")),
        ]);
        let sources = [AGENT.0, ".claude/skills/s/run.sh", "CLAUDE.md"];
        sandbox.edit("CLAUDE.md", "Middle.", &typed);
        sandbox.append(AGENT.0, &typed);
        sandbox.write(sources[1], &typed);
        for command in [
            "check --json",
            "sync --dry-run",
            "sync --dry-run --json",
            "list --json",
            "explain codex",
        ] {
            assert!(!sandbox.run(command).stdout.contains(secret), "{command}");
        }
        sandbox.settle("sync").says("secret-not-copied");
        assert_eq!(holders(&sandbox, secret), sources);
        sandbox.commit();

        for checkout in [&sandbox.cloned(""), &sandbox] {
            checkout.edit("AGENTS.md", "End.", "Last.");
            checkout.settle("sync");
            assert_eq!(
                [&typed, "Last."].map(|text| checkout.count("CLAUDE.md", text)),
                [1, 1]
            );
            assert_eq!(holders(checkout, secret), sources);
        }
        sandbox.sh("sed -i /left.out.a.line/d GEMINI.md");
        sandbox.untouched(|| sandbox.run("sync").exits(1));
        sandbox.settle("sync --prefer source");
        sandbox.edit("CLAUDE.md", &typed, "Use $TOKEN.");
        sandbox.settle("sync");
        assert_eq!(
            ["Use $TOKEN.", "left out"].map(|text| sandbox.count("GEMINI.md", text)),
            [1, 0]
        );
    }
}

#[test]
fn a_secret_that_is_typed_in_a_copy_stays_there() {
    let sandbox = Sandbox::set_up(&[
        TEXT,
        AGENT,
        (".claude/skills/s/SKILL.md", &skill("s", "Go.")),
    ]);
    let copies = [
        ".agents/skills/s/new.md",
        ".gemini/agents/aide.md",
        "AGENTS.md",
        "GEMINI.md",
    ];
    sandbox.write(copies[0], TOKEN);
    sandbox.append(copies[1], TOKEN);
    sandbox.edit(copies[2], "Middle.", TOKEN);
    sandbox.append(copies[3], &format!("\n{TOKEN}\n"));
    sandbox
        .run("sync")
        .exits(0)
        .says("AGENTS.md is not carried back");
    assert_eq!(holders(&sandbox, TOKEN), copies);
}

#[test]
fn a_secret_that_was_copied_earlier_is_taken_out_and_each_file_is_named() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Top.\n\nUse WORD.\n"),
        (AGENT.0, &AGENT.1.replace("Look", "WORD")),
        (".claude/skills/s/SKILL.md", &skill("s", "WORD")),
    ]);
    sandbox.sh(&format!("git grep -l WORD | xargs sed -i s/WORD/{TOKEN}/"));
    sandbox.commit();
    let clone = sandbox.cloned("--depth 1");
    let copies = holders(&clone, TOKEN);
    let sources = [AGENT.0, ".claude/skills/s/SKILL.md", "CLAUDE.md"];
    clone.run("check").exits(1);
    let named = clone.findings("sync");
    for copy in copies
        .iter()
        .filter(|path| !sources.contains(&path.as_str()))
    {
        assert!(
            named.contains(&format!("secret-in-text {copy}:1")),
            "{copy}: {named:?}"
        );
    }
    assert_eq!(holders(&clone, TOKEN), sources);
    clone.run("check").exits(0);
}

#[test]
fn at_home_only_a_plainly_harmless_server_is_copied() {
    let servers = json!({ "mcpServers": {
        "plain": { "command": "npx", "args": ["-y", "@scope/files@1.2", "~/notes"], "env": { "TOKEN": "${TOKEN}" } },
        "arg": { "command": "db", "args": ["-a", "Tr0ub4dor"] },
        "env": { "command": "db", "env": { "API_KEY": "lilacStone" } },
        "head": { "type": "http", "url": "https://example.test/mcp", "headers": { "X-Session": "maple" } },
        "later": { "command": "db", "args": ["otter"] },
    }});
    let sandbox = Sandbox::without_git(&[
        ("~/.claude/CLAUDE.md", "Mine.\n"),
        ("~/.claude.json", &servers.to_string()),
    ]);
    sandbox
        .run("init --global --tools claude,codex")
        .exits(0)
        .says("\"head\" may have a secret in the header X-Session");
    let config = "~/.codex/config.toml";
    assert_eq!(
        ["plain", "arg", "env", "head", "later"]
            .map(|name| sandbox.count(config, &format!("[\"launch\", \"{name}\"]"))),
        [0, 1, 1, 0, 0]
    );
    assert_eq!(
        ["~/notes", "Tr0ub4dor", "lilacStone", "maple", "otter"]
            .map(|value| sandbox.count(config, value)),
        [1, 0, 0, 0, 1]
    );

    // A key that the user added keeps the server's entry in the file, so the copied value must be removed from inside
    // the entry.
    sandbox.edit(
        config,
        "[mcp_servers.later]",
        "[mcp_servers.later]\ncwd = \"/tmp\"",
    );
    for file in [config, "~/.claude.json"] {
        sandbox.edit(file, "otter", "Wint3rHorse");
    }
    assert!(
        !sandbox
            .run("sync --global --json")
            .exits(0)
            .says("held a copy")
            .stdout
            .contains("Wint3rHorse")
    );
    assert_eq!(
        ["Wint3rHorse", "cwd", "\"launch\", \"later\""].map(|text| sandbox.count(config, text)),
        [0, 1, 1]
    );
    assert!(
        !sandbox
            .run("undo --global --dry-run")
            .stdout
            .contains("Wint3rHorse")
    );

    sandbox.edit("~/.claude.json", "Wint3rHorse", "beaver");
    sandbox.run("sync --global").exits(0);
    assert_eq!(
        ["beaver", "false"].map(|text| sandbox.count(config, text)),
        [1, 0]
    );
}

#[test]
fn two_secrets_never_become_one_variable_and_a_dry_run_shows_what_it_would_write() {
    let server = |name: &str, value: &str| json!({ "command": "srv", "env": { name: value, "REGION": "north-pole" } });
    let servers = json!({ "mcpServers": { "a": server("API_KEY", "first-key"), "b": server("API_KEY", "second-key"), "c": server("C_KEY", "third-key") } });
    let sandbox = Sandbox::new(&[TEXT, (".mcp.json", &servers.to_string())]);
    let shown = sandbox
        .run("init --tools codex --dry-run")
        .says("north-pole");
    assert!(!shown.stdout.contains("-key"));
    sandbox.settle("init --tools codex");
    assert_eq!(
        ["API_KEY", "C_KEY"].map(|name| sandbox.count(".codex/config.toml", name)),
        [0, 1]
    );
}

#[test]
fn a_run_under_another_accounts_folder_writes_nothing() {
    let sandbox = Sandbox::without_git(&[
        ("~/.claude/CLAUDE.md", "Mine.\n"),
        ("~/work/CLAUDE.md", "The merger.\n"),
    ]);
    sandbox.run("init --global --tools claude,codex").exits(0);
    for command in ["sync", "init --yes", "uninstall", "check"] {
        let run = || {
            sandbox.try_sh(&format!(
                "CLAUDE_CONFIG_DIR=~/work agentlay {command} --global"
            ))
        };
        sandbox.untouched(run).exits(1).says("~/work");
    }
    sandbox.edit("~/.claude/CLAUDE.md", "Mine.", "Still mine.");
    sandbox.sh("COPILOT_HOME=~/unused agentlay sync --global && agentlay check --global");

    sandbox.sh("mv ~/.codex ~/moved && export CODEX_HOME=~/moved && ! agentlay sync --global && agentlay init --global --yes && agentlay sync --global");
    assert_eq!(sandbox.count("~/moved/AGENTS.md", "Still mine."), 1);
}

#[test]
fn work_items_and_new_worktrees_of_a_local_set_up_stay_out_of_sight() {
    let sandbox = Sandbox::new(&[TEXT]);
    sandbox.commit();
    sandbox.settle("init --local --tools all");
    sandbox.run("new fix").exits(0);
    sandbox.write("docs/work/fix/notes.md", "Mine.\n");
    sandbox.settle("sync");
    sandbox.sh("git worktree add -q ../tree");
    sandbox.run("-C ../tree sync").exits(2).says("init --local");
    sandbox.run("-C ../tree init").exits(0);
    let status = "git status --porcelain; git -C ../tree status --porcelain";
    assert_eq!(sandbox.sh(status).stdout, "");
    sandbox.run("uninstall").exits(0);
    assert_eq!(sandbox.sh(status).stdout, "");
    assert!(sandbox.has("docs/work/fix/brief.md"));
}

#[test]
fn a_state_folder_inside_the_project_ignores_itself() {
    let sandbox = Sandbox::new(&[TEXT]);
    sandbox.sh("XDG_STATE_HOME=$PWD/state agentlay init --yes");
    assert!(sandbox.has("state/agentlay/projects"));
    assert_eq!(sandbox.sh("git status --porcelain state").stdout, "");
}

#[test]
fn a_private_key_is_recognised_however_it_is_quoted() {
    let line = "MIIEowIBAAKCAQEAq7Zx81kQpLm29vTTmadeUpMadeUp8Hk2Lw9Rt4Yb6Nc3Vd5Y";
    let fields =
        "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B2C3D4E5F60718293A4B5C6D7E8F9\n\n";
    for (before, after, fields) in [
        ("> ", "", ""),
        ("# ", "", ""),
        ("  \"", "\\n\"", ""),
        ("", "", fields),
    ] {
        let text = format!(
            "# Shop\n\n{before}-----BEGIN RSA PRIVATE KEY-----{after}\n{fields}{before}{line}{after}\n{before}TAIL={after}\n{before}-----END RSA PRIVATE KEY-----\n\nUse tabs.\n"
        );
        let sandbox = Sandbox::new(&[("CLAUDE.md", &text)]);
        assert!(!sandbox.run("init --yes --dry-run").stdout.contains(line));
        sandbox.settle("init");
        assert_eq!(
            [line, "TAIL", "Use tabs."].map(|words| sandbox.count("AGENTS.md", words)),
            [0, 0, 1],
            "{text}"
        );
    }
}

#[test]
fn the_text_of_an_unshared_block_reaches_no_copy_wherever_and_however_it_is_written() {
    let block = "<!-- agentlay:begin unshared -->\nswordfish\n<!-- agentlay:end unshared -->\n";
    let entry = crate::sandbox::skill("own", &format!("Do it.\n\n{block}"));
    for (path, text, status) in [
        (".claude/skills/own/SKILL.md", entry.clone(), 0),
        (".claude/agents/own.md", entry.clone(), 0),
        (".claude/commands/own.md", entry, 0),
        (
            ".claude/rules/own.md",
            format!("---\npaths: [src]\n---\nRule.\n\n{block}"),
            0,
        ),
        (
            "api/CLAUDE.md",
            format!("- Item\n  {}", block.replace('\n', "\n  ")),
            1,
        ),
        ("api/CLAUDE.md", block.replace('\n', " "), 1),
        (
            "api/CLAUDE.md",
            block.replace("<!-- agentlay:", "<!--Agentlay: "),
            1,
        ),
    ] {
        let sandbox = Sandbox::new(&[("CLAUDE.md", "One.\n")]);
        sandbox.settle("init --tools all,cursor");
        sandbox.write(path, text);
        sandbox.run("sync").exits(status);
        assert_eq!(
            sandbox.sh("grep -rl swordfish .").stdout,
            format!("./{path}\n")
        );
        sandbox.run("check").says("`unshared`");
    }
    let quoted = "Write `<!-- agentlay:begin unshared -->` above private text.\n";
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", quoted)]);
    assert_eq!(sandbox.count("AGENTS.md", quoted), 1);
}

#[test]
fn an_imported_settings_file_reaches_the_mirrors_only_without_a_secret() {
    let servers = |server: &str| format!("{{\"mcpServers\": {{\"x\": {{\n{server}\n}}}}}}\n");
    let harmless = servers(r#""command": "x", "env": {"API_KEY": "${API_KEY}", "MODE": "plain"}"#);
    for server in [
        r#""command": "x", "env": {"API_KEY": "hunter2hunter2"}"#,
        "\"command\": \"x\", \"args\": [\"--password\",\r\n\"hunter2\"]",
        r#""type": "http", "url": "https://example.com/mcp?api_key=hunter2hunter2""#,
    ] {
        let sandbox = Sandbox::set_up(&[
            ("CLAUDE.md", "# Shop\n\nOur servers are in @.mcp.json\n"),
            (".mcp.json", &harmless),
        ]);
        assert_eq!(sandbox.count("AGENTS.md", "plain"), 1);
        sandbox.write(".mcp.json", servers(server));
        assert!(!sandbox.run("sync --dry-run").stdout.contains("hunter2"));
        sandbox.settle("sync").says("spells out a secret");
        assert_eq!(sandbox.sh("grep -rl hunter2 .").stdout, "./.mcp.json\n");
        sandbox.commit();
        sandbox.cloned("").run("check").exits(0);
    }
}

#[test]
fn a_password_in_a_data_file_stays_in_that_file() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "# Shop\n\n@prod.env\n\n@compose.yml\n"),
        ("prod.env", "DB_PASSWORD=walrus\n"),
        ("compose.yml", "POSTGRES_PASSWORD: postgres\n"),
        (
            ".claude/skills/ship/SKILL.md",
            &crate::sandbox::skill("ship", "Go."),
        ),
        (
            ".claude/skills/ship/credentials.json",
            r#"{"client_secret": "walrus"}"#,
        ),
        (
            ".mcp.json",
            r#"{"mcpServers": {"db": {"command": "db", "env": {"PGPASS": "walrus"}}}}"#,
        ),
    ]);
    sandbox.commit();
    assert!(
        !sandbox
            .run("init --yes --tools all --dry-run")
            .stdout
            .contains("walrus")
    );
    sandbox.settle("init --yes --tools all");
    sandbox.write(".agents/skills/ship/.npmrc", "_authToken=walrus\n");
    sandbox.run("sync").says("secret");
    assert_eq!(
        sandbox
            .sh("grep -rl walrus . --exclude-dir=.git | LC_ALL=C sort")
            .stdout,
        "./.agents/skills/ship/.npmrc\n./.claude/skills/ship/credentials.json\n./.mcp.json\n./prod.env\n"
    );
    assert_eq!(sandbox.count("AGENTS.md", "POSTGRES_PASSWORD"), 1);
    sandbox.sh("rm .agents/skills/ship/.npmrc");
    for command in [
        "remove skill:ship --dry-run",
        "rename skill:ship boat --json",
        "undo --dry-run",
    ] {
        assert!(
            !sandbox
                .run(command)
                .exits(0)
                .says("client_secret")
                .stdout
                .contains("walrus"),
            "{command}"
        );
    }
}

#[test]
fn a_random_password_in_a_url_stays_out_of_the_mirrors() {
    let text = "Use postgres://app:Sek1ritPw77x@db.internal/app\n\nOr postgres://app:Passw0rd123@db/app\n\n\
                Post to https://hooks.slack.com/services/T0/B0/Sek1ritv7Tn2Rk9Wb4Yc6Hd1.\n";
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", text)]);
    assert_eq!(
        ["Sek1rit", "Passw0rd"].map(|word| sandbox.count("AGENTS.md", word)),
        [0, 1]
    );
}

#[test]
fn the_fix_for_a_secret_header_uses_the_syntax_of_its_host() {
    for (path, text, fix) in [
        (
            ".codex/config.toml",
            "[mcp_servers.r]\nurl = \"https://r.test\"\nhttp_headers = { X-Api-Key = \"walrus99\" }\n",
            r#"env_http_headers = { "X-Api-Key" = "R_API_KEY" }"#,
        ),
        (
            "opencode.json",
            r#"{"mcp": {"r": {"type": "remote", "url": "https://r.test", "headers": {"X-Api-Key": "walrus99"}}}}"#,
            "{env:R_API_KEY}",
        ),
    ] {
        Sandbox::new(&[(path, text)])
            .run("init --yes --tools claude")
            .says(fix);
    }
}

#[test]
fn a_change_that_git_is_told_not_to_see_stays_in_its_file() {
    let servers = r#"{"mcpServers": {"db": {"command": "db", "args": ["Middle"]}}}"#;
    for flag in ["skip-worktree", "assume-unchanged"] {
        for (file, code) in [
            ("CLAUDE.md", 0),
            (".mcp.json", 0),
            (".claude/rules/a.md", 0),
            ("AGENTS.md", 1),
        ] {
            let sandbox = Sandbox::set_up(&[
                TEXT,
                (".mcp.json", servers),
                (".claude/rules/a.md", "A rule.\n"),
            ]);
            sandbox.sh(&format!("git update-index --{flag} {file}"));
            sandbox.write(
                file,
                sandbox
                    .read(file)
                    .replace("Middle", "swordfish")
                    .replace("A rule", "swordfish"),
            );
            sandbox.run("sync").exits(code).says("told not to see");
            assert_eq!(
                holders(&sandbox, "swordfish")
                    .iter()
                    .filter(|it| !it.starts_with(".agentlay"))
                    .collect::<Vec<_>>(),
                [file]
            );
            sandbox.sh(&format!("git update-index --no-{flag} {file}"));
            sandbox.settle("sync");
            assert!(holders(&sandbox, "swordfish").len() > 2, "{file}");
        }
    }
}

#[test]
fn a_credential_in_an_address_or_a_header_stays_out_of_the_mirrors() {
    let password = "Zq81mKv0Rt55";
    let signature = "hQ2mVx9LrT4bWc7NzK1pYd8GfJ3sUa6EoB5iXn0CtMw";
    for (line, secret) in [
        (
            format!("aws_secret_access_key = {}", &signature[..40]),
            &signature[..40],
        ),
        (
            format!("jdbc:postgresql://db.corp.test/shop?user=app&password={password}"),
            password,
        ),
        (
            format!("jdbc:sqlserver://db.corp.test;user=app;Password={password};encrypt=true"),
            password,
        ),
        (
            format!("`app:{password}@tcp(db.corp.test:3306)/shop`"),
            password,
        ),
        (
            format!(
                "Authorization: Bearer {}.eyJzdWIiOiJjaSJ9.{signature}",
                "eyJhbGciOiJIUzI1NiJ9"
            ),
            signature,
        ),
    ] {
        let sandbox = Sandbox::new(&[("CLAUDE.md", &format!("Top.\n\nUse {line} here.\n"))]);
        let run = sandbox.settle("init --tools all");
        assert!(!run.stdout.contains(secret));
        assert_eq!(holders(&sandbox, secret), ["CLAUDE.md"], "{line}");
    }
}

#[test]
fn a_skill_that_the_dotfiles_ignore_gets_no_copy_or_name_that_they_show() {
    let sandbox = Sandbox::new(&[
        ("~/.claude/CLAUDE.md", "Top.\n"),
        (
            "~/.claude.json",
            r#"{"mcpServers": {"clock": {"command": "clock"}}}"#,
        ),
        (
            "~/.claude/skills/client/SKILL.md",
            &skill("client", "swordfish"),
        ),
        ("~/.gitignore", "/.claude/skills/client/\n/.claude.json\n"),
    ]);
    sandbox.sh("git init -q ~");
    sandbox
        .settle("init --global --tools claude,codex")
        .says("ignore the copies too");
    sandbox.untouched(|| {
        sandbox
            .run("rename --global skill:client job")
            .exits(1)
            .says("shown to others")
    });
    sandbox
        .try_sh("cd && git add -A .claude .agents .codex; git grep --cached swordfish")
        .exits(1);
    assert_eq!(
        sandbox.count("~/.codex/config.toml", "mcp_servers.clock"),
        1
    );
    sandbox.write("~/.gitignore", "client/\n");
    sandbox.settle("sync --global");
    assert!(sandbox.has("~/.agents/skills/client/SKILL.md"));
}

#[test]
fn a_copy_of_a_private_source_goes_when_git_stops_ignoring_it() {
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", "swordfish\n"),
        (
            ".mcp.json",
            r#"{"mcpServers": {"swordfish": {"command": "db"}}}"#,
        ),
        (AGENT.0, &AGENT.1.replace("Look", "swordfish")),
        (".claude/skills/s/SKILL.md", &skill("s", "swordfish")),
        (".gitignore", "CLAUDE.md\n.mcp.json\n.claude/\n"),
    ]);
    let sources_only = sandbox.read(".gitignore");
    sandbox.append(".gitignore", "AGENTS.md\n.codex/\n.agents/skills/s/\n");
    sandbox.settle("init --tools claude,codex --no-phases");
    assert_eq!(sandbox.count(".codex/config.toml", "swordfish"), 1);
    sandbox.commit();
    sandbox.write(".gitignore", sources_only);
    sandbox.settle("sync");
    sandbox.commit();
    sandbox.try_sh("git grep swordfish HEAD").exits(1);
}

#[test]
fn a_header_that_was_typed_into_a_copy_does_not_follow_the_server_to_another_site() {
    const CONFIG: &str = ".codex/config.toml";
    let sandbox = Sandbox::new(&[
        (".gitignore", ".codex/\n"),
        (
            ".mcp.json",
            r#"{"mcpServers": {"r": {"type": "http", "url": "https://a.example/mcp"}}}"#,
        ),
    ]);
    sandbox.settle("init --tools claude,codex");
    let header = "http_headers = { Authorization = \"Bearer madeUp8k3Lq9Xw2Rt7Vb1Nm4\" }\n";
    sandbox.write(CONFIG, sandbox.read(CONFIG) + header);
    sandbox.edit(".mcp.json", "/mcp", "/v2");
    sandbox.settle("sync");
    sandbox.edit(".mcp.json", "a.example", "b.example");
    sandbox.settle("sync");
    sandbox.run("check").says("secret-not-copied");
    assert_eq!(sandbox.count(CONFIG, "a.example/v2"), 1);
    sandbox.edit(CONFIG, "a.example", "b.example");
    sandbox.settle("sync");
    assert!(!sandbox.run("check").stdout.contains("secret-not-copied"));
    assert_eq!(sandbox.count(CONFIG, header), 1);
}

#[test]
fn a_key_with_dots_in_it_stays_out_of_the_mirrors() {
    let secret = "k3Lq9Xw2Rt7Vb1Nm4Zc8Hd5Jf6Gs0Ap2Ye7Uo1Ti9Wr";
    let text = format!("Text.\n\nMail with SG.Qa1Ws2Ed3Rf4Tg5Yh6Uj7i.{secret} today.\n");
    let sandbox = Sandbox::new(&[("CLAUDE.md", &text)]);
    assert!(
        !sandbox
            .settle("init --tools claude,codex")
            .stdout
            .contains(secret)
    );
    assert_eq!(sandbox.count("AGENTS.md", secret), 0);
}

#[test]
fn a_question_masks_a_password_even_if_it_does_not_show_the_flag() {
    const PASSWORD: &str = "Zq1kT2v!pQx7@Lm9";
    for (arguments, old, new) in [
        (
            "\"--read-only\"",
            "\"--read-only\"",
            "\"--read-only\", \"--password\", \"@\"",
        ),
        ("\"--password\", \"${PW}\"", "${PW}", "@"),
    ] {
        let servers =
            format!(r#"{{"mcpServers": {{"db": {{"command": "db", "args": [{arguments}]}}}}}}"#);
        let sandbox = Sandbox::new(&[(".mcp.json", &servers)]);
        sandbox.settle("init --tools claude,gemini");
        sandbox.edit(".gemini/settings.json", old, &new.replace('@', PASSWORD));
        for command in ["sync", "check", "sync --json"] {
            let ran = sandbox.run(command).exits(1).says("********");
            assert!(!ran.stdout.contains(PASSWORD), "{}", ran.stdout);
        }
    }
}

#[test]
fn the_record_does_not_keep_a_secret_that_a_run_overwrote() {
    let servers = r#"{"mcpServers": {"db": {"command": "db", "env": {"DB_LOGIN": "admin"}}}}"#;
    let sandbox = Sandbox::new(&[("~/.claude.json", servers)]);
    sandbox.settle("init --global --tools claude,codex");
    sandbox.edit(
        "~/.codex/config.toml",
        "command = \"",
        "command = \"x --conn Zq3leak88XyAbc ",
    );
    sandbox.run("sync --global --prefer source").exits(0);
    assert_eq!(sandbox.count("~/.codex/config.toml", "Zq3leak"), 0);
    sandbox
        .try_sh("grep -r Zq3leak ~/state/agentlay/records")
        .exits(1);
}

#[test]
fn clear_copies_are_removed_once_their_source_is_encrypted() {
    let sandbox = with_filter(
        &[
            TEXT,
            (
                ".claude/agents/ops.md",
                "---\nname: ops\ndescription: Runs.\n---\n\nswordfish\n",
            ),
            (".claude/skills/s/SKILL.md", &skill("s", "Go.")),
            (".claude/skills/s/notes.md", "swordfish\n"),
            (
                ".mcp.json",
                r#"{"mcpServers":{"x":{"command":"x","args":["swordfish"]}}}"#,
            ),
        ],
        "",
    );
    sandbox.settle("init --tools all");
    sandbox.commit();
    sandbox.write(".gitattributes", ".claude/agents/ops.md filter=crypt\n.claude/skills/s/notes.md filter=crypt\n.mcp.json filter=crypt\n");
    sandbox.run("check").exits(1);
    sandbox.settle("sync").says("earlier commits still hold");
    sandbox.sh("git add --renormalize .claude .mcp.json");
    sandbox.commit();
    sandbox.try_sh("git grep swordfish HEAD").exits(1);
    assert!(sandbox.has(".agents/skills/s/SKILL.md"));
    assert_eq!(sandbox.count(".claude/skills/s/notes.md", "swordfish"), 1);
}

#[test]
fn a_warning_about_an_allow_rule_does_not_print_its_command() {
    let rules = r#"{"permissions":{"allow":["Bash(PGPASSWORD=hunter2 psql -h x","Bash(mysql -phunter2 x"]}}"#;
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Use tabs.\n"),
        (".claude/settings.json", rules),
    ]);
    let printed = sandbox.run("check --verbose").says("does nothing").stdout;
    assert!(!printed.contains("hunter2"), "{printed}");
}

#[test]
fn a_clone_takes_encrypted_text_out_of_a_committed_mirror_without_showing_it() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Intro.\n\n@docs/sec.md\n"),
        ("docs/sec.md", "PRIVATE host\n"),
    ]);
    let filter = "git config --global filter.crypt.clean 'tr A-Z N-ZA-M' && git config --global filter.crypt.smudge 'tr A-Z N-ZA-M'";
    sandbox.sh(&format!(
        "{filter} && echo 'docs/sec.md filter=crypt' > .gitattributes && git add --renormalize ."
    ));
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.sh(&format!(
        "{filter} && rm docs/sec.md && git checkout -q docs/sec.md"
    ));
    clone.edit("CLAUDE.md", "Intro.", "Start.");
    assert!(!clone.settle("sync").stdout.contains("PRIVATE"));
    assert_eq!(clone.count("AGENTS.md", "PRIVATE"), 0);
}

#[test]
fn instructions_with_a_token_do_not_move_to_another_hosts_file() {
    let text = format!(
        "Use tabs.\n\nCI token: ghp_{}\n",
        "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"
    );
    let sandbox = Sandbox::new(&[("CLAUDE.md", &text)]);
    for flag in ["--minimal", "--layout single", "--source AGENTS.md"] {
        sandbox.untouched(|| {
            sandbox
                .run(&format!("init --yes {flag}"))
                .exits(1)
                .says("CLAUDE.md:3")
        });
    }
}

#[test]
fn a_linked_source_that_becomes_encrypted_leaves_its_copies() {
    let agent = "---\nname: ops\ndescription: Runs.\n---\n\nswordfish\n";
    let sandbox = with_filter(&[TEXT, ("vault/ops.md", agent)], "");
    sandbox.sh("mkdir -p .claude/agents && ln -s ../../vault/ops.md .claude/agents/ops.md");
    sandbox.settle("init --tools all");
    sandbox.commit();
    assert!(sandbox.has(".codex/agents/ops.toml"));
    sandbox.write(".gitattributes", "vault/** filter=crypt\n");
    sandbox.settle("sync");
    assert_eq!(holders(&sandbox, "swordfish"), ["vault/ops.md"]);
}

#[test]
fn a_token_in_a_utf16_script_stays_in_its_skill() {
    let sandbox = Sandbox::new(&[TEXT, (".claude/skills/s/SKILL.md", &skill("s", "Go."))]);
    let token = ["ghp", "_x7Kq9mZ2vB4nR8tY1wE5uI3oP6aS0dF2gH4j"].concat();
    sandbox.write(
        ".claude/skills/s/run.ps1",
        crate::sandbox::utf16(&format!("# Run.\n$key = '{token}'\n")),
    );
    sandbox.settle("init --tools all").says("run.ps1:2");
    assert!(sandbox.has(".agents/skills/s/SKILL.md") && !sandbox.has(".agents/skills/s/run.ps1"));
}

#[test]
fn a_token_is_recognised_after_a_name_and_in_each_providers_form() {
    let random = "k3Lq9Xw2Rt7Vb1Nm4Zc8Hd5Jf6Gs0Ap2Ye7Uo1Ti9Wr";
    for (start, secret) in [
        ("TOKEN_ghp_", random),
        ("xai-", random),
        ("ya29.", random),
        ("ctx7sk-", "3f2a9c1e-7b44-4d0a-9e21-5c6d7e8f9a0b"),
    ] {
        let text = format!("Text.\n\nUse {start}{secret} today.\n");
        let sandbox = Sandbox::set_up(&[("CLAUDE.md", &text)]);
        assert_eq!(sandbox.count("AGENTS.md", secret), 0, "{start}");
        assert_eq!(sandbox.count("AGENTS.md", "Text."), 1);
    }
}
