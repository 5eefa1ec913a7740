//! Drops micro-operations whose results nothing reads: most flags, and all that only feeds unwatched buses.

use crate::micro::{Instruction, Micro, Slot, Value, slot};

const FLAGS: [Slot; 4] = [slot::N, slot::Z, slot::C, slot::V];

/// The flags that the following instructions, run in order, overwrite before anything can read them.
pub fn dead_flags(following: impl Iterator<Item = Instruction>) -> Vec<Slot> {
    let (mut undecided, mut dead) = (FLAGS.to_vec(), Vec::new());
    for micro in following.flat_map(|instruction| instruction.micros) {
        if undecided.is_empty() || may_leave(&micro) {
            break;
        }
        let inputs = inputs(&micro);
        undecided.retain(|flag| !inputs.contains(flag));
        if let Micro::Compute { to, .. } = micro {
            dead.extend(undecided.extract_if(.., |flag| *flag == to));
        }
    }
    dead
}

/// The micro-operations that matter if the given flags do not.
pub fn needed<'a>(
    micros: impl DoubleEndedIterator<Item = &'a Micro>,
    dead_flags: &[Slot],
) -> Vec<Micro> {
    let mut live: [bool; 256] = std::array::from_fn(|index| {
        (index as Slot) < slot::TEMPORARY && !dead_flags.contains(&(index as Slot))
    });
    let mut kept = Vec::new();
    for micro in micros.rev() {
        if matches!(*micro, Micro::Compute { to, .. } if !live[usize::from(to)]) {
            continue;
        }
        for input in inputs(micro) {
            live[usize::from(input)] = true;
        }
        kept.push(micro.clone());
    }
    kept.reverse();
    kept
}

/// Whether the next thing to run may be something other than what follows in memory.
pub fn may_leave(micro: &Micro) -> bool {
    matches!(
        micro,
        Micro::ContinueIf { .. } | Micro::Jump { .. } | Micro::IfThen(_) | Micro::Unsupported
    )
}

fn inputs(micro: &Micro) -> Vec<Slot> {
    match *micro {
        Micro::Compute {
            a,
            b: Value::Row(b),
            c,
            ..
        } => vec![a, b, c],
        Micro::Compute { a, c, .. } => vec![a, c],
        Micro::PerLane(ref operation) => operation.inputs.clone(),

        Micro::Load { place, .. } => vec![place.base],
        Micro::Store { from, place } => vec![from, place.base],
        Micro::Drive { from: row, .. }
        | Micro::Write { from: row, .. }
        | Micro::Delay(row)
        | Micro::TimingOperand(row)
        | Micro::ContinueIf { test: row, .. }
        | Micro::Jump {
            target: Value::Row(row),
            ..
        } => vec![row],
        Micro::Tick(_)
        | Micro::AddressPhase { .. }
        | Micro::Jump { .. }
        | Micro::IfThen(_)
        | Micro::CheckStack
        | Micro::ReadCycles { .. }
        | Micro::Unsupported => Vec::new(),
    }
}
