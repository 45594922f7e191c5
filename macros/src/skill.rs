//! `skill!`: embeds a skill, and checks its exact references to the crate's own server.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::LitStr;
use toolbind_reference::Explicit;
use toolbind_skill_file::{MAX_FILES, bundled_files, mentions, parse, read};

use crate::support::plugin_module;
use crate::{declared, marker};

/// A Markdown file of the skill.
struct Page {
    /// Relative to the crate's folder.
    path: String,
    text: String,
}

pub(crate) fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let literal: LitStr = syn::parse2(input)?;
    let crate_folder = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let path = crate_folder.join(literal.value());
    let text = read(&path).map_err(|error| {
        refusal(
            &literal,
            format!("{error} (the path is relative to the crate's folder)"),
        )
    })?;
    let frontmatter = parse(&text).map_err(|error| refusal(&literal, error))?;
    if let Some(flaw) = frontmatter.flaw {
        return Err(refusal(&literal, flaw.message));
    }
    let files = files_beside(&path);
    if files.len() > MAX_FILES {
        return Err(refusal(
            &literal,
            format!("it has more than {MAX_FILES} bundled files"),
        ));
    }

    let mut pages = vec![Page {
        path: literal.value(),
        text,
    }];
    for file in files.iter().filter(|file| file.ends_with(".md")) {
        if let Ok(text) = read(&path.with_file_name(file)) {
            let path = Path::new(&literal.value())
                .with_file_name(file)
                .display()
                .to_string();
            pages.push(Page { path, text });
        }
    }
    let checks = check_references(&pages, literal.span());

    let module = plugin_module();
    let body_start = frontmatter.body_start;
    let frontmatter_json = serde_json::Value::from(frontmatter.fields).to_string();
    let skill_path = path.display().to_string();
    let file_paths = files
        .iter()
        .map(|file| path.with_file_name(file).display().to_string());
    // `include_str!` makes Cargo rebuild the crate when a file changes.
    Ok(quote! {
        #(#checks)*
        #module::inventory::submit! {
            #module::Embedded {
                plugin: &crate::TOOLBIND_PLUGIN,
                path: #literal,
                text: ::std::include_str!(#skill_path),
                body_start: #body_start,
                frontmatter_json: #frontmatter_json,
                files: &[#((#files, ::std::include_bytes!(#file_paths))),*],
            }
        }
    })
}

fn refusal(path: &LitStr, cause: impl Display) -> syn::Error {
    syn::Error::new(
        path.span(),
        format!("cannot embed `{}`: {cause}", path.value()),
    )
}

/// The bundled files of a skill, relative to its folder.
fn files_beside(skill: &Path) -> Vec<String> {
    let folder = skill.with_file_name("");
    // A `SKILL.md` in the crate's own folder must not bring the sources along.
    if !skill.ends_with("SKILL.md") || folder.join("Cargo.toml").exists() {
        return Vec::new();
    }
    match folder.canonicalize() {
        Ok(real_folder) => bundled_files(&real_folder),
        Err(_) => Vec::new(),
    }
}

/// Makes a const for each reference that the source does not account for. Only
/// a const knows the crate's server, and the tools that another macro made.
fn check_references(pages: &[Page], span: Span) -> Vec<TokenStream> {
    let mut references = BTreeMap::new();
    for page in pages {
        for mention in mentions(&page.text) {
            if let Some(halves) = server_and_tool(mention.text) {
                references.insert(halves, (&page.path, mention.text));
            }
        }
    }
    if references.is_empty() {
        return Vec::new();
    }
    let declared = declared::tools_of_crate(None);
    references.retain(|(_, tool), _| !declared.contains(*tool));
    let known = if declared.is_empty() {
        String::new()
    } else {
        format!("; it has `{}`", Vec::from_iter(declared).join("`, `"))
    };

    let module = plugin_module();
    let mut checks = Vec::new();
    for ((server, tool), (file, written)) in references {
        let exists = marker::is_claimed(&LitStr::new(tool, span));
        let message =
            format!("`{file}` names `{written}`, but this crate has no tool `{tool}`{known}");
        checks.push(quote_spanned! {span=>
            const _: () =
                #module::check_mention(&crate::TOOLBIND_PLUGIN, #server, #exists, #message);
        });
    }
    checks
}

/// The halves of a callable name, a package alias or a capability ID. A linked
/// server has no `__` in its name, so the first one ends it.
fn server_and_tool(word: &str) -> Option<(&str, &str)> {
    let (server, tool) = match Explicit::parse(word)? {
        Explicit::Callable(rest) => rest.split_once("__")?,
        Explicit::Capability(rest) => rest.split_once('/')?,
        Explicit::Server(_) => return None,
    };
    if tool.is_empty() || tool.contains('*') {
        return None;
    }
    Some((server, tool))
}
