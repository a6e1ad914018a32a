//! Version ranges, `outdated`, `update --to`, and new commits in a pack that must change nothing in the project.

use crate::packs::{pack_of, with};
use crate::sandbox::{Sandbox, skill};

const RULE: &str = ".claude/rules/a.md";

fn release(pack: &Sandbox, tag: &str) {
    pack.write("rules/a.md", format!("As of {tag}.\n"));
    pack.commit();
    pack.sh(&format!("git tag -am {tag} {tag}"));
}

fn versioned() -> (Sandbox, String) {
    let (pack, url) = pack_of(&[("README.md", "About.\n")]);
    release(&pack, "v1.2.0");
    (pack, url)
}

fn standing(project: &Sandbox, status: i32) -> String {
    let pack = project
        .untouched(|| project.run("outdated --json").exits(status))
        .json()["packs"][0]
        .clone();
    ["name", "installed", "latest"]
        .map(|key| pack[key].as_str().unwrap().to_owned())
        .join(" ")
}

#[test]
fn a_range_follows_its_newest_release_and_names_the_one_beyond() {
    let (pack, url) = versioned();
    let project = with(&format!("{url}#^1.2"), "--all");
    assert_eq!(standing(&project, 0), "acme v1.2.0 v1.2.0");
    ["v1.9.0", "v1.10.0", "v1.11.0-rc.1", "v2.0.0"]
        .iter()
        .for_each(|tag| release(&pack, tag));
    assert_eq!(standing(&project, 1), "acme v1.2.0 v1.10.0");
    project
        .settle("update acme")
        .says("from v1.2.0 to v1.10.0")
        .says("--to v2.0.0");
    assert_eq!(
        (project.read(RULE), standing(&project, 0)),
        ("As of v1.10.0.\n".into(), "acme v1.10.0 v1.10.0".into())
    );

    pack.sh("git tag -f v1.10.0 v2.0.0^{}");
    project.untouched(|| project.run("update").exits(0));
    pack.sh("git tag -d v1.10.0");
    project.untouched(|| project.run("update").exits(0));
    project.settle("update acme --to ^2");
    assert_eq!(project.read(RULE), "As of v2.0.0.\n");
}

#[test]
fn a_pin_moves_only_when_told_and_a_bad_ref_changes_nothing() {
    let (pack, url) = versioned();
    let project = with(&format!("{url}#v1.2.0"), "--all --managed");
    release(&pack, "v1.3.0");
    assert_eq!(standing(&project, 1), "acme v1.2.0 v1.3.0");
    let before = project.snapshot();
    for (reference, cause) in [
        ("v1.4.0", "no branch or tag"),
        ("^3", "newest version is v1.3.0"),
        ("^x", "nor a range"),
    ] {
        project
            .run(&format!("update acme --to {reference}"))
            .exits(2)
            .says(cause);
    }
    assert!(before == project.snapshot());
    project.sh(project.json("outdated")["next"][0]["command"]
        .as_str()
        .unwrap());
    assert_eq!(project.read(RULE), "As of v1.3.0.\n");
    project.settle("update acme --to v1.2.0");
    assert_eq!(project.read(RULE), "As of v1.2.0.\n");
    pack.sh("rm -rf .git/HEAD .git/objects");
    project.run("outdated").exits(2);
}

#[test]
fn a_commit_that_touches_no_installed_entry_changes_no_file() {
    let (pack, url) = pack_of(&[
        ("skills/a/SKILL.md", &skill("a", "One.")),
        ("skills/a/run.sh", ""),
        ("skills/b/SKILL.md", &skill("b", "One.")),
    ]);
    let project = with(&url, "--only a");
    project.edit(".agents/skills/a/SKILL.md", "One.", "Mine.");
    project.settle("sync");
    pack.write("skills/b/SKILL.md", skill("b", "Two."));
    pack.write("skills/c/SKILL.md", skill("c", "New."));
    pack.commit();
    let before = project.snapshot();
    project
        .run("update")
        .exits(0)
        .says("Nothing to do")
        .says("skill:c");
    project.run("outdated").exits(0);
    assert!(before == project.snapshot());
    project.settle("add acme --only c");
    assert_eq!(project.count(".agents/skills/a/SKILL.md", "Mine."), 1);

    pack.sh("chmod +x skills/a/run.sh");
    pack.commit();
    project.run("outdated").exits(1).says("behind in skill:a");
    project.settle("update");
    assert_eq!(project.mode(".agents/skills/a/run.sh") & 0o100, 0o100);
}

#[test]
fn an_entry_that_is_broken_upstream_stays_until_it_is_mended_or_dropped() {
    for spoil in [
        "printf -- '---\\nname: [\\n---\\n' > kit/skills/folder/SKILL.md; : > kit/agents/file.md",
        "echo '{' > .claude-plugin/marketplace.json",
        "mv kit/skills/folder/SKILL.md kit/skills/folder/skill.md; ln -sf gone kit/agents/file.md",
    ] {
        let (pack, url) = pack_of(&[
            (
                ".claude-plugin/marketplace.json",
                r#"{"plugins": [{"name": "kit", "source": "./kit"}]}"#,
            ),
            ("kit/skills/folder/SKILL.md", &skill("tide", "One.")),
            ("kit/agents/file.md", &skill("pilot", "One.")),
            ("LICENSE", "Terms.\n"),
        ]);
        let project = with(&url, "--all --managed");
        let before = project.snapshot();
        pack.sh(spoil);
        pack.commit();
        project
            .run("update")
            .exits(0)
            .says("subagent:pilot stays as it is installed");
        assert!(before == project.snapshot(), "{spoil}");
        pack.sh("git revert -n HEAD && rm -r kit/agents");
        pack.commit();
        project
            .settle("update")
            .says("Gone from acme: subagent:pilot");
        assert!(project.has(".agents/skills/tide") && !project.has(".claude/agents/pilot.md"));
    }
}

#[test]
fn a_pack_is_behind_while_an_update_holds_one_of_its_entries_back() {
    let (pack, url) = pack_of(&[("agents/pilot.md", &skill("pilot", "One."))]);
    let project = with(&url, "--all");
    pack.edit("agents/pilot.md", "name:", "permissionMode: plan\nname:");
    pack.commit();
    project.run("update").exits(0).says("held back");
    project.run("outdated").exits(1).says("subagent:pilot");
    project.run("add acme --only subagent:pilot").exits(0);
    project.run("outdated").exits(0);
}

#[test]
fn another_permission_mode_needs_new_consent_and_a_policy_sees_the_old_entry() {
    let agent = skill("pilot", "One.").replace("name:", "permissionMode: plan\nname:");
    let (pack, url) = pack_of(&[("agents/pilot.md", &agent)]);
    pack.sh("git tag v1.0.0");
    let project = with(&format!("{url}#^1"), "--all --managed");
    project.run("add acme --only subagent:pilot").exits(0);
    pack.edit("agents/pilot.md", "plan", "bypassPermissions");
    pack.commit();
    pack.sh("git tag v1.1.0");
    project
        .run("update")
        .exits(0)
        .says("permission mode differs");
    assert_eq!(project.count(".claude/agents/pilot.md", "bypass"), 0);
    project
        .run("outdated")
        .exits(1)
        .says("add acme --only subagent:pilot");

    project.write(
        "~/policy.toml",
        format!("[require.acme]\nsource = \"{url}\"\nversion = \">=1.1\"\n"),
    );
    let check = "agentlay check --policy ~/policy.toml";
    project.try_sh(check).exits(1).says("from an older version");
    project.run("add acme --only subagent:pilot").exits(0);
    project.sh(check);
}

#[test]
fn a_merge_of_two_updates_ends_with_the_whole_higher_version() {
    for (here, there) in [("main", "side"), ("side", "main")] {
        let (pack, url) = pack_of(&[
            ("rules/a.md", "One.\n\nTwo.\n\nThree.\n"),
            ("skills/s/SKILL.md", &skill("s", "Go.")),
        ]);
        pack.sh("git tag v1.0.0");
        let project = with(&format!("{url}#^1.0"), "--all");
        project.sh("git branch side");
        for (branch, tag, change) in [
            (
                "side",
                "v1.1.0",
                "echo Bad. > skills/s/bad.md; echo Bad. >> skills/s/SKILL.md; sed -i s/One/Bad/ rules/a.md",
            ),
            (
                "main",
                "v1.2.0",
                "git revert -n HEAD; echo New. >> rules/a.md",
            ),
        ] {
            pack.sh(&format!(
                "{change}; git add -A; git commit -qm {tag}; git tag {tag}"
            ));
            project.sh(&format!("git checkout -q {branch} && agentlay update"));
            project.commit();
        }
        project
            .try_sh(&format!("git checkout -q {here} && git merge {there}"))
            .exits(1);
        project.settle("sync");
        project.commit();
        project.sh("! git grep Bad.");
        assert_eq!(project.count("AGENTS.md", "New."), 1);
        assert_eq!(standing(&project, 0), "acme v1.2.0 v1.2.0");
        project.untouched(|| project.run("update").exits(0));
    }
}

#[test]
fn an_entry_that_one_branch_added_stays_behind_when_the_other_updated_its_pack() {
    for (here, there) in [("main", "side"), ("side", "main")] {
        let (pack, url) = pack_of(&[
            (
                "agents/a.md",
                "---\nname: a\ndescription: Audits.\n---\nOld.\n",
            ),
            ("skills/s/SKILL.md", &skill("s", "Old.")),
            ("skills/s/notes.md", "Notes.\n"),
        ]);
        pack.sh("git tag v1.0.0");
        let project = with(&format!("{url}#^1.0"), "--only skill:s --managed");
        project.sh("git checkout -qb side && agentlay add acme --only subagent:a");
        project.commit();
        pack.sh(
            "sed -i s/Old/New/ agents/a.md skills/s/SKILL.md; git commit -qam New; git tag v1.1.0",
        );
        project.sh("git checkout -q main && agentlay update");
        project.commit();
        project.try_sh(&format!("git checkout -q {here} && git merge {there}"));
        project.settle("sync");
        project.commit();
        project.run("outdated").exits(1);
        project.settle("update");
        assert_eq!(project.count(".claude/agents/a.md", "New."), 1);
    }
}

#[test]
fn a_line_of_the_lower_version_goes_whatever_else_its_branch_did() {
    const SKILL: &str = ".agents/skills/s/SKILL.md";
    let mine = |file: &str| format!("sed -i s/Two/Mine/ {file}");
    for (also, one, needs_an_update) in [
        ("agentlay remove rule:a".to_owned(), "One", false),
        ("agentlay add acme --only rule:b".to_owned(), "One", true),
        (mine(".claude/skills/s/SKILL.md"), "One", false),
        (format!("{} && agentlay sync", mine(SKILL)), "One", true),
        ("true".to_owned(), "First", true),
    ] {
        let (pack, url) = pack_of(&[
            ("rules/a.md", "A.\n"),
            ("rules/b.md", "B.\n"),
            (
                "skills/s/SKILL.md",
                &skill("s", "One.\n\nStay.\n\nTwo.\n\nStay too.\n\nEnd."),
            ),
        ]);
        let release = |tag: &str, change: &str| {
            pack.sh(&format!(
                "sed -i '{change}' skills/s/SKILL.md; git commit -qam {tag}; git tag {tag}"
            ));
        };
        pack.sh("git tag v1.0.0");
        let project = with(&format!("{url}#^1.0"), "--only skill:s,rule:a");
        release("v1.1.0", &format!("s/One/{one}/;$a Bad."));
        project.sh(&format!(
            "git checkout -qb side && agentlay update && {also}"
        ));
        project.commit();
        release("v1.2.0", &format!("s/{one}/Fixed/;/Bad/d"));
        project.sh("git checkout -q main && agentlay update");
        project.commit();
        project.try_sh("git merge side").exits(1);
        project.sh(&format!(
            "sed -i '/^<<<<<<</d;/^=======/,/^>>>>>>>/d' {SKILL} .claude/skills/s/SKILL.md"
        ));
        let settled = project.settle("sync").says("pinned to v1.2.0");
        project.commit();
        if needs_an_update {
            settled.says("agentlay update acme");
            project.settle("update");
        }
        project.sh("! git grep Bad.");
        assert_eq!(project.count(SKILL, "Fixed."), 1, "{also}");
        assert_eq!(project.count(SKILL, "Mine."), also.matches("Mine").count());
        assert_eq!(project.has(".claude/rules/a.md"), !also.contains("remove"));
        assert_eq!(project.has(".claude/rules/b.md"), also.contains("add"));
        assert_eq!(standing(&project, 0), "acme v1.2.0 v1.2.0");
    }
}
