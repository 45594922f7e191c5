//! Filling arguments and variables into a skill.

use toolbind::skills::Arguments;
use toolbind_testbed::skills::{Tree, first, registry};

#[test]
fn arguments_are_filled_in_as_claude_code_does() {
    let registry = registry();
    for (body, typed, filled) in [
        ("Fix $ARGUMENTS.", "a \"b c\"", "Fix a \"b c\"."),
        (
            "$ARGUMENTS[1]|$0|$2|$ARGUMENTS[9]",
            "a 'b c'",
            "b c|a|$2|$ARGUMENTS[9]",
        ),
        ("$from>$to>$other $ARGUMENTS", "it's", "it's>>$other it's"),
        (r"\$0 \\$0 \$x $ARGUMENTS", "a", r"$0 \\a \$x a"),
        (
            "$ARGUMENTS",
            "$0 ${CLAUDE_SKILL_DIR}",
            "$0 ${CLAUDE_SKILL_DIR}",
        ),
        ("No token.\n", "a", "No token.\n\nARGUMENTS: a\n"),
        ("No token. ${HOME} !`date`", "", "No token. ${HOME} !`date`"),
    ] {
        let store = Tree::demo("arguments: [from, to]", body).load(&registry);
        let arguments = Arguments::from(typed);
        let invoked = store.invoke(first(&store), Some(&arguments)).unwrap();
        assert_eq!(invoked.body, filled);
    }
}

#[test]
fn without_arguments_only_variables_are_filled_in() {
    let tree = Tree::demo("", "${CLAUDE_SKILL_DIR} ${CLAUDE_SESSION_ID} $ARGUMENTS");
    let mut store = tree.load(&registry());
    store.set_variable("CLAUDE_SESSION_ID", "7");
    let folder = tree.path("demo").canonicalize().unwrap();
    let invoked = store.invoke(first(&store), None).unwrap();
    assert_eq!(invoked.body, format!("{} 7 $ARGUMENTS", folder.display()));
}

#[test]
fn arguments_cannot_multiply_a_skill_without_bound() {
    let store = Tree::demo("", &"$0 ".repeat(100_000)).load(&registry());
    let arguments = Arguments::from(vec!["x".repeat(1 << 20)]);
    let refusal = store.invoke(first(&store), Some(&arguments)).unwrap_err();
    assert!(refusal.to_string().contains("16 MiB"));
}
