"""The sandbox's process. It compiles and renders templates until its input ends."""

from __future__ import annotations

import faulthandler
import pickle
import signal
import sys
import time
from functools import cache
from typing import Any

from jinja2 import Template, TemplateSyntaxError
from jinja2.exceptions import SecurityError

from tokcli.tools.chat import child
from tokcli.tools.chat.sandbox import taint
from tokcli.tools.chat.sandbox.environment import Environment
from tokcli.tools.chat.sandbox.placeholders import DependsOnText
from tokcli.tools.chat.sandbox.probe import Probe
from tokcli.tools.chat.sandbox.taint_labels import TOOLS, VARIABLES, of_message

MAX_MEMORY_BYTES = 1 << 30
MAX_PROMPT_CHARS = 16 << 20

Rendered = tuple[str, str, list[tuple[int, int]]]  # the text, its origins, and its marked spans


def serve() -> None:
    """A request is a template's number, its source if it is new, a job or None, and a time limit.

    An answer is the template's error or None, the job's result, and the seconds that it took.
    """
    _limit_memory()
    sources: dict[int, str] = {}
    for request in child.requests():
        started, problem, result = time.process_time(), None, None
        number, source, job, seconds = pickle.loads(request)
        _kill_after(seconds)
        try:
            if source is not None:
                sources[number] = source
                _compiled(source, False)
            result = job and _render_some(sources[number], *job)
        except TemplateSyntaxError as error:
            problem = f"has an error at line {error.lineno}: {_one_line(error.message)}"
        except SecurityError as error:
            problem = f"is stopped by the sandbox: {_one_line(error)}"
        except MemoryError:
            problem = f"needs over {MAX_MEMORY_BYTES >> 30} GiB of memory"
        except RecursionError:
            problem = "is nested too deeply, or calls itself without end"
        except DependsOnText:
            problem = "looks into the messages' texts"
        except Exception as error:  # Python limits nested blocks, and the digits of a number
            problem = f"cannot be compiled: {_one_line(error)}"
        answer = pickle.dumps((problem, result, time.process_time() - started))
        _kill_after(0)
        child.answer(answer)


@cache
def _environment(is_probe: bool) -> Environment:
    return Probe() if is_probe else Environment()


@cache
def _compiled(source: str, is_probe: bool) -> Template:
    return _environment(is_probe).load(source)


def _render_some(
    source: str,
    messages: dict[int, Any],
    tools: list[Any],
    variables: dict[str, Any],
    own_variables: dict[str, Any],
    selections: list[tuple[list[int], bool]],
    is_probe: bool,
) -> tuple[list[Rendered | str], object]:
    """Renders selections for 50 ms, and at least one. The client asks again for the rest.

    A probe also gives what it has assumed.
    """
    environment, template = _environment(is_probe), _compiled(source, is_probe)
    deadline = time.monotonic() + 0.05
    traced = {
        index: {**taint.traced(message, of_message(index)), "role": message["role"]}
        for index, message in messages.items()
    }
    given = {"documents": None, **variables, "tools": taint.traced(tools, TOOLS) or None}
    given |= {name: taint.traced(value, VARIABLES) for name, value in own_variables.items()}
    assumed = environment.start() if isinstance(environment, Probe) else None
    results = []
    for indexes, generation_prompt in selections:
        given["messages"] = [traced[index] for index in indexes]
        given["add_generation_prompt"] = generation_prompt
        results.append(_render(environment, template, given))
        if time.monotonic() > deadline:
            break
    return results, assumed


def _render(environment: Environment, template: Template, given: dict[str, Any]) -> Rendered | str:
    """The rendering, or why the template does not take these messages."""
    try:
        text, marks = environment.render(template, given)
        if len(text.encode(errors=environment.surrogates)) > MAX_PROMPT_CHARS:
            return f"the prompt is over {MAX_PROMPT_CHARS >> 20} MiB, which is the limit."
    except (SecurityError, MemoryError, RecursionError):
        raise
    except Exception as error:  # a template can raise whatever Python's operators do
        return _one_line(error) + "."
    return str.__str__(text), taint.origins_of(text), marks


def _one_line(reason: object) -> str:
    text = str(reason)[:300].replace(f"{taint.__name__}.", "").replace("Traced", "str")
    return " ".join(text.split()).removesuffix(".")


def _limit_memory() -> None:
    if sys.platform == "linux":  # no other system counts mapped memory
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > MAX_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, hard))


def _kill_after(seconds: float) -> None:
    """Sets a timer that kills this process, even in the middle of C code. 0 cancels it."""
    if sys.platform != "win32":
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    serve()
