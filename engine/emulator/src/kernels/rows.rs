//! Loops over lanes for memory and flags.

use super::source::{Source, each_line};
use crate::pool::Lanes;

/// The lowest and highest word.
#[inline(always)]
pub fn span(row: &[u32]) -> (u32, u32) {
    row.iter().fold((u32::MAX, 0), |(low, high), &word| {
        (low.min(word), high.max(word))
    })
}

/// The bits in which some lane differs from the first.
#[inline(always)]
pub fn varying_bits(row: &[u32]) -> u32 {
    let first = row[0];
    row.iter().fold(0, |bits, &word| bits | (word ^ first))
}

/// Reads each lane's word from a table whose first byte has the address `start`.
#[inline(always)]
pub fn gather(to: &mut [u32], table: &[u32], addresses: &[u32], start: u32) {
    for (word, &address) in to.iter_mut().zip(addresses) {
        *word = table[(address.wrapping_sub(start) / 4) as usize];
    }
}

/// Puts N, Z, C, V, Q and GE where the APSR has them, and again 16 bits lower.
#[inline(always)]
pub fn status_word([n, z, c, v, q, ge]: [u32; 6]) -> u32 {
    const TOP: u32 = 1 << 31;
    let bytes = ge & 0x0804_0201;
    let halves = bytes | bytes >> 16;
    let status = n & TOP
        | u32::from(z == 0) << 30
        | (c & TOP) >> 2
        | (v & TOP) >> 3
        | (q & TOP) >> 4
        | ((halves | halves >> 8) & 15) << 16;
    status | status >> 16
}

#[inline(always)]
pub fn pack_flags(to: &mut [u32], flags: [Lanes; 6]) {
    // Only additions change V, and little code changes Q or GE.
    if let [n, z, c, Lanes::Same(v), Lanes::Same(q), Lanes::Same(ge)] = flags {
        let inputs = [Source::new(n), Source::new(z), Source::new(c)];
        each_line(
            to,
            &inputs,
            #[inline(always)]
            |[n, z, c]| status_word([n, z, c, v, q, ge]),
        );
    } else {
        each_line(to, &flags.map(Source::new), status_word);
    }
}
