"""The tables that only pass from one stage to the next."""

from warehouse.schema.declaration import Column, table
from warehouse.schema.tables import (
    ALIASES,
    DOC_ID,
    ENTITIES,
    ENTITY,
    MENTIONS,
    PRIOR,
    QID,
    REJECTS,
    ROLES,
    TRAINING_CURVES,
    WORD_VECTORS,
)

_TITLE = Column("title", "VARCHAR", "A title before redirects.")
RECORDS = table(
    "records",
    "Entity records as read.",
    _TITLE,
    QID,
    *ENTITIES.columns[3:],
    Column("id", "VARCHAR", "The title as it was spelt, if the record has a name."),
    Column("aliases", "VARCHAR[]", "Its other names."),
)
TYPE_NAMES = table(
    "type_names",
    "The words for each type of NIL mention.",
    Column("type", "VARCHAR", "As labels spell it."),
    Column("name", "VARCHAR", "As a text would."),
    key="type",
)
USAGE = table(
    "usage",
    "How the training corpora use each name. The empty name sums them all up.",
    Column("name", "VARCHAR", "As spelt."),
    Column("found", "BIGINT", "Documents that hold it."),
    Column("marked", "BIGINT", "Documents that have it as a mention."),
    Column("uses", "BIGINT", "Its mentions."),
    Column("nil", "BIGINT", "Those that are NIL."),
    Column("nil_type", "VARCHAR", "Their commonest type."),
    key="name",
)
NAMES = table(
    "names",
    "The alias table as read.",
    ALIASES.columns[0],
    _TITLE,
    PRIOR,
    Column("count", "DOUBLE", "How often the name links to the title, if no prior is given."),
    Column("line", "BIGINT", "Its line in the file. Null for a wiki's."),
)
ALIAS_TARGETS = table(
    "alias_targets",
    "Each row of the alias table as given, and whether the knowledge base has its entity.",
    _TITLE,
    Column("is_known", "BOOLEAN", "If not, the row is a reject."),
)
HELD_OUT = table(
    "held_out",
    "The documents of a training corpus that no linker trains on, so that promotion can score it.",
    DOC_ID,
    key="doc_id",
)
SHARED_IDS = table(
    "shared_ids", "The inbox's new documents whose id another document has.", *REJECTS.columns[:2]
)
GATE_SCORES = table(
    "gate_scores",
    "How a model did on the mentions that promotion scores it on.",
    Column("mentions", "BIGINT", "How many there are."),
    Column("correct", "BIGINT", "How many it got right."),
)
PEOPLE = table("people", "Titles of people.", _TITLE, key="title")
TITLES = table(
    "titles",
    "The titles to map.",
    _TITLE,
    Column("known", "BOOLEAN", "In the knowledge base, and not just a label or a test candidate."),
    Column("has_alias", "BOOLEAN", "Whether a row of the alias table points to it."),
    key="title",
)
REDIRECTS = table("redirects", "Titles that mean another entity.", _TITLE, ENTITY, key="title")
MENTION_WORD_VECTORS = table(
    "mention_word_vectors", "A second table of words.", *WORD_VECTORS.columns, key="word"
)
CURVE = table("curve", "A linker's training.", *TRAINING_CURVES.columns[2:], key="epoch")
_ID_AND_NAME = Column("id", "INTEGER", "Its number in `edges`."), Column("name", "VARCHAR", "")
NODES = table("nodes", "The nodes of a source of triples.", *_ID_AND_NAME)
RELATIONS = table("relations", "The relations of a source of triples.", *_ID_AND_NAME)
EDGES = table(
    "edges",
    "A source's triples, in the file's order.",
    *(Column(name, "INTEGER", "An id.") for name in ("head", "relation", "tail")),
)

PAGES = table(
    "pages",
    "A wiki's articles and templates, in the dump's order.",
    Column("namespace", "INTEGER", "0 for an article, and 10 for a template."),
    _TITLE,
    Column("is_redirect", "BOOLEAN", ""),
    Column("target", "VARCHAR", "A redirect's."),
    Column("is_section", "BOOLEAN", "Whether it redirects into a section."),
    Column("has_switch", "BOOLEAN", "Whether it sets the switch that marks disambiguation."),
    Column("templates", "VARCHAR[]", "Those that a short article uses, as it spells them."),
    Column("text", "VARCHAR", "An article's, without markup."),
)
_ANCHOR = _TITLE, *MENTIONS.columns[3:5], Column("anchor", "VARCHAR", "The link's text.")
ANCHORS = table(
    "anchors", "The links in `pages`.", *_ANCHOR, Column("target", "VARCHAR", "A title.")
)
WIKI_LINKS = table(
    "page_links", "Those that lead to an entity.", *_ANCHOR, ENTITY, ROLES.columns[1]
)
_ABOUT = Column("description", "VARCHAR", ""), Column("aliases", "VARCHAR[]", "")
ITEMS = table(
    "items",
    "Wikidata's items, in one language. An item may have several rows.",
    Column("id", "INTEGER", "The number in its QID."),
    Column("label", "VARCHAR", ""),
    *_ABOUT,
    Column("merged_into", "INTEGER", "The item that it now is."),
)
FACTS = table("facts", "Wikidata's triples, by the numbers in their QIDs and PIDs.", *EDGES.columns)
DESCRIBED = table(
    "described",
    "What Wikidata says of each mapped item. Its label is among its aliases.",
    QID,
    Column("current_qid", "VARCHAR", "The same, unless the item was merged into another."),
    *_ABOUT,
    Column("types", "VARCHAR[]", "The QIDs of its classes."),
)
