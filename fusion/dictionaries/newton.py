"""Newton's method with conjugate gradients, for atoms that must keep unit length."""

import numpy as np

from fusion.dictionaries.coding import dots, unit_rows
from fusion.dictionaries.objective import Point
from sensors.arrays import Floats

INNER_STEPS = 50
BACKTRACKS, SHRINK, SUFFICIENT = 100, 0.8, 1e-6


def newton_step(point: Point) -> Floats:
    """A dictionary of lower cost, or the same one if there is none along Newton's direction."""
    direction = _direction(point)
    slope = float(np.vdot(point.gradient, direction))
    step = 1.0  # not capped: long steps carry atoms past singular dictionaries
    for _ in range(BACKTRACKS):
        trial = turn(point.dictionary, step * direction)
        if Point(point.objective, trial).cost <= point.cost + SUFFICIENT * step * slope:
            return trial
        step *= SHRINK
    return point.dictionary


def tangent(dictionary: Floats, direction: Floats) -> Floats:
    return direction - dots(dictionary, direction)[:, None] * dictionary


def turn(dictionary: Floats, direction: Floats) -> Floats:
    """Move each atom along the great circle that its tangent points to."""
    angles = np.sqrt(dots(direction, direction))[:, None]
    return unit_rows(dictionary * np.cos(angles) + direction * np.sinc(angles / np.pi))


def curved_hessian(point: Point, direction: Floats) -> Floats:
    """The Hessian on the spheres, whose curvature adds the last term."""
    outward = dots(point.dictionary, point.gradient)[:, None]
    return tangent(point.dictionary, point.hessian(direction)) - outward * direction


def _direction(point: Point) -> Floats:
    residual = -tangent(point.dictionary, point.gradient)
    direction, search, size = np.zeros_like(residual), residual, np.vdot(residual, residual)
    enough = min(0.25, np.sqrt(size)) * size
    for step in range(INNER_STEPS):
        product = curved_hessian(point, search)
        curvature = np.vdot(search, product)
        if curvature <= 0:
            return direction if step else search
        direction = direction + size / curvature * search
        residual = residual - size / curvature * product
        previous, size = size, np.vdot(residual, residual)
        if size <= enough:
            break
        search = residual + size / previous * search
    return direction
