"""Runs a chat template as transformers does, within limits, and traces its text."""

from __future__ import annotations

import json
import re
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import partial, wraps
from typing import Any, NoReturn

from jinja2 import TemplateError, TemplateSyntaxError, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tokcli.engine.errors import TokcliError
from tokcli.engine.tools.chat import tracing

MOST_SECONDS = 3  # of processor time, so that a busy machine changes nothing
LONGEST_TEXT = 64 << 20
LONGEST_TEMPLATE = 1 << 20
_WIDEST = 1 << 16
_PADDING = ("center", "ljust", "rjust", "zfill", "expandtabs", "indent", "tojson", "batch", "slice")


class TemplateFailed(Exception):
    """The template refused these messages, or tripped over them."""


class _Overrun(BaseException):
    """A limit was passed. Jinja would swallow an `Exception` while it folds constants."""


class Template:
    def __init__(self, source: str, name: str) -> None:
        self.source, self.name = source, name
        if len(source) > LONGEST_TEMPLATE:
            raise TokcliError(f"{name} is over {LONGEST_TEMPLATE >> 20} MiB. Is it a template?")
        try:
            with self._limited():
                self._compiled = _Environment().from_string(source)
        except TemplateSyntaxError as error:
            raise TokcliError(f"{name}, line {error.lineno}: {error.message}") from None
        except (RecursionError, SyntaxError, ValueError):
            raise TokcliError(f"{name} is too deeply nested or too large to compile.") from None

    def render(self, variables: Mapping[str, Any]) -> tuple[str, str]:
        """The text, and the origin of each of its characters."""
        try:
            with self._limited():
                text = self._compiled.render(variables)
                text.encode()
        except SecurityError as error:
            raise TokcliError(f"{self.name} was stopped by the sandbox: {error}") from None
        except Exception as error:  # a template can raise whatever Python's operators do
            reason = str(error).replace(f"{tracing.__name__}.", "").replace("Traced", "str")
            raise TemplateFailed(" ".join(reason.split())[:300]) from None
        return str.__str__(text), tracing.origins_of(text)

    @contextmanager
    def _limited(self) -> Iterator[None]:
        timed = (
            hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
        )
        if timed:
            signal.signal(signal.SIGVTALRM, _out_of_time)
            signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
        try:
            yield
        except (_Overrun, MemoryError, RecursionError) as error:
            reason = "calls itself without end" if isinstance(error, RecursionError) else error
            raise TokcliError(
                f"{self.name} was stopped: it {str(reason) or 'ran out of memory'}. "
                "Fix it, or choose another with --template."
            ) from None
        finally:
            if timed:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _out_of_time(*_: object) -> NoReturn:
    raise _Overrun(f"ran for over {MOST_SECONDS} seconds")


def _check_size(size: int, most: int = LONGEST_TEXT) -> None:
    if size > most:
        raise _Overrun(f"makes a value longer than {most:,}")


def _concat(parts: Any) -> str:
    listed, size = [], 0
    for part in parts:
        listed.append(part)
        _check_size(size := size + len(part))
    return tracing.concat(listed)


def _follow(name: str, operation: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    """Refuses what would exhaust memory in one step, before the timer could stop it."""
    values = [
        list(one) if name == "join" and isinstance(one, Iterator) else one for one in arguments
    ]
    given = [*values, *named.values()]
    if name in _PADDING:
        _check_size(max((one for one in given if isinstance(one, int)), default=0), _WIDEST)
    match name, values:
        case "format", [str(form), *_]:
            widths = re.findall(r"[%:][^\s\d]{0,3}(\d{1,20})", form)
            _check_size(max(map(int, widths), default=0))
        case "replace", [str(text), str(old), str(new), *_]:
            _check_size(text.count(old) * len(new))
        case "join", [str(separator), list(items)] | [list(items), str(separator)]:
            _check_size(sum(len(separator) + len(str(item)) for item in items))
    result = tracing.follow(name, operation, *values, **named)
    _check_size(len(result) if isinstance(result, str) else 0)
    return result


def _followed_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    passed = int(hasattr(function, "jinja_pass_arg"))  # the context, before the subject

    @wraps(function)
    def run(*arguments: Any, **named: Any) -> Any:
        return _follow(name, partial(function, *arguments[:passed]), *arguments[passed:], **named)

    return run


class _Generator(CodeGenerator):
    def visit_Concat(self, node: nodes.Concat, frame: Frame) -> None:
        """Jinja's `~` would call `str.join`, which forgets origins."""
        self.write("environment.concat(map(environment.finalize, (")
        for part in node.nodes:
            self.visit(part, frame)
            self.write(", ")
        self.write(")))")


class _GenerationMarks(Extension):
    """Accepts `{% generation %}`. Masks are derived, so that one rule holds for every template."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.Scope(body, lineno=line)


class _Environment(ImmutableSandboxedEnvironment):
    code_generator_class = _Generator
    concat = staticmethod(_concat)
    intercepted_binops = frozenset(("+", "*", "**", "%"))

    def __init__(self) -> None:
        super().__init__(
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=tracing.printed,
            extensions=[_GenerationMarks, loopcontrols],
        )
        self.filters["tojson"] = _to_json
        self.filters = {name: _followed_filter(name, one) for name, one in self.filters.items()}
        self.globals["raise_exception"] = _refuse
        self.globals["strftime_now"] = lambda form: _follow("now", datetime.now().strftime, form)
        del self.globals["lipsum"]

    def call(self, context: Context, callee: Any, /, *arguments: Any, **named: Any) -> Any:
        method = getattr(callee, "__wrapped__", callee)  # the sandbox wraps `str.format`
        subject = getattr(method, "__self__", None)
        if not isinstance(subject, str):
            return super().call(context, callee, *arguments, **named)

        if method.__name__ == "encode":
            raise SecurityError("it turns text into bytes, which cannot be traced.")

        def run(_: str, *rest: Any, **keywords: Any) -> Any:
            return context.call(callee, *rest, **keywords)

        named = {key: value for key, value in named.items() if not key.startswith("_")}
        return _follow(method.__name__, run, subject, *arguments, **named)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sized = [len(side) for side in (left, right) if isinstance(side, str | list | tuple)]
        numbers = [side for side in (left, right) if isinstance(side, int)]
        if operator == "+":
            _check_size(sum(sized))
            return tracing.add(left, right)
        if operator == "%" and isinstance(left, str) and isinstance(right, tuple):
            return _follow("format", lambda form, *values: form % values, left, *right)
        if operator == "*" and sized and numbers:
            _check_size(sized[0] * numbers[0])
        elif operator != "%" and len(numbers) == 2:
            bits = left.bit_length()
            _check_size(bits * right if operator == "**" else bits + right.bit_length(), _WIDEST)
        name = "format" if operator == "%" else operator
        return _follow(name, self.binop_table[operator], left, right)

    def unsafe_undefined(self, obj: Any, attribute: str) -> Undefined:
        if attribute.startswith("__"):
            raise SecurityError(f"it reaches for Python's {attribute}.")
        return super().unsafe_undefined(obj, attribute)


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own filter escapes HTML and sorts keys, which templates do not expect."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )
