//! Translating the name of a subagent's model for each host, through the config's `models` table.

use crate::catalog::place_of;
use crate::document::fields::Fields;
use crate::model::{Config, Kind, RelPath};
use crate::project::{Files, Inputs};
use crate::text::Text;

pub const KEY: &str = "model";

/// Returns the model that a subagent's file names.
pub fn stated(path: &RelPath, text: &str) -> Option<String> {
    Some(
        Fields::parse(text, path.extension())?
            .string(KEY)?
            .trim()
            .to_owned(),
    )
}

pub fn stated_in(files: Files, path: &RelPath) -> Option<String> {
    stated(path, &Text::lf_of(&files.read(path).ok()??)?)
}

/// Returns a host's name for the model of the subagent in `source`.
pub fn for_host(config: &Config, files: Files, source: &RelPath, host: &str) -> Option<String> {
    if config.models.is_empty() {
        return None;
    }
    config
        .models
        .get(&stated_in(files, source)?)?
        .get(host)
        .cloned()
}

/// Like `for_host`, for the host of the translation at `path`. Uses the config as it was at the revision of `files`.
pub fn for_translation(
    inputs: &Inputs,
    files: Files,
    source: &RelPath,
    path: &RelPath,
) -> Option<String> {
    let (host, Kind::Subagent, _) = place_of(&inputs.hosts_in(files), path)? else {
        return None;
    };
    let then = inputs.as_chosen_in(files);
    for_host(
        &then.as_ref().unwrap_or(inputs).config,
        files,
        source,
        host.facts().id,
    )
}

pub fn added(path: &RelPath, text: &str, model: Option<&str>) -> String {
    let with_it = || Fields::parse(text, path.extension())?.with_string(KEY, model?);
    model
        .and_then(|_| with_it())
        .unwrap_or_else(|| text.to_owned())
}
