"""What the tests of pages share."""

import pytest
from playwright.sync_api import sync_playwright

from tests.screens import program


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
