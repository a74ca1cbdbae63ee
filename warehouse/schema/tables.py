"""The tables of artifacts that analysts see. Those that they do not are in `interim`.

Arrow schemas, key checks, DuckDB's comments and the data dictionary all come from here. Adding
a column needs no migration, since views match columns by name.
"""

from warehouse.schema.declaration import Column, table

ENTITY = Column("entity", "VARCHAR", "A title after redirects, or a knowledge base's own id.")
QID = Column("qid", "VARCHAR", "Wikidata's id, if there is one.")
DATASET = Column("dataset", "VARCHAR", "The corpus's name in the project.")
DOC_ID = Column("doc_id", "VARCHAR", "The document's id in its corpus.")
MENTION_ID = Column("mention_id", "INTEGER", "The mention's place in its corpus, from 0.")
GOLD = Column("gold", "VARCHAR", "The right entity. Null for NIL.")
NIL_TYPE = Column("nil_type", "VARCHAR", "What a NIL mention is, if the model knows types.")
CONFIDENCE = Column("confidence", "DOUBLE", "The probability that the answer is right.")
PRIOR = Column("prior", "DOUBLE", "How often this name means this entity, from 0 to 1.")
MODEL = Column("model", "VARCHAR", "The model's name in the project.")
SEED = Column("seed", "INTEGER", "The seed that the model was trained with.")
METRIC = Column("metric", "VARCHAR", "What was measured.")
VALUE = Column("value", "DOUBLE", "The measure, from 0 to 1.")
VECTOR = Column("vector", "FLOAT[]", "The coordinates.")
EMBEDDING = Column("embedding", "VARCHAR", "The name of the stage that made the TransE vectors.")
EPOCH = Column("epoch", "INTEGER", "The pass over the training data, from 1.")
LEARNING_RATE = Column("learning_rate", "DOUBLE", "The learning rate during the epoch.")

REJECTS = table(
    "rejects",
    "Rows of source files that could not be used.",
    Column("file", "VARCHAR", "The source file."),
    Column("line", "BIGINT", "The line, from 1."),
    Column("reason", "VARCHAR", "Why the row was refused."),
)

# The knowledge base

ENTITIES = table(
    "entities",
    "The knowledge base.",
    ENTITY,
    QID,
    Column("node", "VARCHAR", "Its name in `triples`: the QID if it has one, else the entity."),
    Column("description", "VARCHAR", "Text about the entity."),
    Column("types", "VARCHAR[]", "Its types. PER marks a person."),
    Column("name", "VARCHAR", "What it is called, where `entity` is an id and not a title."),
    key="entity",
)
ALIASES = table(
    "aliases",
    "The names that entities go by.",
    Column("alias", "VARCHAR", "A name as it stands in text."),
    ENTITY,
    PRIOR,
    key="alias entity",
)
MAPPINGS = table(
    "mappings",
    "What Wikipedia says of each title in the knowledge base.",
    Column("title", "VARCHAR", "The title as the sources spell it, with underscores."),
    Column("qid", "VARCHAR", "Wikidata's id. For a section redirect, that of the whole article."),
    Column(
        "status",
        "VARCHAR",
        "mapped, redirected, section redirect, disambiguation, no item, missing or invalid.",
    ),
    ENTITY,
    key="title",
)
TRIPLES = table(
    "triples",
    "The graph around the knowledge base's entities.",
    Column("head", "VARCHAR", "A node: a QID, or an entity that has none."),
    Column("relation", "VARCHAR", "The relation, as its source names it."),
    Column("tail", "VARCHAR", "A node."),
    Column("source", "VARCHAR", "The source's name in the project."),
    key="source head relation tail",
)
ABSENT_QIDS = table(
    "absent_qids",
    "Mapped entities whose QID is in no source of triples.",
    ENTITY,
    QID,
    key="entity",
)

# Corpora

DOCUMENTS = table(
    "documents",
    "The texts of the corpora.",
    DATASET,
    DOC_ID,
    Column("text", "VARCHAR", "The whole text."),
    key="dataset doc_id",
)
MENTIONS = table(
    "mentions",
    "The labelled mentions.",
    DATASET,
    MENTION_ID,
    DOC_ID,
    Column("start_offset", "INTEGER", "Its first character in the text, from 0."),
    Column("end_offset", "INTEGER", "The character after its last."),
    Column("mention", "VARCHAR", "The text between the offsets."),
    GOLD,
    Column("listed", "BOOLEAN", "Whether the corpus gave its candidates. If not, aliases did."),
    Column("nil_types", "VARCHAR[]", "The types of a NIL mention. Any one of them is right."),
    key="dataset mention_id",
)
CANDIDATES = table(
    "candidates",
    "The entities that each mention might mean.",
    DATASET,
    MENTION_ID,
    Column("rank", "INTEGER", "Its place by prior, from 1."),
    ENTITY,
    PRIOR,
    Column("description", "VARCHAR", "What the corpus says of the entity, if anything."),
    key="dataset mention_id rank",
)

# Vectors

WORD_VECTORS = table(
    "word_vectors", "Word vectors.", Column("word", "VARCHAR", "The word."), VECTOR, key="word"
)
ENTITY_VECTORS = table(
    "entity_vectors",
    "Entity vectors, in the space of the word vectors.",
    ENTITY,
    VECTOR,
    key="entity",
)
NODE_VECTORS = table(
    "node_vectors",
    "TransE's vector for each node of the graph.",
    EMBEDDING,
    Column("node", "VARCHAR", "A QID, or an entity that has none."),
    VECTOR,
    key="node",
)
RELATION_VECTORS = table(
    "relation_vectors",
    "TransE's vector for each relation.",
    EMBEDDING,
    Column("relation", "VARCHAR", "The relation."),
    VECTOR,
    key="relation",
)
EMBEDDINGS = table(
    "embeddings",
    "Each set of TransE vectors, and how well it predicts held-out triples.",
    EMBEDDING,
    Column("norm", "INTEGER", "1 for the L1 distance, 2 for L2."),
    Column("gamma", "DOUBLE", "A triple scores gamma minus its distance."),
    Column("triples", "BIGINT", "Triples trained on. Null for pretrained vectors."),
    Column("held_out", "BIGINT", "Triples held out. 0 if the graph could spare too few."),
    Column("mrr", "DOUBLE", "Filtered mean reciprocal rank of the held-out triples."),
    *(
        Column(f"hits_at_{k}", "DOUBLE", f"Share of true answers that rank {k} or better.")
        for k in (1, 3, 10)
    ),
    key="embedding",
)
EMBEDDING_CURVES = table(
    "embedding_curves",
    "TransE's training, by epoch.",
    EMBEDDING,
    EPOCH,
    Column("loss", "DOUBLE", "Mean loss of a triple."),
    Column("mrr", "DOUBLE", "On held-out triples, in epochs that ended in a check."),
    LEARNING_RATE,
    key="epoch",
)

# Linkers

MODELS = table(
    "models",
    "The trained linkers.",
    MODEL,
    SEED,
    Column("kind", "VARCHAR", "The family of the model."),
    Column("parameters", "BIGINT", "How many numbers were trained."),
    Column("best_epoch", "INTEGER", "The epoch whose weights were kept."),
    Column("settings", "VARCHAR", "The model's settings, as JSON."),
    Column("swept", "VARCHAR", "The values that a sweep gave this model, as JSON."),
    key="model seed",
)
TRAINING_CURVES = table(
    "training_curves",
    "A linker's training, by epoch.",
    MODEL,
    SEED,
    EPOCH,
    Column("loss", "DOUBLE", "Mean loss of a mention."),
    Column("micro_f1", "DOUBLE", "On the validation corpora."),
    LEARNING_RATE,
    key="epoch",
)
PREDICTIONS = table(
    "predictions",
    "What each model linked each mention to.",
    MODEL,
    SEED,
    DATASET,
    MENTION_ID,
    DOC_ID,
    Column("entity", "VARCHAR", "The model's choice. Null for NIL."),
    GOLD,
    Column("correct", "BOOLEAN", "Whether the two are the same, and a NIL's type is right."),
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
    Column("score", "DOUBLE", "The highest wins. Null if the candidate was cut before scoring."),
    key="dataset mention_id entity",
)
SEED_METRICS = table(
    "seed_metrics",
    "Each seed's micro_f1, accuracy, candidate_recall, scored_recall and calibration_error.",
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
    Column("labels", "VARCHAR", "A hash of the corpus's labels. Only equal ones can be paired."),
    Column("resample", "INTEGER", "The resample's number."),
    VALUE,
    key="dataset metric resample",
)

# Dumps

DUMPS = table(
    "dumps",
    "The files of the dump that was downloaded.",
    Column("wiki", "VARCHAR", "The wiki's name."),
    Column("date", "VARCHAR", "The dump's, as YYYYMMDD."),
    Column("file", "VARCHAR", "The file's name."),
    Column("url", "VARCHAR", "Where it came from."),
    Column("bytes", "BIGINT", "Its size."),
    Column("sha1", "VARCHAR", "Its checksum, as announced and as found."),
    key="file",
)
ROLES = table(
    "page_roles",
    "What each article of the wiki is used for.",
    Column("title", "VARCHAR", "The article's."),
    Column("role", "VARCHAR", "train, validation, test, disambiguation, or other: in no corpus."),
    key="title",
)

VIEWS = (
    ENTITIES, ALIASES, MAPPINGS, TRIPLES, ABSENT_QIDS,
    DOCUMENTS, MENTIONS, CANDIDATES,
    WORD_VECTORS, ENTITY_VECTORS, NODE_VECTORS, RELATION_VECTORS, EMBEDDINGS, EMBEDDING_CURVES,
    MODELS, TRAINING_CURVES, PREDICTIONS, CANDIDATE_SCORES, SEED_METRICS, BOOTSTRAP_METRICS,
    DUMPS, ROLES,
)  # fmt: skip
