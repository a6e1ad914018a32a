//! For every pair of dialects, a translation's powers never exceed its source's.

use super::properties::settings;
use crate::catalog::servers::convert;
use crate::guards::powers::{ToolAccess, excess_tools, lost_server_limit};
use crate::hosts::{Host, adapt, limits, notice, registry};
use crate::model::guard::Slot;
use crate::model::{
    Ability, Access, Definition, Kind, RelPath, Server, ServerLimits, Subagent, Tool, Transport,
};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

const TOOL_NAMES: [&str; 5] = ["read", "drop", "drop_all", "list", "other"];

fn tools() -> impl Strategy<Value = Vec<Tool>> {
    let mut all = Vec::from(Ability::ALL.map(Tool::Whole));
    all.extend([
        Tool::Scoped(Ability::Shell, "git *".into()),
        Tool::Scoped(Ability::Edit, "docs/*".into()),
    ]);
    all.extend(
        [("db", "*"), ("db", "drop"), ("web", "*"), ("*", "*")]
            .map(|(server, tool)| Tool::mcp(server, tool)),
    );
    all.extend(["Bash", "execute", "run_shell_command"].map(|name| Tool::Other(name.into())));
    subsequence(all, 0..6)
}

fn read_subagent(host: &dyn Host, text: &str) -> Subagent {
    match host
        .dialect()
        .unwrap()
        .read(Kind::Subagent, "aide", text.as_bytes())
    {
        Ok(Definition::Subagent(agent)) => agent,
        other => panic!("{text}: {other:?}"),
    }
}

fn hosts_taking(kind: Kind) -> Vec<&'static dyn Host> {
    registry()
        .into_iter()
        .filter(|host| host.dialect().is_some() && host.facts().takes(kind))
        .collect()
}

/// Writes the server and its narrowing settings for a host, and returns the limits that the host reads back from them.
fn limits_in(host: &dyn Host, server: &Server) -> ServerLimits {
    let settings = host.facts().settings.unwrap();
    let (key, path) = (
        settings.servers_key.unwrap(),
        RelPath::from_trusted(settings.files[0]),
    );
    let mut data = json!({ key: { "db": convert(host, server).unwrap().entry } });
    for setting in host.narrow_server(&path, "db", &ToolAccess::of(&server.limits)) {
        let (Slot::Key(keys) | Slot::Item(keys, _)) = &setting.slot else {
            panic!()
        };
        let place = keys.iter().fold(&mut data, |holder, key| &mut holder[key]);
        *place = match setting.slot {
            Slot::Item(..) => Value::from_iter(
                place
                    .as_array()
                    .into_iter()
                    .flatten()
                    .cloned()
                    .chain([setting.value]),
            ),
            _ => setting.value,
        };
    }
    let mut found = limits::of_entry(&data[key]["db"]);
    found.add(
        host.dialect()
            .unwrap()
            .tool_rules("db", &data[key]["db"], &[&data]),
    );
    found
}

proptest! {
    #![proptest_config(settings(300))]

    #[test]
    fn a_subagent_gains_a_tool_only_where_its_host_has_no_key_and_its_prompt_says_so(
        allowed in proptest::option::of(tools()),
        denied in tools(),
        max_turns in proptest::option::of(1_u64..9),
    ) {
        let agent = Subagent { name: "aide".into(), description: "Helps.".into(), prompt: "Look around.\n".into(), allowed, denied, max_turns, ..Subagent::default() };
        for from in hosts_taking(Kind::Subagent) {
            let source = read_subagent(from, &from.write_subagent(&agent).unwrap().text);
            for to in hosts_taking(Kind::Subagent) {
                let translation = adapt::subagent(to, &source).unwrap();
                let copy = read_subagent(to, &translation.text);
                let (id, text) = (to.facts().id, &translation.text);
                let mut excess = excess_tools(&copy, &source);
                let has_more_turns = source.turn_limit().is_some_and(|most| copy.turn_limit().is_none_or(|turns| turns > most));
                if !excess.is_empty() || has_more_turns {
                    prop_assert!(notice::line_in(&copy.prompt).is_some() && !translation.loosened.is_empty(), "{id} gains {excess:?}: {source:?}\n{text}");
                }
                excess.retain(|tool| !matches!(tool, Tool::Whole(Ability::Edit | Ability::Write)));
                let has_no_key = ["augment", "codex", "cursor", "goose", "openhands", "trae"].contains(&id);
                // In some hosts an empty list of tools would grant them all.
                let has_no_list = !translation.loosened.is_empty() && text.contains("tools: []");
                prop_assert!(excess.is_empty() || has_no_key || has_no_list, "{id} gains {excess:?}: {source:?}\n{text}");
            }
        }
    }

    #[test]
    fn a_server_passes_the_check_only_if_no_tool_or_scope_is_more_open(
        rules in proptest::collection::vec((select(vec!["*", "read", "drop", "drop*", "list"]), select(vec![Access::Deny, Access::Ask, Access::Allow])), 0..4),
        has_scopes in any::<bool>(),
    ) {
        let mut limits = ServerLimits { scopes: has_scopes.then(|| vec!["read".into()]), ..ServerLimits::default() };
        limits.add(rules.iter().map(|(pattern, access)| ((*pattern).to_owned(), *access)).collect());
        let transport = Transport::Http { url: "https://example.test/".into(), headers: Vec::new(), sse: false };
        let server = Server { name: "db".into(), transport, limits, cwd: None, client_id: None, has_literal_variable: false, other_keys: Vec::new() };
        for from in hosts_taking(Kind::Mcp) {
            let source = Server { limits: limits_in(from, &server), ..server.clone() };
            for to in hosts_taking(Kind::Mcp) {
                let (copy, facts) = (limits_in(to, &source), to.facts());
                let most = if facts.settings.unwrap().limits.asks_first { Access::Ask } else { Access::Allow };
                let (given, meant) = (ToolAccess::of(&copy), ToolAccess::of(&source.limits));
                let has_more_scopes = source.limits.scopes.is_some() && copy.scopes != source.limits.scopes && !given.is_off();
                let is_wider = has_more_scopes || TOOL_NAMES.iter().any(|tool| given.to(tool).min(most) > meant.to(tool));
                let is_withheld = lost_server_limit(&copy, &source.limits, most == Access::Ask).is_some();
                prop_assert_eq!(is_withheld, is_wider, "{}: {:?} from {:?}", facts.id, copy, source.limits);
                // OpenCode can express every rule, so a server never has to be withheld from it.
                prop_assert!(!is_withheld || facts.id != "opencode", "{:?} from {:?}", copy, source.limits);
            }
        }
    }
}
