"""What can go wrong in training that the user can put right."""


class ModelError(Exception):
    """A model cannot be trained or loaded with these settings, data or hardware."""


def require(condition: bool, message: str) -> None:
    """Refuse a setting unless `condition` holds. The loader adds its place to the error."""
    if not condition:
        raise ValueError(message)


def require_positive(config: object, *names: str) -> None:
    """Refuse any of these settings that is given and is not a finite number above zero."""
    for name in names:
        value = getattr(config, name)
        require(value is None or 0 < value < float("inf"), f"{name} must be above 0, not {value}")
