use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use toolbind_testbed::skills::{Tree, bound, findings, first, prepared, registry};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\r\n", " ", "\t", "---", "`", "```", "name: ", "description: ", "allowed-tools: ", ": ", "- ",
    "[", "]", "{", "(", ")", ",", "\"", "'", "#", "&a ", "*a", ">", "|", "\\", "$", "$0", "${", "$ARGUMENTS",
    "mcp__", "mcp-tool:", "git", "status", "__", "_", "/", ".", ":", "*", "é", "天气", "\u{2028}", "<",
];

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_file_loads_keeps_its_text_and_is_checked_within_its_lines(head in text(), body in text()) {
        let source = format!("---\n{head}\n---\n{body}");
        let store = Tree::new(&[("a/SKILL.md", &source)]).load(&registry());
        let skill = first(&store);
        prop_assert!(!skill.name().is_empty() && source.ends_with(skill.body()));
        prop_assert!(prepared(&store).starts_with(skill.body()));
        prop_assert_eq!(store.catalog().matches('<').count(), 8);
        for diagnostic in findings(&store) {
            prop_assert!(diagnostic.line.is_some_and(|line| line <= source.lines().count()), "{diagnostic}");
        }
    }

    #[test]
    fn a_callable_name_binds_whatever_surrounds_it(before in text(), after in text()) {
        let store = Tree::demo("", &format!("{before}\nUse mcp__web__fetch {after}")).load(&registry());
        prop_assert!(bound(&store).contains(&"web/fetch".into()));
        let once = prepared(&store);
        prop_assert_eq!(prepared(&Tree::demo("", &once).load(&registry())), once);
    }

    #[test]
    fn entries_are_parts_of_what_was_written(written in text()) {
        let store = Tree::demo(&format!("allowed-tools: {}", json!(written)), "").load(&registry());
        for entry in first(&store).allowed_tools() {
            // Blanks before a parenthesis are dropped.
            let is_written = entry.split('(').all(|part| written.contains(part));
            prop_assert!(!entry.is_empty() && is_written, "{entry:?}");
        }
    }

    #[test]
    fn arguments_arrive_whole_and_are_never_read_again(body in text(), typed in text()) {
        let store = Tree::demo("", &format!("<<$ARGUMENTS>>{body}")).load(&registry());
        let filled = store.invoke(first(&store), Some(&typed.as_str().into())).unwrap().body;
        let start = format!("<<{typed}>>");
        prop_assert!(filled.starts_with(&start));
    }
}

/// At this size a cost that grows with the square would take minutes, and the suite would hang.
#[test]
fn long_runs_of_one_piece_are_read_to_their_end() {
    let registry = registry();
    for piece in [
        "`", "```\n", "a_", "a_b ", "mcp__a/", "*", "$", "${", "'", "(", "é",
    ] {
        let (blank, run) = (" ".repeat(100_000), piece.repeat(100_000 / piece.len()));
        let tree = Tree::demo("", &format!("`{blank}{run}\nmcp__web__fetch"));
        let store = tree.load(&registry);
        let invoked = store
            .invoke(first(&store), Some(&run.as_str().into()))
            .unwrap();
        assert_eq!(invoked.bindings.len(), 1, "{piece}");
        assert!(findings(&store).iter().all(|it| !it.is_error()));
    }
}
