//! A column of maps, as two columns of arrays.
//!
//! ```text
//! in a row:  | length of the keys' array | array of keys | array of values |
//! packed:    | the arrays of keys | the arrays of values |
//! ```

use super::WORD_BYTES;
use super::values::{self, Unpacked};
use crate::Result;
use crate::block::columns::{ColumnReader, ColumnWriter, Span};
use crate::record::Slice;

/// A column of maps, taken apart.
pub struct Maps<'a>([Vec<Slice<'a>>; 2]);

impl<'a> Maps<'a> {
    /// Succeeds if every value has two parts that start with the same count.
    pub fn find(values: &[Slice<'a>]) -> Option<Self> {
        let split = |map: &Slice<'a>| {
            let keys_len = map.word(0) as usize;
            let keys = map.part(WORD_BYTES, keys_len);
            let values = map.part(WORD_BYTES + keys.len(), usize::MAX);
            let is_map =
                keys.len().min(values.len()) >= WORD_BYTES && keys.word(0) == values.word(0);
            is_map.then_some((keys, values))
        };
        split(values.first()?)?;
        let (keys, values) = values.iter().map(split).collect::<Option<_>>()?;
        Some(Self([keys, values]))
    }

    pub fn pack(&self, depth: usize, out: &mut ColumnWriter) {
        self.0.iter().for_each(|arrays| values::pack(arrays, depth, out));
    }
}

pub fn take(
    input: &mut ColumnReader,
    unpacked: &mut Unpacked,
    maps: &mut [Span],
    depth: usize,
) -> Result<()> {
    let mut arrays = vec![Span::default(); 2 * maps.len()];
    let (keys, values) = arrays.split_at_mut(maps.len());
    values::take(input, unpacked, keys, depth)?;
    values::take(input, unpacked, values, depth)?;
    let arrays_len: usize = keys.iter().chain(&*values).map(|array| array.len as usize).sum();
    let (sources, mut out) = unpacked.extend(input, maps.len() * WORD_BYTES + arrays_len)?;
    for (span, (&keys, &values)) in maps.iter_mut().zip(keys.iter().zip(&*values)) {
        let (map, values_start) = (out.next_bytes(), WORD_BYTES + keys.len as usize);
        map[..WORD_BYTES].copy_from_slice(&u64::from(keys.len).to_le_bytes());
        sources.get(keys).copy_to(&mut map[WORD_BYTES..]);
        sources.get(values).copy_to(&mut map[values_start..]);
        *span = out.advance(values_start + values.len as usize);
    }
    Ok(())
}
