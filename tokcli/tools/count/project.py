"""Runs the `[[budget]]` tables of the project's settings."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from tokcli import _native
from tokcli.engine.documents.folders.entries import Skipped
from tokcli.engine.documents.folders.folder_files import FolderFiles
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.skipped import announce, describe, tally
from tokcli.engine.errors import Call, Message, Option, OptionError, TokcliError
from tokcli.engine.observer import Observer
from tokcli.engine.util.frozen import FrozenDict
from tokcli.tools.common.arguments import LOAD_KEYWORDS, READ_KEYWORDS
from tokcli.tools.common.choice import NoTokenizer, TokenizerChoice
from tokcli.tools.common.keywords import Path
from tokcli.tools.common.settings import LOCAL_FILE
from tokcli.tools.count.budget_tables import BudgetTable, find_budgets
from tokcli.tools.count.job import Job
from tokcli.tools.count.options import CountOptions
from tokcli.tools.count.relay import Relay
from tokcli.tools.count.result import CountResult, CountRow
from tokcli.tools.count.rows import summed

# What a caller may set for all the budgets that do not say otherwise.
_SHARED_OPTIONS = ("threads", "uncounted", "in_range")


def run_budgets(
    where: bool | Path,
    inputs: InputOptions,
    choice: TokenizerChoice,
    options: CountOptions,
    observer: Observer,
    on_document: Callable[[CountRow], None] | None,
) -> CountResult:
    """A budget that cannot be run has `errors`, and does not stop the others."""
    _refuse_other_options(inputs, choice, options)
    path, settings, tables = find_budgets(None if isinstance(where, bool) else os.fspath(where))
    root = os.path.dirname(path)
    results = []
    for table in tables:
        own = _Named(observer, table.name)
        try:
            files = _matching_files(table, root, own)
            reading = {
                key: value for key, value in table.only(READ_KEYWORDS).items() if key != "glob"
            }
            result = Job(
                InputOptions([file.path or file.name for file in files.files], **reading),
                _choice(table, settings, root, choice),
                options.replace(**table.only(CountOptions.__annotations__)),
                own,
                on_document,
                root,
            ).run()
            result = result.replace(skipped_files=tally(files.skipped))
        except TokcliError as error:
            result = CountResult(total_row=summed("total", []), errors=(Message.of(error),))
        results.append(_as_budget(result, table))
    rows = tuple(row for result in results for row in result.files)
    return CountResult(
        total_row=summed("total", [result.total_row for result in results]),
        files=rows,
        rows=rows,
        violations=tuple(one for result in results for one in result.violations),
        in_range=tuple(one for result in results for one in result.in_range),
        errors=tuple(f"{result.name}: {error}" for result in results for error in result.errors),
        skipped=sum(result.skipped for result in results),
        budgets=tuple(results),
        name=os.path.relpath(path),
    )


def _refuse_other_options(
    inputs: InputOptions, choice: TokenizerChoice, options: CountOptions
) -> None:
    """Each would be ignored, and the caller would believe that it held."""
    budgets = Option("budgets", True)
    if inputs.is_given:
        raise OptionError("{} takes its files from each budget's glob. Name no input.", budgets)
    plain, usual = vars(InputOptions()), CountOptions()._fields()
    given = [name for name in sorted(READ_KEYWORDS) if getattr(inputs, name) != plain[name]]
    given += [name for name, value in options._fields().items() if value != usual[name]]
    given += [name for name in ("split", "pattern") if getattr(choice, name)]
    if unused := [Option(name) for name in given if name not in _SHARED_OPTIONS]:
        names = Message.joined(" and ", unused)
        raise OptionError("{} takes its options from the settings. Drop {}.", budgets, names)


class _ProjectChoice(TokenizerChoice):
    """With no tokenizer of the budget's or the caller's, it is the project's."""

    def __init__(
        self, ref: str | None = None, *, project: tuple[str | None, str | None], **keywords: Any
    ) -> None:
        super().__init__(ref, **keywords)
        self.project = project

    def default(self, observer: Observer, allow_builtin: bool) -> tuple[str, str | None]:
        ref, expect = self.project
        if ref is None:
            raise NoTokenizer(
                "It has no tokenizer. Set {} or {} in the budget, or the first for the project.",
                Option("tokenizer", "gpt-4o"),
                Option("model", "gpt-4o"),
            )
        return ref, self.expect or expect


def _choice(
    table: BudgetTable, settings: dict[str, str], root: str, given: TokenizerChoice
) -> TokenizerChoice:
    keywords = table.only({"tokenizer", "model", *LOAD_KEYWORDS})
    ref = keywords.pop("tokenizer", None)
    if ref is None and "model" not in keywords:
        ref, keywords = given.ref, {"model": given.model, "expect": given.expect} | keywords
    local = os.path.join(root, LOCAL_FILE)
    default = settings.get("tokenizer") or (
        os.path.relpath(local) if os.path.exists(local) else None
    )
    project = default, settings.get("expect")
    return _ProjectChoice(ref, project=project, offline=given.offline, **keywords)


def _matching_files(table: BudgetTable, root: str, observer: Observer) -> FolderFiles:
    """The files that the globs choose, and those of them that are skipped. Each must match."""
    inputs = InputOptions(**table.only(READ_KEYWORDS), must_be_complete=True)
    wanted = [glob for glob in inputs.glob if not glob.startswith("!")]
    parts = {part for glob in wanted for part in glob.split("/")} - {".", ".."}
    if any(part.startswith(".") for part in parts):  # .github/prompts/* means what it says
        inputs = inputs.replace(hidden=True)
    if table.reads_requests:  # so that Parquet files are listed
        inputs = inputs.replace(lines=False, separator=None, field=inputs.field or "messages")
    found = FolderFiles(inputs)
    found.add_folder(os.path.relpath(root))

    def matcher(glob: str) -> Callable[[str], bool]:
        rules = _native.PathRules.globs(inputs.replace(glob=glob).patterns)
        return lambda path: not rules.excludes(path, False)

    def concerns(glob: str, matches: Callable[[str], bool], name: str) -> bool:
        """Whether a skipped path matches, or is a folder above or inside the glob's own."""
        path = os.path.relpath(name, root).replace(os.sep, "/")
        start = glob.removeprefix("./").lstrip("/").partition("*")[0].rpartition("/")[0] + "/"
        is_near = start != "/" and (f"{path}/".startswith(start) or start.startswith(f"{path}/"))
        return matches(path) or (is_near and os.path.isdir(name))

    left_out = [one for one in found.skipped if one.reason != "outside-glob"]
    relevant: dict[Skipped, None] = {}
    for glob in wanted:
        matches = matcher(glob)
        own = [one for one in left_out if concerns(glob, matches, one.name)]
        if not any(matches(file.relative) for file in found.files):
            skipped = Message(" Skipped {}.", describe(tally(own))) if own else ""
            raise TokcliError(Message("No file under {} matches {}.{}", root, glob, skipped))
        relevant |= dict.fromkeys(own)
    found.skipped = list(relevant)
    if found.skipped:
        announce(found.skipped, inputs, observer)
    return found


def _as_budget(result: CountResult, table: BudgetTable) -> CountResult:
    """With its name, and with messages that spell options as the settings do."""
    violations = {
        key: tuple(one.replace(limit=_as_setting(one.limit)) for one in getattr(result, key))
        for key in ("violations", "in_range")
    }
    limits = result.limits or table.only({"max", "max_total", "max_cost", "max_growth"})
    errors = tuple(map(_as_setting, result.errors))
    return result.replace(name=table.name, limits=FrozenDict(limits), errors=errors, **violations)


def _as_setting(message: str) -> str:
    def spell(part: Option | Call) -> str:
        if isinstance(part, Option) and isinstance(part.value, bool):
            return f"{part.name} = {str(part.value).lower()}"
        return str(part).replace("=", " = ", 1) if isinstance(part, Option) else str(part)

    return Message.of(message).respelled(spell)


class _Named(Relay):
    """Starts each message with the budget's name."""

    def __init__(self, observer: Observer, name: str) -> None:
        super().__init__(observer)
        self._name = name

    def forward(self, say: Callable[[str], None], message: str) -> None:
        say(f"{self._name}: {_as_setting(message)}")
