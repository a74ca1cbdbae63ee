"""The Airflow DAGs of the project that $KGEL_PROJECT names."""

import os

from dags.factory import project_dags

gpu_queue = os.environ.get("KGEL_GPU_QUEUE")
globals().update(project_dags(gpu_queue=gpu_queue, is_paused_upon_creation=False))
