"""The CPU time to read the training posts of `business` in each file format, relative to JSON Lines."""

import time
from io import BytesIO

from benchmarks.business import BusinessDataset
from benchmarks.report import create_parser, print_header, print_row
from rarebird.posts.formats import read_posts
from rarebird.posts.inputs import iter_batches
from rarebird.tables import write_table

FORMATS = ("jsonl", "csv", "parquet", "xlsx")


def measure_read_seconds(data: bytes) -> float:
    """Return the CPU time of all threads to read the posts in `data`."""
    started = time.process_time()
    for _ in read_posts(BytesIO(data)):
        pass
    return time.process_time() - started


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--formats", nargs="+", choices=FORMATS[1:], default=FORMATS[1:])
    arguments = parser.parse_args()
    posts = [
        post for batch in iter_batches(BusinessDataset(arguments.data).train_file) for post in batch.posts
    ]
    print_header(f"{len(posts):,} posts", "Format", "CPU seconds", "Relative to JSON Lines", "Posts read")
    for columns in (["id", "text"], ["id", "text", "author", "created_at"]):
        rows = [
            {
                "id": post.id,
                "text": post.text,
                "author": f"user{index % 5000}",
                "created_at": f"2024-02-{index % 28 + 1:02}T09:{index % 60:02}:00Z",
            }
            for index, post in enumerate(posts)
        ]
        files = {format: write_table(rows, columns, format) for format in ("jsonl", *arguments.formats)}
        # The formats alternate, so that a change in the machine's load affects them alike.
        runs = [{format: measure_read_seconds(data) for format, data in files.items()} for _ in range(5)]
        medians = {format: sorted(run[format] for run in runs)[2] for format in files}
        for format, seconds in medians.items():
            post_count = sum(len(batch.posts) for batch in read_posts(BytesIO(files[format])))
            ratio = seconds / medians["jsonl"]
            print_row(", ".join(columns), format, f"{seconds:.2f}", f"{ratio:.1f}", f"{post_count:,}")


if __name__ == "__main__":
    main()
