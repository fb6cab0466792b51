//! The local cache's two passes, for eight pre-tokens at a time.

use std::arch::x86_64::*;

use super::{BITS, Entry, FULL, ID_SHIFT, LocalCache, MAX_BYTES, MIXER, TOO_LONG};
use crate::model::ID_BITS;
use crate::sys::pages::prefetch;
use crate::sys::simd::Avx512;
use crate::text::Span;

impl LocalCache {
    /// Eight pre-tokens nearly always lie within 128 bytes, from which a byte permutation picks the
    /// first and the second word of each.
    #[inline(always)]
    pub(super) fn start_avx512(&mut self, avx512: Avx512, bytes: &[u8], pretokens: &[Span]) {
        for (first, eight) in (0..).step_by(8).zip(pretokens.chunks(8)) {
            let base = eight[0].start;
            let [near, far] = avx512.load_128(bytes, base as usize);
            let present = (u16::MAX >> (16 - eight.len())) as u8;
            // SAFETY: `avx512` exists, and the mask limits the load to the spans of `eight`.
            let found = unsafe {
                let spans = _mm512_maskz_loadu_epi64(present, eight.as_ptr().cast());
                let spans = _mm512_sub_epi32(spans, _mm512_set1_epi32(base as i32));
                let starts = _mm512_and_si512(spans, _mm512_set1_epi64(u32::MAX.into()));
                let lengths = _mm512_sub_epi64(_mm512_srli_epi64::<32>(spans), starts);
                let max_bytes = _mm512_set1_epi64(MAX_BYTES as i64);
                let max_start = _mm512_set1_epi64(128 - MAX_BYTES as i64);
                if _mm512_mask_cmpgt_epu64_mask(present, starts, max_start) != 0 {
                    self.start_from(first, bytes, eight);
                    continue;
                }
                let fits = _mm512_cmple_epu64_mask(lengths, max_bytes);
                let is_full = _mm512_cmpeq_epu64_mask(lengths, max_bytes);
                let tags = _mm512_mask_slli_epi64::<32>(splat(TOO_LONG), fits, lengths);
                let tags = _mm512_mask_mov_epi64(tags, is_full, splat(FULL));

                // Each word's lowest byte, in all of its eight.
                let lowest = _mm512_broadcast_i32x4(_mm_set_epi64x(0x0808_0808_0808_0808, 0));
                let starts = _mm512_shuffle_epi8(starts, lowest);
                let lengths = _mm512_shuffle_epi8(_mm512_maskz_mov_epi64(fits, lengths), lowest);
                let (to_7, to_15) = (splat(0x0706_0504_0302_0100), splat(0x0F0E_0D0C_0B0A_0908));
                let low = _mm512_maskz_permutex2var_epi8(
                    _mm512_cmplt_epu8_mask(to_7, lengths),
                    near,
                    _mm512_add_epi8(starts, to_7),
                    far,
                );
                let high = _mm512_maskz_permutex2var_epi8(
                    _mm512_cmplt_epu8_mask(to_15, lengths),
                    near,
                    _mm512_add_epi8(starts, to_15),
                    far,
                );
                let high = _mm512_or_si512(high, tags);
                let hashes = _mm512_mullo_epi64(_mm512_add_epi64(low, high), splat(MIXER));
                (low, high, _mm512_cvtepi64_epi16(_mm512_srli_epi64::<{ 64 - BITS }>(hashes)))
            };
            let wanted = &mut self.wanted;
            wanted.low.as_chunks_mut::<8>().0[first / 8] = bytemuck::cast(found.0);
            wanted.high.as_chunks_mut::<8>().0[first / 8] = bytemuck::cast(found.1);
            wanted.slots.as_chunks_mut::<8>().0[first / 8] = bytemuck::cast(found.2);
        }
        let entries = self.entries.as_ptr();
        for eight in &self.wanted.slots.as_chunks::<8>().0[..pretokens.len().div_ceil(8)] {
            eight.iter().for_each(|&slot| prefetch(entries.wrapping_add(slot.into())));
        }
    }
}

#[inline(always)]
fn splat(word: u64) -> __m512i {
    bytemuck::cast([word; 8])
}

/// As `LocalCache::find`. Gathers are no faster here than a load for each entry.
#[inline(always)]
pub fn find(
    _: Avx512,
    entries: &[Entry; 1 << BITS],
    wanted: [&[u64; 64]; 2],
    slots: &[u16; 64],
    count: usize,
    ids: &mut [u32; 64],
) -> u64 {
    let mut absent = 0;
    for at in 0..count.div_ceil(8).min(8) {
        let slots = &slots.as_chunks::<8>().0[at];
        let entry = |index: usize| {
            bytemuck::cast::<_, __m128i>(entries[usize::from(slots[index]) % (1 << BITS)])
        };
        let [low, high] = wanted.map(|words| bytemuck::cast(words.as_chunks::<8>().0[at]));
        // SAFETY: an `Avx512` exists.
        unsafe {
            let even = _mm512_inserti32x4::<1>(_mm512_castsi128_si512(entry(0)), entry(2));
            let even = _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(even, entry(4)), entry(6));
            let odd = _mm512_inserti32x4::<1>(_mm512_castsi128_si512(entry(1)), entry(3));
            let odd = _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(odd, entry(5)), entry(7));
            let (lows, highs) =
                (_mm512_unpacklo_epi64(even, odd), _mm512_unpackhi_epi64(even, odd));
            let found = _mm512_cvtepi64_epi32(_mm512_srli_epi64::<ID_SHIFT>(highs));
            ids.as_chunks_mut::<8>().0[at] = bytemuck::cast(found);
            let difference = _mm512_or_si512(
                _mm512_xor_si512(lows, low),
                _mm512_slli_epi64::<ID_BITS>(_mm512_xor_si512(highs, high)),
            );
            absent |= u64::from(_mm512_test_epi64_mask(difference, difference)) << (8 * at);
        }
    }
    absent & u64::MAX >> (64 - count)
}
