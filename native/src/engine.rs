//! A compiled tokenizer, with its caches, ready to run on any number of threads.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use once_cell::race::OnceBox;

use crate::added::Allowed;
use crate::cache::shared::Cache;
use crate::cuts;
use crate::decode::DecodeTable;
use crate::encode::{Encoder, Worker};
use crate::error::{Error, Result};
use crate::image::{Image, Table};
use crate::model::Model;
use crate::pipeline::{Mode, Pipeline};

/// A worker whose buffer grew past this many IDs is not kept.
const MAX_POOLED_IDS: usize = 4 << 20;

/// The ID of each special token, by its text.
pub type SpecialIds = BTreeMap<String, u32>;

pub struct Engine {
    pub pipeline: Arc<Pipeline>,
    pub model: Model,
    pub decode_table: DecodeTable,
    /// Opaque bytes that Python stores in the image and reads back.
    pub metadata: Table<u8>,
    /// JSON, which `special_ids` parses on first use.
    special_tokens: (Table<u8>, OnceBox<SpecialIds>),
    /// Indexed by whether all special tokens are allowed, which can change a pre-token's IDs.
    shared: [Shared; 2],
}

#[derive(Default)]
struct Shared {
    cache: Cache,
    /// The pool of workers. Only `try_lock` is used, so the child of a fork cannot deadlock on it.
    idle: Mutex<Vec<Box<Worker>>>,
}

impl Shared {
    /// Returns a worker to the pool. Idle workers all hold the same table of the cache, since each
    /// could otherwise keep a replaced one alive for good.
    #[inline]
    fn put_back(&self, worker: Box<Worker>) {
        let Ok(mut idle) = self.idle.try_lock() else { return };
        idle.push(worker);
        if let [.., other, last] = &idle[..]
            && !Arc::ptr_eq(&other.shared.table, &last.shared.table)
        {
            idle.iter_mut().for_each(|worker| worker.shared = self.cache.handle());
        }
    }
}

impl Engine {
    pub fn open(image: &Image) -> Result<Self> {
        Ok(Self {
            pipeline: Arc::new(Pipeline::open(image)?),
            model: Model::open(image)?,
            decode_table: DecodeTable::open(image)?,
            metadata: image.table("metadata")?,
            special_tokens: (image.table("special_tokens")?, OnceBox::new()),
            shared: Default::default(),
        })
    }

    pub fn special_ids(&self) -> &SpecialIds {
        let (json, parsed) = &self.special_tokens;
        parsed.get_or_init(|| serde_json::from_slice(json).expect("the image has a checksum"))
    }

    pub fn last_cut(&self, data: &[u8], allow_special: bool) -> usize {
        cuts::last_cut(&self.pipeline, data, allow_special, |left, right| {
            self.model
                .boundaries
                .as_ref()
                .is_some_and(|boundaries| boundaries.is_boundary(left.into(), right.into()))
        })
    }

    /// Runs `job` with an empty worker from the pool.
    pub fn with_worker<T>(&self, allowed: Allowed, job: impl FnOnce(&mut Worker) -> T) -> T {
        let allow_special = allowed.is_all();
        let shared @ Shared { cache, idle } = &self.shared[usize::from(allow_special)];
        let pooled = idle.try_lock().ok().and_then(|mut idle| idle.pop());
        let mut worker = pooled.unwrap_or_else(|| Worker::new(cache, allow_special).into());
        let result = job(&mut worker);
        if worker.ids.len() <= MAX_POOLED_IDS && worker.reset() {
            shared.put_back(worker);
        }
        result
    }

    /// Appends to `worker` the IDs of one document, or of a fragment between safe cuts.
    pub fn encode(&self, data: &[u8], mode: Mode, worker: &mut Worker) -> Result<()> {
        self.append(data, mode, worker)?;
        self.finish(worker)
    }

    /// As `encode`, but it may put off some work until `finish`, to do it for many texts at once.
    pub fn append(&self, data: &[u8], mode: Mode, worker: &mut Worker) -> Result<()> {
        self.pipeline.run(data, mode, &mut Encoder { model: &self.model, worker })
    }

    pub fn finish(&self, worker: &mut Worker) -> Result<()> {
        worker.flush(&self.model);
        if worker.work.missing_unk {
            let message =
                "the text has characters that this tokenizer lacks, and it has no unknown token";
            return Err(Error(message.into()));
        }
        Ok(())
    }

    /// How often the model gave its unknown token.
    pub fn unknown(&self, worker: &Worker) -> usize {
        let count = |unk| worker.ids.as_slice().iter().filter(|&&id| id == unk).count();
        self.model.vocab.settings.unk.map_or(0, count).saturating_sub(worker.literal_unks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::key::Key;

    #[test]
    fn idle_workers_keep_no_replaced_table_alive() {
        for busy_place in 0..3 {
            let shared = Shared::default();
            let mut workers = [(); 3].map(|()| Box::new(Worker::new(&shared.cache, false)));
            let busy = &mut workers[busy_place].shared;
            let first_table = Arc::downgrade(&busy.table);
            (0..5000).for_each(|low| busy.insert(Key { low, high: 1 }, &[7; 5], 1));
            assert_eq!(first_table.strong_count(), 2);
            workers.into_iter().for_each(|worker| shared.put_back(worker));
            assert_eq!(first_table.strong_count(), 0);
        }
    }
}
