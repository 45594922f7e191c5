//! The last stage of a call: the tool runs, until it ends, panics or is stopped.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_timer::Delay;
use tracing::Span;

use super::failures;
use crate::context::Context;
use crate::link::Run;
use crate::result::{Result, ToolResult};
use crate::sync::BoxFuture;
use crate::text::quoted_list;
use crate::tool::{Arguments, Tool};

/// Starts the clock. A call inside another keeps the earlier of the two deadlines.
pub(super) fn limit_time(context: &mut Context, limit: Duration) {
    if let Some(deadline) = Instant::now().checked_add(limit)
        && context.deadline.is_none_or(|outer| deadline < outer)
    {
        context.deadline = Some(deadline);
    }
}

pub(super) async fn run(tool: &Tool, mut arguments: Arguments, context: &Context) -> ToolResult {
    let left_out = std::mem::take(&mut arguments.left_out);
    // A sync tool runs inside `start`, so that too must be inside the future.
    let running = async { finish(tool, tool.start(arguments, context), context).await };
    let mut result = catch_failure(tool, running, context, &Span::none()).await;
    if !left_out.is_empty() {
        result.add_note(&format!(
            "toolbind left {} out of this call, since the tool's schema allows no null or empty \
             value there. Nothing was cleared",
            quoted_list(&left_out)
        ));
    }
    result
}

/// Waits for a tool that has started.
pub(super) async fn finish(tool: &Tool, started: Run<'_>, context: &Context) -> Result<ToolResult> {
    let result = match started {
        Run::Done(result) => result,
        Run::Pending(running) => match unless_stopped(running, context).await {
            Some(result) => result,
            None => return Err(failures::stopped(tool, context)),
        },
    };
    Ok(conclude(tool, result, context))
}

/// Takes a tool's result. One that comes after the call was stopped is discarded.
#[inline]
pub(super) fn conclude(tool: &Tool, result: ToolResult, context: &Context) -> ToolResult {
    if context.is_cancelled() {
        return failures::stopped(tool, context).into();
    }
    tool.shape(result)
}

/// Runs `work`, and drops it if the call is cancelled or out of time.
pub(super) async fn unless_stopped<T>(mut work: BoxFuture<'_, T>, context: &Context) -> Option<T> {
    // Most work is ready at once, so the timer is made only when it is not.
    let mut timer = None;
    let until_deadline = poll_fn(|task| {
        if let Poll::Ready(value) = work.as_mut().poll(task) {
            return Poll::Ready(Some(value));
        }
        let Some(deadline) = context.deadline else {
            return Poll::Pending;
        };
        let timer = timer
            .get_or_insert_with(|| Delay::new(deadline.saturating_duration_since(Instant::now())));
        Pin::new(timer).poll(task).map(|()| None)
    });
    match &context.cancellation {
        Some(cancellation) => cancellation
            .unless_cancelled(until_deadline)
            .await
            .flatten(),
        None => until_deadline.await,
    }
}

/// Turns a panic into an error.
#[inline]
pub(super) fn catch_panic<T>(
    tool: &Tool,
    context: &Context,
    work: impl FnOnce() -> T,
) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|payload| failures::panicked(tool, &*payload, context))
}

/// Runs `work` in `span`. An error or a panic becomes the result.
pub(super) async fn catch_failure(
    tool: &Tool,
    work: impl Future<Output = Result<ToolResult>>,
    context: &Context,
    span: &Span,
) -> ToolResult {
    let mut work = pin!(work);
    poll_fn(|task| {
        match span.in_scope(|| catch_panic(tool, context, || work.as_mut().poll(task))) {
            Ok(Poll::Pending) => Poll::Pending,
            Ok(Poll::Ready(Ok(result))) => Poll::Ready(result),
            Ok(Poll::Ready(Err(error))) | Err(error) => Poll::Ready(error.into()),
        }
    })
    .await
}
