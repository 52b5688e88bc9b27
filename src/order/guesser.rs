use std::sync::{Arc, Mutex, MutexGuard};

use super::guess::{Guess, Hint};
use super::inference::KeySample;
use super::{Framing, Judge, KeyOrder, KeyPairs, KeyView};
use crate::Result;

/// Each wrong guess costs a sort, or a new start of a merge.
const MAX_GUESSES: usize = 16;

/// How many pairs a failed check goes on for, to learn more than one thing.
const LESSON_PAIRS: usize = 4000;

/// How a job's keys are ordered.
#[derive(Clone)]
pub enum Ordering {
    Known(KeyOrder),
    /// Clones learn together.
    Guessed(Arc<Guesser>),
}

impl Ordering {
    /// The first guess is by the hints, if there are any.
    pub fn guessed(judge: Box<dyn Judge>, ties: Ties, hints: &[Hint]) -> Self {
        Self::Guessed(Arc::new(Guesser {
            judge,
            knowledge: Mutex::new(Knowledge::new(ties, hints)),
        }))
    }

    /// The order to sort by, unless the comparator has ruled out every guess.
    pub fn order(&self) -> Option<KeyOrder> {
        match self {
            Self::Known(order) => Some(order.clone()),
            Self::Guessed(guesser) => guesser.knowledge().order.clone(),
        }
    }

    pub fn guesser(&self) -> Option<&Guesser> {
        match self {
            Self::Known(_) => None,
            Self::Guessed(guesser) => Some(guesser),
        }
    }

    /// How often the order has changed.
    pub fn failure_count(&self) -> usize {
        self.guesser().map_or(0, |guesser| guesser.knowledge().failure_count)
    }
}

/// What to do about keys that the comparator finds equal although their bytes differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ties {
    /// The host defines no order among them.
    AnyOrder,
    /// They must keep their input order, which no order of bytes can promise.
    InputOrder,
}

/// Guesses an order of bytes, and has the user's comparator check the work that is done by it.
///
/// The comparator has the last word. When it rejects a pair, the guess learns from that pair and
/// the work is done again. One check must end before the next begins.
pub struct Guesser {
    pub judge: Box<dyn Judge>,
    knowledge: Mutex<Knowledge>,
}

impl Guesser {
    /// Checks some more pairs. After a violation, they serve to learn from.
    pub fn check(&self, pairs: &KeyPairs) -> Result<()> {
        let has_learnt_enough = self.knowledge().lesson_count >= LESSON_PAIRS;
        let signs = if has_learnt_enough { Vec::new() } else { self.judge.compare(pairs)? };
        let mut knowledge = self.knowledge();
        if knowledge.lesson_count > 0 || signs.iter().any(|&sign| sign >= 0) {
            for (number, spans) in pairs.spans.iter().enumerate() {
                knowledge.hear(spans.map(|span| pairs.key(span)), signs.get(number).copied());
            }
        }
        Ok(())
    }

    /// Returns whether all pairs since the last call were in order. If not, the order changes.
    pub fn end_check(&self) -> bool {
        let mut knowledge = self.knowledge();
        let passed = std::mem::take(&mut knowledge.lesson_count) == 0;
        if !passed {
            knowledge.guess_again();
        }
        passed
    }

    fn knowledge(&self) -> MutexGuard<'_, Knowledge> {
        self.knowledge.lock().expect("a panic ends the use of a guesser")
    }
}

struct Knowledge {
    ties: Ties,
    order: Option<KeyOrder>,
    /// The likeliest first.
    guesses: Vec<Guess>,
    /// Whether the first of those is by the host's hints.
    follows_hints: bool,
    failure_count: usize,
    /// The pairs since the first violation of this check, with that one.
    lesson_count: usize,
    /// Whether the comparator has found a tie that no guess can keep.
    is_hopeless: bool,
    sample: KeySample,
    last_slots: Vec<Framing>,
}

impl Knowledge {
    fn new(ties: Ties, hints: &[Hint]) -> Self {
        let after = |skip| KeyView::Bytes { skip };
        let of_bytes = [after(0), KeyView::AfterVint, after(4), after(2)].map(Guess::of_bytes);
        let hinted = (!hints.is_empty()).then(|| Guess::of_hints(hints));
        let guesses: Vec<_> = hinted.into_iter().chain(of_bytes).collect();
        Self {
            ties,
            order: guesses[0].best(),
            guesses,
            follows_hints: !hints.is_empty(),
            failure_count: 0,
            lesson_count: 0,
            is_hopeless: false,
            sample: KeySample::new(),
            last_slots: Vec::new(),
        }
    }

    /// Takes two keys whose bytes differ, and the comparator's answer if it was asked.
    fn hear(&mut self, [first, second]: [&[u8]; 2], sign: Option<i8>) {
        if self.lesson_count > 0 {
            self.sample.offer_key(first);
        }
        let Some(sign) = sign else { return };
        if sign == 0 && self.ties == Ties::InputOrder {
            self.is_hopeless = true;
        } else if sign <= 0 && self.lesson_count == 0 {
            return;
        }
        self.lesson_count += 1;
        if sign != 0 {
            let [low, high] = if sign < 0 { [first, second] } else { [second, first] };
            if self.lesson_count == 1 {
                self.sample.insist([low, high]);
            } else {
                self.sample.offer_pair([low, high]);
            }
            self.guesses.iter_mut().for_each(|guess| guess.learn(low, high));
        }
    }

    fn guess_again(&mut self) {
        self.failure_count += 1;
        let failed = self.order.take();
        if self.failure_count >= MAX_GUESSES || self.is_hopeless {
            return;
        }
        let is_worth_trying = |guess: &Guess| guess.best().is_some_and(|best| Some(best) != failed);
        self.follows_hints &= self.guesses.first().is_some_and(is_worth_trying);
        if !self.follows_hints
            && let Some(slots) = self.sample.infer_slots().filter(|slots| *slots != self.last_slots)
        {
            let mut guess = Guess::of_fields(slots.clone());
            self.sample.teach(&mut guess);
            self.guesses.retain(|guess| guess.slots.is_empty());
            self.guesses.push(guess);
            self.last_slots = slots;
        }
        self.guesses.retain(is_worth_trying);
        if self.failure_count == MAX_GUESSES / 2 {
            // A guess of fields is slower, so it waits for the orders of bytes, but not for ever.
            self.guesses.sort_by_key(|guess| guess.slots.is_empty());
        }
        self.order = self.guesses.first().and_then(Guess::best);
    }
}
