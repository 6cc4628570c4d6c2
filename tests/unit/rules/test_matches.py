from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.posts.candidates import Candidates
from rarebird.posts.entity import Mention, MentionKind
from rarebird.posts.post import Post
from rarebird.rules.generator import LFGenerator
from rarebird.rules.matches import compute_mention_relations
from rarebird.rules.rule import Rule

GENERATOR = LFGenerator([Rule("S", "Anchor", 1, "x")], has_entities=True)
TOKENS = st.lists(st.sampled_from("ABCxx-;"), max_size=10)


def find_mentions(text, author):
    name_mentions = [
        Mention(name, offset, offset + 1, MentionKind.NAME)
        for offset, name in enumerate(text)
        if name in "ABC"
    ]
    return [Mention(author, 0, 0, MentionKind.AUTHOR), *name_mentions] if author else name_mentions


def compute_distance_brute_force(text, mentions, entity, offset):
    return min(
        0
        if mention.kind == MentionKind.AUTHOR
        else text[min(offset, mention.start) : max(offset, mention.start)].count(" ")
        for mention in mentions
        if mention.entity == entity
    )


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(TOKENS, st.sampled_from([None, "A", "C"])), min_size=1, max_size=3))
def test_nearest_mention_distances_agree_with_brute_force(post_specs):
    candidates = Candidates.from_posts(
        [Post("1", " ".join(tokens), author) for tokens, author in post_specs], find_mentions
    )
    matches = GENERATOR.apply(candidates).matches
    expected = [
        compute_distance_brute_force(
            candidates.get_text(row),
            candidates.mentions[candidates.post[row]],
            candidates.entities[row],
            offset,
        )
        for row, offset in zip(matches.row.tolist(), matches.start.tolist(), strict=True)
    ]
    assert compute_mention_relations(matches, candidates).distance.tolist() == expected
