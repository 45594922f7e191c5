//! Who has lately given up on a call. The server may not have, and may yet ask
//! a question for it.

use std::time::Duration;

use tokio::time::Instant;
use toolbind_registry::Person;

const DOUBT_TIME: Duration = Duration::from_secs(600);

/// The last two people, with when they gave up. Whoever asks is unlike one of
/// them, so more would add nothing.
#[derive(Default)]
pub(super) struct Abandoned(Vec<(Person, Instant)>);

impl Abandoned {
    pub(super) fn add(&mut self, person: Person) {
        self.0.retain(|(earlier, _)| *earlier != person);
        self.0.insert(0, (person, Instant::now()));
        self.0.truncate(2);
    }

    pub(super) fn people(&self) -> impl Iterator<Item = Person> {
        let recent = self.0.iter().filter(|(_, at)| at.elapsed() < DOUBT_TIME);
        recent.map(|(person, _)| person.clone())
    }
}
