"""From a corpus to a tokenizer, in two separate steps.

    corpus ──counting──▶ Counts ──trainer──▶ Spec

A `TrainConfig` holds the settings. Counting depends only on its `Splitting`, so counts that were
made apart can be added up, weighed, and learned from more than once.

A module imports only from the lines below its own:

    summary, evaluation         what is reported about the result
    trainer                     runs the algorithm, and builds the `Spec`
    trainers/                   one module for each algorithm
    corpus                      opens the sources and the held-out text
    mixing                      weighs the sources' counts
    counting/                   counts pre-tokens: in memory, on disk, in parts or on Ray
    validation                  refuses settings that make no sense
    memory                      estimates what a run needs
    config
    like                        what is copied from an existing tokenizer
    splitting, special_tokens, required_tokens
    borrowed_steps, digits
"""
