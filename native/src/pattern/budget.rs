//! Limits the time that a regular expression may spend on one text.
//!
//! A limit on backtracking is not enough: even an automaton is quadratic on `a+b|a`, where each
//! match reads to the end of the run. The engine does not count what it reads, so the measure is
//! the thread's processor time, which does not grow when the machine is busy or asleep.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use cpu_time::ThreadTime;
use fancy_regex::Input;

/// This includes the work on the pre-tokens found, and is far above what real patterns take.
const TIME_PER_BYTE: Duration = Duration::from_micros(5);
const BASE_TIME: Duration = Duration::from_secs(1);
/// Reading the clock is a system call, which a short text never makes.
const READS_PER_CLOCK_CHECK: u32 = 512;

/// A text that checks the clock every so many reads, and aborts a search that is over its budget.
pub struct TimedText<'a> {
    text: &'a str,
    reads: Cell<u32>,
    start: Cell<Option<ThreadTime>>,
}

struct TimedOut;

impl<'a> TimedText<'a> {
    /// What `search` gives, or None if it ran out of time.
    pub fn run<T>(text: &'a str, search: impl FnOnce(&Self) -> T) -> Option<T> {
        let timed = Self { text, reads: Cell::new(0), start: Cell::new(None) };
        match catch_unwind(AssertUnwindSafe(|| search(&timed))) {
            Ok(result) => Some(result),
            Err(cause) if cause.is::<TimedOut>() => None,
            Err(cause) => resume_unwind(cause),
        }
    }

    #[inline]
    fn read(&self) -> &'a str {
        self.reads.set(self.reads.get().wrapping_add(1));
        if self.reads.get().is_multiple_of(READS_PER_CLOCK_CHECK) {
            self.check_clock();
        }
        self.text
    }

    #[cold]
    fn check_clock(&self) {
        let Ok(now) = ThreadTime::try_now() else { return };
        let start = self.start.get().unwrap_or(now);
        self.start.set(Some(start));
        if now.duration_since(start) > BASE_TIME + TIME_PER_BYTE * self.text.len() as u32 {
            // Unwinding is the only way out of the backtracker's loop. `resume_unwind` skips the
            // panic hook, so nothing is printed.
            resume_unwind(Box::new(TimedOut));
        }
    }
}

impl Input for TimedText<'_> {
    type Match<'t>
        = (usize, usize)
    where
        Self: 't;

    fn len(&self) -> usize {
        self.text.len()
    }

    #[inline]
    fn as_bytes(&self) -> &[u8] {
        self.read().as_bytes()
    }

    fn is_char_boundary(&self, at: usize) -> bool {
        self.text.is_char_boundary(at)
    }

    fn is_ascii(&self) -> bool {
        self.text.is_ascii()
    }

    fn prev_codepoint_ix(&self, at: usize) -> usize {
        self.text.prev_codepoint_ix(at)
    }

    fn make_match(&self, start: usize, end: usize) -> (usize, usize) {
        (start, end)
    }

    fn advance_position(&self, at: usize) -> usize {
        self.text.advance_position(at)
    }
}
