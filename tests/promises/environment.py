"""What each environment variable does, as shown by a run of the command with it set."""

import os
import shlex
import shutil

from tests import real, storage
from tests.command import SCRIPT, Command
from tests.promises.files import FILES
from tokcli.engine.loading.openai import tiktoken_path

_COUNT = "count -t bpe.json text.txt"
_OPENAI = "encode -t r50k_base --text The"


def effects(folder, script=SCRIPT):
    with storage.web_server() as hub:
        yield from (fact for fact, holds in _tried(folder, script, hub).items() if holds)


def _tried(folder, script, hub):
    cli = Command(shutil.copytree(FILES, folder, dirs_exist_ok=True), script)
    ranks = real.data("openai")
    (folder / "tiktoken").mkdir()
    in_tiktokens_cache = folder / "tiktoken" / os.path.basename(tiktoken_path("r50k_base"))
    in_tiktokens_cache.symlink_to(ranks / "r50k_base.tiktoken")
    # Without the variable under test, no cache and no mirror has any file.
    bare = storage.environment(hub=hub.url) | {"HF_HOME": str(folder / "hf")}
    bare |= {"TOKCLI_CACHE": os.devnull, "TIKTOKEN_CACHE_DIR": "", "DATA_GYM_CACHE_DIR": "nowhere"}

    def run(command, **variables):
        return cli(*shlex.split(command), env=bare | variables)

    def printed(command, **variables):
        result = run(command, **variables)
        return result.data.decode() + result.err

    def fills(path, **variables):
        return run(_COUNT, **variables).code == 0 and any((folder / path).glob("*"))

    def is_coloured(**variables):
        shown = cli.terminal("inspect", "-t", "bpe.json", "The tide", env=bare | variables)
        return b"[38;" in shown.data or b";48;" in shown.data

    def widest(**variables):
        return max(map(len, printed("info -t bpe.json", **variables).splitlines()))

    missing = "encode -t bpe.json missing.txt"
    return {
        "TOKCLI_TOKENIZER chooses the tokenizer": (
            run("encode text.txt", TOKCLI_TOKENIZER="bpe.json").data
            == (FILES / "ids.txt").read_bytes()
        ),
        "TOKCLI_CACHE is the cache": fills("cache", TOKCLI_CACHE=str(folder / "cache")),
        "XDG_CACHE_HOME holds the cache, as tokcli": fills(
            "xdg/tokcli", TOKCLI_CACHE="", XDG_CACHE_HOME=str(folder / "xdg")
        ),
        "TOKCLI_DEBUG adds the traceback": "Traceback" in printed(missing, TOKCLI_DEBUG="1"),
        "TOKCLI_ENCODINGS_URL is a mirror of OpenAI's files": (
            run(_OPENAI, TOKCLI_ENCODINGS_URL=ranks.as_uri()).data == b"464\n"
        ),
        "TIKTOKEN_CACHE_DIR is searched for OpenAI's files": (
            run(_OPENAI, TIKTOKEN_CACHE_DIR="tiktoken").data == b"464\n"
        ),
        "DATA_GYM_CACHE_DIR is searched for OpenAI's files": (
            run(_OPENAI, DATA_GYM_CACHE_DIR="tiktoken").data == b"464\n"
        ),
        "HF_HUB_OFFLINE forbids the network": (
            "forbidden" in printed("info -t maker/model", HF_HUB_OFFLINE="1")
        ),
        "TOKCLI_HUB_TIMEOUT is a number of seconds": (
            "'soon'" in printed("info -t maker/model", TOKCLI_HUB_TIMEOUT="soon")
        ),
        "RAY_ADDRESS is the cluster of --ray auto": (
            "no such" in printed("pack -t bpe.json text.txt -o x --ray auto", RAY_ADDRESS="no such")
        ),
        "NO_COLOR turns colour off": is_coloured() and not is_coloured(NO_COLOR="1"),
        "COLUMNS is the width of a report": widest(COLUMNS="50") <= 50 < widest(COLUMNS="90"),
    }
