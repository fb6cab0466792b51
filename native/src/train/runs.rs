//! Merges sorted runs, the files that counting spills under a memory limit, into one sorted stream.
//! The counts of equal pre-tokens are added up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use super::pretokens::{HEADER, parse_header, push_record};
use crate::error::{Error, Result};

/// How much is read in one step, so that the caller can be interrupted.
const STEP_BYTES: usize = 1 << 20;

pub struct SortedRuns {
    files: Vec<(PathBuf, BufReader<File>)>,
    /// Each file's next pre-token, its count, and the file's index.
    heads: BinaryHeap<Reverse<(Vec<u8>, u64, usize)>>,
}

impl SortedRuns {
    pub fn open(paths: Vec<PathBuf>) -> Result<Self> {
        let mut runs = Self { files: Vec::new(), heads: BinaryHeap::new() };
        for (index, path) in paths.into_iter().enumerate() {
            let file = File::open(&path).map_err(|error| unreadable(&path, &error))?;
            runs.files.push((path, BufReader::new(file)));
            runs.advance(index, Vec::new())?;
        }
        Ok(runs)
    }

    /// Reads a file's next record into `pretoken`, whose memory it reuses.
    fn advance(&mut self, index: usize, mut pretoken: Vec<u8>) -> Result<()> {
        let (path, file) = &mut self.files[index];
        if let Some(count) = read_record(file, &mut pretoken).map_err(|e| unreadable(path, &e))? {
            self.heads.push(Reverse((pretoken, count, index)));
        }
        Ok(())
    }

    /// The next records whose final count is at least `min_count`, or None at the end.
    pub fn step(&mut self, min_count: u64) -> Result<Option<Vec<u8>>> {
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
            if total >= min_count {
                push_record(&mut records, &current, total);
            }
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

fn unreadable(path: &std::path::Path, error: &io::Error) -> Error {
    Error(format!("Cannot read the counts in {}: {error}.", path.display()))
}
