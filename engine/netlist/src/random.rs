//! A generator for each lane, so that a trace's randomness depends on its own seed alone.

use crate::word::{Block, Word, block_of, keep_loop_scalar, transpose};

pub const SEED_BYTES: usize = 16;

/// xoshiro128++ (Blackman and Vigna, 2019).
pub struct LaneRandom {
    state: Box<[Block; 4]>,
}

impl LaneRandom {
    /// Takes 16 bytes for each lane in use.
    pub fn new(seeds: &[u8]) -> Self {
        let part = |index: usize| {
            block_of(|lane| {
                let bytes = seeds
                    .get(lane * SEED_BYTES + 4 * index..)
                    .and_then(<[u8]>::first_chunk);
                bytes.map_or(0, |bytes| u32::from_le_bytes(*bytes))
            })
        };
        Self {
            state: Box::new(std::array::from_fn(part)),
        }
    }

    /// A `u32` for each lane.
    #[inline(always)]
    pub fn values(&mut self) -> Block {
        let mut output = [Word::ZERO; 32];
        let [s0, s1, s2, s3] = &mut *self.state;
        for (row, value) in output.iter_mut().enumerate() {
            let (a, b, c, d) = (s0[row], s1[row], s2[row] ^ s0[row], s3[row] ^ s1[row]);
            *value = a.zip(s3[row], |a, d| {
                a.wrapping_add(d).rotate_left(7).wrapping_add(a)
            });
            (s0[row], s1[row]) = (a ^ d, b ^ c);
            (s2[row], s3[row]) = (c ^ b.map(|b| b << 9), d.map(|d| d.rotate_left(11)));
            keep_loop_scalar();
        }
        output
    }

    /// 32 random bits for each lane, as planes.
    #[inline(always)]
    pub fn planes(&mut self) -> Block {
        let mut block = self.values();
        transpose(&mut block);
        block
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::word::value_in;

    #[test]
    fn gives_the_sequence_of_xoshiro128_plus_plus() {
        let mut random = LaneRandom::new(&[1u32, 2, 3, 4].map(u32::to_le_bytes).concat());
        let drawn: Vec<u32> = (0..4).map(|_| value_in(&random.values(), 0)).collect();
        assert_eq!(drawn, [641, 1573767, 3222811527, 3517856514]);
    }
}
