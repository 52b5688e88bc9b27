use super::encoded::Scratch;
use super::{Framing, KeyOrder, KeyView, Viewed};
use crate::record::Slice;

/// Later positions share one entry, the tail's, and are read as unsigned.
pub const POSITIONS: usize = 64;

const SIGNED: u8 = 0x80;
const DESCENDING: u8 = 0xff;

/// The four ways to read a position, as what its bytes are XORed with.
const FLIPS: [u8; 4] = [0, DESCENDING, SIGNED, SIGNED ^ DESCENDING];

// Sets of those, with a bit for each.
const ONLY_ASCENDING: u8 = 0b0001;
const ONLY_DESCENDING: u8 = 0b0010;
const UNSIGNED: u8 = ONLY_ASCENDING | ONLY_DESCENDING;
const ANY: u8 = 0b1111;

/// A slot that the host knows of, from a schema or from a comparator's options.
#[derive(Clone, Copy, Debug)]
pub struct Hint {
    pub framing: Framing,
    /// If the host knows that too.
    pub descends: Option<bool>,
}

/// The orders of one layout of keys that agree with every comparison seen so far.
///
/// Two keys are told apart by their first differing byte, so each comparison rules out some of the
/// ways to read that position. In a key of fields, a whole string is one position.
#[derive(Debug)]
pub struct Guess {
    view: KeyView,
    /// Empty unless the view is of fields.
    pub slots: Vec<Framing>,
    /// For each position, the set of the flips that are still possible.
    possible: [u8; POSITIONS + 1],
}

impl Guess {
    pub fn of_bytes(view: KeyView) -> Self {
        let mut possible = [ANY; POSITIONS + 1];
        possible[POSITIONS] = UNSIGNED;
        Self { view, slots: Vec::new(), possible }
    }

    pub fn of_fields(slots: Vec<Framing>) -> Self {
        let mut guess = Self { slots, ..Self::of_bytes(KeyView::Fields) };
        for (possible, slot) in guess.possible.iter_mut().zip(&guess.slots) {
            *possible &= flips_of(*slot);
        }
        guess
    }

    pub fn of_hints(hints: &[Hint]) -> Self {
        let mut guess = Self::of_fields(hints.iter().map(|hint| hint.framing).collect());
        for (possible, hint) in guess.possible[..POSITIONS].iter_mut().zip(hints) {
            *possible &= hint
                .descends
                .map_or(ANY, |descends| if descends { ONLY_DESCENDING } else { ONLY_ASCENDING });
        }
        guess
    }

    /// Learns that the comparator puts `low` before `high`.
    pub fn learn(&mut self, low: &[u8], high: &[u8]) {
        let [mut low, mut high] = [low, high].map(|key| match self.view.of(key.into()) {
            Viewed::Bytes(bytes) | Viewed::Fields(bytes) => bytes,
            Viewed::Number(_) => Slice::default(),
        });
        let mut position = 0;
        while !low.is_empty() && !high.is_empty() {
            let framing = self.slots.get(position).copied().unwrap_or(Framing::Fixed(1));
            if let Some(flips) = agreeing_flips(framing, &mut low, &mut high) {
                self.possible[position.min(POSITIONS)] &= flips;
                return;
            }
            position += 1;
        }
        // The direction of the tail also decides whether a prefix comes first.
        self.possible[POSITIONS] &= match (low.is_empty(), high.is_empty()) {
            (true, true) => 0,
            (true, false) => ONLY_ASCENDING,
            (false, _) => ONLY_DESCENDING,
        };
    }

    /// The plainest order that is still possible.
    pub fn best(&self) -> Option<KeyOrder> {
        let mut flips = Vec::with_capacity(POSITIONS + 1);
        for possible in self.possible {
            // A field goes on in its direction, and only its first byte has a sign, unless all do.
            let likely = match flips[..] {
                [.., before, last] if before == last => last,
                [.., last] => (last & 1) * DESCENDING,
                [] => 0,
            };
            let is_possible = |flip: &u8| {
                (0..FLIPS.len()).any(|bit| FLIPS[bit] == *flip && possible >> bit & 1 == 1)
            };
            let changes = [0, SIGNED, DESCENDING, SIGNED ^ DESCENDING];
            flips.push(changes.into_iter().map(|change| likely ^ change).find(is_possible)?);
        }
        let tail = flips.pop()?;
        flips.iter_mut().for_each(|flip| *flip ^= tail);
        Some(match self.view {
            KeyView::Fields => KeyOrder::of_fields(&self.slots, &flips, tail != 0),
            view => KeyOrder::new(view, &flips, tail != 0),
        })
    }
}

fn flips_of(slot: Framing) -> u8 {
    if slot == Framing::Fixed(1) { ANY } else { UNSIGNED }
}

/// Takes a field from each key. Unless they are equal, returns the flips that put `low`'s first.
fn agreeing_flips(framing: Framing, low: &mut Slice, high: &mut Slice) -> Option<u8> {
    let [low_scratch, high_scratch] = &mut [Scratch::default(); 2];
    let fields = [framing.take(low, low_scratch), framing.take(high, high_scratch)];
    let shared = fields[0].shared_len(fields[1], 0);
    let [low, high] = fields.map(|field| field.word(shared) as u8);
    let flips = FLIPS.iter().rfold(0, |set, flip| set << 1 | u8::from(low ^ flip <= high ^ flip));
    (fields[0] != fields[1]).then_some(flips)
}

/// What is left of the pairs that tie in their next field, if one flip puts all others in order.
pub fn pairs_left_tied<'a>(
    framing: Framing,
    pairs: &[[Slice<'a>; 2]],
) -> Option<Vec<[Slice<'a>; 2]>> {
    let (mut possible, mut tied) = (flips_of(framing), Vec::new());
    for &[mut low, mut high] in pairs {
        match agreeing_flips(framing, &mut low, &mut high) {
            Some(flips) if possible & flips == 0 => return None,
            Some(flips) => possible &= flips,
            None => tied.push([low, high]),
        }
    }
    Some(tied)
}
