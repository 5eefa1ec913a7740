//! Lets one loop read a row or a number alike, a cache line of lanes at a time.

use super::vector::Vector;
use crate::pool::Lanes;

const LINE: usize = 16;

/// Fills a row line by line. The compiler must vectorise within a line, and is kept from trying across lines.
#[inline(always)]
pub fn each_line<const N: usize>(
    to: &mut [u32],
    inputs: &[Source; N],
    lane: impl Fn([u32; N]) -> u32,
) {
    for (index, to) in to.as_chunks_mut::<LINE>().0.iter_mut().enumerate() {
        let mut lines = [[0; LINE]; N];
        for (line, input) in lines.iter_mut().zip(inputs) {
            *line = input.line(index);
        }
        for (at, to) in to.iter_mut().enumerate() {
            let mut words = [0; N];
            for (word, line) in words.iter_mut().zip(&lines) {
                *word = line[at];
            }
            *to = lane(words);
        }
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    }
}

pub struct Source<'a> {
    row: &'a [u32],
    /// Stands in for each line that the row lacks, and the row of a number has none.
    number: [u32; LINE],
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub fn new(lanes: Lanes<'a>) -> Self {
        let (row, number) = match lanes {
            Lanes::Same(number) => (&[][..], number),
            Lanes::Each(row) => (row, 0),
        };
        Self {
            row,
            number: [number; LINE],
        }
    }

    #[inline(always)]
    fn line(&self, index: usize) -> [u32; LINE] {
        *self.row.as_chunks().0.get(index).unwrap_or(&self.number)
    }

    #[inline(always)]
    pub fn vector<V: Vector>(&self, lane: usize) -> V {
        V::load(self.row.get(lane..lane + V::WORDS).unwrap_or(&self.number))
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> u32 {
        *self.row.get(lane).unwrap_or(&self.number[0])
    }
}
