//! A remote plugin on a runtime of its own, so that it can die at once.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use toolbind::remote::{HttpHost, PluginConfig, Registration, Trust};
use toolbind::{Context, Question, Registry, Tool, ToolResult, link};

use super::client::Client;

pub const ID: &str = "com.example.plugin-demo";
pub const SECRET: &str = "the-demo-secret";
pub const TOOLS: &[&str] = &["confirm", "hang", "whoami"];

const RETRY: Duration = Duration::from_millis(20);

pub struct Service {
    runtime: Option<Runtime>,
    pub config: PluginConfig,
    pub client: Client,
    pub registry: Registry,
    /// Raised by each call to `hang`.
    hanging: Arc<Notify>,
}

/// A tool that answers with the user's ID, after a pause in which other calls overlap it.
pub fn whoami(name: &str) -> Tool {
    Tool::new(
        "any",
        name,
        json!({"type": "object"}),
        async |_, context: Context| {
            tokio::time::sleep(Duration::from_millis(20)).await;
            toolbind::Result::Ok(
                context
                    .caller()
                    .user
                    .as_deref()
                    .unwrap_or("nobody")
                    .to_owned(),
            )
        },
    )
}

impl Service {
    pub fn start(id: &str) -> Self {
        Self::at("127.0.0.1:0", id, Trust::Secret(SECRET.into()))
    }

    pub fn at(address: &str, id: &str, trust: Trust) -> Self {
        let (registry, hanging) = (Registry::new(link![]).unwrap(), Arc::new(Notify::new()));
        let signal = hanging.clone();
        let hang = Tool::new("any", "hang", json!({"type": "object"}), move |_, _| {
            signal.notify_one();
            std::future::pending::<toolbind::Result<ToolResult>>()
        });
        let confirm = async |_, context: Context| {
            let form = json!({"type": "object", "properties": {"word": {"type": "string"}}});
            let answer = context
                .request(Question::form("word", "Which word?", form))
                .await?;
            toolbind::Result::Ok(format!("you said {}", answer["content"]["word"]))
        };
        let confirm = Tool::new("any", "confirm", json!({"type": "object"}), confirm);
        assert_eq!(registry.add([whoami("whoami"), hang, confirm]), []);
        let config = PluginConfig::new(id, "Demo", "/mcp")
            .unwrap()
            .expose_external(true);
        let http = config.endpoint(registry.clone(), trust).unwrap();
        // A child that another test is starting holds a copy of a closed port for a moment.
        let bind = |_| {
            http.bind(address.parse().unwrap())
                .map_err(|_| std::thread::sleep(RETRY))
                .ok()
        };
        let listener = (0..1000).find_map(bind).expect("the port comes free");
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

    pub async fn comes_to_hang(&self) {
        tokio::time::timeout(Duration::from_secs(60), self.hanging.notified())
            .await
            .expect("a call to `hang`");
    }

    pub async fn join(&self, host: &Client) -> Registration {
        let registration = self.config.register(HttpHost::new(&host.base_url, SECRET));
        registration.outcome().await.unwrap();
        registration
    }

    /// The admin's entry for this plugin, enabled and with every tool running by itself.
    pub fn entry(&self, server: &str) -> serde_json::Value {
        let runs = json!({"policy": "auto_run_everywhere"});
        json!({
            "url": self.client.base_url, "secret": SECRET, "server": server, "enabled": true,
            "tools": {"confirm": runs, "hang": runs, "whoami": runs},
        })
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let runtime = self.runtime.take();
        std::thread::spawn(move || drop(runtime)).join().unwrap();
    }
}
