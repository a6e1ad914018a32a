//! Finding secrets in instructions. Prose is full of examples, so a token counts only if it has a known prefix and the
//! rest looks random.

use super::TOKEN_STARTS;

use memchr::memmem::Finder;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

const KEY_LINE_BYTES: usize = 60;
const MAX_KEY_GAP_BYTES: usize = 160;
const MAX_URL_BYTES: usize = 256;
const MIN_PASSWORD_BYTES: usize = 10;
const MIN_TOKEN_BYTES: usize = 20;
const MIN_DIFFERENT_CHARACTERS: usize = 10;
const MIN_ODD_PLACES: usize = 4;
const SIGNS_OF_AN_EXAMPLE: &[&str] = &[
    "example",
    "xxxx",
    "your",
    "12345",
    "abcde",
    "fake",
    "dummy",
    "placeholder",
];

const UUID_BYTES: usize = 36;

/// Counts the places where a run of mixed-case characters is spelled as no name in camel case is.
fn odd_places(run: &str) -> usize {
    let bytes = run.as_bytes();
    let is_odd = |at: &usize| match bytes[*at..] {
        [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..] => false,
        [b'A'..=b'Z', ..] => true,
        [one, next, ..] => one.is_ascii_digit() != next.is_ascii_digit(),
        _ => false,
    };
    let is_mixed = run.contains(char::is_lowercase) && run.contains(char::is_uppercase);
    (0..bytes.len()).filter(|at| is_mixed && is_odd(at)).count()
}

fn is_real_token(word: &str) -> bool {
    let different: std::collections::BTreeSet<u8> = word.bytes().collect();
    let runs = || word.split(['-', '_']);
    let is_an_aws_id = word.len() == MIN_TOKEN_BYTES && word.starts_with("AKIA");
    let is_random = is_an_aws_id
        || word
            .strip_prefix("ctx7sk-")
            .is_some_and(|id| id.len() == UUID_BYTES)
        || runs().any(|run| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit()))
        || runs().map(odd_places).sum::<usize>() >= MIN_ODD_PLACES;
    word.len() >= MIN_TOKEN_BYTES
        && different.len() >= MIN_DIFFERENT_CHARACTERS
        && is_random
        && !looks_like_an_example(word)
}

pub(super) fn looks_like_an_example(word: &str) -> bool {
    let lower = word.to_lowercase();
    SIGNS_OF_AN_EXAMPLE.iter().any(|sign| lower.contains(sign))
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_".contains(byte)
}

/// The words that are long enough to be a token. Most bytes of ordinary prose are never looked at.
fn long_words(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        loop {
            let window = bytes.get(start..start + MIN_TOKEN_BYTES)?;
            match window.iter().rposition(|byte| !is_in_word(byte)) {
                Some(gap) => start += gap + 1,
                None => break,
            }
        }
        let length = bytes[start..]
            .iter()
            .take_while(|byte| is_in_word(byte))
            .count();
        let word = start..start + length;
        start = word.end;
        Some(word)
    })
}

/// Returns the range of the token in a word, if it has one. Markdown emphasis, a name such as `TOKEN_`, or an escape such
/// as `\n` or `%20`, may come before the token.
fn token_in(bytes: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let whole = std::str::from_utf8(&bytes[word.clone()]).ok()?;
    let unescaped = whole
        .strip_prefix(['n', 't'])
        .filter(|_| bytes[..word.start].ends_with(b"\\"));
    let decoded = whole
        .get(2..)
        .filter(|_| bytes[..word.start].ends_with(b"%"));
    let after_a_name = whole
        .find(|c: char| !c.is_ascii_uppercase() && c != '_')
        .and_then(|end| whole[..end].rfind('_'))
        .map(|at| &whole[at + 1..]);
    // `eyJ` is excluded, since the first part of a JSON web token is the same for everyone.
    let is_token = |text: &&str| {
        super::starts_with_any(text, TOKEN_STARTS)
            && !text.starts_with("eyJ")
            && is_real_token(text)
    };
    // A SendGrid key is `SG.`, an id of 22 characters, a dot and the secret.
    let id = word
        .start
        .checked_sub(26)
        .map(|start| &bytes[start..word.start]);
    let is_sendgrids = id.is_some_and(|id| id.starts_with(b"SG.") && id.ends_with(b"."));
    let is_googles = bytes[..word.start].ends_with(b"ya29.");
    if (is_sendgrids || is_googles) && is_real_token(whole) {
        return Some(word);
    }
    let token = [whole.trim_start_matches(['_', '-'])]
        .into_iter()
        .chain(unescaped)
        .chain(decoded)
        .chain(after_a_name)
        .find(is_token)?;
    let start = word.end - token.len();
    Some(start..start + token.trim_end_matches('_').len())
}

/// The encoded lines of the private key whose header ends at `start`. Quotes, comment signs, escaped line breaks and
/// the fields of an encrypted key may stand between them.
fn key_after(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let mut key: Option<Range<usize>> = None;
    let mut at = start;
    while at < bytes.len()
        && at < key.as_ref().map_or(start, |key| key.end) + MAX_KEY_GAP_BYTES
        && !bytes[at..].starts_with(b"-----")
    {
        let run = &bytes[at..at + bytes[at..].iter().take_while(is_base64).count()];
        let is_full = run.len() >= KEY_LINE_BYTES && run.iter().any(u8::is_ascii_uppercase);
        match &mut key {
            _ if !run.iter().any(u8::is_ascii_alphanumeric) => {}
            Some(key) => key.end = at + run.len(),
            None if is_full => key = Some(at..at + run.len()),
            None => {}
        }
        // Only the last line of a key is short, so a short line ends the key.
        if key.as_ref().is_some_and(|key| key.end > at) && !is_full {
            break;
        }
        let is_an_escape = matches!(bytes[at..], [b'\\', b'n' | b'r', ..]);
        at += if is_an_escape { 2 } else { run.len().max(1) };
    }
    key
}

/// Returns the password in the URL whose `://` ends at `start`, if it looks random and is for another machine.
fn url_password_at(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let rest = bytes[start..].iter().take(MAX_URL_BYTES);
    let length = rest
        .take_while(|byte| byte.is_ascii_graphic() && !b"/\"'`<>".contains(byte))
        .count();
    let (login, host) = std::str::from_utf8(&bytes[start..start + length])
        .ok()?
        .rsplit_once('@')?;
    let (user, password) = login.split_once(':')?;
    is_real_password(password, host).then(|| start + user.len() + 1..start + login.len())
}

fn is_real_password(password: &str, host: &str) -> bool {
    let has = |test: fn(char) -> bool| password.contains(test);
    let lower = password.to_lowercase();
    password.len() >= MIN_PASSWORD_BYTES
        && has(char::is_uppercase)
        && has(char::is_lowercase)
        && has(char::is_numeric)
        && !password.contains(['$', '{', '['])
        && !["pass", "p4ss", "p%40ss", "p@ss", "secret", "test"]
            .iter()
            .any(|word| lower.contains(word))
        && !looks_like_an_example(password)
        && !["localhost", "127.", "example."]
            .iter()
            .any(|local| host.contains(local))
}

fn is_in_address(byte: &&u8) -> bool {
    byte.is_ascii_graphic() && !b"\"'`<>".contains(byte)
}

/// Returns a parameter such as `password=…` of the URL whose `://` ends at `start`, as in a JDBC address.
fn url_parameter_at(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let length = bytes[start..]
        .iter()
        .take(MAX_URL_BYTES)
        .take_while(is_in_address)
        .count();
    let url = std::str::from_utf8(&bytes[start..start + length]).ok()?;
    let mut parts = url.split(['?', '&', ';', '#', ')']);
    let host = parts.next()?;
    let is_secret = |(name, value): &(&str, &str)| {
        let name = name.to_lowercase().replace(['_', '-'], "");
        let names = [
            "password",
            "pwd",
            "secret",
            "apikey",
            "accesstoken",
            "authtoken",
        ];
        names.iter().any(|known| name.ends_with(known)) && is_real_password(value, host)
    };
    let (_, value) = parts
        .filter_map(|part| part.split_once('='))
        .find(is_secret)?;
    let range = super::range_in(url, value);
    Some(start + range.start..start + range.end)
}

/// Returns the password in an address such as `user:password@tcp(host)/db`, whose `@` is at `at`.
fn driver_password_at(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let before = bytes[..at]
        .iter()
        .rev()
        .take(MAX_URL_BYTES)
        .take_while(is_in_address)
        .count();
    let after = bytes[at..]
        .iter()
        .take(MAX_URL_BYTES)
        .take_while(is_in_address)
        .count();
    let (_, password) = std::str::from_utf8(&bytes[at - before..at])
        .ok()?
        .rsplit_once(':')?;
    let host = std::str::from_utf8(&bytes[at..at + after]).ok()?;
    is_real_password(password, host).then(|| at - password.len()..at)
}

/// Returns the secret half of an AWS key, whose name ends at `start`. It has no prefix of its own.
fn access_key_after(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    const LENGTH: usize = 40;
    let start = start
        + bytes[start..]
            .iter()
            .take(8)
            .take_while(|byte| b" =:\"'`".contains(byte))
            .count();
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let length = bytes[start..]
        .iter()
        .take(LENGTH + 1)
        .take_while(is_base64)
        .count();
    let key = std::str::from_utf8(&bytes[start..start + length]).ok()?;
    let is_real = length == LENGTH && key.contains(char::is_numeric) && !looks_like_an_example(key);
    is_real.then_some(start..start + length)
}

/// Returns the signed JSON web token that starts at `start`, unless it is the one that tutorials show.
fn web_token_at(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    const TUTORIAL_SUBJECT: &str = "eyJzdWIiOiIxMjM0NTY3ODkw";
    let length = bytes[start..]
        .iter()
        .take_while(|byte| is_in_word(byte) || **byte == b'.')
        .count();
    let token = std::str::from_utf8(&bytes[start..start + length])
        .ok()?
        .trim_end_matches('.');
    let [_, claims, signature] = Vec::from_iter(token.split('.'))[..] else {
        return None;
    };
    let is_real = signature.len() >= 40
        && !looks_like_an_example(signature)
        && !claims.starts_with(TUTORIAL_SUBJECT);
    is_real.then(|| start..start + token.len())
}

/// Returns the random end of the webhook address whose `://` ends at `start`. Whoever knows it can post there.
fn webhook_at(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    const SERVICES: [&str; 3] = [
        "hooks.slack.com/",
        "discord.com/api/webhooks/",
        "discordapp.com/api/webhooks/",
    ];
    SERVICES
        .iter()
        .find(|service| bytes[start..].starts_with(service.as_bytes()))?;
    let rest = bytes[start..].iter().take(MAX_URL_BYTES);
    let end = start
        + rest
            .take_while(|byte| is_in_word(byte) || b"./".contains(byte))
            .count();
    let address = std::str::from_utf8(&bytes[start..end])
        .ok()?
        .trim_end_matches(['.', '/']);
    let (route, token) = address.rsplit_once('/')?;
    is_real_token(token).then(|| start + route.len() + 1..start + address.len())
}

/// Each recognised secret, in order.
pub fn tokens_in(bytes: &[u8]) -> Vec<Range<usize>> {
    static KEY_HEADER: LazyLock<Finder> = LazyLock::new(|| Finder::new("-----BEGIN "));
    static ACCESS_KEY: LazyLock<[Finder; 2]> =
        LazyLock::new(|| ["secret_access_key", "SECRET_ACCESS_KEY"].map(Finder::new));
    static URL: LazyLock<Finder> = LazyLock::new(|| Finder::new("://"));
    static DRIVER: LazyLock<Finder> = LazyLock::new(|| Finder::new("@tcp("));
    static BEARER: LazyLock<Finder> = LazyLock::new(|| Finder::new("earer eyJ"));
    let mut found = Vec::from_iter(long_words(bytes).filter_map(|word| token_in(bytes, word)));
    let headers = KEY_HEADER.find_iter(bytes);
    found.extend(headers.filter_map(|at| {
        let header = &bytes[at..bytes.len().min(at + KEY_LINE_BYTES)];
        let end_of =
            |ending: &&str| Some(memchr::memmem::find(header, ending.as_bytes())? + ending.len());
        key_after(
            bytes,
            at + ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"]
                .iter()
                .find_map(end_of)?,
        )
    }));
    let in_urls = [url_password_at, url_parameter_at, webhook_at];
    for at in URL.find_iter(bytes) {
        found.extend(
            in_urls
                .iter()
                .filter_map(|find| find(bytes, at + "://".len())),
        );
    }
    found.extend(
        DRIVER
            .find_iter(bytes)
            .filter_map(|at| driver_password_at(bytes, at)),
    );
    found.extend(
        BEARER
            .find_iter(bytes)
            .filter_map(|at| web_token_at(bytes, at + "earer ".len())),
    );
    for name in ACCESS_KEY.iter() {
        found.extend(
            name.find_iter(bytes)
                .filter_map(|at| access_key_after(bytes, at + name.needle().len())),
        );
    }
    found.sort_by_key(|range| range.start);
    found.dedup_by(|next, kept| next.start < kept.end);
    found
}

/// Where the first secret starts.
pub fn find_in_prose(bytes: &[u8]) -> Option<usize> {
    tokens_in(bytes).first().map(|token| token.start)
}

/// The text with each recognised secret replaced, line for line.
pub fn mask_tokens(text: &str) -> Cow<'_, str> {
    match tokens_in(text.as_bytes()) {
        tokens if tokens.is_empty() => text.into(),
        tokens => super::mask::without(text, tokens).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::find_in_prose;
    use crate::model::digest;

    #[test]
    fn nearly_every_token_of_a_real_format_is_found() {
        let letters = String::from_iter(('a'..='z').chain('A'..='Z'));
        let (base62, base32) = (
            format!("{letters}0123456789"),
            format!("{}234567", &letters[26..]),
        );
        let base64 = format!("{base62}-_");
        for (start, alphabet, length) in [
            ("hf_", letters.as_str(), 34),
            ("ghp_", &base62, 36),
            ("npm_", &base62, 36),
            ("AKIA", &base32, 16),
            ("glpat-", &base64, 20),
            ("AIza", &base64, 35),
            ("shpat_", "0123456789abcdef", 32),
        ] {
            let character = |seed: usize| {
                let hash = digest(format!("{start}{seed}").as_bytes());
                let number = usize::from_str_radix(&hash[hash.len() - 6..], 16).unwrap();
                char::from(alphabet.as_bytes()[number % alphabet.len()])
            };
            let is_missed = |round: &usize| {
                let rest = String::from_iter((round * length..(round + 1) * length).map(character));
                find_in_prose(format!("Use {start}{rest} here.").as_bytes()).is_none()
            };
            let missed = (0..1000).filter(is_missed).count();
            assert!(missed <= 10, "{start}: {missed} of 1000");
        }
    }

    #[test]
    fn a_name_or_a_placeholder_with_a_tokens_prefix_is_no_token() {
        for word in [
            "hf_downloadModelFromHubWithRetry",
            "hf_hub_download_with_progress",
            "npm_config_registry_for_CI_builds",
            "sk-ant-api03-REPLACE_WITH_THE_KEY",
            "ghp_PUTTHEREALTOKENINHERE",
            "sk-learn-model-selection-v2-guide",
            "AKIAIOSFODNN7EXAMPLE",
        ] {
            assert_eq!(find_in_prose(word.as_bytes()), None, "{word}");
        }
    }
}
