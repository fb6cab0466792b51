"""Chooses the documents of a data set's folder: one split, without its card and metadata."""

from __future__ import annotations

import os
import posixpath

from tokcli.engine.documents.data_sets.card import read_configs
from tokcli.engine.documents.data_sets.metadata import cache_files, is_metadata, read_text
from tokcli.engine.documents.data_sets.splits import (
    SPLIT_OF_WORD,
    Splits,
    splits_by_name,
    splits_of_configs,
)
from tokcli.engine.documents.detect import is_records
from tokcli.engine.documents.folders.entries import list_folder
from tokcli.engine.documents.folders.folder_files import FolderFiles
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import JSON_LINES, BadInput, Source
from tokcli.engine.errors import Message, Option, OptionError, list_first
from tokcli.engine.observer import Observer
from tokcli.engine.util.frozen import Frozen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

ALL = "all"  # `datasets` reserves this name, so no split has it
_GUIDES = ("README.md", "dataset_dict.json", "state.json")  # these say where the data is


class Selection(Frozen):
    """The files to read, the reason for each other one, and the split if the folder has any."""

    files: list[Source]
    left_out: dict[Source, str]
    split: str | None


def select_files(
    name: str, folder: str | None, found: FolderFiles, inputs: InputOptions, observer: Observer
) -> Selection:
    """Chooses among the files `found` in `folder`, which is None for a list of files."""
    if inputs.input_format == "text":  # splits were asked for, so records must be told
        inputs = inputs.replace(input_format="auto")
    files = found.files
    known = {file.relative: file for file in files}
    if folder and any(
        one.reason == "outside-glob" and one.name.endswith(_GUIDES) for one in found.skipped
    ):
        guides, _ = list_folder(folder, inputs.replace(glob=_GUIDES))
        known = {file.relative: file for file in guides} | known
    # An archive of a data set usually holds its folder, and not its bare files.
    root = posixpath.join(posixpath.commonpath({path.rpartition("/")[0] for path in known}), "")
    if not any(root + guide in known for guide in _GUIDES):
        root = ""
    folder_name = posixpath.basename(root[:-1] or os.path.abspath(folder or ""))
    # An option that declares the input to be records says nothing of the card beside it.
    by_content = inputs.replace(field=None, input_format="auto")
    data = {}
    for file in files:
        path = file.relative.removeprefix(root) if folder else file.name
        if not is_metadata(path, file, folder_name) or is_records(file, by_content):
            data[path] = file
    if not folder and not inputs.data_split:  # whoever made the list has chosen the files
        inputs = inputs.replace(data_split=ALL)
    inside = {path.removeprefix(root): file for path, file in known.items()} if folder else {}
    return _DataSet(name, files, data, inside, inputs, observer).select()


class _DataSet:
    """Chooses among `files`.

    Args:
        data: Those that are no metadata, by relative path.
        known: All of them by relative path, and any card that a glob left out.
    """

    def __init__(
        self,
        name: str,
        files: list[Source],
        data: dict[str, Source],
        known: dict[str, Source],
        inputs: InputOptions,
        observer: Observer,
    ) -> None:
        self._name, self._files, self._data, self._known = name, files, data, known
        self._inputs, self._observer = inputs, observer
        self._config, _, self._wanted = (inputs.data_split or "").rpartition("/")
        self._other_configs: dict[str, Splits] = {}
        self._lone_records: list[Source] = []

    def select(self) -> Selection:
        for path in cache_files(self._data, self._known):
            del self._data[path]
        splits = self._splits() if self._inputs.data_split != ALL else {}
        # A card says which files are data. Without one, all are.
        declared = [path for paths in splits.values() for path in paths] if self._config else None
        text = self._first_text(declared or list(self._data))
        if text or not self._data:
            return self._whole(splits, text)
        for file in self._lone_records:
            file.extension = JSON_LINES[0]  # which declares it to be records
        left_out = dict.fromkeys(self._files, "metadata")
        names = self._choose(splits)
        chosen = [path for name in names for path in splits[name]] if names else list(self._data)
        left_out |= dict.fromkeys(self._data.values(), "no-split")
        for reason, groups in (
            ("other-config", self._other_configs.values()),
            ("other-split", [splits]),
        ):
            paths = (path for group in groups for own in group.values() for path in own)
            left_out |= {self._data[path]: reason for path in paths}
        files = [self._data[path] for path in dict.fromkeys(chosen)]
        for file in files:
            del left_out[file]
        self._tell(names, splits, left_out)
        if self._inputs.data_split != ALL:
            self._warn_of_inner_configs(chosen)
        config = f"{self._config}/" if self._other_configs else ""
        return Selection(
            files=files, left_out=left_out, split=config + "+".join(names) if names else None
        )

    def _first_text(self, paths: list[str]) -> Source | None:
        for file in map(self._data.__getitem__, paths):
            if not is_records(file, self._inputs):
                # A lone JSON object is text, but among nothing but records it is a shard of one.
                if len(self._data) == 1 or not _is_one_record(file, self._inputs):
                    return file
                self._lone_records.append(file)
        return None

    def _whole(self, splits: Splits, text: Source | None) -> Selection:
        """For a folder that is not all records."""
        reason = f"{text.name} is not records" if text else "it holds no records"
        if self._inputs.data_split not in (None, ALL, "train"):
            raise OptionError(
                "{} has no splits, since {}.\nDrop {}, or choose its files with {}.",
                *(self._name, reason, Option("data_split"), Option("glob")),
            )
        mixed = None
        if self._other_configs:
            mixed = "configs"
        elif len(splits) > 1 and "train" in splits and not self._first_text(splits["train"]):
            mixed = "splits"
        elif self._wanted == "train":
            mixed = "files"
        if mixed:
            self._observer.warning(
                Message(
                    "{} is read whole, with all its {}, since {}. Choose its files with {}.",
                    *(self._name, mixed, reason, Option("glob")),
                )
            )
        return Selection(files=self._files, left_out={}, split=None)

    def _splits(self) -> Splits:
        paths = list(self._data)
        if "dataset_dict.json" in self._known:  # `save_to_disk` gives each split a folder
            splits: Splits = {}
            for path in paths:
                split, slash, _ = path.partition("/")
                if slash:
                    splits.setdefault(split, []).append(path)
            return splits
        card = self._known.get("README.md")
        configs = read_configs(read_text(card), card.name) if card else []
        found = splits_of_configs(configs, paths)
        if self._config and self._config not in found:
            raise self._no_such("config", self._config, found)
        if not found:
            return splits_by_name(paths)
        if not self._config:
            defaults = [one.name for one in configs if one.is_default and one.name in found]
            if len(found) > 1 and not defaults:
                return self._without_default(found)
            self._config = (defaults or list(found))[0]
        splits = found.pop(self._config)
        self._other_configs = found
        return splits

    def _without_default(self, configs: dict[str, Splits]) -> Splits:
        declared = [path for splits in configs.values() for own in splits.values() for path in own]
        if self._first_text(declared) or not (self._wanted or self._inputs.default_split):
            self._other_configs = configs  # to be read whole, with a warning
            return {}
        first, splits = next(iter(configs.items()))
        example = f"{first}/{self._wanted or ('train' if 'train' in splits else ALL)}"
        raise OptionError(
            "{} has several configs, and no default: {}.\nChoose one, as in {}, or read {}.",
            *(
                self._name,
                list_first(configs),
                Option("data_split", example),
                Option("data_split", ALL),
            ),
        )

    def _choose(self, splits: Splits) -> list[str]:
        """The splits to read. If there are none, every data file is read."""
        if not self._wanted:
            default = self._inputs.default_split
            if default and "train" in splits:
                return [next(name for name in (default, "test", "train") if name in splits)]
            if default and len(splits) > 1:
                self._observer.warning(
                    Message(
                        "{} has no train split, so all are read: {}. Choose one with {}.",
                        *(self._name, list_first(splits), Option("data_split")),
                    )
                )
            return list(splits) if self._config else []
        if self._wanted == ALL or (self._wanted == "train" and not splits):
            return list(splits)
        names = []
        for word in self._wanted.split("+"):
            name = word if word in splits else SPLIT_OF_WORD.get(word, word)
            if name not in splits:
                raise self._no_such("split", word, splits)
            names.append(name)
        return names

    def _no_such(self, what: str, name: str, known: Iterable[str]) -> OptionError:
        others = f"It has {list_first(known)}" if known else f"It has no {what}s"
        return OptionError(
            '{} has no {} "{}". {}. Check {}.', self._name, what, name, others, Option("data_split")
        )

    def _tell(self, names: list[str], splits: Splits, left_out: dict[Source, str]) -> None:
        """What the user did not choose to leave out is a warning, which nothing silences."""
        say = self._observer.notice if self._wanted else self._observer.warning
        if self._other_configs:
            others = list_first(self._other_configs)
            example = Option("data_split", metavar="CONFIG/SPLIT")
            read = f"config {self._config}, and not" if self._config else "all its configs:"
            tell = say if "/" in (self._inputs.data_split or "") else self._observer.warning
            tell(Message("{}: reading {} {}. See {}.", self._name, read, others, example))
        if names and (unread := [name for name in splits if name not in names]):
            say(
                Message(
                    "{}: reading the {} split, and not {}. See {}.",
                    *(self._name, "+".join(names), list_first(unread), Option("data_split")),
                )
            )
        if strays := [file.name for file, reason in left_out.items() if reason == "no-split"]:
            self._observer.warning(
                Message(
                    "Skipped what is in no split: {}. To read every file, add {}.",
                    *(list_first(strays), Option("data_split", ALL)),
                )
            )

    def _warn_of_inner_configs(self, chosen: list[str]) -> None:
        """Only the folder's own card is obeyed, so a data set further down is read whole."""
        for path, card in self._known.items():
            if not path.endswith("/README.md"):
                continue
            folder = path.removesuffix("README.md")
            if len(configs := read_configs(read_text(card), card.name)) < 2:
                continue
            inside = [one.removeprefix(folder) for one in chosen if one.startswith(folder)]
            if len(mixed := splits_of_configs(configs, inside)) > 1:
                self._observer.warning(
                    f"{card.name} has several configs, and these are read together: "
                    f"{list_first(mixed)}. To read one, give that card's folder as the input."
                )


def _is_one_record(file: Source, inputs: InputOptions) -> bool:
    """Whether it is one line, of a JSON object whose default field is a string."""
    import json  # slow to import

    if file.extension not in ("", ".json", ".jl"):
        return False
    try:
        line = read_text(file).strip()
        return "\n" not in line and isinstance(json.loads(line)[inputs.default_field], str)
    except (BadInput, LookupError, RecursionError, TypeError, ValueError):
        return False
