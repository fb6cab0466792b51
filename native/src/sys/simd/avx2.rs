//! Windows under AVX2.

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

    #[inline(always)]
    fn avx2(self) -> Option<Avx2> {
        Some(self)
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
        // SAFETY: as in `equal`.
        let (low, high) =
            unsafe { (_mm256_movemask_epi8(self.0[0]), _mm256_movemask_epi8(self.0[1])) };
        opaque(u64::from(low as u32) | u64::from(high as u32) << 32)
    }
}

/// Keeps LLVM from turning later shifts of a mask back into vector shuffles, which halved the
/// scanners' speed.
#[inline(always)]
pub fn opaque(mut mask: u64) -> u64 {
    // SAFETY: the assembly is empty.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags))
    };
    mask
}
