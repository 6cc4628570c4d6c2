"""Parsing a boolean query into a tree whose leaves are RE2 patterns and authors."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from rarebird.errors import InvalidInput, TooLarge
from rarebird.posts.entity_fields import PROFILE_LINK
from rarebird.posts.normalise import normalise, unescape_html
from rarebird.rules.whole_words import WORD_ENDING

if TYPE_CHECKING:
    from lark import Lark, Token

MAX_QUERY_CHARACTERS = 10_000
MAX_QUERY_DEPTH = 20
MAX_NEAR_DISTANCE = 100

# From the lowest precedence to the highest: OR, AND, NOT, NEAR.
_GRAMMAR = r"""
?disjunction: conjunction (_OR conjunction)*
?conjunction: clause (_AND? clause)*
?clause: proximity | NOT proximity -> negation
?proximity: operand (NEAR operand)*
?operand: (WORD | PHRASE) -> term | AUTHOR -> author | _OPEN disjunction _CLOSE

_OPEN: "("
_CLOSE: ")"
_OR.2: /OR(?![^\s()"])/
_AND.2: /AND(?![^\s()"-])/
NOT.2: /NOT(?![^\s()"])|-(?=[^\s)-])/
NEAR.2: /NEAR\/[0-9]+(?![^\s()"])/i
AUTHOR.2: /from:(?:"[^"]*"|[^\s()"]+)/i
PHRASE: /"[^"]*"/
WORD: /[^\s()"]+/
%ignore /\s+/
"""
# One character for one, so that error positions refer to the input.
_SYNTAX_CHARACTERS = str.maketrans("“”„«»＂（）＊\0", '""""""()* ')
_QUOTE_IT = "or put it in quotes to match it as written"
# Unquoted words that are another language's syntax. Matching them literally would silently find nothing.
_REMEDY_BY_MISTAKE = {
    r"^(?:and|or|not|And|Or|Not)$": f"write the operator in capitals, {_QUOTE_IT}",
    r"^(?:NEAR|O?NEAR[/:].*|(?i:near)/.*|W/\d+|~\d*)$": "write proximity as `lost NEAR/5 bag`",
    r"^&+$|^[+!]\w": f"write AND or NOT between terms, {_QUOTE_IT}",
    r"\||^,|[,;]$|[^\W\d],[^\W\d]": f"write OR between alternatives, {_QUOTE_IT}",
    r"[\\\[\]{}?^]|\.\*": f"put a regular expression in the Pattern column, {_QUOTE_IT}",
    r"^-+$|^--": f"write one `-` directly before the term to exclude, {_QUOTE_IT}",
    r"^'": "put a phrase in double quotes",
    r"(?i)^from:$": "write the handle directly after it, as in `from:acme`",
    r"^[A-Za-z_]+:(?!//)": f"the only field is `from:`; remove this one, {_QUOTE_IT}",
}
_RE2_METACHARACTER = re.compile(r"[\\.+?()\[\]{}^$|]")


@dataclass(frozen=True)
class Term:
    """Words or phrases, any of which matches. Each of `alternatives` is a pattern."""

    alternatives: tuple[str, ...]

    @cached_property
    def pattern(self) -> str:
        """One pattern for all the alternatives."""
        return "|".join(self.alternatives)


@dataclass(frozen=True)
class Author:
    """`from:handle`. `handle` is the output of `normalise_author`."""

    handle: str


@dataclass(frozen=True)
class Not:
    """True where `operand` does not match."""

    operand: Node


@dataclass(frozen=True)
class And:
    """True where all `operands` match."""

    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Or:
    """True where any of `operands` matches."""

    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Near:
    """A left-associative chain, with at most `distances[i]` words before or after `operands[i + 1]`."""

    operands: tuple[Node, ...]
    distances: tuple[int, ...]


type Node = Term | Author | Not | And | Or | Near


class _QuerySyntaxError(Exception):
    """A syntax error at the character `offset`."""

    def __init__(self, offset: int | None, problem: str) -> None:
        self.offset, self.problem = offset or 0, problem


def normalise_author(author: str) -> str:
    """Return the key by which `from:` compares handles, profile links and display names."""
    return PROFILE_LINK.sub(r"\1", " ".join(author.split())).removeprefix("@").casefold()


def parse_query(cell: str) -> str:
    """Validate the query in `cell`, and return it on one line with plain quotes.

    Raises `InvalidInput` with the position and the remedy, and `TooLarge` above a `MAX_` limit.
    """
    if len(cell) > MAX_QUERY_CHARACTERS:
        raise TooLarge(f"the query is over {MAX_QUERY_CHARACTERS:,} characters; split it over several rows")
    compile_query(query := cell.translate(_SYNTAX_CHARACTERS))
    return " ".join(query.split())


@lru_cache(maxsize=8192)
def compile_query(query: str) -> Node:
    """Return the tree of `query`. Raises as `parse_query` does.

    >>> compile_query('(buys OR "takes over") -rumour')
    And(operands=(Term(alternatives=('buys', 'takes over')), Not(operand=Term(alternatives=('rumour',)))))
    """
    if not query.strip():
        raise InvalidInput("the query is empty; type the words to look for")
    try:
        root = _parse_tokens(query)
    except _QuerySyntaxError as error:
        excerpt = " ".join(query[error.offset : error.offset + 20].split())
        raise InvalidInput(
            f"the query has an error at character {error.offset + 1} (`{excerpt}`): {error.problem}"
        ) from None
    if find_triggers(root) is None:
        raise InvalidInput(
            "the query matches posts that have none of its words; "
            "give each NOT something to find, as in `merger NOT rumour`"
        )
    return root


def iter_leaves(node: Node) -> Iterator[Term | Author]:
    """Yield every term and author of the tree."""
    if isinstance(node, Term | Author):
        yield node
    else:
        for operand in [node.operand] if isinstance(node, Not) else node.operands:
            yield from iter_leaves(operand)


def find_triggers(node: Node) -> list[Term | Author] | None:
    """Return leaves of which at least one matches wherever `node` does, or None if there are none."""
    if isinstance(node, Term | Author):
        return [node]
    if isinstance(node, Not):
        return None
    options = [triggers for operand in node.operands if (triggers := find_triggers(operand))]
    if isinstance(node, Or):
        is_complete = len(options) == len(node.operands)
        return [leaf for triggers in options for leaf in triggers] if is_complete else None
    return max(options, key=_estimate_selectivity, default=None)


def _estimate_selectivity(triggers: Sequence[Term | Author]) -> int:
    """Return the length of the shortest word, as longer words are rarer. An author is rarer than any."""
    terms = (leaf for leaf in triggers if isinstance(leaf, Term))
    lengths = (len(pattern.replace(WORD_ENDING, "")) for term in terms for pattern in term.alternatives)
    return min(lengths, default=MAX_QUERY_CHARACTERS)


@cache
def _build_parser() -> Lark:
    from lark import Lark

    return Lark(_GRAMMAR, start="disjunction", parser="lalr", lexer="basic", transformer=_TreeBuilder())


def _parse_tokens(query: str) -> Node:
    from lark import UnexpectedCharacters, UnexpectedToken

    parser: Any = _build_parser().parse_interactive(query)  # Its methods have no annotations.
    open_offsets, previous = list[int | None](), None
    try:
        for token in parser.lexer_thread.lex(parser.parser_state):
            parser.feed_token(token)
            if token.type == "_OPEN":
                open_offsets.append(token.start_pos)
            elif token.type == "_CLOSE":
                open_offsets.pop()
            if len(open_offsets) > MAX_QUERY_DEPTH:
                raise TooLarge(
                    f"the query nests over {MAX_QUERY_DEPTH} parentheses; split it over several rows"
                )
            previous = token
        root: Node = parser.feed_eof(previous)
    except UnexpectedCharacters as error:
        raise _QuerySyntaxError(error.pos_in_stream, 'the quote is never closed; add `"`') from None
    except UnexpectedToken as error:
        raise _describe_unexpected_token(error.token, previous, open_offsets) from None
    return root


def _describe_unexpected_token(
    token: Token, previous: Token | None, open_offsets: list[int | None]
) -> _QuerySyntaxError:
    if previous and previous.type in ("_OR", "_AND", "NOT", "NEAR"):
        return _QuerySyntaxError(
            previous.start_pos,
            f"`{previous}` needs a word, a phrase or a `(` after it; add one, or remove it",
        )
    if token.type == "$END":
        return _QuerySyntaxError(open_offsets[-1], "the parenthesis is never closed; add `)`")
    if token.type == "_CLOSE":
        problem = "the parentheses are empty; remove them" if open_offsets else "this closes nothing; add `(`"
        return _QuerySyntaxError(token.start_pos, problem)
    return _QuerySyntaxError(token.start_pos, f"`{token}` needs a term before it; add one, or remove it")


class _TreeBuilder:
    """Lark calls the method that is named after each grammar rule, with the rule's children."""

    def term(self, children: list[Token]) -> Term:
        (token,) = children
        if token.type == "WORD":
            for mistake, remedy in _REMEDY_BY_MISTAKE.items():
                if re.search(mistake, unescape_html(token)):
                    raise _QuerySyntaxError(token.start_pos, remedy)
        if not (text := normalise(token.strip('"')).strip()):
            raise _QuerySyntaxError(token.start_pos, "this is empty, or a link; links are never matched")
        if re.search(r"\*\S|(?<!\S)\*|[\0-/:-@]\*", text):
            raise _QuerySyntaxError(token.start_pos, "`*` can only end a word, as in `acquir*`")
        return Term((_RE2_METACHARACTER.sub(r"\\\g<0>", text).replace("*", WORD_ENDING),))

    def author(self, children: list[Token]) -> Author:
        (token,) = children
        if not (handle := normalise_author(token[len("from:") :].strip('"'))) or {"*", ",", "|"} & {*handle}:
            raise _QuerySyntaxError(token.start_pos, "`from:` takes one whole handle, as in `from:acme`")
        return Author(handle)

    def negation(self, children: list[Any]) -> Node:
        operand: Node = children[1]
        return operand.operand if isinstance(operand, Not) else Not(operand)

    def conjunction(self, children: list[Node]) -> And:
        return And(tuple(children))

    def disjunction(self, children: list[Node]) -> Node:
        """Merge the terms into one, so that a list of words costs what the same pattern does."""
        operands = [
            node for child in children for node in (child.operands if isinstance(child, Or) else [child])
        ]
        patterns = [pattern for node in operands if isinstance(node, Term) for pattern in node.alternatives]
        merged: list[Node] = [Term(tuple(patterns))] if patterns else []
        merged += (node for node in operands if not isinstance(node, Term))
        return Or(tuple(merged)) if len(merged) > 1 else merged[0]

    def proximity(self, children: list[Any]) -> Near:
        operators = children[1::2]
        for operator in operators:
            if float(operator[len("NEAR/") :]) > MAX_NEAR_DISTANCE:
                raise _QuerySyntaxError(
                    operator.start_pos, f"use a distance of up to {MAX_NEAR_DISTANCE}, or AND"
                )
        operands = map(_build_near_operand, children[::2], [operators[0], *operators], strict=True)
        return Near(tuple(operands), tuple(int(float(operator[len("NEAR/") :])) for operator in operators))


def _build_near_operand(node: Node, operator: Token) -> Node:
    """Give each phrase its own term. In a merged term, a match would hide the ones that overlap it."""
    if isinstance(node, Term):
        groups = [
            (pattern,) for pattern in node.alternatives if {" ", "-"} & {*pattern.replace(WORD_ENDING, "")}
        ]
        words = tuple(pattern for pattern in node.alternatives if (pattern,) not in groups)
        terms = tuple(Term(group) for group in (words, *groups) if group)
        return Or(terms) if len(terms) > 1 else node
    if isinstance(node, Or):
        return Or(tuple(_build_near_operand(operand, operator) for operand in node.operands))
    if isinstance(node, Near):
        return node
    raise _QuerySyntaxError(
        operator.start_pos, "NEAR joins words, phrases and OR lists; move AND, NOT and `from:` outside it"
    )
