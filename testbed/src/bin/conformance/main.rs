//! The tools, prompts and resources that the official conformance suite asks of a server.
//! It serves HTTP on a free loopback port, and prints the address.

mod content;
mod prompts;
mod questions;
mod resources;
mod tools;

use toolbind::Builder;
use toolbind::server::Server;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let registry = Builder::default()
        .tools(tools::with_fixed_results())
        .tools(tools::with_questions())
        .build()?;
    let clashes = registry.add(tools::others(&registry));
    assert!(clashes.is_empty());

    let mut server = Server::new(registry).naming(|binding| Some(binding.raw_name.clone()));
    for prompt in prompts::all() {
        server = server.prompt(prompt);
    }
    for resource in resources::all() {
        server = server.resource(resource);
    }
    let http = server.http().no_auth();
    let listener = http.bind(([127, 0, 0, 1], 0).into())?;
    println!("{}", listener.local_addr()?);
    Ok(http.run(listener)?)
}
