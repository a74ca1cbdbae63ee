"""Train the default mention detector on whatever the project has."""

from kgel.stages.artifact_io import corpus_in, knowledge_of, without_held_out
from kgel.stages.job import Job
from modelling.data.corpus import Corpus
from modelling.training.detector.labels import LabelledTexts
from modelling.training.detector.procedure import train_detector
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    knowledge: list[Artifact],
    training: list[Artifact],
    validation: list[Artifact],
    unlabelled: list[Artifact],
    other_pages: Artifact | None,
    first_uses: list[str],
) -> None:
    """Write the lexicon and the weights. The datasets in `first_uses` are labelled as a wiki is."""

    def labelled(corpus: Corpus) -> LabelledTexts:
        datasets = corpus.documents["dataset"].unique().to_pylist()
        return LabelledTexts(corpus, labels_every_use=set(datasets).isdisjoint(first_uses))

    learnt_from = [labelled(without_held_out(artifact)) for artifact in training]
    if other_pages:
        learnt_from.append(LabelledTexts(corpus_in(other_pages), labels_every_use=False))
    documents = (without_held_out(artifact).documents for artifact in unlabelled)
    trained = train_detector(
        knowledge_of(knowledge),
        training=learnt_from,
        validation=[labelled(corpus_in(artifact)) for artifact in validation],
        unlabelled=[text for table in documents for text in table["text"].to_pylist()],
    )
    job.out.write(interim.DETECTOR_WORDS, trained.lexicon.word_table)
    job.out.write(interim.DETECTOR_CUES, trained.lexicon.cue_table)
    job.out.write(interim.DETECTOR_WEIGHTS, trained.scorer.to_table())
    job.notes["threshold"] = trained.scorer.threshold
    if trained.validation_f1 is not None:
        job.notes["validation_f1"] = trained.validation_f1
