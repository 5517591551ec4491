import gc

# A full collection walks all that was imported, which slows each start and stalls whichever request is running.
gc.set_threshold(50_000, 20, 100)
