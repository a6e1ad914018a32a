//! Host config: mended by `repair`, reported by `check` and `doctor`.

use crate::disk::{Order, read_user_file};
use crate::hosts::skills::{SKILL_FILE, folders_in};
use crate::hosts::{BASELINE_SKILLS, ConfigFile, Host, Mended};
use crate::model::Root;
use crate::model::{Code, Content, Finding, Plan, Privacy, Problem, RelPath, UserChange};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::project::{Inputs, World};

use std::path::Path;

pub const REPAIRED: &str = "repaired";

/// What is wrong with one file, and its bytes if that is to be mended.
fn examine(
    host: &dyn Host,
    shown: &str,
    file: &ConfigFile,
    mends: bool,
    plan: &mut Plan,
) -> Option<Vec<u8>> {
    let Mended {
        bytes,
        repairs,
        remarks,
    } = host
        .mend(file)
        .map_err(|problem| {
            plan.findings
                .push(problem.in_file(Code::HostConfigRefused, shown))
        })
        .ok()?;
    plan.findings.extend(
        remarks
            .into_iter()
            .map(|remark| remark.in_file(Code::HostConfigIgnored, shown)),
    );
    for repair in &repairs {
        if mends {
            plan.messages.push(format!(
                "{shown}:{}: {}: {}.",
                repair.line, repair.cause, repair.fix
            ));
        } else {
            plan.findings.push(
                Problem {
                    fix: "agentlay repair".into(),
                    ..repair.clone()
                }
                .in_file(Code::HostConfigBroken, shown),
            );
        }
    }
    (mends && !repairs.is_empty()).then_some(bytes)
}

fn exists_from(folder: &Path, world: &World, named: &str) -> bool {
    let path = named
        .strip_prefix("~/")
        .zip(world.env.home())
        .map_or_else(|| folder.join(named), |(rest, home)| home.join(rest));
    !matches!(read_user_file(&path), Ok(None))
}

/// Looks at one host's config files in the project. Returns the mended ones, if it `mends`.
fn look_at_project(inputs: &Inputs, host: &dyn Host, mends: bool, plan: &mut Plan) -> Vec<Rewrite> {
    let look = |path: RelPath| {
        let content = inputs
            .draft
            .get(&path)
            .filter(|_| !(inputs.is_excluded(&path) || mends && inputs.is_off_limits(&path)))?;
        let folder = inputs
            .project
            .tree
            .place(&path)
            .parent()
            .under(inputs.project.tree.root());
        let exists = |named: &str| exists_from(&folder, inputs.project.world, named);
        let file = ConfigFile {
            name: path.name(),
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
    host.facts()
        .configs
        .project
        .iter()
        .copied()
        .map(RelPath::from_trusted)
        .filter_map(look)
        .collect()
}

pub fn examine_project(engine: &mut Engine, host: &dyn Host) {
    look_at_project(&engine.inputs, host, false, &mut engine.plan);
}

/// What it cannot mend is left for `examine_project`, since later stages may still change the file.
pub fn mend_project(engine: &mut Engine, host: &dyn Host) -> Result<(), Finding> {
    let mut said = Plan::default();
    for rewrite in look_at_project(&engine.inputs, host, true, &mut said) {
        engine.write(rewrite)?;
    }
    engine.plan.messages.extend(said.messages);
    Ok(())
}

/// Some hosts drop a skill that has a byte order mark, and none reads one in UTF-16.
pub fn mend_skills(engine: &mut Engine) -> Result<(), Finding> {
    let inputs = &engine.inputs;
    let roots = inputs
        .project
        .world
        .hosts
        .iter()
        .flat_map(|host| host.facts().skills.folders)
        .chain(&[BASELINE_SKILLS]);
    let folders = roots.flat_map(|root| folders_in(&inputs.draft, &RelPath::from_trusted(root), 1));
    let paths: Vec<RelPath> = folders
        .map(|(folder, _)| folder.child(SKILL_FILE))
        .filter(|path| !inputs.is_excluded(path))
        .collect();
    save_as_utf8(engine, &paths, "saved as UTF-8 without a byte order mark")
}

/// A file that cannot be decoded stays as it is. Whoever reads it reports that.
pub fn save_as_utf8(engine: &mut Engine, paths: &[RelPath], why: &str) -> Result<(), Finding> {
    for path in paths {
        if let Ok(Some(text)) = engine.inputs.text(path) {
            engine.write(Rewrite::new(
                path,
                text.as_plain_utf8().bytes(),
                Order::Source,
                why,
            ))?;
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
    for path in facts
        .configs
        .personal
        .iter()
        .filter_map(|name| facts.personal_path(&world.env, name))
    {
        let shown = world.env.shorten(&path);
        let (real, before) = match read_user_file(&path) {
            Ok(Some(found)) => found,
            Ok(None) => continue,
            Err(fault) => {
                plan.findings.push(Finding::new(
                    Code::HostConfigRefused,
                    &shown,
                    format!("{shown} {fault}"),
                    "put a readable file there",
                ));
                continue;
            }
        };
        let exists = |named: &str| exists_from(path.parent().unwrap_or(&path), world, named);
        let bytes = examine(
            host,
            &shown,
            &ConfigFile {
                name: &shown,
                root: Root::Home,
                bytes: &before.bytes,
                exists: &exists,
            },
            mends,
            plan,
        );
        // A project at home has this file among its own.
        if let Some(bytes) = bytes.filter(|bytes| {
            !plan.project.iter().any(|change| {
                real.ends_with(change.path.as_str())
                    && change
                        .after
                        .as_ref()
                        .is_some_and(|after| *after.bytes == **bytes)
            })
        }) {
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
