//! Keys of several fields, of which some are strings. Such a key compares as these bytes would:
//!
//! ```text
//! key:        | 3 | a | n | n | 00 | 2A |     a vint and its string, and two single bytes
//! stands for:     | a | n | n | 0 | 00 | 2A |
//! ```
//!
//! The zero puts a string before those that extend it, unless they go on with a zero. That will do,
//! since these orders are only ever guesses. Bytes after the last field are ignored, and so are
//! fields after the last byte.

use super::encoded::{Encoded, Scratch};
use crate::record::{Slice, ifile};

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
    /// A value that stands for other bytes than its own.
    Encoded(Encoded),
}

impl Framing {
    /// How many bytes of the field at the front of `key` come before its contents, are its
    /// contents, and come after them. They may add up to more than the key has.
    #[inline(always)]
    pub(super) fn measure(self, key: Slice) -> (usize, usize, usize) {
        match self {
            Self::Fixed(len) => (0, len, 0),
            Self::AfterVint if (key.word(0) as u8) < 0x80 => (1, key.word(0) as u8 as usize, 0),
            Self::AfterVint => {
                let len = ifile::vint(key.bytes()).map_or(0, |(len, _)| len as u32 as usize);
                (ifile::vint_len(key.word(0) as u8), len, 0)
            }
            Self::AfterShort => (2, (key.word(0) as u16).swap_bytes().into(), 0),
            Self::AfterInt => (4, (key.word(0) as u32).swap_bytes() as usize, 0),
            Self::BeforeZero => (0, key.bytes().iter().take_while(|&&byte| byte != 0).count(), 1),
            Self::Encoded(field) => (0, field.read(key).1, 0),
        }
    }

    /// Takes the field's contents from the front of `key`, as far as they are there.
    #[inline(always)]
    pub(super) fn take<'k: 's, 's>(
        &self,
        key: &mut Slice<'k>,
        scratch: &'s mut Scratch,
    ) -> Slice<'s> {
        if let Self::Encoded(field) = self {
            return field.take(key, scratch);
        }
        let (start, len, end_bytes) = self.measure(*key);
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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fields(Vec<(Framing, u64)>);

impl Fields {
    /// Takes the fields with the flip for each of their bytes, and joins short neighbours.
    pub fn new(slots: impl Iterator<Item = (Framing, u8)>) -> Self {
        let mut fields: Vec<(Framing, u64)> = Vec::new();
        for (framing, flip) in slots {
            let flips = u64::from_le_bytes([flip; 8]);
            match (fields.last_mut(), framing) {
                (Some((Framing::Fixed(len), joined)), Framing::Fixed(more)) if *len + more <= 8 => {
                    *joined = *joined & Slice::mask(*len) | flips & !Slice::mask(*len);
                    *len += more;
                }
                _ => fields.push((framing, flips)),
            }
        }
        Self(fields)
    }

    /// The little-endian word at `offset` of what a key stands for, and how many bytes are left
    /// from there, if fewer than nine.
    #[inline(never)]
    pub fn word(&self, mut key: Slice, offset: usize) -> (u64, usize) {
        let (mut word, mut start) = (0, 0);
        let mut scratch = Scratch::default();
        for (framing, flips) in &self.0 {
            let contents = framing.take(&mut key, &mut scratch);
            let end = start + contents.len() + framing.zeros();
            if end > offset && start < offset + 8 {
                let (skipped, place) = (offset.saturating_sub(start), start.saturating_sub(offset));
                let bytes = contents.word(skipped) ^ flips.rotate_right(8 * (skipped % 8) as u32);
                word |= (bytes & Slice::mask(end - start - skipped)) << (8 * place);
            }
            start = end;
            if start > offset + 8 || key.is_empty() {
                break;
            }
        }
        (word, start.saturating_sub(offset))
    }

    /// Compares what two keys stand for, up to the first field that differs.
    #[inline(never)]
    pub fn compare(&self, mut a: Slice, mut b: Slice) -> Shared {
        let mut len = 0;
        let [a_scratch, b_scratch] = &mut [Scratch::default(); 2];
        for (framing, _) in &self.0 {
            let (first, second) =
                (framing.take(&mut a, a_scratch), framing.take(&mut b, b_scratch));
            let shared = first.shared_len(second, 0);
            if shared < first.len().max(second.len()) {
                let both_go_on = shared < first.len().min(second.len()) + framing.zeros();
                let differ = first.word(shared) as u8 != second.word(shared) as u8;
                let next = if both_go_on && differ { Next::Differs } else { Next::Unknown };
                return Shared { len: len + shared, next };
            }
            len += shared + framing.zeros();
            if a.is_empty() || b.is_empty() {
                return Shared {
                    len,
                    next: if a.len() == b.len() { Next::BothEnd } else { Next::Unknown },
                };
            }
        }
        Shared { len, next: Next::BothEnd }
    }
}

/// How many bytes two keys certainly share, and what follows those.
pub struct Shared {
    pub len: usize,
    pub next: Next,
}

pub enum Next {
    BothEnd,
    Differs,
    /// A string goes on with a zero where the other ends, or a key is cut short.
    Unknown,
}
