//! What a host knows of a key's fields, as `KeyHints.java` lays it out.

use crate::order::{Encoded, Encoding, Framing, Hint, TextColumn};
use crate::{Error, Result};

pub fn parse(numbers: &[u32]) -> Result<Vec<Hint>> {
    let (hints, rest) = numbers.as_chunks();
    let hints = hints.iter().map(hint).collect::<Option<_>>().filter(|_| rest.is_empty());
    hints.ok_or_else(|| Error::Misuse("not the hints of a key".into()))
}

fn hint(&[kind, direction, null_branch, ref arguments @ ..]: &[u32; 8]) -> Option<Hint> {
    let descends = [None, Some(false), Some(true), Some(false)].get(direction as usize).copied()?;
    let [first_column, first_character, last_column, last_character, separator] =
        arguments.map(|argument| argument.min(u16::MAX.into()) as u16);
    let encoding = match kind {
        0 => return Some(Hint { framing: Framing::Fixed(1), descends }),
        1 => return Some(Hint { framing: Framing::AfterVint, descends }),
        2 => Encoding::Bytes(arguments[0]),
        3 => Encoding::Float,
        4 => Encoding::Double,
        5 => Encoding::LittleFloat,
        6 => Encoding::LittleDouble,
        7 => Encoding::ZigZag,
        8 => Encoding::AfterZigZag,
        9 => Encoding::Pig,
        10 | 11 => Encoding::Column(TextColumn {
            separator: separator as u8,
            is_numeric: kind == 11,
            first_column,
            first_character,
            last_column,
            last_character,
        }),
        // One byte of 0 or 1 is such an integer too.
        12 => Encoding::Vlong,
        _ => return None,
    };
    let null_branch = null_branch.try_into().ok();
    let framing = Framing::Encoded(Encoded { encoding, null_branch, is_ignored: direction == 3 });
    Some(Hint { framing, descends })
}
