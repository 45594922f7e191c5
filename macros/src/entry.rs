//! `entry!(Type, name)`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Ident, LitStr, Token, Type};

use crate::marker;
use crate::support::plugin_module;

pub(crate) fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let (tool, name) = parse.parse2(input)?;
    let module = plugin_module();
    let claim = marker::claim(&name);
    let check = quote_spanned! {name.span()=>
        const _: () = #module::check_declared(
            &crate::TOOLBIND_PLUGIN,
            <#tool as #module::McpMetadata>::SERVER_NAME,
            <#tool as #module::McpMetadata>::RAW_TOOL_NAME,
            #name,
        );
    };
    Ok(quote!({
        #claim
        #check
        #[allow(unused_imports, reason = "a type with both optional traits does not need it")]
        use #module::Undeclared as _;
        #module::Entry::of::<#tool>(
            &crate::TOOLBIND_PLUGIN,
            #module::Declared::<#tool>::TITLE,
            #module::Declared::<#tool>::PACKAGE,
        )
    }))
}

fn parse(input: ParseStream) -> syn::Result<(Type, LitStr)> {
    let tool = input.parse()?;
    if input.parse::<Option<Token![,]>>()?.is_none() {
        let message = "give the tool's name too, as in `entry!(DoSomething, do_something)`";
        return Err(syn::Error::new_spanned(tool, message));
    }
    let name = if input.peek(LitStr) {
        input.parse()?
    } else {
        let name = Ident::parse_any(input)?;
        LitStr::new(&name.unraw().to_string(), name.span())
    };
    input.parse::<Option<Token![,]>>()?;
    Ok((tool, name))
}
