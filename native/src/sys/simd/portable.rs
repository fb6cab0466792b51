//! Windows for any processor.

#[derive(Clone, Copy)]
pub struct Portable;

impl super::Vectors for Portable {
    #[inline(always)]
    fn load(self, chunk: &[u8; 64]) -> impl super::Window {
        *chunk
    }
}

impl super::Window for [u8; 64] {
    #[inline(always)]
    fn between(self, first: u8, last: u8) -> u64 {
        let flags = self.map(|byte| u8::from(byte.wrapping_sub(first) <= last - first));
        // The multiplication gathers the low bits of eight bytes in the top one.
        let gather = |eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        flags.as_chunks().0.iter().rev().fold(0, |mask, &eight| mask << 8 | gather(eight))
    }
}
