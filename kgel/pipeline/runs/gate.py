"""Compare models as they would go live: each with its own knowledge base, on the same mentions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from kgel.config.loading import thaw
from kgel.pipeline.plan import base_stages
from kgel.pipeline.runs.builder import whole
from kgel.pipeline.runs.lineage import upstream_of
from kgel.pipeline.runs.run import Run
from kgel.pipeline.stage import Stage
from kgel.stages.artifact_io import BASE
from warehouse.runs.events import Decision, StageRecord
from warehouse.schema import interim

Results = Mapping[str, Mapping[str, Any]]
"""By stage, a `run_id` and an `artifact`."""
ROUNDING = 1e-12
"""A drop of exactly the tolerance passes, however the subtraction rounds."""


@dataclass(frozen=True)
class Package:
    """A model's weights joined with a knowledge base, and where each came from."""

    role: str
    """What it is to this decision, which names its stages: default, refreshed or challenger."""
    model: str
    model_run_id: str
    stage_run_id: str
    stage: str
    artifact: str

    @classmethod
    def of_default(cls, default: Decision) -> "Package":
        """Return the package that a decision made the default."""
        source = default.stage_run_id, default.stage, default.artifact
        return cls("default", default.model, default.model_run_id, *source)

    @property
    def as_input(self) -> Results:
        return {self.stage: {"run_id": self.stage_run_id, "artifact": self.artifact}}

    def decision(self, decision: str, reason: str, **facts: Any) -> Decision:
        """Return a decision after which this package is the default."""
        source = self.stage_run_id, self.stage, self.artifact
        return Decision(decision, reason, self.model, self.model_run_id, *source, **facts)


@dataclass(frozen=True)
class Verdict:
    """How a new package compares with an old one. The scores are None if there are no labels."""

    is_worse: bool
    detail: str
    new_score: float | None = None
    old_score: float | None = None


class Gate:
    """Builds and scores packages, as stages of a run."""

    def __init__(self, run: Run, shown: Results, default: Package | None) -> None:
        """`shown` is what the views show once the run has published."""
        self.run = run
        self.shown = shown
        self.default = default
        # A later run than this one may have published the knowledge base, with other settings.
        self.project = thaw(run.records.run(shown["entities"]["run_id"]).settings)
        self._scores: dict[tuple[str, bool], float] = {}

    def with_new_knowledge(self, package: Package, role: str) -> Package:
        """Return the package's weights with the knowledge base that the views show."""
        knowledge = {name: self.shown[name] for name in self._knowledge_stages}
        return self._refreshed(package, role, knowledge)

    def with_knowledge_of(self, package: Package, other: Package, role: str) -> Package:
        """Return the package's weights with another package's knowledge base."""
        # Both may be named package_best, so the other's stage is set apart.
        source = {f"{other.stage} of the {other.role}": other.as_input[other.stage]}
        return self._refreshed(package, role, source)

    def compare(self, new: Package, old: Package) -> Verdict:
        """Score both. Where their aliases differ, also score them with no lists of candidates."""
        if not self._has_labels:
            return Verdict(False, "there is no validation or training corpus to score it on")
        verdict = self._verdict(new, old, uses_lists=True)
        differ = self._knowledge(new.artifact) != self._knowledge(old.artifact)
        if differ and self._corpus.notes["listed_mentions"] and not verdict.is_worse:
            by_aliases = self._verdict(new, old, uses_lists=False)
            return by_aliases if by_aliases.is_worse else verdict
        return verdict

    def score(self, package: Package, uses_lists: bool = True) -> float | None:
        """Return a package's accuracy, or None if there are no labels."""
        if not self._has_labels:
            return None
        if (package.artifact, uses_lists) not in self._scores:
            stage = Stage(
                "gate_score",
                f"gate_{package.role}" if uses_lists else f"gate_{package.role}_by_aliases",
                "linking",
                "Score a model for promotion.",
                inputs={"package": package.stage, "corpora": self._corpus.stage},
                settings={"uses_lists": uses_lists},
            )
            self.run.execute(stage, given=package.as_input)
            [row] = self.run.artifact(stage.name).read(interim.GATE_SCORES).to_pylist()
            self._scores[package.artifact, uses_lists] = row["correct"] / row["mentions"]
        return self._scores[package.artifact, uses_lists]

    def _verdict(self, new: Package, old: Package, uses_lists: bool) -> Verdict:
        new_score = self.score(new, uses_lists)
        old_score = self.score(old, uses_lists)
        assert new_score is not None and old_score is not None
        tolerance = self.run.project.promotion.tolerance
        is_worse = new_score < old_score - tolerance - ROUNDING
        where = "validation" if self.project.corpora_for("validation") else "training documents"
        how = "" if uses_lists else " with candidates from the aliases"
        outcome = "worse by more than" if is_worse else "no worse, within"
        detail = (
            f"it scores {new_score:.4f} on {where}{how}, against the default's {old_score:.4f}: "
            f"{outcome} {tolerance:g}"
        )
        return Verdict(is_worse, detail, new_score, old_score)

    @property
    def _has_labels(self) -> bool:
        return bool(self._corpus_stages and self._corpus.notes["mentions"])

    @property
    def _corpus_stages(self) -> list[str]:
        names = (f"corpus_{name}" for name in self.project.promotion_corpora)
        return [name for name in names if name in self.shown]

    @property
    def _knowledge_stages(self) -> list[str]:
        return [name for name in base_stages(self.project) if name in self.shown]

    @cached_property
    def _corpus(self) -> StageRecord:
        texts = {f"corpus_{name}" for name in self.project.corpora_for("unlabelled")}
        unlabelled = [name for name in self._corpus_stages if name in texts]
        knowledge = self._knowledge_stages
        default = self.default if unlabelled else None
        has_mappings = self.project.wiki or self.project.mapping.has_source
        stage = Stage(
            "gate_corpus",
            "gate_corpus",
            "linking",
            "Gather the mentions that promotion scores on.",
            inputs={
                "labelled": [name for name in self._corpus_stages if name not in texts],
                "unlabelled": unlabelled,
                "resolver": "mappings" if has_mappings else "entities",
                "knowledge": knowledge if unlabelled else [],
                "default": default.stage if default else None,
            },
            settings={"on_held_out": not self._has_default_seen_all()},
        )
        return self.run.execute(
            stage, given={**self.shown, **(default.as_input if default else {})}
        )

    def _has_default_seen_all(self) -> bool:
        """Return whether the default was trained with no document held out.

        It would then beat any new model on the held-out ones, just by having seen them.
        """
        if not self.default or self.project.corpora_for("validation"):
            return False
        trained = self.default.model_run_id, f"train_{self.default.model}"
        stages = upstream_of(self.run.records, [trained]).values()
        is_trained = any(record.stage.startswith("candidates_") for record in stages)
        return is_trained and not any("documents_held_out" in record.notes for record in stages)

    def _refreshed(self, package: Package, role: str, sources: Results) -> Package:
        wanted = self._knowledge(*(source["artifact"] for source in sources.values()))
        if self._knowledge(package.artifact) == wanted:
            return replace(package, role=role)
        stage = Stage(
            "refresh",
            "refresh_default" if role == "refreshed" else f"refresh_{role}",
            "linking",
            "Join a model's weights with another knowledge base.",
            inputs={"package": package.stage, "knowledge": list(sources)},
        )
        artifact = self.run.execute(stage, given={**sources, **package.as_input}).artifact
        assert artifact
        return replace(
            package, role=role, stage_run_id=self.run.id, stage=stage.name, artifact=artifact
        )

    def _knowledge(self, *artifacts: str) -> dict[str, str]:
        """Return the hash of each file of the knowledge base in these artifacts."""
        found = (whole(self.run.workspace, "the knowledge base", name).files for name in artifacts)
        return {
            table.file: files[table.file]["sha256"]
            for files in found
            for table in BASE
            if table.file in files
        }
