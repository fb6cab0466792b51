"""From files to documents to IDs and back, in flat memory.

    inputs ▶ sources ▶ chunks ▶ batches ▶ | blocks ▶ encoding | ▶ writers

One thread at a time reads, and only looks for places to cut. What stands between the bars touches
every byte, and runs in the pool.
"""
