mod common;

use common::{Item, decode, encode, options, round_trip, row, seeded, trailer_start, with_damage};
use fastrand::Rng;
use ferberite::Error;
use ferberite::block::{Codec, Shape};
use proptest::prelude::*;

const CODECS: [Codec; 3] = [Codec::None, Codec::Lz4, Codec::Zstd { level: 1 }];

/// An `UnsafeRow` with a field of each of `kinds`.
fn unsafe_row(kinds: &[u8], number: usize, random: &mut Rng) -> Vec<u8> {
    let mut fixed = vec![0u64; kinds.len().div_ceil(64) + kinds.len()];
    let (first_slot, fixed_bytes) = (fixed.len() - kinds.len(), fixed.len() * 8);
    let mut tail = Vec::new();
    for (field, kind) in kinds.iter().enumerate() {
        let mut append = |bytes: Vec<u8>, min_len: usize| {
            let offset = fixed_bytes + tail.len();
            tail.extend(&bytes);
            tail.resize(offset - fixed_bytes + bytes.len().next_multiple_of(8).max(min_len), 0);
            (offset as u64) << 32 | bytes.len() as u64
        };
        let mut noise = |max_len| (0..random.usize(..max_len)).map(|_| random.u8(..)).collect();
        let slot = match kind % 8 {
            0 => number as u64,
            1 => random.i64(-50..50) as u64,
            2 => random.u64(..),
            3 => (f64::from(random.u8(..9)) / 7.0).to_bits(),
            4 => append(noise(50), 0),
            5 => append(noise(17), 16),
            6 => append(
                ["", "a", "a\0", "the same start 1 and end", "the same start 2 and end"]
                    [random.usize(..5)]
                .into(),
                0,
            ),
            _ if random.bool() => append(vec![b'x'; random.usize(..70)], 0),
            _ => 0,
        };
        fixed[first_slot + field] = slot;
        fixed[field / 64] |= u64::from(slot == 0) << (field % 64);
    }
    fixed.iter().flat_map(|word| word.to_le_bytes()).chain(tail).collect()
}

fn rows(kinds: &[u8], count: usize, seed: u64) -> Vec<Item> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(|number| row(0, unsafe_row(kinds, number, &mut random))).collect()
}

/// Numbers of any length, sorted text, noise, or a mixture.
fn pairs(kinds: [u8; 2], count: usize, seed: u64) -> Vec<Item> {
    let mut random = Rng::with_seed(seed);
    let mut field = |kind: u8, number: usize| match kind % 5 {
        0 => (0..kind % 37).map(|at| if at % 9 < 6 { 2 } else { random.u8(..) }).collect(),
        1 => format!("{}{:05}", "prefix".repeat(usize::from(kind % 7)), number / 2).into_bytes(),
        2 => (0..random.usize(..60)).map(|_| random.u8(..)).collect(),
        3 => vec![7; random.usize(..40)],
        _ => [&[2][..], &number.to_be_bytes()[..8 * usize::from(!number.is_multiple_of(99))]]
            .concat(),
    };
    let pair = |number| Item {
        partition: 0,
        key: field(kinds[0], number),
        value: field(kinds[1], number),
    };
    (0..count).map(pair).collect()
}

proptest! {
    #![proptest_config(seeded(192))]

    #[test]
    fn rows_survive_even_when_they_break_the_pattern(
        kinds in prop::collection::vec(any::<u8>(), 0..70),
        count in 1..400usize,
        codec in prop::sample::select(&CODECS[..]),
        oddities in 0..4usize,
        seed: u64,
    ) {
        let mut items = rows(&kinds, count, seed);
        let mut random = Rng::with_seed(seed);
        for _ in 0..oddities {
            let value = &mut items[random.usize(..count)].value;
            let at = random.usize(..=value.len());
            match random.u8(..5) {
                0 => value.truncate(at),
                1 => value.extend(vec![9; at]),
                _ => value.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
            }
        }
        let mut options = options(1, kinds.len());
        options.blocks.codec = codec;
        round_trip(options, &items);
    }

    #[test]
    fn pairs_survive_whatever_their_fields_are(
        kinds: [u8; 2],
        count in 1..600usize,
        codec in prop::sample::select(&CODECS[..]),
        seed: u64,
    ) {
        let mut options = options(1, 0);
        (options.blocks.shape, options.blocks.codec) = (Shape::Pairs, codec);
        round_trip(options, &pairs(kinds, count, seed));
    }

    #[test]
    fn a_block_with_false_lengths_never_panics(
        kinds in prop::collection::vec(any::<u8>(), 1..9),
        codec in prop::sample::select(&CODECS[..]),
        seed: u64,
    ) {
        let mut options = options(1, kinds.len());
        options.blocks.codec = codec;
        let mut items = rows(&kinds, 40, seed);
        if let [key, value, _, ..] = kinds[..] && seed % 2 == 0 {
            (options.blocks.shape, items) = (Shape::Pairs, pairs([key, value], 40, seed));
        }
        let intact = round_trip(options, &items).partitions.remove(0).1;
        let mut random = Rng::with_seed(seed);
        for _ in 0..200 {
            let outcome = decode(&with_damage(&intact, &mut random), 0);
            prop_assert!(matches!(outcome, Ok(_) | Err(Error::Corrupt(_))));
        }
    }
}

fn error_of(stream: &[u8], end_partition: u32) -> String {
    match decode(stream, end_partition) {
        Err(Error::Corrupt(message)) => message,
        _ => panic!("the damage to a stream of {} bytes was not seen", stream.len()),
    }
}

/// Partitions 0 and 5, each of several blocks.
fn two_partitions() -> [Vec<u8>; 2] {
    let mut items = rows(&[0, 1, 6], 400, 4);
    items.iter_mut().step_by(2).for_each(|item| item.partition = 5);
    let mut options = options(9, 3);
    options.limits.run_bytes = 1;
    let output = round_trip(options, &items);
    [0, 1].map(|index| output.partitions[index].1.clone())
}

#[test]
fn every_flipped_bit_and_every_cut_is_seen() {
    let stream = two_partitions().concat();
    decode(&stream, 6).unwrap();
    for at in 0..stream.len() {
        assert!(error_of(&stream[..at], 6).contains("truncated"));
        for bit in 0..8 {
            let mut flipped = stream.clone();
            flipped[at] ^= 1 << bit;
            assert!(error_of(&flipped, 6).starts_with("shuffle block at byte"));
        }
    }
}

#[test]
fn each_kind_of_damage_is_named() {
    let [first, second] = two_partitions();
    assert!(error_of(&first, 6).ends_with("truncated before partition 5"));
    assert!(error_of(&first[..trailer_start(&first)], 0).ends_with("truncated before the trailer"));
    let without_trailer = [&first[..trailer_start(&first)], &second].concat();
    assert!(error_of(&without_trailer, 0).contains("a partition of"));
    assert!(error_of(b"LZ4Block", 0).ends_with("not a Ferberite block"));
    assert!(error_of(&[0xe7, 1, 0], 0).contains("block format 7"));
    assert!(error_of(&[0xe2, 1, 0xff, 0xff, 0xff, 0xff, 0x0f], 0).contains("over the limit"));
    assert!(error_of(&[0xe2, 1, 0, 0, 0, 0, 0], 0).contains("CRC-32"));
}

#[test]
fn a_stock_reader_sees_a_negative_length_that_is_not_its_end_mark() {
    assert!(i32::from_be_bytes(*two_partitions()[0].first_chunk().unwrap()) < -1);
}

#[test]
fn packing_beats_the_codec_alone_and_the_estimate_is_close_to_it() {
    let kinds = [0, 1, 3, 6, 7];
    let items = rows(&kinds, 30_000, 5);
    let output = round_trip(options(1, kinds.len()), &items);
    let lz4_alone = lz4_flex::block::compress(&encode(&items)).len() as f64;
    assert!((output.len_bytes() as f64) < 0.4 * lz4_alone);
    assert!((0.9..1.1).contains(&(output.partitions[0].2.stock_bytes as f64 / lz4_alone)));
}

#[test]
fn rows_that_repeat_whole_are_left_to_the_codec() {
    let items: Vec<_> = rows(&[2; 20], 300, 6).into_iter().cycle().take(9000).collect();
    let mut options = options(1, 20);
    (options.blocks.codec, options.blocks.block_bytes) = (Codec::Zstd { level: 1 }, 512 << 10);
    options.limits.run_bytes = 1 << 24;
    assert!(round_trip(options, &items).len_bytes() < encode(&items).len() / 6);
}
