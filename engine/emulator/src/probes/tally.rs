//! The probe on each bit: for every event, in how many lanes each bit is set.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::events::Event;
use super::stack::CallStack;
use crate::error::require;
use crate::kernels::{BitCounts, place_of_bit};
use crate::{Component, Error};

/// The sums of one event over all the lanes that had it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sums {
    pub lanes: u32,
    /// In the order of `place_of_bit`.
    pub(crate) ones: [u32; 32],
    /// Of the square of the word's weight.
    pub squared_weights: u64,
    /// Of the first four powers of the weight of a word that a register or a memory bus holds; else 0.
    pub held_weights: [u64; 4],
}

impl Sums {
    /// For each bit, the lanes in which it was set.
    pub fn ones(&self) -> [u32; 32] {
        std::array::from_fn(|bit| self.ones[place_of_bit(bit)])
    }

    #[inline]
    fn add(&mut self, counted: &Counted, lanes: u32) {
        match *counted {
            Counted::Same { leaked, held } => {
                let one = BitCounts::of_same(leaked, 1);
                let powers = [1, 2, 3, 4].map(|power| held.count_ones().pow(power));
                self.add_counts(&one, powers, lanes);
            }
            Counted::Varied {
                ref bits,
                held_weights,
            } => self.add_counts(bits, held_weights, 1),
        }
        self.lanes += lanes;
    }

    #[inline(always)]
    fn add_counts(&mut self, bits: &BitCounts, held_weights: [u32; 4], times: u32) {
        for (sum, count) in self.ones.iter_mut().zip(bits.ones) {
            *sum += u32::from(count) * times;
        }
        self.squared_weights += u64::from(bits.squared_weights) * u64::from(times);
        for (sum, power) in self.held_weights.iter_mut().zip(held_weights) {
            *sum += u64::from(power) * u64::from(times);
        }
    }
}

/// One event in one group.
#[derive(Clone, Copy)]
pub enum Counted {
    /// All lanes leaked this word, and hold that one.
    Same { leaked: u32, held: u32 },
    Varied {
        bits: BitCounts,
        held_weights: [u32; 4],
    },
}

/// One event in all groups so far. Half of the events in masked code are the same in all lanes, and need no sums.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    Same { leaked: u32, held: u32, lanes: u32 },
    Summed(u32),
}

/// The events that are counted: those of some components, in one of some equal parts.
#[derive(Clone, Copy)]
pub struct Choice {
    wanted: [bool; Component::COUNT],
    part: u64,
    parts: u64,
}

impl Choice {
    /// Counting in parts bounds the memory.
    pub fn new(components: &[Component], part: u64, parts: u64) -> Result<Self, Error> {
        require!(part < parts, "there is no part {part} of {parts}");
        let mut wanted = [false; Component::COUNT];
        for &component in components {
            wanted[component as usize] = true;
        }
        Ok(Self {
            wanted,
            part,
            parts,
        })
    }

    #[inline]
    pub(crate) fn wants(&self, component: Component) -> bool {
        self.wanted[component as usize]
    }

    #[inline]
    pub(crate) fn has(&self, event: &Event) -> bool {
        self.parts == 1 || (event.name >> 32) % self.parts == self.part
    }
}

/// The sums of every event, over any number of runs.
pub struct Tally {
    pub(crate) choice: Choice,
    pub(crate) lanes: u64,
    events: Vec<Event>,
    pub(crate) entries: Vec<Entry>,
    sums: Vec<Sums>,
    /// Finds the events before `indexed`. It stays empty for as long as all lanes go the same way.
    index: FxHashMap<u64, usize>,
    indexed: usize,
    /// Whether some lanes have left the order in which the events are stored.
    branched: bool,
    chains: FxHashMap<u64, Vec<u32>>,
}

impl Tally {
    pub fn new(choice: Choice) -> Self {
        Self {
            choice,
            lanes: 0,
            events: Vec::new(),
            entries: Vec::new(),
            sums: Vec::new(),
            index: FxHashMap::default(),
            indexed: 0,
            branched: false,
            chains: FxHashMap::default(),
        }
    }

    /// An empty tally that takes over this one's memory, since fresh pages cost more than filling them.
    pub fn recycled(&mut self, choice: Choice) -> Self {
        let mut old = std::mem::replace(self, Self::new(self.choice));
        old.events.clear();
        old.entries.clear();
        old.sums.clear();
        Self {
            events: old.events,
            entries: old.entries,
            sums: old.sums,
            ..Self::new(choice)
        }
    }

    pub fn lanes(&self) -> u64 {
        self.lanes
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    #[inline]
    pub fn sums(&self, event: usize) -> Cow<'_, Sums> {
        match self.entries[event] {
            Entry::Summed(place) => Cow::Borrowed(&self.sums[place as usize]),
            Entry::Same {
                leaked,
                held,
                lanes,
            } => {
                let mut sums = Sums::default();
                sums.add(&Counted::Same { leaked, held }, lanes);
                Cow::Owned(sums)
            }
        }
    }

    pub(crate) fn note_chain(&mut self, stack: &CallStack) {
        let chain = self.chains.entry(stack.context());
        chain.or_insert_with(|| stack.return_addresses());
    }

    /// The return addresses behind each context, the outermost first.
    pub fn chains(&self) -> impl Iterator<Item = (u64, &[u32])> {
        self.chains
            .iter()
            .map(|(context, calls)| (*context, &calls[..]))
    }

    /// Where an event is stored, given where it is expected.
    #[inline]
    pub(crate) fn find(&mut self, name: u64, expected: usize) -> Option<usize> {
        match self.events.get(expected) {
            Some(event) if event.name == name => return Some(expected),
            // Lanes that have had every event so far cannot have one of them again.
            None if !self.branched => return None,
            _ => self.branched = true,
        }
        let unindexed = self.events.iter().enumerate().skip(self.indexed);
        self.index
            .extend(unindexed.map(|(place, event)| (event.name, place)));
        self.indexed = self.events.len();
        self.index.get(&name).copied()
    }

    /// Returns where the next event is expected.
    #[inline]
    pub(crate) fn add(
        &mut self,
        event: &Event,
        counted: &Counted,
        lanes: u32,
        expected: usize,
    ) -> usize {
        let place = self.find(event.name, expected).unwrap_or_else(|| {
            self.events.push(*event);
            self.entries.push(match *counted {
                Counted::Same { leaked, held } => Entry::Same {
                    leaked,
                    held,
                    lanes: 0,
                },
                Counted::Varied { .. } => {
                    self.sums.push(Sums::default());
                    Entry::Summed(self.sums.len() as u32 - 1)
                }
            });
            self.events.len() - 1
        });
        match (&mut self.entries[place], counted) {
            (Entry::Summed(summed), _) => self.sums[*summed as usize].add(counted, lanes),
            (
                Entry::Same {
                    leaked,
                    held,
                    lanes: all,
                },
                &Counted::Same {
                    leaked: new,
                    held: now,
                },
            ) if (*leaked, *held) == (new, now) => *all += lanes,
            _ => {
                let mut sums = self.sums(place).into_owned();
                sums.add(counted, lanes);
                self.entries[place] = Entry::Summed(self.sums.len() as u32);
                self.sums.push(sums);
            }
        }
        place + 1
    }
}
