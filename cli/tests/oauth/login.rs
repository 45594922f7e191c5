//! `plugin login`, and the life of its tokens.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};

use toolbind_testbed::oauth_provider::{MARK, Provider};
use toolbind_testbed::sandbox::{Ran, Sandbox, USER_CONFIG};

fn configured(servers: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(USER_CONFIG, json!({"mcpServers": servers}));
    sandbox
}

#[track_caller]
fn without_secrets(ran: Ran) -> Ran {
    assert!(!format!("{ran:?}").contains(MARK), "{ran:#?}");
    ran
}

/// Runs `plugin login`, and plays the browser.
fn login(sandbox: &Sandbox, name: &str) -> Ran {
    let mut command = sandbox.command(&["plugin", "login", name]);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut lines, mut stderr) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    while lines.read_line(&mut stderr).unwrap() > 0 {
        let Some(address) = stderr
            .lines()
            .find(|line| line.starts_with("http://127.0.0.1:"))
        else {
            continue;
        };
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let browser = toolbind::bridge::http_client().unwrap();
            let consent = browser.get(address).send().await.unwrap();
            // The command may end before its page has arrived.
            let _ = browser
                .get(consent.headers()["location"].to_str().unwrap())
                .send()
                .await;
        });
        lines.read_to_string(&mut stderr).unwrap();
    }
    let output = child.wait_with_output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    without_secrets(Ran {
        code: output.status.code(),
        stdout,
        stderr,
    })
}

fn call(sandbox: &Sandbox, server: &str) -> Ran {
    without_secrets(sandbox.run(&["tool", "call", &format!("{server}/hello")]))
}

fn files_with_secrets(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries
            .flat_map(|it| files_with_secrets(it.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(
            std::fs::read_to_string(&path)
                .unwrap()
                .contains(MARK)
                .then_some(path),
        ),
    }
}

/// Backdates the stored token.
fn expire(sandbox: &Sandbox) {
    let file = files_with_secrets(sandbox.path("")).remove(0);
    let mut stored: Value = std::fs::read_to_string(&file).unwrap().parse().unwrap();
    *stored
        .pointer_mut("/credentials/token_received_at")
        .unwrap() = 0.into();
    std::fs::write(file, stored.to_string()).unwrap();
}

#[test]
fn tokens_are_private_and_belong_to_a_url_not_a_name() {
    let (provider, other) = (Provider::start(), Provider::start());
    let sandbox = configured(json!({"docs": {"url": provider.url}}));
    assert!(
        call(&sandbox, "docs")
            .failed()
            .contains("run `toolbind plugin login docs`")
    );
    let signed_in = login(&sandbox, "docs");
    assert!(signed_in.ok().is_empty() && signed_in.stderr.ends_with("signed in to `docs`\n"));
    assert_eq!(call(&sandbox, "docs").ok(), "hello\n");
    for args in [
        &["lock"][..],
        &["plugin", "list", "--connect", "--json"],
        &["check", "--connect"],
    ] {
        without_secrets(sandbox.run(args)).ok();
    }
    let [file] = &files_with_secrets(sandbox.path(""))[..] else {
        panic!("one file has tokens")
    };
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    // The other server would accept the very same token, were it sent there.
    other.change(|state| state.issued = 1);
    let servers = json!({"docs": {"url": other.url}, "renamed": {"url": provider.url}});
    sandbox.write(USER_CONFIG, json!({"mcpServers": servers}));
    assert!(
        call(&sandbox, "docs")
            .failed()
            .contains("plugin login docs")
    );
    assert_eq!(call(&sandbox, "renamed").ok(), "hello\n");
    assert_eq!(provider.issued(), 1);
}

#[test]
fn tokens_are_refreshed_once_when_they_expire_or_are_refused() {
    let provider = Provider::start();
    let sandbox = configured(json!({"docs": {"url": provider.url}}));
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
        let sandbox = configured(json!({"docs": {"url": provider.url}}));
        login(&sandbox, "docs").ok();
        if has_expired {
            expire(&sandbox);
        }
        provider.change(|state| (state.is_access_revoked, state.is_refresh_revoked) = (true, true));
        let refused = call(&sandbox, "docs");
        assert!(
            refused.failed().contains("plugin login docs"),
            "{refused:?}"
        );
        login(&sandbox, "docs").ok();
        assert_eq!(call(&sandbox, "docs").ok(), "hello\n");
    }
}

#[test]
fn a_login_that_cannot_work_says_why_and_stores_no_token() {
    let provider = Provider::start();
    let sandbox = configured(json!({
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
        provider.change(|state| (state.denies, state.forges_state) = (denies, forges_state));
        let ran = login(&sandbox, name);
        assert!(
            ran.failed().lines().last().unwrap().contains(cause),
            "{ran:?}"
        );
    }
    assert_eq!(
        (provider.issued(), files_with_secrets(sandbox.path(""))),
        (0, vec![])
    );
}

#[test]
fn a_token_that_the_server_quotes_is_not_shown() {
    let provider = Provider::start();
    let sandbox = configured(json!({"docs": {"url": provider.url}}));
    login(&sandbox, "docs").ok();
    assert!(
        sandbox
            .run(&["tool", "call", "docs/blurt"])
            .failed()
            .contains("bad token ${access_token}")
    );
}
