//! Fields whose bytes are not in the order of their values, so that they must be decoded.
//!
//! Each value has a stand-in, which a zero follows as it follows any string of a key:
//!
//! ```text
//! null:           nothing, or | FF | to come after all values
//! integer:        | mark | significant bytes |
//! float, double:  | 80 | eight bytes, in Java's total order |
//! string:         its bytes, or | 01 | if it has none
//! ```

mod pig;
mod text_column;

pub use text_column::TextColumn;

use super::ordered::{self, ZERO_MARK};
use crate::record::{Slice, ifile};

/// Room for the stand-in of a number, and for loading words from it.
pub type Scratch = [u8; 24];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// That many bytes, as they are.
    Bytes(u32),
    /// Big-endian, as `DataOutput` has them.
    Float,
    Double,
    /// Little-endian, as Avro has them.
    LittleFloat,
    LittleDouble,
    /// Hadoop's variable-length integer.
    Vlong,
    /// Avro's: seven bits in each byte, the lowest first, and the sign in the lowest of all.
    ZigZag,
    /// A string after its length as such an integer.
    AfterZigZag,
    /// A value of a Pig tuple, after the tag for its type.
    Pig,
    /// A part of a `Text`. It takes none of the key, so that the next can be any other part.
    Column(TextColumn),
}

/// A field that is decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoded {
    pub encoding: Encoding,
    /// For Avro's union of null and one other type: which of the two branches is null.
    pub null_branch: Option<u8>,
    /// Whether the comparator passes over it.
    pub is_ignored: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Null {
        is_last: bool,
    },
    Integer(i64),
    Real(f64),
    Text(Slice<'a>),
    /// A stand-in at the top of a word, and its length.
    Ready(u128, usize),
}

impl Encoded {
    pub const fn plain(encoding: Encoding) -> Self {
        Self { encoding, null_branch: None, is_ignored: false }
    }

    /// The value at the front of `key`, and its length, which may be more than the key has.
    #[inline(always)]
    pub(super) fn read(self, key: Slice) -> (Value, usize) {
        let branch_bytes = usize::from(self.null_branch.is_some());
        match self.null_branch {
            Some(branch) if key.word(0) as u8 >> 1 == branch => {
                (Value::Null { is_last: branch > 0 }, 1)
            }
            _ => {
                let (value, len) = self.encoding.read(key.part(branch_bytes, usize::MAX));
                (value, branch_bytes + len)
            }
        }
    }

    /// Takes the field from the front of `key`, and returns its stand-in.
    #[inline(never)]
    pub(super) fn take<'k: 's, 's>(
        &self,
        key: &mut Slice<'k>,
        scratch: &'s mut Scratch,
    ) -> Slice<'s> {
        let (value, len) = self.read(*key);
        *key = key.part(len, usize::MAX);
        let marked = |mark: u8, word: u64| u128::from(mark) << 120 | u128::from(word) << 56;
        let (stand_in, len) = match value {
            _ if self.is_ignored => (0, 0),
            Value::Null { is_last } => (marked(u8::MAX, 0), usize::from(is_last)),
            Value::Integer(value) => {
                let (mark, word, len) = ordered::integer(value);
                (marked(mark, word), 1 + len)
            }
            Value::Real(value) => (marked(ZERO_MARK, ordered::double(value)), 1 + size_of::<f64>()),
            Value::Text(text) if text.is_empty() => (marked(1, 0), 1),
            Value::Text(text) => return text,
            Value::Ready(stand_in, len) => (stand_in, len),
        };
        scratch[..size_of::<u128>()].copy_from_slice(&stand_in.to_be_bytes());
        Slice::new(scratch, len)
    }
}

impl Encoding {
    #[inline(always)]
    fn read(self, key: Slice) -> (Value, usize) {
        let word = key.word(0);
        match self {
            Self::Bytes(len) => (Value::Text(key.part(0, len as usize)), len as usize),
            Self::Float => (Value::Real(f32::from_bits((word as u32).swap_bytes()).into()), 4),
            Self::Double => (Value::Real(f64::from_bits(word.swap_bytes())), 8),
            Self::LittleFloat => (Value::Real(f32::from_bits(word as u32).into()), 4),
            Self::LittleDouble => (Value::Real(f64::from_bits(word)), 8),
            Self::Vlong => {
                let value = ifile::vint(key.bytes()).map_or(0, |(value, _)| value);
                (Value::Integer(value), ifile::vint_len(word as u8))
            }
            Self::ZigZag => {
                let (value, len) = zig_zag(key);
                (Value::Integer(value), len)
            }
            Self::AfterZigZag => {
                let (text_len, start) = zig_zag(key);
                text_at(key, start, text_len as u32)
            }
            Self::Pig => pig::read(key),
            Self::Column(column) => (column.read(key), 0),
        }
    }
}

/// A string that ends its field.
#[inline(always)]
fn text_at(key: Slice, start: usize, len: u32) -> (Value, usize) {
    (Value::Text(key.part(start, len as usize)), start + len as usize)
}

/// The integer, and its length.
#[inline(always)]
fn zig_zag(key: Slice) -> (i64, usize) {
    const MORE: u64 = 0x8080_8080_8080_8080;
    let (low, high) = (key.word(0), key.word(8));
    let len = match !low & MORE {
        0 => 9 + (high >> 7 & 1) as usize,
        ends => ends.trailing_zeros() as usize / 8 + 1,
    };
    // Closes the gaps between groups of 7 bits, of 14, and of 28.
    let mut bits = low & Slice::mask(len) & !MORE;
    bits = bits & 0x007f_007f_007f_007f | (bits & 0x7f00_7f00_7f00_7f00) >> 1;
    bits = bits & 0x0000_3fff_0000_3fff | (bits & 0x3fff_0000_3fff_0000) >> 2;
    bits = bits & 0x0fff_ffff | bits >> 32 << 28;
    let high = high & Slice::mask(len.saturating_sub(8));
    bits |= (high & 0x7f) << 56 | high >> 8 << 63;
    ((bits >> 1) as i64 ^ -((bits & 1) as i64), len)
}
