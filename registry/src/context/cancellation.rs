//! How a caller stops its calls.

use crate::sync::Signal;

/// Tells running calls to stop. Clones share it.
///
/// ```
/// use toolbind::{Cancellation, Context, FailureKind, Registry, link};
///
/// # #[tokio::main] async fn main() -> Result<(), toolbind::RegistryError> {
/// let registry = Registry::new(link![date])?;
/// let cancellation = Cancellation::default();
/// let context = Context::default().with_cancellation(cancellation.clone());
/// cancellation.cancel(); // Usually from another task, while the call runs.
/// let result = registry.call_with("current_date", "{}", context).await;
/// assert_eq!(result.failure_kind(), Some(FailureKind::Cancelled));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Signal);

impl Cancellation {
    /// Stops the calls. An async tool is dropped; a sync one can see it.
    pub fn cancel(&self) {
        self.0.raise();
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_raised()
    }

    /// Waits for [`cancel`](Self::cancel).
    pub fn cancelled(&self) -> impl Future<Output = ()> {
        self.0.raised()
    }

    /// Runs `work`, and drops it if [`cancel`](Self::cancel) comes first.
    pub fn unless_cancelled<F: Future>(&self, work: F) -> impl Future<Output = Option<F::Output>> {
        self.0.unless_raised(work)
    }
}

/// The signal that [`Cancellation::cancel`] raises.
impl From<Cancellation> for Signal {
    fn from(cancellation: Cancellation) -> Self {
        cancellation.0
    }
}
