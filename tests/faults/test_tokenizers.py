import socket

from tests.faults.runs import obey_permissions
from tests.faults.table import row


@row("missing tokenizer")
def test_missing(run, here):
    run.tokenizer.unlink()
    run.check(here(), "a.json", "no tokenizer file")


@row("empty tokenizer")
def test_empty(run, here):
    run.tokenizer.write_bytes(b"")
    run.check(here(), "a.json", "empty")


@row("cut tokenizer")
def test_cut(run, here):
    run.tokenizer.write_bytes(run.tokenizer.read_bytes()[:2000])
    run.check(here(), "a.json", "cut")


@row("unreadable tokenizer")
def test_unreadable(run):
    run.tokenizer.chmod(0)
    run.check(run(preexec_fn=obey_permissions), "a.json", "Permission denied")


@row("wrong kind of tokenizer")
def test_wrong_kind(run, here):
    run.check(here(run.arguments(tokenizer="model/model.safetensors")), "model.safetensors")


@row("no network")
def test_no_network(run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        hub = {"HF_ENDPOINT": "http://{}:{}".format(*closed.getsockname()), "HF_HUB_OFFLINE": "0"}
        hub |= {"HF_HOME": str(run.folder / "hub"), "no_proxy": "*", "NO_PROXY": "*"}
        result = run(run.arguments(tokenizer="someone/model"), env=hub)
    run.check(result, "someone/model", "cannot be reached")
    assert "Retrying" not in result.err
