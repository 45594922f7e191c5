//! Each tool leaves a marker const. rustc then reports a name that is used twice, or not at all.

use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;
use syn::LitStr;

/// The prefix keeps `move` and `2fa` legal. Some hosts turn `-` into `_`, so those two clash here too.
pub(crate) fn ident(name: &LitStr) -> Ident {
    let safe = name.value().replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    Ident::new(&format!("tool_{safe}"), name.span())
}

/// Claims the name, and checks it.
pub(crate) fn claim(name: &LitStr) -> TokenStream {
    let (module, marker) = (crate::plugin_module(), ident(name));
    quote_spanned! {name.span()=>
        #[allow(non_local_definitions, non_upper_case_globals, dead_code)]
        impl #module::Tools {
            pub(crate) const #marker: () = ();
        }
        const _: () = #module::check_tool(&crate::TOOLBIND_PLUGIN, #name);
    }
}
