//! The map and the walks of `docs/architecture.md` lead to things that exist.

use std::path::Path;

const PAGE: &str = include_str!("../../docs/architecture.md");

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The texts in backticks.
fn code_spans(line: &str) -> Vec<&str> {
    line.split('`').skip(1).step_by(2).collect()
}

fn is_path(span: &str) -> bool {
    span.ends_with(".rs") || span.ends_with('/')
}

#[test]
fn each_path_exists() {
    let mut paths: Vec<_> = PAGE.lines().flat_map(code_spans).collect();
    paths.retain(|span| is_path(span));
    assert!(!paths.is_empty());
    paths.retain(|path| !root().join(path).exists());
    assert!(paths.is_empty(), "{paths:?}");
}

#[test]
fn each_step_of_a_walk_names_a_function_of_its_file() {
    let mut steps = 0;
    for cell in PAGE.lines().filter_map(|row| row.split('|').nth(2)) {
        if let [file, function] = code_spans(cell)[..]
            && file.ends_with(".rs")
            && !is_path(function)
        {
            let source = std::fs::read_to_string(root().join(file)).unwrap();
            let mut definitions = ['(', '<']
                .map(|next| format!("fn {function}{next}"))
                .into_iter();
            assert!(definitions.any(|it| source.contains(&it)), "{cell}");
            steps += 1;
        }
    }
    assert!(steps > 0);
}
