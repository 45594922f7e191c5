//! A small stdio plugin.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let registry = toolbind::Registry::new(toolbind::link![bench_ours])?;
    Ok(toolbind::server::Server::new(registry).run_stdio()?)
}
