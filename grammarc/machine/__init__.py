"""A compiled grammar as flat tables, and Earley's closure over them."""
