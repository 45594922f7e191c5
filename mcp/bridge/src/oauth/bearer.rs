//! The access token of a connection. Processes take turns to renew it, since a
//! refresh token may work only once, and a new token may void the older ones.

use std::time::Duration;

use rmcp::transport::auth::{AuthError, AuthorizationManager};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::tokens::{FlowError, Tokens};
use crate::spec::Endpoint;

/// How long a token is used before the file is read again.
const TRUST_TIME: Duration = Duration::from_secs(1);

pub(crate) struct Bearer {
    tokens: Tokens,
    manager: AuthorizationManager,
    /// With when it was read.
    latest: Mutex<Option<(String, Instant)>>,
}

impl Bearer {
    pub(crate) async fn if_signed_in(
        tokens: &Tokens,
        endpoint: &Endpoint,
    ) -> Result<Option<Self>, FlowError> {
        let manager = tokens.signed_in(endpoint).await?;
        Ok(manager.map(|manager| Self {
            tokens: tokens.clone(),
            manager,
            latest: Mutex::default(),
        }))
    }

    /// A token other than the one that was `refused`, or `None` if the user
    /// must sign in again.
    pub(crate) async fn token(&self, refused: Option<&str>) -> Result<Option<String>, AuthError> {
        let mut latest = self.latest.lock().await;
        if let Some((token, read_at)) = &*latest
            && Some(&**token) != refused
            && read_at.elapsed() < TRUST_TIME
        {
            return Ok(Some(token.clone()));
        }
        let token = match self.stored_or_renewed(refused).await {
            Ok(token) => token,
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        *latest = Some((token.clone(), Instant::now()));
        Ok(Some(token).filter(|token| Some(&**token) != refused))
    }

    async fn stored_or_renewed(&self, refused: Option<&str>) -> Result<String, AuthError> {
        // Whoever had the turn before may have stored a new one.
        let _turn = self.tokens.take_turn("connecting").await;
        let stored = self.manager.get_access_token().await?;
        if Some(&*stored) != refused {
            return Ok(stored);
        }
        self.manager.refresh_token().await?;
        self.manager.get_access_token().await
    }
}
