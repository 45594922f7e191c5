//! Where an expansion finds toolbind.

use proc_macro2::TokenStream;
use quote::quote;

/// The module that `plugin!` puts in the crate's root. Its name is what a user
/// reads when `plugin!` is missing.
pub(crate) fn plugin_module() -> TokenStream {
    quote!(crate::__put_toolbind_plugin_macro_in_the_crate_root)
}
