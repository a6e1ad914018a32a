//! Recognising values that are clearly not secrets. This is the stricter test, used for the servers in a user's
//! personal files.

use crate::model::words::{self, is_alphanumeric_or};

/// The placeholder that replaces each variable in a value before the value is checked.
pub const VARIABLE: &str = "_";
const MAX_WORD: usize = 24;
const MAX_DIGITS: usize = 9;
/// Common values that are not in lower case, and names that end in a digit as a password might.
const KNOWN_WORDS: &[&str] = &[
    "true", "false", "trace", "debug", "info", "warn", "warning", "error", "critical", "utc",
    "utf-8", "python2", "python3", "sqlite3", "context7", "neo4j", "oauth2", "auth0", "base64",
    "arm64", "amd64",
];
/// Flags of one letter that give a password or a key to some common program.
const PASSWORD_FLAGS: &[&str] = &["-p", "-P", "-a", "-w", "-k"];
/// Options that start like a password which is glued to `-p`.
const WORDS_WITH_P: &[&str] = &[
    "-port",
    "-path",
    "-platform",
    "-profile",
    "-project",
    "-proxy",
];
const SHELL_OPERATORS: &[&str] = &["&&", "||", "|", ";"];

/// Whether a run of letters and digits looks generated, or like a password with digits for letters.
pub(super) fn looks_random(run: &str) -> bool {
    let pairs = || run.as_bytes().windows(2);
    let letters_after_digits = pairs()
        .filter(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic())
        .count();
    let capitals_inside = pairs()
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        .count();
    let digits = run.bytes().filter(u8::is_ascii_digit).count();
    let has_both_cases = run.contains(char::is_uppercase) && run.contains(char::is_lowercase);
    let consonants = run.split(|c: char| !c.is_ascii_lowercase() || "aeiouy".contains(c));
    let is_unspeakable = run.len() >= 16 && consonants.map(str::len).max() >= Some(5);
    run.len() > MAX_WORD
        || is_unspeakable
        || capitals_inside > 2
        || digits > MAX_DIGITS
        || digits > 0 && run.len() >= 16
        || letters_after_digits > 1
        || letters_after_digits > 0 && (has_both_cases || run.len() >= 8)
        || has_both_cases && digits > 0 && capitals_inside > 0
}

fn has_no_random_part(text: &str) -> bool {
    !words::split(text).any(looks_random) && text.split(['/', '.']).all(|part| !is_uuid(part))
}

fn is_uuid(text: &str) -> bool {
    text.len() == 36 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

fn is_number(text: &str) -> bool {
    let text = text.trim_start_matches(['v', '^', '~', '-']);
    text.starts_with(|c: char| c.is_ascii_digit())
        && text
            .split('.')
            .all(|part| part.len() <= MAX_DIGITS && part.chars().all(|c| c.is_ascii_digit()))
}

fn is_flag(text: &str) -> bool {
    match text.strip_prefix("--") {
        Some(name) => is_alphanumeric_or(name, "-_.") && has_no_random_part(name),
        None => text.strip_prefix('-').is_some_and(|name| {
            name.len() < 2 || name.chars().all(|c| c.is_ascii_lowercase() || c == '-')
        }),
    }
}

/// A word, or several joined as in the name of a package or a host.
fn is_lower_case_name(text: &str) -> bool {
    let is_one_word_with_digits = text.len() > 4
        && is_alphanumeric_or(text, "")
        && text.contains(|c: char| c.is_ascii_digit());
    is_alphanumeric_or(text, "-_./[]")
        && !text.contains(char::is_uppercase)
        && !is_one_word_with_digits
        && has_no_random_part(text)
}

/// A name with an optional version, tag, port or digest.
pub(super) fn is_package(text: &str) -> bool {
    let text = text
        .trim_start_matches("npm:")
        .trim_start_matches("jsr:")
        .trim_start_matches("github:")
        .trim_start_matches('@');
    let is_version = |version: &str| {
        let version = version.trim_start_matches('=');
        is_number(version.split('-').next().unwrap_or(version)) && has_no_random_part(version)
            || version.starts_with("sha256:")
            || [
                "latest", "next", "beta", "main", "stable", "ro", "rw", VARIABLE,
            ]
            .contains(&version)
    };
    match text.split_once(['@', ':', '=', '>']) {
        Some((name, version)) => is_lower_case_name(name) && is_version(version),
        None => is_lower_case_name(text),
    }
}

fn is_path(text: &str) -> bool {
    let has_drive =
        matches!(text.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic());
    let is_rooted =
        has_drive || text.starts_with(['/', '~', '.']) || text.starts_with(&format!("{VARIABLE}/"));
    let has_extension = text.rsplit_once('.').is_some_and(|(_, end)| {
        (1..=5).contains(&end.len()) && end.chars().all(|c| c.is_ascii_lowercase())
    });
    let signs = if is_rooted { "-_./\\~@: ()" } else { "-_./\\" };
    (is_rooted || has_extension)
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || signs.contains(c))
        && has_no_random_part(text)
}

/// A URL whose login and query, if it has any, are variables.
fn is_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once("://") else {
        return false;
    };
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = address.split_once('/').unwrap_or((address, ""));
    let (login, host) = authority.rsplit_once('@').unwrap_or((VARIABLE, authority));
    let is_a_variable = |pair: &str| {
        pair.split_once('=')
            .is_some_and(|(_, value)| value == VARIABLE)
    };
    is_alphanumeric_or(scheme, "+-")
        && login.split(':').all(|part| part == VARIABLE)
        && query.split_terminator('&').all(is_a_variable)
        && is_alphanumeric_or(host, "-_.:[]")
        && is_alphanumeric_or(path, "-_./@~")
        && has_no_random_part(address)
}

/// The name of a variable, as in `docker run -e GITHUB_TOKEN`.
fn is_variable_name(text: &str) -> bool {
    text.contains('_') && text.chars().all(|c| c.is_ascii_uppercase() || c == '_')
}

/// Whether a header's value is a variable, with or without a scheme such as `Bearer`.
pub fn is_header_value(text: &str) -> bool {
    let scheme = text.trim().strip_suffix(VARIABLE).map(str::trim);
    scheme.is_some_and(|scheme| {
        ["", "bearer", "basic", "token"].contains(&scheme.to_lowercase().as_str())
    })
}

/// A time zone, a locale, a size in pixels, or a container's volume.
fn is_common_setting(text: &str) -> bool {
    const REGIONS: [&str; 10] = [
        "Africa",
        "America",
        "Antarctica",
        "Asia",
        "Atlantic",
        "Australia",
        "Etc",
        "Europe",
        "Indian",
        "Pacific",
    ];
    let is_zone = |(region, place): (&str, &str)| {
        REGIONS.contains(&region)
            && place
                .chars()
                .all(|c| c.is_ascii_alphabetic() || "_/-".contains(c))
    };
    let locale = text.to_lowercase();
    let is_locale = matches!(
        locale
            .trim_end_matches(".utf-8")
            .trim_end_matches(".utf8")
            .as_bytes(),
        [b'c']
            | [
                b'a'..=b'z',
                b'a'..=b'z',
                b'_' | b'-',
                b'a'..=b'z',
                b'a'..=b'z'
            ]
    );
    text.split_once('/').is_some_and(is_zone)
        || is_locale
        || text
            .split_once('x')
            .is_some_and(|(width, height)| is_number(width) && is_number(height))
        || text.split_once(':').is_some_and(|(name, path)| {
            is_lower_case_name(name)
                && path.starts_with('/')
                && !path.starts_with("//")
                && is_path(path)
        })
}

fn is_plain(text: &str) -> bool {
    // A flag of one letter may have a password glued to it.
    if text.starts_with('-') && !text.starts_with("--") {
        let may_be_glued =
            text.starts_with("-p") && text.len() > 4 && !WORDS_WITH_P.contains(&text);
        return is_flag(text) && !may_be_glued || is_number(text);
    }
    let tests = [
        is_number,
        is_flag,
        is_package,
        is_path,
        is_url,
        is_variable_name,
        is_common_setting,
    ];
    text.is_empty()
        || KNOWN_WORDS.contains(&text.to_lowercase().as_str())
        || tests.iter().any(|test| test(text))
}

fn is_a_bare_word(text: &str) -> bool {
    text.starts_with(char::is_alphabetic) && is_alphanumeric_or(text, "-_")
}

/// Whether a value is clearly not a secret. `name` is the variable or flag that it belongs to.
pub fn is_value(name: &str, value: &str) -> bool {
    let lower = name.to_lowercase();
    let may_name_a_password = ["pass", "pwd", "creds", "pin"]
        .iter()
        .any(|end| lower.ends_with(end))
        && !lower.ends_with("bypass")
        || PASSWORD_FLAGS.contains(&name) && is_a_bare_word(value);
    if may_name_a_password
        && value != VARIABLE
        && !value.starts_with("--")
        && !super::is_setting(name, value)
    {
        return false;
    }
    is_plain(value) || value.split(',').all(is_plain)
}

/// Whether an argument is clearly not a secret, given the argument before it.
pub fn is_argument(previous: &str, argument: &str) -> bool {
    let flag = if previous.starts_with('-') {
        previous
    } else {
        ""
    };
    if ["-H", "--header"].contains(&previous) {
        return argument
            .split_once(':')
            .is_some_and(|(_, value)| is_header_value(value));
    }
    if ["-c", "-lc", "/c"].contains(&previous) && argument.contains(' ') {
        let words = Vec::from_iter([""].into_iter().chain(argument.split_whitespace()));
        return words.windows(2).all(|pair| {
            SHELL_OPERATORS.contains(&pair[1])
                || is_argument(pair[0], pair[1].trim_matches(['"', '\'']))
        });
    }
    let is_an_assignment = |(name, value): (&str, &str)| {
        is_alphanumeric_or(name, "-_.")
            && has_no_random_part(name)
            && !value.is_empty()
            && is_value(name, value)
    };
    let is_a_pin = argument
        .to_lowercase()
        .split_once("pin=")
        .is_some_and(|(_, value)| is_number(value));
    !is_a_pin && is_value(flag, argument) || argument.split_once('=').is_some_and(is_an_assignment)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_arguments_are_harmless() {
        for argument in [
            "-y",
            "--read-only",
            "--port=8080",
            "@upstash/context7-mcp@latest",
            "@scope/server@1.2.3-beta",
            "mcp-server-git==0.6",
            "ghcr.io/github/github-mcp-server",
            "node:20",
            "localhost:5432",
            "/Users/Ann/My Projects",
            "C:\\Tools\\srv.exe",
            "~/notes",
            "dist/Server.js",
            "_/bin/run",
            "https://mcp.example.test/v1/mcp",
            "git+https://example.test/org/tool@v2",
            "GITHUB_TOKEN",
            "postgresql://_:_@db/shop",
            "https://example.test/mcp?key=_",
            "repos,issues",
            "us-east-1",
            "INFO",
            "python3",
            "TOKEN=_",
            "/data:/data:ro",
            "--transport=stdio",
            "s3",
            "gpt-4o",
            "--zone=America/New_York",
            "LANG=en_US.UTF-8",
            "1280x720",
            "cache:/app/dist",
            ".",
            "",
        ] {
            assert!(is_argument("", argument), "{argument}");
        }
        assert!(
            is_argument("-p", "8080:80") && is_argument("-w", "/app") && is_argument("", "-port")
        );
        assert!(is_argument("--header", "Authorization: Bearer _"));
        assert!(is_argument("-c", "cd ~/tool && exec node index.js"));
    }

    #[test]
    fn anything_that_could_be_a_password_is_not() {
        for argument in [
            "Tr0ub4dor",
            "hunter2",
            "lilacStone",
            "$ecret",
            "shop/hunter@db:1521/main",
            "app:hunter",
            "YWRtaW46aHVudGVy",
            "-pHunter",
            "-psunshine1",
            "https://example.test/mcp?code=abc",
            "https://ann@example.test/",
            "https://example.test/s/Zk3vQp9sLm/mcp",
            "correct horse",
            "https://example.test/0b9f2c1e-5d7a-4c3b-9e8f-1a2b3c4d5e6f",
            "PGPASS=hunter",
            "--db-pass=hunter",
            "--pin=482913",
            "/aB3dEf9GhI+kL",
            "c2VjcmV0==",
            "4815162342108",
        ] {
            assert!(!is_argument("", argument), "{argument}");
        }
        assert!(!is_argument("-p", "sunshine") && !is_argument("", "-psunshine"));
        assert!(!is_argument("--header", "X-Session: maple"));
        assert!(!is_argument("-c", "run --user ann -a Wint3rHorse"));
    }
}
