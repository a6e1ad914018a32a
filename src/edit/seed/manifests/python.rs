//! Python.

use super::Purpose::{self, *};
use super::{ProjectFolder, Stack, statements, strings, version};
use crate::model::words::shell_word;
use serde_json::Value;

/// The tools that own an environment, and how each fills it.
const MANAGERS: &[(&str, &str)] = &[
    ("uv", "uv sync"),
    ("poetry", "poetry install"),
    ("pdm", "pdm install"),
];
const REQUIREMENTS: &[&str] = &[
    "requirements.txt",
    "requirements-dev.txt",
    "dev-requirements.txt",
];
const LIBRARIES: &[(&str, &str)] = &[
    ("django", "Django"),
    ("fastapi", "FastAPI"),
    ("flask", "Flask"),
    ("sqlalchemy", "SQLAlchemy"),
    ("pydantic", "Pydantic"),
    ("torch", "PyTorch"),
    ("pandas", "pandas"),
];
const TOOLS: &[(Purpose, &str, &str)] = &[
    (Test, "pytest", ""),
    (OneTest, "pytest", " FILE::NAME"),
    (Lint, "ruff", " check"),
    (Lint, "flake8", ""),
    (Types, "mypy", " ."),
    (Types, "pyright", ""),
    (Format, "black", " ."),
];

struct Project<'a> {
    root: &'a ProjectFolder<'a>,
    manifest: Value,
    manager: Option<&'static str>,
    /// The dependencies of every list.
    dependencies: Vec<String>,
}

pub fn read(root: &ProjectFolder) -> Option<Stack> {
    let manifest = root.toml("pyproject.toml");
    // Projects in other languages have requirements too, for their linters.
    let has_code = || {
        let mut folders = root.subfolders().into_iter().chain([root.clone()]);
        folders.any(|folder| !folder.ending_in(&[".py"]).is_empty())
    };
    if manifest.is_none() && !root.has("setup.py") && !(root.has("requirements.txt") && has_code())
    {
        return None;
    }
    let manifest = manifest.unwrap_or_default();
    let manager = root.upwards().find_map(|root| manager(&root));
    let project = Project {
        root,
        dependencies: dependencies(root, &manifest),
        manager: manager.map(|(name, _)| name),
        manifest,
    };
    let about = &project.manifest["project"];
    let tool = &project.manifest["tool"];
    let mut stack = Stack::new("Python");
    let required = about["requires-python"]
        .as_str()
        .or(tool["poetry"]["dependencies"]["python"].as_str());
    stack.version = required
        .and_then(version)
        .or_else(|| version(&root.pinned(".python-version")?));
    stack.tools.extend(project.manager.map(str::to_owned));
    let needed = [&about["dependencies"], &tool["poetry"]["dependencies"]]
        .map(names)
        .concat();
    let needed = [needed, requirements(root, "requirements.txt")].concat();
    stack.libraries(LIBRARIES, |name| needed.iter().any(|found| found == name));
    stack.name = about["name"].as_str().map(str::to_owned);
    let workspace = &tool["uv"]["workspace"];
    let left_out = strings(&workspace["exclude"]).map(|folder| format!("!{folder}"));
    stack.members = strings(&workspace["members"]).chain(left_out).collect();

    if let Some(install) = manager
        .map(|(_, install)| install.to_owned())
        .or_else(|| project.pip_install())
    {
        stack.add(Install, install);
    }
    project.add_commands(&mut stack);
    Some(stack)
}

fn manager(root: &ProjectFolder) -> Option<(&'static str, &'static str)> {
    let manifest = root.toml("pyproject.toml").unwrap_or_default();
    // A `tool.pdm` table may only configure the build.
    let is_used = |name: &str| {
        root.has(&format!("{name}.lock")) || name != "pdm" && manifest["tool"].get(name).is_some()
    };
    MANAGERS.iter().copied().find(|(name, _)| is_used(name))
}

fn name_in(requirement: &str) -> String {
    let mut parts = requirement.split(['=', '<', '>', '~', '[', ' ', '!', ';']);
    parts.next().unwrap_or_default().to_lowercase()
}

/// The names in a list of requirements, or in one of Poetry's tables.
fn names(list: &Value) -> Vec<String> {
    let keys = list
        .as_object()
        .into_iter()
        .flat_map(|table| table.keys().cloned());
    strings(list)
        .chain(keys)
        .map(|spec| name_in(&spec))
        .collect()
}

fn requirements(root: &ProjectFolder, file: &str) -> Vec<String> {
    statements(&root.text(file).unwrap_or_default())
        .map(name_in)
        .collect()
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn dependencies(root: &ProjectFolder, manifest: &Value) -> Vec<String> {
    let (project, poetry) = (&manifest["project"], &manifest["tool"]["poetry"]);
    let groups =
        entries(&project["optional-dependencies"]).chain(entries(&manifest["dependency-groups"]));
    let lists = [
        &project["dependencies"],
        &poetry["dependencies"],
        &poetry["dev-dependencies"],
        &manifest["tool"]["uv"]["dev-dependencies"],
    ];
    lists
        .into_iter()
        .chain(groups.map(|(_, list)| list))
        .chain(entries(&poetry["group"]).map(|(_, group)| &group["dependencies"]))
        .flat_map(names)
        .chain(
            REQUIREMENTS
                .iter()
                .flat_map(|file| requirements(root, file)),
        )
        .collect()
}

impl Project<'_> {
    fn uses(&self, tool: &str) -> bool {
        self.manifest["tool"].get(tool).is_some()
            || self.dependencies.iter().any(|name| name == tool)
            || [
                format!("{tool}.ini"),
                format!("{tool}.toml"),
                format!(".{tool}.toml"),
                format!(".{tool}"),
            ]
            .iter()
            .any(|file| self.root.has(file))
    }

    fn pip_install(&self) -> Option<String> {
        let files = REQUIREMENTS.iter().filter(|file| self.root.has(file));
        let files: String = files.map(|file| format!(" -r {file}")).collect();
        if !files.is_empty() {
            return Some(format!("pip install{files}"));
        }
        let extras = &self.manifest["project"]["optional-dependencies"];
        let extra = ["dev", "test", "tests", "testing"]
            .into_iter()
            .find(|name| extras.get(name).is_some());
        let is_a_package = self.manifest.get("project").is_some() || self.root.has("setup.py");
        is_a_package.then(|| match extra {
            Some(extra) => format!("pip install -e '.[{extra}]'"),
            None => "pip install -e .".into(),
        })
    }

    /// `tool`, in the project's environment.
    fn call(&self, tool: &str) -> String {
        match self.manager {
            Some("uv") => format!("uv run {}{tool}", self.uv_option(tool).unwrap_or_default()),
            Some(manager) => format!("{manager} run {tool}"),
            None => tool.to_owned(),
        }
    }

    /// uv installs neither an extra nor a group other than `dev` unless it is asked to.
    fn uv_option(&self, tool: &str) -> Option<String> {
        let project = &self.manifest["project"];
        let groups = &self.manifest["dependency-groups"];
        let has = |list: &Value| names(list).iter().any(|name| name == tool);
        let by_default = [
            &project["dependencies"],
            &groups["dev"],
            &self.manifest["tool"]["uv"]["dev-dependencies"],
        ];
        if by_default.into_iter().any(has) {
            return None;
        }
        [
            ("--group", groups),
            ("--extra", &project["optional-dependencies"]),
        ]
        .into_iter()
        .find_map(|(flag, lists)| {
            let (name, _) = entries(lists).find(|(_, list)| has(list))?;
            Some(format!("{flag} {} ", shell_word(name)))
        })
    }

    fn add_commands(&self, stack: &mut Stack) {
        let (project, tool) = (&self.manifest["project"], &self.manifest["tool"]);
        let manage = self
            .root
            .has("manage.py")
            .then(|| format!("{} manage.py", self.call("python")));
        let program = entries(&project["scripts"])
            .chain(entries(&tool["poetry"]["scripts"]))
            .next();
        match (&manage, program) {
            (Some(manage), _) => stack.add(Run, format!("{manage} runserver")),
            (_, Some((name, _))) => stack.add(Run, self.call(&shell_word(name))),
            _ => {}
        }
        if let Some(manager) = self.manager
            && self.manifest.get("build-system").is_some()
            && tool["poetry"]["package-mode"] != false
        {
            stack.add(Build, format!("{manager} build"));
        }
        for (purpose, name, rest) in TOOLS.iter().filter(|(_, name, _)| self.uses(name)) {
            let command = (*purpose, self.call(name) + rest);
            match *name {
                // A path would replace the files that the config names.
                "mypy"
                    if ["files", "packages"]
                        .iter()
                        .any(|key| tool["mypy"].get(key).is_some()) =>
                {
                    stack.add(Types, self.call(name));
                }
                // Documentation tools depend on Black for their own use.
                "black"
                    if tool.get("black").is_none()
                        && (self.formats_with_ruff() || command.1.contains(" doc")) => {}
                _ => stack.commands.push(command),
            }
        }
        if !stack.has(Test)
            && let Some(manage) = manage
        {
            stack.add(Test, format!("{manage} test"));
            stack.add(OneTest, format!("{manage} test -k NAME"));
        }
        if !stack.has(Test) && self.uses("tox") {
            stack.add(Test, self.call("tox"));
        }
        if self.formats_with_ruff() {
            stack.add(Format, self.call("ruff") + " format");
        }
    }

    /// Many projects lint with Ruff and format with something else, or with nothing.
    fn formats_with_ruff(&self) -> bool {
        let hooks = self
            .root
            .upwards()
            .find_map(|root| root.text(".pre-commit-config.yaml"));
        let is_a_hook = hooks
            .is_some_and(|hooks| hooks.contains("ruff-format") || hooks.contains("ruff format"));
        self.uses("ruff") && (is_a_hook || self.manifest["tool"]["ruff"].get("format").is_some())
    }
}
