"""Candidate generation: which entities a mention might mean. `registry` names the generators."""
