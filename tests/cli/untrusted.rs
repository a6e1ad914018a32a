//! A cloned repository cannot make agentlay write outside it, leak a private file, or hang.

use crate::sandbox::{Sandbox, skill};

const SECRET: &str = "hunter2-do-not-copy";

#[test]
fn private_and_outside_files_are_never_copied() {
    let source =
        "Text.\n\n@.env\n\n@notes.md\n\n@link.md\n\n@../home/key.md\n\n@~/key.md\n\n@.git/key.md\n";
    let sandbox = Sandbox::new(&[
        ("CLAUDE.md", source),
        (".gitignore", "notes.md\n/.claude/agents/\n"),
        (".env", SECRET),
        ("notes.md", SECRET),
        ("~/key.md", SECRET),
        ("link.md", "-> ../home/key.md"),
        ("a/CLAUDE.md", "-> ../notes.md"),
        (".claude/rules/r.md", "-> ../../notes.md"),
        (".claude/skills/s/SKILL.md", &skill("s", "Body.")),
        (".claude/skills/s/key", "-> ../../../.env"),
        (".claude/agents/a.md", &skill("a", SECRET)),
    ]);
    sandbox.write(".git/key.md", SECRET);
    sandbox.settle("init --tools all");
    assert_eq!(
        sandbox
            .sh(&format!(
                "git add -A && ! git grep -l {SECRET} -- . ':!.env'"
            ))
            .stdout,
        ""
    );
    assert!(sandbox.has(".agents/skills/s/SKILL.md"));
}

#[test]
fn an_ignored_instruction_file_is_no_source_unless_it_is_tracked() {
    let sandbox = Sandbox::new(&[("CLAUDE.md", SECRET), (".gitignore", "CLAUDE.md\n")]);
    sandbox.settle("init").says("private-skipped");
    assert_eq!(sandbox.count("AGENTS.md", SECRET), 0);
    sandbox.sh("git add -f CLAUDE.md");
    sandbox.settle("sync");
    assert_eq!(sandbox.count("AGENTS.md", SECRET), 1);
}

#[test]
fn no_link_leads_a_write_out_of_the_project_or_into_git() {
    for (link, target, status, finding) in [
        ("AGENTS.md", "../home/victim", 0, "link-outside] AGENTS.md"),
        ("GEMINI.md", ".git/config", 0, "link-outside] GEMINI.md"),
        (".agents", "../home", 2, "leaves the project"),
        (".claude", ".git", 0, "link-outside] .claude/skills"),
        (".gemini", "../home", 0, "target-taken] .gemini/agents"),
        (
            "opencode.json",
            "../home/new",
            0,
            "server-skipped] opencode.json",
        ),
    ] {
        let sandbox = Sandbox::new(&[
            ("CLAUDE.md", "Text.\n"),
            ("~/victim", "Mine.\n"),
            (link, &format!("-> {target}")),
        ]);
        let outside = || {
            sandbox
                .sh("find ../home .git -name state -prune -o -type f -exec cksum {} + | sort")
                .stdout
        };
        let before = outside();
        sandbox.run("init --tools all").exits(status).says(finding);
        assert_eq!(outside(), before, "{link}");
        assert!(sandbox.path(link).is_symlink());
    }
}

#[test]
fn a_lock_config_or_marker_cannot_name_other_files() {
    let sandbox = Sandbox::set_up(&[
        ("CLAUDE.md", "Text.\n"),
        ("src/main.rs", "code"),
        ("~/victim.md", SECRET),
    ]);
    for path in [
        "../home/victim.md",
        ".git/config",
        "src/main.rs",
        "/etc/hostname",
    ] {
        sandbox.edit(
            ".agents/agentlay.lock",
            "[files]\n",
            &format!("[files]\n\"{path}\" = {{ payload = \"0\" }}\n"),
        );
        sandbox.untouched(|| sandbox.run("uninstall").exits(2).says("agentlay.lock:8"));
        sandbox.sh("git checkout -q .");
    }
    for line in ["source = \"../home/victim.md\"", "work_dir = \".git/x\""] {
        sandbox.append(".agents/agentlay.toml", line);
        sandbox.untouched(|| sandbox.run("sync").exits(2).says("inside the project"));
        sandbox.sh("git checkout -q .");
    }
    sandbox.edit(
        "AGENTS.md",
        "from=\"CLAUDE.md\"",
        "from=\"../home/victim.md\"",
    );
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("mirror-orphaned"));
}

#[test]
fn names_and_text_stay_text_on_the_terminal() {
    let sandbox = Sandbox::new(&[("a\x1b[2J\n::error::b/CLAUDE.md", "\x1b]0;title\x07\n")]);
    let printed = sandbox.run("init --dry-run").exits(0).stdout;
    assert!(
        !printed.contains(['\x1b', '\x07']) && !printed.contains("\n::error"),
        "{printed}"
    );
}

#[test]
fn pipes_huge_files_and_deep_imports_are_refused() {
    for (script, message) in [
        ("mkfifo CLAUDE.md", "not a regular file"),
        ("truncate -s 1G CLAUDE.md", "limit of 16 MiB"),
        ("ln -s CLAUDE.md CLAUDE.md", "loop of links"),
        (
            "printf 'caf\\351\\n' > CLAUDE.md",
            "CLAUDE.md:1: the text is not valid UTF-8",
        ),
        (
            "echo @0.md > CLAUDE.md; for n in $(seq 0 40); do echo \"@$((n+1)).md\" > $n.md; done",
            "limit of 16",
        ),
    ] {
        let sandbox = Sandbox::new(&[]);
        sandbox.sh(script);
        sandbox.run("init").exits(1).says(message);
        assert_eq!(
            sandbox
                .try_sh("grep -rq 'begin mirror' AGENTS.md")
                .status
                .min(1),
            1
        );
    }
}

#[test]
fn a_lock_cannot_vouch_for_a_link_to_a_private_file() {
    let sandbox = Sandbox::set_up(&[
        (".claude/commands/go.md", "Go.\n"),
        (".claude/skills/s/SKILL.md", &skill("s", "Body.")),
    ]);
    sandbox.write(".gitignore", "/private\n/.claude/skills/s\n");
    sandbox.write("private/key.md", SECRET);
    sandbox
        .sh("mv .claude/skills/s/SKILL.md private && rmdir .claude/skills/s && ln -s ../../private .claude/skills/s");
    sandbox.sh("ln -sf ../../private/key.md .claude/commands/go.md");
    sandbox.run("sync").says("private-skipped");
    assert_eq!(
        sandbox
            .sh(&format!("grep -rl {SECRET} . --exclude-dir=.git"))
            .stdout,
        "./private/key.md\n"
    );
}
