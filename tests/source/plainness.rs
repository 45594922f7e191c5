//! One step to a statement, and `if` for a condition.

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, ExprMethodCall, Local, Pat};

use crate::files;

/// rustfmt's width. It leaves alone a statement that it cannot fit into this.
const MAX_WIDTH: usize = 100;

/// Each is a line, and what to write there instead.
#[derive(Default)]
struct Riddles(Vec<(usize, &'static str)>);

impl Visit<'_> for Riddles {
    fn visit_local(&mut self, local: &Local) {
        if let Pat::Tuple(_) = local.pat
            && let Some(init) = &local.init
            && let Expr::Tuple(_) = *init.expr
            && init.diverge.is_none()
        {
            self.0.push((local.span().start().line, "one `let` each"));
        }
        visit::visit_local(self, local);
    }

    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        if call.method == "filter"
            && let Some(Expr::Closure(closure)) = call.args.first()
            && let Some(Pat::Wild(_)) = closure.inputs.first()
        {
            self.0.push((call.method.span().start().line, "an `if`"));
        }
        visit::visit_expr_method_call(self, call);
    }
}

fn riddles(text: &str) -> Vec<(usize, &'static str)> {
    let mut found = Riddles::default();
    found.visit_file(&syn::parse_file(text).unwrap());
    for (index, line) in text.lines().enumerate() {
        if line.chars().count() > MAX_WIDTH {
            found.0.push((index + 1, "shorter lines"));
        }
    }
    found.0
}

#[test]
fn the_source_holds_no_riddle() {
    let mut report = String::new();
    for file in files::all() {
        for (line, cure) in riddles(&file.text) {
            report += &format!("{}:{line}: write {cure}\n", file.path.display());
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn each_kind_of_riddle_is_found() {
    let comment = "/".repeat(MAX_WIDTH + 1);
    let text = format!("fn f() {{\nlet (a, b) = (1, 2);\nx.filter(|_| a);\n{comment}\n}}");
    let expected = [(2, "one `let` each"), (3, "an `if`"), (4, "shorter lines")];
    assert_eq!(riddles(&text), expected);
}
