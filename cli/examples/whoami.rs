//! A remote plugin with one tool, which says who is calling. See `docs/remote.md`.
//!
//! ```sh
//! WHOAMI_SECRET=… cargo run -p toolbind-cli --example whoami -- \
//!     127.0.0.1:9000 http://127.0.0.1:8080
//! ```

use std::error::Error;

use toolbind::remote::{HttpHost, PluginConfig, Trust};
use toolbind::{Context, Registry, link};

toolbind::plugin!(server = "demo");

/// Return the calling user's ID.
#[toolbind::tool(read_only)]
fn whoami(context: &Context) -> Result<String, &'static str> {
    match &context.caller().user {
        Some(user) => Ok(user.to_string()),
        None => Err("the host named no user"),
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, address, host_url] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: whoami IP:PORT HOST_URL".into());
    };
    let secret = std::env::var("WHOAMI_SECRET").map_err(|_| "set WHOAMI_SECRET")?;
    let config = PluginConfig::new("com.example.whoami", "Who am I", "/mcp")?.expose_external(true);
    let http = config.endpoint(Registry::new(link![crate])?, Trust::Secret(secret.clone()))?;
    let listener = http.bind(address.parse()?)?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);

    let registration = config.register(HttpHost::new(host_url, &secret));
    let until_stopped = async {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            Err(failure) = registration.outcome() => eprintln!("{}", failure.message),
        }
    };
    http.serve(listener, until_stopped).await?;
    Ok(registration.unregister().await?)
}
