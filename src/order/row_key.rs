//! The sort key of a Spark SQL row: bytes that compare as Spark compares the row's key columns.
//!
//! Each value starts with a mark, and no value's bytes are the start of another's. So columns can
//! follow one another, and inverting a column's bytes reverses its order.
//!
//! ```text
//! null:             | 01 |, or | FE | to come after all values
//! integer ≥ 0:      | 80 + n | its n significant bytes |       0 is 80, and 300 is 82 01 2C
//! integer < 0:      | 7F − n | its last n bytes |              −1 is 7F, and −300 is 7D FE D4
//! float, double:    | 80 | the bits, with the sign inverted, or all of them if it is negative |
//! string, binary:   | 80 | the bytes, with 00 as 01 01 and 01 as 01 02 | 00 |
//! array:            | 80 | each element | 00 |
//! struct:           | 80 | each field |
//! ```
//!
//! Booleans, decimals, dates, times and intervals are integers. Small ones give short keys, so that
//! several columns fit in one digit of the sort. There is one zero and one NaN, which is largest.
//!
//! A row, and a struct within it, are laid out as Spark's `UnsafeRow`, in words of 8 bytes:
//!
//! ```text
//! row:    | a null bit for each field | a word for each field | values that do not fit a word |
//! array:  | count | a null bit for each element | elements, each of its own width | such values |
//! word of such a value:  | its length: u32 LE | its offset in the row or array: u32 LE |
//! ```

use super::ordered;
use crate::record::Slice;
use crate::{Error, Result};

const END: u8 = 0x00;
const ESCAPE: u8 = 0x01;
const LOW_NULL: u8 = 0x01;
const HIGH_NULL: u8 = 0xfe;
const PRESENT: u8 = 0x80;

const WORD_BYTES: usize = 8;

/// How a value is stored.
#[derive(Clone, Debug)]
pub enum SqlType {
    /// Of 1, 2, 4 or 8 bytes.
    Integer {
        width: usize,
    },
    Float,
    Double,
    /// The big-endian two's complement of a decimal of over 18 digits.
    WideDecimal,
    Bytes,
    Array(Box<SqlType>),
    Struct(Vec<SqlType>),
}

#[derive(Clone, Debug)]
pub struct KeyColumn {
    /// Where it is in a row of `field_count` fields.
    pub ordinal: usize,
    pub sql_type: SqlType,
    /// If not, Spark does not look at the null bit.
    pub is_nullable: bool,
    pub descends: bool,
    pub nulls_first: bool,
}

/// Makes the keys of rows that have one schema.
#[derive(Clone, Debug)]
pub struct RowKey {
    pub field_count: usize,
    pub columns: Vec<KeyColumn>,
}

impl RowKey {
    /// The same key, of rows that have only its columns.
    pub fn projected(&self) -> Self {
        let columns = self.columns.iter().cloned().enumerate();
        let columns = columns.map(|(ordinal, column)| KeyColumn { ordinal, ..column }).collect();
        Self { field_count: self.columns.len(), columns }
    }

    /// Appends the key of a row.
    #[inline(always)]
    pub fn write(&self, row: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let fields = Values::of_row(row, self.field_count);
        for column in &self.columns {
            column.write(fields, out).ok_or_else(|| {
                Error::Misuse(format!("a row of {} bytes does not fit its schema", row.len()))
            })?;
        }
        Ok(())
    }
}

impl KeyColumn {
    #[inline(always)]
    fn write(&self, fields: Values, out: &mut Vec<u8>) -> Option<()> {
        let start = out.len();
        if self.is_nullable && fields.is_null(self.ordinal)? {
            out.push(if self.nulls_first == self.descends { HIGH_NULL } else { LOW_NULL });
        } else {
            fields.write(self.ordinal, &self.sql_type, out)?;
        }
        if self.descends {
            out[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
        Some(())
    }
}

/// The fields of a row, or the elements of an array. `None` stands for one that is out of bounds.
#[derive(Clone, Copy)]
struct Values<'a> {
    bytes: &'a [u8],
    null_bits_start: usize,
    slots_start: usize,
    slot_bytes: usize,
}

impl<'a> Values<'a> {
    #[inline(always)]
    fn new(bytes: &'a [u8], null_bits_start: usize, count: usize, slot_bytes: usize) -> Self {
        let slots_start = null_bits_start + count.div_ceil(u64::BITS as usize) * WORD_BYTES;
        Self { bytes, null_bits_start, slots_start, slot_bytes }
    }

    #[inline(always)]
    fn of_row(bytes: &'a [u8], field_count: usize) -> Self {
        Self::new(bytes, 0, field_count, WORD_BYTES)
    }

    #[inline(always)]
    fn is_null(self, index: usize) -> Option<bool> {
        Some(self.bytes.get(self.null_bits_start + index / 8)? >> (index % 8) & 1 == 1)
    }

    #[inline(always)]
    fn slot<const WIDTH: usize>(self, index: usize) -> Option<[u8; WIDTH]> {
        self.bytes.get(self.slots_start + index * self.slot_bytes..)?.first_chunk().copied()
    }

    #[inline(always)]
    fn contents(self, index: usize) -> Option<Slice<'a>> {
        let word = u64::from_le_bytes(self.slot(index)?);
        let (rest, len) = (self.bytes.get((word >> u32::BITS) as usize..)?, word as u32 as usize);
        (len <= rest.len()).then(|| Slice::new(rest, len))
    }

    /// Appends a value that is not null.
    #[inline(always)]
    fn write(self, index: usize, sql_type: &SqlType, out: &mut Vec<u8>) -> Option<()> {
        match sql_type {
            SqlType::Integer { width } => {
                let value = match width {
                    8 => i64::from_le_bytes(self.slot(index)?),
                    4 => i32::from_le_bytes(self.slot(index)?).into(),
                    2 => i16::from_le_bytes(self.slot(index)?).into(),
                    _ => i8::from_le_bytes(self.slot(index)?).into(),
                };
                write_integer(value, out);
            }
            SqlType::Bytes => write_bytes(self.contents(index)?, out),
            SqlType::Double => write_real::<8>(f64::from_le_bytes(self.slot(index)?), out),
            // As a double, a float has bits only in the first five bytes.
            SqlType::Float => write_real::<5>(f32::from_le_bytes(self.slot(index)?).into(), out),
            SqlType::WideDecimal => write_wide_decimal(self.contents(index)?.bytes(), out),
            SqlType::Array(element) => write_array(self.contents(index)?.bytes(), element, out)?,
            SqlType::Struct(fields) => write_struct(self.contents(index)?.bytes(), fields, out)?,
        }
        Some(())
    }

    /// Within an array or a struct, nulls come first.
    fn write_member(self, index: usize, sql_type: &SqlType, out: &mut Vec<u8>) -> Option<()> {
        if self.is_null(index)? {
            out.push(LOW_NULL);
            return Some(());
        }
        self.write(index, sql_type, out)
    }
}

#[inline(always)]
fn write_integer(value: i64, out: &mut Vec<u8>) {
    let (mark, word, len) = ordered::integer(value);
    out.push(mark);
    // Writing all eight bytes and dropping some spares a branch on the length.
    out.extend_from_slice(&word.to_be_bytes());
    out.truncate(out.len() - WORD_BYTES + len);
}

fn write_wide_decimal(bytes: &[u8], out: &mut Vec<u8>) {
    let is_negative = bytes.first().is_some_and(|&first| (first as i8) < 0);
    let sign = if is_negative { u8::MAX } else { 0 };
    let significant = &bytes[bytes.iter().take_while(|&&byte| byte == sign).count()..];
    out.push(ordered::integer_mark(is_negative, significant.len().min(size_of::<i128>())));
    out.extend_from_slice(significant);
}

#[inline(always)]
fn write_real<const WIDTH: usize>(value: f64, out: &mut Vec<u8>) {
    // Adding zero turns −0.0 into 0.0.
    let ordered = ordered::double(value + 0.0);
    out.push(PRESENT);
    out.extend_from_slice(&ordered.to_be_bytes()[..WIDTH]);
}

#[inline(always)]
fn write_bytes(bytes: Slice, out: &mut Vec<u8>) {
    const ONES: u64 = u64::from_le_bytes([1; WORD_BYTES]);
    out.push(PRESENT);
    let (start, mut low_bytes) = (out.len(), 0);
    // Spark pads each value to whole words, so one loop both copies and looks for bytes to escape.
    for offset in (0..bytes.len()).step_by(WORD_BYTES) {
        let word = bytes.unmasked_word(offset) | !Slice::mask(bytes.len() - offset);
        low_bytes |= word.wrapping_sub(ONES * u64::from(ESCAPE + 1)) & !word;
        out.extend_from_slice(&word.to_le_bytes());
    }
    if low_bytes & ONES << 7 == 0 {
        out.truncate(start + bytes.len());
    } else {
        out.truncate(start);
        write_escaped(bytes.bytes(), out);
    }
    out.push(END);
}

fn write_escaped(bytes: &[u8], out: &mut Vec<u8>) {
    for &byte in bytes {
        if byte <= ESCAPE { out.extend([ESCAPE, byte + 1]) } else { out.push(byte) }
    }
}

fn write_array(bytes: &[u8], element: &SqlType, out: &mut Vec<u8>) -> Option<()> {
    let count = u32::from_le_bytes(*bytes.first_chunk()?) as usize;
    let slot_bytes = match *element {
        SqlType::Integer { width } => width,
        SqlType::Float => size_of::<f32>(),
        _ => WORD_BYTES,
    };
    let elements = Values::new(bytes, WORD_BYTES, count, slot_bytes);
    out.push(PRESENT);
    (0..count).try_for_each(|index| elements.write_member(index, element, out))?;
    out.push(END);
    Some(())
}

fn write_struct(bytes: &[u8], types: &[SqlType], out: &mut Vec<u8>) -> Option<()> {
    let fields = Values::of_row(bytes, types.len());
    out.push(PRESENT);
    types.iter().enumerate().try_for_each(|(index, field)| fields.write_member(index, field, out))
}
