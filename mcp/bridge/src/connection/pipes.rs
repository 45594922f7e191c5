//! Messages over a child's stdin and stdout. A line that is no message is
//! logged, and never answered.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use rmcp::RoleClient;
use rmcp::model::{JsonRpcMessage, JsonRpcVersion2_0, RequestId, ServerResult};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Semaphore;
use toolbind_registry::{Signal, lock};

use super::limits::MAX_MESSAGE_BYTES;
use super::log::Log;
use super::probe::{Probe, Remedy};

/// What may wait for a server to read it, even after its call has ended.
const MAX_UNREAD_BYTES: usize = 256 << 20;
/// About what the task takes that waits with a message.
const WAITING_BYTES: usize = 4096;
const BUFFER_BYTES: usize = 64 << 10;

/// The child's stdin, or `None` once it is closed.
pub(super) type Input = Arc<tokio::sync::Mutex<Option<ChildStdin>>>;

pub(super) struct Pipes {
    input: Input,
    /// A permit for each byte that may still wait.
    room: Arc<Semaphore>,
    output: BufReader<ChildStdout>,
    /// Kept here, because rmcp drops `receive` part-way and calls it again.
    line: Vec<u8>,
    log: Arc<Mutex<Log>>,
    /// A grandchild can hold the pipe open after the server has gone.
    gone: Signal,
    probe: Probe,
}

impl Pipes {
    pub(super) fn new(
        input: Input,
        output: ChildStdout,
        log: Arc<Mutex<Log>>,
        gone: Signal,
    ) -> Self {
        Self {
            input,
            room: Arc::new(Semaphore::new(MAX_UNREAD_BYTES)),
            output: BufReader::with_capacity(BUFFER_BYTES, output),
            line: Vec::new(),
            log,
            gone,
            probe: Probe::default(),
        }
    }

    fn write(
        &self,
        line: serde_json::Result<Vec<u8>>,
    ) -> impl Future<Output = io::Result<()>> + use<> {
        let input = self.input.clone();
        let room = self.room.clone();
        let gone = self.gone.clone();
        async move {
            let mut line = line?;
            line.push(b'\n');
            let needed = (line.len() + WAITING_BYTES).min(MAX_UNREAD_BYTES);
            let Ok(_room) = room.try_acquire_many(needed as u32) else {
                return Err(io::Error::other("it has left 256 MiB of its input unread"));
            };
            let write = async {
                match &mut *input.lock().await {
                    Some(stdin) => stdin.write_all(&line).await,
                    None => Err(io::ErrorKind::BrokenPipe.into()),
                }
            };
            gone.unless_raised(write)
                .await
                .unwrap_or(Err(io::ErrorKind::BrokenPipe.into()))
        }
    }

    /// In chunks, so that redacting never copies a huge line whole.
    fn log_line(&self, line: &[u8]) {
        for chunk in line.chunks(BUFFER_BYTES) {
            lock(&self.log).write(chunk);
        }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.probe.note_sent(&message);
        self.write(serde_json::to_vec(&message))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        loop {
            let room = (MAX_MESSAGE_BYTES + 1).saturating_sub(self.line.len());
            let mut limited = (&mut self.output).take(room as u64);
            tokio::select! {
                biased;
                read = limited.read_until(b'\n', &mut self.line) => read.ok()?,
                () = self.gone.raised() => return None,
                remedy = self.probe.next_remedy() => match remedy {
                    Remedy::Send(nudge) => {
                        tokio::spawn(self.write(serde_json::to_vec(&nudge)));
                        continue;
                    }
                    Remedy::Receive(refusal) => return serde_json::from_value(refusal).ok(),
                },
            };
            let line = std::mem::take(&mut self.line);
            if line.is_empty() {
                return None;
            }
            if line.len() > MAX_MESSAGE_BYTES {
                lock(&self.log)
                    .write(b"[toolbind] the server sent a message over the limit of 64 MiB\n");
                return None;
            }
            let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            match call_reply(json).or_else(|_| serde_json::from_slice(json)) {
                Ok(message) if self.probe.takes(&message) => {}
                Ok(message) => return Some(message),
                Err(_) => self.log_line(&line),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.input.lock().await.take();
        Ok(())
    }
}

/// Reads a line that can only be the result of a call. rmcp would first try
/// every other kind of result, which takes longer than all the rest of the call.
fn call_reply(json: &[u8]) -> serde_json::Result<RxJsonRpcMessage<RoleClient>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Reply<T> {
        #[serde(rename = "jsonrpc")]
        _version: JsonRpcVersion2_0,
        id: RequestId,
        result: T,
    }

    #[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "camelCase")]
    enum Key {
        Content,
        StructuredContent,
        IsError,
        ResultType,
        #[serde(rename = "_meta")]
        Meta,
    }

    // A result with any other key is not surely a call's.
    serde_json::from_slice::<Reply<BTreeMap<Key, IgnoredAny>>>(json)?;
    let Reply { id, result, .. } = serde_json::from_slice(json)?;
    Ok(JsonRpcMessage::response(
        ServerResult::CallToolResult(result),
        id,
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_short_way_reads_what_rmcp_reads_and_nothing_else() {
        let text = json!([{"type": "text", "text": "a", "annotations": {"priority": 0.5}}]);
        for (result, is_short) in [
            (
                json!({"content": text, "resultType": "complete", "_meta": {"a": 1}}),
                true,
            ),
            (json!({"structuredContent": null, "isError": true}), true),
            (json!({"content": [], "tools": []}), false),
            (
                json!({"content": [], "resultType": "input_required"}),
                false,
            ),
            (json!({"content": [{"type": "hologram"}]}), false),
            (json!({"resultType": "complete"}), false),
        ] {
            let line = json!({"jsonrpc": "2.0", "id": 1, "result": result}).to_string();
            let long: RxJsonRpcMessage<RoleClient> = serde_json::from_str(&line).unwrap();
            let short = call_reply(line.as_bytes())
                .ok()
                .map(|message| format!("{message:?}"));
            assert_eq!(short, is_short.then(|| format!("{long:?}")), "{line}");
        }
    }
}
