//! Sorts a tool function's parameters into arguments, state and context.

use syn::{
    Attribute, Error, Expr, FnArg, GenericArgument, Ident, Pat, PathArguments, PathSegment, Type,
};

pub(crate) enum Parameter {
    Argument(Box<Argument>),
    /// `State<T>`, with its `T`.
    State(Box<Type>),
    /// `&Context`.
    Context,
}

/// A value that the model writes.
pub(crate) struct Argument {
    pub(crate) name: Ident,
    /// The owned type that is parsed.
    pub(crate) kind: Type,
    /// Whether the function takes it as `&str`.
    pub(crate) is_borrowed: bool,
    /// Docs, `#[serde]` and `#[schemars]`.
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) default: Option<Expr>,
}

fn last_segment(kind: &Type) -> Option<&PathSegment> {
    match kind {
        Type::Path(path) => path.path.segments.last(),
        Type::Group(group) => last_segment(&group.elem),
        _ => None,
    }
}

impl Parameter {
    /// Reads a parameter, and takes from it the attributes that a function may not have.
    pub(crate) fn take(input: &mut FnArg) -> syn::Result<Self> {
        let FnArg::Typed(typed) = input else {
            return Err(Error::new_spanned(
                input,
                "a tool is a free function; take `State<T>` in place of `self`",
            ));
        };
        let is_ours = |it: &mut Attribute| {
            ["doc", "serde", "schemars", "default"].iter().any(|name| it.path().is_ident(name))
        };
        let mut attributes: Vec<_> = typed.attrs.extract_if(.., is_ours).collect();
        let default = attributes.extract_if(.., |it| it.path().is_ident("default")).last();
        let default = default.map(|attribute| attribute.parse_args()).transpose()?;
        if let Some(segment) = last_segment(&typed.ty).filter(|segment| segment.ident == "State")
            && let PathArguments::AngleBracketed(generics) = &segment.arguments
            && let Some(GenericArgument::Type(state)) = generics.args.first()
        {
            return Ok(Self::State(state.clone().into()));
        }
        let (kind, is_borrowed) = match &*typed.ty {
            Type::Reference(reference) => match last_segment(&reference.elem) {
                Some(segment) if segment.ident == "Context" => return Ok(Self::Context),
                Some(segment) if segment.ident == "str" => {
                    (syn::parse_quote!(::std::string::String), true)
                }
                _ => {
                    let message = "a tool owns its arguments: remove the `&`, or take `State<T>` for shared state";
                    return Err(Error::new_spanned(reference, message));
                }
            },
            Type::ImplTrait(kind) => {
                return Err(Error::new_spanned(
                    kind,
                    "a tool's argument needs a concrete type, to make a schema from",
                ));
            }
            kind => (kind.clone(), false),
        };
        let Pat::Ident(pattern) = &*typed.pat else {
            return Err(Error::new_spanned(
                &typed.pat,
                "a tool's argument needs a plain name, which the model will write",
            ));
        };
        Ok(Self::Argument(
            Argument { name: pattern.ident.clone(), kind, is_borrowed, attributes, default }.into(),
        ))
    }
}
