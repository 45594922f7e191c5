//! `#[tool]`: leaves the function as it is, and registers an entry that calls it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ItemFn, Lit, LitStr, ReturnType, Type};

use crate::data::{crate_attributes, has_serde_word};
use crate::options::Options;
use crate::parameter::{Argument, Parameter, Passing};

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let Options { name, title, hints } = Options::parse(options)?;
    let mut function: ItemFn = syn::parse2(item)?;
    if !function.sig.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &function.sig.generics,
            "a tool cannot be generic: its schema comes from its types",
        ));
    }
    let parameters = function
        .sig
        .inputs
        .iter_mut()
        .map(Parameter::take)
        .collect::<syn::Result<Vec<_>>>()?;
    let (module, ident) = (crate::plugin_module(), &function.sig.ident);
    let name = name.unwrap_or_else(|| LitStr::new(&ident.unraw().to_string(), ident.span()));
    let claim = crate::marker::claim(&name);
    let title = title.map_or(quote!(None), |title| quote!(Some(#title)));
    let description = description(&function.attrs);
    let hints = hints
        .iter()
        .map(|(key, value)| quote!(hints.#key = Some(#value);));

    let (mut arguments, mut states, mut passed) = (Vec::new(), Vec::new(), Vec::new());
    for parameter in &parameters {
        passed.push(match parameter {
            Parameter::Context => quote!(__context),
            Parameter::State(state) => {
                states.push(state);
                quote!(__context.state::<#state>().expect("the registry checks state when it is built"))
            }
            Parameter::Argument(argument) => {
                arguments.push(&**argument);
                let name = &argument.name;
                match argument.passing {
                    Passing::Owned => quote!(__input.#name),
                    Passing::Borrowed => quote!(&__input.#name),
                    Passing::OptionalBorrowed => quote!(__input.#name.as_deref()),
                }
            }
        });
    }
    let input = input_struct(&arguments);
    let (output, span) = match &function.sig.output {
        ReturnType::Type(_, output) if matches!(**output, Type::ImplTrait(_)) => {
            let message = "a tool's result needs a concrete type, to make a schema from";
            return Err(Error::new_spanned(output, message));
        }
        ReturnType::Type(_, output) => (quote!(#output), output.span()),
        ReturnType::Default => (quote!(()), ident.span()),
    };
    let is_async = function.sig.asyncness.is_some();
    let wait = is_async.then(|| quote!(.await));
    let result =
        quote_spanned!(span=> #module::Returns::<#output>::NEW.finish(#ident(#(#passed),*) #wait));
    let schema = quote_spanned!(span=> #module::Returns::<#output>::NEW.schema());
    let run = match is_async {
        true => quote!(#module::Run::Pending(::std::boxed::Box::pin(async move { #result }))),
        false => quote!(#module::Run::Done(#result)),
    };
    Ok(quote! {
        #function

        const _: () = {
            #[allow(unused_imports)]
            use #module::Infallible as _;
            #claim
            #input
            #module::inventory::submit! {
                #module::Entry {
                    plugin: &crate::TOOLBIND_PLUGIN,
                    name: #name,
                    title: #title,
                    package: None,
                    description: #description,
                    annotations: {
                        #[allow(unused_mut)]
                        let mut hints = #module::Annotations::NONE;
                        #(#hints)*
                        hints
                    },
                    needs: &[#(#module::State::<#states>::NEED),*],
                    is_async: #is_async,
                    input: <__Input as #module::schemars::JsonSchema>::json_schema,
                    output: || #schema,
                    start: |__json, __context| {
                        let __input: __Input = #module::parse_object(__json)?;
                        ::std::result::Result::Ok(#run)
                    },
                }
            }
        };
    })
}

fn input_struct(arguments: &[&Argument]) -> TokenStream {
    let module = crate::plugin_module();
    let (mut fields, mut items) = (Vec::new(), Vec::new());
    for Argument {
        name,
        kind,
        attributes,
        default,
        ..
    } in arguments
    {
        let default = default.as_ref().map(|value| {
            let function = format_ident!("__default_{}", name.unraw());
            let is_text = matches!(value, Expr::Lit(literal) if matches!(literal.lit, Lit::Str(_)));
            let convert = is_text.then(|| quote!(.into()));
            items.push(quote!(fn #function() -> #kind { #value #convert }));
            let path = function.to_string();
            quote!(#[serde(default = #path)])
        });
        if !["with", "deserialize_with"]
            .iter()
            .any(|word| has_serde_word(attributes, word))
        {
            items.push(
                quote_spanned!(kind.span()=> const _: () = #module::assert_argument::<#kind>();),
            );
        }
        fields.push(quote!(#(#attributes)* #default #name: #kind));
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

/// The doc comment, without the space after each `///`.
fn description(attributes: &[Attribute]) -> TokenStream {
    let docs = attributes
        .iter()
        .filter(|it| it.path().is_ident("doc"))
        .filter_map(|it| it.meta.require_name_value().ok());
    let lines = docs.map(|doc| match &doc.value {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(line),
            ..
        }) => {
            let line = line.value();
            let line = line.strip_prefix(' ').unwrap_or(&line).trim_end();
            quote!(#line)
        }
        computed => quote!(#computed),
    });
    quote!(::std::concat!(#(#lines, "\n"),*).trim_ascii())
}
