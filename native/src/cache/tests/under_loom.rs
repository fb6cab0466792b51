//! The shared table on several threads. A lookup may miss, but must never give other IDs.

use loom::thread::spawn;

use super::key_of;
use crate::cache::key;
use shared::Cache;

/// Room for two reservations.
mod storage {
    pub use loom::sync::Mutex;
    pub use loom::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

    pub const BLOCK_CELLS: usize = 2;
    pub const FIRST_CELLS: usize = 5;
    pub const MAX_CELLS: usize = 5;

    pub struct Pages<T>(Vec<T>);

    impl<T: Default> Pages<T> {
        pub fn zeroed(length: usize) -> Self {
            Self((0..length).map(|_| T::default()).collect())
        }
    }

    impl<T> std::ops::Deref for Pages<T> {
        type Target = [T];

        fn deref(&self) -> &[T] {
            &self.0
        }
    }
}

#[expect(clippy::duplicate_mod, reason = "the same code, over the storage above")]
#[path = "../shared.rs"]
mod shared;
get_and_put!(shared::CacheHandle);

/// It takes two cells, so a whole reservation.
const LONG: [u32; 6] = [1, 2, 3, 4, 5, 6];

fn assert_missing_or(found: Option<Vec<u32>>, ids: &[u32]) {
    assert!(found.as_ref().is_none_or(|found| found == ids), "{found:?}");
}

#[test]
fn a_reader_sees_a_whole_entry_or_none() {
    loom::model(|| {
        let cache = Cache::default();
        let (mut writer, reader) = (cache.handle(), cache.handle());
        let writing = spawn(move || writer.put("a", &LONG));
        assert_missing_or(reader.get("a"), &LONG);
        writing.join().unwrap();
        assert_eq!(reader.get("a").unwrap(), LONG);
    });
}

#[test]
fn two_writers_never_mix_their_entries() {
    for (text, ids) in [("a", &LONG[..]), ("b", &[7, 8, 9, 10, 11])] {
        loom::model(move || {
            let cache = Cache::default();
            let (mut one, mut other) = (cache.handle(), cache.handle());
            let writing = spawn(move || other.put(text, ids));
            one.put("a", &LONG);
            assert_missing_or(one.get(text), ids);
            writing.join().unwrap();
            assert_missing_or(one.get("a"), &LONG);
            assert_missing_or(one.get(text), ids);
            assert!(one.get("a").or(one.get(text)).is_some());
        });
    }
}

#[test]
fn threads_that_fill_a_table_meet_in_the_next() {
    loom::model(|| {
        let cache = Cache::default();
        let [mut one, mut other, stale] = [(); 3].map(|()| cache.handle());
        one.put("a", &LONG);
        other.put("a", &LONG);
        let writing = spawn(move || {
            other.put("b", &[7]);
            other
        });
        one.put("c", &[8]);
        assert_missing_or(one.get("b"), &[7]);
        let mut other = writing.join().unwrap();

        // One of them may have found the lock taken, and moves at its next insert.
        one.put("c", &[8]);
        other.put("b", &[7]);
        assert!(std::sync::Arc::ptr_eq(&one.table, &other.table));
        assert_eq!(one.get("b").unwrap(), [7]);
        assert_eq!(stale.get("a").unwrap(), LONG);
    });
}
