//! Who was sent to which URL. The server says that the visit is over whenever it
//! is, which is often after the call.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::Value;
use toolbind_registry::json::Object;
use toolbind_registry::{Client, Context};

/// Past this, the oldest is forgotten.
const MAX_OPEN: usize = 256;
const MAX_ID_BYTES: usize = 1024;
const ID: &str = "elicitationId";

#[derive(Default)]
pub(super) struct UrlQuestions(VecDeque<(String, Arc<dyn Client>)>);

impl UrlQuestions {
    pub(super) fn note_question(&mut self, params: &str, context: &Context) {
        let id = Object::of_json(params).and_then(|params| params.text(ID));
        self.note(id.as_deref(), context);
    }

    /// An error can list the URLs to visit before the call is tried again.
    pub(super) fn note_error(&mut self, error: &Object, context: &Context) {
        let listed: Option<Vec<Value>> = error.object("data").read("elicitations");
        for question in listed.unwrap_or_default() {
            self.note(question[ID].as_str(), context);
        }
    }

    fn note(&mut self, id: Option<&str>, context: &Context) {
        if let (Some(id), Some(client)) = (id, context.client())
            && id.len() <= MAX_ID_BYTES
        {
            self.0.push_front((id.into(), client.clone()));
            self.0.truncate(MAX_OPEN);
        }
    }

    /// The client that this `notifications/elicitation/complete` is for.
    pub(super) fn take(&mut self, params: &Object) -> Option<Arc<dyn Client>> {
        let id = params.text(ID)?;
        let place = self.0.iter().position(|(known, _)| *known == id)?;
        self.0.remove(place).map(|(_, client)| client)
    }
}
