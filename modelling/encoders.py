"""Hugging Face encoders, by name or from a folder."""

from typing import Any

from kg.errors import ModelError


def load_encoder(name: str) -> tuple[Any, Any]:
    """The tokenizer and the model. No other encoder is ever used in its place."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        return tokenizer, transformers.AutoModel.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise ModelError(f"the encoder {name!r} cannot be loaded: {cause}") from None
