//! The values of Pig's tuples. The tags are those of its `BinInterSedes`.

use super::{Value, text_at};
use crate::record::Slice;

const TRUE: u8 = 0;
const FALSE: u8 = 1;
const BYTE: u8 = 2;
const INT: u8 = 3;
const INT_0: u8 = 4;
const INT_1: u8 = 5;
const INT_IN_SHORT: u8 = 6;
const INT_IN_BYTE: u8 = 7;
const LONG: u8 = 8;
const FLOAT: u8 = 9;
const DOUBLE: u8 = 10;
const BYTES: u8 = 11;
const SMALL_BYTES: u8 = 12;
const TINY_BYTES: u8 = 13;
const CHARS: u8 = 14;
const SMALL_CHARS: u8 = 15;
const TINY_TUPLE: u8 = 21;
const NULL: u8 = 27;
const LONG_IN_BYTE: u8 = 31;
const LONG_IN_SHORT: u8 = 32;
const LONG_IN_INT: u8 = 33;
const LONG_0: u8 = 34;
const LONG_1: u8 = 35;
const TUPLE_0: u8 = 36;
const TUPLE_9: u8 = 45;
const DATE_TIME: u8 = 48;

/// The value at the front of `key`, and its length. A tuple's value is its number of fields, and
/// those follow as values of their own.
#[inline(always)]
pub fn read(key: Slice) -> (Value, usize) {
    let (tag, data) = (key.word(0) as u8, key.part(1, usize::MAX));
    let word = data.word(0).swap_bytes();
    let signed = |len: usize| (Value::Integer(word as i64 >> (64 - 8 * len)), len);
    let text = |len_bytes: usize| text_at(data, len_bytes, (word >> (64 - 8 * len_bytes)) as u32);
    let (value, len) = match tag {
        // A key ends with a byte that numbers the input of a join.
        _ if data.is_empty() => (Value::Integer(tag.into()), 0),
        FALSE | INT_0 | LONG_0 => (Value::Integer(0), 0),
        TRUE | INT_1 | LONG_1 => (Value::Integer(1), 0),
        BYTE | INT_IN_BYTE | LONG_IN_BYTE => signed(1),
        INT_IN_SHORT | LONG_IN_SHORT => signed(2),
        INT | LONG_IN_INT => signed(4),
        LONG => signed(8),
        // The time zone does not count.
        DATE_TIME => (signed(8).0, 10),
        FLOAT => (Value::Real(f32::from_bits((word >> 32) as u32).into()), 4),
        DOUBLE => (Value::Real(f64::from_bits(word)), 8),
        TINY_BYTES => text(1),
        SMALL_BYTES | SMALL_CHARS => text(2),
        BYTES | CHARS => text(4),
        TUPLE_0..=TUPLE_9 => (Value::Integer((tag - TUPLE_0).into()), 0),
        TINY_TUPLE => (Value::Integer((word >> 56) as i64), 1),
        NULL => (Value::Null { is_last: false }, 0),
        // A bag, a map or a big number, whose bytes are as good a guess as any.
        _ => (Value::Text(data), data.len()),
    };
    (value, 1 + len)
}
