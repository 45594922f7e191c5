//! A server's tokens. They are kept by its URL, in a file that only the user can read.

use std::error::Error;
use std::fs::File;
use std::io;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore, OAuthClientConfig,
    StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolbind_files::{FileError, Folders, VersionedFile, sha256};

use crate::http_client::install_tls;
use crate::secrets::Secrets;
use crate::spec::Endpoint;

/// Such an error may hold secrets, so it is only ever shown as redacted text.
pub(crate) type FlowError = Box<dyn Error + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Tokens(VersionedFile<Stored>);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    /// The server's last `WWW-Authenticate` header.
    #[serde(skip_serializing_if = "Option::is_none")]
    challenge: Option<String>,
    /// rmcp's `StoredCredentials`, or `null`.
    credentials: Value,
    /// The entry's `scopes` at the last login. A server may have granted more.
    #[serde(skip_serializing_if = "Option::is_none")]
    only_scopes: Option<String>,
}

impl Stored {
    /// Whether the token was asked for with more scopes than the entry now allows.
    fn is_wider_than(&self, only_scopes: &str) -> bool {
        let is_allowed = |scope: &Value| {
            scope == "offline_access" || split_scopes(only_scopes).any(|it| scope == it)
        };
        let granted = self.credentials["granted_scopes"].as_array();
        self.only_scopes.as_deref() != Some(only_scopes)
            && !granted.into_iter().flatten().all(is_allowed)
    }
}

pub(super) fn split_scopes(list: &str) -> impl Iterator<Item = &str> {
    list.split([' ', ',']).filter(|scope| !scope.is_empty())
}

impl Tokens {
    pub(crate) fn new(folders: &Folders, url: &str) -> Self {
        Self(VersionedFile::at(
            folders.data.join(format!("tokens/{}.json", sha256(url))),
        ))
    }

    /// Adds the present tokens, which change with each refresh.
    pub(crate) fn add_to(&self, secrets: &mut Secrets) {
        let stored = self.0.load().unwrap_or_default();
        for kind in ["access_token", "refresh_token"] {
            if let Some(token) = stored.credentials["token_response"][kind].as_str() {
                secrets.add(kind, token);
            }
        }
    }

    /// Keeps the server's demand for the next login: it may name more scopes,
    /// or where to sign in.
    pub(crate) fn remember_challenge(&self, challenge: &str) {
        // If this fails, so will the login, and that one says why.
        let _ = self
            .0
            .update(|stored| stored.challenge = Some(challenge.into()));
    }

    pub(super) fn remember_only_scopes(&self, scopes: Option<String>) -> Result<(), FileError> {
        self.0.update(|stored| stored.only_scopes = scopes)
    }

    pub(super) fn challenge(&self) -> Result<Option<String>, FileError> {
        Ok(self.0.load()?.challenge)
    }

    /// A manager that knows the authorization server, and stores its tokens here.
    pub(super) async fn manager(&self, url: &str) -> Result<AuthorizationManager, FlowError> {
        // rmcp makes a client of its own, which needs TLS to be set up.
        install_tls();
        let mut manager = AuthorizationManager::new(url).await?;
        let found = manager
            .resolve_metadata_from_challenge(self.challenge()?.as_deref())
            .await?;
        manager.set_metadata(found.metadata);
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    /// A manager that sends and refreshes the stored tokens, if the user has signed in.
    pub(super) async fn signed_in(
        &self,
        endpoint: &Endpoint,
    ) -> Result<Option<AuthorizationManager>, FlowError> {
        let stored = self.0.load()?;
        let only_scopes = endpoint.oauth.only_scopes.as_ref();
        if stored.credentials["token_response"].is_null()
            || only_scopes.is_some_and(|only| stored.is_wider_than(only))
        {
            return Ok(None);
        }
        let mut manager = self.manager(&endpoint.url).await?;
        if !manager.initialize_from_store().await? {
            return Ok(None);
        }
        if let (Some(id), Some(secret)) = (&endpoint.oauth.client_id, &endpoint.oauth.client_secret)
        {
            manager.configure_client(
                OAuthClientConfig::new(id, &endpoint.url).with_client_secret(secret),
            )?;
        }
        Ok(Some(manager))
    }

    /// Locks other processes out of one activity, until the file is dropped.
    pub(super) async fn take_turn(&self, activity: &str) -> Option<File> {
        let path = self.0.path().with_extension(activity);
        let locking = tokio::task::spawn_blocking(move || -> io::Result<File> {
            let file = File::create(path)?;
            file.lock()?;
            Ok(file)
        });
        locking.await.ok()?.ok()
    }

    fn set_credentials(&self, credentials: Value) -> Result<(), AuthError> {
        self.0
            .update(|stored| stored.credentials = credentials)
            .map_err(to_auth_error)
    }
}

fn to_auth_error(error: FileError) -> AuthError {
    AuthError::InternalError(error.to_string())
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let stored = self.0.load().map_err(to_auth_error)?;
        Ok(serde_json::from_value(stored.credentials).ok())
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.set_credentials(json!(credentials))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.set_credentials(Value::Null)
    }

    /// A refresh token may work only once, so two processes must not spend it together.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(self
            .take_turn("refreshing")
            .await
            .map(CredentialRefreshGuard::new))
    }
}
