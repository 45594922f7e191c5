//! The benchmark's tools on toolbind.

use toolbind::tool;

toolbind::plugin!(server = "bench", package = "suite");

/// Add two numbers.
#[tool]
fn add(a: i64, b: i64) -> String {
    (a + b).to_string()
}

/// Add two numbers in a future.
#[tool]
async fn add_async(a: i64, b: i64) -> String {
    (a + b).to_string()
}

/// Order an item.
#[tool]
fn order(item: String, count: u32, price: f64, gift: bool, tags: Vec<String>) -> String {
    let total = (f64::from(count) * price) as u64;
    format!("{item} {total} {gift} {}", tags.len())
}

/// Add two numbers, of which the first has a bound.
#[tool]
fn bounded(#[schemars(range(max = 100))] a: i64, b: i64) -> String {
    (a + b).to_string()
}

/// Give a text back.
#[tool]
fn echo(text: String) -> String {
    text
}

/// Block the thread.
#[tool]
fn block(millis: u64) -> String {
    std::thread::sleep(std::time::Duration::from_millis(millis));
    "woke".into()
}
