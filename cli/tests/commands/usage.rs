//! What all commands share: exit codes, help, completions and output.

use std::process::Stdio;

use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::assert_has;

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
        assert_eq!(ran.code, Some(2), "{args:?}");
        assert_eq!(ran.stdout, "", "{args:?}");
    }
}

fn first_word(line: &str) -> Option<&str> {
    line.split_whitespace().next()
}

fn options_in(help: &str) -> Vec<&str> {
    let words = help.lines().filter_map(first_word);
    words.filter(|word| word.starts_with("--")).collect()
}

fn subcommands_in(help: &str) -> Vec<&str> {
    let after_heading = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = after_heading.map_while(first_word);
    names.filter(|name| *name != "help").collect()
}

/// Checks a command's options, and then each command under it.
fn assert_in_reference(sandbox: &Sandbox, command: &[&str]) {
    let reference = include_str!("../../../docs/reference.md");
    let help = Ran::of(sandbox.command(command).arg("-h"));
    for option in options_in(help.ok()) {
        assert!(reference.contains(option), "{command:?} {option}");
    }
    let subcommands = subcommands_in(help.ok());
    if subcommands.is_empty() {
        let mention = format!("`{}", command.join(" "));
        assert!(reference.contains(&mention), "{command:?}");
    }
    for subcommand in subcommands {
        assert_in_reference(sandbox, &[command, &[subcommand]].concat());
    }
}

#[test]
fn the_reference_names_every_command_and_option() {
    assert_in_reference(&Sandbox::new(), &[]);
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let ran = Sandbox::new().run(&["completions", shell]);
        assert!(ran.ok().contains("plugin-dir"), "{shell}");
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["tool", "list"]);
    command.stdout(writer).stderr(Stdio::piped());
    let ran = Ran::of(&mut command);
    assert_eq!(ran.code, Some(0));
    assert_eq!(ran.stderr, "");
}

#[test]
fn tables_carry_no_escape_codes() {
    let sandbox = Sandbox::new();
    let skill = "---\nname: a\ndescription: \"red \\e[31m text\"\n---\n";
    sandbox.write("home/.claude/skills/a/SKILL.md", skill);
    let listed = sandbox.run(&["skill", "list"]);
    assert_has(listed.ok(), &["red \\u{1b}[31m text"]);
}

#[test]
fn an_open_address_needs_a_token() {
    let ran = Sandbox::new().run(&["serve", "--http", "192.0.2.1:0"]);
    assert_has(ran.failed(), &["TOOLBIND_TOKEN"]);
}
