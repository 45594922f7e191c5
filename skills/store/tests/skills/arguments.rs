//! Filling arguments and variables into a skill.

use toolbind::Code;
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

const HINT: &str = "argument-hint: <words>";

/// The body as it is filled in, and whether `check` is in doubt about it.
fn filled_in(fields: &str, body: &str) -> (String, bool) {
    let store = Tree::demo(fields, body).load(&registry());
    let arguments = Arguments::from("for the museum of old art");
    let invoked = store.invoke(first(&store), Some(&arguments)).unwrap();
    let (text, _) = invoked.body.split_once("\n\nARGUMENTS: ").unwrap();
    let is_in_doubt = store
        .check()
        .iter()
        .any(|it| it.code == Code::UnclearArgument);
    (text.into(), is_in_doubt)
}

#[test]
fn amounts_and_code_stay_as_they_are() {
    for body in [
        "From $1,000 or $0.06 to $3–5, $25, $1/month and $2M.",
        "=SUM($B$2, C$1) and US$5",
        "`awk '{print $1}'`, or just awk \"{print $2}\"",
        "```sh\nx=\"$(awk -F: '$1==\"a\"{print $2}' f)\"\nsed 's/(a)/$1/'\n```",
        "```bash\nawk '\n  { print $1 }\n'\n```",
        "```bash\nlog() {\n  echo \"$1\"\n}\n```",
        "```\n#!/bin/sh\ncd $1\n```",
        "```js\ntext.replace(/(a)/, \"$1\")\n```",
        "`SELECT * FROM t WHERE id = $1`",
    ] {
        for fields in ["", HINT] {
            assert_eq!(filled_in(fields, body), (body.into(), false));
        }
    }
}

#[test]
fn a_position_is_filled_in_where_it_is_plainly_an_argument() {
    for (fields, body, filled) in [
        (
            "",
            "Move $0 from $1 to $2, for $1,000.",
            "Move for from the to museum, for $1,000.",
        ),
        (
            "",
            "See @$1, #$1, v$1 and $1/src.",
            "See @the, #the, vthe and the/src.",
        ),
        (
            "",
            "Run `git log $0` and !`ls $1`.",
            "Run `git log for` and !`ls the`.",
        ),
        (
            "",
            "PR #$0 per the guide, and ENG$1",
            "PR #for per the guide, and ENGthe",
        ),
        (HINT, "```json\n\"$0\"\n```", "```json\n\"for\"\n```"),
        (HINT, "`gh pr view $1`", "`gh pr view the`"),
        (
            HINT,
            "```sh\nls $1 | awk '{print $1}'\n```",
            "```sh\nls the | awk '{print $1}'\n```",
        ),
    ] {
        assert_eq!(filled_in(fields, body), (filled.into(), false));
    }
}

#[test]
fn in_doubt_it_stays_and_check_says_so() {
    for (fields, body) in [
        ("", "```sh\ncp $1 $2\n```"),
        ("", "Use `$1` there."),
        ("", "Tiers of $5 and $1,000."),
        ("", "It costs $1, or $2 per seat ($0 cost)."),
        ("", "The price is $1 and tax is $2."),
        ("", "| Free | $0 |\n$1-$2 a day"),
        ("", "`echo $0`"),
        (HINT, "`sh -c 'echo $1'`"),
        (HINT, "Pay $1 now."),
    ] {
        assert_eq!(filled_in(fields, body), (body.into(), true));
    }
    assert_eq!(
        filled_in("", r"Use `\$1` there."),
        ("Use `$1` there.".into(), false)
    );
}
