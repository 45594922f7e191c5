//! Prints Markdown rows. A ratio above 1 is always in toolbind's favour.

use std::fmt::Display;

/// The ratio that counts as "costs the same".
pub const SAME: Option<f64> = Some(0.8);
/// The ratio of costs for each item that counts as "grows linearly". It leaves room for cache misses.
pub const LINEAR: Option<f64> = Some(0.5);

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    PerSecond,
    Bytes,
    Count,
}

impl Unit {
    fn show(self, value: f64) -> String {
        let scales: &[_] = match self {
            Self::Seconds => &[(1.0, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")],
            Self::PerSecond => &[(1e3, "k/s"), (1.0, "/s")],
            Self::Bytes => &[(1e6, " MB"), (1e3, " kB")],
            Self::Count => return value.to_string(),
        };
        let fitting = scales.iter().find(|(scale, _)| value >= *scale);
        let (scale, suffix) = fitting.unwrap_or(&scales[scales.len() - 1]);
        let decimals = [10.0, 100.0]
            .iter()
            .filter(|limit| value / scale < **limit)
            .count();
        format!("{:.decimals$}{suffix}", value / scale)
    }
}

pub fn heading(group: &str) {
    println!("### {group}\n\n| Measure | toolbind | Against | Ratio | Target | Met |");
    println!("|---|--:|--:|--:|--:|---|");
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "yes" } else { "**no**" }
}

/// Ours against another figure. `target` is the least ratio that will do.
pub fn compare(measure: impl Display, unit: Unit, [ours, other]: [f64; 2], target: Option<f64>) {
    let ratio = if matches!(unit, Unit::PerSecond) {
        ours / other
    } else {
        other / ours
    };
    let goal = target.map_or("|".into(), |it| {
        format!("≥ {it:.2} | {}", verdict(ratio >= it))
    });
    println!(
        "| {measure} | {} | {} | {ratio:.2} | {goal} |",
        unit.show(ours),
        unit.show(other)
    );
}

/// A figure of ours alone, and the most that it may be.
pub fn single(measure: impl Display, unit: Unit, ours: f64, limit: Option<f64>) {
    let goal = limit.map_or("|".into(), |it| {
        format!("≤ {} | {}", unit.show(it), verdict(ours <= it))
    });
    println!("| {measure} | {} | | | {goal} |", unit.show(ours));
}

pub fn skipped(measure: &str, reason: &str) {
    println!("| {measure}: not run, {reason} | | | | | |");
}
