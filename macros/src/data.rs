//! `#[data]`: serde's and schemars' derives, reached through toolbind.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{Attribute, Data, DeriveInput, Fields, LitStr};

/// Points the derives at toolbind's copies of serde and schemars.
pub(crate) fn crate_attributes(module: &TokenStream) -> TokenStream {
    let [serde, schemars] =
        ["serde", "schemars"].map(|name| format!("{module}::{name}").replace(' ', ""));
    quote!(#[serde(crate = #serde)] #[schemars(crate = #schemars)])
}

/// Whether a `#[serde(…)]` attribute has this word.
pub(crate) fn has_serde_word(attributes: &[Attribute], word: &str) -> bool {
    let lists = attributes
        .iter()
        .filter_map(|it| it.meta.require_list().ok())
        .filter(|it| it.path.is_ident("serde"));
    lists
        .flat_map(|list| list.tokens.clone())
        .any(|token| token.to_string() == word)
}

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let (mut module, mut is_open) = (crate::plugin_module(), false);
    let parser = syn::meta::parser(|option| {
        if option.path.is_ident("crate") {
            let path = option
                .value()?
                .parse::<LitStr>()?
                .parse::<syn::Path>()?
                .into_token_stream();
            module = quote!(#path::__private);
        } else if option.path.is_ident("open") {
            is_open = true;
        } else {
            return Err(option.error("`#[data]` takes `open` and `crate = \"…\"`"));
        }
        Ok(())
    });
    parser.parse2(options)?;
    let input: DeriveInput = syn::parse2(item)?;
    let fields: Vec<_> = match &input.data {
        Data::Struct(data) => vec![&data.fields],
        Data::Enum(data) => data
            .variants
            .iter()
            .map(|variant| &variant.fields)
            .collect(),
        Data::Union(_) => {
            return Err(syn::Error::new_spanned(
                &input.ident,
                "`#[data]` goes on a struct or an enum",
            ));
        }
    };
    let is_object = fields
        .iter()
        .any(|fields| matches!(fields, Fields::Named(_)));
    // A misspelt optional field would otherwise be dropped in silence. serde cannot combine this with `flatten`.
    let is_closed = is_object
        && !is_open
        && !fields
            .iter()
            .copied()
            .flatten()
            .any(|field| has_serde_word(&field.attrs, "flatten"))
        && !["deny_unknown_fields", "transparent"]
            .iter()
            .any(|word| has_serde_word(&input.attrs, word));
    let closed = is_closed.then(|| quote!(#[serde(deny_unknown_fields)]));
    let name = &input.ident;
    let as_input = (is_object && input.generics.params.is_empty())
        .then(|| quote!(impl #module::ToolInput for #name {}));
    let crates = crate_attributes(&module);
    Ok(quote! {
        #[derive(#module::serde::Serialize, #module::serde::Deserialize, #module::schemars::JsonSchema)]
        #crates
        #closed
        #input
        #as_input
    })
}
