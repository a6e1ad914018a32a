//! Work items and the runtime registry.

use crate::sandbox::Sandbox;
use serde_json::json;

const BRIEF: &str =
    "## Goal\n\nExport.\n\n## Acceptance criteria\n\n- AC1: Quotes.\n- AC2: Exits 2.\n";

fn gate(sandbox: &Sandbox) -> String {
    sandbox.json("check")["work"][0]["gate"]
        .as_str()
        .unwrap()
        .into()
}

fn item(brief: &str, plan: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("docs/work/x/brief.md", brief),
        ("docs/work/x/plan.md", plan),
    ]);
    sandbox.run("init").exits(0);
    sandbox
}

#[test]
fn an_item_passes_each_gate_in_turn() {
    let sandbox = Sandbox::set_up(&[]);
    sandbox.settle("new export");
    assert_eq!(
        sandbox.json("status")["work"][0]["deliverables"][0],
        json!({ "path": "docs/work/export/brief.md", "state": "template" })
    );
    for (file, text, next) in [
        ("brief", "## Goal\n\nExport.\n", "frame"),
        ("brief", BRIEF, "plan"),
        (
            "plan",
            "## Tasks\n\n- [x] T1: a (covers: AC1)\n- [ ] T2: b (covers: AC2; depends: T1)\n",
            "work",
        ),
        (
            "plan",
            "## Tasks\n\n- [x] T1: a (covers: AC1-AC2)\n",
            "verify",
        ),
        (
            "verification",
            "## Evidence\n\n- AC1: ran it\n- AC2: FAILED: exits 1\n",
            "verify",
        ),
        (
            "verification",
            "## Evidence\n\n- AC1: ran it\n- AC2: saw it exit 2\n",
            "handoff",
        ),
        ("handoff", "## Summary\n\nDone.\n", "done"),
    ] {
        sandbox.run("check").exits(0);
        sandbox
            .run("check --strict")
            .exits(1)
            .says("failed because of --strict");
        sandbox.write(&format!("docs/work/export/{file}.md"), text);
        assert_eq!(gate(&sandbox), next, "{text}");
    }
    sandbox.run("check --strict").exits(0);
    sandbox.run("new ../out").exits(2);
}

#[test]
fn the_usual_spellings_are_accepted() {
    let briefs = [
        BRIEF.into(),
        BRIEF.replace("## Goal\n\n", "# Brief\n\n**Goal:** ") + "\n## Open questions\n\n- TBD\n",
        "## Goal: export\n\n## Criteria\n\n| # | What |\n|-|-|\n| 1 | Quotes. |\n| 2 | Exits 2. |\n".into(),
        BRIEF.replace("\n", "\r\n").replace("- ", "* [ ] "),
        "Goal\n----\nExport.\n\n**Acceptance Criteria:**\n1) Quotes.\n2) Exits 2.\n".into(),
    ];
    let plans = [
        "### TASKS\n1. [X] **T1** a, AC-1\n2. [x] **T2** b\n   - Covers: ac2\n   - Depends on: Task 1\n",
        "## Tasks\n\n### T1: a (AC1)\n\n- [x] step\n\n### T2: b (AC2)\n\n- [x] step\n",
        "## Tasks\n\n| Id | Done | Covers |\n|---|---|---|\n| T1 | [x] | AC1, AC2 |\n",
    ];
    for (brief, plan) in briefs
        .iter()
        .flat_map(|brief| plans.map(|plan| (brief, plan)))
    {
        assert_eq!(gate(&item(brief, plan)), "verify", "{brief}{plan}");
    }
}

#[test]
fn only_passing_evidence_opens_the_gate() {
    let sandbox = item(BRIEF, "## Tasks\n- [x] T1: a (covers: all)\n");
    let gate_with = |evidence: &str| {
        sandbox.write(
            "docs/work/x/verification.md",
            format!("## Evidence\n- AC1: ran it\n{evidence}\n"),
        );
        gate(&sandbox)
    };
    for failed in [
        "- AC2: Failed, exits 1",
        "- AC2: **Failed** exits 1",
        "- AC2: Fails: exits 1",
        "- AC2: Not tested",
        "- AC2: Not run",
        "- AC2: Not yet verified",
        "- AC2: Skipped",
        "- AC2: ran `pytest`: 1 failed, 3 passed",
        "- AC2: Status: failing",
        "- AC2: still failing",
        "- AC2: `pytest` → 2 failed, 10 passed",
        "### AC2\n```\ntest result: FAILED. 1 passed; 2 failed\n```",
        "### Failed\n- AC2: printed 500",
        "### Failed criteria (1)\n#### AC2\nprinted 500",
        "### Not yet verified\n- AC2: no browser here",
        "- AC2: authentication tests: 1 failed, 3 passed.",
        "\nNot checked:\n- AC2: no browser here",
        "\n| AC | Result | Failed |\n|-|-|-|\n| AC2 | ran | 2 |",
        "- AC2: ⚠️ Partially verified",
        "- AC2: Deferred to next sprint",
        "- AC2: WIP",
        "\n| Run | Time |\n|-|-|\n| 1 | 3 s |\n| 2 | 4 s |",
        "### AC2: exits 2",
        "\n| AC | How | Passed |\n|-|-|-|\n| AC2 | ran | no |",
        "\n| Id | Description | Evidence |\n|-|-|-|\n| AC2 | it exits | |",
        "- AC2: Could not verify",
        "- AC2: TODO run it",
        "- **AC2 (label)**: FAILED: exits 1",
        "- AC1, AC2: FAILED: exits 1",
        "| AC2 | pytest | FAILED |",
        "### AC2: title\nFAILED: exits 1",
        "- AC2: ran it\n- AC2: FAILED: on Windows",
    ] {
        assert_eq!(gate_with(failed), "verify", "{failed}");
    }
    sandbox
        .run("check --strict")
        .says("verification.md:4")
        .says("run the check, mend what fails");
    for passed in [
        "- AC2: Pending orders are listed",
        "- AC2: FAIL_FAST=1 make test passes",
        "- AC2: Failed logins are counted",
        "- AC2: printed `error: FAILED`; 0 failed",
        "- PASS AC2: ran it",
        "- AC2:\n```\n1 failed, 3 passed\n$ pytest\n4 passed\n```",
        "### Failed\n### Passed\n- AC2: printed 200",
        "### Failed\nNone.\n### AC2\nprinted 200",
        "- AC2: `test_retry` passed: the client gives up after 5 failures.",
        "### Failed logins\n- AC2: counted 3",
        "\n| AC | Result | Failed | Skipped |\n|-|-|-|-|\n| AC2 | pass | 0 | - |",
        "- AC2: before the fix: 1 failed, 3 passed; now 4 passed",
        "- AC2: Partial refunds are listed",
        "\n| Requirement | Evidence |\n|-|-|\n| ✅ AC2 | ran it |",
        "- AC2:\n```\nFAILED as it should\n```",
    ] {
        assert_eq!(gate_with(passed), "handoff", "{passed}");
    }
    for (output, gate) in [
        ("=== 3 failed in 0.12s ===", "verify"),
        ("3 passed, 1 error", "verify"),
        ("--- FAIL: TestX\nFAIL", "verify"),
        ("FAILED (failures=1)", "verify"),
        ("  3 passing\n  1 failing", "verify"),
        ("4 examples, 1 failure", "verify"),
        ("Failed: 1, Passed: 3", "verify"),
        ("Tests: 1 failed, 3 passed, 4 total", "verify"),
        ("Failed: 0, Passed: 3", "handoff"),
        ("Tests run: 4, Failures: 0, Errors: 0", "handoff"),
        ("test result: ok. 4 passed; 0 failed; 1 ignored", "handoff"),
        ("4 examples, 0 failures", "handoff"),
        ("imported 3 rows, 2 failed", "handoff"),
        ("Error 404", "handoff"),
    ] {
        assert_eq!(
            gate_with(&format!("- AC2: ran it\n```\n{output}\n```")),
            gate,
            "{output}"
        );
    }
    sandbox.write(
        "docs/work/x/verification.md",
        "| # | Evidence |\n|-|-|\n| 2 | ran it |\n| 1 | saw it |\n",
    );
    assert_eq!(gate(&sandbox), "handoff");
}

#[test]
fn a_plan_is_read_as_it_is_meant() {
    let sandbox = item(BRIEF, "");
    for (expected, tasks) in [
        ("work", "- [x] T1: a (covers: all)\n## Phase 2\n- [ ] b"),
        ("work", "- [x] T1: a (covers: all)\n## Backend\n- [ ] T2: b"),
        ("work", "- [x] T1: a (covers: all)\n  - [ ] its test"),
        (
            "plan",
            "- [x] T1: a (covers: AC1)\n- [x] T1: b (covers: AC2)",
        ),
        ("plan", "- [x] T1: a (covers: all)\n  - Dependencies: T2"),
        ("plan", "- [x] T1: a (covers: all; dependency: T9)"),
        ("plan", "- [x] T1: a (covers: all; dep: T9)"),
        (
            "plan",
            "- [x] T1: call after init() (covers: all) (depends: T9)",
        ),
        (
            "plan",
            "1. [x] a (covers: all; depends on 2)\n2. [x] b (depends on 1)",
        ),
        (
            "plan",
            "| Id | Covers | After | Done |\n|-|-|-|-|\n| T1 | all | T9 | [x] |",
        ),
        (
            "plan",
            "- [x] T1: a (covers: AC1)\n- [ ] ~~T2: b (covers: AC2)~~",
        ),
        (
            "verify",
            "- [x] T1.1: a (covers: AC1-2)\n- [x] T1.2: b (depends: T1.1)",
        ),
        (
            "verify",
            "- [x] T1: a (covers: AC1, 2; depends: none; blocks: T2)\n- [x] T2: b (after T1)",
        ),
        (
            "verify",
            "- [x] T1: after login so that T2 can reuse it (covers: all)\n- [x] T2: b (depends: T1)",
        ),
        (
            "verify",
            "- [x] T1: parse `a | b`, used by T2 (covers: all)\n- [x] T2: needs a t3.micro (depends: T1)",
        ),
        ("verify", "### T1: a (covers: all) ✅"),
        ("verify", "- [x] a (covers: all)\n\nNotes:\n- keep it small"),
        (
            "work",
            "- [x] a (covers: all)\n\nNotes:\n- keep it small\n\nBackend:\n- b",
        ),
        (
            "verify",
            "- [x] T1: a (covers: all)\n\n| Service | Port |\n|-|-|\n| api | 8080 |",
        ),
        (
            "verify",
            "| Covers | Done |\n|-|-|\n| all | [x] |\n\n| File | Change |\n|-|-|\n| a | b |",
        ),
        ("verify", "### T1: a (covers: all)\n- **Status:** Done"),
        (
            "verify",
            "- [x] T1: a (covers: all)\n\nNotes:\n\n- T1 was harder than thought.",
        ),
        (
            "verify",
            "| # | Covers | Depends | Done |\n|-|-|-|-|\n| 1 | AC1 | | [x] |\n| 2 | AC2 | T1 | ✅ |",
        ),
        (
            "work",
            "| What | Covers | Done |\n|-|-|-|\n| a | AC1, AC2 | [ ] |",
        ),
        (
            "plan",
            "| Done | ID | Covers | Depends on |\n|-|-|-|-|\n| [x] | T1 | AC1 | T2 |\n| [x] | T2 | AC2 | T1 |",
        ),
        (
            "verify",
            "- [x] T1: TODO-list page (covers: all)\n- [ ] ~~T2~~",
        ),
    ] {
        sandbox.write("docs/work/x/plan.md", format!("## Tasks\n{tasks}\n"));
        assert_eq!(gate(&sandbox), expected, "{tasks}");
    }
}

#[test]
fn criteria_keep_their_own_ids() {
    let brief = BRIEF
        .replace("AC1", "C1")
        .replace("- AC2", "- C2.1: Warns.\n- C2.2");
    item(&brief, "## Tasks\n- [ ] T1: a (covers: C1, C2.1)\n")
        .run("status")
        .says("(covers: C2.2)");
    assert_eq!(gate(&item(&BRIEF.replace("AC2", "AC1"), "")), "frame");
    let with_aside = format!("{BRIEF}\n**Out of scope:**\n- Excel\n");
    assert_eq!(
        gate(&item(
            &with_aside,
            "## Tasks\n- [ ] T1: a (covers: AC1, AC2)\n"
        )),
        "work"
    );
}

#[test]
fn gaps_have_their_file_and_line() {
    let sandbox = item(
        BRIEF,
        "## Tasks\n- [ ] T1: a (covers: AC1; depends: T2)\n- [ ] T2: b (depends: T1)\n- [ ] T3: c (depends: T9)\n",
    );
    sandbox.write("docs/work/x/handoff.md", "## Summary\nDone.\n");
    let found: Vec<String> = sandbox
        .findings("check")
        .iter()
        .map(|finding| finding.replace("docs/work/x/", ""))
        .collect();
    let expected = [
        "criterion-without-task brief.md:8",
        "gate-skipped handoff.md:1",
        "dependency-cycle plan.md:2",
        "dependency-cycle plan.md:3",
        "reference-unknown plan.md:4",
    ];
    assert_eq!(
        (&found[..5], gate(&sandbox).as_str()),
        (&expected.map(String::from)[..], "plan")
    );
}

#[test]
fn the_first_matching_adapter_wins_and_a_page_adds_one() {
    let sandbox = Sandbox::new(&[]);
    for (tools, line) in [
        (
            "Agent,SendMessage,TaskCreate,TaskList,TaskUpdate",
            "claude-teams (tier 1)",
        ),
        (
            "Task,TeamCreate,SendMessage,TaskCreate",
            "claude-teams (tier 1)",
        ),
        (
            "collaboration.spawn_agent,collaboration.send_message,collaboration.wait_agent",
            "codex-spawn (tier 1)",
        ),
        ("spawn_agent,send_input,wait", "codex-spawn (tier 1)"),
        ("Task,handoff", "amp-task-handoff (tier 2)"),
        ("Agent,SendMessage,TaskStop", "subagent-dispatch (tier 2)"),
        ("[\"Agent\",`Bash`]", "subagent-dispatch (tier 2)"),
        ("Bash,Read", "generic-chat (tier 3)"),
    ] {
        sandbox
            .run(&format!("runtime --have {tools}"))
            .exits(0)
            .says(&format!("[runtime] detected: {line} — "));
    }
    sandbox
        .run("runtime --runtime=codex-spawn")
        .says("[runtime] override: codex-spawn (tier 1) — ");
    sandbox
        .run("runtime --runtime=nope")
        .exits(2)
        .says("generic-chat");
    sandbox.sh(
        "agentlay init && cd .agents/skills/work/reference/runtimes && cp _template.md mine.md",
    );
    assert_eq!(
        sandbox.json("runtime --have my_spawn_tool,task")["runtime"]["name"],
        "my-runtime"
    );
}

#[test]
fn an_admission_above_the_evidence_counts_for_each_criterion_that_shows_no_result() {
    let sandbox = item(BRIEF, "## Tasks\n\n- [x] T1: a (covers: all)\n");
    for (preface, is_open) in [
        ("All of this is from today.", true),
        ("I did not run any of this.", false),
    ] {
        let evidence =
            format!("## Evidence\n\n{preface}\n\n- AC1: quotes commas.\n- AC2: exits with 2.\n");
        sandbox.write("docs/work/x/verification.md", evidence);
        assert_eq!(gate(&sandbox) != "verify", is_open, "{preface}");
    }
}

#[test]
fn an_admission_under_not_checked_counts_for_a_criterion_that_shows_no_result() {
    let sandbox = item(BRIEF, "## Tasks\n\n- [x] T1: a (covers: all)\n");
    for (first, is_open) in [
        ("Implemented in export.py.", false),
        ("Ran `pytest`: 3 passed.", true),
    ] {
        let evidence = format!(
            "## Evidence\n\n- AC1: {first}\n- AC2: exits with 2.\n\n## Not checked\n\n- AC1: not run on Windows.\n"
        );
        sandbox.write("docs/work/x/verification.md", evidence);
        assert_eq!(gate(&sandbox) != "verify", is_open, "{first}");
    }
}

#[test]
fn a_line_under_not_checked_can_cover_a_whole_criterion_or_all() {
    let sandbox = item(BRIEF, "## Tasks\n\n- [x] T1: a (covers: all)\n");
    for (caveat, is_open) in [
        ("I did not run the tests.", false),
        ("I could not run anything: no shell.", false),
        ("Everything: the sandbox has no Python.", false),
        ("AC1, no Python here.", false),
        ("Could not run `pytest` (no Python).", false),
        ("`pytest`: Python is not installed.", false),
        ("All tests, since there is no network.", false),
        (
            "Runtime behaviour. All evidence above comes from reading the code.",
            false,
        ),
        (
            "Windows.\n\n## Notes\n\nI could not run any of the tests.",
            false,
        ),
        (
            "The test suite (no network to install dependencies).",
            false,
        ),
        ("Running the code. There is no Python here.", false),
        ("I couldn't run any of these.", false),
        ("All of it; I had no shell.", false),
        ("The tests on Windows.", true),
        ("The `--fast` flag on Windows.", true),
        ("AC1 on Windows.", true),
        ("Everything was checked.", true),
        ("Windows was not tried.", true),
    ] {
        let evidence = format!(
            "## Evidence\n\n- AC1: `test_quotes` covers this.\n- AC2: exits with 2.\n\n## Not checked\n\n- {caveat}\n"
        );
        sandbox.write("docs/work/x/verification.md", evidence);
        assert_eq!(gate(&sandbox) != "verify", is_open, "{caveat}");
    }
}

#[test]
fn an_admission_in_the_heading_counts_for_the_whole_section() {
    let sandbox = item(BRIEF, "## Tasks\n\n- [x] T1: a (covers: all)\n");
    for (heading, is_open) in [
        ("Evidence (from today)", true),
        ("Evidence (not run)", false),
        ("Evidence: nothing was run", false),
    ] {
        let evidence = format!("## {heading}\n\n- AC1: quotes commas.\n- AC2: exits with 2.\n");
        sandbox.write("docs/work/x/verification.md", evidence);
        assert_eq!(gate(&sandbox) != "verify", is_open, "{heading}");
    }
}
