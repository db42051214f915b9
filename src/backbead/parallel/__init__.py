"""One `map` that runs serially, in processes or on a Dask cluster."""
