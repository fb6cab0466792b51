"""A script for `tokenizers` 1.0, which cannot share a process with 0.23.

For each tokenizer.json and its texts on stdin, it gives the file as that library saves it, and the
IDs and decoded text that the saved file gives. A file that the library refuses gives null.
"""

import json
import sys

from tokenizers import Tokenizer


def answer(source, texts):
    try:
        saved = Tokenizer.from_str(source).to_str()
        stock = Tokenizer.from_str(saved).compile()
    except Exception:
        return None
    ids = [stock.encode(text, padding=None, truncation=None).ids for text in texts]
    decoded = [stock.decode(one, skip_special_tokens=False) for one in ids]
    return {"saved": saved, "ids": ids, "decoded": decoded}


if __name__ == "__main__":
    json.dump([answer(*case) for case in json.load(sys.stdin)], sys.stdout)
