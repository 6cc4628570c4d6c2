"""The workbench behind nginx, which terminates TLS with the configuration in the docs."""

import re
import socket
from pathlib import Path

import trustme

from rarebird.rules.rule import Rule
from tests.e2e.browser import BrowserTab
from tests.servers import Server, find_executable

DOCS_PAGE = Path(__file__).parents[2] / "docs" / "workbench.md"


class TlsProxy(Server):
    """An nginx process on loopback that forwards to `upstream_url`."""

    def __init__(self, upstream_url):
        self.binary = find_executable("nginx")
        super().__init__()
        self.url = f"https://127.0.0.1:{self.port}"
        certificate = trustme.CA().issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(self.directory / "tls.pem")
        location = re.search(r"```nginx\n(.*?)```", DOCS_PAGE.read_text(), re.DOTALL)[1]
        temp_paths = (
            f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (self.directory / "nginx.conf").write_text(
            f"""daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
              access_log off; {" ".join(temp_paths)}
              server {{
                listen 127.0.0.1:{self.port} ssl; ssl_certificate tls.pem; ssl_certificate_key tls.pem;
                {location.replace("http://127.0.0.1:8401", upstream_url)}
              }}
            }}"""
        )

    def build_command(self):
        return [self.binary, "-p", self.directory, "-c", "nginx.conf", "-e", "stderr"]

    def ping(self):
        socket.create_connection(("127.0.0.1", self.port)).close()


def test_a_user_signs_in_uploads_downloads_and_signs_out_over_https(context, stack, client, tmp_path):
    (sheet_file := tmp_path / "sheet.csv").write_text("Scenario,Type,Polarity,Pattern\nDeal,Anchor,1,buys\n")
    with (
        TlsProxy(stack.workbench_url) as proxy,
        context.browser.new_context(ignore_https_errors=True) as https,
    ):
        tab, page_url = (
            BrowserTab(https, proxy.url, None),
            f"{proxy.url}/projects/{client.project}/rules?search=b",
        )
        tab.page.goto(page_url)
        tab.get_field("API key").fill(stack.key)
        tab.click_button("Sign in", expected_text="No rules yet")
        assert tab.page.url == page_url
        assert [(cookie["secure"], cookie["httpOnly"]) for cookie in https.cookies()] == [(True, True)]

        tab.get_button("Import").click()
        tab.upload_file("Choose the sheet file", sheet_file)
        tab.expect_text("sheet.csv: 1 added.")
        tab.get_button("Close").click()
        with tab.page.expect_download() as download:
            tab.page.get_by_role("link", name="Export to Excel").click()
        assert client.parse_sheet_file(download.value.path()) == [Rule("Deal", "Anchor", 1, "buys")]

        tab.click_button("Sign out", expected_text="API key")
        assert https.cookies() == []
        assert tab.errors == []
