//! Joins the pairs of micro-operations that a recorder can do in one pass over the lanes.

use crate::Component;
use crate::micro::{Micro, Slot, latch};

pub fn fused(micros: Vec<Micro>) -> Vec<Micro> {
    let mut joined: Vec<Micro> = Vec::with_capacity(micros.len());
    for micro in micros {
        // Computing leaks nothing, so a drive can wait for it unless its own value changes.
        let earlier = joined
            .iter()
            .rposition(|micro| !matches!(micro, Micro::Compute { .. }));
        let partner = earlier.and_then(|index| {
            let Micro::Drive { from, .. } = joined[index] else {
                return None;
            };
            let changes = |micro: &Micro| matches!(*micro, Micro::Compute { to, .. } if to == from);
            let both = join(&joined[index], &micro)?;
            (!joined[index..].iter().any(changes)).then_some((index, both))
        });
        match partner {
            Some((index, both)) => {
                joined.remove(index);
                joined.push(both);
            }
            None => joined.push(micro),
        }
    }
    joined
}

fn join(first: &Micro, second: &Micro) -> Option<Micro> {
    if let Micro::Write { register, from } = *second {
        return (driven(first, Component::ResultBus)? == from)
            .then_some(Micro::Result { register, from });
    }
    let port = |component| driven(first, component).or(driven(second, component));
    Some(Micro::Operands([
        port(Component::PortA)?,
        port(Component::PortB)?,
    ]))
}

fn driven(micro: &Micro, component: Component) -> Option<Slot> {
    match *micro {
        Micro::Drive {
            latch: row, from, ..
        } if row == latch(component) => Some(from),
        _ => None,
    }
}
