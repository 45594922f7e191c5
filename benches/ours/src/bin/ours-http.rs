//! The small plugin over HTTP, with default settings. It prints its address.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let registry = toolbind::Registry::new(toolbind::link![bench_ours])?;
    let http = toolbind::server::Server::new(registry).http().no_auth();
    let listener = http.bind("127.0.0.1:0".parse()?)?;
    println!("{}", listener.local_addr()?);
    Ok(http.run(listener)?)
}
