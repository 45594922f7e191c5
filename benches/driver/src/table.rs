//! Prints Markdown rows. A ratio above 1 is always in toolbind's favour.

use std::fmt::Display;

/// The ratio that counts as "costs the same".
pub(crate) const SAME: Option<f64> = Some(0.8);
/// The ratio of costs for each item that counts as "grows linearly", with room for cache misses.
pub(crate) const LINEAR: Option<f64> = Some(0.5);

/// The cells "Target" and "Met" of a row that has no target.
const NO_GOAL: &str = "|";

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Seconds,
    PerSecond,
    Bytes,
    Count,
    /// A multiple of what the row names.
    Times,
}

impl Unit {
    /// With three digits, in the largest scale that the value reaches.
    fn show(self, value: f64) -> String {
        let scales: &[_] = match self {
            Self::Seconds => &[(1.0, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")],
            Self::PerSecond => &[(1e3, "k/s"), (1.0, "/s")],
            Self::Bytes => &[(1e6, " MB"), (1e3, " kB")],
            Self::Times => &[(1.0, "×")],
            Self::Count => return value.to_string(),
        };
        let fitting = scales.iter().find(|(scale, _)| value >= *scale);
        let (scale, suffix) = fitting.unwrap_or(&scales[scales.len() - 1]);
        let scaled = value / scale;
        let decimals = if scaled < 10.0 {
            2
        } else if scaled < 100.0 {
            1
        } else {
            0
        };
        format!("{scaled:.decimals$}{suffix}")
    }
}

pub(crate) fn heading(group: &str) {
    println!("### {group}\n\n| Measure | toolbind | Against | Ratio | Target | Met |");
    println!("|---|--:|--:|--:|--:|---|");
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "yes" } else { "**no**" }
}

/// Ours against another figure. `target` is the least ratio that will do.
pub(crate) fn compare(
    measure: impl Display,
    unit: Unit,
    [ours, other]: [f64; 2],
    target: Option<f64>,
) {
    let ratio = if matches!(unit, Unit::PerSecond) {
        ours / other
    } else {
        other / ours
    };
    let goal = match target {
        Some(least) => format!("≥ {least:.2} | {}", verdict(ratio >= least)),
        None => NO_GOAL.into(),
    };
    let ours = unit.show(ours);
    let other = unit.show(other);
    println!("| {measure} | {ours} | {other} | {ratio:.2} | {goal} |");
}

/// A figure of ours alone, and the most that it may be.
pub(crate) fn single(measure: impl Display, unit: Unit, ours: f64, limit: Option<f64>) {
    let goal = match limit {
        Some(most) => format!("≤ {} | {}", unit.show(most), verdict(ours <= most)),
        None => NO_GOAL.into(),
    };
    println!("| {measure} | {} | | | {goal} |", unit.show(ours));
}

pub(crate) fn skipped(measure: &str, reason: &str) {
    println!("| {measure}: not run, {reason} | | | | | |");
}
