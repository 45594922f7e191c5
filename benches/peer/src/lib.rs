//! The benchmark's tools on rmcp at its best: one router, one thread and `stdio_pipes`.

use std::sync::LazyLock;

use rmcp::handler::server::{router::tool::ToolRouter, wrapper::Parameters};
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::Deserialize;

pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Built once. By default rmcp's macro builds it for each call.
pub static ROUTER: LazyLock<ToolRouter<Tools>> = LazyLock::new(Tools::tool_router);

#[derive(Deserialize, JsonSchema)]
pub struct Add {
    pub a: i64,
    pub b: i64,
}

#[derive(Deserialize, JsonSchema)]
pub struct Order {
    pub item: String,
    pub count: u32,
    pub price: f64,
    pub gift: bool,
    pub tags: Vec<String>,
}

impl Order {
    pub fn receipt(&self) -> String {
        let total = (f64::from(self.count) * self.price) as u64;
        format!("{} {total} {} {}", self.item, self.gift, self.tags.len())
    }
}

#[derive(Deserialize, JsonSchema)]
struct Bounded {
    #[schemars(range(max = 100))]
    a: i64,
    b: i64,
}

#[derive(Deserialize, JsonSchema)]
struct Echo {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Block {
    millis: u64,
}

pub struct Tools;

#[tool_router]
impl Tools {
    /// Add two numbers.
    #[tool]
    fn add(&self, Parameters(Add { a, b }): Parameters<Add>) -> String {
        (a + b).to_string()
    }

    /// Add two numbers in a future.
    #[tool]
    async fn add_async(&self, Parameters(Add { a, b }): Parameters<Add>) -> String {
        (a + b).to_string()
    }

    /// Order an item.
    #[tool]
    fn order(&self, Parameters(order): Parameters<Order>) -> String {
        order.receipt()
    }

    /// Add two numbers, of which the first has a bound.
    #[tool]
    fn bounded(&self, Parameters(Bounded { a, b }): Parameters<Bounded>) -> Result<String, String> {
        // rmcp shows a bound but does not enforce it.
        if a > 100 {
            Err("`a` is over 100".into())
        } else {
            Ok((a + b).to_string())
        }
    }

    /// Give a text back.
    #[tool]
    fn echo(&self, Parameters(Echo { text }): Parameters<Echo>) -> String {
        text
    }

    /// Block the thread.
    #[tool]
    fn block(&self, Parameters(Block { millis }): Parameters<Block>) -> String {
        std::thread::sleep(std::time::Duration::from_millis(millis));
        "woke".into()
    }
}

#[tool_handler(router = ROUTER)]
impl ServerHandler for Tools {}

pub fn run_stdio(server: impl ServerHandler) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let service = server.serve(rmcp::transport::io::stdio_pipes()).await?;
        service.waiting().await?;
        Ok(())
    })
}
