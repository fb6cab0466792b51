"""The groups of flags that commands share. `output.py` and `chat_options.py` hold two more."""

import os

from tokcli.cli.flags import Annotated, FlagGroup, Literal, argument, panel
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.loading import registry
from tokcli.engine.observer import Observer
from tokcli.engine.util.filenames import MAIN_FILES, MERGES
from tokcli.render.common.progress import say
from tokcli.tools.common.choice import TokenizerChoice, TokenizerChoices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence
    from typing import Any

tokenizer_flag = panel("Tokenizer")
input_flag = panel("Input")
special_flag = panel("Special tokens")
cost_flag = panel("Cost")
machines_flag = panel("Many machines")
budget_flag = panel("Budget")
weights_flag = panel("Model weights")

TEXTS_OR_PATHS = argument("Texts, files or folders. Default: stdin.", "[TEXT|PATH]...")
# How `train` and `pack` outgrow one process.
PART_FLAG = machines_flag("--part", "Do only part I of N of the job. I counts from 0.", "I/N")
RAY_FLAG = machines_flag(
    "--ray", "Run on the Ray cluster at this address, or start one with --ray local.", "ADDRESS"
)
UNIT_SIZE_FLAG = machines_flag(
    "--unit-size", "The bytes of input in each work unit. Default: 1G.", "SIZE"
)
# Flags that a few commands declare, each in the same words.
MODELS_FLAG = tokenizer_flag(
    "--model", "Use this model's tokenizer, prices and context window. Repeatable.", "NAME"
)
TENSOR_FLAG = weights_flag(
    "--tensor", "The name of the embedding matrix, if it is unusual.", "NAME"
)
UNCOUNTED_FLAG = budget_flag(
    "--uncounted", "If part of a request cannot be counted: error (default) or warn.", "error|warn"
)
CHAT_TEMPLATE_FLAG = special_flag(
    "--chat-template",
    "Add this chat template and its special tokens: "
    "chatml, llama2, llama3, mistral, gemma, harmony or a Jinja file.",
    "NAME|FILE",
)
SPECIAL_FLAG = special_flag(
    "--special",
    "Add a special token. ROLE is bos, eos, pad, unk, mask, cls or sep. Repeatable.",
    "[ROLE=]TOKEN",
)
SPECIAL_FILE_FLAG = special_flag(
    "--special-file", "Read one --special from each line of this file. Repeatable.", "FILE"
)

_REF = "A name such as gpt2 or gpt-4o, a file, a model folder or a hub ID."
_SPLIT = "How a rank file splits text: gpt2, cl100k, o200k, llama3, qwen, tekken or none."
_TOKENIZER_ENDINGS = (".json", ".model", ".tiktoken", ".gguf", ".bpe", "vocab.txt", MERGES)
# A longer list of arguments comes from a wildcard or from xargs, and was not chosen one by one.
_MAX_TYPED_ARGUMENTS = 8


class _LoadFlags(FlagGroup):
    model: Annotated[
        str | None,
        tokenizer_flag("--model", "Use the tokenizer of this model, such as gpt-4o.", "NAME"),
    ]
    split: Annotated[str | None, tokenizer_flag("--split", _SPLIT, "NAME")]
    pattern: Annotated[
        str | None,
        tokenizer_flag("--pattern", "The same as --split, by a regular expression.", "REGEX"),
    ]
    expect: Annotated[
        str | None,
        tokenizer_flag(
            "--expect", "Exit 1 unless the tokenizer has this fingerprint.", "FINGERPRINT"
        ),
    ]
    offline: Annotated[bool, tokenizer_flag("--offline", "Never use the network.")] = False

    def prepare(self, formats: "Sequence[str]", groups: "Collection[FlagGroup]") -> None:
        """Warns of an input that was probably meant for `-t`."""
        paths = next((group.paths for group in groups if isinstance(group, Inputs)), [])
        typed = paths if len(paths) <= _MAX_TYPED_ARGUMENTS else paths[:1]
        starts_with_name = len(paths) > 1 and registry.is_known(paths[0])
        if not (starts_with_name or any(map(may_be_tokenizer, typed))):
            return
        from tokcli.cli.misplaced import find_tokenizers, misplaced_warning

        refs, repeats = self.paths_read(), isinstance(self, SeveralTokenizers)
        found = find_tokenizers(paths, by_name=repeats or not any(refs))
        if found := [path for path in found if path not in refs]:
            say("warning", misplaced_warning(found, paths, repeats))


def may_be_tokenizer(path: str) -> bool:
    """A test that opens and imports nothing, since every start makes it."""
    if path.endswith(_TOKENIZER_ENDINGS) or ".model.v" in path:
        return True
    return os.path.isdir(path) and any(os.path.exists(f"{path}/{file}") for file in MAIN_FILES)


class OneTokenizer(TokenizerChoice, _LoadFlags):
    """`-t` and the flags that go with it. Without `-t`, the project's settings choose."""

    ref: Annotated[str | None, tokenizer_flag("--tokenizer -t", _REF, "REF")]

    def default(self, observer: Observer, allow_builtin: bool) -> tuple[str, str | None]:
        from tokcli.cli.config import default_tokenizer

        return default_tokenizer(self.expect, allow_builtin, observer)

    def paths_read(self) -> list[str | None]:
        return [self.ref]


class SeveralTokenizers(TokenizerChoices, _LoadFlags):
    """The same flags with a repeatable `-t`."""

    refs: Annotated[list[str], tokenizer_flag("--tokenizer -t", f"{_REF} Repeatable.", "REF")]  # type: ignore[assignment]

    def __init__(self, refs: list[str] | None, **shared: "Any") -> None:
        super().__init__(refs or (), OneTokenizer(**shared))

    def paths_read(self) -> list[str | None]:
        return self.names


class Inputs(InputOptions, FlagGroup):
    """What to read, and how."""

    paths: Annotated[list[str], argument("Files, folders or URLs. Default: stdin.", "[PATH]...")]
    text: Annotated[
        str | None, input_flag("--text", "Use this text as the input, in place of a file.", "TEXT")
    ]
    lines: Annotated[bool, input_flag("--lines", "Read each line as a document.")] = False
    separator: Annotated[
        str | None,
        input_flag(
            "--separator", "Start a new document at each occurrence of this marker.", "TEXT"
        ),
    ]
    field: Annotated[
        str | None,
        input_flag(
            "--field", "Read this field or column of JSON, CSV, Parquet or Arrow records.", "NAME"
        ),
    ]
    input_format: Annotated[
        Literal["auto", "text", "jsonl", "json", "csv", "tsv", "parquet", "arrow"],
        input_flag(
            "--input-format",
            "auto (default), text, jsonl, json, csv, tsv, parquet or arrow.",
            "FORMAT",
        ),
    ] = "auto"
    skip_bad: Annotated[
        bool, input_flag("--skip-bad", "Skip bad records and files with a warning, and go on.")
    ] = False
    charset: Annotated[
        str | None,
        input_flag("--charset", "The input's character set, if it is not UTF-8.", "NAME"),
    ]
    raw: Annotated[
        bool, input_flag("--raw", "Read the exact bytes, even if they are not text.")
    ] = False
    newlines: Annotated[
        Literal["keep", "lf"],
        input_flag("--newlines", "lf turns CRLF and CR into LF. Default: keep.", "keep|lf"),
    ] = "keep"
    glob: Annotated[
        list[str],
        input_flag(
            "--glob",
            "In folders, read only matching files. A leading ! excludes. Repeatable.",
            "GLOB",
        ),
    ]
    hidden: Annotated[bool, input_flag("--hidden", "In folders, also read hidden files.")] = False
    no_ignore: Annotated[
        bool, input_flag("--no-ignore", "In folders, also read what .gitignore and .ignore list.")
    ] = False
    data_split: Annotated[
        str | None,
        input_flag(
            "--data-split", "Read this split of a data set's folder, such as test, or all.", "NAME"
        ),
    ]
    files_from: Annotated[  # type: ignore[assignment]
        str | None,
        input_flag(
            "--files-from",
            "Read the files that this file lists, one on each line. - is stdin.",
            "FILE",
        ),
    ]

    def __init__(self, **flags: "Any") -> None:
        super().__init__(**flags, offers_raw="raw" in flags)

    def prepare(self, formats: "Sequence[str]", groups: "Collection[FlagGroup]") -> None:
        for group in groups:
            choice = group.shared if isinstance(group, TokenizerChoices) else group
            if isinstance(choice, TokenizerChoice):
                self.offline = choice.offline

    def paths_read(self) -> list[str | None]:
        return [*self.arguments]


class Specials(FlagGroup):
    allow_special: Annotated[
        bool,
        special_flag("--allow-special", "Read text such as <|endoftext|> as that special token."),
    ] = False
    add_special: Annotated[
        bool, special_flag("--add-special", "Add the model's own BOS, EOS, CLS or SEP tokens.")
    ] = False


class Costs(FlagGroup):
    """The flags that price a count, beside `--model`."""

    price_in: Annotated[
        float | None, cost_flag("--price-in", "The price of a million input tokens.", "USD")
    ]
    price_out: Annotated[
        float | None, cost_flag("--price-out", "The price of a million output tokens.", "USD")
    ]
    context: Annotated[
        int | None, cost_flag("--context", "The size of the context window, in tokens.", "N", min=1)
    ]
    output_tokens: Annotated[
        int,
        cost_flag(
            "--output-tokens",
            "Reserve and price a reply of N tokens for each document.",
            "N",
            min=0,
        ),
    ] = 0
