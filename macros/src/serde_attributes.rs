//! Reads and writes the attributes of serde and schemars.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Meta};

/// Points the derives at toolbind's copies of serde and schemars.
pub(crate) fn crate_attributes(module: &TokenStream) -> TokenStream {
    let module = module.to_string().replace(' ', "");
    let serde = format!("{module}::serde");
    let schemars = format!("{module}::schemars");
    quote!(#[serde(crate = #serde)] #[schemars(crate = #schemars)])
}

/// Whether a `#[serde(…)]` attribute has this word.
pub(crate) fn has_serde_word(attributes: &[Attribute], word: &str) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("serde") => {
            let mut tokens = list.tokens.clone().into_iter();
            tokens.any(|token| token.to_string() == word)
        }
        _ => false,
    })
}
