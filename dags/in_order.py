"""Run the project's DAGs one after another in this process, with no scheduler."""

import sys

from airflow.sdk import DAG

from dags import project

if __name__ == "__main__":
    dags = [value for value in vars(project).values() if isinstance(value, DAG)]
    for dag in dags:
        if dag.test().state != "success":
            sys.exit(1)
