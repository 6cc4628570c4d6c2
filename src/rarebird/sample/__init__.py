"""A synthetic sample for `rarebird demo` and the tests. Its companies, accounts and events are fictional.

| File | Content |
|---|---|
| `train.jsonl.gz` | 6,000 posts to train on |
| `stream.jsonl.gz` | 2,000 later posts, in time order |
| `entities.csv` | The tracked companies |
| `rules.xlsx` | A starter sheet for Partnership, Product Launch and M&A |
| `gold.csv` | The positives in both post files: id, entity, scenario |

`python -m benchmarks.make_sample` writes them.
"""

from pathlib import Path

from rarebird.errors import NotFound

FILES = ("train.jsonl.gz", "stream.jsonl.gz", "entities.csv", "rules.xlsx", "gold.csv")


def sample_file(name: str) -> Path:
    """Return the path of the sample file `name`. Raises `NotFound` if it is not in `FILES`."""
    if name not in FILES:
        raise NotFound(f"The sample has no file `{name}`; choose one of: {', '.join(FILES)}.")
    return Path(__file__).parent / name
