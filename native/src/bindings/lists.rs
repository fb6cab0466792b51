//! Makes Python lists of IDs and of offsets.

use std::borrow::Cow;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList};

use super::buffer::Bytes;
use crate::sys::pages::prefetch;

/// An `int` for each ID that has been listed, kept for good and shared by all lists and tokenizers.
/// A new one for each token would take four times the memory of its list. The GIL guards the table.
static INTS: [AtomicPtr<ffi::PyObject>; 1 << 18] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
/// How many IDs ahead an `int` is prefetched.
const AHEAD: usize = 16;
/// A shorter list gets new `int`s, since it would wait for the shared ones to be fetched.
const MIN_SHARED: usize = 4 * AHEAD;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(split_ids, module)?)?;
    module.add_function(wrap_pyfunction!(list_pairs, module)?)
}

/// Where the `int` of `id` is kept, if it is small enough for that.
#[inline(always)]
fn slot(id: u32) -> &'static AtomicPtr<ffi::PyObject> {
    &INTS[id as usize % INTS.len()]
}

/// A new reference to an `int` of this value.
#[inline(always)]
fn to_int(py: Python<'_>, id: u32) -> Bound<'_, PyAny> {
    let kept = INTS.get(id as usize).map_or(std::ptr::null_mut(), |slot| slot.load(Relaxed));
    // SAFETY: a slot is null, or owns a reference that is never given up.
    unsafe { Bound::from_borrowed_ptr_or_opt(py, kept) }.unwrap_or_else(|| new_int(py, id))
}

#[cold]
fn new_int(py: Python<'_>, id: u32) -> Bound<'_, PyAny> {
    let int = PyInt::new(py, id).into_any();
    if let Some(slot) = INTS.get(id as usize) {
        slot.store(int.clone().into_ptr(), Relaxed);
    }
    int
}

#[inline]
pub fn to_list<'py>(py: Python<'py>, ids: &[u32]) -> PyResult<Bound<'py, PyList>> {
    if ids.len() < MIN_SHARED {
        return PyList::new(py, ids);
    }
    ids.iter().take(2 * AHEAD).for_each(|&id| prefetch(slot(id)));
    ids.iter().take(AHEAD).for_each(|&id| prefetch(slot(id).load(Relaxed)));
    list_from(py, ids, ids.len())
}

/// Lists the first `count` of `ids`, and prefetches for those that follow: first an ID's slot, and
/// later its `int`, whose reference count is about to change.
#[inline(always)]
fn list_from<'py>(py: Python<'py>, ids: &[u32], count: usize) -> PyResult<Bound<'py, PyList>> {
    let int = |at: usize| {
        if let Some(ahead) = ids.get(at..=at + 2 * AHEAD) {
            prefetch(slot(ahead[2 * AHEAD]));
            prefetch(slot(ahead[AHEAD]).load(Relaxed));
        }
        to_int(py, ids[at])
    };
    PyList::new(py, (0..count).map(int))
}

/// Keeps Python's cycle collector off while it lives. Lists of numbers hold no cycle, yet the
/// collector would walk all of them again and again while they are made.
struct CollectorPause<'py>(Python<'py>, bool);

impl<'py> CollectorPause<'py> {
    fn new(py: Python<'py>) -> Self {
        // SAFETY: the GIL is held.
        Self(py, unsafe { ffi::PyGC_Disable() } != 0)
    }
}

impl Drop for CollectorPause<'_> {
    fn drop(&mut self) {
        let Self(_py, was_enabled) = *self;
        if was_enabled {
            // SAFETY: the GIL is held.
            unsafe { ffi::PyGC_Enable() };
        }
    }
}

#[pyfunction]
fn split_ids(py: Python<'_>, blocks: Vec<(Bytes, Bytes)>) -> PyResult<Bound<'_, PyList>> {
    let (lists, _pause) = (PyList::empty(py), CollectorPause::new(py));
    for (ids, ends) in &blocks {
        let (ids, mut start) = (ids.items::<u32>()?, 0);
        for &end in ends.items::<u32>()?.iter() {
            lists.append(list_from(py, &ids[start..], end as usize - start)?)?;
            start = end as usize;
        }
    }
    Ok(lists)
}

#[pyfunction]
fn list_pairs(py: Python<'_>, pairs: Bytes) -> PyResult<Bound<'_, PyList>> {
    let pairs: Cow<[[u32; 2]]> = pairs.items()?;
    let _pause = CollectorPause::new(py);
    PyList::new(py, pairs.iter().map(|&[start, end]| (start, end)))
}
