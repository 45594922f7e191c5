//! Finding skill files, and reading their frontmatter.

use serde_json::json;
use toolbind::skills::Scope;
use toolbind::{Code, Registry, SkillStore, link};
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
        assert_eq!(skill.name(), "a", "{text:?}");
        assert_eq!(skill.description(), description, "{text:?}");
        assert_eq!(skill.body(), body, "{text:?}");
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
        let text = format!("---\nname: a\n{line}\nallowed-tools:\n  - Read\n---\nBody");
        let store = load(&text);
        let skill = first(&store);
        assert_eq!(skill.name(), "a");
        assert_eq!(skill.field(key).as_deref(), Some(value));
        assert_eq!(skill.allowed_tools(), ["Read"]);
        assert_eq!(codes(store.diagnostics()), [Code::InvalidFrontmatter]);
        assert_eq!(store.diagnostics()[0].line, Some(3), "{line}");
    }
}

#[test]
fn unknown_fields_are_kept_and_a_hint_stays_text() {
    let store = Tree::demo("argument-hint: [name]\nteam: {size: 3}", "").load(&registry());
    let fields = first(&store).frontmatter();
    assert_eq!(fields["argument-hint"], json!("[name]"));
    assert_eq!(fields["team"], json!({"size": 3}));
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
        ("# Title\n\nOne\ntwo.\n\nMore", Code::MissingField),
        ("---\ndescription: One two.\n---\n", Code::MissingField),
        ("---\n\nOne two.\n", Code::InvalidFrontmatter),
    ] {
        let store = load(text);
        let skill = first(&store);
        assert_eq!(skill.name(), "folder");
        assert_eq!(skill.description(), "One two.");
        assert_eq!(codes(store.diagnostics()), [code]);
    }
}

/// Files that cannot be loaded, each with a word that its error must hold.
fn files_past_a_limit() -> Vec<(Vec<u8>, &'static str)> {
    let with_fields = |yaml: &str| format!("---\nname: bad\n{yaml}\n---\n").into_bytes();
    let long_value = format!("a: {}", "x".repeat(70_000));
    let deep_lists = format!("a: {}{}", "[".repeat(40), "]".repeat(40));
    let unclosed_lists = format!("a: {}", "[".repeat(60_000));
    let mut deep_maps = String::new();
    for depth in 0..100 {
        deep_maps += &format!("{}a:\n", " ".repeat(depth));
    }
    // Each line holds the one above it nine times.
    let mut nested_aliases = String::from("a0: &a0 x\n");
    for n in 1..12 {
        let items = format!("*a{},", n - 1).repeat(9);
        nested_aliases += &format!("a{n}: &a{n} [{items}]\n");
    }
    let repeated_alias = format!("a: &a {}\nb: [{}]", "x".repeat(30_000), "*a,".repeat(5_000));
    let utf16 = "\u{feff}---".encode_utf16().flat_map(u16::to_le_bytes);
    vec![
        (vec![b'x'; (1 << 20) + 1], "1 MiB"),
        (with_fields(&long_value), "64 KiB"),
        (with_fields(&deep_lists), "nesting"),
        (with_fields(&unclosed_lists), "nesting"),
        (with_fields(&deep_maps), "nesting"),
        (with_fields(&nested_aliases), "aliases"),
        (with_fields(&repeated_alias), "aliases"),
        (utf16.collect(), "UTF-16"),
        (b"a\0b".into(), "NUL"),
    ]
}

#[test]
fn a_file_past_a_limit_is_refused_with_the_cause_and_the_other_skills_load() {
    for (bytes, cause) in files_past_a_limit() {
        let tree = Tree::demo("", "");
        tree.write("bad/SKILL.md", bytes);
        let store = tree.load(&registry());
        assert_eq!(names(&store), ["demo"], "{cause}");
        let [refusal] = store.diagnostics() else {
            panic!("{:?}", store.diagnostics())
        };
        assert!(refusal.is_error(), "{refusal}");
        assert!(refusal.message.contains(cause), "{refusal}");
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
    assert_eq!(names(&store), ["near"]);
    assert_eq!(codes(store.diagnostics()), [Code::UnreadableSkill]);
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
        [Code::DanglingLink, Code::UnreadableSkill]
    );
}

#[cfg(unix)]
#[test]
fn a_projects_link_cannot_put_a_key_file_into_a_prompt() {
    let tree = Tree::new(&[("key", "secret")]);
    tree.link("project/.claude/skills/a/SKILL.md", "key");
    let mut store = SkillStore::empty(&registry());
    store.load_standard(&tree.path("project"), Scope::Project);
    assert!(names(&store).is_empty());
    assert_eq!(codes(store.diagnostics()), [Code::UnreadableSkill]);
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
        let is_reported = codes(store.diagnostics()).contains(&Code::UnreadableSkill);
        assert_eq!(is_reported, !loads, "{target}");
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
        let text = format!("---\nname: text-report\ndescription: {root}\n---\n");
        tree.write(&format!("{root}/a/SKILL.md"), text);
    }
    let registry = Registry::new(link![wordcount]).unwrap();
    let load_home_and_project = |store: &mut SkillStore| {
        store.load_standard(&tree.path("home"), Scope::User);
        store.load_standard(&tree.path("project"), Scope::Project);
    };

    let mut store = SkillStore::empty(&registry);
    load_home_and_project(&mut store);
    assert_eq!(first(&store).description(), "project/.agents/skills");

    let mut store = SkillStore::new(&registry);
    load_home_and_project(&mut store);
    assert_eq!(first(&store).scope(), Scope::Embedded);
    store.load(tree.path("named"));
    assert_eq!(first(&store).description(), "named");
    assert_eq!(codes(store.diagnostics()), [Code::ShadowedSkill; 4]);
    let shadowed = store.get("wordcount:text-report").unwrap();
    assert_eq!(shadowed.scope(), Scope::Embedded);
}

#[test]
fn an_unknown_skill_gets_the_nearest_name() {
    let store = Tree::demo("", "").load(&registry());
    assert_eq!(
        store.get("dmeo").unwrap_err().to_string(),
        "unknown skill `dmeo`; did you mean `demo`?"
    );
}

#[test]
fn no_copy_takes_the_place_of_the_live_skill() {
    let copy = "---\nname: deploy\ndescription: Old.\n---\nold";
    let tree = Tree::new(&[
        (
            "deploy/SKILL.md",
            "---\nname: deploy\ndescription: New.\n---\nlive",
        ),
        (".deploy-backup/SKILL.md", copy),
        (".trash/gone/SKILL.md", "Deleted."),
        ("Copy of deploy/SKILL.md", copy),
        ("archive/deploy/SKILL.md", copy),
    ]);
    let store = tree.load(&registry());
    assert_eq!(names(&store), ["deploy"]);
    assert_eq!(first(&store).body(), "live");
    assert_eq!(codes(store.diagnostics()), [Code::ShadowedSkill; 2]);
}
