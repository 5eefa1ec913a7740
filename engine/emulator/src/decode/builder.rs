//! Collects the micro-operations of one instruction.

use std::sync::Arc;

use crate::kernels::Op;
use crate::micro::{Class, Instruction, JumpKind, Micro, PerLane, Place, Slot, Value, latch, slot};
use crate::{Component, Core};

pub const ZERO: Value = Value::Constant(0);

pub struct Builder {
    pub core: Core,
    pub address: u32,
    pub in_it_block: bool,
    instruction: Instruction,
    next_temporary: Slot,
    /// Set when the instruction names the program counter as an ordinary destination.
    refused: bool,
}

impl Builder {
    pub fn new(core: Core, address: u32, size: u8, in_it_block: bool) -> Self {
        let instruction = Instruction {
            size,
            ..Instruction::default()
        };
        Self {
            core,
            address,
            in_it_block,
            instruction,
            next_temporary: slot::TEMPORARY,
            refused: false,
        }
    }

    pub fn finish(mut self, supported: bool) -> Instruction {
        if !supported || self.refused {
            self.instruction.micros = vec![Micro::Unsupported];
            self.instruction.class = Class::Other;
        }
        self.instruction
    }

    pub fn is_wide(&self) -> bool {
        self.instruction.size == 4
    }

    pub fn next_address(&self) -> u32 {
        self.address.wrapping_add(self.instruction.size.into())
    }

    pub fn push(&mut self, micro: Micro) {
        let simple = matches!(
            micro,
            Micro::Compute { .. }
                | Micro::PerLane(_)
                | Micro::Drive { .. }
                | Micro::Write { .. }
                | Micro::CheckStack
        );
        if !simple {
            self.instruction.class = Class::Other;
        }
        self.instruction.micros.push(micro);
    }

    /// Lets the next access overlap this one. Call it last.
    pub fn mark_single_load(&mut self) {
        self.instruction.class = Class::SingleLoad;
    }

    pub fn temporary(&mut self) -> Slot {
        let next = self
            .next_temporary
            .checked_add(1)
            .expect("no instruction needs so many temporaries");
        std::mem::replace(&mut self.next_temporary, next)
    }

    /// An integer register as a source. It stays a reference: see `snapshot`.
    pub fn register(&self, number: u32) -> Value {
        match (self.core.is_arm(), number) {
            (true, 15) => self.address.wrapping_add(4).into(),
            (false, 0) => ZERO,
            _ => Value::Row(number as Slot),
        }
    }

    /// A register as part of an address.
    pub fn address_register(&mut self, number: u32) -> Value {
        self.instruction.address_registers |= 1 << number;
        self.register(number)
    }

    pub fn row(&mut self, value: Value) -> Slot {
        match value {
            Value::Row(row) => row,
            ZERO => slot::ZERO,
            Value::Constant(_) => {
                let to = self.temporary();
                self.set(to, value);
                to
            }
        }
    }

    /// A copy that later writes to a register do not change.
    pub fn snapshot(&mut self, value: Value) -> Value {
        if matches!(value, Value::Row(..slot::TEMPORARY)) {
            self.op(Op::Second, ZERO, value)
        } else {
            value
        }
    }

    pub fn op(&mut self, op: Op, a: impl Into<Value>, b: impl Into<Value>) -> Value {
        self.op3(op, a, b, ZERO)
    }

    pub fn op3(
        &mut self,
        op: Op,
        a: impl Into<Value>,
        b: impl Into<Value>,
        c: impl Into<Value>,
    ) -> Value {
        match (a.into(), b.into(), c.into()) {
            (Value::Constant(a), Value::Constant(b), Value::Constant(c)) => {
                op.apply(a, b, c).into()
            }
            (a, b, c) => {
                let to = self.temporary();
                self.compute(to, op, a, b, c);
                Value::Row(to)
            }
        }
    }

    /// Computes straight into a row that does not leak, such as a flag.
    pub fn compute(&mut self, to: Slot, op: Op, a: Value, b: Value, c: Value) {
        let (a, c) = (self.row(a), self.row(c));
        self.push(Micro::Compute { op, to, a, b, c });
    }

    pub fn set(&mut self, to: Slot, value: Value) {
        self.compute(to, Op::Second, ZERO, value, ZERO);
    }

    /// Applies a function to each lane's inputs; its result is cut into `words` words, the lowest first.
    pub fn per_lane(
        &mut self,
        inputs: &[Value],
        words: usize,
        function: impl Fn(&[u32]) -> u128 + Send + Sync + 'static,
    ) -> Vec<Value> {
        let inputs = inputs.iter().map(|&input| self.row(input)).collect();
        let outputs = self.next_temporary..(0..words).fold(0, |_, _| self.temporary() + 1);
        self.push(Micro::PerLane(Box::new(PerLane {
            function: Arc::new(function),
            inputs,
            outputs: outputs.clone(),
        })));
        outputs.map(Value::Row).collect()
    }

    /// `per_lane` for a result of one word.
    pub fn map(
        &mut self,
        inputs: &[Value],
        function: impl Fn(&[u32]) -> u32 + Send + Sync + 'static,
    ) -> Value {
        self.per_lane(inputs, 1, move |words| function(words).into())[0]
    }

    pub fn drive(&mut self, component: Component, value: Value) {
        let from = self.row(value);
        self.push(Micro::Drive {
            component,
            latch: latch(component),
            from,
        });
    }

    pub fn ports(&mut self, a: Value, b: Value) {
        self.drive(Component::PortA, a);
        self.drive(Component::PortB, b);
    }

    /// Sends a computed value over the result bus to a register.
    pub fn result(&mut self, register: u32, value: Value) {
        let value = Value::Row(self.row(value));
        self.drive(Component::ResultBus, value);
        self.write(register, value);
    }

    /// Writes a register that a following address may have to wait for.
    pub fn write(&mut self, register: u32, value: Value) {
        self.instruction.results |= 1u32.checked_shl(register).unwrap_or(0);
        self.write_back(register, value);
    }

    /// Writes a register from the address unit, which nothing waits for.
    pub fn write_back(&mut self, register: u32, mut value: Value) {
        let register = register as Slot;
        match (self.core.is_arm(), register) {
            (true, 15) => return self.refused = true,
            (false, 0) => return,
            (true, 13) if self.core.is_cortex_m() => value = self.op(Op::And, value, !3),
            _ if value == Value::Row(register) => value = self.snapshot(value),
            _ => {}
        }
        let from = self.row(value);
        self.push(Micro::Write { register, from });
        if register == self.core.stack_pointer() {
            self.push(Micro::CheckStack);
        }
    }

    pub fn tick(&mut self, cycles: u8) {
        if cycles > 0 {
            self.push(Micro::Tick(cycles));
        }
    }

    /// Takes as many more cycles as `cycles` says, and marks the operands that decide it on a real core.
    pub fn variable_delay(&mut self, cycles: Value, operands: &[Value]) {
        for &operand in operands {
            let row = self.row(operand);
            self.push(Micro::TimingOperand(row));
        }
        let row = self.row(cycles);
        self.push(Micro::Delay(row));
    }

    /// An operand that needs no more alignment than the core demands of a plain access.
    pub fn place(&self, base: Value, offset: u32, size: u8) -> Place {
        let alignment = if self.core.allows_unaligned() {
            1
        } else {
            size
        };
        match base {
            Value::Row(base) => Place {
                base,
                offset,
                size,
                alignment,
            },
            Value::Constant(base) => Place {
                base: slot::ZERO,
                offset: base.wrapping_add(offset),
                size,
                alignment,
            },
        }
    }

    pub fn aligned_place(&self, base: Value, offset: u32, size: u8) -> Place {
        Place {
            alignment: size,
            ..self.place(base, offset, size)
        }
    }

    pub fn load(&mut self, place: Place, signed: bool) -> Value {
        let to = self.temporary();
        self.push(Micro::Load { to, place, signed });
        Value::Row(to)
    }

    /// The data crosses port B on its way to memory.
    pub fn store(&mut self, place: Place, value: Value) {
        let from = self.row(value);
        self.drive(Component::PortB, Value::Row(from));
        self.push(Micro::Store { from, place });
    }

    pub fn continue_if(&mut self, test: Value, expected: bool) {
        let test = self.row(test);
        self.push(Micro::ContinueIf { test, expected });
    }

    /// Must come last. `refill` is the cycles it takes beyond the first.
    pub fn jump(&mut self, target: Value, kind: JumpKind, refill: u8, interworking: bool) {
        self.push(Micro::Jump {
            target,
            kind,
            refill,
            interworking,
        });
    }
}
