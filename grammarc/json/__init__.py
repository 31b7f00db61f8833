"""All that recovery knows of JSON: finding it in a text, doubting a mending, and fitting it to its schema."""
