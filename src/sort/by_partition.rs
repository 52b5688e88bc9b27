use super::pointer;

/// The widest digit whose counts stay in the first-level cache.
const MAX_DIGIT_BITS: u32 = 12;

/// Sorts pointers by partition: a radix sort in one pass, or two above 4,096 partitions.
pub fn sort(pointers: &mut [u64], scratch: &mut [u64], partition_count: u32) {
    let bits = partition_count.next_power_of_two().ilog2();
    if bits > MAX_DIGIT_BITS {
        let low_bits = bits / 2;
        distribute(pointers, scratch, 0, low_bits);
        distribute(scratch, pointers, low_bits, bits - low_bits);
    } else if bits > 0 {
        distribute(pointers, scratch, 0, bits);
        pointers.copy_from_slice(scratch);
    }
}

fn distribute(from: &[u64], to: &mut [u64], shift: u32, bits: u32) {
    let mask = (1 << bits) - 1;
    let digit = |&pointer: &u64| (pointer::partition(pointer) >> shift) as usize & mask;
    super::distribute(from, to, &mut [0; 1 << MAX_DIGIT_BITS][..=mask], digit);
}
