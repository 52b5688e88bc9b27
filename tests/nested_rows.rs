mod common;

use common::sql::{self, Type, UUID};
use common::{Item, decode, encode, options, round_trip, row, seeded, with_damage};
use fastrand::Rng;
use ferberite::Error;
use ferberite::block::Codec;
use proptest::prelude::*;

fn rows(fields: &[Type], count: usize, random: &mut Rng) -> Vec<Item> {
    (0..count).map(|_| row(0, sql::row(fields, random))).collect()
}

fn schema(random: &mut Rng) -> Vec<Type> {
    let depth = random.usize(1..6);
    (0..random.usize(1..5)).map(|_| Type::draw(random, depth)).collect()
}

/// The partition that holds the rows. Without a codec, packing always wins.
fn packed(field_count: usize, items: &[Item]) -> Vec<u8> {
    let mut options = options(1, field_count);
    options.blocks.codec = Codec::None;
    round_trip(options, items).partitions.remove(0).1
}

fn bytes_per_row(field: Type) -> f64 {
    const COUNT: usize = 5000;
    packed(1, &rows(&[field], COUNT, &mut Rng::with_seed(1))).len() as f64 / COUNT as f64
}

fn number(width: usize, bound: u64) -> Box<Type> {
    Box::new(Type::Number { width, bound })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn rows_survive_even_when_they_break_the_pattern(count in 1..120usize, oddities in 0..4, seed: u64) {
        let random = &mut Rng::with_seed(seed);
        let fields = schema(random);
        let mut items = rows(&fields, count, random);
        for _ in 0..oddities {
            let value = &mut items[random.usize(..count)].value;
            let at = random.usize(..value.len());
            value[at] ^= 1 << random.u8(..8);
        }
        packed(fields.len(), &items);
    }

    #[test]
    fn a_block_with_false_lengths_never_panics(seed: u64) {
        let random = &mut Rng::with_seed(seed);
        let fields = schema(random);
        let intact = packed(fields.len(), &rows(&fields, 12, random));
        for _ in 0..50 {
            let outcome = decode(&with_damage(&intact, random), 0);
            prop_assert!(matches!(outcome, Ok(_) | Err(Error::Corrupt(_))));
        }
    }
}

#[test]
fn each_form_takes_little_more_than_its_information() {
    let item = Type::Struct(vec![*number(4, 4095), *number(4, 3), Type::OneOfFew]);
    let cases = [
        (UUID, 15.5),
        (Type::Shaped("XXXXXXXXXXXXXXXX"), 8.0),
        (Type::Shaped("2024-01-19 99:99"), 2.5),
        (Type::Nullable(Box::new(UUID)), 15.5 * 0.75 + 0.25),
        (item.clone(), 2.0),
        (Type::Array(number(4, 255), 30), 15.0 + 0.625),
        (Type::Array(number(8, 65_535), 126), 126.0 + 0.875),
        (Type::Array(Box::new(item), 6), 6.0 + 0.375),
        (Type::Map(Box::new(UUID), number(8, 255)), 1.5 * 16.5 + 0.5),
    ];
    for (field, least) in cases {
        let found = bytes_per_row(field.clone());
        assert!(found < least * 1.1, "{field:?} takes {found} bytes");
    }
}

#[test]
fn values_beyond_the_limit_of_nesting_are_opaque() {
    let within = |depth| (0..depth).fold(UUID, |inner, _| Type::Struct(vec![inner]));
    assert!(bytes_per_row(within(7)) < 17.0);
    assert!(bytes_per_row(within(8)) > 36.0);
    assert!(bytes_per_row(within(500)) > 36.0);
}

#[test]
fn values_that_come_in_runs_are_left_to_the_codec() {
    let distinct = rows(&[UUID, *number(8, 9)], 3000, &mut Rng::with_seed(1));
    let items: Vec<_> =
        distinct.into_iter().flat_map(|item| std::iter::repeat_n(item, 6)).collect();
    let lz4_alone = lz4_flex::block::compress(&encode(&items)).len();
    assert!(round_trip(options(1, 2), &items).len_bytes() < lz4_alone);
}

#[test]
fn sparse_arrays_are_left_to_the_codec_and_the_other_columns_are_still_packed() {
    let sparse = (0..9).fold(*number(8, u64::MAX), |inner, _| Type::Nullable(Box::new(inner)));
    let fields = [vec![Type::Array(Box::new(sparse), 60)], vec![*number(8, 255); 20]].concat();
    let items = rows(&fields, 3000, &mut Rng::with_seed(1));
    let lz4_alone = lz4_flex::block::compress(&encode(&items)).len();
    assert!(round_trip(options(1, fields.len()), &items).len_bytes() < lz4_alone * 2 / 3);
}
