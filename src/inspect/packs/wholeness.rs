//! Finding the entries of a managed pack that the project prevents from reaching the hosts.

use crate::catalog::policy::Policy;
use crate::catalog::{Body, Entry};
use crate::hosts::{Host, slug};
use crate::inspect::availability::Reader;
use crate::inspect::listing::Reason;
use crate::model::Definition;
use crate::model::Trigger;
use crate::model::{CONFIG_PATH, Callers, Code, Finding, Kind, Part, RelPath, Target, words};
use crate::produce::entries::translate;
use crate::project::Inputs;
use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};

const UNDO_EXCLUDE: &str = "take that out of `exclude`, then run `agentlay sync`";

/// A file, a cause and a fix. The cause follows the entry's name in the message.
type Lapse = (String, String, String);

fn lapse(path: impl ToString, cause: impl Into<String>, fix: impl Into<String>) -> Option<Lapse> {
    Some((path.to_string(), cause.into(), fix.into()))
}

/// The files through which a host gets an entry.
fn ways_to(host: &dyn Host, entry: &Entry) -> Vec<RelPath> {
    let facts = host.facts();
    match &entry.body {
        Body::Skill(_) => Vec::from_iter(facts.skill_copies().into_iter().map(|folder| {
            RelPath::from_trusted(folder)
                .child(&entry.name)
                .child(entry.path.name())
        })),
        Body::Defined(_)
            if entry
                .owner
                .is_some_and(|owner| facts.reads_from(owner.facts(), entry.kind)) =>
        {
            Vec::new()
        }
        Body::Defined(definition) => match translate(host, definition) {
            Some((path, _)) => vec![path],
            None if entry.kind == Kind::Rule => Vec::from_iter(
                facts
                    .reads()
                    .first()
                    .map(|name| RelPath::from_trusted(name)),
            ),
            None => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Returns a file that the project has added to a pack's skill. Such a file can change the skill, or switch it off.
fn added_file(inputs: &Inputs, entry: &Entry) -> Option<RelPath> {
    let folder = Some(entry.path.parent()).filter(|_| entry.kind == Kind::Skill)?;
    // A folder that cannot be listed is reported where the skill is copied.
    let names = inputs.draft.files_below(&folder).ok()?;
    let files = names
        .iter()
        .filter(|name| !crate::catalog::skills::is_cache(inputs, &folder, name));
    files.map(|name| folder.child(name)).find(|path| {
        !inputs.is_pinned(path) && !inputs.is_derived(path) && !inputs.is_private(path)
    })
}

/// Returns a script of a pack's skill that is no longer executable.
fn disabled_script<'t>(inputs: &Inputs, pack: &str, targets: &[&'t Target]) -> Option<&'t RelPath> {
    let pin = inputs.project.ledger().pins.packs.get(pack)?;
    let index = LazyCell::new(|| inputs.project.tree.git.run_bits_apart_from_the_disk());
    let is_executable = |path: &RelPath| match &*index {
        Some(index) => index.get(path).copied(),
        None => Some(inputs.draft.get(path)?.executable || cfg!(windows)),
    };
    let mut paths = targets.iter().map(|target| &target.path);
    paths.find(|path| pin.scripts.contains(*path) && is_executable(path) == Some(false))
}

fn ignored_copy(inputs: &Inputs, entry: &Entry) -> Option<Lapse> {
    inputs.chosen.iter().find_map(|host| {
        let path = ways_to(*host, entry)
            .into_iter()
            .find(|path| inputs.is_private(path))?;
        let cause = format!(
            "does not reach {} in a clone, because git ignores this file",
            host.facts().name
        );
        lapse(path, cause, "take it out of .gitignore, and commit it")
    })
}

fn kept_from_a_host(
    inputs: &Inputs,
    policies: &[Policy],
    readers: &[Reader],
    entry: &Entry,
    namesakes: &[&Entry],
) -> Option<Lapse> {
    if let Some(other) = namesakes
        .iter()
        .find(|other| other.path != entry.path && !inputs.is_private(&other.path))
    {
        return lapse(
            &other.path,
            "is displaced by this entry of the same name",
            "rename or delete this one",
        );
    }
    if let Some(file) = added_file(inputs, entry) {
        return lapse(
            file,
            "has this file, which is not in the pack",
            "delete the file, and run `agentlay sync`",
        );
    }
    let switches_it_off = |policy: &Policy| match &entry.body {
        Body::Skill(_) => {
            policy.skill_callers(&entry.name) != Callers::Anyone || policy.has_skills_off()
        }
        Body::Defined(Definition::Subagent(agent)) => {
            let mut agent = agent.clone();
            policy.confine(&mut agent);
            agent.is_switched_off
        }
        _ => false,
    };
    if matches!(entry.body, Body::SwitchedOff) || policies.iter().any(switches_it_off) {
        return lapse(
            &entry.path,
            "is switched off in the project's settings",
            "take that setting out",
        );
    }
    if let Some(host) = inputs.chosen.iter().find(|host| {
        !inputs
            .config
            .gives(entry.kind, &entry.name, host.facts().id)
    }) {
        return lapse(
            CONFIG_PATH,
            format!(
                "is kept from {} by its table under `entries`",
                host.facts().name
            ),
            "take `only` and `except` out of that table",
        );
    }
    if let Some(owner) = entry.owner.filter(|owner| !inputs.is_source(*owner)) {
        let id = owner.facts().id;
        return lapse(
            CONFIG_PATH,
            format!("reaches no other host, because `from` lacks {id}"),
            format!("agentlay init --from +{id}"),
        );
    }
    let excluded = inputs.chosen.iter().find_map(|host| {
        let path = ways_to(*host, entry)
            .into_iter()
            .find(|path| inputs.is_excluded(path))?;
        lapse(
            CONFIG_PATH,
            format!(
                "does not reach {}, because `exclude` covers {path}",
                host.facts().name
            ),
            UNDO_EXCLUDE,
        )
    });
    excluded.or_else(|| readers.iter().find_map(|reader| unheard(reader, entry)))
}

/// Reports a rule that the host does not load. The host may load another file instead of the mirror, truncate the
/// mirror, or be configured to skip the rule.
fn unheard(reader: &Reader, entry: &Entry) -> Option<Lapse> {
    let Body::Defined(Definition::Rule(rule)) = &entry.body else {
        return None;
    };
    let (lack, facts) = (reader.lacks(entry, &[])?, reader.host.facts());
    if rule.trigger != Trigger::Always && lack.reason != Reason::SwitchedOff {
        return None;
    }
    lapse(
        &entry.path,
        format!("is not loaded by {}", facts.name),
        format!(
            "run `agentlay sync`; if that is not enough, `agentlay explain {}` shows what keeps it out",
            facts.id
        ),
    )
}

/// One finding for each entry that is missing, excluded or displaced.
pub fn lapses(inputs: &Inputs, entries: &[Entry], pack: &str, code: Code) -> Vec<Finding> {
    let pins = &inputs.project.ledger().pins;
    let mut files: BTreeMap<&str, Vec<&Target>> = BTreeMap::new();
    for (target, pin) in pins.of_pack(pack) {
        files
            .entry(pin.entry().unwrap_or_default())
            .or_default()
            .push(target);
    }
    for id in pins
        .packs
        .get(pack)
        .iter()
        .flat_map(|pin| pin.entries.keys())
    {
        if !crate::model::pack::needs_consent(id) {
            files.entry(id).or_default();
        }
    }
    let mut by_name: HashMap<(&str, String), Vec<&Entry>> = HashMap::new();
    for entry in entries {
        by_name
            .entry((entry.kind.name(), slug(&entry.name)))
            .or_default()
            .push(entry);
        // A skill overrides a command of the same name.
        if entry.kind == Kind::Skill {
            by_name
                .entry((Kind::Command.name(), slug(&entry.name)))
                .or_default()
                .push(entry);
        }
    }
    let policies = Vec::from_iter(
        inputs
            .chosen
            .iter()
            .map(|host| Policy::as_written(inputs, *host)),
    );
    let readers = Vec::from_iter(
        inputs
            .chosen
            .iter()
            .map(|host| Reader::in_every_clone(inputs, *host)),
    );
    let lapse_of = |id: &str, targets: &[&Target]| {
        let (kind, name) = id.split_once(':')?;
        let namesakes = by_name
            .get(&(kind, slug(name)))
            .map_or(&[][..], Vec::as_slice);
        let is_excluded = Kind::named(kind).is_some_and(|kind| inputs.excludes_entry(kind, name));
        let install = format!("agentlay add {pack} --only {}", words::shell_word(id));
        if is_excluded
            || targets
                .iter()
                .any(|target| inputs.is_excluded(&target.path))
        {
            return lapse(
                CONFIG_PATH,
                "is excluded",
                format!("take it out of `exclude`, then run `{install}`"),
            );
        }
        if targets.is_empty() {
            return match namesakes.first() {
                Some(other) => lapse(
                    &other.path,
                    "is displaced by this entry of the same name",
                    format!("rename or delete this one, then run `{install}`"),
                ),
                None => lapse(CONFIG_PATH, "is not installed", install),
            };
        }
        if let Some(script) = disabled_script(inputs, pack, targets) {
            let path = words::shell_path(script.as_str());
            return lapse(
                script,
                "has this script, which is no longer executable",
                format!("chmod +x {path} && git add --chmod=+x {path}"),
            );
        }
        let is_its_own = |entry: &&&Entry| {
            targets
                .iter()
                .any(|target| target.path == entry.path && target.part == Part::File)
        };
        let entry = namesakes.iter().find(is_its_own)?;
        // A team may ignore generated files, but a policy must hold in a fresh clone too.
        let in_a_clone = || (code == Code::PolicyViolated).then(|| ignored_copy(inputs, entry))?;
        kept_from_a_host(inputs, &policies, &readers, entry, namesakes).or_else(in_a_clone)
    };
    let finding = |(id, targets): (&&str, &Vec<&Target>)| {
        let (path, cause, fix) = lapse_of(id, targets)?;
        Some(Finding::new(
            code,
            path,
            format!("{id} of the managed pack {pack} {cause}"),
            fix,
        ))
    };
    files.iter().filter_map(finding).collect()
}
