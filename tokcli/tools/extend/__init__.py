"""`tokcli.extend`: adds tokens to a tokenizer, and keeps every ID that it has.

`extension` runs the steps in memory: `corpus` counts pre-tokens, `trainer` learns tokens from them
and `additions` adds the named ones, both into one `builder`. `api` then writes the tokenizer, or
has `resize` write it with a model.
"""
