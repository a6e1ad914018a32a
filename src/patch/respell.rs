//! An edit of one spelling of a text, made in another spelling of it. What was not edited stays as it is typed.

use super::text::split;
use similar::{MergeResolution, TextMerge};

/// A word diff can cost the square of its length.
const MAX_BYTES_BY_WORDS: usize = 16 << 10;

/// The edit from `before` to `after`, made in `own`. `None` where it touches words that `own` spells otherwise.
pub fn exactly(before: &str, after: &str, own: &str) -> Option<String> {
    merged([before, after, own], by_words)
}

/// The same, but such lines become as `after` has them.
pub fn or_by_lines(before: &str, after: &str, own: &str) -> String {
    let settle = |texts: [&str; 3]| by_words(texts).or_else(|| Some(texts[1].to_owned()));
    merged([before, after, own], settle).unwrap_or_else(|| after.to_owned())
}

fn merged(
    [before, after, own]: [&str; 3],
    settle: impl Fn([&str; 3]) -> Option<String>,
) -> Option<String> {
    let (merge, lines) = (
        TextMerge::from_lines(before, own, after),
        [before, after, own].map(split),
    );
    let in_region = |region: &similar::MergeRegion| {
        let before = lines[0].get(region.base_range())?.concat();
        let after = lines[1].get(region.theirs_range())?.concat();
        let own = lines[2].get(region.ours_range())?.concat();
        match region.resolution() {
            MergeResolution::Conflict => settle([&before, &after, &own]),
            MergeResolution::Theirs => Some(after),
            _ => Some(own),
        }
    };
    merge.regions().iter().map(in_region).collect()
}

fn by_words(texts: [&str; 3]) -> Option<String> {
    if texts
        .iter()
        .any(|text| text.len() > MAX_BYTES_BY_WORDS || text.contains(['\r', '\0']))
    {
        return None;
    }
    let [before, after, own] = texts.map(word_a_line);
    let words = merged([&before, &after, &own], |_| None)?;
    Some(words.replace('\n', "").replace('\0', "\n"))
}

/// Each word or other character on a line of its own. A line end stands as NUL.
fn word_a_line(text: &str) -> String {
    let characters: Vec<char> = text.replace('\n', "\0").chars().collect();
    let words = characters.chunk_by(|one, next| one.is_alphanumeric() && next.is_alphanumeric());
    words.flat_map(|word| word.iter().chain(&['\n'])).collect()
}
