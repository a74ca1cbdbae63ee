"""The tables that only pass from one stage to the next."""

from warehouse.schema.declaration import Column, table
from warehouse.schema.tables import (
    ALIASES,
    CANDIDATES,
    DOC_ID,
    ENTITIES,
    ENTITY,
    MENTIONS,
    PRIOR,
    QID,
    REJECTS,
    ROLES,
    TRAINING_CURVES,
    TRIPLES,
    VECTOR,
    WORD_VECTORS,
)

_TITLE = Column("title", "VARCHAR", "A title before redirects.")
_DESCRIPTION = Column("description", "VARCHAR", "The item's description in Wikidata.")
_ALIASES = Column("aliases", "VARCHAR[]", "The item's other names.")

# The knowledge base and the corpora

RECORDS = table(
    "records",
    "The entity records, as they were read.",
    _TITLE,
    QID,
    *ENTITIES.select("description", "types", "name"),
    Column("aliases", "VARCHAR[]", "The entity's other names."),
    Column("alt_ids", "VARCHAR[]", "The entity's other ids, such as those that it has replaced."),
    Column("parents", "VARCHAR[]", "The ids of the entities that it is a kind or a part of."),
    Column("popularity", "DOUBLE", "How much the entity is used, in any unit. Null if not given."),
)
TYPE_NAMES = table(
    "type_names",
    "The words for each type of NIL mention.",
    Column("type", "VARCHAR", "The type, as the labels spell it."),
    Column("name", "VARCHAR", "The type, as a text would name it."),
    key="type",
)
USAGE = table(
    "usage",
    "How the training corpora use each name. The row of the empty name has the totals.",
    Column("name", "VARCHAR", "The name, as the texts spell it."),
    Column("uses", "BIGINT", "The number of the name's mentions."),
    Column("nil", "BIGINT", "The number of the name's mentions that are NIL."),
    Column("nil_type", "VARCHAR", "The commonest type of the name's NIL mentions."),
    Column("nil_type_uses", "BIGINT", "The number of the name's NIL mentions of that type."),
    Column("entities", "VARCHAR[]", "The name's gold entities, if any label at all is NIL."),
    Column("entity_uses", "BIGINT[]", "The number of the name's mentions of each of `entities`."),
    key="name",
)
DETECTOR_WORDS = table(
    "detector_words",
    "The words of the project's texts and names. The row of the empty word has the totals.",
    Column("word", "VARCHAR", "The word, normalised."),
    Column("texts", "BIGINT", "The number of texts that have the word."),
    Column("uses", "BIGINT", "The number of the word's uses."),
    Column("lower", "BIGINT", "Its uses in lower case, where the writer had a choice."),
    Column("capital", "BIGINT", "Its uses with a capital, where the writer had a choice."),
    Column("names", "BIGINT", "The number of the knowledge base's names that have the word."),
    key="word",
)
DETECTOR_CUES = table(
    "detector_cues",
    "How often the labelled texts have a mention, given a name, a neighbour or another cue.",
    Column("cue", "VARCHAR", "The kind of cue, such as `name` or `before`."),
    Column("value", "VARCHAR", "The name, the word or whatever else the cue is."),
    Column("found", "DOUBLE", "The number of texts that have the value."),
    Column("marked", "DOUBLE", "The number of those that have it with a mention."),
    key="cue value",
)
DETECTOR_WEIGHTS = table(
    "detector_weights",
    "The mention detector's network and threshold.",
    Column("name", "VARCHAR", "The name of an array."),
    Column("values", "FLOAT[]", "The array's numbers."),
    key="name",
)
NAMES = table(
    "names",
    "The alias table, as it was read.",
    *ALIASES.select("alias"),
    _TITLE,
    PRIOR,
    Column("count", "DOUBLE", "How often the name links to the title, if no prior is given."),
    Column("line", "BIGINT", "The row's line in its file. Null if it comes from a wiki."),
)
POPULARITY = table(
    "popularity",
    "The entities whose records give a popularity, or whose aliases were given with counts.",
    ENTITY,
    Column("popularity", "DOUBLE", "The record's popularity, or else the highest of the counts."),
    key="entity",
)
LINK_COUNTS = table(
    "link_counts",
    "How many of a wiki's pages link to each entity. Held-out pages do not count.",
    ENTITY,
    Column("pages", "BIGINT", "The number of those pages."),
    Column("needed", "BIGINT", "How many it needs to be an entity: 0 if it has a page."),
    key="entity",
)
SHORT_NAMES = table(
    "short_names",
    "The most linked entities whose names begin or end with some words, or have some initials.",
    Column("key", "VARCHAR", "The words or the initials, normalised."),
    ENTITY,
    Column("weight", "DOUBLE", "The number of pages that link to the entity by such a name."),
)
TERM_VECTORS = table(
    "term_vectors",
    "The topic vector of each common term of a wiki. Its length is the term's weight.",
    Column("term", "VARCHAR", "The start of a normalised word."),
    VECTOR,
    key="term",
)
LINK_VECTORS = table(
    "link_vectors",
    "The mean topic of the pages that link to each entity, and of the words round those links.",
    ENTITY,
    Column("vector", "BLOB", "The vector's direction, as a signed byte for each dimension."),
)
WORD_SYNONYMS = table(
    "word_synonyms",
    "The words that stand for one another in the names of one entity. Both are normalised.",
    Column("word", "VARCHAR", "A word of a name."),
    Column("synonym", "VARCHAR", "A word that other names have in its place."),
    key="word synonym",
)
NAME_WORDS = table(
    "name_words",
    "The words that the names of several entities have.",
    Column("word", "VARCHAR", "A normalised word."),
    Column("entities", "BIGINT", "How many entities have it in an alias."),
    Column("optional", "DOUBLE", "How likely a name is to mean the same without it."),
    key="word",
)
INDEX_NAMES = table(
    "index_names",
    "The names in the index of 3-grams, which only a large knowledge base saves.",
    Column("name", "VARCHAR", "An alias, or an entity's own name."),
    Column("scale", "DOUBLE", "1 over the length of its TF-IDF vector."),
)
INDEX_GRAMS = table(
    "index_grams",
    "The 3-grams in that index.",
    Column("key", "BIGINT", "The three characters as one number."),
    Column("names", "INTEGER", "How many names have it."),
    Column("start", "BIGINT", "Its first row in `index_postings`."),
    Column("stop", "BIGINT", "The row after its last."),
    key="key",
)
INDEX_POSTINGS = table(
    "index_postings",
    "The names that have each 3-gram.",
    Column("name", "INTEGER", "A row of `index_names`."),
)
ALIAS_TARGETS = table(
    "alias_targets",
    "Each row of the alias table as given, and whether the knowledge base has its entity.",
    _TITLE,
    Column("is_known", "BOOLEAN", "Whether the title is an entity. If not, the row is a reject."),
)
HELD_OUT = table(
    "held_out",
    "The documents of a training corpus that no linker trains on, so that promotion can score it.",
    DOC_ID,
    key="doc_id",
)
GENERATED = table(
    "generated",
    "The generator's candidates for a training corpus that lists its own.",
    *CANDIDATES.columns[1:],
    key="mention_id rank",
)
SHARED_IDS = table(
    "shared_ids",
    "The inbox's new documents whose id another document has.",
    *REJECTS.select("file", "line"),
)
PEOPLE = table("people", "The titles that are of people.", _TITLE, key="title")
TITLES = table(
    "titles",
    "The titles to map to Wikidata.",
    _TITLE,
    Column("known", "BOOLEAN", "Whether the knowledge base has the title, and not just a corpus."),
    Column("has_alias", "BOOLEAN", "Whether a row of the alias table points to the title."),
    Column("is_id", "BOOLEAN", "Whether it is a vocabulary's own id, and not a wiki's title."),
    key="title",
)
REDIRECTS = table(
    "redirects",
    "The titles and ids that mean another entity, and the ids that must not be respelt as titles.",
    _TITLE,
    ENTITY,
    key="title",
)
PARENTS = table(
    "parents",
    "The parents that the records give each entity.",
    ENTITY,
    Column("parent", "VARCHAR", "The parent's id after redirects. It may be no entity."),
)

# Vectors, training and triples

MENTION_WORD_VECTORS = table(
    "mention_word_vectors",
    "A second set of word vectors, for the words around mentions.",
    *WORD_VECTORS.columns,
    key="word",
)
NAME_ENCODER = table(
    "name_encoder",
    "The name encoder's tokenizer and transformer.",
    Column("part", "VARCHAR", "The name of a setting, or of one of the transformer's weights."),
    Column("text", "VARCHAR", "The setting, as JSON."),
    Column("vector", "FLOAT[]", "The weight, flattened."),
    key="part",
)
NAME_FEATURES = table(
    "name_features",
    "The name encoder's tuned vectors of word pieces and 3-grams.",
    Column("feature", "BIGINT", "A word piece's id, or a 3-gram's key."),
    VECTOR,
    key="feature",
)
NAME_VECTORS = table(
    "name_vectors",
    "The name encoder's vector of each name in the knowledge base.",
    Column("name", "VARCHAR", "An alias, or an entity's own name."),
    VECTOR,
    key="name",
)
CONTEXT_ENCODER = table(
    "context_encoder",
    "The context encoder's vectors of tokens, entities, types and the words of names.",
    Column("feature", "BIGINT", "The feature's kind and a hash of its spelling, as one number."),
    VECTOR,
    key="feature",
)
CURVE = table(
    "curve",
    "A linker's training, by epoch.",
    *TRAINING_CURVES.select("epoch", "loss", "micro_f1", "learning_rate"),
    key="epoch",
)
_ID_AND_NAME = (
    Column("id", "INTEGER", "The number that stands for the name in `edges`."),
    Column("name", "VARCHAR", "The name, as the source spells it."),
)
NODES = table("nodes", "The nodes of a source of triples.", *_ID_AND_NAME)
RELATIONS = table("relations", "The relations of a source of triples.", *_ID_AND_NAME)
EDGES = table(
    "edges",
    "A source's triples, in the file's order.",
    Column("head", "INTEGER", "The number of the triple's subject."),
    Column("relation", "INTEGER", "The number of the triple's relation."),
    Column("tail", "INTEGER", "The number of the triple's object."),
)

# Wikipedia and Wikidata

PAGES = table(
    "pages",
    "A wiki's articles and templates, in the dump's order.",
    Column(
        "namespace", "INTEGER", "The page's namespace: 0 for an article, and 10 for a template."
    ),
    _TITLE,
    Column("is_redirect", "BOOLEAN", "Whether the page is a redirect."),
    Column("target", "VARCHAR", "The title that the page redirects to, if it is a redirect."),
    Column("is_section", "BOOLEAN", "Whether the page redirects into a section."),
    Column("has_switch", "BOOLEAN", "Whether the page has the magic word for disambiguation."),
    Column("templates", "VARCHAR[]", "The templates that a short article uses, as it spells them."),
    Column("text", "VARCHAR", "An article's text, without markup."),
)
_ANCHOR = (
    _TITLE,
    *MENTIONS.select("start_offset", "end_offset"),
    Column("anchor", "VARCHAR", "The link's text."),
)
ANCHORS = table(
    "anchors",
    "The links in `pages`.",
    *_ANCHOR,
    Column("target", "VARCHAR", "The title that the link points to."),
)
WIKI_LINKS = table(
    "page_links",
    "The links in `pages` that lead to an entity.",
    *_ANCHOR,
    ENTITY,
    *ROLES.select("role"),
)
ITEMS = table(
    "items",
    "Wikidata's items, in one language. An item may have several rows.",
    Column("id", "INTEGER", "The number in the item's QID."),
    Column("label", "VARCHAR", "The item's main name."),
    _DESCRIPTION,
    _ALIASES,
    Column("merged_into", "INTEGER", "The number of the item that this one was merged into."),
)
FACTS = table("facts", "Wikidata's triples, by the numbers in their QIDs and PIDs.", *EDGES.columns)
DESCRIBED = table(
    "described",
    "What Wikidata says of each mapped item. Its label is among its aliases.",
    QID,
    Column("current_qid", "VARCHAR", "The item's QID, or that of the item it was merged into."),
    _DESCRIPTION,
    _ALIASES,
    Column("types", "VARCHAR[]", "The QIDs of the item's classes."),
)

DETECTOR = (DETECTOR_WORDS, DETECTOR_CUES, DETECTOR_WEIGHTS)
FROM_LINKS = (LINK_COUNTS, SHORT_NAMES)
INDEX = (INDEX_NAMES, INDEX_GRAMS, INDEX_POSTINGS)
KNOWLEDGE_BASE = (
    ENTITIES,
    REDIRECTS,
    TYPE_NAMES,
    ALIASES,
    POPULARITY,
    *FROM_LINKS,
    TERM_VECTORS,
    LINK_VECTORS,
    WORD_SYNONYMS,
    NAME_WORDS,
    USAGE,
    TRIPLES,
    *DETECTOR,
    *INDEX,
)
"""The tables of the knowledge base, which every model of a project shares."""
