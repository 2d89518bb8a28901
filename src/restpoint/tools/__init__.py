"""The functions that only Python offers, which take no whole study or save no results."""
