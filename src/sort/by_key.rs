//! A radix sort on eight bytes of each key, held beside its pointer, and then again on the next
//! eight within each group of ties. No two keys are ever compared in their pages.

use std::ops::Range;

use super::{KeyOrder, Viewed, distribute, pointer};
use crate::format::Field;

/// A digit's word, and a pointer that has the digit's `end` in place of its partition.
pub type Entry = [u64; 2];

const MAX_RADIX_BITS: u32 = 11;
const INSERTION_SORT_LEN: usize = 24;
/// Room for the counts of all levels at once: each takes up to 11 of the word's 64 bits.
const COUNTS_LEN: usize = 7 << MAX_RADIX_BITS;

pub struct KeySort<'a, K> {
    order: &'a KeyOrder,
    key_at: K,
    scratch: &'a mut [Entry],
    counts: Vec<u32>,
}

impl<'a, K: Fn(u64) -> Field<'a>> KeySort<'a, K> {
    /// `scratch` is as long as the longest group to sort.
    pub fn new(order: &'a KeyOrder, key_at: K, scratch: &'a mut [Entry]) -> Self {
        Self { order, key_at, scratch, counts: vec![0; COUNTS_LEN] }
    }

    /// Sorts entries whose keys agree in the digits before `depth`.
    pub fn sort(&mut self, mut entries: &mut [Entry], mut depth: usize) {
        while entries.len() > 1 {
            depth = self.shared_depth(entries, depth);
            let (mut any_end, mut all_ends) = (0, u8::MAX);
            for [word, pointer] in entries.iter_mut() {
                let digit = self.order.digit(self.key(*pointer), depth);
                (*word, *pointer) = (digit.word, pointer::moved(*pointer, digit.end.into()));
                (any_end, all_ends) = (any_end | digit.end, all_ends & digit.end);
            }
            sort_words(entries, self.scratch, &mut self.counts);
            if any_end == all_ends && !self.order.continues(any_end) {
                return;
            }
            depth += 1;
            // Looping on the largest group and recursing on the others keeps the stack shallow.
            let mut largest = 0..0;
            let mut start = 0;
            while start < entries.len() {
                let word = entries[start][0];
                let len = entries[start..].iter().take_while(|entry| entry[0] == word).count();
                if len > 1 {
                    let open = self.sort_ends(&mut entries[start..start + len]);
                    let mut group = start + open.start..start + open.end;
                    if group.len() > largest.len() {
                        std::mem::swap(&mut group, &mut largest);
                    }
                    self.sort(&mut entries[group], depth);
                }
                start += len;
            }
            entries = &mut entries[largest];
        }
    }

    #[inline(always)]
    fn key(&self, pointer: u64) -> Viewed<'a> {
        self.order.view((self.key_at)(pointer))
    }

    /// Passes over the digits that all the keys share, in one look at each.
    fn shared_depth(&self, entries: &[Entry], depth: usize) -> usize {
        let first = self.key(entries[0][1]);
        let mut shared = usize::MAX;
        for &[_, pointer] in entries[1..].iter().rev() {
            shared = shared.min(first.shared_depth(self.key(pointer), depth));
            if shared == depth {
                break;
            }
        }
        shared
    }

    /// Orders entries of one word by where their keys end, and returns those that go on.
    fn sort_ends(&mut self, ties: &mut [Entry]) -> Range<usize> {
        let end = |entry: &Entry| pointer::partition(entry[1]) as u8;
        if ties.iter().all(|entry| end(entry) == end(&ties[0])) {
            return if self.order.continues(end(&ties[0])) { 0..ties.len() } else { 0..0 };
        }
        ties.iter_mut().for_each(|entry| entry[0] = end(entry).into());
        sort_words(ties, self.scratch, &mut self.counts);
        let continues = |entry: &Entry| self.order.continues(end(entry));
        let start = ties.iter().position(continues).unwrap_or(0);
        start..start + ties[start..].iter().take_while(|entry| continues(entry)).count()
    }
}

fn sort_words(entries: &mut [Entry], scratch: &mut [Entry], counts: &mut [u32]) {
    if entries.len() > INSERTION_SORT_LEN {
        if entries.is_sorted_by_key(|entry| entry[0]) {
            return;
        }
        // The pass starts at the highest bit in which any two words differ.
        let varying = entries.iter().fold(0, |bits, entry| bits | (entry[0] ^ entries[0][0]));
        let top = u64::BITS - varying.leading_zeros();
        let bits = top.min(entries.len().ilog2() + 1).min(MAX_RADIX_BITS);
        let (ends, deeper_counts) = counts.split_at_mut(1 << bits);
        ends.fill(0);
        let (shift, mask) = (top - bits, (1 << bits) - 1);
        let scratch = &mut scratch[..entries.len()];
        distribute(entries, scratch, ends, |entry| (entry[0] >> shift) as usize & mask);
        entries.copy_from_slice(scratch);
        if shift == 0 {
            return;
        }
        let mut start = 0;
        for &end in ends.iter() {
            if end as usize - start > INSERTION_SORT_LEN {
                sort_words(&mut entries[start..end as usize], scratch, deeper_counts);
            }
            start = end as usize;
        }
    }
    // One pass finishes all the small buckets, since no entry is far from its place.
    for next in 1..entries.len() {
        let (entry, mut place) = (entries[next], next);
        while place > 0 && entries[place - 1][0] > entry[0] {
            entries[place] = entries[place - 1];
            place -= 1;
        }
        entries[place] = entry;
    }
}
