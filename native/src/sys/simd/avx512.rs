//! Windows under AVX-512, where a window is one register and a comparison gives its mask.

use std::arch::x86_64::*;

use once_cell::race::OnceBool;

/// AVX-512 with its byte instructions, as in Intel's Ice Lake, AMD's Zen 4 and their successors.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    /// Setting `TOKCLI_NO_AVX512` leaves it unused, so that one machine can run both paths.
    #[inline]
    pub fn detect() -> Option<Self> {
        static IS_USED: OnceBool = OnceBool::new();
        let is_used = IS_USED.get_or_init(|| {
            super::Avx2::detect().is_some()
                && is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl")
                && is_x86_feature_detected!("avx512vbmi")
                && is_x86_feature_detected!("avx512vbmi2")
                && std::env::var_os("TOKCLI_NO_AVX512").is_none_or(|value| value.is_empty())
        });
        is_used.then_some(Self(()))
    }

    #[inline(always)]
    pub fn run<T>(self, kernel: impl FnOnce(Self) -> T) -> T {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2")]
        fn enabled<T>(avx512: Avx512, kernel: impl FnOnce(Avx512) -> T) -> T {
            kernel(avx512)
        }
        // SAFETY: `self` exists, so the processor has these features.
        unsafe { enabled(self, kernel) }
    }

    /// The 128 bytes from `start`, with zeros past the end of `bytes`.
    #[inline(always)]
    pub fn load_128(self, bytes: &[u8], start: usize) -> [__m512i; 2] {
        let rest = &bytes[start..];
        if let Some(&whole) = rest.first_chunk::<128>() {
            return bytemuck::cast(whole);
        }
        let mask = (1u128 << rest.len()) - 1;
        // SAFETY: `self` exists, and the masks limit the loads to the bytes of `rest`.
        unsafe {
            [
                _mm512_maskz_loadu_epi8(mask as u64, rest.as_ptr().cast()),
                _mm512_maskz_loadu_epi8((mask >> 64) as u64, rest.as_ptr().wrapping_add(64).cast()),
            ]
        }
    }

    /// Writes `base` plus the position of each set bit of `mask`, twice each, and then up to 48
    /// arbitrary values.
    #[inline(always)]
    pub fn write_positions_twice(self, mask: u64, base: u32, out: &mut [u32; 128]) {
        let every: __m512i = bytemuck::cast(std::array::from_fn::<u8, 64, _>(|at| at as u8));
        // SAFETY: `self` exists.
        unsafe {
            let (positions, base) =
                (_mm512_maskz_compress_epi8(mask, every), _mm512_set1_epi32(base as i32));
            for (eighth, sixteen) in (0..).zip(out.as_chunks_mut::<16>().0) {
                if eighth >= 3 && 8 * eighth >= mask.count_ones() {
                    break;
                }
                let picks = std::array::from_fn::<u32, 16, _>(|at| 8 * eighth + at as u32 / 2);
                let low_bytes = 0x1111_1111_1111_1111;
                let twice =
                    _mm512_maskz_permutexvar_epi8(low_bytes, bytemuck::cast(picks), positions);
                *sixteen = bytemuck::cast(_mm512_add_epi32(twice, base));
            }
        }
    }
}

impl super::Vectors for Avx512 {
    #[inline(always)]
    fn load(self, chunk: &[u8; 64]) -> impl super::Window {
        Whole(bytemuck::cast(*chunk))
    }

    #[inline(always)]
    fn avx512(self) -> Option<Avx512> {
        Some(self)
    }
}

#[derive(Clone, Copy)]
struct Whole(__m512i);

impl super::Window for Whole {
    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        // SAFETY: only an `Avx512` makes a `Whole`, so the processor has these instructions.
        super::avx2::opaque(unsafe { _mm512_cmpeq_epi8_mask(self.0, _mm512_set1_epi8(byte as i8)) })
    }

    #[inline(always)]
    fn between(self, first: u8, last: u8) -> u64 {
        // SAFETY: as in `equal`.
        super::avx2::opaque(unsafe {
            let moved = _mm512_sub_epi8(self.0, _mm512_set1_epi8(first as i8));
            _mm512_cmple_epu8_mask(moved, _mm512_set1_epi8((last - first) as i8))
        })
    }
}
