"""From a syntax tree to the machines that the engine searches."""
