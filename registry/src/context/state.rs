//! Values that the program shares with its tools, found by type.

use std::any::{Any, TypeId, type_name};
use std::ops::Deref;
use std::sync::Arc;

use foldhash::HashMap;

/// A tool parameter that receives the `T` given to
/// [`Builder::state`](crate::Builder::state).
///
/// ```
/// use toolbind::{Registry, State, link};
///
/// toolbind::plugin!(server = "shop");
///
/// struct Prices {
///     tea: u32,
/// }
///
/// /// Give the price of tea, in cents.
/// #[toolbind::tool(read_only)]
/// fn price_of_tea(prices: State<Prices>) -> u32 {
///     prices.tea
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), toolbind::RegistryError> {
/// let registry = Registry::builder(link![crate]).state(Prices { tea: 250 }).build()?;
/// assert_eq!(registry.call("price_of_tea", "{}").await.text(), "250");
/// # Ok(()) }
/// ```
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

/// A type of state that a tool cannot run without. See [`State::NEED`].
#[derive(Clone, Copy, Debug)]
pub struct Need {
    id: fn() -> TypeId,
    name: fn() -> &'static str,
}

impl Need {
    /// The type as people write it: `Mutex<Vec<String>>`, without module paths.
    pub(crate) fn short_name(&self) -> String {
        let paths = (self.name)().split_inclusive(['<', '>', ',', '(', '[', '&', ';', ' ']);
        paths.filter_map(|path| path.rsplit("::").next()).collect()
    }
}

/// One value of each type.
#[derive(Default)]
pub(crate) struct States(HashMap<TypeId, Arc<dyn Any + Send + Sync>>);

impl States {
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.0.insert(TypeId::of::<T>(), Arc::new(value));
    }

    pub(super) fn get<T: Send + Sync + 'static>(&self) -> Option<State<T>> {
        let value = self.0.get(&TypeId::of::<T>())?;
        value.clone().downcast().ok().map(State)
    }

    pub(crate) fn meets(&self, need: &Need) -> bool {
        self.0.contains_key(&(need.id)())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
