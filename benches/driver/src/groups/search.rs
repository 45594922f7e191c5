//! Building, searching and exporting catalogs of growing size.

use toolbind::models::{Budget, Export, Format};
use toolbind::{Builder, Registry};

use crate::measure::{race, seconds_each};
use crate::synthetic;
use crate::table::{LINEAR, SAME, Unit::Seconds, compare, single};

const SIZES: [usize; 4] = [5, 100, 1000, 10_000];

struct Subject {
    count: usize,
    registry: Registry,
    budget: Budget,
}

pub fn run() {
    let subjects = SIZES.map(|count| {
        let registry = build(count);
        Subject {
            count,
            budget: Budget::new(&registry),
            registry,
        }
    });
    let measure = |name: &str, operation: &dyn Fn(&Subject)| {
        let times = race(subjects.each_ref(), |subject| {
            seconds_each(|| operation(subject))
        });
        for (count, time) in SIZES.into_iter().zip(times) {
            single(format!("{name}, {count} tools"), Seconds, time, None);
        }
        times
    };
    let linear = |name: &str, operation: &dyn Fn(&Subject)| {
        let times = measure(name, operation);
        let each = [3, 1].map(|size| times[size] / SIZES[size] as f64);
        compare(
            format!("{name}, for each tool: 10,000 against 100"),
            Seconds,
            each,
            LINEAR,
        );
    };
    // Every tool has some of these words, so their postings grow with the catalog.
    let common = format!(
        "delete a message in the {} workspace",
        synthetic::rare_word(3)
    );
    let rare = synthetic::rare_word(3);

    linear("Build a registry", &|it| {
        assert_eq!(build(it.count).catalog().tools().len(), it.count)
    });
    linear("Index", &|it| find(&Budget::new(&it.registry), &rare));
    linear("Query of common words", &|it| find(&it.budget, &common));
    let times = measure("Query of a rare word", &|it| find(&it.budget, &rare));
    compare(
        "Query of a rare word: 10,000 tools against 100",
        Seconds,
        [times[3], times[1]],
        SAME,
    );
    linear("Export for OpenAI, strict", &|it| {
        let catalog = it.registry.catalog();
        let export = Export::new(
            catalog.tools().into_iter().map(|tool| &**tool),
            Format::OpenAi,
            true,
        );
        assert_eq!(export.definitions.len(), it.count);
    });
}

fn build(count: usize) -> Registry {
    Builder::default()
        .tools(synthetic::tools(count))
        .build()
        .unwrap()
}

fn find(budget: &Budget, query: &str) {
    assert_eq!(
        budget.search(query, 16)[0].binding().raw_name,
        "delete_message_3"
    );
}
