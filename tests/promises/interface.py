"""What scripts rely on, as facts of one line each: a later tokcli may add facts, and lose none."""

import ast
import contextlib
import csv
import importlib
import inspect
import json
import pkgutil
import re
import shlex
import shutil
import signal
import typing
from pathlib import Path

import yaml

import tokcli
import tokcli.compat
from tests.command import PATIENCE, Command
from tests.models import make_model
from tests.promises import environment
from tests.promises.files import FILES, STORED
from tokcli.cli import app
from tokcli.cli.commands import load_command
from tokcli.cli.flags import REQUIRED
from tokcli.tools.common import keywords, settings
from tokcli.tools.count import budget_tables

SNAPSHOT = STORED / "interface.txt"

# The members of a tokenizer that docs/python.md lists. Of the others, only the names are promised.
METHODS = "encode encode_batch encode_file count spans decode decode_bytes save"
ATTRIBUTES = "name fingerprint model vocab_size max_id special_tokens roles"

_CHAT = "--template chatml --user Hi --assistant Hello"
_PRICES = "--model gpt-4o --price-in 2 --price-out 8 --context 9000 --output-tokens 5"
_OWN_PRICES = "--price-in 2 --price-out 8 --context 9000 --json"
_WEIGHTS = "-t bpe.json --weights weights"
# Between them, these give every key. Each runs among the stored files.
REPORTS = {
    "train": "train text.txt other.txt --vocab 300 --trace --max-merges 3 --balance 0.5 "
    "--eval other.txt -o new.json --json",
    "train --sweep": "train text.txt --sweep 270,280 --eval other.txt -o new.json --json",
    "train --algo unigram": "train text.txt --algo unigram --vocab 350 --trace -o new.json --json",
    "train --save-counts": "train text.txt --save-counts new.counts --json",
    "encode": "encode -t folder --text Hi --offsets chars --max-length 4 --pad",
    "inspect": "inspect -t bpe.json 'the lighthouse' --words --bytes --explain --summary --json",
    "inspect of WordPiece": "inspect -t wordpiece.json lighthouse --explain --json",
    "inspect of Unigram": "inspect -t unigram.json lighthouse --explain --json",
    "compare": "compare -t bpe.json -t unigram.json text.txt other.txt --relative-to text.txt "
    f"--shared {_PRICES} --json",
    "compare --metrics": "compare -t bpe.json text.txt other.txt --metrics --json",
    "compare --algo": "compare --algo bpe,char --vocab 300 text.txt --ids --json",
    "compare --same": "compare -t bpe.json -t unigram.json text.txt --same --json",
    "count": f"count -t bpe.json text.txt {_PRICES} --by folder --json",
    "count --baseline": "count -t bpe.json text.txt --baseline baseline.json --by extension --json",
    "count --max": "count -t bpe.json text.txt --lines --by document --max 1 --json",
    "count --chat": "count -t folder talks.jsonl --chat --by document --json",
    "count --by model": f"count -t folder requests.jsonl --chat --by model {_OWN_PRICES}",
    "count --usage": f"count requests.jsonl --usage --by document {_OWN_PRICES}",
    "count --format jsonl": "count -t bpe.json text.txt --lines --format jsonl",
    "count --budgets": "count --budgets --json",
    "chunk": "chunk -t bpe.json text.txt --lines --max 50",
    "chunk --syntax": "chunk -t bpe.json text.txt --syntax markdown --max 50",
    "chat": f"chat -t folder {_CHAT} --json",
    "chat -t -t": f"chat -t folder -t bpe.json {_CHAT} --json",
    "chat --format messages": f"chat -t folder {_CHAT} --format messages",
    "chat --trim": "chat -t folder requests.jsonl --max 40 --trim oldest --json",
    "pack": "pack -t bpe.json text.txt -o new/web --json",
    "pack --mix": "pack -t bpe.json text.txt --lines --mix other.txt=2 -o new/mix --json",
    "pack --chat": "pack -t folder talks.jsonl --chat --seq-len 200 -o new/chat --json",
    "pack --verify": "pack --verify packed/bin.manifest.json --json",
    "info": "info -t folder --dim 8 --json",
    "info with faults": "info -t wordpiece.json --json",
    "info --untrained": f"info {_WEIGHTS} --untrained --json",
    "info --id": "info -t bpe.json --id 300 --json",
    "info --list merges": "info -t bpe.json --list merges --json",
    "info --list names": "info --list names --json",
    "convert": "convert -t wordpiece.json -o new.tiktoken --json",
    "convert --lossy": "convert -t lowercase.json -o new.tiktoken --lossy --json",
    "extend": f"extend {_WEIGHTS} --add gene --corpus other.txt --new 3 --eval other.txt "
    "-o resized/ --json",
    "extend --chat-template": "extend -t bpe.json --rename '<|endoftext|>=<end>' --pad-to 8 "
    "--chat-template chatml -o chat/ --json",
    "trim": f"trim {_WEIGHTS} --corpus other.txt --vocab 270 --eval text.txt -o smaller/ --json",
    "embed": f"embed {_WEIGHTS} 'a map' --neighbors 1 --similarity --positions learned --json",
    "embed -o": f"embed {_WEIGHTS} 'a map' -o new.npy --json",
    "embed --analogy": f"embed {_WEIGHTS} --analogy 'a - b' --json",
}
_COMPARE = "compare -t bpe.json -t unigram.json --format csv"
SHEETS = {
    "compare": f"{_COMPARE} text.txt other.txt",
    "compare --relative-to": f"{_COMPARE} text.txt other.txt --relative-to text.txt",
    "compare with prices": f"{_COMPARE} text.txt {_PRICES}",
    "compare with both": f"{_COMPARE} text.txt other.txt --relative-to text.txt {_PRICES}",
    "compare --shared": f"{_COMPARE} --shared",
    "compare --metrics": f"{_COMPARE} text.txt other.txt --metrics",
    "compare --algo": f"{_COMPARE} text.txt --algo bpe --vocab 300",
}
_STATED_DEFAULT = re.compile(r"Default: (\d\S*)\.(?:\s|$)|Default: (\w+), or|(\S+) \(default")
# Their keys are data.
_MAPS = ("special_tokens", "roles", "scripts", "histogram")
_JSON_TYPES = {bool: "a boolean", int: "a number", float: "a number", str: "a string"}
_JSON_TYPES |= {list: "an array", dict: "an object"}

ENDINGS = {
    "success": "count -t bpe.json text.txt",
    "another tokenizer": f"encode -t bpe.json text.txt --expect tk1:{'0' * 32}",
    "a broken budget": "count -t bpe.json text.txt --max 1",
    "IDs that differ": "compare -t bpe.json -t unigram.json text.txt --same",
    "a missing file": "encode -t bpe.json missing.txt",
    "an unknown flag": "encode --no-such-flag",
}


def flags():
    for name in app.COMMANDS:
        parameters = app.typer_command(name).params
        declared = load_command(name).parameters
        required = sorted(parameter.opts[0] for parameter in parameters if parameter.required)
        yield f"{name} requires {' '.join(required) or 'nothing'}"
        for parameter in parameters:
            is_option = parameter.param_type_name == "option"
            for spelling in parameter.opts + parameter.secondary_opts if is_option else ["ARG"]:
                facts = _flag_facts(parameter, declared[parameter.name])
                yield from (f"{name} {spelling} {fact}" for fact in facts)


def _flag_facts(parameter, declared):
    """Typer's `parameter` collects the texts, and the `declared` one reads them."""
    if getattr(parameter, "is_flag", False):
        yield f"is a switch, by default {parameter.default!r}"
        return
    if declared.repeats:
        yield "repeats"
    if declared.choices:
        yield from (f"takes {choice!r}" for choice in declared.choices)
    else:
        bounds = {"from": declared.flag.min, "to": declared.flag.max}
        within = "".join(f" {word} {at}" for word, at in bounds.items() if at is not None)
        yield f"takes {declared.type.__name__}{within}"
    # Many defaults are settled after parsing, and only the help states them.
    stated = _STATED_DEFAULT.search(parameter.help or "")
    default = declared.default if stated is None else stated[stated.lastindex]
    if default not in (None, REQUIRED):
        yield f"is by default {default}"


def python_api():
    yield from (f"tokcli.{name} is exported" for name in tokcli.__all__)
    for name in tokcli.__all__:
        thing = getattr(tokcli, name)
        if inspect.isfunction(thing):
            yield from _signature(f"tokcli.{name}", thing)
        elif hasattr(thing, "to_dict"):
            members = {*dir(thing), *thing.__annotations__}
            yield from (f"{name} has {member}" for member in members if member[0] != "_")
    tokenizer = tokcli.load(FILES / "bpe.json")
    for name in METHODS.split():
        yield from _signature(f"Tokenizer.{name}", getattr(tokenizer, name))
    yield from (f"Tokenizer has {name}" for name in dir(tokenizer) if name[0] != "_")
    for name in ATTRIBUTES.split():
        yield f"Tokenizer.{name} is {type(getattr(tokenizer, name)).__name__}"
    for name, method in inspect.getmembers(tokcli.Observer(), inspect.ismethod):
        yield from _signature(f"Observer.{name}", method)
    yield f"Span holds {', '.join(tokcli.Span._fields)}"
    yield f"TokcliError is an Exception: {issubclass(tokcli.TokcliError, Exception)}"
    yield from _adapters()


def adapter_names():
    """What each package of tokcli.compat exports, by its full name."""
    found = pkgutil.iter_modules(tokcli.compat.__path__, "tokcli.compat.")
    packages = [importlib.import_module(one.name) for one in found if one.ispkg]
    return {
        f"{one.__name__}.{name}": getattr(one, name) for one in packages for name in one.__all__
    }


def _adapters():
    for name, thing in adapter_names().items():
        yield f"{name} is exported"
        if inspect.isfunction(thing):
            yield from _signature(name, thing)
            continue
        members = {*dir(thing), *inspect.get_annotations(thing)}
        for member in (member for member in members if member[0] != "_"):
            yield f"{name} has {member}"
            if inspect.isfunction(method := getattr(thing, member, None)):
                yield from _signature(f"{name}.{member}", method)


def _signature(name, function):
    signature = inspect.signature(function)
    required = []
    for place, parameter in enumerate(signature.parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:  # it unpacks a TypedDict
            yield from (f"{name} takes {key}" for key in unpacked_keywords(function, parameter))
            continue
        if parameter.name.startswith("_"):
            continue
        yield f"{name} takes {parameter.name}"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name} takes {parameter.name} in place {place}"
        if parameter.default is parameter.empty:
            required.append(parameter.name)
        elif not isinstance(parameter.default, tokcli.Observer):
            yield f"{name} takes {parameter.name}, by default {parameter.default!r}"
    yield f"{name} requires {', '.join(required) or 'nothing'}"
    returns = _stub_return(function) if inspect.isbuiltin(function) else signature.return_annotation
    yield f"{name} returns {returns}"


def _stub_return(method):
    """A method that is written in Rust has its annotations in the stub."""
    node = ast.parse(Path(tokcli.__file__).with_name("_native.pyi").read_text())
    for name in getattr(type(method.__self__), method.__name__).__qualname__.split("."):
        node = next(child for child in node.body if getattr(child, "name", None) == name)
    return ast.unparse(node.returns)


def unpacked_keywords(function, parameter):
    """The keys of the TypedDict in `**options: Unpack[...]`, which a module may not import."""
    names = {**vars(keywords), **vars(typing), **function.__globals__}
    annotation = parameter.annotation
    (unpacked,) = typing.get_args(
        eval(annotation, names) if type(annotation) is str else annotation
    )
    return list(unpacked.__annotations__)


def json_keys(folder):
    shutil.copytree(FILES, folder, dirs_exist_ok=True)
    make_model(folder / "weights", tokcli.load(FILES / "bpe.json").vocab_size)
    (folder / "stored-settings.toml").rename(folder / "tokcli.toml")
    for name, command in REPORTS.items():
        for line in _report(command, folder).splitlines():
            yield from (f"{name} gives {fact}" for fact in shape(json.loads(line)))


def csv_columns(folder):
    """A script may take a column by its name or by its place, so a new one goes at the end."""
    shutil.copytree(FILES, folder, dirs_exist_ok=True)
    for name, command in SHEETS.items():
        header = next(csv.reader(_report(command, folder).decode().splitlines()))
        yield from (f"{name} has {key} in column {at:02}" for at, key in enumerate(header, 1))


def setting_keys():
    yield from (f"the project sets {key}" for key in settings._KEYS)
    for key, (_, types) in budget_tables._TYPES.items():
        yield from (f"a budget sets {key} as {kind.__name__}" for kind in types)


def hooks():
    for hook in yaml.safe_load((STORED.parents[1] / ".pre-commit-hooks.yaml").read_bytes()):
        files = "the staged files" if hook.get("pass_filenames", True) else "no files"
        yield f"{hook['id']} runs {hook['entry']} with {files}"


def _report(command, folder):
    """In this process, since starting the command would take most of the time."""
    report = folder / "report"
    with (
        report.open("w", encoding="utf-8") as stdout,
        contextlib.redirect_stdout(stdout),
        contextlib.chdir(folder),
    ):
        try:
            app.run(shlex.split(command))
        except tokcli.TokcliError:
            if not report.stat().st_size:  # a failed check comes after its report
                raise
    return report.read_bytes()


def shape(value, path=""):
    """Where a value is null, only its key is a fact."""
    if path:
        yield path if value is None else f"{path} as {_JSON_TYPES[type(value)]}"
    if isinstance(value, list):
        for item in value:
            yield from shape(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from shape(item, f"{path}.{'*' if path.endswith(_MAPS) else key}")


def exit_codes(folder):
    cli = Command(shutil.copytree(FILES, folder, dirs_exist_ok=True))
    for name, command in ENDINGS.items():
        yield f"{name} exits {cli(*shlex.split(command)).code}"
    for name, stop in {
        "Ctrl-C": lambda process: process.send_signal(signal.SIGINT),
        "kill": lambda process: process.terminate(),
        "a closed terminal": lambda process: process.send_signal(signal.SIGHUP),
        "a closed pipe": lambda process: (process.stdout.close(), _say(process)),
    }.items():
        with cli.start("encode", "-t", "bpe.json", "--lines") as process:
            _say(process)
            process.stdout.readline()
            stop(process)
            if process.stdout.closed:
                process.stdin.close()
            yield f"{name} exits {process.wait(PATIENCE)}"


def _say(process):
    process.stdin.write(b"a line\n")
    process.stdin.flush()


# Each takes an empty folder to work in.
TOPICS = {
    "flags": lambda _: flags(),
    "python": lambda _: python_api(),
    "json": json_keys,
    "csv": csv_columns,
    "exits": exit_codes,
    "environment": environment.effects,
    "settings": lambda _: setting_keys(),
    "hooks": lambda _: hooks(),
}


def facts(topic, folder):
    return {f"{topic}: {fact}" for fact in TOPICS[topic](folder)}


def promised():
    return set(SNAPSHOT.read_text(encoding="utf-8").splitlines())
