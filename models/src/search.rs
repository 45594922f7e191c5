//! Ranks tools for a query.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::HashMap;
use serde_json::Value;
use toolbind_registry::{Catalog, Tool};

use crate::terms::{Analyzer, words};

// BM25's usual constants.
const SATURATION: f32 = 1.5;
const LENGTH_WEIGHT: f32 = 0.75;
/// A word in a tool's name counts as this many in its description.
const NAME_WEIGHT: f32 = 2.0;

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
    terms: HashMap<String, usize>,
    /// For each term, the tools that have it, with the finished score.
    postings: Vec<Vec<(u32, f32)>>,
}

/// The words of a schema that say what it is for: parameter names, descriptions and choices.
fn schema_text<'a>(schema: &'a Value, emit: &mut impl FnMut(&'a str)) {
    let choices = schema["enum"].as_array().into_iter().flatten();
    choices.chain([&schema["description"]]).filter_map(Value::as_str).for_each(&mut *emit);
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        emit(name);
        schema_text(property, emit);
    }
    schema.get("items").into_iter().for_each(|items| schema_text(items, emit));
}

impl Index {
    fn new(catalog: &Catalog) -> Self {
        let tools: Vec<_> = catalog.tools().into_iter().cloned().collect();
        let (analyzer, mut terms, mut postings) =
            (Analyzer::new(), HashMap::default(), Vec::<Vec<(u32, f32)>>::new());
        // Stemming is the slow part, and words repeat.
        let mut known: HashMap<String, Option<usize>> = HashMap::default();
        let mut lengths = vec![0.0; tools.len()];
        for ((id, tool), length) in (0..).zip(&tools).zip(&mut lengths) {
            let mut add = |text: &str, weight: f32| {
                words(text, |word| {
                    let term = known.get(word).copied().unwrap_or_else(|| {
                        let next = terms.len();
                        let term =
                            analyzer.term(word).map(|term| *terms.entry(term).or_insert(next));
                        postings.resize_with(terms.len(), Vec::new);
                        known.insert(word.into(), term);
                        term
                    });
                    let Some(list) = term.map(|term| &mut postings[term]) else { return };
                    match list.last_mut() {
                        Some((last, count)) if *last == id => *count += weight,
                        _ => list.push((id, weight)),
                    }
                    *length += weight;
                });
            };
            let binding = tool.binding();
            add(&binding.raw_name, NAME_WEIGHT);
            add(&binding.server, 1.0);
            add(
                if binding.visible_name == binding.raw_name { "" } else { &binding.visible_name },
                1.0,
            );
            add(tool.description(), 1.0);
            schema_text(&tool.input_schema(), &mut |text| add(text, 1.0));
        }
        let total = tools.len() as f32;
        let average = lengths.iter().sum::<f32>() / total;
        for list in &mut postings {
            let rarity = (1.0 + (total - list.len() as f32 + 0.5) / (list.len() as f32 + 0.5)).ln();
            for (id, count) in list {
                let damping = SATURATION
                    * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * lengths[*id as usize] / average);
                *count = rarity * *count / (*count + damping);
            }
        }
        Self { analyzer, tools, terms, postings }
    }

    fn search(&self, query: &str, limit: usize) -> Vec<Arc<Tool>> {
        let mut distinct = BTreeSet::new();
        words(query, |word| _ = distinct.insert(word));
        // Sorted by the term itself, so that the sums, and with them the ties, come out the same each time.
        let terms: BTreeSet<_> =
            distinct.into_iter().filter_map(|word| self.analyzer.term(word)).collect();
        let mut scores: HashMap<u32, f32> = HashMap::default();
        for (id, score) in terms
            .iter()
            .filter_map(|term| self.terms.get(term))
            .flat_map(|term| &self.postings[*term])
        {
            *scores.entry(*id).or_default() += score;
        }
        let mut scores: Vec<_> = scores.into_iter().collect();
        let best_first = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if limit < scores.len() {
            scores.select_nth_unstable_by(limit, best_first);
            scores.truncate(limit);
        }
        scores.sort_unstable_by(best_first);
        scores.into_iter().map(|(id, _)| self.tools[id as usize].clone()).collect()
    }
}
