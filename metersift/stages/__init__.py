"""The steps of the job, as plain functions of a workspace. None of them needs Prefect."""
