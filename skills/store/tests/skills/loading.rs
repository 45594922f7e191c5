use serde_json::json;
use toolbind::skills::Scope;
use toolbind::{Registry, SkillStore};

use toolbind_testbed::skills::{Tree, codes, first, names, registry};

fn load(text: &str) -> SkillStore {
    Tree::new(&[("folder/SKILL.md", text)]).load(&registry())
}

#[test]
fn frontmatter_is_read_however_it_was_saved() {
    for (text, description, body) in [
        ("\u{feff}---\nname: a\ndescription: d\n---\nx", "d", "x"),
        (
            "---\r\nname: a\r\ndescription: d\r\n---\r\nx\r\n",
            "d",
            "x\r\n",
        ),
        ("---\rname: a\rdescription: d\r---\rx", "d", "x"),
        (
            "\n--- \nname: a\ndescription: d\n---\t\nx\n---\ny: z\n---\n",
            "d",
            "x\n---\ny: z\n---\n",
        ),
        ("---\nname: a\ndescription: d\n---", "d", ""),
        (
            "---\nname: >\n  a\ndescription: >-\n  one\n  two\n---\n",
            "one two",
            "",
        ),
        (
            "---\nname: a\nmetadata:\n  description: no\ndescription: yes\n---\n",
            "yes",
            "",
        ),
        ("---\nname: a\ndescription: [TODO]\n---\n", "[TODO]", ""),
        ("---\nname: a\ndescription: 1.10\n---\n", "1.10", ""),
    ] {
        let store = load(text);
        let skill = first(&store);
        assert_eq!(
            (skill.name(), skill.description(), skill.body()),
            ("a", description, body)
        );
        assert_eq!(store.diagnostics(), [], "{text:?}");
    }
}

#[test]
fn a_line_of_invalid_yaml_costs_only_a_warning() {
    for (line, key, value) in [
        (
            "description: Make it ready: errors, i18n",
            "description",
            "Make it ready: errors, i18n",
        ),
        ("description: `code` first", "description", "`code` first"),
        (
            "description: \"say \"hi\" now\"",
            "description",
            "say \"hi\" now",
        ),
        ("argument-hint: [a] [b]", "argument-hint", "[a] [b]"),
    ] {
        let store = load(&format!(
            "---\nname: a\n{line}\nallowed-tools:\n  - Read\n---\nBody"
        ));
        let skill = first(&store);
        assert_eq!(
            (skill.name(), skill.field(key).as_deref()),
            ("a", Some(value))
        );
        assert_eq!(skill.allowed_tools(), ["Read"]);
        assert_eq!(codes(store.diagnostics()), ["invalid-frontmatter"]);
        assert_eq!(store.diagnostics()[0].line, Some(3), "{line}");
    }
}

#[test]
fn unknown_fields_are_kept_and_a_hint_stays_text() {
    let store = Tree::demo("argument-hint: [name]\nteam: {size: 3}", "").load(&registry());
    let fields = first(&store).frontmatter();
    assert_eq!(
        (&fields["argument-hint"], &fields["team"]),
        (&json!("[name]"), &json!({"size": 3}))
    );
}

#[test]
fn allowed_tools_are_split_outside_parentheses() {
    for (written, entries) in [
        ("Read, Grep", ["Read", "Grep"]),
        ("Read Grep", ["Read", "Grep"]),
        ("[Read, Grep]", ["Read", "Grep"]),
        (
            "Bash(git add *) Bash(a, (b) c)",
            ["Bash(git add *)", "Bash(a, (b) c)"],
        ),
        (
            "\n  - Bash(git commit: *)\n  - Read",
            ["Bash(git commit: *)", "Read"],
        ),
        ("[Read, *]", ["Read", "*"]),
    ] {
        let store = Tree::demo(&format!("allowed-tools: {written}"), "").load(&registry());
        assert_eq!(first(&store).allowed_tools(), entries);
    }
}

#[test]
fn the_folder_and_the_first_paragraph_stand_in_with_a_warning() {
    for (text, code) in [
        ("# Title\n\nOne\ntwo.\n\nMore", "missing-field"),
        ("---\ndescription: One two.\n---\n", "missing-field"),
        ("---\n\nOne two.\n", "invalid-frontmatter"),
    ] {
        let store = load(text);
        assert_eq!(
            (first(&store).name(), first(&store).description()),
            ("folder", "One two.")
        );
        assert_eq!(codes(store.diagnostics()), [code]);
    }
}

#[test]
fn a_file_past_a_limit_is_refused_with_the_cause_and_costs_only_itself() {
    let head = |yaml: String| format!("---\nname: bad\n{yaml}\n---\n").into_bytes();
    let laughs = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let indented = (0..100).map(|depth| format!("{}a:\n", " ".repeat(depth)));
    for (bytes, cause) in [
        (vec![b'x'; (1 << 20) + 1], "1 MiB"),
        (head(format!("a: {}", "x".repeat(70_000))), "64 KiB"),
        (
            head(format!("a: {}{}", "[".repeat(40), "]".repeat(40))),
            "nesting",
        ),
        (head(format!("a: {}", "[".repeat(60_000))), "nesting"),
        (head(indented.collect()), "nesting"),
        (
            head(format!("a0: &a0 x\n{}", laughs.collect::<String>())),
            "aliases",
        ),
        (
            head(format!(
                "a: &a {}\nb: [{}]",
                "x".repeat(30_000),
                "*a,".repeat(5_000)
            )),
            "aliases",
        ),
        (
            "\u{feff}---"
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
            "UTF-16",
        ),
        (b"a\0b".into(), "NUL"),
    ] {
        let tree = Tree::demo("", "");
        tree.write("bad/SKILL.md", bytes);
        let store = tree.load(&registry());
        assert_eq!(names(&store), ["demo"], "{cause}");
        let [refusal] = store.diagnostics() else {
            panic!("{:?}", store.diagnostics())
        };
        assert!(
            refusal.is_error() && refusal.message.contains(cause),
            "{refusal}"
        );
    }
}

#[test]
fn skills_are_found_eight_folders_deep_and_deeper_ones_are_reported() {
    let text = "---\ndescription: d\nname: near\n---\n";
    let tree = Tree::new(&[
        ("1/2/3/4/5/6/7/near/skill.md", text),
        ("1/2/3/4/5/6/7/8/far/SKILL.md", "x"),
        ("node_modules/x/SKILL.md", "x"),
    ]);
    let store = tree.load(&registry());
    assert_eq!(
        (names(&store), codes(store.diagnostics())),
        (vec!["near"], vec![toolbind::Code::UnreadableSkill])
    );
}

#[test]
fn a_stray_skill_file_in_a_root_hides_no_skill() {
    let tree = Tree::new(&[
        (".agents/skills/SKILL.md", "x"),
        (".agents/skills/a/SKILL.md", "y"),
    ]);
    let mut store = SkillStore::empty(&registry());
    store.load_standard(tree.root(), Scope::User);
    assert_eq!(names(&store), ["a", "skills"]);
}

#[cfg(unix)]
#[test]
fn links_are_followed_once_and_dangling_ones_reported() {
    let text = |name| format!("---\nname: {name}\ndescription: d\n---\n");
    let tree = Tree::new(&[
        ("shared/x/SKILL.md", &text("x")),
        ("shared/y.md", &text("y")),
    ]);
    tree.link("skills/x", "shared/x");
    tree.link("skills/x-again", "shared/x");
    tree.link("skills/y/SKILL.md", "shared/y.md");
    tree.link("skills/loop", "skills");
    tree.link("skills/gone", "nowhere");
    tree.link("skills/z/SKILL.md", "skills/z/SKILL.md");
    let mut store = SkillStore::empty(&registry());
    store.load(tree.path("skills"));
    assert_eq!(names(&store), ["x", "y"]);
    assert_eq!(
        codes(store.diagnostics()),
        ["dangling-link", "unreadable-skill"]
    );
}

#[cfg(unix)]
#[test]
fn a_projects_link_cannot_put_a_key_file_into_a_prompt() {
    let tree = Tree::new(&[("key", "secret")]);
    tree.link("project/.claude/skills/a/SKILL.md", "key");
    let mut store = SkillStore::empty(&registry());
    store.load_standard(&tree.path("project"), Scope::Project);
    assert_eq!(
        (names(&store), codes(store.diagnostics())),
        (vec![], vec![toolbind::Code::UnreadableSkill])
    );
}

#[cfg(unix)]
#[test]
fn a_projects_link_reaches_its_own_markdown_and_other_skills_but_no_private_notes() {
    for (target, loads) in [
        ("notes.md", false),
        ("project/guide.md", true),
        ("shared/a/SKILL.md", true),
    ] {
        let tree = Tree::new(&[(target, "Some text.")]);
        tree.link("project/.claude/skills/a/SKILL.md", target);
        let mut store = SkillStore::empty(&registry());
        store.load_standard(&tree.path("project"), Scope::Project);
        assert_eq!(store.get("a").is_ok(), loads, "{target}");
        assert_eq!(
            codes(store.diagnostics()).contains(&toolbind::Code::UnreadableSkill),
            !loads,
            "{target}"
        );
    }
}

#[test]
fn named_folders_shadow_embedded_then_project_then_home_skills() {
    let tree = Tree::new(&[]);
    for root in [
        "named",
        "project/.agents/skills",
        "project/.claude/skills",
        "home/.claude/skills",
    ] {
        tree.write(
            &format!("{root}/a/SKILL.md"),
            format!("---\nname: text-report\ndescription: {root}\n---\n"),
        );
    }
    let registry = Registry::new(toolbind::link![wordcount]).unwrap();
    let load = |mut store: SkillStore| {
        store.load_standard(&tree.path("home"), Scope::User);
        store.load_standard(&tree.path("project"), Scope::Project);
        store
    };
    assert_eq!(
        first(&load(SkillStore::empty(&registry))).description(),
        "project/.agents/skills"
    );
    let mut store = load(SkillStore::new(&registry));
    assert_eq!(first(&store).scope(), Scope::Embedded);
    store.load(tree.path("named"));
    assert_eq!(first(&store).description(), "named");
    assert_eq!(codes(store.diagnostics()), ["shadowed-skill"; 4]);
    assert_eq!(
        store.get("wordcount:text-report").unwrap().scope(),
        Scope::Embedded
    );
}

#[test]
fn an_unknown_skill_gets_the_nearest_name() {
    let store = Tree::demo("", "").load(&registry());
    assert_eq!(
        store.get("dmeo").unwrap_err().to_string(),
        "unknown skill `dmeo`; did you mean `demo`?"
    );
}
