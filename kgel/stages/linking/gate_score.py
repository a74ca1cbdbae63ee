"""Score a packaged model for promotion. Its candidates come from its own knowledge base."""

from etl.knowledge.resolver import resolve
from kgel.stages.job import Job
from kgel.stages.linking.gate_corpus import corpora_in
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
    model = model_files.load(package.path, job.wanted_device)
    job.device = model.linker.device
    mentions = 0
    correct = 0
    for corpus in corpora_in(corpora).values():
        corpus = _with_own_lists(corpus, model.knowledge) if uses_lists else corpus.unlisted()
        corpus = with_candidates(corpus, model.generator)
        mentions += len(corpus)
        correct += int(metrics.is_correct(corpus, model.linker.predict(corpus)).sum())
    job.out.write(score_tables.GATE_SCORES, {"mentions": [mentions], "correct": [correct]})
    job.notes["accuracy"] = correct / mentions


def _with_own_lists(corpus: Corpus, knowledge: KnowledgeStore) -> Corpus:
    """Return the corpus with its candidates resolved as the model would a request's."""
    titles = corpus.candidates["entity"]
    entities = resolve(titles, knowledge.redirects(titles))
    return Corpus(
        corpus.documents, corpus.mentions, with_columns(corpus.candidates, entity=entities)
    )
