"""Sentence embeddings from an ONNX transformer or from static word vectors."""

import json
import os
import re
from array import array
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import batched, chain
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import safetensors.numpy
from scipy import sparse

from rarebird import archive
from rarebird.arrays import Floats
from rarebird.errors import InvalidInput, Unavailable
from rarebird.models.hub import read_model_file
from rarebird.options import NO_ENCODER, TRANSFORMER_ENCODER

MAX_TOKENS = 256
_STATIC_BATCH_SIZE = 10_000
_MAX_CACHED_WORDS = 200_000
# In order of preference.
_MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_PAIR_FILES = ("static.zip", "transformer.zip")
_ENCODER_HINT = (
    f"Set RAREBIRD_ENCODER={NO_ENCODER} to train without an encoder, or set it to a directory that has one."
)
# The e5 models name this prefix only in their model cards.
_E5_NAME, _E5_PREFIX = re.compile(r"\be5-(small|base|large)(?!.*instruct)"), "query: "


class EncoderConfig(msgspec.Struct, frozen=True):
    """How a transformer's token vectors become a sentence's. The defaults are those of MiniLM."""

    pooling: Literal["mean", "cls", "lasttoken", "max"] = "mean"
    prefix: str = ""
    max_token_count: int = MAX_TOKENS


def split_encoder_pair(name: str) -> tuple[str, str] | None:
    """Return both names of `STATIC+TRANSFORMER`, or `None` if `name` is one encoder."""
    static_name, _, transformer_name = name.partition("+")
    return (static_name, transformer_name) if transformer_name and not Path(name).is_dir() else None


def fetch_encoder(name: str) -> bytes:
    """Return an archive of the encoder `name`: a directory, or a Hugging Face `repository[@revision]`.

    Raises `Unavailable` if the download fails, and `InvalidInput` if it has no tokenizer or no usable model.
    """
    if name_pair := split_encoder_pair(name):
        return archive.pack(dict(zip(_PAIR_FILES, map(fetch_encoder, name_pair), strict=True)))
    try:
        files = _read_encoder_files(name)
    except Unavailable as error:
        raise Unavailable(f"The encoder {error} {_ENCODER_HINT}") from error.__cause__
    if not all(files.values()):
        raise InvalidInput(
            f"The encoder `{name}` is missing tokenizer.json, or has neither model.onnx nor Model2Vec "
            f"weights. {_ENCODER_HINT}"
        )
    return archive.pack({file_name: data or b"" for file_name, data in files.items()})


def _read_encoder_files(name: str) -> dict[str, bytes | None]:
    def read_json(file_name: str) -> dict[str, Any]:
        return dict(json.loads(read_model_file(name, file_name) or "{}"))

    if not (tokenizer := read_model_file(name, "tokenizer.json")):
        return {"tokenizer.json": None}
    # The default is known to need no configuration, so a cached copy loads without the network.
    is_default = name == TRANSFORMER_ENCODER
    if not is_default and read_json("config.json").get("model_type") == "model2vec":
        return {"static.safetensors": read_model_file(name, "model.safetensors"), "tokenizer.json": tokenizer}
    model = next(filter(None, (read_model_file(name, file_name) for file_name in _MODEL_FILES)), None)
    files = {"model.onnx": model, "tokenizer.json": tokenizer}
    if is_default:
        return files
    pooling, prompts = read_json("1_Pooling/config.json"), read_json("config_sentence_transformers.json")
    legacy_modes = {"cls": "cls_token", "lasttoken": "lasttoken", "max": "max_tokens"}
    config = {
        "pooling": pooling.get("pooling_mode")
        or next((mode for mode, key in legacy_modes.items() if pooling.get(f"pooling_mode_{key}")), "mean"),
        "prefix": prompts.get("prompts", {}).get(prompts.get("default_prompt_name"))
        or (_E5_PREFIX if _E5_NAME.search(name) else ""),
        "max_token_count": read_json("sentence_bert_config.json").get("max_seq_length") or MAX_TOKENS,
    }
    try:
        return files | {"config.json": msgspec.json.encode(msgspec.convert(config, EncoderConfig))}
    except msgspec.ValidationError as error:
        raise InvalidInput(f"The encoder `{name}` has an unsupported configuration: {error}.") from None


def load_packed_encoder(packed_encoder: bytes) -> EncodeFunction:
    """Return the `EncodeFunction` of an archive from `fetch_encoder`."""
    files = archive.unpack(packed_encoder)
    if _PAIR_FILES[0] in files:
        static_encoder, transformer = (files[file_name] for file_name in _PAIR_FILES)
        return EncoderPair(load_packed_encoder(static_encoder), partial(load_packed_encoder, transformer))
    return StaticEncoder(files) if "static.safetensors" in files else TransformerEncoder(files)


def encode_unique_texts(encode: Callable[[Sequence[str]], Floats], texts: Sequence[str]) -> Floats:
    """Return one vector per text, calling `encode` on the unique non-empty ones. Empty texts get zeros."""
    index_by_text = {text: index for index, text in enumerate(dict.fromkeys(filter(None, texts)))}
    # The appended row of zeros is index -1.
    vectors = np.pad(encode(list(index_by_text)), ((0, 1), (0, 0)))
    return vectors[[index_by_text.get(text, -1) for text in texts]]


class StaticEncoder:
    """The mean of a text's token vectors (Model2Vec). It is about 100 times as fast as a transformer."""

    def __init__(self, files: dict[str, bytes]) -> None:
        from tokenizers import Tokenizer, pre_tokenizers

        self._tokenizer = Tokenizer.from_str(files["tokenizer.json"].decode())
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(2 * MAX_TOKENS)
        self._is_wordpiece = isinstance(self._tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
        self._ids_by_word: dict[str, bytes] = {}
        tensors = safetensors.numpy.load(files["static.safetensors"])
        vectors = tensors["embeddings"].astype(np.float32)[tensors.get("mapping", slice(None))]
        self._vectors = vectors * tensors["weights"][:, None] if "weights" in tensors else vectors
        if (unknown_id := self._tokenizer.token_to_id("[UNK]")) is not None:
            self._vectors[unknown_id] = 0

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Return float16 unit vectors, or zeros for empty texts, with shape (text_count, dimension_count)."""
        batches = [self._encode_batch(batch) for batch in batched(texts, _STATIC_BATCH_SIZE, strict=False)]
        return np.concatenate([np.empty((0, self._vectors.shape[1]), dtype=np.float16), *batches])

    def _encode_batch(self, texts: Sequence[str]) -> Floats:
        id_strings = self._tokenize_texts([text[: 32 * MAX_TOKENS] for text in texts])
        ids = np.frombuffer(b"".join(id_strings), np.int32)
        offsets = np.cumsum([0, *map(len, id_strings)]) // ids.itemsize
        shape = len(texts), len(self._vectors)
        sums = sparse.csr_array((np.ones(len(ids), np.float32), ids, offsets), shape) @ self._vectors
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9), dtype=np.float16)

    def _tokenize_texts(self, texts: Sequence[str]) -> list[bytes]:
        """Return each text's token ids, as raw int32.

        WordPiece tokenizes each word separately, so a cache by word gives the same ids several times faster.
        """
        if not self._is_wordpiece:
            return self._run_tokenizer(texts)
        word_lists = [text.split(" ") for text in texts]
        # A full cache is replaced, not cleared, because another thread may be reading it.
        ids_by_word = self._ids_by_word = (
            self._ids_by_word if len(self._ids_by_word) < _MAX_CACHED_WORDS else {}
        )
        new_words = list(set(chain.from_iterable(word_lists)).difference(ids_by_word))
        ids_by_word.update(zip(new_words, self._run_tokenizer(new_words), strict=True))
        return [b"".join(map(ids_by_word.__getitem__, words))[: 8 * MAX_TOKENS] for words in word_lists]

    def _run_tokenizer(self, texts: Sequence[str]) -> list[bytes]:
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [array("i", encoding.ids).tobytes() for encoding in encodings]


class TransformerEncoder:
    """Runs an ONNX model on the CPU, with the pooling, prefix and length of its `EncoderConfig`."""

    def __init__(self, files: dict[str, bytes]) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._config = msgspec.json.decode(files.get("config.json", b"{}"), type=EncoderConfig)
        self._tokenizer = Tokenizer.from_str(files["tokenizer.json"].decode())
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._config.max_token_count)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(files["model.onnx"], options, ["CPUExecutionProvider"])
        self._input_names = [tensor.name for tensor in self._session.get_inputs()]
        self._executor = ThreadPoolExecutor(int(os.environ.get("OMP_NUM_THREADS", 0)) or os.cpu_count())
        self.dimension_count = len(self._encode_text("a"))

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Return unit vectors, or zeros for empty texts, with shape (text_count, dimension_count).

        The dtype is float16, as in storage.
        """
        max_length = 16 * self._config.max_token_count
        return encode_unique_texts(self._encode_texts, [text[:max_length] for text in texts])

    def _encode_texts(self, texts: Sequence[str]) -> Floats:
        vectors = (
            self._executor.map(self._encode_text, texts) if len(texts) > 1 else map(self._encode_text, texts)
        )
        return np.array(list(vectors), dtype=np.float16).reshape(len(texts), self.dimension_count)

    def _encode_text(self, text: str) -> Floats:
        """Encode with batch size 1, because a quantized model's output depends on the rest of its batch."""
        ids = np.array([self._tokenizer.encode(self._config.prefix + text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        token_vectors = self._session.run(None, {name: inputs[name] for name in self._input_names})[0][0]
        match self._config.pooling:
            case "cls":
                vector = token_vectors[0]
            case "lasttoken":
                vector = token_vectors[-1]
            case "max":
                vector = token_vectors.max(axis=0)
            case "mean":
                vector = token_vectors.mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector))


class EncoderPair:
    """Concatenates static embeddings and a transformer's. The student needs only `static_encoder`."""

    def __init__(
        self, static_encoder: EncodeFunction, load_transformer: Callable[[], EncodeFunction]
    ) -> None:
        if not isinstance(static_encoder, StaticEncoder):
            raise InvalidInput("In the encoder `STATIC+TRANSFORMER`, the first must be a Model2Vec model.")
        self.static_encoder, self._load_transformer = static_encoder, cache(load_transformer)

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Return two unit vectors side by side for each text, or zeros for an empty one."""
        return np.hstack((self.static_encoder(texts), self._load_transformer()(texts)))


def get_serving_encoder(encode: EncodeFunction) -> EncodeFunction:
    """Return the encoder that an end model needs at serving, after training with `encode`."""
    return encode.static_encoder if isinstance(encode, EncoderPair) else encode


def count_static_dimensions(encode: EncodeFunction) -> int:
    """Return how many of the leading columns from `encode` are static embeddings."""
    serving_encoder = get_serving_encoder(encode)
    return serving_encoder([]).shape[1] if isinstance(serving_encoder, StaticEncoder) else 0


EncodeFunction = Callable[[Sequence[str]], Floats]
"""Returns one vector for each text, and zeros for an empty one. `encode_unique_texts` ensures the latter."""


def make_empty_embeddings(texts: Sequence[str]) -> Floats:
    """Return an array of shape (text_count, 0). This is the `EncodeFunction` for `NO_ENCODER`."""
    return np.empty((len(texts), 0), dtype=np.float16)
