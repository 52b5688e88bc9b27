//! The sort by key and the merge, against the standard library's stable sort.

mod common;

use std::io::Read;
use std::sync::Arc;

use common::{Item, seeded, with_batch};
use ferberite::format::ifile::{self, Head};
use ferberite::memory::{Budget, Page};
use ferberite::merge::{Cursor, Merger};
use ferberite::sort::{KeyOrder, KeyView, RunLimits};
use ferberite::{Error, KeySorter, Result, SealedRun};
use proptest::prelude::*;

const BYTES: KeyView = KeyView::Bytes { skip: 0 };

fn seal(items: &[Item], order: &KeyOrder, partition_count: u32) -> SealedRun {
    let budget = Budget::new(1 << 30);
    let limits = RunLimits { partition_count, run_bytes: 1 << 28, page_bytes: 4096 };
    let mut sorter = KeySorter::new(budget.clone(), limits).unwrap();
    items.chunks(50).for_each(|items| with_batch(items, |batch| sorter.insert(batch)).unwrap());
    // A wrong guess first, which must leave no trace.
    sorter.sort(&KeyOrder::new(BYTES, &[0x55; 9], true));
    sorter.sort(order);
    sorter.seal(&budget).unwrap()
}

/// Gives a few bytes at a time, so that records straddle every refill.
struct Trickle(std::io::Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.by_ref().take(23).read(buffer)
    }
}

fn streamed(bytes: &[u8], budget: &Budget) -> Cursor {
    Cursor::streaming(Box::new(Trickle(std::io::Cursor::new(bytes.to_vec()))), 5, budget).unwrap()
}

fn merge(order: &KeyOrder, cursors: Vec<Cursor>, partition: u32) -> Result<Vec<Item>> {
    let mut merger = Merger::new(order.clone(), cursors)?;
    let mut items = Vec::new();
    let (mut batch, mut runs) = ([0; 300], [0; 7]);
    while let Some((next, _)) = merger.peek() {
        let bytes = if next.len() > batch.len() {
            let alone = next.bytes().to_vec();
            merger.skip().map(|()| alone)?
        } else {
            let (len, _) = merger.fill(&mut batch, &mut runs)?;
            batch[..len].to_vec()
        };
        let mut rest = &bytes[..];
        while let Head::Record { key, value, end } = ifile::head(rest)? {
            let (key, value) = (rest[key..value].into(), rest[value..end].into());
            items.push(Item { partition, key, value });
            rest = &rest[end..];
        }
    }
    Ok(items)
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
        let runs = items.chunks(count / run_count + 1).map(|items| seal(items, &order, partition_count));
        let runs: Vec<_> = runs.map(|run| (Arc::new(run.page), run.ends)).collect();

        let budget = Budget::new(1 << 20);
        let mut merged = Vec::new();
        for partition in 0..partition_count as usize {
            let mut cursors = Vec::new();
            for (number, (page, ends)) in runs.iter().enumerate() {
                let part = partition.checked_sub(1).map_or(0, |before| ends[before]) as usize..ends[partition] as usize;
                match number % 2 {
                    _ if part.is_empty() => {}
                    0 => cursors.push(Cursor::in_memory(page.clone(), part).unwrap()),
                    _ => cursors.push(streamed(&page[part], &budget)),
                }
            }
            merged.extend(merge(&order, cursors, partition as u32).unwrap());
        }
        prop_assert_eq!(budget.used_bytes(), 0);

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
fn a_record_over_the_budget_is_refused_before_it_is_held() {
    let order = KeyOrder::new(BYTES, &[], false);
    let run = seal(&[Item { partition: 0, key: vec![], value: vec![1; 5000] }], &order, 1);
    let outcome = merge(&order, vec![streamed(&run.page, &Budget::new(4000))], 0);
    assert!(matches!(outcome, Err(Error::OverBudget { .. })));
}
