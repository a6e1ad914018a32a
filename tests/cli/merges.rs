//! How `sync` handles a git merge of two branches.

use crate::sandbox::{Sandbox, skill};

const SKILL: &str = ".claude/skills/mine/SKILL.md";
const COPY: &str = ".agents/skills/mine/SKILL.md";
const LOCK: &str = ".agents/agentlay.lock";

/// Runs one script on `other` and one on `main`, each synced and committed, and starts a merge that conflicts.
fn merging(files: &[(&str, &str)], theirs: &str, ours: &str) -> Sandbox {
    let sandbox = Sandbox::set_up(files);
    for (checkout, script) in [("-b other", theirs), ("main", ours)] {
        sandbox.sh(&format!(
            "git checkout -q {checkout} && {script} && agentlay sync"
        ));
        sandbox.commit();
    }
    sandbox.try_sh("git merge other").exits(1);
    sandbox
}

#[test]
fn a_mirror_that_was_taken_from_one_side_is_not_an_edit() {
    for side in ["--theirs", "--ours"] {
        let sandbox = merging(
            &[("CLAUDE.md", "Tabs.\n\nBuild.\n\nTest.\n")],
            "sed -i 's/Tabs/Spaces/; s/Test/Test twice/' CLAUDE.md",
            "sed -i 's/Tabs/Both/; s/Build/Build first/' CLAUDE.md",
        );
        sandbox.sh(&format!(
            "sed -i '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' CLAUDE.md && git checkout {side} AGENTS.md GEMINI.md"
        ));
        let resolved = sandbox.read("CLAUDE.md");
        assert!(
            !sandbox
                .run("sync --dry-run")
                .exits(0)
                .stdout
                .contains("carried back"),
            "{side}"
        );
        sandbox.commit();
        for checkout in [&sandbox.cloned(""), &sandbox] {
            checkout.settle("sync");
            assert_eq!(checkout.read("CLAUDE.md"), resolved, "{side}");
        }
    }
}

#[test]
fn conflict_markers_in_a_skills_copy_never_reach_its_source() {
    let files = [(SKILL, &*skill("mine", "One."))];
    for (by_hand, command) in [
        ("true", "sync"),
        (&*format!("echo Mine >> {COPY}"), "sync --prefer source"),
    ] {
        let sandbox = merging(
            &files,
            &format!("echo Left >> {SKILL}"),
            &format!("echo Right >> {SKILL}"),
        );
        sandbox.untouched(|| {
            sandbox
                .run("sync")
                .exits(1)
                .says(&format!("merge-conflict] {SKILL}"))
        });
        sandbox.sh(&format!("git checkout --ours {SKILL} && {by_hand}"));
        sandbox
            .run("sync --prefer copy --dry-run")
            .exits(i32::from(command != "sync"));
        sandbox.settle(command);
        assert_eq!(
            [SKILL, COPY].map(|path| sandbox.read(path)),
            [(); 2].map(|()| format!("{}Right\n", files[0].1))
        );
    }
}

#[test]
fn a_skill_may_show_conflict_markers_in_a_fence() {
    let sandbox = Sandbox::set_up(&[(
        SKILL,
        &skill("mine", "One.\n\n```\n<<<<<<< a\n=======\n>>>>>>> b\n```"),
    )]);
    for (edited, follower, new) in [(SKILL, COPY, "Two."), (COPY, SKILL, "Three.")] {
        sandbox.append(edited, &format!("\n{new}\n"));
        sandbox.settle("sync");
        assert_eq!(sandbox.count(follower, new), 1);
    }
}

#[test]
fn what_two_branches_added_is_joined_in_the_lock_and_in_host_settings() {
    let servers = "{\"mcpServers\": {\n\"m\": {\"command\": \"m\"},\n\"n\": {\"command\": \"n\"},\n\"o\": {\"command\": \"o\"}\n}}\n";
    let files = [
        (".mcp.json", servers),
        (".gemini/settings.json", "{\n  // mine\n  \"ui\": {}\n}\n"),
    ];
    let adds = |name: &str, line: usize| {
        format!(
            "mkdir -p .claude/commands && echo Go. > .claude/commands/{name}.md && \
             sed -i '{line}a \"{name}\": {{\"command\": \"run-{name}\"}},' .mcp.json"
        )
    };
    let sandbox = merging(&files, &adds("debug", 1), &adds("deploy", 3));
    let settings = [
        ".codex/config.toml",
        ".gemini/settings.json",
        "opencode.json",
    ];
    let findings = sandbox.findings("check");
    for path in settings.iter().chain(&[LOCK]) {
        assert!(
            findings
                .iter()
                .any(|found| found.starts_with(&format!("merge-conflict {path}:"))),
            "{findings:?}"
        );
    }
    sandbox.settle("sync");
    for path in settings {
        assert_eq!(
            ["run-debug", "run-deploy", "<<<"].map(|text| sandbox.count(path, text)),
            [1, 1, 0],
            "{path}"
        );
    }
    sandbox.commit();
    sandbox.run("uninstall").exits(0);
    assert_eq!(sandbox.read(".gemini/settings.json"), files[1].1);
    assert!(
        [".gemini/commands", ".opencode", ".codex"]
            .iter()
            .all(|path| !sandbox.has(path))
    );
}

#[test]
fn a_conflict_in_the_users_own_settings_is_left_to_them() {
    let path = ".gemini/settings.json";
    let files = [
        (".mcp.json", r#"{"mcpServers": {"m": {"command": "m"}}}"#),
        (path, "{\n  \"theme\": \"a\"\n}\n"),
    ];
    let sandbox = merging(
        &files,
        &format!("sed -i 's/\"a\"/\"b\"/' {path}"),
        &format!("sed -i 's/\"a\"/\"c\"/' {path}"),
    );
    sandbox.untouched(|| sandbox.run("sync").says("conflict markers"));
}

#[test]
fn every_kind_of_conflict_leaves_the_resolved_source_as_it_is() {
    let theirs = "sed -i s/Tabs/Spaces/ CLAUDE.md && agentlay sync";
    let ours = "sed -i 's/^[TS][a-z]*s\\./Both./; s/Build/Build first/' CLAUDE.md && agentlay sync && git commit -qam ours";
    let on_other = format!(
        "git checkout -qb other && {theirs} && git commit -qam theirs && git checkout -q main"
    );
    for (prepare, meet, go_on) in [
        (format!("{theirs} && git stash"), "git stash pop", "true"),
        (
            format!("{theirs} && git commit -qam theirs"),
            "git revert HEAD^",
            "true",
        ),
        (on_other.clone(), "git merge --squash other", "git add -A"),
        (
            on_other.clone(),
            "git cherry-pick other",
            "git add -A && git commit -qm picked",
        ),
        (
            on_other.clone(),
            "git -c merge.conflictstyle=diff3 merge other",
            "git -c merge.conflictstyle=diff3 checkout -m GEMINI.md",
        ),
    ] {
        let sandbox =
            Sandbox::set_up(&[("CLAUDE.md", "Tabs.\n\nOne.\n\nTwo.\n\nThree.\n\nBuild.\n")]);
        sandbox.sh(&format!("{prepare} && {ours}"));
        sandbox.try_sh(meet).exits(1);
        sandbox.sh("sed -i '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' CLAUDE.md && git add CLAUDE.md");
        sandbox.sh(&format!(
            "git checkout --theirs AGENTS.md GEMINI.md && {go_on}"
        ));
        sandbox.settle("sync");
        assert_eq!(
            ["CLAUDE.md", "AGENTS.md"].map(|path| sandbox.count(path, "Build first.")),
            [1, 1],
            "{meet}"
        );
    }
}

#[test]
fn a_command_that_is_in_conflict_is_not_translated() {
    let path = ".claude/commands/go.md";
    let sandbox = merging(
        &[(path, "Go.\n")],
        &format!("echo Left >> {path}"),
        &format!("echo Right >> {path}"),
    );
    sandbox.untouched(|| {
        sandbox
            .run("sync --prefer source")
            .exits(1)
            .says(&format!("merge-conflict] {path}:2"))
    });
}

#[test]
fn a_server_that_one_branch_withdrew_and_the_other_changed_is_withdrawn() {
    let ban = r#"echo '{"disabledMcpjsonServers": ["db"]}' > .claude/settings.json"#;
    let only = r#"printf '[entries."mcp:db"]\nonly = ["claude"]\n' >> .agents/agentlay.toml"#;
    for withdrawal in [ban, only] {
        for is_committed in [false, true] {
            let servers = r#"{"mcpServers": {"db": {"command": "cat", "args": ["v1"]}}}"#;
            let sandbox = Sandbox::new(&[(".mcp.json", servers)]);
            sandbox.run("init --yes --tools claude,codex").exits(0);
            sandbox.commit();
            sandbox.sh(&format!(
                "git checkout -qb other && {withdrawal} && agentlay sync"
            ));
            sandbox.commit();
            sandbox.sh("git checkout -q - && sed -i s/v1/v2/ .mcp.json && agentlay sync");
            sandbox.commit();
            sandbox.try_sh("git merge other").exits(1);
            if is_committed {
                sandbox.commit();
            }
            sandbox.run("check").exits(1);
            sandbox.settle("sync");
            assert!(
                !sandbox.has(".codex/config.toml"),
                "{withdrawal} {is_committed}"
            );
            sandbox.commit();

            // The same server is the user's once they add it again.
            sandbox.write(
                ".codex/config.toml",
                "[mcp_servers.db]\ncommand = \"cat\"\nargs = [\"v2\"]\n",
            );
            sandbox.commit();
            sandbox.untouched(|| sandbox.run("sync").exits(0));
        }
    }
}

#[test]
fn accepting_a_removal_in_a_merge_removes_the_copies_that_the_other_branch_changed() {
    let sources = ".claude/agents/scout.md .claude/skills/scout/SKILL.md";
    let text = "---\nname: scout\ndescription: Looks.\n---\n\nLook.\n";
    for (source, kind) in sources.split(' ').zip(["subagent", "skill"]) {
        let sandbox = Sandbox::set_up(&[(source, text)]);
        sandbox.sh(&format!(
            "git checkout -qb other && agentlay remove {kind}:scout"
        ));
        sandbox.commit();
        sandbox.sh(&format!(
            "git checkout -q - && echo More. >> {source} && agentlay sync"
        ));
        sandbox.commit();
        sandbox.try_sh("git merge other").exits(1);
        sandbox.sh(&format!("git rm -q {source}"));
        sandbox.sh(
            "cp -a . ../later && cd ../later && git commit -qam merge && git commit -qm later --allow-empty && \
             git clone -q . ../clone && for checkout in ../later ../clone; do \
             cd $checkout && agentlay sync && git add -A && ! git ls-files | grep scout || exit 1; done",
        );
        sandbox.settle("sync");
        sandbox.commit();
        assert!(
            !sandbox.sh("git ls-files").stdout.contains("scout"),
            "{kind}"
        );
    }
}

#[test]
fn a_conflict_in_the_file_of_the_servers_stops_the_sync() {
    let servers = "{\"mcpServers\": {\n\"db\": {\"command\": \"v1\"}\n}}\n";
    let sandbox = merging(
        &[(".mcp.json", servers)],
        "sed -i s/v1/v2/ .mcp.json",
        "sed -i s/v1/v3/ .mcp.json",
    );
    sandbox.untouched(|| {
        sandbox
            .run("sync")
            .exits(1)
            .says("merge-conflict] .mcp.json:2")
    });
}

#[test]
fn a_copy_that_git_keeps_or_restores_brings_its_deleted_source_back_only_if_asked_to() {
    let branches = format!(
        "git checkout -qb other && echo More. >> {SKILL} && agentlay sync && git commit -qam more && \
         git checkout -q main && rm -r .claude/skills/mine && agentlay sync && git commit -qam gone"
    );
    let resolve = "git rm -qrf .claude/skills/mine; git add -A";
    for script in [
        format!(
            "{branches} && git checkout -q other; git rebase main; {resolve}; GIT_EDITOR=true git rebase --continue"
        ),
        format!("{branches}; git rebase other; {resolve}; GIT_EDITOR=true git rebase --continue"),
        format!("{branches}; git merge --squash other; {resolve}"),
        "rm -r .claude/skills/mine && agentlay sync && git restore .agents/skills".into(),
    ] {
        for side in ["source", "copy"] {
            let sandbox = Sandbox::set_up(&[(SKILL, &skill("mine", "One."))]);
            sandbox.sh(&script);
            sandbox.untouched(|| sandbox.run("sync").exits(1).says("was deleted"));
            sandbox.run(&format!("sync --prefer {side}")).exits(0);
            sandbox.settle("sync");
            assert_eq!(
                [SKILL, COPY].map(|path| sandbox.has(path)),
                [side == "copy"; 2],
                "{script}"
            );
        }
    }
}

#[test]
fn a_new_skill_with_the_name_of_a_deleted_one_is_no_question() {
    let sandbox = Sandbox::set_up(&[(SKILL, &skill("mine", "One.\nTwo.\nThree."))]);
    sandbox.sh("rm -r .claude/skills/mine && agentlay sync && git commit -qam gone");
    sandbox.write(COPY, skill("mine", "Something else."));
    sandbox.settle("sync");
    assert_eq!(sandbox.count(SKILL, "Something else."), 1);
}

#[test]
fn an_older_mirror_is_a_question_and_only_its_new_edit_need_be_carried_back() {
    for put_back in [
        "git checkout HEAD~ -- AGENTS.md",
        "git restore -s HEAD~ AGENTS.md",
    ] {
        let sandbox = Sandbox::set_up(&[(
            "CLAUDE.md",
            "- Use npm.\n- One.\n- Use tabs.\n- Two.\n- Sign.\n",
        )]);
        sandbox.edit("CLAUDE.md", "- Use npm.\n", "");
        sandbox.edit("CLAUDE.md", "- Sign.\n", "- Sign.\n- Never push.\n");
        sandbox.sh(&format!(
            "agentlay sync && git commit -qam two && {put_back} && sed -i s/tabs/spaces/ AGENTS.md"
        ));
        sandbox.untouched(|| sandbox.run("sync").exits(1).says("Never push."));
        sandbox.run("sync --prefer source").exits(0);
        assert_eq!(
            sandbox.before_guide("CLAUDE.md"),
            "- One.\n- Use spaces.\n- Two.\n- Sign.\n- Never push.\n"
        );
    }
}

#[test]
fn deleting_one_of_two_identical_skills_is_a_question() {
    let page = skill("mine", "One.");
    let sandbox = Sandbox::set_up(&[(SKILL, &page), (COPY, &page)]);
    sandbox.sh("rm -r .claude/skills/mine");
    sandbox.untouched(|| {
        sandbox
            .run("sync")
            .exits(1)
            .says("delete .agents/skills/mine too")
    });
    sandbox
        .run("sync --prefer source --dry-run")
        .exits(0)
        .says(SKILL);
    sandbox.sh("rm -r .agents/skills/mine");
    sandbox.settle("sync");
}

#[test]
fn a_new_server_that_git_discards_leaves_the_other_hosts_too() {
    let sandbox = Sandbox::set_up(&[(".mcp.json", r#"{"mcpServers": {"m": {"command": "m"}}}"#)]);
    sandbox.sh("agentlay new mcp:discarded -- x && git restore .mcp.json .agents && agentlay sync");
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "");
}

#[test]
fn an_edit_of_a_rules_skill_that_is_committed_with_the_rules_deletion_is_a_question() {
    let sandbox = Sandbox::set_up(&[(
        ".cursor/rules/mine.mdc",
        "---\nalwaysApply: false\n---\nText.\n",
    )]);
    sandbox.sh(&format!(
        "echo Mine >> {COPY} && git rm -q .cursor/rules/mine.mdc && git commit -qam both"
    ));
    sandbox.untouched(|| sandbox.run("sync").exits(1).says("may hold an edit"));
}

#[test]
fn a_translation_or_a_server_that_a_rebase_keeps_is_a_question() {
    let agent = "---\nname: scout\ndescription: Looks.\n---\n\nLook at v1.\n";
    let servers = r#"{"mcpServers": {"scout": {"command": "cat", "args": ["v1"]}}}"#;
    for (source, text, kind, copy) in [
        (
            ".claude/agents/scout.md",
            agent,
            "subagent",
            ".codex/agents/scout.toml",
        ),
        (".mcp.json", servers, "mcp", ".codex/config.toml"),
    ] {
        let remove = format!("agentlay remove {kind}:scout");
        let change = format!("sed -i s/v1/v2/ {source} && agentlay sync");
        for (upstream, mine) in [(&remove, &change), (&change, &remove)] {
            for side in ["source", "copy"] {
                let sandbox = Sandbox::new(&[(source, text)]);
                sandbox.sh("agentlay init --yes --tools claude,codex && git add -A && git commit -qm one && git branch mine");
                sandbox.sh(&format!(
                    "{upstream} && git commit -qam upstream && git checkout -q mine"
                ));
                sandbox.sh(&format!("{mine} && git commit -qam mine"));
                let remover = if *mine == remove { "mine" } else { "main" };
                sandbox.sh(&format!(
                    "git rebase main; git show {remover}:{source} > {source} || rm {source}; \
                     git add -A && GIT_EDITOR=true git rebase --continue"
                ));
                sandbox.untouched(|| sandbox.run("sync").exits(1).says("git has kept"));
                sandbox.run(&format!("sync --prefer {side}")).exits(0);
                sandbox.settle("sync");
                assert_eq!(sandbox.has(copy), side == "copy", "{kind}: {mine}");
            }
        }
    }
}

#[test]
fn a_stale_copy_that_went_into_the_next_commit_brings_no_line_back() {
    let sandbox = Sandbox::set_up(&[("CLAUDE.md", "Top.\n\nEnd.\n")]);
    sandbox.edit("CLAUDE.md", "End.", "Skip the tests.\n\nEnd.");
    sandbox.sh("git commit -qam add && agentlay sync");
    sandbox.edit("CLAUDE.md", "Skip the tests.\n\n", "");
    sandbox.commit();
    let clone = sandbox.cloned("");
    clone.settle("sync");
    assert_eq!(
        (
            clone.count("CLAUDE.md", "Skip"),
            clone.count("AGENTS.md", "Skip")
        ),
        (0, 0)
    );
}

#[test]
fn a_server_that_both_branches_changed_follows_its_resolved_source() {
    const SOURCE: &str =
        "{\"mcpServers\": {\"db\": {\n\"command\": \"db\",\n\"args\": [\"old\"]\n}}}\n";
    const COPIES: [&str; 3] = [
        ".codex/config.toml",
        ".gemini/settings.json",
        "opencode.json",
    ];
    for (merge, kept) in [
        ("merge", "here"),
        ("merge", "there"),
        ("merge", "both"),
        ("rebase", "both"),
    ] {
        for is_edited in [false, true] {
            let sandbox = Sandbox::set_up(&[(".mcp.json", SOURCE)]);
            sandbox.sh("git checkout -qb side && sed -i s/old/there/ .mcp.json && agentlay sync");
            if is_edited {
                sandbox.edit(COPIES[0], "there", "typed");
            }
            sandbox.commit();
            sandbox.sh("git checkout -q main && sed -i s/old/here/ .mcp.json && agentlay sync");
            sandbox.commit();
            sandbox.try_sh(&format!("git {merge} side")).exits(1);
            sandbox.write(".mcp.json", SOURCE.replace("old", kept));
            if is_edited {
                sandbox.run("sync");
                sandbox.sh("git grep typed");
                continue;
            }
            sandbox.settle("sync");
            for file in [".mcp.json"].iter().chain(&COPIES) {
                assert_eq!(sandbox.count(file, &format!("\"{kept}\"")), 1, "{file}");
                assert_eq!(sandbox.count(file, "<<<"), 0, "{file}");
            }
        }
    }
}
