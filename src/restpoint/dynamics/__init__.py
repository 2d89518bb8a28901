"""Vector fields on a box: rest points, spectra and flows. Knows no games."""
