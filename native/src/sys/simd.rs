//! Compares a window of 64 bytes at once, giving a mask with one bit for each byte.
//!
//! Bit `i` stands for byte `i`, so `mask << 1` marks the bytes that follow those of `mask`. In
//! "a b c", `equal(b' ')` sets bits 1 and 3. AVX2, NEON or portable code is chosen at run time, so
//! that one build serves every machine.

/// 64 bytes in vector registers.
pub trait Window: Copy {
    /// The bytes from `first` to `last`.
    fn between(self, first: u8, last: u8) -> u64;

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        self.between(byte, byte)
    }

    /// The bytes that are not ASCII.
    #[inline(always)]
    fn high(self) -> u64 {
        self.between(0x80, 0xFF)
    }
}

/// A set of vector instructions. A value exists only on a processor that has them.
pub trait Vectors: Copy {
    fn load(self, chunk: &[u8; 64]) -> impl Window;
}

/// Evaluates `$body` with `$vectors` bound to the best `Vectors`. What is inlined into the body
/// is compiled for those instructions too.
macro_rules! with_vectors {
    (|$vectors:pat_param| $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = match $crate::sys::simd::Avx2::detect() {
            Some(avx2) => avx2.run(
                #[inline(always)]
                |$vectors| $body,
            ),
            None => {
                let $vectors = $crate::sys::simd::Portable;
                $body
            }
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = {
            let $vectors = $crate::sys::simd::Baseline {};
            $body
        };
        result
    }};
}
pub(crate) use with_vectors;

/// The first 64 bytes. If there are fewer, they are padded with 0xFF, which is never valid UTF-8,
/// so the scanners stop short of it.
#[inline(always)]
pub fn chunk<'a>(bytes: &'a [u8], padding: &'a mut [u8; 64]) -> &'a [u8; 64] {
    bytes.first_chunk().unwrap_or_else(|| {
        padding.fill(0xFF);
        padding[..bytes.len()].copy_from_slice(bytes);
        padding
    })
}

/// The set bits of a mask, lowest first.
#[inline(always)]
pub fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// The mask of the first `count` bytes, which are fewer than 64.
#[inline(always)]
pub fn first(count: usize) -> u64 {
    (1 << count) - 1
}

#[cfg(target_arch = "aarch64")]
pub use arm::Neon as Baseline;
#[cfg(any(test, not(target_arch = "aarch64")))]
pub use portable::Portable;
#[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
pub use portable::Portable as Baseline;
#[cfg(target_arch = "x86_64")]
pub use x86::Avx2;

#[cfg(any(test, not(target_arch = "aarch64")))]
mod portable {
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
            let gather =
                |eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
            flags.as_chunks().0.iter().rev().fold(0, |mask, &eight| mask << 8 | gather(eight))
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    /// AVX2, and the bit instructions that came with it.
    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        #[inline]
        pub fn detect() -> Option<Self> {
            let has_all = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("popcnt");
            has_all.then_some(Self(()))
        }

        #[inline(always)]
        pub fn run<T>(self, kernel: impl FnOnce(Self) -> T) -> T {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
            fn enabled<T>(avx2: Avx2, kernel: impl FnOnce(Avx2) -> T) -> T {
                kernel(avx2)
            }
            // SAFETY: `self` exists, so the processor has these features.
            unsafe { enabled(self, kernel) }
        }
    }

    impl super::Vectors for Avx2 {
        #[inline(always)]
        fn load(self, chunk: &[u8; 64]) -> impl super::Window {
            Halves(bytemuck::cast(*chunk))
        }
    }

    #[derive(Clone, Copy)]
    struct Halves([__m256i; 2]);

    impl super::Window for Halves {
        #[inline(always)]
        fn equal(self, byte: u8) -> u64 {
            // SAFETY: only an `Avx2` makes `Halves`, so the processor has AVX2.
            unsafe {
                let wanted = _mm256_set1_epi8(byte as i8);
                Self([_mm256_cmpeq_epi8(self.0[0], wanted), _mm256_cmpeq_epi8(self.0[1], wanted)])
            }
            .high()
        }

        #[inline(always)]
        fn between(self, first: u8, last: u8) -> u64 {
            // SAFETY: as in `equal`.
            let outside = unsafe {
                // Comparisons are signed, so the range is moved to start at the lowest value.
                let shift = _mm256_set1_epi8(0x80u8.wrapping_sub(first) as i8);
                let limit = _mm256_set1_epi8(0x80u8.wrapping_add(last - first) as i8);
                Self([
                    _mm256_cmpgt_epi8(_mm256_add_epi8(self.0[0], shift), limit),
                    _mm256_cmpgt_epi8(_mm256_add_epi8(self.0[1], shift), limit),
                ])
            };
            !outside.high()
        }

        #[inline(always)]
        fn high(self) -> u64 {
            // SAFETY: as in `equal`. The assembly is empty: it keeps LLVM from turning later
            // shifts of the mask back into vector shuffles, which halved the scanners' speed.
            unsafe {
                let (low, high) =
                    (_mm256_movemask_epi8(self.0[0]), _mm256_movemask_epi8(self.0[1]));
                let mut mask = u64::from(low as u32) | u64::from(high as u32) << 32;
                std::arch::asm!("/* {0} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags));
                mask
            }
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_agrees_with_comparing_each_byte() {
        fn check(vectors: impl Vectors) {
            for (first, last) in
                (0..=255).flat_map(|first| (first..=255).map(move |last| (first, last)))
            {
                let chunk =
                    std::array::from_fn(|at| (at as u8).wrapping_mul(37).wrapping_add(last));
                let expected = |test: &dyn Fn(u8) -> bool| {
                    (0..64).map(|at| u64::from(test(chunk[at])) << at).sum::<u64>()
                };
                let window = vectors.load(&chunk);
                assert_eq!(
                    window.between(first, last),
                    expected(&|byte| (first..=last).contains(&byte))
                );
                assert_eq!(window.equal(first), expected(&|byte| byte == first));
                assert_eq!(window.high(), expected(&|byte| !byte.is_ascii()));
            }
        }
        check(Portable);
        with_vectors!(|vectors| check(vectors));
    }
}
