"""Runs llama.cpp's converter and programs."""

import functools
import json
import multiprocessing
import runpy
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests import real
from tokcli.compat.llama_cpp import main


def program(name):
    """The path of a program that is installed beside this Python, such as llama-tokenize."""
    return Path(sys.executable).with_name(name)


def tokenize(gguf, text, *, add_special=False, allow_special=False):
    """The IDs that llama-tokenize gives `text`."""
    command = [program("llama-tokenize"), "--model", gguf, "--ids", "--stdin", "--no-escape"]
    if not add_special:
        command.append("--no-bos")
    if not allow_special:
        command.append("--no-parse-special")
    return json.loads(_run(command, text).splitlines()[-1])


def generate(gguf, prompt, tokens):
    """The prompt and its likeliest continuation."""
    return _run([program("llama-simple"), "-m", gguf, "-n", str(tokens), prompt])


def convert(folder, gguf, *flags, wrapper=None):
    """Runs convert_hf_to_gguf.py, and raises what it raises. `--vocab-only` needs no weights.

    With a list of flags as `wrapper`, it runs through tokcli.compat.llama_cpp.
    """
    script = real.llama_cpp_source() / "convert_hf_to_gguf.py"
    arguments = [str(script), str(folder), "--outfile", str(gguf), *flags]
    _converter_process().submit(_run_script, arguments, wrapper).result()
    return gguf


@functools.cache
def _converter_process():
    """The converter needs a `gguf` of its own, and takes seconds to import PyTorch."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _run_script(arguments, wrapper):
    sys.argv = arguments
    sys.path.insert(0, str(Path(arguments[0]).parent))
    if wrapper is None:
        runpy.run_path(arguments[0], run_name="__main__")
        return
    try:
        main([*wrapper, *arguments])
    finally:  # the wrapper has changed the converter's classes
        for name in [name for name in sys.modules if name.partition(".")[0] == "conversion"]:
            del sys.modules[name]


def _run(command, text=""):
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
    return done.stdout.decode(errors="replace")
