"""The datasets that are particular to markets on a grid."""
