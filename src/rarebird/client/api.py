"""`Client`, with one method per operation of the REST API. The gateway's /docs page describes the routes."""

from rarebird.client.resources.alerts import AlertMethods
from rarebird.client.resources.destinations import DestinationMethods
from rarebird.client.resources.entities import EntityMethods
from rarebird.client.resources.guide import GuideMethods
from rarebird.client.resources.posts import PostMethods
from rarebird.client.resources.projects import ProjectMethods
from rarebird.client.resources.releases import ReleaseMethods
from rarebird.client.resources.reviews import ReviewMethods
from rarebird.client.resources.scoring import ScoringMethods
from rarebird.client.resources.sheets import SheetMethods
from rarebird.client.resources.sources import SourceMethods
from rarebird.client.resources.traffic import TrafficMethods


class Client(
    ProjectMethods,
    PostMethods,
    EntityMethods,
    SheetMethods,
    GuideMethods,
    ReviewMethods,
    ReleaseMethods,
    ScoringMethods,
    AlertMethods,
    TrafficMethods,
    SourceMethods,
    DestinationMethods,
):
    """A client of one project on a Rarebird gateway. Methods raise the classes of `rarebird.errors`.

    `url` defaults to RAREBIRD_URL and `api_key` to RAREBIRD_API_KEY. With no URL, the client connects to the
    local stack in RAREBIRD_HOME.

    In the alert methods, the filters `scenario` and `entity` take one name or a list, and `muted=True`
    includes muted alerts.
    """
