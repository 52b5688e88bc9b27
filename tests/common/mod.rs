//! A host without a JVM: records, spills in memory, and a sink that keeps what it is given.
#![allow(dead_code, reason = "each test file uses a part")]

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::sync::Arc;

use fastrand::Rng;
use ferberite::block::{BlockDecoder, BlockOptions, Codec, Shape, Tally};
use ferberite::partition::{PartitionSink, PartitionWriter, WriterOptions};
use ferberite::record::ifile::{self, Head};
use ferberite::record::{Batch, Record};
use ferberite::sort::RunLimits;
use ferberite::spill::{Sorter, Tier};
use ferberite::{Error, Result};
use proptest::test_runner::{Config, RngSeed};

pub mod sql;
mod store;

pub use store::{Disk, Store};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    pub partition: u32,
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

pub fn row(partition: u32, value: Vec<u8>) -> Item {
    Item { partition, key: Vec::new(), value }
}

pub fn encode(items: &[Item]) -> Vec<u8> {
    let parts = |item: &Item| {
        [&Record::header(item.key.len(), item.value.len())[..], &item.key, &item.value].concat()
    };
    items.iter().flat_map(parts).collect()
}

pub fn with_batch<T>(items: &[Item], use_batch: impl FnOnce(&mut Batch<&mut dyn Read>) -> T) -> T {
    let partitions: Vec<_> = items.iter().map(|item| item.partition).collect();
    let bytes = encode(items);
    use_batch(&mut Batch {
        partitions: &partitions,
        len_bytes: bytes.len(),
        bytes: &mut &bytes[..],
    })
}

/// The records of some IFile bytes.
pub fn parse(mut bytes: &[u8], partition: u32) -> Vec<Item> {
    let mut items = Vec::new();
    while let Head::Record { key, value, end } = ifile::head(bytes).unwrap() {
        items.push(Item {
            partition,
            key: bytes[key..value].into(),
            value: bytes[value..end].into(),
        });
        bytes = &bytes[end..];
    }
    items
}

/// Inserts as Spark's adapter does, with room for `heap_bytes` in the heap.
pub fn insert(
    sorter: &mut dyn Sorter,
    items: &[Item],
    disk: &Disk,
    heap_bytes: usize,
) -> Result<usize> {
    loop {
        match with_batch(items, |batch| sorter.insert(batch)) {
            Err(Error::OverBudget { .. }) => {}
            other => return other,
        }
        let held = disk.state().heap_bytes;
        match sorter.movable_bytes() {
            Some(0) => break,
            Some(bytes) if held + bytes <= heap_bytes => {
                sorter.move_to_heap()?;
                assert!(disk.state().heap_bytes <= held + bytes);
            }
            _ => sorter.spill()?,
        }
    }
    let alone = |one| {
        let tier = if disk.state().heap_bytes < heap_bytes { Tier::Heap } else { Tier::Disk };
        with_batch(one, |batch| sorter.insert_alone(batch, tier))
    };
    items.chunks(1).map(alone).sum()
}

#[derive(Default)]
pub struct Output {
    disk: Arc<Disk>,
    pub partitions: Vec<(u32, Vec<u8>, Tally)>,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.disk.operate()?;
        self.partitions.last_mut().unwrap().1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl PartitionSink for Output {
    fn begin_partition(&mut self, partition: u32) -> io::Result<()> {
        self.partitions.push((partition, Vec::new(), Tally::default()));
        Ok(())
    }

    fn end_partition(&mut self, tally: Tally) -> io::Result<()> {
        self.partitions.last_mut().unwrap().2 = tally;
        Ok(())
    }
}

impl Output {
    pub fn len_bytes(&self) -> usize {
        self.partitions.iter().map(|(_, bytes, _)| bytes.len()).sum()
    }

    /// Checks against the standard library's stable sort.
    pub fn assert_holds(&self, items: &[Item]) {
        let mut expected = BTreeMap::<u32, Vec<Item>>::new();
        items
            .iter()
            .for_each(|item| expected.entry(item.partition).or_default().push(item.clone()));
        assert!(self.partitions.iter().map(|(partition, ..)| partition).eq(expected.keys()));
        for ((partition, bytes, _), items) in self.partitions.iter().zip(expected.values()) {
            assert!(decode(bytes, 0).unwrap() == encode(items), "partition {partition} differs");
        }
    }
}

pub fn decode(mut stream: &[u8], end_partition: u32) -> Result<Vec<u8>> {
    let (mut decoder, mut records) = (BlockDecoder::default(), Vec::new());
    decoder.start(end_partition);
    loop {
        match decoder.read(&mut stream, 50_000)? {
            [] => return Ok(records),
            bytes => records.extend_from_slice(bytes),
        }
    }
}

pub fn trailer_start(partition: &[u8]) -> usize {
    let is_trailer = |&at: &usize| {
        partition[at..at + 2] == [0xe2, 0]
            && usize::from(partition[at + 2]) + 7 == partition.len() - at
    };
    (0..partition.len() - 8).rev().find(is_trailer).unwrap()
}

/// Changes a few bytes of a partition of one block. The CRC is repaired, so that the checks behind
/// it are reached.
pub fn with_damage(partition: &[u8], random: &mut Rng) -> Vec<u8> {
    let (mut stream, end) = (partition.to_vec(), trailer_start(partition) - 4);
    for _ in 0..random.usize(1..4) {
        let reach = if random.bool() { end.min(30) } else { end };
        stream[random.usize(1..reach)] = [0, 1, 0x7f, 0xff, random.u8(..)][random.usize(..5)];
    }
    let crc = crc32fast::hash(&stream[..end]);
    stream[end..end + 4].copy_from_slice(&crc.to_le_bytes());
    stream
}

pub fn options(partition_count: u32, field_count: usize) -> WriterOptions {
    WriterOptions {
        limits: RunLimits { partition_count, run_bytes: 1 << 20, page_bytes: 1 << 16 },
        blocks: BlockOptions {
            shape: Shape::Rows { field_count },
            codec: Codec::Lz4,
            block_bytes: BlockOptions::QUICK_BLOCK_BYTES,
            hash_rows: true,
        },
        fan_in: 3,
    }
}

/// A writer, driven as the hosts drive it.
pub struct Host {
    pub writer: PartitionWriter,
    pub disk: Arc<Disk>,
    pub heap_bytes: usize,
}

impl Host {
    pub fn new(options: WriterOptions, memory_bytes: usize) -> Self {
        let disk = Arc::<Disk>::default();
        let mut writer = PartitionWriter::new(options, Box::new(Store(disk.clone()))).unwrap();
        writer.set_limit(options.blocks.scratch_bytes() + memory_bytes);
        Self { writer, disk, heap_bytes: 0 }
    }

    pub fn insert(&mut self, items: &[Item]) -> Result<()> {
        insert(&mut self.writer, items, &self.disk, self.heap_bytes).map(drop)
    }

    pub fn finish(&mut self) -> Result<Output> {
        let mut output = Output { disk: self.disk.clone(), partitions: Vec::new() };
        self.writer.finish(&mut output).map(|()| output)
    }

    pub fn close_and_assert_no_leak(self) {
        drop(self.writer);
        self.disk.assert_empty();
    }
}

/// Writes `items` with plenty of memory, and checks that they come back.
pub fn round_trip(options: WriterOptions, items: &[Item]) -> Output {
    let mut host = Host::new(options, 1 << 30);
    items.chunks(100).for_each(|batch| host.insert(batch).unwrap());
    let output = host.finish().unwrap();
    output.assert_holds(items);
    host.close_and_assert_no_leak();
    output
}
