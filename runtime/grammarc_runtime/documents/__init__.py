"""Every item of some kind in a document of any length."""
