//! Compares 64 bytes at once, giving one bit for each.

/// A value exists only on a processor that can run its methods.
pub trait Window: Copy {
    /// # Safety
    /// The processor must have the instructions that the type is named for.
    unsafe fn load(chunk: &[u8; 64]) -> Self;
    fn equal(self, byte: u8) -> u64;
    /// The bytes from `first` to `last`, both ASCII.
    fn between(self, first: u8, last: u8) -> u64;
    /// The bytes that are not ASCII.
    fn high(self) -> u64;
}

#[cfg(target_arch = "aarch64")]
pub use arm::Neon;
#[cfg(target_arch = "x86_64")]
pub use x86::Avx2;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    #[derive(Clone, Copy)]
    pub struct Avx2([__m256i; 2]);

    impl super::Window for Avx2 {
        #[inline(always)]
        unsafe fn load(chunk: &[u8; 64]) -> Self {
            Self(bytemuck::cast(*chunk))
        }

        #[inline(always)]
        fn equal(self, byte: u8) -> u64 {
            // SAFETY: `self` exists, so the processor has AVX2.
            unsafe {
                let wanted = _mm256_set1_epi8(byte as i8);
                Self([_mm256_cmpeq_epi8(self.0[0], wanted), _mm256_cmpeq_epi8(self.0[1], wanted)])
            }
            .high()
        }

        #[inline(always)]
        fn between(self, first: u8, last: u8) -> u64 {
            // SAFETY: as in `equal`.
            unsafe {
                // Comparisons are signed, so the range is moved to start at the lowest value.
                let shift = _mm256_set1_epi8((0x80 - first) as i8);
                let limit = _mm256_set1_epi8((0x81 + last - first) as i8);
                Self([
                    _mm256_cmpgt_epi8(limit, _mm256_add_epi8(self.0[0], shift)),
                    _mm256_cmpgt_epi8(limit, _mm256_add_epi8(self.0[1], shift)),
                ])
            }
            .high()
        }

        #[inline(always)]
        fn high(self) -> u64 {
            // SAFETY: as in `equal`.
            let (low, high) =
                unsafe { (_mm256_movemask_epi8(self.0[0]), _mm256_movemask_epi8(self.0[1])) };
            u64::from(low as u32) | u64::from(high as u32) << 32
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    /// Lane `i` of vector `k` holds byte `4 * i + k`, which makes the mask cheap to gather.
    #[derive(Clone, Copy)]
    pub struct Neon(uint8x16x4_t);

    impl super::Window for Neon {
        #[inline(always)]
        unsafe fn load(chunk: &[u8; 64]) -> Self {
            // SAFETY: the chunk has the 64 bytes that this reads.
            Self(unsafe { vld4q_u8(chunk.as_ptr()) })
        }

        #[inline(always)]
        fn equal(self, byte: u8) -> u64 {
            self.between(byte, byte)
        }

        #[inline(always)]
        fn between(self, first: u8, last: u8) -> u64 {
            let uint8x16x4_t(a, b, c, d) = self.0;
            // SAFETY: `self` exists, so the processor has NEON.
            unsafe {
                let (first, width) = (vdupq_n_u8(first), vdupq_n_u8(last - first));
                let [a, b, c, d] =
                    [a, b, c, d].map(|bytes| vcleq_u8(vsubq_u8(bytes, first), width));
                let top_nibbles = vsriq_n_u8::<2>(vsriq_n_u8::<1>(d, c), vsriq_n_u8::<1>(b, a));
                let both_nibbles = vreinterpretq_u16_u8(vsriq_n_u8::<4>(top_nibbles, top_nibbles));
                vget_lane_u64::<0>(vreinterpret_u64_u8(vshrn_n_u16::<4>(both_nibbles)))
            }
        }

        #[inline(always)]
        fn high(self) -> u64 {
            self.between(0x80, 0xFF)
        }
    }
}
