"""Reads files, pipes and strings as documents, in flat memory.

    options ▶ listing ▶ sources ▶ byte_reader ▶ block_reader ▶ raw_blocks ▶ blocks

`reader.Documents` runs these stages. Up to `raw_blocks` they run on one thread at a time, and only
look for places to cut. `blocks` touches every byte, so it runs in the thread pool.
"""
