//! Comparing what a host lets an MCP server do with what the server's own host allows.

use super::{Reader, Review, withheld};
use crate::catalog::policy::{Policy, is_off};
use crate::catalog::{Body, Entry};
use crate::document::json::{members, strings_in};
use crate::guards::powers::{ToolAccess, lost_server_limit};
use crate::hosts::{Dialect, settings_of};
use crate::model::{Access, Code, Finding, Kind, Part, RelPath, ServerLimits, Target};
use crate::produce::narrowing::file_with_server;
use crate::produce::servers::settings_path;
use serde_json::Value;

impl Reader<'_> {
    fn server_entry(&mut self, path: &RelPath, name: &str) -> Option<Value> {
        let inputs = self.inputs;
        let key = settings_of(&inputs.project.world.hosts, path)?
            .1
            .servers_key?;
        let read = || {
            inputs
                .document(path)
                .ok()
                .flatten()
                .map_or(Value::Null, |(_, document)| document.data)
        };
        self.settings.entry(path.clone()).or_insert_with(read)[key]
            .get(name)
            .cloned()
    }

    pub(super) fn review_server(
        &mut self,
        entry: &Entry,
        meant: &ServerLimits,
        review: &mut Review,
    ) -> Option<()> {
        let (facts, name) = (self.host.facts(), &entry.name);
        let owner = entry.owner.filter(|owner| owner.facts().id != facts.id)?;
        let given = file_with_server(self.inputs, self.host, name);
        let path = given.clone().or_else(|| {
            let own = facts
                .settings
                .and_then(|settings| settings_path(self.inputs, &settings));
            own.filter(|path| facts.takes(Kind::Mcp) && self.server_entry(path, name).is_some())
                .or_else(|| {
                    facts
                        .reads_from(owner.facts(), Kind::Mcp)
                        .then(|| entry.path.clone())
                })
        })?;
        let target = Target::new(&path, Part::Server(name.clone()));
        // What is left of a removed server, such as a timeout that the user added, starts nothing.
        let can_start = |entry: &Value| {
            members(entry).any(|(key, _)| {
                ["command", "url"]
                    .iter()
                    .any(|word| key.to_lowercase().contains(word))
            })
        };
        let mut written = self
            .server_entry(&path, name)
            .filter(|entry| given.is_some() || can_start(entry))?;
        // A list of tools in another host's file limits nothing here, unless this host uses the same key.
        while path == entry.path
            && let Some(key) = crate::hosts::limits::ignored_list(facts.settings?.limits, &written)
        {
            written.as_object_mut()?.remove(key)?;
        }
        // A host that asks before each tool does not ask for those that the user has approved in the entry.
        let mut approved = ["autoApprove", "alwaysAllow"]
            .into_iter()
            .flat_map(|key| strings_in(&written[key]));
        let needs_approval = |tool: &str| {
            let access = ToolAccess::of(meant);
            access.to(tool) == Access::Ask
                || tool == "*"
                    && access
                        .exceptions()
                        .iter()
                        .any(|(_, rule)| *rule == Access::Ask)
        };
        let asks_first = facts.settings?.limits.asks_first && !approved.any(needs_approval);
        let mut limits = match facts.settings?.limits.policy_is_partial {
            true => crate::hosts::limits::of_entry(&written),
            false => self.policy.server_limits(name, &written),
        };
        let writer = settings_of(&self.inputs.project.world.hosts, &path)?.1;
        if !facts.settings?.files.contains(&path.as_str())
            && writer.limits.scopes != facts.settings?.limits.scopes
        {
            // A host that reads another host's file ignores the scopes there, unless it spells them the same way.
            limits.scopes = None;
        }
        let is_shut_out = |setting: crate::hosts::guards::Setting| {
            self.inputs
                .is_output(&Target::new(&setting.path, Part::Guard(setting.slot)))
        };
        if is_off(&limits) && !self.inputs.config.gives(Kind::Mcp, name, facts.id) {
            return None;
        }
        if is_off(&limits) && self.host.shut_out_server(name).is_some_and(is_shut_out) {
            review.findings.push(withheld(
                entry,
                self.host,
                &lost_server_limit(&Default::default(), meant, asks_first)?,
            ));
            return None;
        }
        let under_an_agent = |dialect: &dyn Dialect, agent: &Value| {
            let mut own = ServerLimits {
                scopes: limits.scopes.clone(),
                ..crate::hosts::limits::of_entry(&written)
            };
            own.add(dialect.tool_rules_under(name, &self.policy.data(), agent)?);
            lost_server_limit(&own, meant, asks_first)
        };
        let lost = lost_server_limit(&limits, meant, asks_first);
        let Some(lost) = lost.or_else(|| self.lifted_by_an_agent(under_an_agent)) else {
            given.filter(|_| !self.is_the_users(&target))?;
            let lost_under = |policy: &Policy| {
                lost_server_limit(&policy.server_limits(name, &written), meant, asks_first)
            };
            return self.review_in_a_clone(entry, (target, &path), lost_under, review);
        };
        if given.is_none() || self.is_the_users(&target) {
            let message = format!(
                "{} reads this file itself, and runs the server \"{name}\" without {lost}",
                facts.name
            );
            review.findings.push(Finding::new(
                Code::RestrictionLost,
                &path,
                message,
                "limit the server in that host's own settings",
            ));
        } else {
            let mut finding = withheld(entry, self.host, &lost);
            if let Body::Server {
                limited_in: Some(file),
                ..
            } = &entry.body
                && self.inputs.is_private(file)
                && !self.inputs.config.local
            {
                finding.fix = format!(
                    "commit {file}, so that its rule can be shared; or, {}",
                    finding.fix
                );
            }
            let others =
                settings_of(&self.inputs.project.world.hosts, &path).map(|(host, _)| host.facts());
            if let Some(other) = others.filter(|_| {
                facts
                    .settings
                    .is_some_and(|own| !own.files.contains(&path.as_str()))
            }) {
                finding.message += &format!(
                    "; it reads {}'s {path}, so {} does not get the server either",
                    other.name, other.name
                );
            }
            review.withheld.add(target, finding);
        }
        None
    }
}
