"""`count` with a repeated `-t` or `--model`: the input is counted once with each."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Sequence

from tokcli.cli.count_output import line_writer
from tokcli.cli.output import Output
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import KEYBOARD_NOTICE
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import Observer
from tokcli.engine.util.waiting import open_stdin
from tokcli.render.count import several
from tokcli.tools.common.choice import TokenizerChoice, TokenizerChoices
from tokcli.tools.common.results import ErrorWithResult
from tokcli.tools.count.relay import Relay
from tokcli.tools.count.result import CountResult


def count_and_print_each(
    count: Callable[..., CountResult],
    refs: Sequence[str],
    models: Sequence[str],
    shared: TokenizerChoice,
    inputs: InputOptions,
    output: Output,
) -> dict[str, CountResult]:
    """The results, by the name that was repeated. A lone `-t` or `--model` goes with each."""
    if output.format != "jsonl":
        results = _count_each(count, refs, models, shared, inputs, output.observer)
        _print_each(results, output)
        return results
    with output.open() as file:

        def streamed(choice: TokenizerChoice, observer: Observer) -> CountResult:
            key = {"tokenizer": choice.name} if len(refs) > 1 else {"model": choice.model}
            return count(choice, observer, line_writer(file, output, key))

        return _count_each(streamed, refs, models, shared, inputs, output.observer)


def _count_each(
    count: Callable[[TokenizerChoice, Observer], CountResult],
    refs: Sequence[str],
    models: Sequence[str],
    shared: TokenizerChoice,
    inputs: InputOptions,
    observer: Observer,
) -> dict[str, CountResult]:
    if len(refs) > 1 and len(models) > 1:
        raise TokcliError(
            "-t and --model are both repeated, so it is unclear which go together.\n"
            "Repeat only one. A model brings its own tokenizer."
        )
    _refuse_named_pipes(inputs.paths)
    if len(refs) > 1:
        loaded = TokenizerChoices(refs, shared).load(observer)
        model = next(iter(models), None)
        choices = [TokenizerChoice(tokenizer, model=model) for tokenizer in loaded]
    else:
        choices = [shared.replace(ref=next(iter(refs), None), model=model) for model in models]
    reads_stdin = "-" in inputs.arguments
    if reads_stdin:
        _make_stdin_a_file(observer)
    results, once = {}, _EachMessageOnce(observer)
    for name, choice in zip(refs if len(refs) > 1 else models, choices, strict=True):
        if reads_stdin:
            os.lseek(0, 0, os.SEEK_SET)
        try:
            results[name] = count(choice, once)
        except ErrorWithResult as error:  # the result lists the files that could not be read
            results[name] = error.result
    return results


def _print_each(results: dict[str, CountResult], output: Output) -> None:
    if not any(result.files for result in results.values()):
        return
    if output.format == "json":
        output.write_json([result.to_dict() for result in results.values()])
    elif output.format == "markdown":
        output.write(several.markdown(results))
    elif output.format == "github":
        output.write(several.github(results))
    else:
        output.write(several.table(results, terminal=output.is_terminal, colored=output.is_colored))


def _refuse_named_pipes(paths: Sequence[str]) -> None:
    for path in filter(os.path.exists, paths):
        if path.startswith(("/dev/stdin", "/dev/fd/")) or stat.S_ISFIFO(os.stat(path).st_mode):
            raise TokcliError(
                f"{path} can be read only once, and each tokenizer must read it. "
                "Pipe it to stdin, or save it as a file."
            )


def _make_stdin_a_file(observer: Observer) -> None:
    """Puts an unnamed copy in its place, which can be rewound."""
    if os.isatty(0):
        observer.notice(KEYBOARD_NOTICE)
    with tempfile.TemporaryFile() as copy, open_stdin() as stdin:
        shutil.copyfileobj(stdin, copy)
        copy.flush()
        os.dup2(copy.fileno(), 0)


class _EachMessageOnce(Relay):
    """Every count would say the same of the input, such as which files were skipped."""

    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        self._said: set[str] = set()

    def forward(self, say: Callable[[str], None], message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(message)
