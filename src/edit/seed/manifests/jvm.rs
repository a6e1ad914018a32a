//! Java and Kotlin, with Maven or Gradle.

use super::Purpose::*;
use super::{ProjectFolder, Stack, elements, markup, quoted, statements, version};

/// The nearest wrapper script, or else the installed program.
fn program(root: &ProjectFolder, wrapper: &str, installed: &str) -> String {
    match root.upwards().find(|above| above.has(wrapper)) {
        Some(above) if above.folder == root.folder => format!("./{wrapper}"),
        Some(above) => above.folder.child(wrapper).seen_from(&root.folder),
        None => installed.to_owned(),
    }
}

pub fn maven(root: &ProjectFolder) -> Option<Stack> {
    let pom = markup(&root.text("pom.xml")?);
    let artifacts = elements(&pom, "artifactId");
    let has = |artifact: &str| artifacts.contains(&artifact);
    let mut stack = Stack::new(if has("kotlin-maven-plugin") {
        "Kotlin"
    } else {
        "Java"
    });
    let levels = [
        "maven.compiler.release",
        "java.version",
        "maven.compiler.source",
    ];
    let level = levels
        .iter()
        .flat_map(|key| elements(&pom, key))
        .find_map(version);
    stack.version = level.filter(|_| stack.kind == "Java");
    stack.tool("Maven", None);
    stack.libraries(
        &[("spring-boot", "Spring Boot"), ("quarkus", "Quarkus")],
        |name| artifacts.iter().any(|artifact| artifact.starts_with(name)),
    );
    stack.members = elements(&pom, "module")
        .into_iter()
        .map(str::to_owned)
        .collect();

    let maven = program(root, "mvnw", "mvn");
    if has("spring-boot-maven-plugin") && stack.members.is_empty() {
        stack.add(Run, format!("{maven} spring-boot:run"));
    }
    stack.add(Build, format!("{maven} package"));
    stack.add(Test, format!("{maven} test"));
    let module = if stack.members.is_empty() {
        ""
    } else {
        " -pl MODULE"
    };
    stack.add(OneTest, format!("{maven} test{module} -Dtest=CLASS"));
    for (purpose, plugin, goal) in [
        (Format, "spotless-maven-plugin", "spotless:apply"),
        (
            Format,
            "spring-javaformat-maven-plugin",
            "spring-javaformat:apply",
        ),
    ] {
        if has(plugin) {
            stack.add(purpose, format!("{maven} {goal}"));
        }
    }
    Some(stack)
}

pub fn gradle(root: &ProjectFolder) -> Option<Stack> {
    let script = |name: &str| {
        root.text(&format!("{name}.gradle.kts"))
            .or_else(|| root.text(&format!("{name}.gradle")))
    };
    let (build, settings) = (script("build"), script("settings"));
    build.as_ref().or(settings.as_ref())?;
    let build = build.unwrap_or_default();
    let settings = settings.unwrap_or_default();
    let mentions = |word: &str| statements(&build).any(|line| line.contains(word));
    let applies = |plugin: &str| {
        let is_a_plugin = |line: &str| {
            ["id", "alias(", "apply"]
                .iter()
                .any(|start| line.starts_with(start))
                || line == plugin
        };
        statements(&build)
            .any(|line| is_a_plugin(line) && line.contains(plugin) && !line.contains("false"))
    };
    let is_kotlin = ["kotlin(", "jetbrains.kotlin", "plugins.kotlin"]
        .into_iter()
        .any(mentions);
    let is_android = ["com.android.", "plugins.android"]
        .into_iter()
        .any(mentions);
    let mut stack = Stack::new(if is_kotlin { "Kotlin" } else { "Java" });
    let level = |line: &str| {
        version(
            line.split_once("JavaLanguageVersion.of(")?
                .1
                .split(')')
                .next()?,
        )
    };
    stack.version = statements(&build).find_map(level).filter(|_| !is_kotlin);
    stack.tool("Gradle", None);
    stack.libraries(&[("org.springframework.boot", "Spring Boot")], mentions);
    if is_android {
        stack.tools.push("Android".to_owned());
    }
    stack.members = included(&settings);

    let gradle = program(root, "gradlew", "gradle");
    let module = if stack.members.is_empty() {
        ""
    } else {
        ":MODULE:"
    };
    stack.add(Build, format!("{gradle} build"));
    stack.add(Test, format!("{gradle} test"));
    // Android's `test` only gathers the tasks of its variants, and takes no filter.
    if !is_android {
        stack.add(OneTest, format!("{gradle} {module}test --tests CLASS"));
    }
    for (purpose, plugin, task) in [
        (Run, "org.springframework.boot", "bootRun"),
        (Run, "application", "run"),
        (Lint, "detekt", "detekt"),
        (Lint, "checkstyle", "checkstyleMain"),
        (Format, "spotless", "spotlessApply"),
        (Format, "io.spring.javaformat", "format"),
    ] {
        if applies(plugin) && !stack.has(purpose) && !(purpose == Run && is_android) {
            stack.add(purpose, format!("{gradle} {task}"));
        }
    }
    Some(stack)
}

/// The folders of the projects that a settings script includes. A list may go on over several lines.
fn included(settings: &str) -> Vec<String> {
    let (mut folders, mut goes_on) = (Vec::new(), false);
    for line in statements(settings) {
        let is_a_list = goes_on || line.starts_with("include(") || line.starts_with("include ");
        if is_a_list {
            folders.extend(quoted(line).map(|path| path.trim_start_matches(':').replace(':', "/")));
        }
        goes_on = is_a_list && line.ends_with(['(', ',']);
    }
    folders
}
