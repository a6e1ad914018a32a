//! Secrets in instructions. Prose is full of examples, so only a token with a known start and a random rest counts.

use super::TOKEN_STARTS;

const MIN_TOKEN_BYTES: usize = 20;
const MIN_DIFFERENT_CHARACTERS: usize = 12;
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

fn is_real_token(word: &str) -> bool {
    let different: std::collections::BTreeSet<u8> = word.bytes().collect();
    let has_random_run = word
        .split(['-', '_'])
        .any(|run| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit()));
    word.len() >= MIN_TOKEN_BYTES
        && different.len() >= MIN_DIFFERENT_CHARACTERS
        && has_random_run
        && !SIGNS_OF_AN_EXAMPLE
            .iter()
            .any(|sign| word.to_lowercase().contains(sign))
}

/// Where the first secret starts.
pub fn find_in_prose(bytes: &[u8]) -> Option<usize> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let word_at =
        |at: usize| std::str::from_utf8(bytes[at..].split(|byte| !is_in_word(byte)).next()?).ok();
    // The first part of a JSON web token is the same for everyone.
    let starts = TOKEN_STARTS
        .iter()
        .filter(|start| **start != "eyJ")
        .flat_map(|start| memchr::memmem::find_iter(bytes, start));
    let tokens = starts.filter(|at| {
        !bytes[..*at].last().is_some_and(is_in_word) && word_at(*at).is_some_and(is_real_token)
    });
    let has_key_below = |at: &usize| {
        let mut lines = bytes[*at..].split(|byte| *byte == b'\n');
        let below = lines.nth(1).unwrap_or_default().trim_ascii();
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        below.len() >= 60 && below.iter().all(is_base64)
    };
    tokens
        .chain(memchr::memmem::find_iter(bytes, "PRIVATE KEY-----").filter(has_key_below))
        .min()
}
