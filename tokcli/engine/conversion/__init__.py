"""Changes a tokenizer's format, and verifies on many texts that its IDs stay the same.

    Spec ▶ to_json | to_tiktoken | to_sentencepiece | to_gguf ▶ bytes ▶ read back ▶ verify ▶ files

Each `to_` module gives the nearest Spec that its format can hold, and lists in `Caveats` what it
had to give up.
"""
