"""The teacher that the settings specify, with its answers cached in the registry."""

from rarebird.errors import InvalidInput
from rarebird.models.teachers import LocalTeacher, TeacherFunction
from rarebird.options import DEFAULT_TEACHER, NO_TEACHER
from rarebird.training.teacher_queries import CachingTeacher
from rarebird_runtime.clients.training import TrainingServiceClient
from rarebird_runtime.schemas import JobSpec
from rarebird_runtime.settings import get_settings

_training_service = TrainingServiceClient(wait_for_ready=True)


def get_teacher_name() -> str:
    """Return what identifies the teacher's answers: its name and, for an endpoint, the URL."""
    settings = get_settings()
    return f"{settings.teacher} {settings.teacher_url or ''}"


def _create_teacher_function() -> TeacherFunction:
    settings = get_settings()
    if settings.teacher_url is None:
        return LocalTeacher(settings.teacher)
    if settings.teacher == DEFAULT_TEACHER:
        raise InvalidInput("RAREBIRD_TEACHER_URL is set. Set RAREBIRD_TEACHER to the name of a model there.")
    from rarebird.endpoint_teacher import EndpointTeacher

    api_key = settings.teacher_api_key.get_secret_value() if settings.teacher_api_key else None
    return EndpointTeacher(str(settings.teacher_url), settings.teacher, api_key)


def create_teacher(spec: JobSpec) -> CachingTeacher | None:
    """Return the teacher, or None if it is `none`. A local model is freed with the result."""
    if get_settings().teacher.casefold() == NO_TEACHER:
        return None
    return CachingTeacher(
        _create_teacher_function(),
        get_teacher_name(),
        get_settings().teacher_budget,
        _training_service.list_teacher_answers(project=spec.project),
        lambda answers: _training_service.save_teacher_answers(
            project=spec.project, project_uid=spec.project_uid, answers=answers
        ),
    )
