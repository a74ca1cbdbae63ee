"""Hugging Face models, by name or from a folder."""

from typing import Any

from kgel_common.errors import ModelError


def transformers() -> Any:
    """Import and return the library, which takes seconds, with its warnings and bars off."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def load_encoder(
    name: str, model_class: str = "AutoModel", layers: int | None = None
) -> tuple[Any, Any]:
    """Load a model's tokenizer and the model, with only its first `layers` if that is given.

    `model_class` names a class of the library. No code that comes with a model is run, and nor
    are the Hub's kernels, which the library would otherwise download for a GPU.
    """
    library = transformers()
    try:
        config = library.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if layers and layers > config.num_hidden_layers:
            raise ValueError(f"it has only {config.num_hidden_layers} layers, not {layers}")
        config.num_hidden_layers = layers or config.num_hidden_layers
        tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = getattr(library, model_class).from_pretrained(
            name, config=config, trust_remote_code=False, use_kernels=False
        )
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise ModelError(f"the encoder {name!r} cannot be loaded: {cause}") from None
    return tokenizer, model.float()


def from_settings(settings: dict[str, Any]) -> Any:
    """Make an encoder with random weights."""
    library = transformers()
    return library.AutoModel.from_config(library.AutoConfig.for_model(**settings))


def settings_of(encoder: Any) -> dict[str, Any]:
    """Return what `from_settings` takes. Private settings, such as its path, are left out."""
    settings = encoder.config.to_dict()
    return {key: value for key, value in settings.items() if not key.startswith("_")}
