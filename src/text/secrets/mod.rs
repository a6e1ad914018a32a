//! Telling secrets from settings.

mod files;
pub mod harmless;
pub mod lines;
mod mask;
mod prose;

pub use files::{in_file, named_in_file};
pub use mask::{MASK, mask, mask_certain, mask_excerpt, mask_file, mask_for, mask_known};
pub use prose::{find_in_prose, mask_tokens, tokens_in};

use super::range_in;
use crate::model::words;
use std::ops::Range;

const SECRET_WORDS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "mnemonic",
    "credential",
    "bearer",
    "cookie",
    "apikey",
    "accesskey",
    "privatekey",
    "licensekey",
    "masterkey",
    "authkey",
    "appkey",
    "authorization",
];
const SECRET_PARTS: &[&str] = &[
    "key",
    "auth",
    "pat",
    "creds",
    "pw",
    "dsn",
    "sig",
    "signature",
];
/// Any other word that ends in `pass` or `pwd` names a password, as `PGPASS` does.
const NOT_PASSWORDS: &[&str] = &[
    "bypass",
    "compass",
    "multipass",
    "overpass",
    "lowpass",
    "highpass",
    "oldpwd",
];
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
    "ghu_",
    "ghr_",
    "glrt-",
    "xapp-",
    "pypi-",
    "shpat_",
    "dop_v1_",
    "whsec_",
    "sbp_",
    "lin_api_",
    "ntn_",
    "figd_",
    "GOCSPX-",
    "sntryu_",
    "sntrys_",
    "ctx7sk-",
    "xai-",
    "pplx-",
    "gsk_",
    "tvly-",
    "ATATT3x",
];
/// A name that ends in one of these words only points at a secret, as `TOKEN_FILE` does.
const POINTERS: &[&str] = &["var", "vars", "file", "path", "store", "limit", "env"];
/// A name that ends in one of these words says how a secret is used, as `AUTH_MODE` does.
const MANNERS: &[&str] = &[
    "mode", "type", "method", "provider", "scheme", "enabled", "ttl", "timeout",
];
/// Values that choose a behaviour.
const CHOICES: &[&str] = &[
    "0", "1", "true", "false", "yes", "no", "on", "off", "none", "auto", "oauth", "oauth2", "oidc",
    "basic", "bearer", "browser",
];
/// Flags that take `user:password`.
const USER_FLAGS: &[&str] = &["-u", "--user", "--proxy-user"];
/// Programs that take `-pPASSWORD`.
const GLUED_PASSWORD_PROGRAMS: &[&str] = &["mysql", "mariadb", "mongo", "sshpass"];

/// How to treat a value that may or may not be a secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfUnsure {
    /// Treat it as harmless, since a false alarm would keep a server from being copied.
    Pass,
    /// Treat it as a secret, since a false alarm only blanks a word in a diff.
    Hide,
}

/// Splits a name such as `DB_PW` or `accessKey` into lower-case words.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    words::split(&spaced).map(str::to_lowercase).collect()
}

fn has_any(words: &[String], among: &[&str]) -> bool {
    words.iter().any(|word| among.contains(&word.as_str()))
}

fn ends_in(words: &[String], among: &[&str]) -> bool {
    has_any(&words[words.len().saturating_sub(1)..], among)
}

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

pub fn is_secret_name(name: &str) -> bool {
    let (lower, words) = (name.to_lowercase(), words_of(name));
    let names_a_password = |word: &String| {
        (word.ends_with("pass") || word.ends_with("pwd")) && !NOT_PASSWORDS.contains(&word.as_str())
    };
    let is_secret = SECRET_WORDS.iter().any(|word| lower.contains(word))
        || has_any(&words, SECRET_PARTS)
        || words.iter().any(names_a_password);
    is_secret && !ends_in(&words, POINTERS) && lower != "env_key"
}

/// Whether a value is an ordinary setting, even though its name suggests a secret.
fn is_setting(name: &str, value: &str) -> bool {
    let words = words_of(name);
    let has = |among: &[&str]| has_any(&words, among);
    // A key in base64 can start with a slash too, but has capitals and no dot.
    let is_absolute_path = value.starts_with('/')
        && (value.contains('.') || value[1..].contains('/') && !value.contains(char::is_uppercase));
    let lower = value.to_lowercase();
    let is_placeholder = starts_with_any(&lower, &["your-", "your_", "<"])
        && !value.contains(|c: char| c.is_ascii_digit());
    is_absolute_path
        || is_placeholder
        || starts_with_any(value, &["~/", "./", "../"])
        || value.starts_with(".env")
        || has(&["project", "sort", "primary", "partition"])
            && ends_in(&words, &["key"])
            && !value.contains(char::is_numeric)
        || CHOICES.contains(&lower.as_str())
        || words.first().is_some_and(|first| first == "no")
        || ends_in(&words, MANNERS)
        || has(&["tokens", "max", "min"]) && value.parse::<f64>().is_ok()
        || has(&["key", "auth", "sig"]) && value.len() < 6
}

/// Whether a name only resembles that of a secret, as `SECRET_NAME` and `TOKENIZER` do.
fn is_only_about_one(name: &str) -> bool {
    let words = words_of(name);
    ends_in(&words, &["name", "storage", "backend"])
        || !is_secret_name(&words.join("_").replace("tokeniz", ""))
}

fn is_named_secret(name: &str, value: &str, if_unsure: IfUnsure) -> bool {
    is_secret_name(name)
        && !value.is_empty()
        && !is_reference(value)
        && (if_unsure == IfUnsure::Hide || !is_setting(name, value))
        // A secret inside a URL is found by its own shape.
        && (if_unsure != IfUnsure::Pass || !value.contains("://") && !is_only_about_one(name))
}

/// Whether a word looks like a secret. `before` is the text that leads up to it.
fn is_token(word: &str, before: &str, if_unsure: IfUnsure) -> bool {
    let is_random = |run: &str| {
        run.len() >= 20
            && run.bytes().filter(u8::is_ascii_digit).count() >= 2
            && run.contains(char::is_alphabetic)
    };
    let is_hex = word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let is_pin = is_hex
        && (word.len() == 40 && before.ends_with(['@', '#']) || before.ends_with("@sha256:"));
    // A UUID by itself names a tenant or a project. In a URL's path, it is often all that guards the endpoint.
    let is_secret_uuid =
        is_hex && word.len() == 36 && (if_unsure == IfUnsure::Hide || before.ends_with('/'));
    (word.len() >= 12 && starts_with_any(word, TOKEN_STARTS))
        || is_secret_uuid
        || word.split(['-', '_']).any(is_random) && (if_unsure == IfUnsure::Hide || !is_pin)
}

/// Whether the value is only a reference to a variable, perhaps after a scheme such as `Bearer`.
pub fn is_reference(value: &str) -> bool {
    let value = match value.rsplit_once(' ') {
        Some((scheme, rest)) if scheme.chars().all(char::is_alphabetic) => rest,
        _ => value,
    };
    let name = ["${", "{env:", "$"]
        .iter()
        .find_map(|start| value.strip_prefix(start))
        .map(|rest| rest.trim_end_matches('}'));
    let name = name.map(|name| name.trim_start_matches("process.env."));
    name.is_some_and(|name| words::is_alphanumeric_or(name.trim_end_matches(":-"), "_"))
}

/// Returns the password in `url`, which is given without its scheme.
fn url_password(url: &str, if_unsure: IfUnsure) -> Option<&str> {
    let authority = url.split('/').next()?;
    let (login, _) = authority.rsplit_once('@').or_else(|| {
        // If the text after the colon is not a port, it is a password that contains a slash.
        let (_, port) = authority.rsplit_once(':')?;
        let is_port = port.parse::<u16>().is_ok() || port.ends_with(['}', ']']);
        url.rsplit_once('@')
            .filter(|_| if_unsure == IfUnsure::Hide || !is_port)
    })?;
    Some(login.split_once(':').map_or(login, |(_, word)| word))
        .filter(|word| *word != "git" && !is_reference(word))
}

/// Returns the password in a connection string such as `scott/tiger@db:1521/shop`.
fn oracle_password(word: &str) -> Option<&str> {
    let (login, address) = word.rsplit_once('@')?;
    let (user, password) = login.rsplit(':').next()?.split_once('/')?;
    let port = address
        .trim_start_matches('/')
        .split('/')
        .next()?
        .split(':')
        .nth(1)?;
    let has_a_login = words::is_alphanumeric_or(user, "_")
        && !user.is_empty()
        && !password.is_empty()
        && !password.contains('/');
    (has_a_login && port.parse::<u16>().is_ok() && !is_reference(password)).then_some(password)
}

/// Returns the password in an address without a scheme, such as `app:pw@tcp(db)/shop` or `app:pw@db:5432/shop`.
fn bare_login_password(word: &str) -> Option<&str> {
    let (login, address) = word.rsplit_once('@')?;
    let (user, password) = login.split_once(':')?;
    let port = address
        .split('/')
        .next()?
        .rsplit_once(':')
        .map(|(_, port)| port);
    let is_an_address = starts_with_any(address, &["tcp(", "unix(", "(", "/"])
        || port.is_some_and(|port| port.parse::<u16>().is_ok());
    let has_a_login = !user.is_empty()
        && words::is_alphanumeric_or(user, "_-.")
        && !password.is_empty()
        && !password.contains(['/', ':']);
    (is_an_address && has_a_login && !is_reference(password)).then_some(password)
}

/// Returns the last segment of a webhook's path. It is a secret, since anyone who knows it can post to the webhook.
fn webhook_token(url: &str) -> Option<&str> {
    let address = url.split(['?', '#']).next()?;
    let (route, last) = address.trim_end_matches('/').rsplit_once('/')?;
    let is_opaque =
        last.len() >= 16 && last.contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit());
    (route.contains("hook") && is_opaque && !is_reference(last)).then_some(last)
}

/// The password in `-u bob:pw` or `-ppw`.
fn flag_password<'a>(previous: &str, field: &'a str, takes_glued: bool) -> Option<&'a str> {
    let login = match field.split_once('=') {
        Some((flag, login)) if USER_FLAGS.contains(&flag) => Some(login),
        _ => USER_FLAGS.contains(&previous).then_some(field),
    };
    let password = match login.and_then(|login| login.split_once(':')) {
        // `-u` does not always give a password: container tools take `-u user:group`, and other programs take a URL.
        Some((user, word))
            if user != word && user.parse::<u32>().is_err() && !word.starts_with("//") =>
        {
            Some(word)
        }
        _ => field.strip_prefix("-p").filter(|_| takes_glued),
    };
    password.filter(|word| !word.is_empty() && !is_reference(word))
}

/// Returns the password after `-p`. If a user name came earlier, any value that is not a port or a path counts.
/// Otherwise the value must look random.
fn password_after_p<'a>(previous: &str, field: &'a str, has_user: bool) -> Option<&'a str> {
    let glued = field
        .strip_prefix("-p")
        .filter(|rest| previous.starts_with("-u") || rest.contains(|c: char| !c.is_lowercase()));
    let word = (previous == "-p").then_some(field).or(glued)?;
    let is_likely = has_user || words::is_alphanumeric_or(word, "") && harmless::looks_random(word);
    (is_likely
        && word.starts_with(char::is_alphabetic)
        && !is_reference(word)
        && !word.contains('/'))
    .then_some(word)
}

/// Returns the values that follow a secret's name in a command line, a query string or a header.
fn named_values(text: &str, if_unsure: IfUnsure) -> Vec<&str> {
    let takes_glued = if_unsure == IfUnsure::Hide
        || GLUED_PASSWORD_PROGRAMS
            .iter()
            .any(|program| text.contains(program));
    let (mut found, mut announced, mut previous) = (Vec::new(), "", "");
    let mut has_user = false;
    let fields = text.split([' ', '\t', '\r', '\n', '?', '&', ';', ',', '"', '\'']);
    for field in fields.filter(|field| !field.is_empty()) {
        let is_scheme = field.eq_ignore_ascii_case("bearer") || field.eq_ignore_ascii_case("basic");
        let (name, value) = field
            .split_once(['=', ':'])
            .map_or((field, None), |(name, value)| (name, Some(value)));
        let name = if name.is_empty() { previous } else { name };
        let secret = |name: &str, value| {
            Some(value).filter(|value: &&str| is_named_secret(name, value, if_unsure))
        };
        found.extend(match field.strip_prefix("${") {
            // In a reference to a variable, only the default value is literal text that could be a secret.
            Some(variable) => {
                let parts = variable.trim_end_matches('}').split_once(":-");
                parts.and_then(|(name, default)| {
                    secret(announced, default).or(secret(name, default))
                })
            }
            None => secret(announced, field)
                .filter(|_| !is_scheme && !field.starts_with("--"))
                .or_else(|| secret(name, value?)),
        });
        found.extend(flag_password(previous, field, takes_glued));
        has_user |=
            ["-u", "--user", "--username"].contains(&previous) && !field.contains(['/', ':', '.']);
        has_user |= previous.len() > 2 && previous.starts_with("-u");
        found.extend(password_after_p(previous, field, has_user));
        announced = match value {
            _ if field.eq_ignore_ascii_case("bearer") => field,
            _ if is_scheme => announced,
            Some("") => name,
            None if field.starts_with('-') => name,
            _ => "",
        };
        previous = field;
    }
    found
}

/// The secrets inside free text: tokens, passwords in URLs, and whatever follows a secret's name.
pub fn find_in(text: &str, if_unsure: IfUnsure) -> Vec<Range<usize>> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_');
    let tokens =
        words.filter(|word| is_token(word, &text[..range_in(text, word).start], if_unsure));
    let urls = text
        .match_indices("://")
        .filter_map(|(at, _)| text[at + 3..].split([' ', '"', '\'']).next());
    let in_urls = urls
        .flat_map(|url| [url_password(url, if_unsure), webhook_token(url)])
        .flatten();
    tokens
        .chain(in_urls)
        .chain(
            text.split([' ', '"', '\'', '='])
                .filter_map(|word| oracle_password(word).or_else(|| bare_login_password(word))),
        )
        .chain(named_values(text, if_unsure))
        .map(|part| range_in(text, part))
        .collect()
}

/// Whether a setting holds a literal secret, judged by its name and its value.
pub fn holds_secret(name: &str, value: &str, if_unsure: IfUnsure) -> bool {
    is_named_secret(name, value, if_unsure) || !find_in(value, if_unsure).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    const UUID: &str = "12345678-1234-1234-1234-123456789012";

    #[test]
    fn a_variable_is_judged_by_name_and_value() {
        for name in [
            "accessKey",
            "PRIVATEKEY",
            "DB_PW",
            "MYSQL_PASSWORD",
            "PGPASS",
            "dbpwd",
            "AWS_SECRET_ACCESS_KEY",
        ] {
            for value in ["hunter2", "/JalrXUtnFEMI/K7MDENG/bPxRfiCY", UUID] {
                assert!(holds_secret(name, value, IfUnsure::Pass), "{name}={value}");
            }
        }
        assert!(holds_secret("MYSQL_PASSWORD", "root1", IfUnsure::Pass));
        for (name, value) in [
            ("MAX_TOKENS", "100000"),
            ("AUTH_MODE", "browser"),
            ("PROXY_BYPASS", "intranet"),
            ("TOKEN_URL", "http://localhost:8080/login"),
            ("AZURE_TENANT_ID", UUID),
            ("APP_CREDENTIALS", "/Users/me/key.json"),
            ("Authorization", "Bearer ${TOKEN}"),
        ] {
            assert!(!holds_secret(name, value, IfUnsure::Pass), "{name}");
        }
    }

    #[test]
    fn a_command_line_is_searched_and_masked() {
        for line in [
            "mysql -phunter2",
            "curl -u bob:hunter2",
            "db -u root -p hunter2",
            "db -u root -phunter2",
            "docker run -e DB_PW=hunter2",
            "x postgres://u:pa/hunter2@h/db",
            "x --token ${TOK:-hunter2}",
            "x --no-auth --token hunter2",
            "x jdbc:oracle:thin:scott/hunter2@db.test:1521/shop",
            "x app:hunter2@tcp(db.test:3306)/shop",
            "x --db=app:hunter2@db.test:5432/shop",
            "x https://hooks.example/T0/hunter2abcdefghijkl",
        ] {
            assert!(!find_in(line, IfUnsure::Pass).is_empty(), "{line}");
            let masked = mask(&format!(
                "args = {:?}\n",
                line.split(' ').collect::<Vec<_>>()
            ));
            assert!(!masked.contains("hunter2"), "{masked}");
        }
        for line in [
            "x --max-tokens 4096",
            "x --no-auth --port 80",
            "x --auth oauth",
            "x --secrets .env --api-key-env OPENAI_API_KEY --project-key acme_shop",
            "x --tokenizer cl100k_base --secret-name prod-db",
            "docker run -u node -p 80:80 -platform x",
            "x -port 80 --token ${TOK}",
            "docker run -u 1000:100",
            "x app:${DB_PASSWORD}@tcp(db)/shop npm:server@1.2 node:20@sha256:abc",
            "x http://localhost:80/@scope/a",
            "uvx git+https://example.com/a/b@0123456789abcdef0123456789abcdef01234567",
        ] {
            assert!(find_in(line, IfUnsure::Pass).is_empty(), "{line}");
        }
    }

    #[test]
    fn a_mask_hides_what_is_in_doubt() {
        for text in [
            "args = ['-phunter2']",
            "[mcp_servers.x.\"env\"]\nDB = 'hunter2'",
        ] {
            assert!(!mask(text).contains("hunter2"), "{text}");
        }
    }
}
