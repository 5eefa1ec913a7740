//! The toggles of one cycle, as a sum with few terms.
//!
//! A change passes unaltered through every XOR and open multiplexer behind it, and a glitch is one change twice.
//! All such toggles share one term.

use rustc_hash::FxHashMap;

use super::algebra::{Algebra, Literal, Value};
use super::fingerprint::Fingerprint;

/// Two values whose difference counts `weight` times.
pub struct Pair {
    pub values: [Value; 2],
    pub weight: i64,
}

impl Pair {
    /// The weight as the fewest powers of two: the exponent of each, and whether it is subtracted.
    pub fn powers(&self) -> impl Iterator<Item = (usize, bool)> + use<> {
        let (size, is_negative) = (self.weight.unsigned_abs(), self.weight < 0);
        let mut digits = ((3 * size) ^ size) >> 1;
        std::iter::from_fn(move || {
            let exponent = std::num::NonZero::new(digits)?.trailing_zeros();
            digits &= digits - 1;
            Some((
                exponent as usize,
                (size >> 1 >> exponent & 1 == 1) != is_negative,
            ))
        })
    }
}

#[derive(Default)]
pub struct Toggles {
    /// What every trace has.
    pub common: i64,
    pub pairs: Vec<Pair>,
    /// The pair with each difference or its complement, and which of the two it has.
    places: FxHashMap<Fingerprint, (usize, bool)>,
}

impl Toggles {
    pub fn add(&mut self, algebra: &Algebra, old: Literal, new: Literal, weight: u32) {
        if new == !old {
            self.common += i64::from(weight);
            return;
        }
        let (shared, inverted) = (algebra.fingerprint(old) ^ algebra.fingerprint(new)).split();
        let (place, kept_inverted) = *self.places.entry(shared).or_insert_with(|| {
            let values = [old.value(), new.value()];
            self.pairs.push(Pair { values, weight: 0 });
            (
                self.pairs.len() - 1,
                inverted != (old.inverted() != new.inverted()),
            )
        });
        if inverted == kept_inverted {
            self.pairs[place].weight += i64::from(weight);
        } else {
            self.common += i64::from(weight);
            self.pairs[place].weight -= i64::from(weight);
        }
    }

    pub fn clear(&mut self) {
        self.common = 0;
        self.pairs.clear();
        self.places.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_add_up_to_the_weight_and_are_never_neighbours() {
        for weight in -5000..5000 {
            let pair = Pair {
                values: [0, 2],
                weight,
            };
            let powers: Vec<_> = pair.powers().collect();
            let signed = powers
                .iter()
                .map(|&(exponent, minus)| (if minus { -1 } else { 1 }) << exponent);
            assert_eq!(signed.sum::<i64>(), weight);
            assert!(powers.windows(2).all(|two| two[1].0 > two[0].0 + 1));
        }
    }
}
