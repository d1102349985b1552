"""The noise of a private fit: OpenDP's exact discrete Gaussian, on the system's randomness."""

from wmlr._errors import InputError


def with_noise(sums: list[int], scale: float) -> list[int]:
    try:
        from opendp import domains, measurements, metrics, mod
    except ModuleNotFoundError:
        raise InputError(
            "a private fit needs opendp: install wmlr with its extra [privacy]"
        ) from None
    mod.enable_features("contrib")
    whole_numbers = domains.vector_domain(domains.atom_domain(T="i64"))
    return list(
        measurements.make_gaussian(whole_numbers, metrics.l2_distance(T=float), scale)(sums)
    )
