"""`play`, driven by Textual's pilot."""

import asyncio
import threading
import time

import pytest
from textual.widgets import Input, TextArea

import tokcli
from tests import real
from tests.command import PATIENCE
from tests.screens import named
from tokcli.engine.errors import TokcliError
from tokcli.engine.pricing import find_pricing
from tokcli.render.play.app import Play
from tokcli.render.play.settings import Settings

NAMES = ["bert", "gpt2", "smollm2"]
PROMPT = "\n".join(f"Line {n}: use plain words{n}" for n in range(7))


def load(name, observer):
    if name not in NAMES:
        raise TokcliError(f"There is no [b]{name}.")
    return named(name)


def screen_of(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


def play(names, text, *steps, size=(100, 30), **settings):
    """A step is a list of keys, a function of the app, or a text to wait for. Gives the screen."""
    tokenizers = [named(name) if isinstance(name, str) else name for name in names]
    app = Play(tokenizers, text, Settings(**{"load": load, "names": NAMES, "chat": {}} | settings))

    async def run():
        async with app.run_test(size=size) as pilot:
            for step in steps:
                deadline = time.monotonic() + PATIENCE / 2
                await pilot.pause()
                if isinstance(step, list):
                    await pilot.press(*step)
                elif callable(step):
                    step(app)
                while isinstance(step, str) and step not in screen_of(app):
                    assert time.monotonic() < deadline, f"no {step!r} on:\n{screen_of(app)}"
                    await pilot.pause(0.05)
            await pilot.pause()
            return screen_of(app)

    return asyncio.run(run())


@pytest.mark.parametrize("size", [(110, 40), (140, 24), (80, 24)])
def test_every_line_of_a_prompt_is_shown_with_ids(size):
    screen = play(["gpt2", "smollm2"], PROMPT, "words6", "esc quit", size=size)
    assert [screen.count(f"·words{n}") for n in range(6)] == [2] * 6
    assert "2456 21" in screen


def test_a_tokenizer_is_changed_by_completion_and_the_text_is_untouched():
    steps = ["ctrl+t", "e"], "Change gpt2 to", ["tab", "enter"], "7592", ["!"], "7592 999"
    assert "gpt2" not in play(["gpt2"], "Hello", *steps)


def test_an_error_is_shown_in_place_and_escape_keeps_the_panes():
    steps = ["ctrl+n", "x", "enter"], "There is no [b]x.", ["escape"], "esc quit"
    assert "15496" in play(["gpt2"], "Hello", *steps, ["ctrl+r"], "the only tokenizer")


def test_keys_work_while_a_tokenizer_loads_and_a_cancelled_one_is_dropped():
    release, threads = threading.Event(), []

    def slow(name, observer):
        threads.append(threading.current_thread())
        release.wait(PATIENCE)
        return named("bert")

    def finish(app):
        release.set()
        threads[0].join()

    steps = ["ctrl+t", "x", "enter"], "Loading x", ["escape"], "esc quit", ["!"], "15496 0", finish
    assert "bert" not in play(["gpt2"], "Hello", *steps, "15496 0", load=slow)


def test_special_tokens_are_switched():
    play(["gpt2"], "a<|endoftext|>", "64 27 91", ["ctrl+s"], "64 50256", ["ctrl+s"], "64 27 91")


@pytest.mark.parametrize("text", ["Hi there", "Hi <|im_end|>", '[{"role":"user","content":"Hi"}]'])
def test_the_chat_view_counts_as_chat_does(text):
    tokenizer = tokcli.load(real.model_folder("smollm2"))
    given = {"messages": text} if "role" in text else {"user": text, "add_generation_prompt": True}
    result = tokcli.chat(tokenizer=tokenizer, **given)
    counts = f"{result.content_tokens} content  {result.overhead_tokens} overhead"
    screen = play([tokenizer], text, ["ctrl+o"], counts)
    assert ("<|im_start|>" in screen) != ("<|im_end|>" in text)


def test_a_model_gives_cost_and_window_and_marks_another_tokenizer():
    screen = play(["gpt2"], "a b c d", "priced as gpt-4o", pricing=find_pricing("gpt-4o"))
    assert "~$0.00001 a request" in screen and "of a 128,000 window" in screen


def test_no_key_is_one_of_editing():
    def keys(widget):
        return {key for binding in widget.BINDINGS for key in binding.key.split(",")}

    assert keys(Play) & (keys(TextArea) | keys(Input) | {"ctrl+b"}) == {"ctrl+c"}
