//! `#[data]`: serde's and schemars' derives, reached through toolbind.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::{Data, DeriveInput, Error, Fields, LitStr};

use crate::serde_attributes::{crate_attributes, has_serde_word};
use crate::support::plugin_module;

/// What stands inside `#[data(…)]`.
struct Options {
    /// The path at which the expansion finds toolbind's items.
    module: TokenStream,
    is_open: bool,
}

impl Options {
    fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self {
            module: plugin_module(),
            is_open: false,
        };
        let parser = syn::meta::parser(|option| {
            if option.path.is_ident("crate") {
                let literal: LitStr = option.value()?.parse()?;
                let path: syn::Path = literal.parse()?;
                options.module = quote!(#path::__private);
            } else if option.path.is_ident("open") {
                options.is_open = true;
            } else {
                return Err(option.error("`#[data]` takes `open` and `crate = \"…\"`"));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let Options { module, is_open } = Options::parse(options)?;
    let input: DeriveInput = syn::parse2(item)?;
    let name = &input.ident;
    let shapes: Vec<&Fields> = match &input.data {
        Data::Struct(data) => vec![&data.fields],
        Data::Enum(data) => data
            .variants
            .iter()
            .map(|variant| &variant.fields)
            .collect(),
        Data::Union(_) => {
            return Err(Error::new_spanned(
                name,
                "`#[data]` goes on a struct or an enum",
            ));
        }
    };
    let is_object = shapes.iter().any(|shape| matches!(shape, Fields::Named(_)));

    // A misspelt optional field would otherwise be dropped in silence.
    let is_closed = is_object && !is_open && can_deny_unknown_fields(&input, &shapes);
    let deny_unknown = is_closed.then(|| quote!(#[serde(deny_unknown_fields)]));
    let can_be_input = is_object && input.generics.params.is_empty();
    let input_impl = can_be_input.then(|| quote!(impl #module::ToolInput for #name {}));
    let crates = crate_attributes(&module);
    Ok(quote! {
        #[derive(#module::serde::Serialize, #module::serde::Deserialize)]
        #[derive(#module::schemars::JsonSchema)]
        #crates
        #deny_unknown
        #input
        #input_impl
    })
}

/// serde refuses `deny_unknown_fields` beside these attributes.
fn can_deny_unknown_fields(input: &DeriveInput, shapes: &[&Fields]) -> bool {
    let mut fields = shapes.iter().copied().flatten();
    !fields.any(|field| has_serde_word(&field.attrs, "flatten"))
        && !has_serde_word(&input.attrs, "deny_unknown_fields")
        && !has_serde_word(&input.attrs, "transparent")
}
