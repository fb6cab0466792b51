"""Notices a tokenizer among a command's inputs, as in `tokcli encode tokenizer.json corpus.txt`.

Only the arguments are looked at, and not the files in a folder. Of a file only the start is read,
and nothing is asked of the network.
"""

from __future__ import annotations

import os
import sys

from tokcli.engine.loading import registry
from tokcli.engine.util.filenames import CONFIG, GGUF_MAGIC, MAIN_FILES, MERGES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_START_BYTES = 4096
# How each JSON format starts: tokenizer.json, in either order of keys, then Tekken.
_JSON_KEYS = (
    (b'"added_tokens"', b'"version"'),
    (b'"added_tokens"', b'"single_word"'),
    (b'"model"', b'"vocab"', b'"type"'),
    (b'"pattern"', b'"default_vocab_size"'),
)
_IN_MODEL_FOLDERS = (
    *(".json", ".jinja", ".model", ".tiktoken", ".safetensors", ".bin", ".gguf"),
    *("vocab.txt", MERGES, "README.md", "LICENSE"),
)


def find_tokenizers(arguments: Sequence[str], *, by_name: bool) -> list[str]:
    """The arguments that are tokenizers' files or folders, and with `by_name` the leading names.

    The last argument is never taken for a name, since `gpt2` is also a text.
    """
    names: list[str] = []
    for argument in arguments[:-1] if by_name else ():
        if os.path.lexists(argument) or not registry.is_known(argument):
            break
        names.append(argument)
    return [one for one in arguments if one in names or is_stored_tokenizer(one)]


def is_stored_tokenizer(path: str) -> bool:
    try:
        if os.path.isdir(path):
            return _is_model_folder(path)
        return os.path.isfile(path) and _is_tokenizer_file(path)  # a pipe must stay unread
    except OSError:
        return False  # the reader will report it


def misplaced_warning(found: Sequence[str], arguments: Sequence[str], repeats: bool) -> str:
    """`found` are among `arguments`. `repeats` says that the command takes several tokenizers."""
    command, *words = sys.argv[1:]
    is_alone = len(found) == len(arguments)
    if is_alone and command == "inspect":
        meant = ["info", "-t", found[0]]
    else:
        meant = [command, *_with_flags(words, found if repeats else found[:1], repeats)]
        if is_alone:
            meant.append("FILE")
    line = command_line(*meant)
    return f"{found[0]} is a tokenizer, but is read here as input.\nDid you mean: {line}"


def command_line(*words: str) -> str:
    """A command to suggest, quoted for the shell and on one line."""
    import shlex

    return shlex.join(["tokcli", *words]).replace("\n", " ")


def _with_flags(words: Sequence[str], refs: Sequence[str], repeats: bool) -> list[str]:
    """`words` with -t before each of `refs`. Unless -t `repeats`, an earlier one is dropped."""
    meant: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        if before in ("-t", "--tokenizer"):
            meant += [before, word] if repeats else []
        elif word in refs:
            meant += ["-t", word]
        elif word not in ("-t", "--tokenizer"):
            meant.append(word)
    return meant


def _is_model_folder(folder: str) -> bool:
    """A project or a corpus that merely has a tokenizer.json in it is none."""
    entries = {name for name in os.listdir(folder) if not name.startswith(".")}
    holds_nothing_else = all(name.endswith(_IN_MODEL_FOLDERS) for name in entries)
    if not (holds_nothing_else or entries >= {CONFIG, "config.json"}):
        return False
    return any(is_stored_tokenizer(os.path.join(folder, name)) for name in entries & {*MAIN_FILES})


def _is_tokenizer_file(path: str) -> bool:
    with open(path, "rb") as file:
        start = file.read(_START_BYTES)
    if path.endswith(("vocab.json", "encoder.json")):
        values = [entry.rpartition(b":")[2].strip(b" \r\n}") for entry in start.split(b",")[:3]]
        return all(value.isdigit() for value in values)
    if path.endswith(".json"):
        return any(all(key in start for key in keys) for keys in _JSON_KEYS)
    if path.endswith("vocab.txt"):
        return b"[UNK]" in start.split()
    if path.endswith((MERGES, ".bpe")):
        return start.startswith(b"#version")
    is_rank_file = start.split()[1:6:2] == [b"0", b"1", b"2"] and start.split()[0].endswith(b"=")
    # Each of SentencePiece's pieces is field 1 of a message that is itself field 1.
    is_sentencepiece = start[0:3:2] == b"\n\n" and b"\x15" in start[:200]
    return is_rank_file or is_sentencepiece or start.startswith(GGUF_MAGIC)
