"""What a built project scores and links."""

from kgel import Linker


def percent(project, model, metric="accuracy"):
    query = f"SELECT dataset, value FROM metrics WHERE model = '{model}' AND metric = '{metric}'"
    return {dataset: round(100 * value, 1) for dataset, value in project.sql(query)}


def links(project, text):
    """Return each mention that the default model finds in a text, with its entity."""
    [reply] = Linker.load(project.root).link(text)
    return {mention["mention"]: mention["entity"] for mention in reply["mentions"]}
