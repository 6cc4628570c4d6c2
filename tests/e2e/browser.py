"""Launch the system Chromium, and drive the workbench by accessible roles and labels."""

import shutil
from contextlib import contextmanager
from urllib.parse import quote

from playwright.sync_api import expect, sync_playwright

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
PAGES = ["start", "scenarios", "rules", "entities", "explore", "review", "releases", "alerts", "connections"]
_TIMEOUT_MILLISECONDS = 90_000


@contextmanager
def launch_chromium():
    expect.set_options(timeout=_TIMEOUT_MILLISECONDS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=CHROMIUM_PATH, args=["--disable-gpu", "--disable-quic"]
        ) as browser,
    ):
        yield browser


class BrowserTab:
    """A tab signed in with `key`. `errors` collects script errors, CSP violations and external requests."""

    def __init__(self, context, url, key):
        self.url, self.errors, self.page = url, [], context.new_page()
        self.page.set_default_timeout(_TIMEOUT_MILLISECONDS)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on(
            "console", lambda message: "Content Security" in message.text and self.errors.append(message.text)
        )
        self.page.on("request", self._check_request)
        if key:
            context.request.get(f"{url}/?key={key}", max_redirects=0)

    def _check_request(self, request):
        if request.url.startswith("http") and not request.url.startswith(f"{self.url}/"):
            self.errors.append(request.url)

    def open_page(self, client, page):
        self.page.goto(f"{self.url}/projects/{quote(client.project)}/{page}")
        self.wait_until_loaded()

    def reload_page(self):
        self.page.reload()
        self.wait_until_loaded()

    def wait_until_loaded(self):
        # This polls every frame. An `expect` backs off to 500 ms, which would distort the benchmark.
        self.page.wait_for_function(
            "window.did_handshake && !document.querySelector('.waiting, .panel[aria-busy]')"
        )

    def click_link(self, name, container=None):
        with self.page.expect_navigation():
            (container or self.page).get_by_role("link", name=name, exact=True).click()
        self.wait_until_loaded()

    def get_button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def get_region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def get_field(self, label):
        dialog = self.page.get_by_role("dialog")
        return (dialog if dialog.count() else self.page).get_by_label(label, exact=True)

    def click_button(self, name, expected_text):
        self.get_button(name).click()
        self.expect_text(expected_text)

    def select_option(self, label, option):
        self.page.locator(".q-select", has=self.page.get_by_text(label, exact=True)).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def upload_file(self, button_name, file):
        with self.page.expect_file_chooser() as chooser:
            self.get_button(button_name).click()
        chooser.value.set_files(file)

    def get_cell(self, row_text, column_id):
        return self.page.locator(".ag-row", has_text=row_text).locator(f'[col-id="{column_id}"]')

    def type_in_cell(self, row_text, column_id, text):
        self.get_cell(row_text, column_id).dblclick()
        self.page.locator(".ag-cell-inline-editing input").fill(text)

    def expect_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()
