"""Reads files, pipes and strings as documents, in flat memory.

    options ▶ listing ▶ sources ▶ byte_reader ▶ block_reader ▶ raw_blocks ▶ blocks

`detect` gives each source its format. Text and JSON Lines are only cut, and each other format has a
module whose `read_rows` parses it into raw blocks.

`reader.Documents` runs these stages. Up to `raw_blocks` they run on one thread at a time, and only
look for places to cut. `blocks` touches every byte, so it runs in the thread pool.
"""
