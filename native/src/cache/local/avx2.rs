//! The local cache's two passes, for four pre-tokens at a time.

use std::arch::x86_64::*;

use super::{BITS, Entry, FULL, ID_SHIFT, LocalCache, MAX_BYTES, MIXER, TOO_LONG};
use crate::model::ID_BITS;
use crate::sys::pages::prefetch;
use crate::sys::simd::Avx2;
use crate::text::Span;

impl LocalCache {
    /// Loads 16 bytes at each start, and masks them with shifts by each length.
    #[inline(always)]
    pub(super) fn start_avx2(&mut self, avx2: Avx2, bytes: &[u8], pretokens: &[Span]) {
        let (mut done, entries) = (0, self.entries.as_ptr());
        let wanted = &mut self.wanted;
        let [lows, highs] = [&mut wanted.low, &mut wanted.high].map(|all| all.as_chunks_mut().0);
        let wanted = lows.iter_mut().zip(highs).zip(wanted.slots.as_chunks_mut::<4>().0);
        for (four, ((lows, highs), slots)) in pretokens.as_chunks::<4>().0.iter().zip(wanted) {
            let window = |at: usize| bytes.get(four[at].start as usize..)?.first_chunk::<16>();
            let (Some(a), Some(b), Some(c), Some(d)) = (window(0), window(1), window(2), window(3))
            else {
                break;
            };
            let [low, high] = transpose(avx2, [*a, *b, *c, *d].map(bytemuck::cast));
            // SAFETY: `avx2` exists.
            let (low, high, hashes) = unsafe {
                let spans: __m256i = bytemuck::cast(*four);
                let lengths = _mm256_sub_epi32(spans, _mm256_slli_epi64::<32>(spans));
                let lengths = _mm256_srli_epi64::<32>(lengths);
                let is_long = _mm256_cmpgt_epi64(lengths, splat(MAX_BYTES as u64));
                let is_full = _mm256_cmpeq_epi64(lengths, splat(MAX_BYTES as u64));
                let tags = _mm256_slli_epi64::<32>(lengths);
                let tags = _mm256_blendv_epi8(tags, splat(FULL), is_full);
                let tags = _mm256_blendv_epi8(tags, splat(TOO_LONG), is_long);

                // A shift by 64 or more gives 0, so a long length keeps a whole word.
                let low_bits = _mm256_andnot_si256(is_long, _mm256_slli_epi64::<3>(lengths));
                let high_bits = _mm256_subs_epu16(low_bits, splat(64));
                let low = _mm256_andnot_si256(_mm256_sllv_epi64(splat(!0), low_bits), low);
                let high = _mm256_andnot_si256(_mm256_sllv_epi64(splat(!0), high_bits), high);
                let high = _mm256_or_si256(high, tags);

                // The top half of a 64-bit product, from three products of its halves.
                let sum = _mm256_add_epi64(low, high);
                let carry = _mm256_srli_epi64::<32>(_mm256_mul_epu32(sum, splat(MIXER)));
                let crossed = _mm256_mullo_epi32(sum, splat(MIXER.rotate_left(32)));
                let top = _mm256_add_epi32(crossed, _mm256_srli_epi64::<32>(crossed));
                let top = _mm256_srli_epi32::<{ 32 - BITS as i32 }>(_mm256_add_epi32(top, carry));
                let top = low_halves(avx2, top);
                (low, high, _mm_cvtsi128_si64(_mm_packus_epi32(top, top)))
            };
            (*lows, *highs) = (bytemuck::cast::<_, [u64; 4]>(low), bytemuck::cast(high));
            *slots = bytemuck::cast(hashes);
            slots.iter().for_each(|&slot| prefetch(entries.wrapping_add(slot.into())));
            done += 4;
        }
        self.start_from(done, bytes, &pretokens[done..]);
    }
}

#[inline(always)]
fn splat(word: u64) -> __m256i {
    bytemuck::cast([word; 4])
}

/// The first word of each pair, and the second.
#[inline(always)]
fn transpose(_: Avx2, [a, b, c, d]: [__m128i; 4]) -> [__m256i; 2] {
    // SAFETY: an `Avx2` exists.
    unsafe {
        let (even, odd) = (_mm256_set_m128i(c, a), _mm256_set_m128i(d, b));
        [_mm256_unpacklo_epi64(even, odd), _mm256_unpackhi_epi64(even, odd)]
    }
}

/// The low 32 bits of each word.
#[inline(always)]
fn low_halves(_: Avx2, words: __m256i) -> __m128i {
    // SAFETY: an `Avx2` exists.
    unsafe {
        let (near, far) = (_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words));
        _mm_castps_si128(_mm_shuffle_ps::<0b10_00_10_00>(
            _mm_castsi128_ps(near),
            _mm_castsi128_ps(far),
        ))
    }
}

/// As `LocalCache::find`.
#[inline(always)]
pub fn find(
    avx2: Avx2,
    entries: &[Entry; 1 << BITS],
    wanted: [&[u64; 64]; 2],
    slots: &[u16; 64],
    count: usize,
    ids: &mut [u32; 64],
) -> u64 {
    let mut present = 0;
    for at in (0..count.div_ceil(4).min(16)).rev() {
        let slots = &slots.as_chunks::<4>().0[at];
        let entry = |index: usize| bytemuck::cast(entries[usize::from(slots[index]) % (1 << BITS)]);
        let [lows, highs] = transpose(avx2, [entry(0), entry(1), entry(2), entry(3)]);
        let [low, high] = wanted.map(|words| bytemuck::cast(words.as_chunks::<4>().0[at]));
        // SAFETY: `avx2` exists.
        unsafe {
            let found = low_halves(avx2, _mm256_srli_epi64::<{ ID_SHIFT as i32 }>(highs));
            ids.as_chunks_mut::<4>().0[at] = bytemuck::cast(found);
            let difference = _mm256_or_si256(
                _mm256_xor_si256(lows, low),
                _mm256_slli_epi64::<{ ID_BITS as i32 }>(_mm256_xor_si256(highs, high)),
            );
            let is_same = _mm256_castsi256_pd(_mm256_cmpeq_epi64(difference, splat(0)));
            present = present << 4 | _mm256_movemask_pd(is_same) as u64;
        }
    }
    !present & u64::MAX >> (64 - count)
}
