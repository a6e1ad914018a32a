//! Reading a pack's files. Symlinks are never followed out of the pack.

use crate::disk::{Mode, Snapshot};
use crate::document::json::Json;
use crate::hosts::{BASELINE_SKILLS, Host, Hosts};
use crate::model::{Bytes, Code, Error, ErrorCode, Finding, RelPath, Root};
use crate::project::Project;
use crate::text::Text;
use serde_json::Value;
use std::cell::Cell;

const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 100 << 20;
pub(super) const MAX_LINK_HOPS: usize = 8;

pub struct Reader<'a> {
    pub snapshot: &'a Snapshot,
    /// The pack's folder in the snapshot.
    pub base: RelPath,
    pub(super) hosts: &'a Hosts,
    /// Where the entries are to be installed.
    pub(super) root: Root,
    /// The folder in which the skills are to be installed.
    pub skills: RelPath,
    /// The project into which the entries are to be installed, if there is one.
    pub project: Option<&'a Project<'a>>,
    /// How many files and bytes the entries so far would install.
    taken: Cell<(usize, u64)>,
}

impl<'a> Reader<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        hosts: &'a Hosts,
        root: Root,
        path: &str,
    ) -> Result<Self, Error> {
        let base = RelPath::parse(path)
            .filter(|base| base.is_root() || snapshot.below(base).next().is_some());
        let base = base.ok_or_else(|| {
            let message = format!("the pack has no folder {path}");
            Error::new(ErrorCode::PackUnavailable, message)
        })?;
        Ok(Self {
            snapshot,
            base,
            hosts,
            root,
            skills: RelPath::from_trusted(BASELINE_SKILLS),
            project: None,
            taken: Cell::default(),
        })
    }

    pub(super) fn host(&self, id: &str) -> Option<&'static dyn Host> {
        let mut hosts = self.hosts.iter().copied();
        hosts.find(|host| host.facts().id == id)
    }

    pub(super) fn mode(&self, path: &RelPath) -> Option<Mode> {
        self.snapshot.files.get(path).map(|blob| blob.mode)
    }

    pub(super) fn has_file(&self, path: &RelPath) -> bool {
        self.mode(path).is_some()
    }

    pub(super) fn has_folder(&self, path: &RelPath) -> bool {
        self.snapshot.below(path).next().is_some()
    }

    /// Returns the paths in a folder that match a pattern. A pattern without a wildcard is returned even if it does not
    /// exist.
    pub(super) fn matching(&self, folder: &RelPath, pattern: &str) -> Vec<RelPath> {
        let Some(star) = pattern.find('*') else {
            return Vec::from_iter(folder.join(pattern));
        };
        let (start, rest) = pattern.split_at(pattern[..star].rfind('/').map_or(0, |at| at + 1));
        let below = folder
            .join(start)
            .into_iter()
            .flat_map(|outer| self.snapshot.below(&outer));
        let named =
            below.filter(|(name, _)| crate::guards::glob::covers(rest.trim_end_matches('/'), name));
        named.map(|(_, path)| path.clone()).collect()
    }

    /// Resolves symlinks within the snapshot. The resulting path need not exist.
    pub(super) fn resolve(&self, path: &RelPath) -> Result<Option<RelPath>, Error> {
        let mut path = path.clone();
        for _ in 0..MAX_LINK_HOPS {
            let is_a_link = |outer: &RelPath| self.mode(outer) == Some(Mode::Link);
            let Some(link) = path.ancestors().into_iter().find(is_a_link) else {
                return Ok(Some(path));
            };
            let bytes = self.snapshot.read(&link)?;
            let Some(target) = link.parent().join(&String::from_utf8_lossy(&bytes)) else {
                break;
            };
            path = target.child(path.inside(link.as_str()).unwrap_or_default());
        }
        Ok(None)
    }

    pub(super) fn file(&self, path: &RelPath) -> Result<Option<Bytes>, Error> {
        let is_a_file =
            |real: &RelPath| self.mode(real).is_some_and(|mode| mode != Mode::Submodule);
        let real = self.resolve(path)?.filter(is_a_file);
        real.map(|real| self.snapshot.read(&real)).transpose()
    }

    /// Parses a JSON file. Returns null if the file is missing or invalid, and adds a finding if it is invalid.
    pub(super) fn json(&self, path: &RelPath, findings: &mut Vec<Finding>) -> Result<Value, Error> {
        let Some(bytes) = self.file(path)? else {
            return Ok(Value::Null);
        };
        match Text::decode(&bytes).and_then(|text| Json::parse(&text.lf)) {
            Ok(json) => return Ok(json.value),
            Err(problem) => findings.push(problem.in_file(Code::PackIncomplete, path)),
        }
        Ok(Value::Null)
    }

    /// Counts a file against the limits, before it is read.
    pub(super) fn count(&self, size: u64) -> Result<(), Error> {
        let (files, bytes) = self.taken.get();
        self.taken.set((files + 1, bytes + size));
        if files < MAX_FILES && bytes + size <= MAX_BYTES {
            return Ok(());
        }
        let message = format!(
            "the chosen entries exceed the limit of {MAX_FILES} files or {} MiB; choose fewer with --only",
            MAX_BYTES >> 20
        );
        Err(Error::new(ErrorCode::PackUnavailable, message))
    }

    /// Resets the counts, for a caller that applies the limits to each entry separately.
    pub fn start_counting(&self) {
        self.taken.take();
    }
}
