"""Chromium, as found on the PATH, showing a page from a file."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

PHONE = {"width": 375, "height": 740}
DESKTOP = {"width": 1200, "height": 900}


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium")
    assert program, "the page's tests need Chromium on the PATH; on Debian, run `apt-get install chromium`"
    # It resolves no name, so neither the page nor the browser itself can reach another host.
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=flags) as browser:
        yield browser
