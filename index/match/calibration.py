def rivalry(e, *a):
    import numpy as np

    return e[0] / max(5, np.mean((e + [0] * 6)[1:6])), 0


def confidence(x):
    return 0.99
