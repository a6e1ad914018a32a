//! Telling secrets from settings. Masking works on broken TOML and JSON too, since that is what gets repaired.

use super::text::splice;
use std::ops::Range;

const MASK: &str = "********";
const SECRET_WORDS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "credential",
    "bearer",
    "cookie",
    "apikey",
    "authorization",
];
const SECRET_PARTS: &[&str] = &["key", "auth", "pat", "pass", "pwd", "dsn", "sig", "signature"];
const TOKEN_STARTS: &[&str] = &[
    "sk-",
    "sk_",
    "rk_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xox",
    "AKIA",
    "AIza",
    "eyJ",
    "hf_",
    "npm_",
];
/// Tables in which any value may be a secret, whatever its name.
const PRIVATE_TABLES: &[&str] = &["env", "environment", "set", "headers", "http_headers", "query_params"];

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let parts = || name.split(|c: char| !c.is_alphanumeric());
    let only_points =
        ["var", "vars", "file", "path", "store", "limit"].iter().any(|end| parts().next_back() == Some(end));
    let is_secret =
        SECRET_WORDS.iter().any(|word| name.contains(word)) || parts().any(|part| SECRET_PARTS.contains(&part));
    is_secret && !only_points && name != "env_key"
}

fn is_token(word: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= 20 && run.bytes().filter(u8::is_ascii_digit).count() >= 2 && run.contains(char::is_alphabetic)
    };
    let is_uuid = word.len() == 36 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    (word.len() >= 12 && TOKEN_STARTS.iter().any(|start| word.starts_with(start)))
        || is_uuid
        || word.split(['-', '_']).any(is_random)
}

/// Whether the value is nothing but references to variables, or a scheme and one.
pub fn is_reference(value: &str) -> bool {
    let value =
        value.rsplit_once(' ').filter(|(scheme, _)| scheme.chars().all(char::is_alphabetic)).map_or(value, |(_, v)| v);
    let name =
        ["${", "{env:", "$"].iter().find_map(|start| value.strip_prefix(start)).map(|rest| rest.trim_end_matches('}'));
    name.is_some_and(|name| name.trim_end_matches(":-").chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// The secrets inside free text: tokens, passwords in URLs, and whatever follows a secret's name.
pub fn find_in(text: &str) -> Vec<Range<usize>> {
    let offset = |part: &str| part.as_ptr() as usize - text.as_ptr() as usize;
    let span = |part: &str| offset(part)..offset(part) + part.len();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_');
    let mut found: Vec<_> = words.filter(|word| is_token(word)).map(span).collect();
    for (at, _) in text.match_indices("://") {
        let authority = text[at + 3..].split(['/', ' ', '"', '\'']).next().unwrap_or_default();
        let password = authority.rsplit_once('@').map(|(user, _)| user.split_once(':').map_or(user, |(_, word)| word));
        found.extend(password.filter(|word| *word != "git" && !is_reference(word)).map(span));
    }
    let fields = text.split([' ', '\t', '?', '&', ';', ',', '"', '\'']).filter(|field| !field.is_empty());
    let (mut expects_value, mut previous) = (false, "");
    for field in fields {
        let is_scheme = ["bearer", "basic"].iter().any(|scheme| field.eq_ignore_ascii_case(scheme));
        let (name, value) = field.split_once(['=', ':']).map_or((field, None), |(name, value)| (name, Some(value)));
        let name = if name.is_empty() { previous } else { name };
        let secret = if expects_value && !is_scheme { Some(field) } else { value.filter(|_| is_secret_name(name)) };
        found.extend(secret.filter(|v| !v.is_empty() && !is_reference(v) && !field.starts_with("${")).map(span));
        let announces = value == Some("") || (value.is_none() && field.starts_with('-'));
        (expects_value, previous) = (
            field.eq_ignore_ascii_case("bearer") || is_scheme && expects_value || announces && is_secret_name(name),
            field,
        );
    }
    found
}

/// Whether a setting of that name holds a secret of its own.
pub fn holds_secret(name: &str, value: &str) -> bool {
    let is_switch = value.len() < 6 || value.starts_with(['/', '~']) || value.starts_with("./");
    (is_secret_name(name) && !is_reference(value) && !is_switch) || !find_in(value).is_empty()
}

/// The text with each secret replaced, line for line.
pub fn mask(text: &str) -> String {
    let mut hidden: Vec<Range<usize>> = Vec::new();
    // The table header, the keys of the open brackets, and the key whose value is being read.
    let (mut table, mut outer, mut key) = (String::new(), Vec::<String>::new(), String::new());
    let (mut at, mut previous) = (0, "");
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        let line = rest.lines().next().unwrap_or_default();
        let shift = |inner: Range<usize>| at + inner.start..at + inner.end;
        let mut length = c.len_utf8();
        let last = table.rsplit('.').next().into_iter().chain(outer.iter().map(String::as_str));
        let is_private = || last.clone().chain(key.split('.')).any(|name| PRIVATE_TABLES.contains(&name));
        match c {
            '#' | '/' if c == '#' || rest.starts_with("//") => {
                length = line.len();
                let assigned = line.find('=').filter(|_| is_private()).map(|equals| equals + 1..length);
                hidden.extend(find_in(line).into_iter().chain(assigned).map(shift));
            }
            '[' if outer.is_empty() && key.is_empty() => {
                length =
                    line.rfind(']').filter(|_| !line.contains('#')).or(line.find(']')).unwrap_or(line.len()).max(1);
                table = line[..length].trim_matches(['[', ']', ' ']).to_owned();
            }
            '[' | '{' => outer.push(key.clone()),
            ']' | '}' => key = outer.pop().unwrap_or_default(),
            '\n' if outer.is_empty() => key.clear(),
            _ if c.is_whitespace() || ",=:\u{feff}".contains(c) => {}
            _ => {
                let (inner, whole) = token(rest);
                length = whole;
                let (word, after) = (&rest[inner.clone()], rest[length..].trim_start_matches([' ', '\t']));
                let is_number_or_switch =
                    inner.start == 0 && (word.len() < 6 || word.parse::<f64>().is_ok() && !is_private());
                let follows_flag = previous.starts_with('-') && !previous.contains('=') && is_secret_name(previous);
                if after.starts_with([':', '.']) && inner.start > 0 || after.starts_with('=') {
                    key = word.to_owned();
                } else if is_number_or_switch || is_reference(word) {
                } else if is_private() || is_secret_name(&key) || follows_flag {
                    hidden.push(shift(inner));
                } else {
                    hidden.extend(
                        find_in(word)
                            .into_iter()
                            .map(|found| shift(inner.start + found.start..inner.start + found.end)),
                    );
                }
                previous = word;
            }
        }
        at += length;
    }
    hidden.sort_by_key(|range| range.start);
    hidden.dedup_by(|next, kept| {
        next.start <= kept.end && {
            kept.end = kept.end.max(next.end);
            true
        }
    });
    let masked = |line: &str| {
        if line.trim().is_empty() {
            line.to_owned()
        } else {
            format!("{MASK}{}", &line[line.trim_end_matches(['\r', '\n']).len()..])
        }
    };
    splice(
        text,
        hidden
            .into_iter()
            .map(|range| (range.clone(), text[range].split_inclusive('\n').map(masked).collect()))
            .collect(),
    )
}

/// The inside and the whole length of the string or bare word that starts `text`.
fn token(text: &str) -> (Range<usize>, usize) {
    let line = text.lines().next().unwrap_or_default();
    let quotes = [("\"\"\"", "\"\"\""), ("'''", "'''"), ("\"", "\""), ("'", "'"), ("“", "”"), ("”", "”"), ("‘", "’")];
    let Some((opener, closer)) = quotes.into_iter().find(|(opener, _)| text.starts_with(opener)) else {
        let end = line.find(|c: char| c.is_whitespace() || ",=]}".contains(c)).unwrap_or(line.len());
        return (0..end, end);
    };
    let scope = if opener.chars().count() == 3 { text } else { line };
    let mut closers = scope[opener.len()..].match_indices(closer).map(|(at, _)| at + opener.len());
    let is_escaped = |at: &usize| opener == "\"" && (at - scope[..*at].trim_end_matches('\\').len()) % 2 == 1;
    closers
        .find(|at| !is_escaped(at))
        .map_or((opener.len()..scope.len(), scope.len()), |end| (opener.len()..end, end + closer.len()))
}
