//! The authorization code flow: the user signs in with a browser, which then
//! comes back to a port on loopback.

use std::time::Duration;

use axum::Router;
use axum::http::Uri;
use axum::routing::get;
use reqwest::Url;
use rmcp::transport::auth::{
    AuthorizationRequest, AuthorizationSession, CredentialStore, WWWAuthenticateParams,
};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use toolbind_files::Folders;
use toolbind_registry::text::quoted;

use super::tokens::{FlowError, Tokens, split_scopes};
use crate::error::LoginError;
use crate::spec::{Endpoint, ServerSpec, Target};

const LOGIN_TIME: Duration = Duration::from_secs(600);

pub(crate) async fn login(
    spec: &ServerSpec,
    folders: &Folders,
    visit: impl FnOnce(&str),
) -> Result<(), LoginError> {
    let launch = spec.launcher.launch().map_err(LoginError::Unusable)?;
    let Target::Endpoint(endpoint) = &launch.target else {
        return Err(LoginError::NotHttp);
    };
    if endpoint
        .headers
        .keys()
        .any(|name| name.eq_ignore_ascii_case("authorization"))
    {
        return Err(LoginError::HasAuthorizationHeader);
    }
    let tokens = Tokens::new(folders, &endpoint.url);
    match timeout(LOGIN_TIME, authorize(&tokens, endpoint, visit)).await {
        Ok(Ok(())) => Ok(()),
        Ok(Err(error)) => Err(LoginError::Failed(
            launch.secrets.redact(&error.to_string()),
        )),
        Err(_) => Err(LoginError::TimedOut),
    }
}

async fn authorize(
    tokens: &Tokens,
    endpoint: &Endpoint,
    visit: impl FnOnce(&str),
) -> Result<(), FlowError> {
    let settings = &endpoint.oauth;
    let port: u16 = match &settings.callback_port {
        Some(port) => port
            .parse()
            .map_err(|_| "`oauth.callbackPort` must be a port")?,
        None => 0,
    };
    let listener = TcpListener::bind(("127.0.0.1", port))
        .await
        .map_err(|error| format!("cannot listen for the browser: {error}"))?;
    // A client that was registered beforehand usually has `localhost` in its address.
    let host = if port == 0 { "127.0.0.1" } else { "localhost" };
    let origin = format!("http://{host}:{}", listener.local_addr()?.port());

    let mut request = AuthorizationRequest::new(format!("{origin}/callback"))
        .with_client_name("toolbind")
        .with_application_type("native");
    request.client_id.clone_from(&settings.client_id);
    request.client_secret.clone_from(&settings.client_secret);
    request
        .client_metadata_url
        .clone_from(&settings.client_metadata_url);
    request.scopes = scopes(tokens, endpoint).await?;
    let manager = tokens.manager(&endpoint.url).await?;
    let session = AuthorizationSession::new(manager, request)
        .await
        .map_err(|(_, error)| error)?;

    let returned = wait_for_browser(listener, || visit(session.get_authorization_url())).await;
    let callback = format!(
        "{origin}{}",
        returned.ok_or("the listener for the browser stopped")?
    );
    // rmcp would say only that the code is missing.
    if let Some((_, error)) = Url::parse(&callback)?
        .query_pairs()
        .find(|(key, _)| key == "error")
    {
        return Err(format!("the authorization server refused: {}", quoted(&error)).into());
    }
    session.handle_callback_url(&callback).await?;
    tokens.remember_only_scopes(settings.only_scopes.clone())?;
    Ok(())
}

/// The entry's `scopes`, or else those that the server demands and the entry's
/// `scope` adds. With none, rmcp takes those of the server's metadata.
async fn scopes(tokens: &Tokens, endpoint: &Endpoint) -> Result<Vec<String>, FlowError> {
    if let Some(only) = &endpoint.oauth.only_scopes {
        return Ok(split_scopes(only).map(Into::into).collect());
    }
    let demanded = match tokens.challenge()? {
        Some(header) => WWWAuthenticateParams::parse(&header, &endpoint.url.parse()?).scope,
        None => None,
    };
    let lists = demanded.iter().chain(&endpoint.oauth.scope);
    let mut scopes: Vec<String> = lists
        .flat_map(|list| list.split(' '))
        .map(Into::into)
        .collect();
    // Asking for more must not lose the scopes that were granted before.
    if !scopes.is_empty()
        && let Ok(Some(stored)) = tokens.load().await
    {
        scopes.extend(stored.granted_scopes);
        scopes.sort();
        scopes.dedup();
    }
    Ok(scopes)
}

/// Serves `/callback`, calls `send_user`, and gives the first address that comes back.
async fn wait_for_browser(listener: TcpListener, send_user: impl FnOnce()) -> Option<Uri> {
    let (sender, mut returned) = mpsc::channel(1);
    let page = get(async move |uri: Uri| {
        let _ = sender.try_send(uri);
        "You can close this page and go back to toolbind.\n"
    });
    // The site stops when this function ends, and still finishes its page.
    let (_keep_serving, ended) = oneshot::channel::<()>();
    let site = axum::serve(listener, Router::new().route("/callback", page));
    tokio::spawn(
        site.with_graceful_shutdown(async { ended.await.unwrap_or_default() })
            .into_future(),
    );
    send_user();
    returned.recv().await
}
