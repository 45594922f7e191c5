//! An MCP server and its authorization server, on loopback. Each refresh token works once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::response::Redirect;
use axum::routing::{get, post};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use toolbind::server::{Refusal, Server, has_bearer};
use toolbind::{Caller, Context, Registry, Tool, link};

/// Is part of every token, code and client secret.
pub const MARK: &str = "s3cr3t";

#[derive(Default)]
pub struct State {
    /// The number of the one pair of tokens that works.
    pub issued: u32,
    pub is_access_revoked: bool,
    pub is_refresh_revoked: bool,
    pub denies: bool,
    pub forges_state: bool,
}

pub struct Provider {
    pub url: String,
    pub state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

fn fields(query: &str) -> BTreeMap<String, String> {
    let url = reqwest::Url::parse(&format!("mock:?{query}")).unwrap();
    url.query_pairs().into_owned().collect()
}

type Reply = (StatusCode, [(&'static str, &'static str); 1], String);

fn reply(status: StatusCode, body: Value) -> Reply {
    (
        status,
        [("content-type", "application/json")],
        body.to_string(),
    )
}

impl State {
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

    fn token(&mut self, form: &str) -> Reply {
        let form = fields(form);
        let is_good = match &*form["grant_type"] {
            "authorization_code" => form["code"] == MARK && form.contains_key("code_verifier"),
            _ => {
                !self.is_refresh_revoked
                    && form["refresh_token"] == format!("refresh-{MARK}-{}", self.issued)
            }
        };
        if !is_good {
            return reply(StatusCode::BAD_REQUEST, json!({"error": "invalid_grant"}));
        }
        *self = Self {
            issued: self.issued + 1,
            ..Self::default()
        };
        let tokens = json!({
            "token_type": "Bearer", "expires_in": 3600,
            "access_token": format!("access-{MARK}-{}", self.issued),
            "refresh_token": format!("refresh-{MARK}-{}", self.issued),
        });
        reply(StatusCode::OK, tokens)
    }
}

impl Provider {
    pub fn start() -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let (url, state) = (format!("{origin}/mcp"), Arc::<Mutex<State>>::default());
        let [guard, consent, issuer] = [(); 3].map(|()| state.clone());

        let registry = Registry::new(link![]).unwrap();
        let hello = async |_, _: Context| toolbind::Result::Ok("hello");
        assert_eq!(
            registry.add([Tool::new("any", "hello", json!({"type": "object"}), hello)]),
            []
        );
        let blurt = async |_, _: Context| {
            toolbind::Result::<()>::Err(format!("bad token access-{MARK}-1").into())
        };
        assert_eq!(
            registry.add([Tool::new("any", "blurt", json!({}), blurt)]),
            []
        );
        let server = Server::new(registry).naming(|tool| Some(tool.raw_name.clone()));
        let mcp = server.http().json_only().authenticate(move |request| {
            let state = guard.lock().unwrap();
            let is_good = !state.is_access_revoked
                && has_bearer(&request.headers, &format!("access-{MARK}-{}", state.issued));
            let refusal = Refusal::new(StatusCode::UNAUTHORIZED, "sign in");
            std::future::ready(is_good.then(Caller::default).ok_or(refusal))
        });
        let fixed = |body: Value| move || async { reply(StatusCode::OK, body) };
        let resource = json!({"resource": url, "authorization_servers": [origin]});
        let metadata = json!({
            "issuer": origin, "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"],
        });
        let client = json!({"client_id": "toolbind", "redirect_uris": []});
        let site = Router::new()
            .route_service("/mcp", mcp.into_service())
            .route(
                "/.well-known/oauth-protected-resource/mcp",
                get(fixed(resource)),
            )
            .route(
                "/.well-known/oauth-authorization-server",
                get(fixed(metadata)),
            )
            .route("/register", post(fixed(client)))
            .route(
                "/authorize",
                get(async move |uri: Uri| consent.lock().unwrap().authorize(&uri)),
            )
            .route(
                "/token",
                post(async move |form: String| issuer.lock().unwrap().token(&form)),
            );
        runtime.spawn(axum::serve(listener, site).into_future());
        Self {
            url,
            state,
            _runtime: runtime,
        }
    }

    pub fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock().unwrap());
    }

    pub fn issued(&self) -> u32 {
        self.state.lock().unwrap().issued
    }
}
