//! Problems in the hosts' config files, which `repair` mends and which `check` and `doctor` report.

use crate::catalog::verdicts;
use crate::disk::{Order, read_user_file};
use crate::hosts::Remark;
use crate::hosts::skills::{SKILL_FILE, folders_in};
use crate::hosts::{BASELINE_SKILLS, ConfigFile, Host};
use crate::model::{Code, Content, Finding, Plan, Privacy, Problem, RelPath, Root, UserChange};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::project::{Inputs, World};
use crate::text::Text;
use crate::text::front_matter::Page;
use std::path::Path;

pub const REPAIRED: &str = "repaired";
const MAX_ROUNDS: usize = 3;

/// Reports the parts of a file that a host ignores. With `mends`, corrects those that have only one possible correction
/// instead, and returns the new bytes.
fn settle_remarks(
    shown: &str,
    bytes: &[u8],
    remarks: Vec<Remark>,
    mends: bool,
    plan: &mut Plan,
) -> Option<Vec<u8>> {
    let can_mend = mends && remarks.iter().any(|remark| remark.edit.is_some());
    let text = can_mend.then(|| Text::decode(bytes).ok()).flatten();
    let mended = text.map(|text| text.encode(&Remark::apply(&remarks, &text.lf)));
    for Remark { problem, edit } in remarks {
        if edit.is_some() && mended.is_some() {
            plan.messages.push(format!(
                "{shown}:{}: {}: corrected it, so it now takes effect.",
                problem.line, problem.cause
            ));
        } else {
            plan.findings
                .push(Remark { problem, edit }.into_finding(shown));
        }
    }
    mended
}

/// Reports what is wrong with one config file. With `mends`, returns the mended bytes if anything was mended.
fn examine(
    host: &dyn Host,
    shown: &str,
    file: &ConfigFile,
    mends: bool,
    plan: &mut Plan,
) -> Option<Vec<u8>> {
    let refuse = |problem: Problem| {
        plan.findings
            .push(problem.in_file(Code::HostConfigRefused, shown))
    };
    let mended = host.mend(file).map_err(refuse).ok()?;
    for Problem { line, cause, fix } in &mended.repairs {
        if mends {
            plan.messages
                .push(format!("{shown}:{line}: {cause}: {fix}."));
        } else {
            plan.findings.push(
                Finding::new(Code::HostConfigBroken, shown, cause, "agentlay repair").at(*line),
            );
        }
    }
    let touched_up = settle_remarks(shown, &mended.bytes, mended.remarks, mends, plan);
    touched_up.or((mends && !mended.repairs.is_empty()).then_some(mended.bytes))
}

fn exists_from(folder: &Path, world: &World, named: &str) -> bool {
    let path = named
        .strip_prefix("~/")
        .zip(world.env.home())
        .map_or_else(|| folder.join(named), |(rest, home)| home.join(rest));
    !matches!(read_user_file(&path), Ok(None))
}

/// Examines one host's config files in the project. With `mends`, returns the rewrites that mend them.
fn look_at_project(inputs: &Inputs, host: &dyn Host, mends: bool, plan: &mut Plan) -> Vec<Rewrite> {
    let look = |path: RelPath| {
        let content = inputs.draft.get(&path)?;
        if inputs.is_excluded(&path) || mends && inputs.is_off_limits(&path) {
            return None;
        }
        let tree = &inputs.project.tree;
        let folder = tree.place(&path).parent().under(tree.root());
        let exists = |named: &str| exists_from(&folder, inputs.project.world, named);
        let file = ConfigFile {
            path: path.as_str(),
            root: inputs.root,
            bytes: &content.bytes,
            exists: &exists,
        };
        let bytes = examine(host, path.as_str(), &file, mends, plan)?;
        Some(Rewrite {
            privacy: Privacy::MayHoldSecrets,
            ..Rewrite::new(&path, bytes, Order::Derived, REPAIRED)
        })
    };
    let names = host.facts().configs.project.iter();
    names
        .flat_map(|name| inputs.files_named(name))
        .filter_map(look)
        .collect()
}

pub fn examine_project(engine: &mut Engine, host: &dyn Host) {
    look_at_project(&engine.inputs, host, false, &mut engine.plan);
}

/// Mends one host's config files in the project. What cannot be mended is left for `examine_project` to report, since
/// later stages may still change the file.
pub fn mend_project(engine: &mut Engine, host: &dyn Host) -> Result<(), Finding> {
    let mut said = Plan::default();
    // One correction can reveal the next, as when a hook's event gets its right name.
    for _ in 0..MAX_ROUNDS {
        let rewrites = look_at_project(&engine.inputs, host, true, &mut said);
        if rewrites.is_empty() {
            break;
        }
        for rewrite in rewrites {
            engine.write(rewrite)?;
        }
    }
    engine.plan.messages.extend(said.messages);
    Ok(())
}

/// Mends the keys and names that a host ignores in the user's own entries.
pub fn mend_entries(engine: &mut Engine) -> Result<(), Finding> {
    for entry in engine.entries().iter() {
        let (inputs, path) = (&engine.inputs, &entry.path);
        let is_the_users = inputs.ledger.of_file(path).is_none() && !inputs.is_off_limits(path);
        let Some(file) = inputs.draft.get(path).filter(|_| is_the_users) else {
            continue;
        };
        let (mut bytes, mut said) = (file.bytes.to_vec(), Plan::default());
        // As in a config, one correction can reveal the next. What the last round leaves is reported.
        for _ in 0..MAX_ROUNDS {
            said.findings.clear();
            let remarks = verdicts::remarks_on(inputs, entry.kind, path, &Page::parse(&bytes));
            match settle_remarks(path.as_str(), &bytes, remarks, true, &mut said) {
                Some(mended) => bytes = mended,
                None => break,
            }
        }
        engine.plan.messages.extend(said.messages);
        engine.plan.findings.extend(said.findings);
        if *bytes != *file.bytes {
            engine.write(Rewrite::new(path, bytes, Order::Source, REPAIRED))?;
        }
    }
    Ok(())
}

/// Saves each `SKILL.md` as plain UTF-8. Some hosts drop a skill that has a byte order mark, and none reads UTF-16.
pub fn mend_skills(engine: &mut Engine) -> Result<(), Finding> {
    let inputs = &engine.inputs;
    let hosts = inputs.project.world.hosts.iter();
    let roots = hosts.flat_map(|host| host.facts().skills.folders);
    let roots = roots.chain(&[BASELINE_SKILLS]);
    let folders = roots.flat_map(|root| folders_in(&inputs.draft, &RelPath::from_trusted(root), 1));
    let paths: Vec<RelPath> = folders
        .map(|(folder, _)| folder.child(SKILL_FILE))
        .filter(|path| !inputs.is_excluded(path))
        .collect();
    save_as_utf8(engine, &paths, "saved as UTF-8 without a byte order mark")
}

/// Saves the files as plain UTF-8. A file that cannot be decoded is skipped, and is reported by the code that reads it.
pub fn save_as_utf8(engine: &mut Engine, paths: &[RelPath], why: &str) -> Result<(), Finding> {
    for path in paths {
        if let Ok(Some(text)) = engine.inputs.text(path) {
            let bytes = text.as_plain_utf8().bytes();
            engine.write(Rewrite::new(path, bytes, Order::Source, why))?;
        }
    }
    Ok(())
}

/// Plans the repair of the user's own config files.
pub fn mend_personal(
    world: &World,
    hosts: impl Iterator<Item = &'static dyn Host>,
    plan: &mut Plan,
) {
    hosts.for_each(|host| examine_personal(world, host, true, plan));
}

pub fn examine_personal(world: &World, host: &dyn Host, mends: bool, plan: &mut Plan) {
    let facts = host.facts();
    let names = facts.configs.personal.iter();
    for path in names.filter_map(|name| facts.personal_path(&world.env, name)) {
        let shown = world.env.shorten(&path);
        let (real, before) = match read_user_file(&path) {
            Ok(Some(found)) => found,
            Ok(None) => continue,
            Err(fault) => {
                let message = format!("{shown} {fault}");
                let fix = "put a readable file there";
                let refusal = Finding::new(Code::HostConfigRefused, &shown, message, fix);
                plan.findings.push(refusal);
                continue;
            }
        };
        let exists = |named: &str| exists_from(path.parent().unwrap_or(&path), world, named);
        let file = ConfigFile {
            path: &shown,
            root: Root::Home,
            bytes: &before.bytes,
            exists: &exists,
        };
        let Some(bytes) = examine(host, &shown, &file, mends, plan) else {
            continue;
        };
        // Under `--global` this file is also a project file, so the plan may already have the same repair.
        let is_planned = plan.project.iter().any(|change| {
            let after = change.after.as_ref();
            real.ends_with(change.path.as_str())
                && after.is_some_and(|after| *after.bytes == *bytes)
        });
        if !is_planned {
            let after = Some(Content {
                bytes: bytes.into(),
                ..before
            });
            plan.user.push(UserChange {
                path: real,
                before: Some(before),
                after,
                why: REPAIRED.into(),
                privacy: Privacy::MayHoldSecrets,
            });
        }
    }
}
