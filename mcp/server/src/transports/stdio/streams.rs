//! The protocol's input and output.

use std::io::{self, BufWriter, Read, Write};
use std::sync::Mutex;

use toolbind_registry::{Signal, lock};

use crate::session::Outlet;

const OUTPUT_BUFFER_BYTES: usize = 32 << 10;

pub(super) type InputStream = Box<dyn Read + Send>;

/// A write blocks while the client does not read. That holds the reader back too.
pub(super) struct OutputStream {
    writer: Mutex<BufWriter<Box<dyn Write + Send>>>,
    /// Raised when the client has closed its end.
    pub(super) broken: Signal,
}

impl OutputStream {
    fn new(writer: impl Write + Send + 'static) -> Self {
        Self {
            writer: Mutex::new(BufWriter::with_capacity(
                OUTPUT_BUFFER_BYTES,
                Box::new(writer),
            )),
            broken: Signal::default(),
        }
    }

    /// Adds a message, which may stay in the buffer until the next flush.
    pub(super) fn queue(&self, mut message: Vec<u8>) {
        message.push(b'\n');
        if lock(&self.writer).write_all(&message).is_err() {
            self.broken.raise();
        }
    }

    pub(super) fn flush(&self) {
        if lock(&self.writer).flush().is_err() {
            self.broken.raise();
        }
    }
}

impl Outlet for OutputStream {
    fn send(&self, message: Vec<u8>) -> bool {
        self.queue(message);
        self.flush();
        !self.broken.is_raised()
    }
}

/// Moves the protocol to private descriptors, out of reach of tools and their
/// child processes.
#[cfg(unix)]
pub(super) fn take_standard_streams() -> io::Result<(InputStream, OutputStream)> {
    use std::fs::File;
    use std::os::fd::AsFd;

    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    // A listing then fits in one write. This fails on anything but a pipe, which is fine.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&output, 256 << 10);
    Ok((Box::new(input), OutputStream::new(output)))
}

#[cfg(not(unix))]
pub(super) fn take_standard_streams() -> io::Result<(InputStream, OutputStream)> {
    Ok((Box::new(io::stdin()), OutputStream::new(io::stdout())))
}
