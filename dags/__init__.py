"""Airflow wiring. What the tasks do is in `kgel.airflow.tasks`."""
