//! Picking the orchestration adapter for a tool inventory. The adapter pages' front matter is the only data.

use crate::disk::Draft;
use crate::hosts::BASELINE_SKILLS;
use crate::model::{Code, Error, Finding, RelPath, words};
use crate::project::Project;
use crate::text::front_matter::Page;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

const PAGES: &str = "work/reference/runtimes";

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Choice {
    pub name: String,
    pub tier: u64,
    /// `detected` or `override`.
    pub source: &'static str,
    pub reason: String,
    /// The adapter's page.
    pub page: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Probe {
    pub name: String,
    pub tier: u64,
    pub matched: bool,
    /// For each capability that it needs, the tool that provides it.
    pub needs: BTreeMap<String, Option<String>>,
    /// The tools in the inventory that rule it out.
    pub ruled_out_by: Vec<String>,
}

struct Adapter {
    name: String,
    tier: u64,
    order: u64,
    needs: Vec<(String, Vec<String>)>,
    unless: Vec<String>,
    page: RelPath,
}

impl Adapter {
    fn read(path: RelPath, page: &Page) -> Option<Self> {
        let names = |value: &Value| match value {
            Value::String(names) => Some(
                names
                    .split(',')
                    .map(|name| name.trim().to_owned())
                    .collect(),
            ),
            _ => value
                .as_array()?
                .iter()
                .map(|name| name.as_str().map(str::to_owned))
                .collect::<Option<Vec<_>>>(),
        };
        let needs = match page.fields.get("needs") {
            None | Some(Value::Null) => Vec::new(),
            Some(needs) => needs
                .as_object()?
                .iter()
                .map(|(capability, tools)| Some((capability.clone(), names(tools)?)))
                .collect::<Option<_>>()?,
        };
        let tier = page.fields.get("tier")?.as_u64()?;
        let order = page
            .fields
            .get("order")
            .map_or(Some(tier.saturating_mul(100)), Value::as_u64)?;
        Some(Self {
            name: page.string("name")?,
            tier,
            order,
            needs,
            unless: page.list("unless").unwrap_or_default(),
            page: path,
        })
    }

    fn probe(&self, inventory: &[&str]) -> Probe {
        // A host may put a namespace before a tool's name.
        let find = |name: &String| {
            inventory
                .iter()
                .find(|tool| tool.rsplit(['.', ':']).next() == Some(name) || *tool == name)
                .map(|tool| (*tool).to_owned())
        };
        let needs: BTreeMap<_, _> = self
            .needs
            .iter()
            .map(|(capability, tools)| (capability.clone(), tools.iter().find_map(find)))
            .collect();
        let ruled_out_by: Vec<String> = self.unless.iter().filter_map(find).collect();
        Probe {
            name: self.name.clone(),
            tier: self.tier,
            matched: ruled_out_by.is_empty() && needs.values().all(Option::is_some),
            needs,
            ruled_out_by,
        }
    }
}

/// The project's pages, or the payload's where the project has none.
fn adapters(project: &Project, findings: &mut Vec<Finding>) -> Vec<Adapter> {
    let draft = Draft::new(&project.tree);
    let folder = RelPath::from_trusted(BASELINE_SKILLS).child(PAGES);
    let read = |file: String| {
        draft
            .get(&folder.child(&file))
            .map(|content| (file, Page::parse(&content.bytes)))
    };
    let mut pages: Vec<(String, Page)> = draft
        .files_below(&folder)
        .unwrap_or_default()
        .into_iter()
        .filter_map(read)
        .collect();
    let embedded = format!("skills/{PAGES}");
    let is_installed = draft.is_file(&folder.child("README.md"));
    for (file, text) in project.world.payload.below(&embedded) {
        if !is_installed && !pages.iter().any(|(own, _)| own == file) {
            pages.push((file.to_owned(), Page::parse(text.as_bytes())));
        }
    }
    let mut adapters = Vec::new();
    for (file, page) in pages
        .iter()
        .filter(|(file, _)| file.ends_with(".md") && !file.starts_with('_') && file != "README.md")
    {
        let path = folder.child(file);
        let (line, cause) = page.defect().unwrap_or((
            1,
            "it needs `name`, a whole-number `tier`, and `needs` as lists of tools".into(),
        ));
        let broken = Finding::new(
            Code::EntryBroken,
            &path,
            format!("this adapter is left out: {cause}"),
            "follow _template.md",
        )
        .at(line);
        Adapter::read(path, page)
            .map_or_else(|| findings.push(broken), |adapter| adapters.push(adapter));
    }
    adapters.sort_by(|a, b| (a.order, &a.name).cmp(&(b.order, &b.name)));
    adapters
}

pub fn choose(
    project: &Project,
    inventory: &[&str],
    forced: Option<&str>,
    findings: &mut Vec<Finding>,
) -> Result<(Choice, Vec<Probe>), Error> {
    let adapters = adapters(project, findings);
    let probes: Vec<Probe> = adapters
        .iter()
        .map(|adapter| adapter.probe(inventory))
        .collect();
    let names = || adapters.iter().map(|adapter| adapter.name.as_str());
    let chosen = probes
        .iter()
        .position(|probe| forced.map_or(probe.matched, |name| probe.name == name));
    let Some((adapter, probe)) = chosen.map(|index| (&adapters[index], &probes[index])) else {
        let problem = forced.map_or("no adapter matches these tools".into(), |name| {
            format!(
                "unknown runtime \"{name}\"{}",
                words::suggestion(name, names())
            )
        });
        return Err(Error::usage(format!(
            "{problem} (valid: {})",
            names().collect::<Vec<_>>().join(", ")
        )));
    };
    let tools = adapter.needs.iter().filter_map(|(capability, _)| {
        Some(format!(
            "{} ({capability})",
            probe.needs.get(capability)?.as_ref()?
        ))
    });
    let lacking = words::list(
        probe
            .needs
            .iter()
            .filter(|(_, tool)| tool.is_none())
            .map(|(capability, _)| capability),
    );
    let reason = match forced {
        Some(_) if inventory.is_empty() || lacking.is_empty() => "named by --runtime".to_owned(),
        Some(_) => format!("named by --runtime, though no tool provides {lacking}"),
        None if adapter.needs.is_empty() => {
            "no other adapter has the tools that it needs".to_owned()
        }
        None => format!("has {}", words::list(tools)),
    };
    let source = if forced.is_some() {
        "override"
    } else {
        "detected"
    };
    Ok((
        Choice {
            name: adapter.name.clone(),
            tier: adapter.tier,
            source,
            reason,
            page: adapter.page.to_string(),
        },
        probes,
    ))
}
