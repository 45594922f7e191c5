//! OAuth through rmcp. Tokens are kept by URL, in files that only the user can read.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use axum::http::Uri;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    CredentialRefreshGuard, CredentialStore, OAuthClientConfig, StoredCredentials,
    WWWAuthenticateParams,
};
use serde_json::{Value, json};
use toolbind_registry::Diagnostic;
use toolbind_registry::text::quoted;

use crate::config::{Launch, Target};
use crate::files::{parse_versioned, pretty, read};
use crate::upstream::Upstream;
use crate::{Folders, digest, http_client, update_file};

const LOGIN_TIME: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(crate) struct Tokens(PathBuf);

fn storage_failure(diagnostic: Diagnostic) -> AuthError {
    AuthError::InternalError(diagnostic.message)
}

impl Tokens {
    pub(crate) fn new(folders: &Folders, url: &str) -> Self {
        Self(folders.data.join(format!("tokens/{}.json", digest(url))))
    }

    fn get(&self, key: &str) -> Result<Value, Diagnostic> {
        Ok(parse_versioned(&self.0, read(&self.0)?.as_deref())?[key].take())
    }

    /// Adds the present tokens, which change with each refresh.
    pub(crate) fn add_to(&self, secrets: &mut crate::secrets::Secrets) {
        let stored = self.get("credentials").unwrap_or_default();
        for kind in ["access_token", "refresh_token"] {
            secrets.add(
                kind,
                stored["token_response"][kind].as_str().unwrap_or_default(),
            );
        }
    }

    fn set(&self, key: &str, value: Value) -> Result<(), Diagnostic> {
        update_file(&self.0, |text| {
            let mut stored = parse_versioned(&self.0, text)?;
            stored[key] = value;
            Ok(pretty(stored))
        })
    }

    /// Keeps the server's demand for the next login: it may name more scopes, or where to sign in.
    pub(crate) fn remember_challenge(&self, challenge: &str) {
        let _ = self.set("challenge", challenge.into());
    }

    /// Locks other processes out of one activity, until the file is dropped.
    async fn take_turn(&self, activity: &str) -> Option<File> {
        let path = self.0.with_extension(activity);
        let locking = move || File::create(path).and_then(|file| file.lock().map(|()| file));
        tokio::task::spawn_blocking(locking).await.ok()?.ok()
    }

    async fn manager(&self, url: &str) -> Result<AuthorizationManager, String> {
        http_client()?;
        let mut manager = AuthorizationManager::new(url)
            .await
            .map_err(|error| error.to_string())?;
        let challenge = self.get("challenge").map_err(|error| error.message)?;
        let found = manager
            .resolve_metadata_from_challenge(challenge.as_str())
            .await
            .map_err(|error| error.to_string())?;
        manager.set_metadata(found.metadata);
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    /// A manager that sends and refreshes the stored tokens, if the user has signed in.
    pub(crate) async fn signed_in(
        &self,
        url: &str,
        settings: &BTreeMap<String, String>,
    ) -> Result<Option<AuthorizationManager>, String> {
        if self.get("credentials").map_err(|error| error.message)?["token_response"].is_null() {
            return Ok(None);
        }
        let mut manager = self.manager(url).await?;
        let is_usable = manager
            .initialize_from_store()
            .await
            .map_err(|error| error.to_string())?;
        if let Some((id, secret)) = settings.get("clientId").zip(settings.get("clientSecret")) {
            manager
                .configure_client(OAuthClientConfig::new(id, url).with_client_secret(secret))
                .map_err(|error| error.to_string())?;
        }
        if is_usable {
            // rmcp decides to refresh before it waits for its turn, so processes that start together
            // would each void the token of the one before. The first request meets any error again.
            let _turn = self.take_turn("connecting").await;
            let _ = manager.get_access_token().await;
        }
        Ok(is_usable.then_some(manager))
    }
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(serde_json::from_value(self.get("credentials").map_err(storage_failure)?).ok())
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.set("credentials", json!(credentials))
            .map_err(storage_failure)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.set("credentials", Value::Null)
            .map_err(storage_failure)
    }

    /// A refresh token may work only once, so two processes must not spend it together.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(self
            .take_turn("refreshing")
            .await
            .map(CredentialRefreshGuard::new))
    }
}

pub(crate) async fn login(upstream: &Upstream, visit: impl FnOnce(&str)) -> Result<(), String> {
    let Launch {
        target: Target::Http {
            url,
            headers,
            oauth,
        },
        secrets,
    } = upstream.config.launch()?
    else {
        return Err("only an HTTP server has a login".into());
    };
    if headers
        .keys()
        .any(|name| name.eq_ignore_ascii_case("authorization"))
    {
        return Err(
            "its `Authorization` header would be sent in place of the token; remove it".into(),
        );
    }
    let flow = authorize(Tokens::new(&upstream.folders, &url), &url, &oauth, visit);
    let outcome = tokio::time::timeout(LOGIN_TIME, flow)
        .await
        .unwrap_or(Err("the browser did not come back within 10 minutes".into()));
    outcome.map_err(|cause| secrets.redact(&cause))
}

async fn authorize(
    tokens: Tokens,
    url: &str,
    settings: &BTreeMap<String, String>,
    visit: impl FnOnce(&str),
) -> Result<(), String> {
    let port = settings
        .get("callbackPort")
        .map_or(Ok(0), |port| port.parse::<u16>())
        .map_err(|_| "`oauth.callbackPort` must be a port")?;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
        .await
        .map_err(|error| format!("cannot listen for the browser: {error}"))?;
    // A client that was registered beforehand usually has `localhost` in its address.
    let host = if port == 0 { "127.0.0.1" } else { "localhost" };
    let origin = format!(
        "http://{host}:{}",
        listener
            .local_addr()
            .map_err(|error| error.to_string())?
            .port()
    );
    let mut request = AuthorizationRequest::new(format!("{origin}/callback"))
        .with_client_name("toolbind")
        .with_application_type("native");
    request.client_id = settings.get("clientId").cloned();
    request.client_secret = settings.get("clientSecret").cloned();
    request.client_metadata_url = settings.get("clientMetadataUrl").cloned();
    // A step-up keeps the scopes that were granted before.
    let challenge = tokens.get("challenge").map_err(|error| error.message)?;
    let demanded = challenge
        .as_str()
        .zip(url.parse().ok())
        .and_then(|(header, url)| WWWAuthenticateParams::parse(header, &url).scope);
    request.scopes = demanded
        .iter()
        .chain(settings.get("scope"))
        .flat_map(|scopes| scopes.split(' '))
        .map(Into::into)
        .collect();
    if let Some(stored) = tokens
        .load()
        .await
        .ok()
        .flatten()
        .filter(|_| !request.scopes.is_empty())
    {
        request.scopes.extend(stored.granted_scopes);
        request.scopes.sort();
        request.scopes.dedup();
    }
    let session = AuthorizationSession::new(tokens.manager(url).await?, request)
        .await
        .map_err(|(_, error)| error.to_string())?;

    let (sender, mut callbacks) = tokio::sync::mpsc::channel(1);
    let callback = axum::routing::get(async move |uri: Uri| {
        let _ = sender.try_send(uri);
        "You can close this page and go back to toolbind.\n"
    });
    let done = toolbind_registry::Cancellation::default();
    let stop = done.clone();
    let site = axum::serve(listener, axum::Router::new().route("/callback", callback));
    tokio::spawn(
        site.with_graceful_shutdown(async move { stop.cancelled().await })
            .into_future(),
    );
    visit(session.get_authorization_url());
    let uri = callbacks.recv().await;
    done.cancel();
    let callback = format!(
        "{origin}{}",
        uri.ok_or("the listener for the browser stopped")?
    );
    // rmcp would say only that the code is missing.
    let answer = reqwest::Url::parse(&callback).map_err(|error| error.to_string())?;
    if let Some((_, error)) = answer.query_pairs().find(|(key, _)| key == "error") {
        return Err(format!(
            "the authorization server refused: {}",
            quoted(&error)
        ));
    }
    session
        .handle_callback_url(&callback)
        .await
        .map(drop)
        .map_err(|error| error.to_string())
}
