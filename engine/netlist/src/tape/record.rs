//! Simulates one operation on symbols, working the handshakes as `run` does for a bench that never pauses.

use super::algebra::{Algebra, Literal};
use super::assumptions::Assumptions;
use super::emit::Emitter;
use super::toggles::Toggles;
use super::{Cycle, Tape};
use crate::circuit::{Channel, Circuit, Net};
use crate::run::{Progress, TAIL_CYCLES};
use crate::schedule::{Schedule, staging_net};

/// Keeps a tape, and the memory for making it, to about half a gigabyte.
const MAX_SIZE: usize = 16_000_000;

/// Returns nothing if a handshake depends on data, the core stalls, or the tape would be too large.
pub fn record(
    circuit: &Circuit,
    schedule: &Schedule,
    state_in_reset: &[bool],
    assumptions: &Assumptions,
) -> Option<Tape> {
    let (ports, shape) = (&circuit.ports, assumptions.shape);
    let mut recorder = Recorder::new(circuit, schedule, state_in_reset);
    let mut feeds = [
        Feed {
            channel: &ports.pdi,
            first_bit: 0,
            words: shape.words[0],
            taken: 0,
            offered: false,
        },
        Feed {
            channel: &ports.sdi,
            first_bit: 8 * shape.row_bytes[0],
            words: shape.words[1],
            taken: 0,
            offered: false,
        },
    ];
    recorder.drive(ports.reset, Literal::constant(!ports.reset_level));
    recorder.drive(ports.rdi.valid, Literal::TRUE);
    recorder.drive(ports.output.ready, Literal::TRUE);

    let (mut cycles, mut progress, mut deadline) =
        (Vec::new(), Progress::default(), shape.patience);
    while (cycles.len() as u32) < deadline && recorder.size() < MAX_SIZE {
        let mut cycle = Cycle::default();
        for feed in &mut feeds {
            feed.offer(&mut recorder, assumptions, &mut cycle)?;
        }
        if shape.masks && (cycles.is_empty() || recorder.get(ports.rdi.ready).known()?) {
            for &net in &ports.rdi.data {
                cycle.random.push(recorder.drive_fresh(net)?);
            }
        }
        recorder.clock(&mut cycle)?;

        let (running, now) = (progress.cycles == 0, cycles.len() as u32 + 1);
        let mut moved = feeds[0].hand_over(&recorder)? | feeds[1].hand_over(&recorder)?;
        if running && recorder.get(ports.output.valid).known()? {
            let bits = ports.output.data.iter().map(|&net| recorder.get(net));
            cycle.stores = bits
                .map(|bit| (recorder.emitter.slot(bit.value()), bit.inverted()))
                .collect();
            progress.output_words += 1;
            moved = true;
            if progress.output_words == shape.words[2]
                || (shape.stop_at_last && recorder.get(ports.last).known()?)
            {
                progress.cycles = now;
            }
        }
        if running && moved {
            deadline = now.saturating_add(if progress.cycles == 0 {
                shape.patience
            } else {
                TAIL_CYCLES
            });
        }
        cycles.push(cycle);
    }
    (progress.pdi_words, progress.sdi_words) = (feeds[0].taken, feeds[1].taken);
    let complete = progress.cycles > 0 && cycles.len() as u32 == deadline;
    let (code, slots) = recorder.emitter.finish();
    complete.then_some(Tape {
        cycles,
        code,
        slots,
        progress,
    })
}

struct Feed<'a> {
    channel: &'a Channel,
    first_bit: usize,
    words: u32,
    taken: u32,
    offered: bool,
}

impl Feed<'_> {
    fn offer(
        &mut self,
        recorder: &mut Recorder,
        assumptions: &Assumptions,
        cycle: &mut Cycle,
    ) -> Option<()> {
        if std::mem::replace(&mut self.offered, true) {
            return Some(());
        }
        let valid = self.taken < self.words;
        recorder.drive(self.channel.valid, Literal::constant(valid));
        let first = self.first_bit + self.taken as usize * self.channel.data.len();
        for (&net, bit) in self.channel.data.iter().zip(first..) {
            match if valid {
                assumptions.bit(bit)
            } else {
                Some(false)
            } {
                Some(known) => recorder.drive(net, Literal::constant(known)),
                None => cycle.loads.push((recorder.drive_fresh(net)?, bit)),
            }
        }
        Some(())
    }

    fn hand_over(&mut self, recorder: &Recorder) -> Option<bool> {
        let taken = self.taken < self.words && recorder.get(self.channel.ready).known()?;
        self.taken += u32::from(taken);
        self.offered = !taken;
        Some(taken)
    }
}

struct Recorder<'a> {
    circuit: &'a Circuit,
    schedule: &'a Schedule,
    nets: Vec<Literal>,
    /// What each net's gate last read.
    last_inputs: Vec<[Literal; 3]>,
    algebra: Algebra,
    toggles: Toggles,
    emitter: Emitter,
}

impl<'a> Recorder<'a> {
    fn new(circuit: &'a Circuit, schedule: &'a Schedule, state: &[bool]) -> Self {
        let mut nets: Vec<Literal> = state.iter().map(|&bit| Literal::constant(bit)).collect();
        nets.resize(schedule.nets, Literal::FALSE);
        let last_inputs = vec![[Literal::NONE; 3]; nets.len()];
        Self {
            circuit,
            schedule,
            nets,
            last_inputs,
            algebra: Algebra::new(),
            toggles: Toggles::default(),
            emitter: Emitter::new(),
        }
    }

    fn size(&self) -> usize {
        self.algebra.values() + self.emitter.adders()
    }

    fn get(&self, net: Net) -> Literal {
        self.nets[net as usize]
    }

    fn set(&mut self, net: usize, new: Literal) {
        self.emitter.replace(self.nets[net].value(), new.value());
        self.nets[net] = new;
    }

    fn drive(&mut self, input: Net, value: Literal) {
        self.set(staging_net(self.circuit, input), value);
    }

    /// Drives an input with a value that the player supplies, and returns where it must put it.
    fn drive_fresh(&mut self, input: Net) -> Option<super::Slot> {
        let value = self.algebra.new_input();
        self.drive(input, Literal::of(value));
        self.emitter.allocate(value)
    }

    fn clock(&mut self, cycle: &mut Cycle) -> Option<()> {
        for update in &self.schedule.updates {
            let (net, inputs) = (
                update.net as usize,
                update.gate.inputs.map(|net| self.get(net)),
            );
            if std::mem::replace(&mut self.last_inputs[net], inputs) == inputs {
                continue;
            }
            let old = self.nets[net];
            let new = self.algebra.apply(update.gate.op, inputs, old);
            if new == old {
                continue;
            }
            self.set(net, new);
            if let Some(&weight @ 1..) = self.circuit.weights.get(net) {
                self.toggles.add(&self.algebra, old, new, weight);
            }
        }
        cycle.common_toggles = self.toggles.common as u32;
        cycle.steps = self
            .emitter
            .emit(&mut self.algebra.nodes, &mut self.toggles.pairs)?;
        self.algebra.nodes.clear();
        self.algebra.keep_only(|value| self.emitter.is_held(value));
        self.toggles.clear();
        Some(())
    }
}
