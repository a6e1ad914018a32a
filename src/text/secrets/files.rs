//! Finding secrets in a data file, such as `.env` or `config.yml`, where the name of a value shows that it is a secret.

use super::prose::looks_like_an_example;
use super::{IfUnsure, is_named_secret, starts_with_any, tokens_in, url_password};
use std::ops::Range;

const DATA_EXTENSIONS: &[&str] = &[
    "json",
    "jsonc",
    "yaml",
    "yml",
    "toml",
    "ini",
    "cfg",
    "conf",
    "properties",
];
const CREDENTIAL_FILES: &[&str] = &[
    "envrc",
    "npmrc",
    "yarnrc",
    "pypirc",
    "netrc",
    "_netrc",
    "pgpass",
    "git-credentials",
    "credentials",
    "secrets",
];
const TEMPLATE_WORDS: &[&str] = &["example", "sample", "template", "dist", "test", "schema"];
/// In a file that is not meant for credentials, only a name with one of these endings counts.
const CLEAR_ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "secret",
    "token",
    "apikey",
    "api_key",
    "api-key",
    "access_key",
    "secret_key",
];
/// A value that starts with one of these is filled in when the file is read.
const COMPUTED_STARTS: &[&str] = &["$", "`", "{", "[", "%", "<", "!", "op://", "ENC["];
const MIN_RANDOM_BYTES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The file is meant for credentials, so any literal value with a secret's name counts.
    Credentials,
    /// The file holds other data, such as fixtures, so a value must also look like a password.
    Data,
}

fn purpose(name: &str) -> Option<Purpose> {
    let parts = Vec::from_iter(name.split('.').filter(|part| !part.is_empty()));
    let (first, last) = (*parts.first()?, *parts.last()?);
    let is_data = DATA_EXTENSIONS.contains(&last);
    let is_for_credentials = name.starts_with(".env.")
        || ["env", "tfvars"].contains(&last) && name.contains('.')
        || CREDENTIAL_FILES.contains(&first) && (is_data || parts.len() == 1);
    let is_a_template = parts.iter().any(|part| TEMPLATE_WORDS.contains(part));
    if is_for_credentials && !is_a_template {
        return Some(Purpose::Credentials);
    }
    (is_data || is_for_credentials).then_some(Purpose::Data)
}

impl Purpose {
    fn counts_name(self, name: &str) -> bool {
        let ends_in = |ending: &&str| {
            let start = name.len().saturating_sub(ending.len());
            name.get(start..)
                .is_some_and(|end| end.eq_ignore_ascii_case(ending))
        };
        match self {
            Self::Credentials => super::is_secret_name(name),
            Self::Data => CLEAR_ENDINGS.iter().any(ends_in),
        }
    }

    fn counts_value(self, value: &str) -> bool {
        let looks_like_a_password = value.len() >= MIN_RANDOM_BYTES
            && value.contains(|c: char| c.is_ascii_digit())
            && value.contains(char::is_alphabetic)
            && !value.contains(' ')
            && !value.starts_with(['^', '~', '>'])
            && !super::harmless::is_package(value)
            && !value.to_lowercase().contains("test");
        !value.is_empty()
            && !starts_with_any(value, COMPUTED_STARTS)
            && !looks_like_an_example(value)
            && !["changeme", "null", "..."].contains(&value.to_lowercase().as_str())
            && (self == Self::Credentials || looks_like_a_password)
    }
}

/// Returns the quoted string or the bare word that starts `text`.
fn value_at_start(text: &str) -> &str {
    let text = text.trim_start_matches([' ', '\t']);
    let mut values = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].split([quote, quote, '\r', '\n']),
        _ => text.split([' ', ',', '\r', '\n']),
    };
    values.next().unwrap_or_default()
}

/// Returns the values that follow a secret's name and `=` or `:`, and the passwords in URLs.
fn assigned(text: &str, purpose: Purpose) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some((before, after)) = rest.split_once(['=', ':']) {
        rest = after;
        if let Some(url) = after.strip_prefix("//").map(value_at_start) {
            // A login without a colon is only a user's name.
            let has_password = |word: &&str| url.contains(&format!(":{word}@"));
            let password = url_password(url, IfUnsure::Pass).filter(has_password);
            found.extend(password.filter(|word| purpose.counts_value(word)));
            rest = after
                .get(url.find('/').unwrap_or(url.len())..)
                .unwrap_or_default();
            continue;
        }
        let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let key = before.trim_end_matches([' ', '\t', '"', '\'']);
        let name = &key[key.trim_end_matches(is_in_a_name).len()..];
        if purpose.counts_name(name) {
            let value = value_at_start(after);
            if purpose.counts_value(value) && is_named_secret(name, value, IfUnsure::Pass) {
                found.push(value);
            }
            if !value.contains("://") {
                rest = after.get(value.len()..).unwrap_or(after);
            }
        }
    }
    found
}

/// Returns the passwords in the two common files that give them by position.
fn positional<'t>(name: &str, text: &'t str) -> Vec<&'t str> {
    match name.trim_start_matches(['.', '_']) {
        "netrc" => {
            let pairs = text.split_whitespace().zip(text.split_whitespace().skip(1));
            Vec::from_iter(
                pairs
                    .filter(|(key, _)| *key == "password")
                    .map(|(_, value)| value),
            )
        }
        "pgpass" => {
            let lines = text.lines().filter(|line| !line.starts_with('#'));
            Vec::from_iter(lines.filter_map(|line| line.splitn(5, ':').nth(4)))
        }
        _ => Vec::new(),
    }
}

/// Returns the values that are secrets by their name, if a file with this name is a data file.
pub fn named_in_file(name: &str, bytes: &[u8]) -> Vec<Range<usize>> {
    let name = name.to_lowercase();
    let Some((purpose, text)) =
        purpose(&name).and_then(|it| Some((it, std::str::from_utf8(bytes).ok()?)))
    else {
        return Vec::new();
    };
    let by_position = positional(&name, text)
        .into_iter()
        .filter(|value| purpose.counts_value(value));
    let values = assigned(text, purpose).into_iter().chain(by_position);
    values.map(|value| super::range_in(text, value)).collect()
}

/// Returns every recognised secret in a file, in order.
pub fn in_file(name: &str, bytes: &[u8]) -> Vec<Range<usize>> {
    let mut found = [tokens_in(bytes), named_in_file(name, bytes)].concat();
    found.sort_by_key(|range| range.start);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'t>(name: &str, text: &'t str) -> Vec<&'t str> {
        let ranges = named_in_file(name, text.as_bytes()).into_iter();
        ranges.map(|range| &text[range]).collect()
    }

    #[test]
    fn a_named_value_is_a_secret_in_a_file_for_credentials() {
        for (name, text) in [
            ("prod.env", "HOST=db\r\nDB_PASSWORD=walrus\r\n"),
            (".ENV", "\u{feff}PGPASS='walrus' # ours\n"),
            (
                ".env.production",
                "DATABASE_URL=postgres://app:walrus@db/shop\n",
            ),
            (".env", "SECRET_URL=postgres://app:walrus@db/shop\n"),
            (".envrc", "export API_TOKEN=\"walrus\"\n"),
            (".npmrc", "//host.test/:_authToken=walrus\n"),
            (".netrc", "machine a login b password walrus\n"),
            (".pgpass", "db:5432:shop:app:walrus\n"),
            (
                "credentials.json",
                r#"{"user":"app","client_secret":"walrus"}"#,
            ),
            ("secrets.yaml", "db:\n  password: walrus\n"),
        ] {
            assert_eq!(found(name, text), ["walrus"], "{name}");
        }
    }

    #[test]
    fn in_other_data_it_must_also_look_like_a_password() {
        assert_eq!(found("app.yml", "password: Wa1rusTusk\n"), ["Wa1rusTusk"]);
        for (name, text) in [
            (
                "compose.yml",
                "POSTGRES_PASSWORD: postgres\nURL: postgres://app:app@db\n",
            ),
            (
                "package.json",
                r#"{"jsonwebtoken": "^9.0.2-rc1", "token": "string"}"#,
            ),
            ("tokenizer.json", r#"{"eos_token": "<|extra_0|>"}"#),
            (".env.example", "DB_PASSWORD=secret\n"),
            (
                ".env",
                "API_KEY=\nTOKEN=your-token\nPASSWORD=$(pass db)\nAUTH_MODE=basic\nGIT=ssh://ann@host/x\n",
            ),
            ("secrets.md", "password: Wa1rusTusk\n"),
            ("credentials.py", "password = read_password()\n"),
        ] {
            assert_eq!(found(name, text), [""; 0], "{name}");
        }
    }
}
