//! Nested rows come back whatever is changed in them, and changes to their block give records or
//! `Corrupt`. Random bytes alone would rarely look nested.

#![no_main]

#[path = "../../tests/common/sql.rs"]
mod sql;

use ferberite::Error;
use ferberite::block::{BlockDecoder, BlockEncoder, BlockOptions, Codec, Shape};
use ferberite::record::{Record, records};

/// Each change is a place, and the bits to flip there.
fn change(bytes: &mut [u8], changes: &[[u8; 3]]) {
    for &[low, high, bits] in changes {
        bytes[usize::from(u16::from_le_bytes([low, high])) % bytes.len()] ^= bits;
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [seed_low, seed_high, count, changes @ ..] = input else { return };
    let random = &mut fastrand::Rng::with_seed(u16::from_le_bytes([*seed_low, *seed_high]).into());
    let (changes, fields) = (changes.as_chunks().0, [sql::Type::draw(random, 4)]);
    let mut rows = Vec::new();
    for number in 0..usize::from(count % 32) + 1 {
        let mut row = sql::row(&fields, random);
        change(
            &mut row,
            changes.get(number..=number).filter(|_| count % 64 >= 32).unwrap_or_default(),
        );
        rows.extend(Record::header(0, row.len()).into_iter().chain(row));
    }

    let (shape, mut block) = (Shape::Rows { field_count: 1 }, Vec::new());
    let options =
        BlockOptions { shape, codec: Codec::None, block_bytes: 2 << 20, hash_rows: false };
    let keep = |bytes: &[u8], _| {
        block.extend_from_slice(bytes);
        Ok(())
    };
    BlockEncoder::new(options).encode(records(&rows), keep).unwrap();
    let mut decoder = BlockDecoder::default();
    assert!(decoder.read(&mut &block[..], usize::MAX).unwrap() == rows);

    let (checked, crc) = block.split_last_chunk_mut().unwrap();
    change(checked, changes);
    *crc = crc32fast::hash(checked).to_le_bytes();
    decoder.start(0);
    let outcome = decoder.read(&mut &block[..], usize::MAX);
    assert!(matches!(outcome, Ok(_) | Err(Error::Corrupt(_))));
});
