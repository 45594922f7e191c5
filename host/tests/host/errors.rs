//! A host's errors are typed, keep their causes, and convert into diagnostics.

use std::error::Error;
use std::io;

use serde_json::json;
use toolbind::bridge::{BridgeError, ServerError};
use toolbind::host::{EntryError, HostError, PlaceholderError};
use toolbind::{Code, Diagnostic, Host, link};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};

#[test]
fn a_config_that_cannot_be_read_keeps_the_systems_error() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path(USER_CONFIG)).unwrap();
    let error = Host::load(link![], sandbox.sources()).unwrap_err();
    let cause = error.source().unwrap().downcast_ref::<io::Error>();
    assert_eq!(cause.unwrap().kind(), io::ErrorKind::IsADirectory);
    assert!(matches!(error, HostError::File(_)));
}

#[test]
fn a_syntax_error_keeps_its_place_as_a_diagnostic() {
    let sandbox = Sandbox::new();
    let path = sandbox.write(USER_CONFIG, "{\n\n  nonsense");
    let diagnostic = Diagnostic::from(Host::load(link![], sandbox.sources()).unwrap_err());
    assert_eq!(diagnostic.code, Code::BadFile);
    assert_eq!(diagnostic.file, Some(path));
    assert_eq!(diagnostic.line, Some(3));
}

#[tokio::test]
async fn an_unset_variable_can_be_found_among_the_causes() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": {"command": "server", "args": ["${NEVER_SET}"]}}));
    let error = sandbox.host().bridge().connect("s").await.unwrap_err();
    let BridgeError::Start { source, .. } = error else {
        panic!("{error:?}");
    };
    let ServerError::Unusable { source, .. } = source else {
        panic!("{source:?}");
    };
    let expected = EntryError::Placeholder {
        key: "args",
        source: PlaceholderError::Unset("NEVER_SET".into()),
    };
    assert_eq!(source.downcast_ref(), Some(&expected));
}

#[test]
fn debug_output_holds_no_secret_of_a_config() {
    let sandbox = Sandbox::new();
    let server = json!({"url": "http://127.0.0.1:1/hush", "headers": {"key": "hush"}});
    let program = json!({"command": "server", "args": ["hush"], "env": {"KEY": "hush"}});
    let remote = json!({"url": "http://127.0.0.1:1", "secret": "hush"});
    let config = json!({
        "mcpServers": {"web": server, "local": program},
        "remotePlugins": {"com.example": remote},
    });
    sandbox.write(USER_CONFIG, config);
    let shown = format!("{:?}", sandbox.host());
    assert!(shown.contains("web") && !shown.contains("hush"), "{shown}");
}
