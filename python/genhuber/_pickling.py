"""The format number of our pickles."""

import pickle

FORMAT = 1


def require_known_format(found: int, owner: object) -> None:
    """Refuses to load `owner` from a pickle that a later release wrote."""
    if found > FORMAT:
        raise pickle.UnpicklingError(
            f"this {type(owner).__name__} was pickled in format {found}, but this release of "
            f"genhuber reads formats up to {FORMAT}: upgrade genhuber to load it"
        )
