"""Hugging Face models, by name or from a folder."""

from typing import Any

from kgel_common.errors import ModelError


def transformers() -> Any:
    """The library, which takes seconds to import, with its chatter off."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def load_encoder(name: str, kind: str = "AutoModel", layers: int | None = None) -> tuple[Any, Any]:
    """The tokenizer and the model, with only its first `layers`. No other is used in its place."""
    library, options = transformers(), {"trust_remote_code": False}
    try:
        config = library.AutoConfig.from_pretrained(name, **options)
        if layers and layers > config.num_hidden_layers:
            raise ValueError(f"it has only {config.num_hidden_layers} layers, not {layers}")
        config.num_hidden_layers = layers or config.num_hidden_layers
        tokenizer = library.AutoTokenizer.from_pretrained(name, **options)
        model = getattr(library, kind).from_pretrained(name, config=config, **options)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise ModelError(f"the encoder {name!r} cannot be loaded: {cause}") from None
    return tokenizer, model.float()
