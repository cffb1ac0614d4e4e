"""Large inputs that need no download."""

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image
from scipy.signal import lfilter
from sklearn.datasets import load_sample_images


def photograph(path):
    """1024 x 1024 in colour: the three photographs of scikit-learn and Matplotlib, tiled unscaled."""
    photos = [*load_sample_images().images, np.asarray(Image.open(get_sample_data("grace_hopper.jpg")))]
    tiles = [np.pad(photo, ((0, 99), (0, 0), (0, 0)), "reflect")[:512, -512:] for photo in photos]
    Image.fromarray(np.vstack([np.hstack(tiles[:2]), np.hstack([tiles[2], tiles[0][::-1, ::-1]])])).save(path)


def recording(path):
    """64 sensors that see eight slow sources and their own drift, in 32,768 samples."""
    random = np.random.default_rng(0)
    sources = lfilter([1], [1, -1.9, 0.905], random.standard_normal((72, 32_768)))
    np.save(path, 20 + 0.01 * random.standard_normal((64, 8)) @ sources[:8] + 0.003 * sources[8:])
