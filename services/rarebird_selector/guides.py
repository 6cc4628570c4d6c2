"""Builds a scenario's guide from the other services' artifacts, and caches it until one of them changes."""

from rarebird.errors import NotFound
from rarebird.schemas.projects import resolve_scenario_name
from rarebird.selection.guide import Guide
from rarebird.selection.index import CorpusIndex
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.corpus_index import load_release_evidence, open_index
from rarebird_runtime.workspace import get_current_workspace

# A guide has about 100 bytes for each row.
_MAX_CACHED_GUIDES, _MAX_CACHED_ROWS = 8, 3_000_000
# Guides are evicted with their index. Otherwise an unused guide would keep an old corpus in memory.
_indexes = LRUCache[tuple[CorpusIndex, LRUCache[Guide]]](2)


def get_guide(project_name: str, scenario: str, allow_new_scenario: bool) -> tuple[str, Guide]:
    """Return the scenario's name as it is in the sheet, and its guide.

    If the sheet has scenarios but not this one, raise `NotFound` unless `allow_new_scenario` is set. Callers
    set it when a search or an example post seeds the guide.
    """
    project, workspace = get_current_workspace(project_name)
    is_in_sheet = (scenario := resolve_scenario_name(scenario, project.scenarios)) in project.scenarios
    if project.scenarios and not is_in_sheet and not allow_new_scenario:
        raise NotFound(
            f"The sheet has no scenario `{scenario}`. It has: {', '.join(project.scenarios)}. "
            "To start a new one, give a search word or an example."
        )
    guide_count = max(1, min(_MAX_CACHED_GUIDES, _MAX_CACHED_ROWS // project.posts))
    index, guides = _indexes.get(
        project_name, lambda: (open_index(workspace), LRUCache[Guide](guide_count)), workspace.version
    )

    def build_guide() -> Guide:
        if not is_in_sheet:
            return Guide(
                index, None, scenario, end_scores=load_release_evidence(project, index, [], scenario)[0]
            )
        rules = project_service.get_sheet(project=project_name, version=project.sheet_version).rules
        scores, answers = load_release_evidence(project, index, rules, scenario)
        return Guide(
            index,
            workspace.get_votes(project, scenario),
            scenario,
            review_labels=workspace.get_review_labels(project, scenario),
            end_scores=scores,
            teacher_answers=answers,
            rules=rules,
        )

    version = project.sheet_version, project.reviews_version, project.newest_release
    return scenario, guides.get(scenario, build_guide, version)
