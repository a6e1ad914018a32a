//! A command's arguments inside a shell call. Gemini CLI puts them there as one quoted word, while Claude Code and
//! OpenCode paste them in as they were typed.

const PASTED: &str = "$ARGUMENTS";

/// Returns the quote that is open after `text`, given the one that was open before it.
fn quote_after(mut quote: Option<char>, text: &str) -> Option<char> {
    let mut characters = text.chars();
    while let Some(c) = characters.next() {
        match (c, quote) {
            ('\\', None | Some('"')) => _ = characters.next(),
            ('"' | '\'', None) => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
    }
    quote
}

/// Rewrites each `$ARGUMENTS` of a script. `spell` is given the quote that is open there.
fn rewritten(script: &str, mut spell: impl FnMut(Option<char>) -> String) -> String {
    let (mut quote, mut result) = (None, String::new());
    for (index, piece) in script.split(PASTED).enumerate() {
        if index > 0 {
            result += &spell(quote);
        }
        quote = quote_after(quote, piece);
        result += piece;
    }
    result
}

/// Converts a script for a host that pastes the arguments in, so that they remain one word.
pub fn for_pasting(script: &str) -> String {
    rewritten(script, |quote| match quote {
        None => format!("\"{PASTED}\""),
        Some(_) => PASTED.to_owned(),
    })
}

/// Converts a script for Gemini CLI, whose own quotes would be literal text inside the script's quotes.
pub fn for_quoting(script: &str, lost: &mut Vec<String>) -> String {
    const LOSS: &str =
        "splitting the arguments into words in a shell call (they are passed as one word)";
    let script = rewritten(script, |quote| match quote {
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
