"""The tables that the catalog itself makes: from run records, and from the SQL in `views/`."""

from warehouse.schema import scores as score_tables
from warehouse.schema import tables as t
from warehouse.schema.declaration import Column, Table, table
from warehouse.schema.tables import DATASET, METRIC, MODEL, REJECTS, VALUE

RUN_ID = Column("run_id", "VARCHAR", "The run's id.")
STAGE = Column("stage", "VARCHAR", "The stage's name, which is also its task's id.")
ARTIFACT = Column("artifact", "VARCHAR", "The artifact's id: a hash of its content.")
STATUS = Column("status", "VARCHAR", "It is running, succeeded or failed. Killed counts as failed.")
STARTED = Column("started_at", "TIMESTAMP", "The time at which it began, in UTC.")
ERROR = Column("error", "VARCHAR", "The reason that it failed, if it did.")
# Not `kind`, which `runs` has: a query that joins the two could then not name either plainly.
STAGE_KIND = Column("stage_kind", "VARCHAR", "What the stage does, such as train or evaluate.")
STAGE_DATASET = Column("dataset", "VARCHAR", "The corpus that the stage is about, if just one.")
STAGE_MODEL = Column("model", "VARCHAR", "The model that the stage is about, if just one.")
STAGE_SEED = Column("seed", "INTEGER", "The seed of the model that the stage is about.")
FILE = Column("file", "VARCHAR", "A source file's path when it was read.")
SHA256 = Column(
    "sha256", "VARCHAR", "The file's SHA-256, or that of a large folder's list of files."
)

RUNS = table(
    "runs",
    "Every run.",
    RUN_ID,
    Column(
        "kind",
        "VARCHAR",
        "The run is a build (no Airflow), dag, trial (`airflow tasks test`) or promote.",
    ),
    STATUS,
    STARTED,
    Column("finished_at", "TIMESTAMP", "When the run last finished a DAG or a build, in UTC."),
    ERROR,
    Column("settings", "VARCHAR", "The settings that the run began with, as JSON, with no secret."),
    Column(
        "is_pruned",
        "BOOLEAN",
        "Whether it is pruned, so that the history views have only its scores and models.",
    ),
    Column(
        "is_experiment",
        "BOOLEAN",
        "Whether it is an experiment, which only the history views show.",
    ),
    key="run_id",
)
STAGE_RUNS = table(
    "stage_runs",
    "Every attempt at a stage.",
    RUN_ID,
    STAGE,
    Column("attempt", "INTEGER", "The attempt's number, counted from 1."),
    STAGE_MODEL,
    STATUS,
    Column("reused", "BOOLEAN", "True if the artifact was cached, false if it was built."),
    ARTIFACT,
    Column("key", "VARCHAR", "The hash of the stage's inputs, sources, settings and code."),
    STARTED,
    Column("seconds", "DOUBLE", "How long the attempt took."),
    Column("peak_memory_mb", "DOUBLE", "The process's largest resident size during the stage."),
    Column("rows_in", "BIGINT", "Rows read from source files, or else rows in the stage's inputs."),
    Column("rows_out", "BIGINT", "Rows in the artifact's tables."),
    Column("rows_rejected", "BIGINT", "Rows sent to `rejects`."),
    Column("device", "VARCHAR", "The device and kernels that made the artifact."),
    Column("notes", "VARCHAR", "What else the stage counted, as JSON."),
    Column("versions", "VARCHAR", "Versions of Python and the libraries, as JSON."),
    Column("dag_id", "VARCHAR", "The id of Airflow's DAG."),
    Column("dag_run_id", "VARCHAR", "The id of Airflow's DAG run."),
    Column("task_id", "VARCHAR", "The id of Airflow's task."),
    ERROR,
    STAGE_KIND,
    STAGE_DATASET,
    STAGE_SEED,
    Column("is_for_promotion", "BOOLEAN", "Whether the stage was added to decide on the default."),
    key="run_id stage attempt",
)
STAGE_INPUTS = table(
    "stage_inputs",
    "The artifacts that each stage read.",
    RUN_ID,
    STAGE,
    Column("input_run_id", "VARCHAR", "The run in which the input's stage ran."),
    Column("input_stage", "VARCHAR", "The stage that made the input."),
    ARTIFACT,
)
SOURCES = table(
    "sources",
    "The source files that each stage read.",
    RUN_ID,
    STAGE,
    FILE,
    SHA256,
    Column("bytes", "BIGINT", "The file's size."),
)
ARTIFACTS = table(
    "artifacts",
    "Every artifact that a run made or reused.",
    ARTIFACT,
    Column("run_id", "VARCHAR", "The first run that had the artifact."),
    STAGE,
    Column("path", "VARCHAR", "The artifact's folder."),
    Column("files", "VARCHAR[]", "The files in the artifact."),
    Column("bytes", "BIGINT", "The total size of the artifact's files."),
    key="artifact",
)
PUBLICATIONS = table(
    "publications",
    "Which artifact each run published for each stage.",
    RUN_ID,
    STAGE,
    ARTIFACT,
    Column("published_at", "TIMESTAMP", "When the run published the artifact, in UTC."),
    Column("is_current", "BOOLEAN", "Whether the views show this publication now."),
    Column(
        "is_readable",
        "BOOLEAN",
        "False if the artifact is pruned or lost, so that no view has its rows.",
    ),
    STAGE_KIND,
    STAGE_DATASET,
    STAGE_MODEL,
    STAGE_SEED,
)
PROMOTIONS = table(
    "promotions",
    "Each decision on which model is the default.",
    Column("decided_at", "TIMESTAMP", "When the decision was made, in UTC."),
    Column("run_id", "VARCHAR", "The run that decided. Null for `kgel promote`."),
    Column("decision", "VARCHAR", "The model was promoted, kept, refreshed, held or released."),
    Column("reason", "VARCHAR", "The reason for the decision."),
    Column("model", "VARCHAR", "The default model from then on."),
    Column("model_run_id", "VARCHAR", "The run that the default's weights are from."),
    Column("artifact", "VARCHAR", "The artifact of the default's package."),
    Column("is_held", "BOOLEAN", "Whether the default is held by hand, so no run replaces it."),
    Column("challenger", "VARCHAR", "The model that the run offered, if it offered one."),
    Column(
        "challenger_score",
        "DOUBLE",
        "The score of the offered model, or of the default with the new knowledge base: "
        "in the measure that `reason` refuses it by, or else its accuracy.",
    ),
    Column("default_score", "DOUBLE", "The earlier default's score, on the same texts."),
    Column("is_current", "BOOLEAN", "Whether this is the latest decision."),
)
CHECKS = table(
    "checks",
    "What each data check found, before its run published.",
    RUN_ID,
    STAGE,
    Column("table_name", "VARCHAR", "The view whose new rows were checked."),
    Column("check_name", "VARCHAR", "The check, as `[checks]` names it."),
    Column("level", "VARCHAR", "What a breach of the rule does: fail or warn."),
    Column(
        "status",
        "VARCHAR",
        "The check passed, warned or failed. A run that fails one publishes nothing.",
    ),
    Column("failures", "BIGINT", "Rows that break the rule, or that were lost since the last run."),
    Column("detail", "VARCHAR", "What the check measured, with an example."),
)
RECORDED = (RUNS, STAGE_RUNS, STAGE_INPUTS, SOURCES, ARTIFACTS, PUBLICATIONS, PROMOTIONS, CHECKS)
"""The tables that are filled from run records."""
ARCHIVED = (RUNS, STAGE_RUNS, STAGE_INPUTS, PUBLICATIONS, CHECKS)
"""Those that have rows for routine runs, of which the archive keeps a copy."""

EXTENDED = {t.MODELS: (Column("epoch_seconds", "DOUBLE", "The mean time of a training epoch."),)}
"""Columns that the SQL of the same name adds to a view's `{rows}`."""
SUMMARIES = (score_tables.SEED_METRICS, t.MODELS, t.EMBEDDINGS, t.DUMPS)
"""The tables that are small enough to be kept when their artifacts are pruned."""


def as_view(stored: Table) -> Table:
    """Return a stored table as its view shows it: with the run, and any `EXTENDED` columns."""
    return Table(stored.name, stored.doc, (*stored.columns, RUN_ID, *EXTENDED.get(stored, ())))


VIEW_FILES = table(
    "view_files",
    "The Parquet files behind each view. A file that several runs share is read once.",
    Column("view_name", "VARCHAR", "The view's name."),
    Column("filename", "VARCHAR", "The Parquet file's path."),
    RUN_ID,
    STAGE,
)
RUN_REJECTS = table(REJECTS.name, REJECTS.doc, RUN_ID, STAGE, *REJECTS.columns)
LINEAGE = table(
    "lineage",
    "Everything behind each stage of each run: itself, every stage upstream, and their files.",
    RUN_ID,
    STAGE,
    STAGE_MODEL,
    ARTIFACT,
    Column("upstream_run_id", "VARCHAR", "The run in which the upstream stage ran."),
    Column("upstream_stage", "VARCHAR", "The stage itself, or one that it follows from."),
    Column("upstream_artifact", "VARCHAR", "The upstream stage's artifact."),
    FILE,
    SHA256,
)

_SEEDS = Column("seeds", "BIGINT", "How many seeds were trained.")
_LOW = Column("low", "DOUBLE", "Lower end of the 95% bootstrap interval over documents and seeds.")
_HIGH = Column(
    "high", "DOUBLE", "Upper end of the 95% bootstrap interval over documents and seeds."
)
METRICS = table(
    "metrics", "Each model's scores: the mean over seeds.", RUN_ID, MODEL, DATASET, METRIC, VALUE
)
RESAMPLED_METRICS = table(
    "resampled_metrics",
    "Each model's scores when both the documents and the seeds are resampled.",
    RUN_ID,
    MODEL,
    DATASET,
    METRIC,
    Column("labels", "VARCHAR", "A hash of the corpus's labels."),
    Column("resample", "INTEGER", "The resample's number."),
    VALUE,
)
METRIC_INTERVALS = table(
    "metric_intervals",
    "Each model's mean score, and how far chance could move it.",
    *METRICS.columns,
    _LOW,
    _HIGH,
    _SEEDS,
    Column("seed_sd", "DOUBLE", "Standard deviation over seeds. Null with one seed."),
)
COMPARISONS = table(
    "comparisons",
    "A paired bootstrap between every two models.",
    MODEL,
    Column("baseline", "VARCHAR", "The model that `model` is compared with."),
    DATASET,
    METRIC,
    Column("gain", "DOUBLE", "The model's mean score minus the baseline's."),
    _LOW,
    _HIGH,
    Column("p_value", "DOUBLE", "The two-sided p-value, not corrected for multiple comparisons."),
    Column(
        "seeds",
        "BIGINT",
        "The smaller of the two models' numbers of seeds. With 1, the interval misses seed noise.",
    ),
)
MISTAKES = table(
    "mistakes",
    "Each mistake, with the spans given and from plain text, with its cause and its text.",
    RUN_ID,
    *score_tables.PLAIN_TEXT_MISTAKES.select("model", "seed", "dataset", "mention_id", "doc_id"),
    Column(
        "cause",
        "VARCHAR",
        "With the spans given: no candidate (is the gold entity), cut in pre-ranking, outranked, "
        "answered NIL, should be NIL or wrong NIL type. From plain text: missed, wrong span, "
        "spurious, or one of the first four after 'detected, '.",
    ),
    Column("gold", "VARCHAR", "The label's entity. Null for NIL, and for a spurious link."),
    Column("entity", "VARCHAR", "The model's choice. Null for NIL, and for a missed mention."),
    t.CONFIDENCE,
    Column("before", "VARCHAR", "The 80 characters before the mention."),
    Column("mention", "VARCHAR", "The text of the label, or of the spurious link."),
    Column("after", "VARCHAR", "The 80 characters after the mention."),
    Column("is_plain_text", "BOOLEAN", "Whether the model had only the text, and no spans."),
    Column("part", "VARCHAR", "What failed: the mention, the candidates or the ranking."),
    score_tables.DETECTED,
)
DISAGREEMENTS = table(
    "disagreements",
    "The mentions that one model gets right and another wrong, with the lowest seed of each.",
    Column("right_model", "VARCHAR", "The model that is right."),
    Column("wrong_model", "VARCHAR", "The model that is wrong."),
    DATASET,
    Column("mention_id", "INTEGER", "The mention's number in its dataset."),
    Column("context", "VARCHAR", "The mention in [brackets], with 80 characters on each side."),
    Column("gold", "VARCHAR", "The right entity."),
    Column("wrong_entity", "VARCHAR", "The wrong model's choice."),
)

CHANGES = table(
    "changes",
    "How the entities, mappings and triples differ from the last snapshot that differed.",
    Column("kind", "VARCHAR", "The view that changed: entities, mappings or triples."),
    Column("change", "VARCHAR", "The item was added, removed or changed."),
    Column("item", "VARCHAR", "The entity, the title, or the triple with its source."),
    Column(
        "before",
        "VARCHAR",
        "The earlier QID and description of an entity, or status, entity and QID of a title.",
    ),
    Column("after", "VARCHAR", "The item's present values, in the form of `before`."),
    Column("old_run_id", "VARCHAR", "The run that last published the earlier snapshot."),
    Column("new_run_id", "VARCHAR", "The run that published the present one."),
)

DERIVED_WITH_HISTORY = (METRICS, RESAMPLED_METRICS, METRIC_INTERVALS, MISTAKES)
"""Views that also have a history. Their SQL writes `{history}` after each view that it reads."""
DERIVED = (LINEAGE, COMPARISONS, DISAGREEMENTS, CHANGES)
"""Views that have no history."""

MACROS = {
    "neighbours": "The triples that an entity or a QID is in, with each other end's entity.",
    "run_differences": "The settings, source files, artifacts and scores in which two runs differ.",
    "nearest_entities": "The `k` nodes whose TransE vectors are nearest to an entity's or a QID's.",
    "likely_tails": "The `k` best tails for a head and a relation, by TransE's score.",
}
"""The description of each table macro, whose SQL is in `views/`."""
