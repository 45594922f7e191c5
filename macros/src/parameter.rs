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
    /// The type that is parsed. The function may take a borrow of it.
    pub(crate) owned_type: Type,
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

impl Parameter {
    /// Reads a parameter, and takes from it the attributes that Rust does not
    /// allow on one.
    pub(crate) fn take(input: &mut FnArg) -> syn::Result<Self> {
        let FnArg::Typed(typed) = input else {
            let message = "a tool is a free function; take `State<T>` in place of `self`";
            return Err(Error::new_spanned(input, message));
        };
        let mut attributes = Vec::new();
        let mut default = None;
        for attribute in std::mem::take(&mut typed.attrs) {
            let path = attribute.path();
            if path.is_ident("default") {
                default = Some(attribute.parse_args()?);
            } else if path.is_ident("doc") || path.is_ident("serde") || path.is_ident("schemars") {
                attributes.push(attribute);
            } else {
                typed.attrs.push(attribute);
            }
        }

        let written_type = ungrouped(&typed.ty);
        if let Some(state) = inside("State", written_type) {
            return Ok(Self::State(Box::new(state.clone())));
        }
        if let Type::Reference(reference) = written_type
            && is_named(&reference.elem, "Context")
        {
            return Ok(Self::Context);
        }
        let (owned_type, passing) = argument_type(written_type)?;
        let Pat::Ident(pattern) = &*typed.pat else {
            let message = "a tool's argument needs a plain name, which the model will write";
            return Err(Error::new_spanned(&typed.pat, message));
        };
        Ok(Self::Argument(Box::new(Argument {
            name: pattern.ident.clone(),
            owned_type,
            passing,
            attributes,
            default,
        })))
    }
}

/// The type to parse for an argument, and how it is passed.
fn argument_type(written: &Type) -> syn::Result<(Type, Passing)> {
    if let Type::Reference(reference) = written {
        return Ok((owner(reference)?, Passing::Borrowed));
    }
    if let Some(Type::Reference(reference)) = inside("Option", written) {
        let owner = owner(reference)?;
        return Ok((
            parse_quote!(::std::option::Option<#owner>),
            Passing::OptionalBorrowed,
        ));
    }
    if ["Arc", "Mutex", "RwLock"]
        .iter()
        .any(|shared| inside(shared, written).is_some())
    {
        let message = "the model would have to write this value; for shared state take `State<T>`";
        return Err(Error::new_spanned(written, message));
    }
    if let Type::ImplTrait(_) = written {
        let message = "a tool's argument needs a concrete type, to make a schema from";
        return Err(Error::new_spanned(written, message));
    }
    Ok((written.clone(), Passing::Owned))
}

/// The type that owns what a reference borrows.
fn owner(reference: &TypeReference) -> syn::Result<Type> {
    match ungrouped(&reference.elem) {
        borrowed if is_named(borrowed, "str") => Ok(parse_quote!(::std::string::String)),
        Type::Slice(TypeSlice { elem, .. }) => Ok(parse_quote!(::std::vec::Vec<#elem>)),
        _ => Err(Error::new_spanned(
            reference,
            "a tool owns its arguments: remove the `&`, or take `State<T>` for shared state",
        )),
    }
}

/// The `T` of `Wrapper<T>`.
fn inside<'a>(wrapper: &str, written: &'a Type) -> Option<&'a Type> {
    let segment = last_segment(written).filter(|segment| segment.ident == wrapper)?;
    let PathArguments::AngleBracketed(generics) = &segment.arguments else {
        return None;
    };
    match generics.args.first()? {
        GenericArgument::Type(inner) => Some(ungrouped(inner)),
        _ => None,
    }
}

fn is_named(written: &Type, name: &str) -> bool {
    last_segment(written).is_some_and(|segment| segment.ident == name)
}

fn last_segment(written: &Type) -> Option<&PathSegment> {
    match ungrouped(written) {
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

/// A type that came through a `macro_rules!` is wrapped in an invisible group.
fn ungrouped(written: &Type) -> &Type {
    match written {
        Type::Group(group) => ungrouped(&group.elem),
        _ => written,
    }
}
