//! The order in which one clock cycle updates the nets, in place.
//!
//! Past the circuit's nets lie one staging net for each input, where the driver puts the next value, and
//! then the copies that break rings of flip-flops.

use crate::Error;
use crate::circuit::{CONSTANTS, Circuit, Gate, Net, Op};

pub const MAX_UPDATES: usize = 20_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Update {
    pub net: Net,
    pub gate: Gate,
}

pub struct Schedule {
    pub updates: Vec<Update>,
    pub nets: usize,
}

pub fn staging_net(circuit: &Circuit, input: Net) -> usize {
    circuit.nets() + input as usize - CONSTANTS
}

impl Schedule {
    /// Every gate once, straight to its final value.
    pub fn zero_delay(circuit: &Circuit) -> Self {
        let mut schedule = Self::clock_edge(circuit);
        let gates = circuit.gates.iter().zip(circuit.first_gate() as Net..);
        schedule
            .updates
            .extend(gates.map(|(&gate, net)| Update { net, gate }));
        schedule
    }

    /// Every gate at each time at which a change can reach it, one time unit after its inputs.
    pub fn unit_delay(circuit: &Circuit) -> Result<Self, Error> {
        let mut readers = vec![Vec::new(); circuit.nets()];
        for (gate, own) in circuit.gates.iter().zip(circuit.first_gate()..) {
            gate.inputs
                .iter()
                .for_each(|&net| readers[net as usize].push(own));
        }
        let mut schedule = Self::clock_edge(circuit);
        let mut changing: Vec<usize> = (CONSTANTS..circuit.first_gate()).collect();
        while !changing.is_empty() {
            changing = changing
                .iter()
                .flat_map(|&net| &readers[net])
                .copied()
                .collect();
            // Readers have higher numbers, so going down lets each see its inputs as they were a unit ago.
            changing.sort_unstable_by(|a, b| b.cmp(a));
            changing.dedup();
            let update = |&net: &usize| Update {
                net: net as Net,
                gate: circuit.gates[net - circuit.first_gate()],
            };
            schedule.updates.extend(changing.iter().map(update));
            if schedule.updates.len() > MAX_UPDATES {
                return Err(Error::TooLarge(MAX_UPDATES));
            }
        }
        Ok(schedule)
    }

    /// The flip-flops, each after all that read it directly, and then the inputs.
    fn clock_edge(circuit: &Circuit) -> Self {
        let first = circuit.first_flip_flop();
        let cells = circuit.flip_flops.iter().zip(first as Net..);
        let gates: Vec<Gate> = cells.map(|(cell, own)| cell.as_gate(own)).collect();
        let others_read = |cell: usize| {
            let indices = gates[cell]
                .inputs
                .map(|net| (net as usize).wrapping_sub(first));
            let count = gates.len();
            indices
                .into_iter()
                .filter(move |&other| other < count && other != cell)
        };
        let mut readers_left = vec![0; gates.len()];
        (0..gates.len())
            .flat_map(others_read)
            .for_each(|cell| readers_left[cell] += 1);

        let mut schedule = Self {
            updates: Vec::new(),
            nets: circuit.nets() + circuit.inputs,
        };
        let mut old_value: Vec<Net> = (0..circuit.nets() as Net).collect();
        let mut queued: Vec<bool> = readers_left.iter().map(|&count| count == 0).collect();
        let mut ready: Vec<usize> = (0..gates.len()).filter(|&cell| queued[cell]).collect();
        let mut candidates = 0..gates.len();
        loop {
            if ready.is_empty() {
                let Some(cell) = candidates.find(|&cell| !queued[cell]) else {
                    break;
                };
                old_value[first + cell] = schedule.nets as Net;
                schedule.copy(schedule.nets, first + cell);
                schedule.nets += 1;
                queued[cell] = true;
                ready.push(cell);
            }
            ready.sort_by_key(|&cell| (gates[cell].op, cell));
            for cell in std::mem::take(&mut ready) {
                let inputs = gates[cell].inputs.map(|net| old_value[net as usize]);
                schedule.updates.push(Update {
                    net: (first + cell) as Net,
                    gate: Gate {
                        inputs,
                        ..gates[cell]
                    },
                });
                for other in others_read(cell) {
                    readers_left[other] -= 1;
                    if readers_left[other] == 0 && !std::mem::replace(&mut queued[other], true) {
                        ready.push(other);
                    }
                }
            }
        }
        for input in CONSTANTS..first {
            schedule.copy(input, staging_net(circuit, input as Net));
        }
        schedule
    }

    fn copy(&mut self, to: usize, from: usize) {
        self.updates.push(Update {
            net: to as Net,
            gate: Gate {
                op: Op::Copy,
                inputs: [from as Net, 0, 0],
            },
        });
    }
}
