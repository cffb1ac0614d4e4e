"""The built-in allocation policies, for use in your own."""

from csnet.planning.policies import Adaptive, corner, equal, optimal

__all__ = ["Adaptive", "corner", "equal", "optimal"]
