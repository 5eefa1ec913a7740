//! One word per lane, aligned for the widest vectors.

use std::ops::{Deref, DerefMut};

use crate::pool::BLOCK_LANES;

const LINE_WORDS: usize = 16;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u32; LINE_WORDS]);

#[derive(Clone, Default)]
pub struct Row {
    lines: Vec<Line>,
    length: usize,
}

impl Row {
    pub fn zeros(length: usize) -> Self {
        Self {
            lines: vec![Line([0; LINE_WORDS]); length.div_ceil(LINE_WORDS)],
            length,
        }
    }

    pub fn padded(lanes: usize) -> Self {
        Self::zeros(lanes.next_multiple_of(BLOCK_LANES))
    }

    pub fn padded_choice(&self, lanes: &[usize]) -> Self {
        let mut chosen = Self::padded(lanes.len());
        for (word, &lane) in chosen.iter_mut().zip(lanes) {
            *word = self[lane];
        }
        chosen
    }

    /// Keeps the given lanes of each of the rows of `width` lanes that lie end to end in this one.
    pub fn select(&self, width: usize, lanes: &[usize]) -> Self {
        let mut selected = Self::zeros(self.length / width * lanes.len());
        for (to, from) in selected
            .chunks_exact_mut(lanes.len())
            .zip(self.chunks_exact(width))
        {
            for (word, &lane) in to.iter_mut().zip(lanes) {
                *word = from[lane];
            }
        }
        selected
    }
}

impl Deref for Row {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        // SAFETY: lines have no padding and hold at least `length` words.
        unsafe { std::slice::from_raw_parts(self.lines.as_ptr().cast(), self.length) }
    }
}

impl DerefMut for Row {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u32] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.lines.as_mut_ptr().cast(), self.length) }
    }
}
