//! The places where a value decides what runs, or for how long.

use super::NodeId;
use super::shadow::{Origins, Tracked};

const MOST_EVENTS: usize = 4096;
const MOST_OUTCOMES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SiteKind {
    /// A conditional branch, or an instruction in an IT block whose time depends on the condition.
    Branch,
    /// An instruction in an IT block that takes one cycle either way.
    Condition,
    /// A jump to a computed address, or code that was computed.
    Jump,
    Address,
    VariableTime,
    /// A store whose secret address has no useful bound, so that any memory may now hold the secret.
    Escape,
    /// A result of lengths or public data alone. It may stand for a branch that the compiler took out.
    Choice,
}

impl SiteKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Branch => "branch",
            Self::Condition => "condition",
            Self::Jump => "jump",
            Self::Address => "address",
            Self::VariableTime => "variable-time",
            Self::Escape => "escape",
            Self::Choice => "choice",
        }
    }
}

/// What an instruction did with secrets, in any of its executions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Touch {
    /// What its operands, and the data that it loaded or stored, depend on.
    pub handled: Origins,
    /// The same for what it replaced in a register, in memory or on a bus.
    pub replaced: Origins,
    /// Whether it ever ran outside the functions that were declared public.
    pub undeclared: bool,
}

/// The two values behind a test.
#[derive(Clone, Copy, Default)]
pub(super) struct Comparison {
    pub distance: u32,
    pub is_equality: bool,
}

/// One value that reached a site.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub moment: u32,
    pub node: Option<NodeId>,
    pub value: u32,
    pub origins: Origins,
}

impl Event {
    pub(super) fn new(moment: u32, word: &Tracked) -> Self {
        Self {
            moment,
            node: word.shadow.node,
            value: word.value,
            origins: word.shadow.origins,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Site {
    pub kind: SiteKind,
    pub address: u32,
    /// The address of its IT instruction, or else its own. The tests of one block must be forced together.
    pub block: u32,
    /// False for the calls that come before the recorded one. Of those, only decisions on secrets or lengths are kept.
    pub recorded: bool,
    /// The return addresses, outermost first, when it first met a secret, or else when it first ran.
    pub callers: Vec<u32>,
    pub origins: Origins,
    /// Executions that were seen. That is all of them for a branch or a condition.
    pub executions: u64,
    pub secret_executions: u64,
    /// For a test, 1 if it held and 0 if not. For a jump, its targets.
    pub outcomes: Vec<u32>,
    /// For a test, the least difference of the two values compared.
    pub closest: u32,
    /// For a test of equality, the greatest. It grows with a counter that may wrap round.
    pub farthest: u32,
    /// The execution that is best turned round: the first that depends on an input, or else the closest.
    pub pivot: u64,
    /// The first executions that have a node.
    pub events: Vec<Event>,
}

impl Site {
    pub(super) fn new(kind: SiteKind, address: u32, recorded: bool) -> Self {
        Self {
            kind,
            address,
            block: address,
            recorded,
            callers: Vec::new(),
            origins: Origins::NONE,
            executions: 0,
            secret_executions: 0,
            outcomes: Vec::new(),
            closest: u32::MAX,
            farthest: 0,
            pivot: 0,
            events: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, event: Event, outcome: Option<u32>, comparison: Comparison) {
        let distance = comparison.distance;
        if comparison.is_equality {
            self.farthest = self.farthest.max(distance);
        }
        if self.origins == Origins::NONE
            && (event.origins != Origins::NONE || distance < self.closest)
        {
            self.pivot = self.executions;
        }
        self.closest = self.closest.min(distance);
        self.origins |= event.origins;
        self.executions += 1;
        self.secret_executions += u64::from(event.origins.meets(Origins::SECRET));
        if let Some(outcome) = outcome
            && !self.outcomes.contains(&outcome)
            && self.outcomes.len() < MOST_OUTCOMES
        {
            self.outcomes.push(outcome);
        }
        if event.node.is_some() && self.events.len() < MOST_EVENTS {
            self.events.push(event);
        }
    }
}
