"""The Airflow DAGs of the project that $KGEL_PROJECT names."""

from dags.factory import project_dags

globals().update(project_dags())
