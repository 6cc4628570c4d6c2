import gzip
import io
import json
import os
import zlib

import openpyxl
import pytest

from rarebird.errors import InvalidInput
from rarebird.posts.formats import read_posts
from rarebird.posts.post import Post
from rarebird.tables import FORMATS, write_table

ROWS = [
    {"id": "1294030000000000001", "text": '=1, "a"\nb', "author": "@ann"},
    {"id": "2", "text": "<script>"},
]
POSTS = [Post("1294030000000000001", '=1, "a"\nb', "ann"), Post("2", "<script>")]


def read_batches(data, name="", **options):
    return list(read_posts(io.BytesIO(data.encode() if isinstance(data, str) else data), name, **options))


def read_all_posts(data, name="", **options):
    return [post for batch in read_batches(data, name, **options) for post in batch.posts]


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("format", FORMATS)
def test_every_table_format_yields_the_same_posts(format, compress):
    assert read_all_posts(compress(write_table(ROWS, ["id", "text", "author"], format)), "-") == POSTS


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("document", [ROWS, {"data": ROWS, "meta": {}}, {"statuses": ROWS}])
def test_a_json_document_may_be_a_list_or_an_api_response(document, indent):
    assert read_all_posts(json.dumps(document, indent=indent)) == POSTS


def test_a_single_line_json_document_may_exceed_the_line_size_limit():
    assert (
        len(read_all_posts(json.dumps({"data": [{"id": n, "text": "a" * 50_000} for n in range(90)]}))) == 90
    )


def test_the_tweets_of_a_twitter_archive_are_read():
    tweet = {"id_str": "7", "full_text": "Hello", "created_at": "Thu Feb 01 12:00:00 +0000 2024"}
    tweet["edit_info"] = {"initial": {"editTweetIds": ["5", "7"]}}
    (batch,) = read_batches(
        f"window.YTD.tweets.part0 = {json.dumps([{'tweet': tweet}], indent=2)}", "tweets.js"
    )
    assert batch.posts == [Post("7", "Hello", None, "2024-02-01T12:00:00Z", "https://x.com/i/status/7")]
    assert batch.deleted == ["5"]


def test_twarc_csv_line_breaks_and_retweet_prefixes_are_restored():
    header = "id,author.id,author.username,author.created_at,retweeted_username,text,edit_history_tweet_ids"
    (batch,) = read_batches(f'{header},__twarc.version\n7,1,ann,2009-01-01,acme,a\\nb,"[""5"", ""7""]",2\n')
    assert (batch.posts, batch.deleted) == ([Post("7", "RT @acme: a\nb", "ann")], ["5"])


def test_plain_text_lines_get_deterministic_ids():
    first, reordered = (
        read_all_posts("Acme buys, at last\nGlobex sues\n"),
        read_all_posts("Globex sues\r\nAcme buys, at last"),
    )
    assert [post.text for post in first] == ["Acme buys, at last", "Globex sues"]
    assert first == reordered[::-1]


@pytest.mark.parametrize("format", FORMATS)
def test_an_undetected_column_is_selected_by_the_option_in_the_error_message(format):
    data = write_table([{"Key": "k", "Wording": "Acme buys"}] * 2, ["Key", "Wording"], format)
    with pytest.raises(InvalidInput, match=r"`Key`, `Wording`.*--text-column"):
        read_all_posts(data)
    assert read_all_posts(data, text_column="wording", id_column="Key") == [Post("k", "Acme buys")] * 2
    with pytest.raises(InvalidInput, match=r"no column is named `code`.*--id-column"):
        read_all_posts(data, text_column="wording", id_column="code")


def test_an_unknown_single_column_header_is_not_parsed_as_a_post():
    with pytest.raises(InvalidInput, match="--text-column"):
        read_all_posts("Wording\nAcme buys Globex\n", "news.csv")
    assert [post.text for post in read_all_posts("Wording\nAcme buys, at last\n", text_column="Wording")] == [
        "Acme buys, at last"
    ]


def test_an_id_rounded_by_excel_is_rejected_with_the_cause():
    workbook = openpyxl.Workbook()
    for row in [["id", "text"], [1.29403e18, "a"], [17, "b"], [18, None]]:
        workbook.active.append(row)
    workbook.save(buffer := io.BytesIO())
    (batch,) = read_batches(buffer.getvalue())
    assert batch.posts == [Post("17", "b")]
    assert [rejected_line.line for rejected_line in batch.rejected] == [2, 4]
    assert "`1.29403E+18` lost its last digits" in batch.rejected[0].error


@pytest.mark.parametrize("first_line", ['{"id": "0", "te', 'xt": "cut"}'])
def test_a_malformed_first_line_rejects_only_that_line(first_line):
    (batch,) = read_batches(f'{first_line}\n{{"id": "1", "text": "a"}}\n')
    assert (batch.posts, [rejected_line.line for rejected_line in batch.rejected]) == ([Post("1", "a")], [1])


@pytest.mark.parametrize(
    ("data", "expected_error"),
    [
        ("", "empty"),
        ("id,text\n", "empty"),
        ("id,text\n1.29403E+18,a\n", "line 2: the id"),
        ('{"error": "No"}', "No"),
    ],
)
def test_a_file_with_no_readable_post_is_rejected_with_the_cause(data, expected_error):
    with pytest.raises(InvalidInput, match=f"no readable post.*{expected_error}"):
        read_all_posts(data)


def test_a_file_with_only_deletions_is_accepted():
    assert read_batches('{"id": "5", "deleted": true}')[0].deleted == ["5"]


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_large_file_is_split_into_batches_without_data_loss(format):
    rows = [{"id": str(number), "text": "é, line\n" * 1000} for number in range(400)]
    batches = read_batches(write_table([*rows, {"id": "1E+18", "text": "a"}], ["id", "text"], format))
    assert [post for batch in batches for post in batch.posts] == [Post(**row) for row in rows]
    assert max(len(batch.posts) for batch in batches) < 150
    assert [rejected_line.line for rejected_line in batches[-1].rejected] == [402 if format == "csv" else 401]


@pytest.mark.timeout(10)
@pytest.mark.parametrize("is_gzipped", [False, True])
@pytest.mark.parametrize(
    "chunks",
    [
        [b'\n{"id": "1", "text": "a b"}\n{"id": "2", "te', b'xt": "c"}\n'],
        [b'id,text\n1,a b\n2,"c', b'"\n'],
        [b"a b\n", b"c\n"],
    ],
)
def test_a_pipe_yields_received_data_without_blocking(chunks, is_gzipped):
    compressor = zlib.compressobj(wbits=31)
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb") as pipe, os.fdopen(write_end, "wb", buffering=0) as writer:
        stream = read_posts(pipe, "-")
        for chunk, text in zip(chunks, ["a b", "c"], strict=True):
            writer.write(
                compressor.compress(chunk) + compressor.flush(zlib.Z_SYNC_FLUSH) if is_gzipped else chunk
            )
            assert [post.text for post in next(stream).posts] == [text]


def test_the_endless_flag_disables_the_size_limit(monkeypatch):
    monkeypatch.setattr("rarebird.posts.formats.files.MAX_UPLOAD_BYTES", 100)
    lines = '{"id": "1", "text": "words"}\n' * 10
    assert len(read_all_posts(lines, endless=True)) == 10
    with pytest.raises(InvalidInput, match="Split it"):
        read_all_posts(lines)
