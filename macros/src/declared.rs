//! The tools that a crate's source declares, whether or not a `cfg` compiles them.
//!
//! A macro cannot see an item that is switched off, yet a skill may name a tool
//! that is behind a feature. So this reads the source files themselves.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use proc_macro2::{Group, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::{Meta, Token};

use crate::options::Options;

/// The raw names of the tools under `src`, and in one more file: that of an
/// example or a test lies elsewhere.
pub(crate) fn tools_of_crate(file: Option<&Path>) -> BTreeSet<String> {
    let folder = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let source = Path::new(&folder).join("src");
    let mut names = BTreeSet::new();
    add_tools_in(&source, &mut names);
    if let Some(Ok(file)) = file.map(std::path::absolute)
        && !file.starts_with(source)
    {
        add_tools_of_file(&file, &mut names);
    }
    names
}

fn add_tools_in(folder: &Path, names: &mut BTreeSet<String>) {
    let Ok(entries) = fs::read_dir(folder) else {
        return;
    };
    for entry in entries.flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            add_tools_in(&entry.path(), names);
        } else {
            add_tools_of_file(&entry.path(), names);
        }
    }
}

fn add_tools_of_file(path: &Path, names: &mut BTreeSet<String>) {
    if path.extension().is_some_and(|extension| extension == "rs")
        && let Ok(text) = fs::read_to_string(path)
        && (text.contains("tool") || text.contains("entry!"))
        && let Ok(tokens) = text.parse()
    {
        scan(tokens, names);
    }
}

/// Works on tokens, since a tool may stand inside another macro's input.
fn scan(tokens: TokenStream, names: &mut BTreeSet<String>) {
    let tokens = Vec::from_iter(tokens);
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else {
            continue;
        };
        match &tokens[..index] {
            [.., TokenTree::Ident(name), TokenTree::Punct(bang)]
                if name == "entry" && bang.as_char() == '!' =>
            {
                names.extend(name_in_entry(group));
            }
            [.., TokenTree::Punct(hash)] if hash.as_char() == '#' => {
                names.extend(name_in_attribute(group, &tokens[index..]));
            }
            _ => scan(group.stream(), names),
        }
    }
}

/// The `name` of `entry!(Type, name)`.
fn name_in_entry(arguments: &Group) -> Option<String> {
    let tokens = arguments.stream().into_iter();
    let last = tokens
        .filter(|token| !matches!(token, TokenTree::Punct(_)))
        .last()?;
    Some(plain_name(&last))
}

/// The tool's name, if the attribute makes the function that follows it a tool.
fn name_in_attribute(attribute: &Group, following: &[TokenTree]) -> Option<String> {
    let options = tool_options(syn::parse2(attribute.stream()).ok()?)?;
    if let Ok(Options {
        name: Some(name), ..
    }) = Options::parse(options)
    {
        return Some(name.value());
    }
    following.windows(2).find_map(|pair| match pair {
        [TokenTree::Ident(keyword), name] if keyword == "fn" => Some(plain_name(name)),
        _ => None,
    })
}

/// What stands inside `tool(…)`, if the attribute is that or a `cfg_attr` of it.
fn tool_options(attribute: Meta) -> Option<TokenStream> {
    let name = attribute.path().segments.last()?.ident.to_string();
    match (name.as_str(), attribute) {
        ("tool", Meta::Path(_)) => Some(TokenStream::new()),
        ("tool", Meta::List(list)) => Some(list.tokens),
        ("cfg_attr", Meta::List(list)) => {
            let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
            // The first part is the condition.
            parts.ok()?.into_iter().skip(1).find_map(tool_options)
        }
        _ => None,
    }
}

/// An identifier without `r#`, or a string without its quotes.
fn plain_name(token: &TokenTree) -> String {
    token
        .to_string()
        .trim_start_matches("r#")
        .trim_matches('"')
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(source: &str) -> Vec<String> {
        let mut names = BTreeSet::new();
        scan(source.parse().unwrap(), &mut names);
        names.into_iter().collect()
    }

    #[test]
    fn every_way_to_declare_a_tool_is_found() {
        let source = r#"
            #[tool] fn a() {}
            #[cfg(feature = "x")] #[toolbind::tool(title = "name", read_only)] pub async fn b() {}
            #[tool(name = "c-c")] fn other() {}
            mod inner { #[cfg_attr(all(unix, feature = "x"), inline, tb::tool)] fn r#move() {} }
            inventory::submit! { toolbind::entry!(Type<u8>, d,) }
        "#;
        assert_eq!(declared(source), ["a", "b", "c-c", "d", "move"]);
    }

    #[test]
    fn the_word_tool_elsewhere_in_an_attribute_declares_nothing() {
        let source = r#"
            #[cfg(feature = "tool")] fn a() {}
            #[cfg(tool)] fn b() {}
            #[cfg_attr(tool, inline)] fn c() {}
            #[doc = "tool"] fn d() {}
            #[serde(tag = "tool")] struct S; fn e() {}
            #[instrument(name = "tool", skip(tool))] fn f() {}
        "#;
        assert_eq!(declared(source), [""; 0]);
    }
}
