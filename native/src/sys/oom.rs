//! A global allocator that exits with a message when memory runs out, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::sync::OnceLock;

static EXIT_MESSAGE: OnceLock<(String, i32)> = OnceLock::new();

#[global_allocator]
static ALLOCATOR: ExitOnFailure = ExitOnFailure;

struct ExitOnFailure;

/// From now on, a failed allocation prints `message` and exits with `code`.
pub fn exit_with(message: String, code: i32) {
    EXIT_MESSAGE.get_or_init(|| (message, code));
}

#[inline(always)]
fn checked(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        out_of_memory();
    }
    memory
}

#[cold]
fn out_of_memory() {
    unsafe extern "C" {
        safe fn _exit(code: i32) -> !;
    }
    if let Some((message, code)) = EXIT_MESSAGE.get() {
        // The lock is never released, so only one thread prints.
        let mut stderr = std::io::stderr().lock();
        let _ = stderr.write_all(message.as_bytes());
        _exit(*code);
    }
}

// SAFETY: every call goes to `System` unchanged, and nothing here allocates or unwinds.
unsafe impl GlobalAlloc for ExitOnFailure {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
