//! The probe that finds, before each instruction, the registers and stack words that are the same in all lanes.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::Probe;
use crate::Core;
use crate::pool::{Slots, Word};

/// As far as a load from the stack reaches on every core.
const STACK_WORDS: u32 = 256;
/// Fewer lanes could agree by chance.
const FEWEST_LANES: usize = 16;

/// What held every time that one instruction started.
#[derive(Clone, Debug)]
pub struct Constants {
    pub executions: u64,
    /// A bit for each integer register.
    pub registers: u32,
    /// Offsets from the stack pointer, within the call's own frames. A zero is left out: it may be mere leftovers.
    pub stack: Vec<u32>,
}

pub type Survey = FxHashMap<u32, Constants>;

#[derive(Clone)]
pub struct Surveyor<'a> {
    survey: &'a Mutex<Survey>,
    core: Core,
    recorded: bool,
    /// The stack pointer at the start of the call.
    top: Option<u32>,
}

impl<'a> Surveyor<'a> {
    pub fn new(survey: &'a Mutex<Survey>, core: Core) -> Self {
        Self {
            survey,
            core,
            recorded: false,
            top: None,
        }
    }
}

impl Probe for Surveyor<'_> {
    const WATCHES: bool = false;
    const SURVEYS: bool = true;

    fn select(&self, _lanes: &[usize]) -> Self {
        self.clone()
    }

    fn begin_call(&mut self, _number: usize, recorded: bool) {
        (self.recorded, self.top) = (recorded, None);
    }

    fn survey(&mut self, address: u32, slots: &Slots, memory: &dyn Fn(u32) -> Option<Word>) {
        if !self.recorded {
            return;
        }
        let pointer = slots.first(self.core.stack_pointer());
        let depth = self.top.get_or_insert(pointer).saturating_sub(pointer);
        let number = |word: Word| word.number().filter(|_| slots.pool.width() >= FEWEST_LANES);
        let mut survey = self.survey.lock().expect("no other thread panicked");
        let known = survey.entry(address).or_insert_with(|| Constants {
            executions: 0,
            registers: u32::MAX,
            stack: (0..depth.min(4 * STACK_WORDS)).step_by(4).collect(),
        });
        known.executions += 1;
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
