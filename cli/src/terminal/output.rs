//! Results, on stdout.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use toolbind::Diagnostic;
use toolbind::text::{one_line, shortened};
use unicode_width::UnicodeWidthStr;

use super::style::{BOLD, harmless, paint, painted};
use crate::failure::Failure;

const MAX_SUMMARY_CHARS: usize = 72;
/// One very long name should not push every other row's text out of sight.
const MAX_COLUMN_WIDTH: usize = 64;

/// Whom a command prints for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    Text,
    Json,
}

impl Output {
    pub(crate) fn print_diagnostics(self, diagnostics: &[Diagnostic]) -> Result<(), Failure> {
        if self == Self::Json {
            return print_json(&diagnostics);
        }
        let mut text = String::new();
        for diagnostic in diagnostics {
            text += &painted(diagnostic, &io::stdout());
            text += "\n\n";
        }
        Ok(io::stdout().write_all(text.as_bytes())?)
    }
}

/// Prints text as it is to a pipe, and harmlessly to a terminal.
pub(crate) fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() {
        stdout.write_all(harmless(text).as_bytes())?;
    } else {
        stdout.write_all(text.as_bytes())?;
    }
    Ok(stdout.flush()?)
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    let text = serde_json::to_string_pretty(value).map_err(Failure::message)?;
    print(&(text + "\n"))
}

pub(crate) fn print_table<const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<(), Failure> {
    let rows: Vec<_> = rows.map(|row| row.map(|cell| one_line(&cell))).collect();
    let mut widths = heading.map(UnicodeWidthStr::width);
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().clamp(*width, MAX_COLUMN_WIDTH);
        }
    }
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    let heading = aligned(&heading.map(String::from), &widths);
    writeln!(stdout, "{}", paint(&heading, BOLD, &io::stdout()))?;
    for row in &rows {
        writeln!(stdout, "{}", aligned(row, &widths))?;
    }
    Ok(stdout.flush()?)
}

/// `format!` would pad by characters, but a Chinese one takes two columns.
fn aligned(cells: &[String], widths: &[usize]) -> String {
    let mut line = String::new();
    for (cell, width) in cells.iter().zip(widths) {
        line += cell;
        line += &" ".repeat(width.saturating_sub(cell.width()) + 2);
    }
    line.trim_end().into()
}

/// The start of a description, for a table.
pub(crate) fn summary(description: &str) -> String {
    let words = description.split_whitespace().take(MAX_SUMMARY_CHARS);
    shortened(&Vec::from_iter(words).join(" "), MAX_SUMMARY_CHARS)
}
