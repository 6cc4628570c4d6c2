"""The stage of an event that a post reports, from English cue words."""

import re
from enum import IntFlag, auto


class Stage(IntFlag):
    """What a post says about an event. A set of stages is what a story has reported so far."""

    COMMENT = 0
    """A question or an opinion."""
    MENTION = auto()
    """A reference to the event as known, in a post about something else."""
    RUMOUR = auto()
    REPORT = auto()
    """A statement with no other cue. This includes the posts in other languages."""
    CONFIRMATION = auto()
    CHALLENGE = auto()
    APPROVAL = auto()
    COMPLETION = auto()
    REVISION = auto()
    TERMINATION = auto()


# In order of precedence: "expected to approve" is a rumour, and "ends talks" a termination.
_CUES = [
    (
        Stage.TERMINATION,
        "terminat(?:es?|ed|ion)|call(?:s|ed)? off|abandon(?:s|ed)?|ends|ended|scrap(?:s|ped)|block(?:s|ed)"
        "|reject(?:s|ed)?|withdr[ae]ws?|collapse[sd]|cancel(?:s|l?ed)|walks away|recalls|denies|pulls out"
        "|falls (?:through|apart)|drops (?:\\w+ )?(?:bid|offer|plans?)",
    ),
    (
        Stage.RUMOUR,
        "rumou?r(?:s|ed)?|talks|reportedly|consider(?:s|ing)|near(?:s|ing)|near (?:a )?deal"
        "|clos(?:es?|ing) in|mull(?:s|ing)"
        "|(?:close|said|expected|set|poised|likely|looking) to|weighs|explor(?:es|ing)|approache[sd]",
    ),
    (Stage.APPROVAL, "approv(?:es?|ed|al)|clear(?:s|ed|ance)|green.?light\\w*|vote[sd]?|signs? off|okays"),
    (Stage.COMPLETION, "complet(?:es?|ed|ion)|finali[sz]e[sd]|close[sd]|now available|goes on sale"),
    (Stage.CHALLENGE, "sue[sd]?|lawsuit|probes?|investigat\\w+|challenge[sd]|oppose[sd]"),
    (
        Stage.REVISION,
        "expands?|extends?|renews?|amends?|delay(?:s|ed)|postpone[sd]|sweetens"
        "|(?:raises|lowers|cuts|ups|increases) (?:\\w+ ){0,2}(?:bid|offer|price)",
    ),
    (
        Stage.COMMENT,
        "why|how|what|opinion|analysis|analysts|thoughts|explains|means|reasons?|makes sense|ago|congrat\\w+"
        "|mistake|good|bad|great|love|hate",
    ),
    (
        Stage.CONFIRMATION,
        "agree[sd]?|announce[sd]?|confirm(?:s|ed)?|official(?:ly)?|sign(?:s|ed)?|clinche[sd]|reache[sd]|strikes?",
    ),
    (Stage.RUMOUR, "possible|potential|sources"),
]
# A modal after the predicate is about a consequence: "unveils a service that could threaten Bolt".
_MODALS = frozenset({"could", "might", "may"})
_CUE_PATTERN = re.compile(rf"\b(?:{'|'.join(f'({cues})' for _, cues in _CUES)})\b")
_COMMENT_INDEX = [stage for stage, _ in _CUES].index(Stage.COMMENT)
_SENTENCE = re.compile(r"[^.!?]+[.!?]*")
_SPECULATION = re.compile(r"\?|\b(?:i|imo|thinks?|should|would|if|whether)\b")


def classify_stage(words: list[str], predicate_index: int, is_presupposed: bool) -> Stage:
    """Return the stage that the tokens `words` report. The other parameters are as in `EventFrame`."""
    cue_indices = set[int]()
    for sentence in _SENTENCE.findall(" ".join(words).lower()):
        if _SPECULATION.search(sentence):
            cue_indices.add(_COMMENT_INDEX)
        else:
            cue_indices.update((match.lastindex or 0) - 1 for match in _CUE_PATTERN.finditer(sentence))
    if cue_indices:
        return _CUES[min(cue_indices)][0]
    if any(word.lower() in _MODALS for word in words[: None if is_presupposed else predicate_index]):
        return Stage.RUMOUR
    return Stage.MENTION if is_presupposed else Stage.REPORT
