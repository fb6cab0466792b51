//! Compares a window of 64 bytes at once, giving a mask with one bit for each byte.
//!
//! Bit `i` stands for byte `i`, so `mask << 1` marks the bytes that follow those of `mask`. In
//! "a b c", `equal(b' ')` sets bits 1 and 3. AVX-512, AVX2, NEON or portable code is chosen at run
//! time, so that one build serves every machine.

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

    /// For the loops that have a form of their own under AVX2.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn avx2(self) -> Option<Avx2> {
        None
    }

    /// For the loops that have a form of their own under AVX-512.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn avx512(self) -> Option<Avx512> {
        None
    }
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

/// As `with_vectors!`, with AVX-512 among the choices. It is for the loops that gain from that,
/// since each choice is one more copy of the code.
macro_rules! with_widest_vectors {
    (|$vectors:pat_param| $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = match $crate::sys::simd::Avx512::detect() {
            Some(avx512) => avx512.run(
                #[inline(always)]
                |$vectors| $body,
            ),
            None => $crate::sys::simd::with_vectors!(|$vectors| $body),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = $crate::sys::simd::with_vectors!(|$vectors| $body);
        result
    }};
}
pub(crate) use with_widest_vectors;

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
pub use neon::Neon as Baseline;
#[cfg(any(test, not(target_arch = "aarch64")))]
pub use portable::Portable;
#[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
pub use portable::Portable as Baseline;
#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512};

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(any(test, not(target_arch = "aarch64")))]
mod portable;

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
        with_widest_vectors!(|vectors| check(vectors));
    }
}
