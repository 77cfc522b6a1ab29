"""Verify, normalize, store and search SBOMs and scan reports, offline. Start with `kit.open`."""

__version__ = "0.1.0"

TYPE_CHECKING = False  # A kit checks its files before it imports anything, so the API is loaded when first used.
if TYPE_CHECKING:
    from kit.api import Code, KitError, Site, open

__all__ = ["Code", "KitError", "Site", "open"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        from kit import api

        return getattr(api, name)
