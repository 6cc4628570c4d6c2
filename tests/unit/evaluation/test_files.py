import io

import pytest

from rarebird.errors import InvalidInput
from rarebird.evaluation.files import read_predictions


@pytest.mark.parametrize("line", [b'{"id": "b", "text": "a post"}', b"id,scenario", b"{"])
def test_invalid_prediction_error_names_the_line(line):
    valid_lines = b'{"id": "a", "entity": null, "scenario": "Deal", "score": 1, "alert": true}\n\n'
    with pytest.raises(InvalidInput, match=r"line 3.*predict FILE --scores"):
        read_predictions(io.BytesIO(valid_lines + line))
