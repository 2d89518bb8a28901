"""Linear equations inside compiled steps, where `numpy.linalg` is not available."""

from restpoint.core.arrays import Array


def solve_in_place(system: Array, size: int) -> None:
    """Solve A x = b, held as `system[:size, :size + 1]` = [A | b]. Leaves x in place of b.

    There is no pivoting, so A must be positive definite or diagonally dominant.
    """
    for pivot in range(size):
        for row in range(pivot + 1, size):
            if system[row, pivot] != 0.0:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot + 1, size + 1):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(size - 1, -1, -1):
        rest = system[row, size]
        for column in range(row + 1, size):
            rest -= system[row, column] * system[column, size]
        system[row, size] = rest / system[row, row]
