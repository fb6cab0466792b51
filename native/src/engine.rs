//! A compiled tokenizer, with its caches, ready to run on any number of threads.

use std::sync::{Arc, Mutex};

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

pub struct Engine {
    pub pipeline: Arc<Pipeline>,
    pub model: Model,
    pub decode_table: DecodeTable,
    /// Opaque bytes that Python stores in the image and reads back.
    pub metadata: Table<u8>,
    /// Indexed by `allow_special`, which can change the IDs of a pre-token.
    shared: [Shared; 2],
}

#[derive(Default)]
struct Shared {
    cache: Cache,
    /// The pool of workers. Only `try_lock` is used, so the child of a fork cannot deadlock on it.
    idle: Mutex<Vec<Box<Worker>>>,
}

impl Engine {
    pub fn open(image: &Image) -> Result<Self> {
        Ok(Self {
            pipeline: Arc::new(Pipeline::parse(&image.table("pipeline")?)?),
            model: Model::open(image)?,
            decode_table: DecodeTable::open(image)?,
            metadata: image.table("metadata")?,
            shared: Default::default(),
        })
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
    pub fn with_worker<T>(&self, allow_special: bool, job: impl FnOnce(&mut Worker) -> T) -> T {
        let Shared { cache, idle } = &self.shared[usize::from(allow_special)];
        let pooled = idle.try_lock().ok().and_then(|mut idle| idle.pop());
        let mut worker = pooled.unwrap_or_else(|| Worker::new(cache, allow_special).into());
        let result = job(&mut worker);
        if worker.ids.as_slice().len() <= MAX_POOLED_IDS
            && let Ok(mut idle) = idle.try_lock()
        {
            worker.ids.clear();
            (worker.spans, worker.work.sampler) = (None, None);
            (worker.work.dropped, worker.literal_unks, worker.work.missing_unk) = (0, 0, false);
            idle.push(worker);
        }
        result
    }

    /// Appends to `worker` the IDs of one document, or of a fragment between safe cuts.
    pub fn encode(&self, data: &[u8], mode: Mode, worker: &mut Worker) -> Result<()> {
        let cache = &self.shared[usize::from(mode.allow_special)].cache;
        self.pipeline.run(data, mode, &mut Encoder { model: &self.model, cache, worker })?;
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
