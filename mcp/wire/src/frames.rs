//! Cuts a byte stream into lines, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub struct Frames<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    limit: usize,
}

#[derive(Debug, PartialEq)]
pub enum Frame<'a> {
    Line(&'a [u8]),
    /// The start of a line that is over the limit. The rest was skipped.
    Oversized(&'a [u8]),
}

impl<R: Read> Frames<R> {
    pub fn new(input: R, limit: usize) -> Self {
        Self {
            input: BufReader::with_capacity(BUFFER_BYTES, input),
            line: Vec::new(),
            limit,
        }
    }

    /// Whether the next line is not here yet, so that reading it may wait.
    pub fn may_wait(&self) -> bool {
        let buffer = self.input.buffer();
        // A client mostly writes whole lines, and then no search is needed.
        !(buffer.ends_with(b"\n") || buffer.contains(&b'\n'))
    }

    /// The next line without its end, or `None` when the input is over.
    pub fn next_frame(&mut self) -> io::Result<Option<Frame<'_>>> {
        // Room for a large line is kept only while large lines keep coming.
        if self.line.len() < self.line.capacity() / 8 {
            self.line.shrink_to(BUFFER_BYTES);
        }
        self.line.clear();
        let mut limited = self.input.by_ref().take(self.limit as u64 + 1);
        if limited.read_until(b'\n', &mut self.line)? == 0 {
            return Ok(None);
        }
        let line = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
        if line.len() <= self.limit {
            return Ok(Some(Frame::Line(line)));
        }
        self.input.skip_until(b'\n')?;
        Ok(Some(Frame::Oversized(line)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Hands out a few bytes at a time, as a pipe may.
    struct Trickle<'a>(&'a [u8], usize);

    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            Read::take(&mut self.0, self.1 as u64).read(buffer)
        }
    }

    fn any_bytes() -> impl Strategy<Value = Vec<u8>> {
        let byte = prop_oneof![
            Just(b'\n'),
            Just(b'\r'),
            any::<u8>(),
            Just(b'a'),
            Just(b'b')
        ];
        proptest::collection::vec(byte, 0..300)
    }

    proptest! {
        #![proptest_config(toolbind_testbed::seeded(256))]

        #[test]
        fn every_line_comes_out_once_however_the_bytes_arrive(
            bytes in any_bytes(),
            chunk in 1..40_usize,
            limit in 1..12_usize,
        ) {
            let mut frames = Frames::new(Trickle(&bytes, chunk), limit);
            for line in bytes.split_inclusive(|byte| *byte == b'\n') {
                let line = line.strip_suffix(b"\n").unwrap_or(line);
                let expected = if line.len() > limit {
                    Frame::Oversized(&line[..=limit])
                } else {
                    Frame::Line(line)
                };
                prop_assert_eq!(frames.next_frame()?, Some(expected));
            }
            prop_assert_eq!(frames.next_frame()?, None);
        }
    }
}
