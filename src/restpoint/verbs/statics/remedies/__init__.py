"""The verb `remedies`: variants of a market, what each does, and which helps buyers most."""
