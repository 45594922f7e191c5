//! Ranks tools for a query.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::HashMap;
use serde_json::{Map, Value};
use toolbind_registry::schema::list;
use toolbind_registry::{Catalog, Tool};

use crate::terms::{Analyzer, words};

// BM25's usual constants.
const SATURATION: f32 = 1.5;
const LENGTH_WEIGHT: f32 = 0.75;

// The parts of a tool. Each is held against its own average length (BM25F), so that
// long parameter text does not weaken a match in the name.
const NAME: usize = 0;
const DESCRIPTION: usize = 1;
const PARAMETERS: usize = 2;
type Fields = [f32; 3];
const FIELD_WEIGHTS: Fields = [2.0, 1.0, 1.0];
/// A task tends to need several tools of one server, so a match gains this share of its server's best score.
const SERVER_SHARE: f32 = 0.25;

/// Chooses tools for a query. Implement it to rank with embeddings, say.
pub trait Ranker: Send + Sync {
    /// At most `limit` of the catalog's tools, best first.
    fn rank(&self, catalog: &Arc<Catalog>, query: &str, limit: usize) -> Vec<Arc<Tool>>;
}

/// The built-in ranker: BM25 over names, descriptions and parameters. It indexes a catalog on first use.
#[derive(Default)]
pub struct Bm25(Mutex<Option<(Weak<Catalog>, Arc<Index>)>>);

impl Ranker for Bm25 {
    fn rank(&self, catalog: &Arc<Catalog>, query: &str, limit: usize) -> Vec<Arc<Tool>> {
        let mut cached = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        cached.take_if(|(indexed, _)| !std::ptr::eq(indexed.as_ptr(), &**catalog));
        let index = cached
            .get_or_insert_with(|| (Arc::downgrade(catalog), Arc::new(Index::new(catalog))))
            .1
            .clone();
        drop(cached);
        index.search(query, limit)
    }
}

struct Index {
    analyzer: Analyzer,
    tools: Vec<Arc<Tool>>,
    /// For each tool, a number that it shares with the others of its server.
    servers: Vec<u32>,
    terms: HashMap<String, usize>,
    /// For each term, the tools that have it, with the finished score.
    postings: Vec<Vec<(u32, f32)>>,
}

/// The words of a schema that say what it is for: parameter names, descriptions and choices.
fn schema_text<'a>(schema: &'a Value, emit: &mut impl FnMut(&'a str)) {
    let choices = schema["enum"].as_array().into_iter().flatten();
    choices
        .chain([&schema["description"]])
        .filter_map(Value::as_str)
        .for_each(&mut *emit);
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        emit(name);
        schema_text(property, emit);
    }
    let branches = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .flat_map(|it| list(schema, it));
    let defined = ["$defs", "definitions"]
        .into_iter()
        .filter_map(|it| schema[it].as_object());
    for inner in branches
        .chain(defined.flat_map(Map::values))
        .chain(schema.get("items"))
    {
        schema_text(inner, emit);
    }
}

impl Index {
    fn new(catalog: &Catalog) -> Self {
        let tools: Vec<_> = catalog.tools().into_iter().cloned().collect();
        let (analyzer, mut terms, mut postings) = (
            Analyzer::new(),
            HashMap::default(),
            Vec::<Vec<(u32, Fields)>>::new(),
        );
        // Stemming is the slow part, and words repeat.
        let mut known: HashMap<String, Vec<usize>> = HashMap::default();
        let mut lengths = vec![Fields::default(); tools.len()];
        for ((id, tool), length) in (0..).zip(&tools).zip(&mut lengths) {
            let mut add = |text: &str, field: usize| {
                words(text, |word| {
                    if !known.contains_key(word) {
                        let number = |term| {
                            let next = terms.len();
                            *terms.entry(term).or_insert(next)
                        };
                        known.insert(
                            word.into(),
                            analyzer.terms(word).into_iter().map(number).collect(),
                        );
                        postings.resize_with(terms.len(), Vec::new);
                    }
                    for term in &known[word] {
                        let list = &mut postings[*term];
                        if list.last().is_none_or(|(last, _)| *last != id) {
                            list.push((id, Fields::default()));
                        }
                        list.last_mut()
                            .into_iter()
                            .for_each(|(_, counts)| counts[field] += 1.0);
                        length[field] += 1.0;
                    }
                });
            };
            let binding = tool.binding();
            add(&binding.raw_name, NAME);
            add(&binding.server, NAME);
            if binding.visible_name != binding.raw_name {
                add(&binding.visible_name, DESCRIPTION);
            }
            add(tool.description(), DESCRIPTION);
            schema_text(&tool.input_schema(), &mut |text| add(text, PARAMETERS));
        }
        let total = tools.len() as f32;
        let average: Fields =
            std::array::from_fn(|field| lengths.iter().map(|it| it[field]).sum::<f32>() / total);
        let score = |list: Vec<(u32, Fields)>| {
            let rarity = (1.0 + (total - list.len() as f32 + 0.5) / (list.len() as f32 + 0.5)).ln();
            let finish = |(id, counts): (u32, Fields)| {
                let weighted = |field: usize| {
                    let length = lengths[id as usize][field] / average[field].max(1.0);
                    FIELD_WEIGHTS[field] * counts[field]
                        / (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length)
                };
                let count: f32 = (0..counts.len()).map(weighted).sum();
                (id, rarity * count / (count + SATURATION))
            };
            list.into_iter().map(finish).collect()
        };
        let postings = postings.into_iter().map(score).collect();
        let mut first = HashMap::default();
        let server = |(id, tool): (u32, &Arc<Tool>)| {
            *first.entry(tool.binding().server.clone()).or_insert(id)
        };
        let servers = (0..).zip(&tools).map(server).collect();
        Self {
            analyzer,
            tools,
            servers,
            terms,
            postings,
        }
    }

    fn search(&self, query: &str, limit: usize) -> Vec<Arc<Tool>> {
        // Sorted by the term itself, so that the sums, and with them the ties, come out the same each time.
        let mut terms = BTreeSet::new();
        words(query, |word| terms.extend(self.analyzer.terms(word)));
        let mut scores: HashMap<u32, f32> = HashMap::default();
        let known = terms.iter().filter_map(|term| self.terms.get(term));
        for (id, score) in known.flat_map(|term| &self.postings[*term]) {
            *scores.entry(*id).or_default() += score;
        }
        let mut scores: Vec<_> = scores.into_iter().collect();
        let mut best: HashMap<u32, f32> = HashMap::default();
        for (id, score) in &scores {
            let best = best.entry(self.servers[*id as usize]).or_default();
            *best = best.max(*score);
        }
        for (id, score) in &mut scores {
            *score += SERVER_SHARE * best[&self.servers[*id as usize]];
        }
        let best_first = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if limit < scores.len() {
            scores.select_nth_unstable_by(limit, best_first);
            scores.truncate(limit);
        }
        scores.sort_unstable_by(best_first);
        scores
            .into_iter()
            .map(|(id, _)| self.tools[id as usize].clone())
            .collect()
    }
}
