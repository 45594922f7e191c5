//! An inverted index of a catalog, scored by BM25F.
//!
//! Each part of a tool is held against its own average length, so that long
//! parameter text does not weaken a match in the name.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::{Map, Value};
use toolbind_registry::schema::{list, properties};
use toolbind_registry::{Catalog, Tool};

use super::terms::{Analyzer, for_each_word};

// BM25's usual constants, k1 and b.
const SATURATION: f32 = 1.5;
const LENGTH_WEIGHT: f32 = 0.75;
/// A task tends to need several tools of one server, so a match gains this
/// share of its server's best score.
const SERVER_SHARE: f32 = 0.25;

#[derive(Clone, Copy)]
enum Part {
    Name,
    Description,
    Parameters,
}

/// A number for each [`Part`].
type ByPart = [f32; 3];
const PART_WEIGHTS: ByPart = [2.0, 1.0, 1.0];

/// A tool's position in [`Index::tools`].
type ToolId = u32;

pub(super) struct Index {
    analyzer: Analyzer,
    tools: Vec<Arc<Tool>>,
    /// For each tool, the first tool of its server.
    servers: Vec<ToolId>,
    /// Each term's position in `scores`.
    terms: HashMap<String, usize>,
    /// For each term, the tools that have it, with their score for it.
    scores: Vec<Vec<(ToolId, f32)>>,
}

impl Index {
    pub(super) fn new(catalog: &Catalog) -> Self {
        let tools: Vec<_> = catalog.tools().into_iter().cloned().collect();
        let mut counter = Counter::default();
        let mut first_of_server = HashMap::default();
        let mut servers = Vec::new();
        for (id, tool) in (0..).zip(&tools) {
            counter.add_tool(id, tool);
            servers.push(*first_of_server.entry(&tool.binding().server).or_insert(id));
        }
        let scores = counter.scores();
        Self {
            analyzer: counter.analyzer,
            tools,
            servers,
            terms: counter.terms,
            scores,
        }
    }

    pub(super) fn search(&self, query: &str, limit: usize) -> Vec<Arc<Tool>> {
        // Terms are summed in sorted order, so that ties come out the same each time.
        let mut terms = BTreeSet::new();
        for_each_word(query, |word| terms.extend(self.analyzer.terms(word)));
        let mut sums: HashMap<ToolId, f32> = HashMap::default();
        for term in terms.iter().filter_map(|term| self.terms.get(term)) {
            for (id, score) in &self.scores[*term] {
                *sums.entry(*id).or_default() += score;
            }
        }
        let mut scored = Vec::from_iter(sums);
        self.add_server_share(&mut scored);

        let best_first =
            |a: &(ToolId, f32), b: &(ToolId, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if limit < scored.len() {
            scored.select_nth_unstable_by(limit, best_first);
            scored.truncate(limit);
        }
        scored.sort_unstable_by(best_first);
        scored
            .into_iter()
            .map(|(id, _)| self.tools[id as usize].clone())
            .collect()
    }

    fn add_server_share(&self, scored: &mut [(ToolId, f32)]) {
        let mut best_of_server: HashMap<ToolId, f32> = HashMap::default();
        for (id, score) in &*scored {
            let best = best_of_server
                .entry(self.servers[*id as usize])
                .or_default();
            *best = best.max(*score);
        }
        for (id, score) in scored {
            *score += SERVER_SHARE * best_of_server[&self.servers[*id as usize]];
        }
    }
}

/// Counts each term in each part of each tool.
#[derive(Default)]
struct Counter {
    analyzer: Analyzer,
    /// Each term's position in `counts`.
    terms: HashMap<String, usize>,
    /// The terms of each word. Stemming is the slow part, and words repeat.
    terms_of_word: HashMap<String, Vec<usize>>,
    counts: Vec<Vec<(ToolId, ByPart)>>,
    /// For each tool, how many terms it has.
    lengths: Vec<ByPart>,
}

impl Counter {
    fn add_tool(&mut self, id: ToolId, tool: &Tool) {
        self.lengths.push(ByPart::default());
        let mut add = |text: &str, part| for_each_word(text, |word| self.add_word(id, part, word));
        let binding = tool.binding();
        add(&binding.raw_name, Part::Name);
        add(&binding.server, Part::Name);
        if binding.visible_name != binding.raw_name {
            add(&binding.visible_name, Part::Description);
        }
        add(tool.description(), Part::Description);
        for_each_text(&tool.input_schema(), &mut |text| {
            add(text, Part::Parameters);
        });
    }

    fn add_word(&mut self, id: ToolId, part: Part, word: &str) {
        if !self.terms_of_word.contains_key(word) {
            self.learn_word(word);
        }
        for term in &self.terms_of_word[word] {
            // Tools are added one after the other, so this one can only be the last.
            let tools = &mut self.counts[*term];
            if tools.last().is_none_or(|(last, _)| *last != id) {
                tools.push((id, ByPart::default()));
            }
            if let Some((_, counts)) = tools.last_mut() {
                counts[part as usize] += 1.0;
            }
            self.lengths[id as usize][part as usize] += 1.0;
        }
    }

    fn learn_word(&mut self, word: &str) {
        let mut positions = Vec::new();
        for term in self.analyzer.terms(word) {
            let next = self.terms.len();
            positions.push(*self.terms.entry(term).or_insert(next));
        }
        self.counts.resize_with(self.terms.len(), Vec::new);
        self.terms_of_word.insert(word.into(), positions);
    }

    fn scores(&self) -> Vec<Vec<(ToolId, f32)>> {
        let tool_count = self.lengths.len() as f32;
        let average_lengths: ByPart = std::array::from_fn(|part| {
            self.lengths
                .iter()
                .map(|lengths| lengths[part])
                .sum::<f32>()
                / tool_count
        });
        let mut scores = Vec::new();
        for tools in &self.counts {
            let with_term = tools.len() as f32;
            let rarity = (1.0 + (tool_count - with_term + 0.5) / (with_term + 0.5)).ln();
            let scored = tools.iter().map(|(id, counts)| {
                let count = weighted_count(counts, &self.lengths[*id as usize], &average_lengths);
                (*id, rarity * count / (count + SATURATION))
            });
            scores.push(scored.collect());
        }
        scores
    }
}

/// A term counts for more in a weighty part, and in a part that is short.
fn weighted_count(counts: &ByPart, lengths: &ByPart, average_lengths: &ByPart) -> f32 {
    let mut sum = 0.0;
    for (part, weight) in PART_WEIGHTS.into_iter().enumerate() {
        let relative_length = lengths[part] / average_lengths[part].max(1.0);
        sum += weight * counts[part] / (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative_length);
    }
    sum
}

/// The texts of a schema that say what it is for: parameter names,
/// descriptions and choices.
fn for_each_text(schema: &Value, emit: &mut impl FnMut(&str)) {
    let choices = list(schema, "enum").iter();
    for text in choices
        .chain([&schema["description"]])
        .filter_map(Value::as_str)
    {
        emit(text);
    }
    for (name, property) in properties(schema) {
        emit(name);
        for_each_text(property, emit);
    }
    let branches = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .flat_map(|keyword| list(schema, keyword));
    let definitions = ["$defs", "definitions"]
        .into_iter()
        .filter_map(|keyword| schema[keyword].as_object());
    for inner in branches
        .chain(definitions.flat_map(Map::values))
        .chain(schema.get("items"))
    {
        for_each_text(inner, emit);
    }
}
