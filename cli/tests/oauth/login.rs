//! `plugin login`, and the life of its tokens.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use toolbind_testbed::oauth_provider::{MARK, Provider};
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::assert_has;

/// A user who has the provider's server as `docs`, and is not signed in.
fn user_of(provider: &Provider) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"docs": {"url": provider.url}}));
    sandbox
}

#[track_caller]
fn assert_shows_no_secret(ran: &Ran) {
    assert!(!format!("{ran:?}").contains(MARK), "{ran:#?}");
}

/// Opens the consent page as a browser would, and follows it back to the command.
async fn browse(address: &str) {
    let browser = toolbind::bridge::http_client().unwrap();
    let consent = browser.get(address).send().await.unwrap();
    let callback = consent.headers()["location"].to_str().unwrap();
    // The command may end before its page has arrived.
    let _ = browser.get(callback).send().await;
}

/// Runs `plugin login`, and opens the address that it prints.
fn login(sandbox: &Sandbox, name: &str) -> Ran {
    let mut child = sandbox
        .command(&["plugin", "login", name])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut reader = BufReader::new(child.stderr.take().unwrap());
    let mut stderr = String::new();
    while reader.read_line(&mut stderr).unwrap() > 0 {
        let line = stderr.lines().last().unwrap();
        if line.starts_with("http://127.0.0.1:") {
            Runtime::new().unwrap().block_on(browse(line));
            break;
        }
    }
    reader.read_to_string(&mut stderr).unwrap();

    let output = child.wait_with_output().unwrap();
    let ran = Ran {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr,
    };
    assert_shows_no_secret(&ran);
    ran
}

fn call(sandbox: &Sandbox, server: &str) -> Ran {
    let ran = sandbox.run(&["tool", "call", &format!("{server}/hello")]);
    assert_shows_no_secret(&ran);
    ran
}

fn files_with_secrets(sandbox: &Sandbox) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut unvisited = vec![sandbox.path("")];
    while let Some(path) = unvisited.pop() {
        if let Ok(entries) = path.read_dir() {
            unvisited.extend(entries.map(|entry| entry.unwrap().path()));
        } else if fs::read_to_string(&path).unwrap().contains(MARK) {
            found.push(path);
        }
    }
    found
}

/// Backdates the stored token.
fn expire(sandbox: &Sandbox) {
    let file = files_with_secrets(sandbox).remove(0);
    let mut stored: Value = fs::read_to_string(&file).unwrap().parse().unwrap();
    let received_at = stored.pointer_mut("/credentials/token_received_at");
    *received_at.unwrap() = 0.into();
    fs::write(file, stored.to_string()).unwrap();
}

#[test]
fn tokens_are_private_and_belong_to_a_url_not_a_name() {
    let provider = Provider::start();
    let sandbox = user_of(&provider);
    let refused = call(&sandbox, "docs");
    assert_has(refused.failed(), &["run `toolbind plugin login docs`"]);
    let signed_in = login(&sandbox, "docs");
    assert_eq!(signed_in.ok(), "");
    assert!(signed_in.stderr.ends_with("signed in to `docs`\n"));
    assert_eq!(call(&sandbox, "docs").ok(), "hello\n");

    for args in [
        &["lock"][..],
        &["plugin", "list", "--connect", "--json"],
        &["check", "--connect"],
    ] {
        let ran = sandbox.run(args);
        assert_shows_no_secret(&ran);
        ran.ok();
    }
    let files = files_with_secrets(&sandbox);
    assert_eq!(files.len(), 1, "{files:?}");
    let mode = files[0].metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    // The other server would accept the very same token, were it sent there.
    let other = Provider::start();
    other.change(|state| state.issued = 1);
    sandbox.configure(json!({"docs": {"url": other.url}, "renamed": {"url": provider.url}}));
    assert_has(call(&sandbox, "docs").failed(), &["plugin login docs"]);
    assert_eq!(call(&sandbox, "renamed").ok(), "hello\n");
    assert_eq!(provider.issued(), 1);
}

#[test]
fn tokens_are_refreshed_once_when_they_expire_or_are_refused() {
    let provider = Provider::start();
    let sandbox = user_of(&provider);
    login(&sandbox, "docs").ok();
    expire(&sandbox);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(call(&sandbox, "docs").ok(), "hello\n"));
        }
    });
    assert_eq!(provider.issued(), 2);

    provider.change(|state| state.is_access_revoked = true);
    assert_eq!(call(&sandbox, "docs").ok(), "hello\n");
    assert_eq!(provider.issued(), 3);
}

#[test]
fn a_grant_that_was_withdrawn_asks_for_a_new_login() {
    for has_expired in [true, false] {
        let provider = Provider::start();
        let sandbox = user_of(&provider);
        login(&sandbox, "docs").ok();
        if has_expired {
            expire(&sandbox);
        }
        provider.change(|state| {
            state.is_access_revoked = true;
            state.is_refresh_revoked = true;
        });
        assert_has(call(&sandbox, "docs").failed(), &["plugin login docs"]);
        login(&sandbox, "docs").ok();
        assert_eq!(call(&sandbox, "docs").ok(), "hello\n");
    }
}

#[test]
fn a_login_that_cannot_work_says_why_and_stores_no_token() {
    let provider = Provider::start();
    let sandbox = Sandbox::new();
    sandbox.configure(json!({
        "docs": {"url": provider.url},
        "local": {"command": "false"},
        "keyed": {"url": provider.url, "headers": {"Authorization": "Bearer mine"}},
    }));
    for (name, denies, forges_state, cause) in [
        ("docs", true, false, "access_denied"),
        ("docs", false, true, "state"),
        ("local", false, false, "only an HTTP server has a login"),
        ("keyed", false, false, "`Authorization` header"),
    ] {
        provider.change(|state| {
            state.denies = denies;
            state.forges_state = forges_state;
        });
        let ran = login(&sandbox, name);
        let last_line = ran.failed().lines().last().unwrap();
        assert!(last_line.contains(cause), "{ran:?}");
    }
    assert_eq!(provider.issued(), 0);
    assert_eq!(files_with_secrets(&sandbox), Vec::<PathBuf>::new());
}

#[test]
fn a_token_that_the_server_quotes_is_not_shown() {
    let provider = Provider::start();
    let sandbox = user_of(&provider);
    login(&sandbox, "docs").ok();
    let ran = sandbox.run(&["tool", "call", "docs/blurt"]);
    assert_has(ran.failed(), &["bad token ${access_token}"]);
}

#[test]
fn scopes_limit_what_a_login_asks_for_and_which_token_is_used() {
    let provider = Provider::start();
    let sandbox = Sandbox::new();
    let sign_in_with = |oauth: Value| {
        sandbox.configure(json!({"docs": {"url": provider.url, "oauth": oauth}}));
        assert_has(call(&sandbox, "docs").failed(), &["plugin login"]);
        let address = login(&sandbox, "docs").stderr;
        assert_eq!(call(&sandbox, "docs").ok(), "hello\n");
        let (_, rest) = address.split_once("&scope=").unwrap();
        rest.split(['&', '\n']).next().unwrap().to_owned()
    };
    assert_eq!(
        sign_in_with(json!({"scope": "admin read write"})),
        "admin+read+write"
    );
    assert_eq!(
        sign_in_with(json!({"scopes": ["read", "write"]})),
        "read+write"
    );
    assert_eq!(sign_in_with(json!({"scopes": "read"})), "read");
}
