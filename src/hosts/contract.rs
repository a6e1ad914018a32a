//! Contract tests that every host must pass. They cover a new host as soon as it is in the registry.

use super::*;

use crate::document::toml;
use crate::model::Root;
use crate::model::{Ability, Env, RelPath, Tool, Transport, Trigger};
use crate::testing::properties::{TOML, settings, text_of};
use proptest::prelude::*;

const WORDS: &[&str] = &[
    "go ",
    "größe",
    "\n",
    "\n\n",
    ": ",
    "\"",
    "'",
    "# ",
    "\\",
    "$ARGUMENTS ",
    " $0 ",
    " @a.md ",
    " !`ls` ",
    "{",
    "}",
    "---",
];
const MENDABLE: &[&str] = &[
    "model_provider = “openai”\n",
    "[features]\nmodel = 'm'\n",
    "[tui]\nanimations = \"true\"\n",
    "[mcp_servers.a]\ncommand = 'a'\n[mcp_servers.a]\ncommand = 'a'\n",
];
const AWKWARD: &str = "Say: \"no\" # 'never'\n\\ '''\"\"\"";

#[test]
fn ids_are_unique_and_each_marker_detects_its_host() {
    let hosts = registry();
    for facts in hosts.iter().map(|host| host.facts()) {
        assert_eq!(
            hosts
                .iter()
                .filter(|other| other.facts().id == facts.id)
                .count(),
            1
        );
        assert!(
            !facts.name.is_empty()
                && !facts.program.is_empty()
                && facts.id.chars().all(|c| c.is_ascii_lowercase() || c == '-')
        );
        assert!(
            facts
                .own_paths
                .iter()
                .all(|path| RelPath::parse(path).is_some_and(|parsed| parsed.as_str() == *path))
        );
        for (name, value) in facts
            .markers
            .iter()
            .map(|marker| marker.split_once('=').unwrap_or((marker, "1")))
        {
            let env = Env::new([(name.into(), value.into())]);
            assert_eq!(
                detect(&hosts, None, None, &env, |_| false)
                    .host
                    .map(|host| host.facts().id),
                Some(facts.id)
            );
            assert!(is_run_by_an_agent(&hosts, &env));
        }
    }
}

#[test]
fn translations_parse_back_and_a_read_only_agent_stays_so_or_says_not() {
    let allowed = Some(vec![Tool::Whole(Ability::Read)]);
    let agent = Subagent {
        name: "../A b".into(),
        description: AWKWARD.into(),
        prompt: AWKWARD.into(),
        allowed,
        ..Subagent::default()
    };
    let command = Command {
        name: "ns/go".into(),
        description: Some(AWKWARD.into()),
        prompt: AWKWARD.into(),
        ..Command::default()
    };
    for host in registry() {
        assert_eq!(
            host.write_subagent(&agent).is_some(),
            host.facts().subagents.is_some()
        );
        for Translation {
            file,
            text,
            loosened,
            ..
        } in host
            .write_subagent(&agent)
            .into_iter()
            .chain(host.write_command(&command))
        {
            let page = Page::parse(text.as_bytes());
            let is_bare = host
                .facts()
                .whole()
                .commands
                .is_some_and(|entries| entries.format.no_front_matter);
            if (is_bare || host.facts().only_read.contains(&Kind::Command))
                && file.starts_with("ns")
            {
                continue;
            }
            let description = if file.ends_with(".toml") {
                toml::parse(&text).unwrap()["description"].clone()
            } else {
                page.fields["description"].clone()
            };
            assert_eq!(description, AWKWARD, "{text}");
            let kind = if file.starts_with("ns") {
                Kind::Command
            } else {
                Kind::Subagent
            };
            let written = ConfigFile {
                path: &file,
                root: Root::Project,
                bytes: text.as_bytes(),
                exists: &|_| true,
            };
            assert!(
                !file.contains("..") && host.rejects_entry(kind, &written).is_none(),
                "{text}"
            );
            let is_a_subagent = !file.starts_with("ns");
            let keeps_its_limits = !is_a_subagent
                || ["tools:", "permission:", "enabled_tools ="]
                    .iter()
                    .any(|key| text.contains(key));
            assert_eq!(loosened.is_empty(), keeps_its_limits, "{text}");
            let granted = text
                .lines()
                .filter(|line| !line.ends_with(": deny"))
                .collect::<String>()
                .to_lowercase();
            assert!(
                !["write", "edit", "replace"]
                    .iter()
                    .any(|tool| granted.contains(tool)),
                "{text}"
            );
        }
    }
}

/// At home, a path that does not start with a dot is taken as relative to the root of the file system.
#[test]
fn each_personal_place_is_in_a_hidden_folder_at_home() {
    let env = Env::new([("HOME".into(), "/home".into())]);
    for host in personal::registry(&env, &registry(), false).0 {
        let facts = host.facts();
        let mut places = [facts.own_paths, facts.skills.folders, facts.configs.project].concat();
        places.extend(
            Kind::ALL
                .into_iter()
                .filter_map(|kind| Some(facts.entry_folder(kind)?.folder)),
        );
        assert!(
            places.iter().all(|place| place.starts_with('.')),
            "{}: {places:?}",
            facts.id
        );
    }
}

#[test]
fn a_servers_variable_stays_a_reference() {
    let transport = Transport::Stdio {
        command: "run".into(),
        args: Vec::new(),
        env: vec![("KEY".into(), "${TOKEN}".into())],
    };
    let server = Server {
        cwd: None,
        client_id: None,
        has_literal_variable: false,
        limits: Default::default(),
        name: "s".into(),
        transport,
        other_keys: Vec::new(),
    };
    for host in registry() {
        let entry = match host.write_server(&server) {
            Ok((entry, _)) => entry.to_string(),
            Err(cause) => {
                let settings = host.facts().whole().settings;
                assert!(
                    settings
                        .is_none_or(|settings| settings.variable.is_none()
                            && !settings.inherits_environment),
                    "{cause}"
                );
                continue;
            }
        };
        assert!(entry.contains("TOKEN"), "{entry}");
        assert!(!entry.contains(adapt::LITERAL_DOLLAR), "{entry}");
    }
}

#[test]
fn the_neutral_prose_names_no_hosts_tools_and_stays_short() {
    let payload = crate::project::Payload::embedded();
    let names = [
        "claude",
        "codex",
        "gemini",
        "opencode",
        "copilot",
        "`agent`",
        "`task`",
        "`bash`",
        "`read`",
        "`edit`",
        "spawn_agent",
        "sendmessage",
        "todowrite",
    ];
    let ask_tools: Vec<String> = registry()
        .iter()
        .filter_map(|host| host.facts().ask_tool)
        .map(|tool| format!("`{}`", tool.to_lowercase()))
        .collect();
    for (path, text) in payload
        .files
        .iter()
        .filter(|(path, _)| !path.contains("/runtimes/"))
    {
        let named = names
            .into_iter()
            .chain(ask_tools.iter().map(String::as_str))
            .find(|name| text.to_lowercase().contains(name));
        assert!(
            named.is_none() && text.lines().count() < 120,
            "{path}: {named:?}"
        );
    }
    assert!(crate::document::blocks::guide(&payload.guide(&payload.skill_names())).len() < 1500);
}

proptest! {
    #![proptest_config(settings(3000))]

    #[test]
    fn each_dialect_reads_back_what_it_wrote_apart_from_named_losses(
        words in text_of(WORDS, 8),
        description in text_of(&["go", " ", ": ", "\"", "'", "# ", "é"], 5),
        abilities in proptest::option::of(proptest::sample::subsequence(vec![Ability::Read, Ability::Edit, Ability::Write, Ability::Shell], 0..=4)),
    ) {
        let prompt = format!("Do {words}.\n");
        let description = format!("A {description}.");
        let allowed = abilities.map(|abilities| abilities.into_iter().map(Tool::Whole).collect());
        let agent = Subagent { name: "scout".into(), description: description.clone(), prompt: prompt.clone(), allowed, ..Subagent::default() };
        let command = Command { name: "go".into(), description: Some(description), prompt: prompt.clone(), ..Command::default() };
        let rule = Rule { name: "api".into(), trigger: Trigger::Paths(vec!["**/*.ts".into(), "a/**".into()]), text: prompt.clone(), ..Rule::default() };
        for (host, dialect) in registry().into_iter().filter_map(|host| Some((host, host.dialect()?))) {
            let written = [(Kind::Subagent, adapt::subagent(host, &agent)), (Kind::Command, adapt::command(host, &command)), (Kind::Rule, host.write_rule(&rule))];
            for (kind, translation) in written.into_iter().filter(|(kind, _)| host.facts().takes(*kind)) {
                let Translation { text, lost, loosened, .. } = translation.unwrap();
                let read = dialect.read(kind, "scout", text.as_bytes()).unwrap();
                // A host that expands no placeholders needs no escapes.
                let is_plain = host.facts().commands.is_some_and(|entries| entries.format.prompt == PromptSyntax::Plain);
                let is_unescaped = is_plain && read.text().trim() == prompt.replace("\\$ARGUMENTS", "$ARGUMENTS").trim();
                prop_assert!(super::notice::removed(read.text()).trim() == prompt.trim() || is_unescaped || !lost.is_empty(), "{text}");
                match read {
                    Definition::Subagent(read) => {
                        let can = |agent: &Subagent| [Ability::Read, Ability::Edit, Ability::Write, Ability::Shell].map(|ability| agent.can(ability));
                        let has_fewer = can(&read).iter().zip(can(&agent)).all(|(has, may)| may || !has) && !lost.is_empty();
                        prop_assert!(read.description == agent.description && (can(&read) == can(&agent) || has_fewer || !loosened.is_empty()), "{text}");
                    }
                    Definition::Command(read) => prop_assert!(read.description == command.description || lost.iter().any(|loss| loss == "its description"), "{text}"),
                    Definition::Rule(read) => prop_assert_eq!(&read.trigger, &rule.trigger),
                }
            }
        }
    }

    #[test]
    fn each_dialect_reads_back_a_server(word in text_of(&["a", " ", "\"", "\\", "é", "\n", "!", "$ "], 5), is_remote in any::<bool>()) {
        for (host, dialect) in registry().into_iter().filter_map(|host| Some((host, host.dialect()?))) {
            // Kilo takes no variable, and Kimi takes only a bearer token.
            let id = host.facts().id;
            let Some(settings) = host.facts().settings.filter(|settings| settings.servers_key.is_some()) else { continue };
            let has_no_variable = host.facts().code.is_none() && settings.variable.is_none();
            let token = if has_no_variable || id == "kilo" || id == "kimi" && !is_remote { "t" } else { "${T}" };
            let transport = match is_remote {
                true if settings.takes_no_headers => Transport::Http { url: "https://localhost".into(), headers: Vec::new(), sse: false },
                true => Transport::Http { url: "https://localhost".into(), headers: vec![("Authorization".into(), format!("Bearer {token}")), ("X".into(), word.clone())], sse: false },
                false => Transport::Stdio { command: "run".into(), args: vec![word.clone()], env: vec![("A".into(), word.clone()), ("T".into(), token.into())] },
            };
            let server = Server { name: "s".into(), transport, limits: Default::default(), cwd: None, client_id: None, has_literal_variable: false, other_keys: Vec::new() };
            if !settings.active_words.iter().any(|active| word.contains(active)) {
                prop_assert_eq!(dialect.read_server("s", &host.write_server(&server).unwrap().0), Ok(server.clone()));
            }
        }
    }

    #[test]
    fn any_mix_of_faults_with_one_right_answer_is_mended(faults in proptest::sample::subsequence(MENDABLE, 1..=MENDABLE.len())) {
        let text = format!("# c\n{}", faults.concat());
        let file = ConfigFile { path: "config.toml", root: Root::Home, bytes: text.as_bytes(), exists: &|_| true };
        let mended = codex::Codex.mend(&file).unwrap();
        prop_assert!(mended.repairs.len() >= faults.len() && String::from_utf8_lossy(&mended.bytes).contains("# c\n"));
        prop_assert!(toml::parse(std::str::from_utf8(&mended.bytes).unwrap()).is_ok());
    }

    #[test]
    fn mending_never_panics_keeps_comments_and_needs_no_second_run(text in text_of(TOML, 14)) {
        for host in registry() {
            let Some(name) = host.facts().configs.project.first() else { continue };
            let mend = |bytes: &[u8]| host.mend(&ConfigFile { path: name, root: Root::Home, bytes, exists: &|_| true });
            if let Ok(mended) = mend(text.as_bytes()) {
                prop_assert_eq!(mended.repairs.is_empty(), mended.bytes == text.as_bytes());
                prop_assert_eq!(String::from_utf8_lossy(&mended.bytes).matches("# c").count(), text.matches("# c").count());
                prop_assert_eq!(mend(&mended.bytes).map(|again| again.repairs), Ok(Vec::new()));
            }
        }
    }
}
