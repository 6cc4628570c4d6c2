from io import BytesIO

import pytest

from rarebird.errors import Conflict, InvalidInput
from rarebird.posts.entity import Entity
from rarebird.posts.entity_file import read_entities

ACME, BOLT = Entity("Acme", tickers=("ACM",)), Entity("Bolt", tickers=("BLT",))


def test_entities_on_one_exchange_stay_separate(client):
    client.save_entities([Entity("Acme", tickers=("SIX: ACM",))])
    client.save_entities([Entity("Bolt", tickers=("SIX: BLT",))])
    assert client.get_entities().entities == [ACME, BOLT]


def test_a_save_that_would_merge_two_stored_entities_stores_nothing(client):
    client.save_entities([ACME, BOLT])
    before = client.get_entities()
    with pytest.raises(InvalidInput, match=r"`Acme Inc`.*`Acme` and `Bolt`"):
        client.import_entities(BytesIO(b"name,ticker\nCrux,CRX\nAcme Inc,BLT\n"))
    with pytest.raises(InvalidInput, match="`Acme` and `Bolt`"):
        client.save_entities([ACME, Entity("Bolt", tickers=("ACM",))], replace=True)
    assert client.get_entities() == before


def test_an_import_reports_new_aliases_and_shared_spellings(client):
    client.save_entities([ACME, BOLT])
    report = client.import_entities(BytesIO(b"name,ticker\nSkates,NYSE: ACM\nBolt Group,BG\n"))
    assert report.notes == [
        "The project tracks 3 entities.",
        "`Skates` became an alias of `Acme`: both have the ticker ACM.",
        "`Bolt Group` counts as a mention of `Bolt`, not of `Bolt Group`, which also claims it.",
        "Columns used: name from `name`; ticker from `ticker`.",
    ]


def test_an_earlier_version_is_listed_exported_and_restored(client):
    client.save_entities([ACME, BOLT])
    exported = client.export_entities("xlsx")
    client.save_entities([Entity("Acme", ("Skates",))], replace=True)
    assert [(version.version, version.changes) for version in client.list_entity_versions()] == [
        (2, "changed Acme; removed Bolt"),
        (1, "added Acme, Bolt"),
    ]
    with pytest.raises(Conflict):
        client.restore_entities(1, base_version=1)
    assert client.restore_entities(1, base_version=2).added == 1
    assert client.get_entities().entities == read_entities(exported) == [ACME, BOLT]
