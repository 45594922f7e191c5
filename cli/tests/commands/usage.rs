use std::process::Stdio;

use toolbind_testbed::sandbox::Sandbox;

#[test]
fn wrong_usage_exits_with_2() {
    for args in [
        &[][..],
        &["tool"],
        &["tool", "export", "--format", "xml"],
        &["plugin", "add", "x"],
        &["serve", "--http", "nowhere"],
    ] {
        let ran = Sandbox::new().run(args);
        assert_eq!((ran.code, &*ran.stdout), (Some(2), ""), "{args:?}");
    }
}

#[test]
fn the_reference_names_every_command_and_option() {
    let (sandbox, reference) = (Sandbox::new(), include_str!("../../../docs/reference.md"));
    let mut commands = vec![Vec::new()];
    while let Some(command) = commands.pop() {
        let help = sandbox
            .run(&[command.iter().map(String::as_str).collect(), vec!["-h"]].concat())
            .ok()
            .to_owned();
        let options = help
            .lines()
            .filter_map(|line| line.split_whitespace().next())
            .filter(|word| word.starts_with("--"));
        options.for_each(|option| assert!(reference.contains(option), "{command:?} {option}"));
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .map_while(|line| line.split_whitespace().next());
        let before = commands.len();
        commands.extend(
            listed
                .filter(|name| *name != "help")
                .map(|name| [command.clone(), vec![name.into()]].concat()),
        );
        assert!(
            commands.len() > before || reference.contains(&format!("`{}", command.join(" "))),
            "{command:?}"
        );
    }
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            Sandbox::new()
                .run(&["completions", shell])
                .ok()
                .contains("plugin-dir"),
            "{shell}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Sandbox::new()
        .command(&["tool", "list"])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn tables_carry_no_escape_codes() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "home/.claude/skills/a/SKILL.md",
        "---\nname: a\ndescription: \"red \\e[31m text\"\n---\n",
    );
    assert!(
        sandbox
            .run(&["skill", "list"])
            .ok()
            .contains("red \\u{1b}[31m text")
    );
}

#[test]
fn an_open_address_needs_a_token() {
    assert!(
        Sandbox::new()
            .run(&["serve", "--http", "192.0.2.1:0"])
            .failed()
            .contains("TOOLBIND_TOKEN")
    );
}
