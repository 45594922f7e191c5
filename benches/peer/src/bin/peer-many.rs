//! rmcp with 500 tools, each with an argument type of its own.

use rmcp::handler::server::{router::tool::ToolRouter, wrapper::Parameters};
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;

include!(concat!(env!("OUT_DIR"), "/many.rs"));

struct Many(ToolRouter<Self>);

#[tool_handler(router = self.0)]
impl ServerHandler for Many {}

fn main() -> bench_peer::Outcome {
    bench_peer::run_stdio(Many(Many::tool_router()))
}
