"""Where a job's runs are played: on threads, a GPU or a Dask cluster."""
