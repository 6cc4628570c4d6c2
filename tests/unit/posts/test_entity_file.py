import pytest

from rarebird.errors import InvalidInput
from rarebird.posts.entity import Entity
from rarebird.posts.entity_file import read_entities, write_entities
from rarebird.tables import FORMATS, write_table

ACME = Entity("Acme, Inc.", ("Acme Rockets", "Roadrunner, Ltd."), ("acme", "AcmeHelp"), ("ACM", "BRK.B"))


def test_each_row_is_an_entity_and_tickers_such_as_na_and_true_are_preserved():
    data = b"ticker,name,handle,subsidiary\nNA,Nano,nano,FALSE\nTRUE,Truly,N/A,FALSE\nTRUE,Truly,truly,TRUE\n"
    assert read_entities(data) == [
        Entity("Nano", (), ("nano",), ("NA",)),
        Entity("Truly", (), (), ("TRUE",)),
        Entity("Truly", (), ("truly",), ("TRUE",)),
    ]


@pytest.mark.parametrize(
    "data",
    [
        "Company,Aliases,Handles,Ticker(s)\n"
        '"Acme, Inc.","Acme Rockets, Roadrunner, Ltd.",@acme @AcmeHelp,$acm;BRK.B',
        "Companies\nName\tAlias 1\tAlias 2\tTwitter\tSymbol\n"
        "Acme, Inc.\tAcme Rockets\tRoadrunner, Ltd.\thttps://x.com/acme?s=1|AcmeHelp\tNYSE: ACM, BRK.B",
    ],
)
def test_several_values_may_share_a_cell_or_have_a_column_each(data):
    assert read_entities(data.encode()) == [ACME]


@pytest.mark.parametrize("format", FORMATS)
def test_an_exported_list_imports_unchanged(format):
    entities = [
        ACME,
        Entity("=Bolt", ("Bolt, Nut",), groups=("Oil, Gas", "Ann")),
        Entity("Crux", groups=("a", "b")),
    ]
    assert read_entities(write_entities(entities, format)) == entities


def test_group_owner_and_sector_columns_are_combined():
    data = b'Company,Owner,Sector,Group\nAcme,"Ann, Bob","Oil, Gas; Mining",ann|Key\nBolt,,N/A,\n'
    assert read_entities(data) == [
        Entity("Acme", groups=("Ann", "Bob", "Oil, Gas", "Mining", "Key")),
        Entity("Bolt"),
    ]


def test_a_company_column_is_preferred_to_the_name_of_a_contact():
    notes = []
    data = b"Name,Company,Phone\nAnn Lee,Acme,1\nBob Roe,,2\nCy Poe,Bolt,3\n"
    assert read_entities(data, notes=notes) == [Entity("Acme"), Entity("Bolt")]
    assert notes == ["Columns used: name from `Company`.", "Columns left out: `Name`, `Phone`."]


@pytest.mark.parametrize("format", FORMATS)
def test_list_cells_are_read(format):
    row = {field: value if field == "name" else list(value) for field, value in vars(ACME).items()}
    assert read_entities(write_table([row], list(row), format)) == [ACME]


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"Globex\r\n\r\nAcme, Inc.\r\n", ""),
        (b'Globex\n"Acme, Inc."\n', "list.csv"),
        (b"Company\nGlobex\nAcme, Inc.\n", ""),
        (b'["Globex", "Acme, Inc."]', ""),
        (write_table([{"Globex": "Acme, Inc."}], ["Globex"], "xlsx"), ""),
    ],
    ids=["lines", "csv", "with header", "json", "xlsx"],
)
def test_a_plain_list_of_names_is_accepted(data, name):
    assert read_entities(data, name) == [Entity("Globex"), Entity("Acme, Inc.")]


@pytest.mark.parametrize(
    ("data", "expected_error"),
    [
        (b"name,ticker\nAcme,ACM\n,GLBX\n", "row 3: the name is empty"),
        (b"ticker\nACM\n", "no column is named `name`"),
        (b"name\n" + b"a" * 201, "over 200 characters"),
        (b"name,ticker\nTundra,TSX: T\nTelco,NYSE: T\n", "both have the ticker T"),
        (b"name,ticker\n", "no entities"),
    ],
)
def test_an_invalid_list_is_rejected_with_the_cause(data, expected_error):
    with pytest.raises(InvalidInput, match=expected_error):
        read_entities(data)
