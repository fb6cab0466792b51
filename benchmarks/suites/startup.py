"""One line through a fresh process, which is nearly all start-up."""

import json
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product

from benchmarks.cache import cache_folder
from benchmarks.contest import Contender, Contest, Sample
from benchmarks.environments import OURS, PEERS, python_of, script_of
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
# Each script gets the rank file and its pattern. The usual worker would charge it for NumPy.
_PEER_SCRIPTS = {
    "tiktoken": """
import tiktoken, tiktoken.load
ranks = tiktoken.load.load_tiktoken_bpe(file)
encoding = tiktoken.Encoding(file, pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
encode = encoding.encode_ordinary
""",
    # These two bundle their tables, and take them by name.
    "splintr": "import splintr; encode = splintr.Tokenizer.from_pretrained(name).encode_ordinary",
    "toktok": "import toktok; encode = toktok._encoding(name).encode_ordinary",
}
_AROUND_SCRIPT = (
    "import sys; _, name, file, pattern = sys.argv\n{}\nprint(*encode(sys.stdin.read()))"
)
CASES = ("warm", "empty-cache", "flags")


def contests(settings: Settings) -> Iterator[Contest]:
    runner = settings.runner
    for vocabulary, case in product(settings.vocabularies(["o200k"]), settings.cases(CASES)):
        file = vocabulary.files[OURS]
        has_name = file.stem in RANK_FILES
        ref = file.stem if has_name else str(file)
        for library in settings.libraries([]):
            _warm(runner, library, ref)  # this compiles the image, and the bytecode
        if case == "flags":
            runs = {_spelled(form): partial(_flags, runner, form, ref) for form in _FLAG_FORMS}
        else:
            ours = _warm if case == "warm" else _cold
            peers = _PEER_SCRIPTS if has_name else vocabulary.files.keys() & {"tiktoken"}
            runs = {
                library: partial(_peer, runner, library, vocabulary)
                if library in PEERS
                else partial(ours, runner, library, ref)
                for library in settings.libraries(peers)
            }
            if has_name:
                _warm(runner, OURS, str(file))
                runs[f"{OURS}, by path"] = partial(ours, runner, OURS, str(file))
        contenders = [Contender(name, run, name, _BARE) for name, run in runs.items()]
        yield Contest(
            f"startup, {case}: one line through {vocabulary.name}",
            {"vocab": vocabulary.name, "threads": 1, "case": case},
            [*contenders, Contender(_BARE, partial(_bare_python, runner))],
            remark=f"The baseline is `{_BARE}`.",
        )


def _warm(runner: Runner, library: str, ref: str, **environment: str) -> Sample:
    # A name is fetched from the benchmark's own copy, so that no network is timed.
    environment["TOKCLI_ENCODINGS_URL"] = cache_folder("vocabularies").as_uri()
    command = [script_of(library), "encode", "-t", ref]
    return _with_printed_ids(runner.command(command, 1, _LINE, environment))


def _cold(runner: Runner, library: str, ref: str) -> Sample:
    with tempfile.TemporaryDirectory(dir=runner.scratch) as empty:
        return _warm(runner, library, ref, TOKCLI_CACHE=empty)


def _spelled(form: str) -> str:
    return f"{OURS} {form.removesuffix(' -t {}').format('X')}"


def _flags(runner: Runner, form: str, ref: str) -> Sample:
    """These print different things, so only their exit codes are checked."""
    command = [script_of(), *(word.format(ref) for word in form.split())]
    done = runner.command(command, 1, _FLAG_FORMS[form])
    return Sample(done.seconds, done.peak_bytes)


def _peer(runner: Runner, peer: str, vocabulary: Vocabulary) -> Sample:
    ranks, script = vocabulary.files["tiktoken"], _AROUND_SCRIPT.format(_PEER_SCRIPTS[peer])
    command = [python_of(peer), "-c", script, ranks.stem, ranks, vocabulary.split["pattern"]]
    return _with_printed_ids(runner.command(command, 1, _LINE))


def _bare_python(runner: Runner) -> Sample:
    done = runner.command([sys.executable, "-c", "pass"], 1)
    return Sample(done.seconds, done.peak_bytes)


def _with_printed_ids(done: Finished) -> Sample:
    ids = [int(word) for word in done.stdout.read_text().split()]
    return Sample(done.seconds, done.peak_bytes, digest_ids([ids]))
