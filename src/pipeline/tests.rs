//! Tests of the pipeline with a stub host that it has no special code for, and with two releases of a payload.
#![allow(clippy::disallowed_methods, reason = "tests set up files")]

use super::*;
use crate::disk::Writer;
use crate::hosts::{Facts, Instructions, Skills};
use crate::model::Env;
use crate::project::{Payload, World};
use crate::testing::properties::{MARKDOWN, settings, text_of};
use crate::text::imports::Syntax;
use proptest::prelude::*;
use std::fs;
use std::path::PathBuf;

static STUB: std::sync::LazyLock<Facts> = std::sync::LazyLock::new(|| Facts {
    id: "stub",
    name: "Stub",
    instructions: Instructions {
        own: &["STUB.md"],
        imports: Syntax::Bare,
        ..Instructions::BASE
    },
    skills: Skills {
        folders: &[".stub/skills"],
        ..Skills::BASE
    },
    ..Facts::default()
});

const SKILL: &str = ".agents/skills/agentlay/SKILL.md";

fn payload(version: &str) -> Payload {
    let files = match version {
        "1.0.0" => [
            ("guide.md", "Old guide.\n"),
            (
                "skills/agentlay/SKILL.md",
                "---\nname: agentlay\ndescription: d\n---\nold\n\nsame\n\nend\n",
            ),
            ("skills/agentlay/deleted.md", "old\n"),
            ("skills/agentlay/retired.md", "old\n"),
        ],
        _ => [
            ("guide.md", "New guide.\n"),
            (
                "skills/agentlay/SKILL.md",
                "---\nname: agentlay\ndescription: d\n---\nnew\n\nsame\n\nend\n",
            ),
            ("skills/agentlay/deleted.md", "new\n"),
            ("skills/agentlay/added.md", "new\n"),
        ],
    };
    Payload::new(version, files.into())
}

struct Scene {
    _base: tempfile::TempDir,
    root: PathBuf,
}

impl Scene {
    fn new() -> Self {
        let base = tempfile::tempdir().unwrap();
        let root = base.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self { _base: base, root }
    }

    fn run(&self, version: &str, goal: Goal) -> Plan {
        let env = Env::new(
            ["HOME", "TMPDIR"].map(|name| (name.into(), self.root.with_file_name("home").into())),
        );
        let world = World {
            home: None,
            account: None,
            leaving: Vec::new(),
            env,
            hosts: vec![&*STUB],
            payload: payload(version),
        };
        let project = Project::open(&world, &self.root).unwrap();
        let mut request = Request::new(goal, &project);
        request.config.tools = vec!["stub".into()];
        let plan = make(&project, &request);
        if goal != Goal::Check {
            Writer::acquire(&self.root, &project.state)
                .unwrap()
                .apply(&project.tree, &plan, "test")
                .unwrap();
        }
        plan
    }

    fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.root.join(path)).ok()
    }

    fn write(&self, path: &str, text: &str) {
        fs::write(self.root.join(path), text).unwrap();
    }

    fn with_edited_skill() -> Self {
        let scene = Self::new();
        scene.run("1.0.0", Goal::Init);
        scene.write(SKILL, &(scene.read(SKILL).unwrap() + "mine\n"));
        scene.run("1.0.0", Goal::Sync);
        scene
    }

    fn forget_state(&self) {
        fs::remove_dir_all(self.root.join(".agentlay")).unwrap();
    }
}

fn codes(plan: &Plan) -> Vec<Code> {
    plan.findings.iter().map(|finding| finding.code).collect()
}

#[test]
fn a_stub_host_gets_its_mirror_and_its_skills() {
    let scene = Scene::new();
    scene.write("AGENTS.md", "Ask @bob.\n");
    scene.write("CLAUDE.md", "No host here reads this.\n");
    scene.run("1.0.0", Goal::Init);
    assert!(scene.read("STUB.md").unwrap().contains("Ask \\@bob."));
    assert_eq!(
        scene.read("AGENTS.md").unwrap().matches("No host").count(),
        0
    );
    assert_eq!(
        scene.read(".stub/skills/agentlay/SKILL.md"),
        scene.read(SKILL)
    );
}

#[test]
fn only_update_moves_the_payload_and_never_backwards() {
    let scene = Scene::with_edited_skill();
    fs::remove_file(scene.root.join(".agents/skills/agentlay/deleted.md")).unwrap();
    scene.run("1.0.0", Goal::Sync);
    for goal in [Goal::Check, Goal::Sync, Goal::Init] {
        let plan = scene.run("2.0.0", goal);
        assert!(
            plan.is_empty()
                && codes(&plan).contains(&Code::PayloadOutdated)
                && !plan.findings.iter().any(Finding::is_error)
        );
    }
    scene.run("2.0.0", Goal::Update);
    for root in [".agents", ".stub"] {
        let read = |file: &str| scene.read(&format!("{root}/skills/agentlay/{file}"));
        assert!(
            read("SKILL.md")
                .unwrap()
                .ends_with("new\n\nsame\n\nend\nmine\n")
        );
        assert_eq!(
            ["added.md", "deleted.md", "retired.md"].map(read),
            [Some("new\n".into()), None, None]
        );
    }
    let root = scene.read("AGENTS.md").unwrap();
    assert!(root.contains("New guide.") && !root.contains("Old guide."));
    assert!(
        scene.run("2.0.0", Goal::Update).is_empty() && scene.run("1.0.0", Goal::Sync).is_empty()
    );
    assert_eq!(codes(&scene.run("1.0.0", Goal::Update)), [Code::Downgrade]);
}

#[test]
fn an_edit_is_merged_from_git_history_or_else_kept() {
    let scene = Scene::with_edited_skill();
    let edited = scene.read(SKILL).unwrap();
    scene.forget_state();
    assert!(codes(&scene.run("2.0.0", Goal::Update)).contains(&Code::PayloadEdited));
    assert_eq!(scene.read(SKILL).as_ref(), Some(&edited));
    scene.write(SKILL, &edited.replace("mine\n", ""));
    for arguments in [
        "init -q",
        "add -A",
        "-c user.name=Test -c user.email=test@example.com commit -qm installed",
    ] {
        let mut git = std::process::Command::new("git");
        git.args(arguments.split(' '))
            .current_dir(&scene.root)
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap());
        assert!(git.status().unwrap().success());
    }
    scene.write(SKILL, &edited);
    scene.run("2.0.0", Goal::Update);
    assert!(
        scene
            .read(SKILL)
            .unwrap()
            .ends_with("new\n\nsame\n\nend\nmine\n")
    );
}

proptest! {
    #![proptest_config(settings(150))]

    #[test]
    fn any_pair_of_files_settles_in_one_run_and_comes_back(files in [text_of(MARKDOWN, 12), text_of(MARKDOWN, 6), text_of(MARKDOWN, 6)]) {
        let (scene, names) = (Scene::new(), ["AGENTS.md", "STUB.md", "a.md"]);
        names.iter().zip(&files).for_each(|(name, text)| scene.write(name, text));
        if !scene.run("1.0.0", Goal::Init).is_refused {
            let again = scene.run("1.0.0", Goal::Check);
            prop_assert!(again.is_empty() && !again.findings.iter().any(Finding::is_error), "{:?}", again.findings);
            scene.run("1.0.0", Goal::Uninstall);
        }
        prop_assert_eq!(names.map(|name| scene.read(name).unwrap()), files);
    }

    #[test]
    fn a_line_typed_anywhere_in_a_mirror_is_kept(source in text_of(MARKDOWN, 12), imported in text_of(MARKDOWN, 6), place in any::<prop::sample::Index>()) {
        let scene = Scene::new();
        scene.write("AGENTS.md", &format!("Start.\n\n@a.md\n\n{source}"));
        scene.write("a.md", &imported);
        prop_assume!(!scene.run("1.0.0", Goal::Init).is_refused);
        let mirror = scene.read("STUB.md").unwrap();
        let mut lines: Vec<&str> = mirror.split_inclusive('\n').collect();
        lines.insert(1 + place.index(lines.iter().position(|line| line.contains("end mirror")).unwrap()), "Typed.\n");
        scene.write("STUB.md", &lines.concat());
        // A line can turn an HTML block into an open fence, which is refused.
prop_assume!(!scene.run("1.0.0", Goal::Sync).findings.iter().any(Finding::is_error));
        prop_assert_eq!((scene.read("AGENTS.md").unwrap() + &scene.read("a.md").unwrap()).matches("Typed.").count(), 1);
        prop_assert!(scene.run("1.0.0", Goal::Check).is_empty());
    }
}
