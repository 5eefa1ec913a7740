//! Plays a tape for up to 512 operations.

use std::ops::Range;

use super::{Cycle, Slot, Step, Tape};
use crate::circuit::Op;
use crate::machine::{Memory, add_eight};
use crate::ports::{planes_of, rows_of};
use crate::program::PLANES_PER_ADDER;
use crate::random::{LaneRandom, SEED_BYTES};
use crate::run::{Finished, Job, Recording};
use crate::sampling::Sampler;
use crate::word::{Block, Word, keep_loop_scalar};

pub struct Play<'a> {
    pub tape: &'a Tape,
    pub job: &'a Job<'a>,
    pub recording: Recording<'a>,
    pub rows: Range<usize>,
    pub rdi_bits: usize,
    pub output_bytes: usize,
}

impl Play<'_> {
    #[inline(always)]
    pub fn run(self) -> Finished {
        let (tape, job, rows) = (self.tape, self.job, &self.rows);
        let own_seeds = rows.start * SEED_BYTES..rows.end * SEED_BYTES;
        let mut masks = job
            .mask_seeds
            .map(|seeds| LaneRandom::new(&seeds[own_seeds.clone()]));
        let mut sampler = Sampler::new(&self.recording, &self.recording.seeds[own_seeds]);
        sampler.samples.reserve_exact(tape.cycles.len());
        let mut inputs = planes_of(job.pdi.rows(rows));
        inputs.extend(planes_of(job.sdi.rows(rows)));
        let mut memory = vec![Word::ZERO; tape.slots];
        let mut output = Vec::with_capacity(8 * self.output_bytes);
        for cycle in &tape.cycles {
            for &(slot, bit) in &cycle.loads {
                memory[usize::from(slot)] = inputs[bit];
            }
            if let Some(masks) = &mut masks {
                // The generator moves on in every cycle, as it does in the general simulator.
                for first in (0..self.rdi_bits).step_by(32) {
                    for (&slot, fresh) in cycle.random.iter().skip(first).zip(&masks.planes()) {
                        memory[usize::from(slot)] = *fresh;
                    }
                }
            }
            sampler.push(&mut clock(cycle, &mut memory), cycle.common_toggles);
            for &(slot, inverted) in &cycle.stores {
                output.push(memory[usize::from(slot)] ^ Word::splat(inverted));
            }
        }
        output.resize(output.len().next_multiple_of(32), Word::ZERO);
        Finished {
            output: rows_of(&output, rows.len(), self.output_bytes),
            progress: vec![tape.progress; rows.len()],
            cycles: tape.cycles.len(),
            samples: sampler.samples,
            probed: Vec::new(),
            moments: Vec::new(),
        }
    }
}

#[inline(always)]
fn clock(cycle: &Cycle, memory: &mut [Word]) -> Block {
    let memory = Memory::new(memory);
    let at = |slot: Slot| usize::from(slot) * size_of::<Word>();
    let mut counter = [Word::ZERO; 32];
    let (mut evaluations, mut adders) = (&cycle.evaluations[..], &cycle.adders[..]);
    for &step in &cycle.steps {
        match step {
            Step::Evaluate { op, count } => {
                let run;
                (run, evaluations) = evaluations.split_at(count.into());
                macro_rules! loops {
                    ($($name:ident)*) => {
                        match op {
                            $(Op::$name => for &[a, b, c, output] in run {
                                // SAFETY: a tape's slots are below the length that its memory was given.
                                unsafe {
                                    let inputs = [memory.load(at(a)), memory.load(at(b)), memory.load(at(c))];
                                    memory.store(at(output), Op::$name.apply(inputs, Word::ZERO));
                                }
                                keep_loop_scalar();
                            },)*
                            _ => unreachable!("the algebra makes no other gates"),
                        }
                    };
                }
                loops!(And AndNot Nor Xor Xnor Mux);
            }
            Step::Add { plane, count } => {
                let run;
                (run, adders) = adders.split_at(count.into());
                let planes = &mut counter[plane.into()..][..PLANES_PER_ADDER];
                let mut sums = [planes[0], planes[1], planes[2]];
                for adder in run {
                    // SAFETY: as above.
                    unsafe {
                        let addend = |k: usize| {
                            memory.load(at(adder.pairs[k][0])) ^ memory.load(at(adder.pairs[k][1]))
                        };
                        memory.store(at(adder.carry), add_eight(&mut sums, addend));
                    }
                    keep_loop_scalar();
                }
                planes.copy_from_slice(&sums);
            }
        }
    }
    counter
}
