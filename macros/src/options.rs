//! What stands inside `#[tool(…)]`.

use proc_macro2::TokenStream;
use syn::parse::Parser;
use syn::{Ident, LitBool, LitStr, Token};

const HINTS: [&str; 4] = ["read_only", "destructive", "idempotent", "open_world"];

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) name: Option<LitStr>,
    pub(crate) title: Option<LitStr>,
    pub(crate) hints: Vec<(Ident, bool)>,
}

impl Options {
    pub(crate) fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            let key = option.path.require_ident()?;
            if key == "name" {
                options.name = Some(option.value()?.parse()?);
            } else if key == "title" {
                options.title = Some(option.value()?.parse()?);
            } else if HINTS.iter().any(|hint| key == hint) {
                let value =
                    !option.input.peek(Token![=]) || option.value()?.parse::<LitBool>()?.value;
                options.hints.push((key.clone(), value));
            } else {
                return Err(option.error(format!(
                    "`#[tool]` takes `name = \"…\"`, `title = \"…\"`, `{}`",
                    HINTS.join("`, `")
                )));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        let set = |name: &str| {
            options
                .hints
                .iter()
                .find(|(key, value)| key == name && *value)
        };
        match (set("read_only"), set("destructive")) {
            (Some(_), Some((key, _))) => Err(syn::Error::new(
                key.span(),
                "a tool cannot be both `read_only` and `destructive`",
            )),
            _ => Ok(options),
        }
    }
}
