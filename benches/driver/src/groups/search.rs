//! Building, searching and exporting catalogs of growing size.

use serde_json::json;
use toolbind::models::{Budget, Export, Format};
use toolbind::{Builder, Effect, Registry, Rule, ServerRecord, Tool};

use crate::measure::{race, seconds_each};
use crate::synthetic;
use crate::table::Unit::Seconds;
use crate::table::{LINEAR, SAME, compare, single};

const SIZES: [usize; 4] = [5, 100, 1000, 10_000];

struct Subject {
    count: usize,
    registry: Registry,
    budget: Budget,
}

pub(crate) fn run() {
    let subjects = SIZES.map(|count| {
        let registry = build(count);
        Subject {
            count,
            budget: Budget::new(&registry),
            registry,
        }
    });
    let rare = synthetic::rare_word(3);
    // Every tool has some of these words, so their postings grow with the catalog.
    let common = format!("delete a message in the {rare} workspace");

    expect_linear("Build a registry", &subjects, &|it| {
        assert_eq!(build(it.count).catalog().tools().len(), it.count);
    });
    expect_linear("Index", &subjects, &|it| {
        find(&Budget::new(&it.registry), &rare);
    });
    expect_linear("Query of common words", &subjects, &|it| {
        find(&it.budget, &common);
    });
    expect_flat("Query of a rare word", &subjects, &|it| {
        find(&it.budget, &rare);
    });
    expect_linear("Export for OpenAI, strict", &subjects, &export);
    expect_linear("Take in servers under 20 glob denies", &subjects, &take_in);
}

/// Prints a row for each size, and gives the times.
fn time_each_size(name: &str, subjects: &[Subject; 4], operation: &dyn Fn(&Subject)) -> [f64; 4] {
    let times = race(subjects.each_ref(), |subject| {
        seconds_each(|| operation(subject))
    });
    for (count, time) in SIZES.into_iter().zip(times) {
        single(format!("{name}, {count} tools"), Seconds, time, None);
    }
    times
}

/// For an operation whose time should grow in step with the catalog.
fn expect_linear(name: &str, subjects: &[Subject; 4], operation: &dyn Fn(&Subject)) {
    let [_, hundred, _, ten_thousand] = time_each_size(name, subjects, operation);
    let each = [ten_thousand / 10_000.0, hundred / 100.0];
    let measure = format!("{name}, for each tool: 10,000 against 100");
    compare(measure, Seconds, each, LINEAR);
}

/// For an operation whose time should not depend on the size of the catalog.
fn expect_flat(name: &str, subjects: &[Subject; 4], operation: &dyn Fn(&Subject)) {
    let [_, hundred, _, ten_thousand] = time_each_size(name, subjects, operation);
    let measure = format!("{name}: 10,000 tools against 100");
    compare(measure, Seconds, [ten_thousand, hundred], SAME);
}

/// Servers of 50 tools list them one after another, as they do in a gateway.
fn take_in(subject: &Subject) {
    let rules = (0..20).map(|number| Rule::new(Effect::Deny, &format!("*/tool_{number}")));
    let registry = Builder::default().rules(rules).build().unwrap();
    let size = subject.count.min(50);
    for number in 0..subject.count / size {
        let server = format!("server{number}");
        let tool = |n| Tool::from_fn(&server, &format!("tool_{n}"), json!({}), |_, _| Ok(()));
        let record = ServerRecord::new(&server, None);
        assert_eq!(
            registry.set_server(record, (0..size).map(tool).collect()),
            []
        );
    }
    let allowed = subject.count / size * size.saturating_sub(20);
    assert_eq!(registry.catalog().tools().len(), allowed);
}

fn build(count: usize) -> Registry {
    Builder::default()
        .tools(synthetic::tools(count))
        .build()
        .unwrap()
}

fn find(budget: &Budget, query: &str) {
    let found = budget.search(query, 16);
    assert_eq!(found[0].binding().raw_name, "delete_message_3");
}

fn export(subject: &Subject) {
    let catalog = subject.registry.catalog();
    let tools = catalog.tools().into_iter().map(|tool| &**tool);
    let export = Export::new(tools, Format::OpenAi, true);
    assert_eq!(export.definitions.len(), subject.count);
}
