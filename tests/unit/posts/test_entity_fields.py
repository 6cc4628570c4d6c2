import pytest

from rarebird.detector import Detector
from rarebird.posts.entity import Entity
from rarebird.posts.entity_file import read_entities
from rarebird_workbench.pages.entities import replace_cell

SINGLE_TICKERS = [
    "$acm",
    "NYSE: ACM",
    "SIX: ACM",
    "FRA:ACM",
    "nyse : $acm",
    "(NYSE: ACM)",
    "NYSE Arca: ACM",
    "Euronext Paris: ACM",
    "Hong Kong: ACM",
    "NYSE ACM",
    "ACM:NASDAQ",
    "ACM (NYSE)",
    "ACM US",
    "ACM SW Equity",
    "TYO\N{FULLWIDTH COLON}ACM",
]


@pytest.mark.parametrize(
    ("field", "raw_value", "expected"),
    [
        *(("tickers", raw_value, ("ACM",)) for raw_value in SINGLE_TICKERS),
        ("tickers", "NYSE: ACM HKEX: 9001", ("ACM", "9001")),
        ("tickers", "ACM FRA: BLT, crx", ("ACM", "BLT", "CRX")),
        ("tickers", "NYSE: ASX", ("ASX",)),
        ("tickers", "NYSE: ACM B", ("ACM.B",)),
        ("tickers", "NYSE:", ()),
        ("handles", "https://x.com/acme?s=1 @acme_hq|acme", ("acme", "acme_hq")),
        ("aliases", " Acme   Labs ", ("Acme Labs",)),
    ],
)
def test_files_cells_and_values_are_parsed_identically(field, raw_value, expected):
    entity = Entity("Acme", **{field: expected})
    assert read_entities(f'name,{field}\nAcme,"{raw_value}"\n'.encode()) == [entity]
    assert replace_cell(Entity("Acme"), field, raw_value) == entity
    assert Detector(entities=[Entity("Acme", **{field: (raw_value,)})], encoder="none").entities == [entity]
