import os
import re
import shutil
from pathlib import Path

import pytest

import tokcli
from tokcli.engine import spec as steps
from tokcli.engine.conversion.saving import save_json
from tokcli.engine.loading import image_cache


def words(*tokens):
    model = steps.WordLevel(("?", *tokens), 0)
    return steps.Spec(pre_tokenizers=(steps.WhitespaceSplit(),), model=model)


@pytest.fixture
def path(tmp_path, empty_cache):
    save_json(words("a", "b"), tmp_path / "words.json")
    return tmp_path / "words.json"


def test_a_warm_start_reads_no_spec(empty_cache):
    image_cache.engine_for([b"source"], lambda: words("a"))
    assert image_cache.engine_for([b"source"], pytest.fail).encode("a c", False) == [1, 0]


def test_a_changed_file_is_compiled_again(path):
    assert tokcli.load(path).encode("a b") == [1, 2]
    stamps = path.stat()
    save_json(words("b", "a"), path)
    os.utime(path, ns=(stamps.st_atime_ns, stamps.st_mtime_ns))
    assert tokcli.load(path).encode("a b") == [2, 1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda image: b"",
        lambda image: image[:9],
        lambda image: image[: len(image) // 2],
        lambda image: image.replace(b"?ab", b"?ba"),
    ],
)
def test_a_damaged_image_is_rebuilt(path, empty_cache, damage):
    tokcli.load(path)
    [image] = (empty_cache / "images").iterdir()
    damaged = damage(image.read_bytes())
    image.write_bytes(damaged)
    assert tokcli.load(path).encode("a b") == [1, 2]
    assert image.read_bytes() != damaged


def test_a_cache_that_cannot_be_written_is_done_without(path, empty_cache):
    empty_cache.write_text("a file where the folder should be")
    assert tokcli.load(path).encode("a b") == [1, 2]


def test_old_images_make_room(empty_cache, monkeypatch):
    monkeypatch.setattr(image_cache, "_MAX_CACHE_BYTES", 1)
    for token in "abc":
        image_cache.engine_for([token.encode()], lambda token=token: words(token))
    assert len(list((empty_cache / "images").iterdir())) == 1


@pytest.mark.parametrize(
    "module",
    [
        "spec/patterns.py",
        "compiler/image.py",
        "formats/gguf/reader.py",
        "loading/resolve.py",
        "util/byte_level.py",
    ],
)
def test_an_edit_to_the_code_that_builds_images_changes_their_key(tmp_path, monkeypatch, module):
    shutil.copytree(Path(tokcli.__file__).with_name("engine"), tmp_path / "engine")
    monkeypatch.setattr(image_cache, "PACKAGE_FOLDER", str(tmp_path))
    before = image_cache._code_stamp()
    with (tmp_path / "engine" / module).open("r+") as file:
        file.write(file.read() + "# edited")
    assert image_cache._code_stamp() != before


def test_the_stamped_code_imports_no_other_that_could_change_an_image():
    engine = Path(tokcli.__file__).with_name("engine")
    imported = {
        name
        for package in image_cache.STAMPED_PACKAGES
        for path in (engine / package).rglob("*.py")
        for name in re.findall(r"from tokcli\.engine(?:\.| import )(\w+)", path.read_text("utf-8"))
    }
    assert imported == {*image_cache.STAMPED_PACKAGES, "errors", "observer"}
