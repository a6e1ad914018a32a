//! Host config: mended by `repair`, reported by `check` and `doctor`.

use super::{Goal, Planner, Project, Request, World};
use crate::disk::{Order, read_user_file};
use crate::hosts::skills::{SKILL_FILE, folders_in};
use crate::hosts::{BASELINE_SKILLS, ConfigFile, Host, Mended, Scope};
use crate::model::{Code, Content, Finding, Plan, Privacy, Problem, RelPath, UserChange};
use crate::patch::text::Text;
use std::path::Path;

pub const REPAIRED: &str = "repaired";

/// What is wrong with one file, and its bytes if that is to be mended.
fn examine(host: &dyn Host, shown: &str, file: &ConfigFile, mends: bool, plan: &mut Plan) -> Option<Vec<u8>> {
    let Mended { bytes, repairs, remarks } =
        host.mend(file).map_err(|problem| plan.findings.push(problem.in_file(Code::HostConfigRefused, shown))).ok()?;
    plan.findings.extend(remarks.into_iter().map(|remark| remark.in_file(Code::HostConfigIgnored, shown)));
    for repair in &repairs {
        if mends {
            plan.news.push(format!("{shown}:{}: {}: {}.", repair.line, repair.cause, repair.fix));
        } else {
            plan.findings.push(
                Problem { fix: "agentlay repair".into(), ..repair.clone() }.in_file(Code::HostConfigBroken, shown),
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

pub(super) fn mend_project(planner: &mut Planner) -> Result<(), Finding> {
    let (world, goal) = (planner.project.world, planner.goal);
    for host in world.hosts.iter().copied() {
        let configs = &host.facts().configs;
        let mends = goal == Goal::Repair || goal == Goal::Init && configs.mended_by_init;
        if goal != Goal::Repair && !(planner.lints() && planner.is_chosen(host)) {
            continue;
        }
        for path in configs.project.iter().copied().map(RelPath::known) {
            let Some(content) = planner.draft.get(&path).filter(|_| !planner.is_excluded(&path)) else { continue };
            let folder = path.parent().under(planner.project.tree.root());
            let file = ConfigFile {
                name: path.name(),
                scope: Scope::Project,
                bytes: &content.bytes,
                exists: &|named| exists_from(&folder, world, named),
            };
            if let Some(bytes) = examine(host, path.as_str(), &file, mends, &mut planner.plan) {
                planner.draft.write(&path, bytes, Order::Derived, REPAIRED)?;
                planner.draft.mask_secrets_in(&path);
            }
        }
    }
    if goal == Goal::Repair { mend_skills(planner) } else { Ok(()) }
}

/// `repair` where agentlay is not set up: the user's host config, and that of the folder if it is a project's.
pub fn without_project(project: &Project, mends_folder: bool) -> Plan {
    let mut planner = Planner::new(project, &Request::new(Goal::Repair, project));
    if mends_folder {
        let refusal = mend_project(&mut planner).err();
        planner.plan.findings.extend(refusal);
    }
    planner.finish()
}

/// Some hosts drop a skill that has a byte order mark, and none reads one in UTF-16.
fn mend_skills(planner: &mut Planner) -> Result<(), Finding> {
    let roots =
        planner.project.world.hosts.iter().flat_map(|host| host.facts().skills.folders).chain(&[BASELINE_SKILLS]);
    for (folder, _) in roots.flat_map(|root| folders_in(&planner.draft, &RelPath::known(root), 1)).collect::<Vec<_>>() {
        let path = folder.child(SKILL_FILE);
        let text = planner.draft.get(&path).and_then(|content| Text::decode(&content.bytes).ok());
        if let Some(text) = text.filter(|_| !planner.is_excluded(&path)) {
            planner.draft.write(
                &path,
                text.as_plain_utf8().bytes(),
                Order::Source,
                "saved as UTF-8 without a byte order mark",
            )?;
        }
    }
    Ok(())
}

/// Plans the repair of the user's own config files.
pub fn mend_personal(world: &World, hosts: impl Iterator<Item = &'static dyn Host>, plan: &mut Plan) {
    hosts.for_each(|host| examine_personal(world, host, true, plan));
}

pub fn examine_personal(world: &World, host: &dyn Host, mends: bool, plan: &mut Plan) {
    let facts = host.facts();
    for path in facts.configs.personal.iter().filter_map(|name| facts.personal_path(&world.env, name)) {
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
            &ConfigFile { name: &shown, scope: Scope::User, bytes: &before.bytes, exists: &exists },
            mends,
            plan,
        );
        // A project at home has this file among its own.
        if let Some(bytes) = bytes.filter(|bytes| {
            !plan.project.iter().any(|change| {
                real.ends_with(change.path.as_str())
                    && change.after.as_ref().is_some_and(|after| *after.bytes == **bytes)
            })
        }) {
            let after = Some(Content { bytes: bytes.into(), ..before });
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
