//! The integer vector operations of the exact kernel, for AVX2 and AVX-512.

use std::arch::x86_64::*;

use crate::Sample;
use crate::sample::Narrow;

/// Signed 16-bit lanes, or half as many of 32 bits.
///
/// # Safety
/// The unsafe methods need the instruction set of the implementing type.
pub(crate) trait Vector: Copy {
    const LANES: usize;
    unsafe fn splat(value: i16) -> Self;
    /// Loads `LANES` narrow samples. Unsigned 16-bit ones are all shifted alike, into the signed range.
    unsafe fn load<T: Sample>(from: *const T) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn add_wide(self, other: Self) -> Self;
    unsafe fn saturating_sub(self, other: Self) -> Self;
    unsafe fn and(self, other: Self) -> Self;
    unsafe fn or(self, other: Self) -> Self;
    unsafe fn abs(self) -> Self;
    unsafe fn times_four(self) -> Self;
    unsafe fn product_low(self, other: Self) -> Self;
    unsafe fn product_high(self, other: Self) -> Self;
    /// Multiplies lanes and adds neighbouring products into 32-bit lanes.
    unsafe fn dot_pairs(self, other: Self) -> Self;
    /// Pairs the lanes of two vectors: the first four of every eight, then the last four.
    unsafe fn interleave(self, other: Self) -> [Self; 2];
    unsafe fn is_zero(self) -> bool;
    /// Eight 32-bit lanes with the same sum, modulo 2^32.
    unsafe fn folded(self) -> __m256i;

    /// The sum of the 32-bit lanes.
    #[inline(always)]
    fn sum_wide(self) -> i64 {
        // SAFETY: a vector is LANES / 2 integers of 32 bits.
        let lanes: &[i32] =
            unsafe { std::slice::from_raw_parts((&raw const self).cast(), Self::LANES / 2) };
        lanes.iter().map(|&lane| i64::from(lane)).sum()
    }
}

/// The sum of the 32-bit lanes of each vector, modulo 2^32.
///
/// # Safety
/// Needs the instruction set of `V`.
#[inline(always)]
pub(crate) unsafe fn short_sums<V: Vector>(first: [V; 4], second: [V; 4]) -> [[i32; 4]; 2] {
    #[inline(always)]
    unsafe fn halves<V: Vector>([a, b, c, d]: [V; 4]) -> __m256i {
        // SAFETY: the caller has the instruction set.
        unsafe {
            _mm256_hadd_epi32(
                _mm256_hadd_epi32(a.folded(), b.folded()),
                _mm256_hadd_epi32(c.folded(), d.folded()),
            )
        }
    }
    // SAFETY: likewise, and any 256 bits are eight integers.
    unsafe {
        let (first, second) = (halves(first), halves(second));
        let low = _mm256_permute2x128_si256::<0x20>(first, second);
        std::mem::transmute(_mm256_add_epi32(
            low,
            _mm256_permute2x128_si256::<0x31>(first, second),
        ))
    }
}

macro_rules! vector {
    ($type:ty, $lanes:literal, $is_zero:expr, $folded:expr, $splat:ident, $widen_signed:ident, $widen_unsigned:ident,
     $xor:ident, $abs:ident, $shift:ident, $pair_low:ident, $pair_high:ident,
     $($method:ident = $intrinsic:ident),+) => {
        impl Vector for $type {
            const LANES: usize = $lanes;

            #[inline(always)]
            unsafe fn splat(value: i16) -> Self {
                unsafe { $splat(value) }
            }

            #[inline(always)]
            unsafe fn load<T: Sample>(from: *const T) -> Self {
                use std::ptr::read_unaligned;
                unsafe {
                    match T::NARROW {
                        Some(Narrow::I8) => $widen_signed(read_unaligned(from.cast())),
                        Some(Narrow::U8) => $widen_unsigned(read_unaligned(from.cast())),
                        Some(Narrow::I16) => read_unaligned(from.cast()),
                        Some(Narrow::U16) => $xor(read_unaligned(from.cast()), $splat(i16::MIN)),
                        None => unreachable!("wide samples take the centred path"),
                    }
                }
            }

            #[inline(always)]
            unsafe fn abs(self) -> Self {
                unsafe { $abs(self) }
            }

            #[inline(always)]
            unsafe fn times_four(self) -> Self {
                unsafe { $shift::<2>(self) }
            }

            #[inline(always)]
            unsafe fn interleave(self, other: Self) -> [Self; 2] {
                unsafe { [$pair_low(self, other), $pair_high(self, other)] }
            }

            #[inline(always)]
            unsafe fn is_zero(self) -> bool {
                unsafe { $is_zero(self) }
            }

            #[inline(always)]
            unsafe fn folded(self) -> __m256i {
                unsafe { $folded(self) }
            }

            $(#[inline(always)]
            unsafe fn $method(self, other: Self) -> Self {
                unsafe { $intrinsic(self, other) }
            })+
        }
    };
}

vector! {
    __m256i, 16, |v| _mm256_testz_si256(v, v) == 1, |v| _mm256_or_si256(v, v), _mm256_set1_epi16, _mm256_cvtepi8_epi16,
    _mm256_cvtepu8_epi16, _mm256_xor_si256, _mm256_abs_epi16, _mm256_slli_epi16, _mm256_unpacklo_epi16,
    _mm256_unpackhi_epi16,
    add = _mm256_add_epi16, add_wide = _mm256_add_epi32, saturating_sub = _mm256_subs_epi16,
    and = _mm256_and_si256, or = _mm256_or_si256, product_low = _mm256_mullo_epi16,
    product_high = _mm256_mulhi_epi16, dot_pairs = _mm256_madd_epi16
}

vector! {
    __m512i, 32, |v| _mm512_test_epi16_mask(v, v) == 0,
    |v| _mm256_add_epi32(_mm512_castsi512_si256(v), _mm512_extracti64x4_epi64::<1>(v)), _mm512_set1_epi16,
    _mm512_cvtepi8_epi16,
    _mm512_cvtepu8_epi16, _mm512_xor_si512, _mm512_abs_epi16, _mm512_slli_epi16, _mm512_unpacklo_epi16,
    _mm512_unpackhi_epi16,
    add = _mm512_add_epi16, add_wide = _mm512_add_epi32, saturating_sub = _mm512_subs_epi16,
    and = _mm512_and_si512, or = _mm512_or_si512, product_low = _mm512_mullo_epi16,
    product_high = _mm512_mulhi_epi16, dot_pairs = _mm512_madd_epi16
}
