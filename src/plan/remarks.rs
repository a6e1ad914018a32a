//! What a run says of text that it leaves to the user, or takes out of a source.

use crate::model::{Finding, Part, RelPath, words};
use crate::produce::{Edit, Output, Wanted};
use crate::text::merge;
use crate::text::secrets;

const MAX_QUOTED_CHARACTERS: usize = 60;

/// Names what stays behind as the user's own.
pub fn kept(output: &Output, edit: Edit) -> Option<Finding> {
    let reason = match (edit, &output.wanted, &output.target.part) {
        (Edit::MoveOut(_), Wanted::Absent, _) => {
            "your lines from its guide block are still in it".to_owned()
        }
        (Edit::Unwrap, Wanted::Released(reason), _) => (*reason)?.to_owned(),
        (Edit::Unwrap, ..) if output.actual.is_none() => return None,
        (Edit::Unwrap, _, Part::Mirror) => {
            "its mirror was edited, so only the markers are gone".to_owned()
        }
        (Edit::Unwrap, _, Part::Import(from)) => {
            format!("its block for {from} was edited, so only the markers are gone")
        }
        (Edit::Unwrap, _, Part::Server(name)) => format!("its server \"{name}\" was edited"),
        (Edit::Unwrap, _, Part::Guard(slot)) => format!("its guard \"{slot}\" was edited"),
        (Edit::Unwrap, ..) => "it was edited".to_owned(),
        _ => return None,
    };
    Some(Finding::kept(&output.target.path, &reason))
}

pub fn text_taken_out(source: &RelPath, before: &str, after: &str) -> Option<String> {
    let lines = merge::lines_missing(before, after);
    let first = secrets::mask(lines.first()?);
    let quoted: String = first.chars().take(MAX_QUOTED_CHARACTERS).collect();
    let cut = if quoted.len() < first.len() {
        "..."
    } else {
        ""
    };
    let more = if lines.len() > 1 {
        format!(" and {}", words::count(lines.len() - 1, "more line"))
    } else {
        String::new()
    };
    Some(format!("Removed from {source}: \"{quoted}{cut}\"{more}"))
}
