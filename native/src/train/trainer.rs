//! The merge loop of BPE and WordPiece, over one corpus or, for fairness, several.

use hashbrown::HashSet;

use super::pairs::{Pair, Pairs};
use super::pretokens::Pieces;
use super::queue::{Ranking, Score};
use super::sequences::{Cell, Speller, Words};
use crate::error::Result;

/// A step ends after about this many positions, so that its caller can be interrupted.
const STEP_WORK: usize = 1 << 22;

pub struct Rules {
    pub score: Score,
    /// The number of merges that will be asked for.
    pub merges: usize,
    pub min_count: u64,
    pub max_length: u32,
    /// The bytes that a right token loses when it is joined: those of WordPiece's "##".
    pub prefix_len: usize,
    /// Spellings that no merge may make, such as those of special tokens.
    pub reserved: Vec<Vec<u8>>,
    /// Whether to store even the rarest pairs, so that `leaders` misses none.
    pub exhaustive: bool,
}

/// A pair, its count and score, and the index of the corpus that it was counted in.
pub type Candidate = (u32, u32, u64, f64, usize);

struct Tokens {
    rules: Rules,
    spellings: Vec<Vec<u8>>,
    taken: HashSet<Vec<u8>>,
    /// The cells that each token covers.
    spans: Vec<u32>,
    /// Each token's length in bytes or characters, whichever the alphabet is made of.
    lengths: Vec<u32>,
}

impl Tokens {
    fn joined(&self, (left, right): Pair) -> Vec<u8> {
        let right = &self.spellings[right as usize][self.rules.prefix_len..];
        [&self.spellings[left as usize], right].concat()
    }

    fn allow(&self, pair: Pair, count: u64) -> bool {
        count >= self.rules.min_count
            && self.lengths[pair.0 as usize] + self.lengths[pair.1 as usize]
                <= self.rules.max_length
            && !self.taken.contains(&self.joined(pair))
    }

    fn add(&mut self, pair: Pair) {
        let (left, right, spelling) = (pair.0 as usize, pair.1 as usize, self.joined(pair));
        self.taken.insert(spelling.clone());
        self.spellings.push(spelling);
        self.spans.push(self.spans[left] + self.spans[right]);
        self.lengths.push(self.lengths[left] + self.lengths[right]);
    }
}

struct Corpus<C: Cell> {
    pairs: Pairs<C>,
    ranking: Ranking,
}

impl<C: Cell> Corpus<C> {
    /// The best of all pairs, which may take a lower floor to be sure of.
    fn best(&mut self, tokens: &Tokens) -> Option<(f64, Pair)> {
        let Rules { score, min_count, .. } = tokens.rules;
        loop {
            let best = self.ranking.best(&mut self.pairs, |pair, count| tokens.allow(pair, count));
            let (floor, total) = (self.pairs.floor, self.pairs.words.tokens);
            if floor <= min_count || best.is_some_and(|b| score.beats_all_below(floor, b.0, total))
            {
                return best;
            }
            self.pairs.recount(&tokens.spans, min_count.max(floor / 4));
            self.ranking = Ranking::new(score, &mut self.pairs);
        }
    }
}

pub trait Learn: Send + Sync {
    /// Makes up to `limit` merges, and none only if no pair is left.
    fn step(&mut self, limit: usize) -> Vec<Candidate>;
    /// The `limit` best pairs for the next merge, and how many tie for first place.
    fn top_candidates(&mut self, limit: usize) -> (Vec<Candidate>, usize);
    /// The length of the corpora in tokens.
    fn tokens(&self) -> u64;
}

struct Learner<C: Cell> {
    tokens: Tokens,
    corpora: Vec<Corpus<C>>,
    /// For each corpus, its evaluation text and the amount of content in that; or none.
    judges: Vec<(Pairs<C>, f64)>,
}

/// `alphabet` holds the spelling and length of each first token, from the gap at ID 0.
pub fn learner(
    corpora: &[&Pieces],
    judges: &[(&Pieces, f64)],
    speller: &Speller,
    alphabet: Vec<(Vec<u8>, u32)>,
    mut rules: Rules,
) -> Result<Box<dyn Learn>> {
    let (spellings, lengths): (Vec<_>, Vec<_>) = alphabet.into_iter().unzip();
    let taken = spellings.iter().cloned().chain(rules.reserved.drain(..)).collect();
    let narrow = spellings.len() + rules.merges <= 1 << 16;
    let tokens = Tokens { rules, spans: vec![1; spellings.len()], spellings, taken, lengths };
    Ok(match narrow {
        true => Box::new(Learner::<u16>::new(corpora, judges, speller, tokens)?),
        false => Box::new(Learner::<u32>::new(corpora, judges, speller, tokens)?),
    })
}

/// A guess at a count that the last merge will still reach. It decides speed, never the result.
///
/// Each of the N commonest pieces takes a merge or more, so merge N is about as common as piece N
/// at the least; on real text it is 1.5 to 5 times that.
fn first_floor<C: Cell>(rules: &Rules, words: &Words<C>) -> u64 {
    let with_few_pieces = words.tokens / rules.merges.max(1) as u64 / 512;
    let count = words.count_at(rules.merges).max(with_few_pieces);
    rules.min_count.max(match rules.score {
        Score::Frequency => count + count / 2,
        Score::Gain => count / 2,
        Score::Ratio => 0,
    })
}

impl<C: Cell> Learner<C> {
    fn new(
        corpora: &[&Pieces],
        judges: &[(&Pieces, f64)],
        speller: &Speller,
        tokens: Tokens,
    ) -> Result<Self> {
        // A merge that one corpus chooses must be found in the others, however rare it is there.
        let exhaustive = tokens.rules.exhaustive || !judges.is_empty();
        let index = |pieces| -> Result<Pairs<C>> {
            let words = Words::new(pieces, speller)?;
            let floor = if exhaustive { 1 } else { first_floor(&tokens.rules, &words) };
            Ok(Pairs::new(words, &tokens.spans, floor))
        };
        let ranked =
            |mut pairs| Corpus { ranking: Ranking::new(tokens.rules.score, &mut pairs), pairs };
        let corpora = corpora.iter().map(|p| index(p).map(ranked)).collect::<Result<_>>()?;
        let judges =
            judges.iter().map(|(p, size)| Ok((index(p)?, *size))).collect::<Result<_>>()?;
        Ok(Self { tokens, corpora, judges })
    }

    /// The best pair of the corpus that is compressed worst, among those that have one left.
    fn next(&mut self) -> Option<Candidate> {
        let cost = |index| {
            self.judges
                .get(index)
                .map_or(0.0, |(j, size): &(Pairs<C>, f64)| j.words.tokens as f64 / size)
        };
        let mut order: Vec<usize> = (0..self.corpora.len()).collect();
        order.sort_by(|&a, &b| cost(b).total_cmp(&cost(a)));
        order.into_iter().find_map(|index| {
            let corpus = &mut self.corpora[index];
            let (score, pair) = corpus.best(&self.tokens)?;
            Some((pair.0, pair.1, corpus.pairs.table[&pair].count, score, index))
        })
    }
}

impl<C: Cell> Learn for Learner<C> {
    fn step(&mut self, limit: usize) -> Vec<Candidate> {
        let (mut merges, mut work) = (Vec::new(), 0);
        while merges.len() < limit.min(self.tokens.rules.merges)
            && work < STEP_WORK
            && let Some(merge @ (left, right, ..)) = self.next()
        {
            self.tokens.add((left, right));
            for Corpus { pairs, ranking } in &mut self.corpora {
                work += pairs.merge((left, right), &self.tokens.spans);
                ranking.follow_merge((left, right), pairs);
            }
            for (pairs, _) in &mut self.judges {
                work += pairs.merge((left, right), &self.tokens.spans);
            }
            merges.push(merge);
        }
        self.tokens.rules.merges -= merges.len();
        merges
    }

    fn top_candidates(&mut self, limit: usize) -> (Vec<Candidate>, usize) {
        let Some((.., best, index)) = self.next() else { return (Vec::new(), 0) };
        let Corpus { pairs, ranking } = &self.corpora[index];
        let mut all: Vec<Candidate> = (pairs.table.iter())
            .filter(|(pair, found)| self.tokens.allow(**pair, found.count))
            .map(|(&p, found)| (p.0, p.1, found.count, ranking.score(p, found.count, pairs), index))
            .collect();
        all.sort_unstable_by(|a, b| b.3.total_cmp(&a.3).then((a.0, a.1).cmp(&(b.0, b.1))));
        let tied = all.iter().take_while(|candidate| candidate.3 == best).count();
        all.truncate(limit);
        (all, tied)
    }

    fn tokens(&self) -> u64 {
        self.corpora.iter().map(|corpus| corpus.pairs.words.tokens).sum()
    }
}
