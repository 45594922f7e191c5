//! Rules for the source that no lint can see. `docs/architecture.md` gives their reasons.

mod files;
mod imports;
mod plainness;
