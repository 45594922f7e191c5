//! Measures one group and prints its table. `benches/run` builds what the group needs.
//!
//! A wrong answer is a panic, so that no figure is printed for work that was not done.

mod case;
mod groups;
mod home;
mod http_client;
mod measure;
mod process;
mod session;
mod synthetic;
mod table;
mod wire;

use std::process::ExitCode;

fn main() -> ExitCode {
    let wanted = std::env::args().nth(1).unwrap_or_default();
    let Some((name, run)) = groups::ALL.into_iter().find(|(name, _)| *name == wanted) else {
        let names = groups::ALL.map(|(name, _)| name);
        eprintln!("the groups are {}", names.join(", "));
        return ExitCode::from(2);
    };
    table::heading(name);
    run();
    println!();
    ExitCode::SUCCESS
}
