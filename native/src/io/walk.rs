//! Lists the files of a folder in sorted order, and the entries that it skips, with the reason.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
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

/// An entry that was left out. A folder is one entry with a size of 0, since it is not entered.
pub struct Skipped {
    pub path: PathBuf,
    pub size: u64,
    pub reason: &'static str,
}

/// The reason for each entry that is left out so far, shared with the walker's filter.
#[derive(Clone, Default)]
struct Reasons(Arc<Mutex<BTreeMap<PathBuf, &'static str>>>);

impl Reasons {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<PathBuf, &'static str>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Walk {
    entries: ignore::Walk,
    reasons: Reasons,
    obeys_ignore_files: bool,
}

impl Walk {
    pub fn new(folder: &Path, hidden: bool, ignore_files: bool, globs: &[String]) -> Result<Self> {
        let globs = compile(folder, globs).map_err(|error| Error(format!("glob: {error}.")))?;
        let reasons = Reasons::default();
        let filtered = reasons.clone();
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
                let name = entry.file_name().as_encoded_bytes();
                let reason = if name == b".git" || (name.starts_with(b".") && !hidden) {
                    "hidden"
                } else if globs.matched(entry.path(), is_folder(entry)).is_ignore() {
                    "outside-glob"
                } else {
                    filtered.lock().remove(entry.path());
                    return true;
                };
                filtered.lock().insert(entry.path().to_owned(), reason);
                false
            })
            .build();
        Ok(Self { entries, reasons, obeys_ignore_files: ignore_files })
    }

    /// What the finished walk left out, in sorted order.
    pub fn skipped(self) -> Vec<Skipped> {
        let reasons = std::mem::take(&mut *self.reasons.lock());
        let describe = |(path, reason): (PathBuf, _)| {
            let file = fs::metadata(&path).ok().filter(fs::Metadata::is_file);
            Skipped { path, size: file.map_or(0, |file| file.len()), reason }
        };
        reasons.into_iter().map(describe).collect()
    }

    fn visit(&mut self, entry: DirEntry) -> Option<Found> {
        if is_folder(&entry) || entry.depth() == 0 {
            // The walker is silent about what it ignores. So every entry is taken to be ignored
            // until the filter, which sees only the others, says otherwise.
            if self.obeys_ignore_files {
                let entries = fs::read_dir(entry.path()).into_iter().flatten().flatten();
                self.reasons.lock().extend(entries.map(|child| (child.path(), "git-ignored")));
            }
            return None;
        }
        let path = entry.into_path();
        let Ok(metadata) = fs::metadata(&path) else { return Some(unreadable(path)) };
        if !metadata.is_file() {
            let reason = if metadata.is_dir() { "linked-folder" } else { "special" };
            self.reasons.lock().insert(path, reason);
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

/// The walk's rules for paths that are not on disk, such as the members of an archive.
pub enum Rules {
    Globs(Override),
    IgnoreFile(Gitignore),
}

impl Rules {
    pub fn globs(globs: &[String]) -> Result<Self> {
        let globs = compile(Path::new("."), globs);
        globs.map(Self::Globs).map_err(|error| Error(format!("glob: {error}.")))
    }

    pub fn ignore_file(lines: &[String]) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        for line in lines {
            let _ = builder.add_line(None, line); // like git, skip an invalid line
        }
        Self::IgnoreFile(builder.build().unwrap_or_else(|_| Gitignore::empty()))
    }

    /// Whether the rules leave out a relative path, or None if they do not mention it.
    pub fn excludes(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let found = match self {
            Self::Globs(globs) => globs.matched(path, is_folder).map(drop),
            Self::IgnoreFile(lines) => lines.matched(path, is_folder).map(drop),
        };
        (!found.is_none()).then(|| found.is_ignore())
    }
}

fn compile(folder: &Path, globs: &[String]) -> std::result::Result<Override, ignore::Error> {
    let mut builder = OverrideBuilder::new(folder);
    for glob in globs {
        builder.add(glob)?;
    }
    builder.build()
}
