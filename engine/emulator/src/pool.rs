//! The values of a group. One that differs between lanes is a row, which is shared and never copied.

use crate::micro::Slot;
use crate::row::Row;

/// Rows are padded to whole blocks, so that no kernel needs a second loop. What lies in the padding means nothing.
pub const BLOCK_LANES: usize = 64;

/// Either the same number in all lanes, or the name of a row. Equal words hold equal numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word(u64);

impl Word {
    pub const fn same(number: u32) -> Self {
        Self(number as u64)
    }

    /// The number that all lanes are known to hold.
    #[inline(always)]
    pub fn number(self) -> Option<u32> {
        u32::try_from(self.0).ok()
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    fn index(self) -> usize {
        self.0 as u32 as usize
    }
}

/// What a kernel reads. A row comes with its padding.
#[derive(Clone, Copy)]
pub enum Lanes<'a> {
    Same(u32),
    Each(&'a [u32]),
}

pub struct Pool {
    width: usize,
    rows: Vec<Row>,
    holders: Vec<u32>,
    /// The last is the most likely to be in the cache.
    free: Vec<u32>,
    /// Holds that end with the present cycle. Until then a probe may still read these rows.
    released: Vec<u32>,
    /// The high half of the newest word, which tells it from earlier uses of the same row.
    generation: u32,
}

impl Pool {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            rows: Vec::new(),
            holders: Vec::new(),
            free: Vec::new(),
            released: Vec::new(),
            generation: 0,
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn lanes(&self, word: Word) -> Lanes<'_> {
        match word.number() {
            Some(number) => Lanes::Same(number),
            None => Lanes::Each(&self.rows[word.index()]),
        }
    }

    /// The row without its padding, unless the word is a number.
    #[inline(always)]
    pub fn row(&self, word: Word) -> Option<&[u32]> {
        word.number()
            .is_none()
            .then(|| &self.rows[word.index()][..self.width])
    }

    #[inline(always)]
    pub fn lane(&self, word: Word, lane: usize) -> u32 {
        word.number()
            .unwrap_or_else(|| self.rows[word.index()][lane])
    }

    /// Makes a row, which lasts beyond this cycle only if it is `put` somewhere.
    #[inline(always)]
    pub fn make(&mut self, fill: impl FnOnce(&mut [u32], &Self)) -> Word {
        let index = self.free.pop().unwrap_or_else(|| self.grow());
        let mut row = std::mem::take(&mut self.rows[index as usize]);
        if row.is_empty() {
            row = Row::padded(self.width);
        }
        fill(&mut row, self);
        self.rows[index as usize] = row;
        self.holders[index as usize] = 1;
        self.released.push(index);
        self.name(index)
    }

    /// The word with these numbers, lane by lane.
    pub fn collect(&mut self, mut number: impl FnMut(usize, &Self) -> u32) -> Word {
        if self.width == 1 {
            return Word::same(number(0, self));
        }
        let word = self.make(|row, pool| {
            for (lane, to) in row[..pool.width].iter_mut().enumerate() {
                *to = number(lane, pool);
            }
        });
        self.simplest(word)
    }

    /// Stores a word in a register, a latch or a memory cell.
    #[inline(always)]
    pub fn put(&mut self, place: &mut Word, word: Word) {
        if word.number().is_none() {
            self.holders[word.index()] += 1;
        }
        if place.number().is_none() {
            self.released.push(place.index() as u32);
        }
        *place = word;
    }

    /// Changes one lane of a memory cell, in a row of the cell's own.
    pub fn put_lane(&mut self, place: &mut Word, lane: usize, number: u32) {
        if place.number().is_some() || self.holders[place.index()] > 1 {
            let old = *place;
            let copy = self.make(|row, pool| match pool.lanes(old) {
                Lanes::Same(number) => row.fill(number),
                Lanes::Each(old) => row.copy_from_slice(old),
            });
            self.released.pop();
            self.put(place, Word::same(0));
            *place = copy;
        }
        self.rows[place.index()][lane] = number;
        *place = self.name(place.index() as u32);
    }

    #[inline(always)]
    pub fn end_cycle(&mut self) {
        while let Some(index) = self.released.pop() {
            let holders = &mut self.holders[index as usize];
            *holders -= 1;
            if *holders == 0 {
                self.free.push(index);
            }
        }
    }

    /// The pool of some lanes, in which words keep their names. Each place must then `adopt` its word.
    pub fn select(&self, lanes: &[usize]) -> Self {
        let is_held = |index: &u32| self.holders[*index as usize] > 0;
        let (released, free) = (0..self.rows.len() as u32).partition(is_held);
        let rows = self.rows.iter().zip(&self.holders);
        Self {
            width: lanes.len(),
            rows: rows
                .map(|(row, &holders)| row.padded_choice(if holders > 0 { lanes } else { &[] }))
                .collect(),
            holders: self.holders.iter().map(|&count| count.min(1)).collect(),
            free,
            released,
            generation: self.generation,
        }
    }

    pub fn adopt(&mut self, word: Word) -> Word {
        let mut place = Word::default();
        self.put(&mut place, self.simplest(word));
        place
    }

    fn simplest(&self, word: Word) -> Word {
        match self.row(word) {
            Some(row) if row.iter().all(|&number| number == row[0]) => Word::same(row[0]),
            _ => word,
        }
    }

    #[inline(always)]
    fn name(&mut self, index: u32) -> Word {
        self.generation = self.generation.checked_add(1).unwrap_or(1);
        Word(u64::from(self.generation) << 32 | u64::from(index))
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        self.rows.push(Row::default());
        self.holders.push(0);
        self.rows.len() as u32 - 1
    }
}

/// The registers, latches and temporaries of a group.
pub struct Slots {
    words: [Word; 256],
    pub pool: Pool,
}

impl Slots {
    pub fn zeros(width: usize) -> Self {
        Self {
            words: [Word::same(0); 256],
            pool: Pool::new(width),
        }
    }

    pub fn select(&self, lanes: &[usize]) -> Self {
        let mut pool = self.pool.select(lanes);
        Self {
            words: self.words.map(|word| pool.adopt(word)),
            pool,
        }
    }

    #[inline(always)]
    pub fn get(&self, slot: Slot) -> Word {
        self.words[usize::from(slot)]
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, word: Word) {
        self.pool.put(&mut self.words[usize::from(slot)], word);
    }

    #[inline(always)]
    pub fn lane(&self, slot: Slot, lane: usize) -> u32 {
        self.pool.lane(self.get(slot), lane)
    }

    #[inline(always)]
    pub fn first(&self, slot: Slot) -> u32 {
        self.lane(slot, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changing_a_lane_leaves_other_holders_alone() {
        let (mut pool, mut cell, mut register) = (Pool::new(3), Word::same(0), Word::same(0));
        let word = pool.collect(|lane, _| lane as u32);
        pool.put(&mut cell, word);
        pool.put(&mut register, word);
        pool.end_cycle();
        pool.put_lane(&mut cell, 1, 7);
        let earlier = cell;
        pool.put_lane(&mut cell, 2, 9);
        assert_eq!(pool.row(register), Some(&[0, 1, 2][..]));
        assert_eq!(pool.row(cell), Some(&[0, 7, 9][..]));
        assert_ne!(cell, earlier);
    }

    #[test]
    fn rows_are_used_again_once_their_cycle_ends() {
        let mut slots = Slots::zeros(2);
        for turn in 0..100 {
            let word = slots.pool.collect(|lane, _| turn + lane as u32);
            slots.set(0, word);
            slots.pool.end_cycle();
        }
        assert_eq!(slots.pool.rows.len(), 2);
        assert_eq!(slots.select(&[1]).get(0), Word::same(100));
    }
}
