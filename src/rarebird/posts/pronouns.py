"""Heuristic resolution of pronouns to tracked entities. An ambiguous pronoun produces no mention."""

import re
from collections.abc import Iterator, Sequence

from rarebird.posts.entity import Mention, MentionKind
from rarebird.posts.homonyms import is_verb

FIRST_PERSON = frozenset({"we", "our", "ours", "us"})
THIRD_PERSON = frozenset({"it", "its", "they", "their", "company", "firm"})

# The first branch skips quotations, in which "we" is not the author. "US" is a country.
_FIRST_PERSON_PRONOUN = re.compile(r'"[^"]*"|(?<![\w@#$])((?i:we|ours?)|(?<!\.)[Uu]s)\b(?!-)')
_THIRD_PERSON_PRONOUN = re.compile(
    r"(?<![\w@#$])(?:the (?:company|firm)\b|their\b|they\b"
    # Not a misspelt "it's".
    r"|its\b(?! (?:a|an|all|been|going|just|not|so|the|time)\b)"
    # "It" is often a dummy subject ("it seems"). Accept it after a reporting verb or before "plans" etc.
    r"|(?:(?<=says )|(?<=said )|(?<=announces )|(?<=announced )|(?<=confirms )|(?<=confirmed ))it\b(?!')"
    r"|it(?= (?:has|plans|expects|intends|will(?! be\b))\b))",
    re.IGNORECASE,
)
_COMPETING_ANTECEDENT = re.compile(r"[@$][A-Za-z]|\b(?:I|you|we|he|she|who)\b")
_PLURAL = re.compile(r"\w{3}(?<![su'])s\b|\b(?:people|staff|crew|team)\b", re.IGNORECASE)
_SUBJECT_PREFIX = re.compile(
    r"(?:^|[.!?:;|\"]|\b(?:why|how|as|after|that|when|but|will|is|can))\W*$", re.IGNORECASE
)
_NEXT_WORD = re.compile(r" (?:just |also )?(?!thanks\b)(\w+)\b(?<!ing)")
# In characters. Resolution is unreliable at greater distances.
_MAX_ANTECEDENT_DISTANCE = 80
_SUBJECT_PREFIX_CHARACTERS = 12


def find_first_person(text: str, author: str) -> Iterator[Mention]:
    """Yield a mention of the entity `author` for each first-person plural pronoun outside quotations."""
    for match in _FIRST_PERSON_PRONOUN.finditer(text):
        if match[1]:
            yield Mention(author, *match.span(), MentionKind.PRONOUN)


def find_third_person(text: str, mentions: Sequence[Mention]) -> Iterator[Mention]:
    """Yield the pronouns that follow an entity in subject position, up to a competing antecedent.

    `mentions` are the mentions in `text`, sorted by offset.
    """
    subject = None
    ends = [*(mention.start for mention in mentions[1:]), len(text)]
    for mention, end in zip(mentions, ends, strict=True):
        if mention.in_list or not (subject == mention.entity or _is_subject(text, mention)):
            subject = None
            continue
        subject = mention.entity
        for match in _THIRD_PERSON_PRONOUN.finditer(text, mention.end, end):
            gap = text[mention.end : match.start()]
            if len(gap) > _MAX_ANTECEDENT_DISTANCE or _COMPETING_ANTECEDENT.search(gap):
                break
            # The first word after a subject is its verb, whose "s" ending must not count as a plural.
            after_verb = gap.lstrip().partition(" ")[2].removesuffix("says ")
            if not (match[0].lower() in ("they", "their") and _PLURAL.search(after_verb)):
                yield Mention(subject, *match.span(), MentionKind.PRONOUN)


def _is_subject(text: str, mention: Mention) -> bool:
    """Return whether `mention` starts a clause. A handle also needs a verb, or it is a reply's addressee."""
    if not _SUBJECT_PREFIX.search(text[max(mention.start - _SUBJECT_PREFIX_CHARACTERS, 0) : mention.start]):
        return False
    next_word = _NEXT_WORD.match(text, mention.end)
    return mention.kind is not MentionKind.HANDLE or bool(next_word and is_verb(next_word[1]))
