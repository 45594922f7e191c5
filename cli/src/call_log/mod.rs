//! The log of calls: a line of JSON for each, in two files that take turns.

mod entry;
mod files;
mod reader;
mod writer;

pub(crate) use self::entry::Entry;
pub(crate) use self::reader::Reader;
pub(crate) use self::writer::CallLog;
