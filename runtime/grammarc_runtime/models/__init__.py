"""An earlier name of `grammarc_runtime.backends`, kept for the programs that import it."""
