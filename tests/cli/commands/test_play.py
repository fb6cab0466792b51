"""`play`, driven in a real terminal."""

from tests import real
from tests.screens import Terminal


def test_tokens_follow_keys_and_a_selection_is_explained(tmp_path):
    for name in ("gpt2", "bert"):
        (tmp_path / name).symlink_to(real.model_folder(name))
    with Terminal(tmp_path, "play", "-t", "gpt2", "-t", "bert") as terminal:
        terminal.wait_for("gpt2", "bert", "0 tokens")
        terminal.type("The quick")
        terminal.wait_for("464 2068", "1996 4248", "2 tokens")
        terminal.paste(" unaffable")
        terminal.wait_for("14477 20961 3468", "3 words")
        terminal.press("Tab", "Home", "Right")
        terminal.wait_for("ID 2068", "span 3:9", "·qu + ick")
        terminal.press("Tab", "End", "Left")
        screen = terminal.wait_for("ID 20961", "the vocabulary has no ##ffable").splitlines()

        row = next(number for number, line in enumerate(screen) if "464 2068" in line)
        place = f"{screen[row].index('464') + 1};{row + 1}"
        terminal.type(f"\x1b[<0;{place}M\x1b[<0;{place}m")  # a click
        terminal.wait_for("ID 464", "span 0:3")

        terminal.press("C-l")
        terminal.wait_for("0 tokens")
        terminal.type("ab")
        terminal.press("BSpace")
        terminal.wait_for("1 character ", "ID 64")
        terminal.run("resize-window", "-x", "30", "-y", "10")
        terminal.press("C-q")
        terminal.wait_for("exit=0")


def test_a_file_is_never_obeyed_and_needs_no_color(tmp_path):
    (tmp_path / "a.txt").write_text("one \x1b]2;taken\x07 [bold]two\n" + "word " * 900)
    with Terminal(tmp_path, "play", "-t", "builtin", "a.txt", env=["NO_COLOR=1"]) as terminal:
        terminal.wait_for("first 500 shown")
        terminal.press(*["Up"] * 60)
        terminal.wait_for("␛]2;taken␇ [bold]two", r"\x1b", "│·")
        assert "taken" not in terminal.run("display", "-p", "#{pane_title}")
        terminal.press("C-c")
        terminal.wait_for("exit=130")


def test_too_long_a_file_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("word " * 30_000)
    with Terminal(tmp_path, "play", "a.txt") as terminal:
        terminal.wait_for("100,000 bytes", "exit=2")


def test_without_a_terminal_it_says_so(cli):
    assert "needs a terminal" in cli("play").error()


def test_the_keys_reach_it_in_tmux(tmp_path):
    for name in ("smollm2", "bert"):
        (tmp_path / name).symlink_to(real.model_folder(name))
    arguments = ("play", "--offline", "-t", "bert", "--price-in", 1000, "--context", 100, "Hello")
    with Terminal(tmp_path, *arguments, columns=80, lines=24) as terminal:
        terminal.wait_for("7592", "$0.001 a request", "1.0% of a 100 window", "^O chat", "esc quit")
        terminal.press("C-s")
        terminal.wait_for("101 7592 102", "special tokens: read and added")
        terminal.press("C-n", "smol", "Tab", "Enter")  # all at once, as a fast typist's arrive
        terminal.wait_for("19556")
        terminal.press("C-o")
        terminal.wait_for("<|im_start|>", "30 overhead", "has no chat template")
        terminal.press("C-r")
        assert "overhead" not in terminal.wait_for(
            "bert has no chat template. Give --template FILE"
        )
        terminal.press("C-t")
        terminal.wait_for("Change bert to")
        terminal.press("Escape")
        terminal.wait_for("esc quit")
        terminal.press("Escape")
        terminal.wait_for("exit=0")
