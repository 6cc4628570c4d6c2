"""Reading prediction files."""

from typing import BinaryIO

import msgspec

from rarebird.errors import InvalidInput
from rarebird.schemas.results import Prediction
from rarebird.tables import FileSource

MAX_PREDICTION_BYTES = 8 * 2**30


def is_predictions_file(file: BinaryIO, name: str = "") -> bool:
    """Return whether `file` is empty or starts with predictions rather than posts."""
    head = next(FileSource(file, name, MAX_PREDICTION_BYTES).iter_chunks())[:10_000]
    return not head.strip() or all(key in head for key in (b'"scenario":', b'"alert":'))


def read_predictions(file: BinaryIO, name: str = "") -> list[Prediction]:
    """Parse the JSON Lines output of `rarebird predict`, which may be compressed.

    Raises `InvalidInput`, with `name` and the line number, for a line that is not a prediction.
    """
    source = FileSource(file, name, MAX_PREDICTION_BYTES)
    decoder = msgspec.json.Decoder(Prediction)
    predictions = []
    for first_line_number, block in source.iter_line_blocks():
        for line_number, line in enumerate(block.splitlines(), first_line_number):
            try:
                if line.strip():
                    predictions.append(decoder.decode(line))
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise InvalidInput(
                    f"{source.display_name}, line {line_number}, is not a valid prediction ({error}). "
                    "Pass the output of `rarebird predict FILE --scores`."
                ) from None
    return predictions
