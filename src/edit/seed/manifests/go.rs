//! Go.

use super::Purpose::*;
use super::{ProjectFolder, Stack, statements, version};
use crate::model::words::shell_word;

const MAX_PROGRAMS: usize = 2;
const LINTER_CONFIGS: &[&str] = &[".golangci.yml", ".golangci.yaml", ".golangci.toml"];
const LIBRARIES: &[(&str, &str)] = &[
    ("/gin-gonic/gin ", "Gin"),
    ("/labstack/echo", "Echo"),
    ("/go-chi/chi", "chi"),
    ("/spf13/cobra ", "Cobra"),
    ("/stretchr/testify ", "Testify"),
];

pub fn read(root: &ProjectFolder) -> Option<Stack> {
    let module = root.text("go.mod")?;
    let mut stack = Stack::new("Go");
    stack.version = statements(&module).find_map(|line| version(line.strip_prefix("go ")?));
    stack.libraries(LIBRARIES, |name| {
        statements(&module).any(|line| {
            line.contains(name) && !line.starts_with("module ") && !line.ends_with("// indirect")
        })
    });
    let is_a_program = |root: &ProjectFolder| {
        let main = root.text("main.go").unwrap_or_default();
        statements(&main).any(|line| line == "package main")
    };
    let mut programs = root.at(root.folder.child("cmd")).subfolders();
    programs.retain(is_a_program);
    if is_a_program(root) {
        stack.add(Run, "go run .");
    } else if programs.len() > MAX_PROGRAMS {
        stack.add(Run, "go run ./cmd/NAME");
    } else {
        for program in programs {
            let name = shell_word(program.folder.name());
            stack.add(Run, format!("go run ./cmd/{name}"));
        }
    }
    stack.add(Build, "go build ./...");
    stack.add(Test, "go test ./...");
    stack.add(OneTest, "go test ./... -run NAME");
    match root.has_any(LINTER_CONFIGS) {
        true => stack.add(Lint, "golangci-lint run"),
        false => stack.add(Lint, "go vet ./..."),
    }
    stack.add(Format, "go fmt ./...");
    Some(stack)
}
