//! The loops that count bits, for AVX2. It has no instruction for that, and the compiler's substitute
//! takes half as long again as looking up nibbles and letting multiply-adds apply the weight.

use std::arch::x86_64::{
    __m256i, _mm256_add_epi8, _mm256_add_epi32, _mm256_and_si256, _mm256_madd_epi16,
    _mm256_maddubs_epi16, _mm256_set1_epi8, _mm256_set1_epi16, _mm256_shuffle_epi8,
    _mm256_srli_epi16, _mm256_xor_si256,
};
use std::mem::transmute;

use super::rows;

/// Lanes per pass of a loop.
const BLOCK: usize = 32;

#[target_feature(enable = "avx2,popcnt")]
pub fn add_distance(signal: &mut [u32], old: &mut [u32], new: &[u32], weight: u32) {
    let ((sums, last_sums), (olds, last_olds)) = (
        signal.as_chunks_mut::<BLOCK>(),
        old.as_chunks_mut::<BLOCK>(),
    );
    let (news, last_news) = new.as_chunks::<BLOCK>();
    for ((sum, old), new) in sums.iter_mut().zip(olds).zip(news) {
        let (before, after) = (vectors(*old), vectors(*new));
        *old = *new;
        add_bits(
            sum,
            std::array::from_fn(|index| _mm256_xor_si256(before[index], after[index])),
            weight,
        );
    }
    rows::add_distance(last_sums, last_olds, last_news, weight);
}

#[target_feature(enable = "avx2,popcnt")]
pub fn add_weight(signal: &mut [u32], row: &[u32], weight: u32) {
    let ((sums, last_sums), (words, last_words)) =
        (signal.as_chunks_mut::<BLOCK>(), row.as_chunks::<BLOCK>());
    for (sum, words) in sums.iter_mut().zip(words) {
        add_bits(sum, vectors(*words), weight);
    }
    rows::add_weight(last_sums, last_words, weight);
}

#[target_feature(enable = "avx2,popcnt")]
pub fn add_operands(
    signal: &mut [u32],
    port_a: &mut [u32],
    port_b: &mut [u32],
    new: [&[u32]; 2],
    weights: [u32; 2],
) {
    add_distance(signal, port_a, new[0], weights[0]);
    add_distance(signal, port_b, new[1], weights[1]);
}

#[target_feature(enable = "avx2,popcnt")]
pub fn add_result(
    signal: &mut [u32],
    bus: &mut [u32],
    register: &mut [u32],
    new: &[u32],
    weights: [u32; 3],
) {
    add_distance(signal, bus, new, weights[0]);
    add_distance(signal, register, new, weights[1]);
    add_weight(signal, new, weights[2]);
}

/// The weight is below 2^15.
#[inline]
#[target_feature(enable = "avx2")]
fn add_bits(sum: &mut [u32; BLOCK], words: [__m256i; 4], weight: u32) {
    const BITS_IN_NIBBLE: [u8; 16] = [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4];
    // SAFETY: both types are 32 bytes, and any bits are valid in them.
    let table = unsafe { transmute::<[[u8; 16]; 2], __m256i>([BITS_IN_NIBBLE; 2]) };
    let count = |bytes| _mm256_shuffle_epi8(table, _mm256_and_si256(bytes, _mm256_set1_epi8(15)));
    let mut sums = vectors(*sum);
    for (sum, word) in sums.iter_mut().zip(words) {
        let by_byte = _mm256_add_epi8(count(word), count(_mm256_srli_epi16::<4>(word)));
        let by_half = _mm256_maddubs_epi16(by_byte, _mm256_set1_epi8(1));
        *sum = _mm256_add_epi32(
            *sum,
            _mm256_madd_epi16(by_half, _mm256_set1_epi16(weight as i16)),
        );
    }
    // SAFETY: as in `vectors`.
    *sum = unsafe { transmute::<[__m256i; 4], [u32; BLOCK]>(sums) };
}

#[inline(always)]
fn vectors(words: [u32; BLOCK]) -> [__m256i; 4] {
    // SAFETY: both types are 128 bytes, and any bits are valid in them.
    unsafe { transmute(words) }
}
