"""Fits, checks and predictions on a Dask frame. Nothing imports this until it meets one."""
