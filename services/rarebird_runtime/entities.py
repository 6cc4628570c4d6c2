"""A cache of each project's mention finder, by entity list version."""

from rarebird.posts.mentions import MentionFinder
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.clients.projects import project_service

_finders = LRUCache[MentionFinder | None](32)


def get_mention_finder(project: str, uid: str, version: int) -> MentionFinder | None:
    """Return the finder for `version` of the project's entity list, or None if there are no entities.

    `uid` distinguishes the project from a removed one of the same name.
    """

    def load() -> MentionFinder | None:
        entities = project_service.get_entities(project=project, version=version).entities
        return MentionFinder(entities) if entities else None

    return _finders.get(project, load, (uid, version)) if version else None
