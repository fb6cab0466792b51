//! Merges the sorted runs that counting spills under a memory limit into one sorted stream.
//! The counts of equal pre-tokens are added up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, Read};

use super::pretokens::{HEADER, parse_header, push_record};

/// How much is read in one step, so that the caller can be interrupted.
const STEP_BYTES: usize = 1 << 20;

pub struct SortedRuns<R> {
    runs: Vec<R>,
    /// Each run's next pre-token, its count, and the run's index.
    heads: BinaryHeap<Reverse<(Vec<u8>, u64, usize)>>,
}

impl<R: BufRead> SortedRuns<R> {
    pub fn new(runs: Vec<R>) -> io::Result<Self> {
        let mut merged = Self { runs, heads: BinaryHeap::new() };
        for index in 0..merged.runs.len() {
            merged.advance(index, Vec::new())?;
        }
        Ok(merged)
    }

    /// Reads a run's next record into `pretoken`, whose memory it reuses.
    fn advance(&mut self, index: usize, mut pretoken: Vec<u8>) -> io::Result<()> {
        if let Some(count) = read_record(&mut self.runs[index], &mut pretoken)? {
            self.heads.push(Reverse((pretoken, count, index)));
        }
        Ok(())
    }

    /// The next records, or None at the end.
    pub fn step(&mut self) -> io::Result<Option<Vec<u8>>> {
        let (mut records, mut current, mut read) = (Vec::new(), Vec::new(), 0);
        while read < STEP_BYTES
            && let Some(Reverse((first, ..))) = self.heads.peek()
        {
            current.clone_from(first);
            let mut total = 0u64;
            while self.heads.peek().is_some_and(|Reverse((pretoken, ..))| *pretoken == current) {
                let Reverse((pretoken, count, index)) = self.heads.pop().expect("just seen");
                total = total.saturating_add(count);
                read += HEADER + pretoken.len();
                self.advance(index, pretoken)?;
            }
            push_record(&mut records, &current, total);
        }
        Ok((read > 0).then_some(records))
    }
}

fn read_record(file: &mut impl BufRead, pretoken: &mut Vec<u8>) -> io::Result<Option<u64>> {
    if file.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut header = [0; HEADER];
    file.read_exact(&mut header)?;
    let (count, length) = parse_header(&header);
    pretoken.clear();
    if file.take(length as u64).read_to_end(pretoken)? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(Some(count))
}
