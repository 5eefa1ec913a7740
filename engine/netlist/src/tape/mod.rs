//! The fast path: one operation's worth of cycles, with all that is the same in every trace done in advance.
//!
//! In a campaign the instructions and headers are the same in every trace, and so, in most cores, is the whole
//! controller. Simulating the operation once with symbols for the data settles the handshakes, the counters
//! and every multiplexer's choice, and shows which nets stay still. What is left for the 512 lanes is a tape
//! of the gates that combine data with data, and of the pairs of values that replace each other on some net.
//! The samples are exactly those of the general simulator, which takes over if a handshake depends on data.

mod algebra;
mod assumptions;
mod emit;
mod fingerprint;
mod play;
mod record;
mod slots;
mod toggles;

use std::cell::OnceCell;
use std::sync::{Arc, Mutex, PoisonError};

pub use play::Play;

use crate::adder::ADDENDS;
use crate::circuit::Circuit;
use crate::run::{Job, Progress};
use crate::schedule::Schedule;
use crate::word::LANES;
use assumptions::Assumptions;
use slots::{Slot, Slots};

const KEPT_TAPES: usize = 3;
/// A tape takes longer to make than the general simulator takes for so many words of traces.
const WORDS_WITHOUT_TAPE: usize = 4;

/// A cycle has a counter for the toggles that are added, and then one for those that are subtracted.
const COUNTER_PLANES: usize = 32;

/// Some gates, and then some adders. Neither has kinds, since a choice per step is never predicted.
#[derive(Clone, Copy, Debug)]
struct Step {
    gates: u32,
    adders: u32,
}

/// Adds the differences of eight pairs of words to three planes of a counter.
#[derive(Clone, Copy, Debug)]
struct Adder {
    pairs: [Slots; ADDENDS / 2],
    carry: Slot,
    lowest_plane: u8,
}

/// The work of all cycles, end to end, so that it can be fetched ahead of its use.
#[derive(Debug, Default)]
struct Code {
    steps: Vec<Step>,
    /// Three inputs and the output.
    gates: Vec<Slots>,
    adders: Vec<Adder>,
}

#[derive(Debug, Default)]
struct Cycle {
    /// Each is a slot and the bit of the inputs, `pdi` then `sdi`, that it takes.
    loads: Vec<(Slot, usize)>,
    /// Where a fresh `rdi` word goes.
    random: Vec<Slot>,
    /// The next bits of the output, and whether each is inverted.
    stores: Vec<(Slot, bool)>,
    steps: usize,
    /// The weighted toggles that every trace has.
    common_toggles: u32,
}

/// Every slot in it is below `slots`.
pub struct Tape {
    cycles: Vec<Cycle>,
    code: Code,
    slots: usize,
    progress: Progress,
}

struct Entry {
    assumptions: Assumptions,
    /// Words of traces that were asked for.
    words: usize,
    /// Set once the recording was tried.
    tape: OnceCell<Option<Arc<Tape>>>,
}

/// The latest kinds of job.
#[derive(Default)]
pub struct Shelf(Mutex<Vec<Entry>>);

impl Shelf {
    /// Unless it is wanted `at_once`, a tape is made only when enough traces have asked for it.
    pub fn tape(
        &self,
        circuit: &Circuit,
        schedule: &Schedule,
        state_in_reset: &[bool],
        job: &Job,
        at_once: bool,
    ) -> Option<Arc<Tape>> {
        let mut entry = Entry {
            assumptions: Assumptions::of(job)?,
            words: 0,
            tape: OnceCell::new(),
        };
        let mut shelf = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = shelf
            .iter()
            .position(|old| old.assumptions.same_shape(&entry.assumptions))
        {
            // Bits that were equal by chance are given up, so that a few jobs lead to a tape that fits all.
            let old = shelf.remove(index);
            entry.assumptions.keep_common(&old.assumptions);
            if entry.assumptions == old.assumptions {
                entry = old;
            }
        }
        entry.words += job.output_words.len().div_ceil(LANES);
        let record =
            || record::record(circuit, schedule, state_in_reset, &entry.assumptions).map(Arc::new);
        if at_once || entry.words > WORDS_WITHOUT_TAPE {
            entry.tape.get_or_init(record);
        }
        let tape = entry.tape.get().cloned().flatten();
        shelf.truncate(KEPT_TAPES - 1);
        shelf.insert(0, entry);
        tape
    }
}
