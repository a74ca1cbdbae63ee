"""The tables of artifacts that analysts see as views, apart from those in `scores`.

The tables that only pass between stages are in `interim`.

Arrow schemas, key checks, DuckDB's comments and the data dictionary all come from here. Adding
a column needs no migration, since views match columns by name.
"""

from warehouse.schema.declaration import Column, table

ENTITY = Column("entity", "VARCHAR", "The entity's title after redirects, or its own id.")
QID = Column("qid", "VARCHAR", "The entity's id in Wikidata, if it has one.")
DATASET = Column("dataset", "VARCHAR", "The corpus's name in the project.")
DOC_ID = Column("doc_id", "VARCHAR", "The document's id in its corpus.")
TEXT = Column("text", "VARCHAR", "The document's whole text.")
MENTION_ID = Column("mention_id", "INTEGER", "The mention's place in its corpus, from 0.")
GOLD = Column("gold", "VARCHAR", "The entity that the mention is labelled with. Null for NIL.")
NIL_TYPE = Column("nil_type", "VARCHAR", "A NIL mention's predicted type, if the model has types.")
CONFIDENCE = Column("confidence", "DOUBLE", "The probability that the prediction is right.")
PRIOR = Column("prior", "DOUBLE", "The share of the name's uses that mean the entity, from 0 to 1.")
MODEL = Column("model", "VARCHAR", "The model's name in the project.")
SEED = Column("seed", "INTEGER", "The seed that the model was trained with.")
METRIC = Column("metric", "VARCHAR", "The name of the metric, such as accuracy.")
VALUE = Column("value", "DOUBLE", "The metric's value, from 0 to 1.")
VECTOR = Column("vector", "FLOAT[]", "The vector, as a list of its coordinates.")
EMBEDDING = Column("embedding", "VARCHAR", "The name of the stage that made the TransE vectors.")
EPOCH = Column("epoch", "INTEGER", "The number of the pass over the training data, from 1.")
LEARNING_RATE = Column("learning_rate", "DOUBLE", "The learning rate during the epoch.")

REJECTS = table(
    "rejects",
    "The rows of source files that could not be used.",
    Column("file", "VARCHAR", "The source file that holds the row."),
    Column("line", "BIGINT", "The row's line in its file, from 1."),
    Column("reason", "VARCHAR", "Why the row was refused."),
)

# The knowledge base

ENTITIES = table(
    "entities",
    "The entities of the knowledge base.",
    ENTITY,
    QID,
    Column("node", "VARCHAR", "The entity's name in `triples`: its QID, or else `entity`."),
    Column("description", "VARCHAR", "A text that describes the entity."),
    Column("types", "VARCHAR[]", "The entity's types. PER marks a person."),
    Column("name", "VARCHAR", "The entity's name, where `entity` is an id and not a title."),
    key="entity",
)
ALIASES = table(
    "aliases",
    "The names that entities go by.",
    Column("alias", "VARCHAR", "A name as it stands in text."),
    ENTITY,
    PRIOR,
    Column("weight", "DOUBLE", "How many labelled uses of the name the prior is worth."),
    key="alias entity",
)
MAPPINGS = table(
    "mappings",
    "What Wikipedia says of each title in the knowledge base.",
    Column("title", "VARCHAR", "The title as the sources spell it, with underscores."),
    Column("qid", "VARCHAR", "The title's id in Wikidata. A section redirect has its article's."),
    Column(
        "status",
        "VARCHAR",
        "What the lookup found: "
        "mapped, redirected, section redirect, spelling variant, disambiguation, no item, "
        "missing or invalid.",
    ),
    ENTITY,
    key="title",
)
TRIPLES = table(
    "triples",
    "The graph around the knowledge base's entities.",
    Column("head", "VARCHAR", "The triple's subject: a QID, or an entity that has none."),
    Column("relation", "VARCHAR", "The relation, as its source names it."),
    Column("tail", "VARCHAR", "The triple's object: a QID, or an entity that has none."),
    Column("source", "VARCHAR", "The name, in the project, of the triple's source."),
    key="source head relation tail",
)
ABSENT_QIDS = table(
    "absent_qids", "The entities whose QID is in no source of triples.", ENTITY, QID, key="entity"
)

# Corpora

DOCUMENTS = table(
    "documents", "The texts of the corpora.", DATASET, DOC_ID, TEXT, key="dataset doc_id"
)
MENTIONS = table(
    "mentions",
    "The labelled mentions of the corpora.",
    DATASET,
    MENTION_ID,
    DOC_ID,
    Column("start_offset", "INTEGER", "The offset of the mention's first character, from 0."),
    Column("end_offset", "INTEGER", "The offset just after the mention's last character."),
    Column("mention", "VARCHAR", "The mention as it stands in the document's text."),
    GOLD,
    Column("listed", "BOOLEAN", "Whether the corpus itself listed the mention's candidates."),
    Column("nil_types", "VARCHAR[]", "The types of a NIL mention. Any one of them is right."),
    key="dataset mention_id",
)
CANDIDATES = table(
    "candidates",
    "The entities that each mention might mean.",
    DATASET,
    MENTION_ID,
    Column("rank", "INTEGER", "The candidate's place by prior among its mention's, from 1."),
    ENTITY,
    PRIOR,
    Column("description", "VARCHAR", "What the corpus says of the entity, if anything."),
    Column(
        "found_by",
        "VARCHAR",
        "How it was found: alias, likeness, longer name, contraction, definition, short form "
        "or part. "
        "Null if the corpus listed it.",
    ),
    Column("likeness", "DOUBLE", "How like `matched` is to the mention, from 0 to 1."),
    Column("matched", "VARCHAR", "The entity's name that was found, unless it is the mention."),
    Column("uses", "DOUBLE", "How many labelled uses of the mention's name the prior is worth."),
    key="dataset mention_id rank",
)

# Vectors

WORD_VECTORS = table(
    "word_vectors",
    "A vector for each word of the vocabulary.",
    Column("word", "VARCHAR", "The word that the vector stands for."),
    VECTOR,
    key="word",
)
ENTITY_VECTORS = table(
    "entity_vectors",
    "A vector for each entity, in the space of the word vectors.",
    ENTITY,
    VECTOR,
    key="entity",
)
NODE_VECTORS = table(
    "node_vectors",
    "TransE's vector for each node of the graph.",
    EMBEDDING,
    Column("node", "VARCHAR", "The node of the graph: a QID, or an entity that has none."),
    VECTOR,
    key="node",
)
RELATION_VECTORS = table(
    "relation_vectors",
    "TransE's vector for each relation.",
    EMBEDDING,
    Column("relation", "VARCHAR", "The relation, as `triples` names it."),
    VECTOR,
    key="relation",
)
EMBEDDINGS = table(
    "embeddings",
    "Each set of TransE vectors, and how well it predicts held-out triples.",
    EMBEDDING,
    Column("norm", "INTEGER", "The norm of TransE's distance: 1 for L1, and 2 for L2."),
    Column("gamma", "DOUBLE", "The margin. A triple scores gamma minus its distance."),
    Column("triples", "BIGINT", "The number of training triples. Null for pretrained vectors."),
    Column("held_out", "BIGINT", "The number of held-out triples. 0 if too few could be spared."),
    Column("mrr", "DOUBLE", "The filtered mean reciprocal rank of the held-out triples."),
    *(
        Column(f"hits_at_{k}", "DOUBLE", f"The share of held-out answers ranked {k} or better.")
        for k in (1, 3, 10)
    ),
    key="embedding",
)
EMBEDDING_CURVES = table(
    "embedding_curves",
    "TransE's training, by epoch.",
    EMBEDDING,
    EPOCH,
    Column("loss", "DOUBLE", "The mean loss of a training triple in the epoch."),
    Column("mrr", "DOUBLE", "The held-out mean reciprocal rank, if the epoch ended in a check."),
    LEARNING_RATE,
    key="epoch",
)

# Linkers

MODELS = table(
    "models",
    "The trained linkers.",
    MODEL,
    SEED,
    Column("kind", "VARCHAR", "The kind of linker, such as prior or best."),
    Column("parameters", "BIGINT", "The number of the model's trained parameters."),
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
    Column("loss", "DOUBLE", "The mean loss of a training mention in the epoch."),
    Column("micro_f1", "DOUBLE", "The micro F1 on the validation corpora after the epoch."),
    LEARNING_RATE,
    key="epoch",
)

# Dumps

DUMPS = table(
    "dumps",
    "The files of the dump that was downloaded.",
    Column("wiki", "VARCHAR", "The wiki's name."),
    Column("date", "VARCHAR", "The dump's date, as YYYYMMDD."),
    Column("file", "VARCHAR", "The file's name."),
    Column("url", "VARCHAR", "The URL that the file was downloaded from."),
    Column("bytes", "BIGINT", "The file's size in bytes."),
    Column("sha1", "VARCHAR", "The file's SHA-1, which matched the one that the server listed."),
    key="file",
)
ROLES = table(
    "page_roles",
    "What each article of the wiki is used for.",
    Column("title", "VARCHAR", "The article's title."),
    Column(
        "role",
        "VARCHAR",
        "The article's use: train, validation, test, disambiguation, other if it only informs the "
        "knowledge base, or missing if the dump has only links to it.",
    ),
    key="title",
)
INFERRED_REDIRECTS = table(
    "inferred_redirects",
    "The link targets with no page that are taken to be other names of a better linked entity.",
    Column("title", "VARCHAR", "The target, which is no entity of its own."),
    ENTITY,
    Column("links", "BIGINT", "The pages that link to one of the two by the other's name."),
    Column("similarity", "DOUBLE", "The cosine between the contexts of the two's links."),
    key="title",
)

VIEWS = (
    ENTITIES, ALIASES, MAPPINGS, TRIPLES, ABSENT_QIDS,
    DOCUMENTS, MENTIONS, CANDIDATES,
    WORD_VECTORS, ENTITY_VECTORS, NODE_VECTORS, RELATION_VECTORS, EMBEDDINGS, EMBEDDING_CURVES,
    MODELS, TRAINING_CURVES,
    DUMPS, ROLES, INFERRED_REDIRECTS,
)  # fmt: skip
