//! Tells the date and time.

toolbind::plugin!(server = "date");

/// Today's date and time in UTC. Call it for anything that depends on the date.
#[toolbind::tool(read_only)]
fn current_date() -> String {
    jiff::Timestamp::now()
        .strftime("%Y-%m-%d %H:%M:%S UTC")
        .to_string()
}
