//! Instructions with two vector sources, or a vector and a scalar.

use super::vectors::{Elements, Vector, clamp, repeat, shift_right, truth};
use super::{Bits, Builder, only_if};
use crate::Component::PortB;
use crate::kernels::Op;

pub fn same_length(b: &mut Builder, code: u32) -> Option<()> {
    let (quad, unsigned, bits) = (code.bit(6), code.bit(28), 8 << code.field(21, 20));
    let (opcode, variant, signed) = (code.field(11, 8), code.bit(4), !unsigned);
    let to = Vector::destination(b, code, quad)?;
    let (n, m, old) = (
        b.first_vector(code, quad)?,
        b.second_vector(code, quad)?,
        to.values(),
    );
    let sources = [&n, &m, &old].map(|words| Elements::of(words, bits, signed));
    match (opcode, variant) {
        (1, true) => b.by_word(&to, |b, i| match (unsigned, code.field(21, 20)) {
            (false, kind) => b.op(
                [Op::And, Op::AndNot, Op::Or, Op::OrNot][kind as usize],
                n[i],
                m[i],
            ),
            (true, 0) => b.op(Op::Xor, n[i], m[i]),
            (true, 1) => b.op3(Op::Select, n[i], old[i], m[i]),
            (true, 2) => b.op3(Op::Select, n[i], m[i], old[i]),
            (true, _) => b.op3(Op::Select, old[i], m[i], n[i]),
        }),
        (8, false) if signed && bits < 64 => b.by_word(&to, |b, i| {
            // Without their top bits, the elements of a word cannot carry into each other.
            let tops = repeat(1 << (bits - 1), bits);
            let (x, y) = (b.op(Op::AndNot, n[i], tops), b.op(Op::AndNot, m[i], tops));
            let (sum, both) = (b.op(Op::Add, x, y), b.op(Op::Xor, n[i], m[i]));
            let top_sum = b.op(Op::And, both, tops);
            b.op(Op::Xor, sum, top_sum)
        }),
        (8, false) => b.by_element(
            &to,
            bits,
            &sources,
            move |[x, y, _]| if signed { x + y } else { x - y },
        ),
        (0 | 2, true) => b.by_element(&to, bits, &sources, move |[x, y, _]| {
            clamp(if opcode == 0 { x + y } else { x - y }, bits, signed)
        }),
        (4 | 5, saturates) => b.by_element(&to, bits, &sources, move |[amount, value, _]| {
            let shifted = match amount as i8 {
                amount @ ..0 => {
                    shift_right(value, amount.unsigned_abs().min(66).into(), opcode == 5)
                }
                amount => value.saturating_mul(1 << amount.min(64)),
            };
            match saturates {
                true => clamp(shifted, bits, signed),
                false if amount as i8 >= 64 => 0,
                false => shifted,
            }
        }),
        _ if bits == 64 => return None,
        (10, _) | (11, true) => {
            only_if(!quad && (opcode == 10 || signed))?;
            let joined = [&n[..], &m[..]].concat();
            b.by_element(
                &to,
                bits,
                &Elements::of(&joined, bits, signed).pairs(),
                move |[x, y, _]| match (opcode, variant) {
                    (10, false) => x.max(y),
                    (10, true) => x.min(y),
                    _ => x + y,
                },
            );
        }
        (11, false) => high_half(b, &to, bits, [sources[0], sources[1]], unsigned)?,
        _ => {
            let function: fn([i128; 3]) -> i128 = match (opcode, variant) {
                (0, false) => |[x, y, _]| (x + y) >> 1,
                (1, false) => |[x, y, _]| (x + y + 1) >> 1,
                (2, false) => |[x, y, _]| (x - y) >> 1,
                (3, false) => |[x, y, _]| truth(x > y),
                (3, true) => |[x, y, _]| truth(x >= y),
                (6, false) => |[x, y, _]| x.max(y),
                (6, true) => |[x, y, _]| x.min(y),
                (7, false) => |[x, y, _]| (x - y).abs(),
                (7, true) => |[x, y, sum]| sum + (x - y).abs(),
                (8, true) if signed => |[x, y, _]| truth(x & y != 0),
                (8, true) => |[x, y, _]| truth(x == y),
                (9, false) if signed => multiply_add,
                (9, false) => multiply_subtract,
                (9, true) if signed => multiply,
                (9, true) if bits == 8 => multiply_polynomials,
                _ => return None,
            };
            b.by_element(&to, bits, &sources, function);
        }
    }
    Some(())
}

pub fn different_lengths(b: &mut Builder, code: u32) -> Option<()> {
    let (opcode, signed, bits) = (code.field(11, 8), !code.bit(28), 8 << code.field(21, 20));
    let narrows = matches!(opcode, 4 | 6);
    let wide_first = narrows || matches!(opcode, 1 | 3);
    let to = Vector::destination(b, code, !narrows)?;
    let (n, m) = (
        b.first_vector(code, wide_first)?,
        b.second_vector(code, narrows)?,
    );
    let sources = [(&n, wide_first), (&m, narrows)]
        .map(|(words, wide)| Elements::of(words, bits << u32::from(wide), signed));
    if narrows {
        b.by_element(&to, bits, &sources, move |[x, y, _]| {
            shift_right(if opcode == 4 { x + y } else { x - y }, bits, !signed)
        });
        return Some(());
    }
    widen(b, &to, opcode, sources)
}

/// The instructions with a result twice as wide, by their opcode among those of different lengths.
fn widen(b: &mut Builder, to: &Vector, opcode: u32, [first, second]: [Elements; 2]) -> Option<()> {
    let (old, bits, signed) = (to.values(), 2 * second.bits, second.signed);
    let mut sources = [first, second, Elements::of(&old, bits, signed)];
    let function: fn([i128; 3]) -> i128 = match opcode {
        0 | 1 => |[x, y, _]| x + y,
        2 | 3 => |[x, y, _]| x - y,
        5 => |[x, y, sum]| sum + (x - y).abs(),
        7 => |[x, y, _]| (x - y).abs(),
        8 => multiply_add,
        10 => multiply_subtract,
        12 => multiply,
        9 | 11 | 13 if signed && bits > 16 => {
            b.by_element(to, bits, &sources, move |[x, y, sum]| {
                match (opcode, clamp(2 * x * y, bits, true)) {
                    (9, product) => clamp(sum + product, bits, true),
                    (11, product) => clamp(sum - product, bits, true),
                    (_, product) => product,
                }
            });
            return Some(());
        }
        14 if signed && bits == 16 => {
            sources = sources.map(|source| Elements {
                signed: false,
                ..source
            });
            multiply_polynomials
        }
        _ => return None,
    };
    b.by_element(to, bits, &sources, function);
    Some(())
}

pub fn by_scalar(b: &mut Builder, code: u32) -> Option<()> {
    let (opcode, bits) = (code.field(11, 8), 8 << code.field(21, 20));
    let (register, index) = match bits {
        16 => (code.field(2, 0), code.field(5, 5) << 1 | code.field(3, 3)),
        32 => (code.field(3, 0), code.field(5, 5)),
        _ => return None,
    };
    // One bit means unsigned for the widening instructions, and quadword for the others.
    let widens = opcode.bit(1);
    let (quad, signed) = (code.bit(28) && !widens, !(code.bit(28) && widens));
    let to = Vector::destination(b, code, quad || widens)?;
    let (n, m, old) = (
        b.first_vector(code, quad)?,
        Vector::doubles(b, register, 1)?.values(),
        to.values(),
    );
    b.drive_vector(PortB, &m);
    let [first, second, sum] = [&n, &m, &old].map(|words| Elements::of(words, bits, signed));
    let second = second.only(index);
    match opcode {
        0 => b.by_element(&to, bits, &[first, second, sum], multiply_add),
        4 => b.by_element(&to, bits, &[first, second, sum], multiply_subtract),
        8 => b.by_element(&to, bits, &[first, second], multiply),
        2 | 3 | 6 | 7 | 10 | 11 => widen(b, &to, 8 + opcode / 4 * 2 + opcode % 2, [first, second])?,
        12 | 13 => high_half(b, &to, bits, [first, second], opcode == 13)?,
        _ => return None,
    }
    Some(())
}

/// VQDMULH and VQRDMULH.
fn high_half(
    b: &mut Builder,
    to: &Vector,
    bits: u32,
    sources: [Elements; 2],
    rounds: bool,
) -> Option<()> {
    let sources = sources.map(|source| Elements {
        signed: true,
        ..source
    });
    b.by_element(to, bits, &sources, move |[x, y, _]| {
        clamp(shift_right(2 * x * y, bits, rounds), bits, true)
    });
    only_if(bits > 8)
}

fn multiply([x, y, _]: [i128; 3]) -> i128 {
    x * y
}

fn multiply_add([x, y, sum]: [i128; 3]) -> i128 {
    sum + x * y
}

fn multiply_subtract([x, y, sum]: [i128; 3]) -> i128 {
    sum - x * y
}

fn multiply_polynomials([x, y, _]: [i128; 3]) -> i128 {
    (0..8).fold(0, |product, bit| product ^ (x * (y & 1 << bit)))
}
