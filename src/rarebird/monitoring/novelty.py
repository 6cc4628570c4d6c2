"""Detection of a new kind of post among a scenario's alerts, with an exception that would cancel it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scipy.special import betainc

from rarebird.posts.normalise import normalise
from rarebird.rules.rule import ANCHOR
from rarebird.schemas.results import Explanation

MAX_CLUSTERS = 3
_MIN_CLUSTER_SIZE, _MIN_CLUSTER_SHARE = 10, 0.05
_MIN_SHARE_RATIO = 3.0
_SIGNIFICANCE_LEVEL = 0.01
_MIN_CONTEXT_COUNT, _MAX_CONTEXT_WORDS, _MAX_ALTERNATIVES = 3, 3, 12
_MIN_GROUP_COSINE = 0.3
_MAX_EXAMPLES = 3
_CONTEXT_CHARACTERS = 60
_NUMBER_PATTERN = r"\$?\d[\d,.]*"
_CONTENT_WORD = re.compile(r"[^\W\d_]{4,}")
_TOKEN = re.compile(rf"(?P<number>{_NUMBER_PATTERN})(?!\S)|(?P<word>[^\W\d_]+)(?![^\s,.:;!?])|\S+")


@dataclass(frozen=True)
class AlertCluster:
    """Recent alerts with wordings that the baseline lacks. `exception` is a pattern for those wordings.

    `recent_count` and `baseline_count` are the alerts on either side that the pattern matches.
    """

    exception: str
    recent_count: int
    baseline_count: int
    examples: list[str]


def find_new_clusters(
    recent: Sequence[tuple[str, Explanation]], baseline_texts: Sequence[str]
) -> list[AlertCluster]:
    """Return the clusters of the `recent` alerts that are rare among `baseline_texts`, largest first.

    Both have one alert per story or distinct text, so that a burst about one event is no cluster. A wording
    is an anchor match with adjacent words. Wordings whose alerts share their vocabulary form a cluster, which
    is reported if its share of alerts has grown by a one-sided conditional binomial test.
    """
    if len(recent) < _MIN_CLUSTER_SIZE or not baseline_texts:
        return []
    texts = [normalise(text).lower() for text, _ in recent]
    baseline = [normalise(text).lower() for text in baseline_texts]
    alerts_by_wording = defaultdict[str, set[int]](set)
    for index, (text, explanation) in enumerate(recent):
        for wording in _iter_wordings(text, explanation):
            alerts_by_wording[wording].add(index)
    new_wordings = {
        wording: indices
        for wording, indices in sorted(alerts_by_wording.items())
        if len(indices) >= _MIN_CONTEXT_COUNT
        and len(indices) / len(texts)
        >= _MIN_SHARE_RATIO * len(_find_matches(wording, baseline)) / len(baseline)
    }
    clusters = []
    for wordings in (groups := _group_wordings(new_wordings, texts)):
        exception = "|".join(wordings)
        matches, baseline_count = _find_matches(exception, texts), len(_find_matches(exception, baseline))
        p_value = betainc(len(matches), baseline_count + 1, len(texts) / (len(texts) + len(baseline)))
        is_large = len(matches) >= max(_MIN_CLUSTER_SIZE, _MIN_CLUSTER_SHARE * len(texts))
        if is_large and p_value < _SIGNIFICANCE_LEVEL / len(groups):
            example_indices = dict.fromkeys(max(new_wordings[wording]) for wording in wordings)
            example_indices |= dict.fromkeys(reversed(matches))
            examples = [recent[index][0] for index in list(example_indices)[:_MAX_EXAMPLES]]
            clusters.append(AlertCluster(exception, len(matches), baseline_count, examples))
    return sorted(clusters, key=lambda cluster: -cluster.recent_count)[:MAX_CLUSTERS]


def _iter_wordings(text: str, explanation: Explanation) -> Iterator[str]:
    """Yield a pattern for each anchor match with the words before or after it. Numbers are generalised."""
    for rule in explanation.rules:
        for span in rule.spans if rule.type == ANCHOR and rule.polarity > 0 else ():
            before, anchor, after = (
                [
                    _NUMBER_PATTERN if match["number"] else match["word"]
                    for match in _TOKEN.finditer(normalise(part).lower())
                ]
                for part in (
                    text[max(span.start - _CONTEXT_CHARACTERS, 0) : span.start],
                    text[span.start : span.end],
                    text[span.end : span.end + _CONTEXT_CHARACTERS],
                )
            )
            for count in range(1, _MAX_CONTEXT_WORDS + 1):
                for words in (before[-count:] + anchor, anchor + after[:count]):
                    if all(words) and len(words) == len(anchor) + count:
                        yield " ".join(words)


def _find_matches(pattern: str, texts: Sequence[str]) -> list[int]:
    search = re.compile(rf"(?<!\w)(?:{pattern})(?!\w)").search
    return [index for index, text in enumerate(texts) if search(text)]


def _group_wordings(alerts_by_wording: dict[str, set[int]], texts: list[str]) -> list[list[str]]:
    """Cover the alerts greedily with wordings, and group those whose alerts have similar vocabulary."""
    groups, covered = list[tuple[Counter[str], list[str]]](), set[int]()
    while alerts_by_wording:
        # Of wordings with the same alerts, the longest is the least likely to cancel a true alert.
        wording = max(alerts_by_wording, key=lambda key: (len(alerts_by_wording[key] - covered), len(key)))
        if len(indices := alerts_by_wording[wording] - covered) < _MIN_CONTEXT_COUNT:
            break
        covered |= indices
        vocabulary = Counter(word for index in indices for word in set(_CONTENT_WORD.findall(texts[index])))
        nearest = max(groups, key=lambda group: _compute_cosine(group[0], vocabulary), default=None)
        if nearest is None or _compute_cosine(nearest[0], vocabulary) < _MIN_GROUP_COSINE:
            groups.append((vocabulary, [wording]))
        else:
            nearest[0].update(vocabulary)
            nearest[1].append(wording)
    return [wordings[:_MAX_ALTERNATIVES] for _, wordings in groups]


def _compute_cosine(first: Counter[str], second: Counter[str]) -> float:
    dot_product = sum(count * first[word] for word, count in second.items())
    return dot_product / (math.hypot(*first.values()) * math.hypot(*second.values()) or 1)
