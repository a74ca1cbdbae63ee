"""Score a packaged model for promotion. Its candidates come from its own knowledge base."""

import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge.resolver import resolve
from kgel.stages.artifact_io import corpus_in
from kgel.stages.job import Job
from kgel.stages.linking.plain_text import without_lists
from kgel_common.devices import pick_device
from modelling import model_files
from modelling.candidates.lists import with_candidates
from modelling.data.columns import with_columns
from modelling.data.corpus import Corpus
from modelling.evaluation import metrics
from modelling.knowledge.store import KnowledgeStore
from warehouse.schema import scores as score_tables
from warehouse.store.artifacts import Artifact


def build(job: Job, package: Artifact, corpora: Artifact, uses_lists: bool) -> None:
    """Count the right answers. Without `uses_lists`, a corpus's own candidates are ignored.

    That is how the model fares on users' texts, which have none.
    """
    job.device = pick_device(job.wanted_device)
    model = model_files.load(package.path, job.device)
    gathered = corpus_in(corpora)
    correct = 0
    for dataset in gathered.mentions["dataset"].unique():
        corpus = _one_dataset(gathered, dataset)
        corpus = _with_own_lists(corpus, model.knowledge) if uses_lists else without_lists(corpus)
        corpus = with_candidates(corpus, model.generator)
        correct += int(metrics.is_correct(corpus, model.linker.predict(corpus)).sum())
    job.out.write(score_tables.GATE_SCORES, {"mentions": [len(gathered)], "correct": [correct]})
    job.notes["accuracy"] = correct / len(gathered)


def _one_dataset(gathered: Corpus, dataset: pa.Scalar) -> Corpus:
    is_in_dataset = pc.field("dataset") == dataset
    tables = (gathered.documents, gathered.mentions, gathered.candidates)
    return Corpus(*(table.filter(is_in_dataset) for table in tables))


def _with_own_lists(corpus: Corpus, knowledge: KnowledgeStore) -> Corpus:
    """Return the corpus with its candidates resolved as the model would a request's."""
    titles = corpus.candidates["entity"]
    entities = resolve(titles, knowledge.redirects(titles))
    return Corpus(
        corpus.documents, corpus.mentions, with_columns(corpus.candidates, entity=entities)
    )
