//! What holds for any text in a skill, however malformed.

use proptest::prelude::{Strategy, prop, prop_assert, prop_assert_eq, proptest};
use proptest::sample::select;
use serde_json::json;
use toolbind::skills::Arguments;
use toolbind_testbed::seeded;
use toolbind_testbed::skills::{Tree, bound, findings, first, prepared, registry};

/// Pieces of text that mean something to one of the parsers.
const PIECES: &[&str] = &[
    "\n",
    "\r\n",
    " ",
    "\t",
    "---",
    "`",
    "```",
    "name: ",
    "description: ",
    "allowed-tools: ",
    ": ",
    "- ",
    "[",
    "]",
    "{",
    "(",
    ")",
    ",",
    "\"",
    "'",
    "#",
    "&a ",
    "*a",
    ">",
    "|",
    "\\",
    "$",
    "$0",
    "${",
    "$ARGUMENTS",
    "mcp__",
    "mcp-tool:",
    "git",
    "status",
    "__",
    "_",
    "/",
    ".",
    ":",
    "*",
    "é",
    "天气",
    "\u{2028}",
    "<",
];

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_file_loads_keeps_its_text_and_is_checked_within_its_lines(
        head in text(),
        body in text(),
    ) {
        let source = format!("---\n{head}\n---\n{body}");
        let store = Tree::new(&[("a/SKILL.md", &source)]).load(&registry());
        let skill = first(&store);
        prop_assert!(!skill.name().is_empty());
        prop_assert!(source.ends_with(skill.body()));
        prop_assert!(prepared(&store).starts_with(skill.body()));
        // The catalog has its own eight tags, and no others.
        prop_assert_eq!(store.catalog().matches('<').count(), 8);
        let line_count = source.lines().count();
        for diagnostic in findings(&store) {
            let is_within = diagnostic.line.is_some_and(|line| line <= line_count);
            prop_assert!(is_within, "{diagnostic}");
        }
    }

    #[test]
    fn a_callable_name_binds_whatever_surrounds_it(before in text(), after in text()) {
        let body = format!("{before}\nUse mcp__web__fetch {after}");
        let store = Tree::demo("", &body).load(&registry());
        prop_assert!(bound(&store).contains(&"web/fetch".into()));
        let once = prepared(&store);
        let saved = Tree::demo("", &once).load(&registry());
        prop_assert_eq!(prepared(&saved), once);
    }

    #[test]
    fn entries_are_parts_of_what_was_written(written in text()) {
        let field = format!("allowed-tools: {}", json!(written));
        let store = Tree::demo(&field, "").load(&registry());
        for entry in first(&store).allowed_tools() {
            // Blanks before a parenthesis are dropped.
            let is_written = entry.split('(').all(|part| written.contains(part));
            prop_assert!(!entry.is_empty() && is_written, "{entry:?}");
        }
    }

    #[test]
    fn arguments_arrive_whole_and_are_never_read_again(body in text(), typed in text()) {
        let store = Tree::demo("", &format!("<<$ARGUMENTS>>{body}")).load(&registry());
        let arguments = Arguments::from(typed.as_str());
        let filled = store.invoke(first(&store), Some(&arguments)).unwrap().body;
        let start = format!("<<{typed}>>");
        prop_assert!(filled.starts_with(&start));
    }
}

/// The runs are so long that a parser which takes quadratic time would need minutes.
#[test]
fn long_runs_of_one_piece_are_read_to_their_end() {
    let registry = registry();
    for piece in [
        "`", "```\n", "a_", "a_b ", "mcp__a/", "*", "$", "${", "'", "(", "é",
    ] {
        let blank = " ".repeat(100_000);
        let run = piece.repeat(100_000 / piece.len());
        let tree = Tree::demo("", &format!("`{blank}{run}\nmcp__web__fetch"));
        let store = tree.load(&registry);
        let arguments = Arguments::from(run.as_str());
        let invoked = store.invoke(first(&store), Some(&arguments)).unwrap();
        assert_eq!(invoked.bindings.len(), 1, "{piece}");
        assert!(findings(&store).iter().all(|it| !it.is_error()));
    }
}
