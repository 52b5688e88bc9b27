//! A record's partition and address in 64 bits:
//!
//! ```text
//! | partition: 24 | page: 13 | offset: 27 |
//! ```

const OFFSET_BITS: u32 = 27;
const PAGE_BITS: u32 = 13;
const PARTITION_BITS: u32 = 24;

/// The largest page that several records share. A larger record starts a page of its own.
pub const MAX_PAGE_BYTES: usize = 1 << OFFSET_BITS;
pub const MAX_PAGES: usize = 1 << PAGE_BITS;
pub const MAX_PARTITIONS: u32 = 1 << PARTITION_BITS;

#[inline(always)]
pub fn pack(partition: u32, page: usize, offset: usize) -> u64 {
    debug_assert!(partition < MAX_PARTITIONS && page < MAX_PAGES && offset < MAX_PAGE_BYTES);
    u64::from(partition) << (PAGE_BITS + OFFSET_BITS) | (page as u64) << OFFSET_BITS | offset as u64
}

#[inline(always)]
pub fn partition(pointer: u64) -> u32 {
    (pointer >> (PAGE_BITS + OFFSET_BITS)) as u32
}

/// The same address in another partition.
#[inline(always)]
pub fn moved(pointer: u64, partition: u32) -> u64 {
    pack(partition, page(pointer), offset(pointer))
}

#[inline(always)]
pub fn page(pointer: u64) -> usize {
    (pointer >> OFFSET_BITS) as usize % MAX_PAGES
}

#[inline(always)]
pub fn offset(pointer: u64) -> usize {
    pointer as usize % MAX_PAGE_BYTES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_holds_its_largest_value_without_touching_the_others() {
        for fields in
            [(MAX_PARTITIONS - 1, 0, 0), (0, MAX_PAGES - 1, 0), (0, 0, MAX_PAGE_BYTES - 1)]
        {
            let pointer = pack(fields.0, fields.1, fields.2);
            assert_eq!((partition(pointer), page(pointer), offset(pointer)), fields);
        }
    }
}
