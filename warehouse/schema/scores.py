"""The tables of what each model answered on the labelled corpora, and how it scored."""

from warehouse.schema.declaration import Column, table
from warehouse.schema.tables import (
    CONFIDENCE,
    DATASET,
    DOC_ID,
    ENTITY,
    GOLD,
    MENTION_ID,
    MENTIONS,
    METRIC,
    MODEL,
    NIL_TYPE,
    SEED,
    VALUE,
)

PREDICTIONS = table(
    "predictions",
    "What each model linked each mention to.",
    MODEL,
    SEED,
    DATASET,
    MENTION_ID,
    DOC_ID,
    Column("entity", "VARCHAR", "The entity that the model chose. Null for NIL."),
    GOLD,
    Column("correct", "BOOLEAN", "Whether `entity` equals `gold`, and a NIL's type is right."),
    CONFIDENCE,
    NIL_TYPE,
    key="dataset mention_id",
)
CANDIDATE_SCORES = table(
    "candidate_scores",
    "How each model scored each candidate.",
    MODEL,
    SEED,
    DATASET,
    MENTION_ID,
    ENTITY,
    Column("prior", "DOUBLE", "The prior that the model saw, after person coreference."),
    Column("score", "DOUBLE", "The score, of which the highest wins. Null if cut in pre-ranking."),
    key="dataset mention_id entity",
)
_PLACE = MENTIONS.select("doc_id", "start_offset", "end_offset", "mention")
DETECTED = Column(
    "detected", "VARCHAR", "In plain text, the mention that was detected there, if any."
)
PLAIN_TEXT_LINKS = table(
    "plain_text_links",
    "The links that each model made in the corpora, given only their texts. NIL is no link.",
    MODEL,
    SEED,
    DATASET,
    *_PLACE,
    ENTITY,
    CONFIDENCE,
    Column(
        "outcome",
        "VARCHAR",
        "By the labels it is right, a wrong entity, a wrong span or spurious; "
        "or unlabelled, where the corpus cannot tell.",
    ),
    key="dataset doc_id start_offset",
)
PLAIN_TEXT_MISTAKES = table(
    "plain_text_mistakes",
    "The labels that no link in plain text got right, and the spurious links, with their offsets.",
    MODEL,
    SEED,
    DATASET,
    Column("mention_id", "INTEGER", "The label's place in its corpus. Null for a spurious link."),
    *_PLACE,
    Column("cause", "VARCHAR", "What went wrong, as in `mistakes`."),
    Column("gold", "VARCHAR", "The label's entity. Null for a spurious link."),
    DETECTED,
    Column("entity", "VARCHAR", "The entity that the detected mention was linked to, if any."),
    CONFIDENCE,
)
SEED_METRICS = table(
    "seed_metrics",
    "Each seed's scores, with the spans given and from plain text.",
    MODEL,
    SEED,
    DATASET,
    METRIC,
    VALUE,
    key="dataset metric",
)
BOOTSTRAP_METRICS = table(
    "bootstrap_metrics",
    "Each seed's scores on resamples of the documents. All models get the same resamples.",
    MODEL,
    SEED,
    DATASET,
    METRIC,
    Column("labels", "VARCHAR", "A hash of the corpus's labels. Paired scores must share it."),
    Column("resample", "INTEGER", "The resample's number."),
    VALUE,
    key="dataset metric resample",
)

GATE_SCORES = table(
    "gate_scores",
    "How a model did on the mentions that promotion scores it on.",
    Column("mentions", "BIGINT", "The number of mentions that were scored."),
    Column("correct", "BIGINT", "The number of mentions that the model got right."),
)
GATE_PLAIN_TEXT_SCORES = table(
    "gate_plain_text_scores",
    "How a model did on the texts that promotion scores it on, given no spans.",
    METRIC,
    VALUE,
    key="metric",
)

VIEWS = (
    PREDICTIONS,
    CANDIDATE_SCORES,
    PLAIN_TEXT_LINKS,
    PLAIN_TEXT_MISTAKES,
    SEED_METRICS,
    BOOTSTRAP_METRICS,
)
