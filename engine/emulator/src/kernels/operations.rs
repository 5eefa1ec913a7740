//! Word operations of up to three inputs, each written once and compiled for every CPU path.

use super::source::{Source, each_line};
use crate::pool::Lanes;

macro_rules! operations {
    (|$a:ident, $b:ident, $c:ident| $($(#[$doc:meta])* $name:ident => $body:expr,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op {
            $($(#[$doc])* $name,)+
        }

        impl Op {
            pub const ALL: &[Self] = &[$(Self::$name,)+];

            #[inline]
            pub fn apply(self, $a: u32, $b: u32, $c: u32) -> u32 {
                match self {
                    $(Self::$name => $body,)+
                }
            }
        }

        #[inline(always)]
        #[allow(unused_variables)]
        pub fn compute(op: Op, to: &mut [u32], inputs: [Lanes; 3]) {
            let inputs = [Source::new(inputs[0]), Source::new(inputs[1]), Source::new(inputs[2])];
            match op {
                $(Op::$name => each_line(to, &inputs, #[inline(always)] |[$a, $b, $c]| $body),)+
            }
        }
    };
}

operations! { |a, b, c|
    Second => b,
    Add => a.wrapping_add(b),
    Subtract => a.wrapping_sub(b),
    SubtractFrom => b.wrapping_sub(a),
    AddWithCarry => a.wrapping_add(b).wrapping_add(c >> 31),
    Multiply => a.wrapping_mul(b),
    MultiplyHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
    MultiplyHighSigned => ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32,
    // Division by 0 gives 0, as on Arm.
    Divide => a.checked_div(b).unwrap_or(0),
    DivideSigned => if b == 0 { 0 } else { (a as i32).wrapping_div(b as i32) as u32 },
    LeadingZeros => a.leading_zeros(),
    And => a & b,
    AndNot => a & !b,
    Or => a | b,
    OrNot => a | !b,
    Xor => a ^ b,
    /// Bits of `a` where `b` is set, else of `c`.
    Select => (a & b) | (c & !b),
    Minimum => a.min(b),
    // Shifts by 32 or more move every bit out.
    ShiftLeft => a.checked_shl(b).unwrap_or(0),
    ShiftRight => a.checked_shr(b).unwrap_or(0),
    ShiftRightSigned => (a as i32 >> b.min(31)) as u32,
    RotateRight => a.rotate_right(b),
    /// The word at bit `b`, from 1 to 31, of the pair `c:a`.
    Funnel => a.wrapping_shr(b) | c.wrapping_shl(b.wrapping_neg()),
    SwapBytes => a.swap_bytes(),
    // The flags, in bit 31, of `a + b = c` and of `a - b = c`, with or without a carry in.
    AddCarry => (a & b) | ((a | b) & !c),
    AddOverflow => (a ^ c) & (b ^ c),
    SubtractCarry => (a & !b) | ((a | !b) & !c),
    SubtractOverflow => (a ^ b) & (a ^ c),
    // Tests give 0 or all ones.
    Equal => mask(a == b),
    Less => mask((a as i32) < b as i32),
    Below => mask(a < b),
    SameSign => mask((a ^ b) >> 31 == 0),
    Higher => mask(a >> 31 != 0) & mask(b != 0),
    Greater => mask((a ^ b) >> 31 == 0) & mask(c != 0),
    // The part of word `a` that address `b` names, and `a` with that part replaced by `c`.
    Byte => (a >> byte_shift(b)) & 0xff,
    SignedByte => (a >> byte_shift(b)) as i8 as u32,
    Half => (a >> byte_shift(b)) & 0xffff,
    SignedHalf => (a >> byte_shift(b)) as i16 as u32,
    WithByte => (a & !(0xff << byte_shift(b))) | ((c & 0xff) << byte_shift(b)),
    WithHalf => (a & !(0xffff << byte_shift(b))) | ((c & 0xffff) << byte_shift(b)),
}

#[inline(always)]
fn mask(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

#[inline(always)]
fn byte_shift(address: u32) -> u32 {
    (address & 3) * 8
}
