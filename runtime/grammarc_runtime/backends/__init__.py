"""Adapters that make a torch model a back end. `grammarc_runtime.capabilities` says what a back end can do."""
