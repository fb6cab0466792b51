"""The stock steps that make `</w>` a symbol of its own, as in BPE's first paper.

`tokenizers` starts a word from its characters, and can only fuse a suffix to the last one. So a
normalizer appends "<" to each word, and the model's suffix is "/w>": "low" becomes "low<", which
starts as `l`, `o`, `w` and `</w>`. A "<" of the text is never last, so it stays an ordinary symbol.
"""

from tokcli.engine.spec import Pattern, Replace

MARKER = "</w>"
NORMALIZER = Replace(Pattern(r"(?<=\S)(?!\S)", "tokenizers"), MARKER[0])
SUFFIX = MARKER[1:]
