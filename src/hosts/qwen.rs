//! Qwen Code.

use super::context::{Following, Why};
use super::*;
use crate::patch::imports::{self, Import, Syntax};
use crate::patch::markdown::Outline;
use crate::patch::text::within;

pub struct Qwen;

const FILE: &str = "QWEN.md";

static FACTS: Facts = Facts {
    id: "qwen",
    name: "Qwen Code",
    program: "qwen",
    tested_with: Some("0.24.4"),
    markers: &["QWEN_CODE"],
    own_paths: &[FILE, ".qwen"],
    instructions: Instructions {
        beside: &[FILE],
        sources: &[FILE],
        imports: Syntax::Prose,
        ..Instructions::BASE
    },
    skills: Skills {
        folders: &[".qwen/skills", BASELINE_SKILLS],
        personal: &["~/.qwen/skills", "~/.agents/skills"],
        from_parents: false,
        manual: Some(Manual::Key("disable-model-invocation")),
        ..Skills::BASE
    },
    ask_tool: Some("ask_user_question"),
    ..Facts::BASE
};

impl Host for Qwen {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let (top, home) = (start.project(), start.personal(&FACTS, "~/.qwen"));
        // It looks one folder above the repository too.
        let mut folders = start.all_parents();
        folders.retain(|folder| {
            start.repository.is_none() || folder.inside(top.parent().as_str()).is_some()
        });
        let files = [FILE, BASELINE_FILE].into_iter().flat_map(|name| {
            home.iter()
                .chain(&folders)
                .map(move |folder| folder.child(name))
        });
        for path in files.chain([top.child(".qwen/QWEN.local.md")]) {
            let folder = path.parent();
            let following = Following {
                syntax: FACTS.instructions.imports,
                hops: 5,
                within: if path.inside(top.as_str()).is_some() {
                    top
                } else {
                    &folder
                },
                repeats: true,
                through_links: None,
            };
            if context.add_once(&path) {
                context.follow_with(&following, &imports_in);
            }
        }
        for folder in home.iter().chain([&top.child(".qwen")]) {
            for (path, page) in start.pages(&folder.child("rules"), ".md") {
                if page.list("paths").is_some() {
                    context.skip(&path, Why::Passed, || {
                        "it applies only to its `paths`".into()
                    });
                } else {
                    context.add_once(&path);
                }
            }
        }
    }
}

/// It takes the whole word, with any punctuation, but unlike Gemini CLI leaves code blocks alone.
fn imports_in(text: &str) -> Vec<Import> {
    let outline = Outline::of(text);
    let mut found = imports::find_in(text, Syntax::Bare);
    found.retain(|import| !within(&outline.code_blocks, import.range.start));
    found
}
