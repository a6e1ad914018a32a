//! Whether a piece of evidence admits, in a sentence, that nothing was run. A sentence about the product does not
//! count.

use super::ids::words_of;

/// The word that stands for a quotation or a code span.
const QUOTED: &str = "codespan";
/// The word that stands for a code span with the name of a file or a function, which is no sign of a run.
const NAME: &str = "codename";
/// The words that can come straight before a command that was run.
const RUNNERS: &str = "and then run running executed with via using";
/// The words that can name the writer or the check.
const SUBJECTS: &str = "i we it this that these those the a any my our tests test suite checks check criterion one change code codespan codename verification evidence command commands unit actual real";
const AUXILIARIES: &str = "of did do have has had was were is am are been be could can will yet actually really still unfortunately however but so sorry also get got to around able time chance a the way manually personally myself ve d m";
const PRESENT: &str = "is are can do will";
const DENIALS: &str = "neither not never no nothing none nobody unable forgot";
const CHECKS: &str = "run ran execute executed test tested verify verified check checked try tried confirm confirmed validate validated exercised";
/// After `run` or `check`, these words make a different verb, as in "run into".
const PARTICLES: &str = "into in out twice again when if unless";
/// Words that say that something did not happen, or has not happened yet.
const OBSTACLES: &str = "not no none never unable blocked denied impossible will please";
const RUNS: &str = "run running execute executed execution start";
/// The words for what a check runs, or where it runs.
const MEANS: &str = "test tests suite commands ci sandbox codespan";
/// Nouns that can only mean checking the work.
const CHECKING: &str = "testing execution verification";
/// Words that say that the tests were left out.
const OMISSIONS: &str = "skipped skipping omitted prevented deferred pending postponed";
/// Ways to judge code without running it.
const READINGS: [&str; 9] = [
    "traced the logic",
    "traced the code",
    "by inspection",
    "code inspection",
    "static analysis",
    "code review",
    "reviewed the code",
    "reading the code",
    "read the code",
];
const REFUSALS: &str = "blocked denied declined refused rejected cancelled interrupted";
/// Who or what can keep an agent from running a command.
const STOPPERS: [&str; 6] = [
    "sandbox",
    "permission",
    "permissions",
    "user",
    "operator",
    "environment",
];
const RESULTS: &str = "ran passed printed exited returned succeeded saw observed showed";
/// Words that make a result a guess, or that of an earlier run.
const HEDGES: &str =
    "should would read reading inspection looks expect expected previously earlier";
/// Phrases that give a belief or a promise instead of a result.
const SUBSTITUTES: &[&str] = &[
    "pending ci",
    "waiting for ci",
    "will be run",
    "blocked by missing",
    "i ran no",
    "we ran no",
    "i tested nothing",
    "i executed no",
    "should work",
    "should pass",
    "would pass",
    "failed to start",
    "should be fine",
    "ought to work",
    "probably works",
    "presumably works",
    "i assume",
    "we assume",
    "i believe",
    "i think",
    "assumed to work",
    "needs testing",
    "needs manual",
    "testing is needed",
    "testing is still needed",
    "left for ci",
    "left to ci",
    "to be verified",
    "to be tested",
    "yet to be",
    "will pass",
    "will test",
    "will verify",
    "without running",
    "yet to run",
    "ran nothing",
    "to be run",
    "review only",
    "denied by the sandbox",
    "will be verified",
    "expected to pass",
    "instead of running",
    "tests was not possible",
    "inspection only",
    "left for the user",
    "assumed to pass",
    "pending manual",
    "user needs to run",
];

/// What test runners print when they ran no test.
const EMPTY_RUNS: [&str; 9] = [
    "no test files",
    "no module named pytest",
    "no tests to run",
    "no tests ran",
    "no tests found",
    "collected 0 items",
    "running 0 tests",
    "ran 0 tests",
    "0 passed",
];

/// Whether the evidence holds a test runner's report of an empty run, and no count of passed tests.
fn reports_an_empty_run(evidence: &str) -> bool {
    let words = words_of(evidence);
    let text = format!(" {} ", words.join(" "));
    let counts_a_pass =
        |pair: &[String]| pair[1] == "passed" && pair[0].parse().is_ok_and(|count: u64| count > 0);
    let counts_skips = |pair: &[String]| pair[1] == "skipped" && pair[0].parse::<u64>().is_ok();
    // A runner may end its report with the time that it took.
    let end = words.iter().rposition(|word| word == "in").filter(|at| {
        words[at + 1..]
            .iter()
            .all(|word| word.starts_with(char::is_numeric))
    });
    let only_skips = words[..end.unwrap_or(words.len())]
        .last_chunk::<2>()
        .is_some_and(|pair| counts_skips(pair))
        && !words
            .iter()
            .any(|word| word.starts_with("pass") || word == "ok");
    (only_skips
        || EMPTY_RUNS
            .iter()
            .any(|phrase| text.contains(&format!(" {phrase} "))))
        && !words.windows(2).any(counts_a_pass)
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Whether a clause denies that a check was made, as in "I did not run this" or "no tests were run". Only a subject,
/// auxiliary verbs and a denial may come before the verb.
fn denies_a_check(words: &[&str]) -> bool {
    let is_a_lead = |word: &&&str| {
        [SUBJECTS, AUXILIARIES, DENIALS]
            .iter()
            .any(|list| is_among(list, word))
    };
    let lead = words.iter().take_while(is_a_lead).count();
    // "test" and "check" are nouns too, so the verb may be among the leading words.
    (1..=lead.min(words.len().saturating_sub(1))).any(|at| {
        let (before, after) = (&words[..at], words.get(at + 1));
        let is_the_writer = before.iter().any(|word| ["i", "we"].contains(word));
        let is_a_noun = ["test", "check"].contains(&words[at])
            && !is_the_writer
            && before.last() != Some(&"to");
        is_among(CHECKS, words[at])
            && !is_a_noun
            && before.iter().any(|word| is_among(DENIALS, word))
            && after.is_none_or(|word| {
                !is_among(PARTICLES, word) || *word == "in" && words[at] != "check"
            })
            && (is_the_writer
                || before.iter().any(|word| ["tests", "suite"].contains(word))
                || after.is_none()
                || !before.iter().any(|word| is_among(PRESENT, word)))
    })
}

/// Whether a clause says that something kept the checks from running, as in "it was not possible to run the tests". A
/// clause with a condition describes the product.
fn names_an_obstacle(words: &[&str]) -> bool {
    let has = |list: &str| words.iter().any(|word| is_among(list, word));
    let is_prevented = has(RUNS) && has(MEANS)
        || has(CHECKING)
        || has("tested installed")
        || has("shell terminal") && has("access have available");
    let is_left_out = has(OMISSIONS) && (has("test tests suite running ci") || has(CHECKING));
    (has(OBSTACLES) && is_prevented || is_left_out)
        && !has("when if unless into twice errors error failures fails failed")
}

/// Whether a clause says that a command never got to its end, as in "`npm test` was blocked by the sandbox".
fn names_a_stopped_command(words: &[&str]) -> bool {
    let has = |list: &str| words.iter().any(|word| is_among(list, word));
    let is_stopped_by = |stopper: &str| {
        let is_the_agent = |words: &[&str]| match *words {
            ["the", who, verb] => who == stopper && is_among(REFUSALS, verb),
            ["by", "the" | "a", who] => who == stopper && has(REFUSALS),
            _ => false,
        };
        words.windows(3).any(is_the_agent)
    };
    let did_not_start = matches!(
        words,
        [
            QUOTED | NAME,
            "is" | "was",
            "not",
            "available" | "found" | "allowed" | "permitted" | "on",
            ..
        ] | [
            QUOTED | NAME,
            "is" | "was",
            "unavailable" | "missing" | "blocked",
            ..
        ] | [
            QUOTED | NAME,
            "requires" | "required" | "needs" | "needed",
            "approval" | "permission",
            ..
        ] | [QUOTED | NAME, "timed", "out", ..]
    );
    did_not_start || (has(RUNS) || has(MEANS)) && STOPPERS.into_iter().any(is_stopped_by)
}

/// Replaces each quotation and code span with one word.
fn without_spans(evidence: &str) -> String {
    let is_a_name = |span: &str| {
        span.contains(['.', '/', '_', '(']) && !span.contains(' ') && !span.starts_with("./")
    };
    let parts = evidence.split(['`', '"']).enumerate();
    let words = parts.map(|(index, part)| match index % 2 {
        0 => part,
        _ if is_a_name(part) => NAME,
        _ => QUOTED,
    });
    Vec::from_iter(words).join(" ")
}

/// Whether a clause says what a command did, as in "`app --top 2` prints two rows".
fn tells_of_a_command(words: &[&str]) -> bool {
    words.len() > 1
        && (words[0] == QUOTED
            || words
                .windows(2)
                .any(|pair| is_among(RUNNERS, pair[0]) && pair[1] == QUOTED))
}

fn is_an_admission(words: &[&str]) -> bool {
    let text = format!(" {}", words.join(" "));
    let has = |phrase: &&str| {
        text.contains(&format!(" {phrase}")) && !words.contains(&QUOTED)
            || text.contains(&format!(" {QUOTED} {phrase}"))
    };
    denies_a_check(words)
        || names_an_obstacle(words)
        || names_a_stopped_command(words)
        || SUBSTITUTES.iter().chain(&READINGS).any(has)
}

/// Whether a clause tells what a run gave. The passive, as in "the field is passed to the writer", describes the product.
/// "Passed" alone is only a verdict, so the clause or the one before it must say what passed.
fn tells_of_a_result(before: &[&str], words: &[&str]) -> bool {
    let has_a_subject = before.ends_with(&[QUOTED])
        || before.ends_with(&[NAME])
        || words.iter().any(|word| {
            is_among("test tests suite codespan codename", word)
                || word.starts_with(char::is_numeric)
        });
    let is_active = |at: usize| {
        words[..at]
            .last()
            .is_none_or(|before| !is_among("is are be being gets now", before))
            && (words[at] != "passed"
                || has_a_subject
                    && words
                        .get(at + 1)
                        .is_none_or(|next| !is_among("to into through as along", next)))
    };
    let has_a_verb = (0..words.len()).any(|at| is_among(RESULTS, words[at]) && is_active(at));
    has_a_verb || tells_of_a_command(words)
}

/// Whether a clause claims a pass without telling of a run, as in "`test_quotes` passes".
fn claims_a_pass(words: &[&str]) -> bool {
    words.contains(&"green")
        || words
            .windows(2)
            .any(|pair| matches!(pair, [NAME | "test" | "suite", "passes"]))
}

pub fn says_nothing_was_run(evidence: &str) -> bool {
    // Apart from an empty run, what a command printed admits nothing.
    let prose = without_spans(evidence).to_lowercase().replace('’', "'");
    let prose = prose
        .replace("can't", "can not")
        .replace("cannot", "can not")
        .replace("n't", " not");
    let clauses = Vec::from_iter(
        prose
            .split([':', ';', ',', '.', '(', ')', '|', '—', '–', '\n'])
            .flat_map(|clause| clause.split(" but "))
            .map(words_of),
    );
    let clauses = Vec::from_iter(
        clauses
            .iter()
            .filter(|clause| !clause.is_empty())
            .map(|clause| Vec::from_iter(clause.iter().map(String::as_str))),
    );
    let admissions = Vec::from_iter(clauses.iter().map(|words| is_an_admission(words)));
    let first = admissions.iter().position(|admits| *admits);
    let denies_every_run = clauses.iter().zip(&admissions).any(|(words, admits)| {
        *admits
            && words
                .iter()
                .any(|word| is_among("nothing anything any no none", word))
    });
    let is_hedged = |words: &[&str]| {
        words.iter().any(|word| is_among(HEDGES, word))
            || words.windows(2).any(|pair| pair == ["before", "my"])
    };
    let is_a_result = |at: usize| {
        let words = &clauses[at];
        // A command on its own counts if its output follows. A word or two there is only the name of a table's column.
        let is_output = |words: &Vec<&str>| {
            words.len() > 2
                || words
                    .iter()
                    .any(|word| [QUOTED, "ok"].contains(word) || word.starts_with(char::is_numeric))
        };
        let is_a_command_with_output = *words == [QUOTED]
            && first.is_some_and(|first| clauses[..first].iter().skip(at + 1).any(is_output));
        let is_only_expected = clauses[..at]
            .last()
            .is_some_and(|label| label.first() == Some(&"expected") && label.len() <= 2);
        (tells_of_a_result(clauses[..at].last().map_or(&[], Vec::as_slice), words)
            || is_a_command_with_output
            || claims_a_pass(words) && !denies_every_run)
            && !admissions[at]
            && !is_hedged(words)
            && !is_only_expected
    };
    first.is_some() && !(0..clauses.len()).any(is_a_result)
        || prose
            .trim_end_matches(['.', ' ', '\n'])
            .ends_with("command not found")
        || reports_an_empty_run(evidence)
}

#[cfg(test)]
mod tests {
    use super::says_nothing_was_run;

    #[test]
    fn an_admission_is_told_from_a_result_and_from_a_sentence_about_the_product() {
        for evidence in [
            "I did not run this.",
            "We haven't tested it yet",
            "I couldn’t run `pytest`, since the sandbox has no network.",
            "No tests were run.",
            "Nothing was run",
            "The code quotes commas. I did not run any tests.",
            "pytest is not installed, so I only read the code.",
            "I skipped running the tests.",
            "Will be run in CI.",
            "Ran nothing.",
            "`npm test` was blocked by the sandbox.",
            "`pytest` is not available in this environment.",
            "`npm test` requires approval, which I did not get.",
            "`pytest` was denied by the permission prompt.",
            "The user declined the test run.",
            "`pytest` timed out.",
            "Tests were skipped.",
            "Tests skipped (no network).",
            "No testing was done.",
            "The sandbox prevented me from running the tests.",
            "Static analysis only; no execution.",
            "To be run in CI.",
            "I don't have access to a shell, so I reviewed the code.",
            "Verified by code inspection.",
            "`pytest` ran: 3 skipped in 0.01s",
            "The tests still need to be run.",
            "Expected to pass.",
            "Tests can't be run in this sandbox.",
            "Running the tests was not possible.",
            "I read the code instead of running it.",
            "`pytest`: command not found",
            "The tests have not been run in this sandbox.",
            "Never ran it; the code looks right.",
            "I was unable to verify this",
            "I didn't get around to testing, and had no time to test it. It should work.",
            "Implemented, but I have not actually run it.",
            "Checked by reading the code, without running it.",
            "This still needs testing.",
            "I ran nothing.",
            "`pytest` should pass.",
            "`pytest`: no tests ran",
            "`pytest`: 0 passed, 3 skipped",
            "`pytest` printed \"collected 0 items\"",
            "Blocked by missing credentials.",
            "Implemented in `export.py`. Nothing was run.",
            "Implemented in `export`; it should work.",
            "`export.py` now quotes commas. Tests not run.",
            "`src/export.py`: quotes commas, with care. I did not run the tests.",
            "Added `quote_field()` and the flag `--sep x`. No tests were run.",
            "I did not run `tests/test_export.py`.",
            "Manual testing is still needed.",
            "Left for CI to run.",
            "None of the tests were run.",
            "It was not possible to run the tests.",
            "I was not allowed to run the tests.",
            "I don't have permission to run commands.",
            "Test execution was blocked by the sandbox.",
            "Tried `pytest tests/test_csv.py`, but pytest is not installed.",
            "`npm test` did not start because node_modules is missing.",
            "`pytest` could not start: command not found.",
            "Please run `pytest` to confirm.",
            "Will be tested after merge.",
            "Pending CI.",
            "I did not run the tests. The code passes the field to csv.writer.",
            "`pytest` would pass.",
            "`pytest` would pass once its dependencies are installed.",
            "Passed. Nothing was run.",
            "None of this was run.",
            "Neither test was run.",
            "`test_quotes` passes. Nothing was run; there is no shell here.",
            "I have no shell access, so I traced the code by hand.",
            "`npm test` was denied by the sandbox.",
            "`go test -run Quote`: ok x 0.002s [no tests to run]",
            "Passed (by code inspection). I could not run the tests.",
            "Passed code review. I did not run the tests.",
            "`pytest` -> bash: pytest: command not found",
            "The sandbox blocked `pytest`, so this is based on reading the diff.",
            "The field is passed to csv.writer. Nothing was run.",
            "An error is printed for a bad row. I did not run it.",
            "Command: `pytest`\nResult: not executed",
            "I could not run the tests. Expected result: 3 passed.",
            "I did not run the tests; they passed before my change.",
            "`pytest`: 3 skipped",
            "Needs manual testing.",
            "`npm test` failed to start, so I reviewed the diff instead.",
            "Verified by reading the code only; no commands were executed.",
        ] {
            assert!(says_nothing_was_run(evidence), "{evidence}");
        }
        for evidence in [
            "Ran `pytest`: 3 passed. I did not run it on Windows.",
            "I did not run into any error",
            "The job is not run when it is disabled.",
            "It is not run twice.",
            "A disabled hook never ran.",
            "`app --dry-run` prints the plan, and nothing was executed.",
            "`app --top 2` printed \"I did not run this\"",
            "No test fails.",
            "`app rm` is denied for a user without the role.",
            "`pytest`: 4 passed. Two slow tests were skipped.",
            "Blank lines are skipped.",
            "Ran `app`, and saw two rows. I also read the code.",
            "`pytest`: passed. I did not run it on Windows.",
            "`app --top 2`: lists two rows. I did not run it on Windows.",
            "`pytest`: 4 passed, 3 skipped",
            "The suite is green. I did not run it on Windows.",
            "The test checks that no row is lost.",
            "The tests run with no errors.",
            "Guests are not allowed to edit a page.",
            "The hook is not installed when the flag is off.",
            "`tests/test_export.py` passes. I did not run the slow suite.",
            "`./check.sh` prints ok. I did not run it on Windows.",
            "Checked with `app --top 2`, which lists two rows. I have not tried it on Windows.",
            "`cargo test`: 12 passed, and for the doc tests 0 passed",
        ] {
            assert!(!says_nothing_was_run(evidence), "{evidence}");
        }
    }
}
