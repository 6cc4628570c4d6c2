from types import SimpleNamespace

from rarebird.errors import NotFound, ServiceDown
from rarebird_runtime import workspace
from rarebird_runtime.cache import LRUCache


def test_only_cached_projects_that_changed_are_reloaded_and_removed_ones_are_evicted(monkeypatch):
    current_versions = {"same": ("a", 0), "changed": ("a", 1), "recreated": ("b", 0), "uncached": ("a", 1)}

    def get_project(project):
        if project not in current_versions:
            raise NotFound if project == "removed" else ServiceDown
        return SimpleNamespace(
            shards=[], uid=current_versions[project][0], entities_version=current_versions[project][1]
        )

    monkeypatch.setattr(workspace, "project_service", SimpleNamespace(get_project=get_project))
    monkeypatch.setattr(workspace, "_workspaces", cache := LRUCache(5))
    names = ["removed", "unavailable", "same", "changed", "recreated"]
    for name in names:
        workspace.get_workspace(name, "a", [], 0)
    workspace.reload_changed_projects((reloaded_names := []).append)
    assert reloaded_names == ["changed", "recreated"]
    assert [cached.project for cached in cache.values()] == names[1:]
