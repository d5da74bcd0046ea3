"""The definitions, in the plainest NumPy: the answers that the program is tested against."""

from collections import Counter

import numpy as np


def interatomic_distances(molecule):
    return np.linalg.norm(molecule.positions[:, None] - molecule.positions[None], axis=-1)


def unsorted_coulomb_matrix(molecule):
    charges = molecule.numbers.astype(float)
    matrix = np.outer(charges, charges) / (interatomic_distances(molecule) + np.eye(len(charges)))
    np.fill_diagonal(matrix, 0.5 * charges**2.4)
    return matrix


def padded(values, length):
    return np.pad(values, (0, length - len(values)))


def coulomb(molecules):
    """Sorted by falling row norm; the lower triangle, row by row, padded to the largest."""
    size = max(len(molecule.numbers) for molecule in molecules)
    rows = []
    for matrix in map(unsorted_coulomb_matrix, molecules):
        order = np.argsort(-np.linalg.norm(matrix, axis=1), kind="stable")
        triangle = matrix[np.ix_(order, order)][np.tril_indices(len(order))]
        rows.append(padded(triangle, size * (size + 1) // 2))
    return np.array(rows)


def bag_sizes(molecules):
    """The largest count of each element, in the order of the bags."""
    most = Counter()
    for molecule in molecules:
        most |= Counter(molecule.numbers.tolist())
    return dict(sorted(most.items(), key=lambda item: (item[1], item[0])))


def bag_of_bonds(molecules):
    """For each element: its atoms, its own pairs, then its pairs with each later element."""
    most = bag_sizes(molecules)
    elements = list(most)

    def bags(molecule):
        matrix = unsorted_coulomb_matrix(molecule)
        for place, first in enumerate(elements):
            rows = matrix[molecule.numbers == first]
            own = rows[:, molecule.numbers == first]
            yield np.diag(own), most[first]
            yield own[np.tril_indices(len(own), -1)], most[first] * (most[first] - 1) // 2
            for second in elements[place + 1 :]:
                yield rows[:, molecule.numbers == second].ravel(), most[first] * most[second]

    return np.array(
        [
            np.concatenate([padded(np.sort(bag)[::-1], length) for bag, length in bags(molecule)])
            for molecule in molecules
        ]
    )


def inverse_distances(molecules):
    below = np.tril_indices(len(molecules[0].numbers), -1)
    return np.array([1 / interatomic_distances(molecule)[below] for molecule in molecules])


REPRESENTATIONS = {"coulomb": coulomb, "bob": bag_of_bonds, "inverse-distance": inverse_distances}


def represent(name, molecules):
    return np.hstack([REPRESENTATIONS[part](molecules) for part in name.split("+")])


RADIAL_FUNCTIONS = {
    "gaussian": lambda s: np.exp(-(s**2) / 2),
    "laplacian": lambda s: np.exp(-s),
    "matern32": lambda s: (1 + 3**0.5 * s) * np.exp(-(3**0.5) * s),
    "matern52": lambda s: (1 + 5**0.5 * s + 5 * s**2 / 3) * np.exp(-(5**0.5) * s),
}
KERNELS = list(RADIAL_FUNCTIONS)


def distances(kernel, a, b):
    order = 1 if kernel == "laplacian" else 2
    return np.array([np.linalg.norm(b - row, ord=order, axis=1) for row in a])


def kernel_matrix(kernel, sigma, a, b):
    return RADIAL_FUNCTIONS[kernel](distances(kernel, a, b) / sigma)


def standardized(x, test_x):
    deviation = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
    return (x - x.mean(axis=0)) / deviation, (test_x - x.mean(axis=0)) / deviation


def compositions(molecules):
    return np.array([np.bincount(molecule.numbers, minlength=20) for molecule in molecules])


def linear_baseline(terms, y, test_terms, weights):
    """Weighted least squares: its values for the training and for the test samples."""
    root = np.sqrt(weights)
    coefficients = np.linalg.lstsq(terms * root[:, None], y * root, rcond=None)[0]
    return terms @ coefficients, test_terms @ coefficients


def ridge_predictions(kernel, sigma, regularization, x, y, test_x):
    """`regularization` is one number, or one for each sample."""
    matrix = kernel_matrix(kernel, sigma, x, x) + np.eye(len(x)) * regularization
    return kernel_matrix(kernel, sigma, test_x, x) @ np.linalg.solve(matrix, y)


def errors(predicted, wanted):
    misses = np.abs(predicted - wanted)
    return {"mae": misses.mean(), "rmse": np.sqrt((misses**2).mean()), "max_error": misses.max()}
