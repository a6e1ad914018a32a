//! Two branches that each add a server conflict in every host's settings, though only in our own entries.

use crate::disk::Order;
use crate::document::settings::SettingsFile;
use crate::model::{Finding, Privacy};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::text::conflict;

pub fn join_servers(engine: &mut Engine) -> Result<(), Finding> {
    let project = engine.inputs.project;
    let all = project
        .world
        .hosts
        .iter()
        .filter_map(|host| host.facts().settings.as_ref());
    for (settings, file) in
        all.flat_map(|settings| settings.files.iter().map(move |file| (settings, file)))
    {
        let (Some((path, merged)), Some(key)) = (
            project.lock.settings.get_key_value(*file),
            settings.servers_key,
        ) else {
            continue;
        };
        let Ok(Some(text)) = engine.inputs.text(path) else {
            continue;
        };
        let Some(line) = conflict::first_line(&text.lf) else {
            continue;
        };
        let conflicted = SettingsFile {
            format: settings.format,
            key,
            text: text.lf.clone(),
        };
        if let Some(joined) = conflicted
            .resolved(&merged.servers.keys().cloned().collect())
            .filter(|_| !engine.inputs.is_excluded(path))
        {
            let rewrite = Rewrite::new(
                path,
                text.encode(&joined),
                Order::Derived,
                "the servers of both branches",
            );
            engine.write(Rewrite {
                privacy: Privacy::MayHoldSecrets,
                ..rewrite
            })?;
            engine.drift(Finding::merge_conflict(path, line));
        }
    }
    Ok(())
}
