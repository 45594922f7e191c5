//! Fills in an entry's placeholders. What comes out holds secrets, so it can be neither printed nor saved.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use toolbind_registry::text::quoted;

use super::{ServerConfig, Transport};
use crate::secrets::Secrets;

const MAX_NESTING: usize = 16;

/// Which placeholders a format has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expansion {
    /// `${X}`, `${X:-default}` and `${env:X}`; and `$X` as a whole value or a bearer token,
    /// which leaves shell scripts and passwords alone.
    Braces,
    /// Those, and `$X` anywhere.
    Shell,
    /// Only the path variables, and only in `args`, `env` and `cwd`, as Agent Plugins 1.0 demands.
    PathsOnly,
    /// None.
    Literal,
}

pub(crate) enum Target {
    Process {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: Option<PathBuf>,
    },
    Http {
        url: String,
        headers: BTreeMap<String, String>,
        oauth: BTreeMap<String, String>,
    },
}

pub(crate) struct Launch {
    pub(crate) target: Target,
    pub(crate) secrets: Secrets,
}

struct Expander<'a> {
    variables: &'a BTreeMap<String, String>,
    environment: &'a dyn Fn(&str) -> Option<String>,
    secrets: Secrets,
}

fn name_length(text: &str) -> usize {
    let is_start = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    if is_start {
        text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_')
            .unwrap_or(text.len())
    } else {
        0
    }
}

/// Splits `{…}rest` at the matching brace.
fn braced(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    let end = text.strip_prefix('{')?.find(|character| {
        depth += i64::from(character == '{') - i64::from(character == '}');
        depth < 0
    })?;
    Some((&text[1..=end], &text[end + 2..]))
}

impl Expander<'_> {
    fn expand(&mut self, text: &str, style: Expansion, depth: usize) -> Result<String, String> {
        if depth > MAX_NESTING {
            return Err(format!("defaults are nested more than {MAX_NESTING} deep"));
        }
        let (mut out, mut rest) = (String::new(), text);
        while let Some((before, after)) =
            rest.split_once('$').filter(|_| style != Expansion::Literal)
        {
            out.push_str(before);
            let (bare, tail) = after.split_at(name_length(after));
            let is_whole =
                tail.is_empty() && rest.len() == text.len() && matches!(before, "" | "Bearer ");
            let (value, tail) = match style {
                Expansion::PathsOnly => {
                    let path = |name: &str| {
                        Some((
                            self.variables.get(name)?.clone(),
                            after.strip_prefix(&format!("{{{name}}}"))?,
                        ))
                    };
                    path("PLUGIN_ROOT")
                        .or_else(|| path("PLUGIN_DATA"))
                        .unwrap_or(("$".into(), after))
                }
                _ if after.starts_with('{') => {
                    let (inner, tail) = braced(after).ok_or("a `${` has no closing `}`")?;
                    (self.placeholder(inner, style, depth)?, tail)
                }
                _ if !bare.is_empty() && (style == Expansion::Shell || is_whole) => {
                    (self.placeholder(bare, style, depth)?, tail)
                }
                _ => ("$".into(), after),
            };
            out.push_str(&value);
            rest = tail;
        }
        Ok(out + rest)
    }

    fn placeholder(
        &mut self,
        inner: &str,
        style: Expansion,
        depth: usize,
    ) -> Result<String, String> {
        let (name, default) = inner
            .split_once(":-")
            .map_or((inner, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let builtin = match name {
            "workspaceFolder" | "workspaceRoot" => "CLAUDE_PROJECT_DIR",
            other => other,
        };
        if let Some(path) = self.variables.get(builtin) {
            return Ok(path.clone());
        }
        if name.is_empty() || name_length(name) < name.len() {
            return Err(format!(
                "{} is another host's placeholder; use an environment variable, as in `${{API_KEY}}`",
                quoted(&format!("${{{name}}}"))
            ));
        }
        let name = if name == "userHome" {
            if cfg!(windows) { "USERPROFILE" } else { "HOME" }
        } else {
            name
        };
        match (
            (self.environment)(name).filter(|value| !value.is_empty() || default.is_none()),
            default,
        ) {
            (Some(value), _) => {
                self.secrets.add(name, &value);
                Ok(value)
            }
            (None, Some(default)) => self.expand(default, style, depth + 1),
            (None, None) => Err(format!("the variable {} is not set", quoted(name))),
        }
    }
}

impl ServerConfig {
    pub(crate) fn launch(&self) -> Result<Launch, String> {
        let mut expander = Expander {
            variables: &self.variables,
            environment: &|name| std::env::var(name).ok(),
            secrets: Secrets::default(),
        };
        let is_portable = self.expansion == Expansion::PathsOnly;
        let restricted = if is_portable {
            Expansion::Literal
        } else {
            self.expansion
        };
        let mut text = |key: &str, value: &Value, style| match value {
            Value::String(text) => expander
                .expand(text, style, 0)
                .map_err(|cause| format!("in `{key}`, {cause}")),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(format!("`{key}` must hold text")),
        };
        let fields = |key: &str| {
            Ok::<_, String>(
                self.get::<BTreeMap<String, Value>>(&[&format!("/{key}")], "an object")?
                    .unwrap_or_default(),
            )
        };
        let target = match (self.transport(), self.field("command"), self.url()) {
            _ if !self.written.is_object() => {
                return Err("the entry must be an object with `command` or `url`".into());
            }
            (_, Some(_), Some(_)) => return Err("set exactly one of `command` and `url`".into()),
            (Transport::Stdio, Some(command), _) => {
                let mut command = text("command", command, restricted)?;
                let args = self
                    .get::<Vec<Value>>(&["/args"], "a list")?
                    .unwrap_or_default();
                let args = args
                    .iter()
                    .map(|arg| text("args", arg, self.expansion))
                    .collect::<Result<_, _>>()?;
                let mut env = self.variables.clone();
                for (name, value) in fields("env")?
                    .into_iter()
                    .filter(|(_, value)| !value.is_null())
                {
                    env.insert(name, text("env", &value, self.expansion)?);
                }
                let mut cwd = self
                    .field("cwd")
                    .map(|cwd| text("cwd", cwd, self.expansion))
                    .transpose()?
                    .map(PathBuf::from);
                if let Some(root) = self
                    .variables
                    .get("PLUGIN_ROOT")
                    .filter(|_| is_portable)
                    .map(PathBuf::from)
                {
                    let inside = command.strip_prefix("./").map(|path| {
                        root.join(path)
                            .canonicalize()
                            .ok()
                            .filter(|real| real.starts_with(&root))
                    });
                    match inside {
                        Some(Some(real)) => command = real.to_string_lossy().into(),
                        None if !command.contains(['/', '\\']) => {}
                        _ => {
                            return Err(
                                "`command` must be a bare name, or `./path` inside the plugin"
                                    .into(),
                            );
                        }
                    }
                    cwd = Some(root.join(cwd.unwrap_or_default()));
                }
                Target::Process {
                    command,
                    args,
                    env,
                    cwd,
                }
            }
            (Transport::Http, _, Some(url)) => {
                let url = text("url", url, restricted)?;
                if !reqwest::Url::parse(&url)
                    .is_ok_and(|url| ["http", "https"].contains(&url.scheme()))
                {
                    return Err("`url` must start with http:// or https://".into());
                }
                let mut expanded = |key: &str| {
                    let scalars = fields(key)?
                        .into_iter()
                        .filter(|(_, value)| key != "oauth" || !value.is_array());
                    scalars
                        .map(|(name, value)| Ok((name, text(key, &value, restricted)?)))
                        .collect::<Result<_, String>>()
                };
                Target::Http {
                    url,
                    headers: expanded("headers")?,
                    oauth: expanded("oauth")?,
                }
            }
            (Transport::Sse, ..) => {
                return Err("the `sse` transport is retired; set `\"type\": \"http\"` and use the server's Streamable HTTP URL, often `/mcp` in place of `/sse`".into());
            }
            (Transport::Stdio, ..) => return Err("`command` is missing".into()),
            (Transport::Http, ..) => return Err("`url` is missing".into()),
            (Transport::Unknown, None, None) => {
                return Err("the entry needs `command` or `url`".into());
            }
            (Transport::Unknown, ..) => return Err("`type` must be `stdio` or `http`".into()),
        };
        Ok(Launch {
            target,
            secrets: expander.secrets,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn expand(text: &str, style: Expansion) -> Result<String, String> {
        let variables = [("PLUGIN_ROOT".into(), "/plugin".into())].into();
        let environment = |name: &str| {
            [("A", "one"), ("EMPTY", ""), ("TRICK", "${A}")]
                .iter()
                .find(|it| it.0 == name)
                .map(|it| it.1.into())
        };
        Expander {
            variables: &variables,
            environment: &environment,
            secrets: Secrets::default(),
        }
        .expand(text, style, 0)
    }

    #[test]
    fn each_format_expands_its_own_placeholders() {
        use Expansion::*;
        for (text, style, expected) in [
            ("${A}/${env:A}", Braces, "one/one"),
            ("${B:-${A}/x} ${EMPTY:-d}${EMPTY}", Braces, "one/x d"),
            ("$A", Braces, "one"),
            ("Bearer $A", Braces, "Bearer one"),
            ("echo $A $1 pa$$word", Braces, "echo $A $1 pa$$word"),
            ("x=$A/y", Shell, "x=one/y"),
            ("${TRICK}", Braces, "${A}"),
            ("${PLUGIN_ROOT}/${A} $A ${", PathsOnly, "/plugin/${A} $A ${"),
        ] {
            assert_eq!(expand(text, style).as_deref(), Ok(expected), "{text}");
        }
        for (text, cause) in [
            ("${B}", "`B` is not set"),
            ("${input:key}", "another host's"),
            ("${A", "no closing"),
            (&("${B:-".repeat(20) + &"}".repeat(20)), "nested"),
        ] {
            assert!(expand(text, Braces).unwrap_err().contains(cause), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn text_around_a_placeholder_is_kept(before in "[^$]{0,8}", noise in r"(\$|\{|\}|:-|A|B|env:|é){0,12}") {
            let whole = expand(&format!("{before}${{A}} {noise}"), Expansion::Shell);
            prop_assert_eq!(whole, expand(&noise, Expansion::Shell).map(|rest| format!("{before}one {rest}")));
        }

        #[test]
        fn a_secret_is_redacted_wherever_a_stream_is_cut(text in "(abab|ab|a|b| ){0,12}", secret in "abab(c|ab)", cut in 0..40_usize) {
            let mut secrets = Secrets::default();
            secrets.add("S", &secret);
            let stream = format!("{text}-{secret}-");
            let settled = secrets.settled_length(&stream.as_bytes()[..cut.min(stream.len())]);
            let shown = secrets.redact(&stream[..settled]) + &secrets.redact(&stream[settled..]);
            prop_assert!(shown.ends_with("-${S}-"), "{}", shown);
        }
    }
}
