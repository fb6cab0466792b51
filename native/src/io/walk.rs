//! Lists the files of a folder in sorted order, and counts the entries that it skips, by reason.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ignore::overrides::{Override, OverrideBuilder};
use ignore::{DirEntry, WalkBuilder};

use crate::error::{Error, Result};

/// A file is binary if this much of its start holds a zero byte, which is git's rule.
const SNIFF_BYTES: u64 = 8000;

pub struct Found {
    pub path: PathBuf,
    pub size: u64,
    pub binary: bool,
}

/// Entries that were left out. A folder counts once, whatever it holds.
#[derive(Default)]
struct SkipCounts {
    listed: AtomicUsize,
    not_ignored: AtomicUsize,
    hidden: AtomicUsize,
    unmatched: AtomicUsize,
}

pub struct Walk {
    entries: ignore::Walk,
    skip_counts: Arc<SkipCounts>,
    obeys_ignore_files: bool,
    special: usize,
}

impl Walk {
    pub fn new(folder: &Path, hidden: bool, ignore_files: bool, globs: &[String]) -> Result<Self> {
        let globs = compile(folder, globs).map_err(|error| Error(format!("glob: {error}.")))?;
        let skip_counts = Arc::new(SkipCounts::default());
        let counts = Arc::clone(&skip_counts);
        // Outside a repository, the folder's own ignore files count, and none above it.
        let in_repository = fs::canonicalize(folder)
            .is_ok_and(|path| path.ancestors().any(|above| above.join(".git").exists()));
        let entries = WalkBuilder::new(folder)
            .standard_filters(ignore_files)
            .parents(ignore_files && in_repository)
            .require_git(in_repository)
            .hidden(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(move |entry| {
                counts.not_ignored.fetch_add(1, Relaxed);
                let name = entry.file_name().as_encoded_bytes();
                let reason = if name == b".git" || (name.starts_with(b".") && !hidden) {
                    &counts.hidden
                } else if globs.matched(entry.path(), is_folder(entry)).is_ignore() {
                    &counts.unmatched
                } else {
                    return true;
                };
                reason.fetch_add(1, Relaxed);
                false
            })
            .build();
        Ok(Self { entries, skip_counts, obeys_ignore_files: ignore_files, special: 0 })
    }

    /// How many entries were hidden, ignored, outside the globs, and neither file nor folder.
    pub fn skipped(&self) -> [usize; 4] {
        let SkipCounts { listed, not_ignored, hidden, unmatched } = &*self.skip_counts;
        let ignored = listed.load(Relaxed).saturating_sub(not_ignored.load(Relaxed));
        [hidden.load(Relaxed), ignored, unmatched.load(Relaxed), self.special]
    }

    fn visit(&mut self, entry: DirEntry) -> Option<Found> {
        if is_folder(&entry) || entry.depth() == 0 {
            // The walker is silent about what it ignores, so that is found by subtraction.
            if self.obeys_ignore_files {
                let entries = fs::read_dir(entry.path()).map_or(0, Iterator::count);
                self.skip_counts.listed.fetch_add(entries, Relaxed);
            }
            return None;
        }
        let path = entry.into_path();
        let Ok(metadata) = fs::metadata(&path) else { return Some(unreadable(path)) };
        if !metadata.is_file() {
            self.special += 1;
            return None;
        }
        let mut start = Vec::with_capacity(SNIFF_BYTES as usize);
        let wanted = SNIFF_BYTES.min(metadata.len());
        let read = File::open(&path).and_then(|file| file.take(wanted).read_to_end(&mut start));
        let binary = read.is_ok() && memchr::memchr(0, &start).is_some();
        Some(Found { path, size: metadata.len(), binary })
    }
}

impl Iterator for Walk {
    /// None for an entry that is not a file, so that the caller can check for signals after each.
    type Item = Option<Found>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(match self.entries.next()? {
            Ok(entry) => self.visit(entry),
            // Like git, skip an invalid line of an ignore file.
            Err(error) => error.io_error().and(failed_path(&error)).map(unreadable),
        })
    }
}

/// An unreadable file is still listed, so that reading it reports the error in file order.
fn unreadable(path: PathBuf) -> Found {
    Found { path, size: 0, binary: false }
}

fn failed_path(error: &ignore::Error) -> Option<PathBuf> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path.clone()),
        ignore::Error::WithDepth { err, .. } => failed_path(err),
        _ => None,
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn compile(folder: &Path, globs: &[String]) -> std::result::Result<Override, ignore::Error> {
    let mut builder = OverrideBuilder::new(folder);
    for glob in globs {
        builder.add(glob)?;
    }
    builder.build()
}
