//! Compiles a schedule into runs of equal gates, with a fixed network of adders for their toggles.
//!
//! An update leaves its toggles in a scratch word, which joins the queue of each bit set in the net's
//! weight. Eight words of queue `b` are added into planes `b` to `b + 2` of a bit-sliced counter by seven
//! carry-save adders, and the carry joins queue `b + 3`. Scratch words are reused, so they stay in cache.

use std::ops::Range;

use crate::Error;
use crate::adder::{ADDENDS, PLANES_PER_ADDER};
use crate::circuit::Op;
use crate::schedule::{MAX_UPDATES, Schedule};
use crate::word::Word;

const UPDATES_PER_COUNT: usize = 128;

/// The place of a word in a machine's memory, in bytes, which saves a shift at every access.
#[derive(Clone, Copy, Debug)]
pub struct Offset(u32);

impl Offset {
    fn of(word: usize) -> Self {
        Self(u32::try_from(word * size_of::<Word>()).expect("the schedule's size is limited"))
    }

    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub fn word(self) -> usize {
        self.bytes() / size_of::<Word>()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Evaluation {
    pub inputs: [Offset; 3],
    pub output: Offset,
    pub toggles: Offset,
}

#[derive(Clone, Copy, Debug)]
pub struct Adder {
    pub addends: [Offset; ADDENDS],
    pub carry: Offset,
}

#[derive(Clone, Debug)]
pub enum Step {
    Evaluate(Op, Range<usize>),
    Add { plane: usize, adders: Range<usize> },
}

/// One clock cycle. Every offset in it is below `words`.
#[derive(Debug, Default)]
pub struct Program {
    pub steps: Vec<Step>,
    pub evaluations: Vec<Evaluation>,
    pub adders: Vec<Adder>,
    pub words: usize,
}

impl Program {
    /// Nets beyond `weights` are not counted.
    pub fn compile(schedule: &Schedule, weights: &[u32]) -> Result<Self, Error> {
        let weight = |net: u32| weights.get(net as usize).copied().unwrap_or(0);
        let highest: u64 = schedule
            .updates
            .iter()
            .map(|update| u64::from(weight(update.net)))
            .sum();
        let planes = (u64::BITS - highest.leading_zeros()) as usize;
        if planes + PLANES_PER_ADDER > 32 || schedule.updates.len() > MAX_UPDATES {
            return Err(Error::TooLarge(MAX_UPDATES));
        }
        let mut compiler = Compiler {
            program: Self {
                words: schedule.nets,
                ..Self::default()
            },
            queues: vec![Vec::new(); planes],
            free: Vec::new(),
            uses: vec![0; schedule.nets],
        };
        for updates in schedule.updates.chunks(UPDATES_PER_COUNT) {
            for update in updates {
                let toggles = compiler.scratch(weight(update.net));
                let inputs = update.gate.inputs.map(|net| Offset::of(net as usize));
                compiler.evaluate(
                    update.gate.op,
                    Evaluation {
                        inputs,
                        output: Offset::of(update.net as usize),
                        toggles,
                    },
                );
            }
            (0..planes).for_each(|plane| compiler.add(plane));
        }
        for plane in 0..planes {
            let queue = &mut compiler.queues[plane];
            queue.resize(queue.len().next_multiple_of(ADDENDS), 0); // net 0 is the constant zero
            compiler.add(plane);
        }
        Ok(compiler.program)
    }
}

struct Compiler {
    program: Program,
    queues: Vec<Vec<usize>>,
    free: Vec<usize>,
    /// For each word, the queues that still hold it.
    uses: Vec<u32>,
}

impl Compiler {
    /// Returns a free word that will be added to the counter `weight` times.
    fn scratch(&mut self, weight: u32) -> Offset {
        let word = self.free.pop().unwrap_or_else(|| {
            self.uses.push(0);
            self.program.words += 1;
            self.program.words - 1
        });
        for (plane, queue) in self.queues.iter_mut().enumerate() {
            if weight >> plane & 1 == 1 {
                queue.push(word);
                self.uses[word] += 1;
            }
        }
        if self.uses[word] == 0 {
            self.free.push(word);
        }
        Offset::of(word)
    }

    fn evaluate(&mut self, op: Op, evaluation: Evaluation) {
        let index = self.program.evaluations.len();
        self.program.evaluations.push(evaluation);
        match self.program.steps.last_mut() {
            Some(Step::Evaluate(last, run)) if *last == op => run.end += 1,
            _ => self
                .program
                .steps
                .push(Step::Evaluate(op, index..index + 1)),
        }
    }

    /// Empties a queue as far as it fills whole adders.
    fn add(&mut self, plane: usize) {
        let first = self.program.adders.len();
        while let Some(rest) = self.queues[plane].len().checked_sub(ADDENDS) {
            let words = self.queues[plane].split_off(rest);
            for &word in words.iter().filter(|&&word| word != 0) {
                self.uses[word] -= 1;
                if self.uses[word] == 0 {
                    self.free.push(word);
                }
            }
            let carry = self.scratch(1 << (plane + PLANES_PER_ADDER));
            self.program.adders.push(Adder {
                addends: std::array::from_fn(|k| Offset::of(words[k])),
                carry,
            });
        }
        if first < self.program.adders.len() {
            self.program.steps.push(Step::Add {
                plane,
                adders: first..self.program.adders.len(),
            });
        }
    }
}
