//! Branches and calls.

use super::{Bits, Builder, LR, only_if, system};
use crate::Core;
use crate::micro::{JumpKind, Value, condition_test};

impl Builder {
    /// The cycles that a taken branch adds.
    pub(super) fn refill(&self, target: Value) -> u8 {
        match (self.core, target) {
            (Core::CortexA9, _) => 0,
            (Core::CortexM3 | Core::CortexM4, Value::Constant(_)) => 1,
            _ => 2,
        }
    }

    pub(super) fn branch(&mut self, offset: u32) {
        let target = self.address.wrapping_add(4).wrapping_add(offset).into();
        self.jump(target, JumpKind::Plain, self.refill(target), false);
    }

    pub(super) fn branch_if(&mut self, condition: u32, offset: u32) -> Option<()> {
        only_if(!self.in_it_block)?;
        let (op, inputs, expected) = condition_test(condition);
        let [a, b, c] = inputs.map(Value::Row);
        let test = self.op3(op, a, b, c);
        self.continue_if(test, expected);
        self.branch(offset);
        Some(())
    }

    pub(super) fn call(&mut self, target: Value, interworking: bool) {
        let target = self.snapshot(target);
        self.write_back(LR, (self.next_address() | 1).into());
        let second_halfword = u8::from(self.core == Core::CortexM0 && self.is_wide());
        self.jump(
            target,
            JumpKind::Call,
            self.refill(target) + second_halfword,
            interworking,
        );
    }
}

/// Wide branches and the control instructions that share their space.
pub fn wide(b: &mut Builder, code: u32) -> Option<()> {
    let (sign, j1, j2) = (code.field(26, 26), code.field(13, 13), code.field(11, 11));
    let low = code.field(10, 0) << 1;
    let far =
        sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 | code.field(25, 16) << 12 | low;
    match (code.bit(14), code.bit(12)) {
        (true, true) => b.call(
            b.next_address().wrapping_add(far.sign_extend(25)).into(),
            false,
        ),
        (false, false) if code.field(25, 23) == 0b111 => system::wide(b, code)?,
        _ if b.core == Core::CortexM0 => return None,
        (false, true) => b.branch(far.sign_extend(25)),
        (false, false) => {
            let offset = sign << 20 | j2 << 19 | j1 << 18 | code.field(21, 16) << 12 | low;
            b.branch_if(code.field(25, 22), offset.sign_extend(21))?;
        }
        (true, false) => return None,
    }
    Some(())
}
