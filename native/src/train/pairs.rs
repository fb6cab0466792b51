//! The count and the positions of each adjacent pair, kept exact while pairs are merged.
//!
//! A pair's count only falls after the merge that gave birth to it, so pairs below a floor are not
//! stored at all. The learner lowers the floor and recounts if it runs out of better ones.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::sequences::{Cell, GAP, Weights, Words};
use crate::sys::pages::prefetch;

/// The left and the right ID.
pub type Pair = (u32, u32);

/// Pairs of IDs below this are counted in a grid rather than a hash table.
const GRID: u32 = 512;
const PREFETCH_DISTANCE: usize = 24;

#[derive(Default)]
pub struct Occurrences {
    pub count: u64,
    /// The ranking's upper bound on this pair's score.
    pub bound: f64,
    /// Where the left token starts, in rising order. Later merges leave some stale.
    positions: Box<[u32]>,
}

/// What a pass has seen of one pair.
#[derive(Default, Clone)]
struct Sighting {
    count: u64,
    places: u32,
    /// Has a capacity only if the pair is worth storing.
    positions: Vec<u32>,
}

impl Sighting {
    #[inline]
    fn see(&mut self, weight: u64) {
        self.count += weight;
        self.places += 1;
    }

    fn reserve_above(&mut self, floor: u64) {
        if self.count >= floor {
            self.positions.reserve_exact(self.places as usize);
        }
    }

    #[inline]
    fn place(&mut self, position: u32) {
        if self.positions.capacity() > 0 {
            self.positions.push(position);
        }
    }

    fn into_occurrences(self) -> Option<Occurrences> {
        let Self { count, positions, .. } = self;
        (!positions.is_empty()).then(|| Occurrences {
            count,
            bound: 0.0,
            positions: positions.into(),
        })
    }
}

/// The tokens on one side of a merge, found by a dense array so that no occurrence is hashed.
#[derive(Default)]
struct Neighbours {
    /// For each ID, its place in `seen` plus one, or 0.
    places: Vec<u32>,
    seen: Vec<(u32, Sighting)>,
}

impl Neighbours {
    /// Returns the neighbour's place in `seen`.
    #[inline]
    fn see(&mut self, id: u32, weight: u64) -> u32 {
        let place = &mut self.places[id as usize];
        if *place == 0 {
            self.seen.push((id, Sighting::default()));
            *place = self.seen.len() as u32;
        }
        self.seen[*place as usize - 1].1.see(weight);
        *place - 1
    }

    fn reserve_above(&mut self, floor: u64) {
        for (id, sighting) in &mut self.seen {
            self.places[*id as usize] = 0;
            if *id != GAP {
                sighting.reserve_above(floor);
            }
        }
    }
}

pub struct Pairs<C: Cell> {
    pub words: Words<C>,
    pub table: HashMap<Pair, Occurrences>,
    pub floor: u64,
    /// How often each token occurs.
    pub frequency: Vec<u64>,
    /// The pairs that the last merge made.
    pub born: Vec<Pair>,
    before: Neighbours,
    after: Neighbours,
    /// The last merge's positions, each with its two places among the neighbours.
    merged: Vec<(u32, C, C)>,
}

impl<C: Cell> Pairs<C> {
    pub fn new(words: Words<C>, spans: &[u32], floor: u64) -> Self {
        let (table, frequency, born, before, after, merged) = Default::default();
        let mut pairs = Self { words, table, floor, frequency, born, before, after, merged };
        pairs.recount(spans, floor);
        pairs
    }

    /// Finds all pairs that occur at least `floor` times.
    pub fn recount(&mut self, spans: &[u32], floor: u64) {
        self.table = HashMap::new();
        self.floor = floor;
        let side = GRID.min(spans.len() as u32);
        let cell = |left: u32, right: u32| {
            (left < side && right < side).then(|| (left * side + right) as usize)
        };
        let mut grid = vec![Sighting::default(); (side * side) as usize];
        let mut sparse = HashMap::<Pair, Sighting>::new();
        self.words.walk(spans, |_, left, right, weight| match cell(left, right) {
            Some(cell) => grid[cell].see(weight),
            None => sparse.entry((left, right)).or_default().see(weight),
        });

        let grid_pairs = || (0..side).flat_map(|left| (0..side).map(move |right| (left, right)));
        self.frequency = vec![0; spans.len()];
        let hashed = sparse.iter_mut().map(|(&pair, sighting)| (pair, sighting));
        for ((left, right), sighting) in grid_pairs().zip(&mut grid).chain(hashed) {
            self.frequency[left as usize] += sighting.count;
            if left != GAP && right != GAP {
                sighting.reserve_above(floor);
            }
        }
        self.words.walk(spans, |at, left, right, _| match cell(left, right) {
            Some(cell) => grid[cell].place(at),
            None => sparse.get_mut(&(left, right)).expect("seen above").place(at),
        });
        let all = grid_pairs().zip(grid).chain(sparse);
        self.table.extend(all.filter_map(|(pair, seen)| Some((pair, seen.into_occurrences()?))));
    }

    /// Joins `pair` into the last token of `spans`. Returns the number of positions visited.
    pub fn merge(&mut self, pair: Pair, spans: &[u32]) -> usize {
        let joined = spans.len() as u32 - 1;
        self.born.clear();
        self.frequency.push(0);
        let Some(Occurrences { positions, .. }) = self.table.remove(&pair) else { return 0 };
        self.before.places.resize(spans.len(), 0);
        self.after.places.resize(spans.len(), 0);

        let count = self.rewrite(pair, &positions, spans);
        self.words.tokens -= count;
        self.frequency[pair.0 as usize] -= count;
        self.frequency[pair.1 as usize] -= count;
        self.frequency[joined as usize] = count;
        let visited = positions.len();
        drop(positions);

        self.before.reserve_above(self.floor);
        self.after.reserve_above(self.floor);
        for (at, before, after) in self.merged.drain(..) {
            let (id, sighting) = &mut self.before.seen[before.into() as usize];
            sighting.place(at - spans[*id as usize]);
            self.after.seen[after.into() as usize].1.place(at);
        }
        // In "abab" the pair (ab, a) is born after one merge and dies before the next, so the
        // right side goes first.
        let after = self.after.seen.drain(..).map(|(id, seen)| ((pair.1, id), (joined, id), seen));
        let before =
            self.before.seen.drain(..).map(|(id, seen)| ((id, pair.0), (id, joined), seen));
        for (old, new, sighting) in after.chain(before) {
            if let Entry::Occupied(mut entry) = self.table.entry(old) {
                entry.get_mut().count -= sighting.count;
                if entry.get().count < self.floor {
                    entry.remove();
                }
            }
            if let Some(occurrences) = sighting.into_occurrences() {
                self.table.insert(new, occurrences);
                self.born.push(new);
            }
        }
        visited
    }

    /// Writes the new token wherever the pair still stands, and returns how often that is.
    fn rewrite(&mut self, (left, right): Pair, positions: &[u32], spans: &[u32]) -> u64 {
        let joined = C::new(spans.len() as u32 - 1);
        let (left_span, right_span) =
            (spans[left as usize] as usize, spans[right as usize] as usize);
        let cells: &mut [C] = &mut self.words.cells;
        let mut weights = Weights(&self.words.groups);
        let mut count = 0;
        positions.iter().take(PREFETCH_DISTANCE).for_each(|&at| prefetch(&cells[at as usize]));
        for (index, &position) in positions.iter().enumerate() {
            if let Some(&ahead) = positions.get(index + PREFETCH_DISTANCE) {
                prefetch(&cells[ahead as usize]);
            }
            let start = position as usize;
            let (middle, end) = (start + left_span, start + left_span + right_span);
            if cells[start].into() != left || cells[middle].into() != right {
                continue;
            }
            // The inner start is wiped so that stale positions cannot match it.
            cells[middle] = C::new(GAP);
            cells[start] = joined;
            cells[end - 1] = joined;
            let weight = weights.at(position);
            let before = self.before.see(cells[start - 1].into(), weight);
            let after = self.after.see(cells[end].into(), weight);
            self.merged.push((position, C::new(before), C::new(after)));
            count += weight;
        }
        count
    }
}
