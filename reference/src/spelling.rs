//! How an agent host makes a model's name for a tool of an MCP server.

/// What stands where a host has cut the middle out of a name.
const GAP: &str = "...";

/// One host's way to join a server's name and a tool's.
#[derive(Debug, PartialEq, Eq)]
pub struct Spelling {
    /// What comes before the server.
    pub prefix: &'static str,
    /// What comes between the two.
    pub separator: &'static str,
    /// The punctuation that stays. All other becomes `_`.
    pub punctuation: &'static str,
    /// How much of the server's name it keeps.
    pub server_chars: usize,
    /// The longest name that works.
    pub max_chars: usize,
    /// Whether a longer one loses its middle. Otherwise it fails, or gets a hash.
    pub cuts_middle: bool,
}

impl Spelling {
    /// The name that a model calls.
    pub fn spell(&self, server: &str, tool: &str) -> String {
        let server: String = server.chars().take(self.server_chars).collect();
        let is_replaced = |it: char| !it.is_ascii_alphanumeric() && !self.punctuation.contains(it);
        let name = [self.prefix, &server, self.separator, tool].concat();
        let name = name.replace(is_replaced, "_");
        if !self.cuts_middle || name.len() <= self.max_chars {
            return name;
        }
        let half = (self.max_chars - GAP.len()) / 2;
        [&name[..half], GAP, &name[name.len() - half..]].concat()
    }

    /// How long a tool's name on this server may be, and stay whole.
    pub fn room(&self, server: &str) -> usize {
        let server_chars = server.chars().count().min(self.server_chars);
        let taken = self.prefix.len() + server_chars + self.separator.len();
        self.max_chars.saturating_sub(taken)
    }

    /// The tool's part of a name, if its server's part is this plain word.
    pub fn tool_of<'a>(&self, name: &'a str, server: &str) -> Option<&'a str> {
        name.strip_prefix(self.prefix)?
            .strip_prefix(server)?
            .strip_prefix(self.separator)
    }
}
