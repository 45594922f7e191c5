//! An MCP server that misbehaves on request. It shares no code with the product.
//!
//! Over HTTP it runs on threads of the test. Over stdio it is the test program itself, run again
//! with [`ARGS`] and the variables `QUIRKS` and `JOURNAL`. [`TOOLS`] says what its tools do.
//!
//! # Quirks
//!
//! A quirk is one way to behave. A script takes any number of them, separated by blanks.
//!
//! | In the protocol | The server |
//! |---|---|
//! | `modern` | speaks the stateless protocol of 2026-07-28, and refuses `initialize` |
//! | `deaf` | never answers `server/discover` |
//! | `fragile` | ends its process on `server/discover` |
//!
//! | In `tools/list` | The server |
//! |---|---|
//! | `only-changed` | lists only the tools in `JOURNAL.tools`, which must be two or more |
//! | `paged` | gives two tools, and the rest on a second page |
//! | `empty-cursor` | does the same, with `""` as the cursor of the second page |
//! | `same-cursor` | gives all tools on every page, and always the same cursor |
//! | `empty-last-cursor` | gives all tools on every page, and always the cursor `""` |
//! | `endless` | gives all tools, and then empty pages without end |
//!
//! | Over stdio | The server |
//! |---|---|
//! | `flood` | writes 3 MiB to stderr as it starts |
//! | `broken` | exits with 3 as it starts |
//! | `cold` | takes 11 seconds to start |
//! | `gated` | does not read stdin until the file `JOURNAL.go` exists |
//! | `noisy` | prints lines that are no messages before it handles each message |
//! | `stubborn` | keeps running after stdin closes |
//!
//! Three arguments, when `true`, work as quirks of a single call to any tool:
//!
//! | Argument | The server |
//! |---|---|
//! | `refuse` | answers with a protocol error that quotes the variable `KEY` |
//! | `oversized` | first prints a line of 65 MiB (stdio only) |
//! | `freeze` | stops reading and answering for good (stdio only) |
//!
//! `KEY` stands for a secret. The server also leaks it to stderr and into its tools' descriptions.
//!
//! # The journal
//!
//! The journal is a file that tells a test what the server has seen. It gets these lines:
//!
//! | Line | When |
//! |---|---|
//! | `start ID` | the process with this ID starts |
//! | the method, or `answer` | a message arrives |
//! | `key VALUE` | an HTTP request has the header `x-key` |
//! | `holding ask`, `holding hang` | a call to that tool is left open |
//! | `holding changes` | the server has a way to announce changes to its tools |
//! | `crash`, `frozen` | the server is about to exit, or to freeze |
//!
//! The file `JOURNAL.tools` may hold a JSON array of tool definitions. Each is added to the list,
//! or replaces the tool of its name. One with `"gone": true` removes that tool.

mod http;
mod protocol;
mod script;
mod stdio;
mod tools;

pub use script::Script;
pub use tools::TOOLS;

/// The arguments that make a test program run only the test of [`scripted_server!`].
///
/// [`scripted_server!`]: crate::scripted_server
pub const ARGS: [&str; 3] = ["--quiet", "--exact", "the_script_lists_its_tools"];

/// Declares the test through which a test program becomes the server. It goes in `main.rs`.
#[macro_export]
macro_rules! scripted_server {
    () => {
        #[test]
        fn the_script_lists_its_tools() {
            $crate::scripted::serve_or_check();
        }
    };
}

/// Serves on stdio if `QUIRKS` is set, and otherwise checks the script's own list.
pub fn serve_or_check() {
    let quirks = std::env::var("QUIRKS").unwrap_or_default();
    let journal = std::env::var("JOURNAL").unwrap_or_default();
    let script = Script::new(&quirks, journal.into());
    if script::is_server_process() {
        script.serve_stdio();
    }
    let page = script.page(None);
    assert_eq!(page["tools"].as_array().unwrap().len(), TOOLS.len());
}
