"""From inputs to blocks, through threads, to outputs."""
