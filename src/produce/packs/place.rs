//! Reading and writing one place of a pack: a whole file, or a server among the project's own.

use crate::catalog::pack::server_text;
use crate::disk::Order;
use crate::document::json::Json;
use crate::model::pack::PackPlace;
use crate::model::{Bytes, Code, Content, Finding, Original, Privacy, Problem};
use crate::produce::Rewrite;
use crate::project::Inputs;
use serde_json::{Value, json};

const SERVERS: &str = "mcpServers";

pub fn read(
    inputs: &Inputs,
    PackPlace { path, server }: &PackPlace,
) -> Result<Option<Bytes>, Finding> {
    let Some(name) = server else {
        return Ok(inputs
            .draft
            .read(path)
            .map_err(|error| error.finding(path))?
            .map(|content| content.bytes));
    };
    let json = inputs
        .text(path)?
        .map(|text| Json::parse(&text.lf))
        .transpose();
    let json = json.map_err(|problem| problem.in_file(Code::FileRefused, path))?;
    Ok(json.and_then(|json| {
        Some(
            server_text(json.value[SERVERS].get(name)?)
                .as_bytes()
                .into(),
        )
    }))
}

/// `None` takes it out.
pub fn rewrite(
    inputs: &Inputs,
    PackPlace { path, server }: &PackPlace,
    content: Option<&Content>,
    why: String,
) -> Result<Rewrite, Finding> {
    let Some(name) = server else {
        return Ok(match content {
            Some(content) => Rewrite {
                executable: Some(content.executable),
                ..Rewrite::new(path, &content.bytes, Order::Source, why)
            },
            None => Rewrite::removal(path, why),
        });
    };
    let (old, refused) = (inputs.text(path)?, |problem: Problem| {
        problem.in_file(Code::FileRefused, path)
    });
    let json = Json::parse(old.as_ref().map_or("{}\n", |text| &text.lf)).map_err(refused)?;
    let entry = content
        .map(|content| serde_json::from_slice::<Value>(&content.bytes))
        .transpose();
    let entry = entry.map_err(|_| {
        refused(Problem::new(
            1,
            format!("your edit of the server \"{name}\" and the pack's do not merge"),
            "take your edit out",
        ))
    })?;
    let new = entry
        .as_ref()
        .map_or_else(
            || json.remove(&[SERVERS, name]),
            |entry| json.set(&[SERVERS, name], entry),
        )
        .map_err(refused)?;
    let original = old
        .as_ref()
        .filter(|_| entry.is_none())
        .and_then(|old| inputs.project.record().original(path, &old.lf));
    if original.is_none() && new.value == json!({ SERVERS: {} }) && new.comments.is_empty() {
        return Ok(Rewrite::removal(path, why));
    }
    let bytes =
        original.unwrap_or_else(|| old.clone().unwrap_or_default().encode(&new.text).into());
    Ok(Rewrite {
        privacy: Privacy::MayHoldSecrets,
        original: old
            .filter(|_| entry.is_some() && json.value[SERVERS].get(name).is_none())
            .map(|old| Original::new(&old.bytes(), &new.text)),
        ..Rewrite::new(path, bytes, Order::Source, why)
    })
}
