//! A part of a `Text`, as one `-k` option of Hadoop's `KeyFieldBasedComparator` picks it.

use super::Value;
use crate::order::ordered::{ZERO_MARK, integer_mark};
use crate::record::{Slice, ifile};

/// As many as fit a stand-in, beside its mark and its end.
const MAX_DIGITS: usize = 29;

/// Columns and characters count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextColumn {
    pub separator: u8,
    pub is_numeric: bool,
    pub first_column: u16,
    pub first_character: u16,
    /// Zero stands for the end of the text.
    pub last_column: u16,
    /// Zero stands for the end of the column.
    pub last_character: u16,
}

impl TextColumn {
    /// Null if the text ends before the part.
    pub(super) fn read(self, key: Slice) -> Value {
        let text = key.part(ifile::vint_len(key.word(0) as u8), usize::MAX);
        let first = self.skip_columns(text, 0, self.first_column.saturating_sub(1));
        let start = first.saturating_add(self.first_character.saturating_sub(1).into());
        if start >= text.len() {
            return Value::Null { is_last: false };
        }
        let last = self
            .last_column
            .checked_sub(self.first_column.max(1))
            .map(|count| self.skip_columns(text, first, count));
        let end = match last {
            None => usize::MAX,
            Some(last) if self.last_character == 0 => self.skip_columns(text, last, 1) - 1,
            Some(last) => last.saturating_add(self.last_character.into()),
        };
        let part = text.part(start, end.saturating_sub(start));
        if self.is_numeric { decimal(part.bytes()) } else { Value::Text(part) }
    }

    /// The place after `count` separators from `start` on, or else the highest.
    #[inline(always)]
    fn skip_columns(self, text: Slice, start: usize, count: u16) -> usize {
        let next = |at: usize, _| {
            let len = text.bytes().get(at..)?.iter().position(|&byte| byte == self.separator)?;
            Some(at + len + 1)
        };
        (0..count).try_fold(start, next).unwrap_or(usize::MAX)
    }
}

/// The number that starts `text`, such as `-012.50`. Its stand-in is inverted if it is negative:
///
/// ```text
/// | 81 + the count of digits before the point | each digit plus one, in four bits | 0 |
/// ```
///
/// Zeros at either end are left out, and zero itself is `80`.
fn decimal<'a>(text: &[u8]) -> Value<'a> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let digits_of = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (whole, rest) = unsigned.split_at(digits_of(unsigned));
    let whole = &whole[whole.iter().take_while(|&&digit| digit == b'0').count()..];
    let fraction = rest.strip_prefix(b".").map_or(&[][..], |rest| &rest[..digits_of(rest)]);
    let (mut bits, mut kept_bits, mut kept_count) = (0u128, 0, 0);
    for (place, &digit) in whole.iter().chain(fraction).take(MAX_DIGITS).enumerate() {
        bits |= u128::from(digit - b'0' + 1) << (4 * (MAX_DIGITS - place));
        if digit != b'0' {
            (kept_bits, kept_count) = (bits, place + 1);
        }
    }
    let mark =
        if kept_count == 0 { ZERO_MARK } else { integer_mark(false, 1 + whole.len().min(100)) };
    let stand_in = u128::from(mark) << 120 | kept_bits;
    let is_negative = unsigned.len() < text.len() && kept_count > 0;
    Value::Ready(if is_negative { !stand_in } else { stand_in }, 2 + kept_count / 2)
}
