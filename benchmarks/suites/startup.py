"""One line through a fresh process, which is nearly all start-up."""

import json
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.cache import cache_folder
from benchmarks.contest import Contender, Contest, Sample
from benchmarks.environments import OURS, TOKCLI_SCRIPT, python_of
from benchmarks.processes import Finished, Runner
from benchmarks.settings import Settings
from benchmarks.vocabularies import Vocabulary
from benchmarks.worker.digests import digest_ids
from tokcli.engine.util.filenames import RANK_FILES

_LINE = "How long does one line take?\n"
_BARE = "python -c pass"
# Commands with flags, and their input. {} is the tokenizer: its name if it has one, else its path.
_FLAG_FORMS = {
    "count --max 4000 -t {}": _LINE,
    "encode --tokenizer={}": _LINE,
    "encode --format tokens -t {}": _LINE,
    "encode --offsets chars -t {}": _LINE,
    "decode --json -t {}": json.dumps({"ids": [1000, 1001, 1002]}),
}
# Not the usual worker, which would charge tiktoken for importing NumPy.
_TIKTOKEN_SCRIPT = """
import sys, tiktoken, tiktoken.load
_, file, pattern = sys.argv
ranks = tiktoken.load.load_tiktoken_bpe(file)
encoding = tiktoken.Encoding(file, pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
print(*encoding.encode_ordinary(sys.stdin.read()))
"""


def contests(settings: Settings) -> Iterator[Contest]:
    runner = settings.runner
    for vocabulary in settings.vocabularies(["o200k"]):
        file = vocabulary.files[OURS]
        refs = {"path": str(file)} | ({"name": file.stem} if file.stem in RANK_FILES else {})
        contenders = []
        for kind, ref in refs.items():
            _ours(runner, ref)
            contenders += [
                Contender(f"tokcli by {kind}, {state}", partial(run, runner, ref), baseline=_BARE)
                for state, run in [("warm", _ours), ("empty cache", _cold)]
            ]
        ref = refs.get("name", refs["path"])
        for form in _FLAG_FORMS:
            name = "tokcli " + form.removesuffix(" -t {}").format("X")
            contenders.append(Contender(name, partial(_flags, runner, form, ref), baseline=_BARE))
        contenders.append(Contender(_BARE, partial(_bare_python, runner)))
        if "tiktoken" in settings.libraries(vocabulary.files):
            run = partial(_tiktoken, runner, vocabulary)
            contenders.append(Contender("tiktoken", run, is_peer=True, baseline=_BARE))
        yield Contest(
            f"startup: one line through {vocabulary.name}",
            {"vocab": vocabulary.name, "threads": 1},
            contenders,
            remark=f"The baseline is `{_BARE}`.",
        )


def _ours(runner: Runner, ref: str, **environment: str) -> Sample:
    # A name is fetched from the benchmark's own copy, so that no network is timed.
    environment["TOKCLI_ENCODINGS_URL"] = cache_folder("vocabularies").as_uri()
    command = [TOKCLI_SCRIPT, "encode", "-t", ref]
    return _with_printed_ids(runner.command(command, 1, _LINE, environment))


def _flags(runner: Runner, form: str, ref: str) -> Sample:
    """These print different things, so only their exit codes are checked."""
    command = [TOKCLI_SCRIPT, *(word.format(ref) for word in form.split())]
    done = runner.command(command, 1, _FLAG_FORMS[form])
    return Sample(done.seconds, done.peak_bytes)


def _cold(runner: Runner, ref: str) -> Sample:
    with tempfile.TemporaryDirectory(dir=runner.scratch) as empty:
        return _ours(runner, ref, TOKCLI_CACHE=empty)


def _tiktoken(runner: Runner, vocabulary: Vocabulary) -> Sample:
    arguments = [str(vocabulary.files["tiktoken"]), vocabulary.split["pattern"]]
    command = [python_of("tiktoken"), "-c", _TIKTOKEN_SCRIPT, *arguments]
    return _with_printed_ids(runner.command(command, 1, _LINE))


def _bare_python(runner: Runner) -> Sample:
    done = runner.command([sys.executable, "-c", "pass"], 1)
    return Sample(done.seconds, done.peak_bytes)


def _with_printed_ids(done: Finished) -> Sample:
    ids = [int(word) for word in done.stdout.read_text().split()]
    return Sample(done.seconds, done.peak_bytes, digest_ids([ids]))
