"""Reads files, pipes and strings as documents, in flat memory.

    options ▶ listing ▶ sources ▶ byte_reader ▶ block_reader ▶ raw_blocks ▶ blocks

`listing` walks `folders/`, and chooses among the files of `data_sets/`. `streams` opens a source
wherever it is stored, and `detect` finds its format. Text and JSON Lines are only cut. Each other
format has a module in `records/`, whose `read_rows` parses it into raw blocks.

`reader.Documents` runs these stages. Up to `raw_blocks` they run on one thread at a time, and only
look for places to cut. `blocks` touches every byte, so it runs in the thread pool.
"""
