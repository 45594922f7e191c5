//! Gets an endpoint's headers from a program, such as one that makes a short-lived token.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::process::command;
use crate::spec::{Launch, Program, Target};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// Runs the helper, if there is one. Its headers go before the entry's own.
pub(crate) async fn add_helpers_headers(launch: &mut Launch) -> Result<(), String> {
    let Target::Endpoint(endpoint) = &mut launch.target else {
        return Ok(());
    };
    let Some(helper) = &endpoint.headers_helper else {
        return Ok(());
    };
    let outcome = timeout(TIME_LIMIT, run(helper)).await;
    let headers = outcome
        .unwrap_or_else(|_| Err(format!("took over {TIME_LIMIT:?}")))
        .map_err(|what| format!("its `headersHelper` {what}"))?;
    for (name, value) in headers {
        let token = value.rsplit(' ').next().unwrap_or_default();
        launch.secrets.add(&name, token);
        endpoint
            .headers
            .retain(|it, _| !it.eq_ignore_ascii_case(&name));
        endpoint.headers.insert(name, value);
    }
    Ok(())
}

/// No error quotes the output, which may hold a token.
async fn run(helper: &Program) -> Result<BTreeMap<String, String>, String> {
    let failed = |error: std::io::Error| format!("could not run: {error}");
    let mut command = command(helper)?;
    command.stdin(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(failed)?;
    let mut output = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        let mut stdout = stdout.take(MAX_OUTPUT_BYTES);
        stdout.read_to_end(&mut output).await.map_err(failed)?;
    }
    let status = child.wait().await.map_err(failed)?;
    if !status.success() {
        return Err(format!("failed ({status})"));
    }
    serde_json::from_slice(&output).map_err(|_| "must print a JSON object of strings".into())
}
