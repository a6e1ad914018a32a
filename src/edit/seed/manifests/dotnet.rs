//! .NET.

use super::Purpose::*;
use super::{ProjectFolder, Stack, elements, markup, quoted, version};
use crate::model::RelPath;
use crate::model::words::shell_path;

const SOLUTIONS: &[&str] = &[".sln", ".slnx"];
const PROJECTS: &[&str] = &[".csproj", ".fsproj", ".vbproj"];

pub fn read(root: &ProjectFolder) -> Option<Stack> {
    let files = [root.ending_in(SOLUTIONS), root.ending_in(PROJECTS)].concat();
    let file = files.first()?;
    let text = markup(&root.text(file)?);
    let mut stack = Stack::new(".NET");
    let global = root.upwards().find_map(|root| root.json("global.json"));
    let global = global.unwrap_or_default();
    let sdk = global["sdk"]["version"].as_str().and_then(version);
    let frameworks = elements(&text, "TargetFramework");
    let framework = frameworks.into_iter().find_map(version);
    stack.version = sdk.map(|sdk| format!("SDK {sdk}")).or(framework);
    let is_a_solution = SOLUTIONS.iter().any(|end| file.ends_with(end));
    if is_a_solution {
        stack.members = text
            .lines()
            .flat_map(quoted)
            .filter(|path| PROJECTS.iter().any(|end| path.ends_with(end)))
            .map(|path| RelPath::split(&path.replace('\\', "/")).0.to_owned())
            .collect();
    }
    let is_a_site = text.contains("Microsoft.NET.Sdk.Web");
    if is_a_site {
        stack.tools.push("ASP.NET Core".to_owned());
    }

    // `dotnet` refuses to choose among several files.
    let target = match files.len() {
        1 => String::new(),
        _ => format!(" {}", shell_path(file)),
    };
    stack.add(Install, format!("dotnet restore{target}"));
    if files.len() == 1 && (is_a_site || elements(&text, "OutputType").contains(&"Exe")) {
        stack.add(Run, "dotnet run");
    }
    stack.add(Build, format!("dotnet build{target}"));
    // The newer test platform takes other arguments, and its filter depends on the test framework.
    let runner = global["test"]["runner"].as_str();
    if runner.is_some_and(|runner| runner != "VSTest") {
        if target.is_empty() {
            stack.add(Test, "dotnet test");
        }
    } else if is_a_solution || text.contains("Microsoft.NET.Test.Sdk") {
        stack.add(Test, format!("dotnet test{target}"));
        stack.add(OneTest, format!("dotnet test{target} --filter NAME"));
    }
    stack.add(Format, format!("dotnet format{target}"));
    Some(stack)
}
