//! Rules for the source that no lint can see. `docs/architecture.md` states them.

mod files;
mod imports;
mod map;
mod plainness;
