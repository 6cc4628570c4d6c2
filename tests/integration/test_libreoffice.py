"""Exported workbooks are imported unchanged after LibreOffice has opened and saved them."""

import subprocess
import zipfile

from rarebird.posts.entity import Entity
from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.rules.rule import Rule
from tests.servers import find_executable

# Values that a spreadsheet would read as a formula, a number, a date or a boolean.
RULES = [
    *(
        Rule("M&A", "Anchor", 1, pattern)
        for pattern in ("=sum", "007", "1/2", "TRUE", "@acme", "'tis", "收购")
    ),
    Rule("M&A", "Opposer", -1, query='-rumour "takes over"'),
    Rule("2024", "Description", 1, "{entity} buys a café."),
]
ENTITIES = [Entity("1E5", ("=Acme", "Acme, Inc."), ("acme",), ("BRK.B",), ("Mar-24",)), Entity("Škoda")]
POSTS = [Post("1234567890123456789", "=1+1 for Škoda"), Post("007", "Škoda said:\nnothing")]


def test_workbooks_that_libreoffice_saves_again_import_unchanged(stack, tmp_path):
    with stack.create_client() as source, stack.create_client() as target:
        for client in (source, target):
            client.import_posts(POSTS)
        source.save_sheet(RULES)
        source.save_entities(ENTITIES)
        source.save_reviews([Review(post.id, "M&A", Label.YES, "Škoda", text=post.text) for post in POSTS])
        exports = {
            "rules.xlsx": source.export_sheet(format="xlsx"),
            "entities.xlsx": source.export_entities("xlsx"),
            "reviews.xlsx": source.export_reviews("xlsx"),
        }
        for name, data in exports.items():
            (tmp_path / name).write_bytes(data)
        profile_option = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        options = [profile_option, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
        subprocess.run([find_executable("soffice"), *options, *exports], cwd=tmp_path, check=True)

        rules_file, entities_file, reviews_file = (tmp_path / "saved" / name for name in exports)
        assert b"LibreOffice" in zipfile.Path(rules_file, "docProps/app.xml").read_bytes()
        target.import_sheet(rules_file)
        target.import_entities(entities_file)
        target.import_reviews(reviews_file)
        assert target.get_sheet().rules == RULES
        assert target.get_entities().entities == source.get_entities().entities
        assert {(review.id, review.entity, review.label) for review in target.list_reviews()} == {
            (post.id, "Škoda", Label.YES) for post in POSTS
        }
