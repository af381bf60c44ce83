"""The command line. Commands use lazy imports, so that each loads only the modules that it needs."""
