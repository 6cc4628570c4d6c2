"""Search by meaning."""

from dataclasses import dataclass

from fastapi import APIRouter

from rarebird.schemas.selection import SearchHit
from rarebird_gateway.access import ReaderProject
from rarebird_gateway.routes.rules import ItemCount
from rarebird_gateway.timeouts import CORPUS_LOAD_TIMEOUT
from rarebird_runtime.clients.selector import selector_service

router = APIRouter()


@dataclass
class SearchRequest:
    """A request for the `n` posts that are nearest in meaning to `sentence`."""

    sentence: str
    n: ItemCount = 10


@router.post("/posts/search")
def search_posts(project_name: ReaderProject, body: SearchRequest) -> list[SearchHit]:
    """Search the corpus and the sample of recent traffic by meaning. The best hit comes first."""
    return selector_service.search_posts(
        timeout=CORPUS_LOAD_TIMEOUT, project=project_name, sentence=body.sentence, n=body.n
    )
