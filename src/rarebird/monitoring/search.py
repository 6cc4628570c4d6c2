"""The words by which an alert is found, and the translation of a query for a full-text index.

Both sides are tokenised here, so that every database gives the same results in every script.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product

from rarebird.errors import InvalidInput, TooLarge
from rarebird.posts.deduplication import compute_text_key
from rarebird.posts.normalise import normalise
from rarebird.posts.words import fold_text, split_words
from rarebird.rules.query import (
    And,
    Author,
    Near,
    Node,
    Not,
    Or,
    Term,
    compile_query,
    normalise_author,
    parse_query,
)
from rarebird.rules.whole_words import WORD_ENDING

MAX_SEARCH_CHARACTERS = 1000
_MAX_NEAR_PAIRS = 25
# PostgreSQL limits a tsvector to 1 MB.
_MAX_DOCUMENT_CHARACTERS = 100_000


@dataclass(frozen=True)
class SearchSyntax:
    """The format strings of an index's query language. `format_near` takes two phrases and a distance."""

    word: str
    prefix: str
    phrase_separator: str
    conjunction: str
    disjunction: str
    difference: str
    format_near: Callable[[str, str, int], str]


FTS5_SYNTAX = SearchSyntax('"{}"', '"{}"*', " + ", " AND ", " OR ", "({}) NOT ({})", "NEAR({} {}, {})".format)
TSQUERY_SYNTAX = SearchSyntax(
    *("'{}'", "'{}':*", " <-> ", " & ", " | ", "({}) & !({})"),
    lambda left, right, distance: " | ".join(
        f"({left}) <{gap}> ({right}) | ({right}) <{gap}> ({left})" for gap in range(1, distance + 2)
    ),
)


def build_search_document(text: str, author: str | None, names: Iterable[str | None]) -> str:
    """Return the folded words of a post, its `author` and the `names` of its entity and counterparts."""
    fields = [normalise(text[:_MAX_DOCUMENT_CHARACTERS]), *filter(None, [*names, author])]
    # The separator keeps a phrase from matching across two fields.
    document = " 0x0 ".join(" ".join(_split_search_words(field)) for field in fields)
    return f"{document} {_build_author_word(normalise_author(author))}" if author else document


def translate_query(query: str, syntax: SearchSyntax) -> str:
    """Translate `query`, in the language of a sheet's Query column. Raise `InvalidInput` if it is invalid."""
    try:
        if len(query) > MAX_SEARCH_CHARACTERS:
            raise TooLarge(f"the query is over {MAX_SEARCH_CHARACTERS:,} characters")
        return _translate_node(compile_query(parse_query(query)), syntax)[0]
    except InvalidInput as error:
        raise type(error)(f"In `search`, {error}.") from None


def _split_search_words(text: str) -> list[str]:
    return split_words(fold_text(text).replace("_", " "))


def _build_author_word(handle: str) -> str:
    return f"from{compute_text_key(handle)}"


def _translate_node(node: Node, syntax: SearchSyntax) -> tuple[str, bool]:
    """Return an expression, and whether `node` is its negation. FTS5 has no unary NOT."""
    if isinstance(node, Term):
        return _join_expressions(syntax.disjunction, _list_phrases(node, syntax)), False
    if isinstance(node, Author):
        return syntax.word.format(_build_author_word(node.handle)), False
    if isinstance(node, Not):
        expression, is_negated = _translate_node(node.operand, syntax)
        return expression, not is_negated
    if isinstance(node, Near):
        return _translate_near(node, syntax), False
    # By De Morgan's laws, `a OR NOT b` is the negation of `b AND NOT a`.
    operands = [_translate_node(operand, syntax) for operand in node.operands]
    is_disjunction = not isinstance(node, And)
    required = [expression for expression, is_negated in operands if is_negated == is_disjunction]
    excluded = [expression for expression, is_negated in operands if is_negated != is_disjunction]
    if not required:
        return _join_expressions(syntax.disjunction, excluded), not is_disjunction
    expression = _join_expressions(syntax.conjunction, required)
    if excluded:
        expression = syntax.difference.format(expression, _join_expressions(syntax.disjunction, excluded))
    return expression, is_disjunction


def _translate_near(node: Near, syntax: SearchSyntax) -> str:
    phrase_lists = [_list_phrases(operand, syntax) for operand in node.operands]
    if len(phrase_lists) > 2 or not 0 < len(phrase_lists[0]) * len(phrase_lists[1]) <= _MAX_NEAR_PAIRS:
        raise InvalidInput(f"NEAR joins two words, phrases or OR lists, with up to {_MAX_NEAR_PAIRS} pairs")
    pairs = [syntax.format_near(left, right, node.distances[0]) for left, right in product(*phrase_lists)]
    return _join_expressions(syntax.disjunction, pairs)


def _list_phrases(node: Node, syntax: SearchSyntax) -> list[str]:
    """Return the phrases of a term or of a disjunction of terms. The result is empty for any other node."""
    if isinstance(node, Term):
        return [_translate_phrase(pattern, syntax) for pattern in node.alternatives]
    phrase_lists = (
        [_list_phrases(operand, syntax) for operand in node.operands] if isinstance(node, Or) else []
    )
    return [phrase for phrases in phrase_lists for phrase in phrases] if all(phrase_lists) else []


def _translate_phrase(pattern: str, syntax: SearchSyntax) -> str:
    """Translate one of `Term.alternatives`, whose escaping backslashes are not part of any word."""
    expressions: list[str] = []
    for part in re.findall(r"[^*]+\*?", text := pattern.replace(WORD_ENDING, "*")):
        words = _split_search_words(part)
        expressions += map(syntax.word.format, words)
        if words and part.endswith("*"):
            expressions[-1] = syntax.prefix.format(words[-1])
    if not expressions:
        raise InvalidInput(f"`{text[:40]}` has no letter or digit, and only words are indexed")
    return syntax.phrase_separator.join(expressions)


def _join_expressions(operator: str, expressions: list[str]) -> str:
    return expressions[0] if len(expressions) == 1 else operator.join(f"({item})" for item in expressions)
