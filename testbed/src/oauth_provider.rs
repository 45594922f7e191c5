//! An MCP server and its authorization server, on loopback. Each refresh token works once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use toolbind::server::{Http, Refusal, Server, has_bearer};
use toolbind::{Caller, Context, Registry, Tool, link};

/// Is part of every token, code and client secret.
pub const MARK: &str = "s3cr3t";

/// What the provider accepts, and how it misbehaves. Issuing tokens clears every flag.
#[derive(Debug, Default)]
pub struct State {
    /// The number of the one pair of tokens that works.
    pub issued: u32,
    /// The MCP server refuses the access token.
    pub is_access_revoked: bool,
    /// The token endpoint refuses the refresh token.
    pub is_refresh_revoked: bool,
    /// The user denies access.
    pub denies: bool,
    /// The redirect carries another `state` than the client sent.
    pub forges_state: bool,
}

/// Both servers, which run until this is dropped.
#[derive(Debug)]
pub struct Provider {
    /// The MCP endpoint. Its tool `hello` succeeds, and `blurt` fails with a token in its message.
    pub url: String,
    /// Shared with the running servers.
    pub state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

impl Provider {
    /// Serves on a free port.
    pub fn start() -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let url = format!("{origin}/mcp");
        let state = Arc::<Mutex<State>>::default();
        let site = Router::new()
            .route_service("/mcp", mcp_server(state.clone()).into_service())
            .merge(metadata_routes(&origin, &url))
            .merge(sign_in_routes(&state));
        runtime.spawn(axum::serve(listener, site).into_future());
        Self {
            url,
            state,
            _runtime: runtime,
        }
    }

    /// Edits the state while the servers run.
    pub fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock().unwrap());
    }

    /// How many pairs of tokens were issued.
    pub fn issued(&self) -> u32 {
        self.state.lock().unwrap().issued
    }
}

impl State {
    fn access_token(&self) -> String {
        format!("access-{MARK}-{}", self.issued)
    }

    fn refresh_token(&self) -> String {
        format!("refresh-{MARK}-{}", self.issued)
    }

    fn authenticate(&self, headers: &HeaderMap) -> Result<Caller, Refusal> {
        if self.is_access_revoked || !has_bearer(headers, &self.access_token()) {
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, "sign in"));
        }
        Ok(Caller::default())
    }

    fn authorize(&self, uri: &Uri) -> Redirect {
        let asked = fields(uri.query().unwrap());
        assert_eq!(asked["code_challenge_method"], "S256");
        let answer = if self.denies {
            "error=access_denied".into()
        } else {
            format!("code={MARK}")
        };
        let state = if self.forges_state {
            "forged"
        } else {
            &asked["state"]
        };
        Redirect::to(&format!("{}?{answer}&state={state}", asked["redirect_uri"]))
    }

    fn issue_tokens(&mut self, form: &str) -> Response {
        let form = fields(form);
        let is_granted = if form["grant_type"] == "authorization_code" {
            form["code"] == MARK && form.contains_key("code_verifier")
        } else {
            !self.is_refresh_revoked && form["refresh_token"] == self.refresh_token()
        };
        if !is_granted {
            return reply(StatusCode::BAD_REQUEST, &json!({"error": "invalid_grant"}));
        }
        *self = Self {
            issued: self.issued + 1,
            ..Self::default()
        };
        let tokens = json!({
            "token_type": "Bearer",
            "expires_in": 3600,
            "access_token": self.access_token(),
            "refresh_token": self.refresh_token(),
        });
        reply(StatusCode::OK, &tokens)
    }
}

async fn hello(_: Value, _: Context) -> toolbind::Result<&'static str> {
    Ok("hello")
}

async fn blurt(_: Value, _: Context) -> toolbind::Result<()> {
    Err(format!("bad token access-{MARK}-1").into())
}

fn mcp_server(state: Arc<Mutex<State>>) -> Http {
    let registry = Registry::new(link![]).unwrap();
    let clashes = registry.add([
        Tool::new("any", "hello", json!({"type": "object"}), hello),
        Tool::new("any", "blurt", json!({}), blurt),
    ]);
    assert_eq!(clashes, []);
    let server = Server::new(registry).naming(|tool| Some(tool.raw_name.clone()));
    server.http().json_only().authenticate(move |request| {
        let caller = state.lock().unwrap().authenticate(&request.headers);
        std::future::ready(caller)
    })
}

/// The documents through which a client finds the authorization server.
fn metadata_routes(origin: &str, mcp_url: &str) -> Router {
    let resource = json!({"resource": mcp_url, "authorization_servers": [origin]});
    let server = json!({
        "issuer": origin,
        "authorization_endpoint": format!("{origin}/authorize"),
        "token_endpoint": format!("{origin}/token"),
        "registration_endpoint": format!("{origin}/register"),
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
    });
    let document = |body: Value| get(async move || reply(StatusCode::OK, &body));
    Router::new()
        .route(
            "/.well-known/oauth-protected-resource/mcp",
            document(resource),
        )
        .route("/.well-known/oauth-authorization-server", document(server))
}

fn sign_in_routes(state: &Arc<Mutex<State>>) -> Router {
    let register = async || {
        let client = json!({"client_id": "toolbind", "redirect_uris": []});
        reply(StatusCode::OK, &client)
    };
    let authorize = {
        let state = state.clone();
        async move |uri: Uri| state.lock().unwrap().authorize(&uri)
    };
    let token = {
        let state = state.clone();
        async move |form: String| state.lock().unwrap().issue_tokens(&form)
    };
    Router::new()
        .route("/register", post(register))
        .route("/authorize", get(authorize))
        .route("/token", post(token))
}

/// Decodes a query or a form.
fn fields(query: &str) -> BTreeMap<String, String> {
    let url = reqwest::Url::parse(&format!("mock:?{query}")).unwrap();
    url.query_pairs().into_owned().collect()
}

fn reply(status: StatusCode, body: &Value) -> Response {
    let headers = [("content-type", "application/json")];
    (status, headers, body.to_string()).into_response()
}
