//! Glob patterns in guards: splitting one into tokens so that it can be translated, and matching one against a text.

use crate::model::guard::{Base, Paths};
use gix_glob::wildmatch::Mode;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    Literal(char),
    /// `*`
    Any,
    /// `?`
    One,
    /// A character class: the text between `[` and `]`.
    Class(String),
    /// `**/`: any number of folders.
    Folders,
    /// A final `**`.
    Rest,
}

pub fn tokens(glob: &str) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), glob);
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let starts_a_name = matches!(
            tokens.last(),
            None | Some(Token::Literal('/') | Token::Folders)
        );
        let class_end = || after.char_indices().skip(1).find(|(_, c)| *c == ']');
        let (token, next) = match first {
            '*' if starts_a_name && rest == "**" => (Token::Rest, ""),
            '*' if starts_a_name && rest.starts_with("**/") => (Token::Folders, &rest[3..]),
            '*' => (Token::Any, after.trim_start_matches('*')),
            '?' => (Token::One, after),
            '[' if let Some((end, _)) = class_end() => {
                (Token::Class(after[..end].to_owned()), &after[end + 1..])
            }
            '\\' if let Some(escaped) = after.chars().next() => {
                (Token::Literal(escaped), &after[escaped.len_utf8()..])
            }
            _ => (Token::Literal(first), after),
        };
        tokens.push(token);
        rest = next;
    }
    tokens
}

/// Turns `text` into a glob by escaping every special character that is not in `wildcards`.
pub fn escape(text: &str, wildcards: &str) -> String {
    let mut glob = String::new();
    for c in text.chars() {
        if r"*?[\".contains(c) && !wildcards.contains(c) {
            glob.push('\\');
        }
        glob.push(c);
    }
    glob
}

/// Expands braces such as `{ts,tsx}` into one pattern for each choice. A glob that is very long, or would give too many
/// patterns, is returned unchanged.
pub fn without_braces(glob: &str) -> Vec<String> {
    const MAX_PATTERNS: usize = 256;
    let (mut open, mut done) = (vec![glob.to_owned()], Vec::new());
    while let Some(pattern) = open.pop() {
        let innermost = pattern
            .split_once('}')
            .and_then(|(start, end)| Some((start.rsplit_once('{')?, end)));
        match innermost {
            _ if open.len() + done.len() > MAX_PATTERNS || glob.len() > 4 * MAX_PATTERNS => {
                return vec![glob.to_owned()];
            }
            Some(((start, choices), end)) => open.extend(
                choices
                    .rsplit(',')
                    .map(|choice| format!("{start}{choice}{end}")),
            ),
            None => done.push(pattern),
        }
    }
    let mut seen = std::collections::HashSet::new();
    done.retain(|pattern| seen.insert(pattern.clone()));
    done
}

/// Returns the only text that the glob matches, or `None` if the glob has a wildcard.
pub fn literal(glob: &str) -> Option<String> {
    let character = |token| match token {
        Token::Literal(c) => Some(c),
        _ => None,
    };
    tokens(glob).into_iter().map(character).collect()
}

/// Whether the glob matches the text. Unlike in a path glob, `*` also matches a slash.
pub fn matches(glob: &str, text: &str) -> bool {
    gix_glob::wildmatch(glob.into(), text.into(), Mode::empty())
}

/// Consumes the prefix `start` from `pattern`, and returns globs for the text that may follow it. Only the characters
/// in `wildcards` are special in `pattern`.
pub fn after(pattern: &str, wildcards: &str, start: &str) -> Vec<String> {
    // Each rule is tried against each server, and nearly all differ before their first wildcard.
    let mut pairs = pattern.bytes().zip(start.bytes());
    let difference = pairs.find(|(own, other)| own != other || matches!(own, b'*' | b'?'));
    if difference.is_some_and(|(own, _)| !matches!(own, b'*' | b'?')) {
        return Vec::new();
    }
    let is_wild = |rest: &str, sign: char| rest.starts_with(sign) && wildcards.contains(sign);
    let mut rests = std::collections::BTreeSet::from([pattern]);
    for c in start.chars() {
        for mut rest in std::mem::take(&mut rests) {
            if is_wild(rest, '*') {
                rests.insert(rest);
                rest = rest.trim_start_matches('*');
            }
            rests.extend(rest.strip_prefix(if is_wild(rest, '?') { '?' } else { c }));
        }
    }
    // A remainder that starts with `*` matches everything that a longer remainder does, so the longer ones are dropped.
    let last_star = rests
        .iter()
        .filter(|rest| is_wild(rest, '*'))
        .map(|rest| rest.len())
        .min();
    rests.retain(|rest| !rest.is_empty() && last_star.is_none_or(|length| rest.len() <= length));
    rests
        .into_iter()
        .map(|rest| escape(rest, wildcards))
        .collect()
}

pub fn matches_command(glob: &str, command: &str) -> bool {
    matches(glob, command)
        || glob
            .strip_suffix(" *")
            .is_some_and(|bare| matches(bare, command))
}

/// Parses a pattern in the style of `.gitignore`. A single name matches at any depth, unless `is_anchored` is set.
pub fn paths(base: Base, pattern: &str, is_anchored: bool) -> Result<Paths, &'static str> {
    let names: Vec<&str> = pattern
        .split('/')
        .filter(|name| !["", "."].contains(name))
        .collect();
    if names.contains(&"..") {
        return Err("its path has `..` in it");
    }
    let floats = !is_anchored && matches!(names[..], [name] | [name, "**"] if name != "**");
    let glob = match (names.is_empty(), floats) {
        (true, _) => "**".to_owned(),
        (_, true) => format!("**/{}", names.join("/")),
        _ => names.join("/"),
    };
    Ok(Paths { base, glob })
}

/// Strips a final `/**`. The flag is true if there was none, which means that the stem can itself match a file.
pub fn stem(glob: &str) -> (&str, bool) {
    glob.strip_suffix("/**")
        .map_or((glob, true), |stem| (stem, false))
}

/// Whether `path`, or a folder above it, matches. `a/**` also covers the folder `a` itself, because a search of that
/// folder would read the files in it.
pub fn covers(glob: &str, path: &str) -> bool {
    let mut mode = Mode::NO_MATCH_SLASH_LITERAL;
    mode.set(Mode::IGNORE_CASE, !cfg!(target_os = "linux"));
    let stem = stem(glob).0;
    [stem, &format!("{stem}/**")]
        .iter()
        .any(|glob| gix_glob::wildmatch((*glob).into(), path.into(), mode))
}

/// Rewrites a rule's globs in the form that all hosts read alike. Braces are expanded, a path starts at the project's
/// root without a mark, a folder ends in `/**`, and a pattern such as `*.ts` gets a leading `**/`.
pub fn plain(globs: &[String]) -> impl Iterator<Item = String> {
    globs
        .iter()
        .flat_map(|glob| without_braces(glob))
        .map(|glob| {
            let start = if glob.starts_with("*.") { "**/" } else { "" };
            let end = if glob.ends_with('/') { "**" } else { "" };
            format!(
                "{start}{}{end}",
                glob.trim_start_matches("./").trim_start_matches('/')
            )
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_single_name_matches_at_any_depth_and_a_path_does_not() {
        for (pattern, path, is_covered) in [
            ("./.env", "api/.env", true),
            ("./.env", "api/.envrc", false),
            ("./secrets/**", "a/secrets/b/c", true),
            ("secrets/", "secrets/key", true),
            ("config/prod.json", "api/config/prod.json", false),
            ("src/*.key", "src/a/b.key", false),
            (r"app/\[id\]/*", "app/[id]/page", true),
            ("**", "a/b", true),
        ] {
            let glob = paths(Base::Project, pattern, false).unwrap().glob;
            assert_eq!(covers(&glob, path), is_covered, "{pattern} {path}");
        }
    }

    #[test]
    fn an_escaped_text_is_its_own_only_match() {
        let text = r"a*b?[c]\ü";
        assert_eq!(literal(&escape(text, "")).as_deref(), Some(text));
        assert!(matches(&escape(text, ""), text) && !matches(&escape("a?", "*"), "ab"));
    }
}
