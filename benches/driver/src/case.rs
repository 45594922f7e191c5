//! Calls to the small plugin, with the answers that they must get.

#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub(crate) tool: &'static str,
    /// As JSON text.
    pub(crate) arguments: &'a str,
    pub(crate) answer: &'a str,
}

pub(crate) const ADD: Case = Case {
    tool: "add",
    arguments: r#"{"a":20,"b":22}"#,
    answer: "42",
};

pub(crate) const ORDER: Case = Case {
    tool: "order",
    arguments: r#"{"item":"teapot","count":4,"price":12.5,"gift":true,"tags":["kitchen","blue"]}"#,
    answer: "teapot 50 true 2",
};
