//! Tests of the shared table: on one thread at its real size, and on several under loom, which runs
//! every interleaving and every reordering that the memory model allows.

use super::key::Key;
use super::shared::Cache;
use super::storage::MAX_CELLS;
use crate::text::Span;

fn key_of(text: &str) -> Key {
    Key::of(text.as_bytes(), Span::new(0, text.len()))
}

/// Whole lookups and inserts, for either build of `shared`.
macro_rules! get_and_put {
    ($handle:ty) => {
        impl $handle {
            fn get(&self, text: &str) -> Option<Vec<u32>> {
                let (table, key, mut ids) = (&self.table, key_of(text), [0; 1024]);
                let cell = table.find(table.locate(key));
                let count = table.read(cell, key, ids.first_chunk_mut().unwrap());
                table.read_rest(cell, count, &mut ids);
                (count > 0).then(|| ids[..count].to_vec())
            }

            fn put(&mut self, text: &str, ids: &[u32]) {
                self.insert(key_of(text), &[ids, &[u32::MAX; 4]].concat(), ids.len());
            }
        }
    };
}
get_and_put!(super::shared::CacheHandle);

mod under_loom;

#[test]
fn handles_share_entries_of_any_length() {
    let cache = Cache::default();
    let (mut writer, reader) = (cache.handle(), cache.handle());
    for count in (1..40).chain([508]) {
        let (text, ids) = ("x".repeat(count), Vec::from_iter((0..1 << 21).rev().take(count)));
        writer.put(&text, &ids);
        assert_eq!(reader.get(&text), Some(ids));
        assert_eq!(reader.get(&format!("{text}\0")), None);
    }
    writer.put("too many", &[1; 509]);
    assert_eq!(reader.get("too many"), None);
}

#[test]
fn a_full_cache_goes_on_learning() {
    let mut handle = Cache::default().handle();
    for id in 0..(MAX_CELLS * 3 / 2) as u32 {
        handle.put(&id.to_string(), &[id]);
        assert_eq!(handle.get(&id.to_string()), Some(vec![id]));
    }
    let recent = (MAX_CELLS * 5 / 4) as u32..(MAX_CELLS * 3 / 2) as u32;
    let kept = recent.clone().filter(|id| handle.get(&id.to_string()).is_some()).count();
    assert!(kept > recent.len() * 95 / 100, "{kept} of {}", recent.len());
    assert_eq!(handle.get("0"), None);
}
