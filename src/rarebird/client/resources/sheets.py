"""Client methods for the sheet and its analysis."""

from collections.abc import Sequence

from rarebird.client.resources.base import ProjectConnection
from rarebird.posts.inputs import FileInput, open_input
from rarebird.rules.rule import Rule
from rarebird.rules.schemas import RuleReport, Sheet, SheetDiff, SheetVersion
from rarebird.schemas.projects import ImportReport, Preview


class SheetMethods(ProjectConnection):
    """The part of `Client` for the sheet and its analysis."""

    def import_sheet(self, file: FileInput, base_version: int | None = None) -> ImportReport:
        """Save `file` as the next sheet version. A stale `base_version` raises `Conflict`."""
        return self._upload_file("/sheet/import", file, base_version=base_version)

    def parse_sheet_file(self, file: FileInput) -> list[Rule]:
        """Return the rules that `import_sheet(file)` would save, without saving them."""
        with open_input(file) as (handle, name):
            return self._request(
                "POST", f"{self._project_path}/sheet/parse", list[Rule], iter(handle), name=name
            )

    def get_sheet(self, version: int | None = None) -> Sheet:
        """Return the sheet at `version`, by default the newest."""
        return self._request("GET", f"{self._project_path}/sheet", Sheet, version=version)

    def save_sheet(self, rules: Sequence[Rule], base_version: int | None = None) -> Sheet:
        """Save `rules` as the next sheet version. A stale `base_version` raises `Conflict`."""
        return self._request(
            "PUT", f"{self._project_path}/sheet", Sheet, {"rules": rules, "base_version": base_version}
        )

    def add_rules(self, rules: Sequence[Rule]) -> Sheet:
        """Append `rules` to the sheet, and return the new version."""
        return self._request("POST", f"{self._project_path}/sheet/rules", Sheet, list(rules))

    def export_sheet(self, version: int | None = None, format: str = "xlsx") -> bytes:
        """Return the sheet at `version` (default: the newest) as an `xlsx` or `csv` file."""
        return self._request(
            "GET", f"{self._project_path}/sheet/export", bytes, version=version, format=format
        )

    def list_sheet_versions(self) -> list[SheetVersion]:
        """Return the history of saved sheet versions."""
        return self._request("GET", f"{self._project_path}/sheet/history", list[SheetVersion])

    def diff_sheets(self, before: int | None = None, after: int | None = None) -> SheetDiff:
        """Return the rules added and removed between two versions, by default the last two."""
        return self._request("GET", f"{self._project_path}/sheet/diff", SheetDiff, before=before, after=after)

    def restore_sheet(self, version: int) -> Sheet:
        """Save the rules of an earlier `version` as the newest version."""
        return self._request("POST", f"{self._project_path}/sheet/restore/{version}", Sheet)

    def list_rule_types(self) -> list[str]:
        """Return the names of the rule types that a sheet may use."""
        return self._request("GET", f"{self._project_path}/rules/types", list[str])

    def analyse_rules(self, scenario: str | None = None) -> list[RuleReport]:
        """Return each rule's hits, overlap, conflict, weight and precision, for one or all scenarios."""
        return self._request(
            "GET", f"{self._project_path}/rules/analysis", list[RuleReport], scenario=scenario
        )

    def preview_pattern(
        self, pattern: str, scenario: str | None = None, n: int = 10, recent: bool = False
    ) -> Preview:
        """Return the hit counts of `pattern` and up to `n` matching posts, without saving a rule.

        `recent` matches the sample of ingested traffic instead of the corpus.
        """
        body = {"pattern": pattern, "scenario": scenario, "n": n, "recent": recent}
        return self._request("POST", f"{self._project_path}/rules/preview", Preview, body)

    def preview_query(
        self, query: str, scenario: str | None = None, n: int = 10, recent: bool = False
    ) -> Preview:
        """Like `preview_pattern`, for a boolean query."""
        body = {"query": query, "scenario": scenario, "n": n, "recent": recent}
        return self._request("POST", f"{self._project_path}/rules/preview", Preview, body)
