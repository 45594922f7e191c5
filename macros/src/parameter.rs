//! Sorts a tool function's parameters into arguments, state and context.

use syn::{
    Attribute, Error, Expr, FnArg, GenericArgument, Ident, Pat, PathArguments, PathSegment, Type,
    TypeReference, TypeSlice, parse_quote,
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
    pub(crate) passing: Passing,
    /// Docs, `#[serde]` and `#[schemars]`.
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) default: Option<Expr>,
}

/// How the parsed value reaches the function.
pub(crate) enum Passing {
    Owned,
    /// `&str` or `&[T]`.
    Borrowed,
    /// `Option<&str>` or `Option<&[T]>`.
    OptionalBorrowed,
}

/// The `T` of `Wrapper<T>`.
fn inside<'a>(wrapper: &str, kind: &'a Type) -> Option<&'a Type> {
    let segment = last_segment(kind).filter(|segment| segment.ident == wrapper)?;
    let PathArguments::AngleBracketed(generics) = &segment.arguments else {
        return None;
    };
    match generics.args.first()? {
        GenericArgument::Type(inner) => Some(ungrouped(inner)),
        _ => None,
    }
}

/// A type that came through a `macro_rules!` is wrapped in an invisible group.
fn ungrouped(kind: &Type) -> &Type {
    match kind {
        Type::Group(group) => ungrouped(&group.elem),
        _ => kind,
    }
}

fn is_named(kind: &Type, name: &str) -> bool {
    last_segment(kind).is_some_and(|segment| segment.ident == name)
}

/// The type to parse for a parameter that borrows.
fn owner(reference: &TypeReference) -> syn::Result<Type> {
    match ungrouped(&reference.elem) {
        kind if is_named(kind, "str") => Ok(parse_quote!(::std::string::String)),
        Type::Slice(TypeSlice { elem, .. }) => Ok(parse_quote!(::std::vec::Vec<#elem>)),
        _ => Err(Error::new_spanned(
            reference,
            "a tool owns its arguments: remove the `&`, or take `State<T>` for shared state",
        )),
    }
}

fn last_segment(kind: &Type) -> Option<&PathSegment> {
    match ungrouped(kind) {
        Type::Path(path) => path.path.segments.last(),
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
            ["doc", "serde", "schemars", "default"]
                .iter()
                .any(|name| it.path().is_ident(name))
        };
        let mut attributes: Vec<_> = typed.attrs.extract_if(.., is_ours).collect();
        let default = attributes
            .extract_if(.., |it| it.path().is_ident("default"))
            .last();
        let default = default
            .map(|attribute| attribute.parse_args())
            .transpose()?;
        if let Some(state) = inside("State", &typed.ty) {
            return Ok(Self::State(state.clone().into()));
        }
        let (kind, passing) = match ungrouped(&typed.ty) {
            Type::Reference(reference) if is_named(&reference.elem, "Context") => {
                return Ok(Self::Context);
            }
            Type::Reference(reference) => (owner(reference)?, Passing::Borrowed),
            kind if ["Arc", "Mutex", "RwLock"]
                .iter()
                .any(|shared| inside(shared, kind).is_some()) =>
            {
                return Err(Error::new_spanned(
                    kind,
                    "the model would have to write this value; for shared state take `State<T>`",
                ));
            }
            Type::ImplTrait(kind) => {
                return Err(Error::new_spanned(
                    kind,
                    "a tool's argument needs a concrete type, to make a schema from",
                ));
            }
            kind => match inside("Option", kind) {
                Some(Type::Reference(reference)) => {
                    let owner = owner(reference)?;
                    (
                        parse_quote!(::std::option::Option<#owner>),
                        Passing::OptionalBorrowed,
                    )
                }
                _ => (kind.clone(), Passing::Owned),
            },
        };
        let Pat::Ident(pattern) = &*typed.pat else {
            return Err(Error::new_spanned(
                &typed.pat,
                "a tool's argument needs a plain name, which the model will write",
            ));
        };
        Ok(Self::Argument(
            Argument {
                name: pattern.ident.clone(),
                kind,
                passing,
                attributes,
                default,
            }
            .into(),
        ))
    }
}
