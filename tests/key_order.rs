//! The sort by key and the merge, against the standard library's stable sort.

mod common;

use std::io::Read;
use std::sync::Arc;

use common::{Item, Store, parse, seeded, with_batch};
use ferberite::external::{ExternalSorter, SorterOptions};
use ferberite::memory::{Budget, Page};
use ferberite::merge::{Cursor, Merger};
use ferberite::order::{Encoded, Encoding, Framing, KeyOrder, KeyView, Ordering, TextColumn};
use ferberite::record::ifile;
use ferberite::spill::Sorter;
use ferberite::{Error, Result};
use proptest::prelude::*;

const BYTES: KeyView = KeyView::Bytes { skip: 0 };

/// A sorted run, and where each of its partitions ends.
struct SealedRun {
    page: Page,
    ends: Vec<u32>,
}

fn seal(items: &[Item], order: &KeyOrder, partition_count: u32) -> SealedRun {
    let ordering = Ordering::Known(order.clone());
    let options = SorterOptions {
        partition_count,
        ordering,
        pattern: None,
        row_key: None,
        host_merge_bytes: None,
        helper: None,
    };
    let mut sorter = ExternalSorter::new(options, Box::new(Store(Arc::default()))).unwrap();
    sorter.set_limit(1 << 30);
    for items in items.chunks(50) {
        with_batch(items, |batch| sorter.insert(batch)).unwrap();
    }
    let (mut merge, mut bytes) = (sorter.take_all().unwrap(), Vec::new());
    let end = |partition| {
        merge.begin(partition);
        merge.rests().for_each(|rest| drop(rest.open().unwrap().read_to_end(&mut bytes)));
        bytes.len() as u32
    };
    let ends = (0..partition_count).map(end).collect();
    let mut page = Page::allocate(&Budget::new(bytes.len()), bytes.len()).unwrap();
    page.copy_from_slice(&bytes);
    SealedRun { page, ends }
}

/// Gives a few bytes at a time, so that records straddle every refill.
struct Trickle(std::io::Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.by_ref().take(23).read(buffer)
    }
}

fn streamed(bytes: &[u8], budget: &Budget) -> Cursor {
    let stream = Box::new(Trickle(std::io::Cursor::new(bytes.to_vec())));
    Cursor::streaming(stream, bytes.len() as u64, 5, budget).unwrap()
}

fn merge(order: &KeyOrder, cursors: Vec<Cursor>, partition: u32) -> Result<Vec<Item>> {
    let mut merger = Merger::new(order.clone(), cursors)?;
    let mut items = Vec::new();
    let (mut batch, mut runs) = ([0; 300], [0; 7]);
    while let Some(next) = merger.peek() {
        let bytes = if next.head.len() + next.value_len > batch.len() {
            let mut alone = next.head.to_vec();
            merger.write_value(&mut alone).map(|()| alone)?
        } else {
            let (len, _) = merger.fill(&mut batch, &mut runs)?;
            batch[..len].to_vec()
        };
        items.extend(parse(&bytes, partition));
    }
    Ok(items)
}

/// Every other run is streamed.
fn sort_and_merge(
    items: &[Item],
    order: &KeyOrder,
    run_count: usize,
    partition_count: u32,
) -> Vec<Item> {
    let runs =
        items.chunks(items.len() / run_count + 1).map(|items| seal(items, order, partition_count));
    let runs: Vec<_> = runs.map(|run| (Arc::new(run.page), run.ends)).collect();
    let budget = Budget::new(1 << 20);
    let mut merged = Vec::new();
    for partition in 0..partition_count as usize {
        let mut cursors = Vec::new();
        for (number, (page, ends)) in runs.iter().enumerate() {
            let start = partition.checked_sub(1).map_or(0, |before| ends[before]);
            let part = start as usize..ends[partition] as usize;
            match number % 2 {
                _ if part.is_empty() => {}
                0 => cursors.push(Cursor::in_memory(page.clone(), part).unwrap()),
                _ => cursors.push(streamed(&page[part], &budget)),
            }
        }
        merged.extend(merge(order, cursors, partition as u32).unwrap());
    }
    assert_eq!(budget.used_bytes(), 0);
    merged
}

const FRAMINGS: [Framing; 8] = {
    use Framing::*;
    [AfterVint, AfterShort, AfterInt, BeforeZero, Fixed(1), Fixed(1), Fixed(1), Fixed(1)]
};

fn encoded() -> impl Strategy<Value = Framing> {
    use Encoding::*;
    let column = (any::<bool>(), [0..4u16, 0..4, 0..4, 0..4]).prop_map(|(is_numeric, places)| {
        let [first_column, first_character, last_column, last_character] = places;
        let separator = b'\t';
        Column(TextColumn {
            separator,
            is_numeric,
            first_column,
            first_character,
            last_column,
            last_character,
        })
    });
    let others =
        vec![Bytes(3), Float, Double, LittleFloat, LittleDouble, Vlong, ZigZag, AfterZigZag, Pig];
    let encoding = prop_oneof![column, prop::sample::select(others)];
    (encoding, prop::option::of(0..2u8), prop::bool::weighted(0.1)).prop_map(
        |(encoding, null_branch, is_ignored)| {
            Framing::Encoded(Encoded { encoding, null_branch, is_ignored })
        },
    )
}

/// A key of these slots, and the bytes that it stands for.
fn composite(slots: &[(Framing, u8)], random: &mut fastrand::Rng) -> (Vec<u8>, Vec<u8>) {
    let (mut key, mut meaning) = (Vec::new(), Vec::new());
    for &(framing, flip) in slots {
        let alphabet = [1, 1, 1, 1, 0xff, u8::from(framing == Framing::BeforeZero)];
        let len =
            if framing == Framing::Fixed(1) { 1 } else { [0, 1, 4, 9, 140][random.usize(..5)] };
        let mut contents = vec![1; len];
        contents.iter_mut().rev().take(2).for_each(|byte| *byte = alphabet[random.usize(..6)]);
        match framing {
            Framing::AfterVint if len < 0x80 => key.push(len as u8),
            Framing::AfterVint => key.extend([0x8f, len as u8]),
            Framing::AfterShort => key.extend((len as u16).to_be_bytes()),
            Framing::AfterInt => key.extend((len as u32).to_be_bytes()),
            _ => {}
        }
        key.extend(&contents);
        key.extend((framing == Framing::BeforeZero).then_some(0));
        contents.extend((framing != Framing::Fixed(1)).then_some(0));
        meaning.extend(contents.iter().map(|byte| byte ^ flip));
    }
    (key, meaning)
}

/// Keys from few bytes after a shared prefix, so that many tie or extend one another.
fn items(count: usize, prefix_len: usize, partition_count: u32, seed: u64) -> Vec<Item> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (max_len, alphabet) = (random.usize(1..30), random.usize(1..=5));
    let item = |number: usize| {
        let mut key =
            vec![b'p'; if random.u8(..) < 9 { random.usize(..=prefix_len) } else { prefix_len }];
        key.extend(
            (0..random.usize(..max_len))
                .map(|_| [0, 0xff, 0x80, 1, random.u8(..)][random.usize(..alphabet)]),
        );
        let value = number.to_le_bytes().repeat(if number.is_multiple_of(50) { 40 } else { 1 });
        Item { partition: random.u32(..partition_count), key, value }
    };
    (0..count).map(item).collect()
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn sorting_runs_and_merging_them_is_a_stable_sort(
        count in 0..2500usize,
        run_count in 1..12usize,
        prefix_len in prop_oneof![0..20usize, Just(200)],
        partition_count in 1..4u32,
        skip in 0..3usize,
        flips in prop::collection::vec(prop::sample::select(&[0u8, 0x80, 0xff, 0x7f][..]), 0..20),
        descending: bool,
        seed: u64,
    ) {
        let order = KeyOrder::new(KeyView::Bytes { skip }, &flips, descending);
        let mut items = items(count, prefix_len, partition_count, seed);
        let merged = sort_and_merge(&items, &order, run_count, partition_count);
        let viewed = |item: &Item| -> Vec<u8> {
            let masks = flips.iter().chain(std::iter::repeat(&0));
            item.key.iter().skip(skip).zip(masks).map(|(byte, mask)| byte ^ mask).collect()
        };
        items.sort_by(|a, b| {
            let by_key = viewed(a).cmp(&viewed(b));
            a.partition.cmp(&b.partition).then(if descending { by_key.reverse() } else { by_key })
        });
        prop_assert!(merged == items);
    }

    #[test]
    fn keys_of_fields_sort_as_what_they_stand_for(
        count in 0..600usize,
        run_count in 1..9usize,
        slots in prop::collection::vec(
            (prop::sample::select(&FRAMINGS[..]), prop::sample::select(&[0u8, 0x80, 0xff][..])),
            1..7,
        ),
        trailing_bytes in 0..12usize,
        descending: bool,
        seed: u64,
    ) {
        let slots = [slots, vec![(Framing::Fixed(1), 0x80); trailing_bytes]].concat();
        let (framings, flips): (Vec<_>, Vec<_>) = slots.iter().copied().unzip();
        let order = KeyOrder::of_fields(&framings, &flips, descending);
        let mut random = fastrand::Rng::with_seed(seed);
        let item = |number: usize| {
            let (key, meaning) = composite(&slots, &mut random);
            Item { partition: 0, key, value: [&number.to_le_bytes()[..], &meaning].concat() }
        };
        let mut items: Vec<_> = (0..count).map(item).collect();
        let merged = sort_and_merge(&items, &order, run_count, 1);
        items.sort_by(|a, b| if descending { b.value[8..].cmp(&a.value[8..]) } else { a.value[8..].cmp(&b.value[8..]) });
        prop_assert!(merged == items);
    }

    #[test]
    fn keys_that_do_not_fit_their_fields_still_come_out_once(
        slots in prop::collection::vec(prop::sample::select(&FRAMINGS[..]), 0..9),
        seed: u64,
    ) {
        let mut items = items(200, 2, 1, seed);
        let mut merged = sort_and_merge(&items, &KeyOrder::of_fields(&slots, &[], false), 3, 1);
        merged.sort();
        items.sort();
        prop_assert!(merged == items);
    }

    #[test]
    fn keys_that_do_not_fit_their_encodings_still_come_out_once(
        slots in prop::collection::vec(encoded(), 1..5),
        seed: u64,
    ) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut items = items(200, 0, 1, seed);
        for byte in items.iter_mut().flat_map(|item| &mut item.key) {
            *byte = [*byte, random.u8(..50), b"\t-.09"[random.usize(..5)]][random.usize(..3)];
        }
        let mut merged = sort_and_merge(&items, &KeyOrder::of_fields(&slots, &[], false), 3, 1);
        merged.sort();
        items.sort();
        prop_assert!(merged == items);
    }

    #[test]
    fn unsorted_runs_still_give_each_record_once(count in 1..300usize, seed: u64) {
        let mut items = items(count, 9, 1, seed);
        let unsorted = KeyOrder::new(KeyView::Nothing, &[], false);
        let budget = Budget::new(1 << 20);
        let cursors = items.chunks(60).map(|items| streamed(&seal(items, &unsorted, 1).page, &budget));
        let mut merged = merge(&KeyOrder::new(BYTES, &[], false), cursors.collect(), 0).unwrap();
        merged.sort();
        items.sort();
        prop_assert!(merged == items);
    }
}

/// So many runs leave a code few bits for the depth, and most keys differ deeper than it can say.
#[test]
fn a_merge_of_very_many_runs_is_a_stable_sort() {
    for (run_count, descending) in [(5_000, false), (70_000, true), (270_000, false)] {
        let order = KeyOrder::new(BYTES, &[], descending);
        let mut items = items(600, if run_count > 5_000 { 3 } else { 1270 }, 1, run_count);
        let runs = items.chunks(7).map(|items| Arc::new(seal(items, &order, 1).page));
        let whole = |page: Arc<Page>| Cursor::in_memory(page.clone(), 0..page.len()).unwrap();
        let mut cursors: Vec<_> = runs.map(whole).collect();
        let mut end_mark = Page::allocate(&Budget::new(2), 2).unwrap();
        end_mark.copy_from_slice(&ifile::END_MARK);
        let empty = Arc::new(end_mark);
        cursors.resize_with(run_count as usize, || whole(empty.clone()));
        let merged = merge(&order, cursors, 0).unwrap();
        items.sort_by(|a, b| if descending { b.key.cmp(&a.key) } else { a.key.cmp(&b.key) });
        assert!(merged == items, "{run_count} runs");
    }
}

#[test]
fn a_merge_of_more_runs_than_a_code_can_name_is_refused() {
    let page = Arc::new(Page::allocate(&Budget::new(2), 2).unwrap());
    let cursors = (0..=1 << 19).map(|_| Cursor::in_memory(page.clone(), 0..2).unwrap());
    let outcome = Merger::new(KeyOrder::new(BYTES, &[], false), cursors.collect());
    assert!(matches!(outcome, Err(Error::OverBudget { .. })));
}

#[test]
fn keys_that_each_extend_the_last_do_not_deepen_the_stack() {
    let key = |len: usize| [vec![7; 8 * (len / 2)], vec![8; 9]].concat();
    let items: Vec<_> =
        (0..3000).map(|len| Item { partition: 0, key: key(len), value: vec![] }).collect();
    let sort = move || seal(&items, &KeyOrder::new(BYTES, &[], false), 1).ends[0];
    let small_stack = std::thread::Builder::new().stack_size(96 << 10);
    assert!(small_stack.spawn(sort).unwrap().join().unwrap() > 0);
}

#[test]
fn a_damaged_run_is_an_error_that_names_the_cause() {
    let order = KeyOrder::new(BYTES, &[], false);
    let budget = Budget::new(1 << 16);
    let message = |bytes: &[u8]| match merge(&order, vec![streamed(bytes, &budget)], 0) {
        Err(Error::Corrupt(message)) => message,
        _ => panic!("the damage to {bytes:?} was not seen"),
    };
    let intact = seal(&items(5, 3, 1, 1), &order, 1).page.to_vec();
    (0..intact.len()).for_each(|len| assert!(message(&intact[..len]).contains("truncated")));
    assert!(message(&[&intact[..], &[0]].concat()).contains("follow the end mark"));
    assert!(message(&[0xfe, 0, 0xff, 0xff]).contains("a length is negative or over"));
    assert!(message(&[0, 0x8b, 1, 0, 0, 0, 0]).contains("a length is negative or over"));
    assert!(message(&[0, 0x8c, 0x7f, 0xff, 0xff, 0xff, 0xff, 0xff]).contains("truncated"));
}

#[test]
fn a_key_over_the_budget_is_refused_and_a_value_needs_none() {
    let order = KeyOrder::new(BYTES, &[], false);
    let merged = |item: &Item| {
        let run = seal(std::slice::from_ref(item), &order, 1);
        merge(&order, vec![streamed(&run.page, &Budget::new(4000))], 0)
    };
    let mut item = Item { partition: 0, key: vec![], value: vec![1; 5000] };
    assert_eq!(merged(&item).unwrap(), [item.clone()]);
    std::mem::swap(&mut item.key, &mut item.value);
    assert!(matches!(merged(&item), Err(Error::OverBudget { .. })));
}
