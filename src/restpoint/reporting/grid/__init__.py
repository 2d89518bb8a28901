"""The readings and figures that are particular to markets on a grid."""
