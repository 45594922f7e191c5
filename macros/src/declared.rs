//! The tools that a crate's source declares, whether or not a `cfg` compiles them.
//!
//! A macro cannot see an item that is switched off, yet a skill may name a tool behind a feature.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

pub(crate) fn tools_in(folder: &Path, names: &mut BTreeSet<String>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            tools_in(&path, names);
        } else if path.extension().is_some_and(|extension| extension == "rs")
            && let Some(tokens) = fs::read_to_string(&path)
                .ok()
                .and_then(|text| text.parse().ok())
        {
            scan(tokens, names);
        }
    }
}

fn word(token: &TokenTree) -> String {
    token
        .to_string()
        .trim_start_matches("r#")
        .trim_matches('"')
        .into()
}

/// The words and literals of a stream, with those inside brackets.
fn words(tokens: TokenStream) -> Vec<String> {
    let inside = |token| match token {
        TokenTree::Group(group) => words(group.stream()),
        TokenTree::Punct(_) => Vec::new(),
        other => vec![word(&other)],
    };
    tokens.into_iter().flat_map(inside).collect()
}

fn scan(tokens: TokenStream, names: &mut BTreeSet<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is = |index: usize, text: &str| {
        !matches!(tokens[index], TokenTree::Group(_)) && word(&tokens[index]) == text
    };
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else {
            continue;
        };
        if index >= 2 && is(index - 1, "!") && is(index - 2, "entry") {
            names.extend(words(group.stream()).pop());
        } else if index >= 1 && is(index - 1, "#") {
            let words = words(group.stream());
            if words.iter().any(|word| word == "tool") {
                let given = words
                    .iter()
                    .skip_while(|word| *word != "name")
                    .nth(1)
                    .cloned();
                let function = (index..tokens.len())
                    .find(|at| is(*at, "fn"))
                    .and_then(|at| tokens.get(at + 1));
                names.extend(given.or(function.map(word)));
            }
        } else {
            scan(group.stream(), names);
        }
    }
}
