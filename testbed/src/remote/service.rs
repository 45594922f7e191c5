//! A remote plugin on a runtime of its own, so that it can die at once.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use toolbind::remote::{HttpHost, PluginConfig, Registration, Trust};
use toolbind::server::Http;
use toolbind::{Context, Question, Registry, Tool, ToolResult, link};

use super::client::Client;

/// The plugin ID that most tests use.
pub const ID: &str = "com.example.plugin-demo";
/// The secret that the plugin and its host share.
pub const SECRET: &str = "the-demo-secret";
/// The plugin's tools.
pub const TOOLS: &[&str] = &["confirm", "hang", "whoami"];

const RETRY: Duration = Duration::from_millis(20);

/// A running plugin. Dropping it cuts its connections without a goodbye.
#[derive(Debug)]
pub struct Service {
    runtime: Option<Runtime>,
    /// What the plugin tells a host about itself.
    pub config: PluginConfig,
    /// A client that talks to the plugin directly.
    pub client: Client,
    /// The plugin's tools, which a test may change.
    pub registry: Registry,
    /// Notified by each call to `hang`.
    hanging: Arc<Notify>,
}

/// A tool that answers with the user's ID, after a pause in which other calls overlap it.
pub fn whoami(name: &str) -> Tool {
    let run = async |_, context: Context| {
        tokio::time::sleep(Duration::from_millis(20)).await;
        let user = context.caller().user.as_deref().unwrap_or("nobody");
        toolbind::Result::Ok(user.to_owned())
    };
    Tool::new("any", name, json!({"type": "object"}), run)
}

/// A tool that notifies `hanging`, and never answers.
fn hang(hanging: Arc<Notify>) -> Tool {
    Tool::new("any", "hang", json!({"type": "object"}), move |_, _| {
        hanging.notify_one();
        std::future::pending::<toolbind::Result<ToolResult>>()
    })
}

/// A tool that asks for a word, and repeats it.
fn confirm() -> Tool {
    let run = async |_, context: Context| {
        let form = json!({"type": "object", "properties": {"word": {"type": "string"}}});
        let question = Question::form("word", "Which word?", form);
        let answer = context.request(question).await?;
        toolbind::Result::Ok(format!("you said {}", answer["content"]["word"]))
    };
    Tool::new("any", "confirm", json!({"type": "object"}), run)
}

/// Tries again, since a child that another test is starting holds a closed port for a moment.
fn bind_when_free(http: &Http, address: &str) -> TcpListener {
    for _ in 0..1000 {
        if let Ok(listener) = http.bind(address.parse().unwrap()) {
            return listener;
        }
        std::thread::sleep(RETRY);
    }
    panic!("{address} never came free");
}

impl Service {
    /// Serves on a free port, to callers who know [`SECRET`].
    pub fn start(id: &str) -> Self {
        Self::at("127.0.0.1:0", id, Trust::Secret(SECRET.into()))
    }

    /// Serves at an address, such as that of a plugin that has just died.
    pub fn at(address: &str, id: &str, trust: Trust) -> Self {
        let registry = Registry::new(link![]).unwrap();
        let hanging = Arc::new(Notify::new());
        let tools = [whoami("whoami"), hang(hanging.clone()), confirm()];
        assert_eq!(registry.add(tools), []);
        let config = PluginConfig::new(id, "Demo", "/mcp")
            .unwrap()
            .expose_external(true);
        let http = config.endpoint(registry.clone(), trust).unwrap();
        let listener = bind_when_free(&http, address);
        let client = Client::new(&format!("http://{}", listener.local_addr().unwrap()));
        // With a second worker, one task could still answer while another is being dropped.
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        runtime.spawn(http.serve(listener, std::future::pending()));
        Self {
            runtime: Some(runtime),
            config,
            client,
            registry,
            hanging,
        }
    }

    /// Waits until `hang` is called.
    pub async fn comes_to_hang(&self) {
        tokio::time::timeout(Duration::from_secs(60), self.hanging.notified())
            .await
            .expect("a call to `hang`");
    }

    /// Registers with a host, which must accept the plugin.
    pub async fn join(&self, host: &Client) -> Registration {
        let registration = self.config.register(HttpHost::new(&host.base_url, SECRET));
        registration.outcome().await.unwrap();
        registration
    }

    /// The admin's entry for this plugin, enabled and with every tool running by itself.
    pub fn entry(&self, server: &str) -> Value {
        let runs = json!({"policy": "auto_run_everywhere"});
        json!({
            "url": self.client.base_url,
            "secret": SECRET,
            "server": server,
            "enabled": true,
            "tools": {"confirm": runs, "hang": runs, "whoami": runs},
        })
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // A runtime cannot be dropped on the thread of an async test.
        let runtime = self.runtime.take();
        std::thread::spawn(move || drop(runtime)).join().unwrap();
    }
}
