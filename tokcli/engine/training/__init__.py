"""From a corpus to a tokenizer, in two separate steps.

    corpus ──counting──▶ Counts ──learning──▶ Spec

A `Recipe` holds the settings. Counting depends only on its `Splitting`, so counts that were made
apart can be joined, reweighed and learned from more than once.
"""
