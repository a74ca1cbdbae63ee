"""kgel's side of the DAGs. It does not import Airflow."""
