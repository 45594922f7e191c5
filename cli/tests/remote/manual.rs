//! Takes configs from the manual, so that the tests run what it prints.

/// The content of a page's first code block in this language.
pub(crate) fn first_block<'a>(page: &'a str, language: &str) -> &'a str {
    let (_, rest) = page.split_once(&format!("```{language}\n")).unwrap();
    let (block, _) = rest.split_once("```").unwrap();
    block
}
