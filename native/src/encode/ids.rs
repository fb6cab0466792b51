//! A reusable buffer of IDs, for loops that write a fixed number at a time.

/// How many IDs a loop may read or write past the ones that it needs.
pub const SLACK: usize = 16;

/// Its spare capacity is initialized, so that loops may write past the end.
#[derive(Default)]
pub struct Ids {
    buffer: Vec<u32>,
    length: usize,
}

impl Ids {
    #[inline(always)]
    pub fn as_slice(&self) -> &[u32] {
        &self.buffer[..self.length]
    }

    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [u32] {
        &mut self.buffer[..self.length]
    }

    /// The IDs, and then at least `SLACK` arbitrary values if any were written.
    #[inline(always)]
    pub fn padded(&self) -> &[u32] {
        &self.buffer
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }

    #[inline]
    pub fn push_all(&mut self, ids: &[u32]) {
        self.extend(ids.iter().copied());
    }

    #[inline(always)]
    pub fn extend(&mut self, ids: impl ExactSizeIterator<Item = u32>) {
        let count = ids.len();
        self.spare(count).iter_mut().zip(ids).for_each(|(slot, id)| *slot = id);
        self.length += count;
    }

    /// The spare capacity, grown to at least `count + SLACK`. `advance` commits what is written.
    #[inline(always)]
    pub fn spare(&mut self, count: usize) -> &mut [u32] {
        if self.buffer.len() < self.length + count + SLACK {
            self.grow(count);
        }
        &mut self.buffer[self.length..]
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        self.buffer.resize(self.length + count + SLACK + self.length.min(4096), 0);
    }

    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        self.length += count;
    }
}

/// Copies `count` IDs, `STEP` at a time. It overshoots by up to `STEP`, so that a short copy has no
/// branch on its length.
#[inline(always)]
pub fn copy_past<const STEP: usize>(from: &[u32], to: &mut [u32], count: usize) {
    let mut at = 0;
    loop {
        to[at..at + STEP].copy_from_slice(&from[at..at + STEP]);
        at += STEP;
        if at >= count {
            break;
        }
    }
}
