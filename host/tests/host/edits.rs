//! An edit of a config keeps the user's comments and layout.

use proptest::prelude::{Strategy, any, prop, prop_assert_eq, proptest};
use proptest::sample::select;
use serde_json::json;
use toolbind_host::{Config, ConfigFile, Owner};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::seeded;

#[test]
fn a_comment_never_moves_to_another_servers_line() {
    let sandbox = Sandbox::new();
    let before = "{\"servers\": { // all\n  \"a\": {},\n  \"b\": {} // about b\n}}";
    let after = "{\"servers\": { // all\n  \"c\": {},\n  \"a\": {}\n   // about b\n}}";
    let file = ConfigFile::at(sandbox.write("mcp.json", before));
    file.add("c", json!({})).unwrap();
    file.remove("b").unwrap();
    assert_eq!(sandbox.read("mcp.json"), after);
}

#[test]
fn switching_a_plugin_keeps_the_comments_about_the_others() {
    let sandbox = Sandbox::new();
    let before = "{\"disabledPlugins\": [\n  // broken\n  \"a\",\n  \"b\" // slow\n]}";
    let after = "{\"disabledPlugins\": [\n  // broken\n  \"a\",\n  \"b\", \"c\" // slow\n]}";
    let file = ConfigFile::at(sandbox.write(USER_CONFIG, before));
    file.set_plugin_enabled("c", false).unwrap();
    assert_eq!(sandbox.read(USER_CONFIG), after);

    file.set_plugin_enabled("c", true).unwrap();
    file.set_plugin_enabled("a", false).unwrap();
    assert_eq!(sandbox.read(USER_CONFIG), before);
}

/// What may stand between two tokens.
const GAPS: &[&str] = &[
    "",
    " ",
    "\n",
    "\n\t",
    "\n\n    ",
    " // a, }\n",
    "/* b, */",
    "\n  /* // */ ",
];

/// Configs in which `@` stands for the object of servers, and each `~` for a gap.
const FRAMES: &[&str] = &[
    r#"{~"mcpServers":~@~}"#,
    r#"{"inputs":[],~"servers":@,~}"#,
    r#"{"mcp":{~"servers":@}}"#,
];

/// An object of servers, with a `~` for each gap.
fn servers_object(count: usize, has_trailing_comma: bool) -> String {
    let server = |number| format!(r#"~"s{number}":~{{"url":"http://é"}}~"#);
    let servers: Vec<_> = (0..count).map(server).collect();
    let mut members = servers.join(",");
    if has_trailing_comma && count > 0 {
        members += ",~";
    }
    format!("{{{members}}}")
}

/// Puts the next gap in place of each `~`, and one more at the end.
fn fill_gaps(template: &str, gaps: &[&str]) -> String {
    let mut text = String::new();
    for (tokens, gap) in template.split('~').zip(gaps) {
        text += tokens;
        text += gap;
    }
    text
}

/// A config with up to three servers, and any blanks and comments between its tokens.
fn configs() -> impl Strategy<Value = String> {
    let gaps = prop::collection::vec(select(GAPS), 20);
    let parts = (gaps, select(FRAMES), 0..4_usize, any::<[bool; 3]>());
    parts.prop_map(|(gaps, frame, count, choices)| {
        let [has_trailing_comma, is_crlf, is_bare] = choices;
        let servers = servers_object(count, has_trailing_comma);
        let frame = if is_bare && count > 0 { "@" } else { frame };
        let text = fill_gaps(&frame.replace('@', &servers), &gaps);
        let line_end = if is_crlf { "\r\n" } else { "\n" };
        text.replace('\n', line_end)
    })
}

fn server_names(file: &ConfigFile) -> Vec<String> {
    let config = Config::read(&file.path, Owner::User).unwrap().unwrap();
    config.servers.into_iter().map(|it| it.name).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn adding_then_removing_restores_the_bytes_and_any_server_can_go(
        text in configs(),
        pick in 0..3_usize,
    ) {
        let sandbox = Sandbox::new();
        let file = ConfigFile::at(sandbox.write("mcp.json", &text));
        let mut names = server_names(&file);

        file.add("new", json!({"command": "x", "args": ["a"]})).unwrap();
        prop_assert_eq!(&server_names(&file)[1..], &names[..]);
        file.remove("new").unwrap();
        prop_assert_eq!(sandbox.read("mcp.json"), text);

        if pick < names.len() {
            let picked = names.remove(pick);
            file.remove(&picked).unwrap();
            prop_assert_eq!(server_names(&file), names);
        }
    }
}
