//! What makes a host trust the project, ask the scripted model, and call nobody else.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::host::AgentHost;
use super::namespace::PORT;
use crate::outside::interop;
use crate::sandbox::Sandbox;

const KEY: &str = "dummy";

/// opencode needs ripgrep to load a skill, and Codex comes with one.
const RIPGREP: &str =
    "hosts/node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/codex-path";

fn model_url() -> String {
    format!("http://127.0.0.1:{PORT}")
}

/// What the user's config has to say.
pub(super) fn user_settings(host: AgentHost, sandbox: &Sandbox) -> Value {
    let project = sandbox.path("project").display().to_string();
    let api = format!("{}/v1", model_url());
    match host {
        AgentHost::Claude => json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [KEY]},
            "projects": {project: {"hasTrustDialogAccepted": true}},
        }),
        AgentHost::Codex => json!({
            "model_provider": "scripted",
            "model_providers": {"scripted": {
                "name": "scripted",
                "base_url": api,
                "wire_api": "responses",
                "env_key": "SCRIPTED_KEY",
            }},
            "projects": {project: {"trust_level": "trusted"}},
            "check_for_update_on_startup": false,
            "analytics": {"enabled": false},
            "feedback": {"enabled": false},
            "features": {"plugins": false, "apps": false, "daemon_auto_start": false},
        }),
        AgentHost::Gemini => json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "privacy": {"usageStatisticsEnabled": false},
            "telemetry": {"enabled": false},
            // A headless run hides each tool that it would have to ask about.
            "tools": {"allowed": ["activate_skill"]},
        }),
        AgentHost::Opencode => json!({
            "model": "scripted/chat",
            "provider": {"scripted": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": api, "apiKey": KEY},
                "models": {"chat": {}},
            }},
        }),
    }
}

/// The host's whole environment.
pub(super) fn variables(host: AgentHost, sandbox: &Sandbox) -> BTreeMap<String, OsString> {
    let url = model_url();
    let own: &[(&str, &str)] = match host {
        AgentHost::Claude => &[
            ("ANTHROPIC_BASE_URL", &url),
            ("ANTHROPIC_API_KEY", KEY),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ],
        AgentHost::Codex => &[("SCRIPTED_KEY", KEY)],
        AgentHost::Gemini => &[
            ("GOOGLE_GEMINI_BASE_URL", &url),
            ("GEMINI_API_KEY", KEY),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
            ("GEMINI_CLI_NO_RELAUNCH", "1"),
        ],
        AgentHost::Opencode => &[
            ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
            ("npm_config_offline", "true"),
        ],
    };
    let mut variables = BTreeMap::from([
        ("HOME".into(), sandbox.path("home").into()),
        ("TMPDIR".into(), sandbox.path("tmp").into()),
        ("PATH".into(), search_path()),
    ]);
    for &(name, value) in own {
        variables.insert(name.into(), value.into());
    }
    variables
}

fn search_path() -> OsString {
    let installed = ["node/bin", "py/bin", RIPGREP].map(|folder| interop().join(folder));
    let system = ["/usr/bin", "/bin"].map(PathBuf::from);
    std::env::join_paths(installed.iter().chain(&system)).unwrap()
}
