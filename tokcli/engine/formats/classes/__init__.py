"""Reads a model folder as transformers does, by the tokenizer class that AutoTokenizer takes.

Without a tokenizer.json, the class decides the pipeline, and one that tokcli cannot match is
refused by name. With one, the file's own pipeline runs, and a class that differs gets a warning.

`choice` finds the class, `table` has its recipe, and `build` follows that with the folder's
`settings`. `folder` and `with_json` put these together for the two kinds of folder.

In every function, `files` are the contents of the folder's config files, by name.
"""

from tokcli.engine.formats.classes.folder import needs_no_vocabulary, read_folder, refusal
from tokcli.engine.formats.classes.with_json import as_auto_tokenizer, auto_class, disagreement

__all__ = [
    "as_auto_tokenizer",
    "auto_class",
    "disagreement",
    "needs_no_vocabulary",
    "read_folder",
    "refusal",
]
