//! A plugin with 500 tools, each a function of its own.

toolbind::plugin!(server = "many");

include!(concat!(env!("OUT_DIR"), "/many.rs"));

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let registry = toolbind::Registry::new(toolbind::link![crate])?;
    Ok(toolbind::server::Server::new(registry).run_stdio()?)
}
