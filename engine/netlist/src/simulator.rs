//! Spreads a job over the processor's cores, a word of traces at a time.

use std::sync::OnceLock;

use leakbench_cpu::{CpuPath, threads};

use crate::Error;
use crate::attribution::{self, NetMoments};
use crate::circuit::{Channel, Circuit};
use crate::program::Program;
use crate::random::SEED_BYTES;
use crate::run::{Finished, Job, Progress, Run, Stream};
use crate::schedule::{MAX_UPDATES, Schedule};
use crate::tape::{Play, Shelf};
use crate::word::LANES;

pub struct Simulator {
    circuit: Circuit,
    state_in_reset: Vec<bool>,
    /// With zero delay, and with unit delay.
    compiled: [OnceLock<Option<(Schedule, Program)>>; 2],
    shelf: Shelf,
}

pub struct Results {
    /// Indexed by operation, then byte.
    pub output: Vec<u8>,
    pub output_bytes: usize,
    pub progress: Vec<Progress>,
    /// The length of the longest run. Shorter ones are padded with zeros.
    pub cycles: usize,
    /// Indexed by cycle, then operation.
    pub samples: Vec<i16>,
    /// Indexed by cycle, probe, then operation.
    pub probed: Vec<bool>,
    /// Indexed by operation, then net.
    pub active: Vec<bool>,
    /// Indexed like the attributed cycles.
    pub moments: Vec<NetMoments>,
    /// Whether the fast path ran.
    pub taped: bool,
}

impl Simulator {
    pub fn new(circuit: Circuit) -> Result<Self, Error> {
        circuit.validate()?;
        let state_in_reset = circuit.state_in_reset();
        Ok(Self {
            circuit,
            state_in_reset,
            compiled: Default::default(),
            shelf: Shelf::default(),
        })
    }

    pub fn nets(&self) -> usize {
        self.circuit.nets()
    }

    /// `tapes` forces or forbids the fast path, which is otherwise taken where it pays. The results are the same.
    pub fn run(&self, job: &Job, path: CpuPath, tapes: Option<bool>) -> Result<Results, Error> {
        self.check(job)?;
        let (circuit, state_in_reset) = (&self.circuit, &self.state_in_reset[..]);
        let (schedule, program) =
            self.compiled(job.recording.is_some_and(|recording| recording.glitches))?;
        let tape = (tapes != Some(false))
            .then(|| {
                self.shelf
                    .tape(circuit, schedule, state_in_reset, job, tapes.is_some())
            })
            .flatten();
        let operations = job.output_words.len();
        let longest = job
            .output_words
            .iter()
            .max()
            .map_or(0, |&words| words as usize);
        let (output_bytes, rdi_bits) = (
            longest * circuit.ports.output.data.len() / 8,
            circuit.ports.rdi.data.len(),
        );
        let run = |word: usize| {
            let rows = word * LANES..operations.min((word + 1) * LANES);
            match (tape.as_deref(), job.recording) {
                (Some(tape), Some(recording)) => {
                    let play = Play {
                        tape,
                        job,
                        recording,
                        rows,
                        rdi_bits,
                        output_bytes,
                    };
                    path.run(
                        #[inline(always)]
                        |arithmetic| play.run(arithmetic),
                    )
                }
                _ => {
                    let run = Run {
                        circuit,
                        program,
                        state_in_reset,
                        job,
                        rows,
                        output_bytes,
                    };
                    path.run(
                        #[inline(always)]
                        |arithmetic| run.run(arithmetic),
                    )
                }
            }
        };
        let words = threads::map(threads::cores(), 0..operations.div_ceil(LANES), run);
        Ok(joined(words, job, output_bytes, tape.is_some()))
    }

    fn compiled(&self, glitches: bool) -> Result<&(Schedule, Program), Error> {
        let compile = || {
            let circuit = &self.circuit;
            let schedule = if glitches {
                Schedule::unit_delay(circuit).ok()?
            } else {
                Schedule::zero_delay(circuit)
            };
            let program = Program::compile(&schedule, &circuit.weights).ok()?;
            Some((schedule, program))
        };
        self.compiled[usize::from(glitches)]
            .get_or_init(compile)
            .as_ref()
            .ok_or(Error::TooLarge(MAX_UPDATES))
    }

    fn check(&self, job: &Job) -> Result<(), Error> {
        let require = |holds: bool, fault| holds.then_some(()).ok_or(Error::BadJob(fault));
        let operations = job.output_words.len();
        let fits = |stream: Stream, channel: &Channel| {
            stream.words.len() == operations
                && stream.bytes.len() == operations * stream.row_bytes
                && stream
                    .words
                    .iter()
                    .all(|&words| words as usize * channel.data.len() <= 8 * stream.row_bytes)
        };
        let seeds = [
            job.mask_seeds,
            job.stall_seeds,
            job.recording.map(|recording| recording.seeds),
        ];
        let ports = &self.circuit.ports;
        require(
            fits(job.pdi, &ports.pdi) && fits(job.sdi, &ports.sdi),
            "a stream has the wrong size",
        )?;
        require(
            job.output_words.iter().all(|&words| words > 0),
            "every operation must answer",
        )?;
        require(
            seeds
                .iter()
                .flatten()
                .all(|seeds| seeds.len() == operations * SEED_BYTES),
            "seeds have the wrong size",
        )?;
        require(
            job.probes.iter().all(|&net| (net as usize) < self.nets()),
            "a probe is on an unknown net",
        )?;
        require(
            job.recording.is_none_or(|recording| {
                recording.attributed_cycles.is_empty() || recording.labels.len() == operations
            }),
            "attribution needs a label for each operation",
        )
    }
}

fn joined(words: Vec<Finished>, job: &Job, output_bytes: usize, taped: bool) -> Results {
    let operations = job.output_words.len();
    let cycles = words.iter().map(|word| word.cycles).max().unwrap_or(0);
    let mut results = Results {
        output: Vec::with_capacity(operations * output_bytes),
        output_bytes,
        progress: Vec::with_capacity(operations),
        cycles,
        samples: job
            .recording
            .map_or_else(Vec::new, |_| samples_by_cycle(&words, cycles)),
        probed: vec![false; cycles * job.probes.len() * operations],
        active: Vec::new(),
        moments: Vec::new(),
        taped,
    };
    for word in words {
        let rows = results.progress.len()..results.progress.len() + word.progress.len();
        for (all, own) in results
            .probed
            .chunks_exact_mut(operations)
            .zip(&word.probed)
        {
            all[rows.clone()]
                .iter_mut()
                .enumerate()
                .for_each(|(lane, bit)| *bit = own.lane(lane));
        }
        for lane in 0..rows.len() {
            results
                .active
                .extend(word.active.iter().map(|net| net.lane(lane)));
        }
        results.output.extend(word.output);
        results.progress.extend(word.progress);
        if results.moments.is_empty() {
            results.moments = word.moments;
        } else {
            attribution::merge(&mut results.moments, &word.moments);
        }
    }
    results
}

fn samples_by_cycle(words: &[Finished], cycles: usize) -> Vec<i16> {
    let operations: usize = words.iter().map(|word| word.progress.len()).sum();
    let mut samples = Vec::with_capacity(cycles * operations);
    for cycle in 0..cycles {
        for word in words {
            samples.extend_from_slice(
                &word.samples.get(cycle).unwrap_or(&[0; LANES])[..word.progress.len()],
            );
        }
    }
    samples
}
