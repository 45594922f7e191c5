//! From any folder's name to one that Cargo takes for the agent.

const MAX_CHARS: usize = 60;

/// The plugin's name, and Cargo's own folders beside a binary. The agent is
/// only a binary, so a keyword of Rust, or `std`, does no harm.
const TAKEN: [&str; 5] = ["text", "build", "deps", "examples", "incremental"];

pub(super) fn package_name(folder_name: &str) -> String {
    let lowercase: String = folder_name.to_lowercase().chars().take(MAX_CHARS).collect();
    let words = lowercase.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    if name.trim_matches(['_', '-']).is_empty() {
        return "agent".into();
    }
    let is_ours = name.starts_with("toolbind");
    let starts_with_letter = name.starts_with(|it: char| it.is_ascii_alphabetic());
    if is_ours || !starts_with_letter || TAKEN.contains(&name.as_str()) {
        return format!("my-{name}");
    }
    name
}
