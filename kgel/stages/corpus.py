"""Read a corpus, with its titles as it spells them."""

from etl.corpora.documents import as_tables
from etl.corpora.formats import read_corpus
from etl.requests import read_unlabelled
from etl.titles import respell
from kgel.job import Job
from kgel.settings import Corpus
from warehouse import tables as t


def build(job: Job, corpus: Corpus, labelled: bool) -> None:
    options = corpus.candidates, corpus.select, corpus.member, corpus.keep_nil
    documents, mentions, candidates = as_tables(
        read_corpus(corpus.path, job.intake, *options) if labelled else read_unlabelled(corpus.path)
    )
    job.out.write(t.DOCUMENTS, documents, dataset="")
    job.out.write(t.MENTIONS, mentions, dataset="", gold=respell(mentions["gold"]))
    job.out.write(t.CANDIDATES, candidates, dataset="", entity=respell(candidates["entity"]))
