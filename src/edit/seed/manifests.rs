//! The commands that a folder's manifests define. Nothing is run.

use crate::disk::Tree;
use crate::model::RelPath;
use crate::model::words::shell_word;
use crate::patch::json::Json;
use crate::patch::text::Text;
use crate::patch::toml;

pub const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
pub const JUSTFILES: &[&str] = &["justfile", "Justfile", ".justfile"];
const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Install,
    Build,
    Test,
    Lint,
    Types,
    Format,
    Check,
}

use Purpose::*;

/// The names by which scripts and targets commonly say what they are for.
const NAMES: &[(Purpose, &[&str])] = &[
    (Build, &["build"]),
    (Test, &["test", "tests", "test:unit"]),
    (Lint, &["lint"]),
    (Types, &["typecheck", "type-check", "check-types"]),
    (Format, &["format", "fmt"]),
    (Check, &["check"]),
];

impl Purpose {
    pub fn label(self) -> &'static str {
        match self {
            Install => "Install",
            Build => "Build",
            Test => "Test",
            Lint => "Lint",
            Types => "Type check",
            Format => "Format",
            Check => "Check",
        }
    }
}

type Commands = Vec<(Purpose, String)>;

/// Every name that a Makefile or justfile may define.
pub fn targets(text: &str) -> Vec<&str> {
    let rules = text
        .lines()
        .filter(|line| !line.starts_with([' ', '\t', '#', '.', '[']))
        .filter_map(|line| {
            let alias = line
                .strip_prefix("alias ")
                .and_then(|rest| rest.split(":=").next());
            let is_rule = |(names, rest): &(&str, &str)| {
                !rest.trim_start_matches(':').starts_with('=')
                    && names.split(' ').all(|w| !["=", "?=", "+="].contains(&w))
            };
            alias.or_else(|| line.split_once(':').filter(is_rule).map(|(names, _)| names))
        });
    rules
        .flat_map(str::split_whitespace)
        .map(|name| name.trim_start_matches('@'))
        .collect()
}

/// The targets that a Makefile surely has. What stands in a `define` or an assignment is only text.
fn make_targets(text: &str) -> Vec<&str> {
    let is_text =
        |names: &str| names.contains(['=', '#']) || names.starts_with("$(") && !names.contains(')');
    let (mut found, mut depth, mut is_continued) = (Vec::new(), 0_usize, false);
    for line in text.lines() {
        match line
            .split_whitespace()
            .find(|word| !["export", "override"].contains(word))
        {
            Some("define") => depth += 1,
            Some("endef") => depth = depth.saturating_sub(1),
            _ if depth > 0
                || is_continued
                || is_text(line.split(':').next().unwrap_or_default()) => {}
            _ => found.extend(targets(line)),
        }
        is_continued = line.ends_with('\\');
    }
    found
}

/// The recipes of a justfile that run without arguments. The words after a recipe's name are its parameters.
fn just_recipes(text: &str) -> Vec<&str> {
    let is_optional = |parameter: &&str| parameter.contains('=') || parameter.starts_with('*');
    let recipe = |line| {
        let words = targets(line);
        let (name, parameters) = words.split_first()?;
        parameters.first().is_none_or(is_optional).then_some(*name)
    };
    text.lines().filter_map(recipe).collect()
}

fn named(runner: &str, has: impl Fn(&str) -> bool) -> Commands {
    NAMES
        .iter()
        .filter_map(|(purpose, names)| {
            Some((
                *purpose,
                format!("{runner} {}", names.iter().find(|name| has(name))?),
            ))
        })
        .collect()
}

fn fixed<const N: usize>(commands: [(Purpose, &str); N]) -> Commands {
    commands
        .into_iter()
        .map(|(purpose, command)| (purpose, command.to_owned()))
        .collect()
}

pub struct Root<'a> {
    pub tree: &'a Tree,
    pub folder: RelPath,
}

impl Root<'_> {
    fn has(&self, name: &str) -> bool {
        self.tree
            .list(&self.folder)
            .unwrap_or_default()
            .iter()
            .any(|(found, _)| found == name)
    }

    fn text(&self, name: &str) -> Option<String> {
        let real = self
            .tree
            .resolve(&self.folder.child(name))
            .ok()
            .filter(|_| self.has(name))?;
        Text::lf_of(&self.tree.read(&real).ok()??.bytes)
    }

    pub fn manifest(&self) -> Option<&'static str> {
        MANIFESTS.iter().copied().find(|name| self.has(name))
    }

    /// By purpose. A task runner's command comes first, since it is what the team chose.
    pub fn commands(&self) -> Commands {
        let runner = |files: &[&str], program: &str, read: fn(&str) -> Vec<&str>| {
            let text = files.iter().find_map(|file| self.text(file))?;
            let defined = read(&text);
            Some(named(program, |name| defined.contains(&name)))
        };
        let found = [
            runner(JUSTFILES, "just", just_recipes),
            runner(MAKEFILES, "make", make_targets),
            self.cargo(),
            self.node(),
            self.python(),
            self.go(),
            self.maven(),
            self.gradle(),
        ];
        let mut commands: Commands = found.into_iter().flatten().flatten().collect();
        commands.sort_by_key(|(purpose, _)| *purpose);
        commands
    }

    fn cargo(&self) -> Option<Commands> {
        let all = if toml::parse(&self.text("Cargo.toml")?)
            .ok()?
            .get("workspace")
            .is_some()
        {
            " --workspace"
        } else {
            ""
        };
        let (build, test, lint) = (
            format!("cargo build{all}"),
            format!("cargo test{all}"),
            format!("cargo clippy{all} --all-targets"),
        );
        Some(fixed([
            (Build, &build),
            (Test, &test),
            (Lint, &lint),
            (Format, "cargo fmt --all"),
        ]))
    }

    fn node(&self) -> Option<Commands> {
        let package = Json::parse(&self.text("package.json")?).ok()?.value;
        let lockfiles = [
            ("pnpm", "pnpm-lock.yaml"),
            ("pnpm", "pnpm-workspace.yaml"),
            ("yarn", "yarn.lock"),
            ("bun", "bun.lock"),
            ("bun", "bun.lockb"),
            ("npm", "package-lock.json"),
        ];
        let declared = package["packageManager"]
            .as_str()
            .and_then(|spec| spec.split('@').next());
        let tool = lockfiles
            .iter()
            .find(|(tool, _)| Some(*tool) == declared)
            .or_else(|| lockfiles.iter().find(|(_, file)| self.has(file)));
        let tool = tool.map_or("npm", |(tool, _)| tool);
        // `npm init` writes a test script that only fails.
        let has = |name: &str| {
            package["scripts"][name]
                .as_str()
                .is_some_and(|script| !script.contains("no test specified"))
        };
        let commands = named(&format!("{tool} run"), has)
            .into_iter()
            .map(
                |(purpose, command)| match command.strip_suffix(" run test") {
                    Some(tool) if tool != "bun" => (purpose, format!("{tool} test")),
                    _ => (purpose, command),
                },
            );
        Some(
            [(Install, format!("{tool} install"))]
                .into_iter()
                .chain(commands)
                .collect(),
        )
    }

    fn python(&self) -> Option<Commands> {
        let project = toml::parse(&self.text("pyproject.toml")?).ok()?;
        let uses =
            |tool: &str| project["tool"].get(tool).is_some() || self.has(&format!("{tool}.lock"));
        let (install, run) = match () {
            () if uses("uv") => (Some("uv sync"), "uv run "),
            () if uses("poetry") => (Some("poetry install"), "poetry run "),
            () => (None, ""),
        };
        let lists = [
            &project["project"]["dependencies"],
            &project["project"]["optional-dependencies"],
            &project["dependency-groups"],
            &project["tool"]["poetry"]["dependencies"],
            &project["tool"]["poetry"]["dev-dependencies"],
            &project["tool"]["uv"]["dev-dependencies"],
        ];
        let groups = project["tool"]["poetry"]["group"]
            .as_object()
            .into_iter()
            .flatten();
        let lists = lists
            .into_iter()
            .chain(groups.map(|(_, group)| &group["dependencies"]));
        let dependencies: String = lists.map(|list| list.to_string()).collect();
        let names = |list: &str, tool: &str| {
            list.split('"').any(|spec| {
                spec.split(['=', '<', '>', '~', '[', ' ', '!', ';']).next() == Some(tool)
            })
        };
        let depends_on = |tool: &str| names(&dependencies, tool);
        // uv installs neither an extra nor a group other than `dev` unless it is asked to.
        let option = |tool: &str| {
            let by_default = [
                &project["project"]["dependencies"],
                &project["dependency-groups"]["dev"],
                &project["tool"]["uv"]["dev-dependencies"],
            ];
            let optional = [
                ("--group", &project["dependency-groups"]),
                ("--extra", &project["project"]["optional-dependencies"]),
            ];
            let holder = |(flag, lists): (&str, &serde_json::Value)| {
                let (name, _) = lists
                    .as_object()?
                    .iter()
                    .find(|(_, list)| names(&list.to_string(), tool))?;
                Some(format!("{flag} {} ", shell_word(name)))
            };
            let is_optional =
                uses("uv") && !by_default.iter().any(|list| names(&list.to_string(), tool));
            optional
                .into_iter()
                .filter(|_| is_optional)
                .find_map(holder)
                .unwrap_or_default()
        };
        let has = |tool: &str| {
            uses(tool)
                || depends_on(tool)
                || [".ini", ".toml"]
                    .iter()
                    .any(|end| self.has(&format!("{tool}{end}")))
        };
        let tools = [
            (Test, "pytest", ""),
            (Lint, "ruff", " check"),
            (Lint, "flake8", ""),
            (Types, "mypy", " ."),
            (Types, "pyright", ""),
            (Format, "black", " ."),
        ];
        let commands = tools
            .into_iter()
            .filter(|(_, tool, _)| has(tool))
            .map(|(purpose, tool, rest)| (purpose, format!("{run}{}{tool}{rest}", option(tool))));
        Some(
            install
                .map(|install| (Install, install.to_owned()))
                .into_iter()
                .chain(commands)
                .collect(),
        )
    }

    fn go(&self) -> Option<Commands> {
        let has_linter = [".golangci.yml", ".golangci.yaml", ".golangci.toml"]
            .iter()
            .any(|name| self.has(name));
        let lint = if has_linter {
            "golangci-lint run"
        } else {
            "go vet ./..."
        };
        self.has("go.mod").then(|| {
            fixed([
                (Build, "go build ./..."),
                (Test, "go test ./..."),
                (Lint, lint),
            ])
        })
    }

    fn maven(&self) -> Option<Commands> {
        let maven = if self.has("mvnw") { "./mvnw" } else { "mvn" };
        self.has("pom.xml").then(|| {
            fixed([
                (Build, &format!("{maven} package")),
                (Test, &format!("{maven} test")),
            ])
        })
    }

    fn gradle(&self) -> Option<Commands> {
        let gradle = if self.has("gradlew") {
            "./gradlew"
        } else {
            "gradle"
        };
        let is_gradle = [
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
        ]
        .iter()
        .any(|name| self.has(name));
        is_gradle.then(|| {
            fixed([
                (Build, &format!("{gradle} build")),
                (Test, &format!("{gradle} test")),
            ])
        })
    }
}
