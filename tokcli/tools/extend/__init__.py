"""`tokcli.extend`: adds tokens to a tokenizer, and keeps every ID that it has.

`extension` runs these steps in memory:

    renaming            gives reserved tokens new names
    corpus, trainer     count pre-tokens, and learn tokens from them into the `builder`
    additions           adds the named tokens, and the markers of `chat_format`
    padding             rounds the size up

`api` then writes the tokenizer, or has `resize` write it with a model.
"""
