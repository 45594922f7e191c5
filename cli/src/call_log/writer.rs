//! Writes the log. A call only adds its line to a buffer, and a thread empties that.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Once, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use toolbind::CallRecord;
use toolbind::host::Folders;
use toolbind_host::CallLogging;
use toolbind_registry::{BROKER_NAME, FailureKind, Outcome, lock};

use super::entry::Entry;
use super::files::files;
use crate::terminal::note;

/// Of each of the two files.
const MAX_FILE_BYTES: usize = 4 << 20;
/// A lone call is written at once. Those that follow it closely are written together.
const PAUSE: Duration = Duration::from_millis(20);

pub(crate) struct CallLog {
    files: [PathBuf; 2],
    /// Known once the configs are read.
    logging: OnceLock<CallLogging>,
    unwritten: Mutex<Vec<u8>>,
    /// Held while lines are on their way to the file. It keeps its memory for the next.
    writing: Mutex<Vec<u8>>,
    writer: OnceLock<Thread>,
    warning: Once,
}

impl CallLog {
    pub(crate) fn new(folders: &Folders) -> Arc<Self> {
        Arc::new(Self {
            files: files(folders),
            logging: OnceLock::new(),
            unwritten: Mutex::default(),
            writing: Mutex::default(),
            writer: OnceLock::new(),
            warning: Once::new(),
        })
    }

    pub(crate) fn start(&self, logging: CallLogging) {
        self.logging.get_or_init(|| logging);
    }

    pub(crate) fn add(self: &Arc<Self>, call: &CallRecord) {
        let logging = self.logging.get().copied().unwrap_or(CallLogging::Off);
        // The target's own record says whether it was cancelled, or ended with a question.
        let is_cut_off_broker =
            call.tool == BROKER_NAME && call.outcome == Outcome::Failed(FailureKind::Cancelled);
        if logging == CallLogging::Off || is_cut_off_broker {
            return;
        }
        let client = call.context.client().and_then(|client| client.name());
        let mut entry = Entry::of(call, client.as_deref());
        if logging == CallLogging::Arguments {
            entry.add_arguments(call);
        }
        let mut unwritten = lock(&self.unwritten);
        // The disk is behind, and these lines would be the first to be rotated away.
        if unwritten.len() > MAX_FILE_BYTES {
            unwritten.clear();
        }
        let is_first = unwritten.is_empty();
        serde_json::to_writer(&mut *unwritten, &entry).expect("it is plain JSON");
        unwritten.push(b'\n');
        drop(unwritten);
        if is_first {
            self.writer.get_or_init(|| self.spawn_writer()).unpark();
        }
    }

    fn spawn_writer(self: &Arc<Self>) -> Thread {
        let log = self.clone();
        let writer = thread::spawn(move || {
            loop {
                thread::park();
                log.flush();
                thread::sleep(PAUSE);
            }
        });
        writer.thread().clone()
    }

    /// Writes what is left. A log that cannot be written stops no call.
    pub(crate) fn flush(&self) {
        let mut lines = lock(&self.writing);
        lines.clear();
        std::mem::swap(&mut *lines, &mut lock(&self.unwritten));
        if !lines.is_empty()
            && let Err(error) = self.append(&lines)
        {
            let path = self.files[0].display();
            let warning =
                format!("warning: calls are not logged, since {path} cannot be written: {error}");
            self.warning.call_once(|| note(warning));
        }
    }

    fn append(&self, lines: &[u8]) -> io::Result<()> {
        let [current, older] = &self.files;
        let mut file = self.open()?;
        // Other gateways write here too, and one of them may have begun a new file.
        file.lock()?;
        let length = current.metadata().map_or(0, |it| it.len() as usize);
        if length > 0 && length + lines.len() > MAX_FILE_BYTES {
            fs::rename(current, older)?;
            return self.open()?.write_all(lines);
        }
        file.write_all(lines)
    }

    fn open(&self) -> io::Result<File> {
        let [current, _] = &self.files;
        if let Some(folder) = current.parent() {
            toolbind_files::create_folder(folder)?;
        }
        toolbind_files::open_to_append(current)
    }
}
