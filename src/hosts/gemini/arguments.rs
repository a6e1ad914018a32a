//! A command's arguments inside a shell call. Gemini CLI puts them there as one quoted word, while Claude Code and
//! OpenCode paste them in as they were typed.

use crate::guards::shell::replace_by_quote;

const PASTED: &str = "$ARGUMENTS";

/// Converts a script for a host that pastes the arguments in, so that they remain one word.
pub fn for_pasting(script: &str) -> String {
    replace_by_quote(script, PASTED, |quote| match quote {
        None => format!("\"{PASTED}\""),
        Some(_) => PASTED.to_owned(),
    })
}

/// Converts a script for Gemini CLI, whose own quotes would be literal text inside the script's quotes.
pub fn for_quoting(script: &str, lost: &mut Vec<String>) -> String {
    const LOSS: &str =
        "splitting the arguments into words in a shell call (they are passed as one word)";
    let script = replace_by_quote(script, PASTED, |quote| match quote {
        Some(quote) => format!("{quote}{PASTED}{quote}"),
        None => {
            if !lost.iter().any(|loss| loss == LOSS) {
                lost.push(LOSS.to_owned());
            }
            PASTED.to_owned()
        }
    });
    let without_empty_quotes = |script: String, quotes| {
        script.replace(&format!(" {quotes}{PASTED}{quotes}"), &format!(" {PASTED}"))
    };
    ["\"\"", "''"]
        .into_iter()
        .fold(script, without_empty_quotes)
}
