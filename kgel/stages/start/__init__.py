"""Stages that take the knowledge base from the exported model that a project starts from."""
