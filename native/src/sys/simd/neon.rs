//! Windows under NEON.

use std::arch::aarch64::*;

/// Every 64-bit Arm processor has it.
#[derive(Clone, Copy)]
pub struct Neon;

impl super::Vectors for Neon {
    #[inline(always)]
    fn load(self, chunk: &[u8; 64]) -> impl super::Window {
        // SAFETY: the chunk has the 64 bytes that this reads.
        unsafe { vld4q_u8(chunk.as_ptr()) }
    }
}

/// Lane `i` of vector `k` holds byte `4 * i + k`, which makes the mask cheap to gather.
impl super::Window for uint8x16x4_t {
    #[inline(always)]
    fn between(self, first: u8, last: u8) -> u64 {
        // SAFETY: NEON is part of the architecture.
        unsafe {
            let (first, width) = (vdupq_n_u8(first), vdupq_n_u8(last - first));
            let inside = |bytes| vcleq_u8(vsubq_u8(bytes, first), width);
            let [a, b, c, d] = [self.0, self.1, self.2, self.3].map(inside);
            let top_nibbles = vsriq_n_u8::<2>(vsriq_n_u8::<1>(d, c), vsriq_n_u8::<1>(b, a));
            let both_nibbles = vreinterpretq_u16_u8(vsriq_n_u8::<4>(top_nibbles, top_nibbles));
            vget_lane_u64::<0>(vreinterpret_u64_u8(vshrn_n_u16::<4>(both_nibbles)))
        }
    }
}
