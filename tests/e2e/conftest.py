import json

import pytest

from tests.e2e.browser import CHROMIUM_PATH, BrowserTab, launch_chromium


@pytest.fixture(scope="module")
def context():
    """Module-scoped, because Playwright occupies this thread's event loop for as long as it runs."""
    if not CHROMIUM_PATH:
        pytest.skip(
            "The workbench's browser tests need `chromium` on PATH (Debian: apt-get install chromium)."
        )
    with launch_chromium() as browser:
        yield browser.new_context(viewport={"width": 1366, "height": 768}, reduced_motion="reduce")


@pytest.fixture
def open_tab(context, stack):
    """A factory of tabs by API key. Teardown fails if a page script or the workbench logged an error."""
    log = stack.home / "logs" / "workbench.log"
    tabs, log_offset = [], len(log.read_text())

    def create_tab(key):
        tabs.append(BrowserTab(context, stack.workbench_url, key))
        return tabs[-1]

    yield create_tab
    for tab in tabs:
        tab.page.close()
    context.clear_cookies()
    entries = [json.loads(line) for line in log.read_text()[log_offset:].splitlines()]
    assert [entry for entry in entries if entry["level"] in ("error", "critical")] == []
    assert [error for tab in tabs for error in tab.errors] == []


@pytest.fixture
def tab(open_tab, stack):
    return open_tab(stack.key)


@pytest.fixture
def client(stack):
    with stack.create_client() as client:
        client.create_project()
        yield client
