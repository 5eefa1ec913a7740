//! The probe that keeps a shadow beside every register, flag and byte of one lane.

mod accesses;
mod choices;
mod registers;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::frames::Frames;
use super::graph::{Graph, NodeId, Source};
use super::memory::{Cell, Memory};
use super::reveal::{self, Revealed};
use super::shadow::{Origins, Shadow, Tracked};
use super::sites::{Comparison, Event, Site, SiteKind, Touch};
use super::{Flow, Question};
use crate::micro::{Micro, Place, Slot};
use crate::pool::Slots;
use crate::probes::stack::combine;
use crate::probes::{Probe, Test};
use crate::{Call, Core, Fault, Machine, RegionKind, Step};

pub struct Tracker<'a> {
    core: Core,
    question: &'a Question,
    calls: Vec<&'a Call>,
    slots: Box<[Shadow; 256]>,
    memory: Memory,
    graph: Graph,
    frames: Frames<'a>,
    /// Counts results. Runs of the same steps agree on it.
    moment: u32,
    /// What an earlier run found to be public, the latest first.
    revealed: Vec<Revealed>,
    /// The bits that this run has declared public.
    declared: Vec<(NodeId, u32, Origins)>,
    markers: BTreeSet<u32>,
    recording: bool,
    recorded_calls_left: usize,
    has_wait_states: bool,
    present: Present,
    block: Block,
    executed: u64,
    instructions: FxHashMap<u32, Touch>,
    edges: FxHashSet<u64>,
    secret_contexts: FxHashSet<u64>,
    secret_calls: BTreeSet<u32>,
    sites: FxHashMap<(u32, SiteKind, bool), Site>,
    choices: FxHashMap<u64, Site>,
    result: Option<Event>,
}

/// The instruction that is running.
#[derive(Default)]
struct Present {
    address: u32,
    /// None if its condition failed.
    touch: Option<Touch>,
    /// Its IT condition, and the outcome for which it has an effect.
    condition: Option<(Tracked, bool)>,
    comparison: Comparison,
    /// The address of its IT instruction.
    block: Option<u32>,
    is_marker: bool,
}

/// The last IT block. If one of its instructions is as good as a branch, the path tells the condition. Then the
/// others have selected nothing, which matters when they move the stack pointer before a return.
#[derive(Default)]
struct Block {
    address: u32,
    has_branched: bool,
    /// The registers that were selected so far, each with the shadow of the value that it got.
    chosen: Vec<(Slot, Shadow)>,
}

impl<'a> Tracker<'a> {
    pub fn new(
        machine: &Machine,
        steps: &'a [Step],
        question: &'a Question,
        symbolic: Origins,
        revealed: Vec<Revealed>,
    ) -> Self {
        let calls = steps.iter().filter_map(|step| match step {
            Step::Call(call) => Some(call),
            _ => None,
        });
        let calls: Vec<_> = calls.collect();
        Self {
            core: machine.core(),
            question,
            recorded_calls_left: calls.iter().filter(|call| call.record).count(),
            calls,
            slots: Box::new([Shadow::default(); 256]),
            memory: Memory::new(Arc::clone(&machine.image)),
            graph: Graph::new(symbolic),
            frames: Frames::new(&question.declarations),
            moment: 0,
            revealed,
            declared: Vec::new(),
            markers: BTreeSet::new(),
            recording: false,
            has_wait_states: machine.wait_states != 0,
            present: Present::default(),
            block: Block::default(),
            executed: 0,
            instructions: FxHashMap::default(),
            edges: FxHashSet::default(),
            secret_contexts: FxHashSet::default(),
            secret_calls: BTreeSet::new(),
            sites: FxHashMap::default(),
            choices: FxHashMap::default(),
            result: None,
        }
    }

    pub fn called_marker(&self) -> bool {
        !self.markers.is_empty()
    }

    /// Needs a graph of all values.
    pub fn revealed(mut self) -> Vec<Revealed> {
        for address in self.question.outputs.iter().flat_map(Clone::clone) {
            if let Some((node, byte)) = self.memory.get(address).part {
                self.declared
                    .push((node, 0xff << (8 * byte), Origins::OUTPUT));
            }
        }
        reveal::trace_back(&self.graph, &self.declared)
    }

    pub fn into_flow(mut self, fault: Option<Fault>) -> Flow {
        self.end_instruction();
        let mut instructions: Vec<_> = self.instructions.into_iter().collect();
        instructions.sort_unstable_by_key(|&(address, _)| address);
        let mut sites: Vec<_> = self.sites.into_values().collect();
        sites.sort_unstable_by_key(|site| (site.address, site.kind, site.recorded));
        let mut choices: Vec<_> = self.choices.into_iter().collect();
        choices.sort_unstable_by_key(|(key, site)| (site.address, *key));
        let mut edges: Vec<_> = self.edges.into_iter().collect();
        edges.sort_unstable();
        Flow {
            instructions,
            edges,
            sites,
            choices,
            secret_calls: self.secret_calls.into_iter().collect(),
            result: self.result,
            markers: self.markers.into_iter().collect(),
            graph: self.graph,
            executed: self.executed,
            fault,
            memory: self.memory,
        }
    }

    #[inline]
    fn end_instruction(&mut self) {
        if let Some(touch) = self.present.touch.take() {
            let all = self.instructions.entry(self.present.address).or_default();
            all.handled |= touch.handled;
            all.replaced |= touch.replaced;
            all.undeclared |= touch.undeclared;
            let stack = &self.frames.stack;
            if touch.handled.meets(Origins::SECRET) && self.secret_contexts.insert(stack.context())
            {
                self.secret_calls.extend(stack.return_addresses());
            }
        }
    }

    #[inline]
    fn touch(&mut self, handled: Origins, replaced: Origins) {
        if let Some(touch) = &mut self.present.touch {
            touch.handled |= handled;
            touch.replaced |= replaced;
        }
    }

    /// Notes that a value reached a site of this instruction. Returns how many did before it.
    fn reach(&mut self, kind: SiteKind, mut word: Tracked, outcome: Option<u32>) -> Option<u64> {
        if self.frames.declared {
            word.shadow.reveal(u32::MAX, Origins::DECLARED);
        }
        // What an earlier call leaves behind could depend on its path, in ways that no shadow shows.
        let taints_later_calls = self.recorded_calls_left > 0
            && word.shadow.origins.meets(Origins::SECRET)
            && matches!(kind, SiteKind::Branch | SiteKind::Jump | SiteKind::Escape);
        let sharing_turns_on_length = self.recorded_calls_left > 0
            && word.shadow.unknown() == 0
            && word.shadow.origins.meets(Origins::LENGTH)
            && matches!(kind, SiteKind::Branch | SiteKind::Condition);
        if !self.recording && !taints_later_calls && !sharing_turns_on_length {
            return None;
        }
        let (address, recorded) = (self.present.address, self.recording);
        let site = self.sites.entry((address, kind, recorded));
        let site = site.or_insert_with(|| Site::new(kind, address, recorded));
        site.block = self.present.block.unwrap_or(site.block);
        let is_first_secret =
            site.secret_executions == 0 && word.shadow.origins.meets(Origins::SECRET);
        if site.executions == 0 || is_first_secret {
            site.callers = self.frames.stack.return_addresses();
        }
        site.add(
            Event::new(self.moment, &word),
            outcome,
            self.present.comparison,
        );
        Some(site.executions - 1)
    }

    /// The calls before the recorded one share its inputs, and a mistake on one of their paths shows in it.
    fn add_edge(&mut self, way: u32) {
        if self.recording || self.recorded_calls_left > 0 {
            let edge = u64::from(self.present.address) << 32 | u64::from(way);
            self.edges
                .insert(combine(self.frames.stack.context(), edge));
        }
    }

    fn mark_arguments(&mut self, number: usize) {
        let call = self.calls[number];
        let registers = self.core.argument_registers();
        let (stacked, stack_pointer) = call.stacked(self.core);
        for offset in 0..4 * stacked.len() as u32 {
            *self.memory.get_mut(stack_pointer + offset) = Cell::default();
        }
        for (entry, &(of_call, index)) in (0..).zip(&self.question.lengths) {
            let Some(argument) = call.arguments.get(index).filter(|_| of_call == number) else {
                continue;
            };
            let length = self.length(entry, argument.get(0));
            match index.checked_sub(registers.len()) {
                None => self.slots[usize::from(registers.start) + index] = length.shadow,
                Some(word) => self.put(stack_pointer + 4 * word as u32, 4, &length.shadow),
            }
        }
    }

    fn mark_stored_lengths(&mut self) {
        let first = self.question.lengths.len() as u32;
        for (entry, &(address, value)) in (first..).zip(&self.question.stored_lengths) {
            let length = self.length(entry, value);
            self.put(address, 4, &length.shadow);
        }
    }

    fn length(&mut self, entry: u32, value: u32) -> Tracked {
        let shadow = Shadow::new([0; 3], Origins::LENGTH);
        let mut length = Tracked { value, shadow };
        self.graph
            .note(&mut length, self.moment, || Source::Length(entry));
        length
    }

    /// The program has called the marker with a pointer and a length.
    fn declare(&mut self, rows: &Slots) {
        let first = self.core.argument_registers().start;
        let (start, length) = (rows.first(first), rows.first(first + 1));
        self.markers
            .insert(rows.first(self.core.link_register()) & !1);
        if self.memory.kind(start) != Some(RegionKind::Ram)
            || !self.memory.in_one_area(start, length.into())
        {
            return;
        }
        for address in (0..length).map(|offset| start + offset) {
            let cell = self.memory.get_mut(address);
            let (part, mut shadow) = (cell.part, cell.shadow(0));
            shadow.reveal(0xff, Origins::DECLARED);
            *cell = Cell::byte_of(&shadow, 0);
            cell.part = part;
            self.declared
                .extend(part.map(|(node, byte)| (node, 0xff << (8 * byte), Origins::DECLARED)));
        }
    }
}

impl Probe for Tracker<'_> {
    const FOLLOWS: bool = true;

    fn select(&self, _lanes: &[usize]) -> Self {
        unreachable!("one lane cannot disagree")
    }

    fn written(&mut self, start: u32, bytes: &[u8]) {
        for (address, &byte) in (start..=u32::MAX).zip(bytes) {
            let mut inputs = self.question.inputs.iter();
            let input = inputs.find(|(range, _)| range.contains(&address));
            let mut word = Tracked {
                value: byte.into(),
                shadow: input
                    .map_or_else(Shadow::default, |&(_, class)| Shadow::of_class(class, 0xff)),
            };
            self.graph
                .note(&mut word, self.moment, || Source::Input(address));
            self.put(address, 1, &word.shadow);
        }
    }

    fn begin_call(&mut self, number: usize, recorded: bool) {
        self.recording = recorded;
        self.recorded_calls_left -= usize::from(recorded);
        self.slots.fill(Shadow::default());
        self.frames = Frames::new(&self.question.declarations);
        self.mark_arguments(number);
        if number == 0 {
            self.mark_stored_lengths();
        }
        for address in self
            .question
            .bookkeeping
            .iter()
            .filter(|_| recorded)
            .flat_map(Clone::clone)
        {
            *self.memory.get_mut(address) = Cell::default();
        }
    }

    #[inline]
    fn begin_instruction(&mut self, address: u32) {
        self.end_instruction();
        self.executed += 1;
        self.frames.arrive(address);
        self.present = Present {
            address,
            touch: self.recording.then(|| Touch {
                undeclared: !self.frames.declared,
                ..Touch::default()
            }),
            condition: None,
            block: None,
            comparison: Comparison::default(),
            is_marker: Some(address) == self.question.declarations.marker,
        };
        if self.memory.kind(address) == Some(RegionKind::Ram) {
            self.check_code();
        }
    }

    fn called(&mut self, return_address: u32) {
        self.add_edge(return_address);
        self.frames.called(return_address);
    }

    fn jumped(&mut self, address: u32) {
        self.frames.jumped(address);
    }

    #[inline]
    fn before(&mut self, micro: &Micro, rows: &Slots) {
        if std::mem::take(&mut self.present.is_marker) {
            self.declare(rows);
        }
        self.step(micro, rows);
    }

    #[inline]
    fn loaded(&mut self, to: Slot, place: Place, signed: bool, rows: &Slots) {
        self.load(to, place, signed, rows);
    }

    fn overrules(&mut self, test: Test, rows: &Slots) -> bool {
        let mut word = self.word(test.row, rows);
        let holds = (word.value & 1 == 1) == test.expected;
        let kind = if test.branches {
            SiteKind::Branch
        } else {
            SiteKind::Condition
        };
        self.present.block = test.guards.then_some(self.block.address);
        let execution = self.reach(kind, word, Some(holds.into()));
        let forced = self.recording
            && execution.is_some_and(|execution| {
                let here = (self.present.address, execution);
                self.question.forced.contains(&here)
            });
        // A condition on data is a way to compute, and a branch on masks goes both ways in any campaign.
        if word.shadow.unknown() == 0 || test.branches && !word.shadow.origins.meets(Origins::MASK)
        {
            self.add_edge((holds != forced).into());
        } else {
            self.note_choice(&word, true);
        }
        if forced {
            word = Tracked::constant(!word.value);
        }
        if test.guards && holds == forced {
            self.present.touch = None;
        }
        if test.guards && test.branches {
            self.block.has_branched = true;
            for (register, shadow) in self.block.chosen.drain(..) {
                self.slots[usize::from(register)] = shadow;
            }
        } else if test.guards {
            if self.block.has_branched {
                word = Tracked::constant(word.value);
            }
            self.present.condition = Some((word, test.expected));
        }
        forced
    }
}
