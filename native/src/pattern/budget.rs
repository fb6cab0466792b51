//! Bounds the work of a regular expression on one text.
//!
//! A limit on backtracking is not enough: even an automaton is quadratic on `a+b|a`, where each
//! match reads to the end of the run. Neither engine counts what it reads, so the measure is this
//! thread's processor time, which a busy or sleeping machine does not stretch.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use cpu_time::ThreadTime;
use fancy_regex::Input;

/// This includes the work on the pieces found, and is far above what real patterns take.
const FOR_EACH_BYTE: Duration = Duration::from_micros(5);
const FOR_ANY_TEXT: Duration = Duration::from_secs(1);
/// Reading the clock is a system call, which a short text never makes.
const LOOKS_PER_READING: u32 = 512;

/// A text that counts how often a search looks at it, and stops a search that takes too long.
pub struct Metered<'a> {
    text: &'a str,
    looks: Cell<u32>,
    start: Cell<Option<ThreadTime>>,
}

struct Spent;

impl<'a> Metered<'a> {
    /// What `search` gives, or None if it ran out of time.
    pub fn run<T>(text: &'a str, search: impl FnOnce(&Self) -> T) -> Option<T> {
        let metered = Self { text, looks: Cell::new(0), start: Cell::new(None) };
        match catch_unwind(AssertUnwindSafe(|| search(&metered))) {
            Ok(result) => Some(result),
            Err(cause) if cause.is::<Spent>() => None,
            Err(cause) => resume_unwind(cause),
        }
    }

    #[inline]
    pub fn look(&self) -> &'a str {
        self.looks.set(self.looks.get().wrapping_add(1));
        if self.looks.get().is_multiple_of(LOOKS_PER_READING) {
            self.read_clock();
        }
        self.text
    }

    #[cold]
    fn read_clock(&self) {
        let Ok(now) = ThreadTime::try_now() else { return };
        let start = self.start.get().unwrap_or(now);
        self.start.set(Some(start));
        if now.duration_since(start) > FOR_ANY_TEXT + FOR_EACH_BYTE * self.text.len() as u32 {
            // Unwinding is the only way out of the backtracker's loop. This kind prints nothing.
            resume_unwind(Box::new(Spent));
        }
    }
}

impl Input for Metered<'_> {
    type Match<'t>
        = (usize, usize)
    where
        Self: 't;

    fn len(&self) -> usize {
        self.text.len()
    }

    #[inline]
    fn as_bytes(&self) -> &[u8] {
        self.look().as_bytes()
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
