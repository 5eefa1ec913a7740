//! Tells when two values of a tape are the same function of the inputs, however they were computed.
//!
//! A fingerprint is the value's polynomial, evaluated at a random point of the field with 2^128 elements.
//! XOR is the field's sum and AND its product, so the laws of a ring hold, and unequal values agree only by chance.

use std::ops::{BitAnd, BitXor};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint(u128);

impl Fingerprint {
    pub fn constant(bit: bool) -> Self {
        Self(bit.into())
    }

    /// That of an input, from SplitMix64.
    pub fn of_input(number: u32) -> Self {
        let mixed = |index: u64| {
            let mut word = (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            u128::from(word ^ word >> 31)
        };
        Self(mixed(2 * u64::from(number)) << 64 | mixed(2 * u64::from(number) + 1))
    }

    /// What a value shares with its complement, and which of the two it is.
    pub fn split(self) -> (Self, bool) {
        (Self(self.0 & !1), self.0 & 1 == 1)
    }
}

impl BitXor for Fingerprint {
    type Output = Self;
    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

impl BitAnd for Fingerprint {
    type Output = Self;
    /// The product modulo x^128 + x^7 + x^2 + x + 1, four bits at a time.
    fn bitand(self, other: Self) -> Self {
        let shifted = |value: u128, bits: u32| {
            let over = value >> (128 - bits);
            value << bits ^ over ^ over << 1 ^ over << 2 ^ over << 7
        };
        let mut multiples = [0; 16];
        for factor in 1..16 {
            multiples[factor] = shifted(multiples[factor / 2], 1) ^ ((factor % 2) as u128 * self.0);
        }
        let nibbles = (0..32)
            .rev()
            .map(|place| (other.0 >> (4 * place)) as usize % 16);
        Self(nibbles.fold(0, |product, nibble| shifted(product, 4) ^ multiples[nibble]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fingerprints_form_the_field_with_2_to_the_128_elements() {
        for first in 0..50 {
            let [a, b, c] = [0, 50, 100].map(|step| Fingerprint::of_input(first + step));
            assert_eq!(a & (b ^ c), (b & a) ^ (c & a));
            assert_eq!((a & b) & c, a & (b & c));
            assert_eq!(a & Fingerprint::constant(true), a);
            let squared = |times| (0..times).fold(a, |value, _| value & value);
            assert_eq!(squared(128), a);
            assert_ne!(squared(64), a);
        }
    }
}
