"""The sheet, rule analysis and guided rule writing."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Field

from rarebird.errors import NotFound
from rarebird.rules.rule import TEXT_TYPES, Rule
from rarebird.rules.schemas import RuleReport, Sheet, SheetDiff, SheetVersion, Suggestion
from rarebird.rules.sheet_file import read_sheet, write_sheet
from rarebird.rules.templates import get_templates
from rarebird.schemas.projects import ImportReport, Preview
from rarebird.schemas.selection import Query, Strategy
from rarebird_gateway.access import EditorProject, ReaderProject
from rarebird_gateway.routes.files import UPLOAD_OPENAPI, Download, FileName, UploadedBytes, build_download
from rarebird_gateway.timeouts import CORPUS_LOAD_TIMEOUT
from rarebird_runtime.clients.labeler import labeler_service
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.clients.selector import selector_service

router = APIRouter()

ItemCount = Annotated[int, Field(ge=1, le=1000)]
Examples = Annotated[list[str], Field(max_length=100)]


@router.get("/sheet")
def get_sheet(project_name: ReaderProject, version: int | None = None) -> Sheet:
    """Return this `version` of the sheet, or by default the newest."""
    return project_service.get_sheet(project=project_name, version=version)


@dataclass
class SheetEdit:
    """All the rules of a new sheet version. It is rejected if `base_version` is set and is not the newest."""

    rules: list[Rule]
    base_version: int | None = None


@router.put("/sheet")
def save_sheet(project_name: EditorProject, edit: SheetEdit) -> Sheet:
    """Save the rules as the sheet's next version."""
    return project_service.save_sheet(project=project_name, rules=edit.rules, base_version=edit.base_version)


@router.post("/sheet/rules")
def add_rules(project_name: EditorProject, rules: list[Rule]) -> Sheet:
    """Append rules to the sheet, as its next version."""
    return project_service.add_rules(project=project_name, rules=rules)


def _read_rules(project: str, data: bytes, name: str, notes: list[str] | None = None) -> list[Rule]:
    stored_patterns: set[str] = set()
    with suppress(NotFound):  # An import creates a missing project.
        stored_patterns = {rule.pattern for rule in get_sheet(project).rules}
    return read_sheet(data, name, stored_patterns, notes)


@router.post("/sheet/parse", openapi_extra=UPLOAD_OPENAPI)
def parse_sheet_file(project_name: EditorProject, data: UploadedBytes, name: FileName = "") -> list[Rule]:
    """Return the rules that an import of the file in the request body would save."""
    return _read_rules(project_name, data, name)


@router.post("/sheet/import", openapi_extra=UPLOAD_OPENAPI)
def import_sheet(
    project_name: EditorProject, data: UploadedBytes, name: FileName = "", base_version: int | None = None
) -> ImportReport:
    """Save the file in the request body as the sheet's next version. One invalid row rejects the file."""
    notes: list[str] = []
    report = project_service.import_sheet(
        project=project_name, rules=_read_rules(project_name, data, name, notes), base_version=base_version
    )
    report.notes.extend(notes)
    return report


@router.get("/sheet/export", response_class=Download)
def export_sheet(
    project_name: ReaderProject, version: int | None = None, format: Literal["xlsx", "csv"] = "xlsx"
) -> Download:
    """Download this `version` of the sheet, or by default the newest."""
    return build_download(write_sheet(get_sheet(project_name, version).rules, format), f"rules.{format}")


@router.get("/sheet/history")
def list_sheet_versions(project_name: ReaderProject) -> list[SheetVersion]:
    """List the sheet's versions."""
    return project_service.list_sheet_versions(project=project_name)


@router.get("/sheet/diff")
def diff_sheets(
    project_name: ReaderProject, before: int | None = None, after: int | None = None
) -> SheetDiff:
    """Return the differences between the sheet versions `before` and `after`."""
    return project_service.diff_sheets(project=project_name, before=before, after=after)


@router.post("/sheet/restore/{version}")
def restore_sheet(project_name: EditorProject, version: int) -> Sheet:
    """Save the rules of an earlier `version` as the sheet's next version."""
    return save_sheet(project_name, SheetEdit(get_sheet(project_name, version).rules))


@router.get("/rules/types")
def list_rule_types(_: ReaderProject) -> list[str]:
    """List the valid rule types: pattern types and templates."""
    return [*TEXT_TYPES, *get_templates()]


@router.get("/rules/analysis")
def analyse_rules(project_name: ReaderProject, scenario: str | None = None) -> list[RuleReport]:
    """Return statistics on the corpus for each rule of `scenario`, or of all scenarios."""
    return labeler_service.analyse_rules(timeout=CORPUS_LOAD_TIMEOUT, project=project_name, scenario=scenario)


@dataclass
class PreviewRequest:
    """A `pattern` or a `query` to preview with up to `n` examples.

    Its hits are compared with the anchors and reviews of `scenario`. `recent` matches it on the sample of
    ingested traffic instead of the corpus.
    """

    pattern: str = ""
    scenario: str | None = None
    n: ItemCount = 10
    query: str = ""
    recent: bool = False


@router.post("/rules/preview")
def preview_pattern(project_name: ReaderProject, body: PreviewRequest) -> Preview:
    """Return the hit counts and examples of a pattern or a query, without saving it."""
    return labeler_service.preview_pattern(
        timeout=CORPUS_LOAD_TIMEOUT,
        project=project_name,
        pattern=body.pattern,
        query=body.query,
        recent=body.recent,
        scenario=body.scenario,
        n=body.n,
    )


@dataclass
class SuggestRequest:
    """A request for `n` rule suggestions. A `post` id, a `search` or `examples` narrow them."""

    scenario: str
    n: ItemCount = 10
    post: str | None = None
    search: str = ""
    examples: Examples = field(default_factory=list)


@router.post("/rules/suggest")
def suggest_rules(project_name: ReaderProject, body: SuggestRequest) -> list[Suggestion]:
    """Suggest rules for a scenario."""
    return selector_service.suggest_rules(
        timeout=CORPUS_LOAD_TIMEOUT,
        project=project_name,
        scenario=body.scenario,
        n=body.n,
        post=body.post,
        search=body.search,
        examples=body.examples,
    )


@router.get("/rules/conflicts")
def list_teacher_conflicts(project_name: ReaderProject, scenario: str, n: ItemCount = 25) -> list[Query]:
    """Return posts on which the newest release's teacher contradicts the rules. A review settles one."""
    return selector_service.list_teacher_conflicts(
        timeout=CORPUS_LOAD_TIMEOUT, project=project_name, scenario=scenario, n=n
    )


@dataclass
class NextRequest:
    """A request for the next posts to write rules for, selected by `strategy`."""

    scenario: str
    strategy: Strategy = Strategy.DEFAULT
    n: ItemCount = 1
    search: str = ""
    examples: Examples = field(default_factory=list)
    related: Annotated[int, Field(ge=1, le=20)] = 1
    seed: Annotated[int, Field(ge=0)] | None = None


@router.post("/next")
def select_next_posts(project_name: EditorProject, body: NextRequest) -> list[Query]:
    """Select posts to write rules for. A key never receives the same post twice for one scenario."""
    return selector_service.select_posts(
        timeout=CORPUS_LOAD_TIMEOUT,
        project=project_name,
        scenario=body.scenario,
        strategy=body.strategy,
        n=body.n,
        search=body.search,
        examples=body.examples,
        related=body.related,
        seed=body.seed,
    )
