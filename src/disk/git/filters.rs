//! Finding the filter through which git stores a file. Git is asked only about paths that an attributes file may match.

use super::{Git, lines_of};
use crate::disk::Patterns;
use crate::disk::cache::Cache;
use crate::model::RelPath;
use std::path::Path;
use std::sync::{Arc, OnceLock};

#[derive(Default)]
pub(super) struct Filters {
    /// Whether an attributes file outside the project sets a filter.
    is_set_outside: OnceLock<bool>,
    by_folder: Cache<Arc<Patterns>>,
    by_file: Cache<Option<String>>,
}

/// Returns the patterns of the lines that set a filter other than LFS. A macro or a quoted pattern is assumed to match
/// every path.
fn filtering_patterns(file: &Path) -> String {
    let text = String::from_utf8_lossy(&lines_of(file)).into_owned();
    let pattern_of = |line: &str| {
        let mut words = line.trim_start_matches('\u{feff}').split_whitespace();
        let pattern = words.next().filter(|word| !word.starts_with('#'))?;
        words.find(|word| word.starts_with("filter=") && *word != "filter=lfs")?;
        let is_plain = !pattern.starts_with("[attr]") && !pattern.starts_with('"');
        Some(format!(
            "{}\n",
            if is_plain {
                pattern.to_lowercase()
            } else {
                "*".into()
            }
        ))
    };
    text.lines().filter_map(pattern_of).collect()
}

impl Git {
    /// The filter through which git stores a file, unless that is LFS.
    pub fn filter_of(&self, path: &RelPath) -> Option<String> {
        let top = self.likely_top.as_ref()?;
        let may_be_named_in = |folder: &RelPath| {
            let read = || {
                Patterns::parse(
                    filtering_patterns(&folder.child(".gitattributes").under(&self.root))
                        .as_bytes(),
                )
                .into()
            };
            let rest = path
                .inside(folder.as_str())
                .unwrap_or_default()
                .to_lowercase();
            self.filters
                .by_folder
                .get_or(folder, read)
                .verdict(&rest, false)
                .is_some()
        };
        let is_set_outside = *self
            .filters
            .is_set_outside
            .get_or_init(|| self.has_outer_filter(top));
        if !is_set_outside && !path.parent().ancestors().iter().any(may_be_named_in) {
            return None;
        }
        self.filters.by_file.get_or(path, || {
            let mut answer = self.ask(&["check-attr", "-z", "filter", "--", path.as_str()], '\0');
            answer
                .pop()
                .filter(|name| !["unspecified", "unset", "set", "lfs"].contains(&name.as_str()))
        })
    }

    /// Whether any file that this run has asked about has such a filter.
    pub fn has_met_a_filter(&self) -> bool {
        self.filters
            .by_file
            .entries()
            .iter()
            .any(|(_, filter)| filter.is_some())
    }

    fn has_outer_filter(&self, top: &Path) -> bool {
        let above = self
            .root
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(top));
        let mut files = Vec::from_iter(above.map(|folder| folder.join(".gitattributes")));
        files.push(super::common_folder(top).join("info/attributes"));
        files.extend(
            self.personal_folder
                .iter()
                .map(|folder| folder.join("attributes")),
        );
        if self.may_configure("attributesfile") {
            let named = self.ask(
                &[
                    "config",
                    "-z",
                    "--type=path",
                    "--get",
                    "core.attributesFile",
                ],
                '\0',
            );
            files.extend(named.iter().map(|file| top.join(file)));
        }
        files
            .iter()
            .any(|file| !filtering_patterns(file).is_empty())
    }
}
