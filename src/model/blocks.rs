//! Searches in text sixteen bytes at a time. Terms are so short that a call of `memchr` would
//! spend most of its time getting started.

use wide::u8x16;

/// The place of the first byte that is one of `marks`.
#[inline(always)]
pub(crate) fn find<const N: usize>(text: &[u8], marks: [u8; N]) -> Option<usize> {
    let (blocks, rest) = text.as_chunks::<16>();
    for (index, block) in blocks.iter().enumerate() {
        let block = u8x16::from_array(*block);
        let found = marks
            .iter()
            .fold(u8x16::splat(0), |found, &mark| found | block.simd_eq(u8x16::splat(mark)))
            .to_bitmask();
        if found != 0 {
            return Some(16 * index + found.trailing_zeros() as usize);
        }
    }
    Some(16 * blocks.len() + rest.iter().position(|byte| marks.contains(byte))?)
}

/// Whether each byte of a block is in one of some inclusive ranges.
#[inline(always)]
pub(crate) fn are_within<const N: usize>(block: &[u8; 16], ranges: [(u8, u8); N]) -> bool {
    let block = u8x16::from_array(*block);
    let within = ranges.iter().fold(u8x16::splat(0), |within, &(first, last)| {
        let offset = block - u8x16::splat(first);
        within | offset.min(u8x16::splat(last - first)).simd_eq(offset)
    });
    within.to_bitmask() == 0xffff
}

/// What follows `start` in `text`, if `start` is there and not empty.
#[inline(always)]
pub(crate) fn strip<'a>(text: &'a [u8], start: &[u8]) -> Option<&'a [u8]> {
    #[inline(always)]
    fn have_same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.last_chunk::<N>() == b.last_chunk() && a.first_chunk::<N>() == b.first_chunk()
    }
    let (head, rest) = text.split_at_checked(start.len())?;
    let is_there = match start.len() {
        16..32 => have_same_ends::<16>(head, start),
        32..=64 => have_same_ends::<32>(head, start),
        length => length > 0 && head == start,
    };
    is_there.then_some(rest)
}
