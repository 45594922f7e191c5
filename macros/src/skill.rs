//! `skill!`: embeds a skill, and checks its exact references to the crate's own server.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::LitStr;
use toolbind_skill_file::{MAX_FILES, bundled_files, mentions, parse, read};

pub(crate) fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let literal: LitStr = syn::parse2(input)?;
    let refuse = |cause: String| {
        syn::Error::new(
            literal.span(),
            format!("cannot embed `{}`: {cause}", literal.value()),
        )
    };
    let crate_folder = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let path = crate_folder.join(literal.value());
    let text = read(&path).map_err(|cause| {
        refuse(format!(
            "{cause} (the path is relative to the crate's folder)"
        ))
    })?;
    let head = parse(&text).map_err(refuse)?;
    if let Some((flaw, _)) = head.flaw {
        return Err(refuse(flaw));
    }

    // A `SKILL.md` in the crate's own folder must not bring the sources along.
    let folder = path.parent().unwrap_or(Path::new(""));
    let has_bundle = path.ends_with("SKILL.md") && !folder.join("Cargo.toml").exists();
    let files = folder
        .canonicalize()
        .ok()
        .filter(|_| has_bundle)
        .map(|real| bundled_files(&real))
        .unwrap_or_default();
    if files.len() > MAX_FILES {
        return Err(refuse(format!(
            "it has more than {MAX_FILES} bundled files"
        )));
    }
    let markdown = files
        .iter()
        .filter(|file| file.ends_with(".md"))
        .filter_map(|file| {
            let shown = Path::new(&literal.value())
                .with_file_name(file)
                .display()
                .to_string();
            Some((shown, read(&folder.join(file)).ok()?))
        });
    let texts: Vec<_> = [(literal.value(), text)]
        .into_iter()
        .chain(markdown)
        .collect();
    let checks = check_references(&texts, &crate_folder, literal.span());
    let module = crate::plugin_module();

    // `include_str!` makes Cargo rebuild the crate when a file changes.
    let absolute = |path: &Path| path.to_string_lossy().into_owned();
    let (file_paths, path) = (
        files.iter().map(|file| absolute(&folder.join(file))),
        absolute(&path),
    );
    let (body_start, frontmatter) = (
        head.body_start,
        serde_json::Value::from(head.fields).to_string(),
    );
    Ok(quote! {
        #(#checks)*
        #module::inventory::submit! {
            #module::Embedded {
                plugin: &crate::TOOLBIND_PLUGIN,
                path: #literal,
                text: ::std::include_str!(#path),
                body_start: #body_start,
                frontmatter_json: #frontmatter,
                files: &[#((#files, ::std::include_bytes!(#file_paths))),*],
            }
        }
    })
}

/// Makes a const for each reference that the source does not account for. Only a const knows
/// the crate's server, and the tools that another macro made.
fn check_references(
    texts: &[(String, String)],
    crate_folder: &Path,
    span: Span,
) -> Vec<TokenStream> {
    let mut named = BTreeMap::new();
    for (file, text) in texts {
        for mention in mentions(text) {
            named.extend(identity(mention.text).map(|identity| (identity, (file, mention.text))));
        }
    }
    let mut declared = BTreeSet::new();
    if !named.is_empty() {
        crate::declared::tools_in(&crate_folder.join("src"), &mut declared);
    }
    named.retain(|(_, tool), _| !declared.contains(*tool));
    let known = match Vec::from_iter(declared).join("`, `") {
        names if names.is_empty() => String::new(),
        names => format!("; it has `{names}`"),
    };
    let module = crate::plugin_module();
    let check = |((server, tool), (file, reference))| {
        let is_claimed = crate::marker::is_claimed(&LitStr::new(tool, span));
        let message =
            format!("`{file}` names `{reference}`, but this crate has no tool `{tool}`{known}");
        quote_spanned! {span=>
            const _: () = #module::check_mention(&crate::TOOLBIND_PLUGIN, #server, #is_claimed, #message);
        }
    };
    named.into_iter().map(check).collect()
}

/// The server and tool parts of a callable name, a package alias or a capability ID.
/// A linked server has no `__` in its name, so the first one ends it.
fn identity(reference: &str) -> Option<(&str, &str)> {
    let halves = match reference.strip_prefix("mcp__") {
        Some(rest) => rest.split_once("__"),
        None => reference
            .strip_prefix("mcp-tool:")
            .and_then(|rest| rest.split_once('/')),
    };
    halves.filter(|(_, tool)| !tool.is_empty() && !tool.contains('*'))
}
