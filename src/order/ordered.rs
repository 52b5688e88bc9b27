//! Numbers as bytes that compare as the numbers do.

pub const SIGN: u64 = 1 << 63;

/// The mark of zero. Other integers lie as far from it as they have significant bytes.
pub const ZERO_MARK: u8 = 0x80;

#[inline(always)]
pub fn integer_mark(is_negative: bool, len: usize) -> u8 {
    (ZERO_MARK + len as u8) ^ if is_negative { u8::MAX } else { 0 }
}

/// An integer's mark, and its significant bytes: at the top of a word, and how many they are.
#[inline(always)]
pub fn integer(value: i64) -> (u8, u64, usize) {
    let unused_bytes = (value ^ value >> (i64::BITS - 1)).leading_zeros() / 8;
    let len = size_of::<i64>() - unused_bytes as usize;
    (integer_mark(value < 0, len), value.wrapping_shl(8 * unused_bytes) as u64, len)
}

/// Java's total order: -0.0 below 0.0, and all NaNs equal and last.
#[inline(always)]
pub fn double(value: f64) -> u64 {
    let bits = value.to_bits();
    if value.is_nan() { u64::MAX } else { bits ^ ((bits as i64 >> (i64::BITS - 1)) as u64 | SIGN) }
}
