//! Keys of several fields, of which some are strings. Such a key compares as these bytes would:
//!
//! ```text
//! key:        | 3 | a | n | n | 00 | 2A |     a vint and its string, and two single bytes
//! stands for:     | a | n | n | 0 | 00 | 2A |
//! ```
//!
//! The zero puts a string before those that extend it, unless they go on with a zero. That will do,
//! since these orders are only ever guesses. Bytes after the last field are ignored.

use crate::format::{Field, ifile};

/// How the end of a field is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// This many bytes, which are no string.
    Fixed(usize),
    /// A string after its length as a variable-length integer.
    AfterVint,
    /// A string after its length in two big-endian bytes.
    AfterShort,
    AfterInt,
    /// A string up to a zero byte.
    BeforeZero,
}

impl Framing {
    /// Takes the field's contents from the front of `key`, as far as they are there.
    #[inline(always)]
    fn take<'a>(self, key: &mut Field<'a>) -> Field<'a> {
        let (start, len, end_bytes) = match self {
            Self::Fixed(len) => (0, len, 0),
            Self::AfterVint => {
                let (len, size) = ifile::vint(key.bytes()).unwrap_or_default();
                (size, len as u32 as usize, 0)
            }
            Self::AfterShort => (2, (key.word(0) as u16).swap_bytes().into(), 0),
            Self::AfterInt => (4, (key.word(0) as u32).swap_bytes() as usize, 0),
            Self::BeforeZero => (0, key.bytes().iter().take_while(|&&byte| byte != 0).count(), 1),
        };
        let contents = key.part(start, len);
        *key = key.part(start + len + end_bytes, usize::MAX);
        contents
    }

    /// How many zeros follow the contents in what the key stands for.
    #[inline(always)]
    fn zeros(self) -> usize {
        usize::from(!matches!(self, Self::Fixed(_)))
    }
}

/// The fields of a key, each with the flips for a word of it.
#[derive(Clone, Debug, Default)]
pub struct Fields(Vec<(Framing, u64)>);

impl Fields {
    /// Takes each string and each single byte, with its flip.
    pub fn new(slots: impl Iterator<Item = (Framing, u8)>) -> Self {
        let mut fields = Vec::new();
        for (framing, flip) in slots {
            match (fields.last_mut(), framing) {
                (Some((Framing::Fixed(len @ ..8), flips)), Framing::Fixed(_)) => {
                    *flips |= u64::from(flip) << (8 * *len);
                    *len += 1;
                }
                (_, Framing::Fixed(_)) => fields.push((Framing::Fixed(1), flip.into())),
                _ => fields.push((framing, u64::from_le_bytes([flip; 8]))),
            }
        }
        Self(fields)
    }

    /// The little-endian word at `offset` of what a key stands for, and how many bytes are left
    /// from there, if fewer than nine.
    #[inline(never)]
    pub fn word(&self, mut key: Field, offset: usize) -> (u64, usize) {
        let (mut word, mut start) = (0, 0);
        for &(framing, flips) in &self.0 {
            let contents = framing.take(&mut key);
            let end = start + contents.len() + framing.zeros();
            if end > offset && start < offset + 8 {
                let (skipped, place) = (offset.saturating_sub(start), start.saturating_sub(offset));
                let bytes = contents.word(skipped) ^ flips.rotate_right(8 * (skipped % 8) as u32);
                word |= (bytes & Field::mask(end - start - skipped)) << (8 * place);
            }
            start = end;
            if start > offset + 8 {
                break;
            }
        }
        (word, start.saturating_sub(offset))
    }

    /// How many of the bytes that two keys stand for are shared, at the least.
    #[inline(never)]
    pub fn shared_len(&self, mut a: Field, mut b: Field) -> usize {
        let mut total = 0;
        for &(framing, _) in &self.0 {
            let (first, second) = (framing.take(&mut a), framing.take(&mut b));
            let shared = first.shared_len(second, 0);
            if shared < first.len().max(second.len()) {
                return total + shared;
            }
            total += shared + framing.zeros();
        }
        total
    }
}
