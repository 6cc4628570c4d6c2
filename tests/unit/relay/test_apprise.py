"""Each service's body, as a local stand-in receives it."""

import io
import logging
import ssl
from urllib.parse import urlsplit

import pytest
import trustme
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.google_chat import NotifyGoogleChat
from apprise.plugins.slack import NotifySlack
from markdown_it import MarkdownIt

from rarebird.errors import InvalidInput
from rarebird.schemas.connections import Delivery, Destination, DestinationSpec
from rarebird_registry.connections.validation import redact_spec, validate_destination
from rarebird_relay.destinations.apprise_sender import send_delivery
from rarebird_relay.failures import ConnectionFailure
from tests.feeds.mail import MailServer
from tests.feeds.servers import WebhookReceiver, send_headers
from tests.servers import allocate_port
from tests.unit.relay.test_messages import TIMESTAMP, make_story

MARKUP_TEXT = "**b** `c` [click](//x.test) <at>Ann</at> <users/all> <@1> <!here> @everyone <img src=x> a_b_c"
POST_URL, STORY_URL = "https://posts.test/a_b_c", "https://rarebird.test/projects/sales/alerts?story=1"
STORY = make_story(text=MARKUP_TEXT, author="wren", link=POST_URL)


def send_stories(url, *stories):
    destination = Destination("sales", DestinationSpec("desk", "apprise", url), "ok", "", 0, 0, 0, None)
    send_delivery(
        destination, Delivery("d1", "pending", 0, None, TIMESTAMP, stories), "https://rarebird.test"
    )


def reply_ok(handler):
    send_headers(handler, 200, {"Content-Length": 2})
    handler.wfile.write(b"ok")


@pytest.fixture
def receiver(monkeypatch):
    """A stand-in for every chat service. Apprise has the hosts of some as class attributes."""
    with WebhookReceiver(reply_ok) as server:
        for service_type, attribute in (
            (NotifyDiscord, "notify_url"),
            (NotifyGoogleChat, "notify_url"),
            (NotifySlack, "webhook_url"),
        ):
            monkeypatch.setattr(service_type, attribute, server.url)
        yield server


@pytest.fixture
def service_log(monkeypatch):
    """What reaches the root logger, as in a service. `caplog` also captures loggers that do not propagate."""
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(stream := io.StringIO())])
    return stream


def assert_markdown_is_literal(markdown):
    tokens = [child for token in MarkdownIt().parse(markdown) for child in token.children or ()]
    assert {token.type for token in tokens} <= {"text", "softbreak", "link_open", "link_close"}
    assert [token.attrs["href"] for token in tokens if token.type == "link_open"] == [POST_URL, STORY_URL]
    assert MARKUP_TEXT in "".join(token.content for token in tokens).replace("\u2060", "")
    assert not any(mention in markdown for mention in ("@everyone", "<@1", "<at>", "<users/"))


def test_discord_gets_literal_markdown_and_may_mention_nobody(receiver):
    send_stories("https://discord.com/api/webhooks/123/token", STORY)
    [request] = receiver.requests
    assert_markdown_is_literal(request.payload["content"])
    assert request.payload["allowed_mentions"] == {"parse": [], "users": [], "roles": []}


def test_mattermost_gets_literal_markdown(receiver):
    send_stories(f"mmost://{urlsplit(receiver.url).netloc}/token", STORY)
    assert_markdown_is_literal(receiver.requests[0].payload["text"])


def test_teams_gets_an_adaptive_card_without_mentions(tmp_path, monkeypatch):
    authority, context, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), WebhookReceiver()
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    server.server.socket = context.wrap_socket(server.server.socket, server_side=True)
    with server:
        send_stories(f"workflows://{urlsplit(server.url).netloc}/flow1/signature1", STORY)
    [attachment] = server.requests[0].payload["attachments"]
    [block] = attachment["content"]["body"]
    assert (attachment["content"]["type"], attachment["content"]["msteams"]) == (
        "AdaptiveCard",
        {"width": "full"},
    )
    assert_markdown_is_literal(block["text"])


def test_google_chat_gets_its_own_link_syntax_and_no_other_angle_bracket(receiver):
    send_stories("https://chat.googleapis.com/v1/spaces/AAA/messages?key=k&token=t", STORY)
    [(field, text)] = receiver.requests[0].payload.items()
    assert (field, text.splitlines()[2:]) == ("text", [f"<{POST_URL}|Post>", f"<{STORY_URL}|Story>"])
    assert (text.count("<"), "**" in text) == (2, False)


def test_slack_gets_escaped_text(receiver):
    send_stories("slack://TAAAAAAAA/BAAAAAAAA/token", STORY)
    body = receiver.requests[0].body.decode()
    assert (STORY_URL in body, "<" in body, "@everyone" in body) == (True, False, False)


def test_a_burst_is_one_message_within_the_limit_and_counts_the_omitted_stories(receiver):
    send_stories("discord://123/token", *(make_story(id, "*" * 500, link=POST_URL) for id in range(40)))
    [request] = receiver.requests
    content = request.payload["content"]
    assert content.startswith("40 new stories in sales")
    assert len(content) <= 2000
    assert f"And {40 - content.count('[Story]')} more. [All stories](" in content


def test_an_email_is_plain_text_and_a_field_cannot_add_a_header():
    with MailServer() as server:
        send_stories(
            server.url, make_story(text=f"{MARKUP_TEXT} 東京", entity="Acme\r\nBcc: other@mail.test")
        )
    [message] = server.messages
    assert (message.get_content_type(), message["Bcc"]) == ("text/plain", None)
    assert message["Subject"] == "M&A: Acme Bcc: other@mail.test"
    assert message.get_content().splitlines()[1:] == [f"{MARKUP_TEXT} 東京", f"Story: {STORY_URL}"]


def test_a_failure_names_its_cause_and_no_part_of_the_url(service_log):
    def get_failure(url):
        with pytest.raises(ConnectionFailure) as exception_info:
            send_stories(url, STORY)
        return str(exception_info.value)

    with MailServer(reply="552 hidden") as mail_server:
        assert get_failure(mail_server.url) == "The mail server answered 552."
    assert get_failure(f"json://127.0.0.1:{allocate_port()}/hidden") == "Connection refused."
    with WebhookReceiver() as target, WebhookReceiver((307, {"Location": target.url})) as server:
        assert "Redirects are not followed" in get_failure(server.url.replace("http", "json"))
    assert (target.requests, "hidden" in service_log.getvalue()) == ([], False)


@pytest.mark.parametrize(
    ("url", "expected_error"),
    [
        *(
            (f"{scheme}://hidden", "not allowed|cannot parse")
            for scheme in ("syslog", "dbus", "macosx", "file")
        ),
        ("discord://123/hidden?template={file}", "reads a local file"),
        ("discord://123/hidden?TEMPLATE={file}", "reads a local file"),
        ("https://discord.com/api/webhooks/123/hidden?template={file}", "reads a local file"),
        ("mailto://u:hidden@mail.test?pgppub={file}", "reads a local file"),
        ("mailto://u:hidden@mail.test?format=html", "escaped"),
        ("json://127.0.0.1/hidden?redirect=yes", "`redirect`"),
        ("json://127.0.0.1/hidden syslog://", "no spaces"),
        ("discord://hidden", "missing or invalid"),
        ("hidden", "cannot parse"),
        ("discord://…", "redacted"),
    ],
)
def test_an_unsafe_or_invalid_url_is_refused_without_being_quoted(url, expected_error, tmp_path, service_log):
    with pytest.raises(InvalidInput, match=expected_error) as exception_info:
        validate_destination(DestinationSpec("desk", "apprise", url.format(file=tmp_path / "file")))
    assert "hidden" not in str(exception_info.value) + service_log.getvalue()


def test_a_discord_url_is_refused_as_a_webhook():
    with pytest.raises(InvalidInput, match="kind apprise"):
        validate_destination(DestinationSpec("desk", "webhook", "https://discord.com/api/webhooks/123/token"))


@pytest.mark.parametrize(
    ("url", "expected_url"),
    [
        ("discord://hidden/hidden", "discord://…"),
        ("https://discord.com/api/webhooks/1/hidden", "https://discord.com/…"),
    ],
)
def test_a_url_is_redacted(url, expected_url):
    assert redact_spec(DestinationSpec("desk", "apprise", url)).url == expected_url
