//! The few vector operations that counting single bits needs. Compilers do not find them in plain loops.

/// Words side by side.
///
/// The x86 types may be used only in code that is compiled for their features, and their methods rely on that.
pub trait Vector: Copy {
    const WORDS: usize;

    fn splat(word: u32) -> Self;
    fn load(words: &[u32]) -> Self;
    fn store(self, words: &mut [u32]);
    /// Stores past the cache where it can.
    ///
    /// # Safety
    /// `to` must be aligned and valid for a vector.
    unsafe fn stream(self, to: *mut Self);
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn add(self, other: Self) -> Self;
    /// Both factors are below 2^15.
    fn multiply(self, other: Self) -> Self;
    fn left(self, bits: u32) -> Self;
    fn right(self, bits: u32) -> Self;
    fn weights(self) -> Self;
    /// Within each four words, turns a0 a1 a2 a3 and b0 b1 b2 b3 into a0 b0 a1 b1 and a2 b2 a3 b3.
    fn interleave(self, other: Self) -> [Self; 2];
    /// Adds the groups of four words.
    fn fold(self) -> [u32; 4];
}

pub type Portable = [u32; 4];

#[inline(always)]
fn each(a: Portable, b: Portable, operation: impl Fn(u32, u32) -> u32) -> Portable {
    std::array::from_fn(|word| operation(a[word], b[word]))
}

macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) $(-> $result:ty)? = $body:expr;)+) => {$(
        #[inline(always)]
        fn $name($($parameters)*) $(-> $result)? {
            $body
        }
    )+};
}

impl Vector for Portable {
    const WORDS: usize = 4;

    #[inline(always)]
    unsafe fn stream(self, to: *mut Self) {
        // SAFETY: the caller's promise.
        unsafe { to.write(self) }
    }

    methods! {
        fn splat(word: u32) -> Self = [word; 4];
        fn load(words: &[u32]) -> Self = words.as_chunks().0[0];
        fn store(self, words: &mut [u32]) = words[..4].copy_from_slice(&self);
        fn and(self, other: Self) -> Self = each(self, other, |a, b| a & b);
        fn or(self, other: Self) -> Self = each(self, other, |a, b| a | b);
        fn xor(self, other: Self) -> Self = each(self, other, |a, b| a ^ b);
        fn add(self, other: Self) -> Self = each(self, other, |a, b| a + b);
        fn multiply(self, other: Self) -> Self = each(self, other, |a, b| a * b);
        fn left(self, bits: u32) -> Self = self.map(|word| word << bits);
        fn right(self, bits: u32) -> Self = self.map(|word| word >> bits);
        fn fold(self) -> [u32; 4] = self;
        fn weights(self) -> Self = self.map(u32::count_ones);
        fn interleave(self, other: Self) -> [Self; 2] = [0, 2].map(|at| [self[at], other[at], self[at + 1], other[at + 1]]);
    }
}

#[cfg(target_arch = "x86_64")]
pub use x86::{Avx2, Avx512};

// SAFETY: of every block here, by the rule on `Vector`. Slices are cut to a vector's length before they are used.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::Vector;

    pub type Avx2 = __m256i;
    pub type Avx512 = __m512i;

    impl Vector for Avx512 {
        const WORDS: usize = 16;

        #[inline(always)]
        unsafe fn stream(self, to: *mut Self) {
            unsafe { _mm512_stream_si512(to, self) }
        }

        methods! {
            fn splat(word: u32) -> Self = unsafe { _mm512_set1_epi32(word as i32) };
            fn load(words: &[u32]) -> Self = unsafe { _mm512_loadu_si512(words[..16].as_ptr().cast()) };
            fn store(self, words: &mut [u32]) = unsafe { _mm512_storeu_si512(words[..16].as_mut_ptr().cast(), self) };
            fn and(self, other: Self) -> Self = unsafe { _mm512_and_si512(self, other) };
            fn or(self, other: Self) -> Self = unsafe { _mm512_or_si512(self, other) };
            fn xor(self, other: Self) -> Self = unsafe { _mm512_xor_si512(self, other) };
            fn add(self, other: Self) -> Self = unsafe { _mm512_add_epi32(self, other) };
            fn multiply(self, other: Self) -> Self = unsafe { _mm512_madd_epi16(self, other) };
            fn left(self, bits: u32) -> Self = unsafe { _mm512_sllv_epi32(self, Self::splat(bits)) };
            fn right(self, bits: u32) -> Self = unsafe { _mm512_srlv_epi32(self, Self::splat(bits)) };
            fn fold(self) -> [u32; 4] =
                unsafe { _mm512_castsi512_si256(self).add(_mm512_extracti64x4_epi64::<1>(self)).fold() };
            fn weights(self) -> Self = unsafe { _mm512_popcnt_epi32(self) };
            fn interleave(self, other: Self) -> [Self; 2] =
                unsafe { [_mm512_unpacklo_epi32(self, other), _mm512_unpackhi_epi32(self, other)] };
        }
    }

    impl Vector for Avx2 {
        const WORDS: usize = 8;

        #[inline(always)]
        unsafe fn stream(self, to: *mut Self) {
            unsafe { _mm256_stream_si256(to, self) }
        }

        methods! {
            fn splat(word: u32) -> Self = unsafe { _mm256_set1_epi32(word as i32) };
            fn load(words: &[u32]) -> Self = unsafe { _mm256_loadu_si256(words[..8].as_ptr().cast()) };
            fn store(self, words: &mut [u32]) = unsafe { _mm256_storeu_si256(words[..8].as_mut_ptr().cast(), self) };
            fn and(self, other: Self) -> Self = unsafe { _mm256_and_si256(self, other) };
            fn or(self, other: Self) -> Self = unsafe { _mm256_or_si256(self, other) };
            fn xor(self, other: Self) -> Self = unsafe { _mm256_xor_si256(self, other) };
            fn add(self, other: Self) -> Self = unsafe { _mm256_add_epi32(self, other) };
            fn multiply(self, other: Self) -> Self = unsafe { _mm256_madd_epi16(self, other) };
            fn left(self, bits: u32) -> Self = unsafe { _mm256_sllv_epi32(self, Self::splat(bits)) };
            fn right(self, bits: u32) -> Self = unsafe { _mm256_srlv_epi32(self, Self::splat(bits)) };
            fn fold(self) -> [u32; 4] = unsafe {
                transmute::<__m128i, [u32; 4]>(_mm_add_epi32(_mm256_castsi256_si128(self), _mm256_extracti128_si256::<1>(self)))
            };
            fn interleave(self, other: Self) -> [Self; 2] =
                unsafe { [_mm256_unpacklo_epi32(self, other), _mm256_unpackhi_epi32(self, other)] };
        }

        /// Looks up each nibble, then adds the bytes of each word.
        #[inline(always)]
        fn weights(self) -> Self {
            unsafe {
                let table = _mm256_broadcastsi128_si256(_mm_setr_epi8(
                    0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4,
                ));
                let nibbles = Self::splat(0x0f0f_0f0f);
                let by_byte = _mm256_add_epi8(
                    _mm256_shuffle_epi8(table, self.and(nibbles)),
                    _mm256_shuffle_epi8(table, self.right(4).and(nibbles)),
                );
                let by_half = _mm256_maddubs_epi16(by_byte, _mm256_set1_epi8(1));
                _mm256_madd_epi16(by_half, _mm256_set1_epi16(1))
            }
        }
    }
}
