use super::fields::{Fields, Framing, Next};
use super::ordered::{self, SIGN};
use crate::record::{Slice, ifile};

/// Which part of a key is compared, and as what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyView {
    /// The bytes after the first `skip`, unsigned, with a prefix before what extends it.
    Bytes {
        skip: usize,
    },
    /// The bytes after a variable-length integer.
    AfterVint,
    /// Big-endian IEEE 754, in Java's total order: -0.0 below 0.0, and all NaNs equal and last.
    Float,
    Double,
    /// A variable-length integer, by its signed value.
    Vlong,
    /// Nothing: all keys are equal.
    Nothing,
    /// The fields that [`KeyOrder::of_fields`] was given.
    Fields,
}

impl KeyView {
    #[inline(always)]
    pub(super) fn of(self, key: Slice) -> Viewed {
        let skip = match self {
            Self::Bytes { skip } => skip,
            Self::AfterVint => ifile::vint_len(key.word(0) as u8),
            Self::Fields => return Viewed::Fields(key),
            _ => return Viewed::Number(self.number(key)),
        };
        Viewed::Bytes(key.part(skip, usize::MAX))
    }

    fn number(self, key: Slice) -> u64 {
        let bits = key.word(0).swap_bytes();
        match self {
            Self::Float => ordered::double(f32::from_bits((bits >> 32) as u32).into()),
            Self::Double => ordered::double(f64::from_bits(bits)),
            Self::Vlong => ifile::vint(key.bytes()).map_or(0, |(value, _)| value as u64 ^ SIGN),
            _ => 0,
        }
    }
}

/// An order of keys, given as the sequence of [`Digit`]s that each key stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyOrder {
    view: KeyView,
    /// Padded, so that a word can be read at each of them.
    flips: Vec<u8>,
    fields: Fields,
    inversion: u64,
}

/// A key as an order sees it.
#[derive(Clone, Copy, Debug)]
pub enum Viewed<'a> {
    Bytes(Slice<'a>),
    Number(u64),
    Fields(Slice<'a>),
}

impl Viewed<'_> {
    /// A key that shares at least its first `len` bytes with this one, and may end there.
    pub fn prefix(self, len: usize) -> Self {
        match self {
            Self::Bytes(bytes) => Self::Bytes(bytes.part(0, len)),
            whole => whole,
        }
    }
}

/// Up to eight bytes of a key. Keys compare as their digits do: by `word`, and then by `end`.
///
/// A word is padded with zeros, so `end` must tell `ab` from `ab\0`. With digits of four bytes:
///
/// ```text
/// key        word          end
/// ab         61 62 00 00   2      the number of its bytes
/// ab\0       61 62 00 00   3
/// abcd       61 62 63 64   4
/// abcde      61 62 63 64   5      one more than the width: another digit follows
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digit {
    pub word: u64,
    /// At most the width and one. A descending order inverts its bits, like those of the word.
    pub end: u8,
}

impl KeyOrder {
    /// Each viewed byte is first XORed with its entry in `flips`, if there is one: 0x80 makes it
    /// signed, and 0xff reverses it. `descending` reverses the whole order.
    pub fn new(view: KeyView, flips: &[u8], descending: bool) -> Self {
        let flips = [flips, &[0; 7]].concat();
        let inversion = if descending { u64::MAX } else { 0 };
        Self { view, flips, fields: Fields::default(), inversion }
    }

    /// All keys are equal, so records stay in input order and runs follow one another.
    pub fn none() -> Self {
        Self::new(KeyView::Nothing, &[], false)
    }

    /// Each slot has one entry in `flips`, for all of its bytes.
    pub fn of_fields(slots: &[Framing], flips: &[u8], descending: bool) -> Self {
        let flips = flips.iter().copied().chain(std::iter::repeat(0));
        let fields = Fields::new(slots.iter().copied().zip(flips));
        Self { fields, ..Self::new(KeyView::Fields, &[], descending) }
    }

    /// The part of a key that is compared. Any bytes are a valid key.
    #[inline(always)]
    pub fn view<'a>(&self, key: Slice<'a>) -> Viewed<'a> {
        self.view.of(key)
    }

    /// How many bytes two keys share at the least, given that they share the first `known`.
    #[inline(always)]
    pub fn shared_len(&self, a: Viewed, b: Viewed, known: usize) -> usize {
        match (a, b) {
            (Viewed::Bytes(a), Viewed::Bytes(b)) => a.shared_len(b, known),
            (Viewed::Fields(a), Viewed::Fields(b)) => self.fields.compare(a, b).len.max(known),
            _ => known,
        }
    }

    /// The number of the first digit that tells two keys apart, if any does. Digits have `WIDTH`
    /// bytes, and the keys share the first `known` of them.
    #[inline(always)]
    pub fn first_difference<const WIDTH: usize>(
        &self,
        a: Viewed,
        b: Viewed,
        known: usize,
    ) -> Option<usize> {
        match (a, b) {
            (Viewed::Bytes(a), Viewed::Bytes(b)) => {
                let shared = a.shared_len(b, known * WIDTH);
                // Where one key extends the other, the shorter one's last digit says so.
                let depth = shared.min(a.len().min(b.len()).saturating_sub(1)) / WIDTH;
                (shared < a.len().max(b.len())).then_some(depth)
            }
            (Viewed::Number(a), Viewed::Number(b)) => {
                (a != b).then(|| (a ^ b).leading_zeros() as usize / 8 / WIDTH)
            }
            (Viewed::Fields(a), Viewed::Fields(b)) => {
                self.first_difference_of_fields::<WIDTH>(a, b)
            }
            _ => unreachable!("an order views all keys alike"),
        }
    }

    #[inline(never)]
    fn first_difference_of_fields<const WIDTH: usize>(&self, a: Slice, b: Slice) -> Option<usize> {
        let shared = self.fields.compare(a, b);
        let mut depth = match shared.next {
            Next::BothEnd => return None,
            Next::Differs => return Some(shared.len / WIDTH),
            Next::Unknown => shared.len.saturating_sub(1) / WIDTH,
        };
        loop {
            let [a, b] = [a, b].map(|key| self.digit::<WIDTH>(Viewed::Fields(key), depth * WIDTH));
            if a != b || a.end != self.continuing_end::<WIDTH>() {
                return (a != b).then_some(depth);
            }
            depth += 1;
        }
    }

    /// The digit of `WIDTH` bytes that starts at the byte `offset`.
    #[inline(always)]
    pub fn digit<const WIDTH: usize>(&self, key: Viewed, offset: usize) -> Digit {
        let (word, len) = match key {
            Viewed::Number(word) => (word << (8 * offset), 8 - offset),
            Viewed::Bytes(bytes) => {
                let len = bytes.len().saturating_sub(offset);
                let flips = self.flips.get(offset..).and_then(<[u8]>::first_chunk);
                let flips = flips.map_or(0, |&flips| u64::from_le_bytes(flips));
                (((bytes.unmasked_word(offset) ^ flips) & Slice::mask(len)).swap_bytes(), len)
            }
            Viewed::Fields(key) => {
                let (word, len) = self.fields.word(key, offset);
                (word.swap_bytes(), len)
            }
        };
        let word = (word ^ self.inversion) >> (64 - 8 * WIDTH);
        Digit { word, end: self.end::<WIDTH>(len.min(WIDTH + 1)) }
    }

    /// The `end` of a digit that is not its key's last.
    #[inline(always)]
    pub fn continuing_end<const WIDTH: usize>(&self) -> u8 {
        self.end::<WIDTH>(WIDTH + 1)
    }

    #[inline(always)]
    fn end<const WIDTH: usize>(&self, len: usize) -> u8 {
        (len ^ (self.inversion as usize % (WIDTH + 2).next_power_of_two())) as u8
    }
}
