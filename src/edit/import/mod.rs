//! `init --from ruler` and `--from rulesync`: the other tool's sources become the project's own files.
//!
//! A file that the tool generated is replaced only if each of its lines is, or was, in the sources. Other files stay.

mod generated;
mod ignores;
mod limits;
mod private;
mod ruler;
mod rulesync;
mod servers;
mod sources;

use crate::disk::Order;
use crate::hosts::{BASELINE_SKILLS, Host, rule_skill};
use crate::model::{
    CONFIG_PATH, Code, Definition, Finding, LOCK_PATH, RelPath, Rule, Trigger, words,
};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::produce::entries::translate;
use crate::produce::instructions::Layout;
use crate::project::{Inputs, Project};
use crate::text::merge::{Side, survives_in, union};
use crate::text::{normalized_text, trim_blank_lines};
use sources::{SkillFile, Sources};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Ruler,
    Rulesync,
}

/// Pairs of a name that the tools use for a host and agentlay's id for that host, where the two differ.
const HOST_NAMES: &[(&str, &str)] = &[
    ("augmentcode", "augment"),
    ("claudecode", "claude"),
    ("codexcli", "codex"),
    ("copilot", "copilot-cloud"),
    ("copilotcli", "copilot"),
    ("gemini-cli", "gemini"),
    ("geminicli", "gemini"),
    ("kilocode", "kilo"),
    ("kimi-code", "kimi"),
    ("qwencode", "qwen"),
];

fn host_named(inputs: &Inputs, name: &str) -> Option<&'static dyn Host> {
    let id = HOST_NAMES
        .iter()
        .find(|(own, _)| *own == name)
        .map_or(name, |(_, id)| id);
    inputs.project.world.host(id.trim_end_matches("-cloud"))
}

impl Tool {
    pub const ALL: [Self; 2] = [Self::Ruler, Self::Rulesync];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ruler => "ruler",
            Self::Rulesync => "rulesync",
        }
    }

    pub fn folder(self) -> RelPath {
        RelPath::from_trusted(&format!(".{}", self.name()))
    }

    /// Returns the ids of the hosts that the tool's config names, so that none of them loses its files.
    pub fn profiles(self, project: &Project) -> Vec<String> {
        let inputs = Inputs::stored(project);
        let names = match self {
            Self::Ruler => ruler::targets(&inputs),
            Self::Rulesync => rulesync::targets(&inputs),
        };
        let is_all = names.is_empty() || names.iter().any(|name| name == "*");
        let [switched_on, switched_off] = [true, false].map(|is_on| match self {
            Self::Ruler => ruler::switched(&inputs, is_on),
            Self::Rulesync => Vec::new(),
        });
        let is_in = |names: &[String], id: &str| {
            let means_it = |name: &String| name == id || HOST_NAMES.contains(&(name, id));
            names.iter().any(means_it)
        };
        let is_named = |id: &str| is_in(&names, id) || is_in(&switched_on, id);
        let hosts = project.world.hosts.iter().map(|host| host.facts());
        hosts
            .filter(|facts| is_named(facts.id) || is_all && facts.is_main_profile())
            .filter(|facts| !is_in(&switched_off, facts.id))
            .map(|facts| facts.id.to_owned())
            .collect()
    }
}

struct Import<'e, 'a> {
    engine: &'e mut Engine<'a>,
    tool: Tool,
    sources: &'e Sources,
    known: generated::Lines,
    left: Vec<String>,
    /// The files that hold the imported sources, whether or not they had to be written.
    homes: Vec<RelPath>,
    /// Whether the user agreed to commit what only an ignored file holds.
    shares_doubtful_text: bool,
}

pub fn run(engine: &mut Engine, tool: Tool, answer: Option<Side>) -> Result<(), Finding> {
    let folder = tool.folder();
    if engine.inputs.draft.list(&folder)?.is_empty() {
        let message = format!("there is no {folder} here to import from");
        let fix = "run this in the folder that contains it";
        return Err(Finding::new(Code::FileRefused, &folder, message, fix));
    }
    let was_empty = engine.inputs.draft.is_empty();
    let was_private = private::files(&engine.inputs);
    let hidden = ignores::free_outputs(engine, tool)?;
    let mut sources = match tool {
        Tool::Ruler => ruler::read(&engine.inputs)?,
        Tool::Rulesync => rulesync::read(&engine.inputs)?,
    };
    sources.set_uneven_servers_apart(&engine.inputs);
    // A rule such as `AGENTS.md`, which is meant for the generated files, also hides the tool's own source.
    if let Some(path) = sources
        .first_ignored
        .as_ref()
        .filter(|_| sources.instructions.is_empty())
    {
        let message = format!(
            "git ignores {path}, so it counts as personal, and {folder} has no other instructions to import"
        );
        let fix = format!(
            "if everyone may read it, run `git add -f {}` and then this command again; otherwise move it out of {folder}",
            words::shell_path(path.as_str())
        );
        return Err(Finding::new(Code::FileRefused, path, message, fix));
    }
    let known = generated::Lines::of(&sources, engine.inputs.project);
    let mut import = Import {
        engine,
        tool,
        sources: &sources,
        known,
        left: [sources.left.clone(), hidden].concat(),
        homes: Vec::new(),
        shares_doubtful_text: answer.is_some_and(|side| side != Side::Source),
    };
    if !import.shares_doubtful_text {
        import.refuse_private_instructions()?;
    }
    import.instructions()?;
    let homes = import.entries()?;
    import.remove_copies(&homes)?;
    import.keep_limits_for_one_host()?;
    let limited = sources.skills_for_people(&import.engine.inputs);
    for file in &sources.skill_files {
        import.skill_file(file, limited.contains(file.skill()))?;
    }
    import.servers()?;
    import.keep_servers_where_they_are();
    import.homes.extend(homes);
    import.reveal(&was_private)?;
    import.clean_settings()?;
    let Import { engine, left, .. } = import;
    if was_empty
        && engine.inputs.draft.is_empty()
        && (engine.inputs.project.exists || left.is_empty())
    {
        return Ok(());
    }
    let (name, own) = (tool.name(), words::list(&sources.own_paths));
    let messages = &mut engine.plan.messages;
    messages.push(format!(
        "The sources of {name} are imported. Do not run {name} again: it would overwrite the imported files."
    ));
    if !sources.widened.is_empty() {
        messages.push(format!(
            "These sources were for some hosts only, and now reach all: {}.",
            words::list(&sources.widened)
        ));
    }
    messages.push(match left.is_empty() {
        true => format!("Now safe to delete: {own}."),
        false => {
            format!("Safe to delete, once you have handled each item that is left for you: {own}.")
        }
    });
    messages.extend(
        left.iter()
            .map(|what| format!("Left for you to handle: {what}.")),
    );
    Ok(())
}

impl Import<'_, '_> {
    fn inputs(&self) -> &Inputs<'_> {
        &self.engine.inputs
    }

    fn source(&self, path: &RelPath, bytes: impl AsRef<[u8]>) -> Rewrite {
        let why = format!("from {}", self.tool.folder());
        Rewrite::new(path, bytes, Order::Source, why)
    }

    /// Whether a file can be made at this path. If not, reports why, and lists the source as left for the user.
    fn can_make(&mut self, path: &RelPath) -> bool {
        let Some(objection) = self.engine.inputs.draft.objection_to(path) else {
            return true;
        };
        self.engine.report(objection);
        self.left
            .push(format!("the source of {path}, which needs another name"));
        false
    }

    /// Makes sure that git shows the new sources. An ignored source would be lost once the tool's folder is deleted.
    fn reveal(&mut self, was_private: &[RelPath]) -> Result<(), Finding> {
        let personal = self.personal_among(was_private)?;
        self.homes
            .extend([CONFIG_PATH, LOCK_PATH].map(RelPath::from_trusted));
        self.homes.retain(|home| !personal.contains(home));
        // Sources that git ignored under the old tool too are personal, and stay ignored.
        let Inputs {
            project, config, ..
        } = self.inputs();
        if project.tree.is_ignored_folder(&self.tool.folder()) || config.local {
            self.homes.clear();
        }
        let [revealed, secret] = ignores::reveal(self.engine, &self.homes, &personal)?;
        if !revealed.is_empty() {
            let files = words::some_of(revealed.iter().map(RelPath::to_string));
            self.engine.plan.alerts.push(format!(
                "Git ignored {files}, so an exception for each was added to the ignore rules. Commit those files."
            ));
        }
        let hidden =
            |file| format!("{file}, which git still ignores because it spells out a secret");
        self.left.extend(secret.iter().map(hidden));
        Ok(())
    }

    fn instructions(&mut self) -> Result<(), Finding> {
        let layout = Layout::of(self.inputs());
        for (folder, text) in &self.sources.instructions {
            let has_our_blocks = |name: &&str| {
                let file = self.inputs().draft.get(&folder.child(name));
                file.is_some_and(|file| {
                    normalized_text(&file.bytes).contains("<!-- agentlay:begin")
                })
            };
            if layout.names.iter().any(has_our_blocks) && self.inputs().project.exists {
                continue;
            }
            let source = folder.child(layout.first_source());
            if !self.can_make(&source) {
                continue;
            }
            let old = self.inputs().text(&source)?.unwrap_or_default();
            let typed = self.current_text(&source, &old.lf);
            // A file that somebody wrote or added to keeps all of its text.
            let new = if self.has_all(&source, &old.lf) {
                trim_blank_lines(text)
            } else if survives_in(text, &typed) {
                typed
            } else if self.may_be_stale(&source, &old.lf) {
                union(&trim_blank_lines(text), &typed)
            } else {
                format!("{typed}\n{}", trim_blank_lines(text))
            };
            self.clear_instruction_files(folder, &source)?;
            self.homes.push(source.clone());
            self.engine
                .write(self.source(&source, old.encode(&trim_blank_lines(&new))))?;
        }
        Ok(())
    }

    /// Writes each entry where the first source host keeps that kind, and returns the paths. The other hosts' copies
    /// are made again from those files.
    fn entries(&mut self) -> Result<Vec<RelPath>, Finding> {
        let home = self.inputs().sources().next();
        let skills = RelPath::from_trusted(BASELINE_SKILLS);
        let is_called = |rule: &Rule| matches!(rule.trigger, Trigger::Model | Trigger::Manual);
        let mut homes = Vec::new();
        for (entry, page) in &self.sources.entries {
            let as_skill = match entry {
                Definition::Rule(rule) if is_called(rule) => rule_skill::write(rule),
                _ => None,
            };
            let as_skill = as_skill.map(|skill| (skills.child(&skill.file), skill));
            let Some((path, written)) = as_skill.or_else(|| translate(home?, entry)) else {
                continue;
            };
            if !self.can_make(&path) {
                continue;
            }
            // If the page is already in the source host's dialect, it is written as it is, and
            // keeps that host's own keys.
            let page = page
                .as_ref()
                .filter(|_| home.is_some_and(|home| home.facts().id == sources::DIALECT));
            if page.is_none() {
                let lost = written.lost.iter().chain(&written.loosened);
                self.left
                    .extend(lost.map(|key| format!("in {path}, {key}")));
            }
            if self.inputs().draft.node(&path).is_none()
                || self.is_generated(&path) && !self.inputs().project.exists
            {
                self.engine
                    .write(self.source(&path, page.unwrap_or(&written.text)))?;
            } else if !self.is_generated(&path) {
                self.left.push(format!(
                    "the source of {path}, which differs from that file"
                ));
            }
            homes.push(path);
        }
        Ok(homes)
    }

    fn skill_file(&mut self, file: &SkillFile, is_for_people: bool) -> Result<(), Finding> {
        // Hosts that know no such limit read the neutral folder too. From a source's own folder, they get no copy.
        let own = self
            .inputs()
            .sources()
            .find_map(|host| host.facts().skill_copies());
        let folder = own.filter(|_| is_for_people).unwrap_or(BASELINE_SKILLS);
        let (source, path) = (&file.path, RelPath::from_trusted(folder).child(&file.name));
        let content = self.inputs().draft.read(source);
        let content = content.map_err(|error| error.finding(source))?;
        let Some(content) = content.filter(|_| self.can_make(&path)) else {
            return Ok(());
        };
        let bytes = file.text.as_ref().map_or(&*content.bytes, String::as_bytes);
        let old = self.inputs().draft.get(&path);
        let is_same = old.map(|old| self.is_skill_copy(&path, &old.bytes, bytes));
        if is_same == Some(false) {
            self.left
                .push(format!("{source}, which differs from {path}"));
            return Ok(());
        }
        self.remove_skill_copies(file, bytes, &path)?;
        if !self.inputs().project.tree.is_private(source) {
            self.homes.push(path.clone());
        }
        if is_same.is_none() || !self.inputs().project.exists {
            self.engine.write(Rewrite {
                executable: Some(content.executable),
                ..self.source(&path, bytes)
            })?;
        }
        Ok(())
    }
}
