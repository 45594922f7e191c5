//! What each dialect has to say and to understand.

use serde_json::Value;

/// How a step is taken.
pub(crate) enum Outcome {
    /// These events go to the host, whose next request has the result.
    Send(Vec<Value>),
    /// The request already shows this result.
    Known(String),
}

/// Each `id` is new in its run, and each `Vec<Value>` holds the events of one streamed answer.
/// `text` is all that the model was sent.
pub(crate) trait Dialect {
    /// Whether the host asks for something of its own, such as a title.
    fn is_side_request(&self, request: &Value) -> bool {
        items(&request["tools"]).is_empty()
    }

    /// The text of the newest tool result, or nothing.
    fn last_result(&self, request: &Value) -> String;

    fn call(&self, id: &str, name: &str, arguments: &Value) -> Vec<Value>;

    fn list_tools(&self, id: &str, request: &Value, text: &str) -> Outcome;

    fn load_skill(&self, id: &str, name: &str, text: &str) -> Outcome;

    fn finish(&self, id: &str) -> Vec<Value>;
}

/// The items of an array. Any other value has none.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The strings that a JSON pointer finds in the values, one a line.
pub(super) fn lines_at(values: &[Value], pointer: &str) -> String {
    let found = values.iter().filter_map(|it| it.pointer(pointer)?.as_str());
    found.collect::<Vec<_>>().join("\n")
}
