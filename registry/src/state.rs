//! Values that the program shares with its tools, found by type.

use std::any::{Any, TypeId, type_name};
use std::ops::Deref;
use std::sync::Arc;

/// A tool parameter that receives the `T` given to [`Builder::state`](crate::Builder::state).
#[derive(Debug)]
pub struct State<T>(pub Arc<T>);

impl<T: 'static> State<T> {
    /// Declares the need in [`McpTool::NEEDS`](crate::McpTool::NEEDS).
    pub const NEED: Need = Need {
        id: TypeId::of::<T>,
        name: type_name::<T>,
    };
}

impl<T> Clone for State<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for State<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A type of state that a tool cannot run without.
#[derive(Clone, Copy)]
pub struct Need {
    pub(crate) id: fn() -> TypeId,
    pub(crate) name: fn() -> &'static str,
}

impl Need {
    /// The type as people write it: `Mutex<Vec<String>>`, without module paths.
    pub(crate) fn short_name(&self) -> String {
        let pieces = (self.name)().split_inclusive(|it: char| "<>,([&; ".contains(it));
        pieces
            .filter_map(|piece| piece.rsplit("::").next())
            .collect()
    }
}

pub(crate) type States = foldhash::HashMap<TypeId, Arc<dyn Any + Send + Sync>>;
