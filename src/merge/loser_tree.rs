//! Merging by key: a tree of losers with offset-value codes.
//!
//! With five runs, the leaves are nodes 5 to 9, and each inner node holds the loser of its match:
//!
//! ```text
//!            0: the winner
//!            1
//!       2         3
//!     4   [0]  [1] [2]
//!  [3] [4]
//! ```
//!
//! A key is stood for by where it first differs from the key that beat it, and by its digit there.
//! All keys on the winner's path are coded against the winner, so one integer comparison settles
//! most matches, however long the shared prefix. An unsorted run spoils the order, but each record
//! still comes out once.

use super::cursor::{Cursor, Extent};
use crate::Result;
use crate::error::ensure;
use crate::format::Field;
use crate::sort::{Digit, KeyOrder};

/// `| 0 | inverted depth: 31 | word: 64 | end: 4 | run: 28 |`. The lower code wins, so on equal keys
/// the earlier run does. A key equal to the one that beat it has only its run.
type Code = u128;

const RUN_BITS: u32 = 28;
const MAX_DEPTH: u32 = u32::MAX >> 1;
const EXHAUSTED: Code = (MAX_DEPTH as Code) << 96;

#[inline(always)]
fn code(depth: usize, digit: Digit, run: usize) -> Code {
    let high = Code::from(MAX_DEPTH - 1 - depth as u32) << 96 | Code::from(digit.word) << 32;
    high | Code::from(digit.end) << RUN_BITS | run as Code
}

/// The run is repeated in the word, so that two exhausted runs never look like equal keys.
fn exhausted(run: usize) -> Code {
    EXHAUSTED | (run as Code) << 32 | run as Code
}

#[inline(always)]
fn run_of(code: Code) -> usize {
    code as usize % (1 << RUN_BITS)
}

/// Records are coded this many at a time, so that the next one never waits to be parsed.
const WINDOW_LEN: usize = 32;

/// A run, with its next few records.
struct Input {
    cursor: Cursor,
    extents: [Extent; WINDOW_LEN],
    codes: [Code; WINDOW_LEN],
    position: usize,
    len: usize,
}

impl Input {
    #[inline(always)]
    fn extent(&self) -> Extent {
        self.extents[self.position % WINDOW_LEN]
    }

    fn key(&self) -> Field<'_> {
        self.extent().key(self.cursor.bytes())
    }

    /// Moves to the next record, and returns its code against the one before.
    #[inline(always)]
    fn advance(&mut self, order: &KeyOrder, run: usize) -> Result<Code> {
        self.position += 1;
        if self.position >= self.len {
            self.fill(order, run)?;
        }
        Ok(self.codes[self.position % WINDOW_LEN])
    }

    #[inline(never)]
    fn fill(&mut self, order: &KeyOrder, run: usize) -> Result<()> {
        let before;
        (before, self.len) = self.cursor.take(&mut self.extents)?;
        (self.position, self.codes[0]) = (0, exhausted(run));
        let bytes = self.cursor.bytes();
        let mut previous = order.view(before.key(bytes));
        for (extent, slot) in self.extents[..self.len].iter().zip(&mut self.codes) {
            let key = order.view(extent.key(bytes));
            let depth = previous.first_difference(key, 0);
            let differing = |depth| code(depth, order.digit(key, depth * 8), run);
            *slot = depth.map_or(run as Code, differing);
            previous = key;
        }
        Ok(())
    }
}

/// Merges sorted runs. After an error it must be dropped.
pub struct Merger {
    order: KeyOrder,
    inputs: Vec<Input>,
    nodes: Vec<Code>,
}

impl Merger {
    /// Takes cursors that stand before the first record to merge.
    pub fn new(order: KeyOrder, cursors: Vec<Cursor>) -> Result<Self> {
        let count = cursors.len();
        ensure!(count < 1 << RUN_BITS, Misuse, "{count} runs in one merge");
        let mut winners = vec![EXHAUSTED; 2 * count.max(1)];
        let mut inputs = Vec::with_capacity(count);
        for (run, cursor) in cursors.into_iter().enumerate() {
            let (extents, codes) = Default::default();
            let mut input = Input { cursor, extents, codes, position: 0, len: 0 };
            input.fill(&order, run)?;
            // First keys are coded against a key that is below all and shares nothing.
            let first = || code(0, order.digit(order.view(input.key()), 0), run);
            winners[count + run] = if input.len > 0 { first() } else { exhausted(run) };
            inputs.push(input);
        }
        let mut merger = Self { order, inputs, nodes: vec![EXHAUSTED; count.max(1)] };
        for node in (1..count).rev() {
            (winners[node], merger.nodes[node]) =
                merger.play(winners[2 * node], winners[2 * node + 1]);
        }
        merger.nodes[0] = winners[1];
        Ok(merger)
    }

    /// The next key of each run that has one.
    pub fn frontier(&self) -> impl Iterator<Item = Field<'_>> {
        self.inputs.iter().filter(|input| input.len > 0).map(Input::key)
    }

    /// Offers records in order, as IFile has them and each with its run, until one is declined.
    #[inline(always)]
    pub fn drain_while(&mut self, mut take: impl FnMut(Field, usize) -> bool) -> Result<()> {
        let mut winner = self.nodes[0];
        while winner < EXHAUSTED {
            let run = run_of(winner);
            let input = &mut self.inputs[run];
            if !take(input.extent().record(input.cursor.bytes()), run) {
                break;
            }
            winner = input.advance(&self.order, run)?;
            let mut node = (self.inputs.len() + run) / 2;
            while node > 0 {
                (winner, self.nodes[node]) = self.play(winner, self.nodes[node]);
                node /= 2;
            }
        }
        self.nodes[0] = winner;
        Ok(())
    }

    /// Returns the winner's code, and the loser's code against the winner.
    #[inline(always)]
    fn play(&self, a: Code, b: Code) -> (Code, Code) {
        // Arithmetic, because the compiler makes a choice into a branch, which is mostly missed.
        let difference = a.wrapping_sub(b);
        let if_below = difference & (difference as i128 >> 127) as Code;
        let (first, second) = (b.wrapping_add(if_below), a.wrapping_sub(if_below));
        if (a ^ b) >> RUN_BITS != 0 {
            return (first, second);
        }
        if !self.order.continues((a >> RUN_BITS) as u8 & 0x0f) {
            return (first, run_of(second) as Code);
        }
        self.play_deeper(first, second)
    }

    #[inline(never)]
    fn play_deeper(&self, first: Code, second: Code) -> (Code, Code) {
        let depth = (MAX_DEPTH - (first >> 96) as u32) as usize;
        let [a, b] = [first, second].map(|code| self.order.view(self.inputs[run_of(code)].key()));
        let Some(depth) = a.first_difference(b, depth) else {
            return (first, run_of(second) as Code);
        };
        let [a, b] = [a, b].map(|key| self.order.digit(key, depth * 8));
        if a < b {
            (first, code(depth, b, run_of(second)))
        } else {
            (second, code(depth, a, run_of(first)))
        }
    }
}
