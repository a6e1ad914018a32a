//! Finding secrets in a data file, such as `.env` or `config.yml`, where the name of a value shows that it is a secret.

use super::harmless::is_package;
use super::prose::looks_like_an_example;
use super::{IfUnsure, is_named_secret, starts_with_any, tokens_in, url_password};
use crate::model::words;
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
    "sh",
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
    "creds",
    "secrets",
];
const TEMPLATE_WORDS: &[&str] = &["example", "sample", "template", "dist", "test", "schema"];
const PASSWORD_ENDINGS: &[&str] = &["password", "passwd", "passphrase"];
const KEY_ENDINGS: &[&str] = &[
    "secret",
    "apikey",
    "api_key",
    "api-key",
    "access_key",
    "secret_key",
    "authorization",
];
/// Tokens also name colours, pages and words, so outside a file for credentials only a long one counts.
const MIN_TOKEN_BYTES: usize = 16;
const MIN_PASSWORD_BYTES: usize = 8;
/// A value that starts with one of these is filled in when the file is read, or is not a single value.
const COMPUTED_STARTS: &[&str] = &[
    "${", "$(", "`", "{", "[", "%(", "%{", "<", "op://", "#/", "ENC[", "!!",
];
const YAML_TAGS: &[&str] = &[
    "!Ref",
    "!Sub",
    "!GetAtt",
    "!ImportValue",
    "!ENV",
    "!vault",
    "!secret",
    "!include",
];

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The file is meant for credentials, so any literal value with a secret's name counts.
    Credentials,
    /// The file holds other data, such as fixtures, so a value must also look like a password.
    Data,
}

fn purpose(name: &str, bytes: &[u8]) -> Option<Purpose> {
    let parts = Vec::from_iter(name.split('.').filter(|part| !part.is_empty()));
    let (first, last) = (*parts.first()?, *parts.last()?);
    let is_data = DATA_EXTENSIONS.contains(&last);
    let is_for_credentials = starts_with_any(name, &[".env.", ".env-", ".env_"])
        || ["env", "tfvars", "vars", "cnf"].contains(&last) && name.contains('.')
        || CREDENTIAL_FILES.contains(&first) && (is_data && last != "sh" || parts.len() == 1);
    let is_a_template = parts.iter().any(|part| TEMPLATE_WORDS.contains(part));
    if is_for_credentials && !is_a_template {
        return Some(Purpose::Credentials);
    }
    let is_a_shell_script = bytes.starts_with(b"#!")
        && bytes
            .split(|byte| *byte == b'\n')
            .next()?
            .trim_ascii_end()
            .split(|byte| b" /".contains(byte))
            .any(|word| word.ends_with(b"sh"));
    (is_data || is_for_credentials || is_a_shell_script).then_some(Purpose::Data)
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    let end = |ending: &str| name.get(name.len().saturating_sub(ending.len())..);
    endings
        .iter()
        .any(|ending| end(ending).is_some_and(|end| end.eq_ignore_ascii_case(ending)))
}

/// Whether a value is somebody's own text, and not a variable or a placeholder.
fn is_literal(value: &str) -> bool {
    let is_a_name = |name: &str| {
        words::is_alphanumeric_or(name, "_")
            && !(name.contains(char::is_lowercase) && name.contains(char::is_uppercase))
    };
    let variable = value
        .strip_prefix('$')
        .or_else(|| value.strip_prefix('%')?.strip_suffix('%'));
    value.contains(char::is_alphanumeric)
        && !starts_with_any(value, COMPUTED_STARTS)
        && !YAML_TAGS.contains(&value)
        && !variable.is_some_and(is_a_name)
        && !looks_like_an_example(value)
        && !["changeme", "null"].contains(&value.to_lowercase().as_str())
}

fn looks_like_a_password(value: &str) -> bool {
    value.len() >= MIN_PASSWORD_BYTES
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(char::is_alphabetic)
        && !starts_with_any(value, &["^", "~", ">", "0x"])
        && !(value.starts_with(char::is_numeric) && value.contains('.'))
        && !value.to_lowercase().contains("test")
}

impl Purpose {
    fn may_name_one(self, name: &str) -> bool {
        match self {
            Self::Credentials => super::is_secret_name(name),
            Self::Data => [PASSWORD_ENDINGS, KEY_ENDINGS, &["token"]]
                .iter()
                .any(|endings| ends_in(name, endings)),
        }
    }

    fn counts(self, name: &str, value: &str) -> bool {
        // A name such as `TOKEN_EXPIRY` only says something about a secret.
        let last_word = name.rsplit(['_', '-']).next().unwrap_or(name);
        let is_likely = match self {
            Self::Credentials => super::is_secret_name(last_word) || looks_like_a_password(value),
            Self::Data
                if ends_in(
                    name,
                    &["pagetoken", "page_token", "nexttoken", "next_token"],
                ) =>
            {
                false
            }
            Self::Data if ends_in(name, PASSWORD_ENDINGS) => looks_like_a_password(value),
            Self::Data if ends_in(name, KEY_ENDINGS) => {
                looks_like_a_password(value) && !is_package(value)
            }
            Self::Data => {
                looks_like_a_password(value) && !is_package(value) && value.len() >= MIN_TOKEN_BYTES
            }
        };
        is_likely
            && is_literal(value)
            && is_named_secret(name, value.trim_start_matches('$'), IfUnsure::Pass)
    }
}

/// Returns the quoted string or the bare word that starts `text`, without a scheme such as `Bearer`.
fn value_at_start(text: &str) -> &str {
    fn without_scheme(text: &str) -> &str {
        text.strip_prefix("Bearer ")
            .or(text.strip_prefix("Basic "))
            .unwrap_or(text)
    }
    let text = text.trim_start_matches([' ', '\t']);
    let mut values = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => without_scheme(&text[1..]).split([quote, quote, '\r', '\n']),
        _ => without_scheme(text).split([' ', ',', '\r', '\n']),
    };
    values.next().unwrap_or_default()
}

/// Returns the values that follow a secret's name and `=` or `:`, and the passwords in URLs.
fn assigned(text: &str, purpose: Purpose) -> Vec<&str> {
    let (mut found, mut rest, mut announced) = (Vec::new(), text, "");
    while let Some((before, after)) = rest.split_once(['=', ':']) {
        rest = after;
        if let Some(url) = after.strip_prefix("//").map(value_at_start) {
            // A login without a colon is only a user's name.
            let has_password = |word: &&str| url.contains(&format!(":{word}@"));
            let password = url_password(url, IfUnsure::Pass).filter(has_password);
            found.extend(password.filter(|word| purpose.counts("password", word)));
            rest = after
                .get(url.find('/').unwrap_or(url.len())..)
                .unwrap_or_default();
            continue;
        }
        let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let key = before.trim_end_matches([' ', '\t', '"', '\'']);
        // In a list of variables, the name and the value are two fields.
        let name = match &key[key.trim_end_matches(is_in_a_name).len()..] {
            "value" => announced,
            name => name,
        };
        announced = "";
        if !["name", "key"].contains(&name) && !purpose.may_name_one(name) {
            continue;
        }
        // In JSON, the value may be on the next line.
        let is_json = before.ends_with('"') && after.trim_start().starts_with('"');
        let value = value_at_start(if is_json { after.trim_start() } else { after });
        // Of a shell variable, only the default value is literal text.
        let default = value
            .strip_prefix("${")
            .and_then(|rest| rest.strip_suffix('}')?.split_once(":-"));
        let literal = default.map_or(value, |(_, default)| default);
        if purpose.may_name_one(name) && purpose.counts(name, literal) {
            found.push(literal);
        }
        if ["name", "key"].contains(&name) {
            announced = value;
        }
        if !value.contains("://") {
            rest = after.get(value.len()..).unwrap_or(after);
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
        purpose(&name, bytes).and_then(|it| Some((it, std::str::from_utf8(bytes).ok()?)))
    else {
        return Vec::new();
    };
    let by_position = positional(&name, text)
        .into_iter()
        .filter(|value| is_literal(value));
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
    fn a_password_may_start_with_any_sign_and_stand_in_any_usual_place() {
        for (name, text, password) in [
            (
                "deploy",
                "#!/usr/bin/env bash\r\nexport DB_PASSWORD=Zq7horseA\r\n",
                "Zq7horseA",
            ),
            (
                "d.sh",
                "DB_PASSWORD=\"${DB_PASSWORD:-Zq7horseA}\"\n",
                "Zq7horseA",
            ),
            ("prod.env", "DB_PASSWORD=!Zq7horse\n", "!Zq7horse"),
            (".env-prod", "DB_PASSWORD='$ecureP4ss'\n", "$ecureP4ss"),
            (".dev.vars", "AUTH_HEADER=Bearer Zq7horseA\n", "Zq7horseA"),
            ("creds.json", "{\"password\":\n  \"%horse\"}", "%horse"),
            (
                "pod.yml",
                "- name: DB_PASSWORD\n  value: summer-2024\n",
                "summer-2024",
            ),
        ] {
            assert_eq!(found(name, text), [password], "{name}");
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
            (
                "a.env",
                "TOKEN_EXPIRY=15m\nPASSWORD_HASHER=argon2\nDB_PASSWORD=$OTHER\n",
            ),
            (
                "a.json",
                r#"{"password": "パスワードは8文字以上です", "token": "colorBlue500"}"#,
            ),
            ("package.json", r#"{"generate-password": "1.7.1-beta2"}"#),
            ("secrets.sh", "TOKEN=\"$1\"\npassword=prompt\n"),
            ("secrets.yml", "password: !Ref Password\n"),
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
