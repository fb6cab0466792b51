//! Repeatable random texts for tests.

#[derive(Default)]
pub struct Random(u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Joins from 1 to `max_count` of `parts`.
    pub fn join(&mut self, parts: &[&str], max_count: usize) -> String {
        (0..=self.below(max_count)).map(|_| self.pick(parts)).collect()
    }
}
