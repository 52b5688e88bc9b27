use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use crate::error::ensure;
use crate::format::Field;
use crate::format::ifile::{self, Head};
use crate::memory::{Budget, Page, Reservation, prefetch};
use crate::{Error, Result};

/// Where a record and its key lie in a cursor's bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    start: usize,
    key: usize,
    value: usize,
    end: usize,
}

impl Extent {
    /// The record with its lengths.
    #[inline(always)]
    pub fn record(self, bytes: &[u8]) -> Field<'_> {
        Field::new(&bytes[self.start..], self.end - self.start)
    }

    #[inline(always)]
    pub fn key(self, bytes: &[u8]) -> Field<'_> {
        Field::new(&bytes[self.key..], self.value - self.key)
    }
}

/// A place in a run of IFile records, which is in memory or comes from a stream.
pub struct Cursor {
    source: Source,
    /// The last record taken. It stays in the buffer while the next ones are.
    last: Extent,
    limit: usize,
    record_count: u64,
}

enum Source {
    Memory(Arc<Page>),
    Stream { reader: Box<dyn Read + Send>, buffer: Vec<u8>, budget: Budget, held: Reservation },
}

impl Cursor {
    /// Starts before the first record of a part of a page.
    pub fn in_memory(page: Arc<Page>, part: Range<usize>) -> Result<Self> {
        ensure!(page.get(part.clone()).is_some(), Misuse, "{part:?} is outside the page");
        Ok(Self::new(Source::Memory(page), part))
    }

    /// Starts before the first record of a stream. The buffer grows under `budget` if it must.
    pub fn streaming(
        reader: Box<dyn Read + Send>,
        buffer_bytes: usize,
        budget: &Budget,
    ) -> Result<Self> {
        let held = budget.reserve(buffer_bytes)?;
        let (buffer, budget) = (vec![0; buffer_bytes], budget.clone());
        Ok(Self::new(Source::Stream { reader, buffer, budget, held }, 0..0))
    }

    fn new(source: Source, Range { start, end: limit }: Range<usize>) -> Self {
        let last = Extent { start, key: start, value: start, end: start };
        Self { source, last, limit, record_count: 0 }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        match &self.source {
            Source::Memory(page) => page,
            Source::Stream { buffer, .. } => buffer,
        }
    }

    /// Passes over records that an earlier merge has given.
    pub fn skip(&mut self, count: u64) -> Result<()> {
        for _ in 0..count {
            let found = self.take(&mut [Extent::default()])?.1;
            ensure!(found == 1, Corrupt, "a run has lost records since it was read");
        }
        Ok(())
    }

    /// Takes as many records as are at hand and fit `extents`, which earlier ones may not outlive.
    ///
    /// Returns the record before them and their number, which is zero only at the end of the run.
    pub fn take(&mut self, extents: &mut [Extent]) -> Result<(Extent, usize)> {
        loop {
            let (bytes, before) = (&self.bytes()[..self.limit], self.last);
            let (mut count, mut start) = (0, before.end);
            let mut head = Head::Incomplete;
            while count < extents.len() {
                head = ifile::head(&bytes[start..]).map_err(|cause| self.damage(&cause))?;
                let Head::Record { key, value, end } = head else { break };
                if start + end > bytes.len() {
                    break;
                }
                extents[count] =
                    Extent { start, key: start + key, value: start + value, end: start + end };
                (count, start) = (count + 1, start + end);
            }
            if count > 0 {
                // With many runs, the processor does not see that each is read in order.
                let ahead = (start - before.end).min(2048);
                (0..ahead).step_by(64).for_each(|offset| prefetch(bytes, start + offset));
                self.last = extents[count - 1];
                self.record_count += count as u64;
                return Ok((before, count));
            }
            if head == Head::End {
                return self.check_end().map(|()| (self.last, 0));
            }
            if !self.refill()? {
                return Err(self.damage(&"truncated before the end mark"));
            }
        }
    }

    /// Reading to the very end is also what makes a checksummed stream verify itself.
    #[cold]
    fn check_end(&mut self) -> Result<()> {
        if self.limit - self.last.end == ifile::END_MARK.len() && !self.refill()? {
            return Ok(());
        }
        Err(self.damage(&"bytes follow the end mark"))
    }

    /// Reads more, keeping the last record. Returns false if there is no more.
    #[cold]
    fn refill(&mut self) -> Result<bool> {
        let Source::Stream { reader, buffer, budget, held } = &mut self.source else {
            return Ok(false);
        };
        let Extent { start, key, value, end } = self.last;
        if start > 0 {
            buffer.copy_within(start..self.limit, 0);
        }
        self.last = Extent { start: 0, key: key - start, value: value - start, end: end - start };
        self.limit -= start;
        if self.limit == buffer.len() {
            // It grows only as bytes arrive, so a false length cannot cause a huge allocation.
            let len = (buffer.len() * 2).max(64);
            *held = budget.reserve(len)?;
            buffer.resize(len, 0);
        }
        let read = reader.read(&mut buffer[self.limit..])?;
        self.limit += read;
        Ok(read > 0)
    }

    #[cold]
    fn damage(&self, cause: &dyn std::fmt::Display) -> Error {
        Error::Corrupt(format!("sorted run, after record {}: {cause}", self.record_count))
    }
}
