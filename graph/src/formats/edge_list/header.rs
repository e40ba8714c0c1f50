//! What columns are usually called, and whether a row is a header.

use super::fields::{is_missing, is_number};

/// The header of a table of nodes is looked for below this many rows of titles.
pub const MOST_TITLES: usize = 8;

/// Names for the two ends of an edge, as [`stem`] leaves them.
const ENDS: [[&str; 2]; 17] = [
    ["source", "target"],
    ["source", "destination"],
    ["source", "dest"],
    ["from", "to"],
    ["src", "dst"],
    ["src", "dest"],
    ["src", "tgt"],
    ["src", "trg"],
    ["src", "target"],
    ["origin", "destination"],
    ["origin", "dest"],
    ["sender", "receiver"],
    ["sender", "recipient"],
    ["follower", "followee"],
    ["parent", "child"],
    ["citing", "cited"],
    ["user", "friend"],
];

/// Names for the ends that count only in the first columns: elsewhere they may be times or places.
const LEADING_ENDS: [[&str; 2]; 11] = [
    ["u", "v"],
    ["i", "j"],
    ["v1", "v2"],
    ["x1", "x2"],
    ["n1", "n2"],
    ["var1", "var2"],
    ["row", "col"],
    ["start", "end"],
    ["head", "tail"],
    ["tail", "head"],
    ["subject", "object"],
];

/// What stands between the ends of a triple.
const RELATIONS: [&str; 5] = ["relation", "relationship", "rel", "predicate", "type"];

/// What a node may be called, alone or in a pair such as `node_1` and `node_2`. Likeliest first.
const NODES: [&str; 10] =
    ["id", "nodeid", "node", "vertex", "name", "user", "person", "gene", "protein", "label"];

/// Likeliest first.
pub(super) const WEIGHTS: [&str; 12] = [
    "weight",
    "weights",
    "edgeweight",
    "w",
    "cost",
    "distance",
    "length",
    "rating",
    "score",
    "strength",
    "count",
    "value",
];

/// A name in lower case, with only its letters and digits.
pub fn simplified(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `from`, of `FromNodeId`.
pub fn stem(name: &str) -> String {
    let name = simplified(name);
    let stem = ["id", "node", "vertex", "name"]
        .iter()
        .fold(name.as_str(), |name, suffix| name.strip_suffix(suffix).unwrap_or(name));
    stem.to_owned()
}

/// The likeliest of the columns that have one of the `usual` names.
pub fn find(usual: &[&str], names: &[String]) -> Option<usize> {
    usual.iter().find_map(|&usual| names.iter().position(|name| simplified(name) == usual))
}

/// The column of a list of nodes that has their ids.
pub(super) fn node_column(names: &[String]) -> Option<usize> {
    find(&NODES[..4], names).or_else(|| find(&NODES, names.get(..1)?))
}

/// The columns called `source` and `target`, or the like.
pub(super) fn named_ends(names: &[String]) -> Option<[usize; 2]> {
    let stems: Vec<_> = names.iter().map(|name| stem(name)).collect();
    let find = |end| stems.iter().position(|stem| stem == end);
    ENDS.iter().find_map(|&[source, target]| Some([find(source)?, find(target)?]))
}

/// Whether this is what pandas or R puts above its row numbers.
pub fn is_unnamed(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed: ")
}

/// Whether a column of this name may only number the rows.
pub fn is_index(name: &str) -> bool {
    is_unnamed(name) || ["id", "index", "edgeid"].contains(&simplified(name).as_str())
}

/// Whether these are pandas' names for columns that have none: 0, 1 and so on.
pub(super) fn is_counting(names: &[String]) -> bool {
    names.iter().enumerate().all(|(column, name)| *name == column.to_string())
}

/// The ends of a header without [`named_ends`], if its names hint at them.
pub(super) fn likely_ends(names: &[String]) -> Option<[usize; 2]> {
    numbered_ends(names).or_else(|| leading_ends(names)).or_else(|| qualified_ends(names))
}

/// The first two columns beside indices and weights, if they are called `from_city` and `to_city`, or
/// the like. Later ones may be times or places.
pub(super) fn qualified_ends(names: &[String]) -> Option<[usize; 2]> {
    let is_other = |name: &str| is_index(name) || WEIGHTS.contains(&simplified(name).as_str());
    let mut columns = (0..names.len()).filter(|&column| !is_other(&names[column]));
    let (first, second) = (columns.next()?, columns.next()?);
    [[first, second], [second, first]].into_iter().find(|columns| {
        let stems = columns.map(|column| stem(&names[column]));
        ENDS.iter().any(|ends| {
            let [a, b] =
                [0, 1].map(|k| stems[k].strip_prefix(ends[k]).or(stems[k].strip_suffix(ends[k])));
            a == b && a.is_some_and(|word| word.len() > 1 && word.chars().all(char::is_alphabetic))
        })
    })
}

/// The first columns after any index, if they are called `u` and `v`, or the like.
fn leading_ends(names: &[String]) -> Option<[usize; 2]> {
    let source = usize::from(is_index(names.first()?));
    let is_triple = RELATIONS.contains(&stem(names.get(source + 1)?).as_str());
    let target = source + 1 + usize::from(is_triple);
    let stems = [stem(&names[source]), stem(names.get(target)?)];
    LEADING_ENDS.iter().any(|pair| stems == *pair).then_some([source, target])
}

/// The neighbouring columns called `node_1` and `node_2`, or the like.
pub(super) fn numbered_ends(names: &[String]) -> Option<[usize; 2]> {
    let is_pair =
        |[a, b]: &[String; 2]| shared_stem(a, b).is_some_and(|stem| NODES.contains(&stem.as_str()));
    names.array_windows().position(is_pair).map(|first| [first, first + 1])
}

/// `gene`, of `gene1` and `gene2` or of `geneA` and `geneB`.
fn shared_stem(a: &str, b: &str) -> Option<String> {
    let [a, b] = [a, b].map(simplified);
    let stem = [['1', '2'], ['a', 'b']].iter().find_map(|&[first, second]| {
        a.strip_suffix(first).filter(|&stem| Some(stem) == b.strip_suffix(second))
    });
    stem.filter(|stem| stem.len() > 1).map(str::to_owned)
}

/// What the first row of a table is.
#[derive(PartialEq)]
pub(super) enum FirstRow {
    Header,
    Edge,
    Unclear,
}

/// Judges a first row without [`named_ends`] by the rows `below` it, whose ids are at `ends`.
pub(super) fn judge(first: &[String], below: &[&[String]], ends: [usize; 2]) -> FirstRow {
    let [Some(a), Some(b)] = ends.map(|end| first.get(end)) else { return FirstRow::Edge };
    let ids = || below.iter().flat_map(|row| ends.iter().filter_map(|&end| row.get(end)));
    if let [index, names @ ..] = first
        && is_unnamed(index)
        && names.len() > 1
        && (is_counting(names) || names.iter().all(|name| is_word(name)))
    {
        return FirstRow::Header;
    }
    if is_number(a) || is_number(b) || ids().any(|id| id == a || id == b) {
        return FirstRow::Edge;
    }
    let is_mismatch = |&column: &usize| is_word(&first[column]) && is_numeric(below, column);
    if let Some(column) = (0..first.len()).rfind(is_mismatch) {
        let has_word = |row: &&[String]| row.get(column).is_some_and(|field| is_word(field));
        let is_mixed = ends.contains(&column) && below.iter().any(has_word);
        return if is_mixed { FirstRow::Unclear } else { FirstRow::Header };
    }
    if leading_ends(first) == Some(ends) {
        // `v1,v2` is an edge among ids such as `v3`.
        let letters = |id: &str| id.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
        let has_like = ids().any(|id| letters(id) == letters(a));
        return if has_like || below.is_empty() { FirstRow::Edge } else { FirstRow::Header };
    }
    match shared_stem(a, b) {
        Some(stem) if ids().any(|id| simplified(id).starts_with(&stem)) => FirstRow::Edge,
        Some(_) if numbered_ends(first).is_some() => FirstRow::Header,
        Some(_) if !below.is_empty() => FirstRow::Unclear,
        _ if [a, b].iter().any(|name| is_usual(name)) => FirstRow::Unclear,
        _ => FirstRow::Edge,
    }
}

fn is_usual(name: &str) -> bool {
    ENDS.as_flattened().contains(&stem(name).as_str()) || NODES.contains(&simplified(name).as_str())
}

/// Whether a field is neither a number nor something that stands for a missing one.
pub fn is_word(field: &str) -> bool {
    !(field.is_empty() || is_number(field) || is_missing(field.as_bytes()))
}

/// Whether a row has one word and nothing else, as a title does.
pub fn is_lone_word(row: &[String]) -> bool {
    let mut filled = row.iter().filter(|field| !field.is_empty());
    filled.next().is_some_and(|field| !is_number(field)) && filled.next().is_none()
}

/// Whether most of `rows` have a number in `column`.
pub(super) fn is_numeric(rows: &[&[String]], column: usize) -> bool {
    let numbers = rows.iter().filter(|row| row.get(column).is_some_and(|field| is_number(field)));
    2 * numbers.count() > rows.len()
}
