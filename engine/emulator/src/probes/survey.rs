//! The probe that finds, before each instruction, the registers and stack words that are the same in all lanes.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::Probe;
use crate::Core;
use crate::pool::{Slots, Word};

/// As far as a load from the stack reaches on every core.
const STACK_WORDS: u32 = 256;
/// What any C function and the start-up code have pushed between them.
const CALLERS_BYTES: u32 = 16;
/// Fewer lanes could agree by chance.
const FEWEST_LANES: usize = 16;

/// What held every time that one instruction started.
#[derive(Clone, Debug)]
pub struct Constants {
    /// A bit for each integer register.
    pub registers: u32,
    /// Offsets from the stack pointer, within the function's frame or just above. A zero is left out: it may be mere leftovers.
    pub stack: Vec<u32>,
}

pub type Survey = FxHashMap<u32, Constants>;

#[derive(Clone)]
pub struct Surveyor<'a> {
    survey: &'a Mutex<Survey>,
    core: Core,
    recorded: bool,
    /// The return address and the first stack pointer of each function under way.
    frames: Vec<(u32, u32)>,
    previous: u32,
}

impl<'a> Surveyor<'a> {
    pub fn new(survey: &'a Mutex<Survey>, core: Core) -> Self {
        Self {
            survey,
            core,
            recorded: false,
            frames: Vec::new(),
            previous: 0,
        }
    }

    /// Follows calls and returns. A function may be called from elsewhere too, with less on the stack above it.
    fn readable_top(&mut self, address: u32, slots: &Slots) -> u32 {
        let link = slots.first(self.core.link_register()) & !1;
        let was_call = address != link && matches!(link.wrapping_sub(self.previous), 2 | 4);
        if self.frames.last().is_some_and(|frame| frame.0 == address) {
            self.frames.pop();
        }
        if was_call || self.frames.is_empty() {
            self.frames
                .push((link, slots.first(self.core.stack_pointer())));
        }
        self.previous = address;
        let own = self.frames[self.frames.len() - 1].1;
        self.frames[0].1.min(own.saturating_add(CALLERS_BYTES))
    }
}

impl Probe for Surveyor<'_> {
    const WATCHES: bool = false;
    const SURVEYS: bool = true;

    fn select(&self, _lanes: &[usize]) -> Self {
        self.clone()
    }

    fn begin_call(&mut self, _number: usize, recorded: bool) {
        self.recorded = recorded;
        self.frames.clear();
    }

    fn survey(&mut self, address: u32, slots: &Slots, memory: &dyn Fn(u32) -> Option<Word>) {
        if !self.recorded {
            return;
        }
        let pointer = slots.first(self.core.stack_pointer());
        let depth = self.readable_top(address, slots).saturating_sub(pointer);
        let number = |word: Word| word.number().filter(|_| slots.pool.width() >= FEWEST_LANES);
        let mut survey = self.survey.lock().expect("no other thread panicked");
        let known = survey.entry(address).or_insert_with(|| Constants {
            registers: u32::MAX,
            stack: (0..depth.min(4 * STACK_WORDS)).step_by(4).collect(),
        });
        for register in 0..32 {
            if number(slots.get(register)).is_none() {
                known.registers &= !(1 << register);
            }
        }
        known.stack.retain(|&offset| {
            offset < depth && matches!(memory(pointer + offset).and_then(number), Some(1..))
        });
    }
}
