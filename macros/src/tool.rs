//! `#[tool]`: leaves the function as it is, and registers an entry that calls it.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, ExprLit, Ident, ItemFn, Lit, LitStr, Meta, ReturnType, Signature, Type,
};

use crate::marker;
use crate::options::Options;
use crate::parameter::{Argument, Parameter, Passing};
use crate::serde_attributes::{crate_attributes, has_serde_word};
use crate::support::plugin_module;

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let options = Options::parse(options)?;
    let mut function: ItemFn = syn::parse2(item)?;
    if !function.sig.generics.params.is_empty() {
        let message = "a tool cannot be generic: its schema comes from its types";
        return Err(Error::new_spanned(&function.sig.generics, message));
    }
    let mut parameters = Vec::new();
    for input in &mut function.sig.inputs {
        parameters.push(Parameter::take(input)?);
    }
    let ident = &function.sig.ident;
    let name = match &options.name {
        Some(name) => name.clone(),
        None => LitStr::new(&ident.unraw().to_string(), ident.span()),
    };

    let module = plugin_module();
    let claim = marker::claim(&name);
    let input = input_struct(&parameters);
    let entry = entry(&function, &name, &options, &parameters)?;
    Ok(quote! {
        #function

        const _: () = {
            #[allow(unused_imports, reason = "a tool that returns a `Result` does not need it")]
            use #module::Infallible as _;
            #claim
            #input
            #module::inventory::submit! { #entry }
        };
    })
}

fn entry(
    function: &ItemFn,
    name: &LitStr,
    options: &Options,
    parameters: &[Parameter],
) -> syn::Result<TokenStream> {
    let module = plugin_module();
    let title = match &options.title {
        Some(title) => quote!(Some(#title)),
        None => quote!(None),
    };
    let description = description(&function.attrs);
    let annotations = annotations(&options.hints);
    let needs = parameters.iter().filter_map(|parameter| match parameter {
        Parameter::State(state) => Some(quote!(#module::State::<#state>::NEED)),
        Parameter::Argument(_) | Parameter::Context => None,
    });

    // These two have the span of the return type, so that an error points there.
    let (output, span) = return_type(&function.sig)?;
    let returns = quote_spanned!(span=> #module::Returns::<#output>::NEW);
    let schema = quote_spanned!(span=> #returns.schema());
    let ident = &function.sig.ident;
    let values = parameters.iter().map(value_of);
    let is_async = function.sig.asyncness.is_some();
    let run = if is_async {
        let result = quote_spanned!(span=> #returns.finish(#ident(#(#values),*).await));
        quote!(#module::Run::Pending(::std::boxed::Box::pin(async move { #result })))
    } else {
        let result = quote_spanned!(span=> #returns.finish(#ident(#(#values),*)));
        quote!(#module::Run::Done(#result))
    };
    Ok(quote! {
        #module::Entry {
            plugin: &crate::TOOLBIND_PLUGIN,
            name: #name,
            title: #title,
            package: None,
            description: #description,
            annotations: #annotations,
            needs: &[#(#needs),*],
            is_async: #is_async,
            input: <__Input as #module::schemars::JsonSchema>::json_schema,
            output: || #schema,
            start: |__json, __context| {
                let __input: __Input = #module::parse_object(__json)?;
                ::std::result::Result::Ok(#run)
            },
        }
    })
}

fn return_type(signature: &Signature) -> syn::Result<(TokenStream, Span)> {
    match &signature.output {
        ReturnType::Type(_, output) if matches!(**output, Type::ImplTrait(_)) => {
            let message = "a tool's result needs a concrete type, to make a schema from";
            Err(Error::new_spanned(output, message))
        }
        ReturnType::Type(_, output) => Ok((quote!(#output), output.span())),
        ReturnType::Default => Ok((quote!(()), signature.ident.span())),
    }
}

/// What the function is passed for a parameter.
fn value_of(parameter: &Parameter) -> TokenStream {
    match parameter {
        Parameter::Context => quote!(__context),
        Parameter::State(state) => {
            quote!(__context.state::<#state>().expect("the registry checks state when it is built"))
        }
        Parameter::Argument(argument) => {
            let name = &argument.name;
            match argument.passing {
                Passing::Owned => quote!(__input.#name),
                Passing::Borrowed => quote!(&__input.#name),
                Passing::OptionalBorrowed => quote!(__input.#name.as_deref()),
            }
        }
    }
}

fn annotations(hints: &[(Ident, bool)]) -> TokenStream {
    let module = plugin_module();
    if hints.is_empty() {
        return quote!(#module::Annotations::NONE);
    }
    let assignments = hints
        .iter()
        .map(|(key, value)| quote!(hints.#key = Some(#value);));
    quote!({
        let mut hints = #module::Annotations::NONE;
        #(#assignments)*
        hints
    })
}

/// The struct `__Input`, with a field for each argument.
fn input_struct(parameters: &[Parameter]) -> TokenStream {
    let module = plugin_module();
    let mut fields = Vec::new();
    let mut items = Vec::new();
    for parameter in parameters {
        let Parameter::Argument(argument) = parameter else {
            continue;
        };
        let Argument {
            name, owned_type, ..
        } = &**argument;
        let mut attributes = argument.attributes.clone();
        if let Some(value) = &argument.default {
            let function = format_ident!("__default_{}", name.unraw());
            items.push(default_function(&function, owned_type, value));
            let path = function.to_string();
            attributes.push(syn::parse_quote!(#[serde(default = #path)]));
        }
        let has_own_parser =
            has_serde_word(&attributes, "with") || has_serde_word(&attributes, "deserialize_with");
        if !has_own_parser {
            items.push(quote_spanned! {owned_type.span()=>
                const _: () = #module::assert_argument::<#owned_type>();
            });
        }
        fields.push(quote!(#(#attributes)* #name: #owned_type));
    }
    let crates = crate_attributes(&module);
    quote! {
        #(#items)*
        #[derive(#module::serde::Deserialize, #module::schemars::JsonSchema)]
        #crates
        #[serde(deny_unknown_fields)]
        struct __Input { #(#fields),* }
    }
}

/// serde takes a default only as the name of a function.
fn default_function(name: &Ident, owned_type: &Type, value: &Expr) -> TokenStream {
    match value {
        Expr::Lit(ExprLit {
            lit: Lit::Str(_), ..
        }) => quote!(fn #name() -> #owned_type { #value.into() }),
        _ => quote!(fn #name() -> #owned_type { #value }),
    }
}

/// The doc comment, without the space after each `///`.
fn description(attributes: &[Attribute]) -> TokenStream {
    let mut lines = Vec::new();
    for attribute in attributes {
        let Meta::NameValue(doc) = &attribute.meta else {
            continue;
        };
        if !doc.path.is_ident("doc") {
            continue;
        }
        if let Expr::Lit(ExprLit {
            lit: Lit::Str(line),
            ..
        }) = &doc.value
        {
            let line = line.value();
            let line = line.strip_prefix(' ').unwrap_or(&line).trim_end();
            lines.push(quote!(#line));
        } else {
            // Such as `#[doc = include_str!(…)]`.
            let computed = &doc.value;
            lines.push(quote!(#computed));
        }
    }
    quote!(::std::concat!(#(#lines, "\n"),*).trim_ascii())
}
