"""Teachers: slow models that read a post and a description, and return the probability that it applies."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from rarebird.errors import InvalidInput, Unavailable
from rarebird.models.hub import resolve_revision

TeacherFunction = Callable[[Sequence[str], Sequence[str]], Sequence[float]]
"""From texts and descriptions, of equal length, to one probability for each pair."""

_MAX_TOKENS = 256
_MAX_TEXT_CHARACTERS = 1000
# Entailment logits are overconfident. This gave the best students on the suite's training splits.
_TEMPERATURE = 1.5


class TeacherFailure(Unavailable):
    """A teacher failed. `probabilities` has the answers that it gave first, and NaN for the others."""

    def __init__(self, message: str, probabilities: Sequence[float] = ()) -> None:
        super().__init__(message)
        self.probabilities = probabilities


class LocalTeacher:
    """A `TeacherFunction` that runs the model `name` with transformers, on a GPU if there is one.

    The model is an entailment (NLI) classifier or an instruction-tuned sequence-to-sequence model. It is
    loaded at the first call. A classifier has no prompt, so a post cannot instruct it.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _tokenizer_and_model(self) -> tuple[Any, Any]:
        import torch
        import transformers

        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        repository, revision = resolve_revision(self._name)
        try:
            config = transformers.AutoConfig.from_pretrained(repository, revision=revision)
            is_classifier = _find_entailment_index(config) is not None
            if not (is_classifier or config.is_encoder_decoder):
                raise InvalidInput(
                    f"The teacher `{self._name}` is neither an entailment classifier nor a sequence-to-"
                    "sequence model. Serve a chat model, and set RAREBIRD_TEACHER_URL to its address."
                )
            model_type = (
                transformers.AutoModelForSequenceClassification
                if is_classifier
                else transformers.AutoModelForSeq2SeqLM
            )
            model = model_type.from_pretrained(
                repository, revision=revision, dtype=torch.float32, use_safetensors=True
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(repository, revision=revision)
        except InvalidInput:
            raise
        except (OSError, ValueError) as error:
            raise Unavailable(
                f"The teacher `{self._name}` could not be loaded ({type(error).__name__}). "
                "Set RAREBIRD_TEACHER to a Hugging Face name, a directory, or `none`."
            ) from error
        return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu")

    def __call__(self, texts: Sequence[str], descriptions: Sequence[str]) -> list[float]:
        import torch

        tokenizer, model = self._tokenizer_and_model
        texts = [text[:_MAX_TEXT_CHARACTERS] for text in texts]
        with torch.inference_mode():
            if (entailment_index := _find_entailment_index(model.config)) is not None:
                inputs = tokenizer(
                    texts, list(descriptions), padding=True, truncation=True, max_length=_MAX_TOKENS
                )
                logits = model(**inputs.convert_to_tensors("pt").to(model.device)).logits
                log_odds = logits.double().softmax(dim=1)[:, entailment_index].logit()
            else:
                prompts = [
                    f'{text}\nDoes this imply that "{description}"? yes or no'
                    for text, description in zip(texts, descriptions, strict=True)
                ]
                inputs = tokenizer(prompts, padding=True, return_tensors="pt").to(model.device)
                start = torch.full(
                    (len(prompts), 1), model.config.decoder_start_token_id, device=model.device
                )
                logits = model(**inputs, decoder_input_ids=start).logits[:, 0]
                yes, no = (tokenizer.encode(word, add_special_tokens=False)[0] for word in ("yes", "no"))
                log_odds = logits[:, yes] - logits[:, no]
            # Rounded, because padding changes the last digits with the rest of the batch.
            return [round(value, 3) for value in (log_odds / _TEMPERATURE).sigmoid().tolist()]


def _find_entailment_index(config: Any) -> int | None:
    return next(
        (int(index) for index, label in config.id2label.items() if label.lower() == "entailment"), None
    )
