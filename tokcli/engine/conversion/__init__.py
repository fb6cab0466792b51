"""Changes a tokenizer's format, and proves that its IDs stay the same.

    Spec ▶ to_json | to_ranks | to_pieces ▶ bytes ▶ read back ▶ proof ▶ files

Each `to_` module gives the nearest Spec that its format can hold, and says what it had to give up.
"""
