"""Run `airflow tasks test` with the arguments given, and exit with a status that says how it went.

`kgel airflow` has made a database for this trial alone, in the folder $KGEL_TRIAL_FOLDER.
"""

import os
import shutil
import sys

from airflow.__main__ import main

from dags.factory import trial_replies

RETRYABLE_STATUS = 1
USER_ERROR_STATUS = 2
"""The statuses with which every command of kgel's ends after such faults."""

if __name__ == "__main__":
    sys.argv[0] = "airflow"
    try:
        main()
    finally:
        shutil.rmtree(os.environ["KGEL_TRIAL_FOLDER"], ignore_errors=True)
    reply = trial_replies[-1] if trial_replies else {"error": "the task did not run to its end"}
    if "error" in reply:
        print(f"kgel: {reply['error']}", file=sys.stderr)
        sys.exit(RETRYABLE_STATUS if reply.get("is_retryable", True) else USER_ERROR_STATUS)
