"""Inputs at URLs, against moto's S3 server, a mock hub and a web server."""

import json
import shutil
import subprocess
import sys
from functools import partial

import pytest

import tokcli
from tests import data_sets, storage

HUB = f"hf://{storage.REPOSITORY}"
PACK = "pack", "-t", "builtin", "--unit-size", "40K"
COUNT = "count", "-t", "builtin", "--json"


@pytest.fixture(scope="module")
def s3_address():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in storage.environment().items():
            patch.setenv(name, value)
        patch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")  # to a page
        with storage.moto_server() as address:
            yield address


@pytest.fixture
def web(s3_address, monkeypatch):
    with storage.web_server() as server:
        for name, value in storage.environment(s3_address, server.url).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def upload(web, s3_address):
    """Puts a file in the bucket, on the hub and on the web."""
    import boto3

    client = boto3.client("s3", endpoint_url=s3_address)
    client.create_bucket(Bucket="bucket")

    def put(name, data):
        web.files[name] = data
        client.put_object(Bucket="bucket", Key=f"files/{name}", Body=data)
        assert client.list_objects_v2(Bucket="bucket")["IsTruncated"] == (len(web.files) > 2)

    yield put
    for name in web.files:
        client.delete_object(Bucket="bucket", Key=f"files/{name}")


@pytest.fixture(params=["s3", "hub", "web"])
def root(request, web):
    return {"s3": "s3://bucket/files", "hub": HUB, "web": f"{web.url}/files"}[request.param]


@pytest.fixture
def expected(cli, upload):
    """Uploads a folder, and gives its shards."""
    data_sets.mixed_folder(cli.folder / "data")
    for path in (cli.folder / "data").iterdir():
        upload(path.name, path.read_bytes())
    assert cli(*PACK, "data", "-o", "local/x").out
    return shards(cli.folder / "local")


def shards(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.bin")}


def test_a_folder_and_a_glob_pack_in_parts_as_local_files_do(cli, root, expected):
    for part in "0/2", "1/2":
        assert cli(*PACK, f"{root}/", "-o", "parts/x", "--part", part).out
    assert cli(*PACK, f"{root}/*.*", "-o", "glob/x").out
    assert shards(cli.folder / "parts") == shards(cli.folder / "glob") == expected


def test_ray_reads_an_archive_in_a_bucket(cli, upload, expected):
    path = shutil.make_archive(cli.folder / "data", "gztar", cli.folder / "data")
    with open(path, "rb") as file:
        upload("data.tgz", file.read())
    assert cli(*PACK, "s3://bucket/files/data.tgz", "-o", "ray/x", "--ray", "local").out
    assert shards(cli.folder / "ray") == expected


def test_resuming_notices_a_changed_object(cli, upload, root):
    upload("a.txt", b"one " * 9000)
    upload("b.txt", b"two " * 9000)
    first = partial(cli, *PACK, f"{root}/", "-o", "out/x", "--part", "0/2")
    assert first().out
    (shard,) = (cli.folder / "out").glob("*.bin")
    before, written = shard.read_bytes(), shard.stat().st_mtime_ns
    assert first().out and shard.stat().st_mtime_ns == written
    upload("a.txt", b"six " * 9000)
    result = first()
    assert "changed" in result.err
    assert result.code == 2 or shard.read_bytes() != before


def test_a_listing_of_several_pages_is_complete(cli, upload, root):
    names = [f"{number}.txt" for number in range(5)]
    for name in names:
        upload(name, b"word")
    report = cli(*COUNT, f"{root}/").json
    assert [file["path"] for file in report["files"]] == [f"{root}/{name}" for name in names]


@pytest.mark.parametrize("kind", ["ranges", "no ranges", "s3"])
def test_a_dropped_connection_is_an_error(cli, web, kind, monkeypatch):
    web.files["a.txt"], web.drops_at = b"word\n" * 100_000, 300_000
    web.has_ranges = kind != "no ranges"
    url = f"{web.url}/files/a.txt"
    if kind == "s3":  # moto drops nothing, and the web server can stand for a bucket named "files"
        monkeypatch.setenv("AWS_ENDPOINT_URL", web.url)
        web.files["short.txt"], url = b"word", "s3://files/a.txt"
        assert cli(*COUNT, "s3://files/short.txt").json["files"]
    assert "cannot be read" in cli(*PACK, url, "-o", "out/x", "--lines", "--skip-bad").error()
    assert not list(cli.folder.glob("out/*.manifest.json"))


def test_a_server_without_ranges_serves_every_format(cli, web, expected):
    web.has_ranges = False
    assert cli(*PACK, f"{web.url}/files/", "-o", "out/x").out
    joined = (b"".join(map(all.get, sorted(all))) for all in (shards(cli.folder / "out"), expected))
    assert next(joined) == next(joined)


def test_credentials_are_never_shown_or_stored(cli, web):
    web.files["a.jsonl"] = b'{"text": "hello"}\n'
    url = web.url.replace("//", "//user:SECRET@") + "/files/{}?token=SECRET"
    results = [
        cli(*PACK, url.format("a.jsonl"), "-o", "out/x", "--json"),
        cli(*COUNT, url.format("a.jsonl")),
        cli("inspect", "-t", "builtin", url.format("a.jsonl")),
        cli(*COUNT, url.format("missing")),
        cli(*COUNT, url.format("a.jsonl"), "--offline"),
        cli("train", url.format("a.jsonl"), "--offline"),
        cli(*COUNT, "--text", "a", "-o", url.format("out")),
    ]
    assert [result.code for result in results] == [0, 0, 0, 2, 2, 2, 2]
    manifest = (cli.folder / "out/x.manifest.json").read_text()
    assert "a.jsonl" in json.loads(manifest)["inputs"][0]["path"]
    assert "SECRET" not in manifest + "".join(r.data.decode() + r.err for r in results)


def test_what_is_not_there_is_missing(cli, upload, root):
    upload("a.txt", b"hello")
    assert "no such file" in cli(*COUNT, f"{root}/b.txt").error()


def test_python_takes_urls_as_paths(tmp_path, web):
    web.files["a.txt"] = b"hello world"
    pack = partial(tokcli.pack, f"{web.url}/files/a.txt", tokenizer="builtin")
    assert pack(output=tmp_path / "x").to_dict()["documents"] == 1
    with pytest.raises(tokcli.TokcliError, match="offline"):
        pack(output=tmp_path / "y", offline=True)


def test_a_sentence_that_starts_with_a_url_is_text(cli, web):
    text = f"{web.url}/a?b=c is a link"
    inspect = partial(cli, "inspect", "-t", "builtin", "--json")
    assert inspect(text).json["tokens"] == inspect("--text", text).json["tokens"]
    assert "no such file" in cli("inspect", "-t", "builtin", "unknown://a").error()


def test_a_file_url_is_a_path_or_a_glob(cli):
    (cli.folder / "a b.txt").write_text("hello")
    for url in (cli.folder / "a b.txt").as_uri(), cli.folder.as_uri() + "/*.txt":
        assert len(cli(*COUNT, url, "--offline").json["files"]) == 1


@pytest.mark.parametrize(
    "command",
    [
        "pack a.txt -t builtin -o",
        "train a.txt -o",
        "train a.txt --save-counts",
        "count a.txt -t builtin --save-baseline",
        "encode a.txt -t builtin -o",
        "inspect a.txt -t builtin --html",
        "convert -t builtin -o",
    ],
)
def test_an_output_is_never_a_url(cli, web, command):
    (cli.folder / "a.txt").write_text("hello")
    assert "is a URL" in cli(*command.split(), "s3://bucket/x").error()
    assert [path.name for path in cli.folder.iterdir()] == ["a.txt"]


def test_a_tokenizer_is_not_saved_to_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tokcli.TokcliError, match="is a URL"):
        tokcli.load("builtin").save("s3://bucket/x")
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(web):
    code = "import sys; sys.modules['s3fs'] = None; import tokcli.__main__ as m; m.main()"
    command = [sys.executable, "-c", code, *COUNT, "s3://bucket/a"]
    assert "tokcli[cloud]" in subprocess.run(command, capture_output=True, text=True).stderr
