//! Another tool's sources, in no tool's format.

use crate::model::{Code, Definition, Finding, Kind, RelPath, Server};
use crate::patch::front_matter::{Page, compose};
use crate::patch::json::Json;
use crate::patch::text::trim_blank_lines;
use crate::project::Inputs;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Sources {
    /// By the folder that they are for.
    pub instructions: BTreeMap<RelPath, String>,
    pub entries: Vec<Definition>,
    /// Rules that become a subfolder's instructions, so that only their generated copies must go.
    pub superseded: Vec<Definition>,
    /// Each file with its path below a skills folder.
    pub skill_files: Vec<(RelPath, String)>,
    pub servers: Vec<Server>,
    /// What has no place in agentlay.
    pub left: Vec<String>,
}

impl Sources {
    pub fn add_instructions(&mut self, folder: &RelPath, text: &str) {
        let all = self.instructions.entry(folder.clone()).or_default();
        *all = trim_blank_lines(&format!("{all}\n{}", trim_blank_lines(text)));
    }

    /// Both tools spell subagents, commands and servers nearly as Claude Code does.
    pub fn add_entry(
        &mut self,
        inputs: &Inputs,
        kind: Kind,
        path: &RelPath,
        name: &str,
        page: &Page,
        fields: serde_json::Map<String, Value>,
    ) {
        let yaml: Vec<String> = fields
            .iter()
            .map(|(key, value)| format!("{key}: {value}"))
            .collect();
        let text = compose(&yaml, page.body());
        let dialect = inputs
            .project
            .world
            .host("claude")
            .and_then(|host| host.dialect());
        match dialect.map(|dialect| dialect.read(kind, name, text.as_bytes())) {
            Some(Ok(definition)) => self.entries.push(definition),
            _ => self
                .left
                .push(format!("{path}, which cannot be read as a {}", kind.name())),
        }
    }

    pub fn add_servers(&mut self, inputs: &Inputs, servers: &Value) {
        let dialect = inputs
            .project
            .world
            .host("claude")
            .and_then(|host| host.dialect());
        for (name, entry) in servers.as_object().into_iter().flatten() {
            let server = dialect.and_then(|dialect| dialect.read_server(name, entry).ok());
            match server.filter(|_| entry["disabled"] != true && entry["enabled"] != false) {
                Some(server) => self.servers.push(server),
                None => self.left.push(format!("the server \"{name}\"")),
            }
        }
    }

    pub fn add_servers_in_json(&mut self, inputs: &Inputs, path: &RelPath) -> Result<(), Finding> {
        let json = Json::parse(&inputs.text(path)?.unwrap_or_default().lf);
        self.add_servers(
            inputs,
            &json
                .map_err(|problem| problem.in_file(Code::FileRefused, path))?
                .value["mcpServers"],
        );
        Ok(())
    }
}
