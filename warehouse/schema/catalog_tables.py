"""The tables that the catalog itself makes: from run records, and from the SQL in `views/`."""

from warehouse.schema import tables as t
from warehouse.schema.declaration import Column, Table, table
from warehouse.schema.tables import DATASET, METRIC, MODEL, REJECTS, VALUE

RUN_ID = Column("run_id", "VARCHAR", "The run.")
STAGE = Column("stage", "VARCHAR", "The stage, which is also its task's id.")
ARTIFACT = Column("artifact", "VARCHAR", "The artifact's id: a hash of its content.")
STATUS = Column("status", "VARCHAR", "running, succeeded or failed. Killed counts as failed.")
STARTED = Column("started_at", "TIMESTAMP", "When it began, in UTC.")
ERROR = Column("error", "VARCHAR", "Why it failed.")
STAGE_MODEL = Column("model", "VARCHAR", "The model that the stage serves, if just one.")
FILE = Column("file", "VARCHAR", "A source file's path when it was read.")
SHA256 = Column("sha256", "VARCHAR", "Its SHA-256; for a folder of many files, that of the list.")

RUNS = table(
    "runs",
    "Every run.",
    RUN_ID,
    Column("kind", "VARCHAR", "build (no Airflow), dag, trial (`airflow tasks test`) or promote."),
    STATUS,
    STARTED,
    Column("finished_at", "TIMESTAMP", "When it last finished a DAG or a build, in UTC."),
    ERROR,
    Column("settings", "VARCHAR", "The project's settings when it began, as JSON, with no secret."),
    Column("is_pruned", "BOOLEAN", "If so, the history views have only its scores and models."),
    Column("is_experiment", "BOOLEAN", "If so, only the history views show what it made."),
    key="run_id",
)
STAGE_RUNS = table(
    "stage_runs",
    "Every attempt at a stage.",
    RUN_ID,
    STAGE,
    Column("attempt", "INTEGER", "From 1."),
    STAGE_MODEL,
    STATUS,
    Column("reused", "BOOLEAN", "True if the artifact was cached, false if it was built."),
    ARTIFACT,
    Column("key", "VARCHAR", "The hash of its inputs, sources, settings and code."),
    STARTED,
    Column("seconds", "DOUBLE", "How long it took."),
    Column("peak_memory_mb", "DOUBLE", "The process's largest resident size during the stage."),
    Column("rows_in", "BIGINT", "Rows read from source files, or else rows in its inputs."),
    Column("rows_out", "BIGINT", "Rows in the artifact's tables."),
    Column("rows_rejected", "BIGINT", "Rows sent to `rejects`."),
    Column("device", "VARCHAR", "The device and kernels that made the artifact."),
    Column("notes", "VARCHAR", "What else the stage counted, as JSON."),
    Column("versions", "VARCHAR", "Versions of Python and the libraries, as JSON."),
    Column("dag_id", "VARCHAR", "Airflow's DAG."),
    Column("dag_run_id", "VARCHAR", "Airflow's run."),
    Column("task_id", "VARCHAR", "Airflow's task."),
    ERROR,
    key="run_id stage attempt",
)
STAGE_INPUTS = table(
    "stage_inputs",
    "The artifacts that each stage read.",
    RUN_ID,
    STAGE,
    Column("input_run_id", "VARCHAR", "The run in which the input's stage ran."),
    Column("input_stage", "VARCHAR", "The input's stage."),
    ARTIFACT,
)
SOURCES = table(
    "sources",
    "The source files that each stage read.",
    RUN_ID,
    STAGE,
    FILE,
    SHA256,
    Column("bytes", "BIGINT", "Its size."),
)
ARTIFACTS = table(
    "artifacts",
    "Every artifact that a run made or reused.",
    ARTIFACT,
    Column("run_id", "VARCHAR", "The first run that had it."),
    STAGE,
    Column("path", "VARCHAR", "Its folder."),
    Column("files", "VARCHAR[]", "The files in it."),
    Column("bytes", "BIGINT", "Their size."),
    key="artifact",
)
PUBLICATIONS = table(
    "publications",
    "Which artifact each run published for each stage.",
    RUN_ID,
    STAGE,
    ARTIFACT,
    Column("published_at", "TIMESTAMP", "In UTC."),
    Column("is_current", "BOOLEAN", "Whether the views show it now."),
    Column("is_readable", "BOOLEAN", "False if pruned or lost: history views then lack its rows."),
)
PROMOTIONS = table(
    "promotions",
    "Each decision on which model is the default.",
    Column("decided_at", "TIMESTAMP", "In UTC."),
    Column("run_id", "VARCHAR", "The run that decided. Null for `kgel promote`."),
    Column("decision", "VARCHAR", "promoted, kept, refreshed, held or released."),
    Column("reason", "VARCHAR", "Why."),
    Column("model", "VARCHAR", "The default from then on."),
    Column("model_run_id", "VARCHAR", "The run that its weights are from."),
    Column("artifact", "VARCHAR", "Its package."),
    Column("is_held", "BOOLEAN", "Whether it was chosen by hand, and no run may replace it."),
    Column("challenger", "VARCHAR", "The model that the run offered, if it offered one."),
    Column("challenger_score", "DOUBLE", "Its accuracy, or that with the new knowledge base."),
    Column("default_score", "DOUBLE", "That of the default until then, on the same mentions."),
    Column("is_current", "BOOLEAN", "Whether this is the latest decision."),
)
CHECKS = table(
    "checks",
    "What each data check found, before its run published.",
    RUN_ID,
    STAGE,
    Column("table_name", "VARCHAR", "The view whose new rows were checked."),
    Column("check_name", "VARCHAR", "The check, as `[checks]` names it."),
    Column("level", "VARCHAR", "fail or warn: what a breach does."),
    Column("status", "VARCHAR", "passed, warned or failed. A run that fails publishes nothing."),
    Column("failures", "BIGINT", "Rows that break the rule, or that were lost since the last run."),
    Column("detail", "VARCHAR", "The measure, and an example."),
)
RECORDED = (RUNS, STAGE_RUNS, STAGE_INPUTS, SOURCES, ARTIFACTS, PUBLICATIONS, PROMOTIONS, CHECKS)
ARCHIVED = (RUNS, STAGE_RUNS, STAGE_INPUTS, PUBLICATIONS, CHECKS)
"""Those that have rows for the inbox's runs, of which the archive keeps a copy."""

EXTENDED = {t.MODELS: (Column("epoch_seconds", "DOUBLE", "The mean time of a training epoch."),)}
"""Columns that the SQL of the same name adds to a view's `{rows}`."""
SUMMARIES = (t.SEED_METRICS, t.MODELS, t.EMBEDDINGS, t.DUMPS)
"""Small enough to outlast their artifacts."""


def as_shown(stored: Table) -> Table:
    return Table(stored.name, stored.doc, (*stored.columns, RUN_ID, *EXTENDED.get(stored, ())))


VIEW_FILES = table(
    "view_files",
    "The Parquet files behind each view. A file that several runs share is read once.",
    Column("view_name", "VARCHAR", "The view."),
    Column("filename", "VARCHAR", "The file."),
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
    Column("upstream_artifact", "VARCHAR", "That stage's artifact."),
    FILE,
    SHA256,
)

_SEEDS = Column("seeds", "BIGINT", "How many seeds were trained.")
_LOW = Column("low", "DOUBLE", "Lower end of the 95% bootstrap interval over documents and seeds.")
_HIGH = Column("high", "DOUBLE", "Its upper end.")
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
    Column("baseline", "VARCHAR", "The model that it is compared with."),
    DATASET,
    METRIC,
    Column("gain", "DOUBLE", "The model's mean score minus the baseline's."),
    _LOW,
    _HIGH,
    Column("p_value", "DOUBLE", "Two-sided, and not corrected for the number of comparisons."),
    Column("seeds", "BIGINT", "The fewer of the two models' seeds. With 1, seed noise is unseen."),
)
MISTAKES = table(
    "mistakes",
    "Each wrong prediction, with its cause and its text.",
    RUN_ID,
    MODEL,
    t.SEED,
    DATASET,
    t.MENTION_ID,
    t.DOC_ID,
    Column(
        "cause",
        "VARCHAR",
        "no candidate (is the gold entity), cut in pre-ranking, outranked, answered NIL, "
        "should be NIL or wrong NIL type.",
    ),
    t.GOLD,
    Column("entity", "VARCHAR", "The model's choice. Null for NIL."),
    t.CONFIDENCE,
    Column("before", "VARCHAR", "The 80 characters before the mention."),
    Column("mention", "VARCHAR", "Its text."),
    Column("after", "VARCHAR", "The 80 after it."),
)
DISAGREEMENTS = table(
    "disagreements",
    "The mentions that one model gets right and another wrong, with the first seed of each.",
    Column("right_model", "VARCHAR", "The model that is right."),
    Column("wrong_model", "VARCHAR", "The model that is wrong."),
    DATASET,
    Column("mention_id", "INTEGER", "The mention."),
    Column("context", "VARCHAR", "The mention in [brackets], with 80 characters on each side."),
    Column("gold", "VARCHAR", "The right entity."),
    Column("wrong_entity", "VARCHAR", "The wrong model's choice."),
)

CHANGES = table(
    "changes",
    "How the entities, mappings and triples differ from the last snapshot that differed.",
    Column("kind", "VARCHAR", "entities, mappings or triples."),
    Column("change", "VARCHAR", "added, removed or changed."),
    Column("item", "VARCHAR", "The entity, the title, or the triple with its source."),
    Column(
        "before", "VARCHAR", "An entity's QID and description; a title's status, entity and QID."
    ),
    Column("after", "VARCHAR", "The same, now."),
    Column("old_run_id", "VARCHAR", "The run that last published the earlier snapshot."),
    Column("new_run_id", "VARCHAR", "The run that published the present one."),
)

DERIVED_WITH_HISTORY = (METRICS, RESAMPLED_METRICS, METRIC_INTERVALS, MISTAKES)
"""Their SQL writes `{history}` after each view that it reads."""
DERIVED = (LINEAGE, COMPARISONS, DISAGREEMENTS, CHANGES)

MACROS = {
    "neighbours": "The triples that an entity or a QID is in, with each other end's entity.",
    "run_differences": "The settings, source files, artifacts and scores in which two runs differ.",
    "nearest_entities": "The `k` nodes whose TransE vectors are nearest to an entity's or a QID's.",
    "likely_tails": "The `k` best tails for a head and a relation, by TransE's score.",
}
