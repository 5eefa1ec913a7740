//! Follows secrets, masks and public data through the registers, flags and memory of one lane.
//!
//! Every value has a shadow that says which of its bits could change with each kind of input. The rules err on
//! one side only: a bit that is not marked secret is the same for all secrets that take the same path. So if no
//! branch is marked, all secrets do take the same path.

mod frames;
mod graph;
mod memory;
mod reveal;
mod rules;
mod shadow;
mod sites;
mod tracker;

use std::ops::Range;

pub use self::graph::{Graph, Node, NodeId, Source, Term};
pub use self::shadow::{Class, Origins};
pub use self::sites::{Event, Site, SiteKind, Touch};
use self::tracker::Tracker;
use crate::execute::Stop;
use crate::{Error, Fault, Machine, Run, Step};

/// What is known of a run's inputs, and what to find out.
#[derive(Clone, Debug, Default)]
pub struct Question {
    /// The class of the bytes that the steps write there. All other bytes that they write are constants.
    pub inputs: Vec<(Range<u32>, Class)>,
    /// Arguments that are lengths, each as the number of its call and of its word.
    pub lengths: Vec<(usize, usize)>,
    /// Words of memory that hold lengths when the first call starts, each with its value. They are numbered on.
    pub stored_lengths: Vec<(u32, u32)>,
    /// The harness's own counters, which count as constants when a recorded call starts.
    pub bookkeeping: Vec<Range<u32>>,
    /// Memory that is public once all steps are done.
    pub outputs: Vec<Range<u32>>,
    pub declarations: Declarations,
    /// Values that come from nothing else go into the graph.
    pub symbolic: Origins,
    /// Tests whose outcome is turned round, each as its address and the number of its execution.
    pub forced: Vec<(u32, u64)>,
}

/// What the user has declared public.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    /// Entries of functions. What they and their callees compute is public.
    pub functions: Vec<u32>,
    /// The same for functions that were inlined.
    pub inlined: Vec<Range<u32>>,
    /// The entry of a function whose two arguments name bytes that are public from then on.
    pub marker: Option<u32>,
}

/// What the recorded calls did with their inputs.
pub struct Flow {
    /// Each instruction that ran, in rising order.
    pub instructions: Vec<(u32, Touch)>,
    /// A hash of each way that a test or jump went, with its chain of calls, in rising order.
    pub edges: Vec<u64>,
    pub sites: Vec<Site>,
    /// Each with a hash of its address and its chain of calls.
    pub choices: Vec<(u64, Site)>,
    /// The return addresses of the calls in which a secret was handled.
    pub secret_calls: Vec<u32>,
    /// What the last recorded call returned.
    pub result: Option<Event>,
    /// The return addresses of the calls of `Declarations::marker`.
    pub markers: Vec<u32>,
    pub graph: Graph,
    /// Instructions, in all calls.
    pub executed: u64,
    /// What stopped the run early. All else describes the part before it.
    pub fault: Option<Fault>,
    memory: memory::Memory,
}

impl Flow {
    /// The bits of a byte of RAM that could differ with the secrets, at the end of the run.
    pub fn secret_bits(&self, address: u32) -> u8 {
        self.memory.get(address).shadow(0).bits[Class::Secret as usize] as u8
    }
}

impl Machine {
    pub fn follow(&self, steps: &[Step], question: &Question) -> Result<Flow, Error> {
        self.check(1, steps)?;
        if question.outputs.is_empty() {
            let (first, fault) = self.track(steps, question, question.symbolic, Vec::new());
            if !first.called_marker() {
                return Ok(first.into_flow(fault));
            }
        }
        // A value is public from where it is computed, which shows only once it has been given away.
        let revealed = self
            .track(steps, question, Origins::ALL, Vec::new())
            .0
            .revealed();
        let (last, fault) = self.track(steps, question, question.symbolic, revealed);
        Ok(last.into_flow(fault))
    }

    fn track<'a>(
        &self,
        steps: &'a [Step],
        question: &'a Question,
        symbolic: Origins,
        revealed: Vec<reveal::Revealed>,
    ) -> (Tracker<'a>, Option<Fault>) {
        let tracker = Tracker::new(self, steps, question, symbolic, revealed);
        let mut group = self.group(0..1, tracker);
        let fault = match group.follow(steps, &mut Run::zeros(self.core(), steps, 1), 0) {
            Ok(()) => None,
            Err(Stop::Fault(fault)) => Some(*fault),
            Err(_) => unreachable!("one lane cannot disagree, and only a stepper pauses"),
        };
        (group.probe, fault)
    }
}
