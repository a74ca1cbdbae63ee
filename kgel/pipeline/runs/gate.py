"""Compare models as they would go live: each with its own knowledge base, on the same texts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from kgel.config.loading import thaw
from kgel.pipeline.plan import base_stages
from kgel.pipeline.plan.helpers import links_on_gpu
from kgel.pipeline.runs.cache import claim_intact
from kgel.pipeline.runs.inheritance import Results
from kgel.pipeline.runs.lineage import upstream_of
from kgel.pipeline.runs.run import Run
from kgel.pipeline.stage import Stage
from modelling.components import ComponentConfig
from modelling.evaluation.labelling import Labelling
from warehouse.runs.events import CurrentStage, Decision, StageRecord, StageResult
from warehouse.schema import interim
from warehouse.schema import scores as score_tables

if TYPE_CHECKING:
    from modelling.model_files import Card

Role = Literal["default", "refreshed", "challenger", "fallback"]
"""What a package is to one decision. The stages that build and score it are named by this."""
ROUNDING = 1e-12
"""A drop of exactly the tolerance passes, however the subtraction rounds."""
CORPUS_KINDS = ("corpus", "wiki_corpus")
"""The kinds of stage that give a corpus's documents, before they have candidates."""
TRAINING_DATA_KINDS = ("candidates", "self_label")
"""Those that give them labels and candidates, which is how a linker reads them."""


@dataclass(frozen=True)
class Package:
    """A model's weights joined with a knowledge base, and where each came from."""

    role: Role
    model: str
    model_run_id: str
    """The run that the weights are from."""
    stage: str
    """The stage that joined them with this knowledge base."""
    result: StageResult

    @classmethod
    def of_default(cls, default: Decision) -> Package:
        """Return the package that a decision made the default."""
        return cls("default", default.model, default.model_run_id, default.stage, default.result)

    @property
    def artifact(self) -> str:
        """The id of its artifact."""
        return self.result["artifact"]

    def decision(self, decision: str, reason: str, **fields: Any) -> Decision:
        """Return a decision after which this package is the default."""
        return Decision(
            decision,
            reason,
            model=self.model,
            model_run_id=self.model_run_id,
            stage_run_id=self.result["run_id"],
            stage=self.stage,
            artifact=self.artifact,
            **fields,
        )


class PairedScores(NamedTuple):
    """The scores of a new package and of an old one, by one measure."""

    measure: str
    new: float
    old: float


@dataclass(frozen=True)
class Verdict:
    """How a new package compares with an old one. The scores are None if there are no labels."""

    is_worse: bool
    detail: str
    new_score: float | None = None
    old_score: float | None = None


class Gate:
    """Builds and scores packages, as stages of a run.

    `published` is what the views show once the run has published, and `default` is the default
    model until then.
    """

    def __init__(
        self, run: Run, published: Mapping[str, CurrentStage], default: Package | None
    ) -> None:
        self.run = run
        self.published = published
        self.default = default
        # A later run than this one may have published the knowledge base, with other settings.
        self.project = thaw(run.journal.run(published["entities"]["run_id"]).settings)
        self._scores: dict[tuple[str, bool], float] = {}
        self._plain_scores: dict[str, dict[str, float]] = {}

    # Building

    def with_new_knowledge(self, package: Package, role: Role) -> Package:
        """Return the package's weights with the knowledge base that the views show."""
        knowledge = {name: self.published[name] for name in self._knowledge_stages}
        return self._refreshed(package, role, knowledge)

    def with_knowledge_of(self, package: Package, other: Package, role: Role) -> Package:
        """Return the package's weights with another package's knowledge base."""
        # Both may come from stages of one name, so the other's is set apart.
        return self._refreshed(package, role, {f"{other.stage} of the {other.role}": other.result})

    def _refreshed(self, package: Package, role: Role, knowledge: Results) -> Package:
        wanted = self._knowledge_hashes(*(result["artifact"] for result in knowledge.values()))
        if self._knowledge_hashes(package.artifact) == wanted:
            return replace(package, role=role)
        stage = _promotion_stage(
            "refresh",
            "refresh_default" if role == "refreshed" else f"refresh_{role}",
            "Join a model's weights with another knowledge base.",
            inputs={"package": package.stage, "knowledge": list(knowledge)},
        )
        self.run.execute(stage, inputs={**knowledge, package.stage: package.result})
        return replace(package, role=role, stage=stage.name, result=self.run.result(stage.name))

    @property
    def _knowledge_stages(self) -> list[str]:
        return [name for name in base_stages(self.project) if name in self.published]

    def _knowledge_hashes(self, *artifact_ids: str) -> dict[str, str]:
        """Return the hash of each file of the knowledge base in these artifacts."""
        hashes = {}
        for artifact_id in artifact_ids:
            files = claim_intact(self.run.workspace, "the knowledge base", artifact_id).files
            for table in interim.KNOWLEDGE_BASE:
                if table.file in files:
                    hashes[table.file] = files[table.file]["sha256"]
        return hashes

    # Scoring

    def compare(self, new: Package, old: Package) -> Verdict:
        """Score both by one measure after another, until the new one is worse by any."""
        if not self._has_labels:
            return Verdict(False, "there is no validation or training corpus to score it on")
        passed = []
        for scores in self._paired_scores(new, old):
            if scores.new < scores.old - self._tolerance - ROUNDING:
                return self._verdict([scores], is_worse=True)
            passed.append(scores)
        return self._verdict(passed, is_worse=False)

    def _paired_scores(self, new: Package, old: Package) -> Iterator[PairedScores]:
        """Yield the accuracy; that with no lists, if they would find others; and plain text's."""
        yield PairedScores("accuracy", self._accuracy(new, True), self._accuracy(old, True))
        differ = self._source_of_candidates(new) != self._source_of_candidates(old)
        if differ and self._corpus.notes["listed_mentions"]:
            measure = "accuracy with candidates from the aliases"
            yield PairedScores(measure, self._accuracy(new, False), self._accuracy(old, False))
        # Where any score is accepted, even a default whose detector no longer loads can go.
        if self._tolerance < 1:
            of_old = self._plain_text_scores(old)
            for metric, value in self._plain_text_scores(new).items():
                yield PairedScores(f"{metric} from plain text", value, of_old[metric])

    def score(self, package: Package) -> float | None:
        """Return a package's accuracy, or None if there are no labels."""
        return self._accuracy(package, uses_lists=True) if self._has_labels else None

    def _accuracy(self, package: Package, uses_lists: bool) -> float:
        """Score a package, once. Without `uses_lists`, all candidates come from its aliases."""
        if (package.artifact, uses_lists) not in self._scores:
            stage = _promotion_stage(
                "gate_score",
                f"gate_{package.role}" if uses_lists else f"gate_{package.role}_by_aliases",
                "Score a model for promotion.",
                inputs={"package": package.stage, "corpora": self._corpus.stage},
                settings={"uses_lists": uses_lists},
                components=self._card(package).ranking_classes,
                uses_gpu=self._uses_gpu,
            )
            self.run.execute(stage, inputs={package.stage: package.result})
            [row] = self.run.artifact(stage.name).read(score_tables.GATE_SCORES).to_pylist()
            self._scores[package.artifact, uses_lists] = row["correct"] / row["mentions"]
        return self._scores[package.artifact, uses_lists]

    def _plain_text_scores(self, package: Package) -> dict[str, float]:
        """Score a package from plain text, once, by the main metric of each kind of corpus."""
        if package.artifact not in self._plain_scores:
            card = self._card(package)
            stage = _promotion_stage(
                "gate_plain_text",
                f"gate_{package.role}_plain_text",
                "Score a model for promotion, from plain text.",
                inputs={"package": package.stage, "corpora": self._corpus.stage},
                settings={"labellings": self._labellings},
                components=(*card.ranking_classes, *card.mentions.classes),
                uses_gpu=self._uses_gpu,
            )
            self.run.execute(stage, inputs={package.stage: package.result})
            rows = self.run.artifact(stage.name).read(score_tables.GATE_PLAIN_TEXT_SCORES)
            scores = {row["metric"]: row["value"] for row in rows.to_pylist()}
            self._plain_scores[package.artifact] = scores
        return self._plain_scores[package.artifact]

    def _source_of_candidates(self, package: Package) -> tuple[ComponentConfig, dict[str, str]]:
        """Return what decides a package's own candidates: its generator and its knowledge base."""
        return self._card(package).candidates, self._knowledge_hashes(package.artifact)

    def _card(self, package: Package) -> Card:
        from modelling.model_files import read_card  # Slow to import, and the inbox never asks.

        return read_card(self.run.workspace.artifacts / package.artifact)

    @property
    def _uses_gpu(self) -> bool:
        """The project's own model decides, since a task's queue is fixed before the gate opens."""
        return links_on_gpu(self.run.project, self.run.project.challenger)

    @property
    def _tolerance(self) -> float:
        return self.run.project.promotion.tolerance

    def _verdict(self, measures: list[PairedScores], is_worse: bool) -> Verdict:
        """Return a verdict that names all these measures, and has the scores of the first."""
        where = "validation" if self.project.corpora_for("validation") else "training documents"
        outcome = "worse by more than" if is_worse else "no worse, within"
        scores = ", and ".join(
            f"{new:.4f} in {measure} against the default's {old:.4f}"
            for measure, new, old in measures
        )
        detail = f"it scores {scores}, on {where}: {outcome} {self._tolerance:g}"
        return Verdict(is_worse, detail, measures[0].new, measures[0].old)

    # The mentions to score on

    @property
    def _has_labels(self) -> bool:
        has_corpora = self._labelled or self._unlabelled
        return bool(has_corpora and self._corpus.notes["mentions"])

    @cached_property
    def _labelled(self) -> dict[str, str]:
        """By dataset, the stage that read each labelled corpus to score on."""
        return self._corpus_stages("train", "validation")

    @cached_property
    def _unlabelled(self) -> dict[str, str]:
        """The same for those that are to label themselves."""
        return self._corpus_stages("unlabelled")

    @property
    def _labellings(self) -> list[Labelling]:
        """How fully each gathered corpus is labelled. Self-labels are only the plainest names."""
        labellings = [self.project.labels_of(dataset) for dataset in self._labelled]
        for _ in self._unlabelled:
            labellings.append("some")
        return labellings

    def _corpus_stages(self, *roles: str) -> dict[str, str]:
        """Return the published stage that read each of promotion's corpora with these roles."""
        by_dataset = {
            stage["dataset"]: name
            for name, stage in self.published.items()
            if stage["kind"] in CORPUS_KINDS
        }
        return {
            dataset: by_dataset[dataset]
            for dataset in self.project.corpora_for(*roles)
            if dataset in by_dataset and dataset in self.project.promotion_corpora
        }

    @cached_property
    def _corpus(self) -> StageRecord:
        """The attempt that gathered the mentions to score on. The first use executes it."""
        unlabelled = list(self._unlabelled.values())
        default = self.default if unlabelled else None
        stage = _promotion_stage(
            "gate_corpus",
            "gate_corpus",
            "Gather the mentions that promotion scores on.",
            inputs={
                "labelled": list(self._labelled.values()),
                "unlabelled": unlabelled,
                "resolver": self.project.resolver,
                "knowledge": self._knowledge_stages if unlabelled else [],
                "default": default.stage if default else None,
            },
            settings={"on_held_out": not self._has_default_seen_all()},
            components=self._card(default).ranking_classes if default else (),
        )
        inputs: dict[str, StageResult] = dict(self.published)
        if default:
            inputs[default.stage] = default.result
        return self.run.execute(stage, inputs=inputs)

    def _has_default_seen_all(self) -> bool:
        """Return whether the default was trained with no document held out.

        It would then beat any new model on the held-out ones, just by having seen them.
        """
        if not self.default or self.project.corpora_for("validation"):
            return False
        training = [
            (attempt.run_id, attempt.stage)
            for attempt in self.run.journal.attempts(self.default.model_run_id)
            if attempt.kind == "train" and attempt.model_label == self.default.model
        ]
        upstream = upstream_of(self.run.journal, training).values()
        is_trained = any(attempt.kind in TRAINING_DATA_KINDS for attempt in upstream)
        return is_trained and not any("documents_held_out" in attempt.notes for attempt in upstream)


def _promotion_stage(kind: str, name: str, doc: str, **fields: Any) -> Stage:
    """Return a stage that is in no plan, since the gate adds it to a run as it needs it."""
    return Stage(kind, name, "linking", doc, is_for_promotion=True, **fields)
