//! What stands inside `#[tool(…)]`.

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Error, Ident, LitBool, LitStr, Token};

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
        syn::meta::parser(|option| options.add(&option)).parse2(tokens)?;
        if options.true_hint("read_only").is_some()
            && let Some(destructive) = options.true_hint("destructive")
        {
            let message = "a tool cannot be both `read_only` and `destructive`";
            return Err(Error::new(destructive.span(), message));
        }
        Ok(options)
    }

    fn add(&mut self, option: &ParseNestedMeta) -> syn::Result<()> {
        let key = option.path.require_ident()?;
        if key == "name" {
            self.name = Some(option.value()?.parse()?);
        } else if key == "title" {
            self.title = Some(option.value()?.parse()?);
        } else if HINTS.iter().any(|hint| key == hint) {
            let value = if option.input.peek(Token![=]) {
                option.value()?.parse::<LitBool>()?.value
            } else {
                true
            };
            self.hints.push((key.clone(), value));
        } else {
            let hints = HINTS.join("`, `");
            let message = format!("`#[tool]` takes `name = \"…\"`, `title = \"…\"`, `{hints}`");
            return Err(option.error(message));
        }
        Ok(())
    }

    /// The hint's token, if it is given and true.
    fn true_hint(&self, name: &str) -> Option<&Ident> {
        let (key, _) = self
            .hints
            .iter()
            .find(|(key, value)| key == name && *value)?;
        Some(key)
    }
}
