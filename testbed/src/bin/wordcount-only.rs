//! The smallest plugin program: one linked plugin on stdio.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let registry = toolbind::Registry::new(toolbind::link![wordcount])?;
    Ok(toolbind::server::Server::new(registry).run_stdio()?)
}
