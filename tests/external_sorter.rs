//! The external sorter as its hosts drive it, against the standard library's stable sort.

mod common;

use std::cmp::Ordering as Comparison;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::thread::{self, ThreadId};

use common::{Disk, Item, Store, insert, parse, seeded, with_batch};
use ferberite::external::{ExternalSorter, Helper, Merge, Run, SorterOptions};
use ferberite::order::{Judge, KeyOrder, KeyPairs, KeyPattern, KeyView, Ordering, Ties};
use ferberite::record::ifile::END_MARK;
use ferberite::spill::{Sorter, SpillStore, Tier};
use ferberite::{Error, Result};
use proptest::prelude::*;

fn by_bytes() -> Ordering {
    Ordering::Known(KeyOrder::new(KeyView::Bytes { skip: 0 }, &[], false))
}

fn options(ordering: Ordering) -> SorterOptions {
    SorterOptions {
        partition_count: 1,
        ordering,
        pattern: None,
        row_key: None,
        host_merge_bytes: None,
        helper: None,
    }
}

fn open(options: SorterOptions, limit_bytes: usize) -> (ExternalSorter, Arc<Disk>) {
    let disk = Arc::<Disk>::default();
    let mut sorter = ExternalSorter::new(options, Box::new(Store(disk.clone()))).unwrap();
    sorter.set_limit(limit_bytes);
    (sorter, disk)
}

/// Reads a batch, and returns its records with the marks of their groups.
fn read(sorter: &mut ExternalSorter) -> Result<Option<(Vec<Item>, Vec<u8>)>> {
    let (mut bytes, mut len) = (Vec::new(), 0);
    let found = sorter.read(|batch| {
        len = batch.len_bytes();
        Ok(&mut bytes)
    })?;
    Ok(found.then(|| (parse(&bytes[..len], 0), bytes[len..].to_vec())))
}

/// Keys that often repeat. A few keys and values are larger than a batch, or than the memory.
fn mixed_items(count: usize, random: &mut fastrand::Rng) -> Vec<Item> {
    let item = |number: usize| {
        let mut size =
            || if random.u16(..1500) == 0 { random.usize(..200_000) } else { random.usize(..9) };
        let (key_len, value_len) = (size(), 9 * size());
        let key = [vec![7; key_len], vec![random.u8(..20)]].concat();
        Item { partition: 0, key, value: [&number.to_le_bytes()[..], &vec![1; value_len]].concat() }
    };
    (0..count).map(item).collect()
}

/// Does one of the things that a host may do between any two batches.
fn disturb(sorter: &mut ExternalSorter, disk: &Disk, random: &mut fastrand::Rng) {
    match random.u8(..12) {
        0 => sorter.move_to_heap().unwrap(),
        1 => sorter.trim(),
        2 => {
            sorter.spill().unwrap();
            sorter.trim();
            assert_eq!((sorter.used_bytes(), disk.state().heap_bytes), (0, 0));
        }
        3 => {
            let failing = disk.state().operations + random.usize(..4);
            disk.state().failing_operation = Some(failing);
            assert_eq!(sorter.spill().is_err(), disk.state().operations > failing);
            disk.state().failing_operation = None;
        }
        _ => {}
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_mix_of_inserts_moves_failures_and_reads_is_a_stable_sort_and_leaks_nothing(
        count in 0..8000usize,
        limit_bytes in 0..1_500_000usize,
        heap_bytes in prop_oneof![Just(0), 0..2_000_000usize],
        batch_len in 20..400usize,
        stops_early: bool,
        seed: u64,
    ) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut items = mixed_items(count, &mut random);
        let (mut sorter, disk) = open(options(by_bytes()), limit_bytes);
        for batch in items.chunks(batch_len) {
            prop_assert_eq!(insert(&mut sorter, batch, &disk, heap_bytes)?, batch.len());
            prop_assert!(sorter.used_bytes() <= limit_bytes);
            disturb(&mut sorter, &disk, &mut random);
        }
        prop_assert!(sorter.start_reading(true)?);
        items.sort_by(|a, b| a.key.cmp(&b.key));
        let mut done = 0;
        while !(stops_early && done > count / 2) && let Some((batch, marks)) = read(&mut sorter)? {
            prop_assert!(batch == items[done..][..batch.len()]);
            let starts = |at: usize| u8::from(at == 0 || items[at].key != items[at - 1].key);
            prop_assert!(marks.into_iter().eq((done..done + batch.len()).map(starts)));
            done += batch.len();
            disturb(&mut sorter, &disk, &mut random);
        }
        prop_assert!(stops_early || done == count);
        drop(sorter);
        disk.assert_empty();
    }

    #[test]
    fn a_guess_that_passes_its_check_is_the_comparators_order(
        kind in prop::sample::select(&KINDS[..]),
        count in 0..6000usize,
        limit_bytes in 60_000..600_000usize,
        seed: u64,
    ) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut items = kind.items(count, 1, &mut random);
        let (mut sorter, disk) = open(options(kind.guessed(Ties::InputOrder)), limit_bytes);
        for batch in items.chunks(100) {
            insert(&mut sorter, batch, &disk, 50_000)?;
        }
        let is_sorted = sorter.start_reading(false)?;
        prop_assert!(is_sorted || !kind.can_be_guessed());
        let mut given = Vec::new();
        while let Some((batch, _)) = read(&mut sorter)? {
            given.extend(batch);
            disturb(&mut sorter, &disk, &mut random);
        }
        if !is_sorted {
            kind.sort(&mut given);
        }
        kind.sort(&mut items);
        prop_assert!(given == items);
    }

    #[test]
    fn a_host_that_takes_the_merges_gets_each_partition_in_the_comparators_order(
        kind in prop::sample::select(&KINDS[..]),
        count in 0..6000usize,
        partition_count in 1..4u32,
        limit_bytes in 60_000..600_000usize,
        checks_in_advance: bool,
        seed: u64,
    ) {
        let mut items = kind.items(count, partition_count, &mut fastrand::Rng::with_seed(seed));
        let (mut sorter, disk) = open(host_options(kind, partition_count), limit_bytes);
        for batch in items.chunks(100) {
            insert(&mut sorter, batch, &disk, usize::MAX / 2)?;
        }
        let mut merge = sorter.take_all()?;
        for partition in 0..partition_count {
            merge.begin(partition);
            if checks_in_advance && partition_count == 1 {
                prop_assert!(merge.check_in_advance()? || !kind.can_be_guessed());
            }
            let mut given = drain(&mut merge, kind, partition);
            prop_assert!(given.is_sorted_by(|a, b| kind.compare(&a.key, &b.key).is_le()));
            let mut expected: Vec<_> = items.extract_if(.., |item| item.partition == partition).collect();
            given.sort();
            expected.sort();
            prop_assert!(given == expected);
        }
        drop(merge);
        disk.assert_empty();
    }
}

/// A user's key and its comparator.
#[derive(Clone, Copy, Debug)]
enum Kind {
    SignedThenDescending,
    TextThenDescending,
    Caseless,
    LastByteFirst,
    /// By its bytes, but for one key that comes late in the input, if at all.
    RareException,
}

const KINDS: [Kind; 5] = {
    use Kind::*;
    [SignedThenDescending, TextThenDescending, Caseless, LastByteFirst, RareException]
};

impl Kind {
    fn can_be_guessed(self) -> bool {
        matches!(self, Self::SignedThenDescending | Self::TextThenDescending)
    }

    fn items(self, count: usize, partition_count: u32, random: &mut fastrand::Rng) -> Vec<Item> {
        let item = |number: usize| {
            let text: Vec<_> =
                (0..random.usize(1..5)).map(|_| b"abAB"[random.usize(..4)]).collect();
            let key = match self {
                Self::SignedThenDescending => {
                    [random.i16(-9..9), random.i16(..)].map(i16::to_be_bytes).concat()
                }
                Self::TextThenDescending => {
                    [&[text.len() as u8], &text[..], &random.i16(..).to_be_bytes()].concat()
                }
                Self::RareException if number == 4000 => vec![0xff],
                _ => text,
            };
            Item {
                partition: random.u32(..partition_count),
                key,
                value: number.to_le_bytes().into(),
            }
        };
        (0..count).map(item).collect()
    }

    fn compare(self, a: &[u8], b: &[u8]) -> Comparison {
        let first = |key: &[u8]| i16::from_be_bytes(*key.first_chunk().unwrap());
        let last = |key: &[u8]| i16::from_be_bytes(*key.last_chunk().unwrap());
        match self {
            Self::SignedThenDescending => first(a).cmp(&first(b)).then(last(b).cmp(&last(a))),
            Self::TextThenDescending => {
                a[1..a.len() - 2].cmp(&b[1..b.len() - 2]).then(last(b).cmp(&last(a)))
            }
            Self::Caseless => a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase()),
            Self::LastByteFirst => a.iter().rev().cmp(b.iter().rev()),
            Self::RareException => (a != [0xff], a).cmp(&(b != [0xff], b)),
        }
    }

    fn sort(self, items: &mut [Item]) {
        items.sort_by(|a, b| self.compare(&a.key, &b.key));
    }

    fn guessed(self, ties: Ties) -> Ordering {
        Ordering::guessed(Box::new(Comparator(self, thread::current().id())), ties, &[])
    }
}

/// Insists on the thread that made it.
struct Comparator(Kind, ThreadId);

impl Judge for Comparator {
    fn compare(&self, pairs: &KeyPairs) -> io::Result<Vec<i8>> {
        assert_eq!(thread::current().id(), self.1);
        Ok(pairs
            .spans
            .iter()
            .map(|&[a, b]| self.0.compare(pairs.key(a), pairs.key(b)) as i8)
            .collect())
    }

    fn sort(
        &self,
        count: usize,
        write_keys: &dyn Fn(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Vec<u32>> {
        let (mut list, mut keys) = (Vec::new(), Vec::new());
        write_keys(&mut list)?;
        let mut rest = &list[..];
        while let Some(header) = rest.split_off(..8) {
            let [len, partition] =
                [0, 1].map(|index| u32::from_le_bytes(header.as_chunks().0[index]));
            keys.push((partition, rest.split_off(..len as usize).unwrap()));
        }
        let mut numbers: Vec<_> = (0..count as u32).collect();
        numbers.sort_by(|&a, &b| {
            let (a, b) = (keys[a as usize], keys[b as usize]);
            a.0.cmp(&b.0).then(self.0.compare(a.1, b.1))
        });
        Ok(numbers)
    }
}

struct Threads;

impl Helper for Threads {
    fn start(&self, job: Box<dyn FnOnce() + Send>) -> io::Result<()> {
        thread::Builder::new().spawn(job).map(drop)
    }
}

fn host_options(kind: Kind, partition_count: u32) -> SorterOptions {
    let options = options(kind.guessed(Ties::AnyOrder));
    SorterOptions {
        partition_count,
        host_merge_bytes: Some(1 << 20),
        helper: Some(Arc::new(Threads)),
        ..options
    }
}

/// Takes a partition, and merges what the engine gives up.
fn drain(merge: &mut Merge, kind: Kind, partition: u32) -> Vec<Item> {
    let mut bytes = Vec::new();
    while merge.next_batch().unwrap().is_some() {
        merge.write_batch(&mut bytes).unwrap();
    }
    let mut left = Vec::new();
    for rest in merge.rests() {
        let mut bytes = Vec::new();
        assert_eq!(rest.open().unwrap().read_to_end(&mut bytes).unwrap() as u64, rest.len_bytes);
        left.extend(parse(&bytes, partition));
    }
    assert!(left.is_empty() || (merge.has_given_up() && !kind.can_be_guessed()));
    kind.sort(&mut left);
    [parse(&bytes, partition), left].concat()
}

#[test]
fn passes_leave_few_files_in_their_order_and_the_helper_merges_ahead() {
    let kind = Kind::SignedThenDescending;
    let mut items = kind.items(120_000, 1, &mut fastrand::Rng::with_seed(1));
    let (mut sorter, disk) = open(host_options(kind, 1), 1 << 19);
    let to_file = |mut merge: Merge| {
        let (file, mut out) = Store(disk.clone()).create(Tier::Disk).unwrap();
        let mut len = END_MARK.len() as u64;
        while let Some(batch) = merge.next_batch().unwrap() {
            len += batch.len_bytes() as u64;
            merge.write_batch(&mut out).unwrap();
        }
        out.write_all(&END_MARK).unwrap();
        Run::in_spill(file, Tier::Disk, [len].into_iter(), 0)
    };
    for batch in items.chunks(1000) {
        while with_batch(batch, |batch| sorter.insert(batch)).is_err() {
            let run = to_file(sorter.take_memory().unwrap());
            sorter.add_run(run);
        }
    }
    assert!(disk.state().live > 3);
    while let Some(pass) = sorter.take_pass(2) {
        sorter.add_run(to_file(pass));
    }
    assert_eq!(disk.state().live, 2);
    kind.sort(&mut items);
    assert!(drain(&mut sorter.take_all().unwrap(), kind, 0) == items);
    disk.assert_empty();
}

#[test]
fn a_merge_gives_up_between_a_large_value_and_a_key_that_is_too_long() {
    let sizes = [(1, 100_000), (300_000, 1), (300_001, 1)];
    let items = sizes.map(|(key_len, value_len)| Item {
        partition: 0,
        key: vec![1; key_len],
        value: vec![2; value_len],
    });
    let (mut sorter, _) =
        open(SorterOptions { host_merge_bytes: Some(100_000), ..options(by_bytes()) }, 1 << 22);
    with_batch(&items, |batch| sorter.insert(batch)).unwrap();
    let mut merge = sorter.take_all().unwrap();
    assert!(drain(&mut merge, Kind::LastByteFirst, 0) == items);
    assert!(merge.has_given_up() && merge.rests().all(|rest| rest.records_given == 1));
}

#[test]
fn runs_in_the_heap_are_freed_as_they_are_read() {
    let item =
        |number: u32| Item { partition: 0, key: vec![], value: number.to_le_bytes().repeat(250) };
    let items: Vec<_> = (0..8000).map(item).collect();
    let (mut sorter, disk) = open(options(by_bytes()), 2 << 20);
    for batch in items.chunks(60) {
        insert(&mut sorter, batch, &disk, 1 << 30).unwrap();
    }
    sorter.start_reading(false).unwrap();
    let mut left_bytes = 8000 * 1004;
    assert!(disk.state().heap_bytes > 6 << 20);
    while let Some((batch, _)) = read(&mut sorter).unwrap() {
        left_bytes -= batch.len() * 1004;
        assert!(disk.state().heap_bytes <= left_bytes + (300 << 10));
    }
    assert_eq!((left_bytes, disk.state().disk_bytes_written), (0, 0));
}

#[test]
fn every_failed_read_or_write_is_reported_and_leaks_nothing() {
    let items = mixed_items(300, &mut fastrand::Rng::with_seed(2));
    for failing in 0.. {
        let (mut sorter, disk) = open(options(by_bytes()), 1 << 16);
        disk.state().failing_operation = Some(failing);
        let mut count = 0;
        let outcome = items
            .chunks(50)
            .try_for_each(|batch| insert(&mut sorter, batch, &disk, 0).and_then(|_| sorter.spill()))
            .and_then(|()| sorter.start_reading(false))
            .and_then(|_| {
                while let Some((batch, _)) = read(&mut sorter)? {
                    count += batch.len();
                }
                Ok(())
            });
        drop(sorter);
        disk.assert_empty();
        match (outcome, disk.state().operations > failing) {
            (Err(Error::Io(_)), true) => {}
            (Ok(()), false) if failing > 40 => return assert_eq!(count, items.len()),
            _ => panic!("operation {failing} failed, and that was not reported"),
        }
    }
}

#[test]
fn a_pattern_takes_keys_until_a_place_changes_its_type() {
    let (null, int, long, text) =
        (&[0][..], &[1, 0, 0, 0, 5][..], &[2, 0, 0, 0, 0, 0, 0, 0, 5][..], &b"\x10ab\0"[..]);
    let pair = |first: &[u8], second: &[u8]| [&[5], first, second].concat();
    let (groupable, pairs, ints, texts) = (0b1_0000_0000_1110_0111, 0b110_0000, 0b10, 1 << 16);
    let cases: [(&[u32], _, _); _] = [
        (&[groupable], vec![null.into(), int.into(), null.into(), long.into(), int.into()], 3),
        (&[groupable], vec![pair(text, null), pair(null, int), pair(text, long)], 2),
        (&[groupable], vec![pair(int, &pair(int, int)), pair(int, &[3; 9])], 1),
        (&[pairs, texts, ints], vec![pair(text, int), pair(text, null)], 1),
        (&[], vec![int.into(), long.into(), vec![32, 1]], 2),
    ];
    for (places, keys, expected) in cases {
        let items: Vec<_> =
            keys.into_iter().map(|key| Item { partition: 0, key, value: null.into() }).collect();
        let new = || {
            let pattern = Some(KeyPattern::new(places));
            open(SorterOptions { pattern, ..options(by_bytes()) }, 1 << 20).0
        };
        assert_eq!(with_batch(&items, |batch| new().insert(batch)).unwrap(), expected);
        let mut sorter = new();
        let taken = |one| with_batch(one, |batch| sorter.insert_alone(batch, Tier::Heap)).unwrap();
        assert_eq!(items.chunks(1).map(taken).position(|count| count == 0), Some(expected));
    }
}
