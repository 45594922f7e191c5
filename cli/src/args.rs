//! The command line.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use toolbind::Effect;
use toolbind::models::Format;
use toolbind_reference::AgentHost;
use toolbind_reference::hosts::{GATEWAY_NAME, HOSTS};

/// List, call, check and serve an agent's tools and skills.
#[derive(Parser)]
#[command(
    name = "toolbind",
    version,
    after_help = "Exit codes: 0 success; 1 a failed call, an unknown name or errors found; \
                  2 wrong usage."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Options for every command, before or after it.
#[derive(Args, Default)]
#[command(next_help_heading = "Global options", about = None, long_about = None)]
pub(crate) struct GlobalOptions {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Also load the skills under this folder
    #[arg(long = "skills", value_name = "DIR")]
    pub(crate) skills: Vec<PathBuf>,
    /// Also load this plugin folder
    #[arg(long = "plugin-dir", value_name = "DIR")]
    pub(crate) plugin_dirs: Vec<PathBuf>,
    /// Take this config's servers in place of the user's and the project's
    #[arg(long = "config", value_name = "FILE")]
    pub(crate) configs: Vec<PathBuf>,
}

/// clap's own global options keep only the values of the last level that has any,
/// so each level gets its own copy and they are added up.
pub(crate) fn command() -> clap::Command {
    fn with_global_options(command: clap::Command) -> clap::Command {
        let about = command.get_about().cloned();
        GlobalOptions::augment_args(command)
            .about(about.unwrap_or_default())
            .mut_subcommands(with_global_options)
    }
    with_global_options(Cli::command())
}

pub(crate) fn parse() -> (Command, GlobalOptions) {
    let matches = command().get_matches();
    let mut all = GlobalOptions::default();
    let mut next_level = Some(&matches);
    while let Some(level) = next_level {
        let global = GlobalOptions::from_arg_matches(level).unwrap_or_else(|error| error.exit());
        all.json |= global.json;
        all.skills.extend(global.skills);
        all.plugin_dirs.extend(global.plugin_dirs);
        all.configs.extend(global.configs);
        next_level = level.subcommand().map(|(_, below)| below);
    }
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    (cli.command, all)
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List, inspect, call, search and export tools
    #[command(subcommand)]
    Tool(ToolCommand),
    /// List, show, approve and export skills
    #[command(subcommand)]
    Skill(SkillCommand),
    /// List and manage plugins and outside servers
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Find broken references, rules and configs
    Check {
        /// Skill files or roots, plugin folders or configs [default: all that is in use]
        paths: Vec<PathBuf>,
        /// Start the outside servers, to check against their present tools
        #[arg(long)]
        connect: bool,
    },
    /// Record the outside servers' tool definitions beside each config
    Lock {
        /// Write nothing, and exit with 1 if anything differs
        #[arg(long)]
        check: bool,
    },
    /// Serve the tools and skills over MCP, on stdio unless --http is given
    Serve(Serve),
    /// Copy other hosts' servers, and their restrictions, into toolbind's config
    Import {
        /// The hosts [default: all]
        #[arg(value_parser = hosts(), value_name = "HOST")]
        hosts: Vec<&'static AgentHost>,
        /// Say what would change, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Register this program in a host, and switch off the host's copies of its servers
    Install(Install),
    /// Undo what `install` did to a host's settings
    Uninstall {
        /// The host
        #[arg(value_parser = hosts())]
        host: &'static AgentHost,
        /// Say what would change, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Add, remove and list rules
    #[command(subcommand)]
    Rule(RuleCommand),
    /// Show the calls that were made
    Log {
        /// Go on to show new calls
        #[arg(long, short)]
        follow: bool,
        /// Show only the last N
        #[arg(long, value_name = "N")]
        last: Option<usize>,
    },
    /// Make a workspace with an agent, and a plugin with a tool and a skill
    New {
        /// A new or empty folder, which also names the agent
        name: PathBuf,
        /// Depend on this clone, git URL#REVISION or version, in place of this program's own
        #[arg(long, value_name = "SOURCE")]
        toolbind: Option<String>,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// Whether it serves the user's own host, or sets that up.
    pub(crate) fn is_for_agent_host(&self) -> bool {
        match self {
            Self::Serve(options) => options.installed,
            other => matches!(other, Self::Install(_)),
        }
    }
}

#[derive(Subcommand)]
pub(crate) enum ToolCommand {
    /// List the tools
    List,
    /// Show a tool's names, policy and arguments
    Show {
        /// Any name of the tool, such as mcp__date__current_date or date/current_date
        reference: String,
    },
    /// Call a tool. Typing this is your approval; a deny rule still holds
    Call {
        /// Any name of the tool
        reference: String,
        /// A JSON object, or - to read it from stdin
        #[arg(default_value = "{}", value_name = "JSON")]
        arguments: String,
        /// Call as this user
        #[arg(long, value_name = "ID")]
        user: Option<String>,
    },
    /// Find tools by what they do
    Search {
        /// What you want to do
        #[arg(required = true)]
        query: Vec<String>,
        /// How many tools to show
        #[arg(long, default_value_t = 16, value_name = "N")]
        limit: usize,
    },
    /// Print the tool definitions for a model provider
    Export {
        /// The provider's API
        #[arg(long, value_parser = formats())]
        format: Format,
        /// Use strict mode for each tool that fits it
        #[arg(long)]
        strict: bool,
    },
}

#[derive(Subcommand)]
pub(crate) enum SkillCommand {
    /// List the skills
    List,
    /// Print a skill with its tool bindings
    Show {
        /// The skill
        name: String,
        /// Values for $ARGUMENTS, $0, $1 and so on
        #[arg(value_name = "ARG")]
        arguments: Vec<String>,
    },
    /// Write bound copies of skills where a host looks for them
    Export(Export),
    /// Let the allowed-tools of a project's skill count, as its files are now
    Approve {
        /// The skill
        name: String,
    },
}

#[derive(Subcommand)]
pub(crate) enum PluginCommand {
    /// List linked plugins, plugin folders and outside servers
    List {
        /// Start the outside servers, to see their status and count their tools
        #[arg(long)]
        connect: bool,
    },
    #[command(flatten)]
    Edit(Edit),
    /// Sign in to an HTTP server with OAuth
    Login {
        /// The server
        name: String,
    },
}

#[derive(Subcommand)]
pub(crate) enum Edit {
    /// Add an outside server to a config
    Add(Add),
    /// Remove an outside server from a config
    Remove(Target),
    /// Switch a server or a plugin on
    Enable(Target),
    /// Switch a server or a plugin off
    Disable(Target),
    /// Show a project's server, and let exactly that entry start
    Approve {
        /// The server
        name: String,
    },
    /// Set the policy of a remote plugin's tool
    Tool(ToolSetting),
}

#[derive(Args)]
pub(crate) struct Add {
    #[command(flatten)]
    pub(crate) target: Target,
    #[command(flatten)]
    pub(crate) recipe: Recipe,
    /// Set a variable for the server; write secrets as KEY='${KEY}'
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair, conflicts_with = "http")]
    pub(crate) env: Vec<(String, String)>,
    /// Send a header; write secrets as 'Authorization=Bearer ${TOKEN}'
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, requires = "http")]
    pub(crate) header: Vec<(String, String)>,
}

#[derive(Args)]
pub(crate) struct ToolSetting {
    /// The plugin's ID or server name
    pub(crate) name: String,
    /// The tool
    pub(crate) tool: String,
    /// When it needs approval
    #[arg(
        long,
        value_parser = ["ask", "auto_run_in_dm", "auto_run_everywhere"],
        required_unless_present = "enabled"
    )]
    pub(crate) policy: Option<String>,
    /// Whether it is offered at all
    #[arg(long)]
    pub(crate) enabled: Option<bool>,
}

#[derive(Args)]
pub(crate) struct Target {
    /// The server or plugin
    pub(crate) name: String,
    #[command(flatten)]
    pub(crate) place: Place,
}

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct Place {
    /// Edit the project's .mcp.json in place of the user's config
    #[arg(long)]
    pub(crate) project: bool,
    /// Edit the user's config, for this project or the --config alone
    #[arg(long, conflicts_with = "project")]
    pub(crate) local: bool,
}

#[derive(Subcommand)]
pub(crate) enum RuleCommand {
    /// Let calls run without a question
    Allow(PlacedRule),
    /// Have the user approve each call
    Ask(PlacedRule),
    /// Refuse calls
    Deny(PlacedRule),
    /// Take a rule out of a config
    Remove {
        /// What the rule does to a call
        #[arg(value_parser = effects())]
        effect: Effect,
        #[command(flatten)]
        rule: PlacedRule,
    },
    /// Show the rules that hold here, and where each stands
    List,
}

#[derive(Args)]
pub(crate) struct PlacedRule {
    /// The calls that it covers, such as git/push, 'git/*' or 'git/push(branch:main)'
    pub(crate) rule: String,
    #[command(flatten)]
    pub(crate) place: Place,
}

#[derive(Args)]
pub(crate) struct Install {
    /// The host
    #[arg(value_parser = hosts())]
    pub(crate) host: &'static AgentHost,
    /// The name under which the host is to know this server
    #[arg(long = "as", value_name = "NAME", default_value = GATEWAY_NAME)]
    #[arg(value_parser = plain_name)]
    pub(crate) known_as: String,
    /// List only pinned tools and use_capability, which reaches the rest
    #[arg(long)]
    pub(crate) broker: bool,
    /// Who asks you before a call
    #[arg(long, value_name = "WHO")]
    pub(crate) approval: Option<AskedBy>,
    /// Say what would change, and write nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum AskedBy {
    /// The host, also over HTTP and through the broker
    Host,
    /// toolbind, for a host that lets all its tools run
    Toolbind,
}

#[derive(Args)]
pub(crate) struct Export {
    /// The skills
    #[arg(required = true, value_name = "NAME")]
    pub(crate) names: Vec<String>,
    /// The host that will read them
    #[arg(long, value_parser = hosts())]
    pub(crate) host: &'static AgentHost,
    /// Write into this folder, in place of the project's folder of skills
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Write into your own folder of skills
    #[arg(long, conflicts_with = "out")]
    pub(crate) user: bool,
    /// The name under which the host knows toolbind [default: as installed]
    #[arg(long = "as", value_name = "NAME")]
    pub(crate) known_as: Option<String>,
    /// Say what would be written, and write nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Args)]
#[group(required = true)]
pub(crate) struct Recipe {
    /// Run a Python script
    #[arg(long, value_name = "PATH", conflicts_with_all = ["uvx", "npx", "http"])]
    pub(crate) python: Option<PathBuf>,
    /// Run a Python package with uvx
    #[arg(long, value_name = "PKG", conflicts_with_all = ["npx", "http"])]
    pub(crate) uvx: Option<String>,
    /// Run an npm package with npx
    #[arg(long, value_name = "PKG", conflicts_with = "http")]
    pub(crate) npx: Option<String>,
    /// Connect to a Streamable HTTP endpoint
    #[arg(long, value_name = "URL", conflicts_with = "command")]
    pub(crate) http: Option<String>,
    /// Any command, or more arguments for --python, --uvx or --npx
    #[arg(last = true)]
    pub(crate) command: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Serve {
    /// Serve only this server, under bare tool names
    #[arg(long, value_name = "NAME")]
    pub(crate) server: Option<String>,
    /// Serve your own and the approved project's servers and skills, as `install` has a host do
    #[arg(long)]
    pub(crate) installed: bool,
    /// The name under which the host knows this server
    #[arg(long = "as", value_name = "NAME", default_value = GATEWAY_NAME)]
    pub(crate) known_as: String,
    /// Who asks before a call that no rule speaks of [default: the host for a listed tool on stdio]
    #[arg(long, value_name = "WHO")]
    pub(crate) approval: Option<AskedBy>,
    /// How long a client's first listing waits for slow servers [default: what its host bears]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=600))]
    pub(crate) wait: Option<u64>,
    /// Listen on PORT (loopback) or IP:PORT, at /mcp. The token is TOOLBIND_TOKEN, or is made
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub(crate) http: Option<SocketAddr>,
    /// Demand no token, so that every user of this machine can call. Loopback only
    #[arg(long, requires = "http")]
    pub(crate) no_auth: bool,
    /// List only pinned tools and use_capability, which reaches the rest
    #[arg(long)]
    pub(crate) broker: bool,
    /// Accept this name in the Host header
    #[arg(long, value_name = "HOST", requires = "http")]
    pub(crate) allow_host: Vec<String>,
    /// Accept web pages of this origin
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    pub(crate) allow_origin: Vec<String>,
}

fn formats() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.map(Format::name)).try_map(|name| name.parse::<Format>())
}

fn hosts() -> impl TypedValueParser<Value = &'static AgentHost> {
    PossibleValuesParser::new(HOSTS.map(|host| host.name))
        .try_map(|name| AgentHost::named(&name).ok_or("no such host"))
}

fn effects() -> impl TypedValueParser<Value = Effect> {
    const ALL: [Effect; 3] = [Effect::Allow, Effect::Ask, Effect::Deny];
    PossibleValuesParser::new(ALL.map(Effect::name)).try_map(|name| {
        ALL.into_iter()
            .find(|it| it.name() == name)
            .ok_or("no such effect")
    })
}

/// What every host takes as a server's name, and leaves room behind.
fn plain_name(text: &str) -> Result<String, &'static str> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || it == '-' || it == '_';
    if text.starts_with(char::is_alphabetic) && text.len() <= 32 && text.chars().all(is_plain) {
        return Ok(text.into());
    }
    Err("expected a letter, and then up to 31 letters, digits, `-` and `_`")
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((key, value)) => Ok((key.into(), value.into())),
        None => Err("expected a name, `=` and a value"),
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':'));
    if let Ok(port) = port.unwrap_or(text).parse() {
        return Ok(SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port));
    }
    text.parse()
        .map_err(|_| "expected a port, or an address such as 127.0.0.1:8080")
}
