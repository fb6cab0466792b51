//! The merging itself: join the pair with the lowest priority, leftmost first, until none is left.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::model::perfect::NONE;
use crate::model::{Sampler, Token};

/// What a pair joins into. Both are NONE if it does not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Merge {
    pub priority: u32,
    pub id: u32,
}

pub const NO_MERGE: Merge = Merge { priority: NONE, id: NONE };

pub trait Pairs: Fn(u32, u32) -> Merge + Copy {}
impl<F: Fn(u32, u32) -> Merge + Copy> Pairs for F {}

/// The most symbols that are merged by scanning.
const SHORT: usize = 64;
/// Symbols that a long piece advances by. The rest of `SHORT` is for the tokens done again.
const STRIDE: usize = 40;

#[inline(always)]
pub fn merge(symbols: &mut Vec<Token>, pairs: impl Pairs) {
    if symbols.len() > SHORT {
        merge_in_strides(symbols, pairs)
    } else {
        merge_once(symbols, pairs)
    }
}

#[inline(always)]
fn merge_once(symbols: &mut Vec<Token>, pairs: impl Pairs) {
    match symbols.len() {
        0..=1 => {}
        2..=16 => merge_by_scanning::<16>(symbols, pairs),
        17..=32 => merge_by_scanning::<32>(symbols, pairs),
        33..=SHORT => merge_by_scanning::<SHORT>(symbols, pairs),
        _ => merge_by_heap(symbols, pairs, None),
    }
}

#[inline(always)]
fn merge_by_scanning<const N: usize>(symbols: &mut Vec<Token>, pairs: impl Pairs) {
    // A rank is a priority above a place, so the least rank is the leftmost of the best.
    const NO_RANK: i32 = (NONE << 6) as i32;
    let (mut ranks, mut joined) = ([NO_RANK; N], [0; N]);
    let offer = |ranks: &mut [i32; N], joined: &mut [u32; N], at: usize, left, right| {
        let merge = pairs(left, right);
        (ranks[at % N], joined[at % N]) = ((merge.priority << 6 | at as u32) as i32, merge.id);
    };
    for (at, pair) in symbols.windows(2).enumerate() {
        offer(&mut ranks, &mut joined, at, pair[0].id, pair[1].id);
    }
    let mut alive = u64::MAX >> (64 - symbols.len());
    loop {
        let best = ranks.iter().fold(NO_RANK, |best, &rank| best.min(rank));
        if best == NO_RANK {
            break;
        }
        let at = best as usize % N;
        let absorbed = (alive & !1 << at).trailing_zeros() as usize;
        alive ^= 1 << absorbed;
        let id = joined[at];
        (symbols[at].id, ranks[at], ranks[absorbed % N]) = (id, NO_RANK, NO_RANK);
        if let Some(next) = symbols.get((alive & !1 << at).trailing_zeros() as usize) {
            offer(&mut ranks, &mut joined, at, id, next.id);
        }
        if let Some(previous) = (alive & ((1 << at) - 1)).checked_ilog2().map(|at| at as usize) {
            offer(&mut ranks, &mut joined, previous, symbols[previous].id, id);
        }
    }
    let count = alive.count_ones() as usize;
    for place in 0..count {
        symbols[place] = symbols[alive.trailing_zeros() as usize];
        alive &= alive - 1;
    }
    symbols.truncate(count);
}

/// Merges a long piece a stride at a time, in linear time.
///
/// Tokens are the right ones exactly if each neighbouring pair, merged alone, stays that pair.
/// So a stride is merged together with the last few tokens, and if the first of those comes out
/// again, every pair is known to be right. Otherwise twice as many are done again.
#[inline(always)]
fn merge_in_strides(symbols: &mut Vec<Token>, pairs: impl Pairs) {
    // Here a token's `start` is the index of its first symbol.
    let (mut tokens, mut fresh) = (Vec::<Token>::new(), Vec::new());
    let (mut done, mut again) = (0, 2);
    while done < symbols.len() {
        let kept = tokens.len().saturating_sub(again);
        let from = tokens.get(kept).map_or(0, |token| token.start as usize);
        let to = symbols.len().min(done + STRIDE.max(4 * (done - from).saturating_sub(STRIDE)));
        fresh.clear();
        fresh.extend((from..to).map(|at| Token { id: symbols[at].id, start: at as u32 }));
        merge_once(&mut fresh, pairs);
        if kept == 0 || fresh[0] == tokens[kept] {
            tokens.truncate(kept);
            tokens.extend_from_slice(&fresh);
            (done, again) = (to, 2);
        } else {
            again *= 2;
        }
    }
    tokens.iter_mut().for_each(|token| token.start = symbols[token.start as usize].start);
    *symbols = tokens;
}

/// With a sampler this is BPE dropout: at each step, each merge may be passed over.
#[inline(never)]
pub fn merge_by_heap(
    symbols: &mut Vec<Token>,
    pairs: impl Pairs,
    mut sampler: Option<&mut Sampler>,
) {
    let count = symbols.len();
    let mut next = Vec::from_iter(1..=count);
    let mut previous = Vec::from_iter((0..count).map(|at| at.checked_sub(1)));
    let mut merges = vec![NO_MERGE; count];
    let (mut heap, mut passed_over) = (BinaryHeap::new(), Vec::new());
    let mut changed = Vec::from_iter(0..count);
    loop {
        for at in changed.drain(..) {
            merges[at] =
                symbols.get(next[at]).map_or(NO_MERGE, |right| pairs(symbols[at].id, right.id));
            if merges[at] != NO_MERGE {
                heap.push(Reverse(u64::from(merges[at].priority) << 32 | at as u64));
            }
        }
        let Some(Reverse(rank)) = heap.pop() else { break };
        let at = rank as u32 as usize;
        if merges[at].priority != (rank >> 32) as u32 {
            continue;
        }
        if sampler.as_mut().is_some_and(|sampler| sampler.uniform() < sampler.strength) {
            passed_over.push(Reverse(rank));
            continue;
        }
        heap.extend(passed_over.drain(..));
        let absorbed = next[at];
        (symbols[at].id, symbols[absorbed].id) = (merges[at].id, NONE);
        (next[at], merges[absorbed]) = (next[absorbed], NO_MERGE);
        if let Some(link) = previous.get_mut(next[at]) {
            *link = Some(at);
        }
        changed.extend(previous[at].into_iter().chain([at]));
    }
    symbols.retain(|symbol| symbol.id != NONE);
}
