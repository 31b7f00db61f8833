"""The `.cfg` language, and the parts of it that other readers share: regexes, classes and `%ignore`."""
