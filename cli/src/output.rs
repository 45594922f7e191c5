//! Results go to stdout and all else to stderr. No one's text can steer the terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use serde::Serialize;
use toolbind::text::{is_control, one_line, shortened};
use toolbind::{Diagnostic, ResolveError};

const MAX_SUMMARY_CHARS: usize = 72;

/// Why a command ends early.
pub(crate) enum Failure {
    Message(String),
    Diagnostic(Diagnostic),
    Usage(&'static str),
    /// The output has said it already.
    Reported,
    /// The reader has seen enough.
    ClosedPipe,
}

impl Failure {
    pub(crate) fn report(self) -> ExitCode {
        let error =
            |message: &str| note(format!("{} {message}", paint("error:", RED, &io::stderr())));
        match &self {
            Self::Message(message) => error(&harmless(message)),
            Self::Usage(message) => error(message),
            Self::Diagnostic(diagnostic) => diagnose(diagnostic),
            Self::Reported | Self::ClosedPipe => {}
        }
        ExitCode::from(if matches!(self, Self::Usage(_)) { 2 } else { 1 })
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Diagnostic(diagnostic)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::ClosedPipe
        } else {
            Self::Message(error.to_string())
        }
    }
}

macro_rules! shown_as_message {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::Message(error.to_string())
            }
        }
    )*};
}
shown_as_message!(String, ResolveError, toolbind::skills::SkillError);

const BOLD: &str = "1";
const RED: &str = "1;31";
const YELLOW: &str = "1;33";

fn paint(text: &str, style: &str, stream: &impl IsTerminal) -> String {
    let is_wanted =
        std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && stream.is_terminal();
    if is_wanted {
        format!("\x1b[{style}m{text}\x1b[0m")
    } else {
        text.into()
    }
}

/// Escapes control characters other than line ends and tabs.
pub(crate) fn harmless(text: &str) -> String {
    let escape = |character: char| match character {
        '\n' | '\t' => character.to_string(),
        _ if is_control(character) => character.escape_default().to_string(),
        _ => character.to_string(),
    };
    text.replace("\r\n", "\n").chars().map(escape).collect()
}

pub(crate) fn note(message: impl Display) {
    // There is nowhere to report that stderr is closed.
    let _ = writeln!(io::stderr(), "{message}");
}

fn painted(diagnostic: &Diagnostic, stream: &impl IsTerminal) -> String {
    let text = diagnostic.to_string();
    let (label, rest) = text.split_once(':').unwrap_or_default();
    format!(
        "{}:{rest}",
        paint(
            label,
            if diagnostic.is_error() { RED } else { YELLOW },
            stream
        )
    )
}

pub(crate) fn diagnose(diagnostic: &Diagnostic) {
    note(painted(diagnostic, &io::stderr()));
}

/// The start of a description, for a table.
pub(crate) fn summary(description: &str) -> String {
    shortened(
        &description
            .split_whitespace()
            .take(MAX_SUMMARY_CHARS)
            .collect::<Vec<_>>()
            .join(" "),
        MAX_SUMMARY_CHARS,
    )
}

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) json: bool,
}

impl Output {
    /// Prints text as it is to a pipe, and harmlessly to a terminal.
    pub(crate) fn text(self, text: &str) -> Result<(), Failure> {
        let mut stdout = io::stdout().lock();
        let shown = stdout.is_terminal().then(|| harmless(text));
        stdout.write_all(shown.as_deref().unwrap_or(text).as_bytes())?;
        Ok(stdout.flush()?)
    }

    pub(crate) fn value(self, value: &impl Serialize) -> Result<(), Failure> {
        self.text(&(serde_json::to_string_pretty(value).map_err(|error| error.to_string())? + "\n"))
    }

    pub(crate) fn diagnostics(self, diagnostics: &[Diagnostic]) -> Result<(), Failure> {
        if self.json {
            return self.value(&diagnostics);
        }
        let text: String = diagnostics
            .iter()
            .map(|diagnostic| painted(diagnostic, &io::stdout()) + "\n\n")
            .collect();
        Ok(io::stdout().write_all(text.as_bytes())?)
    }

    pub(crate) fn table<const N: usize>(
        self,
        heading: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) -> Result<(), Failure> {
        let rows: Vec<_> = [heading.map(String::from)]
            .into_iter()
            .chain(rows.map(|row| row.map(|cell| one_line(&cell))))
            .collect();
        // One very long name should not push every other row's text out of sight.
        let width = |column: usize| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
                .min(64)
        };
        let widths: [usize; N] = std::array::from_fn(width);
        let mut stdout = io::BufWriter::new(io::stdout().lock());
        for (index, row) in rows.iter().enumerate() {
            let line: String = row
                .iter()
                .zip(widths)
                .map(|(cell, width)| format!("{cell:width$}  "))
                .collect();
            writeln!(
                stdout,
                "{}",
                if index == 0 {
                    paint(line.trim_end(), BOLD, &io::stdout())
                } else {
                    line.trim_end().into()
                }
            )?;
        }
        Ok(stdout.flush()?)
    }
}
