//! Each tool leaves a marker const. rustc then reports a name that is used twice,
//! and `skill!` can ask whether a name is there.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::LitStr;

use crate::support::plugin_module;

/// The prefix keeps names such as `move` and `2fa` legal. Some hosts turn `-`
/// into `_`, so `a-b` and `a_b` get one marker, and clash.
fn ident(name: &LitStr) -> Ident {
    let safe = name
        .value()
        .replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    Ident::new(&format!("tool_{safe}"), name.span())
}

/// Claims the name, and checks it.
pub(crate) fn claim(name: &LitStr) -> TokenStream {
    let module = plugin_module();
    let marker = ident(name);
    quote_spanned! {name.span()=>
        #[allow(non_local_definitions, non_upper_case_globals, dead_code, reason = "a marker")]
        impl #module::Tools {
            pub(crate) const #marker: bool = true;
        }
        const _: () = #module::check_tool(&crate::TOOLBIND_PLUGIN, #name);
    }
}

/// A const expression: whether the crate has this tool. The compiler takes the
/// trait's `false` only if there is no marker of that name.
pub(crate) fn is_claimed(name: &LitStr) -> TokenStream {
    let module = plugin_module();
    let marker = ident(name);
    quote!({
        #[allow(non_upper_case_globals, dead_code, reason = "a marker")]
        trait Unclaimed {
            const #marker: bool = false;
        }
        impl Unclaimed for #module::Tools {}
        #module::Tools::#marker
    })
}
