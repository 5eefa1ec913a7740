//! Counts the events of one group, and hands the counts to a tally.

use std::sync::Mutex;

use super::events::{Event, Sink};
use super::stack::CallStack;
use super::tally::{Choice, Counted, Tally};
use crate::kernels::{BitCounts, Kernels};
use crate::pool::{Pool, Word};

/// Events that a group counts before it takes the lock.
const PENDING_EVENTS: usize = 256;
/// A value passes several components, so the same two words often meet again soon.
const REMEMBERED_BITS: u32 = 7;

/// The latest results of a function of two words.
struct Memo<T>(Box<[([Word; 2], T); 1 << REMEMBERED_BITS]>);

impl<T: Copy + Default> Memo<T> {
    fn new() -> Self {
        Self(Box::new([Default::default(); 1 << REMEMBERED_BITS]))
    }

    /// The second word is a row, so no key equals that of an empty entry.
    #[inline(always)]
    fn get(&mut self, key: [Word; 2], work: impl FnOnce() -> T) -> T {
        let mixed =
            (key[0].bits().rotate_left(13) ^ key[1].bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let entry = &mut self.0[(mixed >> (u64::BITS - REMEMBERED_BITS)) as usize];
        if entry.0 != key {
            *entry = (key, work());
        }
        entry.1
    }
}

pub struct Teller<'a, 'b> {
    tally: &'a Mutex<&'b mut Tally>,
    kernels: Kernels,
    choice: Choice,
    lanes: u32,
    /// A group that splits is dropped, and hands these in then.
    pending: Vec<(Event, Counted)>,
    expected: usize,
    flips: Memo<BitCounts>,
    weights: Memo<[u32; 4]>,
}

impl<'a, 'b> Teller<'a, 'b> {
    pub fn new(tally: &'a Mutex<&'b mut Tally>, kernels: Kernels, lanes: usize) -> Self {
        Self {
            tally,
            kernels,
            choice: tally.lock().expect("no other thread panicked").choice,
            lanes: lanes as u32,
            pending: Vec::new(),
            expected: 0,
            flips: Memo::new(),
            weights: Memo::new(),
        }
    }

    /// `held` is the word whose weight is wanted, or else 0.
    #[inline(always)]
    fn count(&mut self, event: Event, [old, new]: [Word; 2], held: Word, pool: &Pool) {
        if !self.choice.has(&event) {
            return;
        }
        if self.pending.len() == PENDING_EVENTS {
            self.hand_in();
        }
        // Numbers sort before rows.
        let (kernels, [other, row]) = (self.kernels, [old.min(new), old.max(new)]);
        let leaked = match (other.number(), row.number()) {
            (Some(a), Some(b)) => Some(a ^ b),
            _ => (other == row).then_some(0),
        };
        if let (Some(leaked), Some(held)) = (leaked, held.number()) {
            return self.pending.push((event, Counted::Same { leaked, held }));
        }
        let words = |word| pool.row(word).expect("it is no number");
        let bits = match leaked {
            Some(leaked) => BitCounts::of_same(leaked, self.lanes),
            None => (self.flips).get([other, row], || {
                kernels.count_flips(words(row), pool.lanes(other))
            }),
        };
        let held_weights = match held.number() {
            Some(held) => [1, 2, 3, 4].map(|power| self.lanes * held.count_ones().pow(power)),
            None => (self.weights).get([held; 2], || kernels.weight_powers(words(held))),
        };
        self.pending
            .push((event, Counted::Varied { bits, held_weights }));
    }

    #[inline(never)]
    fn hand_in(&mut self) {
        let mut tally = self.tally.lock().expect("no other thread panicked");
        for (event, counted) in &self.pending {
            self.expected = tally.add(event, counted, self.lanes, self.expected);
        }
        self.pending.clear();
    }
}

impl Drop for Teller<'_, '_> {
    fn drop(&mut self) {
        self.hand_in();
    }
}

impl Sink for Teller<'_, '_> {
    fn select(&self, lanes: &[usize]) -> Self {
        let mut selected = Self::new(self.tally, self.kernels, lanes.len());
        selected.expected = self.expected + self.pending.len();
        selected
    }

    #[inline]
    fn wants(&self, component: crate::Component) -> bool {
        self.choice.wants(component)
    }

    #[inline]
    fn flips(&mut self, event: Event, old: Word, new: Word, pool: &Pool) {
        let whole = event.component.carries_memory_words();
        self.count(
            event,
            [old, new],
            if whole { new } else { Word::same(0) },
            pool,
        );
    }

    #[inline]
    fn values(&mut self, event: Event, word: Word, pool: &Pool) {
        self.count(event, [Word::same(0), word], word, pool);
    }

    fn entered(&mut self, stack: &CallStack) {
        let mut tally = self.tally.lock().expect("no other thread panicked");
        tally.note_chain(stack);
    }
}
